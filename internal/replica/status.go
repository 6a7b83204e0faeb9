package replica

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/quoratedb/quorate/internal/consensus/raftlog"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/peer"
)

// Status is how a member stands.
type Status struct {
	mvcc.Usage
	Leader, Term              uint64
	CommitIndex, AppliedIndex uint64
	Revision, CompactRevision mvcc.Revision
	// ProposalsPending counts this member's commands that are waiting for their result, and
	// ProposalsFailed those that timed out.
	ProposalsPending, ProposalsFailed, LeaderChanges int64
	Peers                                            []peer.Stats
}

// Status measures the member. It asks nobody else.
func (r *Replica) Status() (Status, error) {
	view, err := r.store.View()
	if err != nil {
		return Status{}, err
	}
	defer view.Release()
	usage, err := r.store.Usage()
	leadership, applied := r.node.Leadership(), r.machine.Summary().Index
	return Status{
		Usage: usage, Leader: leadership.Leader, Term: leadership.Term,
		CommitIndex: r.node.Commit(), AppliedIndex: applied,
		Revision: view.Revision(), CompactRevision: view.Horizon(mvcc.Keys),
		ProposalsPending: int64(r.proposer.pending()), ProposalsFailed: r.metrics.proposalsFailed.Load(),
		LeaderChanges: r.metrics.leaderChanges.Load(), Peers: r.transport.Stats(),
	}, err
}

// LogEnd names the last entry of the log, which need not be committed.
func (r *Replica) LogEnd() raftlog.Position { return r.log.Last() }

// Collectors returns the histograms of disk times, under etcd's names, for the caller to register.
func (r *Replica) Collectors() []prometheus.Collector {
	return []prometheus.Collector{r.metrics.syncTime, r.metrics.applyTime}
}

type metrics struct {
	proposalsFailed, leaderChanges atomic.Int64
	syncTime, applyTime            prometheus.Histogram
}

func (m *metrics) init() {
	histogram := func(name, help string) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 2, 14)})
	}
	m.syncTime = histogram("etcd_disk_wal_fsync_duration_seconds", "Time to write and sync one record of the Raft log.")
	m.applyTime = histogram("etcd_disk_backend_commit_duration_seconds", "Time to apply one batch of entries to the store.")
}
