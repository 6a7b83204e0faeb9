package auth

import (
	"crypto"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/coreerr"
)

const defaultJWTLifetime = 5 * time.Minute

// jwtTokens are signed with keys from the configuration, and carry etcd's claims.
type jwtTokens struct {
	method     jwt.SigningMethod
	signingKey any // nil on a member that only checks tokens
	verifyKey  any
	lifetime   time.Duration
}

type jwtClaims struct {
	Username string `json:"username"`
	Revision uint64 `json:"revision"`
	jwt.RegisteredClaims
}

func newJWTTokens(options string) (*jwtTokens, error) {
	t := &jwtTokens{lifetime: defaultJWTLifetime}
	var private, public []byte
	for option := range strings.SplitSeq(options, ",") {
		var err error
		switch name, value, _ := strings.Cut(option, "="); name {
		case "sign-method":
			t.method = jwt.GetSigningMethod(value)
		case "priv-key":
			private, err = os.ReadFile(value)
		case "pub-key":
			public, err = os.ReadFile(value)
		case "ttl":
			t.lifetime, err = time.ParseDuration(value)
		default:
			err = errors.New("want sign-method, priv-key, pub-key or ttl")
		}
		if err != nil {
			return nil, fmt.Errorf("jwt option %q: %w", option, err)
		}
	}
	var err error
	switch t.method.(type) {
	case *jwt.SigningMethodHMAC:
		if len(private) > 0 {
			t.signingKey = private
			t.verifyKey = private
		}
	case *jwt.SigningMethodRSA, *jwt.SigningMethodRSAPSS:
		err = loadKeyPair(t, private, public, jwt.ParseRSAPrivateKeyFromPEM, jwt.ParseRSAPublicKeyFromPEM)
	case *jwt.SigningMethodECDSA:
		err = loadKeyPair(t, private, public, jwt.ParseECPrivateKeyFromPEM, jwt.ParseECPublicKeyFromPEM)
	case *jwt.SigningMethodEd25519:
		err = loadKeyPair(t, private, public, jwt.ParseEdPrivateKeyFromPEM, jwt.ParseEdPublicKeyFromPEM)
	default:
		err = errors.New("jwt needs a sign-method, such as RS256, ES256, EdDSA or HS256")
	}
	if err == nil && t.verifyKey == nil {
		err = errors.New("jwt needs a priv-key or a pub-key")
	}
	return t, err
}

// loadKeyPair takes either half of a key pair, or both if they belong together.
func loadKeyPair[Private, Public any](t *jwtTokens, private, public []byte,
	parsePrivate func([]byte) (Private, error), parsePublic func([]byte) (Public, error),
) (err error) {
	if public != nil {
		if t.verifyKey, err = parsePublic(public); err != nil {
			return fmt.Errorf("jwt pub-key: %w", err)
		}
	}
	if private == nil {
		return nil
	}
	if t.signingKey, err = parsePrivate(private); err != nil {
		return fmt.Errorf("jwt priv-key: %w", err)
	}
	derived := t.signingKey.(crypto.Signer).Public()
	if public != nil && !derived.(interface{ Equal(crypto.PublicKey) bool }).Equal(t.verifyKey) {
		return errors.New("jwt pub-key and priv-key do not match")
	}
	t.verifyKey = derived
	return nil
}

func (t *jwtTokens) Prepare(*State) *pb.InternalAuthenticateRequest { return nil }

func (t *jwtTokens) Issue(s *State, name string) (string, error) {
	if t.signingKey == nil {
		return "", errors.New("auth: this member has no jwt priv-key, so it cannot issue tokens")
	}
	claims := jwtClaims{Username: name, Revision: s.Revision()}
	claims.ExpiresAt = jwt.NewNumericDate(time.Now().Add(t.lifetime))
	return jwt.NewWithClaims(t.method, claims).SignedString(t.signingKey)
}

func (t *jwtTokens) Identify(_ *State, token string) (Identity, error) {
	var claims jwtClaims
	key := func(*jwt.Token) (any, error) { return t.verifyKey, nil }
	_, err := jwt.ParseWithClaims(token, &claims, key, jwt.WithValidMethods([]string{t.method.Alg()}))
	if err != nil || claims.Username == "" || claims.Revision == 0 {
		return Identity{}, coreerr.ErrInvalidAuthToken
	}
	return Identity{User: claims.Username, Revision: claims.Revision}, nil
}
