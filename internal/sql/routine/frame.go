package routine

import (
	"cmp"
	"context"
	"strings"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// variable is a slot of a frame.
type variable struct {
	name              string
	slot              int
	typ               *types.Type
	constant, notNull bool
	cursor            *boundCursor // if it was declared with a query
}

// scope holds the variables of one block or loop.
type scope struct {
	body   *body
	parent *scope
	label  string
	loop   bool
	names  map[string]declaration
	// known counts the names that it sees. It may share the map with a scope that has gone on to declare more.
	known int
}

// declaration is what a name stands for, and how many came before it in its scope.
type declaration struct {
	variable *variable
	place    int
}

// own returns the variable that the scope itself has by a name, or nil.
func (s *scope) own(name string) *variable {
	if d := s.names[name]; d.place < s.known {
		return d.variable
	}
	return nil
}

func (s *scope) nested(label string) *scope { return &scope{body: s.body, parent: s, label: label} }

func (s *scope) declare(name string, t *types.Type) *variable {
	v := &variable{name: name, slot: len(s.body.variables), typ: t}
	s.body.variables = append(s.body.variables, v)
	s.alias(name, v)
	return v
}

func (s *scope) alias(name string, v *variable) {
	if s.names == nil {
		s.names = make(map[string]declaration)
	}
	s.names[name] = declaration{v, s.known}
	s.known++
}

// find returns the variable that a dotted name starts with, and the rest of the name.
func (s *scope) find(names []string) (*variable, []string) {
	for ; s != nil; s = s.parent {
		if len(names) > 1 && s.label == names[0] && s.own(names[1]) != nil {
			return s.own(names[1]), names[2:]
		}
		if v := s.own(names[0]); v != nil && (len(names) == 1 || v.mayBeRow()) {
			return v, names[1:]
		}
	}
	return nil, nil
}

func (v *variable) mayBeRow() bool {
	return v.typ.Base().Kind() == types.KindRow || v.typ.Category == types.CategoryPseudo
}

// Resolve makes a variable a parameter.
func (s *scope) Resolve(ref *syntax.ColumnRef, shadowed bool) (syntax.Expr, error) {
	v, fields := s.find(ref.Names)
	switch {
	case v == nil, shadowed && s.body.conflicts == useColumn:
		return nil, nil
	case shadowed && s.body.conflicts == refuseConflict:
		return nil, sqlerr.New(sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, strings.Join(ref.Names, ".")).
			WithDetail("It could refer to either a PL/pgSQL variable or a table column.")
	}
	var e syntax.Expr = &syntax.Param{Position: ref.Position, Number: v.slot + 1}
	for _, name := range fields {
		e = &syntax.Field{Position: ref.Position, Expr: e, Name: name}
	}
	return e, nil
}

// conflictRule says what a name means that is both a variable and a column.
type conflictRule uint8

const (
	useColumn conflictRule = iota
	useVariable
	refuseConflict
)

// frame is one run of a body.
type frame struct {
	*Runner
	ctx  context.Context
	body *body
	// values and types are by slot. A record takes the type of what it is given.
	values []types.Value
	types  []*types.Type
	// typesVersion is that of the catalog that types are from.
	typesVersion catalog.Version
	// memory pays for the frame while it runs, and paid says how much of that is for each slot's value.
	// An argument is paid for by the caller.
	memory memory.Reservation
	paid   []int

	private privateArrays // nil until there is one

	resultType *types.Type
	result     types.Value
	rows       *exec.RowStore // that a set-returning function has returned so far, or nil
	rowCount   int64          // of the last statement
	caught     *sqlerr.Error  // the error that is being handled
}

func (r *Runner) newFrame(ctx context.Context, b *body, result *types.Type) *frame {
	f := &frame{Runner: r, ctx: ctx, body: b, resultType: result, typesVersion: r.catalog().Version()}
	f.values = make([]types.Value, len(b.variables))
	f.types = make([]*types.Type, len(b.variables))
	for slot, v := range b.variables {
		f.types[slot] = v.typ
	}
	return f
}

// typed is a value with its type.
type typed struct {
	types.Value
	typ *types.Type
}

// fields describes a row that is not NULL. If its type is an open record, only the value can tell.
func (v typed) fields() []types.Field {
	if fields := v.typ.Base().Fields; fields != nil {
		return fields
	}
	return v.Row().Type.Fields
}

func (f *frame) get(v *variable) typed { return typed{f.values[v.slot], f.types[v.slot]} }

func (f *frame) set(v *variable, value typed) (err error) {
	if v.notNull && value.IsNull() {
		return sqlerr.New(sqlerr.NullValueNotAllowed, `null value cannot be assigned to variable "%s" declared NOT NULL`, v.name)
	}
	if v.typ.Is(types.Record) && value.typ.Base().Kind() == types.KindRow {
		f.types[v.slot] = value.typ
		if !value.IsNull() && value.typ.Fields == nil {
			f.types[v.slot] = value.Row().Type
		}
	}
	if v.typ.Is(types.Record) { // No declared type bounds how deeply records lie within one another.
		if err := cmp.Or(types.CheckDepth(value.Value), value.typ.CheckNesting()); err != nil {
			return err
		}
	}
	converted, err := f.convert(value, f.types[v.slot])
	if err != nil {
		return err
	}
	return f.put(v.slot, converted)
}

// fieldsOf returns the fields of a row that may be NULL.
func fieldsOf(row types.Value, count int) []types.Value {
	if row.IsNull() {
		return make([]types.Value, count)
	}
	return row.Row().Fields
}

// convert converts as an assignment does, or failing that by way of text.
func (f *frame) convert(v typed, to *types.Type) (result types.Value, err error) {
	if to.Domain != nil {
		return f.toDomain(v, to)
	}
	switch isRow := v.Kind() == types.KindRow; {
	case v.IsNull(), v.typ == to, isRow && to.Is(types.Record) && to.Fields == nil:
		return v.Value, nil
	case sameNamedType(v.typ.Base(), to):
		return f.reshape(v, to)
	case isRow && to.Kind() == types.KindRow:
		return f.convertRow(v.Row().Fields, v.fields(), to)
	}
	cast, ok := builtin.FindCast(v.typ, to, builtin.Assignment)
	switch {
	case ok && cast.Convert == nil:
		return v.Value, nil
	case ok:
		return cast.Convert(f.session(), v.Value)
	}
	result, err = to.Parse(f.session(), f.text(v))
	if err != nil {
		return types.Null, err
	}
	return to.Fit(f.session(), result, false)
}

func (f *frame) convertRow(values []types.Value, from []types.Field, to *types.Type) (_ types.Value, err error) {
	fields := make([]types.Value, len(to.Fields))
	var tally types.Tally
	for i := range fields {
		field := typed{types.Null, types.Text}
		if i < min(len(values), len(from)) {
			field = typed{values[i], from[i].Type}
		}
		fields[i], err = f.convert(field, to.Fields[i].Type)
		if err := cmp.Or(err, tally.Add(f.session(), fields[i])); err != nil {
			return types.Null, err
		}
	}
	return types.NewRow(to, fields), nil
}

func (f *frame) toDomain(v typed, domain *types.Type) (types.Value, error) {
	base, err := f.convert(v, domain.Base())
	if err != nil {
		return types.Null, err
	}
	return domain.Constrain(f.session(), base)
}

func (f *frame) text(v typed) string { return v.typ.Text(f.session(), v.Value) }

// outputValue returns the result that the output parameters now make.
func (f *frame) outputValue() types.Value {
	outputs := f.body.outputs
	for _, v := range outputs {
		f.private.share(v.slot)
	}
	if len(outputs) == 1 && !f.body.function.Procedure {
		return f.values[outputs[0].slot]
	}
	fields := make([]types.Value, len(outputs))
	for i, v := range outputs {
		fields[i] = f.values[v.slot]
	}
	return types.NewRow(f.resultType, fields)
}

// asResult converts a row of a query to the routine's result type.
func (f *frame) asResult(row typed) (types.Value, error) {
	fields := row.typ.Fields
	want := f.resultType.Base()
	if want.Kind() != types.KindRow || len(fields) == 1 && fields[0].Type.Base().Kind() == types.KindRow && len(want.Fields) != 1 {
		want = nil
		row = firstColumn(row)
	}
	if want == nil && len(fields) != 1 || want != nil && want.Fields != nil && len(want.Fields) != len(fields) {
		return types.Null, queryMismatch()
	}
	return f.convert(row, f.resultType)
}

func firstColumn(row typed) typed {
	if len(row.typ.Fields) == 0 {
		return typed{types.Null, types.Text}
	}
	return typed{fieldsOf(row.Value, 1)[0], row.typ.Fields[0].Type}
}
