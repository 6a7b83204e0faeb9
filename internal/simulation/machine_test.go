package simulation

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/consistency"
	"github.com/quoratedb/quorate/internal/disk/disktest"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/sql"
	"github.com/quoratedb/quorate/internal/state"
)

// machine is a host whose supervisor keeps a member running on it.
type machine struct {
	world *world
	host  string
	// initial lists the hosts of --initial-cluster.
	initial []string
	joins   bool
	memory  *vfs.MemFS
	cache   *disktest.PageCache

	process atomic.Pointer[process]
	// downUntil and offset are in nanoseconds. The offset is that of the machine's date.
	downUntil, pausedUntil, offset atomic.Int64
	// cutNextLifeIn, unless 0, is the number of writes that the next process gets to make.
	cutNextLifeIn atomic.Int64
	retired       atomic.Bool
}

// process is one life of a member.
type process struct {
	machine *machine
	disk    *disk
	// alive ends with the power. The member's goroutines run on for a moment, but nothing that they
	// do from then on reaches the disk that survives, a peer or a client.
	alive    context.Context
	powerCut func()
	// terminate asks for an orderly stop.
	terminate func()
	// remains is what the disk holds after the power has gone.
	remains *vfs.MemFS
	// keepsPower is set if only the process ends, and the machine keeps its page cache.
	keepsPower atomic.Bool
	// Until slowApplierUntil, each batch of entries takes applyTime. Both are in nanoseconds.
	slowApplierUntil, applyTime atomic.Int64

	started chan struct{}
	replica *replica.Replica
	sql     *pgwire.Server
}

var errDown = errors.New("the member is down")

func (m *machine) Now() time.Time { return time.Now().Add(time.Duration(m.offset.Load())) }

func (m *machine) Ticks(ctx context.Context, interval time.Duration) <-chan time.Time {
	ticks := make(chan time.Time, 1)
	// No two clocks run at quite the same rate.
	interval += time.Duration(m.world.draw()%2000) * time.Microsecond
	go func() {
		for consistency.Sleep(ctx, max(interval, time.Until(time.Unix(0, m.pausedUntil.Load())))) == nil {
			select {
			case ticks <- time.Now():
			default:
			}
		}
	}()
	return ticks
}

func (m *machine) supervise(ctx context.Context) {
	for !m.retired.Load() {
		if err := m.runOnce(ctx); errors.Is(err, state.ErrRemoved) {
			m.retired.Store(true)
		} else if err != nil && !errors.Is(err, syscall.EIO) && !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, errNotJoined) {
			m.world.fail(fmt.Errorf("%s needs a person: %w", m.host, err))
			return
		}
		if consistency.Sleep(ctx, max(10*time.Millisecond, time.Until(time.Unix(0, m.downUntil.Load())))) != nil {
			return
		}
	}
}

var errNotJoined = errors.New("the cluster could not be reached to join it")

func (m *machine) runOnce(ctx context.Context) error {
	w := m.world
	p := &process{machine: m, started: make(chan struct{})}
	var die context.CancelFunc
	p.alive, die = context.WithCancel(ctx)
	wanted, terminate := context.WithCancel(p.alive)
	defer terminate()
	p.terminate = terminate
	listener := w.network.Listen(m.host)
	p.powerCut = sync.OnceFunc(func() {
		die()
		_ = listener.Close()
		w.network.Reset(m.host)
		if p.keepsPower.Load() {
			p.remains = p.disk.afterExit()
			return
		}
		p.remains = p.disk.afterCrash(w.draw())
		if err := p.disk.cache.Lose(p.remains); err != nil {
			w.fail(err)
		}
	})
	p.disk = newDisk(m.memory, m.cache, w.draw(), p.powerCut)
	p.disk.cutIn = int(m.cutNextLifeIn.Swap(0))
	m.process.Store(p)
	defer func() {
		p.powerCut()
		m.memory = p.remains
		if !p.keepsPower.Load() {
			m.cache = disktest.NewPageCache()
		}
		p.disk.set(func() {})
		if p.disk.retried {
			w.fail(fmt.Errorf("%s wrote to its log again after a write had failed", m.host))
		}
	}()

	options := w.options(m)
	dial := options.Dial
	options.FS, options.Clock = p.disk, m
	options.Dial = func(ctx context.Context, url string) (net.Conn, error) {
		conn, err := dial(ctx, url)
		if err == nil && p.alive.Err() != nil {
			return nil, errors.Join(errDown, conn.Close())
		}
		return conn, err
	}
	r, err := replica.Open(p.alive, options)
	if err != nil {
		if _, statErr := m.memory.Stat("data/member"); m.joins && statErr != nil {
			return errNotJoined
		}
		return err
	}
	engine := sql.NewEngine(r, sql.Options{Logger: options.Logger})
	defer engine.Close()
	p.replica, p.sql = r, pgwire.NewServer(engine, pgwire.Options{})
	defer p.sql.Close()
	r.Group.Subscribe(group.Subscriber{Applied: p.Applied})
	r.Start(listener)
	close(p.started)
	select {
	case <-wanted.Done():
		_ = r.Control.StepDown(p.alive) // It stops either way.
	case <-r.Node.Done():
		w.logger.Info("stopped", "host", m.host, "error", r.Node.Err())
	}
	err = r.Node.Err()
	_ = r.Close() // After a crash or a fault, nothing that this does or says counts.
	p.keepsPower.Store(err != nil && p.alive.Err() == nil && w.draw()%4 != 0)
	return err
}

// serving returns the process if it takes clients.
func (m *machine) serving() *process {
	p := m.process.Load()
	if p == nil || p.alive.Err() != nil || !isClosed(p.started) || !isClosed(p.replica.Node.Ready()) {
		return nil
	}
	return p
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// use runs a client's request. An answer that comes after the power has gone never arrives.
func use[T any](ctx context.Context, m *machine, request func(context.Context, *process) (T, error)) (T, error) {
	var none T
	p := m.serving()
	if p == nil {
		return none, consistency.ErrNotSent
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.alive, cancel)()
	answer, err := request(ctx, p)
	if p.alive.Err() != nil {
		return none, errDown
	}
	return answer, err
}
