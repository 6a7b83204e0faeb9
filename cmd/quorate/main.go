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
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.etcd.io/etcd/api/v3/version"
	"go.etcd.io/etcd/etcdctl/v3/ctlv3"

	"github.com/quoratedb/quorate/internal/config"
)

// Exit statuses. A crash has none: see abortOnCrash.
const (
	exitFailure = 1
	// exitUsage is for any wrong setting, which running the command again does not mend.
	exitUsage = 2
)

type subcommand struct {
	name, summary string
	run           func(args []string) (status int)
}

type commandGroup struct {
	title    string
	commands []subcommand
}

func commandGroups() []commandGroup {
	return []commandGroup{
		{"Try it", []subcommand{
			{"dev", "run a local cluster of three members", runDev},
			{"workload", "load a cluster and verify its data", runWorkload},
		}},
		{"Clients", []subcommand{
			{"sql", "run SQL, in a shell or from a file", runSQL},
			{"ctl", "run etcdctl", runCtl},
			{"completion", "print the completion script for bash, zsh or fish", runCompletion},
		}},
		{"Operations", []subcommand{
			{"status", "show the members, the leader and the alarms", runStatus},
			{"backup", "save a snapshot file and verify it", runBackup},
			{"restore", "make a data directory from a snapshot file", runRestore},
			{"log", "print a stopped member's Raft log", runLog},
		}},
	}
}

// release is set by the linker in a release archive.
var release string

func main() {
	args := os.Args[1:]
	if filepath.Base(os.Args[0]) == "etcdctl" { // a link, as in our image
		os.Exit(runCtl(args))
	}
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		os.Exit(runCobra(args))
	}
	for _, group := range commandGroups() {
		for _, c := range group.commands {
			if len(args) > 0 && args[0] == c.name {
				os.Exit(c.run(args[1:]))
			}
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
	fmt.Fprint(w, "Usage:\n  quorate [FLAGS]     run a member\n  quorate COMMAND     each has its own --help\n")
	for _, group := range commandGroups() {
		fmt.Fprintf(w, "\n%s:\n", group.title)
		for _, c := range group.commands {
			fmt.Fprintf(w, "  %-12s %s\n", c.name, c.summary)
		}
	}
	fmt.Fprint(w, "\nA member has the flags below. Each is also a variable: --data-dir is ETCD_DATA_DIR.\n")
	config.WriteUsage(w)
}

// printVersion starts with etcd's line, which scripts look for.
func printVersion() {
	fmt.Printf("etcd Version: %s\nQuorate Version: %s\nGo Version: %s\nGo OS/Arch: %s/%s\n",
		version.Version, releaseVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func releaseVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok && release == "" {
		return build.Main.Version
	}
	return release
}
