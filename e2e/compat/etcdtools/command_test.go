package etcdtools

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

func TestBadStartsNameTheirCause(t *testing.T) {
	c := start(t, 1)
	running := c.Members[0]
	ctl(t, running, "put", "k", "kept")
	etcd := harness.New(t, harness.Options{Kind: harness.Etcd, Args: quick}).Members[0]
	etcd.Kill()

	for _, test := range []struct {
		flag, want string
		status     int
	}{
		{"--listen-cleint-urls=x", "not defined: -listen-cleint-urls", 2},
		{"--election-timeout=soon", "-election-timeout: want a positive number", 2},
		{"--discovery=http://localhost/x", "use --discovery-token", 2},
		{"--listen-client-urls=" + running.ClientURL, "address already in use", 1},
		{"--data-dir=" + running.DataDir, "it is locked", 1},
		{"--data-dir=" + etcd.DataDir, "etcd", 2},
		{"--data-dir=" + filepath.Join(running.DataDir, "member"), "not a directory", 2},
		{"--wal-dir=" + filepath.Join(running.DataDir, "member"), "not a directory", 2},
		{"--cert-file=/nonexistent", "--cert-file and --key-file", 2},
		{"--initial-cluster=other=http://localhost:1", "has no member with this one's --name", 2},
		{"--auth-token=jwt,pub-key=/nonexistent,sign-method=RS256", "/nonexistent", 2},
	} {
		m := c.NewMember()
		harness.Check(t, m.Launch(test.flag))
		if status := harness.Must(m.Wait())(t); status != test.status {
			t.Errorf("%s: exit status %d", test.flag, status)
		}
		wantText(t, m.Output(), test.want)
		// These are found out only once the directory is locked.
		name, _, _ := strings.Cut(test.flag, "=")
		late := name == "--initial-cluster" || name == "--auth-token" || name == "--wal-dir"
		if _, err := os.Stat(m.DataDir); err == nil && !late {
			t.Errorf("%s: the failed start left a data directory", test.flag)
		}
	}
	harness.Check(t, etcd.Start()) // its directory is unharmed

	// Real etcd, started on our directory by mistake, must not come up empty.
	harness.Must(running.Stop())(t)
	etcd.Kill()
	harness.Check(t, etcd.Launch("--data-dir="+running.DataDir))
	if status := harness.Must(etcd.Wait())(t); status == 0 {
		t.Errorf("etcd took our directory:\n%s", etcd.Tail())
	}
	harness.Check(t, running.Start())
	wantText(t, ctl(t, running, "get", "k"), "kept")
}

func TestGarbageAndOversizedRequestsHarmNobody(t *testing.T) {
	metrics := harness.FreeAddress()
	c := start(t, 1, "--listen-metrics-urls=http://"+metrics)
	m, client := c.Members[0], harness.Must(c.Client())(t)
	harness.Must(client.Put(t.Context(), "k", "kept"))(t)

	noise := make([]byte, 1<<16)
	rand.Read(noise)
	for _, url := range []string{m.ClientURL, m.PeerURL, metrics} {
		for _, opening := range []string{"", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "POST /v3/kv/put HTTP/1.1\r\n"} {
			conn := harness.Must(net.Dial("tcp", strings.TrimPrefix(url, "http://")))(t)
			harness.Check(t, conn.SetDeadline(time.Now().Add(harness.Patience)))
			_, _ = conn.Write(append([]byte(opening), noise...)) // it may hang up midway
			if _, err := io.ReadAll(conn); os.IsTimeout(err) {
				t.Errorf("%s keeps a connection that sent %q and noise", url, opening)
			}
			conn.Close()
		}
	}
	wantError(t, failure(client.Put(t.Context(), "k", strings.Repeat("x", 1600<<10))), "request is too large")
	wantError(t, failure(client.Put(t.Context(), "k", strings.Repeat("x", 20<<20))), "larger than max")
	wantText(t, post(t, m.ClientURL+"/v3/kv/put", `{"key": `), "400", "unexpected EOF")
	wantText(t, post(t, m.ClientURL+"/v3/kv/put", `{"key": "not base64!"}`), "400", "invalid value for bytes field key")
	wantText(t, post(t, m.ClientURL+"/v3/kv/put", `{"key": "aw==", "value": "`+strings.Repeat("A", 4200<<10)+`"}`), "400", "request is too large")
	wantText(t, post(t, m.ClientURL+"/v3/kv/txn", strings.Repeat(`{"success":[{"request_txn":`, 100_000)), "400", "max depth")
	wantText(t, ctl(t, m, "get", "k"), "kept")
}

func TestConfigurationFileAndUnixSockets(t *testing.T) {
	dir := t.TempDir()
	file := "\uFEFF# As Notepad saves it.\r\nname: filed\r\ndata-dir: data\r\nwal-dir: wal\r\nmispelt: 1\r\n" +
		"listen-client-urls: unix://client:0\r\nlisten-peer-urls: unix://peer:0\r\nlog-outputs: [stdout, member.log]\r\n"
	harness.Check(t, os.WriteFile(filepath.Join(dir, "q.yaml"), []byte(file), 0o600))
	in := func(cmd *exec.Cmd) *exec.Cmd {
		cmd.Dir = dir
		return cmd
	}
	for range 2 { // the second start finds the sockets of a killed process
		p := spawn(t, in(quorate(t, "-config-file", "q.yaml")))
		harness.Check(t, p.WaitFor(harness.ReadyLine))
		wantText(t, harness.Must(run(in(quorate(t, "ctl", "--endpoints=unix://client:0", "member", "list")), ""))(t), "filed")
		p.Kill()
	}
	wantText(t, string(harness.Must(os.ReadFile(filepath.Join(dir, "member.log")))(t)), `line 5: unknown key \"mispelt\"`, `"level":"warn"`)
	if len(harness.Must(os.ReadDir(filepath.Join(dir, "wal")))(t)) == 0 {
		t.Error("the log is not in --wal-dir")
	}
}

func TestVersionAndHelp(t *testing.T) {
	wantText(t, harness.Must(run(quorate(t, "--version"), ""))(t), "etcd Version: 3.7.4\n")
	wantText(t, harness.Must(run(quorate(t, "--help"), ""))(t), "run a local cluster", "--listen-sql-urls")
}

func TestUnderEtcdsNamesAndSystemd(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"etcd", "etcdctl"} {
		harness.Check(t, os.Symlink(harness.Must(harness.Quorate.Binary())(t), filepath.Join(dir, name)))
	}
	socket := filepath.Join(dir, "notify")
	systemd := harness.Must(net.ListenPacket("unixgram", socket))(t)
	defer systemd.Close()
	url := "http://" + harness.FreeAddress()
	member := exec.Command(filepath.Join(dir, "etcd"))
	member.Dir, member.Env = dir, []string{"NOTIFY_SOCKET=" + socket, "ETCD_LISTEN_CLIENT_URLS=" + url, "ETCD_LISTEN_PEER_URLS=http://127.0.0.1:0"}
	spawn(t, member)

	notice := make([]byte, 100)
	harness.Check(t, systemd.SetDeadline(time.Now().Add(harness.Patience)))
	n, _, err := systemd.ReadFrom(notice)
	wantText(t, string(notice[:harness.Must(n, err)(t)]), "READY=1")
	wantText(t, harness.Must(harness.Run(filepath.Join(dir, "etcdctl"), "--endpoints="+url, "put", "k", "v"))(t), "OK")
}

func TestDevCluster(t *testing.T) {
	// It takes nine ports in steps of ten, so try until a run of them is free.
	harness.Eventually(t, func() error {
		_, text, _ := strings.Cut(harness.FreeAddress(), ":")
		port := harness.Must(strconv.Atoi(text))(t)
		p := spawn(t, quorate(t, "dev", "--in-memory", fmt.Sprint("--client-port=", port), fmt.Sprint("--peer-port=", port+1), fmt.Sprint("--sql-port=", port+2)))
		if err := p.WaitFor("psql postgres://"); err != nil {
			return err
		}
		third := &harness.Member{ClientURL: fmt.Sprint("localhost:", port+20)}
		wantText(t, ctl(t, third, "member", "list"), "dev1", "dev2", "dev3")
		if status := harness.Must(p.Stop())(t); status != 0 {
			t.Errorf("exit status %d:\n%s", status, p.Tail())
		}
		return nil
	})
}

// Debian's etcd-client package has the etcdctl of 3.4.
func TestOldClient(t *testing.T) {
	if _, err := exec.LookPath("etcdctl"); err != nil || testing.Short() {
		t.Skip("needs an etcdctl on the PATH, and no -short")
	}
	m := start(t, 1).Members[0]
	for _, step := range [][2]string{
		{"put k v", "OK"}, {"get k", "k\nv"}, {"lease grant 60", "granted"}, {"lock door echo held", "held"},
		{"endpoint status", "3.7.4"}, {"endpoint health", "is healthy"}, {"member list", "m1"}, {"compact 2", "compacted"}, {"defrag", "Finished"},
	} {
		args := append([]string{"--endpoints=" + m.ClientURL}, strings.Fields(step[0])...)
		wantText(t, harness.Must(run(exec.Command("etcdctl", args...), ""))(t), step[1])
	}
}

// A supervisor must tell a crash, which a restart may mend, from a wrong setting. Go's runtime would
// exit with 2 for a crash, as it does for SIGQUIT.
func TestCrashDoesNotLookLikeAWrongSetting(t *testing.T) {
	m := start(t, 1).Members[0]
	m.Signal(syscall.SIGQUIT)
	if status := harness.Must(m.Wait())(t); status == 0 || status == 2 {
		t.Errorf("exit status %d", status)
	}
	wantText(t, m.Output(), "goroutine ")
}
