// Package indexam holds the access methods of indexes.
//
// All that depends on how an index is built stands behind [Method]: which entries a row has in it,
// which conditions and which order it can serve, how to scan it, and whether it agrees with the
// rows. The writer, the planner and the executor ask the method, and never test an index's kind.
//
// There are two ways to store an index, each in a span of its own:
//
//	ordered    span, keys [, row key]                  ->  row key, covered values
//	inverted   span, number of the key, term, row key  ->  format
//
// A clustered index has no entries: the table's rows are stored under its keys. What CREATE INDEX
// names after USING is a [Kind], which says which definitions PostgreSQL accepts, and which of the
// two methods keeps them. So hash is ordered, by a digest if a key is long, and gin is inverted.
//
// Invariants:
//
//   - The entries of a row depend on that row alone, and no two rows share one. So a writer needs no
//     lock but the row's, except to claim a unique key.
//   - A scan finds every row that meets the clauses of its path. It finds no others, unless the path
//     is lossy.
//
// The package takes no locks, evaluates no expressions and decodes no rows. Package table does that.
package indexam

import (
	"context"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// Method is the access method of one index.
type Method interface {
	// Capabilities tells what the index can do.
	Capabilities() Capabilities
	// AddEntries adds the entries of a row to a list, in the order of their keys.
	AddEntries(list *Entries, row Row)
	// KeyMemory returns what a value takes as a key, with the entries that are made of it.
	KeyMemory(key types.Value) int
	// Path picks the clauses that narrow a scan. It reports false if no scan can be made with them.
	Path(clauses []Clause) (Path, bool)
	// Order returns the indexes by whose keys, one index after the other, a scan is sorted. It is
	// nil if the rows come in no useful order.
	Order() []*catalog.Index
	// NewCursor returns what scans the index.
	NewCursor() Cursor
	// Check returns an error for the first entry that disagrees with the rows. With findMissing it
	// also looks for rows that lack an entry.
	Check(ctx context.Context, r *txn.Reader, rows RowDecoder, findMissing bool) error
}

// Capabilities are what callers may ask of an index besides paths.
type Capabilities struct {
	// ScanName is what EXPLAIN calls a scan. Named is false if that has no index to name.
	ScanName string
	Named    bool
	// KeyLookup is set if it finds exactly the rows whose leading keys have given values, as the
	// checks of foreign keys need.
	KeyLookup bool
	// Covering is set if each entry holds the values of the index's Covered slots.
	Covering bool
	// YieldsRows is set if a scan meets whole rows, and need not fetch them one by one.
	YieldsRows bool
}

// For returns the access method of one of a table's indexes. A nil index stands for the table's
// rows, in the order in which they are stored.
func For(t *catalog.Table, x *catalog.Index) Method {
	on := target{t, x}
	switch {
	case x == nil:
		return ordered{target{t, t.ClusteredIndex()}}
	case x == ByAddress:
		return address{unstored{on}}
	case t.Kind == catalog.Virtual:
		return virtual{unstored{on}}
	case x.Storage == 0:
		return unstored{on}
	case x.Exclusion == nil && KindOf(x).inverted:
		return inverted{on}
	}
	return ordered{on}
}

// target is an index with its table.
type target struct {
	table *catalog.Table
	index *catalog.Index
}

// appendRowKey appends the whole key of a row, given the part of it that entries hold.
func (t target) appendRowKey(dst, suffix []byte) []byte {
	return append(catalog.AppendSpan(dst, t.table.Database, t.table.Storage), suffix...)
}

// Row is a row of a table, as an index sees it.
type Row struct {
	Key    []byte        // under which it is stored
	Values []types.Value // by slot
	Keys   []types.Value // the values of the index's keys
	// Task is polled while the row's entries are made. It may be nil.
	Task *cpu.Task
	// Reserve, unless it is nil, is told how many bytes of the entries will repeat Key, if there are many.
	Reserve func(bytes int) error
}

// Entry is one key of an index's span, and its value.
type Entry struct {
	Key, Value []byte
	// Unique is set if no other row may have an entry with this key.
	Unique bool
}

// MaxKeyBytes bounds the encoded keys of a new entry or row. The store keeps the first and the last key of
// each of its files in memory. PostgreSQL allows 2,704 bytes after compression, which is about a sixth.
const MaxKeyBytes = 16 << 10

// Keys returns the entry's key without the span, and without the key of its row.
func (e Entry) Keys(rowKey []byte) []byte {
	keys := e.Key[catalog.SpanPrefixBytes:]
	if e.Unique {
		return keys
	}
	return keys[:len(keys)-len(rowKey[catalog.SpanPrefixBytes:])]
}

// Entries is a list of entries with the memory for their bytes, so that it can be filled for row
// after row without allocating. The bytes are valid until the next Reset.
type Entries struct {
	List   []Entry
	buffer []byte
}

// Reset empties the list.
func (e *Entries) Reset() {
	const maxKeptBytes = 64 << 10
	if cap(e.buffer) > maxKeptBytes {
		*e = Entries{}
	}
	e.List = e.List[:0]
	e.buffer = e.buffer[:0]
}

// take returns what has been appended to e.buffer, given the result of the appending.
func (e *Entries) take(grown []byte) []byte {
	start := len(e.buffer)
	e.buffer = grown
	return grown[start:len(grown):len(grown)]
}

// Test is what a [Clause] asks of a key. Of the first four, an earlier one finds fewer rows.
type Test uint8

// The tests.
const (
	Equal    Test = iota // key = operand
	IsNull               // key IS NULL
	InArray              // key = ANY (operand)
	InQuery              // key IN (query)
	Above                // key > operand, or >=
	Below                // key < operand, or <=
	Prefix               // key starts with the fixed beginning of a pattern
	Operator             // any other operator, with the key on its left
)

// IsPoint reports whether the test gives the key one value, or each of a list.
func (t Test) IsPoint() bool { return t <= InQuery }

// Clause is a condition that tests one key of an index against what is known before a scan starts.
type Clause struct {
	Key      int
	Test     Test
	Strategy builtin.Strategy // of its operator, if that has one
}

// Path is a way to scan an index. It names clauses by their place in the list that was offered.
type Path struct {
	// Points has a clause for each of the leading keys, and Range those on the key after them.
	Points, Range []int
	Probes        []Probe
	// Lossy is set if the scan may find rows that fail its clauses, so that they must be tested again.
	Lossy bool
}

// Probe is a clause that an inverted index serves, with what turns its operand into terms.
type Probe struct {
	Clause int
	Query  builtin.TermQuerier
}

// Search is a path with values in the place of its clauses. The zero Search finds all rows.
type Search struct {
	Equal   []types.Value    // the leading keys; here NULL equals NULL
	Range   catalog.Interval // of the key after them
	Reverse bool
	// ReadsAhead is for a forward search whose caller has much to do with each row, and wants them all.
	ReadsAhead bool
	Terms      []KeyQuery
	// Fits comes with Terms, and tells whether so many bytes of row keys may be read into memory. If not,
	// that part of the query finds everything.
	Fits func(bytes int) bool
}

// KeyQuery asks for the rows that have certain terms in one key of an inverted index.
type KeyQuery struct {
	Key int
	builtin.TermQuery
}

// Cursor scans an index. It can be opened again and again.
type Cursor interface {
	// Open starts a scan, and ends any earlier one. It does not keep the search.
	Open(ctx context.Context, r *txn.Reader, search *Search)
	// Next fills in the next match, if there is one. That is valid until the following call.
	Next(m *Match) (bool, error)
	Close()
}

// Match is a row that a cursor has found.
type Match struct {
	RowKey []byte
	// Row is the stored row, or nil if the caller must fetch it. Covered then holds the encoded
	// values of the slots that the index covers.
	Row, Covered []byte
}
