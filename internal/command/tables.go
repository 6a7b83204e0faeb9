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

// AppendKey encodes the id so that those of one member, and of one incarnation, share a prefix.
func (id TxnID) AppendKey(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(dst, id.Member)
	dst = binary.BigEndian.AppendUint64(dst, id.Incarnation)
	return binary.BigEndian.AppendUint64(dst, id.Number)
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

	// A small commit carries all its Writes. A large one has sent most ahead, as a Load.
	Writes mvcc.Writes
	Load   *Load
	Staged Staged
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

// The flags of an encoded Commit.
const (
	commitGrows = 1 << iota
	commitHasLoad
)

func (c *Commit) Write(w *wire.Writer) {
	c.ID.Write(w)
	wire.WriteList(w, c.Unchanged, WriteSpan)
	w.Uint(uint64(c.Since))
	w.Bytes(c.Writes)
	c.Staged.write(w)
	flags := byte(0)
	if c.Grows {
		flags |= commitGrows
	}
	if c.Load != nil {
		flags |= commitHasLoad
	}
	w.Byte(flags)
	if c.Load != nil {
		c.Load.Name.Write(w)
		w.Uint(c.Load.Pieces)
	}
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
	c.Staged = readStaged(r)
	flags := r.Byte()
	c.Grows = flags&commitGrows != 0
	if flags&commitHasLoad != 0 {
		c.Load = &Load{ReadTxnID(r), r.Uint()}
	}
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
