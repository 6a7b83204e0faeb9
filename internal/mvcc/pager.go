package mvcc

import (
	"slices"
	"sync/atomic"
)

// A view keeps the memtables of its time, long after they have been flushed. So each idle transaction,
// open cursor or slow backup could hold on to megabytes of its own. The pager bounds their sum. Beyond
// the bound it moves the runs of the oldest views to disk, where those views go on reading them.

// pinnedMemtables is the bound, in memtables.
const pinnedMemtables = 2

// pager knows who may still read which run. Its lists are guarded by database.publishing.
type pager struct {
	lastNumber atomic.Uint64
	// replaced holds, oldest first, the views that were still in use when they ceased to be the newest.
	// The first aged of them have outlasted a whole flush since. pruneAt is the length at which
	// to drop those that have been released.
	replaced      []*View
	aged, pruneAt int
	// writers is what the batch reads beneath its own writes.
	writers source
	// pagedOut holds the committed runs that have pages.
	pagedOut []*run
}

func (p *pager) noteReplaced(v *View) {
	if v.Released() {
		return
	}
	if len(p.replaced) >= p.pruneAt {
		p.prune()
	}
	p.replaced = append(p.replaced, v)
}

func (p *pager) prune() {
	aged := slices.DeleteFunc(p.replaced[:p.aged], (*View).Released)
	young := slices.DeleteFunc(p.replaced[p.aged:], (*View).Released)
	p.replaced = slices.Concat(aged, young)
	p.aged = len(aged)
	p.pruneAt = 2*len(p.replaced) + 16
}

// memtables returns a view's, or none if it has been released.
func (v *View) memtables() []memtable {
	if !v.tryRetain() {
		return nil
	}
	defer v.Release()
	return []memtable{v.source.active, v.source.flushing}
}

// takeAged returns the memtables of the views that have outlasted a flush, oldest first. It is called
// as a flush ends, so all of those memtables are in Pebble.
func (db *database) takeAged() (pinned []memtable) {
	db.publishing.Lock()
	defer db.publishing.Unlock()
	p := &db.pager
	p.prune()
	for _, v := range p.replaced[:p.aged] {
		pinned = append(pinned, v.memtables()...)
	}
	p.aged = len(p.replaced)
	return pinned
}

// pageOutPinned brings what old views keep in memory within the bound. The caller holds db.flushing.
func (db *database) pageOutPinned() error {
	room := pinnedMemtables * db.memtableBytes
	seenRuns, seenFilters := map[*run]bool{}, map[*filter]bool{}
	for _, m := range slices.Backward(db.takeAged()) {
		for _, r := range m.runs {
			in := r.resident.Load()
			if in == nil || seenRuns[r] {
				continue
			}
			seenRuns[r] = true
			room -= in.bytes()
			if room >= 0 {
				continue
			}
			if err := db.pageOut(r); err != nil {
				return err
			}
		}
		if !seenFilters[m.filter] {
			seenFilters[m.filter] = true
			room -= m.filter.bytes()
		}
		if room < 0 {
			m.filter.abandon()
		}
	}
	return db.removeUnusedPages()
}

func (db *database) pageOut(r *run) error {
	r.pages = db.newPages()
	if err := db.writePages(r.pages, runs{r}); err != nil {
		return err
	}
	r.resident.Store(nil)
	db.publishing.Lock()
	defer db.publishing.Unlock()
	db.pager.pagedOut = append(db.pager.pagedOut, r)
	return nil
}

func (db *database) removeUnusedPages() error {
	for _, r := range db.takeUnused() {
		if err := r.pages.remove(); err != nil {
			return err
		}
	}
	return nil
}

// takeUnused returns the paged-out runs that nobody can read any more, and forgets them.
func (db *database) takeUnused() (unused []*run) {
	db.publishing.Lock()
	defer db.publishing.Unlock()
	p := &db.pager
	if len(p.pagedOut) == 0 || db.newest == nil {
		return nil
	}
	memtables := append(db.newest.memtables(), p.writers.active, p.writers.flushing)
	for _, v := range p.replaced {
		memtables = append(memtables, v.memtables()...)
	}
	inUse := map[*run]bool{}
	for _, m := range memtables {
		for _, r := range m.runs {
			inUse[r] = true
		}
	}
	p.pagedOut = slices.DeleteFunc(p.pagedOut, func(r *run) bool {
		if !inUse[r] {
			unused = append(unused, r)
		}
		return !inUse[r]
	})
	return unused
}
