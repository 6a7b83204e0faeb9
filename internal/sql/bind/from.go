package bind

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// item is a bound FROM item. The last of its sources has all of its columns.
type item struct {
	rel     Rel
	sources []*source
}

func itemOf(src *source) item { return item{src.rel, []*source{src}} }

// from binds a FROM list, and adds its sources to the scope.
func (b *binder) from(s *scope, list []syntax.TableExpr) Rel {
	// The items become a chain of joins, with the first at the bottom.
	chainBytes := min(len(list), maxFromItems) * joinStackBytes
	b.task.Descend(chainBytes)
	defer b.task.Ascend(chainBytes)
	columnsBefore := len(b.query.Columns)
	var rel Rel
	for _, written := range list {
		next := b.fromItem(s, written)
		b.checkNames(s.sources, next.sources)
		s.add(next.sources...)
		if rel == nil {
			rel = next.rel
		} else {
			rel = &Join{Left: rel, Right: next.rel}
			b.countNested(columnsBefore)
		}
	}
	if rel == nil {
		return OneRow()
	}
	return rel
}

// fromItem binds one item. The sources in s are those to its left, which only a
// LATERAL item may read.
func (b *binder) fromItem(s *scope, written syntax.TableExpr) item {
	switch t := written.(type) {
	case *syntax.Table:
		return itemOf(b.table(s, t))
	case *syntax.DerivedTable:
		outer := s
		if !t.Lateral {
			outer = &scope{parent: s.parent, unreachable: s.sources}
		}
		r := b.unknownsAsText(b.statement(t.Query, outer))
		src := &source{fields: r.fields, rel: r.rel}
		return itemOf(b.rename(src.identify(t.Alias.Number), t.Alias))
	case *syntax.FunctionTable:
		return itemOf(b.functionTable(s, t))
	}
	return b.join(s, written.(*syntax.Join))
}

func (b *binder) table(s *scope, written *syntax.Table) *source {
	if src := b.commonSource(s, written.Name); src != nil {
		if written.AsOf != nil {
			panic(b.errorf(written.AsOf, sqlerr.WrongObjectType, "%s cannot be applied to a WITH query", asOfClause))
		}
		if written.Sample != nil {
			b.sample(src, written.Sample) // which refuses it
		}
		return b.rename(src.identify(written.Alias.Number), written.Alias)
	}
	if written.AsOf != nil {
		defer b.enterPast(written.AsOf)()
	}
	if src := b.transitionTable(written); src != nil {
		return src
	}
	t := b.relation(written)
	var src *source
	switch {
	case t.Kind == catalog.View && b.opaqueViews:
		row := b.newRow(t, t.Name)
		src = b.tableSource(t, t.Name, row)
		src.rel = &Feed{Row: row}
	case t.Kind == catalog.View:
		src = b.view(t)
	case t.Kind == catalog.Composite:
		panic(b.errorf(written, sqlerr.WrongObjectType, `cannot open relation "%s"`, t.Name))
	case t.Unpopulated && !b.neverRuns:
		panic(b.refuse(nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `materialized view "%s" has not been populated`, t.Name).
			WithHint("Use the REFRESH MATERIALIZED VIEW command.")))
	default:
		src = b.scan(t, cmp.Or(written.Alias.Name, t.Name))
		if !written.Only {
			b.expandHierarchy(src.rel.(*Scan))
		}
	}
	src.past = written.AsOf != nil
	b.track(src)
	if written.Sample != nil {
		b.sample(src, written.Sample)
	}
	b.record.columnAliases(&written.Alias, src)
	return b.rename(src.identify(written.Alias.Number), written.Alias)
}

func (b *binder) relation(written *syntax.Table) *catalog.Table {
	t, err := b.env.Catalog.Names.Relation(written.Name)
	b.check(written, err)
	b.record.relation(written, t)
	return t
}

// Computed reports whether the rows come from the session, not from storage.
func (r *Scan) Computed() bool {
	return r.Table.Kind == catalog.Virtual || r.Table.Kind == catalog.SequenceKind
}

func (b *binder) scan(t *catalog.Table, alias string) *source {
	scan := &Scan{Table: t, Alias: alias, Row: b.newRow(t, alias), AsOf: b.asOf}
	if !scan.Computed() || t.Writable() {
		scan.Key = b.newColumn("row key", types.Bytea)
	}
	for c := scan.Row.First; int(c) < len(b.query.Columns); c++ {
		b.query.Columns[c].Scan = scan
	}
	for _, index := range t.Indexes {
		if index.Readable() || scan.Computed() {
			scan.Indexes = append(scan.Indexes, b.index(t, index, scan.Row))
		}
	}
	src := b.tableSource(t, alias, scan.Row)
	src.rel = scan
	src.key = scan.Key
	return src
}

// index binds the keys and the predicate of an index to a row of its table.
func (b *binder) index(t *catalog.Table, index *catalog.Index, row Row) *Index {
	// These expressions are only matched with the statement's, so they may call any function.
	asOf := b.asOf
	b.asOf = 0
	defer func() { b.asOf = asOf }()
	stored := func(e *catalog.Expr) *Expr {
		defer b.inStoredTree()()
		b.needsConstants = true
		return b.exprIn(&scope{sources: []*source{b.ownRow(t, t.Name, row)}}, "index expressions", e.Tree)
	}
	b.addParts(len(index.Keys))
	bound := &Index{Index: index, Exprs: mapSlice(index.Keys, func(k catalog.IndexKey) *Expr {
		if k.Expr != nil {
			return b.unknownAsText(stored(k.Expr))
		}
		return b.ref(row.Column(k.Column))
	})}
	if index.Where != nil {
		bound.Predicate = b.require(stored(index.Where), types.Bool, whereClause).Terms(And)
	}
	return bound
}

// view binds a view's query in place of its name.
func (b *binder) view(t *catalog.Table) *source {
	if slices.ContainsFunc(b.views, func(v *catalog.Table) bool { return v.ID == t.ID }) {
		panic(b.errorf(nil, sqlerr.InvalidObjectDefinition, `infinite recursion detected in rules for relation "%s"`, t.Name))
	}
	defer b.inStoredTree()()
	b.views = append(b.views, t)
	r := b.unknownsAsText(b.statement(t.Query.Tree, nil))
	b.views = b.views[:len(b.views)-1]

	targets := make([]target, len(t.Columns))
	for i, c := range t.Columns {
		targets[i] = target{expr: b.assign(r.fields[i].ref(), c.Type, c.Name), origin: field{name: c.Name, table: t.ID, attnum: i + 1}}
	}
	if t.HasOption("security_barrier") { // No condition is pushed past an OFFSET, so none sees a hidden row.
		r.rel = &Limit{Input: r.rel, Offset: newInt(types.Int8, 0)}
	}
	r = b.project(r.rel, targets)
	b.expanded = append(b.expanded, expandedView{t, r.rel})
	return &source{name: t.Name, table: t, fields: r.fields, rel: r.rel}
}

func (b *binder) functionTable(s *scope, t *syntax.FunctionTable) *source {
	functions := splitUnnest(t.Functions)
	node := &ProjectSet{Input: OneRow()}
	src := &source{row: wholeRowKey(t.Alias.Number, 0)}
	var spread []Definition
	for part, f := range functions {
		call := b.tableFunction(s, f)
		name := outputName(f.Call, call)
		src.name = cmp.Or(src.name, name)
		if len(functions) == 1 {
			name = cmp.Or(t.Alias.Name, name)
		}
		fields := b.setFields(name, call)
		node.Calls = append(node.Calls, SetCall{call, result{fields: fields}.columns()})

		var rowType *types.Type
		if len(fields) == 1 && len(fields[0].typ.Base().Fields) > 0 {
			row := fields[0].ref()
			if isComposite(row.Type.Base()) {
				rowType = row.Type.Base()
			}
			fields = nil
			for _, value := range fieldsOf(row) {
				column := b.newField(value.Name, value.Type)
				fields = append(fields, column)
				spread = append(spread, Definition{column.column, value})
			}
		} else {
			src.scalar = len(functions) == 1 && len(fields) == 1 && !t.Ordinality
		}
		b.identifyResults(fields, f, rowType, syntax.ColumnKey{Item: t.Alias.Number, Part: part})
		b.record.tableFunction(src, &functions[part], rowType, fields)
		src.fields = append(src.fields, fields...)
	}
	if t.Ordinality {
		f := b.newField("ordinality", types.Int8)
		f.key = syntax.ColumnKey{Item: t.Alias.Number, Part: len(functions)}
		node.Ordinality = f.column
		src.fields = append(src.fields, f)
	}
	src.rel = Projected(node, spread)
	for _, f := range b.rename(src, t.Alias).fields {
		b.query.Columns[f.column].Name = f.name
	}
	if b.record != nil {
		b.record.annotate(func() {
			t.Functions = functions
			t.Alias.Name = cmp.Or(src.name, "unnamed_function")
		})
		b.record.columnAliases(&t.Alias, src)
	}
	return src
}

// splitUnnest reads unnest(a, b) as ROWS FROM (unnest(a), unnest(b)). That is a form of SQL's
// grammar and not a function, so it has no schema.
func splitUnnest(functions []syntax.TableFunction) []syntax.TableFunction {
	var split []syntax.TableFunction
	for _, f := range functions {
		call, ok := f.Call.(*syntax.Call)
		if !ok || call.Callee.Declared != nil || call.Name.Schema != "" || call.Name.Name != "unnest" || len(call.Args) < 2 {
			split = append(split, f)
			continue
		}
		for _, arg := range call.Args {
			one := *call
			one.Args = []syntax.Expr{arg}
			split = append(split, syntax.TableFunction{Call: &one})
		}
	}
	return split
}

func (b *binder) tableFunction(s *scope, f syntax.TableFunction) *Expr {
	s.clause = functionsClause
	defer func() { s.clause = "" }()
	var call *Expr
	if written, ok := f.Call.(*syntax.Call); ok {
		if call = b.resolve(s, written); call.Kind == Call && call.Call.Func.Aggregate != nil {
			panic(b.errorf(written, sqlerr.GroupingError, "aggregate functions are not allowed in %s", functionsClause))
		}
		if isWindowFunction(call) {
			b.windowFunction(s, written, call) // which refuses it, in one way or another
		}
		b.checkPlainCall(written)
	} else {
		call = b.unknownAsText(b.expr(s, f.Call))
	}

	open := call.Type.Is(types.Record) && (len(call.Type.Fields) == 0 || f.Columns != nil) && (call.Kind != Call || len(call.Call.Func.Columns) == 0)
	switch {
	case open && f.Columns == nil:
		panic(b.errorf(f.Call, sqlerr.SyntaxError, `a column definition list is required for functions returning "record"`))
	case !open && f.Columns != nil:
		panic(b.errorf(f.Columns[0], sqlerr.SyntaxError, `a column definition list is only allowed for functions returning "record"`))
	case !open:
		return call
	case call.Kind != Call:
		panic(b.refuse(f.Call, sqlerr.Unsupported("a column definition list for an expression")))
	}
	// The function learns from its call which record it is to return.
	shaped := *call.Call
	shaped.Result = types.NewRecord(mapSlice(f.Columns, func(c syntax.TypedName) types.Field {
		return types.Field{Name: c.Name, Type: b.resolveType(c.Type)}
	}))
	if known := call.Type.Fields; known != nil && !slices.EqualFunc(known, shaped.Result.Fields, func(a, b types.Field) bool { return a.Type.Is(b.Type) }) {
		panic(b.errorf(nil, sqlerr.DatatypeMismatch, "function return row and query-specified return row do not match"))
	}
	call.Call = &shaped
	call.Type = shaped.Result
	return call
}
