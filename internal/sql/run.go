package sql

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/txn"
)

// maxAttempts bounds how often one statement is run.
const maxAttempts = 50

// retryPoint is where the running statement's output goes back to if it must start again, which it can
// until the client has been sent a result. Notices are no result.
type retryPoint struct {
	output int64 // a mark of the client's
	// describedAt is the mark after the description of columns, and described those columns.
	describedAt int64
	described   []Column
}

// keepsDescription reports whether the description lies before the output that a retry takes back.
func (r *retryPoint) keepsDescription() bool { return r.described != nil && r.describedAt <= r.output }

// sendNotice sends a notice at once, and with it all output before it.
func (s *Session) sendNotice(notice *sqlerr.Error) {
	mark := s.client.Mark()
	noResults := mark == s.retry.output || s.retry.described != nil && mark == s.retry.describedAt
	s.client.Notice(notice)
	if noResults {
		s.retry.output = s.client.Mark()
	}
}

// headStart is the part of a statement that Bind has done for an Execute that has already arrived.
type headStart struct {
	since time.Time
	state savepoint // from before the locks that it took
	plan  *compiled // good at the snapshot that it took, or nil if the portal has started
}

// run sends the rows of a portal, up to a limit unless that is 0, and then its
// tag. If it is the last of an implicit transaction, it commits too.
func (s *Session) run(p *portal, limit int64, last bool) error {
	if err := s.checkRunnable(p.tree()); err != nil {
		return err
	}
	if p.rolledBack { // It does not end the failed block, even if it is a ROLLBACK.
		return cmp.Or(s.checkRunnable(nil), cannotRun(p.name))
	}
	if p.failed || p.completed && p.outputs == nil {
		return cannotRun(p.name)
	}
	p.running = true
	defer func() { p.running = false }()
	err := s.retrying(p, last, func(savepoint) error { return s.attempt(p, limit, last) })
	p.failed = err != nil
	return err
}

// retrying calls attempt, and again whenever a table's definition was stale, or a statement that is
// its whole transaction has met a conflict.
func (s *Session) retrying(p *portal, last bool, attempt func(before savepoint) error) error {
	return s.timed(func() error {
		s.retry.output, s.retry.described = s.client.Mark(), nil
		for attempts := 1; ; attempts++ {
			s.begin()
			s.tx.compound = s.tx.compound || s.tx.ran && !s.tx.explicit
			lone := last && !s.tx.inBlock()
			fresh := !p.executed
			ended := s.endedByRoutines
			var before savepoint
			if p.headStart != nil {
				before = p.headStart.state
			} else {
				before = s.mark("")
			}
			err := attempt(before)
			if err == nil {
				return nil
			}
			if _, refused := errors.AsType[*sqlerr.Error](err); refused && s.tx.txn != nil && s.ctx.Err() == nil {
				err = cmp.Or(s.tx.txn.Confirm(s.ctx), err) // An error tells of what was read, too.
			}
			fresh = fresh && ended == s.endedByRoutines
			stale := errors.Is(err, table.ErrStale) && s.tx.txn != nil
			conflict := errors.Is(err, txn.ErrConflict) && lone
			if !stale && !conflict || !fresh || attempts == maxAttempts || !s.client.Retract(s.retry.output) {
				return err
			}
			s.engine.metrics.retries.Inc()
			p.rewind()
			if stale {
				s.restore(before)
			} else {
				s.rollback()
			}
			if !s.retry.keepsDescription() {
				s.retry.described = nil
			}
		}
	})
}

// startAtBind does for a query what PostgreSQL does at Bind: it is planned, and unless it writes, it
// also gets the snapshot that its rows will come from.
//
// Nearly always the Execute has come in the same packet. Then nothing can happen in between, so a
// write keeps this snapshot too, and locks may be taken ahead of it.
func (s *Session) startAtBind(p *portal, executeFollows bool) error {
	return s.retrying(p, false, func(before savepoint) (err error) {
		var plan *compiled
		if executeFollows {
			plan, err = s.planFor(p)
		} else {
			plan, err = s.currentPlan(p.statement)
		}
		if err != nil {
			return err
		}
		if plan.query.Writes {
			err = plan.program.Plan(s.ctx, &s.execEnv, p.params)
		} else {
			p.result, err = s.start(plan, p.params)
			p.started, plan = err == nil, nil
		}
		switch {
		case err != nil:
		case executeFollows:
			s.headStart = headStart{since: s.startedAt, state: before, plan: plan}
			p.headStart = &s.headStart
		case p.started:
			p.hold()
		}
		return err
	})
}

// ensureStarted starts a portal, unless Bind or an earlier Execute has.
func (s *Session) ensureStarted(p *portal) (err error) {
	var plan *compiled
	if p.headStart != nil {
		plan = p.headStart.plan
		*p.headStart = headStart{} // Its savepoint would keep the transaction's writes in memory.
		p.headStart = nil
	}
	switch {
	case p.started:
	case plan != nil:
		p.result, err = s.start(plan, p.params)
	default:
		p.result, err = s.open(p)
	}
	p.started = err == nil
	p.executed = p.started
	return err
}

// fixesSnapshot tells the statements that read nothing, and yet count as a transaction's first query.
func fixesSnapshot(tree syntax.Statement) bool {
	switch tree.(type) {
	case *syntax.Deallocate, *syntax.Close, *syntax.Discard:
		return true
	}
	return false
}

func (s *Session) attempt(p *portal, limit int64, last bool) error {
	if fixesSnapshot(p.tree()) && (!last || s.tx.inBlock()) {
		if err := s.needCatalog(); err != nil {
			return err
		}
	}
	if err := s.ensureStarted(p); err != nil {
		return err
	}
	s.tx.ran = s.tx.txn != nil
	if rows, ok := p.rows.(*exec.Rows); ok && limit == 0 {
		rows.ReadAll()
	}
	if p.describes && p.outputs != nil {
		if err := s.describe(p); err != nil {
			return err
		}
	}
	tag, suspended, err := s.sendRows(p, limit)
	if err != nil {
		return err
	}
	if suspended {
		p.hold()
		s.client.Suspended()
		return nil
	}
	p.completed = true
	if _, rewindable := p.rows.(*storedRows); !rewindable {
		p.closeRows()
	}
	// A simple query is complete once it has committed. In the extended protocol the commit belongs
	// to the Sync, so a failure of it comes after the tag.
	if !p.describes {
		s.client.Complete(tag)
	}
	if last {
		err = s.finishImplicit()
	}
	if p.describes && err == nil {
		s.client.Complete(tag)
	}
	return err
}

// describe sends the columns of a simple query, unless a notice has taken them out before a retry.
func (s *Session) describe(p *portal) error {
	if rows, ok := p.rows.(*exec.Rows); ok && rows.Writes() { // A write that fails describes nothing.
		if err := rows.Open(s.ctx); err != nil {
			return err
		}
	}
	if s.retry.described == nil {
		s.client.Describe(p.outputs, p.formats)
		s.retry.described, s.retry.describedAt = p.outputs, s.client.Mark()
		return nil
	}
	if !slices.EqualFunc(s.retry.described, p.outputs, func(a, b Column) bool { return a.Name == b.Name && a.Type.Is(b.Type) }) {
		return s.engine.clientError(s.ctx, table.ErrStale)
	}
	return nil
}

func (s *Session) sendRows(p *portal, limit int64) (tag Tag, suspended bool, err error) {
	tag = p.tag
	for sent := int64(0); p.rows != nil; sent++ {
		if sent == limit && limit > 0 {
			return tag, true, nil
		}
		more, err := p.next(s.ctx)
		switch {
		case err != nil:
			return tag, false, err
		case !more && p.outputs == nil:
			tag.Rows = p.rows.(*exec.Rows).Count()
			return tag, false, nil
		case !more:
			tag.Rows = sent
			return tag, false, nil
		case p.outputs != nil:
			if err := s.client.Row(p.outputs, p.formats, p.rows.Row()); err != nil {
				return tag, false, err
			}
		}
	}
	return tag, false, nil
}
