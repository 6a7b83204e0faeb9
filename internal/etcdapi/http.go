package etcdapi

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.etcd.io/etcd/api/v3/version"

	"github.com/quoratedb/quorate/internal/config"
)

// clusterVersion is the etcd release whose API and storage rules we follow.
const clusterVersion = "3.7.0"

type connKey struct{}

func connOf(r *http.Request) *conn { return r.Context().Value(connKey{}).(*conn) }

func (s *Server) newHTTPServer() *http.Server {
	probes := http.NewServeMux()
	probes.Handle("/metrics", promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{}))
	probes.HandleFunc("/version", onlyGET(serveVersion))
	probes.HandleFunc("/health", onlyGET(s.serveHealth))
	probes.HandleFunc(ReportPath, onlyGET(s.serveReport))
	s.routeChecks(probes)

	all := http.NewServeMux()
	all.Handle("/", probes)
	if !s.cfg.DisableGateway {
		gateway := s.onceReady(s.newGateway())
		all.Handle("/v3/", gateway)
		all.Handle("/v3beta/", gateway)
	}
	if s.cfg.EnablePprof {
		all.HandleFunc("GET /debug/pprof/{name...}", s.guardProfile(serveProfile))
	}

	// The splitter has taken TLS off, so HTTP/2 looks unencrypted here.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Protocols:         &protocols,
		ReadHeaderTimeout: greetingTimeout,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		ConnContext:       func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch p := connOf(r).port; {
			case !s.admitHost(w, r) || !s.admitOrigin(w, r):
			case p.json:
				all.ServeHTTP(w, r)
			case p.probes || r.URL.Path == ReportPath:
				probes.ServeHTTP(w, r)
			default:
				http.Error(w, "this port serves only gRPC: HTTP is at --listen-client-http-urls", http.StatusNotFound)
			}
		}),
	}
}

// onceReady holds requests back until the member serves. Probes are answered from the start.
func (s *Server) onceReady(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), greetingTimeout)
		defer cancel()
		if s.awaitReady(ctx) {
			next.ServeHTTP(w, r)
		} else {
			http.Error(w, errNotReady.Error(), http.StatusServiceUnavailable)
		}
	}
}

// admitHost stops DNS rebinding, by which a web page has its own host name
// resolve to us. With TLS the certificate does that.
func (s *Server) admitHost(w http.ResponseWriter, r *http.Request) bool {
	p, host := connOf(r).port, hostOf(r)
	admitted := !p.Loopback() || s.isOwnHost(host)
	if allowed := s.cfg.HostWhitelist; len(allowed) > 0 {
		admitted = slices.ContainsFunc(allowed, func(name string) bool { return name == "*" || strings.EqualFold(name, host) })
	}
	if admitted || p.TLS != nil || p.Endpoint.Network == "unix" {
		return true
	}
	http.Error(w, "the Host header is not one of this member's names: see --host-whitelist", http.StatusMisdirectedRequest)
	return false
}

func hostOf(r *http.Request) string { return (&url.URL{Host: r.Host}).Hostname() }

// isOwnHost reports whether a host is one that no stranger's DNS can have given us.
func (s *Server) isOwnHost(host string) bool {
	if host == "" || strings.EqualFold(host, "localhost") || net.ParseIP(host) != nil {
		return true
	}
	own := slices.Concat(s.cfg.AdvertiseClientURLs, s.cfg.ListenClientURLs, s.cfg.ListenClientHTTPURLs, s.cfg.ListenMetricsURLs)
	return slices.ContainsFunc(own, func(raw string) bool {
		e, err := config.ParseEndpoint(raw)
		return err == nil && strings.EqualFold(e.Host(), host)
	})
}

// admitOrigin refuses web pages outright. Leaving out the CORS headers would
// only hide the response from them, after the write was done.
func (s *Server) admitOrigin(w http.ResponseWriter, r *http.Request) bool {
	origin := r.Header.Get("Origin")
	switch {
	case origin == "":
	case slices.Contains(s.cfg.CORS, origin) || slices.Contains(s.cfg.CORS, "*"):
		w.Header().Set("Vary", "Origin")
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Access-Control-Allow-Methods", "POST, GET, OPTIONS")
		w.Header().Set("Access-Control-Allow-Headers", "accept, content-type, authorization")
	case !fromOtherSite(r) && s.isOwnHost(hostOf(r)):
		// WebSocket libraries give the server itself as their origin.
	default:
		http.Error(w, "requests from web pages are refused: see --cors", http.StatusForbidden)
		return false
	}
	return r.Method != http.MethodOptions // a preflight is answered by its headers
}

// fromOtherSite reports whether a request comes from a web page that this port has not served.
func fromOtherSite(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	_, originHost, _ := strings.Cut(origin, "://")
	return origin != "" && originHost != r.Host
}

// guardProfile asks for what a snapshot needs, once postgres has a password. Stack traces show
// the arguments of functions, which can be the values of rows.
func (s *Server) guardProfile(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.replica.Passwords.PostgresHasPassword() {
			if _, err := s.authorize(callContext(r), admin, "pprof"); err != nil {
				writeError(w, err)
				return
			}
		}
		handle(w, r)
	}
}

func onlyGET(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.Header().Set("Allow", http.MethodGet)
			http.Error(w, "Method Not Allowed", http.StatusMethodNotAllowed)
			return
		}
		handle(w, r)
	}
}

func serveVersion(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, version.Versions{Server: version.Version, Cluster: clusterVersion, Storage: clusterVersion})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	body, _ := json.Marshal(value) // plain data always encodes
	writeBody(w, status, body)
}

func writeBody(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body) // there is nobody left to tell
}
