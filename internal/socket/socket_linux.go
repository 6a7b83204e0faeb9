package socket

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxCallBytes keeps a call short, since the garbage collector cannot stop its thread meanwhile.
const maxCallBytes = 1 << 20

// Wrap returns a TCP connection in its cheaper form, which is a TryWriter, and any other as it is.
func Wrap(conn net.Conn) net.Conn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return conn
	}
	c := &directConn{TCPConn: tcp, raw: raw}
	c.in.attempt = c.in.read
	c.out.attempt = c.out.write
	return c
}

type directConn struct {
	*net.TCPConn
	raw     syscall.RawConn
	in, out transfer
}

// transfer is one direction's call. It is kept here so that a call allocates nothing.
type transfer struct {
	mu sync.Mutex
	// attempt returns false to wait until the socket is ready, unless impatient is set.
	attempt   func(fd uintptr) bool
	impatient bool
	buffer    []byte
	done      int
	errno     syscall.Errno
}

func (t *transfer) call(trap, fd uintptr) {
	rest := t.buffer[t.done:]
	n, _, errno := syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(&rest[0])), uintptr(min(len(rest), maxCallBytes)))
	t.errno = errno
	if errno == 0 {
		t.done += int(n)
	}
}

func (t *transfer) read(fd uintptr) bool {
	for t.call(syscall.SYS_READ, fd); t.errno == syscall.EINTR; {
		t.call(syscall.SYS_READ, fd)
	}
	return t.errno != syscall.EAGAIN
}

func (t *transfer) write(fd uintptr) bool {
	for t.errno = 0; t.done < len(t.buffer) && (t.errno == 0 || t.errno == syscall.EINTR); {
		t.call(syscall.SYS_WRITE, fd)
	}
	return t.errno != syscall.EAGAIN || t.impatient
}

func (t *transfer) run(name string, on func(func(uintptr) bool) error, p []byte, impatient bool) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.buffer = p
	t.done = 0
	t.impatient = impatient
	err := on(t.attempt)
	t.buffer = nil
	if err == nil && t.errno != 0 {
		err = &net.OpError{Op: name, Net: "tcp", Err: os.NewSyscallError(name, t.errno)}
	}
	return t.done, err
}

func (c *directConn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	n, err := c.in.run("read", c.raw.Read, p, false)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (c *directConn) Write(p []byte) (int, error) { return c.out.run("write", c.raw.Write, p, false) }

func (c *directConn) TryWrite(p []byte) int {
	n, _ := c.out.run("write", c.raw.Write, p, true) // The next Write meets the same error.
	return n
}

// HungUp reports whether the peer has closed the connection, even if some of its data is unread.
func HungUp(conn syscall.Conn) bool {
	raw, err := conn.SyscallConn()
	if err != nil {
		return true
	}
	ready := 0
	err = raw.Control(func(fd uintptr) {
		// A poll that fails has found nothing.
		ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0)
	})
	return err != nil || ready > 0
}
