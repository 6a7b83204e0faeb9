package etcdtools

import (
	"encoding/json"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

func TestStatusTellsHealthByItsExitStatus(t *testing.T) {
	c := start(t, 3)
	status := func(want int, args ...string) string {
		t.Helper()
		p := spawn(t, quorate(t, append([]string{"status", "--endpoints=" + c.Members[0].ClientURL}, args...)...))
		if got := harness.Must(p.Wait())(t); got != want {
			t.Errorf("exit status %d, want %d:\n%s", got, want, p.Output())
		}
		return p.Output()
	}
	wantText(t, status(0, "--timeout=60s"), "leader", "follower", "m3", "The cluster is healthy.")

	c.Members[2].Kill()
	ctlEventually(t, c.Members[0], "put", "k", "v")
	var report struct {
		Health  string
		Members []struct{ Name, Error string }
	}
	harness.Check(t, json.Unmarshal([]byte(status(3, "--json")), &report))
	for _, m := range report.Members {
		if down := m.Error != ""; down != (m.Name == "m3") || report.Health != "degraded" {
			t.Errorf("report: %+v", report)
		}
	}
	c.Members[1].Kill()
	wantText(t, status(1, "--timeout=3s"), "no quorum")
	c.Members[0].Kill()
	wantText(t, status(1, "--timeout=1s"), "cannot reach")
}

func TestLogShowsCommandsAndNoSecrets(t *testing.T) {
	m := start(t, 1).Members[0]
	ctl(t, m, "put", "some-key", "some-value")
	ctl(t, m, "user", "add", "ann:some-password")
	wantError(t, failure(run(quorate(t, "log", "--data-dir="+m.DataDir), "")), "it is locked")
	m.Kill()
	wantText(t, harness.Must(run(quorate(t, "log", "--data-dir="+m.DataDir), ""))(t),
		`Put {Key="some-key" Value=(10 bytes)}`, `AuthUserAdd {Name="ann"`, `HashedPassword=(hidden)`)
	wantText(t, harness.Must(run(quorate(t, "log", "--data-dir="+m.DataDir, "--values"), ""))(t), `Value="some-value"`, `HashedPassword=(hidden)`)
	harness.Check(t, m.Start())
}

func TestWorkloadsVerifyAndCleanUp(t *testing.T) {
	c := start(t, 1)
	client := harness.Must(c.Client())(t)
	workload := func(name, duration string) *harness.Process {
		return spawn(t, quorate(t, "workload", name, "--duration="+duration, "--timeout=60s", "--keys=50", "--clients=4", "--endpoints="+c.Members[0].ClientURL))
	}
	for _, name := range []string{"read", "write", "bank"} {
		p := workload(name, "200ms")
		if harness.Must(p.Wait())(t) != 0 || !strings.Contains(p.Output(), "Verified") {
			t.Errorf("%s:\n%s", name, p.Output())
		}
	}
	awaitCount(t, client, "", 0)

	// The check must bite: make money behind the bank's back.
	p := workload("bank", "1h")
	awaitCount(t, client, "/quorate-workload/", 50)
	account := harness.Must(client.Get(t.Context(), "/quorate-workload/", clientv3.WithFirstKey()...))(t).Kvs[0].Key
	harness.Must(client.Put(t.Context(), string(account), "1000000"))(t)
	harness.Check(t, p.WaitFor("per second"))
	if harness.Must(p.Stop())(t) != 1 {
		t.Error("the bank balanced")
	}
	wantText(t, p.Output(), "and opened with 5000")
}
