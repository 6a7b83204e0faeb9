package harness

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Patience is how long to wait for something that should happen soon. It is
// generous because test machines are loaded.
const Patience = 90 * time.Second

// A Process is a running program whose output is kept.
type Process struct {
	cmd    *exec.Cmd
	output lockedBuffer
	exited chan struct{}
}

// Spawn starts cmd.
func Spawn(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout = &p.output
	cmd.Stderr = &p.output
	cmd.WaitDelay = time.Second // children may hold the output open
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // Wait reports the exit status
		close(p.exited)
	}()
	return p, nil
}

// PID is the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Pause freezes the process with SIGSTOP.
func (p *Process) Pause() { p.Signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (p *Process) Resume() { p.Signal(syscall.SIGCONT) }

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Stop sends SIGTERM and waits.
func (p *Process) Stop() (status int, err error) {
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Wait returns the exit status, which is -1 after a fatal signal.
func (p *Process) Wait() (status int, err error) {
	select {
	case <-p.exited:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-time.After(Patience):
		return 0, fmt.Errorf("%s is still running:\n%s", p.cmd.Path, p.Tail())
	}
}

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Output is all that the process has printed.
func (p *Process) Output() string { return p.output.String() }

// Tail is the end of Output, for failure messages.
func (p *Process) Tail() string {
	output := p.Output()
	return output[max(0, len(output)-6000):]
}

// WaitFor returns once the process has printed text.
func (p *Process) WaitFor(text string) error {
	for deadline := time.Now().Add(Patience); ; time.Sleep(10 * time.Millisecond) {
		running := p.Running()
		if strings.Contains(p.Output(), text) {
			return nil
		}
		if !running || time.Now().After(deadline) {
			return fmt.Errorf("%s did not print %q:\n%s", p.cmd.Path, text, p.Tail())
		}
	}
}

// CPU is the user and system time that the running process has used.
func (p *Process) CPU() (time.Duration, error) {
	const schedulerClock = 2 // see clock_getcpuclockid(3)
	var used unix.Timespec
	err := unix.ClockGettime(int32(^p.PID()<<3|schedulerClock), &used)
	return time.Duration(used.Nano()), err
}

// PeakMemory is the most bytes that the running process has had resident.
func (p *Process) PeakMemory() (int64, error) {
	kibibytes, err := ProcNumber(p.PID(), "status", "VmHWM")
	return kibibytes << 10, err
}

// Writes are the kernel's two counts of what processes have written. Each overstates what went to files.
type Writes struct {
	passed  int64 // to write(2), for sockets too
	dirtied int64 // in the page cache, by whole folios, of which one can have 2 MiB
}

// Add counts a running process in, with its children that have ended.
func (w *Writes) Add(pid int) error {
	passed, passedErr := ProcNumber(pid, "io", "wchar")
	dirtied, dirtiedErr := ProcNumber(pid, "io", "write_bytes")
	w.passed += passed
	w.dirtied += dirtied
	return cmp.Or(passedErr, dirtiedErr)
}

// BytesSince is the closer of the two bounds on what has gone to files since an earlier count.
func (w Writes) BytesSince(before Writes) int64 {
	return min(w.passed-before.passed, w.dirtied-before.dirtied)
}

// ProcNumber reads the number after a label in one of a process's files under /proc.
func ProcNumber(pid int, file, label string) (n int64, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if err != nil {
		return 0, err
	}
	_, field, _ := strings.Cut(string(text), "\n"+label+":")
	_, err = fmt.Sscan(field, &n)
	return n, err
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

// reservations keeps the sockets behind FreeAddress from being collected.
var reservations sync.Map

// FreeAddress returns a loopback address whose TCP port stays free across
// restarts of its server. The port is below those that the kernel hands out,
// and other users of this package pass it over while we hold its UDP twin.
func FreeAddress() string {
	for {
		address := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(20000))
		twin, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		if l, err := net.Listen("tcp", address); err == nil {
			l.Close()
			reservations.Store(address, twin)
			return address
		}
		twin.Close()
	}
}
