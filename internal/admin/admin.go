// Package admin shows a member to its operators over HTTP: /metrics, the health probes and profiles.
//
// It serves both APIs, each of which registers metrics of its own here. It has no listener: package
// etcdapi mounts it on the ports on which etcd serves the same paths. Names and formats are etcd's,
// so that its dashboards, alerts and Kubernetes probes work unchanged.
//
// Invariant: metrics and probes ask for no credential, and so show no key, row or user. They answer
// from the moment that the member starts, with or without a quorum.
package admin

import (
	"encoding/json"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/socket"
)

// Server is an http.Handler for /metrics, /health, /livez and /readyz.
type Server struct {
	*http.ServeMux
	registry *prometheus.Registry
}

// New returns the server of a member.
func New(member *replica.Replica, descriptors *socket.Budget) *Server {
	s := &Server{ServeMux: http.NewServeMux(), registry: prometheus.NewRegistry()}
	s.registry.MustRegister(
		memberMetrics{member}, resourceMetrics{member, descriptors}, samplePeers(member.Node),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	s.Register(member.Control.Collectors()...)
	s.Handle("/metrics", promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{}))
	probes{member.Node.ID(), member.Group}.route(s.ServeMux)
	return s
}

// Register adds metrics to /metrics.
func (s *Server) Register(more ...prometheus.Collector) { s.registry.MustRegister(more...) }

// OnlyGET refuses all other methods, as etcd does for its probes.
func OnlyGET(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.Header().Set("Allow", http.MethodGet)
			http.Error(w, "Method Not Allowed", http.StatusMethodNotAllowed)
			return
		}
		handle(w, r)
	}
}

// WriteJSON answers with a value of plain data.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	body, _ := json.Marshal(value) // plain data always encodes
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body) // There is nobody left to tell.
}
