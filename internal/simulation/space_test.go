package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/quoratedb/quorate/internal/command"
)

// fill leaves less than the reserve of 1 MiB free, for a while. With more than half of that, a member
// still takes snapshots.
func (d *disk) fill(random *rand.Rand, lasts time.Duration) {
	d.set(func() { d.freeBytes = []uint64{1 << 10, 300 << 10, 900 << 10}[random.IntN(3)] })
	time.AfterFunc(lasts, func() { d.set(func() { d.freeBytes = 0 }) })
}

// fillMinority fills the disks of the largest minority, and demands that those members step aside
// while the others take writes. It comes before the other faults, which could make them indispensable.
func (w *world) fillMinority(ctx context.Context, random *rand.Rand) error {
	const name, lasts = "full disks of a minority", 4 * time.Second
	machines := w.allMachines()
	random.Shuffle(len(machines), func(i, j int) { machines[i], machines[j] = machines[j], machines[i] })
	low, roomy := machines[:len(machines)/2], machines[len(machines)-1].serving()
	w.logger.Info("FAULT", "name", name, "host", low[0].host, "lasts", lasts)
	w.counters.add(name, 1)
	for _, m := range low {
		m.process.Load().disk.fill(random, lasts)
	}
	for end := time.Now().Add(lasts - time.Second); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		if _, err := roomy.replica.Group.Propose(ctx, command.Command{Op: &command.Commit{Grows: true}}); err != nil {
			return fmt.Errorf("with a minority low on disk, a write failed: %w", err)
		}
	}
	for _, m := range low {
		if m.process.Load().replica.Group.Attendance().Err() == nil {
			return errors.New("a member that is low on disk has not stepped aside")
		}
	}
	time.Sleep(time.Second)
	return nil
}
