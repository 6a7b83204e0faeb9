package txn

import (
	"cmp"
	"context"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/spill"
)

const (
	// piecesPerEntry sets the size of a load's pieces, as a part of the largest ordinary commit.
	piecesPerEntry = 4
	minPieceBytes  = 1 << 10
	// builderPieces is what building files takes, in pieces: one for each open file, and their filters and indexes.
	builderPieces = 8
	// rowCopies is how often a row is in memory at once on its way into a file.
	rowCopies = 5
)

// loader sends a large commit's writes through the log ahead of it, as the files of a load (see package mvcc).
type loader struct {
	ctx        context.Context
	manager    *Manager
	commit     *command.Commit
	pieceBytes int
	// memory is for the builder, and for the copies of the largest row so far.
	memory   memory.Reservation
	inFlight []sentPiece
}

// sentPiece has its place in the member's window.
type sentPiece struct {
	*group.Proposal
	bytes int
}

// load gives a commit its Load, even if it fails. The caller must then drop that.
func (t *Txn) load(ctx context.Context, c *command.Commit) error {
	m := t.manager
	l := &loader{
		ctx: ctx, manager: m, commit: c, pieceBytes: max(m.maxEntryBytes/piecesPerEntry, minPieceBytes),
		memory: t.client.Memory.Reserve("committing a transaction's rows"),
	}
	defer l.close()
	if err := l.Reserve(0); err != nil {
		return err
	}
	c.Load = &command.Load{Name: m.locks.NewID()}
	id, err := m.group.Propose(ctx, command.Command{Op: &command.BeginLoad{Name: c.Load.Name}})
	if err != nil {
		return err
	}
	if err := l.sendFiles(id.(mvcc.LoadID), t.writes.Scan(nil, nil, false, spill.Newest), t.isUnlocked); err != nil {
		return err
	}
	for len(l.inFlight) > 0 {
		if err := l.awaitOldest(); err != nil {
			return err
		}
	}
	// The last piece has set off a flush on each member. Were the commit to come during that, their
	// appliers would have to wait for it.
	err = m.group.State().Store().AwaitFlush(ctx.Done())
	return cmp.Or(context.Cause(ctx), err)
}

// sendFiles leaves the writes to unlocked keys to the commit itself.
func (l *loader) sendFiles(id mvcc.LoadID, writes *spill.Iterator, isUnlocked func(key []byte) bool) error {
	view, err := l.manager.newestView()
	if err != nil {
		return err
	}
	defer view.Release()
	files := view.BuildLoad(id, l.pieceBytes, l)
	defer files.Close()
	for writes.Advance() {
		if err := l.Reserve(writes.Bytes()); err != nil {
			return err
		}
		entry, err := writes.Load()
		if err != nil {
			return err
		}
		if isUnlocked(entry.Key) {
			l.commit.Writes = l.commit.Writes.Append(writeOf(&entry))
		} else if err := files.Add(writeOf(&entry)); err != nil {
			return err
		}
	}
	if writes.Err() != nil {
		return writes.Err()
	}
	return files.Finish()
}

// Reserve gets memory for a row. It leaves the window to others before it waits for memory, which they may hold.
func (l *loader) Reserve(rowBytes int) error {
	needed := builderPieces*l.pieceBytes + rowCopies*rowBytes
	for needed > l.memory.Bytes() && !l.memory.TryGrow(needed-l.memory.Bytes()) {
		if len(l.inFlight) == 0 {
			return l.memory.Resize(l.ctx, needed)
		}
		if err := l.awaitOldest(); err != nil {
			return err
		}
	}
	return nil
}

// Send proposes a piece.
func (l *loader) Send(piece mvcc.LoadPiece) error {
	if err := l.enterWindow(len(piece.Data)); err != nil {
		return err
	}
	op := &command.LoadPiece{Name: l.commit.Load.Name, Grows: l.commit.Grows, LoadPiece: piece}
	l.inFlight = append(l.inFlight, sentPiece{l.manager.group.Submit(l.ctx, command.Command{Op: op}), len(piece.Data)})
	l.commit.Load.Pieces++
	return context.Cause(l.ctx)
}

func (l *loader) enterWindow(bytes int) error {
	for len(l.inFlight) > 0 {
		// A piece that has been applied keeps its place until we notice.
		if !l.inFlight[0].Finished() && l.manager.window.tryEnter(bytes) {
			return nil
		}
		if err := l.awaitOldest(); err != nil {
			return err
		}
	}
	return l.manager.window.enter(l.ctx, bytes)
}

func (l *loader) awaitOldest() error {
	oldest := l.inFlight[0]
	l.inFlight[0] = sentPiece{}
	l.inFlight = l.inFlight[1:]
	defer l.manager.window.leave(oldest.bytes)
	_, err := oldest.Wait(l.ctx)
	return err
}

func (l *loader) close() {
	for _, abandoned := range l.inFlight {
		l.manager.window.leave(abandoned.bytes)
	}
	l.memory.Free()
}

// dropLoad keeps trying in the background, since an open load holds back the collection of history.
// Should this member stop first, the load goes when it next starts or is removed, or else after ten minutes.
func (m *Manager) dropLoad(name command.TxnID) {
	ctx := m.node.Context()
	m.node.Go(func() {
		for {
			_, err := m.group.Propose(ctx, command.Command{Op: &command.DropLoad{Name: name}})
			if err == nil || !node.Sleep(ctx, m.node.ElectionTimeout()) {
				return
			}
		}
	})
}
