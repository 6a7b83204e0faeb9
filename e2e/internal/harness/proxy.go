package harness

import (
	"bytes"
	"io"
	"net"
	"strings"
	"time"
)

// ListenInFront takes over the peer address of a member that has yet to start, and returns the
// address that the member will listen on instead.
func (m *Member) ListenInFront() (front net.Listener, behind string, err error) {
	behind = FreeAddress()
	for i, arg := range m.Args {
		if strings.HasPrefix(arg, "--listen-peer-urls=") {
			m.Args[i] = "--listen-peer-urls=http://" + behind
		}
	}
	front, err = net.Listen("tcp", strings.TrimPrefix(m.PeerURL, "http://"))
	return front, behind, err
}

// Delay passes a listener's connections on to an address, as far away as a round trip, until the
// listener is closed.
func Delay(front net.Listener, behind string, roundTrip time.Duration) {
	for {
		near, err := front.Accept()
		if err != nil {
			return
		}
		far, err := net.Dial("tcp", behind)
		if err != nil {
			near.Close()
			continue
		}
		go relayLate(far, near, roundTrip/2)
		go relayLate(near, far, roundTrip/2)
	}
}

func relayLate(to io.WriteCloser, from io.Reader, delay time.Duration) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan chunk, 4096)
	defer close(underWay)
	go func() {
		defer to.Close()
		for c := range underWay {
			time.Sleep(time.Until(c.due))
			_, _ = to.Write(c.data) // The other direction ends a connection that has failed.
		}
	}()
	for buf := make([]byte, 256<<10); ; {
		n, err := from.Read(buf)
		if err != nil {
			return
		}
		underWay <- chunk{bytes.Clone(buf[:n]), time.Now().Add(delay)}
	}
}
