package replica

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/bootstrap"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/maintenance"
	"github.com/quoratedb/quorate/internal/membership"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
)

const defaultStateCheckBytes = 64 << 20

// Options configures a Replica. Those that have a flag mean what it does.
type Options struct {
	FS              vfs.FS
	DataDir, WALDir string
	// SystemScratch is that of node.Config.
	SystemScratch bool
	Dial          peer.Dialer
	Clock         node.Clock
	Logger        *slog.Logger

	Name                          string
	PeerURLs, ClientURLs, SQLURLs []string
	Founding                      bootstrap.Founding
	ForceNewCluster               bool
	SkipReconfigCheck             bool
	MaxLearners                   int

	PeerSecret string
	// OpenPeerURL is a peer port beyond loopback that asks for no certificate and no secret, if there is one.
	OpenPeerURL string
	// HasSQLPassword is set if the member is configured with a password for postgres.
	HasSQLPassword bool

	Heartbeat, ElectionTimeout time.Duration

	// SegmentBytes is the size of one file of the log. A negative MaxWALs or MaxSnapshots is no bound.
	SegmentBytes                                         int64
	SnapshotCount, CatchUpEntries, MaxWALs, MaxSnapshots int
	MemoryBytes, QuotaBytes, DiskReserveBytes            int64
	// StoreFiles is the store's share of the descriptors.
	StoreFiles int

	AutoCompactionPeriod    time.Duration
	AutoCompactionRevisions int64
	TableHistory            time.Duration
	StateCheckInterval      time.Duration
	// StateCheckBytes is how much each comparison covers beside what has changed, or 0 for the default.
	StateCheckBytes uint64
	// LoadFromBytes is the size above which a commit to tables is sent as a load, or 0 for the default.
	LoadFromBytes int

	// Version is command.Version, unless a test plays another release.
	Version uint64
}

func (o *Options) node() node.Config {
	return node.Config{
		FS: o.FS, DataDir: o.DataDir, WALDir: o.WALDir, DiskReserveBytes: o.DiskReserveBytes, SystemScratch: o.SystemScratch, MemoryBytes: o.MemoryBytes,
		PeerURLs: o.PeerURLs, PeerSecret: o.PeerSecret, Dial: o.Dial, Version: cmp.Or(o.Version, command.Version),
		Heartbeat: o.Heartbeat, ElectionTimeout: o.ElectionTimeout, Clock: o.Clock, Logger: o.Logger,
	}
}

func (o *Options) bootstrap() bootstrap.Config {
	return bootstrap.Config{
		Name: o.Name, Founding: o.Founding, ForceNewCluster: o.ForceNewCluster, SegmentBytes: o.SegmentBytes, MemoryBytes: o.MemoryBytes,
		StoreFiles: o.StoreFiles,
	}
}

func (o *Options) membership() membership.Config {
	return membership.Config{
		Name: o.Name, ClientURLs: o.ClientURLs, SQLURLs: o.SQLURLs, MaxLearners: o.MaxLearners, SkipReconfigCheck: o.SkipReconfigCheck,
	}
}

func (o *Options) retention() maintenance.Retention {
	return maintenance.Retention{KeyPeriod: o.AutoCompactionPeriod, KeyRevisions: o.AutoCompactionRevisions, TablePeriod: o.TableHistory}
}

func (o *Options) logLimits() maintenance.LogLimits {
	return maintenance.LogLimits{
		SnapshotCount: o.SnapshotCount, CatchUpEntries: o.CatchUpEntries, MaxSegments: o.MaxWALs, SegmentBytes: o.SegmentBytes,
	}
}
