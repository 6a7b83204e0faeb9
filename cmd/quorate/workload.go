package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math/bits"
	mathrand "math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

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

func runWorkload(args []string) int {
	t := newTool("workload read|write|bank [FLAGS]",
		"Loads a cluster through etcd's API, prints the rate and latencies each second, and verifies\n"+
			"the data at the end. It works under a new prefix in /quorate-workload/, which it then deletes.")
	cluster := t.connectionFlags()
	clients := t.Int("clients", 64, "how many requests are under way at once")
	period := t.Duration("duration", 10*time.Second, "how long to run")
	keys := t.Int("keys", 10_000, "how many keys or accounts to use")
	size := t.Int("value-size", 256, "the `bytes` in a value")
	return t.run(args, 1, func(interrupted context.Context) error {
		if *clients < 1 || *keys < max(*clients, 2) || *size < versionBytes {
			return usageError{fmt.Errorf("want a client or more, two keys or more and one for each client, and values of %d bytes or more", versionBytes)}
		}
		space := &keySpace{prefix: "/quorate-workload/" + rand.Text() + "/", keys: *keys, valueBytes: *size}
		w := map[string]workload{"read": reads{space}, "write": newWrites(space, *clients), "bank": bank{space}}[t.Arg(0)]
		if w == nil {
			return usageError{fmt.Errorf("%q is not read, write or bank", t.Arg(0))}
		}
		// An interrupt ends the load, but the check and the cleaning still follow.
		ctx := context.WithoutCancel(interrupted)
		var err error
		if space.Client, err = cluster.connect(ctx, cluster.urls()...); err != nil {
			return err
		}
		defer space.Close()
		if err = w.prepare(interrupted); err == nil {
			err = drive(interrupted, w, *clients, *period, cluster.timeout)
		}
		ctx, cancel := context.WithTimeout(ctx, wrapUpTimeout)
		defer cancel()
		if err == nil {
			var summary string
			if summary, err = w.verify(ctx); err == nil {
				fmt.Println("Verified:", summary)
			}
		}
		if _, keep := errors.AsType[wrongAnswer](err); keep {
			return fmt.Errorf("%w; the keys are left under %s", err, space.prefix)
		}
		return errors.Join(err, space.clear(ctx))
	})
}

const wrapUpTimeout = 2 * time.Minute

func drive(ctx context.Context, w workload, clients int, period, timeout time.Duration) error {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer time.AfterFunc(period, func() { stop(nil) }).Stop()
	var second, total tally
	var lastError atomic.Pointer[error]
	var workers sync.WaitGroup
	for client := range clients {
		workers.Go(func() {
			random := mathrand.New(mathrand.NewPCG(mathrand.Uint64(), 0))
			for running.Err() == nil {
				// A step that is under way at the end runs to its own.
				ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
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

	fmt.Printf("%6s %10s %9s %9s %9s %7s\n", "time", "per second", "p50", "p99", "max", "errors")
	start, ticker := time.Now(), time.NewTicker(time.Second)
	defer ticker.Stop()
	for running.Err() == nil {
		select {
		case <-ticker.C:
			second.report(time.Since(start).Round(time.Second).String(), time.Second)
		case <-running.Done():
		}
	}
	workers.Wait()
	succeeded := total.report("all", time.Since(start))
	if fault, ok := errors.AsType[wrongAnswer](context.Cause(running)); ok {
		return fault
	}
	if err := lastError.Load(); err != nil && succeeded == 0 {
		return fmt.Errorf("no request succeeded: %w", *err)
	} else if err != nil {
		fmt.Println("The last error was:", *err)
	}
	return nil
}

const retryPause = 20 * time.Millisecond

// A tally is a histogram of latencies, with 16 buckets to each power of two.
type tally struct {
	buckets  [64 << tallyPrecisionBits]atomic.Int64
	failures atomic.Int64
}

const tallyPrecisionBits = 4

func (t *tally) add(took time.Duration, err error) {
	if err != nil {
		t.failures.Add(1)
		return
	}
	shift := max(bits.Len64(uint64(took))-tallyPrecisionBits-1, 0)
	t.buckets[shift<<tallyPrecisionBits+int(took>>shift)].Add(1)
}

// report prints a line and empties the tally.
func (t *tally) report(label string, period time.Duration) (succeeded int64) {
	var counts [len(t.buckets)]int64
	for i := range counts {
		counts[i] = t.buckets[i].Swap(0)
		succeeded += counts[i]
	}
	percentile := func(percent int64) string {
		seen := int64(0)
		for i, count := range counts {
			if seen += count; count > 0 && 100*seen >= percent*succeeded {
				shift := max(i>>tallyPrecisionBits-1, 0)
				return fmt.Sprintf("%.2fms", time.Duration((i-shift<<tallyPrecisionBits+1)<<shift).Seconds()*1000)
			}
		}
		return "-"
	}
	fmt.Printf("%6s %10.0f %9s %9s %9s %7d\n",
		label, float64(succeeded)/period.Seconds(), percentile(50), percentile(99), percentile(100), t.failures.Swap(0))
	return succeeded
}
