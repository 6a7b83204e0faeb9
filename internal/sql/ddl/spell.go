package ddl

import (
	"reflect"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
)

// speller writes a tree out as PostgreSQL shows it: constants with their types, implied casts, and
// shorthand in full. Tools compare that text with what they expect. It also means the same in any
// session, and has the casts by which a rename finds the labels and names inside strings.
type speller struct {
	*command
	resolved *bind.Resolution
	replace  map[syntax.Expr][]syntax.Expr
	// keys are those of ORDER BY and its like, where a bare number or name would mean an output.
	keys map[syntax.Expr]bool
}

// spell adds to replace, which has the columns of a tree, the forms of its other expressions.
func (cmd *command) spell(tree syntax.Node, resolved *bind.Resolution, replace map[syntax.Expr][]syntax.Expr) {
	s := speller{cmd, resolved, replace, make(map[syntax.Expr]bool)}
	syntax.Walk(tree, s.visit)
}

func (s speller) visit(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.Query:
		for _, item := range n.OrderBy {
			s.keys[item.Expr] = true
		}
	case *syntax.Select:
		s.noteKeys(slices.Concat(n.GroupBy, n.DistinctOn))
		s.nameOutputs(n.Targets)
	case *syntax.GroupingSet:
		s.noteKeys(n.Items)
	case syntax.Expr:
		form := s.form(n)
		if to := s.resolved.Casts[n]; to != nil && !to.Is(s.resolved.Types[n]) && isNamed(to) {
			form = &syntax.Cast{Expr: s.standIn(n, form), Type: s.typeName(to)}
		}
		if form != nil {
			s.replace[n] = []syntax.Expr{form}
		}
	}
	return true
}

func (s speller) noteKeys(keys []syntax.Expr) {
	for _, key := range keys {
		s.keys[key] = true
		if isRow(key) {
			s.noteKeys(key.(*syntax.Row).Fields)
		}
	}
}

func isRow(e syntax.Expr) bool {
	_, ok := e.(*syntax.Row)
	return ok
}

// nameOutputs fixes the names that outputs take from their expressions, which are about to change.
func (s speller) nameOutputs(targets []syntax.Target) {
	for i, t := range targets {
		_, isConstant := t.Expr.(*syntax.Literal)
		if name := s.resolved.Names[t.Expr]; t.Alias == "" && (name != bind.NoName || isConstant && s.form(t.Expr) != nil) {
			targets[i].Alias = name
		}
	}
}

// standIn returns what is written for e, as a node that can be a part of e's own replacement.
func (s speller) standIn(e, form syntax.Expr) syntax.Expr {
	if form != nil {
		return form
	} else if columns := s.replace[e]; columns != nil {
		return columns[0]
	}
	twin := reflect.New(reflect.TypeOf(e).Elem())
	twin.Elem().Set(reflect.ValueOf(e).Elem())
	return twin.Interface().(syntax.Expr)
}

func isNamed(t *types.Type) bool {
	return !holds(t, func(t *types.Type) bool {
		return t.Category == types.CategoryPseudo || t.Category == types.CategoryUnknown || t.Is(types.Record)
	})
}

// form returns another way to write e, or nil.
func (s speller) form(e syntax.Expr) syntax.Expr {
	switch e := e.(type) {
	case *syntax.Literal:
		return s.literal(e)
	case *syntax.Cast:
		return s.cast(e)
	case *syntax.Between:
		return comparisons(e)
	case *syntax.In:
		return s.in(e)
	case *syntax.IsDistinct:
		if e.Not {
			return &syntax.Not{Expr: &syntax.IsDistinct{Left: e.Left, Right: e.Right}}
		}
	case *syntax.Call:
		for _, arg := range terse.If(e.Keywords, e.Args, nil) {
			delete(s.resolved.Casts, arg)
		}
	case *syntax.Case:
		delete(s.resolved.Casts, e.Operand)
		if t := s.resolved.Types[e]; e.Else == nil && t != nil && isNamed(t) {
			null := &syntax.Cast{Expr: &syntax.Literal{Kind: syntax.NullLiteral}, Type: s.typeName(t)}
			return &syntax.Case{Operand: e.Operand, Whens: e.Whens, Else: null}
		}
	}
	return nil
}

func (s speller) literal(e *syntax.Literal) syntax.Expr {
	c := s.resolved.Constant(e)
	if c == nil || !isNamed(c.Type) {
		return nil
	}
	l := portable(e, c)
	switch t := c.Type; {
	case c.Value.IsNull():
	case t.Is(types.Bool):
		l.Kind, l.Text = syntax.BoolLiteral, terse.If(c.Value.Bool(), "true", "false")
	case t.Is(types.Int4) && c.Value.Int() >= 0:
		l.Kind = syntax.IntegerLiteral
	case t.Is(types.Numeric) && l.Text[0] != '-' && strings.Contains(l.Text, "."):
		l.Kind = syntax.NumericLiteral
	}
	switch {
	case l.Kind == syntax.StringLiteral, l.Kind == syntax.NullLiteral:
		return &syntax.Cast{Expr: l, Type: s.typeName(c.Type)}
	case l.Kind == e.Kind && l.Text == e.Text:
		return nil
	}
	return l
}

// portable spells a constant so that every session reads the same value in it.
func portable(written *syntax.Literal, c *bind.Expr) *syntax.Literal {
	// Only a session can write the name of an object.
	namesObject := holds(c.Type, func(t *types.Type) bool { return t.Schema == "" && strings.HasPrefix(t.Name, "reg") })
	switch {
	case c.Value.IsNull():
		return &syntax.Literal{Kind: syntax.NullLiteral}
	case namesObject:
		return &syntax.Literal{Kind: syntax.StringLiteral, Text: written.Text}
	}
	return &syntax.Literal{Kind: syntax.StringLiteral, Text: c.Type.Text(types.DefaultEnv, c.Value)}
}

// cast leaves out a cast that changes nothing, once its operand is spelled out.
func (s speller) cast(e *syntax.Cast) syntax.Expr {
	from, to := s.resolved.Types[e.Expr], s.resolved.Types[e]
	if to == nil {
		return nil
	}
	switch operand := e.Expr.(type) {
	case *syntax.Literal:
		c := s.resolved.Constant(operand)
		if c == nil || !isNamed(c.Type) {
			return nil
		}
		if from = c.Type.Bare(); from.Is(to) && to.Mod != types.NoMod {
			return &syntax.Cast{Expr: portable(operand, c), Type: e.Type}
		}
	case *syntax.Array:
		if flat := len(operand.Elements) > 0 && !slices.ContainsFunc(operand.Elements, func(e syntax.Expr) bool {
			return s.resolved.Types[e] == nil || s.resolved.Types[e].IsArray()
		}); flat && to.IsArray() && to.Elem.Domain == nil && isNamed(to) {
			from = to.Bare()
		}
	}
	if from == nil || !from.Is(to) || from.Mod != to.Mod {
		return nil
	}
	if l, ok := e.Expr.(*syntax.Literal); ok && s.keys[e] && s.resolved.Constant(l) != nil {
		return &syntax.Cast{Expr: portable(l, s.resolved.Constant(l)), Type: e.Type}
	}
	return e.Expr
}

// comparisons writes BETWEEN out, unless nesting would make that grow without bound.
func comparisons(e *syntax.Between) syntax.Expr {
	nested := false
	syntax.Walk(e.Expr, func(n syntax.Node) bool {
		switch n.(type) {
		case *syntax.Between, *syntax.Query:
			nested = true
		}
		return !nested
	})
	compare := func(low, high string) []syntax.Expr {
		return []syntax.Expr{&syntax.Operator{Name: low, Left: e.Expr, Right: e.Low}, &syntax.Operator{Name: high, Left: e.Expr, Right: e.High}}
	}
	switch {
	case nested || e.Symmetric:
		return nil
	case e.Not:
		return &syntax.Or{Terms: compare("<", ">")}
	}
	return &syntax.And{Terms: compare(">=", "<=")}
}

func (s speller) in(e *syntax.In) syntax.Expr {
	operator := terse.If(e.Not, "<>", "=")
	list, isArray := s.resolved.Lists[e]
	switch {
	case e.Query != nil && e.Not:
		return &syntax.Not{Expr: &syntax.In{Expr: e.Expr, Query: e.Query}}
	case s.resolved.Types[e.Expr] != nil && len(s.resolved.Types[e.Expr].Base().Fields) > 0:
		return nil // IN compares rows field by field, where = may compare them whole
	case len(e.List) == 1:
		return &syntax.Operator{Name: operator, Left: e.Expr, Right: e.List[0]}
	case !isArray:
		return nil
	}
	var array syntax.Expr = &syntax.Array{Elements: e.List}
	if !list.Compared.Is(list.Made) {
		array = &syntax.Cast{Expr: array, Type: s.typeName(list.Compared)}
	}
	return &syntax.Quantified{Left: e.Expr, Operator: operator, All: e.Not, Array: array}
}

// holds reports whether a type, or that of a member at any depth, passes a test.
func holds(t *types.Type, test func(*types.Type) bool) bool {
	t = t.Base()
	return test(t) || t.Elem != nil && holds(t.Elem, test) || t.Subtype != nil && holds(t.Subtype, test) ||
		slices.ContainsFunc(t.Fields, func(f types.Field) bool { return holds(f.Type, test) })
}
