package ddl

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// alterSettings changes a value that the sessions of a role or of a database start with.
func alterSettings(cmd *command, s *syntax.AlterSettings) {
	if strings.EqualFold(s.Set.Name, catalog.SizeLimitSetting) {
		checkSetsSizeLimit(cmd, s)
	}
	if s.Role != "" {
		editRoles(cmd).alterRoleSettings(s)
		return
	}
	db := lockDatabase(cmd, s.Database)
	db.Settings = withSetting(cmd, db.Settings, 0, s.Set)
	cmd.save(db)
}

func checkSetsSizeLimit(cmd *command, s *syntax.AlterSettings) {
	if s.Role != "" {
		sqlerr.Refuse(sqlerr.CantChangeRuntimeParam, `parameter "%s" can be set only for a database`, catalog.SizeLimitSetting)
	}
	if !cmd.Access.IsSuperuser() {
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, `permission denied to set parameter "%s"`, catalog.SizeLimitSetting)
	}
}

func (r roleEditor) alterRoleSettings(s *syntax.AlterSettings) {
	id := r.role(s.Role)
	if id != r.Access.User {
		r.managed(s.Role, "alter")
	}
	var database catalog.ID
	if s.Database != "" {
		database = must(r.FindDatabase(s.Database)).ID
	}
	r.editRole(id, func(u *auth.User) { u.Settings = withSetting(r.command, u.Settings, database, s.Set) })
}

// withSetting sets or resets one of the values that sessions start with.
func withSetting(cmd *command, settings []auth.Setting, database catalog.ID, s *syntax.Set) []auth.Setting {
	replaced := func(old auth.Setting) bool {
		if old.Name == catalog.SizeLimitSetting && !cmd.Access.IsSuperuser() {
			return false // As in PostgreSQL, RESET ALL leaves what the user may not set.
		}
		return old.Database == uint32(database) && (s.Name == "all" || strings.EqualFold(old.Name, s.Name))
	}
	if s.Resets() {
		return slices.DeleteFunc(settings, replaced)
	}
	setting := must(cmd.env.CheckSetting(s))
	setting.Database = uint32(database)
	if i := slices.IndexFunc(settings, replaced); i >= 0 {
		return slices.Replace(settings, i, i+1, setting)
	}
	return append(settings, setting)
}
