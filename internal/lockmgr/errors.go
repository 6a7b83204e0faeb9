package lockmgr

import (
	"errors"
	"fmt"

	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/state"
)

// These come from the server, so their texts are part of the peer protocol.
var (
	ErrDeadlock         = coreerr.New(coreerr.Conflict, "deadlock detected")
	ErrLockNotAvailable = coreerr.New(coreerr.Conflict, "the lock is held by another transaction")
	// ErrNoRoomForLocks means that the leader could not write a transaction's many locks to disk.
	ErrNoRoomForLocks = coreerr.New(coreerr.WrongState, "the leader has no disk space for the transaction's locks")

	// errUnknownOwner means that the table has no such transaction, as after its connection broke.
	errUnknownOwner = coreerr.New(coreerr.NotFound, "the transaction's locks were freed")
)

// These come from the client.
var (
	// ErrLocksLost is the state.ErrConflict of a transaction whose member was cut off while it held locks.
	ErrLocksLost = fmt.Errorf("the transaction has lost its locks: %w", state.ErrConflict)
	// ErrSessionLocksLost ends a session whose session-level locks another session may have had.
	ErrSessionLocksLost = errors.New("terminating connection because its advisory locks were lost when its member was cut off from the cluster")
	// ErrCommitInDoubt means that neither the leader nor the log has told whether a commit took effect.
	ErrCommitInDoubt = errors.New("the commit is in doubt")

	// errSuperseded means that an attempt to commit did not take effect, and never will, since its term is over.
	errSuperseded = errors.New("the commit is superseded")
)
