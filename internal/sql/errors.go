package sql

import (
	"context"
	"errors"
	"runtime/debug"
	"unicode/utf8"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/txn"
)

// catchable returns an error as a routine's exception handler sees it, or nil if no handler may have it.
// That is so when the statement has been canceled, when the whole transaction is lost, and when the
// statement can be retried without the client noticing.
func (t *Transaction) catchable(err error) *sqlerr.Error {
	s := t.session
	if s.ctx.Err() != nil || errors.Is(err, lockmgr.ErrLocksLost) {
		return nil
	}
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok {
		return refusal
	}
	_, short := errors.AsType[*memory.Shortage](err)
	switch {
	case short, errors.Is(err, auth.ErrNoRoom), errors.Is(err, lockmgr.ErrDeadlock), errors.Is(err, lockmgr.ErrLockNotAvailable),
		errors.Is(err, txn.ErrTooLarge), errors.Is(err, txn.ErrTooManyKeys), errors.Is(err, txn.ErrInThePast),
		errors.Is(err, txn.ErrConflict) && t.inBlock():
		return s.engine.clientError(s.ctx, err)
	}
	return nil
}

// Contain runs work, and turns a panic into an error.
func (e *Engine) Contain(work func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *sqlerr.Error:
			err = cause
		case sqlerr.Refusal:
			err = cause.Err
		default:
			e.options.Logger.Error("a session panicked", "panic", cause, "stack", string(debug.Stack()))
			err = sqlerr.New(sqlerr.InternalError, "internal error: %v", cause)
		}
	}()
	return work()
}

// storeErrors gives the SQLSTATE of each way in which a transaction fails.
var storeErrors = []struct {
	err     error
	code    sqlerr.Code
	message string // if not the error's own
}{
	{lockmgr.ErrDeadlock, sqlerr.DeadlockDetected, "deadlock detected"},
	{lockmgr.ErrLockNotAvailable, sqlerr.LockNotAvailable, "could not obtain lock"},
	{lockmgr.ErrLocksLost, sqlerr.SerializationFailure, "could not serialize access because this member was cut off while the transaction held locks"},
	{txn.ErrConflict, sqlerr.SerializationFailure, "could not serialize access due to concurrent update"},
	{table.ErrStale, sqlerr.SerializationFailure, "could not serialize access due to a concurrent change to a table's definition"},
	{txn.ErrUnknownOutcome, sqlerr.StatementCompletionUnknown, ""},
	{txn.ErrUnavailable, sqlerr.CannotConnectNow, ""},
	{txn.ErrTooLarge, sqlerr.ProgramLimitExceeded, ""},
	{txn.ErrTooManyKeys, sqlerr.ProgramLimitExceeded, ""},
	{auth.ErrNoRoom, sqlerr.OutOfMemory, ""},
	{txn.ErrInThePast, sqlerr.ReadOnlySQLTransaction, ""},
	{txn.ErrNoSpace, sqlerr.DiskFull, ""},
	{coreerr.ErrNoRoomToDeleteRows, sqlerr.DiskFull, ""},
	{disk.ErrNoRoom, sqlerr.DiskFull, "could not use a temporary file: the disk has no room above --disk-reserve"},
}

// clientError returns err as a client is told it.
func (e *Engine) clientError(ctx context.Context, err error) *sqlerr.Error {
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) && !errors.Is(err, txn.ErrUnknownOutcome) {
		err = context.Cause(ctx)
	}
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok {
		return refusal
	}
	if shortage, ok := errors.AsType[*memory.Shortage](err); ok {
		return sqlerr.New(sqlerr.OutOfMemory, "out of memory: %v", shortage)
	}
	err = txn.Explain(err) // Sequences and leases are reached without a transaction, and return the core's errors.
	if errors.Is(err, lockmgr.ErrSessionLocksLost) {
		return advisoryLocksLost()
	}
	for _, known := range storeErrors {
		if !errors.Is(err, known.err) {
			continue
		} else if known.message == "" {
			return sqlerr.New(known.code, "%v", err)
		}
		return sqlerr.New(known.code, "%s", known.message)
	}
	e.options.Logger.Warn("a statement failed", "error", err)
	return sqlerr.New(sqlerr.InternalError, "%v", err)
}

// locate returns a copy of e whose position counts characters instead of bytes.
func locate(e *sqlerr.Error, query string) *sqlerr.Error {
	located := *e
	located.Position = 0
	if e.Position > 0 && e.Position <= len(query)+1 {
		located.Position = utf8.RuneCountInString(query[:e.Position-1]) + 1
	}
	return &located
}
