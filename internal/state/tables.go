package state

import (
	"bytes"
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

// foldAhead folds the pieces of earlier large commits that the entry's writes would run into. Doing
// that before the entry starts lets the batch be committed between pieces, so that it stays small.
func (a *applier) foldAhead(pause func() error) error {
	if !a.batch.Unfolded() {
		return nil
	}
	for _, c := range a.commands {
		if commit, ok := c.Op.(*command.Commit); ok {
			if err := a.batch.FoldAhead(commit.Writes, pause); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *applier) commitTables(c *command.Commit) error {
	if err := a.checkCommit(c); err != nil {
		return err
	}
	if err := a.commitUsers(c.Users); err != nil {
		return err
	}
	before := a.batch.Revision()
	if err := a.changeKeys(c.Keys); err != nil {
		return err
	}
	if c.Pieces > 0 {
		a.batch.DeleteMeta(stageName(c.Stage.Stage()))
		a.batch.Publish(c.Stage.Stage(), c.StagedSpan, a.progress.time)
	} else if err := a.batch.WriteRows(c.Writes); err != nil {
		return err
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
	if c.Pieces > 0 {
		if staged, err := a.stagedPieces(c.Stage.Stage()); err != nil {
			return err
		} else if staged != c.Pieces {
			return ErrConflict
		}
	}
	if err := a.checkKeyChanges(c.Keys); err != nil {
		return err
	}
	return a.checkUnchanged(mvcc.Tables, c.Unchanged, c.Since)
}

func (a *applier) checkUnchanged(space mvcc.Space, spans []mvcc.Span, since mvcc.Revision) error {
	if len(spans) == 0 {
		return nil
	}
	changed, err := a.batch.ChangedSince(space, spans, since)
	if changed || errors.Is(err, mvcc.ErrCompacted) {
		return ErrConflict
	}
	return err
}

func stageName(id mvcc.StageID) []byte { return append([]byte{stageRecord}, id...) }

func (a *applier) stagedPieces(id mvcc.StageID) (uint64, error) {
	stored, err := a.batch.Meta(stageName(id))
	if stored == nil {
		return 0, err
	}
	r := wire.NewReader(stored)
	return r.Uint(), mvcc.Damaged("stage", r.Finish())
}

func (a *applier) stage(s *command.Stage) error {
	if s.Grows && a.cluster.OutOfSpace() {
		return coreerr.ErrNoSpace
	}
	id := s.ID.Stage()
	staged, err := a.stagedPieces(id)
	if err != nil {
		return err
	}
	a.batch.SetMeta(stageName(id), binary.AppendUvarint(nil, staged+uint64(len(s.Pieces))))
	for i, piece := range s.Pieces {
		if err := a.batch.Stage(id, s.First+uint64(i), piece); err != nil {
			return err
		}
	}
	return nil
}

// dropStage does nothing to a stage that was published, which its owner may not have learnt.
func (a *applier) dropStage(id mvcc.StageID) error {
	staged, err := a.stagedPieces(id)
	if staged > 0 {
		a.batch.DeleteMeta(stageName(id))
		a.batch.DropStage(id)
	}
	return err
}

// dropStagesOf abandons what a member was staging, other than in the given incarnation.
func (a *applier) dropStagesOf(member, except uint64) error {
	ofMember := binary.BigEndian.AppendUint64([]byte{stageRecord}, member)
	excepted := binary.BigEndian.AppendUint64(bytes.Clone(ofMember), except)
	return a.batch.EachMeta(mvcc.Prefix(ofMember), func(name, _ []byte) error {
		if bytes.HasPrefix(name, excepted) {
			return nil
		}
		return a.dropStage(mvcc.StageID(name[1:]))
	})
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
	a.batch.SetHorizon(mvcc.Tables, horizon)
	passed := mvcc.Span{Start: droppedName(0), End: droppedName(horizon + 1)}
	return a.batch.EachMeta(passed, func(name, end []byte) error {
		span := mvcc.Span{Start: name[len(passed.Start):], End: end}
		a.batch.DeleteMeta(name)
		if err := a.batch.DiscardRows(span); err != nil {
			return err
		}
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
