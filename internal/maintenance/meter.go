package maintenance

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/state"
)

// Level says how short of disk space a member is. What is least missed gives way first. The numbers
// are part of the peer protocol.
type Level uint8

// The levels. Each has the effects of those before it too.
const (
	Ample Level = iota
	// Pressed: the log and deleted data are freed at once, and the history of tables is shortened.
	Pressed
	// Tight: temporary files are removed, and tables may not grow. Keys still may.
	Tight
	// Low: the member steps aside, or raises NOSPACE if the others cannot do without it.
	Low
	// Exhausted: the reserve is nearly gone too, and the member writes as little as it can.
	Exhausted
)

func (l Level) String() string {
	return [...]string{"ample", "pressed", "tight", "low", "exhausted"}[l]
}

// Reading is one measurement of a member's disk and store.
type Reading struct {
	Level Level
	Disk  disk.Usage
	Store mvcc.Usage
	Sizes mvcc.Sizes

	// keyRoom is what may be written before the member is Low, tableRoom before it is Tight, and
	// quotaRoom before it is over its quota. They take the space of temporary files for free.
	keyRoom, tableRoom, quotaRoom int64
	temporaryBytes                int64
	nearQuota                     bool
	// proposedBytes is the meter's count as of this reading.
	proposedBytes int64
}

// Capacity is the size at which the store will refuse writes, for its quota or for its disk.
func (r *Reading) Capacity() int64 {
	return max(r.Store.Bytes+min(max(r.tableRoom, 0), r.quotaRoom), 1)
}

// IsFillingWithKeyHistory reports whether the store is half full, and mostly of the history of keys.
func (r *Reading) IsFillingWithKeyHistory() bool {
	return r.Sizes.History[mvcc.Keys] > r.Store.Bytes/2 && r.Store.Bytes > r.Capacity()/2
}

// couldMislead reports whether the room would be much less than it seems, if so many bytes that Sizes
// does not show were keys. Those need twice their size as headroom.
func (r *Reading) couldMislead(unseenBytes int64) bool {
	return writeAmplification*unseenBytes > max(r.keyRoom/2, r.Disk.Reserve/8)
}

func (r *Reading) awaitsFlush() bool { return r.Level < Low && r.couldMislead(r.Store.UnflushedBytes) }

// historyRoom is what a large deletion of rows may still write. It leaves keys a part of their margin. Under
// the alarm, when they cannot be written anyway, it may take a part of the reserve.
func (r *Reading) historyRoom(isOutOfSpace bool) int64 {
	if isOutOfSpace {
		return r.Disk.RecoveryRoom()
	}
	return r.keyRoom - r.temporaryBytes - r.Disk.KeyMargin()/2
}

// maxDeletedBytes is the size of the deletion for which a member always keeps room.
const maxDeletedBytes = state.MaxLeaseBytes

// grade sets the rooms on the disk and the level, and returns the headroom for tables.
func (r *Reading) grade(temporaryBytes, segmentBytes int64, before Level) (headroom int64) {
	// A delete copies what it removes into history, so there must be room for the largest that needs no check
	// of its own. Keys that cannot be left to a sweep are first copied into a spilled batch too.
	keyHeadroom := 2 * min(r.Sizes.Latest[mvcc.Keys], maxDeletedBytes)
	latestBytes := r.Store.Bytes - r.Sizes.History[mvcc.Keys] - r.Sizes.History[mvcc.Tables]
	// Rows pass through the log on their way, of which two files cannot be freed at once.
	headroom = max(min(latestBytes, maxDeletedBytes)+min(latestBytes, 2*segmentBytes), keyHeadroom)

	// A compaction writes its files before it frees those that they replace. The reserve is there for
	// that, or else freeing space would itself raise the alarm.
	borrowed := min(r.Store.TransientBytes, r.Disk.Reserve/2)
	room := r.Disk.Room() + temporaryBytes + borrowed
	r.temporaryBytes = temporaryBytes
	r.keyRoom = room - keyHeadroom
	r.tableRoom = room - headroom - r.Disk.KeyMargin()
	// A member stays Low until it has some room to spare, so that it does not come and go with each write.
	slack := r.Disk.Reserve / 8
	switch {
	case r.Disk.Free+temporaryBytes < slack:
		r.Level = Exhausted
	case r.keyRoom < 0, before >= Low && r.keyRoom < slack:
		r.Level = Low
	case r.tableRoom < 0:
		r.Level = Tight
	case r.tableRoom < r.Disk.Reserve:
		r.Level = Pressed
	default:
		r.Level = Ample
	}
	return headroom
}

// Measuring the store is costly enough to show in an idle member's CPU time. So while there is room,
// it is done this seldom if nothing is written, and its Sizes even if something is.
const (
	idleMeasureInterval = 10 * time.Second
	shortSizesInterval  = time.Second
)

// meter takes the readings.
type meter struct {
	node    *node.Node
	machine *state.Machine
	// quota is --quota-backend-bytes. There is none unless it is positive.
	quota int64
	// segmentBytes is the size of one file of the log.
	segmentBytes int64

	last atomic.Pointer[Reading]
	// proposedBytes counts the room that this member's proposals may have taken, ever.
	proposedBytes atomic.Int64

	mu sync.Mutex
	// The store was last measured at an entry and a time, and its Sizes at another time.
	index            uint64
	storeAt, sizesAt time.Time
	// sizedBytes is what its files took at sizesAt.
	sizedBytes int64
}

// noteProposal counts a command of the given size. It returns the room that all since a reading may have taken.
func (m *meter) noteProposal(since *Reading, size int64) int64 {
	return m.proposedBytes.Add(writeAmplification*size) - since.proposedBytes
}

// forgetStore is for after the store has shrunk without an entry being applied.
func (m *meter) forgetStore() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.storeAt = time.Time{}
	m.sizesAt = time.Time{}
}

func (m *meter) measure() (*Reading, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := *m.last.Load()
	r.proposedBytes = m.proposedBytes.Load()
	if err := m.measureStore(&r); err != nil {
		return nil, err
	}
	usage, temporaryBytes := m.node.Scratch().Measure()
	r.Disk = usage
	m.node.Space().SetHeadroom(r.grade(temporaryBytes, m.segmentBytes, r.Level))
	r.quotaRoom = disk.Unlimited.Free
	if m.quota > 0 {
		r.quotaRoom = m.quota - r.Store.Bytes
		r.nearQuota = r.quotaRoom < m.quota/4
	}
	m.last.Store(&r)
	return &r, nil
}

func (m *meter) measureStore(r *Reading) (err error) {
	applied := m.machine.Summary()
	short := r.Level > Ample || r.nearQuota || applied.Cluster.OutOfSpace()
	idle := applied.Index == m.index && r.Store.TransientBytes == 0
	if idle && !short && time.Since(m.storeAt) < idleMeasureInterval {
		return nil
	}
	if r.Store, err = m.machine.Store().Usage(); err != nil {
		return err
	}
	m.index = applied.Index
	m.storeAt = time.Now()
	fileBytes := r.Store.Bytes - r.Store.UnflushedBytes
	age := time.Since(m.sizesAt)
	if age >= idleMeasureInterval || short && age >= shortSizesInterval || r.couldMislead(fileBytes-m.sizedBytes) {
		m.sizesAt = time.Now()
		m.sizedBytes = fileBytes
		r.Sizes, err = m.machine.Store().Sizes()
	}
	return err
}
