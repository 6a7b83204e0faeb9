package etcdapi

import (
	"context"
	"errors"
	"net/http"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/quoratedb/quorate/internal/audit"
	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/membership"
	"github.com/quoratedb/quorate/internal/node"
	quoratepeer "github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/setting"
)

// This file keeps etcd's API from being a way around SQL's passwords. While etcd's authentication
// is on, its own rules do that. While it is off and postgres has a password, whatever reaches past
// the keys needs a credential: a SQL superuser's token, or a certificate under --client-cert-auth.

var errCredentialNeeded = status.Error(codes.PermissionDenied,
	"quorate: postgres has a password, so this needs a credential: sign in with the right password of a SQL superuser "+
		"(--user postgres:PASSWORD), or show a certificate under --client-cert-auth")

// authorizer finds out who is calling, and checks what can be checked before a request runs.
type authorizer struct {
	*backend
	passwords *membership.PasswordGuard
	audit     *audit.Log
	tokens    auth.Tokens
	// superuserTokens stand in for tokens while auth is off.
	superuserTokens *auth.SuperuserTokens
}

func newAuthorizer(b *backend, passwords *membership.PasswordGuard) (*authorizer, error) {
	tokens, err := auth.NewTokens(b.cfg.AuthToken, b.cfg.AuthTokenTTL)
	if err != nil {
		return nil, setting.Wrong(err)
	}
	a := &authorizer{
		backend: b, passwords: passwords, audit: audit.New(b.cfg.Logger, "etcd"),
		tokens: tokens, superuserTokens: auth.NewSuperuserTokens(b.node.ID(), b.cfg.AuthTokenTTL),
	}
	b.node.Handle(node.MethodCheckToken, a.serveCheckToken)
	return a, nil
}

// A caller is who a request runs as, and the name by which the log knows them. The two differ
// while authentication is off, when there are credentials but no identities.
type caller struct {
	auth.Identity
	name string
}

// needsCredential reports whether the rule of this file is in force.
func (a *authorizer) needsCredential(users *auth.State) bool {
	return !users.Enabled() && a.passwords.PostgresHasPassword()
}

// admitBeyondKeys checks the caller of an operation that reaches tables, users or members. It
// catches up first. Otherwise this could happen:
//
//  1. A client sets the first password through one member.
//  2. Another member has yet to apply that entry, and lets a caller in without the password.
func (a *authorizer) admitBeyondKeys(ctx context.Context, r reach, level access, operation string) (caller, error) {
	switch {
	case r == ownData:
		a.tryCatchUp(ctx)
	case r == members && a.group.Leaderless() && !a.cfg.SkipReconfigCheck:
		return caller{}, rpctypes.ErrGRPCUnhealthy // as the strict check would say, without the wait
	default:
		if err := a.group.ReadBarrier(ctx); err != nil {
			return caller{}, err
		}
	}
	return a.authorize(ctx, level, operation)
}

// authorize checks the caller of an operation that reaches past the keys, and logs a refusal.
func (a *authorizer) authorize(ctx context.Context, level access, operation string) (who caller, err error) {
	// Read the state once. With two reads, authentication could be on in the first and off in the
	// second, and the caller would be checked by the rules of neither.
	users := a.state.Auth()
	if users.Enabled() {
		who.Identity, err = a.identify(ctx)
		who.name = who.User
		if err == nil {
			err = level.check(users, who.Identity)
		}
	} else {
		who.name, err = a.checkCredential(ctx, users)
	}
	// A client whose token has expired signs in again, which is routine.
	if err != nil && !errors.Is(err, rpctypes.ErrGRPCInvalidAuthToken) {
		a.audit.Denied(actor(ctx, who.name), operation)
	}
	return who, err
}

// checkCredential returns the caller's name while authentication is off.
func (a *authorizer) checkCredential(ctx context.Context, users *auth.State) (string, error) {
	token, hasToken := tokenOf(ctx)
	if superuser := a.superuserOf(ctx, users, token); superuser != nil {
		return superuser.Name, nil
	}
	connection := connectionOf(ctx)
	switch {
	case connection.verified || !a.needsCredential(users):
		return connection.name, nil
	case hasToken:
		return "", rpctypes.ErrGRPCInvalidAuthToken // upon which etcd's clients sign in again
	}
	return "", errCredentialNeeded
}

// superuserOf returns the superuser that a token stands for, or nil.
func (a *authorizer) superuserOf(ctx context.Context, users *auth.State, token string) *auth.User {
	claims, ok := auth.ParseSuperuserToken(token)
	if !ok {
		return nil
	}
	if _, err := a.node.Ask(ctx, claims.Issuer, node.MethodCheckToken, []byte(token)); err != nil {
		return nil
	}
	return users.Superuser(claims)
}

func (a *authorizer) serveCheckToken(_ context.Context, _ quoratepeer.Caller, token []byte) ([]byte, error) {
	if !a.superuserTokens.Genuine(string(token)) {
		return nil, coreerr.ErrInvalidAuthToken
	}
	return nil, nil
}

// authenticateSuperuser signs a client in while authentication is off. All but a superuser with the
// right password get etcd's answer, upon which a client goes on without a token.
func (a *authorizer) authenticateSuperuser(ctx context.Context, users *auth.State, request *pb.AuthenticateRequest) (*pb.AuthenticateResponse, error) {
	user := users.SQLUser(request.Name)
	if user == nil || !user.Superuser() {
		return nil, rpctypes.ErrGRPCAuthNotEnabled
	}
	known, err := user.IsSuperuserPassword(ctx, request.Password, a.cfg.SQLPassword)
	if err != nil {
		return nil, err
	}
	if !known {
		a.audit.SignInFailed(actor(ctx, request.Name), "the password is wrong, or the user may not sign in")
		return nil, rpctypes.ErrGRPCAuthNotEnabled
	}
	return &pb.AuthenticateResponse{Header: a.header(), Token: a.superuserTokens.Issue(user)}, nil
}

func tokenOf(ctx context.Context) (token string, given bool) {
	tokens := metadata.ValueFromIncomingContext(ctx, rpctypes.TokenFieldNameGRPC)
	if len(tokens) == 0 {
		tokens = metadata.ValueFromIncomingContext(ctx, rpctypes.TokenFieldNameSwagger)
	}
	if len(tokens) == 0 {
		return "", false
	}
	return strings.TrimPrefix(tokens[0], "Bearer "), true
}

func connectionOf(ctx context.Context) (user connectionUser) {
	if p, ok := peer.FromContext(ctx); ok {
		user, _ = p.AuthInfo.(connectionUser)
	}
	return user
}

func actor(ctx context.Context, name string) audit.Actor {
	who := audit.Actor{User: name}
	if p, ok := peer.FromContext(ctx); ok {
		who.Address = p.Addr.String()
	}
	return who
}

// identify finds who is calling: by a token, or else by the connection.
func (a *authorizer) identify(ctx context.Context) (auth.Identity, error) {
	users := a.state.Auth()
	if !users.Enabled() {
		return auth.Identity{}, nil
	}
	token, given := tokenOf(ctx)
	if !given {
		return auth.Identity{User: connectionOf(ctx).name}, nil
	}
	who, err := a.tokens.Identify(users, token)
	if errors.Is(err, auth.ErrTokenAhead) {
		if err := a.group.ReadBarrier(ctx); err != nil {
			return who, err
		}
		who, err = a.tokens.Identify(a.state.Auth(), token)
	}
	if err != nil {
		return who, rpctypes.ErrGRPCInvalidAuthToken
	}
	return who, nil
}

// guardProfile asks for what a snapshot needs, once postgres has a password. Stack traces show
// the arguments of functions, which can be the values of rows.
func (a *authorizer) guardProfile(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if a.passwords.PostgresHasPassword() {
			if _, err := a.authorize(callContext(r), adminOnly, "pprof"); err != nil {
				writeError(w, err)
				return
			}
		}
		handle(w, r)
	}
}
