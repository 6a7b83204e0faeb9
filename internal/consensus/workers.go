package consensus

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/consensus/raftlog"
	"github.com/quoratedb/quorate/internal/terse"
)

// job is one of Raft's requests to the appender or the applier.
type job struct {
	*raftpb.Message
	hard     raftlog.HardState
	mustSync bool
	// installed is set where the appender asks the applier to install the job's snapshot.
	installed chan struct{}
}

// queue keeps jobs in order and never blocks its sender. Raft's own limits bound it.
type queue struct {
	wake chan struct{}

	mu   sync.Mutex
	jobs []job
	// unfinished counts the jobs that are waiting or under way.
	unfinished int
}

func newQueue() *queue { return &queue{wake: make(chan struct{}, 1)} }

func (q *queue) push(j job) {
	q.mu.Lock()
	q.jobs = append(q.jobs, j)
	q.unfinished++
	q.mu.Unlock()
	terse.Signal(q.wake)
}

// take returns all waiting jobs, and keeps spare for the next ones.
func (q *queue) take(spare []job) []job {
	q.mu.Lock()
	defer q.mu.Unlock()
	jobs := q.jobs
	q.jobs = spare[:0]
	return jobs
}

func (q *queue) finish(jobs int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.unfinished -= jobs
}

func (q *queue) idle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.unfinished == 0
}

// work does a queue's jobs, as many at a time as have gathered, and then delivers their responses.
func (n *Node) work(q *queue, do func([]job) error) {
	var jobs []job
	for {
		select {
		case <-n.stopping:
			return
		case <-q.wake:
		}
		jobs = q.take(jobs)
		if err := do(jobs); err != nil {
			if !errors.Is(err, ErrStopped) {
				n.fail(err)
			}
			return
		}
		n.tell(func(*raft.RawNode) {
			q.finish(len(jobs))
			for _, j := range jobs {
				if j.installed == nil {
					n.respond(j.Responses)
				}
			}
		})
		clear(jobs)
	}
}

func (n *Node) append(jobs []job) error {
	var entries []*raftpb.Entry
	mustSync := false
	for _, j := range jobs {
		if !raft.IsEmptySnap(j.Snapshot) {
			// Entries that wait here need no write: the snapshot covers those that are committed.
			if err := n.installSnapshot(j); err != nil {
				return err
			}
			entries = nil
		}
		if len(entries) > 0 && len(j.Entries) > 0 {
			// A new leader may override entries that are still waiting here.
			keep := max(int(j.Entries[0].GetIndex())-int(entries[0].GetIndex()), 0)
			entries = entries[:keep]
		}
		entries = append(entries, j.Entries...)
		mustSync = mustSync || j.mustSync
	}
	if !mustSync {
		return nil
	}
	start := time.Now()
	n.appendingSince.Store(&start)
	defer n.appendingSince.Store(nil)
	if err := n.Log.Append(jobs[len(jobs)-1].hard, entries); err != nil {
		return fmt.Errorf("append to the Raft log: %w", err)
	}
	n.Host.Synced(time.Since(start))
	return nil
}

func (n *Node) installSnapshot(j job) error {
	meta := j.Snapshot.GetMetadata()
	hard := j.hard
	hard.Commit = meta.GetIndex() // The job's own entries, which it may count, are not written yet.
	if err := n.Log.Reset(hard, raftlog.Position{Index: meta.GetIndex(), Term: meta.GetTerm()}); err != nil {
		return fmt.Errorf("reset the Raft log: %w", err)
	}
	// The applier installs it, so that entries which it has yet to apply go to the old state.
	j.installed = make(chan struct{})
	n.applies.push(j)
	select {
	case <-j.installed:
		return nil
	case <-n.stopping:
		return ErrStopped
	}
}

func (n *Node) apply(jobs []job) error {
	var entries []*raftpb.Entry
	for _, j := range jobs {
		if j.installed == nil {
			entries = append(entries, j.Entries...)
			continue
		}
		if err := n.applyEntries(entries); err != nil {
			return err
		}
		entries = nil
		if err := n.Host.Install(j.Snapshot.GetMetadata().GetIndex()); err != nil {
			return fmt.Errorf("install a snapshot: %w", err)
		}
		close(j.installed)
	}
	return n.applyEntries(entries)
}

func (n *Node) applyEntries(entries []*raftpb.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	changes, err := n.Host.Apply(entries)
	n.Log.Release(entries[len(entries)-1].GetIndex())
	for _, change := range changes {
		n.tell(func(raw *raft.RawNode) {
			// Raft takes a snapshot's configuration at once, while older entries still wait here.
			if change.Index > n.restoredTo {
				raw.ApplyConfChange(change.Change)
			}
		})
	}
	return err
}
