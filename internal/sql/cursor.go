package sql

import (
	"context"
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
	p.result, p.started, p.holdable, p.formats = started, true, stmt.Hold, Formats{stmt.Binary}
	if stmt.Hold || stmt.Scroll {
		return p.store(s.ctx)
	}
	p.rows.(*exec.Rows).Hold()
	return nil
}

// store reads all the rows of a portal into memory.
func (p *portal) store(ctx context.Context) error {
	stored := &storedRows{}
	for bytes := 0; bytes <= maxStoredBytes; {
		more, err := p.rows.Next(ctx)
		if !more || err != nil {
			p.closeRows()
			p.rows = stored
			return err
		}
		stored.rows = append(stored.rows, slices.Clone(p.rows.Row()))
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
func (f *fetched) Close()             {}

// fetch runs FETCH or MOVE in the portal p.
func (s *Session) fetch(stmt *syntax.Fetch, p *portal) (result, error) {
	cursor, err := s.portal(stmt.Cursor, "cursor")
	if err != nil {
		return result{}, err
	}
	if !cursor.started && cursor != p {
		if cursor.result, err = s.open(cursor); err != nil {
			return result{}, err
		}
		if rows, ok := cursor.rows.(*exec.Rows); ok {
			rows.Hold()
		}
		cursor.started = true
	}
	if cursor.outputs == nil {
		return result{}, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `portal "%s" cannot be run`, stmt.Cursor)
	}
	rows, err := cursor.rowsFor(stmt)
	if err != nil {
		return result{}, err
	}
	if !stmt.Move {
		if p.describes {
			p.formats = append(p.formats[:0], cursor.formats...)
		}
		return result{Tag{Command: "FETCH", Counted: true}, cursor.outputs, rows}, nil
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
	_, err := s.portal(name, "cursor")
	s.ClosePortal(name)
	return "CLOSE CURSOR", err
}

func (s *Session) closeCursors() { s.closePortals(func(p *portal) bool { return p != &s.unnamed }) }
