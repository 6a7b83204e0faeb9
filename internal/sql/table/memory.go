package table

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// Env is the session as far as values are concerned.
type Env interface {
	types.Env
	// Context is that of the running statement.
	Context() context.Context
}

// rowPart is one of the forms that a row has while it is being changed.
type rowPart uint8

const (
	decodedRow rowPart = iota
	computedColumns
	indexKeys
	encodedRow
	rowPartCount
)

// rowMemory pays for the row that a statement is changing. A part does not shrink for the next row.
type rowMemory struct {
	parts  [rowPartCount]memory.Reservation
	loaded *index // see reserveKeys
	// plainKey is the key of the row if it has no references, which spares its writer a second look.
	plainKey []byte
	// encoded holds the latest small rows: see encodeSmall.
	encoded []byte
}

func (m *rowMemory) free() {
	for part := range m.parts {
		m.parts[part].Free()
	}
	m.loaded.unload()
	m.loaded = nil
	m.plainKey = nil
	m.encoded = nil
}

// reserve is called before a part of a row comes to take so many bytes.
func (s *Session) reserve(part rowPart, bytes int) error {
	held := &s.statement.row.parts[part]
	if bytes < types.LargeBytes || bytes <= held.Bytes() {
		return nil
	}
	if held.Bytes() == 0 {
		*held = s.Memory.Reserve("a row of a table")
	}
	return held.Resize(s.Env.Context(), bytes)
}

// decode fills row from a stored one that r has read. Of its large values, it loads those in the needed slots
// and those of keys.
func (w *Writer) decode(r *txn.Reader, stored []byte, needed []int, row []types.Value) error {
	if len(stored) >= w.smallRowBytes {
		if err := w.session.reserve(decodedRow, w.decoder.rowMemory(stored)); err != nil {
			return err
		}
	}
	if err := w.decoder.row(stored, row); err != nil || !hasReferences(stored) {
		return err
	}
	return w.load(r, append(keyColumns(w.table), needed...), row, nil)
}

// decodeLocked is decode for the newest version of a row that the statement may go on to change. It keeps key.
func (w *Writer) decodeLocked(key, stored []byte, needed []int, row []types.Value) error {
	s := w.session
	s.statement.row.plainKey = key
	if hasReferences(stored) {
		s.statement.row.plainKey = nil
	}
	return w.decode(s.Txn.Latest(), stored, needed, row)
}

// encode stores the large values of a row, and returns its stored form, which may be put or batched.
// kept is as for separate.
func (w *Writer) encode(ctx context.Context, row, kept []types.Value) (stored []byte, err error) {
	format := byte(plainFormat)
	bytes := rowBytes(row)
	if bytes >= minOutOfLineBytes || kept != nil || slices.ContainsFunc(row, types.Value.IsReference) {
		row, err = w.large.separate(ctx, row, kept)
		if err != nil {
			return nil, err
		}
		bytes = rowBytes(row)
		if slices.ContainsFunc(row, types.Value.IsReference) {
			format = formatWithReferences
		}
	}
	if bytes <= txn.MaxCopiedBytes {
		return w.session.statement.row.encodeSmall(format, row, bytes, len(w.session.batch.entries) > 0), nil
	}
	stored, err = w.session.encodeValues([]byte{format}, row, bytes)
	return w.session.keep(stored), err
}

// encodeSmall encodes a row whose Size is so many bytes. The transaction will copy it, so once no batch has it
// the statement uses its memory again.
func (m *rowMemory) encodeSmall(format byte, row []types.Value, bytes int, anyBatched bool) []byte {
	buffer := m.encoded
	if !anyBatched {
		buffer = buffer[:0]
	}
	if len(buffer)+bytes > cap(buffer) {
		buffer = make([]byte, 0, max(bytes, min(2*cap(buffer), maxBatchBytes+txn.MaxCopiedBytes)))
	}
	start := len(buffer)
	buffer = appendValues(append(buffer, format), row)
	m.encoded = buffer
	stored := slices.Clip(buffer[start:])
	if len(stored) > txn.MaxCopiedBytes { // Size is only an estimate.
		return slices.Clone(stored)
	}
	return stored
}

// encodeValues returns a prefix and the stored forms of values whose Size is so many bytes. The result
// may be in the session's buffer.
func (s *Session) encodeValues(prefix []byte, values []types.Value, bytes int) (encoded []byte, err error) {
	switch {
	case bytes <= maxChunkBytes:
		encoded = s.buffer[:0]
	case slices.ContainsFunc(values, types.Value.IsContainer): // Its size says little of its stored form.
		err = s.reserve(encodedRow, types.BufferCopies*bytes)
	default:
		err = s.reserve(encodedRow, bytes)
		if err == nil {
			encoded = make([]byte, 0, bytes)
		}
	}
	if err != nil {
		return nil, err
	}
	return appendValues(append(encoded, prefix...), values), nil
}

// put hands an entry to the transaction, which pays for it from then on.
func (s *Session) put(e entry) error {
	s.statement.row.parts[encodedRow].Free()
	return s.Txn.Put(e.key, e.value)
}

// newScanner is NewScanner for rows that the running statement pays for.
func (s *Session) newScanner(t *catalog.Table, index *catalog.Index, needed []int) *Scanner {
	scanner := NewScanner(t, index, needed)
	scanner.Reserve = func(bytes int) error { return s.reserve(decodedRow, bytes) }
	return scanner
}

// Computed says how to compute one slot of a row.
type Computed struct {
	Slot int
	Eval Eval
}

// Compute sets some slots of a row from another, which may be the same.
func (s *Session) Compute(ctx context.Context, slots []Computed, from, to []types.Value) (err error) {
	bytes := 0
	for _, c := range slots {
		to[c.Slot], err = c.Eval(ctx, from)
		if err != nil {
			return err
		}
		bytes += to[c.Slot].Size()
		if err := s.reserve(computedColumns, bytes); err != nil {
			return err
		}
	}
	return nil
}

// reserveKeys is called as an index loads a row, with what its keys and entries will take. Writers outlive
// statements, so only the latest index with large ones keeps them, and only until the statement ends.
func (s *Session) reserveKeys(x *index, bytes int) error {
	const largeBytes = 16 << 10
	if bytes < largeBytes {
		return nil
	}
	if row := &s.statement.row; row.loaded != x {
		row.loaded.unload()
		row.loaded = x
	}
	return s.reserve(indexKeys, bytes)
}

// Tidy is called between a client's requests. The session keeps many writers only while memory is plentiful.
func (s *Session) Tidy() {
	if !s.writersMemory.Renew() {
		s.forgetWriters()
	}
}

func (s *Session) forgetWriters() {
	s.writers = make(map[*catalog.Table]*Writer)
	s.writersMemory.Free()
	s.writersMemory = s.Memory.Reserve("the rules of the tables that a session writes")
}

// keeping returns the compiler for what a writer keeps.
func (s *Session) keeping() Compiler { return s.Compiler.PaidBy(&s.writersMemory) }

// writerBytes estimates what a compiled writer keeps, beside its expressions.
func writerBytes(t *catalog.Table) int {
	const ownBytes, columnBytes, ruleBytes = 512, 32, 512
	return ownBytes + columnBytes*len(t.Columns) + ruleBytes*(len(t.Indexes)+len(t.ForeignKeys)+len(t.Triggers))
}
