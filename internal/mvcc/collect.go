package mvcc

import (
	"context"

	"github.com/cockroachdb/pebble/v2"
)

// collectStepBytes bounds the batch of one step of collection.
const collectStepBytes = 256 << 10

// Collect deletes some of the history below the horizons, and reports whether more is left. It
// runs beside the writer, and reads only the changes that it frees, never the live keys.
func (s *Store) Collect() (more bool, err error) {
	err = s.withView(func(v *View) error {
		deletes := v.db.pebble.NewBatch()
		defer deletes.Close()
		v.db.collecting.Lock()
		defer v.db.collecting.Unlock()
		for space := range spaceCount {
			if err := v.collect(space, deletes); err != nil {
				return err
			}
		}
		if more = deletes.Len() >= collectStepBytes; deletes.Empty() {
			return nil
		}
		return deletes.Commit(pebble.NoSync)
	})
	return more, err
}

func (v *View) collect(space Space, deletes *pebble.Batch) error {
	// The changes at the horizon itself stay, since a watch may start there.
	below := max(v.horizons[space], 0)
	if space == Tables && v.Unfolded() {
		below = min(below, v.published[0].revision)
	}
	// Starting where the last step ended skips its tombstones.
	from := &v.db.collectedTo[space]
	blocks := newCursor(v.db.pebble, changesRange+byte(space), Span{*from, blockKey(space, below, 0)[1:]}, false)
	defer blocks.Close()
	var key []byte
	for deletes.Len() < collectStepBytes && blocks.step() {
		_, err := eachInBlock(blocks.value, func(c *Change) bool {
			if c.replacedBytes > 0 && !c.repeats {
				key = pastKey(key[:0], space, c.Key, c.Revision)
				must(deletes.DeleteSized(key, uint32(c.replacedBytes), nil))
			}
			return true
		})
		if err != nil {
			return err
		}
		must(deletes.DeleteSized(blocks.it.Key(), uint32(len(blocks.value)), nil))
		*from = Point(append((*from)[:0], blocks.Key()...)).End
	}
	return blocks.Err()
}

// Rewrite compacts the files, so that what has been collected gives back its space now and not in
// Pebble's own time. It blocks nobody. A view from before the collection keeps that space in use.
func (s *Store) Rewrite(ctx context.Context) error {
	return s.withView(func(v *View) error {
		return v.db.pebble.Compact(ctx, []byte{0}, []byte{0xff}, false)
	})
}
