package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// simplifyConnective flattens an AND or an OR, and drops its constant terms.
func (f folder) simplifyConnective(e *bind.Expr) *bind.Expr {
	f.task.Poll()
	decisive := e.Kind == bind.Or
	var terms []*bind.Expr
	for _, term := range e.Terms(e.Kind) {
		switch {
		case term.Kind != bind.Const || term.Value.IsNull():
			terms = append(terms, term)
		case term.Value.Bool() == decisive:
			return term
		}
	}
	if e.Kind == bind.Or && len(terms) > 1 && !e.Volatile() {
		return f.factor(gatherLists(terms))
	}
	return bind.NewCondition(e.Kind, terms...)
}

// gatherLists turns x = 1 OR x = 2 into x = ANY (ARRAY[1, 2]).
func gatherLists(terms []*bind.Expr) []*bind.Expr {
	// Looking only a little way back keeps a very long OR linear.
	const lookBack = 16
	var gathered []*bind.Expr
	var lists []*bind.Expr // the array made for each gathered term, or nil
	for _, term := range terms {
		i := -1
		if isListItem(term) {
			start := max(0, len(gathered)-lookBack)
			if i = slices.IndexFunc(gathered[start:], func(g *bind.Expr) bool {
				return isListItem(g) && g.Call.Func == term.Call.Func && g.Args[0].Equal(term.Args[0])
			}); i >= 0 {
				i += start
			}
		}
		if i < 0 {
			gathered = append(gathered, term)
			lists = append(lists, nil)
			continue
		}
		if lists[i] == nil {
			first := gathered[i].Args[1]
			lists[i] = &bind.Expr{Kind: bind.MakeArray, Type: types.ArrayOf(first.Type), Args: []*bind.Expr{first}}
		}
		lists[i].Args = append(lists[i].Args, term.Args[1])
	}
	for i, list := range lists {
		if list != nil {
			gathered[i] = gathered[i].WithArgs(gathered[i].Args[0], list)
			gathered[i].Kind = bind.AnyElement
		}
	}
	return gathered
}

func isListItem(e *bind.Expr) bool {
	if e.Comparison() != builtin.Eq {
		return false
	}
	item := e.Args[1]
	return (item.Kind == bind.Const || item.Kind == bind.Param) && !item.Type.Base().IsArray() && types.ArrayOf(item.Type) != nil
}

// factor turns (a AND b) OR (a AND c) into a AND (b OR c), where a can then be
// pushed down or joined on.
func (f folder) factor(alternatives []*bind.Expr) *bind.Expr {
	// Each term of one alternative is compared with each of another.
	const maxComparedTerms = 256
	common := alternatives[0].Terms(bind.And)
	if len(common) > maxComparedTerms {
		return bind.NewCondition(bind.Or, alternatives...)
	}
	for _, alternative := range alternatives[1:] {
		f.task.Poll()
		terms := alternative.Terms(bind.And)
		common = slices.DeleteFunc(common, func(e *bind.Expr) bool { return !slices.ContainsFunc(terms, e.Equal) })
	}
	if len(common) == 0 || len(alternatives) == 1 {
		return bind.NewCondition(bind.Or, alternatives...)
	}
	var rests []*bind.Expr
	for _, alternative := range alternatives {
		rest := slices.DeleteFunc(alternative.Terms(bind.And), func(e *bind.Expr) bool { return slices.ContainsFunc(common, e.Equal) })
		if len(rest) == 0 {
			return bind.NewCondition(bind.And, common...)
		}
		rests = append(rests, bind.NewCondition(bind.And, rest...))
	}
	return bind.NewCondition(bind.And, append(common, bind.NewCondition(bind.Or, rests...))...)
}

// negate returns NOT e, with the NOT moved as far in as it goes.
func (f folder) negate(e *bind.Expr) *bind.Expr {
	switch e.Kind {
	case bind.Const:
		if e.Value.IsNull() {
			return e
		}
		return bind.NewBool(!e.Value.Bool())
	case bind.Not:
		return e.Args[0]
	case bind.And:
		return f.simplifyConnective(bind.NewCondition(bind.Or, e.MapArgs(f.negate).Args...))
	case bind.Or:
		return f.simplifyConnective(bind.NewCondition(bind.And, e.MapArgs(f.negate).Args...))
	case bind.IsNull:
		if !isRow(e.Args[0]) {
			return bind.NewCondition(bind.IsNotNull, e.Args...)
		}
	case bind.IsNotNull:
		if !isRow(e.Args[0]) {
			return bind.NewCondition(bind.IsNull, e.Args...)
		}
	}
	if e.Kind == bind.Call && e.Call.Func.Negator != nil {
		return &bind.Expr{Kind: bind.Call, Type: e.Type, Call: e.Call.Negated(), Args: e.Args}
	}
	return bind.NewCondition(bind.Not, e)
}

func isRow(e *bind.Expr) bool { return e.Type.Base().Kind() == types.KindRow }

// rejectsNull reports whether a condition cannot be true when the expressions
// that match are NULL.
func rejectsNull(condition *bind.Expr, null func(*bind.Expr) bool) bool {
	rejects := func(e *bind.Expr) bool { return rejectsNull(e, null) }
	switch condition.Kind {
	case bind.And:
		return slices.ContainsFunc(condition.Args, rejects)
	case bind.Or:
		return !slices.ContainsFunc(condition.Args, func(e *bind.Expr) bool { return !rejects(e) })
	case bind.IsNotNull:
		return yieldsNull(condition.Args[0], null)
	case bind.AnyElement:
		return condition.Call.Func.Strict && yieldsNull(condition.Args[0], null)
	}
	return yieldsNull(condition, null)
}

func yieldsNull(e *bind.Expr, null func(*bind.Expr) bool) bool {
	strict := e.Kind == bind.Cast || e.Kind == bind.Not || e.Kind == bind.Call && e.Call.Func.Strict
	return null(e) || strict && slices.ContainsFunc(e.Args, func(arg *bind.Expr) bool { return yieldsNull(arg, null) })
}

// comparison is a condition read as: key op value.
type comparison struct {
	key, value *bind.Expr
	op         builtin.Comparison
}

// asComparison reads a condition with an operand that passes the test as its key.
func asComparison(e *bind.Expr, isKey func(*bind.Expr) bool) (comparison, bool) {
	switch op := e.Comparison(); {
	case op == 0:
	case isKey(e.Args[0]):
		return comparison{e.Args[0], e.Args[1], op}, true
	case isKey(e.Args[1]):
		return comparison{e.Args[1], e.Args[0], op.Commuted()}, true
	}
	return comparison{}, false
}

// withKeyFirst reads a condition as an operator whose left operand passes the test, through its
// commutator if need be. It returns that operator and its right operand, or nil.
func withKeyFirst(e *bind.Expr, isKey func(*bind.Expr) bool) (*builtin.Call, *bind.Expr) {
	switch {
	case e.Kind != bind.Call || len(e.Args) != 2:
	case isKey(e.Args[0]):
		return e.Call, e.Args[1]
	case isKey(e.Args[1]) && e.Call.Func.Commutator != nil:
		return e.Call.Commuted(), e.Args[0]
	}
	return nil, nil
}

func isColumn(e *bind.Expr) bool { return e.Kind == bind.ColumnRef }

// implies reports whether a condition proves a predicate. It knows enough for
// the usual partial indexes, and otherwise says no.
func implies(condition, predicate *bind.Expr) bool {
	switch {
	case condition.Equal(predicate):
		return true
	case condition.Kind == bind.Or:
		return !slices.ContainsFunc(condition.Args, func(e *bind.Expr) bool { return !implies(e, predicate) })
	case predicate.Kind == bind.Or:
		return slices.ContainsFunc(predicate.Args, func(e *bind.Expr) bool { return implies(condition, e) })
	case predicate.Kind == bind.IsNotNull:
		return !isRow(predicate.Args[0]) && rejectsNull(condition, predicate.Args[0].Equal)
	}
	have, ok := asComparison(condition, func(e *bind.Expr) bool { return e.Kind != bind.Const })
	if !ok || have.value.Kind != bind.Const || have.value.Value.IsNull() {
		return false
	}
	if predicate.Kind == bind.AnyElement && predicate.Call.Func.Comparison == builtin.Eq && have.op == builtin.Eq {
		list := predicate.Args[1]
		return predicate.Args[0].Equal(have.key) && list.Kind == bind.Const && !list.Value.IsNull() &&
			slices.ContainsFunc(list.Value.Array().Elems, func(v types.Value) bool { return types.Equal(v, have.value.Value) })
	}
	need, ok := asComparison(predicate, have.key.Equal)
	if !ok || need.value.Kind != bind.Const || need.value.Value.IsNull() {
		return false
	}
	order := types.Compare(have.value.Value, need.value.Value)
	switch have.op {
	case builtin.Eq:
		return need.op.Holds(order)
	case builtin.Lt, builtin.Le:
		return need.op.Holds(-1) && (order < 0 || order == 0 && (have.op == builtin.Lt || need.op.Holds(0)))
	case builtin.Gt, builtin.Ge:
		return need.op.Holds(1) && (order > 0 || order == 0 && (have.op == builtin.Gt || need.op.Holds(0)))
	}
	return false
}
