package sql

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/txn"
)

// The settings that say who a session is.
const (
	roleSetting          = "role"
	authorizationSetting = "session_authorization"
	noRole               = "none"
)

// identity is who a session has chosen to be. It is a part of its settings, so a rollback restores it.
type identity struct{ sessionUser, role catalog.RoleID }

// Users returns the users as this member has them.
func (e *Engine) Users() *auth.State { return e.manager.Users() }

// PostgresHasPassword reports whether postgres has a stored password, or one in the configuration of any member.
func (e *Engine) PostgresHasPassword() bool { return e.member.Passwords.PostgresHasPassword() }

// CatchUp waits until this member has all that has been acknowledged. It returns 57P03 if it
// cannot reach a quorum of its cluster.
func (e *Engine) CatchUp(ctx context.Context) error {
	t := e.manager.Begin()
	defer t.Rollback()
	if err := t.StartStatement(ctx); err != nil {
		return e.clientError(ctx, err)
	}
	return nil
}

// leaderPollInterval is how often a client that waits to connect looks whether there is a leader.
const leaderPollInterval = 50 * time.Millisecond

// CatchUpUnlessLeaderless is CatchUp for a client that can try another member. It returns 57P03 as
// soon as this member has been without a leader for a while.
func (e *Engine) CatchUpUnlessLeaderless(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for !e.member.Group.Leaderless() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(leaderPollInterval):
			}
		}
		cancel(sqlerr.New(sqlerr.CannotConnectNow, "the database system is not accepting connections").
			WithDetail("This member has no leader: it cannot reach a quorum of its cluster."))
	}()
	return e.CatchUp(ctx)
}

// checkPeerPorts comes before postgres gets its first password. A member with an open peer port
// would have to stop as soon as it has one.
func (e *Engine) checkPeerPorts(ctx context.Context) error {
	open := e.member.Passwords.OpenPeerPorts(ctx)
	if len(open) == 0 {
		return nil
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `cannot give role "%s" a password while a peer port asks for no credential`, auth.Postgres).
		WithDetail("The tables are open to anyone who reaches %s.", strings.Join(open, ", or ")).
		WithHint("Restart all members with the same --peer-secret-file, or with https peer URLs and --peer-trusted-ca-file.")
}

// admit returns the catalog of a database, if the user may connect to it.
func (e *Engine) admit(r *txn.Reader, user *auth.User, database string) (*catalog.Catalog, error) {
	if user.NoLogin {
		return nil, sqlerr.New(sqlerr.InvalidAuthorizationSpecification, `role "%s" is not permitted to log in`, user.Name)
	}
	db, err := e.catalogs.Database(r, database)
	if err != nil {
		return nil, err
	}
	if db.Closed {
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `database "%s" is not currently accepting connections`, db.Name)
	}
	c := e.catalogs.Open(db)
	if err = c.Use(r); err == nil && !c.Allows(user.ID, db, "CONNECT") {
		err = sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied for database "%s"`, db.Name).
			WithDetail("User does not have CONNECT privilege.")
	}
	return c, err
}

// initSettings applies, in rising order of weight, the settings of the database, of the user, of
// the user in this database, and of the client.
func (s *Session) initSettings(user *auth.User, startup map[string]string) error {
	stored := slices.Clone(s.catalog.Database.Settings)
	for _, database := range []uint32{0, uint32(s.catalog.Database.ID)} {
		for _, setting := range user.Settings {
			if setting.Database == database {
				stored = append(stored, setting)
			}
		}
	}
	initial := defaultSettings.as(s.catalog, identity{user.ID, user.ID}, noRole)
	for _, setting := range stored {
		// One that is no longer valid must not lock the user out.
		if next, err := s.changed(s.catalog, initial, strings.ToLower(setting.Name), setting.Value); err == nil {
			initial = next
		}
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(startup))) { // the role after the authorization
		if strings.EqualFold(name, replicationRoleSetting) && !s.catalog.Unlimited(s.login) {
			return forSuperusers(replicationRoleSetting)
		}
		var err error
		if initial, err = s.changed(s.catalog, initial, strings.ToLower(name), startup[name]); err != nil {
			return err
		}
	}
	s.settings.initial = initial
	s.useSettings(settingsPair{initial, initial})
	return nil
}

// changed is from.with, but also for the settings that say who the session is.
func (s *Session) changed(c *catalog.Catalog, from *settings, name, value string) (*settings, error) {
	if name != roleSetting && name != authorizationSetting {
		return from.with(name, value)
	}
	if name == roleSetting && value == noRole {
		return from.as(c, identity{from.sessionUser, from.sessionUser}, noRole), nil
	}
	switch u := c.FindRole(value); {
	case u == nil:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `role "%s" does not exist`, value)
	case name == roleSetting && c.CanBecome(from.sessionUser, u.ID):
		return from.as(c, identity{from.sessionUser, u.ID}, value), nil
	case name == authorizationSetting && (u.ID == s.login || c.Unlimited(s.login)):
		return from.as(c, identity{u.ID, u.ID}, noRole), nil
	}
	return nil, sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to set %s "%s"`, strings.ReplaceAll(name, "_", " "), value)
}

// as returns a copy of the settings with another identity.
func (c *settings) as(roles *catalog.Catalog, who identity, role string) *settings {
	return c.withIdentity(who, map[string]string{
		roleSetting: role, authorizationSetting: roles.RoleName(who.sessionUser), "is_superuser": onOff(roles.Unlimited(who.role)),
	})
}

// withIdentityOf returns a copy of the settings with the identity of others.
func (c *settings) withIdentityOf(other *settings) *settings {
	return c.withIdentity(other.identity, other.changed)
}

func (c *settings) withIdentity(who identity, shown map[string]string) *settings {
	next := *c
	next.identity, next.changed = who, map[string]string{}
	maps.Copy(next.changed, c.changed)
	for _, name := range []string{roleSetting, authorizationSetting, "is_superuser"} {
		next.changed[name] = shown[name]
	}
	return &next
}

// setIdentity runs SET ROLE or SET SESSION AUTHORIZATION. Neither takes the transaction's snapshot.
func (s *Session) setIdentity(name, value string, local bool) error {
	if s.catalog.Borrowing() {
		return sqlerr.New(sqlerr.InsufficientPrivilege, `cannot set parameter "%s" within security-definer function`, name)
	}
	roles := s.catalog.Fork()
	if err := s.engine.CatchUp(s.ctx); err != nil {
		return err
	} else if err := roles.Use(s.tx.txn.Latest()); err != nil {
		return err
	}
	current, err := s.changed(roles, s.settings.current, name, value)
	if err != nil {
		return err
	}
	pair := settingsPair{current, s.settings.session}
	if !local {
		pair.session = pair.session.withIdentityOf(current)
	}
	s.useSettings(pair)
	return nil
}

// checkSetting checks what ALTER ROLE or ALTER DATABASE is to store.
func (s *Session) checkSetting(stmt *syntax.Set) (auth.Setting, error) {
	name := strings.ToLower(stmt.Name)
	value, err := s.settingValue(stmt)
	if err == nil && name == authorizationSetting {
		err = sqlerr.Unsupported("a stored value of %s", name)
	} else if err == nil && name == replicationRoleSetting && !s.catalog.IsSuperuser() {
		err = forSuperusers(name)
	} else if err == nil {
		_, err = s.changed(s.catalog, s.settings.current, name, value)
	}
	if def, ok := definitions[name]; ok {
		name = def.name
	}
	return auth.Setting{Name: name, Value: value}, err
}

// Login returns the user who signed in.
func (s *Session) Login() auth.UserID { return s.login }
