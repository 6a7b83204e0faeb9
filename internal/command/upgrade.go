package command

import (
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/wire"
)

// Only members of the first release propose these. They had stages in the place of loads: see mvcc.StageID.

// Stage carries some pieces of a large commit, numbered from First.
type Stage struct {
	ID     TxnID
	First  uint64
	Grows  bool
	Pieces []mvcc.Writes
}

func (s *Stage) Write(w *wire.Writer) {
	s.ID.Write(w)
	w.Uint(s.First)
	w.Bool(s.Grows)
	wire.WriteList(w, s.Pieces, func(w *wire.Writer, piece mvcc.Writes) { w.Bytes(piece) })
}

func (s *Stage) Read(r *wire.Reader) {
	*s = Stage{ReadTxnID(r), r.Uint(), r.Bool(), wire.ReadList(r, func(r *wire.Reader) mvcc.Writes { return r.Bytes() })}
}

// DropStage abandons the pieces of a large commit.
type DropStage struct{ ID TxnID }

func (d *DropStage) Write(w *wire.Writer) { d.ID.Write(w) }
func (d *DropStage) Read(r *wire.Reader)  { d.ID = ReadTxnID(r) }

// Staged is the stage that a Commit publishes, if it has any Pieces.
type Staged struct {
	Pieces uint64
	ID     TxnID
	Span   mvcc.Span
}

func (s *Staged) write(w *wire.Writer) {
	w.Uint(s.Pieces)
	if s.Pieces > 0 {
		s.ID.Write(w)
		WriteSpan(w, s.Span)
	}
}

func readStaged(r *wire.Reader) Staged {
	s := Staged{Pieces: r.Uint()}
	if s.Pieces > 0 {
		s.ID = ReadTxnID(r)
		s.Span = ReadSpan(r)
	}
	return s
}
