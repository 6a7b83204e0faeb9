package catalog

import (
	"slices"
	"sync/atomic"
)

// maxConfirmedContexts bounds the contexts in which a [Dependencies] is known to hold.
const maxConfirmedContexts = 8

// Dependencies is what a plan took from the catalog: the descriptors that it read, and what each of
// its names was found to mean. Sessions may share it.
//
// A name is checked by looking it up again. So a plan does not depend on the search path, the user
// or the temporary schema as such. It stays good for all who get the same objects for its names, and
// goes bad when a new object hides one of them.
type Dependencies struct {
	database ID
	footprint
	confirmed atomic.Pointer[[]lookupContext] // newest first
}

// lookupContext is all that the result of a lookup can depend on.
type lookupContext struct {
	version    Version
	user       RoleID
	tempSchema ID
	searchPath []string
}

func (c *Catalog) lookupContext() lookupContext {
	return lookupContext{c.Version(), c.Access.User, c.Names.TempSchema, slices.Clone(c.Names.SearchPath)}
}

func (c *Catalog) hasContext(v *lookupContext) bool {
	return v.version == c.Version() && v.user == c.Access.User && v.tempSchema == c.Names.TempSchema && slices.Equal(v.searchPath, c.Names.SearchPath)
}

// Track runs work, and returns what that looked up in c.
func (c *Catalog) Track(work func()) *Dependencies {
	d := &Dependencies{database: c.Database.ID, footprint: footprint{ofPlan: true}}
	d.confirmed.Store(&[]lookupContext{c.lookupContext()})
	defer c.store.tracker.redirect(&d.footprint)()
	work()
	return d
}

// Hold reports whether the same lookups in c would give the same results.
func (d *Dependencies) Hold(c *Catalog) bool {
	confirmed := *d.confirmed.Load()
	for i := range confirmed {
		if c.hasContext(&confirmed[i]) {
			return true
		}
	}
	if d.database != c.Database.ID || !c.unchanged(&d.footprint) || !d.namesHold(c) || c.moved() {
		return false
	}
	// Two sessions may do this at once. The context that is lost is just checked again.
	confirmed = append([]lookupContext{c.lookupContext()}, confirmed[:min(len(confirmed), maxConfirmedContexts-1)]...)
	d.confirmed.Store(&confirmed)
	return true
}

func (d *Dependencies) namesHold(c *Catalog) bool {
	defer c.store.tracker.redirect(nil)()
	return !slices.ContainsFunc(d.forSession, func(holds func(*Names) bool) bool { return !holds(&c.Names) })
}

// lookUpName runs a lookup along the search path, and makes its result a condition of the plan that
// is being tracked. The schemas that it went through on the way are left out.
func lookUpName[T any](n *Names, same func(a, b T) bool, lookup func(*Names) (T, error)) (T, error) {
	t := n.catalog.store.tracker
	if !t.tracksPlan() {
		return lookup(n)
	}
	restore := t.redirect(nil)
	found, err := lookup(n)
	restore()
	t.noteForSession(func(n *Names) bool {
		now, errNow := lookup(n)
		return (err == nil) == (errNow == nil) && same(found, now)
	})
	return found, err
}

func equal[T comparable](a, b T) bool { return a == b }

// dependOnContext limits what is being tracked to sessions that see just what c does. Code that reads
// the search path without lookUpName must call it.
func (c *Catalog) dependOnContext() {
	if t := c.store.tracker; t.tracksPlan() {
		context := c.lookupContext()
		t.noteForSession(func(n *Names) bool { return n.catalog.hasContext(&context) })
	}
}
