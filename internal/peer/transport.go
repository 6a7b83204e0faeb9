// Package peer connects the members of a cluster.
//
// Each member dials each other one and keeps that connection, which carries its Raft messages and
// its calls, and brings back the replies. Heartbeats and votes go the other way round, on the
// connection that the peer has dialed, where they wait behind no entry. A snapshot gets a connection
// of its own, so that it delays nothing. Every connection opens with an HTTP upgrade, in which the two sides compare
// protocol, cluster and member ids, and which a web page cannot imitate. If the cluster has a secret,
// both also prove that they know it.
//
// Invariants:
//
//   - Sending never blocks. Raft messages that cannot be sent are dropped, and Raft is told.
//   - The frames of one connection are taken up in order, and a call is canceled before any frame
//     that follows its cancellation is looked at.
//   - A connection that falls silent is closed, which cancels the calls that it brought.
package peer

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/audit"
)

// ErrUnreachable means that a call got no reply. It may or may not have been carried out.
var ErrUnreachable = errors.New("the member is unreachable")

// Dialer connects to a peer URL.
type Dialer func(ctx context.Context, url string) (net.Conn, error)

// Method says what a call is for.
type Method byte

// Caller is the origin of a call.
type Caller struct {
	Member uint64
	// Connected ends when the caller's connection does.
	Connected context.Context
}

// RaftHandler takes the traffic of the Raft group.
type RaftHandler interface {
	// Step takes Raft messages. The slice is valid during the call.
	Step(...*raftpb.Message)
	// ReceiveSnapshot takes a snapshot message and its data.
	ReceiveSnapshot(*raftpb.Message, io.Reader) error
	// Unreachable reports that messages to a member were dropped.
	Unreachable(member uint64)
	// Disconnected reports that either of the connections with a member has ended.
	Disconnected(member uint64)
}

// CallHandler serves the calls of other members.
type CallHandler interface {
	// Serve runs on a goroutine of its own. The caller gets an error as a coreerr.Error.
	Serve(ctx context.Context, from Caller, method Method, request []byte) ([]byte, error)
	// ServeInline is tried first, on the goroutine that reads the connection. It must not block.
	ServeInline(from Caller, method Method, request []byte) (reply []byte, done bool)
}

// Membership decides which peers may connect, and learns when a peer refuses this member.
type Membership interface {
	// Describe returns what a member that is starting needs to know about the cluster.
	Describe() []byte
	// WasRemoved reports whether a member must be refused because it was removed.
	WasRemoved(member uint64) bool
	// VersionInUse returns the protocol version that a member must know.
	VersionInUse() uint64
	// HasMembersBeforeSecrets reports whether another member runs a release that knows no secrets.
	// Until it is upgraded, nobody is asked for a proof: its own port is open to all anyway.
	HasMembersBeforeSecrets() bool
	// RefusedAsRemoved reports that a peer knows this member to have been removed.
	RefusedAsRemoved()
	// RefusedAsOutdated reports that a peer has refused this member for its version.
	RefusedAsOutdated(reason error)
}

// Options configures a Transport.
type Options struct {
	Cluster, Self uint64
	// Version is the newest protocol version that this member knows.
	Version uint64
	// URLs are this member's, for peers that have yet to learn of it.
	URLs []string
	Dial Dialer

	Raft       RaftHandler
	Calls      CallHandler
	Membership Membership

	// Secret, unless empty, is what all members must know.
	Secret string
	// Heartbeat is the pause between attempts to connect. A connection is closed after a few
	// ElectionTimeouts of silence.
	Heartbeat, ElectionTimeout time.Duration
	Logger                     *slog.Logger
}

// Transport is one member's connections to the others.
type Transport struct {
	Options
	ctx       context.Context
	cancel    context.CancelFunc
	server    *http.Server
	audit     *audit.Log
	unflushed atomic.Bool

	mu    sync.RWMutex
	links map[uint64]*link
	tasks sync.WaitGroup
}

// New returns a transport that knows no peer yet.
func New(options Options) *Transport {
	t := &Transport{Options: options, audit: audit.New(options.Logger, "peer"), links: map[uint64]*link{}}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.server = &http.Server{
		Handler: http.HandlerFunc(t.accept), ConnContext: withChallenge, ReadHeaderTimeout: t.silenceLimit(), IdleTimeout: t.silenceLimit(),
		ErrorLog: slog.NewLogLogger(options.Logger.Handler(), slog.LevelWarn),
	}
	return t
}

// silentTimeouts is how many election timeouts of silence end a connection.
const silentTimeouts = 3

func (t *Transport) silenceLimit() time.Duration { return silentTimeouts * t.ElectionTimeout }

// Serve accepts peers on a listener, in the background, until Close.
func (t *Transport) Serve(listener net.Listener) {
	t.tasks.Go(func() {
		err := t.server.Serve(listener)
		if t.ctx.Err() == nil {
			t.Logger.Error("no longer accepting peers", "address", listener.Addr(), "error", err)
		}
	})
}

// Close ends all connections, and waits for the calls that they brought.
func (t *Transport) Close() {
	t.mu.Lock()
	t.cancel()
	t.mu.Unlock()
	_ = t.server.Close() // Its only errors are from listeners that were closed already.
	t.tasks.Wait()
}

// enter counts the calling goroutine among those that Close waits for, unless it is too late.
func (t *Transport) enter() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return false
	}
	t.tasks.Add(1)
	return true
}

// SetPeer starts to connect to a member, or changes where it is dialed.
func (t *Transport) SetPeer(member uint64, urls []string) { t.ensureLink(member, urls, true) }

func (t *Transport) ensureLink(member uint64, urls []string, replaceURLs bool) *link {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.links[member]
	if l == nil && member != t.Self && len(urls) > 0 && t.ctx.Err() == nil {
		l = newLink(t, member, urls)
		t.links[member] = l
		t.tasks.Go(l.run)
	} else if l != nil && replaceURLs {
		l.urls.Store(&urls)
	}
	return l
}

// RemovePeer ends the connections to and from a member, once what is queued for it has had time to go.
func (t *Transport) RemovePeer(member uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l := t.links[member]; l != nil {
		delete(t.links, member)
		time.AfterFunc(t.Heartbeat, l.cancel)
	}
}

func (t *Transport) link(member uint64) *link {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.links[member]
}

// Send queues a Raft message, for Flush.
func (t *Transport) Send(m *raftpb.Message) {
	if l := t.link(m.GetTo()); l != nil {
		if c := l.connFor(m); c == nil || !c.queue(frame{kind: raftFrame, message: m}) {
			l.failedSends.Add(1)
			l.dropped.Store(true)
		}
		t.unflushed.Store(true)
	}
}

// Flush sends what Send has queued on its way. It never blocks.
func (t *Transport) Flush() {
	if !t.unflushed.Swap(false) {
		return
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, l := range t.links {
		for _, c := range [...]*conn{l.accepted.Load(), l.conn.Load()} {
			if c != nil {
				c.flush()
			}
		}
	}
}

// Tick is called at each heartbeat. It tells the handler of the members to which Send has dropped
// messages. Send cannot, as Raft is locked while it runs.
func (t *Transport) Tick() {
	for _, l := range t.allLinks() {
		if l.dropped.Swap(false) {
			t.Raft.Unreachable(l.member)
		}
	}
}

func (t *Transport) allLinks() (links []*link) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, l := range t.links {
		links = append(links, l)
	}
	return links
}

// Connected reports whether there is a live connection to a member.
func (t *Transport) Connected(member uint64) bool {
	l := t.link(member)
	return l != nil && l.conn.Load() != nil
}

// ConnectedFor returns how long the live connection to a member has lasted, or 0 if there is none.
func (t *Transport) ConnectedFor(member uint64) time.Duration {
	c := t.connTo(member)
	if c == nil {
		return 0
	}
	return time.Since(c.openedAt)
}

// Stats is the traffic with one peer since this member started.
type Stats struct {
	Member                                uint64
	Connected                             bool
	SentBytes, ReceivedBytes, FailedSends int64
	// RoundTrip is that of the last ping.
	RoundTrip time.Duration
}

type traffic struct {
	sent, received, roundTrip, failedSends atomic.Int64
}

// Stats returns the traffic with each peer, in no order.
func (t *Transport) Stats() (stats []Stats) {
	for _, l := range t.allLinks() {
		stats = append(stats, Stats{
			l.member, l.conn.Load() != nil, l.sent.Load(), l.received.Load(), l.failedSends.Load(),
			time.Duration(l.roundTrip.Load()),
		})
	}
	return stats
}
