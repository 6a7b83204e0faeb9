// Package quorate runs a member of a Quorate cluster inside a Go program.
//
// A member is a drop-in etcd and a PostgreSQL-compatible SQL database on one replicated store.
// As a library it never exits, takes signals, reads the environment, or touches the garbage
// collector's settings or any global registry.
package quorate

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"net"
	"path/filepath"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate/internal/admin"
	"github.com/quoratedb/quorate/internal/backup"
	"github.com/quoratedb/quorate/internal/bootstrap"
	"github.com/quoratedb/quorate/internal/config"
	"github.com/quoratedb/quorate/internal/etcdapi"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

// Config describes one member. The zero value is a durable one-member cluster on the default
// loopback ports.
type Config = config.Config

// TLS holds the certificates and rules of one kind of port.
type TLS = config.TLS

// Discovery finds the founding members in DNS or through another cluster.
type Discovery = config.Discovery

// ErrRemoved is what Err delivers when the member has been removed from its cluster.
var ErrRemoved = state.ErrRemoved

// Member is a running member.
type Member struct {
	config    Config
	listeners *config.Listeners
	replica   *replica.Replica
	etcd      *etcdapi.Server
	sql       *sqlAPI

	ready     chan struct{}
	err       chan error
	served    chan struct{}
	closeOnce func() error
}

// Start validates the configuration, binds the listeners, and founds, joins or reopens a cluster.
// It does not wait for a quorum: see Ready. A start that fails has released all that it took.
func Start(cfg Config) (*Member, error) { return StartContext(context.Background(), cfg) }

// StartContext is Start with a way to give up while it looks for its cluster. The context has no
// effect on the member that it returns.
func StartContext(ctx context.Context, cfg Config) (*Member, error) {
	cfg, err := cfg.Resolve()
	if err != nil {
		return nil, err
	}
	m := &Member{config: cfg, ready: make(chan struct{}), err: make(chan error, 1), served: make(chan struct{})}
	if m.listeners, err = m.config.Listen(); err != nil {
		return nil, err
	}
	m.sql = newSQLAPI(&m.config, m.listeners.SQL)
	options := m.replicaOptions()
	if err = backup.Adopt(ctx, options); err == nil {
		m.replica, err = replica.Open(ctx, options)
	}
	if err != nil {
		m.sql.close()
		m.listeners.Close()
		return nil, err
	}
	m.logIdentity()
	m.sql.attach(&m.config, m.replica)
	adminServer := admin.New(m.replica, m.listeners.Descriptors)
	adminServer.Register(m.sql.engine.Collectors()...)
	if m.etcd, err = etcdapi.Serve(&m.config, m.listeners, m.replica, adminServer); err != nil {
		m.sql.close()
		m.listeners.Close()
		return nil, errors.Join(err, m.replica.Close())
	}
	m.replica.Start(m.peerListeners()...)
	m.closeOnce = sync.OnceValue(m.close)
	go m.serve()
	return m, nil
}

func (m *Member) logIdentity() {
	directory := "none, in memory"
	if !m.config.InMemory {
		directory, _ = filepath.Abs(m.config.DataDir) // It fails only without a working directory.
	}
	m.config.Logger.Info("starting the member", "name", m.config.Name, "data-dir", directory,
		"member-id", wire.HexID(m.replica.Node.ID()), "cluster-id", wire.HexID(m.replica.Node.ClusterID()),
		"cluster-protocol", m.replica.Group.State().Cluster().VersionInUse())
}

// The size of one file of the Raft log. In memory, a few of them are all that there is to keep.
const (
	segmentBytes         = 32 << 20
	inMemorySegmentBytes = 1 << 20
)

func (m *Member) replicaOptions() replica.Options {
	c := &m.config
	o := replica.Options{
		FS: vfs.Default, DataDir: c.DataDir, WALDir: c.WALDir, SegmentBytes: segmentBytes,
		Dial: m.listeners.DialPeer, Clock: node.SystemClock{}, Logger: c.Logger,

		Name: c.Name, PeerURLs: c.AdvertisePeerURLs, ClientURLs: c.AdvertiseClientURLs, SQLURLs: c.AdvertiseSQLURLs,
		Founding:        bootstrap.Founding{Members: m.initialMembers, Token: c.InitialClusterToken, Join: c.JoinExisting, SameURLs: c.SameURLs},
		ForceNewCluster: c.ForceNewCluster, SkipReconfigCheck: c.SkipReconfigCheck, MaxLearners: max(c.MaxLearners, 0),

		PeerSecret: c.PeerSecret, OpenPeerURL: m.listeners.OpenPeerURL, HasSQLPassword: c.SQLPassword != "",

		Heartbeat: c.HeartbeatInterval, ElectionTimeout: c.ElectionTimeout,
		SnapshotCount: c.SnapshotCount, CatchUpEntries: c.SnapshotCatchUpEntries, MaxWALs: c.MaxWALs, MaxSnapshots: c.MaxSnapshots,
		MemoryBytes: c.MemoryBudget, QuotaBytes: c.QuotaBytes, DiskReserveBytes: max(c.DiskReserve, 0),
		StoreFiles: m.listeners.Descriptors.StoreFiles,

		AutoCompactionPeriod: c.AutoCompactionPeriod, AutoCompactionRevisions: c.AutoCompactionRevisions,
		TableHistory: c.SQLHistoryRetention, StateCheckInterval: c.CorruptCheckInterval,
	}
	if c.InMemory {
		o.FS = vfs.NewMem()
		o.DataDir = "data"
		o.WALDir = ""
		o.SystemScratch = true
		o.SegmentBytes = inMemorySegmentBytes
	}
	return o
}

func (m *Member) initialMembers(ctx context.Context) ([]state.Member, error) {
	initial, err := m.config.InitialMembers(ctx)
	members := make([]state.Member, len(initial))
	for i, member := range initial {
		members[i] = state.Member{Name: member.Name, PeerURLs: member.PeerURLs}
	}
	return members, err
}

func (m *Member) peerListeners() (listeners []net.Listener) {
	for _, l := range m.listeners.Peer {
		if l.TLS != nil {
			listeners = append(listeners, tls.NewListener(l, l.TLS))
		} else {
			listeners = append(listeners, l)
		}
	}
	return listeners
}

// serve opens the APIs to clients once the replica is ready, and closes them when it stops.
func (m *Member) serve() {
	defer close(m.served)
	defer close(m.err)
	select {
	case <-m.replica.Node.Ready():
		m.sql.server.SetReady(m.sql.engine)
		close(m.ready)
	case <-m.replica.Node.Done():
	}
	<-m.replica.Node.Done()
	m.etcd.Close()
	m.sql.close()
	if err := m.replica.Node.Err(); err != nil {
		m.err <- err
	}
}

// Config returns the member's configuration, with its defaults and the ports that it really has.
func (m *Member) Config() Config { return m.config }

// Client returns an etcd client that reaches this member without a socket, and acts as root. Its
// calls wait for Ready. It belongs to the member, which closes it.
func (m *Member) Client() *clientv3.Client { return m.etcd.Client() }

// DB returns a pool of SQL connections that reach this member without a socket, as the user
// postgres. They wait for Ready. It belongs to the member, which closes it. The driver is pgx, which
// looks at the PG* variables when it connects: all are overridden, but PGSERVICE must be unset or valid.
func (m *Member) DB() *sql.DB { return m.sql.db }

// Ready is closed once the member has caught up with a quorum of its cluster and serves clients.
func (m *Member) Ready() <-chan struct{} { return m.ready }

// Err delivers the reason if the member stops by itself, and is closed once it has stopped for any
// reason. Close must still be called.
func (m *Member) Err() <-chan error { return m.err }

// Close transfers leadership, lets the requests under way finish, and releases everything.
func (m *Member) Close() error { return m.closeOnce() }

func (m *Member) close() error {
	if err := m.replica.Control.StepDown(context.Background()); err != nil && !errors.Is(err, context.Canceled) {
		m.config.Logger.Warn("could not transfer leadership", "error", err)
	}
	m.etcd.Close()
	m.sql.close()
	err := m.replica.Close()
	<-m.served
	m.listeners.Close()
	return err
}
