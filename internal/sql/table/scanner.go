package table

import (
	"bytes"
	"context"
	"fmt"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// Bound is one end of a range of values. A range with a bound holds no NULL.
type Bound struct {
	Value          types.Value
	Set, Inclusive bool
}

// Scanner reads a table's rows in the order of an index. It can be opened again
// and again.
type Scanner struct {
	table     *catalog.Table
	index     *catalog.Index // nil for the order of hidden row ids
	secondary bool
	covered   bool // entries hold all that is needed
	decoder   decoder
	found     rowKeys // of the rows that a search of an inverted index may want
	merger    *merger // of a partitioned table, which needs none of the rest

	reader     *txn.Reader
	start, end []byte
	iterator   *txn.Iterator
	pointAhead bool   // start is the one key to read, and has not been read
	position   []byte // the current key in the index, less its span
	key        []byte
	keyBuffer  []byte
}

// NewScanner returns a scanner that decodes the needed slots. A nil index means
// the order in which the rows are stored.
func NewScanner(t *catalog.Table, index *catalog.Index, needed []int) *Scanner {
	if index == nil {
		index = t.ClusteredIndex()
	}
	if t.Partitioning != nil {
		return &Scanner{table: t, merger: newMerger(t, index, needed)}
	}
	s := &Scanner{table: t, index: index, secondary: index != nil && !index.Clustered}
	if s.covered = s.secondary && index.Covers(needed); s.covered {
		s.decoder = newDecoder(t, index.Covered, needed)
	} else {
		s.decoder = newDecoder(t, allSlots(t), needed)
	}
	return s
}

// Open starts on the rows whose first keys equal the given values, where NULL
// equals NULL, and whose next key lies between low and high.
func (s *Scanner) Open(r *txn.Reader, equal []types.Value, low, high Bound, reverse bool) {
	s.Close()
	if s.merger != nil {
		s.merger.open(r, equal, low, high, reverse)
		return
	}
	if s.index != nil && s.index.Inverted() {
		// Its entries are terms, so the search would find no row, and nobody would notice.
		panic(fmt.Sprintf("the inverted index %q is read as an ordered one", s.index.Name))
	}
	s.reader = r
	storage := s.table.Storage
	if s.secondary {
		storage = s.index.Storage
	}
	s.start = appendKeys(catalog.AppendSpan(s.start[:0], s.table.Database, storage), s.index, equal)
	if s.pointAhead = s.index != nil && indexam.IsWholeKey(s.index, equal); s.pointAhead {
		return
	}
	s.end = append(s.end[:0], s.start...)
	if !low.Set && !high.Set {
		s.end = catalog.PrefixEnd(s.end)
	} else if !s.narrow(s.index.Keys[len(equal)].Order(), low, high) {
		return
	}
	s.iterator = r.Scan(s.start, s.end, reverse)
}

// OpenAt starts on the one row with a key, given without its span.
func (s *Scanner) OpenAt(r *txn.Reader, key string) {
	s.Close()
	s.reader, s.pointAhead = r, true
	s.start = append(catalog.AppendSpan(s.start[:0], s.table.Database, s.table.Storage), key...)
}

// narrow extends start and end, which are equal, by the bounds. It reports
// whether any key can lie between them.
func (s *Scanner) narrow(order types.Order, low, high Bound) bool {
	if low.Set && low.Value.IsNull() || high.Set && high.Value.IsNull() {
		return false
	}
	if order.Desc {
		low, high = high, low
	}
	if !low.Set {
		s.start = append(s.start, types.KeyNullFirst+1)
	} else {
		s.start = types.AppendKey(s.start, low.Value, order)
		if !low.Inclusive {
			s.start = catalog.PrefixEnd(s.start)
		}
	}
	if !high.Set {
		s.end = append(s.end, types.KeyNullLast)
	} else {
		s.end = types.AppendKey(s.end, high.Value, order)
		if high.Inclusive {
			s.end = catalog.PrefixEnd(s.end)
		}
	}
	return bytes.Compare(s.start, s.end) < 0
}

// Next fills the needed slots of row from the next row, if there is one.
func (s *Scanner) Next(row []types.Value) (bool, error) {
	var value []byte
	switch {
	case s.iterator != nil:
		if !s.iterator.Next() {
			err := s.iterator.Err()
			s.Close()
			return false, err
		}
		s.key, value = s.iterator.Key(), s.iterator.Row().Value
	case s.pointAhead:
		s.pointAhead = false
		stored, found, err := s.reader.Get(s.start)
		if !found {
			return false, err
		}
		s.key, value = s.start, stored.Value
	case s.found != nil:
		return s.nextFound(row)
	case s.merger != nil:
		member, err := s.merger.next(row)
		if member != nil {
			s.key, s.position = member.key, member.position
		}
		return member != nil, err
	default:
		return false, nil
	}
	s.position = s.key[catalog.SpanPrefixBytes:]
	if s.secondary {
		return true, s.follow(value, row)
	}
	return true, s.decoder.row(value, row)
}

// follow fills row from an index entry, or from the row that it points at.
func (s *Scanner) follow(entry []byte, row []types.Value) error {
	rowKey, covered, err := indexam.SplitEntry(entry)
	if err != nil {
		return err
	}
	s.keyBuffer = append(catalog.AppendSpan(s.keyBuffer[:0], s.table.Database, s.table.Storage), rowKey...)
	s.key = s.keyBuffer
	if s.covered {
		return s.decoder.values(covered, row)
	}
	stored, found, err := s.reader.Get(s.key)
	if err != nil {
		return err
	}
	if !found {
		return corrupt(`index "%s" has an entry for a row that does not exist`, s.index.Name)
	}
	return s.decoder.row(stored.Value, row)
}

// Key returns the key of the current row, which is valid until the next call of Next.
func (s *Scanner) Key() []byte { return s.key }

// Close ends the scan.
func (s *Scanner) Close() {
	if s.iterator != nil {
		s.iterator.Close()
	} else if s.merger != nil {
		s.merger.close()
	}
	if s.found != nil {
		s.found.close()
	}
	s.iterator, s.found, s.pointAhead = nil, nil, false
}

// Each calls visit for each row whose first keys equal the given values. The
// row and the key are valid only during the call.
func (s *Scanner) Each(ctx context.Context, r *txn.Reader, equal []types.Value, visit func(key []byte, row []types.Value) error) error {
	const rowsPerPoll = 256
	row := make([]types.Value, len(s.table.Columns))
	s.Open(r, equal, Bound{}, Bound{}, false)
	defer s.Close()
	for n := 0; ; n++ {
		if n%rowsPerPoll == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if more, err := s.Next(row); !more || err != nil {
			return err
		}
		if err := visit(s.key, row); err != nil {
			return err
		}
	}
}
