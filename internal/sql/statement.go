package sql

import (
	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/ddl"
	"github.com/quoratedb/quorate/internal/sql/routine"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
)

// Statement is one frame of a session's stack: a statement that is running, or a routine that a
// statement has called. While a client's UPDATE fires a trigger that inserts a row, the stack is:
//
//	INSERT          a new snapshot, which shows the rows that the UPDATE has changed so far
//	the routine     its owner's role if it is SECURITY DEFINER, and the values of its SET clauses
//	UPDATE          its snapshot, and the AFTER triggers that it has queued
//	the session     for what runs outside any statement, such as the input function of a parameter
//
// A cursor keeps its frame between fetches, and each FETCH pushes that frame again.
type Statement struct {
	session *Session
	caller  *Statement // nil for the session's own frame, and while the frame is not on the stack

	// tables holds the snapshot and the queue of trigger events.
	tables table.Statement

	// query is set once the statement has started one.
	query *bind.Query
	// ddl is set while it runs DDL.
	ddl *ddl.Env

	// openedBy is set in the frame of a cursor that only reads. That role must be allowed to call the
	// query's functions, and not whoever fetches.
	openedBy catalog.RoleID

	// depth is the number of routines in this frame and below it.
	depth int
	// readOnly is set in a STABLE or IMMUTABLE routine. Its statements may only read, and they read the
	// snapshot of the statement that called it.
	readOnly bool
	// nonatomic is set if a procedure may end the transaction here. That takes an unbroken chain of CALL
	// and DO from the client, since any other statement would be left with half of its work undone.
	nonatomic bool
	// nested is set in the middle of another statement, whose snapshot must stay. Such a frame takes no
	// snapshot itself: the code that pushes it has given it one.
	nested bool
	// past names the function, if any, that runs as a part of a query with AS OF SYSTEM TIME.
	past routine.PastCall
}

// borrowFrame returns an empty frame for a routine or one of its statements. Each expression of PL/pgSQL
// takes one, so they are reused.
func (s *Session) borrowFrame() *Statement {
	last := len(s.spare) - 1
	if last < 0 {
		return new(Statement)
	}
	st := s.spare[last]
	s.spare = s.spare[:last]
	return st
}

// popAndReturn is pop for a frame from borrowFrame.
func (st *Statement) popAndReturn() {
	s := st.session
	st.pop()
	*st = Statement{}
	s.spare = append(s.spare, st)
}

// push makes st the running frame, until the matching pop.
func (s *Session) push(st *Statement) {
	if st.onStack() {
		assert.Failf("a frame at depth %d is pushed twice", st.depth)
	}
	caller := s.statement
	st.session = s
	st.caller = caller
	st.depth = caller.depth
	st.readOnly = caller.readOnly
	st.past = caller.past
	st.nonatomic = false
	s.statement = st
	s.tables.Enter(&st.tables)
}

// pushNew pushes the frame of a statement that is about to start.
func (s *Session) pushNew(st *Statement) {
	if s.statement.readOnly {
		st.tables.Inherit(s.tables.Snapshot())
	}
	s.push(st)
}

func (st *Statement) pop() {
	s := st.session
	if s.statement != st {
		assert.Failf("a frame at depth %d is popped while one at depth %d runs", st.depth, s.statement.depth)
	}
	s.tables.Leave(&st.tables)
	s.statement = st.caller
	st.caller = nil
}

func (st *Statement) onStack() bool { return st.caller != nil }

// inRoutine reports whether a routine runs the statement, and not the client.
func (st *Statement) inRoutine() bool { return st.depth > 0 }

// inBlock reports whether the transaction can hold more than this statement.
func (st *Statement) inBlock() bool { return st.inRoutine() || st.session.tx.inBlock() }

// mayEndTransaction reports whether a procedure that runs in this frame may commit or roll back.
func (st *Statement) mayEndTransaction() bool {
	tx := &st.session.tx
	return st.nonatomic && !tx.inBlock() && len(tx.savepoints) == 0
}

// callsProcedure tells the statements that can be links in a nonatomic chain.
func callsProcedure(tree syntax.Statement) bool {
	switch tree.(type) {
	case *syntax.CallProcedure, *syntax.Do:
		return true
	}
	return false
}

// takeSnapshot gives the statement its snapshot, unless it is nested.
func (st *Statement) takeSnapshot() error {
	if st.nested {
		return nil
	}
	return st.session.tx.takeSnapshot()
}
