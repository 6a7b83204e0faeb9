package catalog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/txn"
)

// Editor changes a catalog within a transaction. Its Catalog shows the newest
// state, whatever the isolation level, and is refreshed after each lock and
// each change.
//
// Whoever saves a descriptor that exists must have locked it first, in a mode
// that conflicts with itself.
type Editor struct {
	*Catalog
	txn     *txn.Txn
	acquire LockFunc
}

// LockFunc takes locks for a transaction, under the session's time limit.
type LockFunc func(ctx context.Context, wait lockmgr.WaitPolicy, locks ...lockmgr.Lock) error

// Edit starts to change the catalog.
func (c *Catalog) Edit(t *txn.Txn, acquire LockFunc) (*Editor, error) {
	e := &Editor{c, t, acquire}
	return e, e.refresh()
}

func (e *Editor) refresh() error { return e.Use(e.txn.Latest()) }

// NewIDs returns the first of count fresh IDs.
func (e *Editor) NewIDs(ctx context.Context, count int) (ID, error) {
	first, err := e.cache.manager.Sequences().Next(ctx, objectIDs, int64(count))
	return ID(first), err
}

// Lock locks an object in this database, which may be gone by then.
func (e *Editor) Lock(ctx context.Context, id ID, mode lockmgr.Mode, wait lockmgr.WaitPolicy) error {
	return e.lock(ctx, wait, lockmgr.Lock{Key: objectRow(id).key(e.Database.ID), Mode: mode})
}

// LockDatabase locks the database of the given name, and returns it. It calls
// approve with the database before it waits.
func (e *Editor) LockDatabase(ctx context.Context, name string, mode lockmgr.Mode, approve func(*Database)) (*Database, error) {
	for locked := ID(0); ; {
		db, err := e.cache.Database(e.store.reader, name)
		if err != nil {
			return nil, err
		}
		approve(db)
		if db.ID == locked {
			return db, nil
		}
		locked = db.ID
		err = e.lock(ctx, lockmgr.Wait, lockmgr.Lock{Key: objectRow(db.ID).key(sharedDatabase), Mode: mode})
		if err != nil {
			return nil, err
		}
	}
}

// Reserve locks a name against others who would take it, and returns what it
// stands for.
func (e *Editor) Reserve(ctx context.Context, schema ID, space Space, name string) (Entry, error) {
	err := e.lock(ctx, lockmgr.Wait, lockmgr.Lock{Key: nameRow(schema, space, name).key(e.Database.ID), Mode: lockmgr.AccessExclusive})
	if err != nil {
		return Entry{}, err
	}
	return e.Named(schema, space, name)
}

func (e *Editor) lock(ctx context.Context, wait lockmgr.WaitPolicy, locks ...lockmgr.Lock) error {
	if err := e.acquire(ctx, wait, locks...); err != nil {
		return err
	}
	return e.refresh()
}

// Draft returns a private copy of a descriptor, to change and save. It is nil
// if there is none of that type.
func Draft[T Descriptor](e *Editor, id ID) (T, error) {
	if err := e.refresh(); err != nil {
		return *new(T), err
	}
	d, err := e.load(id)
	typed, _ := d.(T)
	return typed, err
}

func (e *Editor) home(d Descriptor) store {
	if d.space() == Databases {
		return store{reader: e.store.reader, database: sharedDatabase}
	}
	return e.store
}

// rowsOf returns the rows that stand for d, and the descriptors that it uses.
func (e *Editor) rowsOf(d Descriptor) (rows, []ID, error) {
	uses, err := e.usesOf(d)
	return rowsOf(d, uses), uses, err
}

func (e *Editor) usesOf(d Descriptor) (uses []ID, err error) {
	for _, id := range mentions(d) {
		if extension, err := e.ExtensionOfType(id); err != nil {
			return nil, err
		} else if extension != nil {
			id = extension.ID
		}
		if id < FirstUserID {
			continue
		}
		part, err := e.entry(partRow(id))
		if err != nil {
			return nil, err
		}
		if id = cmp.Or(part.Holder, id); id != d.Common().ID && !slices.Contains(uses, id) {
			uses = append(uses, id)
		}
	}
	return uses, nil
}

// storedRows returns the rows that stand for d as it was last saved.
func (e *Editor) storedRows(d Descriptor) (rows, error) {
	if err := e.refresh(); err != nil { // a function may have moved the catalog to its own snapshot
		return nil, err
	}
	row, err := e.home(d).get(objectRow(d.Common().ID))
	if err != nil || len(row.Value) == 0 {
		return nil, err
	}
	old := e.cachedAsStored(d)
	if old == nil {
		if old, err = decodeDescriptor(row.Value); err != nil {
			return nil, err
		}
	}
	uses, err := e.usesOf(old)
	stored := rowsBeside(old, uses)
	stored[objectRow(d.Common().ID)] = row.Value
	return stored, err
}

// cachedAsStored returns the cached version of a table, which spares decoding a wide one again. It returns
// nil where loading may have changed what is stored, or fails because a type has been dropped already.
func (e *Editor) cachedAsStored(d Descriptor) Descriptor {
	if _, isTable := d.(*Table); !isTable || e.rows != nil {
		return nil
	}
	if t, err := e.TableByID(d.Common().ID); err == nil && t != nil && t.Partition == nil {
		return t
	}
	return nil
}

// Save stores a new or changed descriptor. It refuses names that are taken.
func (e *Editor) Save(ctx context.Context, d Descriptor) error {
	before, err := e.storedRows(d)
	if err != nil {
		return err
	}
	after, uses, err := e.rowsOf(d)
	if err != nil {
		return err
	}
	// What d newly refers to must outlive this transaction.
	o := d.Common()
	uses = slices.DeleteFunc(uses, func(id ID) bool { return before[usersOf(id).and(o.ID)] != nil })
	for _, id := range uses {
		if t, err := Get[*Type](e.Catalog, id); err != nil {
			return err
		} else if t != nil && !e.Access.Allows(e.Access.User, t, "USAGE") {
			return Denied(t)
		}
	}
	if o.Schema != 0 {
		uses = append(uses, o.Schema)
	}
	var locks []lockmgr.Lock
	for _, id := range uses {
		locks = append(locks, lockmgr.Lock{Key: objectRow(id).key(e.Database.ID), Mode: lockmgr.AccessShare})
	}
	database := e.home(d).database
	if database != sharedDatabase {
		locks = append(locks, lockmgr.Lock{Key: objectRow(database).key(sharedDatabase), Mode: lockmgr.AccessShare})
	}
	var claimed []rowName
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if name[0] == 'n' && before[name] == nil {
			claimed = append(claimed, name)
			locks = append(locks, lockmgr.Lock{Key: name.key(database), Mode: lockmgr.AccessExclusive})
		}
	}
	if err := e.lock(ctx, lockmgr.Wait, locks...); err != nil {
		return err
	}
	if err := e.checkExist(uses); err != nil {
		return err
	}
	for _, name := range claimed {
		if taken, err := e.home(d).entry(name); err != nil {
			return err
		} else if _, builtin := e.cache.system.names[name]; builtin || taken.ID != 0 {
			rest := name[len(namesIn(0)):]
			return Taken(Space(rest[0]), string(rest[1:]))
		}
	}
	if database == sharedDatabase && before != nil { // its sessions cache its owner and its grants
		if err := e.touch(o.ID); err != nil {
			return err
		}
	}
	return e.replace(database, before, after)
}

func (e *Editor) checkExist(ids []ID) error {
	if db, err := e.home(e.Database).descriptor(e.Database.ID); db == nil {
		return cmp.Or[error](err, sqlerr.New(sqlerr.InvalidCatalogName, `database "%s" has been dropped`, e.Database.Name))
	}
	for _, id := range ids {
		if row, err := e.store.get(objectRow(id)); len(row.Value) == 0 {
			return cmp.Or[error](err, sqlerr.New(sqlerr.UndefinedObject, "object %d was concurrently dropped", id))
		}
	}
	return nil
}

// Taken is the error for a name that is in use.
func Taken(space Space, name string) *sqlerr.Error {
	switch space {
	case Databases:
		return sqlerr.New(sqlerr.DuplicateDatabase, `database "%s" already exists`, name)
	case Schemas:
		return sqlerr.New(sqlerr.DuplicateSchema, `schema "%s" already exists`, name)
	case Relations:
		return sqlerr.New(sqlerr.DuplicateTable, `relation "%s" already exists`, name)
	case Functions:
		name, _, _ = strings.Cut(name, "\x00")
		return sqlerr.New(sqlerr.DuplicateFunction, `function "%s" already exists with same argument types`, name)
	case Extensions:
		return sqlerr.New(sqlerr.DuplicateObject, `extension "%s" already exists`, name)
	}
	return sqlerr.New(sqlerr.DuplicateObject, `type "%s" already exists`, name)
}

// Remove deletes descriptors, which may refer to one another. With a database
// goes all that is in it.
func (e *Editor) Remove(all ...Descriptor) error {
	gone := make(map[ID]rows)
	for _, d := range all {
		stored, err := e.storedRows(d)
		if err != nil {
			return err
		}
		if database := e.home(d).database; gone[database] == nil {
			gone[database] = stored
		} else {
			maps.Copy(gone[database], stored)
		}
		switch d := d.(type) {
		case *Database:
			err = e.dropContents(d.ID)
		case *Table:
			err = e.keepLastDescriptor(d)
		}
		if err != nil {
			return err
		}
	}
	for database, stored := range gone {
		if err := e.replace(database, stored, nil); err != nil {
			return err
		}
	}
	return nil
}

// dropContents discards a database's rows. A dropped span lingers until history
// has passed it, so the sessions that are still connected are told by deleting
// the catalog row by row.
func (e *Editor) dropContents(database ID) error {
	start := appendID(nil, database)
	it := e.store.reader.Scan(AppendSpan(nil, database, 0), AppendSpan(nil, database, 1), false)
	var keys [][]byte
	for it.Next() {
		keys = append(keys, bytes.Clone(it.Key()))
	}
	err := it.Err()
	it.Close()
	for _, key := range keys {
		err = cmp.Or(err, e.txn.Delete(key))
	}
	e.txn.DropSpan(start, PrefixEnd(bytes.Clone(start)))
	return cmp.Or(err, e.touch(database))
}

// maxAmendedBytes is by how much an object's rows may grow when there is no room for data. TRUNCATE
// gives a table new spans, whose IDs can be longer.
const maxAmendedBytes = 1 << 10

func (r rows) bytes() (size int) {
	for name, value := range r {
		size += len(name) + len(value)
	}
	return size
}

// replace turns one set of rows into another.
func (e *Editor) replace(database ID, before, after rows) (err error) {
	put := e.txn.Put
	if before != nil && after.bytes() <= before.bytes()+maxAmendedBytes {
		put = e.txn.Amend
	}
	for name := range before {
		switch {
		case after[name] != nil:
		case implied(database)[name] != nil:
			err = cmp.Or(err, put(name.key(database), []byte{}))
		default:
			err = cmp.Or(err, e.txn.Delete(name.key(database)))
		}
	}
	for name, value := range after {
		// A descriptor is always written, since its revision tells writers to bind again.
		if name[0] == 'o' || !bytes.Equal(before[name], value) {
			err = cmp.Or(err, put(name.key(database), value))
		}
	}
	return cmp.Or(err, e.touch(database), e.refresh())
}

// touch writes the version row. That takes no lock: what counts is only that
// its revision moves with each commit.
func (e *Editor) touch(database ID) error {
	return e.txn.AmendUnlocked(versionRow.key(database), binary.BigEndian.AppendUint64(nil, e.cache.tokens.Add(1)))
}
