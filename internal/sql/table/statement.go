package table

import (
	"context"

	"github.com/quoratedb/quorate/internal/txn"
)

// Statement is the part of a statement's frame that concerns tables: what it reads, and what must follow
// its writes. The zero value is ready to be entered.
type Statement struct {
	outer *Statement
	// snapshot is what the statement reads. A frame that runs no query gets one only when it is needed.
	snapshot *txn.Reader
	// inherited is set if the snapshot was taken before the statement's query, which must not replace it.
	inherited bool
	// events is the statement's own queue, unless shared points at another.
	events eventQueue
	// shared is set in a foreign key's action, whose events join those of the statement that caused it.
	shared *eventQueue
	// interrupted is set once something that can write has run in the middle of the statement, and so may
	// have changed rows that the statement has yet to reach.
	interrupted bool
	row         rowMemory
}

func (st *Statement) queue() *eventQueue {
	if st.shared != nil {
		return st.shared
	}
	return &st.events
}

// Inherit has the statement read an earlier snapshot, as those of a STABLE function read their caller's.
func (st *Statement) Inherit(snapshot *txn.Reader) {
	st.snapshot = snapshot
	st.inherited = true
}

// ForgetSnapshot is called when the statement is about to run again.
func (st *Statement) ForgetSnapshot() {
	st.snapshot = nil
	st.inherited = false
}

// Enter makes st the running statement until the matching Leave. A session must have entered one before
// it does anything else.
func (s *Session) Enter(st *Statement) {
	st.outer = s.statement
	s.statement = st
}

// Leave returns to the statement that was running before st was entered.
func (s *Session) Leave(st *Statement) {
	s.statement = st.outer
	st.outer = nil
	st.events.memory.Free()
	st.row.free()
}

// StartQuery returns the snapshot for a query that starts in the running statement. It shows the
// transaction's writes up to now, unless the statement has inherited an earlier one.
func (s *Session) StartQuery() *txn.Reader {
	st := s.statement
	if !st.inherited {
		st.snapshot = s.Txn.Snapshot()
		st.interrupted = false
	}
	return st.snapshot
}

// Snapshot returns what the running statement reads.
func (s *Session) Snapshot() *txn.Reader {
	if s.statement.snapshot == nil {
		s.statement.snapshot = s.Txn.Snapshot()
	}
	return s.statement.snapshot
}

// ForgetSnapshots is called when the transaction takes a new snapshot or ends, either of which ends the
// life of those that the running statements have.
func (s *Session) ForgetSnapshots() {
	for st := s.statement; st != nil; st = st.outer {
		st.ForgetSnapshot()
	}
}

// Interrupt is called before a volatile routine runs in the middle of a statement. It stores the rows that
// are batched, since the routine must see them.
func (s *Session) Interrupt(ctx context.Context) error {
	s.Snapshot() // A statement that has none yet must not get one that shows the routine's writes.
	s.statement.markInterrupted()
	s.interruptions++
	return s.Flush(ctx)
}

// markInterrupted marks a statement and those that it runs in.
func (st *Statement) markInterrupted() {
	for ; st != nil; st = st.outer {
		st.interrupted = true
	}
}
