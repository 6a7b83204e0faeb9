package peer

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"go.etcd.io/raft/v3/raftpb"
)

// snapshotIdleTimeout is how long a snapshot's connection may stand still. The receiver syncs as it
// goes, and opens the store before it answers.
const snapshotIdleTimeout = time.Minute

// deadlineConn is a connection on which no single read or write may take too long.
type deadlineConn struct{ *conn }

func (c deadlineConn) Read(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(snapshotIdleTimeout)); err != nil {
		return 0, err
	}
	n, err := c.conn.Read(p)
	c.traffic.received.Add(int64(n))
	return n, err
}

func (c deadlineConn) Write(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(snapshotIdleTimeout)); err != nil {
		return 0, err
	}
	c.traffic.sent.Add(int64(len(p)))
	return c.conn.Write(p)
}

func (f frame) writeTo(w io.Writer) error {
	data, err := f.append(nil)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// SendSnapshot sends a snapshot message and the data that send writes, and waits until the peer
// has stored it.
func (t *Transport) SendSnapshot(m *raftpb.Message, send func(io.Writer) error) error {
	l := t.link(m.GetTo())
	stream := t.connTo(m.GetTo())
	if l == nil || stream == nil {
		return ErrUnreachable
	}
	// The stream has pings, so it is the first to notice that the peer is gone.
	var c *conn
	var err error
	for attempt := range len(*l.urls.Load()) {
		if c, err = l.dial(stream.ctx, snapshotPath, attempt); err == nil {
			break
		}
	}
	if err != nil {
		return err
	}
	defer c.close(nil)
	w := bufio.NewWriterSize(deadlineConn{c}, writeBytes)
	if err := (frame{kind: raftFrame, message: m}).writeTo(w); err != nil {
		return err
	}
	if err := cmp.Or(send(w), w.Flush()); err != nil {
		return err
	}
	reply, _, err := readFrame(bufio.NewReader(deadlineConn{c}))
	if err == nil && len(reply.body) > 0 {
		return errors.New(string(reply.body))
	}
	return err
}

func (t *Transport) receiveSnapshot(c *conn) {
	defer c.close(nil)
	r := bufio.NewReaderSize(deadlineConn{c}, readBufferBytes)
	f, _, err := readFrame(r)
	if err != nil || f.message.GetType() != raftpb.MsgSnap {
		return
	}
	reply := frame{kind: replyFrame}
	if err := t.Raft.ReceiveSnapshot(f.message, r); err != nil {
		t.Logger.Warn("could not receive a snapshot", "error", cmp.Or(context.Cause(c.ctx), err))
		reply.body = []byte(err.Error())
	}
	_ = reply.writeTo(deadlineConn{c}) // Without a reply the sender tries again.
}
