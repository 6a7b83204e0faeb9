// Package socket is a member's connections: how many there may be, and how they are read and written.
//
// A [Budget] divides the limit on open files among the ports, the log and the store.
//
// [Wrap] makes TCP connections cheaper for a server that answers many small requests.
// Go's sockets never block, yet the runtime treats each read and write as if it might. It wakes its
// monitor thread for the first one after a pause, and hands the processor to another thread when one
// takes over 20 µs, as a write that wakes its reader often does. Those thread switches cost more than
// the call. So on Linux the calls are made without telling the runtime. Waiting, deadlines and
// closing are still its own.
package socket

// TryWriter is a connection that can write without waiting.
type TryWriter interface {
	// TryWrite writes what fits. What went wrong, if anything did, shows at the next Write.
	TryWrite(p []byte) (n int)
}
