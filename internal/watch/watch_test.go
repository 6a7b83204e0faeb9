package watch

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
)

type fixture struct {
	*testing.T
	store  *mvcc.Store
	hub    *Hub
	stream *Stream
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t}
	var err error
	f.store, err = mvcc.Open(mvcc.Options{
		FS: vfs.NewMem(), Dir: "store", MemoryBytes: 64 << 20, Logger: slog.New(slog.DiscardHandler), Fault: func(err error) { t.Error(err) },
	}, 0)
	f.check(err)
	t.Cleanup(func() { f.check(f.store.Close()) })
	f.hub = NewHub(f.store, memory.NewPool(1<<30), mvcc.FirstRevision)
	f.hub.windowBytes = 512 << 10
	f.stream = f.hub.NewStream()
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// put writes one revision, and returns it with its events unpublished.
func (f *fixture) put(value []byte, keys ...string) (mvcc.Revision, []mvcc.Event) {
	b := f.store.Batch()
	for _, key := range keys {
		old, err := b.Get(mvcc.Keys, []byte(key))
		f.check(err)
		f.check(b.Put([]byte(key), old, value, 0))
	}
	b.FinishRevision(0)
	events, err := b.Commit(nil)
	f.check(err)
	return b.Revision(), events.All
}

// read returns what the stream has ready, without waiting. That may be nothing while it catches up.
func (f *fixture) read() []Response {
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	responses, _ := f.stream.Next(ctx)
	return responses
}

// TestWatchersGetExactlyTheirEvents mixes catching up, overflow and snapshots at random.
func TestWatchersGetExactlyTheirEvents(t *testing.T) {
	type expectation struct {
		span      mvcc.Span
		start     mvcc.Revision
		got, want []mvcc.Revision
	}
	random, f := rand.New(rand.NewPCG(1, 0)), newFixture(t)
	keys := []string{"a", "aa", "ab", "abc", "ac", "b", "ba", "c"}
	history := [][]string{nil, nil}
	var watchers []*expectation
	receive := func() {
		for _, r := range f.read() {
			for _, e := range r.Events {
				watchers[r.WatchID].got = append(watchers[r.WatchID].got, e.Revision)
			}
		}
	}
	for range 300 {
		if random.IntN(5) == 0 {
			request := &pb.WatchCreateRequest{
				Key: []byte(keys[random.IntN(4)]), RangeEnd: []byte([]string{"", "\x00", "ac", "b", "bb"}[random.IntN(5)]),
				StartRevision: 1 + random.Int64N(int64(len(history)+3)),
			}
			f.stream.Create(request)
			watchers = append(watchers, &expectation{span: mvcc.EtcdSpan(request.Key, request.RangeEnd), start: mvcc.Revision(request.StartRevision)})
		}
		first := random.IntN(len(keys) - 1)
		history = append(history, keys[first:first+2])
		revision, events := f.put(make([]byte, 32<<10), keys[first:first+2]...)
		if random.IntN(30) == 0 {
			f.hub.Skip(revision)
		} else {
			f.hub.Publish(revision, events)
		}
		if age := f.hub.producedBytes - f.stream.queuedSince; f.stream.queuedBytes > 0 && age > 2*f.hub.windowBytes {
			t.Fatalf("an event from %d bytes ago is queued", age)
		}
		if random.IntN(10) == 0 {
			receive()
		}
	}
	for receive(); f.hub.behind > 0; {
		receive()
	}
	receive()
	for id, w := range watchers {
		for revision, changed := range history {
			for _, key := range changed {
				if mvcc.Revision(revision) >= w.start && w.span.Contains([]byte(key)) {
					w.want = append(w.want, mvcc.Revision(revision))
				}
			}
		}
		if !slices.Equal(w.got, w.want) {
			t.Errorf("watcher %d got revisions %v, want %v", id, w.got, w.want)
		}
	}
}

func (f *fixture) expect(want string) {
	f.Helper()
	var got []string
	for _, r := range f.read() {
		switch {
		case r.Created:
			got = append(got, "created")
		case r.Canceled:
			got = append(got, fmt.Sprint("compacted@", r.CompactRevision))
		case len(r.Events) > 0:
			got = append(got, fmt.Sprint(len(r.Events), " events@", r.Revision))
		default:
			got = append(got, fmt.Sprint("progress@", r.Revision))
		}
	}
	if fmt.Sprint(got) != want {
		f.Fatalf("got %v, want %s", got, want)
	}
}

// TestHandedOverEventsPrecedeProgress has enough watchers for the fan-out to leave the publisher's goroutine.
func TestHandedOverEventsPrecedeProgress(t *testing.T) {
	const revisions = 50
	f := newFixture(t)
	for range minHandedOverDeliveries {
		f.stream.Create(&pb.WatchCreateRequest{Key: []byte("a")})
	}
	f.hub.Publish(f.put(nil, "a"))
	f.read()
	// Nothing can be handed out while the mutex is held, and the publisher must not need it.
	f.hub.mu.Lock()
	for range revisions {
		f.hub.Publish(f.put(nil, "a"))
	}
	f.hub.mu.Unlock()
	f.stream.RequestProgress()
	last := int(mvcc.FirstRevision) + 1 + revisions
	each := fmt.Sprint(revisions, " events@", last)
	f.expect(fmt.Sprint(append(slices.Repeat([]string{each}, minHandedOverDeliveries), fmt.Sprint("progress@", last))))
}

func TestProgressNeverOvertakesAnEvent(t *testing.T) {
	f := newFixture(t)
	f.hub.Publish(f.put(nil, "a"))
	f.stream.Create(&pb.WatchCreateRequest{Key: []byte("a"), StartRevision: 2})
	f.hub.Publish(f.put(nil, "a"))
	f.hub.Publish(f.put(nil, "other"))
	f.stream.RequestProgress()
	f.expect("[created 1 events@2]")
	f.expect("[1 events@3 progress@4]")

	f.stream.Create(&pb.WatchCreateRequest{Key: []byte("a"), StartRevision: 100})
	f.stream.RequestProgress()
	f.expect("[created]")
}

func TestWatchMayStartAtTheHorizonButNotBelow(t *testing.T) {
	f := newFixture(t)
	f.hub.Publish(f.put(nil, "a"))
	f.store.Batch().SetHorizon(mvcc.Keys, 3)
	f.hub.Publish(f.put(nil, "a"))
	_, err := f.store.Collect(nil, true)
	f.check(err)
	f.stream.Create(&pb.WatchCreateRequest{Key: []byte("a"), StartRevision: 2})
	f.stream.Create(&pb.WatchCreateRequest{Key: []byte("a"), StartRevision: 3})
	f.expect("[created created compacted@3 1 events@3]")
}

func TestRevisionThatCannotFitInMemoryCancelsOnlyItsWatcher(t *testing.T) {
	f := newFixture(t)
	f.hub = NewHub(f.store, memory.NewPool(16<<20), mvcc.FirstRevision)
	f.stream = f.hub.NewStream()
	f.stream.Create(&pb.WatchCreateRequest{Key: []byte("a"), RangeEnd: []byte("z")})
	f.stream.Create(&pb.WatchCreateRequest{Key: []byte("b")})
	f.hub.Publish(f.put(make([]byte, 1<<20), "a", "b", "c", "d", "e", "f"))
	f.expect("[created created compacted@3]")
	f.expect("[1 events@2]")
	f.stream.Close()
	if held := f.hub.pool.Usage().APIs[memory.Etcd].Bytes; held != 0 {
		t.Errorf("a closed stream holds %d bytes", held)
	}
}

func TestWatchersThatDoNotFitTogetherTakeTurns(t *testing.T) {
	const watchers, revisions = 100, 3
	f := newFixture(t)
	f.hub = NewHub(f.store, memory.NewPool(64<<20), mvcc.FirstRevision)
	f.stream = f.hub.NewStream()
	for range watchers {
		f.stream.Create(&pb.WatchCreateRequest{Key: []byte("a")})
	}
	for range revisions {
		f.hub.Publish(f.put(make([]byte, 400<<10), "a"))
	}
	for missing := watchers * revisions; missing > 0; {
		responses, err := f.stream.Next(t.Context())
		f.check(err)
		for _, r := range responses {
			if r.Canceled {
				t.Fatalf("watcher %d is canceled: %s", r.WatchID, r.CancelReason)
			}
			missing -= len(r.Events)
		}
	}
}
