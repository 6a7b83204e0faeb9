package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/coreerr"
)

// Tokens issues and checks the bearer tokens of one member.
type Tokens interface {
	// Prepare returns a request that must be applied before Issue can work
	// in this state, or nil.
	Prepare(s *State) *pb.InternalAuthenticateRequest
	// Issue returns a token for a user whose password was checked against s.
	Issue(s *State, name string) (string, error)
	// Identify returns who a token stands for, ErrTokenAhead, or etcd's
	// "invalid auth token".
	Identify(s *State, token string) (Identity, error)
}

// ErrTokenAhead means that a token may come from a later state than the one
// it was checked against. The caller should catch up and try once more.
var ErrTokenAhead = errors.New("the token is newer than this member's state")

// NewTokens reads the value of --auth-token: "simple", or "jwt" followed by
// comma-separated options. Simple tokens expire after idleTTL without use.
func NewTokens(spec string, idleTTL time.Duration) (Tokens, error) {
	switch kind, options, _ := strings.Cut(spec, ","); kind {
	case "simple":
		return &simpleTokens{idleTTL: idleTTL, sessions: map[string]*session{}}, nil
	case "jwt":
		return newJWTTokens(options)
	default:
		return nil, fmt.Errorf("unknown token type %q: want simple or jwt", kind)
	}
}

// simpleTokens are signed with a replicated key, so a sign-in writes nothing
// and its token is good on every member at once:
//
//	base64(user) . password revision . issue time . base64(HMAC of the rest)
//
// As in etcd, each member keeps its own idle timer for a token. The timer
// starts at the issue time.
type simpleTokens struct {
	idleTTL time.Duration

	mu        sync.Mutex
	sessions  map[string]*session // tokens whose signature has been checked
	lastSweep time.Time
}

type session struct {
	user             string
	passwordRevision uint64
	key              string // that signed the token
	lastUse          time.Time
}

func (t *simpleTokens) Prepare(s *State) *pb.InternalAuthenticateRequest {
	if s.settings.TokenKey != "" {
		return nil
	}
	return &pb.InternalAuthenticateRequest{SimpleToken: rand.Text()}
}

func (t *simpleTokens) Issue(s *State, name string) (string, error) {
	u := s.users.get(name)
	if u == nil || s.settings.TokenKey == "" {
		return "", coreerr.ErrAuthFailed
	}
	claims := fmt.Sprintf("%s.%d.%d",
		base64.RawURLEncoding.EncodeToString([]byte(name)), u.PasswordRevision, time.Now().UnixMilli())
	return signToken(s.settings.TokenKey, claims), nil
}

func signToken(key, claims string) string {
	return claims + "." + base64.RawURLEncoding.EncodeToString(sign([]byte(key), claims))
}

func (t *simpleTokens) Identify(s *State, token string) (Identity, error) {
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.sessions[token]
	if known == nil {
		var err error
		if known, err = parseToken(s, token); err != nil {
			return Identity{}, err
		}
		t.sweep(now)
		t.sessions[token] = known
	}
	if known.passwordRevision > s.Revision() {
		return Identity{}, ErrTokenAhead
	}
	u := s.users.get(known.user)
	if u == nil || u.PasswordRevision != known.passwordRevision ||
		known.key != s.settings.TokenKey || now.Sub(known.lastUse) > t.idleTTL {
		return Identity{}, coreerr.ErrInvalidAuthToken
	}
	known.lastUse = now
	return Identity{User: known.user}, nil
}

// sweep forgets expired tokens. One that comes back is still refused, since
// its issue time is older yet.
func (t *simpleTokens) sweep(now time.Time) {
	if now.Sub(t.lastSweep) > t.idleTTL {
		t.lastSweep = now
		maps.DeleteFunc(t.sessions, func(_ string, s *session) bool { return now.Sub(s.lastUse) > t.idleTTL })
	}
}

func parseToken(s *State, token string) (*session, error) {
	parts := strings.SplitN(token, ".", 4)
	if len(parts) != 4 {
		return nil, coreerr.ErrInvalidAuthToken
	}
	key := s.settings.TokenKey
	if key == "" {
		return nil, ErrTokenAhead
	}
	name, nameErr := base64.RawURLEncoding.DecodeString(parts[0])
	revision, revisionErr := strconv.ParseUint(parts[1], 10, 64)
	issued, issuedErr := strconv.ParseInt(parts[2], 10, 64)
	genuine := signToken(key, strings.Join(parts[:3], "."))
	if errors.Join(nameErr, revisionErr, issuedErr) != nil || !hmac.Equal([]byte(token), []byte(genuine)) {
		return nil, coreerr.ErrInvalidAuthToken
	}
	return &session{user: string(name), passwordRevision: revision, key: key, lastUse: time.UnixMilli(issued)}, nil
}
