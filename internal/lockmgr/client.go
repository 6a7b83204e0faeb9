package lockmgr

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wakeup"
)

// Client takes locks for the transactions of one member.
type Client struct {
	node   *node.Node
	group  *group.Group
	router group.Router
	// servers holds this member's own server, while it leads.
	servers *group.PerTerm[server]

	lastID   atomic.Uint64
	outcomes outcomes
	// epoch is this member's lock epoch as of the last entry applied.
	epoch        atomic.Int64
	epochChanged wakeup.Signal
	// sessionLevelSets counts the sets that hold session-level locks.
	sessionLevelSets atomic.Int64

	// reacquireBegun is the last term in which this client has begun to reacquire its locks, and
	// reacquireDone the last in which it has finished. reacquiring is a mutex that is held in between.
	reacquireBegun, reacquireDone atomic.Uint64
	reacquiring                   chan struct{}

	mu sync.Mutex
	// sets holds every set that is not closed.
	sets map[*Set]struct{}
}

// New returns a member's client, and has the member serve locks whenever it leads. The group must
// not have started yet.
func New(n *node.Node, g *group.Group) *Client {
	c := &Client{
		node: n, group: g, router: group.NewRouter(g),
		servers:      group.NewPerTerm(g, func(term *group.LeaderTerm) *server { return newServer(n, g, term) }),
		outcomes:     outcomes{awaited: map[command.TxnID]*outcome{}},
		epochChanged: wakeup.NewSignal(), reacquiring: make(chan struct{}, 1), sets: map[*Set]struct{}{},
	}
	c.reloadEpoch()
	g.Subscribe(group.Subscriber{Applied: c.applied, Restored: c.restored})
	handleCalls(n, c.servers)
	return c
}

// Start begins the client's background work.
func (c *Client) Start() {
	c.node.Go(c.followLeaders)
	c.node.Go(c.detectLostLocks)
}

// NewID returns an id that is unique in the cluster, for all time.
func (c *Client) NewID() command.TxnID {
	return command.TxnID{Member: c.node.ID(), Incarnation: c.node.Incarnation(), Number: c.lastID.Add(1)}
}

// IsRemote reports whether the server is on another member, so that a lock costs a round trip.
func (c *Client) IsRemote() bool { return c.group.Leadership().Leader != c.node.ID() }

func (c *Client) applied(e *state.Effects) {
	c.outcomes.applied(e.OwnCommits)
	isOwnEpoch := func(key []byte) bool { return bytes.Equal(key, epochKey(c.node.ID())) }
	if slices.ContainsFunc(e.Counters, isOwnEpoch) || c.epoch.Load() == unknownEpoch {
		c.reloadEpoch()
	}
}

func (c *Client) restored(*state.Summary) {
	c.outcomes.restored()
	c.reloadEpoch()
}

// withServer runs attempt against the leader's server, and again if that turns out to be gone.
func (c *Client) withServer(ctx context.Context, attempt func(e endpoint, term uint64) error) error {
	return c.router.WithLeader(ctx, func(leadership *consensus.Leadership) error {
		if leadership.Leader != c.node.ID() {
			return attempt(remoteEndpoint{c, leadership}, leadership.Term)
		}
		s, err := c.servers.Get(ctx, leadership.Term)
		if err != nil {
			return err
		}
		return attempt(localEndpoint{server: s, member: c.node.ID()}, leadership.Term)
	})
}

func (c *Client) allSets() []*Set {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.sets))
}
