package catalog

import (
	"sync"
	"sync/atomic"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/txn"
)

// Cache is what the sessions of one member share.
type Cache struct {
	manager  *txn.Manager
	system   system
	ledger   *ledger
	decoding chan struct{} // see awaitTurnToDecode
	tokens   atomic.Uint64 // numbers uncommitted states of catalogs

	mu     sync.Mutex
	newest map[ID]*generation // by database

	latest             latestAnswers
	rowIDs, processIDs numberBlock
}

// system holds the objects that are part of the program.
type system struct {
	objects map[ID]Descriptor
	names   map[rowName]Entry
}

func (s system) add(d Descriptor) {
	o := d.Common()
	s.objects[o.ID] = d
	s.names[nameRow(o.Schema, d.space(), o.Name)] = Entry{o.ID, o.ID}
}

// NewCache returns a cache in which the given virtual relations, and their
// schemas, exist in every database.
func NewCache(m *txn.Manager, pool *memory.Pool, virtual ...*Table) *Cache {
	c := &Cache{manager: m, newest: make(map[ID]*generation), system: system{make(map[ID]Descriptor), make(map[rowName]Entry)}}
	c.ledger = newLedger(pool)
	pool.OnShortage(memory.SQL, c.Relieve)
	c.decoding = make(chan struct{}, 1)
	c.latest.clear()
	c.rowIDs.busy = make(chan struct{}, 1)
	c.processIDs.busy = make(chan struct{}, 1)
	c.system.add(&Schema{Object: Object{ID: SystemSchema, Name: syntax.SystemSchema, Owner: Superuser}})
	for _, t := range virtual {
		c.system.add(&Schema{Object: Object{ID: t.Schema, Name: t.SchemaName, Owner: Superuser}})
		c.system.add(t)
	}
	return c
}

// Database returns the database of the given name.
func (c *Cache) Database(r *txn.Reader, name string) (*Database, error) {
	shared := store{reader: r, database: sharedDatabase}
	entry, err := shared.entry(nameRow(0, Databases, name))
	if err != nil {
		return nil, err
	}
	if entry.ID == 0 {
		return nil, sqlerr.New(sqlerr.InvalidCatalogName, `database "%s" does not exist`, name)
	}
	d, err := shared.descriptor(entry.ID)
	database, _ := d.(*Database)
	return database, err
}

// Version identifies a state of one database's catalog.
type Version struct {
	database ID
	revision mvcc.Revision // of the version row; or else, with token, of the reader
	token    uint64        // set when the reader's own transaction has changed the catalog
	users    *auth.State
	rows     mvcc.Revision // of the snapshot that it is ahead of, or zero
}

// A generation holds the answers that are known to be true in one version of a catalog.
type generation struct {
	version Version
	ledger  *ledger
	watched bool // by the ledger, since its first answer
	mu      sync.RWMutex
	known   map[question]*answer
}

// maxAnswers bounds a generation, which also remembers names that were not found.
const maxAnswers = 1 << 17

// generation returns the generation for a version, shared if it is the newest.
func (c *Cache) generation(v Version) *generation {
	c.mu.Lock()
	defer c.mu.Unlock()
	newest := c.newest[v.database]
	if newest != nil && newest.version == v {
		return newest
	}
	g := &generation{version: v, ledger: c.ledger, known: make(map[question]*answer)}
	if v.token == 0 && v.rows == 0 && (newest == nil || newest.version.revision <= v.revision) {
		c.newest[v.database] = g
	}
	return g
}

func (g *generation) find(q question) *answer {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.known[q]
}

// add returns a, or the answer that another session has added meanwhile.
func (g *generation) add(a *answer) *answer {
	g.mu.Lock()
	defer g.mu.Unlock()
	if earlier := g.known[a.question]; earlier != nil {
		return earlier
	}
	if len(g.known) >= maxAnswers {
		clear(g.known)
	}
	if !g.watched {
		g.watched = true
		g.ledger.watch(g)
	}
	g.known[a.question] = a
	return a
}

// clear does nothing to nil.
func (g *generation) clear() {
	if g != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.known = make(map[question]*answer)
	}
}

// latestAnswers holds the latest answer to each question, in whatever version it was made. It
// evicts at random when it is full.
type latestAnswers struct {
	mu      sync.RWMutex
	answers map[latestKey]*answer
}

// An answer that rests on uncommitted rows is kept apart, so that a transaction which alters a
// table does not take the committed descriptor away from all others.
type latestKey struct {
	database    ID
	question    question
	uncommitted bool
}

func (l *latestAnswers) candidates(database ID, q question) [2]*answer {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return [2]*answer{l.answers[latestKey{database, q, false}], l.answers[latestKey{database, q, true}]}
}

func (l *latestAnswers) clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.answers = make(map[latestKey]*answer)
}

func (l *latestAnswers) add(database ID, a *answer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for victim := range l.answers {
		if len(l.answers) < maxAnswers {
			break
		}
		delete(l.answers, victim)
	}
	l.answers[latestKey{database, a.question, a.uncommitted}] = a
	if !a.uncommitted {
		delete(l.answers, latestKey{database, a.question, true})
	}
}
