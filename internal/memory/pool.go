package memory

import "sync"

// API says whose share of the pool an account draws on.
type API uint8

// The APIs.
const (
	Etcd API = iota
	SQL
	apiCount
)

func (api API) String() string { return [...]string{"etcd", "SQL"}[api] }

func (api API) other() API { return 1 - api }

// smallAccountBytes is the size up to which an account is not told to spill while any memory is left.
const smallAccountBytes = 128 << 10

// Pool is the memory that clients' work and the caches share. It is safe for concurrent use.
type Pool struct {
	budget, capacity int64

	mu     sync.Mutex
	shares [apiCount]share
	caches caches
}

// share is one API's part of the pool.
type share struct {
	// guaranteed is what the other API must leave.
	guaranteed int64
	used       int64
	// lasting is the part of used that is in lasting accounts.
	lasting  int64
	queue    queue
	refusals int64
	relieve  func() bool // see OnShortage
}

// NewPool returns the pool of a member with the given budget.
func NewPool(budgetBytes int64) *Pool {
	p := &Pool{budget: budgetBytes, capacity: budgetBytes / 2}
	p.shares[Etcd].guaranteed = p.capacity / 4
	p.shares[SQL].guaranteed = p.capacity / 8
	return p
}

// Budget is the member's whole budget, in bytes.
func (p *Pool) Budget() int64 { return p.budget }

// Limit is the most that one account of an API can ever hold.
func (p *Pool) Limit(api API) int64 {
	return p.capacity - p.shares[api.other()].guaranteed - p.headroom()
}

// headroom is the part of each API's memory that large accounts leave to smaller ones.
func (p *Pool) headroom() int64 { return p.capacity / 16 }

// ceilingLocked is the most that an API's accounts may hold together, given what the other's hold now.
func (p *Pool) ceilingLocked(api API) int64 {
	other := &p.shares[api.other()]
	return p.capacity - max(other.used, other.guaranteed)
}

// roomLocked is how much an account may take now, if it is to grow by the given amount. It must leave
// as much free as it then holds, up to the headroom.
func (p *Pool) roomLocked(a *Account, bytes int64) int64 {
	return p.ceilingLocked(a.api) - p.shares[a.api].used - min(a.granted+bytes, p.headroom())
}

// tryAcquire grants memory to work that can do without. That gets only half of its API's memory,
// since it may hold it for long, and none while others wait.
func (p *Pool) tryAcquire(a *Account, bytes int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &p.shares[a.api]
	room := p.ceilingLocked(a.api)/2 - s.used
	if a.granted+bytes <= smallAccountBytes {
		room = p.roomLocked(a, bytes)
	} else if len(s.queue.waiters) > 0 {
		return false
	}
	if bytes > room {
		return false
	}
	p.grantLocked(a, bytes, room)
	return true
}

// acquireNow is for work that can neither spill nor wait. It takes no place in the queue.
func (p *Pool) acquireNow(a *Account, bytes int64, purpose string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	room := p.roomLocked(a, bytes)
	if bytes > room {
		p.shares[a.api].refusals++
		return p.shortage(a, bytes, purpose)
	}
	p.grantLocked(a, bytes, room)
	return nil
}

// grantLocked gives an account what it asked for, and its slack as far as there is room.
func (p *Pool) grantLocked(a *Account, bytes, room int64) {
	bytes = min(bytes+step(a.granted+bytes), room)
	p.addLocked(a, bytes)
	p.resizeCachesLocked()
}

func (p *Pool) addLocked(a *Account, bytes int64) {
	s := &p.shares[a.api]
	a.granted += bytes
	s.used += bytes
	if a.lasting {
		s.lasting += bytes
	}
}

func (p *Pool) release(a *Account, bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.addLocked(a, -bytes)
	p.serveLocked()
	p.resizeCachesLocked()
}

// Usage is the state of a pool.
type Usage struct {
	// CacheBytes is what the caches may hold.
	CacheBytes int64
	APIs       [apiCount]APIUsage
}

// APIUsage is the state of one API's share.
type APIUsage struct {
	// LimitBytes is the most that one account can hold.
	Bytes, LimitBytes int64
	Waiting           int
	// Refusals counts the shortages so far.
	Refusals int64
}

// Usage measures the pool.
func (p *Pool) Usage() Usage {
	p.mu.Lock()
	defer p.mu.Unlock()
	u := Usage{CacheBytes: p.caches.limit}
	for api := range apiCount {
		s := &p.shares[api]
		u.APIs[api] = APIUsage{Bytes: s.used, LimitBytes: p.Limit(api), Waiting: len(s.queue.waiters), Refusals: s.refusals}
	}
	return u
}
