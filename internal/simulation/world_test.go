package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/jackc/pgx/v5/pgconn"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consistency"
	"github.com/quoratedb/quorate/internal/disk/disktest"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/testcluster"
)

const (
	minOperations = 500
	minFaults     = 4
	// recoveryTime is how long a healed cluster gets to do all that is demanded of it.
	recoveryTime = 120 * time.Second
)

// world is one seed's cluster, clients and faults.
type world struct {
	seed     uint64
	network  *testcluster.Network
	logger   *slog.Logger
	counters *counters
	keys     *consistency.Keys
	tables   *consistency.Tables
	// logEntries is how many entries the members keep: so few that snapshots are the rule.
	logEntries int
	// busy has the leader take nearly all requests and a stream of its own, so that followers lag.
	busy bool
	// leaderOnly sends all new requests to the leader, for a while.
	leaderOnly atomic.Bool
	// clockJumped is set once any clock has been wrong.
	clockJumped bool
	witness     witness

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu       sync.Mutex
	random   *rand.Rand
	machines []*machine
	failures []error
}

func (w *world) draw() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.random.Uint64()
}

// fail ends the run at once, since what follows would only bury the cause.
func (w *world) fail(err error) {
	w.stop()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failures = append(w.failures, err)
}

func (w *world) allMachines() []*machine {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.machines), func(m *machine) bool { return m.retired.Load() || m.process.Load() == nil })
}

func (w *world) pick(random *rand.Rand) *machine {
	if leader := w.leader(); leader != nil && (w.leaderOnly.Load() || w.busy && random.IntN(20) > 0) {
		return leader
	}
	machines := w.allMachines()
	return machines[random.IntN(len(machines))]
}

// leader returns a machine that believes it leads, or nil.
func (w *world) leader() *machine {
	for _, m := range w.allMachines() {
		if p := m.serving(); p != nil && p.replica.Group.Leadership().Leader == p.replica.Node.ID() {
			return m
		}
	}
	return nil
}

// keepBusy proposes commands that change nothing which the clients see.
func (w *world) keepBusy(ctx context.Context, interval time.Duration) {
	for consistency.Sleep(ctx, interval) == nil {
		if m := w.leader(); m != nil {
			if p := m.serving(); p != nil {
				p.replica.Group.Submit(ctx, command.Command{Op: &command.SetCounter{Key: []byte("\xff\xffbusy")}})
			}
		}
	}
}

func (w *world) addMachine(host string, initial []string, joins bool) {
	m := &machine{world: w, host: host, initial: initial, joins: joins, memory: vfs.NewCrashableMem(), cache: disktest.NewPageCache()}
	w.mu.Lock()
	w.machines = append(w.machines, m)
	w.mu.Unlock()
	w.tasks.Go(func() { m.supervise(w.ctx) })
}

func (w *world) options(m *machine) replica.Options {
	o := testcluster.Options(w.network, m.host, m.initial)
	o.Founding.Join, o.Logger = m.joins, w.logger.With("host", m.host)
	o.SnapshotCount, o.CatchUpEntries, o.SegmentBytes = 2*w.logEntries, w.logEntries, 8<<10
	if w.seed%3 == 0 {
		o.CatchUpEntries = 0 // The log is then kept by bytes.
	} else {
		o.MaxWALs = 5
	}
	o.MemoryBytes, o.DiskReserveBytes = 4<<20, 1<<20
	o.TableHistory, o.StateCheckInterval = tableHistory, 3*time.Second
	o.StateCheckBytes = []uint64{0, 1 << 10}[w.seed/2%2]
	// With 1, every commit to tables is a load.
	o.LoadFromBytes = []int{0, 1, 0, 0, 0, 0, 200}[w.seed%7]
	// The strict check would put off most changes of members until the faults are over.
	o.MaxLearners, o.SkipReconfigCheck = 2, w.seed%4 != 1
	return o
}

func (w *world) run() error {
	ctx, stop := context.WithCancel(context.Background())
	w.stop = stop
	plan := rand.New(rand.NewPCG(w.seed, 1))
	w.ctx, w.network, w.random = ctx, testcluster.NewNetwork(), rand.New(rand.NewPCG(w.seed, 2))
	w.logEntries = []int{10, 30, 100, 5000}[plan.IntN(4)]
	hosts := testcluster.Hosts([]int{1, 3, 3, 3, 3, 5}[plan.IntN(6)])
	w.busy, w.witness.terms = w.seed%8 == 0, map[uint64]uint64{}
	for _, host := range hosts {
		w.addMachine(host, hosts, false)
	}
	time.Sleep(time.Second)
	err := w.exercise(plan)
	stop()
	w.tasks.Wait()
	return errors.Join(append(w.failures, err)...)
}

func (w *world) exercise(plan *rand.Rand) error {
	ctx, cancel := context.WithTimeout(w.ctx, time.Hour)
	defer cancel()
	w.keys = &consistency.Keys{Seed: w.seed, Pause: 60 * time.Millisecond, Pick: func(r *rand.Rand) consistency.Member { return w.pick(r) }}
	w.tables = &consistency.Tables{Seed: w.seed, Pause: 300 * time.Millisecond, Pick: w.keys.Pick, Connect: func(ctx context.Context, r *rand.Rand) (*pgconn.PgConn, error) {
		return w.pick(r).connect(ctx)
	}}
	w.tables.Holders = make(chan consistency.Holder)
	if err := errors.Join(w.keys.Start(ctx), w.tables.Start(ctx)); err != nil {
		return err
	}
	if w.seed%5 == 2 && len(w.allMachines()) > 1 {
		w.pauseLockHolder(ctx)
	}
	if w.seed%5 == 3 && len(w.allMachines()) > 1 {
		if err := w.fillMinority(ctx, rand.New(rand.NewPCG(w.seed, 5))); err != nil {
			return err
		}
	}
	replaced := make(chan error, 1)
	random := rand.New(rand.NewPCG(w.seed, 3))
	if len(w.allMachines()) > 1 && plan.IntN(3) == 0 {
		count := 1 + plan.IntN(2)
		go func() { replaced <- w.replaceMembers(ctx, random, count) }()
	} else {
		replaced <- nil
	}
	faulty, endFaults := context.WithCancel(ctx)
	if w.busy {
		w.tasks.Go(func() { w.keepBusy(faulty, 3*time.Millisecond) })
	}
	if w.seed%7 == 3 {
		w.tasks.Go(func() { w.fillAndDelete(faulty, rand.New(rand.NewPCG(w.seed, 6))) })
	}
	for range minFaults + plan.IntN(5) {
		time.Sleep(time.Duration(plan.Int64N(int64(1500 * time.Millisecond))))
		w.strike(plan)
	}
	time.Sleep(4 * time.Second)
	endFaults()

	w.logger.Info("HEALED")
	defer time.AfterFunc(recoveryTime, cancel).Stop()
	err := errors.Join(<-replaced, w.heal(ctx))
	for w.keys.Answered() < minOperations && consistency.Sleep(ctx, 100*time.Millisecond) == nil {
	}
	w.counters.add("operations checked", w.keys.Answered())
	w.counters.add("SQL transactions checked", w.tables.Answered())
	err = errors.Join(err, w.tables.Finish(ctx), w.keys.Finish(ctx))
	if w.clockJumped && err == nil {
		err = w.checkClocksDidNoHarm(ctx)
	}
	return errors.Join(err, w.compareStates(ctx))
}

// heal ends the faults that are still to strike, and waits for the alarms about disks that were full to end.
func (w *world) heal(ctx context.Context) error {
	for _, m := range w.allMachines() {
		m.cutNextLifeIn.Store(0)
		d := m.process.Load().disk
		d.set(func() { d.cutIn, d.cutInLoad, d.failIn, d.tear = 0, 0, 0, false })
	}
	_, err := w.changeUntil(ctx, rand.New(rand.NewPCG(w.seed, 4)),
		func(c *state.Cluster) bool { return !c.OutOfSpace() },
		func(context.Context, *process) error { return nil })
	return err
}

// compareStates waits until all members stand at one entry, and demands that they hold the same.
func (w *world) compareStates(ctx context.Context) error {
	type digest struct {
		index          uint64
		state, history uint32
	}
	unpaced := func() error { return nil }
	for consistency.Sleep(ctx, 130*time.Millisecond) == nil {
		var digests []digest
		machines := w.allMachines()
		for _, m := range machines {
			p := m.serving()
			if p == nil {
				break
			}
			machine := p.replica.Group.State()
			if slices.ContainsFunc(machine.Cluster().Alarms, func(a state.Alarm) bool { return a.Type == pb.AlarmType_CORRUPT }) {
				return errors.New("the members' own comparison raised an alarm")
			}
			index := machine.Summary().Index
			view, err := machine.Store().View()
			if err != nil {
				return err
			}
			sum, err := state.Hash(view, unpaced)
			history, historyErr := state.HashHistory(view, unpaced)
			view.Release()
			if err := errors.Join(err, historyErr); err != nil {
				return err
			}
			if machine.Summary().Index == index && (len(digests) == 0 || digests[0].index == index) {
				digests = append(digests, digest{index, sum, history})
			}
		}
		if len(digests) < len(machines) {
			continue
		}
		if len(slices.Compact(slices.Clone(digests))) > 1 {
			return fmt.Errorf("the members' states differ: %+v", digests)
		}
		return nil
	}
	return fmt.Errorf("the members never came to the same entry: %s", w.describeProgress())
}

func (w *world) describeProgress() string {
	var all []string
	for _, m := range w.allMachines() {
		if p := m.serving(); p == nil {
			all = append(all, m.host+" does not serve")
		} else {
			all = append(all, fmt.Sprintf("%s is at entry %d", m.host, p.replica.Group.Applied().Index))
		}
	}
	return strings.Join(all, ", ")
}
