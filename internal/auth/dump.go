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
	// Verifiers are by user name. etcd carries them along, and knows nothing of them.
	Verifiers map[string]Verifier
}

// A Verifier is a user's SCRAM verifier, with the bcrypt hash of the same
// password. If the user has another hash by now, etcd changed the password.
type Verifier struct {
	SCRAM  string `json:"scram"`
	Bcrypt []byte `json:"bcrypt"`
}

// Dump describes the state.
func (s *State) Dump() Dump {
	d := Dump{Enabled: s.Enabled(), Revision: s.Revision(), Verifiers: map[string]Verifier{}}
	for _, name := range slices.Sorted(maps.Keys(s.users)) {
		u := s.users[name]
		d.Users = append(d.Users, &authpb.User{
			Name: []byte(name), Password: u.Bcrypt, Roles: u.Roles, Options: &authpb.UserAddOptions{NoPassword: u.NoPassword},
		})
		if u.SCRAM != "" {
			d.Verifiers[name] = Verifier{u.SCRAM, u.Bcrypt}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.roles)) {
		d.Roles = append(d.Roles, &authpb.Role{Name: []byte(name), KeyPermission: toEtcd(s.roles[name].Permissions)})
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
	e := edit{w: w}
	revision := max(d.Revision, 1)
	e.store(settingsRecord, settings{Enabled: d.Enabled, Revision: revision})
	for _, from := range d.Users {
		u := user{
			Roles: slices.Sorted(slices.Values(from.Roles)), NoPassword: from.GetOptions().GetNoPassword(),
			Bcrypt: from.Password, PasswordRevision: revision,
		}
		if v := d.Verifiers[string(from.Name)]; bytes.Equal(v.Bcrypt, u.Bcrypt) {
			u.SCRAM = v.SCRAM
		}
		e.store(userPrefix+string(from.Name), u)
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
