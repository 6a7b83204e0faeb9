package catalog

import (
	"bytes"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// FindDatabase returns the database of a name.
func (c *Snapshot) FindDatabase(name string) (*Database, error) {
	return c.cache.Database(c.store.reader, name)
}

// CurrentDatabase returns the descriptor of c's database as c sees it. The field Database is as
// it was when the session began.
func (c *Snapshot) CurrentDatabase() (*Database, error) {
	db, err := recallInVersion(c, question{topic: "database"}, func() (Descriptor, error) {
		return store{reader: c.store.reader, database: sharedDatabase}.descriptor(c.Database.ID)
	})
	if db == nil && err == nil {
		err = sqlerr.New(sqlerr.InvalidCatalogName, `database "%s" has been dropped`, c.Database.Name)
	}
	current, _ := db.(*Database)
	return current, err
}

// Mentioning returns the objects of this database, and the databases, that refer to a role.
func (c *Snapshot) Mentioning(role RoleID) ([]Descriptor, error) {
	all, err := c.Everything()
	if err != nil {
		return nil, err
	}
	databases, err := c.Databases()
	for _, db := range databases {
		all = append(all, db)
	}
	return slices.DeleteFunc(all, func(d Descriptor) bool { return !slices.Contains(RolesIn(d), role) }), err
}

// MentionedIn reports whether any object in another database refers to a role.
func (c *Snapshot) MentionedIn(db *Database, role RoleID) (bool, error) {
	other := c.cache.Open(db)
	if err := other.Use(c.store.reader); err != nil {
		return false, err
	}
	all, err := other.Everything()
	return slices.ContainsFunc(all, func(d Descriptor) bool { return slices.Contains(RolesIn(d), role) }), err
}

// TemporarySchemas lists those of all sessions.
func (c *Snapshot) TemporarySchemas() (temporary []*Schema, err error) {
	schemas, err := c.holders(nameRow(0, Schemas, TempAlias))
	for _, s := range schemas {
		temporary = append(temporary, s.(*Schema))
	}
	return temporary, err
}

// LockedObject returns the object in a database that a lock is on, if it is on one.
func LockedObject(lock []byte) (database, id ID, ok bool) {
	if len(lock) != len(objectRow(0).key(0)) {
		return 0, 0, false
	}
	database = decodeID(lock)
	id = decodeID(lock[SpanPrefixBytes+1:])
	return database, id, database != sharedDatabase && bytes.Equal(lock, objectRow(id).key(database))
}
