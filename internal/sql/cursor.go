package sql

import (
	"context"
	"fmt"
	"math"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/routine"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A cursor computes each row when it is first fetched, at the snapshot at which it was opened. One that
// can move backward stores the rows that it has computed. One that is to outlive its transaction computes
// the rest before the commit.

// declare runs DECLARE.
func (st *Statement) declare(stmt *syntax.Declare, text *memory.Shared, plan *compiled, params []types.Value) error {
	if !stmt.Hold && !st.inBlock() {
		return needsBlock("DECLARE CURSOR")
	}
	if plan.query.Writes {
		return sqlerr.New(sqlerr.FeatureNotSupported, "DECLARE CURSOR must not contain data-modifying statements in WITH")
	}
	if stmt.Scroll && stmt.NoScroll {
		return sqlerr.New(sqlerr.InvalidCursorDefinition, "cannot specify both SCROLL and NO SCROLL")
	}
	// Its query would go on at the commit, with the rights of whoever commits.
	if stmt.Hold && st.session.catalog.Access.Restricted {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "cannot create a cursor WITH HOLD within security-restricted operation")
	}
	p, err := st.openCursor(stmt.Name, &Prepared{tree: stmt.Query, memory: text}, plan, params, stmt.Hold || stmt.Scroll)
	if err != nil {
		return err
	}
	p.holdable = stmt.Hold
	p.binary = stmt.Binary
	p.formats = Formats{stmt.Binary}
	return nil
}

// openCursor starts a statement in a new portal, at the snapshot of st. It passes the plan on to Execute.
func (st *Statement) openCursor(name string, prepared *Prepared, plan *compiled, params []types.Value, scrolls bool) (*portal, error) {
	s := st.session
	p, err := s.portals.create(name)
	if err != nil {
		return nil, err
	}
	p.use(prepared)
	p.params = params
	p.executed = true
	s.pushNew(&p.frame)
	defer p.frame.pop()
	p.frame.nested = st.nested
	err = p.pay()
	if err == nil {
		err = p.start(plan)
	}
	if err == nil && p.outputs == nil {
		err = routine.NotACursor(p.tag.verb())
	}
	if err != nil {
		s.portals.close(p)
		return nil, err
	}
	if p.plan != nil && !p.plan.query.Writes {
		p.frame.openedBy = s.catalog.Access.User
	}
	p.params = nil // They may be a routine's variables, and the rows have their own copy.
	p.holdSnapshot()
	if rows, ok := p.rows.(*exec.Rows); ok && scrolls {
		p.rows = s.newStoredRows(p.outputs, rows.PositionType()...)
		p.unread = rows
	}
	return p, nil
}

// storeThrough computes and stores rows until the one at a position is there, or none is left. The
// portal's frame must be the running one.
func (p *portal) storeThrough(position int64) error {
	stored := p.rows.(*storedRows)
	for p.unread != nil && stored.len() < position {
		more, err := p.unread.Next(p.session.ctx)
		if more {
			err = stored.addFrom(p.unread)
		}
		if !more || err != nil {
			p.unread.Close()
			p.unread = nil
			p.failed = err != nil
			return err
		}
	}
	return nil
}

// storeAll computes the rest of a cursor that stores its rows, after which it needs no snapshot.
func (p *portal) storeAll() error {
	p.session.push(&p.frame)
	defer p.frame.pop()
	return p.storeThrough(math.MaxInt64)
}

// nextToHold returns a cursor that must be stored before the commit, or nil. They come in the order of
// their names, since their queries may have side effects.
func (t *portalTable) nextToHold() (first *portal) {
	for _, p := range t.named {
		if p.holdable && p.unread != nil && (first == nil || p.name < first.name) {
			first = p
		}
	}
	return first
}

// holdLoopCursors lets the FOR loops of procedures go on after one of them has ended the transaction.
func (t *portalTable) holdLoopCursors() error {
	for _, p := range t.named {
		if !p.inLoop || p.level == committedLevel {
			continue
		}
		if p.plan == nil || p.plan.query.Writes {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cannot perform transaction commands inside a cursor loop that is not read-only")
		}
		if err := p.storeAll(); err != nil {
			return err
		}
		p.holdable = true
		p.level = committedLevel
	}
	return nil
}

// seek moves a cursor to a position, and reports whether a row is there.
func (p *portal) seek(ctx context.Context, position int64) (bool, error) {
	if p.running() {
		return false, cannotRun(p.name)
	}
	p.session.push(&p.frame)
	defer p.frame.pop()
	if stored, ok := p.rows.(*storedRows); ok {
		if err := p.storeThrough(position); err != nil {
			return false, err
		}
		count := stored.len()
		p.position = min(max(position, 0), count+1)
		p.atEnd = p.position > count
		return stored.moveTo(p.position)
	}
	if position < p.position {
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

func (t *portalTable) generateName() string {
	for {
		t.generatedNames++
		name := fmt.Sprintf("<unnamed portal %d>", t.generatedNames)
		if t.named[name] == nil {
			return name
		}
	}
}

// closeCursor runs CLOSE for a cursor that must exist.
func (t *portalTable) closeCursor(name string) error {
	p, err := t.findCursor(name)
	if err != nil {
		return err
	}
	if err := p.checkClosable(); err != nil {
		return err
	}
	t.close(p)
	return nil
}

// closeAllCursors runs CLOSE ALL.
func (t *portalTable) closeAllCursors() error {
	for _, p := range t.named {
		if p.inLoop && !p.running() {
			return p.checkClosable()
		}
	}
	t.closeIf(func(p *portal) bool { return !p.running() })
	return nil
}

// findCursor keeps SQL from the unnamed portal, which belongs to the protocol.
func (t *portalTable) findCursor(name string) (*portal, error) {
	if name == "" {
		return nil, sqlerr.New(sqlerr.InvalidCursorName, "invalid cursor name: must not be empty")
	}
	return t.find(name, "cursor")
}

func (p *portal) checkClosable() error {
	switch {
	case p.inLoop:
		return sqlerr.New(sqlerr.InvalidCursorState, `cannot drop pinned portal "%s"`, p.name)
	case p.running():
		return sqlerr.New(sqlerr.InvalidCursorState, `cannot drop active portal "%s"`, p.name)
	}
	return nil
}

// currentRow returns the keys of the table rows behind the row that a cursor is on.
func (t *portalTable) currentRow(name string) (types.Value, error) {
	p, err := t.findCursor(name)
	if err != nil {
		return types.Null, err
	}
	if p.position == 0 || p.atEnd {
		return types.Null, sqlerr.New(sqlerr.InvalidCursorState, `cursor "%s" is not positioned on a row`, name)
	}
	switch rows := p.rows.(type) {
	case *storedRows:
		return rows.position(), nil
	case *exec.Rows:
		return rows.Position(), nil
	}
	return types.Null, nil
}
