package bind

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// Variables are the names of a routine's parameters and variables, which its statements can use.
type Variables interface {
	// Resolve returns what a name stands for, in terms of parameters, or nil to
	// leave it to the query. shadowed tells that the query has such a name too.
	Resolve(ref *syntax.ColumnRef, shadowed bool) (syntax.Expr, error)
	// Rows returns the array that holds the rows of a table of that name, or nil.
	Rows(table string) syntax.Expr
}

// variable binds a reference to one of the variables, or returns nil.
func (b *binder) variable(s *scope, ref *syntax.ColumnRef, variables Variables) *Expr {
	if variables == nil || b.stored > 0 || len(ref.Names) == 0 {
		return nil
	}
	e, err := variables.Resolve(ref, s.reaches(ref))
	b.check(ref, err)
	if e == nil {
		return nil
	}
	return b.bindAs(s, ref, e)
}

// transitionTable binds the name of a trigger's transition table, or returns nil.
func (b *binder) transitionTable(written *syntax.Table) *source {
	if b.env.Variables == nil || b.stored > 0 || written.Schema != "" {
		return nil
	}
	rows := b.env.Variables.Rows(written.Name.Name)
	if rows == nil {
		return nil
	}
	unnest := &syntax.Call{Name: syntax.Name{Schema: syntax.SystemSchema, Name: "unnest"}, Args: []syntax.Expr{rows}}
	alias := syntax.Alias{Name: cmp.Or(written.Alias.Name, written.Name.Name), Columns: written.Alias.Columns}
	return b.functionTable(&scope{}, &syntax.FunctionTable{Functions: []syntax.TableFunction{{Call: unnest}}, Alias: alias})
}

// reaches reports whether a reference names a column of a FROM item.
func (s *scope) reaches(ref *syntax.ColumnRef) bool {
	path := ref.Names
	column := ""
	last := len(path) - 1
	if !ref.Star {
		path, column = path[:last], path[last]
	}
	for ; s != nil; s = s.parent {
		for _, src := range s.sources {
			if (len(path) == 0 || path[len(path)-1] == src.name) &&
				(ref.Star || slices.ContainsFunc(src.fields, func(f field) bool { return f.name == column })) {
				return true
			}
		}
	}
	return false
}
