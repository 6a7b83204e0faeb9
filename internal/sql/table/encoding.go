package table

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// The first byte of a stored row says whether any of its values are out of line: see large.go.
const (
	plainFormat          = 1
	formatWithReferences = 2
)

// movesBit marks the span that goes with a table's own and tells, for each row
// key that an UPDATE has left, where the row went.
const movesBit = 1 << 31

// movedToOtherPartition stands there in the place of a key, for a row that has left the table.
var movedToOtherPartition = []byte{0}

func appendValues(dst []byte, row []types.Value) []byte {
	for _, v := range row {
		dst = types.AppendValue(dst, v)
	}
	return dst
}

func corrupt(format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, format, args...)
}

// A decoder has a field for each stored value, up to the last that is wanted.
type decoder []field

type field struct {
	column *catalog.Column // nil for a value to skip
	slot   int
}

// newDecoder returns a decoder for the needed slots among the stored ones.
func newDecoder(t *catalog.Table, stored, needed []int) decoder {
	return newMappedDecoder(t, stored, needed, needed)
}

// newMappedDecoder is newDecoder for rows of another layout: needed[i] is decoded into places[i].
// A needed slot of -1 is left out.
func newMappedDecoder(t *catalog.Table, stored, needed, places []int) decoder {
	fields := make([]field, len(t.Columns))
	for i, slot := range needed {
		if slot >= 0 && !t.Columns[slot].Dropped {
			fields[slot] = field{t.Columns[slot], places[i]}
		}
	}
	d := make(decoder, len(stored))
	length := 0
	for i, slot := range stored {
		d[i] = fields[slot]
		if d[i].column != nil {
			length = i + 1
		}
	}
	return d[:length]
}

// RowDecoder decodes all slots of a stored row, which r has read.
type RowDecoder func(env types.Env, r *txn.Reader, stored []byte, row []types.Value) error

// NewRowDecoder returns a decoder for the rows of t.
func NewRowDecoder(t *catalog.Table) RowDecoder {
	d := newDecoder(t, t.AllSlots(), t.AllSlots())
	return func(env types.Env, r *txn.Reader, stored []byte, row []types.Value) error {
		l := loader{t, r, env.Reserve, d.rowMemory(stored)}
		if err := env.Reserve(l.held); err != nil {
			return err
		}
		if err := d.row(stored, row); err != nil {
			return err
		}
		return l.loadDecoded(d, row)
	}
}

// rowMemory returns what a stored row takes with its decoded values.
func (d decoder) rowMemory(stored []byte) int {
	return len(stored) + d.memory(stored[min(len(stored), 1):])
}

// smallRowBytes returns the size below which a stored row of t needs no reservation. A row that is older than some
// columns gets their values as it is decoded.
func smallRowBytes(t *catalog.Table) int {
	bytes := types.LargeBytes
	for _, c := range t.Columns {
		bytes -= len(c.Missing)
	}
	return bytes
}

// row leaves references as they are.
func (d decoder) row(value []byte, row []types.Value) error {
	if len(value) == 0 || value[0] != plainFormat && value[0] != formatWithReferences {
		return corrupt("a stored row is of unknown format")
	}
	return d.values(value[1:], row)
}

func (d decoder) values(src []byte, row []types.Value) (err error) {
	for _, f := range d {
		switch {
		case f.column == nil:
			if len(src) > 0 {
				src, err = types.SkipValue(src)
			}
		case len(src) > 0:
			row[f.slot], src, err = types.DecodeValue(f.column.Type, src)
		case f.column.Missing != nil:
			row[f.slot], _, err = types.DecodeValue(f.column.Type, f.column.Missing)
		default:
			row[f.slot] = types.Null
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// memory returns what the wanted ones of some stored values take once they are decoded.
func (d decoder) memory(src []byte) (bytes int) {
	for _, f := range d {
		if len(src) == 0 {
			if f.column != nil && f.column.Missing != nil {
				bytes += types.DecodeMemory(f.column.Missing)
			}
			continue
		}
		rest, err := types.SkipValue(src)
		if err != nil {
			break
		}
		if f.column != nil {
			bytes += types.DecodeMemory(src[:len(src)-len(rest)])
		}
		src = rest
	}
	return bytes
}

// Span returns the range of keys in one of a table's spans.
func Span(t *catalog.Table, storage catalog.ID) (start, end []byte) {
	return catalog.AppendSpan(nil, t.Database, storage), catalog.AppendSpan(nil, t.Database, storage+1)
}

// moveKey returns the key that tells where the row at key went.
func moveKey(t *catalog.Table, key []byte) []byte {
	return append(catalog.AppendSpan(nil, t.Database, t.Storage|movesBit), key[catalog.SpanPrefixBytes:]...)
}

// arena makes the copies that a transaction keeps, many to an allocation.
type arena struct {
	free  []byte
	chunk int
}

const (
	minChunkBytes = 512
	maxChunkBytes = 64 << 10
)

func (a *arena) copy(b []byte) []byte {
	if len(b) > len(a.free) {
		if len(b) > maxChunkBytes/8 {
			return slices.Clone(b)
		}
		a.chunk = min(max(2*a.chunk, minChunkBytes), maxChunkBytes)
		a.free = make([]byte, max(a.chunk, len(b)))
	}
	copied := a.free[:len(b):len(b)]
	a.free = a.free[copy(copied, b):]
	return copied
}
