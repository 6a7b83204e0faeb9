package sql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/copyformat"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// copy runs COPY and counts its rows. plan is that of its query, if it has one.
func (st *Statement) copy(stmt *syntax.Copy, plan *compiled, params []types.Value) (int64, error) {
	s := st.session
	if plan != nil {
		return st.copyTo(stmt, 0, plan, params)
	}
	if err := st.takeSnapshot(); err != nil {
		return 0, err
	}
	t, err := s.catalog.Names.Relation(stmt.Table.Name)
	if err != nil {
		return 0, err
	}
	isTable := t.Kind != catalog.View && t.Kind != catalog.SequenceKind && (!stmt.From || t.Writable())
	throughTrigger := stmt.From && bind.HasInsteadTrigger(t, bind.Insert)
	if !isTable && !throughTrigger {
		return 0, sqlerr.New(sqlerr.WrongObjectType, `cannot copy "%s", which is not a table`, t.Name)
	}
	if t.Partitioning != nil && !stmt.From {
		return 0, sqlerr.New(sqlerr.WrongObjectType, `cannot copy from partitioned table "%s"`, t.Name).
			WithHint("Try the COPY (SELECT ...) TO variant.")
	}
	slots, err := copiedSlots(t, stmt.Columns)
	if err != nil {
		return 0, err
	}
	if stmt.From {
		return st.copyFrom(stmt, t, slots)
	}
	names := t.ColumnNames(slots)
	for i, name := range names {
		names[i] = types.QuoteIdentifier(name)
	}
	query, err := syntax.ParseOne(fmt.Sprintf("SELECT %s FROM %s.%s",
		strings.Join(names, ", "), types.QuoteIdentifier(t.SchemaName), types.QuoteIdentifier(t.Name)))
	if err != nil {
		return 0, err
	}
	plan, err = s.planner.compile(s.bindEnv, query, nil)
	if err != nil {
		return 0, err
	}
	return st.copyTo(stmt, t.ID, plan, nil)
}

func copiedSlots(t *catalog.Table, columns []syntax.Ident) (slots []int, err error) {
	generated := func(slot int) bool { return t.Columns[slot].Generated != nil }
	if columns == nil {
		return slices.DeleteFunc(slices.Clone(t.LiveSlots()), generated), nil
	}
	for _, column := range columns {
		switch slot := t.Slot(column.Name); {
		case slot < 0:
			return nil, sqlerr.New(sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, column.Name, t.Name)
		case slices.Contains(slots, slot):
			return nil, sqlerr.New(sqlerr.DuplicateColumn, `column "%s" specified more than once`, column.Name)
		case generated(slot):
			return nil, sqlerr.New(sqlerr.InvalidColumnReference, `column "%s" is a generated column`, column.Name)
		default:
			slots = append(slots, slot)
		}
	}
	return slots, nil
}

// copyTo sends the rows of a plan, which reads the table with an ID, or else is a query.
func (st *Statement) copyTo(stmt *syntax.Copy, id catalog.ID, plan *compiled, params []types.Value) (count int64, err error) {
	s := st.session
	if !plan.query.ReturnsRows {
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "COPY query must have a RETURNING clause")
	}
	var names []string
	for _, column := range plan.columns() {
		names = append(names, column.Name)
	}
	options, err := copyformat.ParseOptions(stmt.Options, names, false)
	if err != nil {
		return 0, err
	}
	started, err := st.start(plan, params)
	if err != nil {
		return 0, err
	}
	defer started.rows.Close()
	out := s.client.CopyOut(options.Binary, len(names))
	progress := &s.tables.Progress
	defer progress.Start(table.Task{Command: "COPY TO", Table: id})()
	w, err := copyformat.NewWriter(countedWriter{out, &progress.Bytes}, options)
	w.Reserve = s.env.Reserve
	var field []byte
	for ; err == nil; count++ {
		var more bool
		more, err = started.rows.Next(s.ctx)
		if err != nil {
			return 0, err
		}
		if !more {
			return count, errors.Join(w.Close(), out.Close())
		}
		field, err = s.copyRow(w, started.outputs, started.rows.Row(), field)
		progress.Rows.Add(1)
	}
	return 0, err
}

// copyRow writes one row. It takes a buffer for a field, and returns that for the next row.
func (s *Session) copyRow(w *copyformat.Writer, columns []Column, row []types.Value, field []byte) ([]byte, error) {
	for i, column := range columns {
		switch v := row[i]; {
		case v.IsNull():
			w.Null()
			continue
		case w.Binary:
			field = column.Type.AppendBinary(&s.env, field[:0], v)
		default:
			field = column.Type.AppendText(&s.env, field[:0], v)
		}
		if err := w.Field(field); err != nil {
			return nil, err
		}
		if cap(field) > copyformat.MaxReusedBytes {
			field = nil
		}
	}
	return field, w.EndRow()
}

func (st *Statement) copyFrom(stmt *syntax.Copy, t *catalog.Table, slots []int) (int64, error) {
	s := st.session
	options, err := copyformat.ParseOptions(stmt.Options, t.ColumnNames(slots), true)
	if err != nil {
		return 0, err
	}
	query, err := bind.Load(&s.bindEnv, t, slots)
	if err != nil {
		return 0, err
	}
	if err := st.admit(query); err != nil {
		return 0, err
	}
	source := &copySource{session: s, table: t, slots: slots, options: options, defaults: map[int]table.Eval{}}
	source.buffers = s.memory.Reserve("a line of COPY")
	source.batches = s.memory.Reserve("the parsed rows of COPY")
	source.values = s.memory.Reserve("a row of COPY")
	defer source.close()
	if err := source.filterBy(stmt.Where); err != nil {
		return 0, err
	}
	defer s.tables.Progress.Start(table.Task{Command: "COPY FROM", Table: t.ID})()
	count, err := exec.Prepare(query, s.planner.options()).Load(s.ctx, &s.execEnv, source)
	if source.skipped > 0 {
		s.notice(sqlerr.Notice(sqlerr.SuccessfulCompletion, "%d rows were skipped due to data type incompatibility", source.skipped))
	}
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok && refusal.Where == "" && source.parser != nil {
		err = source.locate(refusal)
	}
	return count, err
}
