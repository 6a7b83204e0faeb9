package txn

import (
	"context"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/spill"
)

const (
	// pieceBytes is small, since a read of a row that is not folded in yet searches its piece from the start.
	pieceBytes = 32 << 10
	// stageBytes is the size of one entry of pieces.
	stageBytes = 512 << 10
	// rowCopies is how often a row is in memory at once between the transaction's file and the store's.
	rowCopies = 6
)

// stager sends a large commit's writes through the log ahead of it.
type stager struct {
	manager *Manager
	commit  *command.Commit
	// memory is for what has gathered, and for the copies of the largest row so far.
	memory memory.Reservation

	// The pieces that have gathered for the next entry, the last of which is open, and their size.
	pieces []mvcc.Writes
	bytes  int

	lastKey  []byte
	inFlight []stagedEntry
}

// stagedEntry has its place in the member's window.
type stagedEntry struct {
	*group.Proposal
	bytes int
}

func (t *Txn) stage(ctx context.Context, c *command.Commit) error {
	s := stager{manager: t.manager, commit: c, memory: t.client.Memory.Reserve("committing a transaction's rows")}
	defer s.close()
	writes := t.writes.Scan(nil, nil, false, spill.Newest)
	for writes.Advance() {
		if err := s.take(ctx, writes); err != nil {
			return err
		}
	}
	if writes.Err() != nil {
		return writes.Err()
	}
	c.StagedSpan.End = mvcc.Point(s.lastKey).End
	return s.flush(ctx)
}

// take stages the row that an iterator has reached.
func (s *stager) take(ctx context.Context, writes *spill.Iterator) error {
	size := writes.Bytes()
	if needed := stageBytes + rowCopies*size; needed > s.memory.Bytes() {
		if err := s.reserve(ctx, needed); err != nil {
			return err
		}
	}
	entry, err := writes.Load()
	if err != nil {
		return err
	}
	if err := s.add(ctx, writeOf(&entry), size); err != nil || size < windowBytes {
		return err
	}
	// Such a row has the window to itself anyway. So its memory is given back, and others get a turn.
	defer s.memory.Free()
	return s.flush(ctx)
}

// flush returns once all rows so far have been applied.
func (s *stager) flush(ctx context.Context) (err error) {
	if len(s.pieces) > 0 {
		err = s.send(ctx)
	}
	for err == nil && len(s.inFlight) > 0 {
		err = s.awaitOldest(ctx)
	}
	return err
}

func (s *stager) add(ctx context.Context, w mvcc.Write, size int) error {
	if s.bytes >= stageBytes {
		if err := s.send(ctx); err != nil {
			return err
		}
	}
	if len(s.pieces) == 0 || len(s.pieces[len(s.pieces)-1]) >= pieceBytes {
		s.pieces = append(s.pieces, make(mvcc.Writes, 0, max(pieceBytes, size)+pieceBytes/8))
	}
	open := &s.pieces[len(s.pieces)-1]
	*open = open.Append(w)
	s.bytes += size
	s.lastKey = w.Key
	if s.commit.StagedSpan.Start == nil {
		s.commit.StagedSpan.Start = w.Key
	}
	return nil
}

// reserve leaves the window to others before it waits for memory, which they may hold.
func (s *stager) reserve(ctx context.Context, bytes int) error {
	for !s.memory.TryGrow(bytes - s.memory.Bytes()) {
		if len(s.inFlight) == 0 {
			return s.memory.Resize(ctx, bytes)
		}
		if err := s.awaitOldest(ctx); err != nil {
			return err
		}
	}
	return nil
}

// send proposes the pieces that have gathered.
func (s *stager) send(ctx context.Context) error {
	if err := s.enterWindow(ctx); err != nil {
		return err
	}
	c := s.commit
	stage := &command.Stage{ID: c.Stage, First: c.Pieces, Grows: c.Grows, Pieces: s.pieces}
	s.inFlight = append(s.inFlight, stagedEntry{s.manager.group.Submit(ctx, command.Command{Op: stage}), s.bytes})
	c.Pieces += uint64(len(s.pieces))
	s.pieces = nil
	s.bytes = 0
	return context.Cause(ctx)
}

func (s *stager) enterWindow(ctx context.Context) error {
	for len(s.inFlight) > 0 {
		if s.manager.window.tryEnter(s.bytes) {
			return nil
		}
		if err := s.awaitOldest(ctx); err != nil {
			return err
		}
	}
	return s.manager.window.enter(ctx, s.bytes)
}

func (s *stager) awaitOldest(ctx context.Context) error {
	oldest := s.inFlight[0]
	s.inFlight[0] = stagedEntry{}
	s.inFlight = s.inFlight[1:]
	defer s.manager.window.leave(oldest.bytes)
	_, err := oldest.Wait(ctx)
	return err
}

func (s *stager) close() {
	for _, abandoned := range s.inFlight {
		s.manager.window.leave(abandoned.bytes)
	}
	s.memory.Free()
}
