package ddl

import (
	"errors"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/terse"
	"github.com/quoratedb/quorate/internal/txn"
)

func (r *runner) newTable(kind catalog.Kind, s *syntax.CreateTable) *catalog.Table {
	t := r.newRelation(kind, s.Name, s.Temporary, s.IfNotExists)
	if t == nil {
		return nil
	}
	if s.OnCommit != syntax.PreserveRows && !t.Temporary {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables")
	}
	t.Unlogged, t.OnCommit, t.Options = s.Unlogged, s.OnCommit, withOptions(nil, s.Options)
	return t
}

func (r *runner) createTable(s *syntax.CreateTable) {
	t := r.newTable(catalog.Ordinary, s)
	if t == nil {
		return
	}
	a := r.create(t)
	var columns []*syntax.ColumnDef
	var constraints, copied []*syntax.Constraint
	var indexes []*syntax.CreateIndex
	var parent *catalog.Table
	if s.Parent != nil {
		parent = r.partitioned(*s.Parent)
		r.pinCopies(parent)
		columns = likeness{parent, map[string]bool{"defaults": true, "counters": true, "generated": true}}.columns()
	}
	for _, element := range s.Elements {
		switch e := element.(type) {
		case *syntax.ColumnDef:
			columns, constraints = append(columns, e), append(constraints, e.Constraints...)
		case *syntax.Constraint:
			constraints = append(constraints, e)
		case *syntax.Like:
			source := likeness{must(r.Relation(e.Source)), e.Including}
			r.pinCopies(source.Table)
			check(r.Check(source.Table, terse.If(source.Kind == catalog.Composite, "USAGE", "SELECT")))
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
	for _, def := range copied {
		a.addConstraint(def)
	}
	a.addConstraints(constraints)
	for _, index := range indexes {
		a.addIndex(index)
	}
	a.partitionBy(s.Partitioning)
	a.finish()
	if parent != nil {
		r.attach(parent, t.ID, s.Bound)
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

// createTableAs returns the number of rows, and whether the query was run.
func (r *runner) createTableAs(s *syntax.CreateTableAs) (rows int64, filled bool) {
	t := r.newTable(terse.If(s.Materialized, catalog.MaterializedView, catalog.Ordinary), &s.CreateTable)
	if t == nil {
		return 0, false
	}
	if s.Materialized {
		r.storeQuery(t, s.Query)
		t.Unpopulated = s.NoData
	}
	q := r.bindAtSnapshot(s.Query, r.env.Lent)
	setOutputs(t, q, s.Columns)
	r.save(t)
	if s.NoData {
		return 0, false
	}
	return r.fillFrom(t, q), true
}

// bindAtSnapshot binds a query to the definitions that go with the rows that it
// will read.
func (r *runner) bindAtSnapshot(q *syntax.Query, lent Lent) *bind.Query {
	check(r.Use(r.tables.Txn.Snapshot()))
	defer r.edit()
	env := r.bind
	env.Variables = lent.Variables
	bound := must(bind.Statement(&env, q, lent.Types))
	for _, output := range bound.Outputs {
		if t := output.Type; bound.Rebind != nil && t.Schema != "" && must(r.TypeByOID(t.OID)) == nil {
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
func (r *runner) fillFrom(t *catalog.Table, q *bind.Query) (count int64) {
	builder := must(r.tables.Builder(t))
	rows := must(exec.Prepare(q, r.env.Plan).Start(r.ctx, r.env.Exec, r.env.Lent.Values))
	defer rows.Close()
	for ; must(rows.Next(r.ctx)); count++ {
		check(builder.Add(r.ctx, rows.Row()))
	}
	return count
}

func (r *runner) truncate(s *syntax.Truncate) {
	var ids []catalog.ID
	for _, named := range s.Tables {
		t := r.needing("TRUNCATE").relation(named.Name, txn.AccessExclusive, catalog.Ordinary)
		if named.Only && t.Partitioning != nil {
			check(sqlerr.New(sqlerr.WrongObjectType, "cannot truncate only a partitioned table").
				WithHint("Do not specify the ONLY keyword, or use TRUNCATE ONLY on the partitions directly."))
		}
		if !slices.Contains(ids, t.ID) {
			ids = append(ids, t.ID)
		}
	}
	for i := 0; i < len(ids); i++ {
		parent := must(r.TableByID(ids[i]))
		for _, m := range parent.Partitions() {
			if !slices.Contains(ids, m.ID) {
				ids = append(ids, lock[*catalog.Table](r, m.ID, txn.AccessExclusive).ID)
			}
		}
		for _, id := range parent.ReferencedBy {
			if slices.Contains(ids, id) {
				continue
			}
			child := lock[*catalog.Table](r, id, txn.AccessExclusive)
			if child.Partition != nil && slices.Contains(ids, child.Partition.Parent) {
				continue
			}
			if !s.Cascade {
				check(sqlerr.New(sqlerr.FeatureNotSupported, "cannot truncate a table referenced in a foreign key constraint").
					WithDetail(`Table "%s" references "%s".`, child.Name, parent.Name).
					WithHint(`Truncate table "%s" at the same time, or use TRUNCATE ... CASCADE.`, child.Name))
			}
			check(r.Check(child, "TRUNCATE"))
			r.notice(sqlerr.SuccessfulCompletion, `truncate cascades to table "%s"`, child.Name)
			ids = append(ids, id)
		}
	}
	for _, id := range ids {
		check(r.tables.BeforeTruncate(r.ctx, must(r.TableByID(id))))
	}
	r.edit() // triggers may have run
	for _, id := range ids {
		a := r.alter(id)
		r.refuseDeferred(a.t, "TRUNCATE")
		a.empty()
		if s.RestartIdentity {
			for _, owned := range r.ownedSequences(id) {
				check(r.CheckOwner(owned))
				r.changeSequence(lock[*catalog.Table](r, owned.ID, txn.AccessExclusive), syntax.SequenceOptions{Restart: true})
			}
		}
	}
	check(r.tables.FinishStatement(r.ctx))
}

var lockModes = map[string]txn.Mode{
	"access share": txn.AccessShare, "row share": txn.RowShare, "row exclusive": txn.RowExclusive,
	"share update exclusive": txn.ShareUpdateExclusive, "share": txn.Share,
	"share row exclusive": txn.ShareRowExclusive, "exclusive": txn.Exclusive, "access exclusive": txn.AccessExclusive,
}

func (r *runner) lockTables(s *syntax.LockTable) {
	if !r.env.InBlock {
		sqlerr.Refuse(sqlerr.NoActiveSQLTransaction, "LOCK TABLE can only be used in transaction blocks")
	}
	allowed := r.needing(lockPrivileges(lockModes[s.Mode])...)
	for _, name := range s.Tables {
		var l located
		err := try(func() { l = allowed.locateRelation(name, lockModes[s.Mode], terse.If(s.NoWait, txn.NoWait, txn.Block)) })
		if errors.Is(err, txn.ErrLockNotAvailable) {
			sqlerr.Refuse(sqlerr.LockNotAvailable, `could not obtain lock on relation "%s"`, name)
		}
		check(err)
		if l.holder == nil {
			sqlerr.Refuse(sqlerr.UndefinedTable, `relation "%s" does not exist`, name)
		}
		if kind, _ := l.relation(); kind != syntax.TableObject && kind != syntax.ViewObject {
			sqlerr.Refuse(sqlerr.WrongObjectType, `cannot lock relation "%s"`, name)
		}
		for _, m := range l.table().Descendants() {
			check(r.Lock(r.ctx, m.ID, lockModes[s.Mode], terse.If(s.NoWait, txn.NoWait, txn.Block)))
		}
	}
}

// maintain has little to do: the store collects its own garbage, and indexes
// do not decay.
func (r *runner) maintain(s *syntax.Maintain) {
	if s.Command == "VACUUM" {
		r.refuseInBlock(s.Command)
	}
	snapshot := r.tables.Txn.Snapshot()
	check(r.Use(snapshot))
	var objects []catalog.Descriptor
	if s.Command == "CHECKPOINT" && !r.IsSuperuser() {
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, "permission denied to execute CHECKPOINT command")
	}
	for _, named := range s.Relations {
		d := must(r.Holder(must(r.RelationID(named.Name))))
		if t, ok := d.(*catalog.Table); ok {
			for _, column := range named.Columns {
				slotOf(t, column.Name)
			}
			if s.Command == "REINDEX" {
				check(r.Check(t, "MAINTAIN"))
			}
		}
		objects = append(objects, d)
	}
	if !s.Analyze || r.env.Plan.Statistics == nil {
		return
	}
	if s.Relations == nil {
		objects = must(r.Everything())
	}
	for _, d := range objects {
		if t, ok := d.(*catalog.Table); ok && t.Stored() && (r.Allows(r.User, t, "MAINTAIN") || r.HasRightsOf(r.User, catalog.DatabaseOwner)) {
			check(r.env.Plan.Statistics.Analyze(r.ctx, snapshot, t))
		}
	}
}
