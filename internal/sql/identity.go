package sql

import (
	"maps"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// The settings that say who a session is.
const (
	roleSetting          = "role"
	authorizationSetting = "session_authorization"
	noRole               = "none"
)

func isIdentitySetting(name string) bool { return name == roleSetting || name == authorizationSetting }

// identity is who a session has chosen to be. It is a part of its settings, so a rollback restores it.
type identity struct{ sessionUser, role catalog.RoleID }

// init applies, in this order, the settings of the database, of the user, of the user in this database,
// and of the client. A later one overrides an earlier one.
func (c *sessionSettings) init(user *auth.User, startup map[string]string) error {
	s := c.session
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
		if next, err := c.changed(s.catalog, initial, strings.ToLower(setting.Name), setting.Value); err == nil {
			initial = next
		}
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(startup))) { // the role after the authorization
		if strings.EqualFold(name, replicationRoleSetting) && !s.catalog.Access.IsSuperuserRole(s.login) {
			return forSuperusers(replicationRoleSetting)
		}
		var err error
		initial, err = c.changed(s.catalog, initial, strings.ToLower(name), startup[name])
		if err != nil {
			return err
		}
	}
	c.initial = initial
	c.useOnly(initial)
	return nil
}

// changed is from.with, but also for the settings that say who the session is.
func (c *sessionSettings) changed(roles *catalog.Catalog, from *settings, name, value string) (*settings, error) {
	if !isIdentitySetting(name) {
		return from.with(name, value)
	}
	if name == roleSetting && value == noRole {
		return from.as(roles, identity{from.sessionUser, from.sessionUser}, noRole), nil
	}
	switch u := roles.Access.FindRole(value); {
	case u == nil:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `role "%s" does not exist`, value)
	case name == roleSetting && roles.Access.CanBecome(from.sessionUser, u.ID):
		return from.as(roles, identity{from.sessionUser, u.ID}, value), nil
	case name == authorizationSetting && (u.ID == c.session.login || roles.Access.IsSuperuserRole(c.session.login)):
		return from.as(roles, identity{u.ID, u.ID}, noRole), nil
	}
	return nil, sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to set %s "%s"`, strings.ReplaceAll(name, "_", " "), value)
}

// as returns a copy of the settings with another identity.
func (c *settings) as(roles *catalog.Catalog, who identity, role string) *settings {
	return c.withIdentity(who, map[string]string{
		roleSetting: role, authorizationSetting: roles.Access.RoleName(who.sessionUser), "is_superuser": onOff(roles.Access.IsSuperuserRole(who.role)),
	})
}

// withIdentityOf returns a copy of the settings with the identity of others.
func (c *settings) withIdentityOf(other *settings) *settings {
	return c.withIdentity(other.identity, other.changed)
}

func (c *settings) withIdentity(who identity, shown map[string]string) *settings {
	next := *c
	next.identity = who
	next.changed = map[string]string{}
	maps.Copy(next.changed, c.changed)
	for _, name := range []string{roleSetting, authorizationSetting, "is_superuser"} {
		next.changed[name] = shown[name]
	}
	return &next
}

// currentWithIdentity is currentWith for SET ROLE and SET SESSION AUTHORIZATION. They go by the newest
// roles, and do not take the transaction's snapshot.
func (c *sessionSettings) currentWithIdentity(name, value string) (*settings, error) {
	s := c.session
	if s.catalog.Access.ActsAsOwner() {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, `cannot set parameter "%s" within security-definer function`, name)
	}
	if err := s.engine.CatchUp(s.ctx); err != nil {
		return nil, err
	}
	roles := s.catalog.Fork()
	if err := roles.Use(s.tx.txn.Latest()); err != nil {
		return nil, err
	}
	return c.changed(roles, c.current, name, value)
}

// checkStored checks what ALTER ROLE or ALTER DATABASE is to store.
func (c *sessionSettings) checkStored(stmt *syntax.Set) (auth.Setting, error) {
	name := strings.ToLower(stmt.Name)
	value, err := c.valueOf(stmt)
	if err == nil && name == authorizationSetting {
		err = sqlerr.Unsupported("a stored value of %s", name)
	} else if err == nil && name == replicationRoleSetting && !c.session.catalog.Access.IsSuperuser() {
		err = forSuperusers(name)
	} else if err == nil && name == catalog.SizeLimitSetting {
		_, err = parseSizeLimit(value)
	} else if err == nil {
		_, err = c.changed(c.session.catalog, c.current, name, value)
	}
	if def, ok := definitions[name]; ok {
		name = def.name
	}
	return auth.Setting{Name: name, Value: value}, err
}
