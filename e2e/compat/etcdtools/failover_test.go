package etcdtools

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

func TestEtcdctlTxnTakesEachBranch(t *testing.T) {
	c := start(t, 3)
	ctl(t, c.Members[0], "put", "user1", "bad")
	watcher := spawn(t, ctlCommand(t, c.Members[2], "watch", "user1", "--rev=3"))
	const txn = "value(\"user1\") = \"bad\"\n\ndel user1\n\nput user1 good\n\n"
	for _, want := range []string{"SUCCESS\n\n1\n", "FAILURE\n\nOK\n"} {
		wantText(t, harness.Must(run(ctlCommand(t, c.Members[1], "txn"), txn))(t), want)
	}
	harness.Check(t, watcher.WaitFor("DELETE\nuser1\n\nPUT\nuser1\ngood\n"))
	wantText(t, ctl(t, c.Members[0], "endpoint", "health", "--cluster"), c.Members[2].ClientURL+" is healthy")
}

func TestKillsLoseNothing(t *testing.T) {
	// The log is cut so soon that a member which was away needs a snapshot.
	c := start(t, 3, "--snapshot-count=50", "--snapshot-catchup-entries=10")
	l := startLoad(t, harness.Must(c.Client())(t))
	l.await(200)
	leader := harness.Must(c.Leader())(t)
	leader.Kill()
	l.await(3000)
	harness.Eventually(t, func() error {
		harness.Check(t, leader.Start())
		if strings.Contains(leader.Output(), "snapshot") {
			return nil
		}
		leader.Kill()
		l.await(3000)
		return errors.New("the member keeps catching up from the log")
	})
	l.await(200)

	for _, m := range c.Members {
		m.Kill()
	}
	harness.Check(t, c.StartAll())
	l.await(200)
	l.verify(c)
}

func TestGracefulStopHandsOver(t *testing.T) {
	// Elections are made slow, so that only a hand-over can change the term in time.
	c := start(t, 3)
	for _, m := range c.Members {
		m.Kill()
		m.Args = append(m.Args, "--election-timeout=3000")
	}
	harness.Check(t, c.StartAll())
	leader, follower := harness.Must(c.Leader())(t), harness.Must(c.Follower())(t)
	watch := harness.Must(c.Client())(t).Watch(t.Context(), "k", clientv3.WithCreatedNotify())
	<-watch
	client := harness.Must(c.Client(follower))(t)
	before := harness.Must(client.Status(t.Context(), follower.ClientURL))(t)

	if status := harness.Must(leader.Stop())(t); status != 0 {
		t.Errorf("exit status %d", status)
	}
	if after := harness.Must(client.Status(t.Context(), follower.ClientURL))(t); after.RaftTerm == before.RaftTerm {
		t.Errorf("the leader left without handing over: %v", after)
	}
	harness.Must(client.Put(t.Context(), "k", "v"))(t)
	if resp := <-watch; len(resp.Events) != 1 {
		t.Errorf("the watcher got %v", resp)
	}
}

func TestWithoutAQuorum(t *testing.T) {
	c := start(t, 3)
	alone := c.Members[0]
	client := harness.Must(c.Client(alone))(t)
	harness.Must(client.Put(t.Context(), "k", "v"))(t)
	needy := clientv3.WithRequireLeader(t.Context())
	watch := client.Watch(needy, "k", clientv3.WithCreatedNotify())
	<-watch
	c.Members[1].Kill()
	c.Members[2].Kill()

	if resp := <-watch; !errors.Is(resp.Err(), rpctypes.ErrNoLeader) {
		t.Errorf("a watcher that requires a leader got %v", resp)
	}
	wantError(t, failure(client.Put(needy, "k", "w")), "no leader")
	if resp := harness.Must(client.Get(t.Context(), "k", clientv3.WithSerializable()))(t); resp.Count != 1 {
		t.Errorf("a serializable read got %v", resp)
	}
	brief, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if resp, err := client.Get(brief, "k"); err == nil {
		t.Errorf("a linearizable read got %v", resp)
	}
	if status := harness.Must(client.Status(t.Context(), alone.ClientURL))(t); !slices.Contains(status.Errors, "etcdserver: no leader") {
		t.Errorf("status: %v", status)
	}
	wantText(t, get(t, alone.ClientURL+"/health"), "503", "RAFT NO LEADER")
	wantText(t, get(t, alone.ClientURL+"/livez"), "200 OK")
}

func TestWatchesThatRequireALeaderOutliveIt(t *testing.T) {
	c := harness.New(t, harness.Options{Size: 3})
	var watches []clientv3.WatchChan
	for range 24 {
		watch := harness.Must(c.Client())(t).Watch(clientv3.WithRequireLeader(t.Context()), "k", clientv3.WithCreatedNotify())
		<-watch
		watches = append(watches, watch)
	}
	for range 3 {
		leader, follower := harness.Must(c.Leader())(t), harness.Must(c.Follower())(t)
		client := harness.Must(c.Client(follower))(t)
		leader.Kill()
		harness.Must(client.Put(clientv3.WithRequireLeader(t.Context()), "k", "v"))(t)
		for _, watch := range watches {
			if resp := <-watch; len(resp.Events) != 1 {
				t.Fatalf("a watcher got %v", resp.Err())
			}
		}
		harness.Check(t, leader.Start())
	}
}
