package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

const (
	// maxParams is the most that the wire protocol can carry.
	maxParams = 65535
	// maxOutputs is the widest select list, as in PostgreSQL.
	maxOutputs = 1664
	// maxColumns bounds a statement once its views are expanded, since views
	// over views can double it at each level.
	maxColumns = 1 << 17
	// maxFromItems bounds one FROM clause, and maxExprParts one expression.
	maxFromItems = 1000
	maxExprParts = 1 << 22
	// maxExpandedParts bounds the expressions and queries that views and other definitions add to a statement.
	maxExpandedParts = 1 << 19
)

// The stack that the binder takes for each level of nesting. They also stand for the walks over the
// result that count nothing themselves.
const (
	exprStackBytes      = 1536
	statementStackBytes = 4 << 10
	joinStackBytes      = 1536
)

// Env is what names are resolved in.
type Env struct {
	Catalog   *catalog.Catalog
	Values    builtin.Env // for reading literals
	Routines  Routines    // or nil
	Variables Variables   // or nil
	Past      Past
	// LiftLiterals asks that literals become parameters where that changes no
	// meaning, so that one plan serves statements that differ only in them.
	LiftLiterals bool
	ForCursor    bool // asks for Query.Position
}

// Routines supplies the functions that users have defined.
type Routines interface {
	// Overloads returns those that a name reaches, to compete with the built-in ones.
	Overloads(name syntax.Name) ([]*builtin.Function, error)
	// BesidePast returns the same functions, for a statement that reads the past. They fail if they
	// come to read the present.
	BesidePast() Routines
	// InPast returns the functions of an earlier catalog, for a view that is read at its revision.
	// They fail as those of BesidePast do, and also if they, or those that they call, have changed since.
	InPast(then *catalog.Catalog, revision mvcc.Revision) Routines
}

// Command is the kind of a statement.
type Command string

// The commands, as their completion tags spell them.
const (
	Select Command = "SELECT"
	Insert Command = "INSERT"
	Update Command = "UPDATE"
	Delete Command = "DELETE"
	Merge  Command = "MERGE"
)

func (c Command) String() string { return string(c) }

// Query is a bound statement.
type Query struct {
	Command Command
	Rel     Rel
	Outputs []Output
	// Position, in the query of a cursor, holds the keys of the stored rows behind each row.
	Position ColumnID
	// ReturnsRows is false for a write without RETURNING.
	ReturnsRows bool
	// Writes and Locks tell whether any part of it writes or locks rows.
	Writes, Locks bool
	Params        []*types.Type
	// Lifted holds, for each parameter that was a literal, that literal's ordinal.
	Lifted  []int
	Columns []Column // by ColumnID
	Uses    []*Use
	// Bytes estimates the memory that it takes, together with one plan and one machine for that.
	Bytes int
	// Hierarchies are those of the partitioned tables that it reads at its snapshot.
	Hierarchies []*catalog.Hierarchy
	// Dependencies is what it took from the catalog, and Literals what its constants took from the session.
	Dependencies *catalog.Dependencies
	Literals     types.Recording
	// Rebind is set if the statement has AS OF SYSTEM TIME. What that means is known only when it
	// runs, so it must be bound again for each run. It is good only in its own session.
	Rebind func(params []types.Value) (*Query, error)
}

// StoredTables lists the relations that the statement uses, without the views that it goes through.
func (q *Query) StoredTables() (tables []*catalog.Table) {
	for _, use := range q.Uses {
		if use.Table.Kind != catalog.View {
			tables = append(tables, use.Table)
		}
	}
	return tables
}

// Output is a column of a statement's result.
type Output struct {
	Name   string
	Type   *types.Type
	Column ColumnID
	// Table and Attnum name the column that it shows unchanged, if any.
	Table  catalog.ID
	Attnum int
}

// Use is one way in which a statement touches a relation.
type Use struct {
	Table     *catalog.Table
	Privilege Command
	Slots     []int
	Through   *catalog.Table // the view whose owner needs the privilege, or nil

	views  []*catalog.Table // all that it lies in, outermost first
	ifRead bool             // the privilege is needed only if a column is read
}

// Statement binds a SELECT, VALUES, INSERT, UPDATE, DELETE or MERGE. The types
// of parameters that are nil, unknown or past the end of params are inferred.
func Statement(env *Env, stmt syntax.Statement, params []*types.Type) (*Query, error) {
	b := newBinder(env)
	var q *Query
	var err error
	dependencies := env.Catalog.Track(func() { q, err = b.bindStatement(stmt, params) })
	if err != nil {
		return nil, err
	}
	q.Dependencies = dependencies
	if b.readsPast {
		q.Rebind = rebinder(*env, stmt, q)
	}
	return q, nil
}

func (b *binder) bindStatement(stmt syntax.Statement, params []*types.Type) (_ *Query, err error) {
	defer sqlerr.Catch(&err)
	b.lifting = b.env.LiftLiterals
	b.takesParams = !b.env.LiftLiterals
	b.grow(len(params) * paramBytes)
	for _, t := range params {
		if t == nil {
			t = types.Unknown
		}
		if t.Schema != "" { // The plan depends on the type, as it is now.
			current, err := b.env.Catalog.TypeByOID(t.OID)
			b.check(nil, err)
			if current != nil && t.Mod == types.NoMod {
				t = current
			}
		}
		b.query.Params = append(b.query.Params, t)
	}
	b.top = stmt
	result := b.statement(stmt, nil)
	b.unknownsAsText(result)
	b.query.Command, b.query.ReturnsRows = describe(stmt)
	return b.finish(result), nil
}

// binder holds what is known of one statement so far.
type binder struct {
	env   *Env
	query *Query
	top   syntax.Statement
	// literalEnv is env.Values, but notes in the query what it is asked.
	literalEnv types.Env

	task          *cpu.Task
	parts         int // of all expressions, with those that shorthand repeats
	expandedParts int // counts towards maxExpandedParts
	takesParams   bool
	lifting       bool
	// needsConstants is set once the statement names a table whose indexes it can only match by its constants.
	needsConstants bool
	// views is the chain of views being expanded, outermost first.
	views []*catalog.Table
	// expanded lists the views that have been bound, each after those that it reads.
	expanded []expandedView
	// stored counts the stored trees being bound, whose positions and literals
	// belong to another text.
	stored int
	// record is set while the text of a new definition is bound, and neverRuns if the result will only be looked at.
	record    *recorder
	neverRuns bool
	// opaqueViews is set if views only lend their columns. To expand them for each new definition would make
	// a chain of views take quadratic time.
	opaqueViews bool

	// asOf is the revision that scans read, or 0 for the statement's snapshot. readsPast is set once
	// any has been named, and arguments holds the values of the parameters if they are known.
	asOf      mvcc.Revision
	readsPast bool
	arguments []types.Value
	// inMoment is set while the expression after AS OF SYSTEM TIME is bound.
	inMoment bool
}

// result is a bound query and the names of its columns.
type result struct {
	rel    Rel
	fields []field
}

func (r result) columns() []ColumnID {
	return mapSlice(r.fields, func(f field) ColumnID { return f.column })
}

func (r result) branch() Branch { return Branch{r.rel, r.columns()} }

func newBinder(env *Env) *binder {
	query := &Query{Columns: make([]Column, 1, 16), Bytes: queryBytes}
	return &binder{env: env, query: query, task: env.Values.Task(), literalEnv: query.Literals.Record(env.Values)}
}

func describe(stmt syntax.Statement) (command Command, returnsRows bool) {
	switch stmt.(type) {
	case *syntax.Insert:
		command = Insert
	case *syntax.Update:
		command = Update
	case *syntax.Delete:
		command = Delete
	case *syntax.Merge:
		command = Merge
	default:
		return Select, true
	}
	return command, syntax.ReturningOf(stmt) != nil
}

func (b *binder) statement(stmt syntax.Statement, outer *scope) result {
	b.task.Descend(statementStackBytes)
	defer b.task.Ascend(statementStackBytes)
	b.countExpanded()
	columnsBefore := len(b.query.Columns)
	r := b.statementBody(stmt, outer)
	b.countNested(columnsBefore)
	return r
}

func (b *binder) statementBody(stmt syntax.Statement, outer *scope) result {
	topLevel := stmt == b.top
	switch s := stmt.(type) {
	case *syntax.Query:
		return b.with(s.With, outer, topLevel, func(outer *scope) result { return b.queryBody(s, outer) })
	case *syntax.Insert:
		return b.with(s.With, outer, topLevel, func(outer *scope) result { return b.insert(withTargetNames(b, s, s.Table), outer) })
	case *syntax.Update:
		return b.with(s.With, outer, topLevel, func(outer *scope) result { return b.update(withTargetNames(b, s, s.Table), outer) })
	case *syntax.Delete:
		return b.with(s.With, outer, topLevel, func(outer *scope) result { return b.delete(s, outer) })
	case *syntax.Merge:
		return b.with(s.With, outer, topLevel, func(outer *scope) result { return b.merge(withTargetNames(b, s, s.Table), outer) })
	}
	panic(b.refuse(stmt, sqlerr.Unsupported("this statement as a query")))
}

func (b *binder) finish(r result) *Query {
	q := b.query
	q.Rel = r.rel
	if b.env.ForCursor {
		b.addPosition()
	}
	q.Outputs = mapSlice(r.fields, func(f field) Output {
		return Output{Name: f.name, Type: f.typ, Column: f.column, Table: f.table, Attnum: f.attnum}
	})
	q.Uses = slices.DeleteFunc(q.Uses, func(u *Use) bool { return u.ifRead && len(u.Slots) == 0 })
	for i, t := range q.Params {
		if !t.IsUnknown() {
			continue
		}
		if !b.env.LiftLiterals {
			panic(b.errorf(nil, sqlerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1))
		}
		q.Params[i] = types.Text
	}
	return q
}

func (b *binder) newColumn(name string, t *types.Type) ColumnID {
	b.task.Poll()
	if len(b.query.Columns) >= maxColumns {
		panic(b.errorf(nil, sqlerr.StatementTooComplex, "statement has more than %d columns in all", maxColumns))
	}
	b.grow(columnBytes)
	b.query.Columns = append(b.query.Columns, Column{Name: name, Type: t})
	return ColumnID(len(b.query.Columns) - 1)
}

func (b *binder) newRow(t *catalog.Table, alias string) Row {
	row := Row{First: ColumnID(len(b.query.Columns)), Len: len(t.Columns)}
	for _, c := range t.Columns {
		b.query.Columns[b.newColumn(c.Name, c.Type)].Relation = alias
	}
	return row
}

func (b *binder) ref(c ColumnID) *Expr { return NewRef(c, b.query.Columns[c].Type) }

func (b *binder) use(t *catalog.Table, privilege Command) *Use {
	use := &Use{Table: t, Privilege: privilege}
	if len(b.views) > 0 && b.asOf == 0 { // In the past, a view reads with the privileges of the current user: see RoleThrough.
		use.Through = b.views[len(b.views)-1]
		use.views = slices.Clone(b.views)
	}
	b.grow(useBytes + len(use.views)*pointerBytes)
	b.query.Uses = append(b.query.Uses, use)
	return use
}

func (u *Use) add(slot int) {
	if !slices.Contains(u.Slots, slot) {
		u.Slots = append(u.Slots, slot)
	}
}

// inStoredTree marks the binding of a view, default or index, until the returned function is called.
func (b *binder) inStoredTree() (leave func()) {
	record := b.record
	b.record = nil
	b.stored++
	return func() {
		b.stored--
		b.record = record
	}
}

// countExpanded counts one part of a stored tree. A short statement can expand to any number of them.
func (b *binder) countExpanded() {
	if b.stored == 0 {
		return
	}
	b.expandedParts++
	if b.expandedParts > maxExpandedParts {
		panic(b.errorf(nil, sqlerr.StatementTooComplex, "statement has more than %d parts once its views are expanded", maxExpandedParts))
	}
}

// refuse returns what to panic with to fail with err at a node, which may be nil.
func (b *binder) refuse(at syntax.Node, err error) sqlerr.Refusal {
	if at == nil || b.stored > 0 {
		return sqlerr.Refusal{Err: err}
	}
	return sqlerr.Refusal{Err: sqlerr.At(err, at.Pos())}
}

func (b *binder) errorf(at syntax.Node, code sqlerr.Code, format string, args ...any) sqlerr.Refusal {
	return b.refuse(at, sqlerr.New(code, format, args...))
}

func (b *binder) check(at syntax.Node, err error) {
	if err != nil {
		panic(b.refuse(at, err))
	}
}
