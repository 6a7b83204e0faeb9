package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/wire"
)

// ErrConflict refuses a commit whose conditions no longer hold.
var ErrConflict = coreerr.New(coreerr.Conflict, "another transaction changed what this one relied on")

// ErrLockEpochChanged refuses a commit whose session has lost its session-level locks: see package
// lockmgr. Its text is part of the peer protocol.
var ErrLockEpochChanged = coreerr.New(coreerr.WrongState, "the commit's fence has moved")

// CommitOutcome tells what became of a SQL transaction.
type CommitOutcome struct {
	ID      command.TxnID
	Refusal error
}

func (a *applier) commitTables(c *command.Commit) error {
	if err := a.checkCommit(c); err != nil {
		return err
	}
	large := a.largeCommits()
	load, err := large.checkLoad(c.Load)
	if err != nil {
		return err
	}
	if err := a.commitUsers(c.Users); err != nil {
		return err
	}
	before := a.batch.Revision()
	if err := a.changeKeys(c.Keys); err != nil {
		return err
	}
	if err := cmp.Or(a.batch.WriteRows(c.Writes), large.publishStaged(c.Staged)); err != nil {
		return err
	}
	if load != 0 {
		a.batch.DeleteMeta(loadName(c.Load.Name))
		a.batch.CommitLoad(load)
	}
	a.replacedBytes += int64(c.ReplacedBytes)
	a.effects.Messages = append(a.effects.Messages, c.Messages...)
	for _, span := range c.Dropped {
		a.batch.SetMeta(append(droppedName(before+1), span.Start...), span.End)
	}
	return nil
}

func (a *applier) checkCommit(c *command.Commit) error {
	if c.Grows && a.cluster.OutOfSpace() {
		return coreerr.ErrNoSpace
	}
	if c.SessionEpoch != nil {
		if counter, err := readCounter(&a.batch.Reader, c.SessionEpoch.Key); err != nil {
			return err
		} else if counter != nil && counter.Value != c.SessionEpoch.Value {
			return ErrLockEpochChanged
		}
	}
	if err := cmp.Or(a.largeCommits().checkStaged(c.Staged), a.checkKeyChanges(c.Keys)); err != nil {
		return err
	}
	return CheckUnchanged(a.batch, mvcc.Tables, c.Unchanged, c.Since)
}

// ChangeReader is a view or the writer's batch.
type ChangeReader interface {
	ChangedSince(space mvcc.Space, spans []mvcc.Span, after mvcc.Revision) (bool, error)
}

// CheckUnchanged returns ErrConflict if any key of some spans may have been written after a revision.
func CheckUnchanged(r ChangeReader, space mvcc.Space, spans []mvcc.Span, since mvcc.Revision) error {
	if len(spans) == 0 {
		return nil
	}
	changed, err := r.ChangedSince(space, spans, since)
	if changed || errors.Is(err, mvcc.ErrCompacted) {
		return ErrConflict
	}
	return err
}

func droppedName(at mvcc.Revision) []byte {
	return binary.BigEndian.AppendUint64([]byte{droppedRecord}, uint64(at))
}

// DroppedWithin returns the spans inside a larger one whose rows are kept only as history.
func DroppedWithin(r *mvcc.Reader, outer mvcc.Span) (spans []mvcc.Span, err error) {
	err = r.EachMeta(mvcc.Prefix([]byte{droppedRecord}), func(name, end []byte) error {
		if start := name[len(droppedName(0)):]; outer.Contains(start) {
			spans = append(spans, mvcc.Span{Start: bytes.Clone(start), End: bytes.Clone(end)})
		}
		return nil
	})
	return mvcc.Disjoint(spans), err
}

// compactTables moves the horizon, and discards the spans that no revision from there on refers to.
func (a *applier) compactTables(horizon mvcc.Revision) error {
	if horizon <= a.batch.Horizon(mvcc.Tables) || horizon > a.batch.Revision() {
		return nil
	}
	if err := a.largeCommits().dropSilentLoads(); err != nil {
		return err
	}
	a.batch.SetHorizon(mvcc.Tables, horizon)
	passed := mvcc.Span{Start: droppedName(0), End: droppedName(horizon + 1)}
	return a.batch.EachMeta(passed, func(name, end []byte) error {
		span := mvcc.Span{Start: name[len(passed.Start):], End: end}
		a.batch.DeleteMeta(name)
		a.batch.DiscardRows(span)
		return a.batch.EachMeta(mvcc.Span{Start: counterName(span.Start), End: counterName(span.End)}, func(counter, _ []byte) error {
			a.batch.DeleteMeta(counter)
			return nil
		})
	})
}

func counterName(key []byte) []byte { return append([]byte{counterRecord}, key...) }

func (a *applier) setCounter(c *command.SetCounter) {
	var w wire.Writer
	w.Int(c.Value)
	w.Bool(c.Used)
	a.batch.SetMeta(counterName(c.Key), w)
	a.effects.Counters = append(a.effects.Counters, c.Key)
}

// Counter returns the last SetCounter for a key, or nil.
func (m *Machine) Counter(key []byte) (*command.SetCounter, error) {
	return view(m, func(v *mvcc.View) (*command.SetCounter, error) { return readCounter(&v.Reader, key) })
}

func readCounter(reader *mvcc.Reader, key []byte) (*command.SetCounter, error) {
	stored, err := reader.Meta(counterName(key))
	if stored == nil {
		return nil, err
	}
	r := wire.NewReader(stored)
	return &command.SetCounter{Key: key, Value: r.Int(), Used: r.Bool()}, mvcc.Damaged("counter", r.Finish())
}
