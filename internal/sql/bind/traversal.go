package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// SEARCH and CYCLE add columns to a recursive query, which each row computes
// from its own and from those of the row that it descends from.

// traverse appends those columns to one term of the query. parent holds them for
// the working table's row, and is nil in the term that starts the recursion.
func (b *binder) traverse(c *commonName, r result, parent []*Expr) result {
	written := c.written
	named := b.commonFieldNames(c, r.fields)
	keys := func(clause string, names []string) []*Expr {
		return mapSlice(names, func(name string) *Expr {
			i := slices.IndexFunc(named, func(f field) bool { return f.name == name })
			if i < 0 {
				panic(b.errorf(written, sqlerr.SyntaxError, `%s column "%s" not in WITH query column list`, clause, name))
			}
			return named[i].ref()
		})
	}
	extended := func(row *Expr, earlier int) *Expr {
		path := &Expr{Kind: MakeArray, Type: types.ArrayOf(row.Type), Args: []*Expr{row}}
		if parent == nil {
			return path
		}
		return b.operator(written, "||", parent[earlier], path).As(path.Type)
	}
	targets := mapSlice(r.fields, func(f field) target { return target{expr: f.written(), origin: f} })
	var added []string
	add := func(name string, e *Expr) {
		if slices.Contains(added, name) || slices.ContainsFunc(named, func(f field) bool { return f.name == name }) {
			panic(b.errorf(written, sqlerr.SyntaxError, `SEARCH or CYCLE column name "%s" already used in WITH query column list`, name))
		}
		added = append(added, name)
		targets = append(targets, target{expr: e, origin: field{name: name}})
	}

	switch s := written.Search; {
	case s == nil:
	case !s.BreadthFirst:
		add(s.Sequence, extended(newRow(keys("search", s.Columns)), 0))
	default:
		depth := newInt(types.Int8, 0)
		if parent != nil {
			depth = b.operator(written, "+", fieldsOf(parent[0])[0], newInt(types.Int8, 1))
		}
		add(s.Sequence, newRow(append([]*Expr{depth}, keys("search", s.Columns)...)))
	}
	if cycle := written.Cycle; cycle != nil {
		marks, _ := b.unify("CYCLE", b.exprs(&scope{}, []syntax.Expr{cycle.Marked, cycle.Unmarked}))
		row := newRow(keys("cycle", cycle.Columns))
		mark := marks[1]
		last := len(parent) - 1
		if parent != nil {
			mark = newCase(b.overArray(written, AnyElement, "=", row, parent[last]), marks[0], marks[1])
			r.rel = Filtered(r.rel, []*Expr{b.operator(written, "<>", parent[last-1], marks[0])})
		}
		add(cycle.Mark, mark)
		add(cycle.Path, extended(row, last))
	}
	return b.project(r.rel, targets)
}

// keepsRows reports whether each row of r still has the columns of the working table's.
func keepsRows(r Rel, working *CommonTable) bool {
	switch r := r.(type) {
	case *CommonScan:
		return r.Table == working
	case *Project, *Filter, *Join, *ProjectSet:
		return slices.ContainsFunc(Inputs(r), func(input Rel) bool { return keepsRows(input, working) })
	}
	return false
}
