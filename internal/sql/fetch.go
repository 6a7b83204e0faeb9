package sql

import (
	"context"

	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// fetch runs FETCH or MOVE.
func (st *Statement) fetch(stmt *syntax.Fetch) (result, error) {
	s := st.session
	rows, err := s.portals.startFetch(stmt)
	if err != nil {
		return result{}, err
	}
	if !stmt.Move {
		ahead := &prefetched{first: s.newStoredRows(rows.cursor.outputs), rest: rows}
		if err := ahead.fill(s.ctx); err != nil {
			ahead.Close()
			return result{}, err
		}
		return result{tag: Tag{Command: "FETCH", Counted: true}, outputs: rows.cursor.outputs, rows: ahead, binary: rows.cursor.binary}, nil
	}
	for moved := int64(0); ; moved++ {
		if more, err := rows.Next(s.ctx); !more || err != nil {
			return result{tag: Tag{"MOVE", true, moved}}, err
		}
	}
}

// startFetch returns the rows that a FETCH comes to. Reading them moves the cursor.
func (t *portalTable) startFetch(stmt *syntax.Fetch) (*fetched, error) {
	cursor, err := t.findCursor(stmt.Cursor)
	if err != nil {
		return nil, err
	}
	if cursor.running() || cursor.failed || cursor.columns() == nil {
		return nil, cannotRun(stmt.Cursor)
	}
	if err := cursor.startAsCursor(); err != nil {
		return nil, err
	}
	if cursor.outputs == nil {
		return nil, cannotRun(stmt.Cursor)
	}
	return cursor.rowsFor(stmt)
}

// startAsCursor starts a portal that the client has bound and not yet executed.
func (p *portal) startAsCursor() error {
	if p.executed {
		return nil
	}
	s := p.session
	p.frame.nested = s.statement.inRoutine() // A new snapshot would end that of the routine's caller.
	s.push(&p.frame)
	defer p.frame.pop()
	var err error
	if !p.started {
		err = p.start(nil)
	}
	p.executed = p.started
	p.holdSnapshot()
	return err
}

func (p *portal) rowsFor(stmt *syntax.Fetch) (*fetched, error) {
	count := stmt.Count
	switch stmt.Direction {
	case syntax.FetchRelative:
		return &fetched{cursor: p, next: p.position + count, count: 1}, nil
	case syntax.FetchBackward:
		count = -count
	case syntax.FetchAbsolute:
		if count >= 0 {
			return &fetched{cursor: p, next: count, count: 1}, nil
		}
		stored, ok := p.rows.(*storedRows)
		if !ok {
			return nil, forwardOnly()
		}
		err := p.storeAll()
		return &fetched{cursor: p, next: stored.len() + 1 + count, count: 1}, err
	}
	step := min(max(count, -1), 1)
	return &fetched{cursor: p, next: p.position + step, step: step, count: max(count*step, 1)}, nil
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
	f.next = position + f.step
	f.count = f.count - 1
	return f.cursor.seek(ctx, position)
}

func (f *fetched) Row() []types.Value { return f.cursor.rows.Row() }

// readAheadBytes bounds the rows that a FETCH computes before it sends any.
const readAheadBytes = 1 << 20

// prefetched are the rows of a FETCH, of which the first have been computed.
type prefetched struct {
	first *storedRows
	rest  *fetched // nil if there are no more
}

// fill computes the rows of a FETCH before they are sent, as PostgreSQL does, so that one which
// fails returns none. Only a large one streams.
func (p *prefetched) fill(ctx context.Context) error {
	for bytes := 0; bytes < readAheadBytes; {
		more, err := p.rest.Next(ctx)
		if !more || err != nil {
			p.rest = nil
			return err
		}
		if err := p.first.store.Add(p.rest.Row()); err != nil {
			return err
		}
		bytes += types.NewList(p.rest.Row()).Size()
	}
	return nil
}

func (p *prefetched) Next(ctx context.Context) (bool, error) {
	more, err := p.first.Next(ctx)
	if more || err != nil || p.rest == nil {
		return more, err
	}
	return p.rest.Next(ctx)
}

func (p *prefetched) Row() []types.Value {
	if p.first.current <= p.first.len() {
		return p.first.Row()
	}
	return p.rest.Row()
}

func (p *prefetched) Close() { p.first.Close() }
