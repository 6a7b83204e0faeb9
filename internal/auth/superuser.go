package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

// While etcd's authentication is off, its API knows no identities. But it can still give away the
// tables, by a snapshot or a new superuser. So once postgres has a password, it asks for a
// credential before those, and this file has the one that SQL's superusers can show.

// IsSuperuserPassword reports whether u is a superuser who may sign in with a password. configured
// is that of postgres for as long as it has none stored.
func (u *User) IsSuperuserPassword(ctx context.Context, password, configured string) (bool, error) {
	switch {
	case !u.activeSuperuser():
		return false, nil
	case u.HasPassword():
		return u.Knows(ctx, password)
	case u.ID != PostgresID || configured == "":
		return false, nil
	}
	given := sha256.Sum256([]byte(saslPrep(password)))
	wanted := sha256.Sum256([]byte(saslPrep(configured)))
	return hmac.Equal(given[:], wanted[:]), nil
}

func (u *User) activeSuperuser() bool { return u.Superuser() && !u.NoLogin && !u.Expired() }

// SuperuserTokens issues one member's tokens for superusers who sign in while authentication is off.
//
// Each member signs with a key of its own, which it never stores, and the others ask it whether a
// token is genuine. So no backup helps to forge one, and a member that has lost its quorum can
// still sign in the operator who needs its data.
type SuperuserTokens struct {
	member   uint64
	key      string
	lifetime time.Duration
}

// NewSuperuserTokens returns an issuer with a fresh key.
func NewSuperuserTokens(member uint64, lifetime time.Duration) *SuperuserTokens {
	return &SuperuserTokens{member: member, key: rand.Text(), lifetime: lifetime}
}

// SuperuserClaims is what a token says. Believe it only once the issuer has found the token genuine.
type SuperuserClaims struct {
	// Issuer is the id of the member that signed the token.
	Issuer           uint64
	user             UserID
	passwordRevision uint64
	expiryMillis     int64
}

// superuserClaimsFormat is a token up to the dot before its signature.
const superuserClaimsFormat = "superuser-%x-%d-%d-%d"

func (c SuperuserClaims) String() string {
	return fmt.Sprintf(superuserClaimsFormat, c.Issuer, c.user, c.passwordRevision, c.expiryMillis)
}

// ParseSuperuserToken reads a token without checking it.
func ParseSuperuserToken(token string) (c SuperuserClaims, ok bool) {
	const maxTokenBytes = 256
	if len(token) > maxTokenBytes {
		return c, false
	}
	claims, _, _ := strings.Cut(token, ".")
	_, err := fmt.Sscanf(claims, superuserClaimsFormat, &c.Issuer, &c.user, &c.passwordRevision, &c.expiryMillis)
	return c, err == nil
}

// Issue returns a token for a user whose password has been checked.
func (t *SuperuserTokens) Issue(u *User) string {
	claims := SuperuserClaims{t.member, u.ID, u.PasswordRevision, time.Now().Add(t.lifetime).UnixMilli()}
	return signToken(t.key, claims.String())
}

// Genuine reports whether a token was issued here, and has not expired.
func (t *SuperuserTokens) Genuine(token string) bool {
	claims, ok := ParseSuperuserToken(token)
	return ok && hmac.Equal([]byte(token), []byte(signToken(t.key, claims.String()))) && time.Now().UnixMilli() < claims.expiryMillis
}

// Superuser returns the user that claims name, or nil if that is no longer a superuser with the same password.
func (s *State) Superuser(c SuperuserClaims) *User {
	u := s.byID.get(c.user)
	if u == nil || !u.activeSuperuser() || u.PasswordRevision != c.passwordRevision {
		return nil
	}
	return u
}
