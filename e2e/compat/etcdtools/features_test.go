package etcdtools

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3election/v3electionpb"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3lock/v3lockpb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// contend runs a body on twelve sessions, spread over the members.
func contend(t *testing.T, c *harness.Cluster, body func(ctx context.Context, i int, s *concurrency.Session) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	for i := range 12 {
		session := harness.Must(concurrency.NewSession(harness.Must(c.Client(c.Members[i%len(c.Members)]))(t)))(t)
		group.Go(func() (err error) {
			defer session.Close()
			for n := 0; n < 10 && err == nil; n++ {
				err = body(ctx, i, session)
			}
			return err
		})
	}
	harness.Check(t, group.Wait())
}

func TestRecipesHoldUnderContention(t *testing.T) {
	c := start(t, 3)
	var holders atomic.Int32
	alone := func() error {
		defer holders.Add(-1)
		n := holders.Add(1)
		time.Sleep(time.Millisecond)
		if n != 1 {
			return fmt.Errorf("%d hold it at once", n)
		}
		return nil
	}

	// Half use the client's recipe and half the server's service, on the same name.
	t.Run("mutex", func(t *testing.T) {
		contend(t, c, func(ctx context.Context, i int, s *concurrency.Session) error {
			if i%2 == 0 {
				mutex := concurrency.NewMutex(s, "door")
				return errors.Join(mutex.Lock(ctx), alone(), mutex.Unlock(ctx))
			}
			service := v3lockpb.NewLockClient(s.Client().ActiveConnection())
			held, err := service.Lock(ctx, &v3lockpb.LockRequest{Name: []byte("door"), Lease: int64(s.Lease())})
			return errors.Join(err, alone(), failure(service.Unlock(ctx, &v3lockpb.UnlockRequest{Key: held.GetKey()})))
		})
	})

	t.Run("election", func(t *testing.T) {
		observer := harness.Must(v3electionpb.NewElectionClient(harness.Must(c.Client())(t).ActiveConnection()).Observe(t.Context(), &v3electionpb.LeaderRequest{Name: []byte("mayor")}))(t)
		contend(t, c, func(ctx context.Context, i int, s *concurrency.Session) error {
			if i%2 == 0 {
				election := concurrency.NewElection(s, "mayor")
				return errors.Join(election.Campaign(ctx, "elected"), alone(), election.Proclaim(ctx, "speaking"), election.Resign(ctx))
			}
			service := v3electionpb.NewElectionClient(s.Client().ActiveConnection())
			won, err := service.Campaign(ctx, &v3electionpb.CampaignRequest{Name: []byte("mayor"), Lease: int64(s.Lease()), Value: []byte("elected")})
			return errors.Join(err, alone(),
				failure(service.Proclaim(ctx, &v3electionpb.ProclaimRequest{Leader: won.GetLeader(), Value: []byte("speaking")})),
				failure(service.Resign(ctx, &v3electionpb.ResignRequest{Leader: won.GetLeader()})))
		})
		// The observer may have started late, but from then on it misses nothing.
		previous := harness.Must(observer.Recv())(t).Kv
		for range 100 {
			next := harness.Must(observer.Recv())(t).Kv
			if string(next.Value) == string(previous.Value) {
				t.Fatalf("observed %v after %v", next, previous)
			}
			previous = next
		}
	})

	t.Run("STM", func(t *testing.T) {
		contend(t, c, func(_ context.Context, _ int, s *concurrency.Session) error {
			return failure(concurrency.NewSTM(s.Client(), func(stm concurrency.STM) error {
				n, _ := strconv.Atoi(stm.Get("counter"))
				stm.Put("counter", strconv.Itoa(n+1))
				return nil
			}))
		})
		wantText(t, ctl(t, c.Members[0], "get", "counter"), "counter\n120\n")
	})

	t.Run("a waiter who gives up leaves the queue", func(t *testing.T) {
		client := harness.Must(c.Client())(t)
		service := v3lockpb.NewLockClient(client.ActiveConnection())
		harness.Must(service.Lock(t.Context(), &v3lockpb.LockRequest{Name: []byte("busy")}))(t)
		waiting, giveUp := context.WithCancel(t.Context())
		go func() { _, _ = service.Lock(waiting, &v3lockpb.LockRequest{Name: []byte("busy")}) }()
		awaitCount(t, client, "busy/", 2)
		giveUp()
		awaitCount(t, client, "busy/", 1)
	})
}

func awaitCount(t *testing.T, client *clientv3.Client, prefix string, want int64) {
	t.Helper()
	harness.Eventually(t, func() error {
		resp, err := client.Get(t.Context(), prefix, clientv3.WithPrefix(), clientv3.WithCountOnly())
		if err == nil && resp.Count != want {
			err = fmt.Errorf("%s has %d keys, want %d", prefix, resp.Count, want)
		}
		return err
	})
}

func TestLeasesThroughALeaderChange(t *testing.T) {
	c := start(t, 3)
	client := harness.Must(c.Client(harness.Must(c.Follower())(t)))(t)
	grant := func(key string, ttl int64) clientv3.LeaseID {
		id := harness.Must(client.Grant(t.Context(), ttl))(t).ID
		harness.Must(client.Put(t.Context(), key, "", clientv3.WithLease(id)))(t)
		return id
	}
	long := grant("long", 300)
	harness.Must(client.KeepAlive(t.Context(), grant("renewed", 5)))(t)
	grant("abandoned", 7)
	awaitCount(t, client, "abandoned", 0)
	grant("orphaned", 1)
	harness.Must(c.Leader())(t).Kill()
	awaitCount(t, client, "orphaned", 0)
	awaitCount(t, client, "renewed", 1)
	if left := harness.Must(client.TimeToLive(t.Context(), long))(t).TTL; left > 297 || left < 150 {
		t.Errorf("after 7 s and a new leader, a lease of 300 s has %d left", left)
	}
}

func TestWatchFragmentsAndProgress(t *testing.T) {
	c := start(t, 1, "--watch-progress-notify-interval=100ms")
	cfg := c.ClientConfig()
	cfg.MaxCallSendMsgSize, cfg.MaxCallRecvMsgSize = 2<<20, 3<<20
	client := harness.Must(clientv3.New(cfg))(t)
	defer client.Close()
	const keys = 12
	for i := range keys {
		harness.Must(client.Put(t.Context(), fmt.Sprint("big/", i), strings.Repeat("x", 1<<20)))(t)
	}

	chunks, streamed := harness.Must(pb.NewKVClient(client.ActiveConnection()).RangeStream(t.Context(), &pb.RangeRequest{Key: []byte("big/"), RangeEnd: []byte("big0")}, grpc.MaxCallRecvMsgSize(3<<20)))(t), 0
	for streamed < keys {
		streamed += len(harness.Must(chunks.Recv())(t).RangeResponse.Kvs)
	}

	deleted := harness.Must(client.Delete(t.Context(), "big/", clientv3.WithPrefix()))(t).Header.Revision
	watch := client.Watch(t.Context(), "big/", clientv3.WithPrefix(), clientv3.WithRev(deleted), clientv3.WithPrevKV(), clientv3.WithFragment(), clientv3.WithProgressNotify())
	if resp := <-watch; len(resp.Events) != keys {
		t.Fatalf("got %d events and %v", len(resp.Events), resp.Err())
	}
	latest := harness.Must(client.Put(t.Context(), "elsewhere", ""))(t).Header.Revision
	for resp := <-watch; resp.Header.Revision < latest; resp = <-watch {
		if !resp.IsProgressNotify() {
			t.Fatalf("want progress, got %v", resp)
		}
	}
}

func TestJSONWatchOutlivesItsRequest(t *testing.T) {
	m := start(t, 1).Members[0]
	resp, err := http.Post(m.ClientURL+"/v3/watch", "", strings.NewReader(`{"create_request": {"key": "aw=="}}`))
	harness.Check(t, err)
	defer resp.Body.Close()
	lines := bufio.NewReader(resp.Body)
	wantText(t, harness.Must(lines.ReadString('\n'))(t), `"created":true`)
	ctl(t, m, "put", "k", "v")
	wantText(t, harness.Must(lines.ReadString('\n'))(t), `{"result":{"header":`, `"events":[{"kv":{"key":"aw==","create_revision":"2"`)
	wantText(t, get(t, m.ClientURL+"/metrics"), "etcd_debugging_mvcc_watcher_total 1\n")

	resp.Body.Close()
	harness.Eventually(t, func() error {
		if !strings.Contains(get(t, m.ClientURL+"/metrics"), "etcd_debugging_mvcc_watcher_total 0\n") {
			return errors.New("the watcher outlives its connection")
		}
		return nil
	})
}

func TestAutoCompaction(t *testing.T) {
	c := start(t, 1, "--auto-compaction-retention=1s")
	client := harness.Must(c.Client())(t)
	harness.Eventually(t, func() error {
		harness.Must(client.Put(t.Context(), "k", "v"))(t)
		if _, err := client.Get(t.Context(), "k", clientv3.WithRev(2)); !errors.Is(err, rpctypes.ErrCompacted) {
			return fmt.Errorf("reading revision 2: %w", err)
		}
		return nil
	})
}

func TestQuotaRaisesAnAlarmThatCanBeCleared(t *testing.T) {
	c := start(t, 1, "--quota-backend-bytes=8MiB")
	m, client := c.Members[0], harness.Must(c.Client())(t)
	harness.Eventually(t, func() error {
		value := make([]byte, 1<<20)
		rand.Read(value)
		if _, err := client.Put(t.Context(), rand.Text(), string(value)); !errors.Is(err, rpctypes.ErrNoSpace) {
			return fmt.Errorf("past the quota: %w", err)
		}
		return nil
	})
	harness.Eventually(t, func() error {
		if !strings.Contains(ctl(t, m, "alarm", "list"), "NOSPACE") {
			return errors.New("no alarm")
		}
		return nil
	})
	revision := harness.Must(client.Delete(t.Context(), "\x00", clientv3.WithFromKey()))(t).Header.Revision
	ctl(t, m, "compact", fmt.Sprint(revision))
	ctl(t, m, "defrag")
	ctl(t, m, "alarm", "disarm")
	wantText(t, ctl(t, m, "put", "k", "v"), "OK")
}

func TestMonitoring(t *testing.T) {
	c := start(t, 3, "--metrics=extensive", "--quota-backend-bytes=100000000")
	m := c.Members[0]
	client := harness.Must(c.Client(m))(t)
	harness.Must(client.Put(t.Context(), "k", "v"))(t)
	wantText(t, get(t, m.ClientURL+"/metrics"),
		"\netcd_server_has_leader 1\n", "\netcd_server_leader_changes_seen_total ", "\netcd_server_proposals_committed_total ",
		"\netcd_server_proposals_applied_total ", "\netcd_server_proposals_failed_total ", "\netcd_server_proposals_pending 0\n",
		"\netcd_server_quota_backend_bytes 1e+08\n", "\netcd_disk_wal_fsync_duration_seconds_bucket{", "\netcd_disk_backend_commit_duration_seconds_bucket{",
		"\netcd_mvcc_db_total_size_in_bytes ", "\netcd_mvcc_db_total_size_in_use_in_bytes ", "\netcd_debugging_mvcc_keys_total 1\n",
		"\netcd_network_client_grpc_received_bytes_total ", "\netcd_network_peer_sent_bytes_total{To=", "\nprocess_resident_memory_bytes ",
		`grpc_server_handled_total{grpc_code="OK",grpc_method="Put",grpc_service="etcdserverpb.KV",grpc_type="unary"} 1`+"\n",
		`grpc_server_handling_seconds_count{grpc_method="Put",grpc_service="etcdserverpb.KV",grpc_type="unary"} 1`+"\n")

	health := harness.Must(grpc_health_v1.NewHealthClient(client.ActiveConnection()).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{}))(t)
	if health.Status != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Errorf("gRPC health: %v", health)
	}
	hashes := map[uint32]bool{}
	for _, member := range c.Members {
		harness.Must(harness.Must(c.Client(member))(t).Get(t.Context(), "k"))(t)
		hashes[harness.Must(client.HashKV(t.Context(), member.ClientURL, 2))(t).Hash] = true
	}
	if len(hashes) != 1 {
		t.Errorf("the members' hashes differ: %v", hashes)
	}
}

func TestCorruptMemberServesNoWatch(t *testing.T) {
	c := start(t, 3)
	doubted, sound := harness.Must(c.Client(c.Members[0]))(t), harness.Must(c.Client(c.Members[1]))(t)
	open := doubted.Watch(t.Context(), "k", clientv3.WithCreatedNotify())
	id := (<-open).Header.MemberId
	alarm := &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, Alarm: pb.AlarmType_CORRUPT, MemberID: id}
	harness.Must(pb.NewMaintenanceClient(sound.ActiveConnection()).Alarm(t.Context(), alarm))(t)
	harness.Must(sound.Put(t.Context(), "k", "v"))(t)

	resp := <-open
	wantError(t, resp.Err(), "corrupt")
	resp = <-doubted.Watch(t.Context(), "k", clientv3.WithRev(1))
	wantError(t, resp.Err(), "corrupt")
	wantError(t, failure(doubted.Leases(t.Context())), "corrupt")
	wantError(t, failure(doubted.UserList(t.Context())), "corrupt")

	harness.Must(doubted.AlarmDisarm(t.Context(), &clientv3.AlarmMember{MemberID: id, Alarm: alarm.Alarm}))(t)
	if resp := <-doubted.Watch(t.Context(), "k", clientv3.WithRev(1)); len(resp.Events) != 1 {
		t.Errorf("after the alarm, a watcher got %v", resp.Err())
	}
}

func TestHashKVStaysTheSameThroughCompaction(t *testing.T) {
	for _, kind := range []harness.Kind{harness.Etcd, harness.Quorate} {
		c := harness.New(t, harness.Options{Kind: kind, Args: quick})
		client, url := harness.Must(c.Client())(t), c.Members[0].ClientURL
		hashes := map[uint32]bool{}
		for round := range 3 {
			harness.Must(client.Put(t.Context(), "k", "replaced"))(t)
			revision := harness.Must(client.Put(t.Context(), "k", fmt.Sprint(round)))(t).Header.Revision
			harness.Must(client.Put(t.Context(), "later", ""))(t)
			before := harness.Must(client.HashKV(t.Context(), url, revision))(t)
			harness.Must(client.Compact(t.Context(), revision, clientv3.WithCompactPhysical()))(t)
			after := harness.Must(client.HashKV(t.Context(), url, revision))(t)
			if after.Hash != before.Hash || after.CompactRevision != before.CompactRevision || hashes[after.Hash] {
				t.Errorf("%s gave %v, and then %v", kind, before, after)
			}
			hashes[after.Hash] = true
		}
	}
}
