package mvcc

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"github.com/quoratedb/quorate/internal/assert"
)

// Latest asks a read for the newest state that its reader has.
const Latest Revision = math.MaxInt64

// Errors for a read outside the revisions that a reader has.
var (
	ErrCompacted      = errors.New("the revision is older than the history that is kept")
	ErrFutureRevision = errors.New("the revision is in the future")
)

// Reader reads one state of the store: a View's, or that of a Batch with its writes so far.
type Reader struct {
	header
	source      source
	cache       *cache
	loadCache   *loadCache
	batchNumber batchNumber
	gaps        [spaceCount]gaps
	// gapReports is nil in a batch.
	gapReports chan<- gapReport
}

// writing is true of a batch, which may hold writes beyond its last finished revision.
func (r *Reader) writing() bool { return r.source.own != nil }

// Revision is the last finished revision.
func (r *Reader) Revision() Revision { return r.revision }

// Horizon is the oldest revision at which space can be read.
func (r *Reader) Horizon(space Space) Revision { return r.horizons[space] }

// Marker returns what the writer stored with its last batch.
func (r *Reader) Marker() []byte { return r.marker }

// CheckRevision reports whether space can be read at the given revision.
func (r *Reader) CheckRevision(space Space, at Revision) error {
	switch {
	case at == Latest:
		return nil
	case at > r.revision:
		return ErrFutureRevision
	case at < r.horizons[space]:
		return ErrCompacted
	}
	return nil
}

// Get returns key's latest record. Its Value stays valid, and must not be changed.
func (r *Reader) Get(space Space, key []byte) (Record, error) {
	return r.getUndeletedAt(space, key, Latest)
}

func (r *Reader) getUndeletedAt(space Space, key []byte, at Revision) (Record, error) {
	stored, err := r.getStored(space, key)
	if err != nil {
		return Record{}, err
	}
	return r.decodeUndeletedAt(space, key, stored, at)
}

// decodeUndeletedAt decodes a record of latest, unless it had been deleted by a revision.
func (r *Reader) decodeUndeletedAt(space Space, key, stored []byte, at Revision) (Record, error) {
	record, err := r.decodeRecord(space, stored)
	if space == Keys && r.deletions.hide(key, &record, at) {
		return Record{}, err
	}
	return record, err
}

func (r *Reader) getStored(space Space, key []byte) ([]byte, error) {
	var buf [128]byte
	latestKey := rangeKey(buf[:0], latestRange+byte(space), key)
	if stored, hit := r.cache.get(latestKey, r.batchNumber); hit {
		if assert.Costly {
			r.checkCached(space, key, stored)
		}
		return stored, nil
	}
	// The clone keeps buf on the stack, so that a hit allocates nothing.
	stored, err := r.readLatest(bytes.Clone(latestKey))
	if err != nil {
		return nil, err
	}
	r.cache.fill(latestKey, stored, r.batchNumber)
	if space == Tables {
		r.readAhead(key, stored)
	}
	return stored, nil
}

// readLatest goes past the cache, and returns a record in the form that the cache takes.
func (r *Reader) readLatest(latestKey []byte) ([]byte, error) {
	stored, err := r.source.get(latestKey)
	if isSeparate(stored) {
		return r.appendValue(latestKey[1:], stored)
	}
	return stored, err
}

// Prefetch brings a key's record into the caches.
func (r *Reader) Prefetch(space Space, key []byte) error {
	stored, err := r.getStored(space, key)
	if err == nil {
		r.cache.admit(rangeKey(nil, latestRange+byte(space), key), stored, r.batchNumber)
	}
	return err
}

// checkCached compares a hit with the store. It leaves out Tables, whose discarded rows stay cached.
func (r *Reader) checkCached(space Space, key, cached []byte) {
	if space == Keys {
		stored, err := r.readLatest(rangeKey(nil, latestRange+byte(space), key))
		assert.That(err != nil || bytes.Equal(stored, cached), "the cache has another record for %q than the store", key)
	}
}

// GetAt returns the record that key had at the given revision.
func (r *Reader) GetAt(space Space, key []byte, at Revision) (Record, error) {
	if err := r.CheckRevision(space, at); err != nil {
		return Record{}, err
	}
	record, err := r.getUndeletedAt(space, key, at)
	if err != nil || at == Latest || record.Exists() && record.Mod <= at {
		return record, err
	}
	if record, err = r.getPast(space, key, at); err != nil {
		return Record{}, err
	}
	return r.WithValue(key, record)
}

// Scan walks the latest records in span, in key order or against it.
func (r *Reader) Scan(space Space, span Span, reverse bool) Iterator {
	return r.ScanAt(space, span, Latest, reverse)
}

// ScanAt is Scan for the records that span had at the given revision.
func (r *Reader) ScanAt(space Space, span Span, at Revision, reverse bool) Iterator {
	stored := r.scanStored(space, span, at, reverse)
	if space == Tables {
		return stored
	}
	return &withValues{Iterator: stored, reader: r}
}

func (r *Reader) scanStored(space Space, span Span, at Revision, reverse bool) Iterator {
	if err := r.CheckRevision(space, at); err != nil {
		return &latestIterator{cursor: cursor{err: err}}
	}
	return r.scanUnchecked(space, span, at, reverse)
}

// scanUnchecked may be given a revision below the horizon, if that cannot have been collected.
func (r *Reader) scanUnchecked(space Space, span Span, at Revision, reverse bool) Iterator {
	var latest Iterator = r.scanLatest(space, span, at, reverse)
	var hiding deletions
	if space == Keys {
		hiding = r.deletions
	}
	isNewest := at == Latest || at == r.revision && !r.writing()
	if !isNewest || hiding.overlap(span) {
		latest = &liveAt{latest, at, hiding}
	}
	if isNewest {
		return latest
	}
	// A key's record at that revision has either lasted until now or been replaced, never both.
	return Overlay(latest, r.scanPast(space, span, at, reverse), reverse)
}

// Discarded reports whether a key of Tables has been discarded, though a scan may still show it.
func (r *Reader) Discarded(key []byte) bool {
	if len(r.source.active.discarded)+len(r.source.flushing.discarded) == 0 {
		return false
	}
	stored := rangeKey(nil, latestRange+byte(Tables), key)
	holds := func(span Span) bool { return span.Contains(stored) }
	return slices.ContainsFunc(r.source.active.discarded, holds) || slices.ContainsFunc(r.source.flushing.discarded, holds)
}

// Meta returns the named meta record, or nil.
func (r *Reader) Meta(name []byte) ([]byte, error) {
	return r.source.get(rangeKey(nil, metaRange, name))
}

// EachMeta visits the meta records in span, in order. The slices are valid only during the call.
func (r *Reader) EachMeta(span Span, visit func(name, value []byte) error) error {
	c := newCursor(&r.source, metaRange, span, false)
	defer c.Close()
	for c.step() {
		if err := visit(c.Key(), c.value); err != nil {
			return err
		}
	}
	return c.Err()
}
