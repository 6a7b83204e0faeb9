package txn

import (
	"context"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/spill"
)

// A commit is a load if it has more than maxEntryWrites, or if those and the rows that they replace come to
// more than the manager's maxEntryBytes. That bounds the time for which one entry holds the applier.
const (
	maxEntryWrites = 16 << 10
	maxEntryBytes  = 2 << 20
	// entriesPerBudget lowers that for a member with little memory.
	entriesPerBudget = 128
)

// pack puts the transaction's writes into a commit, or sends them ahead if they are many.
func (t *Txn) pack(ctx context.Context, c *command.Commit) error {
	if fits, err := t.packDirectly(c); fits || err != nil {
		return err
	}
	c.Writes = nil
	c.ReplacedBytes = 0
	return t.load(ctx, c)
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
	room := t.manager.maxEntryBytes
	c.Writes = make(mvcc.Writes, 0, min(t.writes.Bytes(), room))
	writes := t.writes.Scan(nil, nil, false, spill.Newest)
	for count := 1; writes.Advance(); count++ {
		room -= writes.Bytes()
		if room < 0 || count > maxEntryWrites {
			return false, nil
		}
		entry, err := writes.Load()
		if err != nil {
			return false, err
		}
		c.Writes = c.Writes.Append(writeOf(&entry))
	}
	if writes.Err() != nil {
		return false, writes.Err()
	}
	replaced, err := view.ReplacedBytes(c.Writes, room)
	c.ReplacedBytes = uint64(replaced)
	return replaced <= room, err
}
