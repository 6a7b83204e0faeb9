package mvcc

import (
	"bytes"
)

// A backup is loaded into an empty store: first the horizon of Keys, then its records in the order
// of their revisions, then the final revision, and last the rows of Tables.

// RestoreKey writes a record of Keys, or its deletion, at the revision that it names. One that
// lies below the horizon is part of the state there, and leaves no history.
func (b *Batch) RestoreKey(e Event, time int64) error {
	old, err := b.Get(Keys, e.Key)
	if err != nil {
		return err
	}
	revision, record := e.Record.Mod, e.Record
	if e.Deleted {
		record = Record{}
	}
	if revision < b.horizons[Keys] {
		b.restoreLatest(e.Key, old, record)
		return nil
	}
	b.AdvanceTo(revision-1, time)
	if e.Deleted && !old.Exists() {
		// The backup was compacted at this very revision, and lacks the deleted record. Make one up: it
		// lies below the horizon, so nobody can read it.
		old = Record{Create: revision - 1, Mod: revision - 1, Version: 1}
		b.restoreLatest(e.Key, Record{}, old)
	}
	b.changeKey(e.Key, old, record)
	return nil
}

func (b *Batch) restoreLatest(key []byte, old, record Record) {
	b.dropSeparate(key, old)
	b.write(Keys, key, &Record{}, record, record.Mod)
	b.cache.forget(b.key, b.batchNumber)
	if old.Exists() && !record.Exists() {
		b.growth[b.db.counts.find(key)]--
	} else if !old.Exists() && record.Exists() {
		b.growth[b.db.counts.find(key)]++
	}
}

// AdvanceTo makes a later revision the last finished one, passing over any that have no changes.
func (b *Batch) AdvanceTo(revision Revision, time int64) {
	if revision > b.revision {
		b.FinishRevision(time)
		b.revision = revision
	}
}

// RestoreRows writes new rows of Tables at the last finished revision, with no history.
func (b *Batch) RestoreRows(rows Writes) error {
	return Writes(bytes.Clone(rows)).Each(func(w Write) error {
		b.write(Tables, w.Key, &Record{}, w.record(b.revision), b.revision)
		return nil
	})
}
