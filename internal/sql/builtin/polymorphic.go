package builtin

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// CommonType returns the type in which a construct such as CASE or UNION
// combines values of the given types.
func CommonType(construct string, ts []*types.Type) (*types.Type, error) {
	common, err := commonType(construct, ts)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(ts, func(t *types.Type) bool { return isKnown(t) && !common.SameFields(t) }) {
		return types.ByOID(common.OID), nil // records of unlike fields have only the type record in common
	}
	return common, nil
}

func commonType(construct string, ts []*types.Type) (*types.Type, error) {
	if len(ts) > 0 && isKnown(ts[0]) && !slices.ContainsFunc(ts, func(t *types.Type) bool { return !t.Is(ts[0]) }) {
		if slices.ContainsFunc(ts, func(t *types.Type) bool { return t.Mod != ts[0].Mod }) {
			return ts[0].Bare(), nil
		}
		return ts[0], nil
	}
	var common *types.Type
	for _, t := range ts {
		switch t = t.Base(); {
		case t.IsUnknown():
		case common == nil:
			common = t
		case t.Category != common.Category:
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, common, t)
		case !common.Preferred && coercible(common, t) && !coercible(t, common):
			common = t
		}
	}
	if common == nil {
		return types.Text, nil
	}
	for _, t := range ts {
		if !coercible(t, common) {
			return nil, sqlerr.New(sqlerr.CannotCoerce, "%s could not convert type %s to %s", construct, t, common)
		}
	}
	return common.Bare(), nil
}

// IsPolymorphic reports whether a parameter of type t takes its type from each call.
func IsPolymorphic(t *types.Type) bool {
	return t.Category == types.CategoryPseudo && !t.Is(types.Record) && !t.Is(types.Void)
}

// binding is what the polymorphic types stand for in one call. A field is nil
// if only untyped arguments, or none, bear on it.
type binding struct {
	element    *types.Type // anyelement, anynonarray, anyenum and the element of anyarray
	compatible *types.Type // likewise for the anycompatible family
}

// bindPolymorphic reports whether the arguments agree with each other and with
// the polymorphic parameters.
func bindPolymorphic(params, args []*types.Type) (b binding, ok bool) {
	var compatible []*types.Type
	for i, param := range params {
		arg := args[i]
		if !IsPolymorphic(param) || param == types.Any || arg.IsUnknown() {
			continue
		}
		switch param {
		case types.AnyArray, types.AnyCompatibleArray:
			if arg = arg.Base().Elem; arg == nil {
				return b, false
			}
		case types.AnyNonArray, types.AnyCompatibleNonArray:
			if arg.Base().IsArray() {
				return b, false
			}
		}
		switch {
		case param == types.AnyCompatible || param == types.AnyCompatibleArray || param == types.AnyCompatibleNonArray:
			compatible = append(compatible, arg)
		case b.element != nil && !b.element.Is(arg):
			return b, false
		case b.element != nil && !b.element.SameFields(arg):
			b.element = types.ByOID(arg.OID)
		default:
			b.element = arg.Bare()
		}
	}
	if slices.Contains(params, types.AnyEnum) && (b.element == nil || b.element.Base().Category != types.CategoryEnum) {
		return b, false
	}
	if compatible != nil {
		common, err := CommonType("", compatible)
		if err != nil || common.IsArray() && slices.Contains(params, types.AnyCompatibleArray) {
			return b, false
		}
		b.compatible = common.Bare()
	}
	return b, true
}

// instantiate returns the concrete type for a declared one. actual is the type
// of the argument in that place.
func (b binding) instantiate(declared, actual *types.Type) (*types.Type, error) {
	bound := b.element
	switch declared {
	case types.Any, types.Record:
		if actual.IsUnknown() && declared == types.Any {
			return types.Text, nil
		} else if actual.IsUnknown() {
			return declared, nil
		}
		return actual, nil
	case types.AnyCompatible, types.AnyCompatibleArray, types.AnyCompatibleNonArray:
		if bound = b.compatible; bound == nil {
			bound = types.Text
		}
	}
	switch {
	case !IsPolymorphic(declared):
		return declared, nil
	case bound == nil:
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
	case declared != types.AnyArray && declared != types.AnyCompatibleArray:
		return bound, nil
	case types.ArrayOf(bound) == nil:
		return nil, sqlerr.New(sqlerr.UndefinedObject, "could not find array type for data type %s", bound)
	}
	return types.ArrayOf(bound), nil
}

// instantiateResult is instantiate for a result, which may be a record of polymorphic outputs.
func (b binding) instantiateResult(declared *types.Type) (_ *types.Type, err error) {
	if !slices.ContainsFunc(declared.Fields, func(f types.Field) bool { return IsPolymorphic(f.Type) }) {
		return b.instantiate(declared, declared)
	}
	fields := slices.Clone(declared.Fields)
	for i, f := range fields {
		fields[i].Type, err = b.instantiate(f.Type, f.Type)
		if err != nil {
			return nil, err
		}
	}
	return types.NewRecord(fields), nil
}

// Columns returns those of a set-returning function, with the types that they have in this call.
func (c *Call) Columns() []types.Field {
	columns := slices.Clone(c.Func.Columns)
	for i, column := range columns {
		switch {
		case !IsPolymorphic(column.Type):
		case len(columns) == 1:
			columns[i].Type = c.Result
		default:
			columns[i].Type = c.Result.Fields[i].Type
		}
	}
	return columns
}

// Instantiate returns the type that a declared one, which may be polymorphic, stands for in the call.
func (c *Call) Instantiate(declared *types.Type) (*types.Type, error) {
	b, _ := bindPolymorphic(c.Func.Args[:min(len(c.Func.Args), len(c.Args))], c.Args)
	return b.instantiate(declared, declared)
}
