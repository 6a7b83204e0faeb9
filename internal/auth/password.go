package auth

import (
	"context"
	"encoding/base64"
	"errors"
	"runtime"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"github.com/quoratedb/quorate/internal/coreerr"
)

// errNoPassword is etcd's answer, which has no gRPC code of its own, both to a
// sign-in by a user without a password and to a hash that is not base64.
var errNoPassword = errors.New("auth: authentication failed, password was given for no password user")

// hashing has a place for each password that is being hashed. The processors are the process's, so this is too.
var hashing = make(chan struct{}, runtime.GOMAXPROCS(0))

// InTurn runs work that hashes a client's password, unless ctx ends first. A hash takes tens of
// milliseconds on purpose, so hundreds at once would keep all other goroutines waiting for seconds.
func InTurn(ctx context.Context, work func() error) error {
	select {
	case hashing <- struct{}{}:
		defer func() { <-hashing }()
		return work()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// HashPassword turns a password into the HashedPassword of a request that is about to
// be logged: etcd's base64 of a bcrypt hash, then a space and a SCRAM verifier.
func HashPassword(password string, bcryptCost int) (string, error) {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcryptCost)
	if err != nil {
		return "", err
	}
	verifier, err := NewVerifier(password)
	if err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(hash) + " " + verifier.String(), nil
}

func parseHashedPassword(hashed string) (hash []byte, verifier string, err error) {
	encoded, verifier, _ := strings.Cut(hashed, " ")
	if hash, err = base64.StdEncoding.DecodeString(encoded); err != nil {
		return nil, "", errNoPassword
	}
	return hash, verifier, nil
}

// SetPassword takes a password as SQL gives it: plain, as a verifier, or empty for none.
func (u *User) SetPassword(password string) error {
	u.NoPassword = false
	u.Bcrypt = nil
	u.SCRAM = password
	if _, hashed := ParseVerifier(password); hashed || password == "" {
		return nil
	}
	// Only etcd needs the hash, should a backup be restored there. It takes no long passwords.
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	if err != nil && !errors.Is(err, bcrypt.ErrPasswordTooLong) {
		return err
	}
	verifier, err := NewVerifier(password)
	u.Bcrypt = hash
	u.SCRAM = verifier.String()
	return err
}

// Knows reports whether a password is u's. It is slow on purpose.
func (u *User) Knows(password string) bool {
	if verifier, ok := ParseVerifier(u.SCRAM); ok && len(u.Bcrypt) == 0 {
		return verifier.matches(password)
	}
	return bcrypt.CompareHashAndPassword(u.Bcrypt, []byte(password)) == nil
}

// CheckPassword refuses a wrong user name or password in the etcd API.
func (s *State) CheckPassword(name, password string) error {
	switch u := s.users.get(name); {
	case !s.Enabled():
		return coreerr.ErrAuthNotEnabled
	case u == nil || u.NoLogin || u.Expired():
		return coreerr.ErrAuthFailed
	case u.NoPassword:
		return errNoPassword
	case !u.Knows(password):
		return coreerr.ErrAuthFailed
	}
	return nil
}
