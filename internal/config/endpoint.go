package config

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

var (
	httpSchemes = []string{"http", "https", "unix", "unixs"}
	sqlSchemes  = []string{"postgres", "postgresql"}
)

// An Endpoint is a URL taken apart for net.Listen and net.Dial.
type Endpoint struct {
	Scheme  string
	Network string // "tcp" or "unix"
	Address string
}

// ParseEndpoint reads a client or peer URL.
func ParseEndpoint(raw string) (Endpoint, error) { return parseEndpoint(raw, httpSchemes) }

func parseEndpoint(raw string, schemes []string) (Endpoint, error) {
	u, err := url.Parse(raw)
	if err != nil || !slices.Contains(schemes, u.Scheme) {
		return Endpoint{}, fmt.Errorf("%q is not a URL of the form SCHEME://HOST:PORT, with the scheme one of %s",
			raw, strings.Join(schemes, ", "))
	}
	if strings.HasPrefix(u.Scheme, "unix") {
		if u.Host+u.Path == "" {
			return Endpoint{}, fmt.Errorf("URL %q names no socket file", raw)
		}
		return Endpoint{u.Scheme, "unix", u.Host + u.Path}, nil
	}
	if _, err := strconv.ParseUint(u.Port(), 10, 16); err != nil {
		return Endpoint{}, fmt.Errorf("URL %q needs a port from 0 to 65535", raw)
	}
	if u.Path != "" || u.RawQuery != "" || u.User != nil {
		return Endpoint{}, fmt.Errorf("URL %q must have only a host and a port", u.Redacted())
	}
	return Endpoint{u.Scheme, "tcp", u.Host}, nil
}

// Secure reports whether the scheme asks for TLS.
func (e Endpoint) Secure() bool { return e.Scheme == "https" || e.Scheme == "unixs" }

// Host is the name or IP address without the port.
func (e Endpoint) Host() string {
	host, _, _ := net.SplitHostPort(e.Address) // a socket file has no host
	return host
}

func (e Endpoint) String() string { return e.Scheme + "://" + e.Address }

// advertised replaces "all interfaces", which nobody can dial, by localhost.
func (e Endpoint) advertised() string {
	host, port, err := net.SplitHostPort(e.Address)
	if e.Network == "tcp" && err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		e.Address = net.JoinHostPort("localhost", port)
	}
	return e.String()
}
