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

// awaitTurn comes before a client's password is hashed, unless ctx ends first. A hash takes tens of
// milliseconds on purpose, so hundreds at once would keep all other goroutines waiting for seconds.
func awaitTurn(ctx context.Context) (done func(), err error) {
	select {
	case hashing <- struct{}{}:
		return func() { <-hashing }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// hashBothWays returns etcd's hash of a password, and SQL's verifier. If only bcrypt refuses the
// password, the verifier comes with the error.
func hashBothWays(ctx context.Context, password string, bcryptCost int) (hash []byte, verifier string, err error) {
	done, err := awaitTurn(ctx)
	if err != nil {
		return nil, "", err
	}
	defer done()
	scram, err := NewVerifier(password)
	if err != nil {
		return nil, "", err
	}
	hash, err = bcrypt.GenerateFromPassword([]byte(password), bcryptCost)
	return hash, scram.String(), err
}

// HashPassword turns a password into the HashedPassword of a request that is about to
// be logged: etcd's base64 of a bcrypt hash, then a space and a SCRAM verifier.
func HashPassword(ctx context.Context, password string, bcryptCost int) (string, error) {
	hash, verifier, err := hashBothWays(ctx, password, bcryptCost)
	if err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(hash) + " " + verifier, nil
}

func parseHashedPassword(hashed string) (hash []byte, verifier string, err error) {
	encoded, verifier, _ := strings.Cut(hashed, " ")
	if hash, err = base64.StdEncoding.DecodeString(encoded); err != nil {
		return nil, "", errNoPassword
	}
	return hash, verifier, nil
}

// SetPassword takes a password as SQL gives it: plain, as a verifier, or empty for none.
func (u *User) SetPassword(ctx context.Context, password string) (err error) {
	u.NoPassword = false
	u.Bcrypt = nil
	u.SCRAM = password
	if _, hashed := ParseVerifier(password); hashed || password == "" {
		return nil
	}
	u.Bcrypt, u.SCRAM, err = hashBothWays(ctx, password, bcrypt.DefaultCost)
	if errors.Is(err, bcrypt.ErrPasswordTooLong) {
		return nil // Only etcd needs that hash, should a backup be restored there.
	}
	return err
}

// Knows reports whether a password is u's. It is slow on purpose, and fails only if ctx ends.
func (u *User) Knows(ctx context.Context, password string) (bool, error) {
	done, err := awaitTurn(ctx)
	if err != nil {
		return false, err
	}
	defer done()
	if verifier, ok := ParseVerifier(u.SCRAM); ok && len(u.Bcrypt) == 0 {
		return verifier.matches(password), nil
	}
	return bcrypt.CompareHashAndPassword(u.Bcrypt, []byte(password)) == nil, nil
}

// CheckPassword refuses a wrong user name or password in the etcd API.
func (s *State) CheckPassword(ctx context.Context, name, password string) error {
	u := s.users.get(name)
	switch {
	case !s.Enabled():
		return coreerr.ErrAuthNotEnabled
	case u == nil || u.NoLogin || u.Expired():
		return coreerr.ErrAuthFailed
	case u.NoPassword:
		return errNoPassword
	}
	known, err := u.Knows(ctx, password)
	if err == nil && !known {
		return coreerr.ErrAuthFailed
	}
	return err
}
