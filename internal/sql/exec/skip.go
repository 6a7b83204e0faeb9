package exec

import "github.com/quoratedb/quorate/internal/sql/types"

// The number of rows that skipAhead offers the leader at first, and at most.
const minSkipRows, maxSkipRows = 32, lockBatchRows

// skipAhead is the input of SKIP LOCKED. On a follower, each try for a lock is a round trip:
//
//  1. A worker asks for the first row of a queue, and hears that another has it.
//  2. It asks for the second. By then a worker on the leader has taken that one too.
//  3. This can go on to the end of the queue.
//
// So once it has lost a row, it sends the leader the keys of many rows, and gets the first that is free.
type skipAhead struct {
	input  operator
	locker *rowLocker
	// wanted tells whether the row in the registers is still worth a lock, as far as this member knows.
	wanted func() bool
	kept   layout

	window int // 0 until a row is lost
	ahead  [][]types.Value
	last   []types.Value // the input's latest row, which it expects to find in the registers
	ended  bool
}

func (o *skipAhead) reset() {
	o.window = 0
	o.ahead = nil
	o.last = nil
	o.ended = false
}

func (o *skipAhead) Open() {
	o.reset()
	o.input.Open()
}

// lost is told of a row that turned out to be taken.
func (o *skipAhead) lost() {
	if o.locker.m.env.Tables.Txn.LocksAreRemote() {
		o.window = max(o.window, minSkipRows)
	}
}

func (o *skipAhead) Next() bool {
	if o.window == 0 {
		return o.input.Next()
	}
	l := o.locker
	for keys := o.gather(); len(keys) > 0; keys = o.gather() {
		passed := must(l.locks().(storedLocks).LockFirstFree(l.m.ctx, l.table, keys, l.mode))
		if passed < len(keys) {
			o.kept.restore(o.ahead[passed])
			o.ahead = o.ahead[passed+1:]
			return true
		}
		o.ahead = nil
		o.window = min(2*o.window, maxSkipRows)
	}
	return false
}

// gather fills ahead with the next rows that are still wanted, and returns their keys.
func (o *skipAhead) gather() (keys [][]byte) {
	earlier := o.ahead
	bytes := 0
	o.ahead = nil
	offer := func(row []types.Value) {
		key := []byte(o.locker.key.Text())
		if o.wanted() {
			o.ahead = append(o.ahead, row)
			keys = append(keys, key)
			bytes = bytes + sizeOf(row)
		}
	}
	for _, row := range earlier {
		o.kept.restore(row)
		offer(row)
	}
	for !o.ended && len(keys) < o.window && bytes < lookAheadBytes {
		if o.last != nil {
			o.kept.restore(o.last)
		}
		o.ended = !o.input.Next()
		if !o.ended {
			o.last = make([]types.Value, o.kept.width())
			o.kept.save(o.last)
			offer(o.last)
		}
	}
	return keys
}
