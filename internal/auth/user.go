package auth

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"
)

// UserID is a user's OID in SQL, where privileges refer to it. None is used twice, so a new user
// inherits nothing from a deleted one of the same name.
type UserID uint32

const (
	// Postgres names the superuser that SQL has from the start. The etcd API does not list it,
	// and a user whom that API adds under this name is another one, which SQL does not see.
	Postgres = "postgres"
	// PostgresID is its OID in PostgreSQL too.
	PostgresID UserID = 10
	// FirstEtcdID starts the IDs of the users that the etcd API adds. SQL brings its own, below it.
	FirstEtcdID UserID = 2_000_000_000
)

// User is a user of etcd and a role of SQL. Those that a State returns must not be changed.
type User struct {
	ID         UserID   `json:"id"`
	Name       string   `json:"name"`
	Roles      []string `json:"roles,omitempty"` // etcd's, sorted
	NoPassword bool     `json:"noPassword,omitempty"`
	// A password that came from etcd has only its hash, and one that a SQL client hashed only its verifier.
	Bcrypt []byte `json:"bcrypt,omitempty"`
	SCRAM  string `json:"scram,omitempty"`
	// PasswordRevision is the auth revision that set the password. Simple
	// tokens are tied to it, which is how a new password revokes them.
	PasswordRevision uint64 `json:"passwordRevision"`
	Profile

	// The union of the roles' permissions. Derived, not stored.
	readable, writable spans
}

// Profile is what only SQL can say of a user. The zero value is that of `etcdctl user add`.
type Profile struct {
	NoLogin         bool         `json:"noLogin,omitempty"`
	NoInherit       bool         `json:"noInherit,omitempty"`
	CreateDB        bool         `json:"createDB,omitempty"`
	CreateRole      bool         `json:"createRole,omitempty"`
	Replication     bool         `json:"replication,omitempty"`
	BypassRLS       bool         `json:"bypassRLS,omitempty"`
	ConnectionLimit *int         `json:"connectionLimit,omitempty"`
	ValidUntil      *int64       `json:"validUntil,omitempty"` // of the password, as SQL counts time
	MemberOf        []Membership `json:"memberOf,omitempty"`
	Settings        []Setting    `json:"settings,omitempty"`
	Comment         string       `json:"comment,omitempty"`
}

// Membership makes a user a member of a SQL role, which may have been deleted since.
type Membership struct {
	Role    UserID `json:"role"`
	Grantor UserID `json:"grantor"`
	Admin   bool   `json:"admin,omitempty"`
	Inherit bool   `json:"inherit,omitempty"`
	Set     bool   `json:"set,omitempty"`
}

// Setting is a value that SQL sessions start with.
type Setting struct {
	Database uint32 `json:"database,omitempty"` // zero for all
	Name     string `json:"name"`
	Value    string `json:"value"`
}

var initialPostgres = &User{
	ID: PostgresID, Name: Postgres, Roles: []string{Root},
	Profile: Profile{CreateDB: true, CreateRole: true, Replication: true, BypassRLS: true},
}

func (u *User) hasRole(name string) bool {
	_, found := slices.BinarySearch(u.Roles, name)
	return found
}

// Superuser reports whether u holds the root role, and so may do everything in both APIs.
func (u *User) Superuser() bool { return u.hasRole(Root) }

// SetSuperuser grants or revokes the root role.
func (u *User) SetSuperuser(on bool) {
	if i, held := slices.BinarySearch(u.Roles, Root); on && !held {
		u.Roles = slices.Insert(u.Roles, i, Root)
	} else if held && !on {
		u.Roles = slices.Delete(u.Roles, i, i+1)
	}
}

// HasPassword reports whether any password signs u in.
func (u *User) HasPassword() bool { return u.SCRAM != "" || len(u.Bcrypt) > 0 }

// Expired reports whether u's password is past its date.
func (u *User) Expired() bool {
	sqlEpoch := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	return u.ValidUntil != nil && *u.ValidUntil < time.Since(sqlEpoch).Microseconds()
}

// Clone returns a copy to change.
func (u User) Clone() *User {
	u.Roles = slices.Clone(u.Roles)
	u.MemberOf = slices.Clone(u.MemberOf)
	u.Settings = slices.Clone(u.Settings)
	return &u
}

// EtcdUser returns the user whom the etcd API knows by a name, or nil.
func (s *State) EtcdUser(name string) *User { return s.users.get(name) }

// SQLUser returns the user whom SQL knows by a name, or nil.
func (s *State) SQLUser(name string) *User {
	if name == Postgres {
		return s.byID.get(PostgresID)
	}
	return s.users.get(name)
}

// ByID returns a user, or nil.
func (s *State) ByID(id UserID) *User { return s.byID.get(id) }

// SQLUsers lists the users whom SQL knows, by ID.
func (s *State) SQLUsers() []*User {
	return slices.DeleteFunc(s.byID.values(), func(u *User) bool { return u.Name == Postgres && u.ID != PostgresID })
}

// Change is what a SQL transaction does to one user, on the condition that the user is still as
// the transaction found it. Before is empty for a new user, and After for a deleted one.
type Change struct {
	ID            UserID
	Before, After []byte
}

// NewChange describes a change. One of the users may be nil.
func NewChange(before, after *User) Change {
	return Change{cmp.Or(before, after).ID, describe(before), describe(after)}
}

// describe leaves out the revision, which is not known before the commit.
func describe(u *User) []byte {
	if u == nil {
		return nil
	}
	timeless := *u
	timeless.PasswordRevision = 0
	return encode(timeless)
}

// The ways in which Commit refuses.
var (
	ErrChanged    = errors.New("the user has changed meanwhile")
	ErrRootNeeded = errors.New("while etcd authentication is enabled, the user root must stay a superuser who can log in")
)

// Commit makes the changes of a SQL transaction, all or none. w may be nil, to try them.
func (s *State) Commit(changes []Change, w Writer) (*State, error) {
	if w != nil {
		if _, err := s.Commit(changes, nil); err != nil {
			return s, err
		}
	}
	e := s.edit(w)
	for _, c := range changes {
		if err := e.change(c); err != nil {
			return s, err
		}
	}
	if root := e.users.get(Root); e.Enabled() && (root == nil || !root.Superuser() || root.NoLogin) {
		return s, ErrRootNeeded
	}
	e.store(settingsRecord, e.settings)
	return e.State, nil
}

func (e edit) change(c Change) error {
	old := e.byID.get(c.ID)
	if !bytes.Equal(describe(old), c.Before) {
		return ErrChanged
	}
	if old != nil && c.ID != PostgresID {
		e.removeUser(old)
	}
	if len(c.After) == 0 {
		e.settings.Revision++
		return nil
	}
	var u User
	if err := json.Unmarshal(c.After, &u); err != nil || c.ID != PostgresID && e.users.get(u.Name) != nil {
		return ErrChanged
	}
	// A new revision makes every JWT stale, so what means nothing to the etcd API takes none.
	if old == nil || old.Name != u.Name || old.SCRAM != u.SCRAM || !bytes.Equal(old.Bcrypt, u.Bcrypt) || old.NoLogin != u.NoLogin {
		e.settings.Revision++
		u.PasswordRevision = e.Revision()
	} else {
		u.PasswordRevision = old.PasswordRevision
		if old.Superuser() != u.Superuser() {
			e.settings.Revision++
		}
	}
	e.putUser(u)
	return nil
}
