package exec

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/types"
)

// recordCheck raises, for sorts and groups, the error that comparing two rows of unlike types would.
//
// Those operators compare encoded keys and hashes, which have no types. So for a key that may hold
// rows of any type, this remembers the type of the field that came after each run of equal values,
// and refuses another.
type recordCheck struct {
	memory holding
	next   map[string]*types.Type // by the encoded values before the field; nil at the end of a row
}

// recordChecks has a check for each key of an operator. It is nil if no key needs one, as is usual.
type recordChecks []*recordCheck

func (m *machine) recordChecks(keys []*types.Type) recordChecks {
	if !slices.ContainsFunc(keys, (*types.Type).HasOpenRecord) {
		return nil
	}
	checks := make(recordChecks, len(keys))
	for i := range checks {
		checks[i] = &recordCheck{memory: m.holding("the keys of type record")}
		m.atEnd(func() { checks[i].next = nil })
	}
	return checks
}

func (checks recordChecks) add(keys []types.Value) {
	var before []byte
	for i, c := range checks {
		c.add(before, keys[i])
		before = types.AppendKey(before, keys[i], types.Order{})
	}
}

// add checks a value, given the encoding of all that is compared before it.
func (c *recordCheck) add(before []byte, v types.Value) {
	before = slices.Clip(before)
	switch v.Kind() {
	case types.KindArray:
		for _, element := range v.Array().Elems {
			c.add(before, element)
			before = types.AppendKey(before, element, types.Order{})
		}
	case types.KindRow:
		row := v.Row()
		before = append(before, '(')
		for i, field := range row.Type.Fields {
			c.expect(before, field.Type, i)
			c.add(before, row.Fields[i])
			before = types.AppendKey(before, row.Fields[i], types.Order{})
		}
		c.expect(before, nil, len(row.Fields))
	default:
	}
}

func (c *recordCheck) expect(before []byte, field *types.Type, index int) {
	if earlier, seen := c.next[string(before)]; seen {
		check(types.CheckFieldTypes(earlier, field, index))
		return
	}
	if c.next == nil {
		c.next = map[string]*types.Type{}
	}
	c.next[string(before)] = field
	c.memory.grow(len(before) + mapEntryBytes)
}
