package catalog

import (
	"slices"
	"strconv"

	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// EditNames calls edit for each name of a relation, type or function in a tree,
// including those in regclass constants. A table that gets another name keeps
// its old one as an alias, so that references to its columns still hold.
func EditNames(tree syntax.Node, edit func(space Space, name *syntax.Name)) {
	editNames(tree, nil, edit)
}

// editNames is EditNames where the given common tables hide relations.
func editNames(tree syntax.Node, common []string, edit func(Space, *syntax.Name)) {
	syntax.Walk(tree, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Query:
			if n.With != nil {
				editWith(n, slices.Clip(common), edit)
				return false
			}
		case *syntax.Table:
			if old := n.Name.Name; n.Schema != "" || !slices.Contains(common, old) {
				edit(Relations, &n.Name)
				if n.Name.Name != old && n.Alias.Name == "" {
					n.Alias.Name = old
				}
			}
		case *syntax.TypeName:
			edit(Types, &n.Name)
		case *syntax.Call:
			edit(Functions, &n.Name)
		case *syntax.Operator:
			n.Schema = editOperator(n.Schema, n.Name, edit)
		case *syntax.Quantified:
			n.Schema = editOperator(n.Schema, n.Operator, edit)
		case *syntax.Cast:
			if text, ok := n.Expr.(*syntax.Literal); ok && n.Type.Name.Name == "regclass" && !n.Type.Array {
				if name, err := syntax.ParseName(text.Text); err == nil {
					edit(Relations, &name)
					text.Text = name.Quoted()
				}
			}
		}
		return true
	})
}

// editOperator treats an extension's operator as a function, and returns its schema.
func editOperator(schema, symbol string, edit func(Space, *syntax.Name)) string {
	name := syntax.Name{Schema: schema, Name: symbol}
	if schema != "" {
		edit(Functions, &name)
	}
	return name.Schema
}

func editWith(q *syntax.Query, common []string, edit func(Space, *syntax.Name)) {
	outer := len(common)
	for _, t := range q.With.Tables {
		common = append(common, t.Name)
	}
	for i, t := range q.With.Tables {
		if q.With.Recursive {
			editNames(t, common, edit)
		} else {
			editNames(t, common[:outer+i], edit)
		}
	}
	rest := *q
	rest.With = nil
	editNames(&rest, common, edit)
}

// KeyName returns what an index calls its column for an expression, given what
// it calls those before.
func KeyName(e syntax.Expr, earlier []string) string {
	base := "expr"
	switch e := e.(type) {
	case *syntax.ColumnRef:
		if !e.Star {
			base = e.Names[len(e.Names)-1]
		}
	case *syntax.Call:
		base = e.Name.Name
	case *syntax.Conditional:
		base = e.Name
	case *syntax.Cast:
		if base = KeyName(e.Expr, nil); base == "expr" {
			base = e.Type.Name.Name
		}
	}
	name := base
	for n := 1; slices.Contains(earlier, name); n++ {
		name = base + strconv.Itoa(n)
	}
	return name
}
