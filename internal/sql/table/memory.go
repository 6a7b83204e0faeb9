package table

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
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
}

func (m *rowMemory) free() {
	for part := range m.parts {
		m.parts[part].Free()
	}
	m.loaded.unload()
	m.loaded = nil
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

// decode fills row from a stored one.
func (w *Writer) decode(stored []byte, row []types.Value) error {
	if len(stored) >= w.smallRowBytes {
		if err := w.session.reserve(decodedRow, w.decoder.rowMemory(stored)); err != nil {
			return err
		}
	}
	return w.decoder.row(stored, row)
}

// encode returns the stored form of a row, in memory that the transaction may keep.
func (w *Writer) encode(row []types.Value) ([]byte, error) {
	bytes := rowBytes(row)
	if bytes <= maxChunkBytes {
		return w.keep(appendRow(w.session.buffer[:0], row)), nil
	}
	if slices.ContainsFunc(row, types.Value.IsContainer) { // Its size says little of its stored form.
		if err := w.session.reserve(encodedRow, types.BufferCopies*bytes); err != nil {
			return nil, err
		}
		return w.keep(appendRow(nil, row)), nil
	}
	if err := w.session.reserve(encodedRow, bytes); err != nil {
		return nil, err
	}
	return appendRow(make([]byte, 0, bytes), row), nil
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
