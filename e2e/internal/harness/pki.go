package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// A PKI is a certificate authority with its files in one directory.
type PKI struct {
	// CA signs the others. Server is for members, on both of their ports, and
	// Client has the common name "root".
	CA, Server, Client Cert
	dir                string
}

// A Cert is a certificate for localhost and 127.0.0.1, and its key.
type Cert struct {
	tls.Certificate
	CertFile, KeyFile string
}

// NewPKI makes an authority and its first certificates in dir.
func NewPKI(dir string) (p *PKI, err error) {
	p = &PKI{dir: dir}
	if p.CA, err = p.Issue("ca"); err != nil {
		return nil, err
	}
	if p.Server, err = p.Issue("server"); err != nil {
		return nil, err
	}
	p.Client, err = p.Issue("root")
	return p, err
}

// Issue makes a certificate with a common name, replacing the files of any
// earlier one with that name.
func (p *PKI) Issue(name string) (Cert, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Cert{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(24 * time.Hour),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	issuer, issuerKey := p.CA.Leaf, p.CA.PrivateKey
	if issuer == nil {
		template.IsCA = true
		template.BasicConstraintsValid = true
		template.KeyUsage |= x509.KeyUsageCertSign | x509.KeyUsageCRLSign
		issuer, issuerKey = template, key
	}
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), issuerKey)
	keyDER, keyErr := x509.MarshalECPrivateKey(key)
	cert := Cert{CertFile: filepath.Join(p.dir, name+".crt"), KeyFile: filepath.Join(p.dir, name+".key")}
	err = errors.Join(certErr, keyErr,
		os.WriteFile(cert.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), 0o600),
		os.WriteFile(cert.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}), 0o600))
	if err != nil {
		return Cert{}, err
	}
	cert.Certificate, err = tls.LoadX509KeyPair(cert.CertFile, cert.KeyFile)
	return cert, err
}

// ClientTLS trusts the authority, and presents cert.
func (p *PKI) ClientTLS(cert Cert) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(p.CA.Leaf)
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{cert.Certificate}}
}

func (p *PKI) serverArgs() []string {
	var args []string
	for _, prefix := range []string{"--", "--peer-"} {
		args = append(args, prefix+"cert-file="+p.Server.CertFile, prefix+"key-file="+p.Server.KeyFile,
			prefix+"trusted-ca-file="+p.CA.CertFile, prefix+"client-cert-auth=true")
	}
	return args
}
