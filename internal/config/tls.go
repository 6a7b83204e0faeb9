package config

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/tlsutil"
)

const sanLookupTimeout = 5 * time.Second

// baseTLS returns the versions and cipher suites that all ports share.
func (c *Config) baseTLS() (*tls.Config, error) {
	minVersion, err := tlsutil.GetTLSVersion(c.TLSMinVersion)
	if err != nil {
		return nil, fmt.Errorf("--tls-min-version: %w", err)
	}
	maxVersion, err := tlsutil.GetTLSVersion(c.TLSMaxVersion)
	if err != nil {
		return nil, fmt.Errorf("--tls-max-version: %w", err)
	}
	if maxVersion != 0 && maxVersion < minVersion {
		return nil, errors.New("--tls-min-version is above --tls-max-version")
	}
	base := &tls.Config{MinVersion: minVersion, MaxVersion: maxVersion}
	if len(c.CipherSuites) == 0 {
		return base, nil
	}
	if minVersion == tls.VersionTLS13 {
		return nil, errors.New("--cipher-suites has no effect with --tls-min-version TLS1.3")
	}
	if base.CipherSuites, err = tlsutil.GetCipherSuites(c.CipherSuites); err != nil {
		return nil, fmt.Errorf("--cipher-suites: %w", err)
	}
	return base, nil
}

// A tlsSide is the loaded TLS settings of the client ports or the peer ports.
//
// It verifies the other end itself, in VerifyConnection, because crypto/tls
// fixes its roots when a Config is made, and ours follow their file.
type tlsSide struct {
	TLS
	flagPrefix string // "" or "peer-"
	base       *tls.Config
	resolver   *net.Resolver
	// checksAddress holds whoever connects to the hosts in their certificate.
	checksAddress bool
	// certificateOptional also admits a client that presents none.
	certificateOptional bool

	// Each is nil when its files are not configured.
	serverCert, dialCert func() *tls.Certificate
	roots                func() *x509.CertPool
	revoked              func() []x509.RevocationListEntry
}

func (c *Config) newTLSSide(rules TLS, flagPrefix string, urls []string) (s *tlsSide, err error) {
	s = &tlsSide{TLS: rules, flagPrefix: flagPrefix, resolver: c.Discovery.Resolver}
	if s.base, err = c.baseTLS(); err != nil {
		return nil, err
	}
	if s.serverCert, err = watchKeyPair(c.Logger, s.CertFile, s.KeyFile); err != nil {
		return nil, fmt.Errorf("--%scert-file and --%[1]skey-file: %w", flagPrefix, err)
	}
	s.Auto = s.Auto && s.serverCert == nil
	if s.Auto {
		if s.serverCert, err = selfSign(urls, c.SelfSignedCertYears); err != nil {
			return nil, fmt.Errorf("--%sauto-tls: %w", flagPrefix, err)
		}
	}
	if s.dialCert, err = watchKeyPair(c.Logger, s.ClientCertFile, s.ClientKeyFile); err != nil {
		return nil, fmt.Errorf("--%sclient-cert-file and --%[1]sclient-key-file: %w", flagPrefix, err)
	}
	if s.dialCert == nil {
		s.dialCert = s.serverCert
	}
	if s.roots, err = watchFile(c.Logger, s.TrustedCAFile, readRoots); err != nil {
		return nil, fmt.Errorf("--%strusted-ca-file: %w", flagPrefix, err)
	}
	if s.revoked, err = watchFile(c.Logger, s.CRLFile, readRevoked); err != nil {
		return nil, fmt.Errorf("certificate revocation list: %w", err)
	}
	return s, nil
}

func (s *tlsSide) hasCertificate() bool { return s.serverCert != nil }

func (s *tlsSide) serverConfig() (*tls.Config, error) {
	hasRules := s.ClientCertAuth || s.CRLFile != "" || len(s.AllowedCNs)+len(s.AllowedHostnames) > 0
	switch {
	case !s.hasCertificate():
		return nil, fmt.Errorf("TLS needs --%scert-file and --%[1]skey-file, or --%[1]sauto-tls", s.flagPrefix)
	case hasRules && s.roots == nil:
		return nil, fmt.Errorf("checking the certificates of those who connect needs --%strusted-ca-file", s.flagPrefix)
	case len(s.AllowedCNs) > 0 && len(s.AllowedHostnames) > 0:
		return nil, errors.New("give allowed common names or allowed host names, not both")
	}
	cfg := s.base.Clone()
	cfg.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.serverCert(), nil }
	if s.roots == nil {
		return cfg, nil
	}
	cfg.ClientAuth = tls.RequireAnyClientCert
	if s.certificateOptional {
		cfg.ClientAuth = tls.RequestClientCert
	}
	cfg.VerifyConnection = func(state tls.ConnectionState) error {
		if s.certificateOptional && len(state.PeerCertificates) == 0 {
			return nil
		}
		return s.verify(state, x509.VerifyOptions{KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	}
	if s.checksAddress {
		return s.withAddressCheck(cfg), nil
	}
	return cfg, nil
}

// withAddressCheck makes a Config for each connection, since VerifyConnection
// is not told where a connection comes from.
func (s *tlsSide) withAddressCheck(cfg *tls.Config) *tls.Config {
	outer := cfg.Clone()
	outer.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		inner := cfg.Clone()
		inner.VerifyConnection = func(state tls.ConnectionState) error {
			if err := cfg.VerifyConnection(state); err != nil {
				return err
			}
			return s.checkAddress(state.PeerCertificates[0], hello.Conn.RemoteAddr())
		}
		return inner, nil
	}
	return outer
}

func (s *tlsSide) dialConfig(serverName string) *tls.Config {
	cfg := s.base.Clone()
	cfg.ServerName = serverName
	cfg.InsecureSkipVerify = true // see tlsSide
	if s.dialCert != nil {
		cfg.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return s.dialCert(), nil }
	}
	if !s.Auto || s.roots != nil {
		cfg.VerifyConnection = func(state tls.ConnectionState) error {
			return s.verify(state, x509.VerifyOptions{DNSName: serverName})
		}
	}
	return cfg
}

// verify checks the other end's chain, and then our own rules.
func (s *tlsSide) verify(state tls.ConnectionState, options x509.VerifyOptions) error {
	if len(state.PeerCertificates) == 0 {
		return errors.New("no certificate was presented")
	}
	leaf := state.PeerCertificates[0]
	if s.roots != nil {
		options.Roots = s.roots()
	}
	options.Intermediates = x509.NewCertPool()
	for _, cert := range state.PeerCertificates[1:] {
		options.Intermediates.AddCert(cert)
	}
	if _, err := leaf.Verify(options); err != nil {
		return err
	}
	if s.revoked != nil {
		for _, entry := range s.revoked() {
			if slices.ContainsFunc(state.PeerCertificates, func(c *x509.Certificate) bool { return c.SerialNumber.Cmp(entry.SerialNumber) == 0 }) {
				return fmt.Errorf("certificate %x is revoked", entry.SerialNumber)
			}
		}
	}
	if len(s.AllowedCNs) > 0 && !slices.Contains(s.AllowedCNs, leaf.Subject.CommonName) {
		return fmt.Errorf("the certificate's common name %q is not an allowed one", leaf.Subject.CommonName)
	}
	if len(s.AllowedHostnames) > 0 && !bearsAnyName(leaf, s.AllowedHostnames) {
		return errors.New("the certificate has none of the allowed host names")
	}
	return nil
}

func bearsAnyName(cert *x509.Certificate, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return cert.VerifyHostname(name) == nil })
}

// checkAddress refuses a certificate that names hosts, but not the one that
// presents it.
func (s *tlsSide) checkAddress(cert *x509.Certificate, remote net.Addr) error {
	addr, isTCP := remote.(*net.TCPAddr)
	if !isTCP || len(cert.IPAddresses)+len(cert.DNSNames) == 0 || slices.ContainsFunc(cert.IPAddresses, addr.IP.Equal) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), sanLookupTimeout)
	defer cancel()
	// A lookup that fails is one that does not match.
	for _, name := range cert.DNSNames {
		if ips, _ := s.resolver.LookupIP(ctx, "ip", name); slices.ContainsFunc(ips, addr.IP.Equal) {
			return nil
		}
	}
	if slices.ContainsFunc(cert.DNSNames, func(name string) bool { return strings.HasPrefix(name, "*.") }) {
		if names, _ := s.resolver.LookupAddr(ctx, addr.IP.String()); bearsAnyName(cert, names) {
			return nil
		}
	}
	return fmt.Errorf("the peer's certificate does not name its address %s (see --peer-skip-client-san-verification)", addr.IP)
}
