package config

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// watchFiles parses files now, and again on any later call of the returned
// function that finds their contents changed. A rotation that is half done or
// broken leaves the last good value in use.
func watchFiles[T any](log *slog.Logger, paths []string, parse func(contents []string) (T, error)) (func() T, error) {
	var (
		mu    sync.Mutex
		seen  []string
		value T
	)
	refresh := func() error {
		var contents []string
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			contents = append(contents, strings.TrimPrefix(string(data), "\uFEFF"))
		}
		if slices.Equal(contents, seen) {
			return nil
		}
		seen = contents
		parsed, err := parse(contents)
		if err != nil {
			return fmt.Errorf("%s: %w", strings.Join(paths, ", "), err)
		}
		value = parsed
		return nil
	}
	if err := refresh(); err != nil {
		return nil, err
	}
	return func() T {
		mu.Lock()
		defer mu.Unlock()
		if err := refresh(); err != nil {
			log.Warn("cannot reload TLS files; keeping what was loaded before", "error", err)
		}
		return value
	}, nil
}

// watchFile is watchFiles for one optional file.
func watchFile[T any](log *slog.Logger, path string, parse func([]byte) (T, error)) (func() T, error) {
	if path == "" {
		return nil, nil
	}
	return watchFiles(log, []string{path}, func(contents []string) (T, error) { return parse([]byte(contents[0])) })
}

func watchKeyPair(log *slog.Logger, certFile, keyFile string) (func() *tls.Certificate, error) {
	switch {
	case certFile == "" && keyFile == "":
		return nil, nil
	case certFile == "" || keyFile == "":
		return nil, errors.New("give both or neither")
	}
	return watchFiles(log, []string{certFile, keyFile}, func(contents []string) (*tls.Certificate, error) {
		pair, err := tls.X509KeyPair([]byte(contents[0]), []byte(contents[1]))
		return &pair, err
	})
}

func readRoots(data []byte) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return nil, errors.New("no certificate in PEM form")
	}
	return pool, nil
}

func readRevoked(data []byte) ([]x509.RevocationListEntry, error) {
	if block, _ := pem.Decode(data); block != nil {
		data = block.Bytes
	}
	list, err := x509.ParseRevocationList(data)
	if err != nil {
		return nil, err
	}
	return list.RevokedCertificateEntries, nil
}

// selfSign makes a certificate for the hosts of urls. It lives in memory only.
func selfSign(urls []string, years int) (func() *tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{Organization: []string{"quorate"}},
		NotBefore:   time.Now(),
		NotAfter:    time.Now().AddDate(years, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, raw := range urls {
		e, err := ParseEndpoint(raw)
		if err != nil {
			return nil, err
		}
		if ip := net.ParseIP(e.Host()); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if e.Host() != "" {
			template.DNSNames = append(template.DNSNames, e.Host())
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	cert := &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
	return func() *tls.Certificate { return cert }, nil
}
