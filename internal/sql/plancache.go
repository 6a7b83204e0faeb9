package sql

import (
	"slices"
	"sync"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// The bounds of the plan cache. The size of a plan follows that of its text.
const (
	maxCachedText  = 16 << 10 // of one statement
	maxCacheText   = 1 << 20  // of all
	planOverhead   = 256      // counted for each plan, on top of its text
	leafOverhead   = 16       // counted for each partition that it may read
	maxPlansPerKey = 8
)

// compiled is a statement that is ready to run. It is immutable.
type compiled struct {
	options plan.Options
	query   *bind.Query
	program *exec.Program
	lock    *lockmgr.Lock // see tableLock
	pure    bool          // see bind.Query.IsPure
	// literals are those of the text that it was made from. Other texts may
	// differ in the ones that are lifted, which have become parameters.
	literals []syntax.Literal
	lifted   []bool
	cost     int
}

// costOf returns what a plan counts for in the cache.
func costOf(text string, q *bind.Query) int { return len(text) + planOverhead + q.Leaves*leafOverhead }

// columns returns nil if the query returns no rows.
func (c *compiled) columns() []Column {
	switch {
	case !c.query.ReturnsRows:
		return nil
	case c.query.Outputs == nil:
		return []Column{}
	}
	return c.query.Outputs
}

// shareable reports whether the plan may serve other statements. It may not if it holds what would be
// different next time, as the literal 'now' is.
func (c *compiled) shareable() bool { return c.query.Literals.Repeatable() && c.query.Rebind == nil }

// fitsLiterals reports whether a text differs from the plan's own only in literals that have been lifted.
func (c *compiled) fitsLiterals(literals []syntax.Literal) bool {
	for i := range literals {
		if !c.lifted[i] && literals[i].Text != c.literals[i].Text {
			return false
		}
	}
	return true
}

// planCache keeps the plans of one member, and evicts at random when it is full.
type planCache struct {
	mu    sync.RWMutex
	plans map[string][]*compiled // newest last; a list is replaced, and never changed
	cost  int
}

// lookUp returns the plans under a key, newest last. The caller tests them without the mutex, since that
// may read the store.
func (c *planCache) lookUp(key []byte) []*compiled {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.plans[string(key)]
}

func (c *planCache) add(key string, plan *compiled) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.plans == nil {
		c.plans = map[string][]*compiled{}
	}
	for victim, plans := range c.plans {
		if c.cost+plan.cost <= maxCacheText {
			break
		}
		c.evict(victim, len(plans))
	}
	if len(c.plans[key]) == maxPlansPerKey {
		c.evict(key, 1)
	}
	c.plans[key] = append(slices.Clip(c.plans[key]), plan)
	c.cost += plan.cost
}

// evict drops the oldest plans of a key.
func (c *planCache) evict(key string, count int) {
	for _, plan := range c.plans[key][:count] {
		c.cost -= plan.cost
	}
	c.plans[key] = c.plans[key][count:]
	if len(c.plans[key]) == 0 {
		delete(c.plans, key)
	}
}
