package ddl

import (
	"errors"

	"github.com/quoratedb/quorate/internal/lockmgr"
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
	for _, name := range s.Tables {
		err := try(func() { lockTable(r, name) })
		if errors.Is(err, lockmgr.ErrLockNotAvailable) {
			sqlerr.Refuse(sqlerr.LockNotAvailable, `could not obtain lock on relation "%s"`, name)
		}
		check(err)
	}
}

func lockTable(r resolver, name syntax.Name) {
	cmd := r.cmd
	target := r.object(syntax.TableObject, syntax.ObjectName{Name: name}, false)
	if kind, _ := kindOfRelation(cmd, target); kind != syntax.TableObject && kind != syntax.ViewObject {
		sqlerr.Refuse(sqlerr.WrongObjectType, `cannot lock relation "%s"`, name)
	}
	lockDescendants(cmd, must(cmd.TableByID(target.holder())), r.mode, r.wait)
}
