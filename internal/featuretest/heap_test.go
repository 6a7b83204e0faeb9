package featuretest

import (
	"sync/atomic"
	"testing"

	"github.com/quoratedb/quorate"
)

func TestHeavyStatementsFailWhileTheHeapIsOverBudget(t *testing.T) {
	const heavy = "SELECT count(*) FROM generate_series(1, 1000000)"
	var isOver atomic.Bool
	s := startSession(t, quorate.Config{HeapOverBudget: isOver.Load})
	isOver.Store(true)
	s.refuses("53200", heavy)
	s.put("key", "value")
	isOver.Store(false)
	s.expect("1000000", heavy)
}
