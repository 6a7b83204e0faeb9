package etcdapi

import (
	"context"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3election/v3electionpb"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3lock/v3lockpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/backup"
	"github.com/quoratedb/quorate/internal/replica"
)

// access is what the API demands of a caller while auth is on.
type access uint8

const (
	// anyone may call, and credentials are not looked at.
	anyone access = iota
	// delegated leaves the decision to the handler or the state machine.
	delegated
	signedIn
	adminOnly
)

func (a access) check(users *auth.State, who auth.Identity) error {
	switch a {
	case signedIn:
		return users.CheckSignedIn(who)
	case adminOnly:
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

// services holds one value for each of etcd's gRPC services.
type services struct {
	kv          *kvService
	watch       *watchService
	lease       *leaseService
	lock        lockService
	election    electionService
	cluster     *clusterService
	maintenance *maintenanceService
	auth        *authService
}

func newServices(b *backend, r *replica.Replica, a *authorizer, l *lifetimes) services {
	kv := &kvService{b, r.Cleaner}
	q := &queues{kv, r.Leases, r.Watches, l}
	return services{
		kv:          kv,
		watch:       &watchService{b, a, r.Watches},
		lease:       &leaseService{b, a, r.Leases},
		lock:        lockService{q},
		election:    electionService{q},
		cluster:     &clusterService{b, r.Members},
		maintenance: &maintenanceService{b, a, r.Control, r.Cleaner, r.Space, backup.NewMaker(r.Node, r.Group)},
		auth:        &authService{b, a},
	}
}

// methods lists every RPC: who may call it, and its handler.
func (s services) methods() []*method {
	return slices.Concat(
		reaching(keys,
			unary(pb.KV_Range_FullMethodName, delegated, s.kv.rangeKeys),
			unary(pb.KV_Put_FullMethodName, delegated, s.kv.put),
			unary(pb.KV_DeleteRange_FullMethodName, delegated, s.kv.deleteRange),
			unary(pb.KV_Txn_FullMethodName, delegated, s.kv.txn),
			// The history of tables has a horizon of its own, which this does not move.
			unary(pb.KV_Compact_FullMethodName, adminOnly, s.kv.compact),
			streaming(pb.KV_RangeStream_FullMethodName, delegated, s.kv.rangeStream),

			// Each watcher is checked as it is created.
			streaming(pb.Watch_Watch_FullMethodName, anyone, s.watch.watch),

			unary(pb.Lease_LeaseGrant_FullMethodName, signedIn, s.lease.lessor.Grant),
			unary(pb.Lease_LeaseRevoke_FullMethodName, signedIn, s.lease.logged),
			unary(pb.Lease_LeaseTimeToLive_FullMethodName, signedIn, s.lease.leaseTimeToLive),
			unary(pb.Lease_LeaseLeases_FullMethodName, signedIn, s.lease.leaseLeases),
			streaming(pb.Lease_LeaseKeepAlive_FullMethodName, signedIn, s.lease.leaseKeepAlive),

			unary(v3lockpb.Lock_Lock_FullMethodName, delegated, s.lock.lock),
			unary(v3lockpb.Lock_Unlock_FullMethodName, delegated, s.lock.unlock),
			unary(v3electionpb.Election_Campaign_FullMethodName, delegated, s.election.campaign),
			unary(v3electionpb.Election_Proclaim_FullMethodName, delegated, s.election.proclaim),
			unary(v3electionpb.Election_Leader_FullMethodName, delegated, s.election.leader),
			unary(v3electionpb.Election_Resign_FullMethodName, delegated, s.election.resign),
			streaming(v3electionpb.Election_Observe_FullMethodName, delegated, s.election.observe),

			unary(pb.Cluster_MemberList_FullMethodName, signedIn, s.cluster.memberList),
			unary(pb.Maintenance_Status_FullMethodName, signedIn, s.maintenance.status),
			unary(pb.Maintenance_HashKV_FullMethodName, adminOnly, s.maintenance.hashKV),
			// This only lists the alarms. Its handler admits anew a request to change them.
			unary(pb.Maintenance_Alarm_FullMethodName, signedIn, s.maintenance.alarm),
			unary(pb.Auth_AuthStatus_FullMethodName, delegated, s.auth.authStatus),
			unary(pb.Auth_Authenticate_FullMethodName, anyone, s.auth.authenticate),
		),
		reaching(ownData,
			streaming(pb.Maintenance_Snapshot_FullMethodName, adminOnly, s.maintenance.snapshot),
			unary(pb.Maintenance_Hash_FullMethodName, adminOnly, s.maintenance.hash),
			unary(pb.Maintenance_Defragment_FullMethodName, adminOnly, s.maintenance.defragment),
		),
		reaching(members,
			unary(pb.Cluster_MemberAdd_FullMethodName, adminOnly, s.cluster.memberAdd),
			unary(pb.Cluster_MemberRemove_FullMethodName, adminOnly, s.cluster.memberRemove),
			unary(pb.Cluster_MemberUpdate_FullMethodName, adminOnly, s.cluster.memberUpdate),
			unary(pb.Cluster_MemberPromote_FullMethodName, adminOnly, s.cluster.memberPromote),
		),
		reaching(settings,
			unary(pb.Maintenance_MoveLeader_FullMethodName, adminOnly, s.maintenance.moveLeader),
			unary(pb.Maintenance_Downgrade_FullMethodName, adminOnly, s.maintenance.downgrade),

			// The log checks these changes too. But it lets anyone make them while auth is off, which
			// it may be by the time that they apply.
			unary(pb.Auth_AuthEnable_FullMethodName, adminOnly, s.auth.logged),
			unary(pb.Auth_AuthDisable_FullMethodName, adminOnly, s.auth.logged),
			unary(pb.Auth_UserAdd_FullMethodName, adminOnly, s.auth.userAdd),
			unary(pb.Auth_UserChangePassword_FullMethodName, adminOnly, s.auth.userChangePassword),
			unary(pb.Auth_UserDelete_FullMethodName, adminOnly, s.auth.logged),
			unary(pb.Auth_UserGrantRole_FullMethodName, adminOnly, s.auth.add),
			unary(pb.Auth_UserRevokeRole_FullMethodName, adminOnly, s.auth.logged),
			unary(pb.Auth_RoleAdd_FullMethodName, adminOnly, s.auth.add),
			unary(pb.Auth_RoleDelete_FullMethodName, adminOnly, s.auth.logged),
			unary(pb.Auth_RoleGrantPermission_FullMethodName, adminOnly, s.auth.add),
			unary(pb.Auth_RoleRevokePermission_FullMethodName, adminOnly, s.auth.logged),

			unary(pb.Auth_UserList_FullMethodName, adminOnly, s.auth.userList),
			unary(pb.Auth_RoleList_FullMethodName, adminOnly, s.auth.roleList),
			// Users may read themselves and their roles.
			unary(pb.Auth_UserGet_FullMethodName, signedIn, s.auth.userGet),
			unary(pb.Auth_RoleGet_FullMethodName, signedIn, s.auth.roleGet),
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
