package main

import (
	"os"
	"runtime/debug"
	"syscall"
)

// abortOnCrash has a panic or a fatal error end the process with SIGABRT. The runtime would exit
// with 2, which tells a supervisor of a wrong setting, and so not to start the member again.
func abortOnCrash() {
	debug.SetTraceback("crash")
	// A core file would hold users' data and keys. It is written only for someone who asks Go for one.
	if os.Getenv("GOTRACEBACK") != "crash" {
		_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) // Lowering a limit is always allowed.
	}
}
