// Quorate is a replicated database with etcd's API and PostgreSQL's protocol.
// With no command it runs a member.
//
// All that belongs to the process, and not to a member, is done here: flags and
// variables, signals, logging and the garbage collector's settings.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"github.com/spf13/pflag"
	"go.etcd.io/etcd/api/v3/version"
	"go.etcd.io/etcd/etcdctl/v3/ctlv3"

	"github.com/quoratedb/quorate/internal/config"
)

// Exit statuses, as etcd's.
const (
	exitFailure = 1
	exitUsage   = 2
)

type subcommand struct {
	name, summary string
	run           func(args []string) (status int)
}

var commands = []subcommand{
	{"dev", "run a local cluster of three members", runDev},
	{"ctl", "run etcdctl", runCtl},
	{"status", "show the members, the leader and the alarms", runStatus},
	{"backup", "save a snapshot file and verify it", runBackup},
	{"restore", "make a data directory from a snapshot file", runRestore},
	{"workload", "load a cluster and verify its data", runWorkload},
	{"log", "print a stopped member's Raft log", runLog},
}

func main() {
	args := os.Args[1:]
	if filepath.Base(os.Args[0]) == "etcdctl" { // a link, as in our image
		os.Exit(runCtl(args))
	}
	for _, c := range commands {
		if len(args) > 0 && args[0] == c.name {
			os.Exit(c.run(args[1:]))
		}
	}
	os.Exit(runMember(args))
}

func runCtl(args []string) int {
	os.Args = append(os.Args[:1], args...)
	ctlv3.MustStart()
	return 0
}

// usageFailure answers a command line that did not parse, or that asked for help.
func usageFailure(err error, writeUsage func(io.Writer)) int {
	if errors.Is(err, flag.ErrHelp) || errors.Is(err, pflag.ErrHelp) {
		writeUsage(os.Stdout)
		return 0
	}
	fmt.Fprintf(os.Stderr, "quorate: %v\nFor usage, add --help.\n", err)
	return exitUsage
}

func writeMemberUsage(w io.Writer) {
	fmt.Fprint(w, "Usage:\n  quorate [FLAGS]          run a member\n")
	for _, c := range commands {
		fmt.Fprintf(w, "  quorate %-16s %s\n", c.name+" ...", c.summary)
	}
	fmt.Fprint(w, "\nEach flag is also a variable: --data-dir is ETCD_DATA_DIR.\n")
	config.WriteUsage(w)
}

// printVersion starts with etcd's line, which scripts look for.
func printVersion() {
	release := "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok {
		release = build.Main.Version
	}
	fmt.Printf("etcd Version: %s\nQuorate Version: %s\nGo Version: %s\nGo OS/Arch: %s/%s\n",
		version.Version, release, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
