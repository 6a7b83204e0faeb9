package lockmgr

import "math/bits"

// Mode is how strongly a lock is held. The modes and their conflicts are PostgreSQL's, plus
// AwaitDelete and ForDelete. Those two do the job that PostgreSQL does by waiting for the
// transaction that has deleted a row.
type Mode uint8

// The modes of row locks, and then those of table locks, each from weakest to strongest.
const (
	// AwaitDelete waits for a holder of ForDelete, and itself keeps nobody out.
	AwaitDelete Mode = iota
	ForKeyShare
	ForShare
	ForNoKeyUpdate
	ForUpdate
	// ForDelete is ForUpdate, taken by a transaction that deletes the row or changes its key.
	ForDelete

	AccessShare
	RowShare
	RowExclusive
	ShareUpdateExclusive
	Share
	ShareRowExclusive
	Exclusive
	AccessExclusive

	modeCount
)

// OfRow reports whether it is a mode of row locks.
func (m Mode) OfRow() bool { return m < AccessShare }

type modeSet uint16

func (m Mode) set() modeSet { return 1 << m }

// modes is the set from one mode to another.
func modes(from, through Mode) modeSet { return through.set()<<1 - from.set() }

var conflicts = [modeCount]modeSet{
	AwaitDelete:    ForDelete.set(),
	ForKeyShare:    modes(ForUpdate, ForDelete),
	ForShare:       modes(ForNoKeyUpdate, ForDelete),
	ForNoKeyUpdate: modes(ForShare, ForDelete),
	ForUpdate:      modes(ForKeyShare, ForDelete),
	ForDelete:      modes(ForKeyShare, ForDelete),

	AccessShare:          AccessExclusive.set(),
	RowShare:             modes(Exclusive, AccessExclusive),
	RowExclusive:         modes(Share, AccessExclusive),
	ShareUpdateExclusive: modes(ShareUpdateExclusive, AccessExclusive),
	Share:                modes(RowExclusive, AccessExclusive) &^ Share.set(),
	ShareRowExclusive:    modes(RowExclusive, AccessExclusive),
	Exclusive:            modes(RowShare, AccessExclusive),
	AccessExclusive:      modes(AccessShare, AccessExclusive),
}

// Conflicts reports whether a request in one mode must wait for a holder in the other.
func (m Mode) Conflicts(wanted Mode) bool { return conflicts[wanted]&m.set() != 0 }

// excludes returns the modes that these keep others from holding.
func (s modeSet) excludes() (excluded modeSet) {
	for ; s != 0; s &= s - 1 {
		excluded |= conflicts[bits.TrailingZeros16(uint16(s))]
	}
	return excluded
}

// covers reports whether holding these modes already keeps out all that another would.
func (s modeSet) covers(wanted Mode) bool {
	// ForDelete has the conflicts of ForUpdate, but AwaitDelete waits only for ForDelete.
	if wanted == ForDelete {
		return s&wanted.set() != 0
	}
	return conflicts[wanted]&^s.excludes() == 0
}

// Lock asks for one lock. It is named by the key of what it covers: a row, which may be absent, or
// a table's descriptor.
type Lock struct {
	Key  []byte
	Mode Mode
	// ClaimsKey is set for a unique key that is added or removed. Such locks never escalate.
	ClaimsKey bool
	// unlisted is set by a Set that holds the lock, if its modes leave it out.
	unlisted bool
	// Family, unless zero, is the same for the partitions of one table, whose row locks count together.
	Family uint32
	// Table names the lock of the table that a row is in. Very many row locks escalate to it.
	Table []byte
}

// lockOverheadBytes is about the memory that a lock takes beside its key, in its set and in the table.
const lockOverheadBytes = 256

// Bytes is about how much memory the lock takes.
func (l Lock) Bytes() int { return 3*len(l.Key) + lockOverheadBytes }

// WaitPolicy says what to do about a lock that another transaction holds. Its numbers are part of the
// peer protocol.
type WaitPolicy uint8

const (
	// Wait queues for the lock.
	Wait WaitPolicy = iota
	// NoWait fails with ErrLockNotAvailable, and takes nothing.
	NoWait
	// Peek never reaches the server. With it, txn.Txn.Lock only refreshes its view of the newest rows,
	// so that its caller can see whether the lock is still worth a round trip.
	Peek
	// firstFree is for Set.AcquireFirstFree.
	firstFree
	// inline is NoWait that does not even wait for the table's mutex, which a huge release keeps busy.
	inline
)
