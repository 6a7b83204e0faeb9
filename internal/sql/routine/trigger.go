package routine

import (
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/fulltext"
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

// triggerValues returns the values of the variables that firing.declare declares.
func triggerValues(call table.TriggerCall, rowType *types.Type) []types.Value {
	t, g := call.Table, call.Trigger
	text := types.NewText
	level := "STATEMENT"
	if g.EachRow {
		level = "ROW"
	}
	args := types.Null
	if len(g.Args) > 0 {
		elems := make([]types.Value, len(g.Args))
		for i, arg := range g.Args {
			elems[i] = text(arg)
		}
		args = types.NewListFrom(0, elems)
	}
	return []types.Value{
		table.RowValue(t, rowType, call.New), table.RowValue(t, rowType, call.Old), text(g.Name), text(g.Timing.String()),
		text(level), text(call.Event.String()), types.NewInt(int64(t.ID)), text(t.Name),
		text(t.Name), text(t.SchemaName), types.NewInt(int64(len(g.Args))), args, types.NewList(call.OldRows), types.NewList(call.NewRows),
	}
}

// Fire runs a trigger's function.
func (r *Runner) Fire(ctx context.Context, call table.TriggerCall) (proceed bool, err error) {
	g := call.Trigger
	switch g.Function {
	case catalog.SearchTrigger:
		return true, updateSearchColumn(cpu.TaskOf(ctx), call)
	case catalog.RedundantUpdateTrigger:
		return changesRow(call)
	}
	function, err := catalog.Get[*catalog.Function](r.catalog(), g.Function)
	if function == nil {
		return false, cmp.Or(err, table.ErrStale)
	}
	f, err := r.triggerFrame(ctx, call, function)
	if err != nil {
		return false, err
	}
	if !g.EachRow || g.Timing == syntax.After { // Its result is ignored.
		f.resultType = types.Record
		return true, r.run(f)
	}
	if err := r.run(f); err != nil || f.result.IsNull() {
		return false, err
	}
	if call.New != nil {
		for i, slot := range call.Table.LiveSlots() {
			call.New[slot] = f.result.Row().Fields[i]
		}
	}
	return true, nil
}

// triggerFrame returns a frame with the trigger's variables set, whose result is a row of the table.
func (r *Runner) triggerFrame(ctx context.Context, call table.TriggerCall, function *catalog.Function) (*frame, error) {
	rowType, err := r.catalog().StoredType(call.Table.RowType, types.NoMod)
	if err != nil {
		return nil, err
	}
	g := call.Trigger
	b, err := r.body(bodyKey{function.ID, g.ID}, func() (*body, error) {
		return r.compile(function, &firing{rowType, g.OldTable, g.NewTable})
	})
	if err != nil {
		return nil, err
	}
	f := r.newFrame(ctx, b, rowType)
	copy(f.values, triggerValues(call, rowType))
	return f, nil
}

// updateSearchColumn is the trigger function whose arguments name a tsvector
// column, a configuration, and the text columns to reduce.
func updateSearchColumn(task *cpu.Task, call table.TriggerCall) error {
	t, args := call.Table, call.Trigger.Args
	if len(args) < 3 || call.New == nil || call.Trigger.Timing != syntax.Before {
		return sqlerr.New(sqlerr.InvalidParameterValue,
			"%s must be fired BEFORE each INSERT or UPDATE of a row, with at least three arguments", catalog.BuiltInTriggers[catalog.SearchTrigger])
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
		document.Append(config.Vector(task, call.New[slot].Text()))
	}
	slot := t.Slot(args[0])
	if slot < 0 || !t.Columns[slot].Type.Is(types.TSVector) {
		return sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" is not of tsvector type`, args[0])
	}
	text, err := document.Canonical()
	call.New[slot] = types.NewText(text)
	return err
}

// changesRow is the trigger function that lets an update proceed only if it changes a byte of its row.
// Generated columns are not computed yet, and follow from the others.
func changesRow(call table.TriggerCall) (bool, error) {
	if call.Event != syntax.OnUpdate || call.New == nil || call.Trigger.Timing != syntax.Before {
		return false, sqlerr.New(triggerProtocolViolated, "%s must be fired BEFORE each UPDATE of a row", catalog.BuiltInTriggers[catalog.RedundantUpdateTrigger])
	}
	changed := func(slot int) bool {
		return call.Table.Columns[slot].Generated == nil && !types.Identical(call.Old[slot], call.New[slot])
	}
	return slices.ContainsFunc(call.Table.LiveSlots(), changed), nil
}
