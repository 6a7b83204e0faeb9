package ddl

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

func (cmd *command) checkMayCreateIn(home *catalog.Schema) {
	if !home.Temporary {
		check(cmd.Access.Check(home, "CREATE"))
	} else if cmd.Access.Restricted {
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, "cannot create temporary table within security-restricted operation")
	} else if err := cmd.Access.CheckDatabase("TEMPORARY"); sqlerr.CodeOf(err) == sqlerr.InsufficientPrivilege {
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, `permission denied to create temporary tables in database "%s"`, cmd.Database.Name)
	} else {
		check(err)
	}
}

// maintainAsOwner runs the functions that a relation's definition calls as its owner, until the
// result is called. They may leave behind no setting or temporary object for the caller to trip over.
func (cmd *command) maintainAsOwner(t *catalog.Table) (restore func()) {
	outer := cmd.Access.Restricted
	restoreSettings := cmd.env.KeepSettings()
	restoreUser := cmd.Access.As(t.Owner)
	cmd.Access.Restricted = true
	return func() {
		cmd.Access.Restricted = outer
		restoreSettings()
		restoreUser()
	}
}

// checkCanBecome refuses to give something to a role that the current user could not act as.
func (cmd *command) checkCanBecome(role catalog.RoleID) {
	if !cmd.Access.CanBecome(cmd.Access.User, role) {
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, `must be able to SET ROLE "%s"`, cmd.Access.RoleName(role))
	}
}

// checkNewDatabase refuses a current user who may not create a database for an owner.
func (cmd *command) checkNewDatabase(owner catalog.RoleID) {
	if !cmd.Access.IsSuperuser() && !cmd.self().CreateDB {
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, "permission denied to create database")
	}
	cmd.checkCanBecome(owner)
}
