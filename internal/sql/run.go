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

// This file runs a portal for the client: it sends the rows, and retries where the client cannot tell.

// maxAttempts bounds how often one statement is run.
const maxAttempts = 50

// retryPoint is what the client's statement goes back to if it must be retried. It can be until the
// client has been sent a part of its result. Notices do not count as that.
type retryPoint struct {
	before savepoint
	output int64 // a mark of the client's
	// describedAt is the mark after the description of columns, and described those columns.
	describedAt int64
	described   []Column
}

// keepsDescription reports whether the description lies before the output that a retry takes back.
func (r *retryPoint) keepsDescription() bool { return r.described != nil && r.describedAt <= r.output }

// notice sends a notice at once, and with it all output before it, unless client_min_messages hides it.
func (s *Session) notice(notice *sqlerr.Error) {
	level, _ := s.settings.get("client_min_messages")
	if level == "error" && notice.Severity != sqlerr.SeverityInfo || level == "warning" && notice.Severity == sqlerr.SeverityNotice {
		return
	}
	mark := s.client.Mark()
	noRowsYet := mark == s.retry.output || s.retry.described != nil && mark == s.retry.describedAt
	s.client.Notice(locate(notice, ""))
	if noRowsYet {
		s.retry.output = s.client.Mark()
	}
}

// earlyStart is the part of a statement that Bind has done for an Execute that has already arrived.
type earlyStart struct {
	since  time.Time
	before savepoint // from before the locks that it took
	plan   *compiled // good at the snapshot that it took, or nil if the portal has started
}

// run sends the rows of a portal, up to a limit unless that is 0, and then its tag. If the portal is the
// last of an implicit transaction, it commits too.
func (p *portal) run(limit int64, last bool) error {
	tx := &p.session.tx
	if err := tx.checkRunnable(p.tree()); err != nil {
		return err
	}
	if p.rolledBack { // It does not end the failed block, even if it is a ROLLBACK.
		return cmp.Or(tx.checkRunnable(nil), cannotRun(p.name))
	}
	if p.failed || p.completed && p.outputs == nil {
		return cannotRun(p.name)
	}
	err := p.withRetries(last, func() error { return p.attempt(limit, last) })
	p.failed = err != nil
	return err
}

// withRetries calls attempt in the portal's frame. It calls it again whenever a table's definition was
// stale, or a statement that is its whole transaction has met a conflict.
func (p *portal) withRetries(last bool, attempt func() error) error {
	s, tx := p.session, &p.session.tx
	s.push(&p.frame)
	defer p.frame.pop()
	p.frame.nonatomic = callsProcedure(p.tree())
	defer func() { s.retry.before = savepoint{} }() // It would keep the transaction's writes in memory.
	return s.underTimeout(func() error {
		s.retry.output = s.client.Mark()
		s.retry.described = nil
		for attempts := 1; ; attempts++ {
			tx.begin()
			tx.compound = tx.compound || tx.hasStatement && !tx.explicit
			alone := last && !tx.inBlock()
			resumed, ended := p.executed, tx.endedByRoutines
			if p.earlyStart != nil {
				s.retry.before = p.earlyStart.before
			} else {
				s.retry.before = tx.savepoint()
			}
			err := attempt()
			if err == nil {
				return nil
			}
			err = tx.confirmError(err)
			stale := errors.Is(err, table.ErrStale) && tx.isOpen()
			conflict := errors.Is(err, txn.ErrConflict) && alone
			repeatable := !resumed && ended == tx.endedByRoutines && attempts < maxAttempts
			if !stale && !conflict || !repeatable || !s.client.Retract(s.retry.output) {
				return err
			}
			s.engine.metrics.retries.Inc()
			p.rewind()
			if stale {
				tx.restore(&s.retry.before)
			} else {
				tx.rollback()
			}
			if !s.retry.keepsDescription() {
				s.retry.described = nil
			}
		}
	})
}

// confirmError makes sure that an error does not rest on stale reads. A duplicate key, say, tells the
// client of a row. The commit would have confirmed that this member was up to date when it read that
// row, but there will be no commit.
func (t *Transaction) confirmError(err error) error {
	_, refused := errors.AsType[*sqlerr.Error](err)
	if !refused || !t.isOpen() || t.session.ctx.Err() != nil {
		return err
	}
	return cmp.Or(t.txn.Confirm(t.session.ctx), err)
}

// startAtBind does for a query what PostgreSQL does at Bind: it is planned, and unless it writes, it
// also gets the snapshot that its rows will come from.
//
// Nearly always the Execute has come in the same packet. Then nothing can happen in between, so a
// write keeps this snapshot too, and locks may be taken ahead of it.
func (p *portal) startAtBind(executeFollows bool) error {
	s := p.session
	return p.withRetries(false, func() (err error) {
		var plan *compiled
		if executeFollows {
			plan, err = p.planWithEarlyLocks()
		} else {
			plan, err = p.frame.plan(p.prepared)
		}
		if err != nil {
			return err
		}
		if plan.query.Writes {
			err = plan.program.Plan(s.ctx, &s.execEnv, p.params)
		} else {
			err = p.start(plan)
			plan = nil
		}
		if err != nil {
			return err
		}
		if executeFollows {
			s.earlyStart = earlyStart{since: s.startedAt, before: s.retry.before, plan: plan}
			p.earlyStart = &s.earlyStart
		} else {
			p.holdSnapshot()
		}
		return nil
	})
}

// start executes the portal's statement, with the given plan unless that is nil.
func (p *portal) start(plan *compiled) (err error) {
	p.result, err = p.frame.Execute(p.prepared, plan, p.params)
	p.started = err == nil
	return err
}

// ensureStarted starts a portal, unless Bind or an earlier Execute has. Its frame must be the running one.
func (p *portal) ensureStarted() (err error) {
	var plan *compiled
	if p.earlyStart != nil {
		plan = p.earlyStart.plan
		*p.earlyStart = earlyStart{} // Its savepoint would keep the transaction's writes in memory.
		p.earlyStart = nil
	}
	if !p.started && plan == nil && p.prepared.isQuery() {
		plan, err = p.planWithEarlyLocks()
	}
	if !p.started && err == nil {
		err = p.start(plan)
	}
	p.executed = p.started
	return err
}

// countsAsQuery tells the statements that read nothing, and yet fix a transaction's snapshot in PostgreSQL.
func countsAsQuery(tree syntax.Statement) bool {
	switch tree.(type) {
	case *syntax.Deallocate, *syntax.Close, *syntax.Discard:
		return true
	}
	return false
}

// attempt is one try of run.
func (p *portal) attempt(limit int64, last bool) error {
	s, tx := p.session, &p.session.tx
	if countsAsQuery(p.tree()) && (!last || tx.inBlock()) {
		if err := tx.needCatalog(); err != nil {
			return err
		}
	}
	if err := p.ensureStarted(); err != nil {
		return err
	}
	tx.hasStatement = tx.isOpen()
	if rows, ok := p.rows.(*exec.Rows); ok && limit == 0 {
		rows.ReadAll()
	}
	if p.simple && p.outputs != nil {
		if err := p.describe(); err != nil {
			return err
		}
	}
	tag, suspended, err := p.sendRows(limit)
	if err != nil {
		return err
	}
	if suspended {
		p.holdSnapshot()
		s.client.Suspended()
		return nil
	}
	p.completed = true
	if _, rewindable := p.rows.(*storedRows); !rewindable {
		p.closeRows()
	}
	// A simple query is complete once it has committed. In the extended protocol the commit belongs
	// to the Sync, so a failure of it comes after the tag.
	if !p.simple {
		s.client.Complete(tag)
	}
	if last {
		err = tx.commitImplicit()
	}
	if p.simple && err == nil {
		s.client.Complete(tag)
	}
	return err
}

// describe sends the columns of a simple query. If a notice has flushed them in an earlier attempt, it
// only checks that they are still the same.
func (p *portal) describe() error {
	s := p.session
	if rows, ok := p.rows.(*exec.Rows); ok && rows.Writes() { // A write that fails describes nothing.
		if err := rows.Open(s.ctx); err != nil {
			return err
		}
	}
	if p.binary {
		p.formats = append(p.formats[:0], true)
	}
	if s.retry.described == nil {
		s.client.Describe(p.outputs, p.formats)
		s.retry.described = p.outputs
		s.retry.describedAt = s.client.Mark()
		return nil
	}
	same := func(a, b Column) bool { return a.Name == b.Name && a.Type.Is(b.Type) }
	if !slices.EqualFunc(s.retry.described, p.outputs, same) {
		return s.engine.clientError(s.ctx, table.ErrStale)
	}
	return nil
}

func (p *portal) sendRows(limit int64) (tag Tag, suspended bool, err error) {
	s := p.session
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
