package sql

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unsafe"

	"github.com/quoratedb/quorate/internal/memory"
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
		return st.copyTo(stmt, plan, params)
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
	return st.copyTo(stmt, plan, nil)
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

func (st *Statement) copyTo(stmt *syntax.Copy, plan *compiled, params []types.Value) (count int64, err error) {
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
	w, err := copyformat.NewWriter(out, options)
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
	defer source.buffers.Free()
	source.values = s.memory.Reserve("a row of COPY")
	defer source.values.Free()
	if err := source.filterBy(stmt.Where); err != nil {
		return 0, err
	}
	count, err := exec.Prepare(query, s.planner.options()).Load(s.ctx, &s.execEnv, source)
	if source.skipped > 0 {
		s.notice(sqlerr.Notice(sqlerr.SuccessfulCompletion, "%d rows were skipped due to data type incompatibility", source.skipped))
	}
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok && refusal.Where == "" && source.reader != nil {
		err = source.locate(refusal)
	}
	return count, err
}

// copySource turns the client's data into rows. It asks for the data only once
// the table is locked, since until then the statement may have to start again.
type copySource struct {
	session *Session
	table   *catalog.Table
	slots   []int
	options *copyformat.Options
	reader  *copyformat.Reader
	skipped int64
	buffers memory.Reservation // of the reader
	values  memory.Reservation // the large ones of the current row

	defaults map[int]table.Eval // by field, once it has needed one
	where    table.Eval         // or nil
	tableRow []types.Value      // for where
}

func (c *copySource) filterBy(where syntax.Expr) error {
	if where == nil {
		return nil
	}
	bound, err := bind.Expression(&c.session.bindEnv, where, c.table, types.Bool, "COPY FROM WHERE conditions")
	if err != nil {
		return err
	} else if slices.ContainsFunc(bound.Slots, func(slot int) bool { return !slices.Contains(c.slots, slot) }) {
		return sqlerr.Unsupported("a condition on a column that COPY does not read")
	}
	c.tableRow = make([]types.Value, len(c.table.Columns))
	c.where, err = c.session.tables.Compiler.Compile(c.table, &catalog.Expr{Tree: where}, types.Bool)
	return err
}

func (c *copySource) wants(row []types.Value) (bool, error) {
	if c.where == nil {
		return true, nil
	}
	for i, slot := range c.slots {
		c.tableRow[slot] = row[i]
	}
	wanted, err := c.where(c.session.ctx, c.tableRow)
	return wanted.Bool(), err
}

func (c *copySource) defaultOf(field int) (types.Value, error) {
	if c.defaults[field] == nil {
		eval, err := c.session.tables.Compiler.CompileDefault(c.table, c.table.Columns[c.slots[field]])
		if err != nil {
			return types.Null, err
		}
		c.defaults[field] = eval
	}
	return c.defaults[field](c.session.ctx, nil)
}

func (c *copySource) Next(row []types.Value) (bool, error) {
	if c.reader == nil {
		in, err := c.session.client.CopyIn(c.options.Binary, len(c.slots))
		if err != nil {
			return false, err
		}
		c.reader = copyformat.NewReader(in, c.options)
		c.reader.Reserve = func(bytes int) error { return c.buffers.Resize(c.session.ctx, bytes) }
	}
	for {
		fields, err := c.reader.Next()
		if errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		switch err := c.decode(fields, row); {
		case err == nil:
			if wanted, err := c.wants(row); wanted || err != nil {
				return err == nil, err
			}
		case !c.options.IgnoreErrors, sqlerr.CodeOf(err) == sqlerr.OutOfMemory:
			return false, err
		case c.skipped == c.options.RejectLimit && c.skipped > 0:
			return false, sqlerr.New(sqlerr.InvalidTextRepresentation,
				"skipped more than REJECT_LIMIT (%d) rows due to data type incompatibility", c.skipped)
		default:
			c.skipped++
		}
	}
}

func (c *copySource) decode(fields [][]byte, row []types.Value) (err error) {
	const shownBytes = 100
	c.values.Free()
	mayBePlain := !c.options.Binary && len(c.reader.Defaulted) == 0
	for i, field := range fields {
		column := c.table.Columns[c.slots[i]]
		if mayBePlain && field != nil {
			if v, ok := column.Type.ParsePlain(unsafe.String(unsafe.SliceData(field), len(field))); ok {
				row[i] = v
				continue
			}
		}
		if slices.Contains(c.reader.Defaulted, i) {
			row[i], err = c.defaultOf(i)
		} else {
			row[i], err = decodeValue(&c.session.env, column.Type, field, c.options.Binary)
		}
		if err == nil && !row[i].IsSmall() {
			err = c.session.keep(&c.values, row[i])
		}
		if err != nil {
			refusal := c.locate(c.session.engine.clientError(c.session.ctx, err))
			refusal.Where += ", column " + column.Name
			if !c.options.Binary {
				refusal.Where += fmt.Sprintf(`: "%s"`, bytes.ToValidUTF8(field[:min(len(field), shownBytes)], []byte("\uFFFD")))
			}
			return refusal
		}
	}
	return nil
}

// locate names the line that is at fault. Keys are checked in batches, so for
// those the detail of the error has to tell.
func (c *copySource) locate(e *sqlerr.Error) *sqlerr.Error {
	located := *e
	located.Where = "COPY " + c.table.Name
	if e.Code != sqlerr.UniqueViolation && e.Code != sqlerr.ForeignKeyViolation {
		located.Where += fmt.Sprintf(", line %d", c.reader.Line)
	}
	return &located
}
