package ddl

import (
	"cmp"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

func checkSchemaName(name string) {
	if strings.HasPrefix(name, "pg_") {
		check(sqlerr.New(sqlerr.ReservedName, `unacceptable schema name "%s"`, name).
			WithDetail(`The prefix "pg_" is reserved for system schemas.`))
	}
}

func createSchema(cmd *command, s *syntax.CreateSchema) {
	owner := cmd.role(cmp.Or(s.Owner, syntax.CurrentUser))
	name := cmp.Or(s.Name, cmd.Access.RoleName(owner))
	check(cmd.Access.CheckDatabase("CREATE"))
	cmd.checkCanBecome(owner)
	checkSchemaName(name)
	if cmd.reserve(0, catalog.Schemas, name, s.IfNotExists) {
		cmd.save(&catalog.Schema{Object: catalog.Object{ID: cmd.newID(), Name: name, Owner: owner}})
	}
}
