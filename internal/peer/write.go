package peer

import (
	"net"
	"sync"

	"github.com/quoratedb/quorate/internal/socket"
)

const (
	// writeBytes is the size at which queued frames are written without waiting for the rest.
	writeBytes = 256 << 10
	// maxQueuedFrames bounds the Raft messages that wait for a peer which does not read. Calls and
	// replies are bounded by their callers, who wait.
	maxQueuedFrames = 4096
)

// outbox holds the frames that wait to be written to a connection.
//
// Waking a goroutine to write costs about as much as the write. So whoever has queued frames tries
// one write that cannot block, and only what is left over goes to the connection's writer.
type outbox struct {
	// direct is nil where that cannot be done, as under TLS.
	direct socket.TryWriter
	wake   chan struct{}

	mu     sync.Mutex
	queued []frame
	// writing gives one goroutine the connection, and with it taken and encoded.
	writing bool
	// taken[next:] are yet to be encoded, and encoded to be written.
	taken   []frame
	next    int
	encoded []byte
}

func (o *outbox) init(raw net.Conn) {
	o.wake = make(chan struct{}, 1)
	o.direct, _ = raw.(socket.TryWriter)
}

// queue adds a frame for the next flush, and reports whether there was room.
func (o *outbox) queue(f frame) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if f.kind == raftFrame && len(o.queued) >= maxQueuedFrames {
		return false
	}
	o.queued = append(o.queued, f)
	return true
}

func (c *conn) send(f frame) {
	c.queue(f)
	c.flush()
}

// flush sends the queued frames on their way. It never blocks.
func (c *conn) flush() {
	c.mu.Lock()
	idle := !c.writing && len(c.queued) > 0
	c.writing = c.writing || idle
	c.mu.Unlock()
	if !idle {
		return
	}
	if c.direct != nil {
		if err := c.encode(); err != nil {
			c.close(err)
			return
		}
		c.encoded = append(c.encoded[:0], c.encoded[c.direct.TryWrite(c.encoded):]...)
		if len(c.encoded) == 0 && c.finished() {
			return
		}
	}
	c.wake <- struct{}{}
}

// encode adds frames to c.encoded, until there is enough for one write or the next one is large.
func (c *conn) encode() (err error) {
	if c.next == len(c.taken) {
		c.mu.Lock()
		c.taken, c.queued, c.next = c.queued, c.taken[:0], 0
		c.mu.Unlock()
	}
	before := len(c.encoded)
	for ; c.next < len(c.taken) && len(c.encoded) < writeBytes && !c.taken[c.next].isLarge() && err == nil; c.next++ {
		c.encoded, err = c.taken[c.next].append(c.encoded)
		c.taken[c.next] = frame{}
	}
	c.traffic.sent.Add(int64(len(c.encoded) - before))
	return err
}

// finished gives up the connection, unless frames are waiting.
func (o *outbox) finished() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.writing = o.next < len(o.taken) || len(o.queued) > 0
	return !o.writing
}

// writeFrames is the connection's writer.
func (c *conn) writeFrames() error {
	for {
		select {
		case <-c.ctx.Done():
			return nil
		case <-c.wake:
		}
		for finished := false; !finished; finished = c.finished() {
			if err := c.encode(); err != nil {
				return err
			}
			if _, err := c.Write(c.encoded); err != nil {
				return err
			}
			c.encoded = c.encoded[:0]
			if err := c.writeIfLarge(); err != nil {
				return err
			}
		}
	}
}

// writeIfLarge writes the next frame if it is one that encode leaves alone.
func (c *conn) writeIfLarge() error {
	if c.next == len(c.taken) || !c.taken[c.next].isLarge() {
		return nil
	}
	pieces, err := c.taken[c.next].pieces()
	c.taken[c.next] = frame{}
	c.next++
	if err != nil {
		return err
	}
	written, err := pieces.WriteTo(c.Conn)
	c.traffic.sent.Add(written)
	return err
}
