package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"
)

// A tool is the command line of a command that is not a member.
type tool struct {
	*pflag.FlagSet
	synopsis, about string
}

func newTool(synopsis, about string) tool {
	flags := pflag.NewFlagSet(synopsis, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	return tool{flags, synopsis, about}
}

func (t tool) writeUsage(w io.Writer) {
	fmt.Fprintf(w, "Usage: quorate %s\n\n%s\n\n%s", t.synopsis, t.about, t.FlagUsages())
}

// A usageError is a command line that parsed, but makes no sense.
type usageError struct{ error }

func (t tool) parse(args []string, operands int) error {
	err := t.Parse(args)
	if err == nil && t.NArg() != operands {
		err = fmt.Errorf("want: quorate %s", t.synopsis)
	}
	return err
}

// run parses args, and calls do with a context that a signal ends.
func (t tool) run(args []string, operands int, do func(context.Context) error) (status int) {
	err := t.parse(args, operands)
	if err != nil {
		return usageFailure(err, t.writeUsage)
	}
	ctx, restoreSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer restoreSignals()
	context.AfterFunc(ctx, restoreSignals) // a second signal ends the process at once
	err = do(ctx)
	if _, misused := errors.AsType[usageError](err); misused {
		return usageFailure(err, t.writeUsage)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "quorate:", err)
		return exitFailure
	}
	return 0
}

// A progressLine shows how far long work has got, if there is a terminal.
type progressLine struct {
	label    string
	terminal bool
	percent  int
}

func newProgressLine(label string) *progressLine {
	return &progressLine{label: label, terminal: isTerminal(os.Stderr), percent: -1}
}

func (p *progressLine) Show(done float64) {
	if percent := int(100 * done); p.terminal && percent != p.percent {
		p.percent = percent
		fmt.Fprintf(os.Stderr, "\r%s: %d%%", p.label, percent)
	}
}

func (p *progressLine) Clear() {
	if p.percent >= 0 {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
