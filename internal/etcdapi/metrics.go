package etcdapi

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"

	"github.com/quoratedb/quorate/internal/admin"
)

// metrics counts the calls, under the names that etcd's dashboards use. A request touches only plain
// counters, which are turned into series when they are scraped.
type metrics struct {
	methods                  []*method
	sentBytes, receivedBytes atomic.Uint64
}

// callCounts is what one method has served.
type callCounts struct {
	started atomic.Uint64
	handled [codes.Unauthenticated + 1]atomic.Uint64
	seconds prometheus.Observer // nil without --metrics extensive
}

// timeOrigin lets calls be timed with one reading of the clock at each end.
var timeOrigin = time.Now()

func (c *callCounts) start() time.Duration {
	c.started.Add(1)
	return time.Since(timeOrigin)
}

func (c *callCounts) finish(start time.Duration, err error) (took time.Duration) {
	took = time.Since(timeOrigin) - start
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

// newMetrics registers the methods' metrics. Extensive ones include the time of each call.
func newMetrics(registry *admin.Server, methods []*method, extensive bool) *metrics {
	m := &metrics{methods: methods}
	registry.Register(m)
	if extensive {
		seconds := prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "grpc_server_handling_seconds", Help: "Time that a call takes.",
		}, []string{"grpc_type", "grpc_service", "grpc_method"})
		registry.Register(seconds)
		for _, method := range methods {
			method.counts.seconds = seconds.With(method.labels())
		}
	}
	return m
}

// Describe sends nothing, which has the registry accept whatever Collect sends.
func (m *metrics) Describe(chan<- *prometheus.Desc) {}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	admin.Counter(out, "etcd_network_client_grpc_received_bytes_total", "Bytes of gRPC messages from clients.", m.receivedBytes.Load(), nil)
	admin.Counter(out, "etcd_network_client_grpc_sent_bytes_total", "Bytes of gRPC messages to clients.", m.sentBytes.Load(), nil)
	for _, method := range m.methods {
		labels := method.labels()
		admin.Counter(out, "grpc_server_started_total", "Calls started.", method.counts.started.Load(), labels)
		// Every code has its series from the start, or a rate would miss the first failure.
		for code := range method.counts.handled {
			labels["grpc_code"] = codes.Code(code).String()
			admin.Counter(out, "grpc_server_handled_total", "Calls finished.", method.counts.handled[code].Load(), labels)
		}
	}
}
