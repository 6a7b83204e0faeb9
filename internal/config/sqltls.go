package config

import (
	"cmp"
	"errors"
	"fmt"
)

// CertificateRule says what the SQL port asks of clients' certificates. The zero value is to do as
// etcd's port does.
type CertificateRule string

const (
	// CertificateOff asks for none.
	CertificateOff CertificateRule = "off"
	// CertificateOptional signs in the user that a certificate names, and leaves others to passwords.
	CertificateOptional CertificateRule = "optional"
	// CertificateRequired also turns away a client without one.
	CertificateRequired CertificateRule = "required"
)

// checkSQLCertificates also fills in the rule that an authority of SQL's own implies.
func (c *Config) checkSQLCertificates() error {
	if c.SQLTrustedCAFile != "" {
		setDefault(&c.SQLClientCertAuth, CertificateRequired)
	}
	switch c.SQLClientCertAuth {
	case "":
	case CertificateOff:
		if c.SQLTrustedCAFile != "" {
			return errors.New("--sql-client-cert-auth off contradicts --sql-trusted-ca-file")
		}
	case CertificateOptional, CertificateRequired:
		if c.ClientTLS.CertFile == "" && !c.ClientTLS.Auto {
			return errors.New("checking the certificates of SQL's clients needs TLS: give --cert-file and --key-file, or --auto-tls")
		}
		if cmp.Or(c.SQLTrustedCAFile, c.ClientTLS.TrustedCAFile) == "" {
			return errors.New("--sql-client-cert-auth needs --sql-trusted-ca-file or --trusted-ca-file")
		}
	default:
		return fmt.Errorf("--sql-client-cert-auth is %q: want off, optional or required", c.SQLClientCertAuth)
	}
	return nil
}

// SQLTakesCertificates reports whether a certificate's common name signs a user in to SQL.
func (c *Config) SQLTakesCertificates() bool {
	if c.SQLClientCertAuth == "" {
		return c.ClientTLS.ClientCertAuth
	}
	return c.SQLClientCertAuth != CertificateOff
}

// newSQLSide derives the TLS of the SQL port from that of etcd's, whose certificate it presents.
func (c *Config) newSQLSide(client *tlsSide) (_ *tlsSide, err error) {
	side := *client
	side.certificateOptional = c.SQLClientCertAuth == CertificateOptional
	switch {
	case c.SQLClientCertAuth == CertificateOff:
		side.TLS = TLS{}
		side.roots = nil
	case c.SQLTrustedCAFile != "":
		side.AllowedCNs = nil
		side.AllowedHostnames = nil // they are names under the other authority
		side.roots, err = watchFile(c.Logger, c.SQLTrustedCAFile, readRoots)
		if err != nil {
			return nil, fmt.Errorf("--sql-trusted-ca-file: %w", err)
		}
	}
	return &side, nil
}
