package bind

import (
	"math"
	"slices"
	"strconv"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func newRow(args []*Expr) *Expr {
	fields := make([]types.Field, len(args))
	for i, arg := range args {
		fields[i] = types.Field{Name: "f" + strconv.Itoa(i+1), Type: arg.Type}
	}
	return &Expr{Kind: MakeRow, Type: types.NewRecord(fields), Args: args}
}

// fieldsOf returns an expression for each field of a row.
func fieldsOf(row *Expr) []*Expr {
	fields := make([]*Expr, len(row.Type.Base().Fields))
	for i, f := range row.Type.Base().Fields {
		fields[i] = &Expr{Kind: Field, Type: f.Type, Index: i, Name: f.Name, Args: []*Expr{row}}
	}
	return fields
}

func (b *binder) field(at syntax.Node, row *Expr, name string) *Expr {
	t := row.Type.Base()
	i := slices.IndexFunc(t.Fields, func(f types.Field) bool { return f.Name == name })
	switch {
	case i >= 0 && row.Kind == MakeRow:
		return b.unknownAsText(row.Args[i])
	case i >= 0:
		return fieldsOf(row)[i]
	case t.Is(types.Record):
		panic(b.errorf(at, sqlerr.UndefinedColumn, `could not identify column "%s" in record data type`, name))
	case len(t.Fields) > 0:
		panic(b.errorf(row, sqlerr.UndefinedColumn, `column "%s" not found in data type %s`, name, t))
	}
	panic(b.errorf(at, sqlerr.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", name, t))
}

func (b *binder) arrayType(at syntax.Node, element *types.Type) *types.Type {
	if t := types.ArrayOf(element); t != nil {
		return t
	}
	panic(b.errorf(at, sqlerr.UndefinedObject, "could not find array type for data type %s", element))
}

// array binds ARRAY[...]. If it is about to be cast, as is the type of the cast.
func (b *binder) array(s *scope, e *syntax.Array, as *types.Type) *Expr {
	if e.Query != nil {
		return b.arrayQuery(s, e)
	}
	elements := mapSlice(e.Elements, func(element syntax.Expr) *Expr {
		if inner, ok := element.(*syntax.Array); ok {
			return b.array(s, inner, as)
		}
		return b.expr(s, element)
	})
	switch {
	case as != nil:
		to := as.Elem
		if slices.ContainsFunc(elements, func(e *Expr) bool { return e.Type.IsArray() }) {
			to = as
		}
		elements = mapSlice(elements, func(element *Expr) *Expr {
			if to.Mod == types.NoMod && to.Domain == nil {
				b.record.cast(element, to)
			}
			return b.explicit(element, element, to)
		})
	case len(elements) == 0:
		panic(b.refuse(e, sqlerr.New(sqlerr.IndeterminateDatatype, "cannot determine type of empty array").
			WithHint("Explicitly cast to the desired type, for example ARRAY[]::integer[].")))
	default:
		elements, as = b.unify("ARRAY", elements)
		as = b.arrayType(e, as)
	}
	return &Expr{Kind: MakeArray, Type: as, Args: elements, position: e.Pos() + 1}
}

func (b *binder) subscript(s *scope, at syntax.Node, container *Expr, indexes []syntax.Index) *Expr {
	t := container.Type.Base()
	sliced := slices.ContainsFunc(indexes, func(i syntax.Index) bool { return i.Slice })
	switch {
	case t.Is(types.JSONB) && sliced:
		panic(b.errorf(at, sqlerr.DatatypeMismatch, "jsonb subscript does not support slices"))
	case t.Is(types.JSONB):
		return b.operator(at, "#>", container, b.jsonPath(s, indexes))
	case t.Is(types.Name) && !sliced && len(indexes) == 1:
		return b.builtinCall(at, "name_byte", container, b.arrayIndex(s, indexes[0].Upper))
	case t.Is(types.Point) && !sliced && len(indexes) == 1:
		return newCall(builtin.Coordinate, container, b.arrayIndex(s, indexes[0].Upper))
	case t.Elem == nil:
		panic(b.errorf(container, sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", t))
	case !sliced:
		return &Expr{Kind: Element, Type: t.Elem, Args: append([]*Expr{container}, b.subscripts(s, indexes)...)}
	}
	args := []*Expr{container}
	for _, index := range indexes {
		lower := newInt(types.Int4, 1)
		upper := newInt(types.Int4, math.MaxInt32)
		if index.Lower != nil {
			lower = b.arrayIndex(s, index.Lower)
		} else if index.Slice {
			lower = newInt(types.Int4, math.MinInt32)
		}
		if index.Upper != nil {
			upper = b.arrayIndex(s, index.Upper)
		}
		args = append(args, lower, upper)
	}
	return &Expr{Kind: Slice, Type: t, Args: args}
}

func (b *binder) subscripts(s *scope, indexes []syntax.Index) []*Expr {
	return mapSlice(indexes, func(i syntax.Index) *Expr { return b.arrayIndex(s, i.Upper) })
}

func (b *binder) arrayIndex(s *scope, e syntax.Expr) *Expr {
	if index := b.cast(b.expr(s, e), types.Int4, builtin.Assignment); index != nil {
		return index
	}
	panic(b.errorf(e, sqlerr.DatatypeMismatch, "array subscript must have type integer"))
}

// jsonPath turns the subscripts of a jsonb value into a path.
func (b *binder) jsonPath(s *scope, indexes []syntax.Index) *Expr {
	steps := mapSlice(indexes, func(i syntax.Index) *Expr {
		step := b.expr(s, i.Upper)
		if b.cast(step, types.Text, builtin.Implicit) == nil && b.cast(step, types.Int4, builtin.Implicit) == nil {
			panic(b.refuse(step, sqlerr.New(sqlerr.DatatypeMismatch, "subscript type %s is not supported", step.Type).
				WithHint("jsonb subscript must be coercible to either integer or text.")))
		}
		return b.explicit(step, step, types.Text)
	})
	return &Expr{Kind: MakeArray, Type: types.ArrayOf(types.Text), Args: steps}
}

// storeInColumn is store for one target of a statement. If a later target assigns another part of the same
// column, the column's domain is left for that one to check, since the value is not complete before.
func (b *binder) storeInColumn(s *scope, target syntax.ColumnTarget, later []syntax.ColumnTarget, old, value *Expr, column *types.Type) *Expr {
	if len(target.Path) > 0 && slices.ContainsFunc(later, func(t syntax.ColumnTarget) bool { return t.Name == target.Name }) {
		column = column.Base()
	}
	return b.store(s, target, old.As(column), target.Path, value)
}

// store returns old with the part that a path selects replaced by a value, as
// in SET a[1].f = value.
func (b *binder) store(s *scope, target syntax.ColumnTarget, old *Expr, path []syntax.PathStep, value *Expr) *Expr {
	if len(path) == 0 {
		return b.assign(value, old.Type, target.Name)
	}
	if name := path[0].Field; name != "" {
		part := b.field(target, old, name)
		fields := fieldsOf(old)
		i := slices.IndexFunc(fields, func(f *Expr) bool { return f.Name == name })
		fields[i] = b.store(s, target, part, path[1:], value)
		return b.assign(&Expr{Kind: MakeRow, Type: old.Type.Base(), Args: fields}, old.Type, target.Name)
	}
	var indexes []syntax.Index
	for ; len(path) > 0 && path[0].Field == ""; path = path[1:] {
		indexes = append(indexes, path[0].Index)
	}
	part := b.subscript(s, target, old, indexes)
	value = b.store(s, target, part, path, value)
	switch part.Kind {
	case Element:
		stored := &Expr{Kind: SetElement, Type: old.Type.Base(), Args: append([]*Expr{old, value}, part.Args[1:]...)}
		return b.assign(stored, old.Type, target.Name)
	case Slice:
		if len(indexes) > 1 {
			panic(b.refuse(target, sqlerr.Unsupported("assignment to a slice of several dimensions")))
		}
		call := *builtin.AssignSlice
		call.Result = old.Type.Base()
		return b.assign(newCall(&call, old, value, part.Args[1], part.Args[2]), old.Type, target.Name)
	}
	if !old.Type.Base().Is(types.JSONB) {
		panic(b.errorf(target, sqlerr.DatatypeMismatch, "cannot assign to a subscript of type %s", old.Type))
	}
	numbered := NewBool(b.expr(s, indexes[0].Upper).Type.Category == types.CategoryNumeric)
	return b.assign(newCall(builtin.AssignJSONB, old, value, part.Args[1], numbered), old.Type, target.Name)
}
