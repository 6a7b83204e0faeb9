package catalog

// forOlderRows returns the newest descriptor of a table in the form in which it can read the rows of an
// older snapshot. An index that the snapshot lacks is kept up, but not searched. A table whose
// rows have moved keeps its old descriptor, so it can still be read, and is stale to writers.
func (c *Snapshot) forOlderRows(newest Descriptor) (Descriptor, error) {
	t, ok := newest.(*Table)
	if !ok || c.rows == nil {
		return newest, nil
	}
	then, err := store{reader: c.rows, database: c.Database.ID}.descriptor(t.ID)
	old, ok := then.(*Table)
	if !ok {
		return newest, err
	} else if old.Storage != t.Storage {
		return old, nil
	}
	for _, x := range t.Indexes {
		if was := old.IndexByID(x.ID); x.Storage != 0 && (was == nil || !was.Readable()) {
			x.Building = true
		}
	}
	return t, nil
}
