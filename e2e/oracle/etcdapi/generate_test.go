package etcdapi

import (
	"math/rand/v2"

	"go.etcd.io/etcd/api/v3/authpb"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"
)

// A generator draws requests, some of them invalid, on few enough keys that
// they collide often.
type generator struct {
	*rand.Rand
	revision, compacted int64 // the servers', so that drawn ones land near them
	leased              bool  // whether keys may have leases
	// forwards rules out ranges that end before they start, on which etcd's
	// permission check is arbitrary.
	forwards bool
}

// There are at most twelve keys, because past that etcd's sort is not stable
// and the order of ties would be luck.
var keys = []string{"\x00", "a", "a\x00", "a/1", "a/2", "a\xff", "b", "b/1", "c", "d", "\xff", "\xff\xff"}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// rarely returns value once in n times, and otherwise its type's zero.
func rarely[T any](g *generator, n int, value T) (zero T) {
	if g.oneIn(n) {
		return value
	}
	return zero
}

func (g *generator) key() []byte {
	if g.oneIn(150) {
		return nil
	}
	return []byte(pick(g, keys...))
}

func (g *generator) span() (key, end []byte) {
	key, last := g.key(), pick(g, keys...)
	if g.forwards && last <= string(key) {
		last = ""
	}
	return key, []byte(pick(g, "", "", "\x00", last, last))
}

func (g *generator) value() []byte { return []byte(pick(g, "", "x", "y", "z", "\x00\xff")) }

func (g *generator) lease() int64 { return pick[int64](g, 1, 2, 3, -4) }

// someRevision is mostly a live one, and otherwise just past either end.
func (g *generator) someRevision() int64 {
	return pick(g, g.compacted-1, g.compacted, g.revision, g.revision+1,
		g.revision-g.Int64N(5), g.compacted+g.Int64N(g.revision-g.compacted+1), g.Int64N(g.revision+1))
}

func (g *generator) rangeRequest() *pb.RangeRequest {
	key, end := g.span()
	r := &pb.RangeRequest{
		Key: key, RangeEnd: end,
		Limit:             rarely(g, 2, g.Int64N(6)-1),
		Revision:          rarely(g, 4, max(g.someRevision(), 0)),
		SortOrder:         rarely(g, 3, pb.RangeRequest_SortOrder(g.IntN(3)+rarely(g, 50, 3))),
		SortTarget:        rarely(g, 3, pb.RangeRequest_SortTarget(g.IntN(5)+rarely(g, 50, 5))),
		Serializable:      g.oneIn(4),
		KeysOnly:          g.oneIn(6),
		CountOnly:         g.oneIn(8),
		MinModRevision:    rarely(g, 12, g.someRevision()),
		MaxModRevision:    rarely(g, 12, g.someRevision()),
		MinCreateRevision: rarely(g, 12, g.someRevision()),
		MaxCreateRevision: rarely(g, 12, g.someRevision()),
	}
	if r.KeysOnly && g.leased {
		r.SortTarget = pb.RangeRequest_VALUE // otherwise etcd leaves the leases out
	}
	if r.SortOrder == pb.RangeRequest_NONE && r.SortTarget != pb.RangeRequest_KEY {
		r.Limit = 0 // etcd would cut before it sorts: see docs/etcd.md
	}
	return r
}

func (g *generator) putRequest(keeping bool) *pb.PutRequest {
	r := &pb.PutRequest{Key: g.key(), PrevKv: g.oneIn(3), IgnoreValue: keeping && g.oneIn(10), IgnoreLease: keeping && g.oneIn(10)}
	if !r.IgnoreValue || g.oneIn(5) {
		r.Value = g.value()
	}
	if !r.IgnoreLease || g.oneIn(5) {
		r.Lease = rarely(g, 5, g.lease())
	}
	return r
}

func (g *generator) deleteRequest() *pb.DeleteRangeRequest {
	key, end := g.span()
	return &pb.DeleteRangeRequest{Key: key, RangeEnd: rarely(g, 2, end), PrevKv: g.oneIn(2)}
}

func (g *generator) compare() *pb.Compare {
	key, end := g.span()
	c := &pb.Compare{
		Key: key, RangeEnd: rarely(g, 3, end),
		Result: pb.Compare_CompareResult(g.IntN(4)), Target: pb.Compare_CompareTarget(g.IntN(5)),
	}
	operand := c.Target
	if g.oneIn(10) {
		operand = pb.Compare_CompareTarget(g.IntN(6)) // the wrong one, or none
	}
	switch operand {
	case pb.Compare_VERSION:
		c.TargetUnion = &pb.Compare_Version{Version: g.Int64N(3)}
	case pb.Compare_CREATE:
		c.TargetUnion = &pb.Compare_CreateRevision{CreateRevision: rarely(g, 2, g.someRevision())}
	case pb.Compare_MOD:
		c.TargetUnion = &pb.Compare_ModRevision{ModRevision: rarely(g, 2, g.someRevision())}
	case pb.Compare_VALUE:
		c.TargetUnion = &pb.Compare_Value{Value: g.value()}
	case pb.Compare_LEASE:
		c.TargetUnion = &pb.Compare_Lease{Lease: rarely(g, 2, g.lease())}
	}
	return c
}

func (g *generator) txnRequest(depth int, keeping bool) *pb.TxnRequest {
	r := &pb.TxnRequest{Success: g.operations(depth, keeping), Failure: g.operations(depth, keeping)}
	for range g.IntN(3) {
		r.Compare = append(r.Compare, g.compare())
	}
	return r
}

func (g *generator) operations(depth int, keeping bool) (ops []*pb.RequestOp) {
	for range g.IntN(4) + rarely(g, 60, 6) {
		op := &pb.RequestOp{}
		switch n := g.IntN(100); {
		case n < 35:
			op.Request = &pb.RequestOp_RequestPut{RequestPut: g.putRequest(keeping)}
		case n < 50 && !keeping:
			op.Request = &pb.RequestOp_RequestDeleteRange{RequestDeleteRange: g.deleteRequest()}
		case n < 65 && depth > 0:
			op.Request = &pb.RequestOp_RequestTxn{RequestTxn: g.txnRequest(depth-1, keeping)}
		case n < 99:
			op.Request = &pb.RequestOp_RequestRange{RequestRange: g.rangeRequest()}
		}
		ops = append(ops, op)
	}
	return ops
}

func (g *generator) watchRequest() *pb.WatchCreateRequest {
	key, end := g.span()
	r := &pb.WatchCreateRequest{
		Key: key, RangeEnd: end, PrevKv: g.oneIn(2),
		StartRevision: pick(g, 0, g.someRevision(), g.someRevision(), rarely(g, 4, int64(-1))),
	}
	if r.StartRevision <= 0 || r.StartRevision >= g.compacted { // etcd keeps a compacted watcher's id taken
		r.WatchId = rarely(g, 3, 20+g.Int64N(3))
	}
	if g.oneIn(4) {
		r.Filters = append(r.Filters, pb.WatchCreateRequest_FilterType(g.IntN(2)))
	}
	return r
}

// dataCall is a request to the KV or the Lease service, other than Compact.
func (g *generator) dataCall() (method string, req proto.Message) {
	switch n := g.IntN(100); {
	case n < 22:
		return "Put", g.putRequest(true)
	case n < 42:
		r := g.rangeRequest()
		r.Revision -= rarely(g, 20, r.Revision+1) // within a transaction, etcd takes this for compacted
		return "Range", r
	case n < 46:
		r := g.rangeRequest()
		if r.SortOrder == pb.RangeRequest_NONE && r.SortTarget != pb.RangeRequest_KEY && len(r.RangeEnd) > 0 {
			// etcd sorts each chunk apart, and its first has ten keys.
			r.Key = []byte(max(string(r.Key), keys[len(keys)-10]))
		}
		return "RangeStream", r
	case n < 51:
		return "DeleteRange", g.deleteRequest()
	case n < 88:
		// A put that keeps the value or lease of a key which its own transaction
		// has deleted crashes etcd, so a transaction has one kind or the other.
		return "Txn", g.txnRequest(2, g.oneIn(4))
	case n < 92 && g.leased:
		return "LeaseGrant", &pb.LeaseGrantRequest{ID: g.lease(), TTL: pick[int64](g, 3600, 7200, 9e9+1)}
	case n < 94:
		return "LeaseRevoke", &pb.LeaseRevokeRequest{ID: g.lease()}
	case n < 96:
		return "LeaseKeepAlive", &pb.LeaseKeepAliveRequest{ID: g.lease()}
	case n < 99:
		return "LeaseTimeToLive", &pb.LeaseTimeToLiveRequest{ID: g.lease(), Keys: g.oneIn(2)}
	}
	return "LeaseLeases", &pb.LeaseLeasesRequest{}
}

var users = []string{"root", "ann", "bob"}

// authCall is a request that reads or changes users and roles. Every password
// is its user's name.
func (g *generator) authCall() (method string, req proto.Message) {
	user := pick(g, "ann", "bob", "ann", "bob", "root", "nobody")
	role := pick(g, "red", "blue", "red", "blue", "red", "blue", "root", "")
	key, end := []byte(pick(g, "", "\x00", "a", "a", "b", "c")), []byte(pick(g, "", "\x00", "b", "c"))
	switch g.IntN(24) {
	case 0, 1, 2:
		return "UserAdd", &pb.AuthUserAddRequest{Name: pick(g, user, user, user, ""), Password: user, Options: &authpb.UserAddOptions{NoPassword: user == "nobody"}}
	case 3:
		return "UserDelete", &pb.AuthUserDeleteRequest{Name: user}
	case 4:
		return "UserChangePassword", &pb.AuthUserChangePasswordRequest{Name: user, Password: user}
	case 5, 6, 7:
		return "UserGrantRole", &pb.AuthUserGrantRoleRequest{User: user, Role: role}
	case 8:
		return "UserRevokeRole", &pb.AuthUserRevokeRoleRequest{Name: user, Role: role}
	case 9:
		return "UserGet", &pb.AuthUserGetRequest{Name: user}
	case 10:
		return "UserList", &pb.AuthUserListRequest{}
	case 11, 12, 13:
		return "RoleAdd", &pb.AuthRoleAddRequest{Name: role}
	case 14:
		return "RoleDelete", &pb.AuthRoleDeleteRequest{Role: role}
	case 15:
		return "RoleRevokePermission", &pb.AuthRoleRevokePermissionRequest{Role: role, Key: key, RangeEnd: end}
	case 16:
		return "RoleGet", &pb.AuthRoleGetRequest{Role: role}
	case 17:
		return "RoleList", &pb.AuthRoleListRequest{}
	case 18:
		return "AuthStatus", &pb.AuthStatusRequest{}
	}
	// Each key has one end, because etcd mishandles several grants on one key.
	end = []byte(map[string]string{"\x00": "a", "a": "b", "b": "\x00", "c": pick(g, "", "b")}[string(key)])
	perm := &authpb.Permission{PermType: authpb.Permission_Type(pick(g, 0, 1, 2, 2)), Key: key, RangeEnd: end}
	if g.oneIn(20) {
		perm = nil
	}
	return "RoleGrantPermission", &pb.AuthRoleGrantPermissionRequest{Name: role, Perm: perm}
}
