package auth

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/text/secure/precis"
)

// errNoPassword is etcd's answer, which has no gRPC code of its own, both to a
// sign-in by a user without a password and to a hash that is not base64.
var errNoPassword = errors.New("auth: authentication failed, password was given for no password user")

// scramIterations is PostgreSQL's default.
const scramIterations = 4096

// Seal turns a password into the HashedPassword of a request that is about to
// be logged: etcd's base64 of a bcrypt hash, then a space and a SCRAM verifier.
// SQL does not sign users in by it yet, but it can be made only now, while the
// password is at hand.
func Seal(password string, bcryptCost int) (string, error) {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcryptCost)
	if err != nil {
		return "", err
	}
	verifier, err := NewVerifier(password)
	if err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(hash) + " " + verifier, nil
}

func unseal(sealed string) (hash []byte, verifier string, err error) {
	encoded, verifier, _ := strings.Cut(sealed, " ")
	if hash, err = base64.StdEncoding.DecodeString(encoded); err != nil {
		return nil, "", errNoPassword
	}
	return hash, verifier, nil
}

// NewVerifier returns a salted SCRAM-SHA-256 verifier in PostgreSQL's form:
// SCRAM-SHA-256$iterations:salt$StoredKey:ServerKey, with the bytes in base64.
func NewVerifier(password string) (string, error) {
	// Like PostgreSQL, take a password that cannot be normalized as it is.
	if normalized, err := precis.OpaqueString.String(password); err == nil {
		password = normalized
	}
	salt := make([]byte, 16)
	rand.Read(salt)
	salted, err := pbkdf2.Key(sha256.New, password, salt, scramIterations, sha256.Size)
	if err != nil {
		return "", err
	}
	storedKey := sha256.Sum256(sign(salted, "Client Key"))
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s",
		scramIterations, encode(salt), encode(storedKey[:]), encode(sign(salted, "Server Key"))), nil
}

func sign(key []byte, message string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(message))
	return mac.Sum(nil)
}

// CheckPassword refuses a wrong user name or password. It is slow on purpose.
func (s *State) CheckPassword(name, password string) error {
	switch u := s.users[name]; {
	case !s.Enabled():
		return rpctypes.ErrGRPCAuthNotEnabled
	case u == nil:
		return rpctypes.ErrGRPCAuthFailed
	case u.NoPassword:
		return errNoPassword
	case bcrypt.CompareHashAndPassword(u.Bcrypt, []byte(password)) != nil:
		return rpctypes.ErrGRPCAuthFailed
	}
	return nil
}
