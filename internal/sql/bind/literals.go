package bind

import (
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A long INSERT mostly has nothing but literals. An expression for each, which is cast, folded and compiled, would
// cost many times what it does to store the row. So such rows are read straight into values. A row with anything
// else, or with any fault, is bound as usual, which also finds the error.

// literalTypes returns the type of each target, or nil if a literal cannot simply be stored in all of them.
func (w *writing) literalTypes(targets []syntax.ColumnTarget) (all []*types.Type) {
	if w.lifting || w.record != nil || w.chain != nil {
		return nil
	}
	for _, target := range targets {
		column := w.node.Table.Columns[w.slotOf(target)]
		isPlain := column.Generated == nil && column.Identity != catalog.IdentityAlways && column.Type.Domain == nil
		if !isPlain || len(target.Path) > 0 {
			return nil
		}
		all = append(all, column.Type)
	}
	return all
}

// literalRow returns the values of a row for columns of the given types, or nil.
func (b *binder) literalRow(written []syntax.Expr, columns []*types.Type) []types.Value {
	if columns == nil || len(written) != len(columns) {
		return nil
	}
	for _, e := range written {
		if _, ok := e.(*syntax.Literal); !ok {
			return nil
		}
	}
	row := make([]types.Value, len(columns))
	bytes := literalRowBytes
	for i, t := range columns {
		v, ok := b.storedLiteral(written[i].(*syntax.Literal), t)
		if !ok {
			return nil
		}
		row[i] = v
		bytes += v.Size()
		if bytes >= types.LargeBytes {
			b.grow(bytes)
			bytes = 0
		}
	}
	b.grow(bytes)
	return row
}

// literalRowBytes is what a row of literals takes beside its values, in the query and its plan.
const literalRowBytes = 96

// storedLiteral returns what a literal becomes in a column, if reading its text as the column's type gives that.
func (b *binder) storedLiteral(e *syntax.Literal, t *types.Type) (_ types.Value, ok bool) {
	switch e.Kind {
	case syntax.NullLiteral:
		return types.Null, true
	case syntax.StringLiteral:
		ok = true
	case syntax.BoolLiteral:
		ok = t.Is(types.Bool)
	case syntax.IntegerLiteral, syntax.NumericLiteral:
		if t.Is(types.Int2) || t.Is(types.Int4) || t.Is(types.Int8) || t.Is(types.Numeric) {
			return t.ParsePlain(e.Text, nil)
		}
		// A number is a numeric first, which has no negative zero and a limit on its exponent.
		ok = (t.Is(types.Float4) || t.Is(types.Float8)) && !strings.ContainsAny(e.Text, "eE") &&
			(e.Text[0] != '-' || strings.Trim(e.Text, "-0.") != "") && len(e.Text) <= maxFloatLiteralBytes
	}
	if !ok {
		return types.Null, false
	}
	v, err := t.Parse(b.literalEnv, e.Text)
	return v, err == nil
}

const maxFloatLiteralBytes = 64
