package sql

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// The bounds of the plan cache.
const (
	maxCachedText  = 16 << 10 // of one statement
	maxPlansPerKey = 8
	// The cache holds a share of the budget, up to maxCacheBytes. One plan may take a share of the cache.
	budgetPerCacheByte = 48
	maxCacheBytes      = 32 << 20
	cachePerPlanByte   = 4
)

// compiled is a statement that is ready to run. Only its count of users changes.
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

	// cache pays for the plan while it has users: the cache's own list, and named prepared statements.
	// Both are zero if it has never been cached.
	cache *planCache
	users atomic.Int64
	bytes int
}

// retain adds a user to a plan that the cache pays for, and reports false for any other.
func (c *compiled) retain() bool {
	for users := c.users.Load(); users > 0; users = c.users.Load() {
		if c.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
	return false
}

// release removes a user. It does nothing to nil.
func (c *compiled) release() {
	if c != nil && c.users.Add(-1) == 0 {
		c.cache.mu.Lock()
		defer c.cache.mu.Unlock()
		c.cache.memory.Shrink(c.bytes)
	}
}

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
	// bytes is the size of those plans. memory also pays for evicted ones that are still in use.
	bytes, limit int
	memory       memory.Reservation
	// large may take as much again, for the plans that outgrow their estimate.
	large exec.LargePlans
}

func newPlanCache(pool *memory.Pool) *planCache {
	limit := min(pool.Budget()/budgetPerCacheByte, maxCacheBytes)
	return &planCache{
		large:  exec.LargePlans{LimitBytes: limit},
		plans:  map[string][]*compiled{},
		limit:  int(limit),
		memory: pool.OpenLasting(memory.SQL).Reserve("the plan cache"),
	}
}

// lookUp returns the plans under a key, newest last. The caller tests them without the mutex, since that
// may read the store.
func (c *planCache) lookUp(key []byte) []*compiled {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.plans[string(key)]
}

// add caches a new plan, unless memory is short.
func (c *planCache) add(key, text string, plan *compiled) {
	plan.bytes = plan.query.Bytes + len(key) + len(text) // Its names and literals point into its text.
	if plan.bytes > c.limit/cachePerPlanByte {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for victim, plans := range c.plans {
		if c.bytes+plan.bytes <= c.limit {
			break
		}
		c.evict(victim, len(plans))
	}
	if len(c.plans[key]) == maxPlansPerKey {
		c.evict(key, 1)
	}
	// Up to its limit, the cache goes before work that can spill. Evicted plans can take it further.
	fits := c.memory.Bytes()+plan.bytes <= c.limit && c.memory.GrowNow(plan.bytes) == nil
	if !fits && !c.memory.TryGrow(plan.bytes) {
		return
	}
	plan.cache = c
	plan.users.Store(1)
	c.plans[key] = append(slices.Clip(c.plans[key]), plan)
	c.bytes += plan.bytes
}

// evict drops the oldest plans of a key.
func (c *planCache) evict(key string, count int) {
	for _, plan := range c.plans[key][:count] {
		c.bytes -= plan.bytes
		if plan.users.Add(-1) == 0 {
			c.memory.Shrink(plan.bytes)
		}
	}
	c.plans[key] = slices.Clone(c.plans[key][count:])
	if len(c.plans[key]) == 0 {
		delete(c.plans, key)
	}
}
