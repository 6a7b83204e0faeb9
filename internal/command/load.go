package command

import (
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/wire"
)

// A large commit is a load (see package mvcc): BeginLoad, any number of LoadPieces, and then a Commit
// that names it, or else DropLoad.

// BeginLoad opens a load under a new name. Its response is the mvcc.LoadID.
type BeginLoad struct{ Name TxnID }

func (*BeginLoad) Since() uint64          { return 2 }
func (b *BeginLoad) Write(w *wire.Writer) { b.Name.Write(w) }
func (b *BeginLoad) Read(r *wire.Reader)  { b.Name = ReadTxnID(r) }

// LoadPiece carries some bytes of a load's files.
type LoadPiece struct {
	Name TxnID
	// Grows repeats the Commit's.
	Grows bool
	mvcc.LoadPiece
}

func (*LoadPiece) Since() uint64 { return 2 }

func (p *LoadPiece) Write(w *wire.Writer) {
	p.Name.Write(w)
	w.Bool(p.Grows)
	w.Uint(p.File)
	w.Uint(p.Offset)
	w.Bytes(p.Data)
	w.Bool(p.Last)
}

func (p *LoadPiece) Read(r *wire.Reader) {
	*p = LoadPiece{ReadTxnID(r), r.Bool(), mvcc.LoadPiece{File: r.Uint(), Offset: r.Uint(), Data: r.Bytes(), Last: r.Bool()}}
}

// DropLoad gives up a load. It does nothing to one that has been committed, which its owner may not have learnt.
type DropLoad struct{ Name TxnID }

func (*DropLoad) Since() uint64          { return 2 }
func (d *DropLoad) Write(w *wire.Writer) { d.Name.Write(w) }
func (d *DropLoad) Read(r *wire.Reader)  { d.Name = ReadTxnID(r) }

// Load is the load that a Commit ends with, and how many pieces of it were sent.
type Load struct {
	Name   TxnID
	Pieces uint64
}
