package txn

import (
	"context"
	"errors"
	"slices"

	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// ErrInThePast refuses a write in a transaction after TravelTo.
var ErrInThePast = errors.New("a transaction that reads the past cannot write")

// TravelTo has all snapshots show an earlier revision. The transaction must have started its first
// statement above ReadCommitted, and written nothing.
func (t *Txn) TravelTo(revision mvcc.Revision) {
	t.past = revision
	t.frozen = nil
}

// InThePast reports whether TravelTo has been called.
func (t *Txn) InThePast() bool { return t.past != 0 }

// At returns a reader of the committed state at a revision that r's view still has. It is valid for
// as long as r is.
func (r *Reader) At(revision mvcc.Revision) *Reader {
	return &Reader{txn: r.txn, view: r.view, at: revision}
}

// Past reports whether r reads at a named revision.
func (r *Reader) Past() bool { return r.at != mvcc.Latest }

// Last returns the row that a key has, or else the one that it had when it was deleted.
func (r *Reader) Last(key []byte) (Row, bool, error) {
	row, found, err := r.Get(key)
	if found || err != nil {
		return row, found, err
	}
	record, err := r.view.Last(mvcc.Tables, key)
	return Row{record.Value, record.Mod}, record.Exists(), err
}

// Await waits until this member has a revision. The reader that it returns
// shows that state or a later one, as Latest then does, and is valid until it is released or the transaction ends.
func (t *Txn) Await(ctx context.Context, revision mvcc.Revision) (*Reader, error) {
	g := t.manager.group
	for ctx.Err() == nil {
		applied := g.Applied()
		view, err := t.manager.newestView()
		if err != nil {
			return nil, err
		}
		if view.Revision() >= revision {
			t.held = append(t.held, view)
			t.forgetNewest()
			return &Reader{txn: t, view: view, at: view.Revision()}, nil
		}
		view.Release()
		if err := g.WaitApplied(ctx, applied.Index+1, 0); err != nil && !errors.Is(err, coreerr.ErrTimeout) {
			return nil, Explain(err)
		}
	}
	return nil, context.Cause(ctx)
}

// Release ends one Hold of a reader, or the life of a reader from Await. After the end of the transaction
// it does nothing.
func (r *Reader) Release() {
	i := slices.Index(r.txn.held, r.view)
	if i < 0 {
		return
	}
	r.txn.held = slices.Delete(r.txn.held, i, i+1)
	r.view.Release()
}
