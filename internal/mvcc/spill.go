package mvcc

import "github.com/quoratedb/quorate/internal/wire"

// One revision can be far larger than the request that makes it: a few bytes revoke a lease of a million keys,
// all of which move to history. A batch that outgrows a memtable therefore pages its writes out as it
// goes, into one run. That run is committed like any other, and the next flush makes it durable.

// changeOverheadBytes is about what a change to Keys and its event take, beside their records.
const changeOverheadBytes = 384

// maxBatchBytes is the size at which a batch is best committed.
const maxBatchBytes = 4 << 20

// Full reports whether the batch should be committed before it takes another revision.
func (b *Batch) Full() bool {
	return b.committedLoad != 0 || b.pending.bytes > min(maxBatchBytes, b.db.memtableBytes/2)
}

// SpillIfLarge keeps the batch's memory bounded. It is called between the writes to Keys of a revision
// that may be large, with the time that FinishRevision will be given.
func (b *Batch) SpillIfLarge(time int64) error {
	if b.pending.residentBytes()+int64(len(b.open[Keys]))*changeOverheadBytes < b.db.memtableBytes {
		return nil
	}
	if err := b.spillChanges(time); err != nil {
		return err
	}
	return b.pageOut()
}

// spillChanges stores the unfinished revision's changes to Keys so far, and gives up its events.
func (b *Batch) spillChanges(time int64) error {
	if err := b.keepOpenPuts(); err != nil {
		return err
	}
	b.closeChangeset(Keys)
	b.writeOpenParts(time)
	b.dropEvents()
	return nil
}

// keepOpenPuts has each put of the unfinished revision keep its record, as if it were overwritten.
// Should it be so later, its change is out of reach.
func (b *Batch) keepOpenPuts() (err error) {
	for i := range b.open[Keys] {
		if change := &b.open[Keys][i]; !change.Deleted && change.overwritten == nil {
			if change.overwritten, err = b.getStored(Keys, change.Key); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeOpenParts stores the changes to Keys of the unfinished revision, as changesets of their own.
func (b *Batch) writeOpenParts(time int64) {
	var part wire.Writer
	for i, change := range b.open[Keys] {
		change.Time = time
		change.append(&part, len(part) == 0)
		if len(part) >= maxChangesetBytes || i+1 == len(b.open[Keys]) {
			b.pending.set(changesetKey(Keys, change.Revision, b.openParts), part)
			b.openParts++
			part = part[:0]
		}
	}
	clear(b.open[Keys])
	b.open[Keys] = b.open[Keys][:0]
	b.openIndexes = nil
	b.openIndexed = 0
}

// pageOutIfLarge is SpillIfLarge for writes to Tables, whose changes are no larger than their entry.
func (b *Batch) pageOutIfLarge() error {
	if b.pending.residentBytes() < b.db.memtableBytes {
		return nil
	}
	return b.pageOut()
}

// pageOut moves the batch's writes into the run at the bottom of its stack.
func (b *Batch) pageOut() error {
	w := &b.pending
	resident := w.sortedRuns()
	if w.pagedBytes == 0 {
		w.runs = runs{{pages: b.db.newPages()}}
	} else {
		w.runs = runs{resident[0]}
		resident = resident[1:]
	}
	w.pagedBytes = w.bytes
	return b.db.writePages(w.runs[0].pages, resident)
}
