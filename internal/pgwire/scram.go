package pgwire

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/quoratedb/quorate/internal/auth"
)

const (
	scramMechanism = "SCRAM-SHA-256"
	// With boundMechanism the client's proof also covers the certificate that it was shown. A man in
	// the middle must show it a certificate other than ours, and so cannot pass the proof on to us.
	boundMechanism = "SCRAM-SHA-256-PLUS"
)

// What a client says of channel binding, at the start of its first message (RFC 5802).
const (
	bindingUnwanted   = "n"
	bindingNotOffered = "y"
	bindingInUse      = "p=tls-server-end-point"
)

// runSCRAM reports whether the client knew the password.
func (c *conn) runSCRAM(verifier auth.Verifier) (bool, error) {
	var certificateHash []byte
	if c.tls() != nil {
		certificateHash = c.tls().certificateHash()
	}
	offer := scramMechanism + "\x00\x00"
	if certificateHash != nil {
		offer = boundMechanism + "\x00" + offer
	}
	initial, err := c.challenge(authSASL, offer)
	if err != nil {
		return false, err
	}
	mechanism := initial.text()
	clientFirst := string(initial.counted())
	flag, clientBare, _ := strings.Cut(clientFirst, ",,")
	_, clientNonce, _ := strings.Cut(clientBare, ",r=")
	if clientNonce == "" {
		return false, violation("malformed SCRAM message")
	}
	binding, err := expectedBinding(mechanism, flag, certificateHash)
	if err != nil {
		return false, err
	}

	encode := base64.StdEncoding.EncodeToString
	nonce := clientNonce + rand.Text()
	serverFirst := fmt.Sprintf("r=%s,s=%s,i=%d", nonce, encode(verifier.Salt), verifier.Iterations)
	final, err := c.challenge(authSASLContinue, serverFirst)
	if err != nil {
		return false, err
	}
	clientFinal, proofText, _ := strings.Cut(string(final.rest), ",p=")
	clientBinding, finalNonce, _ := strings.Cut(clientFinal, ",r=")
	proof, err := base64.StdEncoding.DecodeString(proofText)
	if err != nil || len(proof) != sha256.Size || finalNonce != nonce {
		return false, violation("malformed SCRAM message")
	}
	if clientBinding != "c="+encode(binding) {
		return false, notAdmitted("SCRAM channel binding check failed")
	}

	signature, known := verifier.Check(clientBare+","+serverFirst+","+clientFinal, proof)
	if known {
		c.sendAuthentication(authSASLFinal, "v="+encode(signature))
	}
	return known, nil
}

// expectedBinding checks a client's choice against our offer, and returns what its final message
// must repeat. Channel binding was offered if there is a certificateHash.
func expectedBinding(mechanism, flag string, certificateHash []byte) ([]byte, error) {
	header := []byte(flag + ",,")
	offered := certificateHash != nil
	switch {
	case mechanism == boundMechanism && flag == bindingInUse && offered:
		return append(header, certificateHash...), nil
	case mechanism == scramMechanism && flag == bindingNotOffered && offered:
		// A man in the middle has removed our offer.
		return nil, notAdmitted("SCRAM channel binding negotiation error").
			WithDetail("The client was not offered channel binding, although this server did offer it.")
	case mechanism == scramMechanism && (flag == bindingUnwanted || flag == bindingNotOffered):
		return header, nil
	}
	return nil, violation("malformed SCRAM message")
}
