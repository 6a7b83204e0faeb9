package node

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/peer"
)

// Handler serves one kind of call between members.
type Handler func(ctx context.Context, from peer.Caller, request []byte) ([]byte, error)

// InlineHandler serves a call if it can do so without blocking, and else leaves it to the Handler.
// It runs on the goroutine that reads the connection, which saves a goroutine switch.
type InlineHandler func(from peer.Caller, request []byte) (reply []byte, done bool)

// registry holds the handlers, by method.
type registry struct {
	node     *Node
	handlers [math.MaxUint8 + 1]atomic.Pointer[Handler]
	inline   [math.MaxUint8 + 1]InlineHandler
}

func (r *registry) Serve(ctx context.Context, from peer.Caller, method peer.Method, request []byte) ([]byte, error) {
	if handle := r.handlers[method].Load(); handle != nil {
		return (*handle)(ctx, from, request)
	}
	return nil, coreerr.Newf(coreerr.Unsupported, "quorate: member %x knows no call %d", r.node.ID(), method)
}

func (r *registry) ServeInline(from peer.Caller, method peer.Method, request []byte) (reply []byte, done bool) {
	if handle := r.inline[method]; handle != nil {
		return handle(from, request)
	}
	return nil, false
}

// Handle sets the handler of a method. Until then, calls of it fail.
func (n *Node) Handle(method peer.Method, handler Handler) {
	n.handlers.handlers[method].Store(&handler)
}

// HandleInline sets what to try first for another member's call. It must be called before the member starts.
func (n *Node) HandleInline(method peer.Method, handler InlineHandler) {
	n.handlers.inline[method] = handler
}

// Connect creates the transport, once the data directory has its identity and the log has counted
// this start. The transport is idle until it is given peers and listeners.
func (n *Node) Connect(incarnation uint64, raft peer.RaftHandler, membership peer.Membership) {
	c := &n.config
	n.incarnation = incarnation
	n.transport = peer.New(peer.Options{
		Cluster: n.ClusterID(), Self: n.ID(), URLs: c.PeerURLs, Version: c.Version, Dial: c.Dial, Secret: c.PeerSecret,
		Raft: raft, Calls: &n.handlers, Membership: membership,
		Heartbeat: c.Heartbeat, ElectionTimeout: c.ElectionTimeout, Logger: c.Logger,
	})
}

// Transport is the connections to the other members. It is nil until Connect.
func (n *Node) Transport() *peer.Transport { return n.transport }

// Reachable reports whether a member is this one, or this one has a live connection to it.
func (n *Node) Reachable(member uint64) bool {
	return member == n.ID() || n.transport.Connected(member)
}

// Call calls a member, which may be this one. A call to another fails with peer.ErrUnreachable if the
// connection ends or abandon is closed.
func (n *Node) Call(ctx context.Context, abandon <-chan struct{}, member uint64, method peer.Method, request []byte) ([]byte, error) {
	if member == n.ID() {
		return n.handlers.Serve(ctx, peer.Caller{Member: member, Connected: n.ctx}, method, request)
	}
	return n.transport.Call(ctx, abandon, member, method, request)
}

// Ask is a Call that waits one election timeout at most.
func (n *Node) Ask(ctx context.Context, member uint64, method peer.Method, request []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, n.config.ElectionTimeout)
	defer cancel()
	return n.Call(ctx, nil, member, method, request)
}

// Reply is a member's answer, and when it arrived.
type Reply struct {
	Body       []byte
	ReceivedAt time.Time
}

// AskAll asks several members at once, and returns the replies of those that answered, by member.
func (n *Node) AskAll(ctx context.Context, members []uint64, method peer.Method, request []byte) map[uint64]Reply {
	var mu sync.Mutex
	var calls sync.WaitGroup
	replies := map[uint64]Reply{}
	for _, member := range members {
		calls.Go(func() {
			body, err := n.Ask(ctx, member, method, request)
			if err != nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			replies[member] = Reply{body, time.Now()}
		})
	}
	calls.Wait()
	return replies
}
