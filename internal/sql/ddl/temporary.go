package ddl

import (
	"context"
	"fmt"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
)

// tempSchema returns the session's temporary schema, which it creates if need be.
func tempSchema(cmd *command) *catalog.Schema {
	if cmd.Names.TempSchema == 0 {
		cmd.Names.TempSchema = cmd.newID()
	}
	s := must(cmd.Names.FindSchema(catalog.TempAlias))
	if s == nil {
		name := fmt.Sprintf("%s_%d", catalog.TempAlias, cmd.Names.TempSchema)
		s = &catalog.Schema{Object: catalog.Object{ID: cmd.Names.TempSchema, Name: name, Owner: cmd.Access.User}, Temporary: true}
		s.Member = cmd.tables.Txn.Manager().MemberID()
		s.PID = cmd.bind.Values.BackendPID()
		cmd.save(s)
	}
	return s
}

// DropTemporary drops a temporary schema, if it is still there.
func DropTemporary(ctx context.Context, env *Env, schema catalog.ID) error {
	cmd := newCommand(ctx, env)
	return cmd.run(func() { planDrop(cmd, []object{schemaObject{whole{schema}}}).execute(false) })
}

// BeforeCommit does what the ON COMMIT clauses of temporary tables ask.
func BeforeCommit(ctx context.Context, env *Env) error {
	if env.Bind.Catalog.Names.TempSchema == 0 {
		return nil
	}
	cmd := newCommand(ctx, env)
	return cmd.run(func() {
		var dropped []object
		for _, d := range must(cmd.ObjectsIn(cmd.Names.TempSchema)) {
			t, isTable := d.(*catalog.Table)
			switch {
			case !isTable:
			case t.OnCommit == syntax.DropTable:
				dropped = append(dropped, objectOf(t))
			case t.OnCommit == syntax.DeleteRows && hasRows(cmd, t):
				cmd.alter(t.ID).discardRows("TRUNCATE")
			}
		}
		planDrop(cmd, dropped).execute(false)
	})
}

func hasRows(cmd *command, t *catalog.Table) bool {
	s := table.NewScanner(t, nil, nil)
	s.Open(cmd.ctx, cmd.tables.Txn.Latest(), &indexam.Search{})
	defer s.Close()
	return must(s.Next(nil))
}
