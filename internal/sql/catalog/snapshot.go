package catalog

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// A Snapshot is a database's catalog as one reader of the store sees it. It never changes, and it
// answers alike whoever asks: it knows of no user and no search path. It is good as long as its reader.
type Snapshot struct {
	Database *Database

	cache      *Cache
	versionKey []byte
	store      store
	generation *generation
	rows       *txn.Reader // the reader of rows, if the catalog is ahead of it: see forOlderRows
}

func (c *Snapshot) readVersion() (Version, error) {
	row, _, err := c.store.reader.Get(c.versionKey)
	users, usersErr := c.store.reader.Users()
	v := Version{database: c.Database.ID, revision: row.Revision, users: users}
	if c.rows != nil {
		v.rows = c.rows.Revision()
	}
	if row.Revision == txn.Uncommitted {
		v.revision = c.store.reader.Revision()
		v.token = binary.BigEndian.Uint64(row.Value)
	}
	return v, cmp.Or(err, usersErr)
}

// Version identifies what c shows. While it stays the same, so does the result
// of any lookup by ID.
func (c *Snapshot) Version() Version { return c.generation.version }

// Object returns the descriptor with the given ID, or nil.
func (c *Snapshot) Object(id ID) (Descriptor, error) {
	if d, ok := c.cache.system.objects[id]; ok {
		return d, nil
	}
	if c.generation.find(question{id: id}) == nil {
		defer c.awaitTurnToDecode(id)()
	}
	return recall(c, question{id: id}, func() (Descriptor, error) { return c.load(id) })
}

func (c *Snapshot) load(id ID) (Descriptor, error) {
	d, err := c.store.descriptor(id)
	if err != nil || d == nil {
		return nil, err
	}
	if d, err = c.forOlderRows(d); err != nil {
		return nil, err
	}
	if t, ok := d.(*Table); ok {
		if err := c.linkFormat1(t); err != nil {
			return nil, err
		}
	}
	return d, c.Complete(d)
}

// Objects is a [Snapshot], or something that has one.
type Objects interface {
	Object(ID) (Descriptor, error)
}

// Get returns the descriptor with the given ID, or nil if there is none of that type.
func Get[T Descriptor](c Objects, id ID) (T, error) {
	d, err := c.Object(id)
	typed, _ := d.(T)
	return typed, err
}

// TableByID returns the relation with the given ID, or nil.
func (c *Snapshot) TableByID(id ID) (*Table, error) { return Get[*Table](c, id) }

// Holder returns the descriptor that is or holds the object with the given ID,
// or nil. Tables hold their indexes, constraints, triggers and row types.
func (c *Snapshot) Holder(id ID) (Descriptor, error) {
	if d, err := c.Object(id); d != nil || err != nil {
		return d, err
	}
	part, err := c.entry(partRow(id))
	if err != nil || part.ID == 0 {
		return nil, err
	}
	return c.Object(part.Holder)
}

func (c *Snapshot) entry(name rowName) (Entry, error) {
	if e, ok := c.cache.system.names[name]; ok {
		return e, nil
	}
	return recall(c, question{row: name}, func() (Entry, error) { return c.store.entry(name) })
}

// holders returns the descriptors that the rows with a prefix point at.
func (c *Snapshot) holders(prefix rowName) ([]Descriptor, error) {
	return recall(c, question{topic: "holders", row: prefix}, func() ([]Descriptor, error) {
		entries, err := c.store.entries(prefix)
		if err != nil {
			return nil, err
		}
		var all []Descriptor
		for _, e := range entries {
			if e.ID != e.Holder {
				continue
			}
			d, err := c.Object(e.ID)
			if err != nil {
				return nil, err
			}
			all = append(all, d)
		}
		slices.SortFunc(all, byID)
		return all, nil
	})
}

func byID(a, b Descriptor) int { return cmp.Compare(a.Common().ID, b.Common().ID) }

// ObjectsIn returns the descriptors in a schema, oldest first.
func (c *Snapshot) ObjectsIn(schema ID) ([]Descriptor, error) { return c.holders(namesIn(schema)) }

// Dependents returns the descriptors that refer to the given one or to a part
// of it, oldest first.
func (c *Snapshot) Dependents(id ID) ([]Descriptor, error) { return c.holders(usersOf(id)) }

// WithConstraint returns the tables and domains of a schema that have a constraint of the given name.
func (c *Snapshot) WithConstraint(schema ID, name string) ([]Descriptor, error) {
	return c.holders(constraintsNamed(schema, name))
}

// Everything returns all the descriptors of the database: the built-in ones,
// and then the others, oldest first.
func (c *Snapshot) Everything() ([]Descriptor, error) {
	stored, err := c.stored()
	builtIn := slices.SortedFunc(maps.Values(c.cache.system.objects), byID)
	return append(slices.DeleteFunc(builtIn, func(d Descriptor) bool { return d.Common().ID.native() }), stored...), err
}

// stored returns the descriptors of the database that are not built in, oldest first.
func (c *Snapshot) stored() ([]Descriptor, error) {
	return recallInVersion(c, question{topic: "stored"}, func() (all []Descriptor, err error) {
		ids := []ID{PublicSchema} // which may have no row
		start := rowName("o").key(c.Database.ID)
		it := c.store.reader.Scan(start, PrefixEnd(slices.Clone(start)), false)
		defer it.Close()
		for it.Next() {
			if id := decodeID(it.Key()[len(start):]); id != PublicSchema {
				ids = append(ids, id)
			}
		}
		for _, id := range ids {
			d, err := c.Object(id)
			if err != nil {
				return nil, err
			}
			if d != nil {
				all = append(all, d)
			}
		}
		slices.SortFunc(all, byID)
		return all, it.Err()
	})
}

// Databases returns all databases.
func (c *Snapshot) Databases() ([]*Database, error) { return databases(c.store.reader) }

func databases(r *txn.Reader) ([]*Database, error) {
	values, err := store{reader: r, database: sharedDatabase}.scan("o")
	if err != nil {
		return nil, err
	}
	all := make([]*Database, len(values))
	for i, value := range values {
		d, err := decodeDescriptor(value)
		if err != nil {
			return nil, err
		}
		all[i] = d.(*Database)
	}
	return all, nil
}

// Complete fills in the fields of a descriptor that are not stored.
func (c *Snapshot) Complete(d Descriptor) (err error) {
	if err := decodeDefinitions(d); err != nil {
		return err
	}
	t, ok := d.(*Table)
	if !ok {
		return nil
	}
	t.Database = c.Database.ID
	if t.SchemaName, err = c.SchemaName(t.Schema); err != nil {
		return err
	}
	for _, column := range t.Columns {
		if column.Type, err = c.StoredType(column.TypeID, column.Typmod); err != nil {
			return err
		}
	}
	for _, x := range t.Indexes {
		for i := range x.Keys {
			if k := &x.Keys[i]; k.Expr == nil {
				k.Type = t.Columns[k.Column].Type
			} else if k.Type, err = c.StoredType(k.TypeID, types.NoMod); err != nil {
				return err
			}
		}
	}
	return nil
}

// ErrStale says that a table's definition changed after a statement was bound
// to it. The statement must start again.
var ErrStale = errors.New("the table's definition has changed")

// LockName returns the name of the lock on the whole relation.
func (t *Table) LockName() []byte { return objectRow(t.ID).key(t.Database) }

// CheckCurrent returns ErrStale unless latest shows the same definition of t,
// or one that its own transaction wrote. lockName is t.LockName().
func (t *Table) CheckCurrent(latest *txn.Reader, lockName []byte) error {
	row, found, err := latest.Untracked().Get(lockName)
	if err == nil && (!found || row.Revision != t.revision && row.Revision != txn.Uncommitted) {
		return ErrStale
	}
	return err
}
