package sql

import (
	"context"
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// maxStoredBytes bounds the rows of a cursor that is kept in memory, as those
// declared SCROLL or WITH HOLD are. Other cursors stream.
const maxStoredBytes = 256 << 20

func (s *Session) declare(stmt *syntax.Declare, plan *compiled, params []types.Value) error {
	switch {
	case !stmt.Hold && !s.tx.inBlock():
		return needsBlock("DECLARE CURSOR")
	case plan.query.Writes:
		return sqlerr.New(sqlerr.FeatureNotSupported, "DECLARE CURSOR must not contain data-modifying statements in WITH")
	}
	s.bindEnv.ForCursor = true
	plan, _, err := s.compile(stmt.Query, plan.query.Params, false)
	s.bindEnv.ForCursor = false
	if err != nil {
		return err
	}
	started, err := s.start(plan, params)
	if err != nil {
		return err
	}
	p, err := s.newPortal(stmt.Name)
	if err != nil {
		started.rows.Close()
		return err
	}
	p.statement = &Statement{tree: stmt.Query}
	p.progress = progress{started: true, executed: true, result: started}
	p.holdable, p.binary, p.formats = stmt.Hold, stmt.Binary, Formats{stmt.Binary}
	if stmt.Hold || stmt.Scroll {
		return p.store(s.ctx)
	}
	p.hold()
	return nil
}

// store reads all the rows of a portal into memory.
func (p *portal) store(ctx context.Context) error {
	stored := &storedRows{}
	for bytes := 0; bytes <= maxStoredBytes; {
		more, err := p.read(ctx)
		if !more || err != nil {
			p.closeRows()
			p.rows = stored
			return err
		}
		stored.rows, stored.positions = append(stored.rows, slices.Clone(p.rows.Row())), append(stored.positions, p.rows.(*exec.Rows).Position())
		bytes += types.NewList(p.rows.Row()).Size()
	}
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "a SCROLL or WITH HOLD cursor can hold at most %d MiB of rows", maxStoredBytes>>20)
}

// seek moves a cursor to a position, and reports whether a row is there.
func (p *portal) seek(ctx context.Context, position int64) (bool, error) {
	if stored, ok := p.rows.(*storedRows); ok {
		count := int64(len(stored.rows))
		p.position = min(max(position, 0), count+1)
		stored.next, p.atEnd = int(p.position), p.position > count
	} else if position < p.position {
		return false, forwardOnly()
	}
	for p.position < position && !p.atEnd && p.rows != nil {
		if _, err := p.next(ctx); err != nil {
			return false, err
		}
	}
	return p.position > 0 && !p.atEnd && p.rows != nil, nil
}

func forwardOnly() error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cursor can only scan forward").
		WithHint("Declare it with SCROLL option to enable backward scan.")
}

// fetched are the rows of one FETCH: up to count, from a position on in steps.
type fetched struct {
	cursor            *portal
	next, step, count int64
}

func (f *fetched) Next(ctx context.Context) (bool, error) {
	if f.count == 0 {
		return false, nil
	}
	position := f.next
	f.next, f.count = position+f.step, f.count-1
	return f.cursor.seek(ctx, position)
}

func (f *fetched) Row() []types.Value { return f.cursor.rows.Row() }

// readAheadBytes bounds the rows that a FETCH computes before it sends any.
const readAheadBytes = 1 << 20

// prefetched are the rows of a FETCH, of which the first are in memory.
type prefetched struct {
	first storedRows
	rest  *fetched // nil if there are no more
}

// readAhead computes the rows of a FETCH before they are sent, as PostgreSQL does, so that one which
// fails returns none. Only a large one streams.
func readAhead(ctx context.Context, rows *fetched) (*prefetched, error) {
	p := &prefetched{rest: rows}
	for bytes := 0; bytes < readAheadBytes; {
		more, err := rows.Next(ctx)
		if !more || err != nil {
			p.rest = nil
			return p, err
		}
		p.first.rows = append(p.first.rows, slices.Clone(rows.Row()))
		bytes += types.NewList(rows.Row()).Size()
	}
	return p, nil
}

func (p *prefetched) Next(ctx context.Context) (bool, error) {
	more, err := p.first.Next(ctx)
	if more || p.rest == nil {
		return more, err
	}
	return p.rest.Next(ctx)
}

func (p *prefetched) Row() []types.Value {
	if p.first.next <= len(p.first.rows) {
		return p.first.Row()
	}
	return p.rest.Row()
}

func (p *prefetched) Close() {}

// fetch runs FETCH or MOVE in the portal p.
func (s *Session) fetch(stmt *syntax.Fetch, p *portal) (result, error) {
	cursor, err := s.portal(stmt.Cursor, "cursor")
	if err != nil {
		return result{}, err
	}
	if cursor == p || cursor.failed || cursor.columns() == nil {
		return result{}, cannotRun(stmt.Cursor)
	}
	if err := s.ensureStarted(cursor); err != nil {
		return result{}, err
	}
	cursor.hold()
	if cursor.outputs == nil {
		return result{}, cannotRun(stmt.Cursor)
	}
	rows, err := cursor.rowsFor(stmt)
	if err != nil {
		return result{}, err
	}
	if !stmt.Move {
		if p.describes {
			p.formats = append(p.formats[:0], cursor.binary)
		}
		ahead, err := readAhead(s.ctx, rows)
		return result{Tag{Command: "FETCH", Counted: true}, cursor.outputs, ahead}, err
	}
	for moved := int64(0); ; moved++ {
		if more, err := rows.Next(s.ctx); !more || err != nil {
			return result{tag: Tag{"MOVE", true, moved}}, err
		}
	}
}

func (p *portal) rowsFor(stmt *syntax.Fetch) (*fetched, error) {
	count := stmt.Count
	switch stmt.Direction {
	case syntax.FetchRelative:
		return &fetched{p, p.position + count, 0, 1}, nil
	case syntax.FetchBackward:
		count = -count
	case syntax.FetchAbsolute:
		stored, ok := p.rows.(*storedRows)
		if count < 0 && !ok {
			return nil, forwardOnly()
		} else if count < 0 {
			count += int64(len(stored.rows)) + 1
		}
		return &fetched{p, count, 0, 1}, nil
	}
	step := min(max(count, -1), 1)
	return &fetched{p, p.position + step, step, max(count*step, 1)}, nil
}

func (s *Session) closeCursor(name string) (string, error) {
	if name == "" {
		s.closeCursors()
		return "CLOSE CURSOR ALL", nil
	}
	return "CLOSE CURSOR", s.CloseCursor(name)
}

// CloseCursor closes a cursor that must exist.
func (s *Session) CloseCursor(name string) error {
	err := s.checkIdle(name)
	if err == nil {
		s.ClosePortal(name)
	}
	return err
}

// checkIdle keeps a statement from its own portal, and a routine from the cursor whose query has called it.
func (s *Session) checkIdle(name string) error {
	p, err := s.portal(name, "cursor")
	if err == nil && (p.busy || p.running || name == "") {
		return sqlerr.New(sqlerr.InvalidCursorState, `cursor "%s" is in use`, name)
	}
	return err
}

// OpenCursor opens a routine's cursor.
func (s *Session) OpenCursor(name string, held bool, columns []types.Field, rows [][]types.Value, positions []types.Value) (string, error) {
	for n := len(s.portals) + 1; name == ""; n++ {
		if free := fmt.Sprintf("<unnamed portal %d>", n); s.portals[free] == nil {
			name = free
		}
	}
	p, err := s.newPortal(name)
	if err != nil {
		return "", err
	}
	p.statement = &Statement{tree: new(syntax.Query)}
	p.started, p.executed = true, true
	if held {
		p.holdable, p.depth = true, outlived
	}
	p.rows, p.outputs = &storedRows{rows: rows, positions: positions}, make([]Column, len(columns))
	for i, c := range columns {
		p.outputs[i] = Column{Name: c.Name, Type: c.Type}
	}
	return name, nil
}

// FetchCursor moves a cursor for a routine. If it comes to no row, the fields are NULL.
func (s *Session) FetchCursor(stmt *syntax.Fetch) (count int64, row types.Value, err error) {
	if err := s.checkIdle(stmt.Cursor); err != nil {
		return 0, row, err
	}
	fetched, err := s.fetch(stmt, new(portal))
	fields, values := make([]types.Field, len(fetched.outputs)), make([]types.Value, len(fetched.outputs))
	for i, c := range fetched.outputs {
		fields[i] = types.Field{Name: c.Name, Type: c.Type}
	}
	for more := err == nil; more; {
		if more, err = fetched.rows.Next(s.ctx); more {
			count++
			copy(values, fetched.rows.Row())
		}
	}
	return count, types.NewRow(types.NewRecord(fields), values), err
}

// CursorPosition returns the keys of the stored rows behind the row that a cursor is on.
func (s *Session) CursorPosition(name string) (types.Value, error) {
	p, err := s.portal(name, "cursor")
	if err != nil {
		return types.Null, err
	}
	if p.position == 0 || p.atEnd {
		return types.Null, sqlerr.New(sqlerr.InvalidCursorState, `cursor "%s" is not positioned on a row`, name)
	}
	if stored, ok := p.rows.(*storedRows); ok && stored.positions != nil {
		return stored.positions[p.position-1], nil
	} else if rows, ok := p.rows.(*exec.Rows); ok {
		return rows.Position(), nil
	}
	return types.Null, nil
}

func (s *Session) closeCursors() {
	s.closePortals(func(p *portal) bool { return !p.running })
}
