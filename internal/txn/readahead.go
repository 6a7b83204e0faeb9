package txn

import (
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
)

const (
	// A scan tries to read ahead each time that it has read directRows itself.
	directRows = 4096
	// A batch ends at either size, and before a row that is too large to be worth a copy.
	maxBatchRows      = 8192
	maxBatchBytes     = 512 << 10
	maxCopiedRowBytes = 64 << 10
	// batchMemoryBytes is the most that a batch takes.
	batchMemoryBytes = maxBatchBytes + maxCopiedRowBytes + 16*maxBatchRows
)

// readAhead is a scan of Tables in which a free processor reads and decompresses the next batch of rows,
// while the caller works on the last.
type readAhead struct {
	source     mvcc.Iterator
	startAside func(work func()) (wait func())
	memory     memory.Reservation
	// direct counts the rows that have come straight from the source since the last batch.
	direct int

	// current is being handed out. If hasAhead is set, ahead follows it. Until wait has been called, another
	// goroutine has that and the source to itself.
	current, ahead rowBatch
	hasAhead       bool
	wait           func()

	key    []byte
	record mvcc.Record
}

// rowBatch is copies of some rows, and what the source came to after them.
type rowBatch struct {
	// data has each key and then its value. Those before offset, and the rows before next, have been handed out.
	data         []byte
	rows         []copiedRow
	offset, next int
	// A batch isCut if it is not full. The source then stands at a large row if hasLargeRow is set, and else has ended.
	isCut, hasLargeRow bool
}

type copiedRow struct {
	keyBytes, valueBytes uint32
	revision             mvcc.Revision
}

func (b *rowBatch) fill(source mvcc.Iterator) {
	*b = rowBatch{data: b.data[:0], rows: b.rows[:0]}
	for len(b.rows) < maxBatchRows && len(b.data) < maxBatchBytes {
		if !source.Next() {
			b.isCut = true
			return
		}
		key, record := source.Key(), source.Record()
		if len(key)+len(record.Value) > maxCopiedRowBytes {
			b.isCut = true
			b.hasLargeRow = true
			return
		}
		b.data = append(append(b.data, key...), record.Value...)
		b.rows = append(b.rows, copiedRow{uint32(len(key)), uint32(len(record.Value)), record.Mod})
	}
}

func (b *rowBatch) take(size uint32) []byte {
	taken := b.data[b.offset:][:size:size]
	b.offset += int(size)
	return taken
}

func (it *readAhead) Next() bool {
	b := &it.current
	for b.next == len(b.rows) {
		if !it.nextBatch() {
			return it.nextDirectly()
		}
	}
	row := b.rows[b.next]
	b.next++
	it.key = b.take(row.keyBytes)
	it.record.Value = b.take(row.valueBytes)
	it.record.Mod = row.revision
	return true
}

// nextBatch replaces the current one, and has the one after that begun. It reports false if the next row
// must come from the source.
func (it *readAhead) nextBatch() bool {
	switch {
	case it.hasAhead:
		it.awaitAside()
		it.current, it.ahead = it.ahead, it.current
	case it.current.isCut || it.direct < directRows:
		return false
	default:
		it.direct = 0
		if !it.allocate() {
			return false
		}
		it.current.fill(it.source)
	}
	if !it.current.isCut {
		it.wait = it.startAside(it.fillAhead)
	}
	it.hasAhead = it.wait != nil
	return true
}

// fillAhead works on a copy, so that the two goroutines do not write to one line of the processors' caches.
func (it *readAhead) fillAhead() {
	b := it.ahead
	b.fill(it.source)
	it.ahead = b
}

// allocate reports whether there is memory for the batches.
func (it *readAhead) allocate() bool {
	if it.memory.Bytes() == 0 && it.memory.TryGrow(2*batchMemoryBytes) {
		for _, b := range []*rowBatch{&it.current, &it.ahead} {
			b.data = make([]byte, 0, maxBatchBytes+maxCopiedRowBytes)
			b.rows = make([]copiedRow, 0, maxBatchRows)
		}
	}
	return it.memory.Bytes() > 0
}

func (it *readAhead) nextDirectly() (found bool) {
	if b := &it.current; b.isCut {
		b.isCut = false
		found = b.hasLargeRow
	} else {
		found = it.source.Next()
	}
	if found {
		it.direct++
		it.key = it.source.Key()
		it.record = *it.source.Record()
	}
	return found
}

func (it *readAhead) awaitAside() {
	if wait := it.wait; wait != nil {
		it.wait = nil
		wait()
	}
}

func (it *readAhead) Key() []byte          { return it.key }
func (it *readAhead) Record() *mvcc.Record { return &it.record }

func (it *readAhead) Err() error {
	it.awaitAside()
	return it.source.Err()
}

func (it *readAhead) Close() {
	it.awaitAside()
	it.source.Close()
	it.memory.Free()
}
