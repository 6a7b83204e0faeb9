package exec

import (
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// storeMemoryBytes is the most of a RowStore that stays in memory. It may wait there for long.
const storeMemoryBytes = 2 << 20

// RowStore is a list of rows that outlives the run that computed them, as those of a cursor do. It
// spills to a temporary file, and must be closed.
type RowStore struct {
	m      machine
	rows   *spool
	reader cursor
}

// NewRowStore returns an empty store for rows with the given columns.
func NewRowStore(env *Env, columns []*types.Type) *RowStore {
	s := &RowStore{m: machine{env: env, workLimit: storeMemoryBytes}}
	s.rows = s.m.newSpool(columns)
	s.reader.open(s.rows)
	return s
}

// Len returns the number of rows.
func (s *RowStore) Len() int { return s.rows.len }

// Add appends a copy of a row.
func (s *RowStore) Add(row []types.Value) (err error) {
	defer sqlerr.Catch(&err)
	s.m.runUnder(s.m.env.Values.Context())
	s.rows.add(row)
	return nil
}

// At returns a row, which is valid until the next call.
func (s *RowStore) At(i int) (_ []types.Value, err error) {
	defer sqlerr.Catch(&err)
	s.m.runUnder(s.m.env.Values.Context())
	return s.reader.at(i), nil
}

// Close frees the rows. It does nothing to nil.
func (s *RowStore) Close() {
	if s != nil {
		s.m.release()
	}
}
