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

const (
	readBufferBytes = 256 << 10
	// writeBytes is the size at which queued frames are written without waiting for the rest.
	writeBytes = 256 << 10
	// maxQueuedFrames bounds the Raft messages that wait for a peer which does not read. Calls and
	// replies are bounded by their callers, who wait.
	maxQueuedFrames = 4096
)

var errSilent = errors.New("the peer has fallen silent")

// conn is an upgraded connection that carries frames both ways.
type conn struct {
	net.Conn
	reader  *bufio.Reader
	traffic *traffic
	ctx     context.Context
	close   context.CancelCauseFunc
	// heard is set by each read, and cleared by the watchdog.
	heard atomic.Bool
	born  time.Time

	wake   chan struct{}
	mu     sync.Mutex
	queued []frame
	// replies and running hold the calls under way, on the dialing and the accepting side.
	lastCall uint64
	replies  map[uint64]chan frame
	running  map[uint64]context.CancelFunc
}

func newConn(ctx context.Context, raw net.Conn, traffic *traffic) *conn {
	c := &conn{
		Conn: raw, traffic: traffic, born: time.Now(), wake: make(chan struct{}, 1),
		replies: map[uint64]chan frame{}, running: map[uint64]context.CancelFunc{},
	}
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

// send queues a frame, and reports whether there was room.
func (c *conn) send(f frame) bool {
	c.mu.Lock()
	if f.kind == raftFrame && len(c.queued) >= maxQueuedFrames {
		c.mu.Unlock()
		return false
	}
	c.queued = append(c.queued, f)
	c.mu.Unlock()
	select {
	case c.wake <- struct{}{}:
	default:
	}
	return true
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

func (c *conn) writeFrames() (err error) {
	var frames []frame
	var buf []byte
	for {
		select {
		case <-c.ctx.Done():
			return nil
		case <-c.wake:
		}
		c.mu.Lock()
		frames, c.queued = c.queued, frames[:0]
		c.mu.Unlock()
		for i, f := range frames {
			if buf, err = f.append(buf); err != nil {
				return err
			}
			if len(buf) >= writeBytes || i == len(frames)-1 {
				c.traffic.sent.Add(int64(len(buf)))
				if _, err := c.Write(buf); err != nil {
					return err
				}
				buf = buf[:0]
			}
		}
		clear(frames)
	}
}

// watch pings the peer, and returns once nothing has come from it for too long.
func (c *conn) watch(interval time.Duration) error {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for silent := 0; silent < silentTimeouts; {
		c.send(frame{kind: pingFrame, id: uint64(time.Since(c.born))})
		select {
		case <-c.ctx.Done():
			return nil
		case <-ticker.C:
		}
		if silent++; c.heard.Swap(false) {
			silent = 0
		}
	}
	return errSilent
}

func (t *Transport) readFrames(c *conn, member uint64, tasks *sync.WaitGroup) error {
	// Messages that arrived together are stepped together, so that they share one append.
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
			c.traffic.roundTrip.Store(int64(time.Since(c.born)) - int64(f.id))
		}
		if len(messages) > 0 && !holdsFrame(c.reader) {
			t.Handler.Step(messages...)
			clear(messages)
			messages = messages[:0]
		}
	}
}
