package faults

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

var quickElections = []string{"--heartbeat-interval=50", "--election-timeout=500"}

// runTool runs one of Quorate's commands against some members, and returns its output and exit status.
func runTool(t *testing.T, members []*harness.Member, args ...string) (output string, status int) {
	t.Helper()
	var endpoints []string
	for _, m := range members {
		endpoints = append(endpoints, m.ClientURL)
	}
	args = append(args, "--endpoints="+strings.Join(endpoints, ","))
	p := harness.Must(harness.Spawn(exec.Command(harness.Must(harness.Quorate.Binary())(t), args...)))(t)
	status = harness.Must(p.Wait())(t)
	return p.Output(), status
}

// cutOffFollower parts a follower from its peers, and then has the others commit a write.
func cutOffFollower(t *testing.T, c *harness.Cluster, p *partitioner) *harness.Member {
	leader, follower := harness.Must(c.Leader())(t), harness.Must(c.Follower())(t)
	p.isolate(follower, false)
	harness.Must(harness.Must(c.Client(leader))(t).Put(t.Context(), "after", "the cut"))(t)
	return follower
}

func TestStatusNamesAMemberThatIsCutOffFromItsPeers(t *testing.T) {
	c, p := startBehindProxies(t, harness.Options{Size: 3, Args: quickElections})
	// Signing in takes a quorum, so status must do without.
	client := harness.Must(c.Client())(t)
	harness.Must(client.UserAdd(t.Context(), "root", "secret"))(t)
	harness.Must(client.UserGrantRole(t.Context(), "root", "root"))(t)
	stranded := harness.Must(c.Follower())(t)
	harness.Must(harness.Must(c.Client(stranded))(t).AuthEnable(t.Context()))(t)
	p.isolate(stranded, false)
	expectDegraded := func() {
		t.Helper()
		for _, asked := range [][]*harness.Member{c.Members, c.Members[:1], c.Members[1:2], c.Members[2:]} {
			output, status := runTool(t, asked, "status", "--json")
			var report struct {
				Health  string
				Members []struct{ Name, Error string }
			}
			if err := json.Unmarshal([]byte(output), &report); err != nil || status != 3 || report.Health != "degraded" || len(report.Members) != 3 {
				t.Fatalf("exit status %d: %s", status, output)
			}
			for _, m := range report.Members {
				if (m.Error != "") != (m.Name == stranded.Name) {
					t.Errorf("%s is cut off: %s", stranded.Name, output)
				}
			}
		}
	}
	expectDegraded()
	stranded.Kill()
	harness.Check(t, stranded.Launch())
	harness.Check(t, stranded.WaitFor("remote peer"))
	expectDegraded()
}

func TestStatusShowsTheRevisionOfAMemberThatRestartedAlone(t *testing.T) {
	c := harness.New(t, harness.Options{Size: 3, Args: quickElections})
	survivor := c.Members[0]
	client := harness.Must(c.Client(survivor))(t)
	for range 40 {
		harness.Must(client.Put(t.Context(), "k", "v"))(t)
	}
	time.Sleep(time.Second) // An idle member notes the last commit in its log.
	for _, m := range c.Members {
		m.Kill()
	}
	harness.Check(t, survivor.Launch())
	harness.Check(t, survivor.WaitFor("remote peer"))
	output, status := runTool(t, c.Members[:1], "status")
	if status != 1 || !strings.Contains(output, " 41 ") || !strings.Contains(output, "no quorum") {
		t.Errorf("exit status %d:\n%s", status, output)
	}
}

func TestBackupIsCurrentOrRefused(t *testing.T) {
	c, p := startBehindProxies(t, harness.Options{Size: 3, Args: quickElections})
	stranded := []*harness.Member{cutOffFollower(t, c, p)}
	path := filepath.Join(t.TempDir(), "backup")
	output, status := runTool(t, append(stranded, c.Members...), "backup", path, "--timeout=2s")
	if status != 0 || !strings.Contains(output, "revision 2 ") {
		t.Fatalf("from all members, exit status %d: %s", status, output)
	}
	current := harness.Must(os.ReadFile(path))(t)

	output, status = runTool(t, stranded, "backup", path, "--timeout=2s")
	if status != 1 || !strings.Contains(output, "--allow-stale") || !bytes.Equal(harness.Must(os.ReadFile(path))(t), current) {
		t.Errorf("from the member that is cut off, exit status %d: %s", status, output)
	}
	output, status = runTool(t, stranded, "backup", path, "--allow-stale")
	if status != 0 || !strings.Contains(output, "revision 1 ") {
		t.Errorf("with --allow-stale, exit status %d: %s", status, output)
	}
}
