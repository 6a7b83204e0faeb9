package table

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// LateDecoder returns a function that decodes more slots of the current row, so
// that a reader can first see whether it wants the row at all. It serves only scans
// of a table's own rows, without partitions and without equal keys.
func (s *Scanner) LateDecoder(slots []int) func(row []types.Value) error {
	d := newDecoder(s.table, allSlots(s.table), slots)
	return func(row []types.Value) error { return d.row(s.iterator.Row().Value, row) }
}

// RowDecoder returns a function that decodes all slots of a stored row of t.
func RowDecoder(t *catalog.Table) func(stored []byte, row []types.Value) error {
	return newDecoder(t, allSlots(t), allSlots(t)).row
}
