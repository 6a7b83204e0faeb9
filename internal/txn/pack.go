package txn

import (
	"context"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/spill"
)

// A commit is staged if it writes more than maxDirectBytes, or replaces more than maxReplacedBytes.
const (
	maxDirectBytes   = 256 << 10
	maxReplacedBytes = 1 << 20
)

// pack puts the transaction's writes into a commit, or stages them if they are many.
func (t *Txn) pack(ctx context.Context, c *command.Commit) error {
	if fits, err := t.packDirectly(c); fits || err != nil {
		return err
	}
	c.Writes = nil
	c.ReplacedBytes = 0
	c.Stage = t.manager.locks.NewID()
	return t.stage(ctx, c)
}

func writeOf(e *spill.Entry) mvcc.Write {
	return mvcc.Write{Key: e.Key, Value: e.Value, Delete: e.Delete}
}

// packDirectly puts the writes into the commit itself, and reports whether they fit.
func (t *Txn) packDirectly(c *command.Commit) (fits bool, err error) {
	view, err := t.newest.View()
	if err != nil {
		return false, err
	}
	c.Writes = make(mvcc.Writes, 0, min(t.writes.Bytes(), maxDirectBytes))
	writes := t.writes.Scan(nil, nil, false, spill.Newest)
	for writes.Next() {
		w := writeOf(writes.Entry())
		if len(c.Writes)+len(w.Key)+len(w.Value) > maxDirectBytes {
			return false, nil
		}
		old, err := view.Get(mvcc.Tables, w.Key)
		if err != nil {
			return false, err
		}
		c.ReplacedBytes += uint64(len(old.Value))
		if c.ReplacedBytes > maxReplacedBytes {
			return false, nil
		}
		c.Writes = c.Writes.Append(w)
	}
	return true, writes.Err()
}
