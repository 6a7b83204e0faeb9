package etcdapi

import (
	"context"
	"errors"
	"io"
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
	"github.com/quoratedb/quorate/internal/node"
	quoratepeer "github.com/quoratedb/quorate/internal/peer"
)

// This file keeps etcd's API from being a way around SQL's passwords. While etcd's authentication
// is on, its own rules do that. While it is off and postgres has a password, whatever reaches past
// the keys needs a credential: a SQL superuser's token, or a certificate under --client-cert-auth.

var errCredentialNeeded = status.Error(codes.PermissionDenied,
	"quorate: postgres has a password, so this needs a credential: sign in with the right password of a SQL superuser "+
		"(--user postgres:PASSWORD), or show a certificate under --client-cert-auth")

// A caller is who a request runs as, and the name by which the log knows them. The two differ
// while authentication is off, when there are credentials but no identities.
type caller struct {
	auth.Identity
	name string
}

// needsCredential reports whether the rule of this file is in force.
func (s *Server) needsCredential(users *auth.State) bool {
	return !users.Enabled() && s.replica.Passwords.PostgresHasPassword()
}

// admitBeyondKeys is admit for an operation that reaches tables, users or members.
//
// It catches up first. Otherwise a client could be told by one member that the password is set,
// and then be let in without it by another, which has yet to apply that entry.
func (s *Server) admitBeyondKeys(ctx context.Context, r reach, level access, operation string) (caller, error) {
	switch {
	case r == ownData:
		s.tryCatchUp(ctx)
	case r == members && s.replica.Group.Leaderless() && !s.cfg.SkipReconfigCheck:
		return caller{}, rpctypes.ErrGRPCUnhealthy // as the strict check would say, without the wait
	default:
		if err := s.replica.Group.ReadBarrier(ctx); err != nil {
			return caller{}, err
		}
	}
	return s.authorize(ctx, level, operation)
}

// tryCatchUp is a barrier for what must also work without a quorum. Such a member goes by the rules
// that it has, and gives away only data that is no newer than they are.
func (s *Server) tryCatchUp(ctx context.Context) {
	if !s.hasLeader() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, s.cfg.ElectionTimeout)
	defer cancel()
	_ = s.replica.Group.ReadBarrier(ctx)
}

// authorize checks the caller of an operation that reaches past the keys, and logs a refusal.
func (s *Server) authorize(ctx context.Context, level access, operation string) (who caller, err error) {
	// One state decides. With two, authentication could be on in the first and off in the second,
	// and the caller would meet the rules of neither.
	users := s.state.Auth()
	if users.Enabled() {
		who.Identity, err = s.identify(ctx)
		who.name = who.User
		if err == nil {
			err = level.check(users, who.Identity)
		}
	} else {
		who.name, err = s.checkCredential(ctx, users)
	}
	// A client whose token has expired signs in again, which is routine.
	if err != nil && !errors.Is(err, rpctypes.ErrGRPCInvalidAuthToken) {
		s.audit.Denied(actor(ctx, who.name), operation)
	}
	return who, err
}

// checkCredential returns the caller's name while authentication is off.
func (s *Server) checkCredential(ctx context.Context, users *auth.State) (string, error) {
	token, hasToken := tokenOf(ctx)
	if superuser := s.superuserOf(ctx, users, token); superuser != nil {
		return superuser.Name, nil
	}
	connection := connectionOf(ctx)
	switch {
	case connection.verified || !s.needsCredential(users):
		return connection.name, nil
	case hasToken:
		return "", rpctypes.ErrGRPCInvalidAuthToken // upon which etcd's clients sign in again
	}
	return "", errCredentialNeeded
}

// makeBackup checks its caller anew. A client can open the stream while it needs no credential,
// and then put off its request, or wait behind other backups, until the tables have been filled.
func (s *Server) makeBackup(ctx context.Context) (file io.ReadCloser, size int64, err error) {
	users := s.state.Auth()
	openToAll := !users.Enabled() && !s.needsCredential(users)
	if _, err := s.authorize(ctx, admin, "Snapshot"); err != nil {
		return nil, 0, err
	}
	file, size, err = s.backups.Make(ctx)
	if err != nil || !openToAll {
		return file, size, err // A token may well expire while a large file is made.
	}
	if _, err := s.authorize(ctx, admin, "Snapshot"); err != nil {
		file.Close()
		return nil, 0, err
	}
	return file, size, nil
}

// superuserOf returns the superuser that a token stands for, or nil.
func (s *Server) superuserOf(ctx context.Context, users *auth.State, token string) *auth.User {
	claims, ok := auth.ParseSuperuserToken(token)
	if !ok {
		return nil
	}
	if _, err := s.replica.Node.Ask(ctx, claims.Issuer, node.MethodCheckToken, []byte(token)); err != nil {
		return nil
	}
	return users.Superuser(claims)
}

func (s *Server) answerCheckToken(_ context.Context, _ quoratepeer.Caller, token []byte) ([]byte, error) {
	if !s.superuserTokens.Genuine(string(token)) {
		return nil, coreerr.ErrInvalidAuthToken
	}
	return nil, nil
}

// authenticateSuperuser signs a client in while authentication is off. All but a superuser with the
// right password get etcd's answer, upon which a client goes on without a token.
func (s *Server) authenticateSuperuser(ctx context.Context, users *auth.State, request *pb.AuthenticateRequest) (*pb.AuthenticateResponse, error) {
	user := users.SQLUser(request.Name)
	if user == nil || !user.Superuser() {
		return nil, rpctypes.ErrGRPCAuthNotEnabled
	}
	if !user.IsSuperuserPassword(request.Password, s.cfg.SQLPassword) {
		s.audit.SignInFailed(actor(ctx, request.Name), "the password is wrong, or the user may not sign in")
		return nil, rpctypes.ErrGRPCAuthNotEnabled
	}
	return &pb.AuthenticateResponse{Header: s.header(), Token: s.superuserTokens.Issue(user)}, nil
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
