package auth

import (
	"bytes"
	"maps"
	"slices"

	"go.etcd.io/etcd/api/v3/authpb"
)

// A Dump is a State in the terms of etcd's snapshot files. It leaves out the
// key of simple tokens, so that a backup cannot be used to make one.
type Dump struct {
	Enabled  bool
	Revision uint64
	Users    []*authpb.User
	Roles    []*authpb.Role
	// SQL is carried along by etcd, which knows nothing of it.
	SQL SQLDump
}

// SQLDump holds the users as Quorate has them. Where etcd's part of a Dump says
// otherwise, etcd has changed it since, and is right.
type SQLDump struct {
	Added    UserID           `json:"added"`
	Postgres *User            `json:"postgres"`
	Users    map[string]*User `json:"users"`
}

// Dump describes the state.
func (s *State) Dump() Dump {
	d := Dump{Enabled: s.Enabled(), Revision: s.Revision(), SQL: SQLDump{s.settings.Added, s.byID.get(PostgresID), maps.Collect(s.users.all())}}
	for _, name := range s.users.keys() {
		u := s.users.get(name)
		d.Users = append(d.Users, &authpb.User{
			Name: []byte(name), Password: u.Bcrypt, Roles: u.Roles, Options: &authpb.UserAddOptions{NoPassword: u.NoPassword},
		})
	}
	for _, name := range s.roles.keys() {
		d.Roles = append(d.Roles, &authpb.Role{Name: []byte(name), KeyPermission: toEtcd(s.roles.get(name).Permissions)})
	}
	return d
}

func toEtcd(granted []permission) (permissions []*authpb.Permission) {
	for _, p := range granted {
		permissions = append(permissions, &authpb.Permission{PermType: p.Type, Key: p.Key, RangeEnd: p.RangeEnd})
	}
	return permissions
}

// Store writes the records from which Load makes the state that d describes.
func (d Dump) Store(w Writer) {
	e := edit{&State{settings: settings{Enabled: d.Enabled, Revision: max(d.Revision, 1), Added: d.SQL.Added}}, w}
	for _, from := range d.Users {
		u := User{
			Name: string(from.Name), Roles: slices.Sorted(slices.Values(from.Roles)), NoPassword: from.GetOptions().GetNoPassword(),
			Bcrypt: from.Password, PasswordRevision: e.Revision(),
		}
		if known := d.SQL.Users[u.Name]; known == nil {
			u.ID = e.newID()
		} else {
			u.ID = known.ID
			u.Profile = known.Profile
			if bytes.Equal(known.Bcrypt, u.Bcrypt) {
				u.SCRAM = known.SCRAM
			}
		}
		e.store(userPrefix+u.Name, u)
	}
	e.store(settingsRecord, e.settings)
	if d.SQL.Postgres != nil {
		e.store(postgresRecord, d.SQL.Postgres)
	}
	for _, from := range d.Roles {
		var r role
		for _, p := range from.KeyPermission {
			// etcd can hold two grants on one range, and then honours both.
			if i := r.find(p.Key, p.RangeEnd); i < 0 {
				r.Permissions = append(r.Permissions, permission{p.PermType, p.Key, p.RangeEnd})
			} else if r.Permissions[i].Type != p.PermType {
				r.Permissions[i].Type = authpb.Permission_READWRITE
			}
		}
		e.store(rolePrefix+string(from.Name), r)
	}
}
