package peer

import (
	"context"
	"sync"

	"github.com/quoratedb/quorate/internal/coreerr"
)

// Call asks a member and waits for its reply. It gives up with ErrUnreachable if the connection
// ends or abandon is closed.
func (t *Transport) Call(ctx context.Context, abandon <-chan struct{}, member uint64, method Method, request []byte) ([]byte, error) {
	c := t.connTo(member)
	if c == nil {
		return nil, ErrUnreachable
	}
	replied := make(chan frame, 1)
	c.calls.Lock()
	c.lastCall++
	id := c.lastCall
	c.replies[id] = replied
	c.calls.Unlock()
	c.send(frame{kind: callFrame, id: id, code: byte(method), body: request})

	err := ErrUnreachable
	select {
	case reply := <-replied:
		if reply.code != 0 {
			return nil, coreerr.New(coreerr.Kind(reply.code), string(reply.body))
		}
		return reply.body, nil
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-abandon:
	case <-c.ctx.Done():
	}
	c.takeReply(frame{id: id})
	c.send(frame{kind: cancelFrame, id: id})
	return nil, err
}

// Notify is a call that wants no reply. It is lost only if the connection is.
func (t *Transport) Notify(member uint64, method Method, request []byte) {
	if c := t.connTo(member); c != nil {
		c.send(frame{kind: callFrame, code: byte(method), body: request})
	}
}

func (t *Transport) connTo(member uint64) *conn {
	if l := t.link(member); l != nil {
		return l.conn.Load()
	}
	return nil
}

func (c *conn) takeReply(f frame) {
	c.calls.Lock()
	defer c.calls.Unlock()
	if replied := c.replies[f.id]; replied != nil {
		delete(c.replies, f.id)
		replied <- f
	}
}

func (t *Transport) startCall(c *conn, member uint64, call frame, tasks *sync.WaitGroup) {
	from := Caller{member, c.ctx}
	if call.id == 0 {
		tasks.Go(func() { _, _ = t.Calls.Serve(c.ctx, from, Method(call.code), call.body) })
		return
	}
	if reply, done := t.Calls.ServeInline(from, Method(call.code), call.body); done {
		c.queue(frame{kind: replyFrame, id: call.id, body: reply})
		return
	}
	ctx, cancel := context.WithCancel(c.ctx)
	c.calls.Lock()
	c.running[call.id] = cancel
	c.calls.Unlock()
	tasks.Go(func() {
		defer c.endCall(call.id)
		reply := frame{kind: replyFrame, id: call.id}
		var err error
		if reply.body, err = t.Calls.Serve(ctx, from, Method(call.code), call.body); err != nil {
			failure := coreerr.From(err)
			reply.code = byte(failure.Kind)
			reply.body = []byte(failure.Message)
		}
		// Send no reply to a canceled call: the handler's error may only reflect the cancellation, and the
		// caller would take it for the outcome.
		if ctx.Err() == nil {
			c.send(reply)
		}
	})
}

func (c *conn) endCall(id uint64) {
	c.calls.Lock()
	cancel := c.running[id]
	delete(c.running, id)
	c.calls.Unlock()
	if cancel != nil {
		cancel()
	}
}
