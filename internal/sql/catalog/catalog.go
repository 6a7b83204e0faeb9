package catalog

import "github.com/quoratedb/quorate/internal/txn"

// Catalog is what one session has of its database's catalog: the snapshot that it now reads, and
// the two things that are its own.
type Catalog struct {
	*Snapshot
	Names  Names  // what its names mean
	Access Access // who it is, and what it may do

	// Ahead has it show the newest definitions, though rows are read from a snapshot. That is how a
	// transaction at REPEATABLE READ goes on to write a table that has been altered, and how one that
	// has built an index keeps from searching it for older rows.
	Ahead bool

	present *Catalog // see Present
}

// Open returns a view of a database, which Use must point at a reader.
func (c *Cache) Open(db *Database) *Catalog {
	return newCatalog(Catalog{
		Snapshot: &Snapshot{Database: db, cache: c, versionKey: versionRow.key(db.ID), store: store{database: db.ID, tracker: new(tracker)}},
		Names:    Names{SearchPath: []string{"$user", "public"}},
		Access:   Access{User: Superuser, SessionUser: Superuser, setRole: Superuser},
	})
}

func newCatalog(c Catalog) *Catalog {
	c.Names.catalog = &c
	c.Access.catalog = &c
	return &c
}

// Fork returns a view with the same settings, which can use another reader. What is looked up in it
// does not count as a dependency of what c is tracking.
func (c *Catalog) Fork() *Catalog {
	fork := newCatalog(*c)
	fork.Snapshot = new(*c.Snapshot)
	fork.store.tracker = new(tracker)
	return fork
}

// Anonymous returns a view of the same snapshot that has none of the session's settings.
func (c *Catalog) Anonymous() *Catalog {
	return newCatalog(Catalog{Snapshot: c.Snapshot, Access: Access{User: Superuser}})
}

// Use moves c to the snapshot that r sees.
func (c *Catalog) Use(r *txn.Reader) error {
	next := new(*c.Snapshot)
	next.rows = nil
	if c.Ahead && r != r.Present() && !r.Past() {
		next.rows = r
		r = r.Present()
	}
	// Table locks, not read sets, keep writers in step with DDL.
	next.store.reader = r.Untracked()
	v, err := next.readVersion()
	if err == nil && (next.generation == nil || next.generation.version != v) {
		next.generation = c.cache.generation(v)
	}
	c.Snapshot = next
	return err
}

// At returns a view of the catalog as another reader has it.
func (c *Catalog) At(r *txn.Reader) (*Catalog, error) {
	then := c.Fork()
	return then, then.Use(r)
}

// Present returns the catalog as of this statement, at least. It is good until the next call.
func (c *Catalog) Present() (*Catalog, error) {
	if c.store.reader.Fresh() {
		return c, nil
	}
	if c.present == nil {
		c.present = c.Fork()
	}
	c.present.Names.TempSchema = c.Names.TempSchema
	return c.present, c.present.Use(c.store.reader.Present())
}
