package main

import (
	"cmp"
	"fmt"
	"log"
	"path/filepath"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/deployment"
	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// A workload is one piece of large work, with the figures that it records.
type workload struct {
	name, about string
	peer        harness.Kind // default PostgreSQL
	minMembers  int
	// memoryBudgetMiB replaces Quorate's default.
	memoryBudgetMiB int
	targets         []target
	run             func(*trial) error
}

// A trial is a workload's run on the servers of one kind.
type trial struct {
	*deployment.Deployment
	workload string
	kind     harness.Kind
	size     int
	figures  map[figure]float64
}

// An outcome has the figures that a trial recorded, even if it then failed.
type outcome struct {
	figures map[figure]float64
	err     error
}

// A comparison is a workload's outcomes at one size of cluster.
type comparison struct {
	workload
	size         int
	ours, theirs outcome
}

// settings are what an operator would give each kind of server for large work on a small machine.
var settings = map[harness.Kind][]string{
	deployment.PostgreSQL: {"shared_buffers=1GB", "max_wal_size=4GB", "maintenance_work_mem=256MB", "work_mem=32MB"},
	harness.Etcd:          {"--quota-backend-bytes=34359738368"},
	harness.Quorate:       {"--enable-pprof"},
}

// idleness is longer than the pauses within a server's background work.
var idleness = deployment.Idleness{Quiet: time.Second, Patience: 10 * time.Minute}

func compare(w workload, size int) comparison {
	w.peer = cmp.Or(w.peer, deployment.PostgreSQL)
	c := comparison{workload: w, size: size, ours: w.try(harness.Quorate, size)}
	if !*alone {
		c.theirs = w.try(w.peer, size)
	}
	return c
}

func (w workload) try(kind harness.Kind, size int) outcome {
	options := harness.Options{Kind: kind, Size: size, Args: settings[kind]}
	if kind == harness.Quorate {
		options.Binary = *program
		if w.memoryBudgetMiB > 0 {
			options.Args = append([]string{fmt.Sprintf("--memory-budget=%dMiB", w.memoryBudgetMiB)}, options.Args...)
		}
	}
	name := fmt.Sprintf("%s on %d of %s", w.name, size, deployment.Names[kind])
	figures := map[figure]float64{}
	servers, err := deployment.Start(options)
	if err == nil {
		defer servers.Close()
		err = w.run(&trial{servers, w.name, kind, size, figures})
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
		log.Print(err)
	} else {
		log.Printf("%s: %s", name, describe(figures))
	}
	return outcome{figures, err}
}

// prepare runs statements that are not measured, and the upkeep that would else fall into what is.
func (t *trial) prepare(statements ...string) error {
	if t.kind == deployment.PostgreSQL {
		statements = append(statements, "VACUUM ANALYZE", "CHECKPOINT")
	}
	return t.Execute(statements...)
}

// measure records the time that work takes, and what the servers use from then until they are idle.
func (t *trial) measure(work func() error) error {
	if err := t.AwaitIdle(idleness); err != nil {
		return err
	}
	cpuBefore, _, cpuErr := t.Usage()
	writtenBefore, diskErr := t.Writes()
	if err := cmp.Or(cpuErr, diskErr); err != nil {
		return err
	}
	return t.profiled(func() error {
		start := time.Now()
		if err := work(); err != nil {
			return err
		}
		t.figures[seconds] = time.Since(start).Seconds()
		idleErr := t.AwaitIdle(idleness)
		t.figures[secondsUntilIdle] = (time.Since(start) - idleness.Quiet).Seconds()
		cpu, _, cpuErr := t.Usage()
		written, diskErr := t.Writes()
		t.figures[cpuSeconds] = (cpu - cpuBefore).Seconds()
		t.figures[writtenMiB] = float64(written.BytesSince(writtenBefore)) / float64(t.size) / (1 << 20)
		return cmp.Or(idleErr, cpuErr, diskErr)
	})
}

func (t *trial) profiled(work func() error) error {
	if *profiles == "" || t.kind != harness.Quorate {
		return work()
	}
	return t.Profile(filepath.Join(*profiles, fmt.Sprintf("%s-%d", t.workload, t.size)), work)
}

// statements is the work of running them.
func (t *trial) statements(statements ...string) func() error {
	return func() error { return t.Execute(statements...) }
}

// expect checks the answer to a query for one number.
func (t *trial) expect(query string, want int) error {
	got, err := t.Number(query)
	if err == nil && got != float64(want) {
		err = fmt.Errorf("got %.0f, and not %d", got, want)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", query, err)
	}
	return nil
}

// inOrder takes steps until one fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
