package mvcc

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/wire"
)

// A load is a commit to Tables that is too large for a batch. One member writes it as finished table
// files: the new rows, the rows that they replace, and the list of changes. Every store gets those
// files in pieces, and at the commit Pebble ingests them. So a row is written once, and the writer's
// work does not grow with the rows.
//
//	BeginLoad ---> LoadBuilder ---> WriteLoadPiece... ---> CommitLoad, or DropLoad
//	revision 7     loadbuilder.go   loadfiles.go           revision 12
//
// The files are written before the revision of the commit is known. So a load takes a revision of its
// own when it begins, in which nothing changes, and that is its id. The files have the id wherever a
// revision belongs, and readers translate it:
//
//	latest   key             -> 0, 7, the value       the record's Mod is 12
//	past     key, 7          -> the replaced record   it was replaced at 12
//	changes  7, list, key... -> the keys that changed
//	changes  12              -> "see load 7"
//	loads    7               -> 12
//
// Invariant: from a load's beginning to its end, nothing else writes its keys. Its caller's locks see
// to that. So the id has the same place among the versions of each key as the commit's revision.

// LoadID is the revision at which a load began.
type LoadID Revision

type load struct {
	id LoadID
	// committed is the revision of its commit, and Latest while it is open.
	committed Revision
}

// loads holds, in order of id, the loads that are open or were committed above the horizon. Views
// share the slice, so it is replaced and never edited.
type loads []load

func (ls loads) search(id LoadID) (place int, found bool) {
	return slices.BinarySearchFunc(ls, id, func(l load, id LoadID) int { return cmp.Compare(l.id, id) })
}

func (ls loads) isOpen(id LoadID) bool {
	place, found := ls.search(id)
	return found && ls[place].committed == Latest
}

func (ls loads) placeOfOpen(id LoadID) int {
	assert.That(ls.isOpen(id), "load %d is not open", id)
	place, _ := ls.search(id)
	return place
}

// underWayAt returns, in order, the ids of the loads that had begun by a revision and not yet committed.
func (ls loads) underWayAt(at Revision) (ids []Revision) {
	for _, l := range ls {
		if Revision(l.id) > at {
			break
		}
		if l.committed > at {
			ids = append(ids, Revision(l.id))
		}
	}
	return ids
}

func (ls loads) above(horizon Revision) loads {
	return slices.DeleteFunc(slices.Clone(ls), func(l load) bool { return l.committed <= horizon })
}

// hasRecentLoad reports whether a load is open, or made the last revision.
func (h *header) hasRecentLoad() bool {
	return slices.ContainsFunc(h.loads, func(l load) bool { return l.committed >= h.revision })
}

// The record of a committed load is never deleted. Its rows name it for as long as they are not replaced.
func loadKey(id LoadID) []byte { return binary.BigEndian.AppendUint64([]byte{loadRange}, uint64(id)) }

func decodeLoad(id LoadID, stored []byte) (load, error) {
	in := wire.NewReader(stored)
	return load{id, Revision(in.Uint())}, Damaged("load", in.Finish())
}

func (r *Reader) readLoads() (ls loads, err error) {
	stored := newCursor(&r.source, loadRange, Span{}, false)
	defer stored.Close()
	for stored.step() {
		l, err := decodeLoad(LoadID(binary.BigEndian.Uint64(stored.Key())), stored.value)
		if err != nil {
			return nil, err
		}
		if l.committed > r.horizons[Tables] {
			ls = append(ls, l)
		}
	}
	return ls, stored.Err()
}

// loadCache holds committed loads, each in the slot that its id hashes to.
type loadCache [1 << loadCacheBits]atomic.Pointer[load]

const loadCacheBits = 12

func (c *loadCache) slot(id LoadID) *atomic.Pointer[load] {
	const goldenRatio = 0x9e3779b97f4a7c15
	return &c[uint64(id)*goldenRatio>>(64-loadCacheBits)]
}

// revisionOf returns the revision at which a load was committed.
func (r *Reader) revisionOf(id LoadID) (Revision, error) {
	slot := r.loadCache.slot(id)
	if cached := slot.Load(); cached != nil && cached.id == id {
		return cached.committed, nil
	}
	stored, err := r.source.get(loadKey(id))
	if err != nil {
		return 0, err
	}
	l, err := decodeLoad(id, stored)
	if err != nil {
		return 0, err
	}
	assert.That(l.committed <= r.revision, "revision %d shows a row of load %d, which it does not hold", r.revision, id)
	slot.Store(&l)
	return l.committed, nil
}

// BeginLoad opens a load, as the next revision.
func (b *Batch) BeginLoad() LoadID {
	assert.That(!b.Changed(), "a load begins in the middle of a revision")
	// Its list of changes will be stored under this revision, so no changeset may straddle it.
	b.closeChangeset(Tables)
	b.revision++
	opened := load{LoadID(b.revision), Latest}
	b.loads = append(slices.Clip(b.loads), opened)
	b.storeLoad(opened)
	return opened.id
}

func (b *Batch) storeLoad(l load) {
	b.pending.set(loadKey(l.id), binary.AppendUvarint(nil, uint64(l.committed)))
}

// WriteLoadPiece stores a piece of an open load. It may be given the same piece again after a crash.
func (b *Batch) WriteLoadPiece(id LoadID, piece LoadPiece) error {
	assert.That(b.loads.isOpen(id), "load %d is not open", id)
	// The commit will have to flush the memtable, and all writes wait for it. It is quick if little is left.
	b.flushSoon = b.flushSoon || piece.Last
	return b.db.loadFiles.write(id, piece)
}

// DropLoad gives up an open load.
func (b *Batch) DropLoad(id LoadID) {
	place := b.loads.placeOfOpen(id)
	b.loads = slices.Delete(slices.Clone(b.loads), place, place+1)
	b.pending.delete(loadKey(id))
	b.db.loadFiles.abandon(id)
}

// CommitLoad makes an open load, whose pieces have all been written, the last write of the unfinished
// revision. Not even the batch reads its rows until Commit, which must follow FinishRevision at once.
func (b *Batch) CommitLoad(id LoadID) {
	place := b.loads.placeOfOpen(id)
	b.loads = slices.Clone(b.loads)
	b.loads[place].committed = b.revision + 1
	b.storeLoad(b.loads[place])
	b.open[Tables] = append(b.open[Tables], Change{Revision: b.revision + 1, load: id})
	b.gaps[Tables] = nil
	b.committedLoad = id
}

// checkLoadWasAlone asserts the invariant of a load that has just been committed.
func (r *Reader) checkLoadWasAlone(id LoadID) {
	err := r.EachChange(Tables, max(Revision(id), r.horizons[Tables]), func(c *Change) bool {
		if !c.StandsForLoad() {
			touched, err := r.loadTouches(id, []Span{Point(c.Key)})
			assert.That(!touched || err != nil, "revision %d has written the key %q of load %d", c.Revision, c.Key, id)
		}
		return true
	})
	assert.That(err == nil, "the changes since load %d began cannot be read: %v", id, err)
}
