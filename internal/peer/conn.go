package peer

import (
	"bufio"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3/raftpb"
)

const readBufferBytes = 256 << 10

var errSilent = errors.New("the peer has fallen silent")

// conn is an upgraded connection that carries frames both ways.
type conn struct {
	net.Conn
	reader  *bufio.Reader
	traffic *traffic
	ctx     context.Context
	close   context.CancelCauseFunc
	// heard is set by each read, and cleared by the watchdog.
	heard    atomic.Bool
	openedAt time.Time

	outbox

	calls sync.Mutex
	// replies and running hold the calls under way, on the dialing and the accepting side.
	lastCall uint64
	replies  map[uint64]chan frame
	running  map[uint64]context.CancelFunc
}

func newConn(ctx context.Context, raw net.Conn, traffic *traffic) *conn {
	c := &conn{
		Conn: raw, traffic: traffic, openedAt: time.Now(),
		replies: map[uint64]chan frame{}, running: map[uint64]context.CancelFunc{},
	}
	c.init(raw)
	c.reader = bufio.NewReaderSize(c, readBufferBytes)
	c.ctx, c.close = context.WithCancelCause(ctx)
	context.AfterFunc(c.ctx, func() { _ = raw.Close() })
	return c
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.heard.Store(true)
	return n, err
}

// run serves the connection until it ends, and returns why.
func (t *Transport) run(c *conn, member uint64) error {
	var tasks sync.WaitGroup
	tasks.Go(func() { c.close(c.writeFrames()) })
	tasks.Go(func() { c.close(c.watch(t.ElectionTimeout)) })
	c.close(t.readFrames(c, member, &tasks))
	tasks.Wait()
	return context.Cause(c.ctx)
}

// watch pings the peer, and returns once nothing has come from it for too long.
func (c *conn) watch(interval time.Duration) error {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for silent := 0; silent < silentTimeouts; {
		c.send(frame{kind: pingFrame, id: uint64(time.Since(c.openedAt))})
		select {
		case <-c.ctx.Done():
			return nil
		case <-ticker.C:
		}
		silent++
		if c.heard.Swap(false) {
			silent = 0
		}
	}
	return errSilent
}

func (t *Transport) readFrames(c *conn, member uint64, tasks *sync.WaitGroup) error {
	// Messages that arrived together are stepped together, so that they share one append. Likewise
	// the calls that are answered at once share one write.
	var messages []*raftpb.Message
	for {
		f, size, err := readFrame(c.reader)
		if err != nil {
			return err
		}
		c.traffic.received.Add(int64(size))
		switch f.kind {
		case raftFrame:
			messages = append(messages, f.message)
		case callFrame:
			t.startCall(c, member, f, tasks)
		case replyFrame:
			c.takeReply(f)
		case cancelFrame:
			c.endCall(f.id)
		case pingFrame:
			c.send(frame{kind: pongFrame, id: f.id})
		case pongFrame:
			c.traffic.roundTrip.Store(int64(time.Since(c.openedAt)) - int64(f.id))
		}
		if holdsFrame(c.reader) {
			continue
		}
		c.flush()
		if len(messages) > 0 {
			t.Raft.Step(messages...)
			clear(messages)
			messages = messages[:0]
		}
	}
}
