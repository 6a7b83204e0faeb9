package mvcc

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// collectStepBytes bounds the keys that one step of collection deletes.
const collectStepBytes = 512 << 10

// stubBytes is about the size of what an archived record leaves in past.
const stubBytes = 5

// Collect deletes some of the history below the horizons, and reports whether more is left. It runs
// beside the writer, and reads only the changes that it frees, never the live keys. It can act on a
// new horizon only once that is flushed. With mayFlush it flushes for that, and else waits for a
// later call.
func (s *Store) Collect(abandon <-chan struct{}, mayFlush bool) (more bool, err error) {
	err = s.withView(func(v *View) error {
		db := v.db
		// A horizon must reach Pebble before the deletions that it allows, or a crash could keep
		// them and lose it.
		flushed := db.flushed.Load()
		allowsMore := flushed.horizons != v.horizons || len(flushed.loads) > len(v.loads) || len(flushed.deletions) > len(v.deletions)
		if mayFlush && allowsMore {
			if err := db.flushNow(abandon); err != nil {
				return err
			}
		}
		select {
		case db.collecting <- struct{}{}:
			defer func() { <-db.collecting }()
		case <-abandon:
			return ErrClosed
		}
		if err := db.removeUnusedPages(); err != nil {
			return err
		}
		var found garbage
		for space := range spaceCount {
			if err := db.findGarbage(space, &found); err != nil {
				return err
			}
		}
		more = len(found.keys) >= collectStepBytes
		return db.deleteGarbage(&found)
	})
	return more, err
}

// collection is how far a space's history has been freed. Starting from there skips the tombstones.
type collection struct {
	// The past records of the changesets before pastFrom are gone, and so are all those that were
	// replaced up to pastThrough. The changesets before changesetsFrom are gone themselves.
	pastFrom, changesetsFrom []byte
	pastThrough              Revision
}

// garbage is keys to delete, each with the size of its record as value, and spans of the archive.
type garbage struct {
	records
	archived []Span
	key      []byte // scratch
}

func (g *garbage) addSized(key []byte, size int) { g.add(key, binary.AppendUvarint(nil, uint64(size))) }

// addReplaced adds what history holds of the record that a change replaced.
func (db *database) addReplaced(space Space, c *Change, g *garbage) {
	size := c.replacedBytes
	if size >= minArchivedBytes {
		db.deletedBytes.Add(int64(size))
		size = stubBytes
	}
	g.key = pastKey(g.key[:0], space, c.Key, c.Revision)
	g.addSized(g.key, size)
	if value := c.replacedValue; value.mod != 0 {
		g.key = valueKey(g.key[:0], c.Key, value.mod)
		g.addSized(g.key, value.bytes)
	}
}

func (db *database) findGarbage(space Space, garbage *garbage) error {
	h := db.flushed.Load()
	done := &db.collected[space]
	horizon := max(h.horizons[space], 0)
	// A load's history is stored under its id, and is needed until the horizon reaches its commit.
	if space == Tables && len(h.loads) > 0 {
		horizon = min(horizon, Revision(h.loads[0].id)-1)
	}
	if space == Keys && len(h.deletions) > 0 {
		horizon = min(horizon, h.deletions[0].revision-1)
	}
	if err := db.findPast(space, horizon, done, garbage); err != nil || done.pastFrom == nil {
		return err
	}
	// The changes at the horizon itself stay, since a watch may start there.
	end := slices.MinFunc([][]byte{done.pastFrom, changesetKey(space, horizon, 0)[1:]}, bytes.Compare)
	changesets := newCursor(new(db.pebbleOnly()), changesRange+byte(space), Span{done.changesetsFrom, end}, false)
	defer changesets.Close()
	for changesets.step() {
		garbage.addSized(changesets.key, len(changesets.value))
		done.changesetsFrom = Point(changesets.Key()).End
	}
	return changesets.Err()
}

// findPast adds the records that were replaced up to the horizon, and at it: a read there needs none.
func (db *database) findPast(space Space, horizon Revision, done *collection, garbage *garbage) error {
	if horizon <= done.pastThrough {
		return nil
	}
	changesets := newCursor(new(db.pebbleOnly()), changesRange+byte(space), Span{Start: done.pastFrom}, false)
	defer changesets.Close()
	for changesets.step() {
		if len(garbage.keys) >= collectStepBytes {
			return nil
		}
		finished, err := eachInChangeset(changesets.value, func(c *Change) bool {
			if c.Revision > done.pastThrough && c.Revision <= horizon && c.replacedBytes > 0 && !c.repeats {
				db.addReplaced(space, c, garbage)
			}
			return c.Revision <= horizon
		})
		if err != nil {
			return err
		}
		if !finished {
			break
		}
		done.pastFrom = Point(changesets.Key()).End
	}
	// The archive goes last, so that no stub is left without its record.
	garbage.archived = append(garbage.archived, Span{archiveKey(nil, space, nil, done.pastThrough), archiveKey(nil, space, nil, horizon+1)})
	done.pastThrough = horizon
	return changesets.Err()
}

func (db *database) deleteGarbage(garbage *garbage) error {
	if len(garbage.items)+len(garbage.archived) == 0 {
		return nil
	}
	deletes := db.pebble.NewBatch()
	defer deletes.Close()
	for _, span := range garbage.archived {
		must(deletes.DeleteRange(span.Start, span.End, nil))
	}
	keys := garbage.sorted()
	for i, item := range keys.items {
		// Knowing the size, Pebble compacts first where most space is to be had.
		size, _ := binary.Uvarint(item.value)
		db.deletedBytes.Add(int64(size))
		must(deletes.DeleteSized(keys.key(i), uint32(size), nil))
	}
	if err := deletes.Commit(pebble.NoSync); err != nil {
		return err
	}
	db.renewBase()
	return nil
}
