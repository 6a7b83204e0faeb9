package simulation

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/quoratedb/quorate/internal/testcluster"
)

// A fault strikes one machine, for about the given time.
type fault struct {
	name   string
	strike func(w *world, m *machine, p *process, random *rand.Rand, lasts time.Duration)
}

var faults = []fault{
	{"crash", func(_ *world, m *machine, p *process, _ *rand.Rand, lasts time.Duration) {
		m.keepDown(lasts)
		p.powerCut()
	}},
	{"crash of all", func(w *world, _ *machine, _ *process, _ *rand.Rand, _ time.Duration) {
		for _, m := range w.allMachines() {
			if p := m.process.Load(); p != nil {
				p.powerCut()
			}
		}
	}},
	{"crash between two writes", func(_ *world, _ *machine, p *process, random *rand.Rand, _ time.Duration) {
		p.disk.set(func() { p.disk.cutIn = 1 + random.IntN(60) })
	}},
	{"crash while a load is ingested", func(_ *world, _ *machine, p *process, random *rand.Rand, _ time.Duration) {
		p.disk.set(func() { p.disk.cutInLoad = 1 + random.IntN(80) })
	}},
	{"crash while catching up", func(_ *world, m *machine, p *process, random *rand.Rand, lasts time.Duration) {
		m.keepDown(lasts)
		m.cutNextLifeIn.Store(1 + random.Int64N(150))
		p.powerCut()
	}},
	{"torn write", func(_ *world, _ *machine, p *process, _ *rand.Rand, _ time.Duration) {
		p.disk.set(func() { p.disk.tear = true })
	}},
	{"graceful restart", func(_ *world, _ *machine, p *process, _ *rand.Rand, _ time.Duration) {
		p.terminate()
	}},
	{"partition", func(w *world, m *machine, _ *process, _ *rand.Rand, lasts time.Duration) {
		w.setLinks(m, true, true, testcluster.Link{Cut: true}, lasts)
	}},
	{"one-way partition", func(w *world, m *machine, _ *process, random *rand.Rand, lasts time.Duration) {
		outward := random.IntN(2) == 0
		w.setLinks(m, outward, !outward, testcluster.Link{Cut: true}, lasts)
	}},
	{"broken connections", func(w *world, m *machine, _ *process, _ *rand.Rand, _ time.Duration) {
		w.network.Reset(m.host)
	}},
	{"delay", func(w *world, m *machine, _ *process, random *rand.Rand, lasts time.Duration) {
		w.setLinks(m, true, true, testcluster.Link{Delay: time.Duration(random.Int64N(int64(700 * time.Millisecond)))}, lasts)
	}},
	// Entries queue up, and are overtaken by heartbeats. A snapshot takes long enough to be broken off.
	{"slow network", func(w *world, m *machine, _ *process, random *rand.Rand, lasts time.Duration) {
		w.setLinks(m, true, true, testcluster.Link{BytesPerSecond: 1 << (10 + random.IntN(6))}, lasts)
	}},
	{"broken connections while catching up", func(w *world, m *machine, p *process, random *rand.Rand, lasts time.Duration) {
		m.keepDown(lasts)
		p.powerCut()
		w.setLinks(m, false, true, testcluster.Link{BytesPerSecond: 32 << 10}, lasts+2*time.Second)
		time.AfterFunc(lasts+time.Duration(random.Int64N(int64(2*time.Second))), func() { w.network.Reset(m.host) })
	}},
	{"loss, duplication and reordering", func(w *world, m *machine, _ *process, random *rand.Rand, lasts time.Duration) {
		w.setLinks(m, true, true, testcluster.Link{Delay: time.Millisecond, Mangle: mangler(random.Uint64())}, lasts)
	}},
	// A paused member sees no time pass. Its clients still reach it, as they would when it woke.
	{"pause", func(w *world, m *machine, p *process, _ *rand.Rand, lasts time.Duration) {
		m.pausedUntil.Store(time.Now().Add(lasts).UnixNano())
		p.disk.set(func() { p.disk.stalledUntil = time.Now().Add(lasts) })
		w.setLinks(m, true, true, testcluster.Link{Cut: true}, lasts)
	}},
	{"clock jump", func(w *world, m *machine, _ *process, random *rand.Rand, _ time.Duration) {
		w.clockJumped = true
		m.offset.Store(clockError(random))
	}},
	{"clock jump of all, and back", func(w *world, _ *machine, _ *process, random *rand.Rand, lasts time.Duration) {
		w.clockJumped = true
		offset := clockError(random)
		for _, m := range w.allMachines() {
			m.offset.Store(offset)
			time.AfterFunc(lasts, func() { m.offset.Store(0) })
		}
	}},
	{"slow appliers", slowAppliers},
	{"stalled disk of the store", func(_ *world, _ *machine, p *process, _ *rand.Rand, lasts time.Duration) {
		p.disk.set(func() { p.disk.storeStalledUntil = time.Now().Add(2 * lasts) })
	}},
	{"slow disk", func(_ *world, _ *machine, p *process, random *rand.Rand, _ time.Duration) {
		p.disk.set(func() { p.disk.syncTime = time.Duration(random.Int64N(int64(50 * time.Millisecond))) })
	}},
	{"stalled disk", func(_ *world, _ *machine, p *process, _ *rand.Rand, lasts time.Duration) {
		p.disk.set(func() { p.disk.stalledUntil = time.Now().Add(lasts) })
	}},
	{"failing disk", func(_ *world, _ *machine, p *process, random *rand.Rand, _ time.Duration) {
		p.disk.set(func() { p.disk.failIn = 1 + random.IntN(20) })
	}},
	{"full disk", func(w *world, _ *machine, p *process, random *rand.Rand, lasts time.Duration) {
		w.witness.mayLoseHistory.Store(true)
		p.disk.fill(random, lasts)
	}},
	{"leader moved", func(w *world, _ *machine, p *process, _ *rand.Rand, _ time.Duration) {
		if isClosed(p.started) {
			w.tasks.Go(func() { _ = p.replica.Control.StepDown(context.Background()) }) // It need not work.
		}
	}},
}

// slowAppliers has a backlog build up on the other members, and now and then on this one. As often
// as not this one then dies, and if it led, the others hold an election in the middle of a batch.
func slowAppliers(w *world, m *machine, p *process, random *rand.Rand, lasts time.Duration) {
	for _, other := range w.allMachines() {
		if other != m || random.IntN(4) == 0 {
			slowed := other.process.Load()
			slowed.slowApplierUntil.Store(time.Now().Add(lasts).UnixNano())
			slowed.applyTime.Store(int64(time.Second) + random.Int64N(int64(time.Second)))
		}
	}
	// The clients soon wait for the slow members, and so would make no backlog.
	loading, stopLoad := context.WithCancel(w.ctx)
	time.AfterFunc(lasts, stopLoad)
	w.tasks.Go(func() { w.keepBusy(loading, 15*time.Millisecond) })
	if random.IntN(2) == 0 {
		time.AfterFunc(lasts, p.powerCut)
	}
}

// clockError returns nanoseconds: up to a minute, a day or a year, and more often ahead than behind.
func clockError(random *rand.Rand) int64 {
	scale := int64([]time.Duration{time.Minute, 24 * time.Hour, 365 * 24 * time.Hour}[random.IntN(3)])
	return random.Int64N(scale) - scale/4
}

func (m *machine) keepDown(d time.Duration) { m.downUntil.Store(time.Now().Add(d).UnixNano()) }

// strike injects one fault, more often than not into the leader.
func (w *world) strike(random *rand.Rand) {
	f, machines := faults[random.IntN(len(faults))], w.allMachines()
	victim, huntsLeader := machines[random.IntN(len(machines))], random.IntN(2) == 0
	if leader := w.leader(); huntsLeader && leader != nil {
		victim = leader
	}
	lasts, details := time.Duration(random.Int64N(int64(4*time.Second))), rand.New(rand.NewPCG(random.Uint64(), 0))
	w.logger.Info("FAULT", "name", f.name, "host", victim.host, "lasts", lasts)
	w.counters.add(f.name, 1)
	f.strike(w, victim, victim.process.Load(), details, lasts)
}

func (w *world) setLinks(m *machine, outward, inward bool, link testcluster.Link, lasts time.Duration) {
	set := func(link testcluster.Link) {
		for _, other := range w.allMachines() {
			if outward {
				w.network.SetLink(m.host, other.host, link)
			}
			if inward {
				w.network.SetLink(other.host, m.host, link)
			}
		}
	}
	set(link)
	time.AfterFunc(lasts, func() { set(testcluster.Link{}) })
}

func (w *world) cutBetween(a, b *machine, lasts time.Duration) {
	set := func(link testcluster.Link) {
		w.network.SetLink(a.host, b.host, link)
		w.network.SetLink(b.host, a.host, link)
	}
	set(testcluster.Link{Cut: true})
	time.AfterFunc(lasts, func() { set(testcluster.Link{}) })
}

// mangler drops, repeats and swaps the Raft messages of a write. TCP would not, but Raft allows for
// it, and so must we. It leaves calls alone, and any write that is not whole frames.
func mangler(seed uint64) func([]byte) []byte {
	const lengthBytes, raftKind = 4, 1
	random := rand.New(rand.NewPCG(seed, 0))
	return func(data []byte) []byte {
		var frames [][]byte
		for rest := data; len(rest) > 0; {
			if len(rest) <= lengthBytes || int(binary.BigEndian.Uint32(rest)) > len(rest)-lengthBytes || binary.BigEndian.Uint32(rest) == 0 {
				return data
			}
			end := lengthBytes + binary.BigEndian.Uint32(rest)
			frame := rest[:end]
			rest = rest[end:]
			switch roll := random.IntN(10); {
			case frame[lengthBytes] != raftKind || roll > 3:
				frames = append(frames, frame)
			case roll == 1:
				frames = append(frames, frame, frame)
			case roll > 1:
				frames = slices.Insert(frames, 0, frame)
			}
		}
		return slices.Concat(frames...)
	}
}
