// Package replica is one member of the replicated store, as the two doors see it: propose a command
// and wait for its result, or wait until local reads are linearizable.
//
// It joins the state machine to consensus and to the peers, and does all that depends on a clock or
// on this member alone: the leader's timers, snapshots, and the upkeep of log and store.
//
// Invariants:
//
//   - A command takes effect at most once. An error says that it did not, unless it is a timeout,
//     a stop or the caller's own cancellation, which say nothing.
//   - A result is returned only after watchers and readers of this member can see it.
//   - Safety never rests on a clock. Clocks decide only when to act.
//   - After a fault the member answers nothing more.
package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/consensus/raftlog"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/datadir"
	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/terse"
	"github.com/quoratedb/quorate/internal/watch"
	"github.com/quoratedb/quorate/internal/wire"
)

// Options configures a Replica. Those that have a flag mean what it does.
type Options struct {
	FS              vfs.FS
	DataDir, WALDir string
	Dial            peer.Dialer
	Clock           Clock
	Logger          *slog.Logger

	Name                          string
	PeerURLs, ClientURLs, SQLURLs []string
	Founding                      Founding
	ForceNewCluster               bool
	SkipReconfigCheck             bool
	MaxLearners                   int

	PeerSecret string
	// OpenPeerURL is a peer port beyond loopback that asks for no certificate and no secret, if there is one.
	OpenPeerURL string
	// HasSQLPassword tells that the member is configured with a password for postgres.
	HasSQLPassword bool

	Heartbeat, ElectionTimeout time.Duration

	// SegmentBytes is the size of one file of the log. A negative MaxWALs or MaxSnapshots is no bound.
	SegmentBytes                                         int64
	SnapshotCount, CatchUpEntries, MaxWALs, MaxSnapshots int
	MemoryBytes, QuotaBytes, DiskReserveBytes            int64

	AutoCompactionPeriod    time.Duration
	AutoCompactionRevisions int64
	TableHistory            time.Duration
	StateCheckInterval      time.Duration

	// Version is command.Version, unless a test plays another release.
	Version uint64
}

// Replica is a running member.
type Replica struct {
	options   Options
	logger    *slog.Logger
	dir       *datadir.Dir
	log       *raftlog.Log
	store     *mvcc.Store
	storeDisk *disk.Monitor
	machine   *state.Machine
	node      *consensus.Node
	transport *peer.Transport
	watches   *watch.Hub

	proposer      proposer
	reads         reads
	snapshots     snapshots
	checks        stateChecks
	space         space
	metrics       metrics
	ages          historyAges
	majorityClock majorityClock
	// reign is set while this member leads and has applied an entry of its own term.
	reign atomic.Pointer[Reign]

	// These are set before Start.
	methods      map[peer.Method]Answer
	quickMethods map[peer.Method]QuickAnswer
	observers    []Observer
	// peersOf is the cluster that the transport was last told of. Only the applier uses it.
	peersOf *state.Cluster

	ready, fold chan struct{}
	// ctx ends when the member stops, with the fault as its cause if there was one.
	ctx       context.Context
	stop      context.CancelCauseFunc
	taskGate  sync.Mutex
	tasks     sync.WaitGroup
	closeOnce func() error
}

// Observer follows what is applied. It is called on the applier, and must not wait.
type Observer interface {
	Applied(*state.Effects)
	// Skipped tells that a snapshot has replaced entries that were never seen.
	Skipped()
}

// Open takes up the data directory, founding or joining a cluster if it is new. The member is idle
// until Start, and must be closed either way.
func Open(ctx context.Context, options Options) (*Replica, error) {
	options.Version = cmp.Or(options.Version, command.Version)
	r := &Replica{
		options: options, logger: options.Logger, methods: map[peer.Method]Answer{}, quickMethods: map[peer.Method]QuickAnswer{},
		ready: make(chan struct{}), fold: make(chan struct{}, 1),
	}
	r.ctx, r.stop = context.WithCancelCause(context.Background())
	r.closeOnce = sync.OnceValue(r.close)
	r.metrics.init()
	if err := r.open(ctx); err != nil {
		r.stop(coreerr.ErrStopped)
		return nil, errors.Join(advise(err), r.closeStorage())
	}
	return r, nil
}

func (r *Replica) open(ctx context.Context) (err error) {
	if err := r.openStorage(ctx); err != nil {
		return err
	}
	if r.machine.Cluster().WasRemoved(r.ID()) {
		return state.ErrRemoved
	}
	if err := r.checkVersion(r.machine.Cluster()); err != nil {
		return err
	}
	if err := r.checkPeerPort(); err != nil {
		return err
	}
	o := r.options
	r.watches = watch.NewHub(r.store, r.machine.Revision())
	r.proposer.replica, r.reads.replica = r, r
	r.reads.advance(r.machine.Summary())
	r.node, err = consensus.New(consensus.Config{
		ID: r.ID(), Log: r.log, Host: host{r}, Heartbeat: o.Heartbeat, ElectionTimeout: o.ElectionTimeout, Logger: r.logger,
	})
	r.transport = peer.New(peer.Options{
		Cluster: r.ClusterID(), Self: r.ID(), URLs: o.PeerURLs, Version: o.Version, Dial: o.Dial, Secret: o.PeerSecret, Handler: host{r},
		Heartbeat: o.Heartbeat, ElectionTimeout: o.ElectionTimeout, Logger: r.logger,
	})
	context.AfterFunc(r.ctx, func() {
		r.proposer.abandonAll()
		r.reads.abandonAll()
		if r.node != nil && r.Err() != nil {
			r.node.Halt()
		}
	})
	r.Handle(methodOpenPeerURL, r.answerOpenPeerURL)
	r.Handle(methodRenew, r.answerRenew)
	r.Handle(methodTimeToLive, r.answerTimeToLive)
	r.Handle(methodCaughtUp, r.answerCaughtUp)
	r.Handle(methodStateHash, r.answerStateHash)
	r.Handle(methodAppliedIndex, r.answerAppliedIndex)
	r.Handle(methodDate, r.answerDate)
	r.loadHistoryAges()
	return err
}

// Observe adds an observer, before Start.
func (r *Replica) Observe(observer Observer) { r.observers = append(r.observers, observer) }

// Start has the member take part in its cluster, accepting peers on the given listeners.
func (r *Replica) Start(peerListeners ...net.Listener) {
	if len(r.machine.Cluster().Members) == 0 {
		for id, urls := range r.dir.Identity.Peers {
			r.transport.SetPeer(id, urls)
		}
	}
	r.followCluster(r.machine.Cluster())
	r.node.Start()
	for _, listener := range peerListeners {
		r.transport.Serve(listener)
	}
	terse.Signal(r.fold)
	for _, task := range []func(){
		r.keepTime, r.announce, r.keepDate, r.sampleHistoryAges,
		r.declareSQLPassword, r.watchOpenPeerPort,
		r.keepUpStorage, r.foldCommits, r.reclaimSpace, r.watchStoreDisk,
	} {
		r.spawn(task)
	}
}

// spawn runs a task that ends soon after r.ctx does, unless that has happened already.
func (r *Replica) spawn(task func()) (started bool) {
	r.taskGate.Lock()
	defer r.taskGate.Unlock()
	if started = r.ctx.Err() == nil; started {
		r.tasks.Go(task)
	}
	return started
}

// announce makes the member ready. Its own entry coming back proves that it has replayed all that
// it had applied before, so that not even a serializable read goes back in time.
func (r *Replica) announce() {
	o := r.options
	says := &command.Announce{Name: o.Name, ClientURLs: o.ClientURLs, SQLURLs: o.SQLURLs, Version: o.Version}
	for r.ctx.Err() == nil {
		_, err := r.Propose(r.ctx, command.Command{Op: says})
		if err == nil {
			r.adoptAlarm()
			r.pollClocks()
			close(r.ready)
			return
		}
		if errors.Is(err, coreerr.ErrTimeout) {
			r.logger.Warn("waiting for a quorum of the cluster")
		}
		sleep(r.ctx, o.Heartbeat)
	}
}

// keepTime drives all that happens on a heartbeat, or when the leader changes.
func (r *Replica) keepTime() {
	ticks := r.options.Clock.Ticks(r.ctx, r.options.Heartbeat)
	leadership := r.node.Leadership()
	for r.noteLeader(leadership); ; {
		select {
		case <-r.ctx.Done():
			return
		case <-ticks:
			r.node.Tick()
			r.transport.Tick()
		case <-leadership.Changed:
			leadership = r.node.Leadership()
			r.noteLeader(leadership)
		}
		r.proposer.review(leadership)
		r.reads.review(leadership)
	}
}

func (r *Replica) noteLeader(now *consensus.Leadership) {
	if now.Leader != 0 {
		r.metrics.leaderChanges.Add(1)
		r.logger.Info("the cluster has a leader", "leader", wire.HexID(now.Leader), "term", now.Term)
	}
}

// ID is this member's id.
func (r *Replica) ID() uint64 { return r.dir.Identity.Member }

// ClusterID is the cluster's id.
func (r *Replica) ClusterID() uint64 { return r.dir.Identity.Cluster }

// Incarnation counts this member's starts.
func (r *Replica) Incarnation() uint64 { return r.log.Incarnation() }

// State is the state machine, for reading. Call Barrier first for a linearizable read.
func (r *Replica) State() *state.Machine { return r.machine }

// Watches is where watchers subscribe.
func (r *Replica) Watches() *watch.Hub { return r.watches }

// Ready is closed once the member has caught up with its cluster, and may serve clients.
func (r *Replica) Ready() <-chan struct{} { return r.ready }

// IsReady reports whether Ready is closed.
func (r *Replica) IsReady() bool {
	select {
	case <-r.ready:
		return true
	default:
		return false
	}
}

// Done is closed when the member has stopped, by Close or by itself.
func (r *Replica) Done() <-chan struct{} { return r.ctx.Done() }

// Err returns why the member stopped by itself: a fault, or state.ErrRemoved. Otherwise it is nil.
func (r *Replica) Err() error {
	if err := context.Cause(r.ctx); !errors.Is(err, coreerr.ErrStopped) {
		return err
	}
	return nil
}

// RequestTimeout is how long a request waits for the cluster.
func (r *Replica) RequestTimeout() time.Duration { return 5*time.Second + 2*r.options.ElectionTimeout }

// fail stops the member. It may be called with any lock held.
func (r *Replica) fail(err error) { r.stop(advise(err)) }

// advise adds the remedy to an error that means lost data.
func advise(err error) error {
	if errors.Is(err, raftlog.ErrDamaged) || errors.Is(err, mvcc.ErrDamaged) || errors.Is(err, consensus.ErrLostEntries) {
		return fmt.Errorf("%w; %s", err, replaceAdvice)
	}
	return err
}

const replaceAdvice = `to replace this member, run "member remove" and "member add" on the others, ` +
	`then start it on an empty data directory with --initial-cluster-state existing`

// Close stops the member, and releases all that it holds. It does not hand over leadership.
func (r *Replica) Close() error { return r.closeOnce() }

// faultyCloseWait is how long Close waits for storage that has failed, and may never answer.
const faultyCloseWait = 5 * time.Second

func (r *Replica) close() error {
	r.taskGate.Lock()
	r.stop(coreerr.ErrStopped)
	r.taskGate.Unlock()
	closed := make(chan error, 1)
	go func() {
		r.transport.Close()
		err := r.node.Stop()
		r.tasks.Wait()
		if r.Err() == nil && err == nil {
			// Not needed for safety: it spares the next start the replay.
			ctx, cancel := context.WithTimeout(context.Background(), faultyCloseWait)
			defer cancel()
			_ = r.store.Flush(ctx.Done())
		}
		closed <- errors.Join(err, r.closeStorage())
	}()
	if r.Err() == nil {
		return <-closed
	}
	select {
	case err := <-closed:
		return err
	case <-time.After(faultyCloseWait):
		return errors.New("the failed storage did not close")
	}
}

// sleep reports whether it slept the whole time.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
