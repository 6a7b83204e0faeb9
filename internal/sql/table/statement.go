package table

import (
	"context"

	"github.com/quoratedb/quorate/internal/txn"
)

// Statement is the part of a statement's frame that concerns its writes. The zero value is ready to
// be entered.
type Statement struct {
	outer *Statement
	// snapshot is what the statement reads. A foreign key's action gets one only when it is needed.
	snapshot *txn.Reader
	// events is the statement's own queue, unless shared points at another.
	events eventQueue
	// shared is set in a foreign key's action, whose events join those of the statement that caused it.
	shared *eventQueue
	// interleaved is set once another statement has run in the middle of this one, and so may have
	// changed rows that this one has yet to reach.
	interleaved bool
}

func (st *Statement) queue() *eventQueue {
	if st.shared != nil {
		return st.shared
	}
	return &st.events
}

// Enter makes st the running statement until the matching Leave.
func (s *Session) Enter(st *Statement) {
	if outer := s.statement; outer != nil {
		outer.interleaved = true
	}
	st.outer, s.statement = s.statement, st
}

// Leave returns to the statement that was running before st was entered.
func (s *Session) Leave(st *Statement) {
	s.statement, st.outer = st.outer, nil
}

// SetSnapshot says what the statement reads.
func (st *Statement) SetSnapshot(r *txn.Reader) { st.snapshot = r }

// Snapshot returns what the running statement reads.
func (s *Session) Snapshot() *txn.Reader {
	if s.statement.snapshot == nil {
		s.statement.snapshot = s.Txn.Snapshot()
	}
	return s.statement.snapshot
}

// Nested runs statements in the middle of another, as a function does.
func (s *Session) Nested(ctx context.Context, run func() error) error {
	if err := s.Flush(ctx); err != nil {
		return err
	}
	s.Snapshot()
	st := new(Statement)
	s.Enter(st)
	defer s.Leave(st)
	s.nestedCount++
	return run()
}

// Begin starts the writes of the running statement.
func (s *Session) Begin(snapshot *txn.Reader) {
	s.statement.snapshot, s.statement.interleaved, s.statement.events = snapshot, false, eventQueue{}
}
