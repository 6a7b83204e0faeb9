package txn

import (
	"cmp"
	"context"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/spill"
)

const (
	// piecesPerEntry sets the size of a load's pieces, as a part of the largest ordinary commit.
	piecesPerEntry = 4
	minPieceBytes  = 1 << 10
	// A load has a part for each minPartWork of its writes, as far as processors and memory are free.
	minPartWork = 4 << 20
	maxParts    = 8
)

// loader sends a large commit's writes through the log ahead of it, as the files of a load (see package mvcc).
// It cuts the keys into ranges. The first is its own part, and a helper goroutine takes each of the others.
type loader struct {
	manager    *Manager
	commit     *command.Commit
	isUnlocked func(key []byte) bool
	pieceBytes int
	// memory is for the part that the transaction's goroutine works on, and helperMemory for the others.
	memory, helperMemory memory.Reservation
	helpers              int
}

// load gives a commit its Load, even if it fails. The caller must then drop that.
func (t *Txn) load(ctx context.Context, c *command.Commit) error {
	const purpose = "committing a transaction's rows"
	m := t.manager
	l := &loader{
		manager: m, commit: c, isUnlocked: t.isUnlocked, pieceBytes: max(m.maxEntryBytes/piecesPerEntry, minPieceBytes),
		memory: t.client.Memory.Reserve(purpose), helperMemory: t.client.Memory.Reserve(purpose),
	}
	defer l.close()
	if err := l.memory.Grow(ctx, l.partBytes(0)); err != nil {
		return err
	}
	scans := l.split(&t.writes)
	c.Load = &command.Load{Name: m.locks.NewID()}
	id, err := m.group.Propose(ctx, command.Command{Op: &command.BeginLoad{Name: c.Load.Name}})
	if err != nil {
		return err
	}
	if err := l.sendFiles(ctx, id.(mvcc.LoadID), scans); err != nil {
		return err
	}
	// The last piece has set off a flush on each member. Were the commit to come during that, their
	// appliers would have to wait for it.
	err = m.group.State().Store().AwaitFlush(ctx.Done())
	return cmp.Or(context.Cause(ctx), err)
}

// partBytes is the memory of a part whose largest row has the given size.
func (l *loader) partBytes(rowBytes int) int {
	// Building files takes a piece for each that is open, and as much for their filters and indexes.
	const builderPieces = 8
	// rowCopies is how often a row is in memory at once on its way into a file.
	const rowCopies = 5
	return builderPieces*l.pieceBytes + rowCopies*rowBytes
}

// split takes on the helpers that are worthwhile and free, and returns a scan for each part.
func (l *loader) split(writes *spill.Map) []*spill.Iterator {
	wanted := int(min(writes.SpilledWork()/minPartWork, maxParts)) - 1
	scanBytes := writes.Bytes() - writes.BufferedBytes()
	for l.helpers < wanted && l.manager.loadHelpers.TryAcquire(1) {
		if !l.helperMemory.TryGrow(l.partBytes(maxHelpedRowBytes) + scanBytes) {
			l.manager.loadHelpers.Release(1)
			break
		}
		l.helpers++
	}
	// Helpers read only what has spilled. If the disk has no room for the rest, the commit does without them.
	if l.helpers > 0 && writes.Spill(l.manager.node.Scratch(), "writes") != nil {
		l.dismissHelpers()
	}
	return writes.Split(1 + l.helpers)
}

func (l *loader) dismissHelpers() {
	l.manager.loadHelpers.Release(int64(l.helpers))
	l.helpers = 0
	l.helperMemory.Free()
}

// sendFiles returns once all pieces have been applied. The first part to fail ends the others.
func (l *loader) sendFiles(ctx context.Context, id mvcc.LoadID, scans []*spill.Iterator) error {
	view, err := l.manager.newestView()
	if err != nil {
		return err
	}
	defer view.Release()
	ctx, fail := context.WithCancelCause(ctx)
	var parts []*loadPart
	defer func() {
		fail(nil)
		for _, p := range parts {
			p.close()
		}
	}()
	for number, writes := range scans {
		p := &loadPart{ctx: ctx, loader: l, writes: writes}
		p.files = view.BuildLoad(id, uint32(number), l.pieceBytes, p)
		parts = append(parts, p)
		if number > 0 {
			p.startHelper(fail)
		}
	}
	for _, p := range parts {
		if err := p.finish(); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		l.commit.Writes = append(l.commit.Writes, p.unlocked...)
		l.commit.Load.Pieces += p.pieces
	}
	return nil
}

func (l *loader) close() {
	l.dismissHelpers()
	l.memory.Free()
}

// dropLoad keeps trying in the background, since an open load holds back the collection of history.
// Should this member stop first, the load goes when it next starts or is removed, or else after ten minutes.
func (m *Manager) dropLoad(name command.TxnID) {
	ctx := m.node.Context()
	m.node.Go(func() {
		for {
			_, err := m.group.Propose(ctx, command.Command{Op: &command.DropLoad{Name: name}})
			// A cluster whose version is too old for the command has refused to begin the load too.
			kind, _ := coreerr.KindOf(err)
			if err == nil || kind == coreerr.WrongState || !node.Sleep(ctx, m.node.ElectionTimeout()) {
				return
			}
		}
	})
}
