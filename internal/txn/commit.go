package txn

import (
	"context"
	"errors"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
)

// Commit ends the transaction and makes its writes durable, all in one revision. Once they are on
// their way to the log, canceling the context no longer stops it.
func (t *Txn) Commit(ctx context.Context) error {
	assert.That(!t.ended, "a transaction commits after it has ended")
	defer t.Rollback()
	if err := t.checkLocks(); err != nil {
		return err
	}
	changesNothing := t.writes.Len() == 0 && t.keys.guards.Len() == 0 && len(t.dropped) == 0 && len(t.messages) == 0 && t.users.changes == nil
	if changesNothing {
		return t.ConfirmLocks(ctx)
	}
	// The lock manager checks the locks of a commit that it proposes. This one will bypass it, but the
	// transaction may have relied on locks that a savepoint has since released.
	if t.locks.Len() == 0 {
		if err := t.ConfirmLocks(ctx); err != nil {
			return err
		}
	}
	c := &command.Commit{Dropped: t.dropped, Users: t.users.changes, Messages: t.messages, SessionEpoch: t.session.CommitCondition()}
	c.Grows = t.addedBytes > 0
	if err := t.packKeys(c); err != nil {
		return err
	}
	err := t.pack(ctx, c)
	if err == nil {
		err = t.packReads(c)
	}
	if err == nil {
		err = t.send(ctx, c)
	}
	if err != nil && c.Load != nil {
		t.manager.dropLoad(c.Load.Name)
	}
	return Explain(err)
}

// send runs a commit through the log: by way of the lock manager if there are locks, and else directly.
func (t *Txn) send(ctx context.Context, c *command.Commit) error {
	size := len(c.Writes) + int(c.ReplacedBytes) + t.entryBytes()
	if err := t.manager.window.enter(ctx, size); err != nil {
		return err
	}
	defer t.manager.window.leave(size)
	ctx = context.WithoutCancel(ctx)
	if t.locks.Len() > 0 {
		return t.locks.Commit(ctx, c)
	}
	_, err := t.manager.group.Propose(ctx, command.Command{Op: c})
	if errors.Is(err, coreerr.ErrTimeout) || errors.Is(err, coreerr.ErrStopped) {
		return ErrUnknownOutcome
	}
	return err
}
