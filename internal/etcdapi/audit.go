package etcdapi

import (
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
)

// logChange logs a request that has been carried out, or may have been, if it changes access.
func (d *dispatcher) logChange(ctx context.Context, by caller, request, response proto.Message, err error) {
	change := describeChange(request, response)
	switch {
	case change == "":
	case err == nil:
		d.authorizer.audit.Changed(actor(ctx, by.name), change)
	case outcomeUnknown(err):
		d.authorizer.audit.MayHaveChanged(actor(ctx, by.name), change, "error", err)
	}
}

// outcomeUnknown reports whether an error leaves it open if a proposal will take effect.
func outcomeUnknown(err error) bool {
	code := statusOf(err).Code
	return code == codes.Canceled || code == codes.DeadlineExceeded || code == codes.Unavailable && !errors.Is(err, rpctypes.ErrGRPCUnhealthy)
}

// describeChange words a request as etcdctl's command for it, without any password. It returns ""
// for a request that changes neither users, roles, authentication nor members.
func describeChange(request, response proto.Message) string {
	switch r := request.(type) {
	case *pb.AuthEnableRequest:
		return "auth enable"
	case *pb.AuthDisableRequest:
		return "auth disable"
	case *pb.AuthUserAddRequest:
		return fmt.Sprintf("user add %q", r.Name)
	case *pb.AuthUserDeleteRequest:
		return fmt.Sprintf("user delete %q", r.Name)
	case *pb.AuthUserChangePasswordRequest:
		return fmt.Sprintf("user passwd %q", r.Name)
	case *pb.AuthUserGrantRoleRequest:
		return fmt.Sprintf("user grant-role %q %q", r.User, r.Role)
	case *pb.AuthUserRevokeRoleRequest:
		return fmt.Sprintf("user revoke-role %q %q", r.Name, r.Role)
	case *pb.AuthRoleAddRequest:
		return fmt.Sprintf("role add %q", r.Name)
	case *pb.AuthRoleDeleteRequest:
		return fmt.Sprintf("role delete %q", r.Role)
	case *pb.AuthRoleGrantPermissionRequest:
		return fmt.Sprintf("role grant-permission %q %v %q %q", r.Name, r.Perm.GetPermType(), r.Perm.GetKey(), r.Perm.GetRangeEnd())
	case *pb.AuthRoleRevokePermissionRequest:
		return fmt.Sprintf("role revoke-permission %q %q %q", r.Role, r.Key, r.RangeEnd)
	case *pb.MemberAddRequest:
		added, _ := response.(*pb.MemberAddResponse)
		return fmt.Sprintf("member add %x --peer-urls=%q --learner=%t", added.GetMember().GetID(), r.PeerURLs, r.IsLearner)
	case *pb.MemberRemoveRequest:
		return fmt.Sprintf("member remove %x", r.ID)
	case *pb.MemberUpdateRequest:
		return fmt.Sprintf("member update %x --peer-urls=%q", r.ID, r.PeerURLs)
	case *pb.MemberPromoteRequest:
		return fmt.Sprintf("member promote %x", r.ID)
	}
	return ""
}
