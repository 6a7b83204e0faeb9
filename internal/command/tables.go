package command

import (
	"encoding/binary"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/wire"
)

// TxnID names one attempt of a SQL transaction, for all time.
type TxnID struct{ Member, Incarnation, Number uint64 }

// Write encodes the id.
func (id TxnID) Write(w *wire.Writer) {
	w.Uint(id.Member)
	w.Uint(id.Incarnation)
	w.Uint(id.Number)
}

// ReadTxnID decodes an id.
func ReadTxnID(r *wire.Reader) TxnID { return TxnID{r.Uint(), r.Uint(), r.Uint()} }

// Stage is the name under which the transaction stages its writes.
func (id TxnID) Stage() mvcc.StageID {
	name := binary.BigEndian.AppendUint64(nil, id.Member)
	name = binary.BigEndian.AppendUint64(name, id.Incarnation)
	return mvcc.StageID(binary.BigEndian.AppendUint64(name, id.Number))
}

// WriteSpan encodes a span.
func WriteSpan(w *wire.Writer, s mvcc.Span) {
	w.Bytes(s.Start)
	w.Bytes(s.End)
}

// ReadSpan decodes a span.
func ReadSpan(r *wire.Reader) mvcc.Span {
	s := mvcc.Span{Start: r.Bytes(), End: r.Bytes()}
	if len(s.End) == 0 {
		s.End = nil
	}
	return s
}

// Commit is the outcome of a SQL transaction. Its Command's LeaderTerm is the term of its locks.
type Commit struct {
	ID TxnID
	// Unchanged, in order and without overlaps, must not have been written after Since.
	Unchanged []mvcc.Span
	Since     mvcc.Revision

	// A small commit carries its Writes. A large one names the stage of its Pieces, and the span
	// that they lie in.
	Writes     mvcc.Writes
	Stage      TxnID
	Pieces     uint64
	StagedSpan mvcc.Span
	// Grows is set if any write is not a deletion.
	Grows bool
	// ReplacedBytes is the size of the rows that Writes replace, which apply copies into history.
	ReplacedBytes uint64
	// Dropped are spans that nothing refers to any more. They go once history has passed them.
	Dropped []mvcc.Span
	// SessionEpoch, if set, is the lock epoch of the session's advisory locks, which must not have changed.
	SessionEpoch *LockEpoch
	// Keys is nil unless the transaction has to do with etcd's keys.
	Keys *KeyChanges
	// Users are changed too, if they are still as the transaction found them.
	Users []auth.Change
	// Messages are handed to every member, and not stored.
	Messages [][]byte
}

// LockEpoch is a condition on a counter. One that was never set is 0.
type LockEpoch struct {
	Key   []byte
	Value int64
}

func (c *Commit) Write(w *wire.Writer) {
	c.ID.Write(w)
	wire.WriteList(w, c.Unchanged, WriteSpan)
	w.Uint(uint64(c.Since))
	w.Bytes(c.Writes)
	w.Uint(c.Pieces)
	if c.Pieces > 0 {
		c.Stage.Write(w)
		WriteSpan(w, c.StagedSpan)
	}
	w.Bool(c.Grows)
	w.Uint(c.ReplacedBytes)
	wire.WriteList(w, c.Dropped, WriteSpan)
	w.Bool(c.SessionEpoch != nil)
	if c.SessionEpoch != nil {
		w.Bytes(c.SessionEpoch.Key)
		w.Int(c.SessionEpoch.Value)
	}
	w.Bool(c.Keys != nil)
	if c.Keys != nil {
		c.Keys.write(w)
	}
	wire.WriteList(w, c.Users, func(w *wire.Writer, change auth.Change) {
		w.Uint(uint64(change.ID))
		w.Bytes(change.Before)
		w.Bytes(change.After)
	})
	wire.WriteList(w, c.Messages, (*wire.Writer).Bytes)
}

func (c *Commit) Read(r *wire.Reader) {
	c.ID = ReadTxnID(r)
	c.Unchanged = wire.ReadList(r, ReadSpan)
	c.Since = mvcc.Revision(r.Uint())
	c.Writes = r.Bytes()
	c.Pieces = r.Uint()
	if c.Pieces > 0 {
		c.Stage = ReadTxnID(r)
		c.StagedSpan = ReadSpan(r)
	}
	c.Grows = r.Bool()
	c.ReplacedBytes = r.Uint()
	c.Dropped = wire.ReadList(r, ReadSpan)
	if r.Bool() {
		c.SessionEpoch = &LockEpoch{r.Bytes(), r.Int()}
	}
	if r.Bool() {
		c.Keys = readKeyChanges(r)
	}
	c.Users = wire.ReadList(r, func(r *wire.Reader) auth.Change {
		return auth.Change{ID: auth.UserID(r.Uint()), Before: r.Bytes(), After: r.Bytes()}
	})
	c.Messages = wire.ReadList(r, (*wire.Reader).Bytes)
}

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

// SetCounter stores how far a sequence may have counted, or a lock epoch. It takes no revision.
type SetCounter struct {
	Key   []byte
	Value int64
	// Used is false while Value itself has yet to be handed out.
	Used bool
}

func (s *SetCounter) Write(w *wire.Writer) {
	w.Bytes(s.Key)
	w.Int(s.Value)
	w.Bool(s.Used)
}

func (s *SetCounter) Read(r *wire.Reader) { *s = SetCounter{r.Bytes(), r.Int(), r.Bool()} }

// CompactTables moves the horizon of table history forward.
type CompactTables struct{ Horizon mvcc.Revision }

func (c *CompactTables) Write(w *wire.Writer) { w.Uint(uint64(c.Horizon)) }
func (c *CompactTables) Read(r *wire.Reader)  { c.Horizon = mvcc.Revision(r.Uint()) }
