package definition

import (
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A value of a composite type has only the fields that the type has now. A constant outlives
// changes to the type, so it is stored with a member for each slot, as a table's row is.

// Slots returns the slot of each field of a composite type.
type Slots func(*types.Type) []int

// NewConstant returns the node for a value.
func NewConstant(t *types.Type, v types.Value, slots Slots) *syntax.Constant {
	return &syntax.Constant{Type: syntax.ObjectID(t.OID), Value: types.AppendValue(nil, slots.spread(t, v))}
}

// ValueOf returns the value of a constant, given its type as it is now.
func ValueOf(c *syntax.Constant, t *types.Type, slots Slots) (_ types.Value, err error) {
	defer sqlerr.Catch(&err)
	return slots.gather(t, decodeValue(types.Unknown, c.Value)), nil
}

func decodeValue(t *types.Type, stored []byte) types.Value {
	v, _, err := types.DecodeValue(t, stored)
	sqlerr.Check(err)
	return v
}

func holdsComposite(t *types.Type) bool {
	t = t.Base()
	return t.Category == types.CategoryComposite || t.IsArray() && holdsComposite(t.Elem)
}

// spread puts each field of the rows in a value at its slot.
func (slots Slots) spread(t *types.Type, v types.Value) types.Value {
	if !holdsComposite(t) {
		return v
	}
	t = t.Base()
	switch v.Kind() {
	case types.KindArray:
		return mapElements(t, v, slots.spread)
	case types.KindRow:
		var members []types.Value
		for i, slot := range slots(t) {
			members = append(members, make([]types.Value, slot-len(members))...)
			members = append(members, slots.spread(t.Fields[i].Type, v.Row().Fields[i]))
		}
		return types.NewRow(t, members)
	}
	return v
}

// gather is the inverse of spread. A field that has been added since is NULL.
func (slots Slots) gather(t *types.Type, v types.Value) types.Value {
	t = t.Base()
	switch {
	case v.IsNull():
	case v.Kind() != t.Kind():
		sqlerr.Refuse(sqlerr.DatatypeMismatch, "a stored constant has a field whose type has since been changed to %s", t)
	case !holdsComposite(t): // It was decoded without its type, which a range or a point carries.
		return decodeValue(t, types.AppendValue(nil, v))
	case v.Kind() == types.KindArray:
		return mapElements(t, v, slots.gather)
	case v.Kind() == types.KindRow:
		fields := make([]types.Value, len(t.Fields))
		for i, slot := range slots(t) {
			if members := v.Row().Fields; slot < len(members) {
				fields[i] = slots.gather(t.Fields[i].Type, members[slot])
			}
		}
		return types.NewRow(t, fields)
	}
	return v
}

func mapElements(t *types.Type, v types.Value, f func(*types.Type, types.Value) types.Value) types.Value {
	mapped := &types.Array{Dims: v.Array().Dims, Elems: make([]types.Value, len(v.Array().Elems))}
	for i, element := range v.Array().Elems {
		mapped.Elems[i] = f(t.Elem, element)
	}
	return types.NewArray(mapped)
}
