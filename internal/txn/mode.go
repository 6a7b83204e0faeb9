package txn

// Mode is how strongly a lock is held. The modes and their conflicts are PostgreSQL's, but for two that
// stand in for its waiting on a transaction that has deleted a row.
type Mode uint8

// The modes of row locks, and then those of table locks, each from weakest to strongest.
const (
	// AwaitDelete waits for a holder of ForDelete, and itself keeps nobody out.
	AwaitDelete Mode = iota
	ForKeyShare
	ForShare
	ForNoKeyUpdate
	ForUpdate
	// ForDelete is the ForUpdate of one who does take the row away from its key.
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

// covers reports whether holding these modes already keeps out all that another would.
func (s modeSet) covers(wanted Mode) bool {
	if wanted == ForDelete { // which differs from ForUpdate in who waits for it
		return s&wanted.set() != 0
	}
	var excluded modeSet
	for m := range modeCount {
		if s&m.set() != 0 {
			excluded |= conflicts[m]
		}
	}
	return conflicts[wanted]&^excluded == 0
}

// Lock asks for one lock. It is named by the key of what it covers: a row, which may be absent, or
// a table's descriptor.
type Lock struct {
	Key  []byte
	Mode Mode
	// Table names the lock of the table that a row is in. Very many row locks escalate to it.
	Table []byte
}

// Wait says what to do about a lock that another transaction holds.
type Wait uint8

// With NoWait, Lock fails with ErrLockNotAvailable and takes nothing. With Peek it asks for nothing,
// and only brings Latest up to what this member has, to see whether the lock is still worth a trip.
const (
	Block Wait = iota
	NoWait
	Peek
	firstFree // see LockFirstFree
	atOnce    // NoWait, not even for the lock table itself, which a huge release keeps busy
)
