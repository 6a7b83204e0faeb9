package mvcc

import (
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// maxIdleIterators is about how many reads are under way at once.
const maxIdleIterators = 64

// base is what Pebble holds, beneath the recent writes. For views it is a snapshot, which all those
// between two changes of Pebble's files share.
//
// It keeps iterators for the next read, since opening one is a fifth of a short read. Those hold on
// to files, so only the newest base keeps any.
type base struct {
	reader pebble.Reader
	views  atomic.Int64

	mu   sync.Mutex
	idle []*pebble.Iterator
	room int
}

func newBase(reader pebble.Reader) *base { return &base{reader: reader, room: maxIdleIterators} }

// take returns an iterator within bounds, which must be given back.
func (b *base) take(lower, upper []byte) (*pebble.Iterator, error) {
	b.mu.Lock()
	last := len(b.idle) - 1
	if last < 0 {
		b.mu.Unlock()
		// Without the filters of the lowest level, an absent key would cost as much as any.
		return b.reader.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper, UseL6Filters: true})
	}
	it := b.idle[last]
	b.idle = b.idle[:last]
	b.mu.Unlock()
	it.SetBounds(lower, upper)
	it.ResetStats()
	return it, nil
}

func (b *base) giveBack(it *pebble.Iterator) {
	b.mu.Lock()
	kept := len(b.idle) < b.room && it.Error() == nil
	if kept {
		b.idle = append(b.idle, it)
	}
	b.mu.Unlock()
	if !kept {
		_ = it.Close() // It only repeats what Error has told.
	}
}

// retire has the base keep no more iterators.
func (b *base) retire() {
	b.mu.Lock()
	idle := b.idle
	b.idle = nil
	b.room = 0
	b.mu.Unlock()
	for _, it := range idle {
		_ = it.Close() // It had no error.
	}
}

// get returns a copy of a record's value, or nil if there is no such record.
func (b *base) get(key []byte) ([]byte, error) {
	it, err := b.take(nil, nil)
	if err != nil {
		return nil, err
	}
	defer b.giveBack(it)
	if !it.SeekPrefixGE(key) {
		return nil, it.Error()
	}
	value, err := it.ValueAndErr()
	return append([]byte{}, value...), err
}
