package catalog

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/txn"
)

// The objects that exist from the start, under PostgreSQL's numbers.
const (
	DefaultDatabase ID = 5
	SystemSchema    ID = 11
	PublicSchema    ID = 2200
	// FirstUserID is the ID of the first object that is created.
	FirstUserID ID = 16384

	// sharedDatabase holds the descriptors of databases.
	sharedDatabase ID = 0
)

// SpanPrefixBytes is the length of what AppendSpan appends.
const SpanPrefixBytes = 8

// AppendSpan appends the prefix of all keys in a span.
func AppendSpan(dst []byte, database, span ID) []byte {
	return appendID(appendID(dst, database), span)
}

// largeValuesSpan holds the values that tables store out of line.
const largeValuesSpan ID = 2

// LargeValuesPrefix returns the prefix of the keys of the large values whose rows are in a span.
func LargeValuesPrefix(database, rows ID) []byte {
	const keyBytes = SpanPrefixBytes + 4 + 8
	return appendID(AppendSpan(make([]byte, 0, keyBytes), database, largeValuesSpan), rows)
}

// PrefixEnd turns a prefix, in place, into the least key above all that start
// with it. No prefix is all ones, since no ID is.
func PrefixEnd(prefix []byte) []byte {
	last := len(prefix) - 1
	for prefix[last] == 0xff {
		last--
	}
	prefix[last]++
	return prefix[:last+1]
}

func appendID(dst []byte, id ID) []byte { return binary.BigEndian.AppendUint32(dst, uint32(id)) }
func decodeID(src []byte) ID            { return ID(binary.BigEndian.Uint32(src)) }

// A row of a catalog is named by what follows the span's prefix in its key.
type rowName string

const (
	versionRow rowName = "v"
	// These two are only ever locked.
	rolesRow   rowName = "R"
	upgradeRow rowName = "U"
)

func (r rowName) and(id ID) rowName { return rowName(appendID([]byte(r), id)) }

func (r rowName) key(database ID) []byte {
	return append(AppendSpan(make([]byte, 0, SpanPrefixBytes+len(r)), database, 0), r...)
}

func objectRow(id ID) rowName { return rowName("o").and(id) }
func partRow(id ID) rowName   { return rowName("p").and(id) }
func usersOf(id ID) rowName   { return rowName("u").and(id) }
func namesIn(id ID) rowName   { return rowName("n").and(id) }

// constraintsNamed is the prefix of a row for each table or domain that has a constraint of the name.
func constraintsNamed(schema ID, name string) rowName {
	return rowName("k").and(schema) + rowName(name+"\x00")
}

// Space is a set of names within which each must be unique. The values are stored.
type Space byte

// The spaces of names.
const (
	Databases  Space = 'd'
	Schemas    Space = 's'
	Relations  Space = 'r' // indexes too
	Types      Space = 't'
	Functions  Space = 'f' // each name is followed by its input types
	Extensions Space = 'e'
)

func nameRow(schema ID, space Space, name string) rowName {
	return namesIn(schema) + rowName(rune(space)) + rowName(name)
}

// Entry is what a name stands for.
type Entry struct {
	ID ID
	// Holder is the descriptor in which it is found: the table, for an index
	// or a row type, and otherwise the ID again.
	Holder ID
}

func (e Entry) encode() []byte { return appendID(appendID(nil, e.ID), e.Holder) }

func decodeEntry(value []byte) Entry { return Entry{decodeID(value), decodeID(value[4:])} }

// Descriptor is a [*Database], [*Schema], [*Table], [*Type], [*Function] or
// [*Extension].
type Descriptor interface {
	// Common returns the part that all descriptors have.
	Common() *Object
	space() Space
}

func (o *Object) Common() *Object { return o }

func (*Database) space() Space  { return Databases }
func (*Schema) space() Space    { return Schemas }
func (*Table) space() Space     { return Relations }
func (*Type) space() Space      { return Types }
func (*Function) space() Space  { return Functions }
func (*Extension) space() Space { return Extensions }

// A descriptor is stored as this byte, its Space and its JSON. So the names of
// its fields are part of the format.
const descriptorFormat = 2

func encodeDescriptor(d Descriptor) []byte {
	text, err := json.Marshal(d)
	if err != nil {
		panic(err) // descriptors hold only plain data
	}
	return append([]byte{descriptorFormat, byte(d.space())}, text...)
}

func decodeDescriptor(value []byte) (Descriptor, error) {
	var d Descriptor
	if len(value) > 2 && value[0] >= 1 && value[0] <= descriptorFormat {
		switch Space(value[1]) {
		case Databases:
			d = new(Database)
		case Schemas:
			d = new(Schema)
		case Relations:
			d = new(Table)
		case Types:
			d = new(Type)
		case Functions:
			d = new(Function)
		case Extensions:
			d = new(Extension)
		}
	}
	if d == nil || unmarshalDescriptor(value[0], value[2:], d) != nil {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the catalog holds a descriptor of unknown format")
	}
	return d, nil
}

func unmarshalDescriptor(format byte, text []byte, d Descriptor) error {
	if format == 1 {
		return unmarshalFormat1(text, d)
	}
	return json.Unmarshal(text, d)
}

// rows is a set of a catalog's rows.
type rows map[rowName][]byte

// The implied rows stand in for stored ones. An empty value hides one.
var (
	impliedShared = rowsOf(&Database{Object: Object{
		ID: DefaultDatabase, Name: "postgres", Owner: Superuser, Comment: "default administrative connection database",
	}}, nil)
	impliedLocal = rowsOf(InitialSchema, nil)
)

// InitialSchema is the schema that each database starts with.
var InitialSchema = &Schema{Object: Object{
	ID: PublicSchema, Name: "public", Owner: DatabaseOwner, Comment: "standard public schema",
	Grants: []Grant{{Role: DatabaseOwner, Privilege: "USAGE"}, {Role: DatabaseOwner, Privilege: "CREATE"}, {Privilege: "USAGE"}},
}}

func implied(database ID) rows {
	if database == sharedDatabase {
		return impliedShared
	}
	return impliedLocal
}

// store reads the rows of one database's catalog.
type store struct {
	reader   *txn.Reader
	database ID
	tracker  *tracker // or nil
}

// get returns a row, whose value is empty if there is none.
func (s store) get(name rowName) (txn.Row, error) {
	row, found, err := s.reader.Get(name.key(s.database))
	if !found {
		row = txn.Row{Value: implied(s.database)[name]}
	}
	s.tracker.noteRow(name, row)
	return row, err
}

// rows returns the rows that start with prefix, also the empty ones that hide implied rows.
func (s store) rows(prefix rowName) (rows, error) {
	found := make(rows)
	for name, value := range implied(s.database) {
		if strings.HasPrefix(string(name), string(prefix)) {
			found[name] = value
		}
	}
	it := s.reader.Scan(prefix.key(s.database), PrefixEnd(prefix.key(s.database)), false)
	defer it.Close()
	for it.Next() {
		found[rowName(it.Key()[SpanPrefixBytes:])] = bytes.Clone(it.Row().Value)
	}
	return found, it.Err()
}

// scan returns the values of the rows that start with prefix, in order.
func (s store) scan(prefix rowName) ([][]byte, error) {
	found, err := s.rows(prefix)
	var values [][]byte
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if len(found[name]) > 0 {
			values = append(values, found[name])
		}
	}
	s.tracker.noteScan(prefix, values)
	return values, err
}

// descriptor reads a descriptor as it is stored, or returns nil.
func (s store) descriptor(id ID) (Descriptor, error) {
	row, err := s.get(objectRow(id))
	if err != nil || len(row.Value) == 0 {
		return nil, err
	}
	d, err := decodeDescriptor(row.Value)
	if t, ok := d.(*Table); ok {
		t.revision = row.Revision
	}
	return d, err
}

// entry returns what a name stands for, which is zero for nothing.
func (s store) entry(name rowName) (Entry, error) {
	row, err := s.get(name)
	if err != nil || len(row.Value) == 0 {
		return Entry{}, err
	}
	return decodeEntry(row.Value), nil
}

func (s store) entries(prefix rowName) ([]Entry, error) {
	values, err := s.scan(prefix)
	entries := make([]Entry, len(values))
	for i, value := range values {
		entries[i] = decodeEntry(value)
	}
	return entries, err
}

// rowsOf returns all the rows that stand for a descriptor, given the
// descriptors that it depends on.
func rowsOf(d Descriptor, uses []ID) rows {
	all := rowsBeside(d, uses)
	all[objectRow(d.Common().ID)] = encodeDescriptor(d)
	return all
}

// rowsBeside is rowsOf without the descriptor's own row.
func rowsBeside(d Descriptor, uses []ID) rows {
	o := d.Common()
	all := rows{}
	name := func(space Space, name string, id ID) { all[nameRow(o.Schema, space, name)] = Entry{id, o.ID}.encode() }
	part := func(id ID) { all[partRow(id)] = Entry{id, o.ID}.encode() }
	constraint := func(name string) { all[constraintsNamed(o.Schema, name).and(o.ID)] = Entry{o.ID, o.ID}.encode() }
	switch d := d.(type) {
	case *Table:
		name(Relations, o.Name, o.ID)
		if d.RowType != 0 {
			name(Types, o.Name, d.RowType)
			part(d.RowType)
			part(d.RowType + 1)
		}
		for _, x := range d.Indexes {
			name(Relations, x.Name, x.ID)
			part(x.ID)
		}
		for _, k := range d.Constraints() {
			part(k.ID)
			constraint(k.Name)
		}
		for _, trigger := range d.Triggers {
			part(trigger.ID)
		}
		if d.Partition != nil {
			for _, bound := range d.Partition.rowNames() {
				all[bound] = Entry{o.ID, o.ID}.encode()
			}
		}
	case *Type:
		name(Types, o.Name, o.ID)
		part(o.ID + 1)
		for _, check := range d.Checks {
			part(check.ID)
			constraint(check.Name)
		}
		if d.NotNull {
			constraint(d.NotNullName)
		}
	case *Function:
		name(Functions, d.Signature(), o.ID)
	default:
		name(d.space(), o.Name, o.ID)
	}
	for _, used := range uses {
		all[usersOf(used).and(o.ID)] = Entry{o.ID, o.ID}.encode()
	}
	return all
}
