package routine

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/types"
)

// A type can be altered while a variable holds a value of it, by the routine itself or by another
// session. Each statement is bound to the types as they are at its snapshot, so the variables must follow:
//
//	DECLARE r t;                    -- (a, b)
//	...
//	ALTER TABLE t DROP a, ADD c;    -- r is now (b, c), with its old b and a NULL

// FollowCatalog gives the arguments, in place, the types that the catalog has now. The host calls it once
// a statement has its snapshot. It reports whether the catalog has changed at all.
func (a Arguments) FollowCatalog() (changed bool, err error) {
	f := a.frame
	version := f.catalog().Version()
	if version == *a.version {
		return false, nil
	}
	for i, old := range a.Types {
		current, err := f.currentType(old)
		if err != nil {
			return false, err
		}
		value, err := f.reshape(typed{a.Values[i], old}, current)
		if err != nil {
			return false, err
		}
		a.Types[i] = current
		a.Values[i] = value
	}
	*a.version = version
	return true, nil
}

// currentType returns t as the catalog has it now. One that has been dropped stays as it was.
func (r *Runner) currentType(t *types.Type) (*types.Type, error) {
	if t.Schema != "" {
		current, err := r.catalog().TypeByOID(t.OID)
		return cmp.Or(current, t), err
	}
	if t.Fields == nil {
		return t, nil
	}
	fields := slices.Clone(t.Fields)
	for i := range fields {
		current, err := r.currentType(fields[i].Type)
		if err != nil {
			return nil, err
		}
		fields[i].Type = current
	}
	if slices.Equal(fields, t.Fields) {
		return t, nil
	}
	return types.NewRecord(fields), nil
}

// reshape lays a value out for another version of its type.
func (f *frame) reshape(v typed, to *types.Type) (types.Value, error) {
	from, base := v.typ.Base(), to.Base()
	switch {
	case v.IsNull() || from == base:
		return v.Value, nil
	case !from.Is(base) || from.Mod != base.Mod: // It is a field whose type has been altered.
		return f.convert(v, to)
	case base.IsArray() && from.Elem != base.Elem:
		return v.Array().Map(func(elem types.Value) (types.Value, error) { return f.reshape(typed{elem, from.Elem}, base.Elem) })
	case base.Kind() == types.KindRow && from.Fields != nil:
		return f.reshapeRow(v.Row().Fields, from, base)
	}
	return v.Value, nil
}

func (f *frame) reshapeRow(values []types.Value, from, to *types.Type) (_ types.Value, err error) {
	fields := make([]types.Value, len(to.Fields))
	for i, field := range to.Fields {
		source := i
		if !to.Is(types.Record) {
			source = slices.IndexFunc(from.Fields, func(old types.Field) bool { return old.Slot == field.Slot })
		}
		if source < 0 {
			continue
		}
		fields[i], err = f.reshape(typed{values[source], from.Fields[source].Type}, field.Type)
		if err != nil {
			return types.Null, err
		}
	}
	return types.NewRow(to, fields), nil
}

// sameNamedType reports whether two types are versions of one that a user has defined.
func sameNamedType(a, b *types.Type) bool { return a.Schema != "" && a.Is(b) }
