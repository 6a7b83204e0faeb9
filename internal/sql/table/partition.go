package table

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// A partitioned table passes each row to the partition that takes it, and is
// read by merging its partitions.

// fromMember copies a partition's row to its parent's, which may be nil.
func fromMember(m *catalog.Member, own, row []types.Value) {
	for slot, from := range m.Slots {
		if from >= 0 && row != nil {
			row[slot] = own[from]
		}
	}
}

// memberFor returns the partition that takes a row.
func (w *Writer) memberFor(row []types.Value) (*catalog.Member, error) {
	keys := w.table.Partitioning.Keys
	values := pick(row, keys)
	for _, m := range w.table.Partitions() {
		if m.Table.Partition.Takes(values) {
			return m, nil
		}
	}
	e := w.violation(sqlerr.CheckViolation, "", `no partition of relation "%s" found for row`, w.table.Name)
	if w.discloses(keys) {
		e = e.WithDetail("Partition key of the failing row contains %s.", strings.Replace(w.describeKey(w.keysOf(keys), values), ")=(", ") = (", 1))
	}
	return nil, e
}

// memberAt returns the partition that holds the row at key, itself or in one of its own, or nil.
func memberAt(t *catalog.Table, key []byte) *catalog.Member {
	for _, m := range t.Partitions() {
		if bytes.HasPrefix(key, catalog.AppendSpan(make([]byte, 0, catalog.SpanPrefixBytes), t.Database, m.Table.Storage)) || memberAt(m.Table, key) != nil {
			return m
		}
	}
	return nil
}

// holderOf returns the table that stores the row at key: t, or one below it.
func holderOf(t *catalog.Table, key []byte) *catalog.Table {
	for t.Partitioning != nil {
		t = memberAt(t, key).Table
	}
	return t
}

// findPlaces notes the bounds of the table and of those above it, each over the table's own slots.
func (w *Writer) findPlaces() error {
	for t := w.table; t.Partition != nil; {
		place := *t.Partition
		place.Keys = nil
		for _, name := range t.ColumnNames(t.Partition.Keys) {
			place.Keys = append(place.Keys, w.table.Slot(name))
		}
		w.places = append(w.places, place)
		c, err := w.session.latestCatalog()
		if err != nil {
			return err
		}
		if t, err = c.TableByID(place.Parent); t == nil {
			return cmp.Or(err, ErrStale)
		}
	}
	return nil
}

// inPlace reports whether a row may be in the table, should that be a partition.
func (w *Writer) inPlace(row []types.Value) bool {
	return !slices.ContainsFunc(w.places, func(p catalog.Partition) bool { return !p.Takes(pick(row, p.Keys)) })
}

func (s *Session) lockInMember(ctx context.Context, t *catalog.Table, snapshot *txn.Reader, key []byte,
	mode lockmgr.Mode, wait lockmgr.WaitPolicy, row []types.Value,
) ([]byte, RowState, error) {
	m := memberAt(t, key)
	if err := s.LockTable(ctx, m.Table, lockmgr.RowShare, lockmgr.Wait); err != nil {
		return nil, Gone, err
	}
	own := make([]types.Value, len(m.Table.Columns))
	key, state, err := s.LockRow(ctx, m.Table, snapshot, key, mode, wait, own)
	if state != Gone {
		fromMember(m, own, row)
	}
	return key, state, err
}

// memberScan is one partition's part in a scan of its parent.
type memberScan struct {
	*Scanner
	member *catalog.Member
	row    []types.Value
	// due is set while row has yet to be read, and ended once there is none.
	due, ended bool
}

// merger reads the partitions of a table together, in the order of an index.
type merger struct {
	scans   []memberScan
	needed  []int
	reverse bool
	// keys gives the place of each partition key among the index's keys, or -1.
	keys []int
}

func newMerger(t *catalog.Table, index *catalog.Index, needed []int) *merger {
	g := &merger{needed: slices.DeleteFunc(slices.Clone(needed), func(slot int) bool { return t.Columns[slot].Dropped })}
	for _, m := range t.Partitions() {
		var own *catalog.Index
		if index != nil && !index.Building {
			own = m.Table.IndexUnder(index.ID)
		}
		slots := make([]int, len(g.needed))
		for i, slot := range g.needed {
			slots[i] = m.Slots[slot]
		}
		g.scans = append(g.scans, memberScan{Scanner: NewScanner(m.Table, own, slots), member: m, row: make([]types.Value, len(m.Table.Columns))})
	}
	for _, slot := range t.Partitioning.Keys {
		g.keys = append(g.keys, -1)
		if index != nil {
			g.keys[len(g.keys)-1] = slices.Index(index.KeySlots(), slot)
		}
	}
	return g
}

// open leaves out the partitions that cannot hold the equal keys.
func (g *merger) open(r *txn.Reader, equal []types.Value, low, high Bound, reverse bool) {
	g.reverse = reverse
	known := slices.Min(g.keys) >= 0 && slices.Max(g.keys) < len(equal)
	for i := range g.scans {
		s := &g.scans[i]
		if s.due, s.ended = true, known && !s.member.Table.Partition.Takes(pick(equal, g.keys)); !s.ended {
			s.Open(r, equal, low, high, reverse)
		}
	}
}

// next fills row from the partition whose turn it is, and returns its scanner, or nil.
func (g *merger) next(row []types.Value) (*Scanner, error) {
	var first *memberScan
	for i := range g.scans {
		s := &g.scans[i]
		if s.due && !s.ended {
			more, err := s.Next(s.row)
			s.due, s.ended = false, !more
			if err != nil {
				return nil, err
			}
		}
		if !s.ended && (first == nil || bytes.Compare(s.position, first.position) < 0 != g.reverse) {
			first = s
		}
	}
	if first == nil {
		return nil, nil
	}
	first.due = true
	for _, slot := range g.needed {
		row[slot] = first.row[first.member.Slots[slot]]
	}
	return first.Scanner, nil
}

func (g *merger) close() {
	for i := range g.scans {
		g.scans[i].Close()
		g.scans[i].ended = true
	}
}
