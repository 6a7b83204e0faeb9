package sql

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// storedRows are rows that can be read in any order. They spill to disk, and must be closed.
type storedRows struct {
	store *exec.RowStore
	width int
	// row is the current one. In a cursor, the columns may be followed by its position, for WHERE CURRENT OF.
	row     []types.Value
	current int64 // the number of that row, from 1
}

// newStoredRows returns an empty list. Each row has a value of each hidden type after its columns.
func (s *Session) newStoredRows(columns []Column, hidden ...*types.Type) *storedRows {
	var all []*types.Type
	for _, column := range columns {
		all = append(all, column.Type)
	}
	all = append(all, hidden...)
	return &storedRows{store: exec.NewRowStore(&s.execEnv, all), width: len(columns), row: make([]types.Value, len(all))}
}

// withRows completes the result of a statement with its rows, given one value after another.
func (s *Session) withRows(done result, values []types.Value) (result, error) {
	rows := s.newStoredRows(done.outputs)
	for row := range slices.Chunk(values, len(done.outputs)) {
		if err := rows.store.Add(row); err != nil {
			rows.Close()
			return result{}, err
		}
	}
	done.rows = rows
	return done, nil
}

func appendTexts(values []types.Value, texts ...string) []types.Value {
	for _, text := range texts {
		values = append(values, types.NewText(text))
	}
	return values
}

func (r *storedRows) len() int64 { return int64(r.store.Len()) }

// moveTo reports whether there is a row of that number.
func (r *storedRows) moveTo(number int64) (bool, error) {
	r.current = number
	if number < 1 || number > r.len() {
		return false, nil
	}
	row, err := r.store.At(int(number - 1))
	copy(r.row, row)
	return err == nil, err
}

func (r *storedRows) Next(context.Context) (bool, error) { return r.moveTo(r.current + 1) }
func (r *storedRows) Row() []types.Value                 { return r.row[:r.width] }
func (r *storedRows) Close()                             { r.store.Close() }

// position returns the keys of the table rows behind the current row of a cursor, or NULL.
func (r *storedRows) position() types.Value {
	if len(r.row) == r.width {
		return types.Null
	}
	return r.row[r.width]
}

// addFrom adds the current row of a cursor's query.
func (r *storedRows) addFrom(query *exec.Rows) error {
	if len(r.row) == r.width {
		return r.store.Add(query.Row())
	}
	return r.store.Add(append(slices.Clip(query.Row()), query.Position()))
}
