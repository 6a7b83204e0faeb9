package socket_test

import (
	"log/slog"
	"net"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quoratedb/quorate/internal/socket"
)

func newBudget() *socket.Budget { return socket.NewBudget(1024, 5000, slog.New(slog.DiscardHandler)) }

// port is a listener that always has a connection waiting, after failing so many times.
type port struct {
	net.Listener
	failures int
}

func (p *port) Addr() net.Addr { return &net.TCPAddr{} }

func (p *port) Accept() (net.Conn, error) {
	if p.failures > 0 {
		p.failures--
		return nil, syscall.EMFILE
	}
	return &client{}, nil
}

// client has always sent a byte.
type client struct {
	net.Conn
	closed bool
}

func (c *client) Read([]byte) (int, error) {
	if c.closed {
		return 0, net.ErrClosed
	}
	return 1, nil
}

func (c *client) Close() error {
	c.closed = true
	return nil
}

func accept(t *testing.T, l net.Listener) net.Conn {
	t.Helper()
	conn, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func hear(conn net.Conn) bool {
	_, err := conn.Read(make([]byte, 1))
	return err == nil
}

// fill returns the connections that are admitted before one is refused.
func fill(t *testing.T, l net.Listener) (admitted []net.Conn) {
	for conn := accept(t, l); !socket.IsSurplus(conn); conn = accept(t, l) {
		hear(conn)
		admitted = append(admitted, conn)
	}
	return admitted
}

func TestNeitherAPITakesTheOthersShare(t *testing.T) {
	for _, c := range []struct {
		first, second         socket.Class
		wantFirst, wantSecond int
	}{{socket.SQL, socket.Etcd, 272, 272}, {socket.Etcd, socket.SQL, 476, 68}} {
		synctest.Test(t, func(t *testing.T) {
			b := newBudget()
			l := b.Listener(&port{failures: 3}, c.first)
			first := fill(t, l)
			second := fill(t, b.Listener(&port{}, c.second))
			if len(first) != c.wantFirst || len(second) != c.wantSecond {
				t.Errorf("%v got %d, and then %v got %d", c.first, len(first), c.second, len(second))
			}
			first[0].Close()
			first[0].Close()
			if again := fill(t, l); len(again) != 1 {
				t.Errorf("one connection ended, and %d took its place", len(again))
			}
		})
	}
}

func TestSilentConnectionsMakeWay(t *testing.T) {
	for _, class := range []socket.Class{socket.Etcd, socket.SQL, socket.Metrics, socket.Peer} {
		synctest.Test(t, func(t *testing.T) {
			b := newBudget()
			l := b.Listener(&port{}, class)
			busy := accept(t, l)
			hear(busy)
			for range 1100 {
				accept(t, l)
			}
			time.Sleep(time.Second)
			late := accept(t, l)
			if usage := b.Usage()[class]; socket.IsSurplus(late) || !hear(late) || !hear(busy) || usage.Open > usage.Limit {
				t.Errorf("a client was turned away or cut off: %+v", usage)
			}
		})
	}
}
