package consensus

import (
	"errors"
	"fmt"
	"sync"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/consensus/raftlog"
	"github.com/quoratedb/quorate/internal/wakeup"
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
	// do carries out a batch of jobs.
	do   func([]job) error
	wake wakeup.Signal

	mu   sync.Mutex
	jobs []job
	// unfinished counts the jobs that are waiting or under way.
	unfinished int
}

func newQueue(do func([]job) error) *queue { return &queue{do: do, wake: wakeup.NewSignal()} }

func (q *queue) push(j job) {
	q.mu.Lock()
	q.jobs = append(q.jobs, j)
	q.unfinished++
	q.mu.Unlock()
	q.wake.Raise()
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

// work is the goroutine of the appender or the applier.
func (d *Driver) work(q *queue) {
	var jobs []job
	for {
		select {
		case <-d.stopping:
			return
		case <-q.wake:
		}
		jobs = q.take(jobs)
		if !d.runJobs(q, jobs) {
			return
		}
		clear(jobs)
	}
}

// runJobs does a batch of jobs from a queue, and then delivers their responses. It reports whether
// the driver can go on.
func (d *Driver) runJobs(q *queue, jobs []job) bool {
	if err := q.do(jobs); err != nil {
		if !errors.Is(err, ErrStopped) {
			d.fail(err)
		}
		return false
	}
	d.input(func(*raft.RawNode) {
		q.finish(len(jobs))
		for _, j := range jobs {
			if j.installed == nil {
				d.respond(j.Responses)
			}
		}
	})
	return true
}

func (d *Driver) append(jobs []job) error {
	var entries []*raftpb.Entry
	mustSync := false
	for _, j := range jobs {
		if !raft.IsEmptySnap(j.Snapshot) {
			// The entries gathered so far need no write: the snapshot covers those that are committed.
			if err := d.installSnapshot(j); err != nil {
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
	start := d.Now()
	d.appendingSince.Store(new(start.Add(TransferTime(dataBytes(entries)))))
	defer d.appendingSince.Store(nil)
	if err := d.Log.Append(jobs[len(jobs)-1].hard, entries); err != nil {
		return fmt.Errorf("append to the Raft log: %w", err)
	}
	d.App.Synced(d.Now().Sub(start))
	return nil
}

func (d *Driver) installSnapshot(j job) error {
	meta := j.Snapshot.GetMetadata()
	hard := j.hard
	hard.Commit = meta.GetIndex() // j.hard may count entries of this job, which are not written yet.
	if err := d.Log.Reset(hard, raftlog.Position{Index: meta.GetIndex(), Term: meta.GetTerm()}); err != nil {
		return fmt.Errorf("reset the Raft log: %w", err)
	}
	// The applier installs it, so that the entries still in its queue are applied to the old state first.
	j.installed = make(chan struct{})
	d.applies.push(j)
	select {
	case <-j.installed:
		return nil
	case <-d.stopping:
		return ErrStopped
	}
}

func (d *Driver) apply(jobs []job) error {
	var entries []*raftpb.Entry
	for _, j := range jobs {
		if j.installed == nil {
			entries = append(entries, j.Entries...)
			continue
		}
		if err := d.applyEntries(entries); err != nil {
			return err
		}
		entries = nil
		if err := d.App.Install(j.Snapshot.GetMetadata().GetIndex()); err != nil {
			return fmt.Errorf("install a snapshot: %w", err)
		}
		close(j.installed)
	}
	return d.applyEntries(entries)
}

func (d *Driver) applyEntries(entries []*raftpb.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	changes, err := d.App.Apply(entries)
	d.Log.Release(entries[len(entries)-1].GetIndex())
	for _, change := range changes {
		d.input(func(raw *raft.RawNode) {
			// Raft adopts a snapshot's configuration as soon as it accepts the snapshot. Older entries
			// may still be queued for the applier then, and their changes must not be made on top of it.
			if change.Index > d.restoredTo {
				raw.ApplyConfChange(change.Change)
			}
		})
	}
	return err
}
