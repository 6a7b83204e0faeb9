package etcdapi

import (
	"context"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/auth"
)

// authService is etcd's Auth service.
type authService struct {
	*backend
	authorizer *authorizer
}

func (s *authService) authenticate(ctx context.Context, _ auth.Identity, request *pb.AuthenticateRequest) (*pb.AuthenticateResponse, error) {
	if s.authorizer.needsCredential(s.state.Auth()) {
		s.tryCatchUp(ctx) // a member that has lost its quorum must still give a backup
	} else if err := s.group.ReadBarrier(ctx); err != nil {
		return nil, err
	}
	// The token comes from the very state that the password was checked in, so
	// a change of password meanwhile revokes it.
	for {
		users := s.state.Auth()
		if s.authorizer.needsCredential(users) {
			return s.authorizer.authenticateSuperuser(ctx, users, request)
		}
		if err := users.CheckPassword(ctx, request.Name, request.Password); err != nil {
			if users.Enabled() && ctx.Err() == nil {
				s.authorizer.audit.SignInFailed(actor(ctx, request.Name), statusOf(err).Message)
			}
			return nil, err
		}
		preparation := s.authorizer.tokens.Prepare(users)
		if preparation == nil {
			token, err := s.authorizer.tokens.Issue(users, request.Name)
			return &pb.AuthenticateResponse{Header: s.header(), Token: token}, err
		}
		if _, err := s.logged(ctx, auth.Identity{}, preparation); err != nil {
			return nil, err
		}
	}
}

// add is the handler of a request that adds to the users and roles, and is proposed as it is.
func (s *authService) add(ctx context.Context, who auth.Identity, request proto.Message) (proto.Message, error) {
	if err := s.checkRoom(request); err != nil {
		return nil, err
	}
	return s.logged(ctx, who, request)
}

func (s *authService) checkRoom(request proto.Message) error {
	return s.state.Auth().CheckRoom(proto.Size(request), s.node.Memory().Budget())
}

func (s *authService) userAdd(ctx context.Context, who auth.Identity, request *pb.AuthUserAddRequest) (_ *pb.AuthUserAddResponse, err error) {
	if err := s.checkRoom(request); err != nil {
		return nil, err
	}
	hashed := &pb.AuthUserAddRequest{Name: request.Name, Options: request.Options}
	if !request.GetOptions().GetNoPassword() {
		if hashed.HashedPassword, err = s.hashPassword(ctx, request.Password, request.HashedPassword); err != nil {
			return nil, err
		}
	}
	return propose[*pb.AuthUserAddResponse](ctx, s.backend, who, hashed)
}

func (s *authService) userChangePassword(ctx context.Context, who auth.Identity, request *pb.AuthUserChangePasswordRequest) (_ *pb.AuthUserChangePasswordResponse, err error) {
	hashed := &pb.AuthUserChangePasswordRequest{Name: request.Name}
	// As in etcd, changing to no password at all locks the account.
	if request.Password != "" || request.HashedPassword != "" {
		if hashed.HashedPassword, err = s.hashPassword(ctx, request.Password, request.HashedPassword); err != nil {
			return nil, err
		}
	}
	return propose[*pb.AuthUserChangePasswordResponse](ctx, s.backend, who, hashed)
}

// hashPassword keeps a password out of the log. A client may have hashed it already.
func (s *authService) hashPassword(ctx context.Context, password, hashed string) (string, error) {
	if password != "" || hashed == "" {
		return auth.HashPassword(ctx, password, s.cfg.BcryptCost)
	}
	if strings.Contains(hashed, " ") {
		return "", status.Error(codes.InvalidArgument, "quorate: hashedPassword is not base64")
	}
	return hashed, nil
}

func (s *authService) authStatus(ctx context.Context, _ auth.Identity, _ *pb.AuthStatusRequest) (*pb.AuthStatusResponse, error) {
	if err := s.group.ReadBarrier(ctx); err != nil {
		return nil, err
	}
	users := s.state.Auth()
	return &pb.AuthStatusResponse{Header: s.header(), Enabled: users.Enabled(), AuthRevision: users.Revision()}, nil
}

func (s *authService) userGet(ctx context.Context, who auth.Identity, request *pb.AuthUserGetRequest) (*pb.AuthUserGetResponse, error) {
	if err := s.awaitCheckedRead(ctx); err != nil {
		return nil, err
	}
	roles, err := s.state.Auth().RolesOf(who, request.Name)
	return &pb.AuthUserGetResponse{Header: s.header(), Roles: roles}, err
}

func (s *authService) userList(ctx context.Context, who auth.Identity, _ *pb.AuthUserListRequest) (*pb.AuthUserListResponse, error) {
	if err := s.awaitCheckedRead(ctx); err != nil {
		return nil, err
	}
	users, err := s.state.Auth().Users(who)
	return &pb.AuthUserListResponse{Header: s.header(), Users: users}, err
}

func (s *authService) roleGet(ctx context.Context, who auth.Identity, request *pb.AuthRoleGetRequest) (*pb.AuthRoleGetResponse, error) {
	if err := s.awaitCheckedRead(ctx); err != nil {
		return nil, err
	}
	permissions, err := s.state.Auth().PermissionsOf(who, request.Role)
	return &pb.AuthRoleGetResponse{Header: s.header(), Perm: permissions}, err
}

func (s *authService) roleList(ctx context.Context, who auth.Identity, _ *pb.AuthRoleListRequest) (*pb.AuthRoleListResponse, error) {
	if err := s.awaitCheckedRead(ctx); err != nil {
		return nil, err
	}
	roles, err := s.state.Auth().Roles(who)
	return &pb.AuthRoleListResponse{Header: s.header(), Roles: roles}, err
}
