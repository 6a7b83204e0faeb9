package admin

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.etcd.io/etcd/api/v3/version"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/wire"
)

const peerSampleInterval = 5 * time.Second

// memberMetrics reads the member's state whenever it is scraped.
type memberMetrics struct{ member *replica.Replica }

// samplePeers returns a histogram of the round trips to each peer, which it fills until the node stops.
func samplePeers(n *node.Node) prometheus.Collector {
	roundTrips := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "etcd_network_peer_round_trip_time_seconds", Help: "Time that a ping of a peer takes.",
		Buckets: prometheus.ExponentialBuckets(0.0001, 2, 16),
	}, []string{"To"})
	n.Go(func() {
		for node.Sleep(n.Context(), peerSampleInterval) {
			for _, peer := range n.Transport().Stats() {
				if peer.Connected && peer.RoundTrip > 0 {
					roundTrips.WithLabelValues(wire.HexID(peer.Member)).Observe(peer.RoundTrip.Seconds())
				}
			}
		}
	})
	return roundTrips
}

// Describe sends nothing, since which series exist depends on the peers.
func (m memberMetrics) Describe(chan<- *prometheus.Desc) {}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

func gauge[T int | int64 | uint64](out chan<- prometheus.Metric, name, help string, value T, labels prometheus.Labels) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, float64(value))
}

// Counter sends the present value of a counter to a scrape.
func Counter[T int64 | uint64](out chan<- prometheus.Metric, name, help string, value T, labels prometheus.Labels) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.CounterValue, float64(value))
}

func (m memberMetrics) Collect(out chan<- prometheus.Metric) {
	now, err := m.member.Control.Status()
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	id := m.member.Node.ID()
	applied := m.member.Group.State().Summary()
	self, _ := applied.Cluster.Member(id)
	Counter(out, "etcd_mvcc_put_total", "Keys that this member has put.", applied.Puts, nil)
	Counter(out, "etcd_mvcc_delete_total", "Keys that this member has deleted.", applied.Deletes, nil)
	gauge(out, "etcd_server_id", "This member's id.", 1, prometheus.Labels{"server_id": wire.HexID(id)})
	gauge(out, "etcd_server_version", "The etcd release that this member stands in for.", 1, prometheus.Labels{"server_version": version.Version})
	gauge(out, "etcd_server_has_leader", "Whether a leader is known.", flag(now.Leader != 0), nil)
	gauge(out, "etcd_server_is_leader", "Whether this member leads.", flag(now.Leader == id), nil)
	gauge(out, "etcd_server_is_learner", "Whether this member is a learner.", flag(self.Learner), nil)
	Counter(out, "etcd_server_leader_changes_seen_total", "Leaders seen.", now.LeaderChanges, nil)
	gauge(out, "etcd_server_proposals_committed_total", "Log entries committed. An entry holds many proposals.", now.CommitIndex, nil)
	gauge(out, "etcd_server_proposals_applied_total", "Log entries applied.", now.AppliedIndex, nil)
	gauge(out, "etcd_server_proposals_pending", "Proposals that wait for their result.", now.ProposalsPending, nil)
	Counter(out, "etcd_server_proposals_failed_total", "Proposals that timed out.", now.ProposalsFailed, nil)
	gauge(out, "etcd_server_quota_backend_bytes", "The size at which the quota or the disk will refuse writes.", m.member.Space.Reading().Capacity(), nil)

	gauge(out, "etcd_mvcc_db_total_size_in_bytes", "The size of the store.", now.Bytes, nil)
	gauge(out, "etcd_mvcc_db_total_size_in_use_in_bytes", "The size of the store, less known garbage.", now.LiveBytes, nil)
	gauge(out, "etcd_debugging_mvcc_keys_total", "Keys.", now.Keys, nil)
	gauge(out, "etcd_debugging_mvcc_current_revision", "The current revision.", int64(now.Revision), nil)
	gauge(out, "etcd_debugging_mvcc_compact_revision", "The revision of the last compaction.", max(int64(now.CompactRevision), 0), nil)
	watchers, behind := m.member.Watches.Counts()
	gauge(out, "etcd_debugging_mvcc_watcher_total", "Watchers.", watchers, nil)
	gauge(out, "etcd_debugging_mvcc_slow_watcher_total", "Watchers that are catching up from the store.", behind, nil)

	gauge(out, "quorate_protocol_version", "The newest protocol version that this member knows.", uint64(command.Version), nil)
	gauge(out, "quorate_cluster_protocol_version", "The protocol version that the cluster uses.", applied.Cluster.VersionInUse(), nil)
	gauge(out, "quorate_record_cache_bytes", "The size of the hot keys and rows in the cache.", now.RecordCacheBytes, nil)
	gauge(out, "quorate_pebble_block_cache_bytes", "The size of the block cache.", now.BlockCacheBytes, nil)
	Counter(out, "quorate_pebble_block_cache_hits_total", "Blocks found in the cache.", now.BlockCacheHits, nil)
	Counter(out, "quorate_pebble_block_cache_misses_total", "Blocks read from files.", now.BlockCacheMisses, nil)
	Counter(out, "quorate_pebble_flushes_total", "Times that recent writes went to table files.", now.Flushes, nil)
	Counter(out, "quorate_pebble_compactions_total", "Compactions of files.", now.Compactions, nil)
	gauge(out, "quorate_pebble_compaction_debt_bytes", "What compactions have yet to write.", now.CompactionDebtBytes, nil)
	gauge(out, "quorate_pebble_read_amplification", "The levels that a read may have to search.", now.ReadAmplification, nil)

	for _, peer := range m.member.Node.Transport().Stats() {
		from := prometheus.Labels{"From": wire.HexID(peer.Member)}
		to := prometheus.Labels{"To": wire.HexID(peer.Member)}
		Counter(out, "etcd_network_peer_received_bytes_total", "Bytes from a peer.", peer.ReceivedBytes, from)
		Counter(out, "etcd_network_peer_sent_bytes_total", "Bytes to a peer.", peer.SentBytes, to)
		Counter(out, "etcd_network_peer_sent_failures_total", "Messages to a peer that were dropped.", peer.FailedSends, to)
		gauge(out, "etcd_network_active_peers", "Whether a peer is connected.", flag(peer.Connected),
			prometheus.Labels{"Local": wire.HexID(id), "Remote": wire.HexID(peer.Member)})
	}
}
