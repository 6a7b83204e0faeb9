package state

import (
	"context"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/raft/v3/raftpb"
	"golang.org/x/sync/errgroup"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// The applier reads each record that it replaces, one after another. Once the store is larger than memory,
// each read waits for the disk. The leader's clients have mostly just read those records, so it is the
// followers that would fall behind. So while applying is slow, other goroutines read the same records
// ahead of the applier, many at once. That only fills the caches, and decides nothing.
const (
	prefetchers = 16
	// The commands are judged in samples. One is slow if its commands took more than slowCommand each, while
	// the store read from its files. Prefetching then lasts for prefetchFor.
	sampleCommands   = 64
	slowCommand      = 50 * time.Microsecond
	coldCommandBytes = 256
	prefetchFor      = time.Second
	// minPrefetchedBytes is the size of a batch below which it has too few keys to gain anything.
	minPrefetchedBytes = 256
)

// prefetcher belongs to the store's writer.
type prefetcher struct {
	store *mvcc.Store
	until time.Time

	// The sample so far.
	commands  int
	took      time.Duration
	readBytes int64
}

// during runs apply, which returns how many commands it has applied, and reads ahead if that is worthwhile.
func (p *prefetcher) during(entries []*raftpb.Entry, apply func() (commands int)) {
	began := time.Now()
	readBefore := p.store.ReadBytes()
	if began.Before(p.until) && (len(entries) > 1 || len(entries[0].GetData()) >= minPrefetchedBytes) {
		ctx, cancel := context.WithCancel(context.Background())
		var reading sync.WaitGroup
		reading.Go(func() { p.read(ctx, entries) })
		defer reading.Wait()
		defer cancel()
	}
	p.commands += apply()
	p.took += time.Since(began)
	p.readBytes += p.store.ReadBytes() - readBefore
	if p.commands < sampleCommands {
		return
	}
	if p.took > time.Duration(p.commands)*slowCommand && p.readBytes > int64(p.commands)*coldCommandBytes {
		p.until = time.Now().Add(prefetchFor)
	}
	*p = prefetcher{store: p.store, until: p.until}
}

// read leaves all errors for the applier to find.
func (p *prefetcher) read(ctx context.Context, entries []*raftpb.Entry) {
	view, err := p.store.View()
	if err != nil {
		return
	}
	defer view.Release()
	var readers errgroup.Group
	readers.SetLimit(prefetchers)
	fetch := func(space mvcc.Space, key []byte) error {
		if ctx.Err() == nil {
			readers.Go(func() error { return view.Prefetch(space, key) })
		}
		return ctx.Err()
	}
	for _, entry := range entries {
		if ctx.Err() != nil {
			break
		}
		var decoded decodedEntry
		decoded.decode(entry)
		for _, c := range decoded.commands {
			eachKeyRead(c.Op, fetch)
		}
	}
	_ = readers.Wait()
}

// eachKeyRead visits the single keys that applying an operation may read.
func eachKeyRead(op any, visit func(mvcc.Space, []byte) error) {
	switch op := op.(type) {
	case *command.Commit:
		_ = op.Writes.Each(func(w mvcc.Write) error { return visit(mvcc.Tables, w.Key) })
	case *pb.TxnRequest:
		for _, c := range op.Compare {
			eachKeyRead(c, visit)
		}
		for _, step := range op.Success {
			eachKeyRead(step.GetRequestPut(), visit)
			eachKeyRead(step.GetRequestDeleteRange(), visit)
		}
	case interface{ GetKey() []byte }:
		if key := op.GetKey(); len(key) > 0 {
			_ = visit(mvcc.Keys, key)
		}
	}
}
