// Package node is the process of one member, apart from any Raft group: who it is, its data
// directory, its memory, its connections to the other members, the calls that it serves for them, and its
// lifetime.
//
// The group and the services all run on a [Node]. They start their goroutines with [Node.Go], stop
// when [Node.Context] ends, and report a fault to [Node.Fail].
//
// Invariants:
//
//   - A node stops once, and the first reason stands.
//   - No task starts after the node has stopped, so Wait cannot miss one.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/consensus/raftlog"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/datadir"
	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/peer"
)

// Config describes a node. A field that has a flag means what the flag does.
type Config struct {
	FS               vfs.FS
	DataDir, WALDir  string
	DiskReserveBytes int64
	// SystemScratch puts temporary files in the system's directory for them, for an FS that is in memory.
	SystemScratch bool
	MemoryBytes   int64

	PeerURLs   []string
	PeerSecret string
	Dial       peer.Dialer
	// Version is the newest protocol version that the member knows.
	Version uint64

	Heartbeat, ElectionTimeout time.Duration
	Clock                      Clock
	Logger                     *slog.Logger
}

// Node is one member's process.
type Node struct {
	config  Config
	dir     *datadir.Dir
	space   *disk.Space
	scratch *disk.Scratch
	memory  *memory.Pool

	// These are set by Connect.
	incarnation uint64
	transport   *peer.Transport

	handlers registry
	ready    chan struct{}

	// ctx ends when the node stops. Its cause is the fault, or else coreerr.ErrStopped.
	ctx  context.Context
	stop context.CancelCauseFunc
	// tasksMu keeps Go from starting a task while Stop is called.
	tasksMu sync.Mutex
	tasks   sync.WaitGroup
}

// Open locks the data directory, creating it if need be. A new directory has no identity yet: see
// package bootstrap. The node also stops if parent ends.
func Open(parent context.Context, config Config) (*Node, error) {
	dir, err := datadir.Open(config.FS, config.DataDir, config.WALDir)
	if err != nil {
		return nil, err
	}
	n := &Node{config: config, dir: dir, memory: memory.NewPool(config.MemoryBytes), ready: make(chan struct{})}
	if err := n.openScratch(); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	n.handlers.node = n
	n.ctx, n.stop = context.WithCancelCause(parent)
	return n, nil
}

// ID is this member's id.
func (n *Node) ID() uint64 { return n.dir.Identity.Member }

// ClusterID is the cluster's id.
func (n *Node) ClusterID() uint64 { return n.dir.Identity.Cluster }

// Incarnation counts this member's starts.
func (n *Node) Incarnation() uint64 { return n.incarnation }

// Config returns what the node was opened with. It must not be changed.
func (n *Node) Config() *Config { return &n.config }

// Memory is the pool that clients' work and the caches share.
func (n *Node) Memory() *memory.Pool { return n.memory }

// Logger is the member's log.
func (n *Node) Logger() *slog.Logger { return n.config.Logger }

// Heartbeat is the interval of Raft's ticks, and of most retries.
func (n *Node) Heartbeat() time.Duration { return n.config.Heartbeat }

// ElectionTimeout is the unit of all waits for a member that has stopped answering.
func (n *Node) ElectionTimeout() time.Duration { return n.config.ElectionTimeout }

// RequestTimeout is how long a request waits for the cluster.
func (n *Node) RequestTimeout() time.Duration { return 5*time.Second + 2*n.config.ElectionTimeout }

// Ready is closed once the member has caught up with its cluster, and may serve clients.
func (n *Node) Ready() <-chan struct{} { return n.ready }

// SetReady closes Ready. It may be called only once.
func (n *Node) SetReady() { close(n.ready) }

// IsReady reports whether Ready is closed.
func (n *Node) IsReady() bool {
	select {
	case <-n.ready:
		return true
	default:
		return false
	}
}

// Context ends when the node stops.
func (n *Node) Context() context.Context { return n.ctx }

// Done is closed when the node stops, by Stop or by Fail.
func (n *Node) Done() <-chan struct{} { return n.ctx.Done() }

// Err returns what was passed to Fail. It is nil while the node runs, and after Stop.
func (n *Node) Err() error {
	if err := context.Cause(n.ctx); !errors.Is(err, coreerr.ErrStopped) {
		return err
	}
	return nil
}

// Go runs a task on a goroutine, unless the node has stopped. The task must end soon after Context does.
func (n *Node) Go(task func()) (started bool) {
	n.tasksMu.Lock()
	defer n.tasksMu.Unlock()
	if n.ctx.Err() != nil {
		return false
	}
	n.tasks.Go(task)
	return true
}

// Fail stops the node because it cannot go on. It may be called with any lock held.
func (n *Node) Fail(err error) { n.stop(WithAdvice(err)) }

// Stop ends Context. It does not wait.
func (n *Node) Stop() {
	n.tasksMu.Lock()
	defer n.tasksMu.Unlock()
	n.stop(coreerr.ErrStopped)
}

// Wait returns once all tasks have ended. Stop must have been called.
func (n *Node) Wait() { n.tasks.Wait() }

// Close unlocks the data directory, whose files must be closed by now.
func (n *Node) Close() error {
	n.Stop()
	return errors.Join(n.scratch.Clear(), n.dir.Close())
}

// ReplaceAdvice tells an operator what to do about a member that has lost data.
const ReplaceAdvice = `to replace this member, run "member remove" and "member add" on the others, ` +
	`then start it on an empty data directory with --initial-cluster-state existing`

// WithAdvice adds the remedy to an error that means lost data.
func WithAdvice(err error) error {
	if errors.Is(err, raftlog.ErrDamaged) || errors.Is(err, mvcc.ErrDamaged) || errors.Is(err, consensus.ErrLostEntries) {
		return fmt.Errorf("%w; %s", err, ReplaceAdvice)
	}
	return err
}
