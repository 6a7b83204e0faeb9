package routine

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// target is a variable that is assigned to, or a part of one.
type target struct {
	*variable
	path []selector
}

// selector picks a field by name, or else an element or a slice.
type selector struct {
	field   string
	indexes []expression // of a slice, its two bounds
	slice   bool
}

func (p *parser) target() target {
	names := p.dottedName()
	v, fields := p.scope.find(names)
	if v == nil {
		sqlerr.Refuse(sqlerr.SyntaxError, `"%s" is not a known variable`, strings.Join(names, "."))
	}
	t := target{variable: v}
	for _, name := range fields {
		t.path = append(t.path, selector{field: name})
	}
	for p.seesAny("[", ".") {
		var s selector
		if p.accept(".") {
			s.field = p.name()
		}
		for s.field == "" && p.accept("[") {
			p.subscript(&s)
			p.expect("]")
		}
		t.path = append(t.path, s)
	}
	return t
}

// subscript parses what is inside one pair of brackets.
func (p *parser) subscript(s *selector) {
	bound := func(stop string, omitted int64) expression {
		if p.seesAny(stop) {
			return func(*frame) (typed, error) { return typed{types.NewInt(omitted), types.Int4}, nil }
		}
		return p.expr(":", "]")
	}
	s.indexes = append(s.indexes, bound(":", math.MinInt32))
	if p.accept(":") {
		s.slice = true
		s.indexes = append(s.indexes, bound("]", math.MaxInt32))
	}
	if s.slice && len(s.indexes) > 2 {
		panic(sqlerr.Refusal{Err: sqlerr.Unsupported("assignment to a slice of several dimensions")})
	}
}

// assigned is target for one that must not be constant.
func (p *parser) assigned() target {
	t := p.target()
	if t.constant {
		sqlerr.Refuse(errorInAssignment, `variable "%s" is declared CONSTANT`, t.name)
	}
	return t
}

func (p *parser) targets() []target {
	all := []target{p.assigned()}
	for p.accept(",") {
		all = append(all, p.assigned())
	}
	return all
}

func assign(t target, value expression) step {
	return func(f *frame) error {
		v, err := value(f)
		if err != nil {
			return err
		}
		return f.store(t, v)
	}
}

func (f *frame) store(t target, v typed) (err error) {
	if t.path != nil {
		whole := f.get(t.variable)
		if first := t.path[0]; whole.typ.IsArray() && whole.typ.Domain == nil && first.field == "" && !first.slice {
			return f.storeElement(t, v)
		}
		whole.Value, err = f.replace(t.name, whole, t.path, v)
		if err != nil {
			return err
		}
		v = whole
	}
	return f.set(t.variable, v)
}

// replacePart is replace for a field or an element, whose domain must allow the result.
func (f *frame) replacePart(name string, part typed, path []selector, v typed) (types.Value, error) {
	if len(path) == 0 {
		return f.convert(v, part.typ)
	}
	replaced, err := f.replace(name, part, path, v)
	if err != nil {
		return types.Null, err
	}
	return part.typ.Constrain(f.session(), replaced)
}

// replace returns whole with v in the place that path leads to.
func (f *frame) replace(name string, whole typed, path []selector, v typed) (_ types.Value, err error) {
	t := whole.typ.Base()
	if field := path[0].field; field != "" {
		i := slices.IndexFunc(t.Fields, func(f types.Field) bool { return f.Name == field })
		if i < 0 {
			return types.Null, sqlerr.New(sqlerr.UndefinedColumn, `record "%s" has no field "%s"`, name, field)
		}
		fields := slices.Clone(fieldsOf(whole.Value, len(t.Fields)))
		fields[i], err = f.replacePart(name, typed{fields[i], t.Fields[i].Type}, path[1:], v)
		return types.NewRow(t, fields), err
	}
	if t.Is(types.JSONB) && !path[0].slice {
		return f.replaceInJSONB(whole.Value, path[0].indexes, v)
	}
	if !t.IsArray() {
		return types.Null, sqlerr.New(sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", t)
	}
	if path[0].slice {
		return f.replaceSlice(name, whole, path, v)
	}
	array, indexes, elem, err := f.newElement(name, whole, path, v)
	if err != nil {
		return types.Null, err
	}
	return array.With(f.session(), indexes, elem)
}

// subscripts computes those of a selector.
func (f *frame) subscripts(s selector) (indexes []int, err error) {
	for _, e := range s.indexes {
		index, err := e.as(f, types.Int4)
		if index.IsNull() {
			return nil, cmp.Or[error](err, sqlerr.New(sqlerr.NullValueNotAllowed, "array subscript in assignment must not be null"))
		}
		indexes = append(indexes, int(index.Int()))
	}
	return indexes, nil
}

func emptyIfNull(array types.Value) types.Value {
	if array.IsNull() {
		return types.NewList(nil)
	}
	return array
}

// newElement works out which element of an array an assignment changes, and what that becomes.
func (f *frame) newElement(name string, whole typed, path []selector, v typed) (array *types.Array, indexes []int, elem types.Value, err error) {
	if indexes, err = f.subscripts(path[0]); err != nil {
		return nil, nil, types.Null, err
	}
	array = emptyIfNull(whole.Value).Array()
	elem, err = f.replacePart(name, typed{array.At(indexes), whole.typ.Base().Elem}, path[1:], v)
	return array, indexes, elem, err
}

func (f *frame) replaceSlice(name string, whole typed, path []selector, v typed) (types.Value, error) {
	bounds, err := f.subscripts(path[0])
	if err != nil {
		return types.Null, err
	}
	elems, err := f.replacePart(name, typed{types.Null, whole.typ.Base()}, path[1:], v)
	if err != nil {
		return types.Null, err
	}
	lower, upper := types.NewInt(int64(bounds[0])), types.NewInt(int64(bounds[1]))
	return builtin.AssignSlice.Eval(f.session(), []types.Value{emptyIfNull(whole.Value), elems, lower, upper})
}

func (f *frame) replaceInJSONB(whole types.Value, indexes []expression, v typed) (types.Value, error) {
	path := make([]types.Value, len(indexes))
	numbered := false
	for i, e := range indexes {
		step, err := e(f)
		if err == nil {
			path[i], err = f.convert(step, types.Text)
		}
		if err != nil {
			return types.Null, err
		}
		numbered = numbered || i == 0 && step.typ.Category == types.CategoryNumeric
	}
	value, err := f.convert(v, types.JSONB)
	if err != nil {
		return types.Null, err
	}
	return builtin.AssignJSONB.Eval(f.session(), []types.Value{whole, value, types.NewList(path), types.NewBool(numbered)})
}

// storeRow gives a row to one record, or else a column to each target.
func (f *frame) storeRow(targets []target, row typed) error {
	fields := fieldsOf(row.Value, len(row.typ.Fields))
	if t := targets[0]; len(targets) == 1 && t.path == nil && f.types[t.slot].Base().Kind() == types.KindRow {
		return f.set(t.variable, typed{types.NewRow(row.typ, fields), row.typ})
	}
	for i, t := range targets {
		v := typed{types.Null, types.Text}
		if i < len(fields) {
			v = typed{fields[i], row.typ.Fields[i].Type}
		}
		if err := f.store(t, v); err != nil {
			return err
		}
	}
	return nil
}
