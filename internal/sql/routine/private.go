package routine

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Values are immutable, so a[i] := x copies the array. A loop of such assignments would be quadratic,
// but the copy is private to its variable, and the next assignment can change it in place. It stays
// private until something may have kept it: another variable, a result, a row, or an open query.
//
// SQL gets all variables as its parameters, and can keep only those that it mentions.

// mentions are the slots of the variables that a statement names.
type mentions struct {
	all []int
	// whole leaves out those that it only takes elements or slices of.
	whole []int
}

// findMentions returns nil for a kind of statement that syntax.Walk does not look into.
func findMentions(tree syntax.Statement, s *scope) *mentions {
	switch tree.(type) {
	case *syntax.Query, *syntax.Insert, *syntax.Update, *syntax.Delete, *syntax.Merge:
	default:
		return nil
	}
	m := &mentions{}
	subscripted := map[syntax.Node]bool{}
	note := func(n syntax.Node, slot int) {
		m.all = append(m.all, slot)
		if !subscripted[n] {
			m.whole = append(m.whole, slot)
		}
	}
	syntax.Walk(tree, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Subscript:
			subscripted[n.Expr] = true
		case *syntax.Param:
			note(n, n.Number-1)
		case *syntax.ColumnRef:
			if len(n.Names) == 0 {
				break
			}
			if v, _ := s.find(n.Names); v != nil {
				note(n, v.slot)
			}
		}
		return true
	})
	return m
}

// privateArrays holds the slots whose arrays nobody else has.
type privateArrays map[int]bool

func (p privateArrays) share(slots ...int) {
	for _, slot := range slots {
		delete(p, slot)
	}
}

// shareWith is called before SQL starts that may still be open at the next assignment. Dynamic SQL
// gets its parameters from expressions, which have shared what they returned.
func (p privateArrays) shareWith(source rowSource) {
	s, static := source.(*statement)
	switch {
	case len(p) == 0 || !static:
	case s.mentions() == nil:
		clear(p)
	default:
		p.share(s.mentions().all...)
	}
}

// shareAfter is called once SQL has ended, if no assignment has run meanwhile. Then an element that it
// has read does not matter, nor an array that a pure expression has made a number or a text of.
func (p privateArrays) shareAfter(source rowSource, o Outcome) {
	s, static := source.(*statement)
	mayHoldArray := func(f types.Field) bool {
		kind := f.Type.Base().Kind()
		return kind == types.KindArray || kind == types.KindRow || f.Type.Category == types.CategoryPseudo
	}
	switch {
	case len(p) == 0 || !static:
	case s.mentions() == nil:
		clear(p)
	case !o.Pure || slices.ContainsFunc(o.RowType.Fields, mayHoldArray):
		p.share(s.mentions().whole...)
	}
}

// storeElement assigns to an element of an array variable, or to a part of the element.
func (f *frame) storeElement(t target, v typed) error {
	whole := f.get(t.variable)
	array, indexes, elem, err := f.newElement(t.name, whole, t.path, v)
	if err != nil {
		return err
	}
	// The subscripts have been computed by now, which may have shared the array.
	private, exists := f.private[t.slot], array.Has(indexes)
	if private && exists {
		if err := f.pay(t.slot, whole.Size()-array.At(indexes).Size()+elem.Size()); err != nil {
			return err
		}
		array.Overwrite(indexes, elem)
		return nil
	}
	changed, err := array.With(f.session(), indexes, elem)
	if err != nil {
		return err
	}
	if err := f.put(t.slot, changed); err != nil {
		return err
	}
	if private || exists {
		if f.private == nil {
			f.private = privateArrays{}
		}
		f.private[t.slot] = true
	}
	return nil
}
