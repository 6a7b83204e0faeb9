package sql

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/copyformat"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// copySource turns the client's data into rows. It asks for the data only once
// the table is locked, since until then the statement may have to start again.
type copySource struct {
	session *Session
	table   *catalog.Table
	slots   []int
	options *copyformat.Options
	parser  *copyformat.Parser
	skipped int64
	buffers memory.Reservation // of the reader
	batches memory.Reservation // of the parser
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

// open asks the client for the data.
func (c *copySource) open() error {
	s := c.session
	in, err := s.client.CopyIn(c.options.Binary, len(c.slots))
	if err != nil {
		return err
	}
	reader := copyformat.NewReader(countedReader{in, &s.tables.Progress.Bytes}, c.options)
	reader.Reserve = func(bytes int) error { return c.buffers.Resize(s.ctx, bytes) }
	var columns []*types.Type
	for _, slot := range c.slots {
		columns = append(columns, c.table.Columns[slot].Type)
	}
	c.parser = copyformat.NewParser(reader, columns, s.task)
	c.parser.TryReserve = c.batches.TryGrow
	if !table.QueuesValues(c.table) {
		c.parser.Texts = new(types.TextArena)
	}
	return nil
}

func (c *copySource) close() {
	c.buffers.Free()
	c.batches.Free()
	c.values.Free()
	c.parser.Close()
}

func (c *copySource) Next(row []types.Value) (bool, error) {
	if c.parser == nil {
		if err := c.open(); err != nil {
			return false, err
		}
	}
	progress := &c.session.tables.Progress
	for {
		fields, err := c.parser.Next(row)
		if err != nil {
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return false, err
		}
		switch err := c.decode(fields, row); {
		case err == nil:
			if wanted, err := c.wants(row); wanted || err != nil {
				progress.Rows.Add(1)
				return err == nil, err
			}
			progress.ExcludedRows.Add(1)
		case !c.options.IgnoreErrors, sqlerr.CodeOf(err) == sqlerr.OutOfMemory:
			return false, err
		case c.skipped == c.options.RejectLimit && c.skipped > 0:
			return false, sqlerr.New(sqlerr.InvalidTextRepresentation,
				"skipped more than REJECT_LIMIT (%d) rows due to data type incompatibility", c.skipped)
		default:
			c.skipped++
			progress.SkippedRows.Add(1)
		}
	}
}

// decode completes a row with the fields that the parser has left.
func (c *copySource) decode(fields []copyformat.RawField, row []types.Value) (err error) {
	const shownBytes = 100
	c.values.Free()
	for _, raw := range fields {
		i, field := raw.Column, raw.Text
		column := c.table.Columns[c.slots[i]]
		if raw.IsDefault {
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
		located.Where += fmt.Sprintf(", line %d", c.parser.Line)
	}
	return &located
}
