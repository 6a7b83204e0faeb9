package ddl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/terse"
)

func newTable(cmd *command, kind catalog.Kind, s *syntax.CreateTable) *catalog.Table {
	t := newRelation(cmd, kind, s.Name, s.Temporary, s.IfNotExists)
	if t == nil {
		return nil
	}
	if s.OnCommit != syntax.PreserveRows && !t.Temporary {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables")
	}
	t.Unlogged, t.OnCommit, t.Options = s.Unlogged, s.OnCommit, withOptions(nil, s.Options)
	return t
}

func createTable(cmd *command, s *syntax.CreateTable) {
	t := newTable(cmd, catalog.Ordinary, s)
	if t == nil {
		return
	}
	a := cmd.create(t)
	var columns []*syntax.ColumnDef
	var constraints, copied []*syntax.Constraint
	var indexes []*syntax.CreateIndex
	var parent *catalog.Table
	if s.Parent != nil {
		parent = lockPartitioned(cmd, *s.Parent)
		cmd.pinCopies(parent)
		columns = inheritedColumns(parent).columns()
	}
	for _, element := range s.Elements {
		switch e := element.(type) {
		case *syntax.ColumnDef:
			columns, constraints = append(columns, e), append(constraints, e.Constraints...)
		case *syntax.Constraint:
			constraints = append(constraints, e)
		case *syntax.Like:
			source := likeness{must(cmd.Relation(e.Source)), e.Including}
			cmd.pinCopies(source.Table)
			check(cmd.Check(source.Table, terse.If(source.Kind == catalog.Composite, "USAGE", "SELECT")))
			columns, copied = append(columns, source.columns()...), append(copied, source.constraints()...)
			indexes = append(indexes, source.indexes()...)
		}
	}
	for _, def := range columns {
		a.addColumn(def)
	}
	for _, def := range columns { // which may read the ones after them
		a.setGenerated(a.t.Slot(def.Name), def.Generated)
	}
	a.partitionBy(s.Partitioning)
	for _, def := range copied {
		a.addConstraint(def)
	}
	a.addConstraints(constraints)
	for _, index := range indexes {
		a.addIndex(index)
	}
	if parent == nil {
		a.finish()
	} else {
		a.attachTo(parent, s.Bound)
	}
}

// withOptions returns storage parameters with some set anew. None of them
// changes how Quorate stores a table.
func withOptions(stored []string, options []syntax.Option) []string {
	stored = withoutOptions(stored, options)
	for _, o := range options {
		stored = append(stored, o.Name+"="+terse.If(o.HasValue, o.Value, "true"))
	}
	return stored
}

func withoutOptions(stored []string, options []syntax.Option) []string {
	return slices.DeleteFunc(stored, func(option string) bool {
		return slices.ContainsFunc(options, func(o syntax.Option) bool { return strings.HasPrefix(option, o.Name+"=") })
	})
}

func createTableAs(cmd *command, s *syntax.CreateTableAs) {
	kind := catalog.Ordinary
	if s.Materialized {
		kind = catalog.MaterializedView
	}
	t := newTable(cmd, kind, &s.CreateTable)
	if t == nil {
		return
	}
	if s.Materialized {
		cmd.storeQuery(t, s.Query)
		t.Unpopulated = s.NoData
	}
	q := bindAtSnapshot(cmd, s.Query, cmd.env.Lent)
	setOutputs(t, q, s.Columns)
	cmd.save(t)
	if !s.NoData {
		cmd.rows.add(func() { cmd.tag = fmt.Sprintf("SELECT %d", fillFrom(cmd, t, q)) })
	}
}

// bindAtSnapshot binds a query to the definitions that go with the rows that it
// will read.
func bindAtSnapshot(cmd *command, q *syntax.Query, lent Lent) *bind.Query {
	check(cmd.Use(cmd.tables.Txn.Snapshot()))
	defer cmd.edit()
	env := cmd.bind
	env.Variables = lent.Variables
	bound := must(bind.Statement(&env, q, lent.Types))
	for _, output := range bound.Outputs {
		if t := output.Type; bound.Rebind != nil && t.Schema != "" && must(cmd.TypeByOID(t.OID)) == nil {
			check(sqlerr.New(sqlerr.UndefinedObject, `type "%s" of column "%s" has been dropped since`, t.Name, output.Name).
				WithHint("Cast the column to text."))
		}
	}
	return bound
}

// setOutputs gives t a column for each output of a query.
func setOutputs(t *catalog.Table, q *bind.Query, names []string) {
	if len(names) > len(q.Outputs) {
		sqlerr.Refuse(sqlerr.SyntaxError, "too many column names were specified")
	}
	t.Columns = nil
	for i, output := range q.Outputs {
		if i < len(names) {
			output.Name = names[i]
		}
		appendColumn(t, output.Name, output.Type)
	}
}

// fillFrom stores the result of a query in an empty table.
func fillFrom(cmd *command, t *catalog.Table, q *bind.Query) (count int64) {
	builder := must(cmd.tables.Builder(t))
	rows := must(exec.Prepare(q, cmd.env.Plan).Start(cmd.ctx, cmd.env.Exec, cmd.env.Lent.Values))
	defer rows.Close()
	for ; must(rows.Next(cmd.ctx)); count++ {
		check(builder.Add(cmd.ctx, rows.Row()))
	}
	return count
}
