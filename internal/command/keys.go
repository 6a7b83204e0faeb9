package command

import (
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/wire"
)

// KeyChanges is what a SQL transaction does to etcd's keys, and asks of them.
type KeyChanges struct {
	Guards []KeyGuard
	// Unchanged, in order and without overlaps, must not have been written after Since.
	Unchanged []mvcc.Span
	Since     mvcc.Revision
	Writes    []KeyWrite
}

// KeyGuard holds while a key has the given revisions. Create is 0 for an absent key, and a Mod of 0
// stands for any.
type KeyGuard struct {
	Key         []byte
	Create, Mod mvcc.Revision
}

// Holds reports whether the key's record is as the guard has it.
func (g KeyGuard) Holds(record mvcc.Record) bool {
	return record.Create == g.Create && (g.Mod == 0 || record.Mod == g.Mod)
}

// KeyWrite sets or deletes a key, with the permissions of a user.
type KeyWrite struct {
	mvcc.Write
	Lease int64
	User  string
}

func (k *KeyChanges) write(w *wire.Writer) {
	wire.WriteList(w, k.Guards, func(w *wire.Writer, g KeyGuard) {
		w.Bytes(g.Key)
		w.Uint(uint64(g.Create))
		w.Uint(uint64(g.Mod))
	})
	wire.WriteList(w, k.Unchanged, WriteSpan)
	w.Uint(uint64(k.Since))
	wire.WriteList(w, k.Writes, func(w *wire.Writer, write KeyWrite) {
		w.Bytes(write.Key)
		w.Bytes(write.Value)
		w.Bool(write.Delete)
		w.Int(write.Lease)
		w.String(write.User)
	})
}

func readKeyChanges(r *wire.Reader) *KeyChanges {
	return &KeyChanges{
		Guards: wire.ReadList(r, func(r *wire.Reader) KeyGuard {
			return KeyGuard{r.Bytes(), mvcc.Revision(r.Uint()), mvcc.Revision(r.Uint())}
		}),
		Unchanged: wire.ReadList(r, ReadSpan),
		Since:     mvcc.Revision(r.Uint()),
		Writes: wire.ReadList(r, func(r *wire.Reader) KeyWrite {
			return KeyWrite{mvcc.Write{Key: r.Bytes(), Value: r.Bytes(), Delete: r.Bool()}, r.Int(), r.Text()}
		}),
	}
}
