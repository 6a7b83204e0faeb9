package plan

import (
	"slices"
	"sync"
	"weak"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// budgetPerSampleByte gives the samples that a member keeps their share of its budget.
const budgetPerSampleByte = 32

// sampleLedger pays for samples. Plans keep them after the cache has dropped them, so each is paid for
// until the collector has taken it.
type sampleLedger struct {
	// Past limit the cache drops samples. Past twice that, new ones have no columns.
	limit int

	mu      sync.Mutex
	memory  memory.Reservation
	charges []sampleCharge
}

type sampleCharge struct {
	sample weak.Pointer[tableSample]
	bytes  int
}

func newSampleLedger(pool *memory.Pool) *sampleLedger {
	return &sampleLedger{
		limit:  int(pool.Budget() / budgetPerSampleByte),
		memory: pool.OpenLasting(memory.SQL).Reserve("the statistics of tables"),
	}
}

func (s *tableSample) measure() (total int) {
	const columnBytes = 64
	for _, c := range s.columns {
		total += columnBytes
		if c != nil {
			total += types.NewList(c.quantiles).Size()
		}
	}
	return total
}

// pay charges a new sample, and reports whether it fits.
func (l *sampleLedger) pay(sample *tableSample, bytes int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.charges = slices.DeleteFunc(l.charges, func(c sampleCharge) bool {
		if c.sample.Value() != nil {
			return false
		}
		l.memory.Shrink(c.bytes)
		return true
	})
	if l.memory.Bytes()+bytes > 2*l.limit || l.memory.GrowNow(bytes) != nil {
		return false
	}
	l.charges = append(l.charges, sampleCharge{weak.Make(sample), bytes})
	return true
}

// evictFor drops samples at random, until those that are left and a table's new one are within the limit.
func (s *Statistics) evictFor(table *tableStatistics, bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, stats := range s.tables {
		dated := stats.current.Load()
		if dated == nil || stats == table {
			continue
		}
		if bytes+dated.bytes > s.ledger.limit {
			delete(s.tables, id)
		} else {
			bytes += dated.bytes
		}
	}
}
