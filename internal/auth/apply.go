package auth

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/coreerr"
)

// Writer stores the records that Load reads back.
type Writer interface {
	Set(name string, value []byte)
	Delete(name string)
}

// Apply runs one of etcd's Auth requests that change something, or an
// InternalAuthenticateRequest, which offers a key for simple tokens. Passwords
// must have been through HashPassword. The response has an empty header for the caller
// to fill. A refusal writes nothing and returns s itself.
func (s *State) Apply(who Identity, req proto.Message, w Writer) (next *State, resp proto.Message, refusal error) {
	if _, signingIn := req.(*pb.InternalAuthenticateRequest); !signingIn {
		if err := s.CheckAdmin(who); err != nil {
			return s, nil, err
		}
	}
	e := s.edit(w)
	resp, refusal = e.apply(req)
	if refusal != nil {
		return s, nil, refusal
	}
	if e.settings != s.settings {
		e.store(settingsRecord, e.settings)
	}
	return e.State, resp, nil
}

// An edit builds the next State. Users and roles are shared with the previous
// one, so they are replaced and never changed in place. Each method makes all
// of its checks before its first write.
type edit struct {
	*State
	w Writer // or nil
}

func (s *State) edit(w Writer) edit {
	return edit{&State{s.settings, s.users.clone(), s.byID.clone(), s.roles.clone(), s.bytes}, w}
}

func (e edit) apply(req proto.Message) (proto.Message, error) {
	header := &pb.ResponseHeader{}
	switch r := req.(type) {
	case *pb.AuthEnableRequest:
		return &pb.AuthEnableResponse{Header: header}, e.enable()
	case *pb.AuthDisableRequest:
		e.disable()
		return &pb.AuthDisableResponse{Header: header}, nil
	case *pb.InternalAuthenticateRequest:
		return &pb.AuthenticateResponse{Header: header}, e.offerTokenKey(r.SimpleToken)
	case *pb.AuthUserAddRequest:
		return &pb.AuthUserAddResponse{Header: header}, e.addUser(r)
	case *pb.AuthUserDeleteRequest:
		return &pb.AuthUserDeleteResponse{Header: header}, e.deleteUser(r.Name)
	case *pb.AuthUserChangePasswordRequest:
		return &pb.AuthUserChangePasswordResponse{Header: header}, e.changePassword(r)
	case *pb.AuthUserGrantRoleRequest:
		return &pb.AuthUserGrantRoleResponse{Header: header}, e.grantRole(r.User, r.Role)
	case *pb.AuthUserRevokeRoleRequest:
		return &pb.AuthUserRevokeRoleResponse{Header: header}, e.revokeRole(r.Name, r.Role)
	case *pb.AuthRoleAddRequest:
		return &pb.AuthRoleAddResponse{Header: header}, e.addRole(r.Name)
	case *pb.AuthRoleDeleteRequest:
		return &pb.AuthRoleDeleteResponse{Header: header}, e.deleteRole(r.Role)
	case *pb.AuthRoleGrantPermissionRequest:
		return &pb.AuthRoleGrantPermissionResponse{Header: header}, e.grantPermission(r)
	case *pb.AuthRoleRevokePermissionRequest:
		return &pb.AuthRoleRevokePermissionResponse{Header: header}, e.revokePermission(r)
	}
	return nil, coreerr.ErrNotCapable
}

func (e edit) enable() error {
	switch root := e.users.get(Root); {
	case root == nil:
		return coreerr.ErrNoRootUser
	case !root.hasRole(Root) || root.NoLogin:
		return coreerr.ErrNoRootRole
	}
	e.settings.Enabled = true
	return nil
}

func (e edit) disable() {
	if e.Enabled() {
		e.settings = settings{Revision: e.Revision() + 1, Added: e.settings.Added}
	}
}

// offerTokenKey keeps the first key offered, so that members racing to serve
// the first sign-in agree.
func (e edit) offerTokenKey(key string) error {
	if !e.Enabled() {
		return coreerr.ErrAuthNotEnabled
	}
	if e.settings.TokenKey == "" {
		e.settings.TokenKey = key
	}
	return nil
}

func (e edit) addUser(r *pb.AuthUserAddRequest) error {
	if r.Name == "" {
		return coreerr.ErrUserEmpty
	}
	if e.users.get(r.Name) != nil {
		return coreerr.ErrUserExists
	}
	return e.setPassword(User{ID: e.newID(), Name: r.Name, NoPassword: r.GetOptions().GetNoPassword()}, r.HashedPassword)
}

func (e edit) newID() UserID {
	e.settings.Added++
	return FirstEtcdID + e.settings.Added
}

func (e edit) changePassword(r *pb.AuthUserChangePasswordRequest) error {
	u := e.users.get(r.Name)
	if u == nil {
		return coreerr.ErrUserNotFound
	}
	return e.setPassword(*u, r.HashedPassword)
}

func (e edit) setPassword(u User, hashed string) (err error) {
	if !u.NoPassword {
		if u.Bcrypt, u.SCRAM, err = parseHashedPassword(hashed); err != nil {
			return err
		}
	}
	e.settings.Revision++
	u.PasswordRevision = e.Revision()
	e.putUser(u)
	return nil
}

func (e edit) deleteUser(name string) error {
	if e.Enabled() && name == Root {
		return coreerr.ErrInvalidAuthChange
	}
	if e.users.get(name) == nil {
		return coreerr.ErrUserNotFound
	}
	e.settings.Revision++
	e.removeUser(e.users.get(name))
	return nil
}

func (e edit) removeUser(u *User) {
	e.users.remove(u.Name)
	e.byID.remove(u.ID)
	e.bytes -= u.bytes()
	if e.w != nil {
		e.w.Delete(userPrefix + u.Name)
	}
}

func (e edit) grantRole(userName, roleName string) error {
	u := e.users.get(userName)
	if u == nil {
		return coreerr.ErrUserNotFound
	}
	if roleName != Root && e.roles.get(roleName) == nil {
		return coreerr.ErrRoleNotFound
	}
	if i, held := slices.BinarySearch(u.Roles, roleName); !held {
		granted := *u
		granted.Roles = slices.Insert(slices.Clone(u.Roles), i, roleName)
		e.settings.Revision++
		e.putUser(granted)
	}
	return nil
}

func (e edit) revokeRole(userName, roleName string) error {
	switch u := e.users.get(userName); {
	case e.Enabled() && userName == Root && roleName == Root:
		return coreerr.ErrInvalidAuthChange
	case u == nil:
		return coreerr.ErrUserNotFound
	case !u.hasRole(roleName):
		return coreerr.ErrRoleNotGranted
	}
	e.settings.Revision++
	e.takeRole(userName, roleName)
	return nil
}

func (e edit) takeRole(userName, roleName string) {
	u := *e.users.get(userName)
	u.Roles = slices.DeleteFunc(slices.Clone(u.Roles), func(r string) bool { return r == roleName })
	e.putUser(u)
}

func (e edit) addRole(name string) error {
	if name == "" {
		return coreerr.ErrRoleEmpty
	}
	if e.roles.get(name) != nil {
		return coreerr.ErrRoleExists
	}
	e.putRole(name, nil)
	return nil
}

func (e edit) deleteRole(name string) error {
	if e.Enabled() && name == Root {
		return coreerr.ErrInvalidAuthChange
	}
	if e.roles.get(name) == nil {
		return coreerr.ErrRoleNotFound
	}
	e.settings.Revision++
	e.bytes -= e.roles.get(name).bytes(name)
	e.roles.remove(name)
	e.w.Delete(rolePrefix + name)
	for _, holder := range e.holders(name) {
		e.takeRole(holder, name)
	}
	return nil
}

func (e edit) grantPermission(r *pb.AuthRoleGrantPermissionRequest) error {
	if r.Perm == nil {
		return coreerr.ErrPermissionNotGiven
	}
	p := permission{r.Perm.PermType, bytes.Clone(r.Perm.Key), bytes.Clone(r.Perm.RangeEnd)}
	if s := newSpan(p.Key, p.RangeEnd); len(p.Key) == 0 || s.End != nil && bytes.Compare(s.Start, s.End) >= 0 {
		return coreerr.ErrInvalidAuthChange
	}
	old := e.roles.get(r.Name)
	if old == nil {
		return coreerr.ErrRoleNotFound
	}
	permissions := slices.Clone(old.Permissions)
	if i := old.find(p.Key, p.RangeEnd); i >= 0 {
		permissions[i] = p
	} else {
		permissions = append(permissions, p)
		slices.SortStableFunc(permissions, func(a, b permission) int { return bytes.Compare(a.Key, b.Key) })
	}
	e.putRole(r.Name, permissions)
	return nil
}

func (e edit) revokePermission(r *pb.AuthRoleRevokePermissionRequest) error {
	old := e.roles.get(r.Role)
	if old == nil {
		return coreerr.ErrRoleNotFound
	}
	i := old.find(r.Key, r.RangeEnd)
	if i < 0 {
		return coreerr.ErrPermissionNotGranted
	}
	e.putRole(r.Role, slices.Delete(slices.Clone(old.Permissions), i, i+1))
	return nil
}

// find returns the position of the permission on exactly this range, or -1.
func (r *role) find(key, rangeEnd []byte) int {
	return slices.IndexFunc(r.Permissions, func(p permission) bool {
		return bytes.Equal(p.Key, key) && bytes.Equal(p.RangeEnd, rangeEnd)
	})
}

// holders names the users who hold a role, in order.
func (s *State) holders(roleName string) (names []string) {
	for name, u := range s.users.all() {
		if u.hasRole(roleName) {
			names = append(names, name)
		}
	}
	return names
}

// putUser adds or replaces a user, and stores it.
func (e edit) putUser(u User) {
	e.setUser(u)
	if u.ID == PostgresID {
		e.store(postgresRecord, u)
	} else {
		e.store(userPrefix+u.Name, u)
	}
}

// setUser adds or replaces a user in memory.
func (e edit) setUser(u User) {
	e.derivePermissions(&u)
	if old := e.byID.get(u.ID); old != nil {
		e.bytes -= old.bytes()
	}
	e.bytes += u.bytes()
	e.byID.set(u.ID, &u)
	if u.ID != PostgresID {
		e.users.set(u.Name, &u)
	}
}

// putRole adds or replaces a role, and stores it.
func (e edit) putRole(name string, permissions []permission) {
	e.settings.Revision++
	isNew := e.roles.get(name) == nil
	e.setRole(name, &role{permissions})
	e.store(rolePrefix+name, e.roles.get(name))
	if isNew && permissions == nil { // That gives nobody anything.
		return
	}
	for _, holder := range e.holders(name) {
		e.setUser(*e.users.get(holder))
	}
}

// setRole adds or replaces a role in memory. Its holders' permissions are left to the caller.
func (e edit) setRole(name string, r *role) {
	if old := e.roles.get(name); old != nil {
		e.bytes -= old.bytes(name)
	}
	e.bytes += r.bytes(name)
	e.roles.set(name, r)
}

func (e edit) store(name string, record any) {
	if e.w != nil {
		e.w.Set(name, encode(record))
	}
}

func encode(record any) []byte {
	value, err := json.Marshal(record)
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", record, err)) // plain data always encodes
	}
	return value
}
