package sql

import (
	"context"
	"maps"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// outlived is the depth of a cursor whose transaction has committed.
const outlived = -1

// portal is a statement with its parameters, and how far it has run. A cursor
// is a portal too.
type portal struct {
	name      string
	statement *Statement
	text      string // of a simple query that has a fingerprint instead of a statement
	params    []types.Value
	formats   Formats
	describes bool // whether its rows come after a description

	bound    bool
	holdable bool
	binary   bool // it was declared BINARY
	running  bool // during its Execute
	depth    int  // how many savepoints were open when it was made

	progress
}

// progress is how far a portal has run.
type progress struct {
	started    bool // result is set
	executed   bool // it has been asked for rows, and not only been bound
	completed  bool // its tag has been sent
	failed     bool
	rolledBack bool // by an error in its transaction block, which has left only its name
	result
	headStart *headStart  // from Bind until Execute, or nil
	snapshot  *txn.Reader // once it is held
	position  int64       // of the row last read, from 1; one more after the last
	atEnd     bool
	busy      bool // while it computes a row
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

// tree returns nil for an empty query, and for a simple one that has a fingerprint.
func (p *portal) tree() syntax.Statement {
	if p.statement == nil {
		return nil
	}
	return p.statement.tree
}

// rewind makes the portal one that has not started.
func (p *portal) rewind() {
	p.closeRows()
	p.progress = progress{}
}

func (p *portal) closeRows() {
	if rows := p.rows; rows != nil {
		p.rows, p.snapshot = nil, nil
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
	p := &portal{name: strings.Clone(name), bound: true, depth: len(s.tx.savepoints)}
	s.portals[p.name] = p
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

// keepPortalNames is called before an error rolls back a part of a transaction block, and its
// result afterwards. The portals that are closed by that keep their names until the block, or the
// savepoint, is rolled back by the client.
func (s *Session) keepPortalNames() (done func()) {
	named, hadUnnamed := maps.Clone(s.portals), s.unnamed.bound
	return func() {
		for name, p := range named {
			if s.portals[name] == nil {
				p.rolledBack = true
				s.portals[name] = p
			}
		}
		if hadUnnamed && !s.unnamed.bound {
			s.unnamed.bound, s.unnamed.rolledBack = true, true
		}
	}
}

func cannotRun(name string) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `portal "%s" cannot be run`, name)
}

// hold keeps a portal that has started at its snapshot, while other statements run.
func (p *portal) hold() {
	if rows, ok := p.rows.(*exec.Rows); ok {
		p.snapshot = rows.Hold()
	}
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
	if p.snapshot != nil {
		defer p.snapshot.Resume()() // for the functions that the query calls
	}
	p.busy = true
	more, err := p.rows.Next(ctx)
	p.busy, p.failed = false, err != nil
	return more, err
}
