// Package lockmgr is the lock manager.
package lockmgr

import "github.com/quoratedb/quorate/internal/txn"

type (
	Mode       = txn.Mode
	Lock       = txn.Lock
	LockState  = txn.LockState
	WaitPolicy = txn.Wait
)

const (
	Wait                 = txn.Block
	AwaitDelete          = txn.AwaitDelete
	ForKeyShare          = txn.ForKeyShare
	ForShare             = txn.ForShare
	ForNoKeyUpdate       = txn.ForNoKeyUpdate
	ForUpdate            = txn.ForUpdate
	ForDelete            = txn.ForDelete
	AccessShare          = txn.AccessShare
	RowShare             = txn.RowShare
	RowExclusive         = txn.RowExclusive
	ShareUpdateExclusive = txn.ShareUpdateExclusive
	Share                = txn.Share
	ShareRowExclusive    = txn.ShareRowExclusive
	Exclusive            = txn.Exclusive
	AccessExclusive      = txn.AccessExclusive
	NoWait               = txn.NoWait
	Peek                 = txn.Peek
	AdvisoryPrefix       = txn.AdvisoryPrefix
)

var (
	ErrDeadlock         = txn.ErrDeadlock
	ErrLockNotAvailable = txn.ErrLockNotAvailable
	ErrLocksLost        = txn.ErrLocksLost
	ErrSessionLocksLost = txn.ErrSessionLocksLost
)
