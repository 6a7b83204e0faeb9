package consistency

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"
)

// watchLog is what one watcher saw, across all the members that it moved between.
type watchLog struct {
	// The watcher has been promised all events from Start through Through.
	Start, Through int64
	Events         []*mvccpb.Event
}

var errCompacted = errors.New("the watcher was overtaken by a compaction")

// watchTurn is how long a watcher stays with a member, which may be cut off without its knowing.
const watchTurn = time.Second

func (k *Keys) newWatchLog(start int64) *watchLog {
	log := &watchLog{Start: start, Through: start - 1}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.watches = append(k.watches, log)
	return log
}

// recorded is the revision that the history is known through.
func (k *Keys) recorded() int64 {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.watches[0].Through
}

// follow watches as etcd's client does, resuming after the last revision that it was promised.
func (k *Keys) follow(ctx context.Context, random *rand.Rand, log *watchLog) {
	for ctx.Err() == nil {
		turn, cancel := context.WithTimeout(ctx, watchTurn)
		request := &pb.WatchCreateRequest{Key: k.key(0), RangeEnd: k.key(keyCount), StartRevision: log.Through + 1, PrevKv: true}
		err := k.Pick(random).Watch(turn, request, func(response *pb.WatchResponse) error { return k.receive(log, response) })
		cancel()
		if errors.Is(err, errCompacted) {
			return
		}
		_ = Sleep(ctx, retryPause) // The loop looks at ctx next.
	}
}

func (k *Keys) receive(log *watchLog, response *pb.WatchResponse) error {
	through := log.Through
	switch {
	case response.CompactRevision > through+1:
		return errCompacted
	case response.Canceled:
		k.violate("a watcher at revision %d was canceled: %v", through, response)
		return errCompacted
	case response.Created:
		return nil
	case len(response.Events) > 0 && response.Events[0].Kv.ModRevision <= through:
		k.violate("a watcher that was promised all through revision %d got %v", through, response.Events[0])
	case response.Header.Revision < through:
		k.violate("a watcher at revision %d was set back to %d", through, response.Header.Revision)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	log.Events = append(log.Events, response.Events...)
	log.Through = response.Header.Revision
	return nil
}

// watchAtRandom starts watchers a little in the past, around the horizon, or in the future.
func (k *Keys) watchAtRandom(ctx context.Context, random *rand.Rand) {
	for Sleep(ctx, k.Pause) == nil {
		life, cancel := context.WithTimeout(ctx, time.Duration(random.Int64N(int64(3*watchTurn))))
		k.follow(life, random, k.newWatchLog(max(k.startRevision+1, k.recorded()+5-random.Int64N(25))))
		cancel()
	}
}

// check holds a watcher's events against the history, as far as both go.
func (log *watchLog) check(history []*mvccpb.Event) error {
	if len(history) == 0 {
		return nil
	}
	through := min(log.Through, history[len(history)-1].Kv.ModRevision)
	outside := func(e *mvccpb.Event) bool { return e.Kv.ModRevision < log.Start || e.Kv.ModRevision > through }
	want := slices.DeleteFunc(slices.Clone(history), outside)
	got := slices.DeleteFunc(slices.Clone(log.Events), func(e *mvccpb.Event) bool { return e.Kv.ModRevision > through })
	if !slices.EqualFunc(got, want, func(a, b *mvccpb.Event) bool { return a.Type == b.Type && proto.Equal(a.Kv, b.Kv) }) {
		return fmt.Errorf("a watcher of revisions %d to %d got %d events, which are not the history's %d", log.Start, through, len(got), len(want))
	}
	last := map[string]*mvccpb.KeyValue{}
	for i, e := range got {
		previous, known := last[string(e.Kv.Key)]
		if known && e.PrevKv != nil && !proto.Equal(e.PrevKv, previous) {
			return fmt.Errorf("%v has the wrong previous value", e)
		}
		if i > 0 && e.Kv.ModRevision < got[i-1].Kv.ModRevision {
			return fmt.Errorf("%v comes after %v", e, got[i-1])
		}
		if known && e.Type == mvccpb.Event_PUT && e.Kv.Version != previous.Version+1 {
			return fmt.Errorf("%v does not follow %v", e, previous)
		}
		last[string(e.Kv.Key)] = e.Kv
	}
	return nil
}
