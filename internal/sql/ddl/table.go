package ddl

import (
	"fmt"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

func newTable(cmd *command, kind catalog.Kind, s *syntax.CreateTable) *catalog.Table {
	t := newRelation(cmd, kind, s.Name, s.Temporary, s.IfNotExists)
	if t == nil {
		return nil
	}
	if s.OnCommit != syntax.PreserveRows && !t.Temporary {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables")
	}
	if s.Unlogged && t.Temporary {
		refuseAt(s.Name, sqlerr.InvalidTableDefinition, "only temporary relations may be created in temporary schemas")
	}
	if s.Unlogged && s.Partitioning != nil {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "partitioned tables cannot be unlogged")
	}
	t.Unlogged = s.Unlogged
	t.OnCommit = s.OnCommit
	t.Options = setParameters(parametersOf(kind, s.Partitioning != nil, s.Options), nil, withoutOIDs(s.Options))
	return t
}

func createTable(cmd *command, s *syntax.CreateTable) {
	t := newTable(cmd, catalog.Ordinary, s)
	if t == nil {
		return
	}
	a := cmd.create(t)
	var columns []*syntax.ColumnDef
	var constraints []*syntax.Constraint
	var sources []likeness
	var parent *catalog.Table
	if s.Parent != nil {
		parent = lockPartitioned(cmd, *s.Parent)
		columns = inheritedColumns(parent).columns()
	}
	for _, element := range s.Elements {
		switch e := element.(type) {
		case *syntax.ColumnDef:
			columns = append(columns, e)
			constraints = append(constraints, e.Constraints...)
		case *syntax.Constraint:
			constraints = append(constraints, e)
		case *syntax.Like:
			source := resolveLike(cmd, e)
			sources = append(sources, source)
			columns = append(columns, source.ownColumns(cmd)...)
		}
	}
	for _, def := range columns {
		a.addColumn(def)
	}
	for _, def := range columns { // which may read the ones after them
		a.setGenerated(a.t.Slot(def.Name), def.Generated)
	}
	a.partitionBy(s.Partitioning)
	for _, source := range sources {
		source.copyConstraints(a)
		source.copyIndexes(a)
		source.copyColumnComments(a)
	}
	a.addConstraints(constraints)
	if parent == nil {
		a.finish()
	} else {
		a.attachTo(parent, s.Bound)
	}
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
	var q *bind.Query
	if s.Materialized {
		q = cmd.storeQuery(t, s.Query)
		if readsTemporary(q) {
			sqlerr.Refuse(sqlerr.FeatureNotSupported, "materialized views must not use temporary tables or views")
		}
		t.Unpopulated = s.NoData
	}
	if !t.Unpopulated {
		q = bindAtSnapshot(cmd, s.Query, cmd.env.Arguments)
	}
	setOutputs(t, q, s.Columns)
	cmd.save(t)
	if !s.NoData {
		cmd.rows.add(func() { cmd.tag = fmt.Sprintf("SELECT %d", fillFrom(cmd, t, q)) })
	}
}

// bindAtSnapshot binds a query to the definitions that go with the rows that it
// will read.
func bindAtSnapshot(cmd *command, q *syntax.Query, args Arguments) *bind.Query {
	check(cmd.Use(cmd.tables.Txn.Snapshot()))
	defer cmd.edit()
	env := cmd.bind
	env.Variables = args.Variables
	bound := must(bind.Statement(&env, q, args.Types))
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
	cmd.env.workOn(t)
	for _, read := range q.StoredTables() {
		cmd.env.workOn(read)
	}
	builder := must(cmd.tables.Builder(t))
	rows := must(exec.Prepare(q, cmd.env.Plan).Start(cmd.ctx, cmd.env.Exec, cmd.env.Arguments.Values))
	defer rows.Close()
	for ; must(rows.Next(cmd.ctx)); count++ {
		check(builder.Add(cmd.ctx, rows.Row()))
	}
	return count
}

func createComposite(cmd *command, s *syntax.CreateComposite) {
	cmd.reserve(creationSchema(cmd, s.Name, false).ID, catalog.Types, s.Name.Name, false)
	t := newRelation(cmd, catalog.Composite, s.Name, false, false)
	for _, f := range s.Fields {
		c := appendColumn(t, f.Name, must(cmd.Names.Type(f.Type)))
		c.Collation = collationOf(f, c.Type)
	}
	cmd.save(t)
}
