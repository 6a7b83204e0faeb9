package peer

import (
	"net"
	"sync"
	"syscall"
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
	// socket is nil where that cannot be done, as under TLS.
	socket syscall.RawConn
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
	if socket, ok := raw.(syscall.Conn); ok {
		o.socket, _ = socket.SyscallConn() // Without it, all writes go to the writer.
	}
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
	if c.socket != nil {
		err := c.encode()
		if err == nil {
			err = c.socket.Write(c.writeWhatFits)
		}
		if err != nil {
			c.close(err)
		}
		if err != nil || len(c.encoded) == 0 && c.finished() {
			return
		}
	}
	c.wake <- struct{}{}
}

func (c *conn) writeWhatFits(fd uintptr) (done bool) {
	// On any error the writer gets the bytes, and learns the error for itself.
	n, _ := syscall.Write(int(fd), c.encoded)
	c.encoded = append(c.encoded[:0], c.encoded[max(n, 0):]...)
	return true
}

// encode adds frames to c.encoded, until there is enough for one write.
func (c *conn) encode() (err error) {
	if c.next == len(c.taken) {
		c.mu.Lock()
		c.taken, c.queued, c.next = c.queued, c.taken[:0], 0
		c.mu.Unlock()
	}
	before := len(c.encoded)
	for ; c.next < len(c.taken) && len(c.encoded) < writeBytes && err == nil; c.next++ {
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
		}
	}
}
