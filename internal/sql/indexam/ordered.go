package indexam

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// ordered keeps one entry for each row, sorted by the index's keys. The entry's key ends with the
// row's key, unless the index's keys alone are unique.
//
// Its index is nil for the rows of a table that has no primary key, which are stored by hidden ids.
type ordered struct{ target }

func (o ordered) clustered() bool { return o.index == nil || o.index.Clustered }

func (o ordered) Capabilities() Capabilities {
	return Capabilities{ScanName: "Index Scan", Named: true, KeyLookup: true, Covering: !o.clustered(), YieldsRows: o.clustered()}
}

// AppendKeys appends the span of an ordered index, and values for its leading keys.
func AppendKeys(dst []byte, t *catalog.Table, x *catalog.Index, values []types.Value) []byte {
	dst = catalog.AppendSpan(dst, t.Database, x.Storage)
	start := len(dst)
	for i, v := range values {
		dst = types.AppendKey(dst, v, x.Keys[i].Order())
	}
	if x.Digested && len(dst)-start > undigestedBytes {
		digest := sha256.Sum256(dst[start:])
		return append(dst[:start+undigestedBytes], digest[:]...)
	}
	return dst
}

// undigestedBytes of a long key are kept in front of its digest. No key is a prefix of another, so those
// tell it from all short keys. The digest is strong enough to tell it from all long ones.
const undigestedBytes = 64

// MustBeUnique reports whether an index allows one row at most with these keys.
func MustBeUnique(x *catalog.Index, values []types.Value) bool {
	return x.Unique && len(values) == len(x.Keys) && (x.NullsNotDistinct || !slices.ContainsFunc(values, types.Value.IsNull))
}

// IsWholeKey reports whether these keys are all of an entry's key. They never are in a deferrable
// index, which must be able to hold duplicates for a while.
func IsWholeKey(x *catalog.Index, values []types.Value) bool {
	return !x.Deferrable && MustBeUnique(x, values)
}

func (o ordered) AddEntries(list *Entries, row Row) {
	suffix := row.Key[catalog.SpanPrefixBytes:]
	e := Entry{Unique: IsWholeKey(o.index, row.Keys)}
	key := AppendKeys(list.buffer, o.table, o.index, row.Keys)
	if !e.Unique {
		key = append(key, suffix...)
	}
	e.Key = list.take(key)

	value := binary.AppendUvarint(list.buffer, uint64(len(suffix)))
	value = append(value, suffix...)
	for _, slot := range o.index.Covered {
		value = types.AppendValue(value, row.Values[slot])
	}
	e.Value = list.take(value)
	list.List = append(list.List, e)
}

func (ordered) KeyMemory(key types.Value) int { return (1 + types.BufferCopies) * key.Size() }

// SplitEntry returns the row key in the value of an ordered index's entry, less its span, and the
// covered values.
func SplitEntry(value []byte) (rowKey, covered []byte, err error) {
	size, width := binary.Uvarint(value)
	if width <= 0 || size > uint64(len(value)-width) {
		return nil, nil, sqlerr.New(sqlerr.IndexCorrupted, "an index entry is malformed")
	}
	return value[width:][:size], value[width+int(size):], nil
}

func (o ordered) Path(clauses []Clause) (Path, bool) {
	path := keyPrefixPath(o.index, clauses)
	if o.index.Digested {
		path.Range = nil
	}
	return path, true
}

// keyPrefixPath takes the best point for key after key, and then all that limits the next key.
func keyPrefixPath(x *catalog.Index, clauses []Clause) Path {
	var path Path
	for key := range x.Keys {
		best := -1
		for i, c := range clauses {
			if c.Key == key && c.Test.IsPoint() && (best < 0 || c.Test < clauses[best].Test) {
				best = i
			}
		}
		if best < 0 {
			break
		}
		path.Points = append(path.Points, best)
	}
	for i, c := range clauses {
		if c.Key == len(path.Points) && (c.Test == Above || c.Test == Below || c.Test == Prefix) {
			path.Range = append(path.Range, i)
		}
	}
	return path
}

func (o ordered) Order() []*catalog.Index {
	if o.index.Digested {
		return nil
	}
	if primary := o.table.ClusteredIndex(); primary != nil && !o.index.Unique {
		return []*catalog.Index{o.index, primary}
	}
	return []*catalog.Index{o.index}
}

func (o ordered) Check(ctx context.Context, r *txn.Reader, rows RowDecoder, findMissing bool) error {
	c := checker{target: o.target, ctx: ctx, reader: r, rows: rows, method: o}
	if o.clustered() {
		return c.checkRowKeys()
	}
	return c.check(findMissing, func(_, value []byte) ([]byte, error) {
		rowKey, _, err := SplitEntry(value)
		return rowKey, err
	})
}

func (o ordered) NewCursor() Cursor { return &orderedCursor{target: o.target, onRows: o.clustered()} }

// orderedCursor reads one key, or one range of keys.
type orderedCursor struct {
	target
	onRows bool // what it reads are rows, and not entries that point at rows

	reader     *txn.Reader
	start, end []byte
	iterator   *txn.Iterator
	oneKey     bool // start is the only key to read, and has not been read yet
	rowKey     []byte
}

func (c *orderedCursor) Open(_ context.Context, r *txn.Reader, search *Search) {
	c.Close()
	c.reader = r
	if c.index == nil {
		c.start = c.appendRowKey(c.start[:0], nil)
	} else {
		c.start = AppendKeys(c.start[:0], c.table, c.index, search.Equal)
		c.oneKey = IsWholeKey(c.index, search.Equal)
	}
	if c.oneKey {
		return
	}
	c.end = append(c.end[:0], c.start...)
	if search.Range.Bounded() {
		c.narrow(c.index.Keys[len(search.Equal)].Order(), search.Range)
	} else {
		c.end = catalog.PrefixEnd(c.end)
	}
	switch {
	case bytes.Compare(c.start, c.end) >= 0:
	case search.ReadsAhead:
		c.iterator = r.ScanAhead(c.start, c.end)
	default:
		c.iterator = r.Scan(c.start, c.end, search.Reverse)
	}
}

// narrow extends start and end, which are equal, so that only an interval of the next key lies between them.
func (c *orderedCursor) narrow(order types.Order, interval catalog.Interval) {
	first, last := interval.Low, interval.High
	if order.Desc {
		first, last = last, first
	}
	if !first.Set {
		c.start = append(c.start, types.KeyNullFirst+1)
	} else {
		c.start = types.AppendKey(c.start, first.Value, order)
		if !first.Inclusive {
			c.start = catalog.PrefixEnd(c.start)
		}
	}
	if !last.Set {
		c.end = append(c.end, types.KeyNullLast)
	} else {
		c.end = types.AppendKey(c.end, last.Value, order)
		if last.Inclusive {
			c.end = catalog.PrefixEnd(c.end)
		}
	}
}

func (c *orderedCursor) Next(m *Match) (bool, error) {
	switch {
	case c.iterator != nil:
		if !c.iterator.Next() {
			err := c.iterator.Err()
			c.Close()
			return false, err
		}
		m.RowKey = c.iterator.Key()
		m.Row = c.iterator.Row().Value
	case c.oneKey:
		c.oneKey = false
		stored, found, err := c.reader.Get(c.start)
		if !found {
			return false, err
		}
		m.RowKey = c.start
		m.Row = stored.Value
	default:
		return false, nil
	}
	if c.onRows {
		return true, nil
	}
	suffix, covered, err := SplitEntry(m.Row)
	c.rowKey = c.appendRowKey(c.rowKey[:0], suffix)
	*m = Match{RowKey: c.rowKey, Covered: covered}
	return err == nil, err
}

func (c *orderedCursor) Close() {
	if c.iterator != nil {
		c.iterator.Close()
	}
	c.reader = nil
	c.iterator = nil
	c.oneKey = false
}
