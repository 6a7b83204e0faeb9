package main

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// timerSlack is how late the system may end a thread's sleep. While any goroutine is in a sync of
// the log, the runtime's monitor thread wakes every 20 µs, which took a seventh of a member's CPU.
const timerSlack = 300 * time.Microsecond

func loosenTimers() {
	// It is only a saving, and a program with cgo cannot have it.
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(timerSlack), 0)
}
