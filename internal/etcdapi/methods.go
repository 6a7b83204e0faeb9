package etcdapi

import (
	"context"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3election/v3electionpb"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3lock/v3lockpb"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/quoratedb/quorate/internal/auth"
)

// access is what the door demands of a caller while auth is on.
type access uint8

const (
	// anyone may call, and credentials are not looked at.
	anyone access = iota
	// delegated leaves the decision to the handler or the state machine.
	delegated
	signedIn
	admin
)

func (a access) check(users *auth.State, who auth.Identity) error {
	switch a {
	case signedIn:
		return users.CheckSignedIn(who)
	case admin:
		return users.CheckAdmin(who)
	}
	return nil
}

// reach is what a method can read or change. All but keys need a credential once postgres has a
// password, even while auth is off: see credential.go.
type reach uint8

const (
	// keys takes in leases and watches, and the facts about the cluster that their clients need.
	keys reach = iota
	// ownData is this member's copy of everything, which it offers even without a quorum.
	ownData
	// members are the cluster's.
	members
	// settings are users, roles, authentication, alarms and leadership.
	settings
)

func reaching(r reach, methods ...*method) []*method {
	for _, m := range methods {
		m.reach = r
	}
	return methods
}

func (s *Server) methodTable() []*method {
	return slices.Concat(
		reaching(keys,
			unary(pb.KV_Range_FullMethodName, delegated, s.rangeKeys),
			unary(pb.KV_Put_FullMethodName, delegated, s.put),
			unary(pb.KV_DeleteRange_FullMethodName, delegated, s.deleteRange),
			unary(pb.KV_Txn_FullMethodName, delegated, s.txn),
			// The history of tables has a horizon of its own, which this does not move.
			unary(pb.KV_Compact_FullMethodName, admin, s.compact),
			streaming(pb.KV_RangeStream_FullMethodName, delegated, s.rangeStream),

			// Each watcher is checked as it is created.
			streaming(pb.Watch_Watch_FullMethodName, anyone, s.watch),

			unary(pb.Lease_LeaseGrant_FullMethodName, signedIn, s.replica.Leases.Grant),
			unary(pb.Lease_LeaseRevoke_FullMethodName, signedIn, s.logged),
			unary(pb.Lease_LeaseTimeToLive_FullMethodName, signedIn, s.leaseTimeToLive),
			unary(pb.Lease_LeaseLeases_FullMethodName, signedIn, s.leaseLeases),
			streaming(pb.Lease_LeaseKeepAlive_FullMethodName, signedIn, s.leaseKeepAlive),

			unary(v3lockpb.Lock_Lock_FullMethodName, delegated, s.lock),
			unary(v3lockpb.Lock_Unlock_FullMethodName, delegated, s.unlock),
			unary(v3electionpb.Election_Campaign_FullMethodName, delegated, s.campaign),
			unary(v3electionpb.Election_Proclaim_FullMethodName, delegated, s.proclaim),
			unary(v3electionpb.Election_Leader_FullMethodName, delegated, s.leader),
			unary(v3electionpb.Election_Resign_FullMethodName, delegated, s.resign),
			streaming(v3electionpb.Election_Observe_FullMethodName, delegated, s.observe),

			unary(pb.Cluster_MemberList_FullMethodName, signedIn, s.memberList),
			unary(pb.Maintenance_Status_FullMethodName, signedIn, s.status),
			unary(pb.Maintenance_HashKV_FullMethodName, admin, s.hashKV),
			// This only lists the alarms. Its handler admits anew a request to change them.
			unary(pb.Maintenance_Alarm_FullMethodName, signedIn, s.alarm),
			unary(pb.Auth_AuthStatus_FullMethodName, delegated, s.authStatus),
			unary(pb.Auth_Authenticate_FullMethodName, anyone, s.authenticate),
		),
		reaching(ownData,
			streaming(pb.Maintenance_Snapshot_FullMethodName, admin, s.snapshot),
			unary(pb.Maintenance_Hash_FullMethodName, admin, s.hash),
			unary(pb.Maintenance_Defragment_FullMethodName, admin, s.defragment),
		),
		reaching(members,
			unary(pb.Cluster_MemberAdd_FullMethodName, admin, s.memberAdd),
			unary(pb.Cluster_MemberRemove_FullMethodName, admin, s.memberRemove),
			unary(pb.Cluster_MemberUpdate_FullMethodName, admin, s.memberUpdate),
			unary(pb.Cluster_MemberPromote_FullMethodName, admin, s.memberPromote),
		),
		reaching(settings,
			unary(pb.Maintenance_MoveLeader_FullMethodName, admin, s.moveLeader),
			unary(pb.Maintenance_Downgrade_FullMethodName, admin, s.downgrade),

			// The log checks these changes too. But it lets anyone make them while auth is off, which
			// it may be by the time that they apply.
			unary(pb.Auth_AuthEnable_FullMethodName, admin, s.logged),
			unary(pb.Auth_AuthDisable_FullMethodName, admin, s.logged),
			unary(pb.Auth_UserAdd_FullMethodName, admin, s.userAdd),
			unary(pb.Auth_UserChangePassword_FullMethodName, admin, s.userChangePassword),
			unary(pb.Auth_UserDelete_FullMethodName, admin, s.logged),
			unary(pb.Auth_UserGrantRole_FullMethodName, admin, s.logged),
			unary(pb.Auth_UserRevokeRole_FullMethodName, admin, s.logged),
			unary(pb.Auth_RoleAdd_FullMethodName, admin, s.logged),
			unary(pb.Auth_RoleDelete_FullMethodName, admin, s.logged),
			unary(pb.Auth_RoleGrantPermission_FullMethodName, admin, s.logged),
			unary(pb.Auth_RoleRevokePermission_FullMethodName, admin, s.logged),

			unary(pb.Auth_UserList_FullMethodName, admin, s.userList),
			unary(pb.Auth_RoleList_FullMethodName, admin, s.roleList),
			// Users may read themselves and their roles.
			unary(pb.Auth_UserGet_FullMethodName, signedIn, s.userGet),
			unary(pb.Auth_RoleGet_FullMethodName, signedIn, s.roleGet),
		),
	)
}

// A method is one RPC. It has either call or serve.
type method struct {
	protoreflect.MethodDescriptor
	request protoreflect.MessageType
	access  access
	reach   reach
	call    func(context.Context, auth.Identity, proto.Message) (proto.Message, error)
	serve   func(context.Context, auth.Identity, stream) error
	counts  callCounts
}

// A stream is the messages of one call, over gRPC or as JSON. One goroutine may
// send while another receives.
type stream interface {
	SendMsg(any) error
	RecvMsg(any) error
}

func newMethod(path string, access access) *method {
	name := protoreflect.FullName(strings.ReplaceAll(path[1:], "/", "."))
	// The generated packages that name the method have registered both of these.
	found, _ := protoregistry.GlobalFiles.FindDescriptorByName(name)
	m := &method{MethodDescriptor: found.(protoreflect.MethodDescriptor), access: access}
	m.request, _ = protoregistry.GlobalTypes.FindMessageByName(m.Input().FullName())
	return m
}

func unary[Request, Response proto.Message](path string, access access, handle func(context.Context, auth.Identity, Request) (Response, error)) *method {
	m := newMethod(path, access)
	m.call = func(ctx context.Context, who auth.Identity, request proto.Message) (proto.Message, error) {
		return handle(ctx, who, request.(Request))
	}
	return m
}

func streaming(path string, access access, serve func(context.Context, auth.Identity, stream) error) *method {
	m := newMethod(path, access)
	m.serve = serve
	return m
}

// serviceDescriptions presents the table to gRPC.
func (s *Server) serviceDescriptions() map[protoreflect.FullName]*grpc.ServiceDesc {
	services := map[protoreflect.FullName]*grpc.ServiceDesc{}
	for _, m := range s.methods {
		name := m.Parent().FullName()
		if services[name] == nil {
			services[name] = &grpc.ServiceDesc{ServiceName: string(name)}
		}
		service := services[name]
		if m.call != nil {
			service.Methods = append(service.Methods, grpc.MethodDesc{
				MethodName: string(m.Name()),
				Handler: func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
					return s.invoke(ctx, m, decode)
				},
			})
			continue
		}
		service.Streams = append(service.Streams, grpc.StreamDesc{
			StreamName: string(m.Name()), ClientStreams: m.IsStreamingClient(), ServerStreams: true,
			Handler: func(_ any, messages grpc.ServerStream) error { return s.open(messages.Context(), m, messages) },
		})
	}
	return services
}
