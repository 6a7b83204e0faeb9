package catalog

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sequence"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/txn"
)

// Cache is what the sessions of one member share.
type Cache struct {
	manager *txn.Manager
	system  system
	tokens  atomic.Uint64 // numbers uncommitted states of catalogs

	mu     sync.Mutex
	newest map[ID]*generation // by database

	lasting            lasting
	rowIDs, processIDs block
}

// system holds the objects that are part of the program.
type system struct {
	objects map[ID]Descriptor
	names   map[rowName]Entry
}

func (s system) add(d Descriptor) {
	o := d.Common()
	s.objects[o.ID], s.names[nameRow(o.Schema, d.space(), o.Name)] = d, Entry{o.ID, o.ID}
}

// NewCache returns a cache in which the given virtual relations, and their
// schemas, exist in every database.
func NewCache(m *txn.Manager, virtual ...*Table) *Cache {
	c := &Cache{manager: m, newest: make(map[ID]*generation), system: system{make(map[ID]Descriptor), make(map[rowName]Entry)}}
	c.lasting.tables = make(map[[2]ID]*Table)
	c.rowIDs.busy, c.processIDs.busy = make(chan struct{}, 1), make(chan struct{}, 1)
	c.system.add(&Schema{Object: Object{ID: SystemSchema, Name: syntax.SystemSchema, Owner: Superuser}})
	for _, t := range virtual {
		c.system.add(&Schema{Object: Object{ID: t.Schema, Name: t.SchemaName, Owner: Superuser}})
		c.system.add(t)
	}
	return c
}

// Database returns the database of the given name.
func (c *Cache) Database(r *txn.Reader, name string) (*Database, error) {
	shared := store{r, sharedDatabase}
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

// A generation remembers what has been looked up in one version of a catalog.
type generation struct {
	version Version
	mu      sync.RWMutex
	known   map[question]any
}

// A question is something to look up. Kinds of question that are about the
// same row differ in their topic.
type question struct {
	topic string
	id    ID
	row   rowName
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
	g := &generation{version: v, known: make(map[question]any)}
	if v.token == 0 && v.rows == 0 && (newest == nil || newest.version.revision <= v.revision) {
		c.newest[v.database] = g
	}
	return g
}

// Memo returns what build makes of the catalog, which is shared by all who see
// the same version of it. It must not depend on a session's settings.
func Memo[T any](c *Catalog, topic string, build func() (T, error)) (T, error) {
	return recall(c, question{topic: topic}, build)
}

// recall answers a question from the generation, or else by load.
func recall[T any](c *Catalog, q question, load func() (T, error)) (T, error) {
	g := c.generation
	g.mu.RLock()
	known, ok := g.known[q]
	g.mu.RUnlock()
	if !ok {
		loaded, err := load()
		if err != nil {
			return loaded, err
		}
		// A reader of the latest state moves on with each lock that is granted.
		if v, err := c.readVersion(); v != g.version || err != nil {
			return loaded, err
		}
		g.mu.Lock()
		if len(g.known) >= maxAnswers {
			clear(g.known)
		}
		if known, ok = g.known[q]; !ok {
			known, g.known[q] = loaded, loaded
		}
		g.mu.Unlock()
	}
	answer, _ := known.(T) // a nil interface stays nil
	return answer, nil
}

// The top bit of an ID is left free, for package table to mark spans with.
var (
	objectIDs  = sequence.Definition{Key: rowName("i").key(sharedDatabase), Start: int64(FirstUserID), Increment: 1, Min: 1, Max: int64(auth.FirstEtcdID)}
	rowIDs     = sequence.Definition{Key: rowName("r").key(sharedDatabase), Start: 1, Increment: 1, Min: 1, Max: math.MaxInt64}
	txnNumbers = sequence.Definition{Key: rowName("t").key(sharedDatabase), Start: 1, Increment: 1, Min: 1, Max: math.MaxInt64}
	processIDs = sequence.Definition{Key: rowName("s").key(sharedDatabase), Start: 0, Increment: 1, Min: 0, Max: math.MaxInt64}
)

// How many numbers a member reserves at once.
const (
	rowIDBlock     = 1 << 14
	processIDBlock = 1 << 12
)

// A block is the numbers of a sequence that a member has reserved.
type block struct {
	// busy is a lock that is held while the leader is asked.
	busy      chan struct{}
	next, end int64
}

func (b *block) take(ctx context.Context, m *txn.Manager, from sequence.Definition, size int64) (int64, error) {
	select {
	case b.busy <- struct{}{}:
		defer func() { <-b.busy }()
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
	if b.next == b.end {
		first, err := m.Next(ctx, from, size)
		if err != nil {
			return 0, err
		}
		b.next, b.end = first, first+size
	}
	b.next++
	return b.next - 1, nil
}

// NewTransactionNumber returns a number above all that it has returned on any member.
func (c *Catalog) NewTransactionNumber(ctx context.Context) (int64, error) {
	return c.cache.manager.Next(ctx, txnNumbers, 1)
}

// NewRowID returns a key for a row of a table without a primary key. Those
// that one member hands out rise, so its rows read back in the order written.
func (c *Catalog) NewRowID(ctx context.Context) (int64, error) {
	return c.cache.rowIDs.take(ctx, c.cache.manager, rowIDs, rowIDBlock)
}

// NewProcessID names a session in the whole cluster. It comes again after two billion others.
func (c *Cache) NewProcessID(ctx context.Context) (int32, error) {
	n, err := c.processIDs.take(ctx, c.manager, processIDs, processIDBlock)
	return int32(n%math.MaxInt32 + 1), err
}
