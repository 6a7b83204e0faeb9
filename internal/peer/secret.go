package peer

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/quoratedb/quorate/internal/audit"
	"github.com/quoratedb/quorate/internal/wire"
)

// Members that share a secret prove to each other that they know it, and never send it:
//
//	dialer                                acceptor
//	hello, nonce                   -->
//	                               <--    401, challenge
//	hello, nonce, dialer's proof   -->
//	                               <--    101 or a refusal, acceptor's proof
//
// A proof is an HMAC of the nonce, the challenge and the hello, so it is of no use on another
// connection or at another member. Over TLS it also covers that session's keys. Then nobody can sit
// in between, even if the certificates prove nothing. Without TLS the secret keeps out those who can
// merely reach the port, but not those who can read or change the traffic.
//
// The dialer needs its proof as much as the acceptor. Otherwise whoever took over the address of a
// member that is down would be sent the whole log, or could tell the dialer that it was removed.

const (
	nonceHeader     = "Quorate-Nonce"
	challengeHeader = "Quorate-Challenge"
	proofHeader     = "Quorate-Proof"

	// The two sides sign different texts, so that neither's proof can be sent back to it.
	dialerRole   = "dialer"
	acceptorRole = "acceptor"

	noSecretReason    = "this peer port asks for the cluster's secret: see --peer-secret-file"
	wrongSecretReason = "the peer secret is not this member's, or something in between has ended TLS"
)

// exchange is what the proofs of one connection are about.
type exchange struct {
	path             string
	hello            hello
	nonce, challenge string
	// tls is nil on a plain connection.
	tls *tls.ConnectionState
}

func (e exchange) proof(secret, role string) (string, error) {
	var sessionKey []byte
	if e.tls != nil {
		var err error
		sessionKey, err = e.tls.ExportKeyingMaterial("EXPORTER-quorate-peer", nil, sha256.Size)
		if err != nil {
			return "", err
		}
	}
	mac := hmac.New(sha256.New, []byte(secret))
	h := e.hello
	fmt.Fprintf(mac, "%q %q %q %q %x %x %x %x %q %x", role, e.path, e.nonce, e.challenge, h.cluster, h.from, h.to, h.version, h.urls, sessionKey)
	return hex.EncodeToString(mac.Sum(nil)), nil
}

// provedIn reports whether a header holds the right proof of a role.
func (e exchange) provedIn(header http.Header, secret, role string) bool {
	want, err := e.proof(secret, role)
	return err == nil && hmac.Equal([]byte(header.Get(proofHeader)), []byte(want))
}

// sendWithProof sends a hello, twice if the acceptor has a challenge for it. It returns the last
// response, and whether the acceptor has proved that it knows the secret.
func sendWithProof(raw net.Conn, path string, greeting hello, secret string) (_ *http.Response, proved bool, _ error) {
	request, err := greeting.request(path)
	if err != nil {
		return nil, false, err
	}
	e := exchange{path: path, hello: greeting, nonce: rand.Text()}
	if secret != "" {
		request.Header.Set(nonceHeader, e.nonce)
	}
	response, err := roundTrip(raw, request)
	if err != nil || secret == "" || response.Header.Get(challengeHeader) == "" {
		return response, false, err
	}
	response.Body.Close()

	e.challenge = response.Header.Get(challengeHeader)
	if secured, ok := raw.(*tls.Conn); ok {
		e.tls = new(secured.ConnectionState())
	}
	proof, err := e.proof(secret, dialerRole)
	if err != nil {
		return nil, false, err
	}
	request.Header.Set(proofHeader, proof)
	response, err = roundTrip(raw, request)
	if err != nil {
		return nil, false, err
	}
	return response, e.provedIn(response.Header, secret, acceptorRole), nil
}

type challengeKey struct{}

// withChallenge gives each accepted connection a challenge of its own.
func withChallenge(ctx context.Context, _ net.Conn) context.Context {
	return context.WithValue(ctx, challengeKey{}, rand.Text())
}

// checkProof is the acceptor's side. If the request may go on, it returns whether the dialer has
// proved itself, and then has put our own proof into w's header. Otherwise it has answered.
func (t *Transport) checkProof(w http.ResponseWriter, request *http.Request, h hello) (proved, goOn bool) {
	e := exchange{
		path: request.URL.Path, hello: h, tls: request.TLS,
		nonce: request.Header.Get(nonceHeader), challenge: request.Context().Value(challengeKey{}).(string),
	}
	refuse := func(reason string) (bool, bool) {
		t.audit.SignInFailed(audit.Actor{User: wire.HexID(h.from), Address: request.RemoteAddr}, reason)
		http.Error(w, reason, http.StatusForbidden)
		return false, false
	}
	switch {
	case e.nonce == "" && t.needsProof():
		return refuse(noSecretReason)
	case e.nonce == "" || t.Secret == "":
		return false, true
	case request.Header.Get(proofHeader) == "":
		w.Header().Set(challengeHeader, e.challenge)
		w.WriteHeader(http.StatusUnauthorized)
		return false, false
	case !e.provedIn(request.Header, t.Secret, dialerRole):
		return refuse(wrongSecretReason)
	}
	proof, _ := e.proof(t.Secret, acceptorRole) // It fails only if the dialer's could not have been checked.
	w.Header().Set(proofHeader, proof)
	return true, true
}

// needsProof reports whether a peer must know the secret.
func (t *Transport) needsProof() bool {
	return t.Secret != "" && !t.Membership.HasMembersBeforeSecrets()
}

// closeOnceProofIsNeeded is for a connection that was let in without the secret for the sake of an
// upgrade. It must not outlast that.
func (t *Transport) closeOnceProofIsNeeded(c *conn) {
	if t.Secret == "" {
		return
	}
	go func() {
		for !t.needsProof() {
			select {
			case <-c.ctx.Done():
				return
			case <-time.After(t.Heartbeat):
			}
		}
		c.close(&refusal{noSecretReason})
	}()
}

// OpenPortError refuses to run with a peer port that would be a way around SQL's passwords.
type OpenPortError struct{ URL string }

func (e OpenPortError) Error() string {
	return fmt.Sprintf("postgres has a password, but anyone who reaches the peer port %s could read and change the tables: "+
		"give all members the same --peer-secret-file, or https peer URLs and --peer-trusted-ca-file", e.URL)
}
