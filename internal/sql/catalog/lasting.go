package catalog

import (
	"slices"
	"sync"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/txn"
)

// Any DDL starts a new generation, and a migration reads the catalog between its statements. So
// that this does not decode every table again, a descriptor that takes nothing from others but its
// schema's name outlasts its generation, for as long as its row stays the same.

// maxLasting bounds those descriptors, which are evicted at random.
const maxLasting = 1 << 14

type lasting struct {
	mu     sync.RWMutex
	tables map[[2]ID]*Table // by database and ID
}

func (t *Table) standsAlone() bool {
	return t.revision != txn.Uncommitted && !t.Temporary && t.Partition == nil && t.Partitioning == nil &&
		!slices.ContainsFunc(t.Columns, func(c *Column) bool { return c.Type.Schema != "" }) &&
		!slices.ContainsFunc(t.Indexes, func(x *Index) bool {
			return slices.ContainsFunc(x.Keys, func(k IndexKey) bool { return k.Type.Schema != "" })
		})
}

// lastingTable returns the table that was decoded from its row at a revision, or nil.
func (c *Catalog) lastingTable(id ID, revision mvcc.Revision) *Table {
	l := &c.cache.lasting
	l.mu.RLock()
	t := l.tables[[2]ID{c.Database.ID, id}]
	l.mu.RUnlock()
	if t == nil || t.revision != revision || c.rows != nil {
		return nil
	}
	if schema, err := c.SchemaName(t.Schema); err != nil || schema != t.SchemaName {
		return nil
	}
	return t
}

// share is load for a descriptor that nobody will change.
func (c *Catalog) share(id ID) (Descriptor, error) {
	row, err := c.store.get(objectRow(id))
	if err != nil || len(row.Value) == 0 {
		return nil, err
	}
	if t := c.lastingTable(id, row.Revision); t != nil {
		return t, nil
	}
	d, err := c.load(id)
	if t, ok := d.(*Table); ok && err == nil && c.rows == nil && t.standsAlone() {
		t.derived = new(sync.Map)
		l := &c.cache.lasting
		l.mu.Lock()
		defer l.mu.Unlock()
		for victim := range l.tables {
			if len(l.tables) < maxLasting {
				break
			}
			delete(l.tables, victim)
		}
		l.tables[[2]ID{c.Database.ID, id}] = t
	}
	return d, err
}

// stored returns the descriptors of the database that are not built in, oldest first.
func (c *Catalog) stored() ([]Descriptor, error) {
	return recall(c, question{topic: "stored"}, func() (all []Descriptor, err error) {
		others := []ID{PublicSchema} // which may have no row
		start := rowName("o").key(c.Database.ID)
		it := c.store.reader.Scan(start, PrefixEnd(slices.Clone(start)), false)
		defer it.Close()
		for it.Next() {
			id := decodeID(it.Key()[len(start):])
			if t := c.lastingTable(id, it.Row().Revision); t != nil {
				all = append(all, t)
			} else if id != PublicSchema {
				others = append(others, id)
			}
		}
		for _, id := range others {
			if d, err := c.Object(id); err != nil {
				return nil, err
			} else if d != nil {
				all = append(all, d)
			}
		}
		slices.SortFunc(all, byID)
		return all, it.Err()
	})
}

// Derive returns what build makes of one descriptor and of the roles, and keeps it while those
// stay the same. It may keep nothing.
func Derive[T any](c *Catalog, d Descriptor, topic ID, build func() (T, error)) (T, error) {
	type derived struct {
		users *auth.State
		value T
	}
	t, _ := d.(*Table)
	if t == nil || t.derived == nil {
		return build()
	}
	users := c.Version().users
	if known, ok := t.derived.Load(topic); ok && known.(derived).users == users {
		return known.(derived).value, nil
	}
	value, err := build()
	if err == nil {
		t.derived.Store(topic, derived{users, value})
	}
	return value, err
}
