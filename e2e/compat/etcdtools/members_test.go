package etcdtools

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// ctlEventually repeats a membership change while the cluster finds it unsafe.
func ctlEventually(t *testing.T, m *harness.Member, args ...string) (output string) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		output, err = run(ctlCommand(t, m, args...), "")
		return err
	})
	return output
}

func idOf(t *testing.T, via, m *harness.Member) string {
	t.Helper()
	for line := range strings.Lines(ctl(t, via, "member", "list")) {
		if strings.Contains(line, m.PeerURL) {
			return line[:strings.Index(line, ",")]
		}
	}
	t.Fatalf("%s is not listed", m.Name)
	return ""
}

// join starts a new member with the settings that etcdctl prints.
func join(t *testing.T, c *harness.Cluster, learner bool) *harness.Member {
	t.Helper()
	first, m := c.Members[0], c.NewMember()
	advice := ctlEventually(t, first, "member", "add", m.Name, "--peer-urls="+m.PeerURL, fmt.Sprint("--learner=", learner))
	initial := regexp.MustCompile(`ETCD_INITIAL_CLUSTER="(.*)"`).FindStringSubmatch(advice)[1]
	m.Args = append(m.Args, "--initial-cluster="+initial, "--initial-cluster-state=existing")
	harness.Check(t, m.Start())
	if learner {
		wantError(t, failure(run(ctlCommand(t, m, "put", "k", "v"), "")), "not supported for learner")
		ctlEventually(t, first, "member", "promote", idOf(t, first, m))
	}
	return m
}

func TestGrowAndShrinkUnderLoad(t *testing.T) {
	c := start(t, 1)
	first := c.Members[0]
	l := startLoad(t, harness.Must(c.Client(first))(t))
	for i := range 4 {
		l.await(100)
		join(t, c, i%2 == 1)
	}
	if listed := ctl(t, first, "member", "list"); strings.Count(listed, "started") != 5 || strings.Contains(listed, "true") {
		t.Errorf("want five voters:\n%s", listed)
	}
	last := c.Members[4]
	ctl(t, harness.Must(c.Leader())(t), "move-leader", idOf(t, first, last))

	for _, m := range slices.Backward(c.Members[1:]) {
		l.await(100)
		ctlEventually(t, first, "member", "remove", idOf(t, first, m))
		harness.Must(m.Wait())(t)
		wantText(t, m.Output(), "permanently removed")
	}
	l.await(100)
	l.verify(c)
	harness.Check(t, last.Launch())
	harness.Must(last.Wait())(t)
	wantText(t, last.Output(), "permanently removed")
}

func TestChangesThatWouldLoseTheQuorumAreRefused(t *testing.T) {
	c := start(t, 3)
	first := c.Members[0]
	healthy := idOf(t, first, c.Members[1])
	c.Members[2].Kill()
	ctlEventually(t, first, "put", "k", "v")
	wantError(t, failure(run(ctlCommand(t, first, "member", "remove", healthy), "")), "unhealthy cluster")
	wantError(t, failure(run(ctlCommand(t, first, "member", "add", "x", "--peer-urls=http://"+harness.FreeAddress()), "")), "unhealthy cluster")
}

func TestForceNewClusterAfterLosingTheQuorum(t *testing.T) {
	c := start(t, 3)
	survivor := harness.Must(c.Leader())(t)
	l := startLoad(t, harness.Must(c.Client(survivor))(t))
	l.await(300)
	for _, m := range c.Members {
		m.Kill()
	}
	c.Members = []*harness.Member{survivor}
	harness.Check(t, survivor.Start("--force-new-cluster"))
	l.await(100)
	if listed := ctl(t, survivor, "member", "list"); strings.Count(listed, "\n") != 1 {
		t.Errorf("want one member:\n%s", listed)
	}
	survivor.Kill()
	harness.Check(t, survivor.Start())
	join(t, c, true)
	l.await(100)
	l.verify(c)
}

func TestDiscoveryThroughAnotherCluster(t *testing.T) {
	registry := start(t, 1).Members[0]
	ctl(t, registry, "put", "/_etcd/registry/token/_config/size", "3")
	c := harness.Must(harness.Prepare(harness.Options{Size: 3, Args: append([]string{"--discovery-token=token", "--discovery-endpoints=" + registry.ClientURL}, quick...)}))(t)
	c.CloseAfter(t)
	harness.Check(t, c.StartAll())
	if members := harness.Must(harness.Must(c.Client())(t).MemberList(t.Context(), clientv3.WithSerializable()))(t).Members; len(members) != 3 {
		t.Errorf("members: %v", members)
	}

	late := c.NewMember()
	harness.Check(t, late.Launch())
	harness.Must(late.Wait())(t)
	wantText(t, late.Output(), "already has its 3 members")

	// A member with data has no more need of the registry.
	registry.Kill()
	c.Members[0].Kill()
	harness.Check(t, c.Members[0].Start())
}

func TestReplacementThatForgetsToJoinIsToldHow(t *testing.T) {
	c := start(t, 3)
	first, replaced := c.Members[0], c.Members[2]
	id := idOf(t, first, replaced)
	replaced.Kill()
	harness.Check(t, os.RemoveAll(replaced.DataDir))
	ctlEventually(t, first, "member", "remove", id)
	ctlEventually(t, first, "member", "add", replaced.Name, "--peer-urls="+replaced.PeerURL, "--learner")
	expectAdvice := func() {
		t.Helper()
		if status := harness.Must(replaced.Wait())(t); status != 2 {
			t.Errorf("exit status %d", status)
		}
		wantText(t, replaced.Output(), "--initial-cluster-state existing")
	}
	harness.Check(t, replaced.Launch())
	expectAdvice()

	// While nobody answers, it takes itself for a founder, and makes its directory as one.
	for _, m := range c.Members[:2] {
		m.Kill()
	}
	harness.Check(t, replaced.Launch())
	harness.Check(t, replaced.WaitFor("remote peer"))
	for _, m := range c.Members[:2] {
		harness.Check(t, m.Launch())
	}
	expectAdvice()
	ctlEventually(t, first, "put", "k", "v")
	harness.Check(t, replaced.Start("--initial-cluster-state=existing"))
}
