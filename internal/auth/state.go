// Package auth holds users, roles and key permissions, and the credentials
// that prove who a caller is. Both APIs have the same users: the etcd API
// changes them by its requests (Apply), and SQL by transactions (Commit).
//
// State is the replicated part. It is an immutable value, so readers share it
// without locks, and Apply is deterministic, so every member computes the same
// successor. Whatever is slow, random or reads a clock stays outside Apply:
// passwords are hashed before a request is proposed (HashPassword), and tokens are
// signed and checked by each member on its own (Tokens).
package auth

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/authpb"

	"github.com/quoratedb/quorate/internal/coreerr"
)

// Root names both the user and the role that may do everything.
const Root = "root"

// The names of stored records. Their values are JSON, which lets later
// releases add fields.
const (
	settingsRecord = "settings"
	postgresRecord = "postgres"
	userPrefix     = "user/"
	rolePrefix     = "role/"
)

// Identity is who a request runs as. The zero value is nobody.
type Identity struct {
	User string
	// Revision is the auth revision that a JWT was issued at, and otherwise 0.
	Revision uint64
}

// State is the users, roles and settings at one point of the log.
type State struct {
	settings settings
	users    table[string, User]
	byID     table[UserID, User] // the same users, and postgres
	roles    table[string, role]
	// bytes is about what byID and roles take in memory.
	bytes int
}

type settings struct {
	Enabled bool `json:"enabled"`
	// Revision counts changes to users and roles, from 1.
	Revision uint64 `json:"revision"`
	// Added counts the users that have been given an ID from FirstEtcdID on.
	Added UserID `json:"added,omitempty"`
	// TokenKey signs simple tokens. It is set by the first sign-in and
	// dropped when auth is disabled.
	TokenKey string `json:"tokenKey,omitempty"`
}

type role struct {
	Permissions []permission `json:"permissions,omitempty"` // sorted by key
}

type permission struct {
	Type     authpb.Permission_Type `json:"type"`
	Key      []byte                 `json:"key"`
	RangeEnd []byte                 `json:"rangeEnd,omitempty"`
}

// Load rebuilds a State from the records that Apply wrote. No records give
// the state of a new cluster.
func Load(records iter.Seq2[string, []byte]) (*State, error) {
	e := edit{State: &State{settings: settings{Revision: 1}}}
	postgres := initialPostgres
	users := map[string]*User{}
	roles := map[string]*role{}
	for name, value := range records {
		var target any
		if userName, ok := strings.CutPrefix(name, userPrefix); ok {
			users[userName] = &User{}
			target = users[userName]
		} else if roleName, ok := strings.CutPrefix(name, rolePrefix); ok {
			roles[roleName] = &role{}
			target = roles[roleName]
		} else if name == postgresRecord {
			postgres = &User{}
			target = postgres
		} else if name == settingsRecord {
			target = &e.settings
		} else {
			return nil, fmt.Errorf("unknown auth record %q", name)
		}
		if err := json.Unmarshal(value, target); err != nil {
			return nil, fmt.Errorf("auth record %q: %w", name, err)
		}
	}
	for name, r := range roles {
		e.setRole(name, r)
	}
	e.setUser(*postgres)
	for name, u := range users {
		u.Name = name // JSON may have mended the bytes of the name
		e.setUser(*u)
	}
	return e.State, nil
}

// Enabled reports whether requests need an identity.
func (s *State) Enabled() bool { return s.settings.Enabled }

// Revision counts the changes to users and roles.
func (s *State) Revision() uint64 { return s.settings.Revision }

// RolesOf lists a user's roles. Users may read themselves.
func (s *State) RolesOf(who Identity, name string) ([]string, error) {
	if err := s.CheckAdmin(who); err != nil && (who.User == "" || who.User != name) {
		return nil, err
	}
	u := s.users.get(name)
	if u == nil {
		return nil, coreerr.ErrUserNotFound
	}
	return slices.Clone(u.Roles), nil
}

// Users names all users, in order.
func (s *State) Users(who Identity) ([]string, error) {
	if err := s.CheckAdmin(who); err != nil {
		return nil, err
	}
	return s.users.keys(), nil
}

// PermissionsOf lists a role's permissions. Users may read the roles that they hold.
func (s *State) PermissionsOf(who Identity, name string) ([]*authpb.Permission, error) {
	if err := s.CheckAdmin(who); err != nil {
		if u := s.users.get(who.User); u == nil || !u.hasRole(name) {
			return nil, err
		}
	}
	r := s.roles.get(name)
	if r == nil {
		return nil, coreerr.ErrRoleNotFound
	}
	granted := r.Permissions
	if name == Root {
		granted = []permission{{Type: authpb.Permission_READWRITE, RangeEnd: []byte{0}}}
	}
	return toEtcd(granted), nil
}

// Roles names all roles, in order.
func (s *State) Roles(who Identity) ([]string, error) {
	if err := s.CheckAdmin(who); err != nil {
		return nil, err
	}
	return s.roles.keys(), nil
}
