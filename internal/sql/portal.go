package sql

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// maxAttempts bounds how often one statement is run.
const maxAttempts = 50

// outlived is the depth of a cursor whose transaction has committed.
const outlived = -1

// portal is a statement with its parameters, and how far it has run. A cursor
// is a portal too.
type portal struct {
	statement *Statement
	text      string // of a simple query that has a fingerprint instead of a statement
	params    []types.Value
	formats   Formats
	describes bool // whether its rows come after a description

	bound    bool
	holdable bool
	depth    int // how many savepoints were open when it was made

	started bool
	result
	position int64 // of the row last read, from 1; one more after the last
	atEnd    bool
	busy     bool // while it computes a row
}

// result is what starting a statement yields.
type result struct {
	tag     Tag
	outputs []Column  // nil if it returns no rows
	rows    rowSource // nil if it has done all its work
}

// rowSource is *exec.Rows, or rows that the session has made.
type rowSource interface {
	Next(context.Context) (bool, error)
	Row() []types.Value
	Close()
}

// storedRows are rows in memory, which can be read in any order.
type storedRows struct {
	rows      [][]types.Value
	positions []types.Value // of a cursor's rows, for WHERE CURRENT OF
	next      int
}

func (r *storedRows) Next(context.Context) (bool, error) {
	r.next++
	return r.next <= len(r.rows), nil
}

func (r *storedRows) Row() []types.Value { return r.rows[r.next-1] }
func (r *storedRows) Close()             {}

func (r *storedRows) addText(texts ...string) {
	row := make([]types.Value, len(texts))
	for i, text := range texts {
		row[i] = types.NewText(text)
	}
	r.rows = append(r.rows, row)
}

func (p *portal) columns() []Column {
	if p.started {
		return p.outputs
	}
	return p.statement.Columns
}

func (p *portal) closeRows() {
	if rows := p.rows; rows != nil {
		p.rows = nil
		rows.Close()
	}
}

func (s *Session) resetUnnamed() *portal {
	p := &s.unnamed
	p.closeRows()
	clear(p.params)
	*p = portal{params: p.params[:0], formats: p.formats[:0], bound: true, depth: len(s.tx.savepoints)}
	return p
}

func (s *Session) newPortal(name string) (*portal, error) {
	switch {
	case name == "":
		return s.resetUnnamed(), nil
	case s.portals[name] != nil:
		return nil, sqlerr.New(sqlerr.DuplicateCursor, `cursor "%s" already exists`, name)
	case len(s.portals) >= maxNamed:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can hold at most %d cursors", maxNamed)
	}
	p := &portal{bound: true, depth: len(s.tx.savepoints)}
	s.portals[strings.Clone(name)] = p
	return p, nil
}

// portal finds a portal, which messages call by the given noun.
func (s *Session) portal(name, noun string) (*portal, error) {
	p := &s.unnamed
	if name != "" {
		p = s.portals[name]
	}
	if p == nil || !p.bound || p.statement == nil {
		return nil, sqlerr.New(sqlerr.InvalidCursorName, `%s "%s" does not exist`, noun, name)
	}
	return p, nil
}

// ClosePortal closes a portal, if there is one of that name.
func (s *Session) ClosePortal(name string) {
	if p, err := s.portal(name, "portal"); err == nil {
		s.closePortals(func(other *portal) bool { return other == p })
	}
}

func (s *Session) closePortals(doomed func(*portal) bool) {
	if doomed(&s.unnamed) {
		s.unnamed.closeRows()
		s.unnamed.bound = false
	}
	for name, p := range s.portals {
		if doomed(p) {
			p.closeRows()
			delete(s.portals, name)
		}
	}
}

// run sends the rows of a portal, up to a limit unless that is 0, and then its
// tag. If it is the last of an implicit transaction, it commits in between.
func (s *Session) run(p *portal, limit int64, last bool) error {
	var tree syntax.Statement
	if p.statement != nil {
		tree = p.statement.tree
	}
	if err := s.checkRunnable(tree); err != nil {
		return err
	}
	return s.timed(func() error {
		output := s.client.Mark()
		for attempts := 1; ; attempts++ {
			s.begin()
			s.tx.compound = s.tx.compound || s.tx.ran && !s.tx.explicit
			lone, fresh, before := last && !s.tx.inBlock(), !p.started, s.mark("")
			ended := s.endedByRoutines
			err := s.attempt(p, limit, last)
			if _, refused := errors.AsType[*sqlerr.Error](err); refused && s.tx.txn != nil && s.ctx.Err() == nil {
				err = cmp.Or(s.tx.txn.Confirm(s.ctx), err) // An error tells of what was read, too.
			}
			fresh = fresh && ended == s.endedByRoutines
			stale := errors.Is(err, table.ErrStale) && s.tx.txn != nil
			conflict := errors.Is(err, txn.ErrConflict) && lone
			if !stale && !conflict || !fresh || attempts == maxAttempts || !s.client.Retract(output) {
				return err
			}
			s.engine.metrics.retries.Inc()
			if p.closeRows(); stale {
				s.restore(before)
			} else {
				s.rollback()
			}
			p.started, p.position, p.atEnd = false, 0, false
		}
	})
}

func (s *Session) attempt(p *portal, limit int64, last bool) (err error) {
	if !p.started {
		if p.result, err = s.open(p); err != nil {
			return err
		}
		p.started, s.tx.ran = true, s.tx.txn != nil
		if p.describes && p.outputs != nil {
			s.client.Describe(p.outputs, p.formats)
		}
	}
	if rows, ok := p.rows.(*exec.Rows); ok && limit == 0 {
		rows.ReadAll()
	}
	tag := p.tag
	for sent := int64(0); p.rows != nil; sent++ {
		if sent == limit && limit > 0 {
			if rows, ok := p.rows.(*exec.Rows); ok {
				rows.Hold()
			}
			s.client.Suspended()
			return nil
		}
		more, err := p.next(s.ctx)
		if err != nil {
			return err
		}
		if !more {
			if tag.Rows = sent; p.outputs == nil {
				tag.Rows = p.rows.(*exec.Rows).Count()
			}
			break
		}
		if p.outputs != nil {
			if err := s.client.Row(p.outputs, p.formats, p.rows.Row()); err != nil {
				return err
			}
		}
	}
	if _, rewindable := p.rows.(*storedRows); !rewindable {
		p.closeRows()
	}
	if last {
		if err := s.finishImplicit(); err != nil {
			return err
		}
	}
	s.client.Complete(tag)
	return nil
}

// next moves to the next row.
func (p *portal) next(ctx context.Context) (bool, error) {
	if p.atEnd || p.rows == nil {
		return false, nil
	}
	more, err := p.read(ctx)
	p.position++
	p.atEnd = !more
	return more, err
}

func (p *portal) read(ctx context.Context) (bool, error) {
	p.busy = true
	more, err := p.rows.Next(ctx)
	p.busy = false
	return more, err
}
