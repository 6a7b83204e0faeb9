package mvcc

import "cmp"

// Sizes is what each space takes in the store's files. It leaves out the writes that are not flushed yet.
type Sizes struct {
	// Latest is the newest version of each key, and History all that compaction can remove.
	Latest, History [spaceCount]int64
}

// Sizes estimates them from the files' indexes.
func (s *Store) Sizes() (sizes Sizes, err error) {
	err = s.withView(func(v *View) (err error) {
		measure := func(r byte) int64 {
			size, rangeErr := v.db.pebble.EstimateDiskUsage([]byte{r}, []byte{r + 1})
			err = cmp.Or(err, rangeErr)
			return int64(size)
		}
		for space := range byte(spaceCount) {
			sizes.Latest[space] = measure(latestRange + space)
			sizes.History[space] = measure(pastRange+space) + measure(changesRange+space) + measure(archiveRange+space)
		}
		return err
	})
	return sizes, err
}
