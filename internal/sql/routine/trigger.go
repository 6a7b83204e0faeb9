package routine

import (
	"cmp"
	"context"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/fulltext"
	"github.com/quoratedb/quorate/internal/terse"
)

// triggerVariables are declared, after NEW and OLD, in the first slots of a
// trigger function, which has no parameters.
var triggerVariables = []types.Field{
	{Name: "tg_name", Type: types.Name}, {Name: "tg_when", Type: types.Text}, {Name: "tg_level", Type: types.Text},
	{Name: "tg_op", Type: types.Text}, {Name: "tg_relid", Type: types.Oid}, {Name: "tg_relname", Type: types.Name},
	{Name: "tg_table_name", Type: types.Name}, {Name: "tg_table_schema", Type: types.Name},
	{Name: "tg_nargs", Type: types.Int4}, {Name: "tg_argv", Type: types.ArrayOf(types.Text)},
}

// firing is what a trigger function is compiled for.
type firing struct {
	rowType            *types.Type
	oldTable, newTable string
}

func (t *firing) declare(s *scope) {
	s.declare("new", t.rowType)
	s.declare("old", t.rowType)
	for _, v := range triggerVariables {
		s.declare(v.Name, v.Type)
	}
	s.body.tables = map[string]*variable{}
	for _, name := range []string{t.oldTable, t.newTable} {
		s.body.tables[name] = s.declare("", types.ArrayOf(t.rowType))
	}
}

// Rows makes a transition table a parameter.
func (s *scope) Rows(name string) syntax.Expr {
	if v := s.body.tables[name]; v != nil {
		return &syntax.Param{Number: v.slot + 1}
	}
	return nil
}

func triggerValues(call table.TriggerCall, rowType *types.Type) []types.Value {
	t, g, text := call.Table, call.Trigger, types.NewText
	whole := func(row []types.Value) types.Value {
		if row == nil {
			return types.Null
		}
		fields := make([]types.Value, 0, len(row))
		for _, slot := range t.LiveSlots() {
			fields = append(fields, row[slot])
		}
		return types.NewRow(rowType, fields)
	}
	var tables [2][]types.Value
	for i := 0; call.Changed != nil && i < len(call.Changed.New); i++ {
		tables[0], tables[1] = append(tables[0], whole(call.Changed.Old[i])), append(tables[1], whole(call.Changed.New[i]))
	}
	args := types.Null
	if len(g.Args) > 0 {
		array := &types.Array{Dims: []types.Dim{{Lower: 0, Len: len(g.Args)}}}
		for _, arg := range g.Args {
			array.Elems = append(array.Elems, text(arg))
		}
		args = types.NewArray(array)
	}
	return []types.Value{
		whole(call.New), whole(call.Old), text(g.Name), text(g.Timing.String()),
		text(terse.If(g.EachRow, "ROW", "STATEMENT")), text(call.Event.String()), types.NewInt(int64(t.ID)), text(t.Name),
		text(t.Name), text(t.SchemaName), types.NewInt(int64(len(g.Args))), args, types.NewList(tables[0]), types.NewList(tables[1]),
	}
}

// Fire runs a trigger, if its condition holds.
func (r *Runner) Fire(ctx context.Context, call table.TriggerCall) (proceed bool, err error) {
	r.triggerDepth++
	defer func() { r.triggerDepth-- }()
	rowType, err := r.catalog().StoredType(call.Table.RowType, types.NoMod)
	if err != nil {
		return false, err
	}
	g, values := call.Trigger, triggerValues(call, rowType)
	run := func(id catalog.ID, function *catalog.Function, result *types.Type) (types.Value, error) {
		b, err := r.body(bodyKey{id, g.ID}, func() (*body, error) { return r.compile(function, &firing{rowType, g.OldTable, g.NewTable}) })
		if err != nil {
			return types.Null, err
		}
		if id == g.ID {
			b.pin = g.ConditionPin()
		}
		f := r.newFrame(ctx, b, result)
		copy(f.values, values)
		err = r.run(f)
		return f.result, err
	}
	if g.When != nil {
		condition := &catalog.Function{Object: catalog.Object{Name: g.Name}, Language: "sql", Body: "SELECT " + g.When.Text, Volatility: "stable"}
		if holds, err := run(g.ID, condition, types.Bool); err != nil || !holds.Bool() {
			return true, err
		}
	}
	if g.Function == catalog.SearchTrigger {
		return true, updateSearchColumn(call)
	}
	function, err := catalog.Get[*catalog.Function](r.catalog(), g.Function)
	if function == nil {
		return false, cmp.Or(err, table.ErrStale)
	}
	heeded := g.EachRow && g.Timing != syntax.After
	result, err := run(function.ID, function, terse.If(heeded, rowType, types.Record))
	if err != nil || !heeded || result.IsNull() {
		return !heeded, err
	}
	for i, slot := range terse.If(call.New == nil, nil, call.Table.LiveSlots()) {
		call.New[slot] = result.Row().Fields[i]
	}
	return true, nil
}

// updateSearchColumn is the trigger function whose arguments name a tsvector
// column, a configuration, and the text columns to reduce.
func updateSearchColumn(call table.TriggerCall) error {
	t, args := call.Table, call.Trigger.Args
	if len(args) < 3 || call.New == nil || call.Trigger.Timing != syntax.Before {
		return sqlerr.New(sqlerr.InvalidParameterValue,
			"%s must be fired BEFORE each INSERT or UPDATE of a row, with at least three arguments", catalog.SearchTriggerName)
	}
	config, err := fulltext.ParseConfig(args[1])
	if err != nil {
		return err
	}
	document := make(fulltext.Vector)
	for _, name := range args[2:] {
		slot := t.Slot(name)
		if slot < 0 || t.Columns[slot].Type.Category != types.CategoryString {
			return sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" is not of a character type`, name)
		}
		document.Append(config.Vector(call.New[slot].Text()))
	}
	slot := t.Slot(args[0])
	if slot < 0 || !t.Columns[slot].Type.Is(types.TSVector) {
		return sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" is not of tsvector type`, args[0])
	}
	call.New[slot] = types.NewText(document.String())
	return nil
}

// TriggerDepth returns how many triggers are running, one inside another.
func (r *Runner) TriggerDepth() int { return r.triggerDepth }
