package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// scope is what one query can see, and what its expressions have called for.
type scope struct {
	parent  *scope
	sources []*source
	// unreachable are FROM items of this query that may not be named from here.
	unreachable []*source
	common      []*commonName
	// standalone is set for an expression outside any query.
	standalone bool
	// subqueries counts the subqueries in its expressions that are being bound.
	subqueries int

	clause       string // where the expression being bound stands
	aggregates   []AggregateCall
	grouped      bool
	windows      []*Window
	namedWindows []*syntax.Window
	setCalls     []SetCall
	expands      bool // set-returning functions are allowed outside a select list
	mergeAction  ColumnID
	// repeatsOutputs is set while a key of ORDER BY or DISTINCT ON is bound.
	repeatsOutputs bool
}

// source is an item of FROM.
type source struct {
	name   string
	fields []field
	// row is how a resolved tree refers to its whole row.
	row syntax.ColumnKey
	// joined is set once a join has taken over its columns, after which they
	// can only be reached through its name.
	joined bool
	table  *catalog.Table // if it is a relation
	rel    Rel
	use    *Use
	// scalar is set for a function of one value, whose whole row is that value.
	scalar bool
	// present is NULL in rows where the source is missing, as after an outer
	// join. It is NoColumn when that cannot happen.
	present ColumnID
	// key is the key of the row, if it is a stored table's.
	key ColumnID
	// replaced, in RETURNING, is NULL unless the row took another's place.
	replaced ColumnID
	// past is set under AS OF SYSTEM TIME, where its rows need not be of the type that they are now.
	past bool
}

// field is a column under the name that a query knows it by.
type field struct {
	name   string
	column ColumnID
	// compute stands in for column where a write shows a view's computed column of a new row.
	compute func() *Expr
	typ     *types.Type
	// table and attnum name the column of a relation that it shows.
	table  catalog.ID
	attnum int
	use    *Use
	// key is how a resolved tree refers to it.
	key syntax.ColumnKey
	// unknown is the literal or parameter behind a field whose type is still open.
	unknown *Expr
	// position is that of the expression behind it, as in an [Expr].
	position int
}

func (f field) ref() *Expr {
	if f.compute != nil {
		return f.compute()
	}
	return NewRef(f.column, f.typ)
}

// written is ref, for errors that should point at the field's definition.
func (f field) written() *Expr {
	ref := f.ref()
	ref.position = f.position
	return ref
}

func (s *scope) add(sources ...*source) { s.sources = append(s.sources, sources...) }

// owned returns the columns of the scope's own FROM items.
func (s *scope) owned() ColumnSet {
	var columns []ColumnID
	for _, src := range s.sources {
		columns = append(columns, src.present, src.key)
		for _, f := range src.fields {
			columns = append(columns, f.column)
		}
	}
	return SetOf(columns...)
}

func (b *binder) tableSource(t *catalog.Table, name string, row Row) *source {
	src := &source{name: name, table: t, fields: make([]field, 0, len(t.Columns))}
	for slot, c := range t.Columns {
		if !c.Dropped {
			src.fields = append(src.fields, field{
				name: c.Name, column: row.Column(slot), typ: c.Type, table: t.ID, attnum: slot + 1,
			})
		}
	}
	return src
}

// track records reads of the source's columns as a use of its table.
func (b *binder) track(src *source) *source {
	src.use = b.use(src.table, Select)
	if scan, ok := src.rel.(*Scan); ok && scan.Table == src.table {
		scan.Use = src.use
	}
	for i := range src.fields {
		src.fields[i].use = src.use
	}
	return src
}

// read returns a reference to a field.
func (b *binder) read(f field) *Expr {
	if f.use != nil {
		f.use.add(f.attnum - 1)
	}
	return f.ref()
}

func (b *binder) columnRef(s *scope, ref *syntax.ColumnRef) *Expr {
	if e := b.variable(s, ref, b.env.Variables); e != nil {
		return e
	}
	if ref.Star {
		if len(ref.Names) == 0 {
			panic(b.errorf(ref, sqlerr.SyntaxError, `syntax error at or near "*"`))
		}
		return b.namedRow(ref, b.findSource(s, ref, ref.Names))
	}
	if f, ok := b.findField(s, ref); ok {
		return b.read(f)
	}
	name := ref.Names[len(ref.Names)-1]
	if len(ref.Names) > 1 {
		src := b.findSource(s, ref, ref.Names[:len(ref.Names)-1])
		if e := b.systemColumn(src, name); e != nil {
			b.record.systemColumn(ref, src, name)
			return e
		}
		// A function of the whole row may be written as if it were a column.
		call, err := b.findFunction(&syntax.Call{Name: syntax.Name{Name: name}}, []*types.Type{b.rowType(src)})
		if err == nil && !src.scalar && call.Func.Aggregate == nil && call.Func.Set == nil {
			b.record.columnAsCall(ref, src, call)
			return b.apply(call, b.wholeRow(src))
		}
		panic(b.errorf(ref, sqlerr.UndefinedColumn, "column %s.%s does not exist", src.name, name))
	}
	for at := s; at != nil; at = at.parent {
		for _, src := range at.sources {
			if e := b.systemColumn(src, name); e != nil {
				b.record.systemColumn(ref, src, name)
				return e
			}
			if src.name == name {
				return b.namedRow(ref, src)
			}
		}
	}
	panic(b.errorf(ref, sqlerr.UndefinedColumn, `column "%s" does not exist`, name))
}

// findField resolves a column's name, from the innermost scope outwards.
func (b *binder) findField(s *scope, ref *syntax.ColumnRef) (field, bool) {
	if len(ref.Names) > 1 {
		src := b.findSource(s, ref, ref.Names[:len(ref.Names)-1])
		return b.matchField(ref, []*source{src}, true)
	}
	for at := s; at != nil; at = at.parent {
		if f, ok := b.matchField(ref, at.sources, false); ok {
			return f, true
		}
	}
	return field{}, false
}

func (b *binder) matchField(ref *syntax.ColumnRef, sources []*source, qualified bool) (match field, found bool) {
	name := ref.Names[len(ref.Names)-1]
	for _, src := range sources {
		if src.joined && !qualified {
			continue
		}
		for i := range src.fields {
			if src.fields[i].name != name {
				continue
			}
			if found {
				panic(b.errorf(ref, sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, name))
			}
			match = src.fields[i]
			found = true
			b.record.column(ref, match.key)
		}
	}
	return match, found
}

// findSource resolves the part of a reference that precedes the column's name.
func (b *binder) findSource(s *scope, ref *syntax.ColumnRef, path []string) *source {
	if len(path) > 3 {
		panic(b.errorf(ref, sqlerr.SyntaxError, "improper qualified name (too many dotted names): %s", strings.Join(ref.Names, ".")))
	}
	name := path[len(path)-1]
	named := func(src *source) bool {
		return src.name == name &&
			(len(path) == 1 || src.table != nil && src.table.Name == name && src.table.SchemaName == path[len(path)-2])
	}
	for at := s; at != nil; at = at.parent {
		if i := slices.IndexFunc(at.sources, named); i >= 0 {
			if slices.ContainsFunc(at.sources[i+1:], named) {
				panic(b.errorf(ref, sqlerr.AmbiguousAlias, `table reference "%s" is ambiguous`, name))
			}
			return at.sources[i]
		}
	}
	invalid := sqlerr.New(sqlerr.UndefinedTable, `invalid reference to FROM-clause entry for table "%s"`, name)
	for at := s; at != nil; at = at.parent {
		if slices.ContainsFunc(at.unreachable, named) {
			panic(b.refuse(ref, invalid.WithDetail(
				`There is an entry for table "%s", but it cannot be referenced from this part of the query.`, name)))
		}
		for _, src := range at.sources {
			if src.table != nil && src.table.Name == name && src.name != name {
				panic(b.refuse(ref, invalid.WithHint(`Perhaps you meant to reference the table alias "%s".`, src.name)))
			}
		}
	}
	panic(b.errorf(ref, sqlerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, name))
}

func (b *binder) namedRow(ref *syntax.ColumnRef, src *source) *Expr {
	b.record.wholeRow(ref, src)
	return b.wholeRow(src)
}

func (b *binder) wholeRow(src *source) *Expr {
	if src.scalar {
		return src.fields[0].ref()
	}
	return b.ifPresent(src, &Expr{Kind: MakeRow, Type: b.rowType(src), Args: mapSlice(src.fields, b.read)})
}

func (b *binder) rowType(src *source) *types.Type {
	if src.table != nil && src.table.RowType != 0 && !src.past {
		t, err := b.env.Catalog.TypeByOID(types.OID(src.table.RowType))
		b.check(nil, err)
		return t
	}
	return types.NewRecord(mapSlice(src.fields, func(f field) types.Field { return types.Field{Name: f.name, Type: f.typ} }))
}

func (b *binder) ifPresent(src *source, e *Expr) *Expr {
	if src.present == NoColumn {
		return e
	}
	return newCase(NewCondition(IsNull, b.ref(src.present)), NewConst(e.Type, types.Null), e)
}

// star returns the fields that * or t.* stands for.
func (b *binder) star(s *scope, ref *syntax.ColumnRef) []field {
	var fields []field
	if len(ref.Names) > 0 {
		fields = b.findSource(s, ref, ref.Names).fields
	} else if len(s.sources) == 0 {
		panic(b.errorf(ref, sqlerr.SyntaxError, "SELECT * with no tables specified is not valid"))
	} else {
		for _, src := range s.sources {
			if !src.joined {
				fields = append(fields, src.fields...)
			}
		}
	}
	b.record.star(ref, fields)
	return fields
}

// rename applies an alias to a source.
func (b *binder) rename(src *source, alias syntax.Alias) *source {
	src.name = cmp.Or(alias.Name, src.name)
	if len(alias.Columns) > len(src.fields) {
		panic(b.errorf(nil, sqlerr.InvalidColumnReference, `table "%s" has %d columns available but %d columns specified`,
			src.name, len(src.fields), len(alias.Columns)))
	}
	for i, name := range alias.Columns {
		src.fields[i].name = name
	}
	for _, renamed := range alias.Renamed {
		if i := indexOfKey(src.fields, renamed.Column); i >= 0 { // It may have been dropped.
			src.fields[i].name = renamed.Name
		}
	}
	return src
}

// checkNames refuses two FROM items of one name, unless they are different
// tables that their schemas tell apart.
func (b *binder) checkNames(old, added []*source) {
	if len(old)+len(added) > maxFromItems+1 { // the last join is a source too
		panic(b.errorf(nil, sqlerr.StatementTooComplex, "FROM has more than %d items", maxFromItems))
	}
	unaliased := func(src *source) bool { return src.table != nil && src.table.Name == src.name }
	for _, x := range added {
		if b.isResolved(x) {
			continue
		}
		for _, y := range old {
			if x.name != "" && x.name == y.name && (!unaliased(x) || !unaliased(y) || x.table.ID == y.table.ID) {
				panic(b.errorf(nil, sqlerr.DuplicateAlias, `table name "%s" specified more than once`, x.name))
			}
		}
	}
}
