package socket

import (
	"container/list"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Class is a kind of port. Each has a share of the descriptors that no other can take.
type Class uint8

// The classes.
const (
	Etcd Class = iota
	SQL
	Metrics
	Peer
	classCount
)

func (c Class) String() string { return [...]string{"etcd", "sql", "metrics", "peer"}[c] }

const (
	// minLimit is the least that can be divided. A lower limit is taken for this one.
	minLimit = 256
	// ownFiles is kept back for the listeners, the connections to peers, the Raft log, the temporary
	// files (32 at most) and those that are open only for a moment.
	ownFiles = 96
	// clientGrace is how long a client may take to send its first byte before it can lose its place.
	clientGrace = 250 * time.Millisecond
)

// Budget divides a process's descriptors, so that connections cannot take those that the log and the
// store need. Under a limit of 1,024:
//
//	own files  store  peers  metrics  refusals  etcd   either API  SQL
//	96         256    64     32       16 + 16   272    204         68
//
// When a class is full, a new connection takes the place of one that has never sent a byte. So a
// flood of idle connections locks nobody out.
type Budget struct {
	// Limit is that of the process, and StoreFiles the store's share of it.
	Limit, StoreFiles int

	logger *slog.Logger
	// warnings limits what clients can have logged.
	warnings rate.Sometimes

	mu     sync.Mutex
	shares [classCount]share
	// common is how many places beyond their own the two APIs may take between them.
	common int
}

type share struct {
	// own is how many connections it is sure of, and refusals how many more may be open to be told that
	// there is no room.
	own, refusals int
	// open lists the admitted connections, and silent those of them that have sent nothing, oldest first.
	open, silent list.List
	refusing     int
	refused      int64
}

// NewBudget divides a limit on open files. SQL needs no more than sqlConnections, which may be 0.
func NewBudget(limit, sqlConnections int, logger *slog.Logger) *Budget {
	b := &Budget{Limit: limit, logger: logger, warnings: rate.Sometimes{Interval: 10 * time.Second}}
	limit = max(limit, minLimit)
	b.StoreFiles = limit / 4
	b.shares[Peer].own = min(limit/16, 256)
	b.shares[Metrics].own = min(limit/32, 256)
	b.shares[Etcd].refusals = min(limit/64, 256)
	b.shares[SQL].refusals = b.shares[Etcd].refusals
	clients := limit - ownFiles - b.StoreFiles
	for i := range b.shares {
		clients -= b.shares[i].own + b.shares[i].refusals
	}
	// Beside its sessions, SQL has connections that are still signing in, or only carry a cancel request.
	sqlMost := min(2*sqlConnections, clients/2)
	b.shares[SQL].own = min(sqlMost, clients/8)
	b.common = sqlMost - b.shares[SQL].own
	b.shares[Etcd].own = clients - sqlMost
	return b
}

// ClassUsage is the state of one class's share.
type ClassUsage struct {
	Class Class
	// Limit is how many connections it could have now.
	Open, Limit int
	// Refused counts the connections that were turned away or lost their place.
	Refused int64
}

// Usage measures each class.
func (b *Budget) Usage() (usage []ClassUsage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for class := range classCount {
		s := &b.shares[class]
		usage = append(usage, ClassUsage{class, s.open.Len(), b.limitOf(class), s.refused})
	}
	return usage
}

func (b *Budget) limitOf(class Class) int {
	own := b.shares[class].own
	if class != Etcd && class != SQL {
		return own
	}
	other := &b.shares[Etcd+SQL-class]
	return own + b.common - max(other.open.Len()-other.own, 0)
}

// verdict is what becomes of a new connection.
type verdict uint8

const (
	admit  verdict = iota
	refuse         // serve it only to say that there is no room
	drop
	retry // ask again in a moment
)

// place decides about a new connection. If another must make way for it, the caller closes that one.
func (b *Budget) place(c *conn) (_ verdict, displaced *conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := &b.shares[c.class]
	if s.open.Len() >= b.limitOf(c.class) {
		displaced = s.leastMissed(c.class)
		if displaced == nil && s.refusals > 0 && s.refusing == s.refusals {
			return retry, nil
		}
		s.refused++
		switch {
		case displaced != nil:
			s.remove(displaced)
		case s.refusals == 0:
			return drop, nil
		default:
			s.refusing++
			c.surplus = true
			c.refusing = true
			return refuse, nil
		}
	}
	c.placedAt = time.Now()
	c.inOpen = s.open.PushBack(c)
	c.inSilent = s.silent.PushBack(c)
	return admit, displaced
}

// leastMissed returns the connection that a new one may displace, or nil.
func (s *share) leastMissed(class Class) *conn {
	if oldest := s.silent.Front(); oldest != nil {
		// Where clients can be given an answer, a burst of them is better refused than cut off.
		if c := oldest.Value.(*conn); s.refusals == 0 || time.Since(c.placedAt) >= clientGrace {
			return c
		}
	}
	if class == Metrics {
		// A scraper connects again, but a probe that is locked out gets the member killed.
		return s.open.Front().Value.(*conn)
	}
	return nil
}

// remove frees a connection's place, if it still has one.
func (s *share) remove(c *conn) {
	s.markHeard(c)
	if c.inOpen != nil {
		s.open.Remove(c.inOpen)
		c.inOpen = nil
	}
	if c.refusing {
		s.refusing--
		c.refusing = false
	}
}

func (s *share) markHeard(c *conn) {
	if c.inSilent != nil {
		s.silent.Remove(c.inSilent)
		c.inSilent = nil
	}
}

// update changes the share that a connection belongs to.
func (b *Budget) update(c *conn, change func(*share, *conn)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.shares[c.class], c)
}
