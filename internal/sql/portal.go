package sql

import (
	"context"
	"maps"
	"strings"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// committedLevel is the level of a cursor whose transaction has committed.
const committedLevel = -1

// portal is PostgreSQL's word for a statement with its parameters, and how far it has run. A cursor is
// a portal too.
type portal struct {
	session  *Session
	name     string
	prepared *Prepared // nil for a simple query that has a fingerprint
	text     string    // of such a query
	params   []types.Value
	formats  Formats
	simple   bool // it runs a simple query, whose rows come after their description

	exists   bool // false while the unnamed portal is closed
	holdable bool // it outlives a commit
	inLoop   bool // a routine's FOR loop reads it, and alone may close it
	level    int  // how many savepoints were open when it was made

	memory   memory.Reservation // for itself and its parameters
	retained *memory.Shared     // the memory of its statement

	frame Statement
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
	// unread is set in a cursor that can move backward. It holds the rows that have yet to be computed and
	// added to the stored ones.
	unread     *exec.Rows
	earlyStart *earlyStart // from Bind until Execute, or nil
	position   int64       // of the row last read, from 1; one more after the last
	atEnd      bool
}

// rowSource is *exec.Rows, or rows that the session has made.
type rowSource interface {
	Next(context.Context) (bool, error)
	Row() []types.Value
	Close()
}

// use gives a new portal its statement.
func (p *portal) use(prepared *Prepared) {
	p.prepared = prepared
	p.retained = prepared.memory.Retain()
}

// pay pays for a new portal, with the parameters that it has so far.
func (p *portal) pay() error {
	const portalBytes = 1 << 10
	p.memory = p.session.memory.Reserve("the parameters of a statement")
	return p.memory.Grow(p.session.ctx, portalBytes+len(p.name)+len(p.formats)+types.NewList(p.params).Size())
}

func (p *portal) freeMemory() {
	p.memory.Free()
	p.retained.Release()
	p.retained = nil
}

func (p *portal) columns() []Column {
	if p.started {
		return p.outputs
	}
	return p.prepared.Columns
}

// tree returns nil for an empty query, and for a simple one that has a fingerprint.
func (p *portal) tree() syntax.Statement {
	if p.prepared == nil {
		return nil
	}
	return p.prepared.tree
}

// running reports whether the portal is computing a row, or has called what is running now.
func (p *portal) running() bool { return p.frame.onStack() }

// rewind makes the portal one that has not started.
func (p *portal) rewind() {
	p.closeRows()
	p.progress = progress{}
}

func (p *portal) closeRows() {
	rows, unread := p.rows, p.unread
	p.rows = nil
	p.unread = nil
	if rows != nil {
		rows.Close()
	}
	if unread != nil {
		unread.Close()
	}
}

// holdSnapshot keeps a portal that has started at its snapshot, while other statements run.
func (p *portal) holdSnapshot() {
	if rows, ok := p.rows.(*exec.Rows); ok {
		rows.Hold()
	}
}

// next moves to the next row. The portal's frame must be the running one.
func (p *portal) next(ctx context.Context) (bool, error) {
	if p.atEnd || p.rows == nil {
		return false, nil
	}
	if p.unread != nil {
		if err := p.storeThrough(p.position + 1); err != nil {
			return false, err
		}
	}
	more, err := p.rows.Next(ctx)
	p.position++
	p.atEnd = !more
	p.failed = err != nil
	return more, err
}

func cannotRun(name string) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `portal "%s" cannot be run`, name)
}

// portalTable holds the portals of a session.
type portalTable struct {
	session *Session
	named   map[string]*portal
	unnamed portal // reused, since most statements run in it
	// generatedNames counts the names that have been made up for the cursors of routines.
	generatedNames int
	keepingNames   bool // see keepNames
}

func (t *portalTable) resetUnnamed() *portal {
	p := &t.unnamed
	p.closeRows()
	p.freeMemory()
	clear(p.params)
	*p = portal{session: t.session, params: p.params[:0], formats: p.formats[:0], exists: true, level: len(t.session.tx.savepoints)}
	return p
}

func (t *portalTable) create(name string) (*portal, error) {
	switch {
	case name == "":
		return t.resetUnnamed(), nil
	case t.named[name] != nil:
		return nil, sqlerr.New(sqlerr.DuplicateCursor, `cursor "%s" already exists`, name)
	case len(t.named) >= maxNamed:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can hold at most %d cursors", maxNamed)
	}
	p := &portal{session: t.session, name: strings.Clone(name), exists: true, level: len(t.session.tx.savepoints)}
	t.named[p.name] = p
	return p, nil
}

// find returns a portal, which messages call by the given noun.
func (t *portalTable) find(name, noun string) (*portal, error) {
	p := &t.unnamed
	if name != "" {
		p = t.named[name]
	}
	if p == nil || !p.exists || p.prepared == nil {
		return nil, sqlerr.New(sqlerr.InvalidCursorName, `%s "%s" does not exist`, noun, name)
	}
	return p, nil
}

func (t *portalTable) close(p *portal) {
	p.closeRows()
	if !t.keepingNames {
		p.freeMemory()
	}
	if p == &t.unnamed {
		p.exists = false
	} else {
		delete(t.named, p.name)
	}
}

func (t *portalTable) closeIf(match func(*portal) bool) {
	if match(&t.unnamed) {
		t.close(&t.unnamed)
	}
	for _, p := range t.named {
		if match(p) {
			t.close(p)
		}
	}
}

// lowerLevels hands the portals of savepoints that have been released to the level around them.
func (t *portalTable) lowerLevels(level int) {
	t.unnamed.level = min(t.unnamed.level, level)
	for _, p := range t.named {
		p.level = min(p.level, level)
	}
}

// markCommitted puts the portals that have outlived a commit beyond the reach of later rollbacks.
func (t *portalTable) markCommitted() {
	for _, p := range t.named {
		p.level = committedLevel
	}
}

// keepNames is called before an error rolls back a part of a transaction block, and its result
// afterwards. The portals that are closed by that keep their names until the client rolls back the
// block, or the savepoint.
func (t *portalTable) keepNames() (done func()) {
	named := maps.Clone(t.named)
	hadUnnamed := t.unnamed.exists
	t.keepingNames = true
	return func() {
		t.keepingNames = false
		for name, p := range named {
			if t.named[name] == nil {
				p.rolledBack = true
				t.named[name] = p
			}
		}
		if hadUnnamed && !t.unnamed.exists {
			t.unnamed.exists = true
			t.unnamed.rolledBack = true
		}
	}
}
