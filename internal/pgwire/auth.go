package pgwire

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"

	"golang.org/x/text/secure/precis"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// The kinds of Authentication message.
const (
	authOK           = 0
	authSASL         = 10
	authSASLContinue = 11
	authSASLFinal    = 12
)

const (
	scramMechanism  = "SCRAM-SHA-256"
	scramIterations = 4096
)

// authenticate applies the rules that Options describes.
func (c *conn) authenticate(user string) error {
	options := c.server.options
	switch {
	case c.origin == fromProcess || c.certifiedAs(user):
		return nil
	case options.Password != "":
		return c.checkPassword(user)
	case c.origin == fromLoopback && !options.requireAuth():
		c.anonymous = true
		return nil
	}
	return sqlerr.New(sqlerr.InvalidAuthorizationSpecification, `user "%s" must be authenticated, and has no password`, user).
		WithHint("Give the server a SQL password, or connect with a client certificate whose common name is the user.")
}

func (o *Options) requireAuth() bool { return o.RequireAuth != nil && o.RequireAuth() }

// checkStillAdmitted ends a session that showed no credential, once one is required.
func (c *conn) checkStillAdmitted() error {
	if c.anonymous && c.server.options.requireAuth() {
		return sqlerr.New(sqlerr.InvalidAuthorizationSpecification, "authentication has been turned on, and this session has not signed in").
			WithSeverity(sqlerr.SeverityFatal)
	}
	return nil
}

func (c *conn) certifiedAs(user string) bool {
	if c.tls() == nil || !c.server.options.CertificateAuth {
		return false
	}
	chain := c.tls().ConnectionState().PeerCertificates
	return len(chain) > 0 && chain[0].Subject.CommonName == user
}

// scramVerifier checks proofs of a password, as RFC 5802 and RFC 7677 describe.
type scramVerifier struct {
	salt      []byte
	storedKey [sha256.Size]byte
	serverKey []byte
}

func newScramVerifier(password string) (*scramVerifier, error) {
	if normal, err := precis.OpaqueString.String(password); err == nil {
		password = normal // clients too use a password as it is if it cannot be normalized
	}
	salt := make([]byte, 16)
	rand.Read(salt)
	salted, err := pbkdf2.Key(sha256.New, password, salt, scramIterations, sha256.Size)
	return &scramVerifier{salt, sha256.Sum256(sign(salted, "Client Key")), sign(salted, "Server Key")}, err
}

func sign(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func (c *conn) checkPassword(user string) error {
	verifier, err := c.server.verifier()
	if err != nil {
		return err
	}
	encode := base64.StdEncoding.EncodeToString
	initial, err := c.challenge(authSASL, scramMechanism+"\x00\x00")
	if err != nil {
		return err
	}
	mechanism, clientFirst := initial.text(), string(initial.counted())
	header, clientBare, _ := strings.Cut(clientFirst, ",,")
	_, clientNonce, _ := strings.Cut(clientBare, ",r=")
	if mechanism != scramMechanism || header != "n" && header != "y" || clientNonce == "" {
		return violation("malformed SCRAM message")
	}

	nonce := clientNonce + rand.Text()
	serverFirst := fmt.Sprintf("r=%s,s=%s,i=%d", nonce, encode(verifier.salt), scramIterations)
	final, err := c.challenge(authSASLContinue, serverFirst)
	if err != nil {
		return err
	}
	clientFinal, proofText, _ := strings.Cut(string(final.rest), ",p=")
	proof, err := base64.StdEncoding.DecodeString(proofText)
	if err != nil || len(proof) != sha256.Size || clientFinal != "c="+encode([]byte(header+",,"))+",r="+nonce {
		return violation("malformed SCRAM message")
	}

	transcript := clientBare + "," + serverFirst + "," + clientFinal
	subtle.XORBytes(proof, proof, sign(verifier.storedKey[:], transcript))
	if claimed := sha256.Sum256(proof); !hmac.Equal(claimed[:], verifier.storedKey[:]) {
		return sqlerr.New(sqlerr.InvalidPassword, `password authentication failed for user "%s"`, user)
	}
	c.sendAuthentication(authSASLFinal, "v="+encode(sign(verifier.serverKey, transcript)))
	return nil
}

func (c *conn) sendAuthentication(kind int, data string) {
	c.finish(append(appendInt32(c.begin(msgAuthentication), kind), data...))
}

// challenge sends an Authentication message, and returns the client's answer.
func (c *conn) challenge(kind int, data string) (message, error) {
	c.sendAuthentication(kind, data)
	if err := c.flush(); err != nil {
		return message{}, err
	}
	answer, body, err := c.readMessage(maxStartupBytes)
	if err == nil && answer != msgPassword {
		err = violation("expected SASL response, got message type %d", answer)
	}
	return body, err
}
