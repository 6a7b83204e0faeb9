package etcdapi

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/rpc"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the random requests")
	rounds = flag.Int("rounds", 9, "how many rounds of random requests to send")
)

const (
	callsPerRound    = 100
	watchersPerRound = 8
)

func newGenerator(t testing.TB) *generator {
	t.Logf("-seed=%d", *seed)
	return &generator{Rand: rand.New(rand.NewPCG(*seed, 0)), revision: 1}
}

// Each round opens watchers, sends requests, compares what the watchers saw,
// and may compact. Now and then the servers swap their data.
func TestKeysLeasesAndWatches(t *testing.T) {
	overBothTransports(t, func(tw *twin) {
		g := newGenerator(tw)
		for round := range *rounds {
			g.leased = round >= *rounds/3
			watches := tw.watch(g)
			for range callsPerRound {
				g.revision = max(g.revision, number(tw.call(g.dataCall()), "header", "revision"))
			}
			// This reaches the watchers that start in the future.
			g.revision = number(tw.call("Put", &pb.PutRequest{Key: []byte("a")}), "header", "revision")
			tw.compare(fmt.Sprint("watchers ", watches.requests), watches.drain(0, g.revision), watches.drain(1, g.revision))

			if revision := g.someRevision(); g.oneIn(2) && revision > 0 {
				if tw.call("Compact", &pb.CompactionRequest{Revision: revision, Physical: true})["error"] == nil {
					g.compacted = revision
				}
			}
			if round%4 == 2 {
				tw.swapData(round%8 == 2)
			}
		}
	})
}

func TestUsersRolesAndPermissions(t *testing.T) {
	overBothTransports(t, func(tw *twin) {
		g := newGenerator(tw)
		g.leased, g.forwards = true, true
		tw.call("AuthEnable", &pb.AuthEnableRequest{})
		tw.call("UserAdd", &pb.AuthUserAddRequest{Name: "root", Password: "root"})
		tw.call("AuthEnable", &pb.AuthEnableRequest{})
		tw.call("UserGrantRole", &pb.AuthUserGrantRoleRequest{User: "root", Role: "root"})
		tw.signIn("root", "root")
		tw.call("AuthEnable", &pb.AuthEnableRequest{})
		for round := range *rounds * 4 {
			tw.signIn("root", "root")
			if round == *rounds*2 {
				tw.swapData(false)
			}
			for range 8 {
				tw.call(g.authCall())
			}
			user := pick(g, users...)
			tw.signIn(pick(g, user, user, user, user, "nobody"), pick(g, user, user, user, user, "wrong"))
			for range 20 {
				g.revision = max(g.revision, number(tw.call(g.dataCall()), "header", "revision"))
			}
			tw.call(g.authCall())
		}
		tw.signIn("root", "root")
		tw.call("AuthDisable", &pb.AuthDisableRequest{})
		tw.call("UserList", &pb.AuthUserListRequest{})
	})
}

// signIn sets the tokens, or clears them if the servers refuse.
func (tw *twin) signIn(name, password string) {
	tw.Helper()
	tw.tokens = [2]string{}
	for i, answer := range tw.callBoth("Authenticate", &pb.AuthenticateRequest{Name: name, Password: password}) {
		tw.tokens[i], _ = answer["token"].(string)
	}
}

// watches is one stream to each server, with the same watchers.
type watches struct {
	*twin
	requests []*pb.WatchCreateRequest
	streams  [2]rpc.Stream
	seen     [2]object // by watch id, what it was sent, however that was batched
	// compacted are the watchers that have ended, but are not yet cancelled.
	compacted [2][]int64
}

func (tw *twin) watch(g *generator) *watches {
	// The first watcher cannot fail, so progress requests have an answer.
	w := &watches{twin: tw, requests: []*pb.WatchCreateRequest{{Key: []byte("never written"), WatchId: 3}}}
	for range watchersPerRound {
		w.requests = append(w.requests, g.watchRequest())
	}
	for i, caller := range tw.callers {
		w.streams[i], w.seen[i] = caller.Open(tw.Context(), "Watch", ""), object{}
		for _, r := range w.requests {
			harness.Check(tw, w.streams[i].Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: r}}))
			for w.receive(i)["created"] == nil {
				continue
			}
		}
	}
	return w
}

func (w *watches) receive(server int) object {
	resp := w.decode(w.streams[server].Receive())
	if resp["error"] != nil {
		w.Fatalf("watch on %s: %v", w.members[server].ClientURL, resp["error"])
	}
	id := fmt.Sprint("watcher ", number(resp, "watch_id"))
	seen, _ := w.seen[server][id].([]any)
	if events, ok := resp["events"].([]any); ok {
		w.seen[server][id] = append(seen, events...)
	} else if resp["created"] != nil {
		w.seen[server][id] = append(seen, resp)
	} else if resp["compact_revision"] != nil {
		delete(resp, "header") // etcd's revision here depends on timing
		w.seen[server][id] = append(seen, resp)
		w.compacted[server] = append(w.compacted[server], number(resp, "watch_id"))
	}
	return resp
}

// drain reads until the server promises that all up to revision was sent.
func (w *watches) drain(server int, revision int64) object {
	stream := w.streams[server]
	ctx, cancel := context.WithTimeout(w.Context(), harness.Patience)
	defer cancel()
	// etcd drops a progress request while any watcher is behind, and counts a
	// compacted one as behind until it is cancelled.
	cancels := make(chan int64, len(w.requests))
	go func() {
		defer stream.Close()
		for err := error(nil); err == nil && ctx.Err() == nil; {
			select {
			case id := <-cancels:
				err = stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CancelRequest{CancelRequest: &pb.WatchCancelRequest{WatchId: id}}})
			case <-time.After(10 * time.Millisecond):
				err = stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_ProgressRequest{ProgressRequest: &pb.WatchProgressRequest{}}})
			}
		}
	}()
	for {
		for _, id := range w.compacted[server] {
			cancels <- id
		}
		w.compacted[server] = nil
		resp := w.receive(server)
		if number(resp, "watch_id") == -1 && number(resp, "header", "revision") == revision {
			return w.seen[server]
		}
	}
}
