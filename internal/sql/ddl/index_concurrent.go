package ddl

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/txn"
)

// createIndexConcurrently builds an index in many short transactions. The first
// publishes it for writers to keep up, and the last for readers to use.
func createIndexConcurrently(cmd *command, s *syntax.CreateIndex) {
	var building indexObject
	inOwnTransaction(cmd, func() {
		lockGently(cmd, s.Table, cmd.Access.CheckOwner)
		a, x := defineIndex(cmd, s)
		if x == nil {
			return
		}
		if x.Storage != 0 {
			x.Building = true
			building = indexObject{part{a.t.ID}, x.ID}
		}
		a.work.indexes = nil
		a.finish()
	})
	if building.id == 0 {
		return
	}
	buildConcurrently(cmd, building, func() {
		t, x := lockIndex(cmd, building, editMode)
		x.Building = false
		cmd.save(t)
	})
}

// buildConcurrently fills an index that writers already keep up, and then calls publish in a
// transaction of its own. If either fails, it drops the index.
func buildConcurrently(cmd *command, index indexObject, publish func()) {
	err := try(func() {
		backfill(cmd, index)
		inOwnTransaction(cmd, publish)
	})
	if err != nil {
		// If this fails too, the index stays, marked as not valid.
		cmd.ctx = context.WithoutCancel(cmd.ctx)
		defer cpu.TaskOf(cmd.ctx).Shield()()
		_ = try(func() {
			inOwnTransaction(cmd, func() { dropObjects(cmd, []object{index}, false) })
		})
	}
	check(err)
}

var errYielded = errors.New("left the queue for a lock")

// lockGently waits for a moment without writers, and locks a table against them. It does not hold others up for long. They would queue
// behind this request, so it leaves the queue again and again, each time later.
func lockGently(cmd *command, name syntax.Name, permit func(catalog.Descriptor) error) {
	if t := must(cmd.TableByID(must(cmd.Names.Find(catalog.Relations, name)).ID)); t != nil && permit(t) == nil {
		task := concurrentIndexTask(cmd, t, 0)
		task.AwaitedLock = t.LockName()
		defer cmd.tables.Progress.Start(task)()
	}
	for patience := 20 * time.Millisecond; ; patience += patience / 8 {
		attempt := cmd.resolve(lockmgr.ShareRowExclusive).permitting(permit)
		ctx, cancel := context.WithTimeoutCause(cmd.ctx, patience, errYielded)
		attempt.ctx = ctx
		err := try(func() { attempt.lockInSchema(catalog.Relations, name) })
		cancel()
		if err == nil || !errors.Is(context.Cause(ctx), errYielded) {
			check(err)
			return
		}
		select {
		case <-time.After(patience):
		case <-cmd.ctx.Done():
			check(context.Cause(cmd.ctx))
		}
	}
}

func lockIndex(cmd *command, index indexObject, mode lockmgr.Mode) (*catalog.Table, *catalog.Index) {
	t := lock[*catalog.Table](cmd, index.holderID, mode)
	if t == nil || t.IndexByID(index.id) == nil {
		sqlerr.Refuse(sqlerr.UndefinedObject, "the index was dropped while it was being built")
	}
	return t, t.IndexByID(index.id)
}

// backfill indexes the rows in batches, which shrink while they meet rows that
// others have locked.
func backfill(cmd *command, index indexObject) {
	const maxBatchRows = 2048
	var start []byte
	var storage catalog.ID
	if t := must(cmd.TableByID(index.holderID)); t != nil {
		defer cmd.tables.Progress.Start(concurrentIndexTask(cmd, t, index.id))()
	}
	for count := maxBatchRows; ; {
		var next []byte
		err := try(func() {
			inOwnTransaction(cmd, func() {
				t, x := lockIndex(cmd, index, lockmgr.RowExclusive)
				storage = cmp.Or(storage, t.Storage)
				if storage != t.Storage {
					return // The table has been rewritten meanwhile, which built all its indexes.
				}
				defer cmd.maintainAsOwner(t)()
				next = must(must(cmd.tables.Builder(t)).Backfill(cmd.ctx, x, start, count))
			})
		})
		if errors.Is(err, lockmgr.ErrLockNotAvailable) || errors.Is(err, lockmgr.ErrDeadlock) || errors.Is(err, txn.ErrConflict) {
			count = max(count/4, 1)
			continue
		}
		check(err)
		if next == nil {
			return
		}
		cmd.tables.Progress.Rows.Add(int64(count))
		start = next
		count = min(2*count, maxBatchRows)
	}
}

// inOwnTransaction runs work in a transaction of its own.
func inOwnTransaction(cmd *command, work func()) {
	outer := cmd.tables.Txn
	inner := cmd.env.Begin()
	defer func() {
		cmd.rows = rowPhase{}
		inner.Rollback()
		cmd.tables.Reset(outer)
		cmd.edit()
	}()
	check(inner.StartStatement(cmd.ctx))
	cmd.tables.Reset(inner)
	cmd.edit()
	work()
	cmd.rows.run(cmd)
	check(inner.Commit(cmd.ctx))
}
