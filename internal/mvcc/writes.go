package mvcc

import (
	"errors"

	"github.com/quoratedb/quorate/internal/wire"
)

// Write sets or deletes one key of Tables.
type Write struct {
	Key, Value []byte
	Delete     bool
}

// Writes is an encoded run of writes in key order.
type Writes []byte

// Append adds a write whose key follows all the others.
func (ws Writes) Append(w Write) Writes {
	out := wire.Writer(ws)
	out.Bytes(w.Key)
	out.Bool(w.Delete)
	out.Bytes(w.Value)
	return Writes(out)
}

// Each visits the writes in order, until visit returns an error.
func (ws Writes) Each(visit func(Write) error) error {
	in := wire.NewReader(ws)
	for in.More() {
		if err := visit(Write{Key: in.Bytes(), Delete: in.Bool(), Value: in.Bytes()}); err != nil {
			return err
		}
	}
	return Damaged("writes", in.Finish())
}

func (w Write) record(revision Revision) Record {
	if w.Delete {
		return Record{}
	}
	return Record{Mod: revision, Value: w.Value}
}

// minSoughtBytes is the size of writes from which finding their rows in order is worth an iterator.
const minSoughtBytes = 16 << 10

var errEnough = errors.New("the walk has gone far enough")

// eachReplaced visits each write with the row that it replaces, which is valid during the call.
func (r *Reader) eachReplaced(writes Writes, visit func(w Write, old Record) error) error {
	get := func(key []byte) (Record, error) { return r.Get(Tables, key) }
	if len(writes) >= minSoughtBytes {
		stored := r.Seeker(Span{})
		defer stored.Close()
		get = stored.Get
	}
	return writes.Each(func(w Write) error {
		old, err := get(w.Key)
		if err != nil {
			return err
		}
		return visit(w, old)
	})
}

// ReplacedBytes returns the size of the rows that some writes would replace. It counts no further once that passes a limit.
func (r *Reader) ReplacedBytes(writes Writes, limit int) (total int, err error) {
	err = r.eachReplaced(writes, func(_ Write, old Record) error {
		total += len(old.Value)
		if total > limit {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return total, nil
	}
	return total, err
}
