package auth

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/text/secure/precis"
)

const (
	// scramIterations and scramSaltBytes are PostgreSQL's defaults.
	scramIterations = 4096
	scramSaltBytes  = 16
	// maxIterations bounds what one sign-in in the etcd API can be made to cost.
	maxIterations = 10_000_000
)

// Verifier checks proofs of a password by SCRAM-SHA-256, as RFC 5802 and RFC 7677 describe.
type Verifier struct {
	Iterations           int
	Salt                 []byte
	storedKey, serverKey []byte
}

// NewVerifier returns a verifier with a fresh salt.
func NewVerifier(password string) (Verifier, error) {
	salt := make([]byte, scramSaltBytes)
	rand.Read(salt)
	return deriveVerifier(saslPrep(password), salt, scramIterations)
}

func deriveVerifier(normalized string, salt []byte, iterations int) (Verifier, error) {
	salted, err := pbkdf2.Key(sha256.New, normalized, salt, iterations, sha256.Size)
	storedKey := sha256.Sum256(sign(salted, "Client Key"))
	return Verifier{iterations, salt, storedKey[:], sign(salted, "Server Key")}, err
}

// Decoy returns a verifier that accepts nothing, for a user who has none. Its salt follows from
// the secret and the name, so that a client cannot tell it from a real one by asking twice.
func Decoy(secret []byte, name string) Verifier {
	return Verifier{Iterations: scramIterations, Salt: sign(secret, name)[:scramSaltBytes]}
}

// String returns the form that PostgreSQL stores.
func (v Verifier) String() string {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", v.Iterations, encode(v.Salt), encode(v.storedKey), encode(v.serverKey))
}

var verifierForm = regexp.MustCompile(`^SCRAM-SHA-256\$([1-9]\d*):([^$]+)\$([^:]+):(.+)$`)

// ParseVerifier reads what String writes.
func ParseVerifier(text string) (v Verifier, ok bool) {
	parts := verifierForm.FindStringSubmatch(text)
	if parts == nil {
		return v, false
	}
	var errs [4]error
	v.Iterations, errs[0] = strconv.Atoi(parts[1])
	v.Salt, errs[1] = base64.StdEncoding.DecodeString(parts[2])
	v.storedKey, errs[2] = base64.StdEncoding.DecodeString(parts[3])
	v.serverKey, errs[3] = base64.StdEncoding.DecodeString(parts[4])
	return v, errors.Join(errs[:]...) == nil && len(v.storedKey) == sha256.Size && len(v.serverKey) == sha256.Size
}

// Check reports whether a client's proof of an exchange is right, and returns the server's own.
func (v Verifier) Check(transcript string, proof []byte) (signature []byte, ok bool) {
	clientKey := make([]byte, sha256.Size)
	subtle.XORBytes(clientKey, proof, sign(v.storedKey, transcript))
	claimed := sha256.Sum256(clientKey)
	return sign(v.serverKey, transcript), hmac.Equal(claimed[:], v.storedKey)
}

func (v Verifier) matches(password string) bool {
	if v.Iterations > maxIterations {
		return false
	}
	forms := []string{saslPrep(password), firstReleasePrep(password)}
	return slices.ContainsFunc(slices.Compact(forms), func(form string) bool {
		derived, err := deriveVerifier(form, v.Salt, v.Iterations)
		return err == nil && hmac.Equal(derived.storedKey, v.storedKey)
	})
}

// firstReleasePrep returns the form of a password that the first release hashed. A stored verifier
// does not tell which release made it.
func firstReleasePrep(password string) string {
	normalized, err := precis.OpaqueString.String(password)
	if err != nil {
		return password
	}
	return normalized
}

func sign(key []byte, message string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(message))
	return mac.Sum(nil)
}
