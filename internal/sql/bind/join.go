package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func (b *binder) join(s *scope, j *syntax.Join) item {
	b.task.Descend(joinStackBytes)
	defer b.task.Ascend(joinStackBytes)
	columnsBefore := len(b.query.Columns)
	left := b.fromItem(s, j.Left)
	before := len(s.sources)
	s.add(left.sources...)
	right := b.fromItem(s, j.Right)
	s.sources = s.sources[:before]
	b.countNested(columnsBefore)
	b.checkNames(left.sources, right.sources)
	keepsLeft := j.Kind == syntax.LeftJoin || j.Kind == syntax.FullJoin
	keepsRight := j.Kind == syntax.RightJoin || j.Kind == syntax.FullJoin
	if keepsRight {
		b.forbidLateral(j, left, right)
	}

	sources := slices.Concat(left.sources, right.sources)
	m := b.mergeColumns(j, left.fields(), right.fields())
	if j.On != nil {
		m.conditions = b.condition(&scope{parent: s.parent, sources: sources, unreachable: s.sources}, joinClause, j.On).Terms(And)
	}
	if keepsLeft {
		right = b.nullable(right)
	}
	if keepsRight {
		left = b.nullable(left)
	}
	node := &Join{Left: left.rel, Right: right.rel, Conditions: m.conditions}
	switch j.Kind {
	case syntax.LeftJoin:
		node.Kind = LeftJoin
	case syntax.RightJoin:
		node.Kind = LeftJoin
		node.Left = right.rel
		node.Right = left.rel
	case syntax.FullJoin:
		node.Kind = FullJoin
	}

	merged := b.project(node, m.merged)
	whole := &source{fields: slices.Concat(merged.fields, m.others)}
	if j.Alias.Name != "" {
		whole.rel = merged.rel
		whole.row = wholeRowKey(j.Alias.Number, 0)
		b.record.columnAliases(&j.Alias, whole)
		return itemOf(b.rename(whole, j.Alias))
	}
	// An inner join without an alias was only a source for its columns, which this one now offers.
	sources = slices.DeleteFunc(sources, func(src *source) bool { return src.name == "" && src.rel == nil })
	if j.UsingAlias != "" {
		alias := &source{name: j.UsingAlias, fields: merged.fields, row: wholeRowKey(j.Alias.Number, syntax.UsingRow)}
		b.checkNames(sources, []*source{alias})
		sources = append(sources, alias)
	}
	for _, src := range sources {
		src.joined = true
	}
	return item{merged.rel, append(sources, whole)}
}

func (b *binder) forbidLateral(j *syntax.Join, left, right item) {
	read := ShapeOf(right.rel).Free.Intersect(ShapeOf(left.rel).Defined)
	for _, src := range left.sources {
		if slices.ContainsFunc(src.fields, func(f field) bool { return read.Has(f.column) }) {
			panic(b.refuse(j.Right, sqlerr.New(sqlerr.InvalidColumnReference, `invalid reference to FROM-clause entry for table "%s"`, src.name).
				WithDetail("The combining JOIN type must be INNER or LEFT for a LATERAL reference.")))
		}
	}
}

func (it item) fields() []field { return it.sources[len(it.sources)-1].fields }

// nullable prepares an item for the side of an outer join that can be missing:
// each source needs a column that is NULL just then.
func (b *binder) nullable(it item) item {
	var marker ColumnID
	for _, src := range it.sources {
		scan, isScan := src.rel.(*Scan)
		switch {
		case src.present != NoColumn || src.name == "":
		case isScan && !scan.Computed():
			src.present = scan.Key
		default:
			if marker == NoColumn {
				it.rel, marker = b.mark(it.rel)
			}
			src.present = marker
		}
	}
	return it
}

// mark adds a column that is never NULL.
func (b *binder) mark(r Rel) (Rel, ColumnID) {
	marker := b.newColumn("present", types.Bool)
	return Projected(r, []Definition{{marker, NewBool(true)}}), marker
}

// merging is what USING or NATURAL makes of the columns of a join.
type merging struct {
	conditions []*Expr
	merged     []target
	others     []field
}

func (b *binder) mergeColumns(j *syntax.Join, left, right []field) merging {
	names := j.Using
	if j.Natural {
		names = commonNames(left, right)
	}
	var m merging
	var pairs []syntax.UsingPair
	var matched ColumnSet
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			panic(b.errorf(nil, sqlerr.DuplicateColumn, `column name "%s" appears more than once in USING clause`, name))
		}
		var l, r field
		if j.Pairs != nil {
			l = b.keyedField(left, j.Pairs[i].Left)
			r = b.keyedField(right, j.Pairs[i].Right)
		} else {
			l = b.usingField(left, name, "left")
			r = b.usingField(right, name, "right")
		}
		matched = matched.With(l.column, r.column)
		sides, t := b.unify("JOIN/USING", []*Expr{b.read(l), b.read(r)})
		m.conditions = append(m.conditions, b.operator(nil, "=", l.ref(), r.ref()))

		value, shown := sides[0], l
		switch j.Kind {
		case syntax.InnerJoin: // The two are equal, so it shows one that needs no cast.
			if !sameType(l.typ, t) && sameType(r.typ, t) {
				value, shown = sides[1], r
			}
		case syntax.RightJoin:
			value, shown = sides[1], r
		case syntax.FullJoin:
			value = &Expr{Kind: Coalesce, Type: t, Args: sides}
		}
		key := syntax.ColumnKey{Item: j.Alias.Number, Slot: i}
		if value.Kind == ColumnRef && sameType(shown.typ, t) {
			key = shown.key
		}
		m.merged = append(m.merged, target{expr: value.As(t), origin: field{name: name, key: key}})
		pairs = append(pairs, syntax.UsingPair{Left: l.key, Right: r.key, Merged: key})
	}
	b.record.join(j, names, pairs)
	m.others = slices.DeleteFunc(slices.Concat(left, right), func(f field) bool { return matched.Has(f.column) })
	return m
}

// commonNames returns the names that a NATURAL join matches.
func commonNames(left, right []field) (names []string) {
	for _, l := range left {
		if slices.ContainsFunc(right, func(r field) bool { return r.name == l.name }) && !slices.Contains(names, l.name) {
			names = append(names, l.name)
		}
	}
	return names
}

func (b *binder) keyedField(fields []field, key syntax.ColumnKey) field {
	i := indexOfKey(fields, key)
	if i < 0 {
		panic(b.missingColumn())
	}
	return fields[i]
}

func (b *binder) usingField(fields []field, name, side string) field {
	named := func(f field) bool { return f.name == name }
	i := slices.IndexFunc(fields, named)
	if i < 0 {
		panic(b.errorf(nil, sqlerr.UndefinedColumn, `column "%s" specified in USING clause does not exist in %s table`, name, side))
	}
	if slices.ContainsFunc(fields[i+1:], named) {
		panic(b.errorf(nil, sqlerr.AmbiguousColumn, `common column name "%s" appears more than once in %s table`, name, side))
	}
	return fields[i]
}
