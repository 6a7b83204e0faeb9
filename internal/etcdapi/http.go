package etcdapi

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/version"

	"github.com/quoratedb/quorate/internal/admin"
	"github.com/quoratedb/quorate/internal/config"
)

// clusterVersion is the etcd release whose API and storage rules we follow.
const clusterVersion = "3.7.0"

type connKey struct{}

func connOf(r *http.Request) *conn { return r.Context().Value(connKey{}).(*conn) }

func newHTTPServer(d *dispatcher, adminServer *admin.Server, serveReport http.HandlerFunc) *http.Server {
	probes := http.NewServeMux()
	probes.Handle("/", adminServer)
	probes.HandleFunc("/version", admin.OnlyGET(serveVersion))
	probes.HandleFunc(ReportPath, admin.OnlyGET(serveReport))

	all := http.NewServeMux()
	all.Handle("/", probes)
	if !d.cfg.DisableGateway {
		gateway := onceReady(d.lifetimes, newGateway(d))
		all.Handle("/v3/", gateway)
		all.Handle("/v3beta/", gateway)
	}
	if d.cfg.EnablePprof {
		all.HandleFunc("GET /debug/pprof/{name...}", d.authorizer.guardProfile(admin.ServeProfile))
	}

	guard := browserGuard{d.cfg}
	// The splitter has taken TLS off, so HTTP/2 looks unencrypted here.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Protocols:         &protocols,
		ReadHeaderTimeout: greetingTimeout,
		ErrorLog:          slog.NewLogLogger(d.cfg.Logger.Handler(), slog.LevelWarn),
		ConnContext:       func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch p := connOf(r).port; {
			case !guard.admitHost(w, r) || !guard.admitOrigin(w, r):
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
func onceReady(l *lifetimes, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), greetingTimeout)
		defer cancel()
		if l.awaitReady(ctx) {
			next.ServeHTTP(w, r)
		} else {
			http.Error(w, errNotReady.Error(), http.StatusServiceUnavailable)
		}
	}
}

// browserGuard keeps web pages from using the member through a visitor's browser.
type browserGuard struct{ cfg *config.Config }

// admitHost stops DNS rebinding, by which a web page has its own host name
// resolve to us. With TLS the certificate does that.
func (g browserGuard) admitHost(w http.ResponseWriter, r *http.Request) bool {
	p := connOf(r).port
	host := hostOf(r)
	admitted := !p.Loopback() || g.isOwnHost(host)
	if allowed := g.cfg.HostWhitelist; len(allowed) > 0 {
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
func (g browserGuard) isOwnHost(host string) bool {
	if host == "" || strings.EqualFold(host, "localhost") || net.ParseIP(host) != nil {
		return true
	}
	own := slices.Concat(g.cfg.AdvertiseClientURLs, g.cfg.ListenClientURLs, g.cfg.ListenClientHTTPURLs, g.cfg.ListenMetricsURLs)
	return slices.ContainsFunc(own, func(raw string) bool {
		e, err := config.ParseEndpoint(raw)
		return err == nil && strings.EqualFold(e.Host(), host)
	})
}

// admitOrigin refuses web pages outright. Leaving out the CORS headers would
// only hide the response from them, after the write was done.
func (g browserGuard) admitOrigin(w http.ResponseWriter, r *http.Request) bool {
	origin := r.Header.Get("Origin")
	switch {
	case origin == "":
	case slices.Contains(g.cfg.CORS, origin) || slices.Contains(g.cfg.CORS, "*"):
		w.Header().Set("Vary", "Origin")
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Access-Control-Allow-Methods", "POST, GET, OPTIONS")
		w.Header().Set("Access-Control-Allow-Headers", "accept, content-type, authorization")
	case !fromOtherSite(r) && g.isOwnHost(hostOf(r)):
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

func serveVersion(w http.ResponseWriter, _ *http.Request) {
	admin.WriteJSON(w, http.StatusOK, version.Versions{Server: version.Version, Cluster: clusterVersion, Storage: clusterVersion})
}
