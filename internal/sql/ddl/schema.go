package ddl

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
)

func checkSchemaName(name string) {
	if strings.HasPrefix(name, "pg_") {
		check(sqlerr.New(sqlerr.ReservedName, `unacceptable schema name "%s"`, name).
			WithDetail(`The prefix "pg_" is reserved for system schemas.`))
	}
}

func (r *runner) createSchema(s *syntax.CreateSchema) {
	owner := r.role(cmp.Or(s.Owner, syntax.CurrentUser))
	name := cmp.Or(s.Name, r.RoleName(owner))
	check(r.CheckDatabase("CREATE"))
	r.checkCanBecome(owner)
	checkSchemaName(name)
	if r.reserve(0, catalog.Schemas, name, s.IfNotExists) {
		r.save(&catalog.Schema{Object: catalog.Object{ID: r.newID(), Name: name, Owner: owner}})
	}
}

// tempSchema returns the session's temporary schema, which it creates if need be.
func (r *runner) tempSchema() *catalog.Schema {
	if r.TempSchema == 0 {
		r.TempSchema = r.newID()
	}
	s := must(r.FindSchema(catalog.TempAlias))
	if s == nil {
		name := fmt.Sprintf("%s_%d", catalog.TempAlias, r.TempSchema)
		s = &catalog.Schema{Object: catalog.Object{ID: r.TempSchema, Name: name, Owner: r.User}, Temporary: true}
		s.Member, s.PID = r.tables.Txn.Manager().Replica().ID(), r.bind.Values.BackendPID()
		r.save(s)
	}
	return s
}

// DropTemporary drops a temporary schema, if it is still there.
func DropTemporary(ctx context.Context, env *Env, schema catalog.ID) error {
	return run(ctx, env, func(r *runner) {
		if must(r.Object(schema)) != nil {
			r.carryOut(r.planDrop([]part{{holder: schema}}))
		}
	})
}

// BeforeCommit does what the ON COMMIT clauses of temporary tables ask.
func BeforeCommit(ctx context.Context, env *Env) error {
	if env.Bind.Catalog.TempSchema == 0 {
		return nil
	}
	return run(ctx, env, func(r *runner) {
		var dropped []part
		for _, d := range must(r.Members(r.TempSchema)) {
			if t, ok := d.(*catalog.Table); ok && t.OnCommit == syntax.DropTable {
				dropped = append(dropped, part{holder: t.ID})
			} else if ok && t.OnCommit == syntax.DeleteRows && r.hasRows(t) {
				r.alter(t.ID).empty()
			}
		}
		r.carryOut(r.planDrop(dropped))
	})
}

func (r *runner) hasRows(t *catalog.Table) bool {
	s := table.NewScanner(t, nil, nil)
	s.Open(r.tables.Txn.Latest(), nil, table.Bound{}, table.Bound{}, false)
	defer s.Close()
	return must(s.Next(nil))
}
