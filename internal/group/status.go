package group

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/quoratedb/quorate/internal/mvcc"
)

// Status is a measurement of this member's replica.
type Status struct {
	mvcc.Usage
	Leader, Term              uint64
	CommitIndex, AppliedIndex uint64
	Revision, CompactRevision mvcc.Revision
	// ProposalsPending counts this member's commands that are waiting for their result, and
	// ProposalsFailed those that timed out.
	ProposalsPending, ProposalsFailed, LeaderChanges int64
}

// Status asks no other member.
func (c *Control) Status() (Status, error) {
	g := c.group
	view, err := g.storage.Store.View()
	if err != nil {
		return Status{}, err
	}
	defer view.Release()
	usage, err := g.storage.Store.Usage()
	leadership := g.Leadership()
	// Read this before the commit index, so that it never appears to be ahead of that.
	applied := g.State().Summary().Index
	return Status{
		Usage: usage, Leader: leadership.Leader, Term: leadership.Term,
		CommitIndex: g.raft.Commit(), AppliedIndex: applied,
		Revision: view.Revision(), CompactRevision: view.Horizon(mvcc.Keys),
		ProposalsPending: int64(g.proposer.pending()), ProposalsFailed: g.proposer.timedOut.Load(),
		LeaderChanges: g.metrics.leaderChanges.Load(),
	}, err
}

// Collectors returns the histograms of disk times, under etcd's names, for the caller to register.
func (c *Control) Collectors() []prometheus.Collector {
	return []prometheus.Collector{c.group.metrics.syncTime, c.group.metrics.applyTime}
}

type metrics struct {
	leaderChanges       atomic.Int64
	syncTime, applyTime prometheus.Histogram
}

func newMetrics() *metrics {
	histogram := func(name, help string) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 2, 14)})
	}
	return &metrics{
		syncTime:  histogram("etcd_disk_wal_fsync_duration_seconds", "Time to write and sync one record of the Raft log."),
		applyTime: histogram("etcd_disk_backend_commit_duration_seconds", "Time to apply one batch of entries to the store."),
	}
}
