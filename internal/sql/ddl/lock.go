package ddl

import (
	"errors"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

var lockModes = map[string]lockmgr.Mode{
	"access share": lockmgr.AccessShare, "row share": lockmgr.RowShare, "row exclusive": lockmgr.RowExclusive,
	"share update exclusive": lockmgr.ShareUpdateExclusive, "share": lockmgr.Share,
	"share row exclusive": lockmgr.ShareRowExclusive, "exclusive": lockmgr.Exclusive, "access exclusive": lockmgr.AccessExclusive,
}

// lockPrivileges lists those that each let a table be locked in a mode.
func lockPrivileges(mode lockmgr.Mode) []string {
	privileges := []string{"MAINTAIN", "UPDATE", "DELETE", "TRUNCATE"}
	if mode <= lockmgr.RowExclusive {
		privileges = append(privileges, "INSERT")
	}
	if mode == lockmgr.AccessShare {
		privileges = append(privileges, "SELECT")
	}
	return privileges
}

func lockTables(cmd *command, s *syntax.LockTable) {
	if !cmd.env.InBlock {
		sqlerr.Refuse(sqlerr.NoActiveSQLTransaction, "LOCK TABLE can only be used in transaction blocks")
	}
	mode := lockModes[s.Mode]
	r := cmd.resolve(mode).withPrivilege(lockPrivileges(mode)...)
	if s.NoWait {
		r.wait = lockmgr.NoWait
	}
	for _, named := range s.Tables {
		err := try(func() { lockTable(r, named) })
		if errors.Is(err, lockmgr.ErrLockNotAvailable) {
			sqlerr.Refuse(sqlerr.LockNotAvailable, `could not obtain lock on relation "%s"`, named.Name)
		}
		check(err)
	}
}

func lockTable(r resolver, named *syntax.Table) {
	target := r.object(syntax.TableObject, syntax.ObjectName{Name: named.Name}, false)
	if kind, _ := kindOfRelation(r.cmd, target); kind != syntax.TableObject && kind != syntax.ViewObject {
		sqlerr.Refuse(sqlerr.WrongObjectType, `cannot lock relation "%s"`, named.Name)
	}
	t := must(r.cmd.TableByID(target.holder()))
	if !named.Only || t.Kind == catalog.View {
		lockUnderlying(r, t, map[catalog.ID]bool{})
	}
}

// lockUnderlying locks a table's partitions, or the tables and views that a view reads.
func lockUnderlying(r resolver, t *catalog.Table, seen map[catalog.ID]bool) {
	cmd := r.cmd
	lockDescendants(cmd, t, r.mode, r.wait)
	if t.Kind != catalog.View {
		return
	}
	role := t.Owner
	if t.HasOption("security_invoker") {
		role = cmd.Access.User
	}
	for _, use := range t.Uses {
		used, _ := must(cmd.Object(use.ID)).(*catalog.Table)
		if used == nil || seen[used.ID] || used.Kind != catalog.Ordinary && used.Kind != catalog.View {
			continue
		}
		seen[used.ID] = true
		if !slices.ContainsFunc(lockPrivileges(r.mode), func(privilege string) bool { return cmd.Access.Allows(role, used, privilege) }) {
			check(catalog.Denied(used))
		}
		check(cmd.Lock(cmd.ctx, used.ID, r.mode, r.wait))
		lockUnderlying(r, used, seen)
	}
}
