package ddl

import (
	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// databaseObject is a database. It carries its draft, which is in no database's own catalog.
type databaseObject struct {
	clusterWide
	draft *catalog.Database
}

func findDatabase(r resolver, _ syntax.ObjectKind, name syntax.ObjectName) (object, *sqlerr.Error) {
	db, err := r.cmd.LockDatabase(r.ctx, name.Name.Name, r.mode, func(db *catalog.Database) { check(r.permit(db)) })
	if sqlerr.CodeOf(err) == sqlerr.InvalidCatalogName {
		return nil, doesNotExist(sqlerr.InvalidCatalogName, "database", name.Name)
	}
	check(err)
	return databaseObject{draft: db}, nil
}

func (o databaseObject) describe(*command) string { return "database " + o.draft.Name }

func (o databaseObject) rename(cmd *command, name string) {
	if o.draft.ID == cmd.Database.ID {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "current database cannot be renamed")
	}
	cmd.checkNewDatabase(cmd.Access.User)
	check(cmd.env.Vacate(o.draft, false))
	o.draft.Name = name
	cmd.save(o.draft)
}

func (o databaseObject) setOwner(cmd *command, owner catalog.RoleID) {
	changeOwner(cmd, o.draft, owner)
	cmd.save(o.draft)
}

func (o databaseObject) setComment(cmd *command, text string) {
	o.draft.Comment = text
	cmd.save(o.draft)
}

func (o databaseObject) drop(r *removal) {
	if o.draft.ID == r.cmd.Database.ID {
		sqlerr.Refuse(sqlerr.ObjectInUse, "cannot drop the currently open database")
	}
	if o.draft.Template {
		sqlerr.Refuse(sqlerr.WrongObjectType, "cannot drop a template database")
	}
	check(r.cmd.env.Vacate(o.draft, r.force))
	check(r.cmd.Remove(o.draft))
}

// roleObject is a role. Roles have no owners, so each change checks the user's right itself.
type roleObject struct {
	clusterWide
	name string
}

func findRole(r resolver, _ syntax.ObjectKind, name syntax.ObjectName) (object, *sqlerr.Error) {
	editRoles(r.cmd)
	role := name.Name.Name
	if !isRoleKeyword(role) && r.cmd.Access.FindRole(role) == nil {
		return nil, catalog.NoRole(role)
	}
	return roleObject{name: role}, nil
}

func (o roleObject) describe(*command) string { return "role " + o.name }

func (o roleObject) rename(cmd *command, name string) { editRoles(cmd).renameRole(o.name, name) }

func (o roleObject) setOwner(*command, catalog.RoleID) {
	sqlerr.Refuse(sqlerr.WrongObjectType, "a role has no owner")
}

func (o roleObject) setComment(cmd *command, text string) {
	roles := editRoles(cmd)
	roles.editRole(roles.managed(o.name, "alter"), func(u *auth.User) { u.Comment = text })
}

func (o roleObject) drop(r *removal) { editRoles(r.cmd).dropRole(o.name) }
