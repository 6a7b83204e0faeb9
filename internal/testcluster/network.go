package testcluster

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/wakeup"
)

// Network is connections in memory, between hosts that are named by their URLs. All its waiting is
// on channels and timers, so it works under testing/synctest.
type Network struct {
	mu        sync.Mutex
	listeners map[string]*listener
	conns     map[*conn]struct{}
	links     map[[2]string]Link
	// changed is closed and replaced whenever anything does.
	changed chan struct{}
}

// Link is the state of the way from one host to another.
type Link struct {
	// Cut holds back all bytes, as a partition does to TCP.
	Cut   bool
	Delay time.Duration
	// BytesPerSecond, unless 0, is the speed of each connection.
	BytesPerSecond int
	// Mangle, if set, replaces each write.
	Mangle func([]byte) []byte
}

// NewNetwork returns a network on which everything works.
func NewNetwork() *Network {
	return &Network{listeners: map[string]*listener{}, conns: map[*conn]struct{}{}, links: map[[2]string]Link{}, changed: make(chan struct{})}
}

func (n *Network) change(edit func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	edit()
	n.rescheduleLocked()
	close(n.changed)
	n.changed = make(chan struct{})
}

// SetLink changes one direction between two hosts.
func (n *Network) SetLink(from, to string, link Link) {
	n.change(func() { n.links[[2]string{from, to}] = link })
}

// Heal makes every link work again.
func (n *Network) Heal() { n.change(func() { clear(n.links) }) }

// rescheduleLocked has the bytes that wait for a slow link go at the speed that it has now. A write never
// waits here, so a few seconds of a slow link would otherwise hold up all that follows for minutes.
func (n *Network) rescheduleLocked() {
	for c := range n.conns {
		p := c.in
		link := n.links[p.route]
		if link.BytesPerSecond == p.bytesPerSecond {
			continue
		}
		p.busyUntil = time.Time{}
		for i, waiting := range p.chunks {
			if waiting.leaves.After(time.Now()) {
				p.chunks[i] = p.schedule(waiting.data, link)
			}
		}
	}
}

// Reset ends a host's connections, and loses the bytes that were on their way.
func (n *Network) Reset(host string) {
	n.change(func() {
		for c := range n.conns {
			if c.local == host {
				c.in.chunks = nil
				c.out.chunks = nil
				c.closeLocked()
			}
		}
	})
}

// Listen accepts the connections to a host.
func (n *Network) Listen(host string) net.Listener {
	l := &listener{host: host, accepted: make(chan net.Conn), closed: make(chan struct{})}
	n.change(func() { n.listeners[host] = l })
	return l
}

var errRefused = errors.New("connection refused")

// Dial connects one host to another.
func (n *Network) Dial(ctx context.Context, from, to string) (net.Conn, error) {
	there := &pipe{route: [2]string{from, to}, wake: wakeup.NewSignal()}
	back := &pipe{route: [2]string{to, from}, wake: wakeup.NewSignal()}
	near := &conn{network: n, local: from, out: there, in: back}
	far := &conn{network: n, local: to, out: back, in: there}
	n.mu.Lock()
	l := n.listeners[to]
	n.conns[near] = struct{}{}
	n.conns[far] = struct{}{}
	n.mu.Unlock()
	if l != nil {
		select {
		case l.accepted <- far:
			return near, nil
		case <-l.closed:
		case <-ctx.Done():
		}
	}
	return nil, errors.Join(errRefused, near.Close(), far.Close())
}

type address string

func (a address) Network() string { return "memory" }
func (a address) String() string  { return string(a) }

type listener struct {
	host     string
	accepted chan net.Conn
	closed   chan struct{}
	once     sync.Once
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.accepted:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error   { l.once.Do(func() { close(l.closed) }); return nil }
func (l *listener) Addr() net.Addr { return address(l.host) }

// pipe is one direction of a connection. The network's lock guards it.
type pipe struct {
	route  [2]string
	chunks []chunk
	// busyUntil is when all that has been written will have left, at bytesPerSecond.
	busyUntil      time.Time
	bytesPerSecond int
	closed         bool
	wake           wakeup.Signal
}

const packetBytes = 4 << 10

type chunk struct {
	data            []byte
	leaves, arrives time.Time
}

// schedule gives a packet its place after all earlier ones.
func (p *pipe) schedule(packet []byte, link Link) chunk {
	leaves := time.Now()
	p.bytesPerSecond = link.BytesPerSecond
	if link.BytesPerSecond > 0 {
		takes := time.Duration(len(packet)) * time.Second / time.Duration(link.BytesPerSecond)
		leaves = leaves.Add(max(time.Until(p.busyUntil), 0) + takes)
		p.busyUntil = leaves
	}
	return chunk{packet, leaves, leaves.Add(link.Delay)}
}

type conn struct {
	network  *Network
	local    string
	in, out  *pipe
	deadline time.Time
}

func (c *conn) Write(data []byte) (int, error) {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	if c.out.closed {
		return 0, net.ErrClosed
	}
	link := c.network.links[c.out.route]
	sent := bytes.Clone(data)
	if link.Mangle != nil {
		sent = link.Mangle(sent)
	}
	for packet := range slices.Chunk(sent, packetBytes) {
		c.out.chunks = append(c.out.chunks, c.out.schedule(packet, link))
		c.out.wake.Raise()
	}
	return len(data), nil
}

func (c *conn) Read(buf []byte) (int, error) {
	for {
		n, retryAt, changed, err := c.tryRead(buf)
		if n > 0 || err != nil {
			return n, err
		}
		var timer <-chan time.Time
		if !retryAt.IsZero() {
			timer = time.After(time.Until(retryAt))
		}
		select {
		case <-c.in.wake:
		case <-changed:
		case <-timer:
		}
	}
}

func (c *conn) tryRead(buf []byte) (n int, retryAt time.Time, changed chan struct{}, err error) {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	now := time.Now()
	p := c.in
	_, open := c.network.conns[c]
	switch {
	case !open:
		err = net.ErrClosed
	case !c.deadline.IsZero() && !now.Before(c.deadline):
		err = os.ErrDeadlineExceeded
	case c.network.links[p.route].Cut:
	case len(p.chunks) == 0 && p.closed:
		err = io.EOF
	case len(p.chunks) == 0:
	case p.chunks[0].arrives.After(now):
		retryAt = p.chunks[0].arrives
	default:
		n = copy(buf, p.chunks[0].data)
		p.chunks[0].data = p.chunks[0].data[n:]
		if len(p.chunks[0].data) == 0 {
			p.chunks = p.chunks[1:]
		}
	}
	if retryAt.IsZero() {
		retryAt = c.deadline
	}
	return n, retryAt, c.network.changed, err
}

func (c *conn) Close() error {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	c.closeLocked()
	return nil
}

func (c *conn) closeLocked() {
	delete(c.network.conns, c)
	c.in.closed = true
	c.out.closed = true
	c.in.wake.Raise()
	c.out.wake.Raise()
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	c.deadline = t
	c.in.wake.Raise()
	return nil
}

func (c *conn) SetDeadline(t time.Time) error    { return c.SetReadDeadline(t) }
func (c *conn) SetWriteDeadline(time.Time) error { return nil } // A write never waits.
func (c *conn) LocalAddr() net.Addr              { return address(c.local) }
func (c *conn) RemoteAddr() net.Addr             { return address(c.out.route[1]) }
