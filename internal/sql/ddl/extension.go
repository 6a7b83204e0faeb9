package ddl

import (
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func createExtension(cmd *command, s *syntax.CreateExtension) {
	if s.Name == "plpgsql" {
		cmd.present(s.IfNotExists, catalog.Taken(catalog.Extensions, s.Name))
		return
	}
	extension := builtin.FindExtension(s.Name)
	if extension == nil {
		check(sqlerr.Unsupported(`the extension "%s"`, s.Name))
	}
	if !cmd.reserve(0, catalog.Extensions, s.Name, s.IfNotExists) {
		return
	}
	if s.Version != "" && s.Version != extension.Version {
		check(sqlerr.New(sqlerr.InvalidParameterValue, `extension "%s" has no installation script nor update path for version "%s"`, s.Name, s.Version).
			WithHint(`The version that is built in is "%s".`, extension.Version))
	}
	if err := cmd.Access.CheckDatabase("CREATE"); err != nil {
		check(sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to create extension "%s"`, s.Name).
			WithHint("Must have CREATE privilege on current database to create this extension."))
	}
	home := catalog.SystemSchema
	if s.Schema != syntax.SystemSchema {
		home = creationSchema(cmd, syntax.Name{Schema: s.Schema, Name: s.Name}, false).ID
	}
	if t := types.ByName(s.Name); t != nil {
		cmd.reserve(home, catalog.Types, t.Name, false)
	}
	object := catalog.Object{ID: cmd.newID(), Name: s.Name, Owner: cmd.Access.User, Uses: []catalog.Use{{ID: home}}}
	cmd.save(&catalog.Extension{Object: object, Home: home})
}
