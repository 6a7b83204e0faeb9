package table

import (
	"context"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// Scanner decodes the rows that a search of an index finds. It can be opened again and again.
//
// It reads only the rows that a table stores itself. A partitioned table has none.
type Scanner struct {
	// Reserve, unless it is nil, is told what a large row will take before it is decoded, and 0 once it is gone.
	Reserve                 func(bytes int) error
	reserved, smallRowBytes int
	// KeepReferences is for a reader that can do without the values that are stored out of line.
	KeepReferences bool

	table   *catalog.Table
	index   *catalog.Index // nil for the order in which the rows are stored
	cursor  indexam.Cursor
	covered bool // the entries hold all that is needed
	decoder decoder
	width   int // of the rows that it fills

	reader *txn.Reader
	match  indexam.Match
}

// NewScanner returns a scanner that decodes the needed slots. A nil index means the order in which
// the rows are stored.
func NewScanner(t *catalog.Table, index *catalog.Index, needed []int) *Scanner {
	return NewMappedScanner(t, index, needed, needed)
}

// NewMappedScanner is NewScanner for rows that are laid out otherwise than the table's, as those of
// its parent may be. Each needed slot is decoded into the place that stands beside it.
func NewMappedScanner(t *catalog.Table, index *catalog.Index, needed, places []int) *Scanner {
	method := indexam.For(t, index)
	s := &Scanner{table: t, index: index, cursor: method.NewCursor(), width: len(t.Columns), smallRowBytes: smallRowBytes(t)}
	for _, place := range places {
		s.width = max(s.width, place+1)
	}
	s.covered = method.Capabilities().Covering && index != nil && index.Covers(needed)
	if s.covered {
		s.decoder = newMappedDecoder(t, index.Covered, needed, places)
	} else {
		s.decoder = newMappedDecoder(t, t.AllSlots(), needed, places)
	}
	return s
}

// Open starts a search.
func (s *Scanner) Open(ctx context.Context, r *txn.Reader, search *indexam.Search) {
	s.reader = r
	s.cursor.Open(ctx, r, search)
}

// Next fills the needed slots of row from the next row, if there is one.
func (s *Scanner) Next(row []types.Value) (bool, error) {
	if more, err := s.cursor.Next(&s.match); !more {
		return false, err
	}
	if s.covered {
		if err := s.reserve(s.decoder, s.match.Covered, 0); err != nil {
			return false, err
		}
		return true, s.decoder.values(s.match.Covered, row)
	}
	if s.match.Row == nil {
		if err := s.fetch(); err != nil {
			return false, err
		}
	}
	return true, s.decodeRow(row)
}

func (s *Scanner) decodeRow(row []types.Value) error {
	if err := s.reserve(s.decoder, s.match.Row[min(len(s.match.Row), 1):], 0); err != nil {
		return err
	}
	if hasReferences(s.match.Row) {
		return s.decodeAndLoad(s.decoder, row)
	}
	return s.decoder.row(s.match.Row, row)
}

// Skip is Next for a row that is not wanted.
func (s *Scanner) Skip() (bool, error) { return s.cursor.Next(&s.match) }

// Read fills the needed slots from the row with a key, if there is one. The scanner must not be open,
// and must have no index.
func (s *Scanner) Read(r *txn.Reader, key []byte, row []types.Value) (bool, error) {
	stored, found, err := r.Get(key)
	if !found {
		return false, err
	}
	s.reader = r
	s.match = indexam.Match{RowKey: key, Row: stored.Value}
	return true, s.decodeRow(row)
}

// decodeAndLoad decodes slots of the current row, which has references.
func (s *Scanner) decodeAndLoad(d decoder, row []types.Value) error {
	if err := d.row(s.match.Row, row); err != nil || s.KeepReferences {
		return err
	}
	l := loader{s.table, s.reader, s.reserveLoaded, s.reserved}
	return l.loadDecoded(d, row)
}

func (s *Scanner) reserveLoaded(bytes int) error {
	if s.Reserve == nil {
		return nil
	}
	s.reserved = bytes
	return s.Reserve(bytes)
}

// reserve is called before stored values are decoded, with what the row has reserved so far.
func (s *Scanner) reserve(d decoder, stored []byte, reserved int) error {
	if len(stored) < s.smallRowBytes && s.reserved == 0 || s.Reserve == nil {
		return nil
	}
	s.reserved = max(reserved, len(stored)) + d.memory(stored) // The store holds the row too, while it is current.
	if s.reserved < types.LargeBytes {
		s.reserved = 0
	}
	return s.Reserve(s.reserved)
}

// fetch reads the row that the current entry points at.
func (s *Scanner) fetch() error {
	stored, found, err := s.reader.Get(s.match.RowKey)
	if err == nil && !found {
		return sqlerr.New(sqlerr.IndexCorrupted, `index "%s" has an entry for a row that does not exist`, s.index.Name)
	}
	s.match.Row = stored.Value
	return err
}

// LateDecoder returns a function that decodes more slots of the current row, so that a reader can
// first see whether it wants the row at all. The scanner's index must yield whole rows.
func (s *Scanner) LateDecoder(needed, places []int) func(row []types.Value) error {
	d := newMappedDecoder(s.table, s.table.AllSlots(), needed, places)
	return func(row []types.Value) error {
		if err := s.reserve(d, s.match.Row[1:], s.reserved); err != nil {
			return err
		}
		if hasReferences(s.match.Row) {
			return s.decodeAndLoad(d, row)
		}
		return d.row(s.match.Row, row)
	}
}

// Key returns the key of the current row, which is valid until the next call of Next.
func (s *Scanner) Key() []byte { return s.match.RowKey }

// Close ends the scan.
func (s *Scanner) Close() {
	s.cursor.Close()
	s.reader = nil
	s.reserved = 0
	s.match = indexam.Match{}
}

// Each calls visit for each row whose first keys equal the given values. The row and the key are
// valid only during the call.
func (s *Scanner) Each(ctx context.Context, r *txn.Reader, equal []types.Value, visit func(key []byte, row []types.Value) error) error {
	const rowsPerPoll = 256
	row := make([]types.Value, s.width)
	s.Open(ctx, r, &indexam.Search{Equal: equal, ReadsAhead: equal == nil})
	defer s.Close()
	for n := 0; ; n++ {
		if n%rowsPerPoll == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if more, err := s.Next(row); !more || err != nil {
			return err
		}
		if err := visit(s.Key(), row); err != nil {
			return err
		}
	}
}
