// Package pgcatalog shows the catalog as PostgreSQL's tools expect to find it:
// the relations of pg_catalog and information_schema, and the functions that
// describe objects.
//
// Nothing here is stored. Each relation says which rows one descriptor gives
// it, so a lookup by OID reads one descriptor, however many there are. A whole
// relation is built only when a query scans it, and is then kept for as long as
// the catalog stays the same.
//
// A relation for a feature that Quorate lacks exists, and is empty.
package pgcatalog

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// Session is what the relations and functions need of a session. The builtin.Session of the functions
// must be one.
type Session interface {
	builtin.Env
	Catalog() *catalog.Catalog
	Txn() *txn.Txn
	// WritableColumns is the function of that name in package bind, as the session would call it.
	WritableColumns(t *catalog.Table, command bind.Command) (slots []int, ok bool)
	// SystemRows adds the rows of a relation that describes sessions or
	// their settings, such as pg_settings.
	SystemRows(relation string, add func(Row)) error
}

// Row gives the values of a row by column. They may be SQL values or Go's
// booleans, numbers, strings and slices. A role is its name in a column of
// text. A column that is left out has its default.
type Row map[string]any

// relation is a system relation, and the source of its rows.
type relation struct {
	id   catalog.ID
	name string // with a schema, unless that is pg_catalog
	// columns lists them as "name type" or "name type=default". Without a
	// default, a boolean is false, an OID or a small integer is zero unless its
	// type ends in "?", and anything else is NULL.
	columns string
	// byHolder lists columns that hold the OID of the row's descriptor or of a
	// part of it, and byValue others that are worth looking up by.
	byHolder, byValue []string
	// byName lists columns that hold the name of the row's table, or of one of its indexes or
	// constraints. With namesParents, it may be that of a table that it has a foreign key to.
	byName       []string
	namesParents bool

	// The rows are those of fixed, and those that describe gives for each descriptor.
	fixed    func(b *builder)
	describe func(b *builder, d catalog.Descriptor)
	// personal marks rows that depend on more than the catalog's version.
	personal bool
	// secret keeps it from all but superusers.
	secret bool

	table    *catalog.Table
	defaults []types.Value
	slots    map[string]int // by name
}

const informationSchema catalog.ID = 13000

// firstViewID starts the OIDs of the relations that PostgreSQL does not fix.
const firstViewID catalog.ID = 12000

var (
	relations = make(map[catalog.ID]*relation)
	tables    []*catalog.Table
)

// Tables returns the descriptors of the system relations.
func Tables() []*catalog.Table { return tables }

// define adds a relation. It is called from init functions.
func define(r relation) {
	r.id = cmp.Or(r.id, firstViewID+catalog.ID(len(tables)))
	t := &catalog.Table{
		Object: catalog.Object{ID: r.id, Name: r.name, Schema: catalog.SystemSchema, Owner: catalog.Superuser},
		Kind:   catalog.Virtual, SchemaName: syntax.SystemSchema,
	}
	if r.secret {
		t.Grants = catalog.TableClass.Initial(t.Owner)
	}
	if schema, name, ok := strings.Cut(r.name, "."); ok {
		t.Schema = informationSchema
		t.SchemaName = schema
		t.Name = name
	}
	r.slots = make(map[string]int)
	for declaration := range strings.SplitSeq(r.columns, ",") {
		column, value := declareColumn(strings.TrimSpace(declaration))
		r.slots[column.Name] = len(t.Columns)
		t.Columns = append(t.Columns, column)
		r.defaults = append(r.defaults, value)
	}
	for _, name := range slices.Concat(r.byHolder, r.byValue, r.byName) {
		key := catalog.IndexKey{Column: t.Slot(name), Type: t.Columns[t.Slot(name)].Type}
		t.Indexes = append(t.Indexes, &catalog.Index{
			Name: t.Name + "_" + name + "_index", Method: indexam.Hash.Name, Keys: []catalog.IndexKey{key}, Unique: name == "oid",
		})
	}
	r.table = t
	relations[r.id] = &r
	tables = append(tables, t)
}

func declareColumn(declaration string) (*catalog.Column, types.Value) {
	declaration, preset, hasPreset := strings.Cut(declaration, "=")
	name, typeName, _ := strings.Cut(declaration, " ")
	typeName, nullable := strings.CutSuffix(typeName, "?")
	if elem, ok := strings.CutSuffix(typeName, "[]"); ok {
		typeName = "_" + elem
	}
	c := &catalog.Column{Name: name}
	c.SetType(types.ByName(typeName))
	switch {
	case hasPreset:
		v, err := c.Type.Parse(types.DefaultEnv, preset)
		if err != nil {
			panic(err)
		}
		return c, v
	case !nullable && c.Type.Kind() == types.KindInt && c.Type.Len <= 4:
		return c, types.NewInt(0)
	}
	return c, types.Null
}

// lookup reads the catalog, and remembers the first error, after which its
// answers are empty.
type lookup struct {
	session Session
	catalog *catalog.Catalog
	err     error
}

func newLookup(s Session) *lookup { return &lookup{session: s, catalog: s.Catalog()} }

func (l *lookup) note(err error) { l.err = cmp.Or(l.err, err) }

func (l *lookup) holder(id catalog.ID) catalog.Descriptor {
	d, err := l.catalog.Holder(id)
	l.note(err)
	return d
}

// table returns the table that is or holds an object, or nil.
func (l *lookup) table(id catalog.ID) *catalog.Table {
	t, _ := l.holder(id).(*catalog.Table)
	return t
}

// typ returns a type, or nil.
func (l *lookup) typ(id catalog.ID) *types.Type {
	t, err := l.catalog.TypeByOID(types.OID(id))
	l.note(err)
	return t
}

func (l *lookup) schemaName(id catalog.ID) string {
	name, err := l.catalog.SchemaName(id)
	l.note(err)
	return name
}

// builder collects the rows of a relation.
type builder struct {
	*lookup
	relation *relation
	rows     [][]types.Value
	bytes    int // of the list, and of the rows that are its own
	// borrowedBytes is the size of the rows that came from the cache. That may drop them while they are in the list.
	borrowedBytes int
}

// add adds one row, made of the given parts.
func (b *builder) add(parts ...Row) {
	t := b.relation.table
	values := slices.Clone(b.relation.defaults)
	for _, part := range parts {
		for name, v := range part {
			slot, ok := b.relation.slots[name]
			if !ok {
				panic(t.Name + " has no column " + name)
			}
			if role, ok := v.(catalog.RoleID); ok && t.Columns[slot].Type.Category == types.CategoryString {
				v = b.catalog.Access.RoleName(role)
			}
			values[slot] = valueOf(t.Columns[slot].Type, v)
		}
	}
	b.rows = append(b.rows, values)
	b.grow(rowBytes + types.NewList(values).Size())
}

// rowBytes is what a row takes in a list.
const rowBytes = 32

func (b *builder) grow(bytes int) {
	b.session.Task().Poll()
	b.bytes += bytes
	sqlerr.Check(b.session.Reserve(b.bytes + b.borrowedBytes))
}

// sized is a value for the catalog to keep, with the memory that it takes.
type sized[T any] struct {
	value T
	bytes int
}

func (s sized[T]) Bytes() int { return s.bytes }

// valueOf converts a Go value. Nil, a nil slice and, for text, an empty string
// are NULL.
func valueOf(t *types.Type, v any) types.Value {
	if v, ok := v.(types.Value); ok {
		return v
	}
	switch r := reflect.ValueOf(v); {
	case v == nil, t.Category == types.CategoryString && v == "", t.Is(types.NodeTree) && v == "":
		return types.Null
	case r.Kind() == reflect.Bool:
		return types.NewBool(r.Bool())
	case r.Kind() == reflect.String:
		return types.NewText(r.String())
	case r.Kind() == reflect.Uint8: // a "char"
		return types.NewText(strings.TrimPrefix(string(rune(r.Uint())), "\x00"))
	case r.CanFloat():
		return types.NewFloat(r.Float())
	case r.CanUint():
		return types.NewInt(int64(r.Uint()))
	case r.CanInt():
		return types.NewInt(r.Int())
	default:
		return listOf(t, r)
	}
}

func listOf(t *types.Type, items reflect.Value) types.Value {
	vector := t.ArrayOID != 0 // which counts from zero, and is never NULL
	if items.IsNil() && !vector {
		return types.Null
	}
	elems := make([]types.Value, items.Len())
	for i := range elems {
		elems[i] = valueOf(t.Elem, items.Index(i).Interface())
	}
	if vector && len(elems) > 0 {
		return types.NewArray(&types.Array{Dims: []types.Dim{{Lower: 0, Len: len(elems)}}, Elems: elems})
	}
	return types.NewList(elems)
}

// each adapts a function of one type of descriptor.
func each[T catalog.Descriptor](describe func(*builder, T)) func(*builder, catalog.Descriptor) {
	return func(b *builder, d catalog.Descriptor) {
		if typed, ok := d.(T); ok {
			describe(b, typed)
		}
	}
}

// attnums returns the numbers by which PostgreSQL knows slots.
func attnums(slots []int) []int {
	var all []int
	for _, slot := range slots {
		all = append(all, slot+1)
	}
	return all
}
