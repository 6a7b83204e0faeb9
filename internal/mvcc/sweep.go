package mvcc

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/wire"
)

// A step of Sweep takes one part in sweepsPerMemtable of a memtable.
const sweepsPerMemtable = 16

// Unswept reports whether there is work for Sweep.
func (r *Reader) Unswept() bool { return len(r.deletions) > 0 }

// Sweep moves some records of the oldest deletion into history. It is called between revisions.
func (b *Batch) Sweep() error {
	if !b.Unswept() {
		return nil
	}
	d := b.deletions[0]
	step, err := b.nextStep(d)
	if err == nil {
		step, err = b.listChanges(d, step)
	}
	if err == nil {
		err = b.sweepSpan(step)
	}
	if err != nil {
		return err
	}
	b.deletions = slices.Clone(b.deletions)
	if bytes.Equal(step.End, d.unswept.End) {
		b.deletions = b.deletions[1:]
		b.pending.delete(d.key())
		return nil
	}
	b.deletions[0].unswept.Start = step.End
	b.storeDeletion(b.deletions[0])
	return nil
}

// nextStep returns the first part of the unswept span, with as many records of latest as one step moves.
func (b *Batch) nextStep(d deletion) (Span, error) {
	stored := newCursor(&b.source, latestRange+byte(Keys), d.unswept, false)
	defer stored.Close()
	for room := b.db.memtableBytes / sweepsPerMemtable; stored.step(); room -= int64(len(stored.value) + changeOverheadBytes) {
		if room < 0 {
			return Span{d.unswept.Start, bytes.Clone(stored.Key())}, nil
		}
	}
	return d.unswept, stored.Err()
}

// listChanges stores one changeset of a deletion, from the start of a span. It returns how much of the span that covers.
func (b *Batch) listChanges(d deletion, span Span) (Span, error) {
	before := b.scanUnchecked(Keys, span, d.revision-1, false)
	defer before.Close()
	var changeset wire.Writer
	key := changesetKey(Keys, d.revision, d.part)
	for before.Next() {
		if len(changeset) >= maxChangesetBytes {
			span.End = bytes.Clone(before.Key())
			break
		}
		change := d.changeOf(before.Key(), *before.Record())
		change.append(&changeset, len(changeset) == 0)
		key = append(key[:1+changesetKeyBytes], before.Key()...)
	}
	if len(changeset) > 0 {
		b.pending.set(key, changeset)
	}
	return span, before.Err()
}

func (b *Batch) sweepSpan(span Span) error {
	stored := newCursor(&b.source, latestRange+byte(Keys), span, false)
	defer stored.Close()
	for stored.step() {
		if err := b.sweepRecord(stored.Key(), stored.value); err != nil {
			return err
		}
	}
	return stored.Err()
}

// sweepKey makes way for a new record of a key, if a deleted one still lies in latest.
func (b *Batch) sweepKey(key []byte) error {
	if !b.Unswept() || !b.deletions.overlap(Point(key)) {
		return nil
	}
	stored, err := b.getHead(key)
	return cmp.Or(err, b.sweepRecord(key, stored))
}

func (b *Batch) sweepRecord(key, stored []byte) error {
	record, err := b.decodeRecord(Keys, stored)
	if deletedAt := b.deletions.of(key, &record); deletedAt != 0 && err == nil {
		b.write(Keys, key, &record, Record{}, deletedAt)
		b.cache.forget(b.key, b.batchNumber)
	}
	return err
}
