package pgwire

import (
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/quoratedb/quorate/internal/socket"
)

// hangUpCheckInterval is how often a connection is checked while one message is being served.
const hangUpCheckInterval = 250 * time.Millisecond

// hangUpWatch notices that a client has gone while its statement runs or waits, when nothing reads its
// socket. Its timer is not set for each message: it runs until it finds the connection idle.
type hangUpWatch struct {
	socket   syscall.Conn // nil within the process
	onHangUp func()

	// changes counts the starts and ends of messages, so it is odd while one is being served.
	changes atomic.Uint64
	running atomic.Bool
}

func (w *hangUpWatch) attach(conn net.Conn) { w.socket, _ = conn.(syscall.Conn) }

func (w *hangUpWatch) messageStarts() {
	changes := w.changes.Add(1)
	if w.socket != nil && !w.running.Load() && !w.running.Swap(true) {
		w.checkLater(changes)
	}
}

func (w *hangUpWatch) messageEnds() { w.changes.Add(1) }

func (w *hangUpWatch) checkLater(seen uint64) {
	time.AfterFunc(hangUpCheckInterval, func() {
		// This comes before the count is read, so that a message which starts now sets a timer itself.
		w.running.Store(false)
		changes := w.changes.Load()
		switch {
		case changes%2 == 0:
		case changes == seen && socket.HungUp(w.socket):
			w.onHangUp()
		case !w.running.Swap(true):
			w.checkLater(changes)
		}
	})
}
