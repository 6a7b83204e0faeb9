package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// commonName is a name that a WITH clause has brought into scope.
type commonName struct {
	written *syntax.CommonTable
	scope   *scope
	state   commonState
	table   *CommonTable
	fields  []field
	scans   int
	// hidden counts the last fields, of SEARCH and CYCLE, which the recursive
	// term does not see. parent holds them as its scan reads them.
	hidden int
	parent []*Expr
}

type commonState uint8

const (
	unbound      commonState = iota // in WITH RECURSIVE, where an earlier query may name it
	bindingStart                    // the part of it that may not refer to itself
	bindingStep                     // its recursive term
	bound
)

// with binds a WITH clause, which may be nil, and then the statement under it.
func (b *binder) with(w *syntax.With, outer *scope, topLevel bool, body func(*scope) result) result {
	if w == nil {
		return body(outer)
	}
	s := &scope{parent: outer}
	for i, written := range w.Tables {
		if slices.ContainsFunc(w.Tables[:i], func(t *syntax.CommonTable) bool { return t.Name == written.Name }) {
			panic(b.errorf(written, sqlerr.DuplicateAlias, `WITH query name "%s" specified more than once`, written.Name))
		}
		if command, _ := describe(written.Statement); command != Select && !topLevel {
			panic(b.errorf(written, sqlerr.FeatureNotSupported, "WITH clause containing a data-modifying statement must be at the top level"))
		}
		c := &commonName{written: written, scope: s}
		if !w.Recursive {
			b.bindCommonTable(c, false)
		}
		s.common = append(s.common, c)
	}
	for _, c := range s.common {
		if c.state == unbound {
			b.bindCommonTable(c, true)
		}
	}
	r := body(s)
	tables := mapSlice(s.common, func(c *commonName) *CommonTable {
		c.table.Inline = c.scans == 1 && !c.written.Materialized && !ShapeOf(c.table.Rel).Volatile
		return c.table
	})
	r.rel = &With{Input: r.rel, Tables: tables}
	return r
}

func (b *binder) bindCommonTable(c *commonName, recursive bool) {
	c.state = bindingStart
	var r result
	if q, ok := c.written.Statement.(*syntax.Query); ok && recursive && isUnion(q) {
		r = b.with(q.With, c.scope, false, func(s *scope) result { return b.recursiveUnion(c, q, s) })
	} else {
		r = b.unknownsAsText(b.statement(c.written.Statement, c.scope))
	}
	if c.parent == nil && (c.written.Search != nil || c.written.Cycle != nil) {
		panic(b.errorf(c.written, sqlerr.SyntaxError, "WITH query is not recursive"))
	}
	command, _ := describe(c.written.Statement)
	c.hidden = 0
	c.table = &CommonTable{Branch: r.branch(), Name: c.written.Name, Writes: command != Select}
	c.table.Types = typesOf(mapSlice(r.fields, field.ref))
	c.state = bound
	c.scans = 0
	c.fields = b.commonFieldNames(c, r.fields)
}

func (b *binder) commonFieldNames(c *commonName, fields []field) []field {
	if len(c.written.Columns) > len(fields) {
		panic(b.errorf(c.written, sqlerr.InvalidColumnReference, `WITH query "%s" has %d columns available but %d columns specified`,
			c.written.Name, len(fields), len(c.written.Columns)))
	}
	fields = slices.Clone(fields)
	for i, name := range c.written.Columns {
		fields[i].name = name
	}
	return fields
}

// recursiveUnion binds a UNION whose right side may read its own result.
func (b *binder) recursiveUnion(c *commonName, q *syntax.Query, s *scope) result {
	op := q.Body.(*syntax.SetOperation)
	start := b.unknownsAsText(b.statement(op.Left, s))
	own := start
	start = b.traverse(c, own, nil)
	c.hidden = len(start.fields) - len(own.fields)
	working := &CommonTable{Name: c.written.Name, Round: b.newColumn("round", nil)}
	c.state = bindingStep
	c.table = working
	c.fields = b.commonFieldNames(c, start.fields)
	step := b.statement(op.Right, s)
	if c.scans == 0 {
		return b.orderSetOperation(q, b.combine(op, own, step), s)
	}
	if c.hidden > 0 {
		if !keepsRows(step.rel, working) {
			panic(b.refuse(op.Right, sqlerr.Unsupported("SEARCH or CYCLE with a recursive term that is not a plain SELECT")))
		}
		converted := b.convert(step, b.commonFields(op, own, step))
		for i, column := range converted.Columns {
			step.fields[i] = field{name: own.fields[i].name, column: column, typ: b.query.Columns[column].Type}
		}
		step = b.traverse(c, result{converted.Rel, step.fields}, c.parent)
	}
	if q.OrderBy != nil || q.Limit != nil || q.Offset != nil || q.Locking != nil {
		panic(b.errorf(q, sqlerr.FeatureNotSupported, "ORDER BY, LIMIT, OFFSET or FOR UPDATE in a recursive query is not implemented"))
	}
	b.checkRecursiveTerm(c, step.rel)
	r := result{fields: b.commonFields(op, start, step)}
	for i, f := range start.fields {
		if overall := r.fields[i].typ; !sameType(f.typ, overall) {
			panic(b.refuse(f.written(), sqlerr.New(sqlerr.DatatypeMismatch,
				`recursive query "%s" column %d has type %s in non-recursive term but type %s overall`,
				c.written.Name, i+1, f.typ.Format(), overall.Format()).
				WithHint("Cast the output of the non-recursive term to the correct type.")))
		}
	}
	r.rel = &Recursive{
		Start: start.branch(), Step: b.convert(step, r.fields), Working: working, Distinct: !op.All, Columns: r.columns(),
	}
	return r
}

// checkRecursiveTerm refuses a reference to the working table in a place where
// more input could mean less output, since the recursion would have no meaning.
func (b *binder) checkRecursiveTerm(c *commonName, r Rel) {
	recurses := func(r Rel) bool { return ShapeOf(r).Free.Has(c.table.Round) }
	switch r := r.(type) {
	case *Aggregate:
		if len(r.Calls) > 0 && recurses(r) {
			panic(b.errorf(nil, sqlerr.InvalidRecursion, "aggregate functions are not allowed in a recursive query's recursive term"))
		}
	case *Join:
		if r.Kind != InnerJoin && recurses(r.Right) || r.Kind == FullJoin && recurses(r.Left) {
			panic(b.badRecursion(nil, c, "within an outer join"))
		}
	}
	for _, input := range Inputs(r) {
		b.checkRecursiveTerm(c, input)
	}
}

func (b *binder) badRecursion(at syntax.Node, c *commonName, place string) sqlerr.Refusal {
	return b.errorf(at, sqlerr.InvalidRecursion, `recursive reference to query "%s" must not appear %s`, c.written.Name, place)
}

// commonSource returns a scan of the common table of the given name, or nil.
func (b *binder) commonSource(s *scope, name syntax.Name) *source {
	inSubquery := false
	for at := s; at != nil && name.Schema == ""; at = at.parent {
		if i := slices.IndexFunc(at.common, func(c *commonName) bool { return c.written.Name == name.Name }); i >= 0 {
			return b.scanCommon(at.common[i], name, inSubquery)
		}
		inSubquery = inSubquery || at.subqueries > 0
	}
	return nil
}

func (b *binder) scanCommon(c *commonName, name syntax.Name, inSubquery bool) *source {
	switch c.state {
	case unbound:
		b.bindCommonTable(c, true)
	case bindingStart:
		if q, ok := c.written.Statement.(*syntax.Query); ok && isUnion(q) {
			panic(b.badRecursion(name, c, "within its non-recursive term"))
		}
		panic(b.errorf(c.written, sqlerr.InvalidRecursion,
			`recursive query "%s" does not have the form non-recursive-term UNION [ALL] recursive-term`, name.Name))
	case bindingStep:
		if inSubquery {
			panic(b.badRecursion(name, c, "within a subquery"))
		}
		if c.scans > 0 {
			panic(b.badRecursion(name, c, "more than once"))
		}
	}
	if _, returnsRows := describe(c.written.Statement); !returnsRows {
		panic(b.errorf(name, sqlerr.FeatureNotSupported, `WITH query "%s" does not have a RETURNING clause`, name.Name))
	}
	c.scans++
	fields := mapSlice(c.fields, func(f field) field {
		f.column = b.newColumn(f.name, f.typ)
		b.query.Columns[f.column].Relation = name.Name
		return f
	})
	visible := len(fields) - c.hidden
	if c.hidden > 0 {
		c.parent = mapSlice(fields[visible:], field.ref)
	}
	return &source{name: name.Name, fields: fields[:visible], rel: &CommonScan{Table: c.table, Columns: result{fields: fields}.columns()}}
}
