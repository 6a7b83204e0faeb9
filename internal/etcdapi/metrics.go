package etcdapi

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.etcd.io/etcd/api/v3/version"
	"google.golang.org/grpc/codes"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/wire"
)

const peerSampleInterval = 5 * time.Second

// metrics shows the member under the names that etcd's dashboards and alerts
// use. Requests touch only plain counters, and the rest is read when scraped.
type metrics struct {
	server                   *Server
	registry                 *prometheus.Registry
	sentBytes, receivedBytes atomic.Uint64
	roundTrips               *prometheus.HistogramVec
}

// callCounts is what one method has served.
type callCounts struct {
	started atomic.Uint64
	handled [codes.Unauthenticated + 1]atomic.Uint64
	seconds prometheus.Observer // nil without --metrics extensive
}

// epoch lets calls be timed with one reading of the clock at each end.
var epoch = time.Now()

func (c *callCounts) start() time.Duration {
	c.started.Add(1)
	return time.Since(epoch)
}

func (c *callCounts) finish(start time.Duration, err error) (took time.Duration) {
	took = time.Since(epoch) - start
	code := codes.OK
	if err != nil {
		code = statusOf(err).Code
	}
	c.handled[code].Add(1)
	if c.seconds != nil {
		c.seconds.Observe(took.Seconds())
	}
	return took
}

func (m *method) labels() prometheus.Labels {
	kind := "unary"
	if m.IsStreamingClient() {
		kind = "bidi_stream"
	} else if m.IsStreamingServer() {
		kind = "server_stream"
	}
	return prometheus.Labels{"grpc_type": kind, "grpc_service": string(m.Parent().FullName()), "grpc_method": string(m.Name())}
}

func newMetrics(s *Server) *metrics {
	m := &metrics{server: s, registry: prometheus.NewRegistry()}
	m.roundTrips = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "etcd_network_peer_round_trip_time_seconds", Help: "Time that a ping of a peer takes.",
		Buckets: prometheus.ExponentialBuckets(0.0001, 2, 16),
	}, []string{"To"})
	m.registry.MustRegister(m, m.roundTrips, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.registry.MustRegister(s.replica.Control.Collectors()...)
	if s.cfg.ExtensiveMetrics {
		seconds := prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "grpc_server_handling_seconds", Help: "Time that a call takes.",
		}, []string{"grpc_type", "grpc_service", "grpc_method"})
		m.registry.MustRegister(seconds)
		for _, method := range s.methods {
			method.counts.seconds = seconds.With(method.labels())
		}
	}
	return m
}

func (m *metrics) samplePeers() {
	for {
		select {
		case <-m.server.closing.Done():
			return
		case <-time.After(peerSampleInterval):
		}
		for _, peer := range m.server.replica.Node.Transport().Stats() {
			if peer.Connected && peer.RoundTrip > 0 {
				m.roundTrips.WithLabelValues(wire.HexID(peer.Member)).Observe(peer.RoundTrip.Seconds())
			}
		}
	}
}

// Describe sends nothing, since which series exist depends on the peers.
func (m *metrics) Describe(chan<- *prometheus.Desc) {}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.collectMember(out)
	m.collectCalls(out)
}

type series chan<- prometheus.Metric

func gauge[T int | int64 | uint64](out series, name, help string, value T, labels prometheus.Labels) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, float64(value))
}

func counter[T int64 | uint64](out series, name, help string, value T, labels prometheus.Labels) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.CounterValue, float64(value))
}

func (m *metrics) collectMember(out series) {
	s := m.server
	now, err := s.replica.Control.Status()
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	applied := s.state.Summary()
	counter(out, "etcd_mvcc_put_total", "Keys that this member has put.", applied.Puts, nil)
	counter(out, "etcd_mvcc_delete_total", "Keys that this member has deleted.", applied.Deletes, nil)
	gauge(out, "etcd_server_id", "This member's id.", 1, prometheus.Labels{"server_id": wire.HexID(s.replica.Node.ID())})
	gauge(out, "etcd_server_version", "The etcd release that this member stands in for.", 1, prometheus.Labels{"server_version": version.Version})
	gauge(out, "etcd_server_has_leader", "Whether a leader is known.", flag(now.Leader != 0), nil)
	gauge(out, "etcd_server_is_leader", "Whether this member leads.", flag(now.Leader == s.replica.Node.ID()), nil)
	gauge(out, "etcd_server_is_learner", "Whether this member is a learner.", flag(s.isLearner()), nil)
	counter(out, "etcd_server_leader_changes_seen_total", "Leaders seen.", now.LeaderChanges, nil)
	gauge(out, "etcd_server_proposals_committed_total", "Log entries committed. An entry holds many proposals.", now.CommitIndex, nil)
	gauge(out, "etcd_server_proposals_applied_total", "Log entries applied.", now.AppliedIndex, nil)
	gauge(out, "etcd_server_proposals_pending", "Proposals that wait for their result.", now.ProposalsPending, nil)
	counter(out, "etcd_server_proposals_failed_total", "Proposals that timed out.", now.ProposalsFailed, nil)
	gauge(out, "etcd_server_quota_backend_bytes", "The size that raises the NOSPACE alarm.", s.quota(), nil)

	gauge(out, "etcd_mvcc_db_total_size_in_bytes", "The size of the store.", now.Bytes, nil)
	gauge(out, "etcd_mvcc_db_total_size_in_use_in_bytes", "The size of the store, less known garbage.", now.LiveBytes, nil)
	gauge(out, "etcd_debugging_mvcc_keys_total", "Keys.", now.Keys, nil)
	gauge(out, "etcd_debugging_mvcc_current_revision", "The current revision.", int64(now.Revision), nil)
	gauge(out, "etcd_debugging_mvcc_compact_revision", "The revision of the last compaction.", max(int64(now.CompactRevision), 0), nil)
	watchers, behind := s.replica.Watches.Counts()
	gauge(out, "etcd_debugging_mvcc_watcher_total", "Watchers.", watchers, nil)
	gauge(out, "etcd_debugging_mvcc_slow_watcher_total", "Watchers that are catching up from the store.", behind, nil)

	gauge(out, "quorate_protocol_version", "The newest protocol version that this member knows.", uint64(command.Version), nil)
	gauge(out, "quorate_cluster_protocol_version", "The protocol version that the cluster uses.", applied.Cluster.VersionInUse(), nil)
	gauge(out, "quorate_record_cache_bytes", "The size of the hot keys and rows in the cache.", now.RecordCacheBytes, nil)
	gauge(out, "quorate_pebble_block_cache_bytes", "The size of the block cache.", now.BlockCacheBytes, nil)
	counter(out, "quorate_pebble_block_cache_hits_total", "Blocks found in the cache.", now.BlockCacheHits, nil)
	counter(out, "quorate_pebble_block_cache_misses_total", "Blocks read from files.", now.BlockCacheMisses, nil)
	counter(out, "quorate_pebble_flushes_total", "Times that recent writes went to table files.", now.Flushes, nil)
	counter(out, "quorate_pebble_compactions_total", "Compactions of files.", now.Compactions, nil)
	gauge(out, "quorate_pebble_compaction_debt_bytes", "What compactions have yet to write.", now.CompactionDebtBytes, nil)
	gauge(out, "quorate_pebble_read_amplification", "The levels that a read may have to search.", now.ReadAmplification, nil)

	counter(out, "etcd_network_client_grpc_received_bytes_total", "Bytes of gRPC messages from clients.", m.receivedBytes.Load(), nil)
	counter(out, "etcd_network_client_grpc_sent_bytes_total", "Bytes of gRPC messages to clients.", m.sentBytes.Load(), nil)
	for _, peer := range s.replica.Node.Transport().Stats() {
		from, to := prometheus.Labels{"From": wire.HexID(peer.Member)}, prometheus.Labels{"To": wire.HexID(peer.Member)}
		counter(out, "etcd_network_peer_received_bytes_total", "Bytes from a peer.", peer.ReceivedBytes, from)
		counter(out, "etcd_network_peer_sent_bytes_total", "Bytes to a peer.", peer.SentBytes, to)
		counter(out, "etcd_network_peer_sent_failures_total", "Messages to a peer that were dropped.", peer.FailedSends, to)
		gauge(out, "etcd_network_active_peers", "Whether a peer is connected.", flag(peer.Connected),
			prometheus.Labels{"Local": wire.HexID(s.replica.Node.ID()), "Remote": wire.HexID(peer.Member)})
	}
}

func (m *metrics) collectCalls(out series) {
	for _, method := range m.server.methods {
		labels := method.labels()
		counter(out, "grpc_server_started_total", "Calls started.", method.counts.started.Load(), labels)
		// Every code has its series from the start, or a rate would miss the first failure.
		for code := range method.counts.handled {
			labels["grpc_code"] = codes.Code(code).String()
			counter(out, "grpc_server_handled_total", "Calls finished.", method.counts.handled[code].Load(), labels)
		}
	}
}
