package indexam

import (
	"bytes"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// inverted keeps an entry, called a posting, for each term of each key of a row. The postings of
// one term lie together, in the order of the table's rows.
type inverted struct{ target }

// maxTermBytes is where a term is cut off. That is one reason why every path is lossy.
const maxTermBytes = 128

// postingValue is the value of every posting: the number of its format.
var postingValue = []byte{1}

func (inverted) Capabilities() Capabilities {
	return Capabilities{ScanName: "Inverted Index Scan", Named: true}
}

// inverterOf returns what breaks the values of a key into terms.
func inverterOf(k catalog.IndexKey) *builtin.Inverter {
	return builtin.InverterFor(k.Type, k.OperatorClass)
}

func (v inverted) appendTerm(dst []byte, key int, term string) []byte {
	dst = append(catalog.AppendSpan(dst, v.table.Database, v.index.Storage), byte(key))
	return types.AppendKey(dst, types.NewText(term[:min(len(term), maxTermBytes)]), types.Order{})
}

// rowKeyOfPosting returns the key of the row that a posting stands for, less its span.
func rowKeyOfPosting(posting []byte) ([]byte, error) {
	return types.SkipKey(posting[min(len(posting), catalog.SpanPrefixBytes+1):], types.Order{})
}

func (v inverted) AddEntries(list *Entries, row Row) {
	first := len(list.List)
	for i, value := range row.Keys {
		if value.IsNull() {
			continue
		}
		terms := inverterOf(v.index.Keys[i]).Terms(row.Task, value)
		if row.Reserve != nil {
			sqlerr.Check(row.Reserve((len(list.List) + len(terms)) * len(row.Key)))
		}
		for _, term := range terms {
			row.Task.Poll()
			key := append(v.appendTerm(list.buffer, i, term), row.Key[catalog.SpanPrefixBytes:]...)
			list.List = append(list.List, Entry{Key: list.take(key), Value: postingValue})
		}
	}
	added := list.List[first:]
	cpu.Sort(row.Task, added, func(a, b Entry) int { return bytes.Compare(a.Key, b.Key) })
	added = slices.CompactFunc(added, func(a, b Entry) bool { return bytes.Equal(a.Key, b.Key) })
	list.List = list.List[:first+len(added)]
}

func (v inverted) Path(clauses []Clause) (Path, bool) {
	path := Path{Lossy: true}
	for i, c := range clauses {
		if query := inverterOf(v.index.Keys[c.Key]).Queries[c.Strategy]; query != nil {
			path.Probes = append(path.Probes, Probe{i, query})
		}
	}
	return path, path.Probes != nil
}

func (inverted) KeyMemory(key types.Value) int { return builtin.TermsMemory(key) }

func (inverted) Order() []*catalog.Index { return nil }

// Check always looks for missing postings. Counting them on the way spares it the other direction,
// which would compute all the terms of a row for each one of them.
func (v inverted) Check(ctx context.Context, r *txn.Reader, rows RowDecoder, _ bool) error {
	c := checker{target: v.target, ctx: ctx, reader: r, rows: rows, method: v}
	return c.check(true, func(key, _ []byte) ([]byte, error) { return rowKeyOfPosting(key) })
}

func (v inverted) NewCursor() Cursor {
	return &invertedCursor{inverted: v, allRows: For(v.table, nil).NewCursor()}
}

// invertedCursor finds the rows that may meet all the queries of a search, in the order in which
// they are stored.
type invertedCursor struct {
	inverted
	// found is nil if the queries rule out no row. allRows is then open in its place.
	found   rowKeys
	allRows Cursor
	err     error // of Open

	next   []byte // the least key, less its span, that the next row can have
	rowKey []byte
}

func (c *invertedCursor) Open(ctx context.Context, r *txn.Reader, search *Search) {
	c.Close()
	compiler := &termSearch{inverted: c.inverted, ctx: ctx, reader: r, fits: search.Fits}
	var all allOf
	for _, q := range search.Terms {
		compiler.key = q.Key
		all = all.with(compiler.compile(q.TermQuery))
	}
	c.next = c.next[:0]
	c.err = compiler.err
	if all == nil {
		c.allRows.Open(ctx, r, &Search{})
	} else {
		c.found = all
	}
}

func (c *invertedCursor) Next(m *Match) (bool, error) {
	if c.err != nil {
		return false, c.err
	}
	if c.found == nil {
		return c.allRows.Next(m)
	}
	suffix, err := c.found.seek(c.next)
	if suffix == nil {
		c.Close()
		return false, err
	}
	c.rowKey = c.appendRowKey(c.rowKey[:0], suffix)
	c.next = append(append(c.next[:0], c.rowKey[catalog.SpanPrefixBytes:]...), 0)
	*m = Match{RowKey: c.rowKey}
	return true, nil
}

func (c *invertedCursor) Close() {
	c.allRows.Close()
	if c.found != nil {
		c.found.close()
	}
	c.found = nil
	c.err = nil
}
