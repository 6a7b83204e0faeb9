package pgwire

import (
	"crypto/sha256"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"hash"
	"net"
)

// tlsConn is a TLS connection that remembers the certificate which the server presented on it.
// That is not always the server's current one, since certificates are replaced while it runs.
type tlsConn struct {
	*tls.Conn
	presented *tls.Certificate
}

func newTLSConn(socket net.Conn, shared *tls.Config) *tlsConn {
	c := &tlsConn{}
	config := shared.Clone()
	config.NextProtos = []string{"postgresql"}
	config.SessionTicketsDisabled = true // a resumed session presents no certificate
	config.GetCertificate = func(hello *tls.ClientHelloInfo) (_ *tls.Certificate, err error) {
		c.presented, err = shared.GetCertificate(hello)
		return c.presented, err
	}
	c.Conn = tls.Server(socket, config)
	return c
}

// certificateHash returns the channel binding tls-server-end-point of RFC 5929, once the handshake
// is over. It is nil if the certificate's signature, such as one by Ed25519, names no hash function.
func (c *tlsConn) certificateHash() []byte {
	certificate, err := x509.ParseCertificate(c.presented.Certificate[0])
	if err != nil {
		return nil
	}
	var sum hash.Hash
	switch certificate.SignatureAlgorithm {
	case x509.MD5WithRSA, x509.SHA1WithRSA, x509.ECDSAWithSHA1, x509.SHA256WithRSA, x509.SHA256WithRSAPSS, x509.ECDSAWithSHA256:
		sum = sha256.New()
	case x509.SHA384WithRSA, x509.SHA384WithRSAPSS, x509.ECDSAWithSHA384:
		sum = sha512.New384()
	case x509.SHA512WithRSA, x509.SHA512WithRSAPSS, x509.ECDSAWithSHA512:
		sum = sha512.New()
	default:
		return nil
	}
	sum.Write(certificate.Raw)
	return sum.Sum(nil)
}
