package sql

import (
	"errors"
	"slices"

	"github.com/quoratedb/quorate/internal/sequence"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// sequences serves a session's nextval, setval, currval and lastval. No rollback undoes what they do.
type sequences struct {
	session *Session
	current map[types.OID]int64 // the value that each has last given this session
	last    types.OID           // the one that gave a value last
}

func (q *sequences) forget() {
	q.current = nil
	q.last = 0
}

func (q *sequences) note(sequence types.OID, value int64) {
	if q.current == nil {
		q.current = map[types.OID]int64{}
	}
	q.current[sequence] = value
}

// find returns a sequence. writer names the function that is about to change it, if any. The user needs
// one of the privileges, unless none are given.
func (q *sequences) find(oid types.OID, writer string, privileges ...string) (*catalog.Table, error) {
	s := q.session
	t, err := s.catalog.TableByID(catalog.ID(oid))
	if t == nil && err == nil { // DDL calls nextval on sequences that it has just made
		latest := s.catalog.Fork()
		err = latest.Use(s.tx.txn.Latest())
		if err == nil {
			t, err = latest.TableByID(catalog.ID(oid))
		}
	}
	switch {
	case err != nil:
		return nil, err
	case t == nil:
		return nil, sqlerr.New(sqlerr.UndefinedTable, "relation with OID %d does not exist", oid)
	case t.Sequence == nil:
		return nil, sqlerr.New(sqlerr.WrongObjectType, `"%s" is not a sequence`, t.Name)
	case privileges != nil && !slices.ContainsFunc(privileges, func(p string) bool { return s.catalog.Access.CheckColumns(s.catalog.Access.User, t, p, nil) == nil }):
		return nil, catalog.Denied(t)
	case writer != "" && !t.Temporary:
		return t, s.tx.checkWritable(writer)
	}
	return t, nil
}

func (q *sequences) advance(oid types.OID, privileges ...string) (int64, error) {
	t, err := q.find(oid, "nextval()", privileges...)
	if err != nil {
		return 0, err
	}
	counter := t.Sequence.Counter
	n, err := q.session.engine.manager.Sequences().Next(q.session.ctx, counter, 1)
	switch {
	case err == nil:
		q.note(oid, n)
		q.last = oid
	case errors.Is(err, sequence.ErrExhausted) && counter.Increment > 0:
		err = sqlerr.New(sqlerr.SequenceGeneratorLimitExceeded, `nextval: reached maximum value of sequence "%s" (%d)`, t.Name, counter.Max)
	case errors.Is(err, sequence.ErrExhausted):
		err = sqlerr.New(sqlerr.SequenceGeneratorLimitExceeded, `nextval: reached minimum value of sequence "%s" (%d)`, t.Name, counter.Min)
	}
	return n, err
}

// currVal returns the value that a sequence last gave this session.
func (q *sequences) currVal(oid types.OID) (int64, error) {
	t, err := q.find(oid, "", "SELECT", "USAGE")
	n, ok := q.current[oid]
	if err == nil && !ok {
		err = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `currval of sequence "%s" is not yet defined in this session`, t.Name)
	}
	return n, err
}

// lastVal returns the value that any sequence last gave this session.
func (q *sequences) lastVal() (int64, error) {
	if q.last == 0 {
		return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
	}
	return q.currVal(q.last)
}

// setVal moves a sequence.
func (q *sequences) setVal(oid types.OID, value int64, called bool) error {
	t, err := q.find(oid, "setval()", "UPDATE")
	if err != nil {
		return err
	}
	counter := t.Sequence.Counter
	if value < counter.Min || value > counter.Max {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, `setval: value %d is out of bounds for sequence "%s" (%d..%d)`, value, t.Name, counter.Min, counter.Max)
	}
	err = q.session.engine.manager.Sequences().Set(q.session.ctx, counter, value, called)
	if err == nil && called {
		q.note(oid, value)
	}
	return err
}
