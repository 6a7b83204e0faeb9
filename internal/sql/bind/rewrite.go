package bind

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/definition"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// maxCopiedNodes bounds what writing out shorthand may add to one definition. Stars and lists
// repeat their operand, so that nesting them could multiply its size at each level.
const maxCopiedNodes = 1 << 20

// apply turns the tree that was recorded into a resolved one.
func (r *recorder) apply(tree syntax.Node) syntax.Node {
	for _, annotate := range r.annotations {
		annotate()
	}
	return r.node(tree)
}

func (r *recorder) node(n syntax.Node) syntax.Node {
	switch n := n.(type) {
	case syntax.Expr:
		return r.expression(n)
	case *syntax.FunctionTable:
		for _, f := range n.Functions { // A cast must stay even if it does nothing, since a bare value cannot stand in FROM.
			delete(r.types, f.Call)
			delete(r.types, r.forms[f.Call])
		}
	}
	syntax.EditChildren(n, r.node)
	switch n := n.(type) {
	case *syntax.Select:
		n.Targets = r.expandTargets(n.Targets)
	case *syntax.Values:
		for i, row := range n.Rows {
			n.Rows[i] = r.expandList(row)
		}
	case *syntax.MergeWhen:
		n.Values = r.expandList(n.Values)
	case syntax.Statement:
		r.change(n)
	}
	return n
}

func (r *recorder) expandTargets(written []syntax.Target) (targets []syntax.Target) {
	for _, t := range written {
		if star := r.stars[t.Expr]; star != nil {
			targets = append(targets, star()...)
		} else {
			targets = append(targets, t)
		}
	}
	return targets
}

func (r *recorder) expandList(written []syntax.Expr) (list []syntax.Expr) {
	for _, e := range written {
		for _, t := range r.expandTargets([]syntax.Target{{Expr: e}}) {
			list = append(list, t.Expr)
		}
	}
	return list
}

// expression resolves e, and writes out the cast that the construct around it made.
func (r *recorder) expression(e syntax.Expr) syntax.Expr {
	if r.stars[e] != nil { // The list that it stands in expands it.
		return e
	}
	resolved := r.withoutCast(e)
	if to := r.casts[e]; to != nil && !to.Is(r.types[e]) && hasName(to) {
		return castTo(resolved, to)
	}
	return resolved
}

func (r *recorder) withoutCast(e syntax.Expr) syntax.Expr {
	if form := r.forms[e]; form != nil {
		return r.expression(form)
	}
	switch e := e.(type) {
	case *syntax.Literal:
		return r.constant(e)
	case *syntax.Cast:
		if r.changesNothing(e) {
			return r.expression(e.Expr)
		}
	case *syntax.Call:
		if e.Keywords { // PostgreSQL shows no casts in these forms. The callee is fixed without them.
			for _, arg := range e.Args {
				delete(r.casts, arg)
			}
		}
	case *syntax.Case:
		delete(r.casts, e.Operand)
		if t := r.types[e]; e.Else == nil && t != nil && hasName(t) {
			e.Else = definition.NewConstant(t, types.Null, r.names.Slots)
		}
	case *syntax.Operator:
		e.Schema = ""
		e.Extension = cmp.Or(r.extensions[e], e.Extension)
	case *syntax.Quantified:
		e.Schema = ""
		e.Extension = cmp.Or(r.extensions[e], e.Extension)
	}
	syntax.EditChildren(e, r.node)
	switch e := e.(type) {
	case *syntax.Row:
		e.Fields = r.expandList(e.Fields)
	case *syntax.In:
		return r.inAsArray(e)
	}
	return e
}

func castTo(e syntax.Expr, t *types.Type) *syntax.Cast {
	return &syntax.Cast{Expr: e, Type: &syntax.TypeName{Name: syntax.Name{ID: syntax.ObjectID(t.OID)}}}
}

// hasName reports whether a cast could name a type.
func hasName(t *types.Type) bool {
	if t.IsArray() {
		return hasName(t.Elem)
	}
	return t.Category != types.CategoryPseudo && t.Category != types.CategoryUnknown && !t.Is(types.Record)
}

func (r *recorder) constant(e *syntax.Literal) syntax.Expr {
	c := r.constants[e]
	if c == nil || !hasName(c.Type) {
		return &syntax.Literal{Kind: e.Kind, Text: e.Text}
	}
	if namesBuiltInObject(c) { // whose OID may differ in the next release
		return castTo(e, c.Type)
	}
	return definition.NewConstant(c.Type, c.Value, r.names.Slots)
}

func namesBuiltInObject(c *Expr) bool {
	const firstUnstableOID = 10000 // Those below are PostgreSQL's own, which never change.
	isReference := c.Type.Is(types.RegClass) || c.Type.Is(types.RegProc) || c.Type.Is(types.RegProcedure)
	return isReference && !c.Value.IsNull() && c.Value.Int() >= firstUnstableOID && c.Value.Int() < int64(catalog.FirstUserID)
}

// changesNothing reports whether the operand of a cast has its type once it is resolved.
func (r *recorder) changesNothing(e *syntax.Cast) bool {
	from, to := r.types[e.Expr], r.types[e]
	if to == nil {
		return false
	}
	switch operand := e.Expr.(type) {
	case *syntax.Literal:
		c := r.constants[operand]
		if c == nil || !hasName(c.Type) {
			return false
		}
		from = c.Type.Bare()
	case *syntax.Array:
		flat := len(operand.Elements) > 0 && !slices.ContainsFunc(operand.Elements, func(element syntax.Expr) bool {
			return r.types[element] == nil || r.types[element].IsArray()
		})
		if flat && to.IsArray() && to.Elem.Domain == nil && hasName(to) { // Each element has a cast of its own.
			from = to.Bare()
		}
	case *syntax.Subquery: // Without the cast, ANY would take it for a set of rows.
		if to.IsArray() {
			return false
		}
	case *syntax.Row: // Without the cast, GROUP BY would take it for a list of keys.
		return false
	}
	return from != nil && sameType(from, to)
}

// inAsArray writes x IN (a, b) as x = ANY (ARRAY[a, b]), if it was bound so.
func (r *recorder) inAsArray(e *syntax.In) syntax.Expr {
	list, ok := r.arrays[e]
	if !ok {
		return e
	}
	var array syntax.Expr = &syntax.Array{Elements: e.List}
	if !list.compared.Is(list.made) {
		array = castTo(array, list.compared)
	}
	return &syntax.Quantified{Left: e.Expr, Operator: inOperator(e), All: e.Not, Array: array, Extension: r.extensions[e]}
}

// splitIn returns an IN list as one comparison for each item that is not in its array.
func (r *recorder) splitIn(e *syntax.In, inArray []int) syntax.Expr {
	var terms []syntax.Expr
	array := &syntax.In{Position: e.Position, Expr: r.copy(e.Expr), Not: e.Not}
	if inArray != nil {
		terms = append(terms, array)
	}
	for i, item := range e.List {
		if _, found := slices.BinarySearch(inArray, i); found {
			array.List = append(array.List, r.copy(item))
		} else {
			terms = append(terms, &syntax.Operator{Position: e.Position, Name: inOperator(e), Left: r.copy(e.Expr), Right: r.copy(item)})
		}
	}
	return connect(e.Not, terms...)
}

// splitBetween returns BETWEEN as comparisons.
func (r *recorder) splitBetween(e *syntax.Between) syntax.Expr {
	compare := func(symbol string, bound syntax.Expr) syntax.Expr {
		return &syntax.Operator{Position: e.Position, Name: symbol, Left: r.copy(e.Expr), Right: r.copy(bound)}
	}
	within := func(low, high syntax.Expr) syntax.Expr {
		if e.Not {
			return connect(false, compare("<", low), compare(">", high))
		}
		return connect(true, compare(">=", low), compare("<=", high))
	}
	if e.Symmetric {
		return connect(e.Not, within(e.Low, e.High), within(e.High, e.Low))
	}
	return within(e.Low, e.High)
}

// connect joins conditions by AND if all must hold, and else by OR.
func connect(all bool, terms ...syntax.Expr) syntax.Expr {
	switch {
	case len(terms) == 1:
		return terms[0]
	case all:
		return &syntax.And{Terms: terms}
	}
	return &syntax.Or{Terms: terms}
}

// maySplit reports whether a BETWEEN or an IN list is to be stored as its comparisons, each with
// casts of its own. One that holds another stays whole, or each level would double the tree.
func (r *recorder) maySplit(e syntax.Expr) bool {
	if r == nil {
		return false
	}
	nested := false
	syntax.Walk(e, func(n syntax.Node) bool {
		switch n.(type) {
		case *syntax.Between, *syntax.In:
			nested = nested || n != syntax.Node(e)
		}
		return !nested
	})
	return !nested
}

func (r *recorder) copy(e syntax.Expr) syntax.Expr {
	syntax.Walk(e, func(syntax.Node) bool {
		r.copiedNodes++
		return true
	})
	if r.copiedNodes > maxCopiedNodes {
		sqlerr.Refuse(sqlerr.StatementTooComplex, "definition has more than %d parts once it is written out", maxCopiedNodes)
	}
	return syntax.Clone(e)
}

// change resolves the columns that a statement writes and returns. Its other parts are resolved by now.
func (r *recorder) change(s syntax.Statement) {
	if returning := syntax.ReturningOf(s); returning != nil {
		returning.Targets = r.expandTargets(returning.Targets)
	}
	switch s := s.(type) {
	case *syntax.Insert:
		if s.Columns == nil && s.Source != nil {
			s.Columns = r.firstColumns(s.Table, len(syntax.OutputNames(s.Source)))
		}
	case *syntax.Merge:
		for _, when := range s.Whens {
			if when.Columns == nil {
				when.Columns = r.firstColumns(s.Table, len(when.Values))
			}
		}
	}
	definition.EachAssigned(s, r.assigned)
}

// firstColumns returns the columns that an INSERT without a list of them gives values to.
func (r *recorder) firstColumns(table *syntax.Table, count int) []syntax.ColumnTarget {
	if count == 0 {
		return nil
	}
	t := sqlerr.Must(r.catalog.Names.Relation(table.Name))
	return columnTargets(t, t.LiveSlots()[:count])
}

func (r *recorder) assigned(table *syntax.Table, target *syntax.ColumnTarget) {
	relation := sqlerr.Must(r.catalog.Names.Relation(table.Name))
	slot := relation.Slot(target.Name)
	if table.ID != 0 {
		target.Attnum = slot + 1
		target.Name = ""
	}
	t := relation.Columns[slot].Type.Base()
	for i := range target.Path {
		step := &target.Path[i]
		if step.Field == "" {
			continue
		}
		if t.IsArray() { // The steps before this one were subscripts.
			t = t.Elem.Base()
		}
		name := step.Field
		step.Type = syntax.ObjectID(t.OID)
		step.Slot = r.slotOfField(t, name)
		step.Field = ""
		t = t.Fields[slices.Index(r.names.Slots(t), step.Slot)].Type.Base()
	}
}
