package txn

import (
	"bytes"
	"context"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/mvcc"
)

const (
	// A commit is staged if it writes more than this, or replaces more.
	maxDirectBytes   = 256 << 10
	maxReplacedBytes = 16 << 20

	// pieceBytes is small, since a read of a row that is not folded in yet searches its piece from the start.
	pieceBytes = 32 << 10
	// stageBytes is the size of one entry of pieces, of which stagesInFlight are under way at once.
	stageBytes     = 512 << 10
	stagesInFlight = 4
)

// pack puts the transaction's writes into a commit, or stages them if they are many.
func (t *Txn) pack(ctx context.Context, c *command.Commit) error {
	view, err := t.newest.View()
	if err != nil {
		return err
	}
	if t.writes.bytes <= maxDirectBytes {
		c.Writes = make(mvcc.Writes, 0, t.writes.bytes)
		var previous []byte
		for w := range t.writes.all {
			if assert.Costly {
				assert.That(previous == nil || bytes.Compare(previous, w.Key) < 0, "a commit writes %q after %q", w.Key, previous)
				previous = w.Key
			}
			old, err := view.Get(mvcc.Tables, w.Key)
			if err != nil {
				return err
			}
			c.Writes = c.Writes.Append(w)
			c.Grows = c.Grows || !w.Delete
			c.ReplacedBytes += uint64(len(old.Value))
		}
		if c.ReplacedBytes <= maxReplacedBytes {
			return nil
		}
		c.Writes = nil
		c.ReplacedBytes = 0
	}
	s := stager{group: t.manager.group, commit: c}
	c.Stage = t.manager.locks.NewID()
	return s.stage(ctx, view, &t.writes)
}

// stager sends a large commit's writes through the log ahead of it.
type stager struct {
	group    Group
	commit   *command.Commit
	pieces   []mvcc.Writes
	bytes    int
	inFlight []*group.Proposal
}

func (s *stager) stage(ctx context.Context, view *mvcc.View, writes *buffer) error {
	first, _ := writes.sorted().Min()
	last, _ := writes.tree.Max()
	s.commit.StagedSpan = mvcc.Span{Start: first.Key, End: mvcc.Point(last.Key).End}
	stored := view.Seeker(s.commit.StagedSpan)
	defer stored.Close()

	var piece mvcc.Writes
	replaced := 0
	for w := range writes.all {
		old, err := stored.Get(w.Key)
		if err != nil {
			return err
		}
		// A piece is folded in one batch, together with the copies of the rows that it replaces.
		if len(piece) >= pieceBytes || replaced >= maxReplacedBytes {
			if err := s.add(ctx, piece, stageBytes); err != nil {
				return err
			}
			piece = make(mvcc.Writes, 0, pieceBytes+pieceBytes/8)
			replaced = 0
		}
		piece = piece.Append(w)
		replaced = replaced + len(old.Value)
		s.commit.Grows = s.commit.Grows || !w.Delete
	}
	if err := s.add(ctx, piece, 0); err != nil {
		return err
	}
	return s.awaitInFlight(ctx, 0)
}

// add takes a piece, and sends what has gathered if that is at least the given size.
func (s *stager) add(ctx context.Context, piece mvcc.Writes, sendAt int) error {
	s.pieces = append(s.pieces, piece)
	s.bytes = s.bytes + len(piece)
	if s.bytes < sendAt {
		return nil
	}
	c := s.commit
	stage := &command.Stage{ID: c.Stage, First: c.Pieces, Grows: c.Grows, Pieces: s.pieces}
	s.inFlight = append(s.inFlight, s.group.Submit(ctx, command.Command{Op: stage}))
	c.Pieces += uint64(len(s.pieces))
	s.pieces = nil
	s.bytes = 0
	return s.awaitInFlight(ctx, stagesInFlight-1)
}

func (s *stager) awaitInFlight(ctx context.Context, leave int) error {
	for ; len(s.inFlight) > leave; s.inFlight = s.inFlight[1:] {
		if _, err := s.inFlight[0].Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}
