// Package workload loads a cluster through etcd's API, and then verifies what the load has left.
//
// A run works under a new prefix, which it deletes at the end. Only if the cluster gave a wrong
// answer are the keys left, for someone to look into.
package workload

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// wrapUpTimeout bounds the check and the cleaning that follow the load.
const wrapUpTimeout = 2 * time.Minute

// Options describes a run.
type Options struct {
	// Kind is "read", "write" or "bank".
	Kind                      string
	Clients, Keys, ValueBytes int
	// Duration is that of the load, and Timeout that of one of its steps.
	Duration, Timeout time.Duration
	// Loading follows the writing of the first keys.
	Loading Progress
}

// Progress shows how far some work has got, from 0 to 1, until it is cleared.
type Progress interface {
	Show(done float64)
	Clear()
}

// A workload is steps that clients repeat, and a check of what they leave.
type workload interface {
	prepare(context.Context) error
	// step may fail with a wrongAnswer, which ends the run. Other errors are counted.
	step(ctx context.Context, client int, random *mathrand.Rand) error
	verify(context.Context) (summary string, err error)
}

// A wrongAnswer is a fault of the cluster, not of the way to it.
type wrongAnswer struct{ error }

func wrong(format string, args ...any) error { return wrongAnswer{fmt.Errorf(format, args...)} }

var kinds = map[string]func(space *keySpace, clients int) workload{
	"read":  func(space *keySpace, _ int) workload { return reads{space} },
	"write": func(space *keySpace, clients int) workload { return newWrites(space, clients) },
	"bank":  func(space *keySpace, _ int) workload { return bank{space} },
}

// Validate refuses options that make no sense.
func (o Options) Validate() error {
	if o.Clients < 1 || o.Keys < max(o.Clients, 2) || o.ValueBytes < versionBytes {
		return fmt.Errorf("want a client or more, two keys or more and one for each client, and values of %d bytes or more", versionBytes)
	}
	if kinds[o.Kind] == nil {
		return fmt.Errorf("%q is not read, write or bank", o.Kind)
	}
	return nil
}

// Run prints the rate and latencies each second. The options must be valid. The end of ctx ends the
// load, but the check and the cleaning still follow.
func (o Options) Run(ctx context.Context, client *clientv3.Client, out io.Writer) error {
	space := &keySpace{Client: client, prefix: "/quorate-workload/" + rand.Text() + "/", keys: o.Keys, valueBytes: o.ValueBytes, progress: o.Loading}
	w := kinds[o.Kind](space, o.Clients)
	err := w.prepare(ctx)
	if err == nil {
		err = o.drive(ctx, w, out)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), wrapUpTimeout)
	defer cancel()
	var summary string
	if err == nil {
		summary, err = w.verify(ctx)
	}
	if err == nil {
		fmt.Fprintln(out, "Verified:", summary)
	}
	if _, keep := errors.AsType[wrongAnswer](err); keep {
		return fmt.Errorf("%w; the keys are left under %s", err, space.prefix)
	}
	return errors.Join(err, space.clear(ctx))
}

func (o Options) drive(ctx context.Context, w workload, out io.Writer) error {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer time.AfterFunc(o.Duration, func() { stop(nil) }).Stop()
	var second, total histogram
	var lastError atomic.Pointer[error]
	var workers sync.WaitGroup
	for client := range o.Clients {
		workers.Go(func() {
			random := mathrand.New(mathrand.NewPCG(mathrand.Uint64(), 0))
			for running.Err() == nil {
				// A step that is under way at the end runs to its own.
				ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), o.Timeout)
				start := time.Now()
				err := w.step(ctx, client, random)
				cancel()
				second.add(time.Since(start), err)
				total.add(time.Since(start), err)
				if _, fatal := errors.AsType[wrongAnswer](err); fatal {
					stop(err)
				} else if err != nil {
					lastError.Store(&err)
					time.Sleep(retryPause)
				}
			}
		})
	}

	fmt.Fprintf(out, "%6s %10s %9s %9s %9s %7s\n", "time", "per second", "p50", "p99", "max", "errors")
	start := time.Now()
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for running.Err() == nil {
		select {
		case <-ticker.C:
			second.report(out, time.Since(start).Round(time.Second).String(), time.Second)
		case <-running.Done():
		}
	}
	workers.Wait()
	succeeded := total.report(out, "all", time.Since(start))
	if fault, ok := errors.AsType[wrongAnswer](context.Cause(running)); ok {
		return fault
	}
	if err := lastError.Load(); err != nil && succeeded == 0 {
		return fmt.Errorf("no request succeeded: %w", *err)
	} else if err != nil {
		fmt.Fprintln(out, "The last error was:", *err)
	}
	return nil
}

const retryPause = 20 * time.Millisecond
