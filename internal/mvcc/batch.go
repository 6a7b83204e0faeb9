package mvcc

import (
	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/wire"
)

// Batch gathers the writes of any number of revisions, and reads through them. Writes go to the
// revision after Revision(), until FinishRevision. The keys and values given to it must not change.
//
// A write cannot be taken back, since it reaches the cache at once: check first. After an error
// the store is of no further use.
type Batch struct {
	Reader
	db      *database
	pending ownWrites

	// open holds the changes of the unfinished revision, and changesets those of finished ones.
	open       [spaceCount][]Change
	changesets [spaceCount]openChangeset
	events     []Event
	// eventsDropped is set once they are too many to keep, and openParts counts the changesets that the
	// unfinished revision has spilled.
	eventsDropped bool
	openParts     uint64
	// openDeletes is whether the unfinished revision has deleted from Keys.
	openDeletes bool
	// openIndexes finds the first openIndexed changes to Keys. It is made only when it is needed.
	openIndexes map[string]int
	openIndexed int
	// growth is the change in the number of keys in each bucket of db.counts.
	growth map[int]int
	// committedLoad, unless 0, is ingested by Commit. flushSoon has Commit start a flush.
	committedLoad  LoadID
	flushSoon      bool
	usesNewFormats bool
	// eventValueBytes is the size of the values that Delete has read for the sake of events.
	eventValueBytes int

	key, value []byte // scratch
}

type openChangeset struct {
	data wire.Writer
	last Revision
}

// UseNewFormats says whether the batch may write what the first release cannot read: values that lie apart,
// and unswept deletions.
func (b *Batch) UseNewFormats(allowed bool) { b.usesNewFormats = allowed }

// Bytes is the size of the batch so far.
func (b *Batch) Bytes() int { return int(b.pending.bytes) }

// Put sets a key of Keys, given its latest record.
func (b *Batch) Put(key []byte, old Record, value []byte, lease int64) error {
	record := Record{Create: old.Create, Mod: b.revision + 1, Version: old.Version + 1, Lease: lease, Value: value}
	if !old.Exists() {
		record.Create = record.Mod
		if err := b.sweepKey(key); err != nil {
			return err
		}
	}
	b.changeKey(key, old, record)
	return nil
}

// Delete removes an existing key of Keys, given its latest record, which need not outlast the call, and
// may lack a large value.
func (b *Batch) Delete(key []byte, old Record) (err error) {
	if old.lacksValue() {
		b.eventValueBytes += old.separateBytes
		if b.eventValueBytes > maxBatchBytes {
			b.dropEvents()
		}
		if !b.eventsDropped || old.Mod > b.revision {
			if old, err = b.WithValue(key, old); err != nil {
				return err
			}
		}
	}
	b.changeKey(key, old, Record{})
	return nil
}

func (b *Batch) dropEvents() {
	b.events = nil
	b.eventsDropped = true
}

func (b *Batch) changeKey(key []byte, old, record Record) {
	revision := b.revision + 1
	if old.Mod > revision || !old.Exists() && !record.Exists() {
		assert.Failf("revision %d changes the key %q, whose record is of revision %d", revision, key, old.Mod)
	}
	if assert.Costly {
		latest, err := b.Head(key)
		assert.That(err != nil || latest.Mod == old.Mod && latest.Version == old.Version,
			"the key %q is at revision %d, and its writer takes it to be at %d", key, latest.Mod, old.Mod)
	}
	change, stored := b.write(Keys, key, &old, record, revision)

	// etcd lets a transaction change a key twice. Both changes are events, and both follow the
	// record from before the revision.
	mayRepeat := old.Mod == revision || !old.Exists() && b.openDeletes
	earlier := -1
	if mayRepeat {
		earlier = b.lastOpenChange(key)
	}
	if earlier >= 0 && old.Exists() {
		b.open[Keys][earlier].overwritten = appendRecord(nil, Keys, old)
	}
	if !b.eventsDropped {
		event := Event{Key: key, Record: record, Deleted: !record.Exists(), Previous: old}
		event.Record.Mod = revision
		if earlier >= 0 {
			event.Previous = b.events[len(b.events)-len(b.open[Keys])+earlier].Previous
		}
		b.events = append(b.events, event)
	}

	// For a key that is absent, a wrong guess only has readers look for a past record in vain.
	change.repeats = earlier >= 0 || mayRepeat && b.openParts > 0
	b.openDeletes = b.openDeletes || change.Deleted
	b.cache.write(b.key, stored, b.batchNumber)
	b.open[Keys] = append(b.open[Keys], change)
	if growth := change.growth(); growth != 0 {
		b.growth[b.db.counts.find(key)] += growth
	}
}

// lastOpenChange returns the place of key's last change in the unfinished revision, or -1.
func (b *Batch) lastOpenChange(key []byte) int {
	if b.openIndexes == nil {
		b.openIndexes = map[string]int{}
	}
	for ; b.openIndexed < len(b.open[Keys]); b.openIndexed++ {
		b.openIndexes[string(b.open[Keys][b.openIndexed].Key)] = b.openIndexed
	}
	if place, found := b.openIndexes[string(key)]; found {
		return place
	}
	return -1
}

// WriteRows applies writes to Tables. A revision may write a key only once.
func (b *Batch) WriteRows(writes Writes) error {
	return b.eachReplaced(writes, func(w Write, old Record) error {
		if !old.Exists() && w.Delete {
			return nil
		}
		b.open[Tables] = append(b.open[Tables], b.writeRow(w, old, b.revision+1))
		return b.pageOutIfLarge()
	})
}

func (b *Batch) writeRow(w Write, old Record, revision Revision) Change {
	change, stored := b.write(Tables, w.Key, &old, w.record(revision), revision)
	b.cacheRow(old, stored)
	return change
}

// cacheRow caches the row under b.key if it replaces another. Most new rows are not read soon.
func (b *Batch) cacheRow(old Record, stored []byte) {
	if old.Exists() {
		b.cache.write(b.key, stored, b.batchNumber)
	} else {
		b.cache.forget(b.key, b.batchNumber)
	}
}

// write replaces old with record. It leaves the latest key in b.key, and returns the record as the cache takes it.
func (b *Batch) write(space Space, key []byte, old *Record, record Record, revision Revision) (change Change, stored []byte) {
	change = Change{Revision: revision, Key: key, Deleted: !record.Exists()}
	b.key = rangeKey(b.key[:0], latestRange+byte(space), key)
	switch {
	case old.separateBytes > 0:
		b.keepSeparatePast(*old, &change)
	case old.Exists():
		change.replacedBytes = b.keepPast(space, key, old, revision)
	case len(b.gaps[space]) > 0:
		b.gaps[space] = b.gaps[space].without(key)
	}
	switch {
	case change.Deleted:
		b.db.deletedBytes.Add(int64(change.replacedBytes))
	case space == Keys && b.usesNewFormats && len(record.Value) >= minSeparateBytes:
		return change, b.writeSeparate(key, record)
	default:
		stored = b.pending.record(space, record)
	}
	b.pending.add(b.key, stored)
	return change, stored
}

// keepPast moves the record under b.key into history, points old at that copy, and returns
// its size.
func (b *Batch) keepPast(space Space, key []byte, old *Record, revision Revision) int {
	var stored []byte
	if len(old.Value) >= minSharedBytes {
		stored = b.cache.shared(b.key, b.batchNumber)
	}
	if stored == nil {
		stored = b.pending.record(space, *old)
	}
	old.Value = stored[len(stored)-len(old.Value):]
	if old.Mod == revision {
		return len(stored)
	}
	b.value = pastKey(b.value[:0], space, key, revision)
	if len(stored) >= minArchivedBytes {
		b.pending.set(b.value, appendStub(nil, old.Mod))
		b.value = archiveKey(b.value[:0], space, key, revision)
	}
	b.pending.add(b.value, stored)
	return len(stored)
}

// Changed reports whether the unfinished revision has changed anything.
func (b *Batch) Changed() bool {
	return len(b.open[Keys]) > 0 || len(b.open[Tables]) > 0 || b.openParts > 0
}

// FinishRevision ends the open revision, if it changed anything, and gives it its time.
func (b *Batch) FinishRevision(time int64) {
	if !b.Changed() {
		return
	}
	if b.openParts > 0 {
		b.writeOpenParts(time)
		b.openParts = 0
	}
	b.revision++
	b.openDeletes = false
	b.openIndexes = nil
	b.openIndexed = 0
	for space := range spaceCount {
		changeset := &b.changesets[space]
		for i := range b.open[space] {
			b.open[space][i].Time = time
			b.open[space][i].append(&changeset.data, i == 0)
			changeset.last = b.revision
		}
		clear(b.open[space])
		b.open[space] = b.open[space][:0]
		if len(changeset.data) >= maxChangesetBytes {
			b.closeChangeset(space)
		}
	}
}

func (b *Batch) closeChangeset(space Space) {
	if changeset := &b.changesets[space]; len(changeset.data) > 0 {
		b.pending.set(changesetKey(space, changeset.last, 0), changeset.data)
		changeset.data = changeset.data[:0]
	}
}

// ChangedSince is the Reader's, and sees this batch's revisions too.
func (b *Batch) ChangedSince(space Space, spans []Span, after Revision) (bool, error) {
	b.closeChangeset(space)
	return b.Reader.ChangedSince(space, spans, after)
}

// SetHorizon gives up space's history below the given revision.
func (b *Batch) SetHorizon(space Space, horizon Revision) {
	assert.That(horizon >= b.horizons[space], "a horizon falls from %d to %d", b.horizons[space], horizon)
	b.horizons[space] = horizon
	b.loads = b.loads.above(b.horizons[Tables])
}

// DiscardRows removes a span of Tables without a trace. Nobody may read or write it again.
func (b *Batch) DiscardRows(span Span) { b.discard(latestRange+byte(Tables), span) }

// SetMeta writes a meta record.
func (b *Batch) SetMeta(name, value []byte) {
	b.key = rangeKey(b.key[:0], metaRange, name)
	b.pending.set(b.key, value)
}

// DeleteMeta removes a meta record.
func (b *Batch) DeleteMeta(name []byte) {
	b.key = rangeKey(b.key[:0], metaRange, name)
	b.pending.delete(b.key)
}

// discard deletes part of a range, which may show in scans for a while longer.
func (b *Batch) discard(r byte, span Span) {
	lower, upper := rangeBounds(r, span)
	b.pending.discarded = append(b.pending.discarded, Span{lower, upper})
}

// Events is what a batch did to Keys.
type Events struct {
	// All is valid until the next write.
	All []Event
	// Dropped is set instead if they were too many to keep. They can be read from history.
	Dropped bool
}

// Commit makes the batch visible to new views, together with the writer's marker, and empties it
// for further use.
func (b *Batch) Commit(marker []byte) (Events, error) {
	for space := range spaceCount {
		b.closeChangeset(space)
	}
	b.marker = marker
	assert.That(!b.Changed(), "a batch is committed in the middle of a revision")
	if err := b.adoptGaps(); err != nil {
		return Events{}, err
	}
	edits, err := b.rebalanceCounts()
	if err != nil {
		return Events{}, err
	}
	size := b.Bytes()
	events := Events{b.events, b.eventsDropped}
	var committed source
	if b.committedLoad != 0 {
		err = b.db.commitWithLoad(b.Reader, b.pending.take(), edits, b.committedLoad)
	} else {
		committed, err = b.db.commit(b.Reader, b.pending.take(), edits, b.flushSoon)
	}
	b.source.active = committed.active
	b.source.flushing = committed.flushing
	// The iterators so far may lack a memtable that has been flushed since.
	b.source.base.retire()
	b.source.base = newBase(b.db.pebble)
	b.batchNumber++
	if assert.Costly && b.committedLoad != 0 && err == nil {
		b.checkLoadWasAlone(b.committedLoad)
	}
	b.committedLoad = 0
	b.flushSoon = false
	b.events = b.events[:0]
	b.eventsDropped = false
	b.eventValueBytes = 0
	clear(b.growth)
	if size > maxBatchBytes {
		b.events = nil
		b.open = [spaceCount][]Change{}
		b.changesets = [spaceCount]openChangeset{}
		b.value = nil
	}
	return events, err
}
