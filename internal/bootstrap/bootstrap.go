// Package bootstrap opens a member's storage, and creates it at the member's first start.
//
// A new member either founds a cluster or joins one. The founders, which --initial-cluster lists,
// each compute the same ids and the same first state, which counts as entry 1 of the log. A member
// that joins asks a running one for its id, and starts empty. No log holds entry 1, so the leader
// sends it a snapshot. A restore from a backup founds a cluster whose first state is the backup's.
//
// Invariant: a member that has taken part in a cluster is not given empty storage under its old id,
// if any member that knows of it can be reached.
package bootstrap

import (
	"context"
	"errors"
	"fmt"

	"github.com/quoratedb/quorate/internal/consensus/raftlog"
	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/setting"
	"github.com/quoratedb/quorate/internal/state"
)

// Config says how to open or create the storage.
type Config struct {
	// Name is this member's, among those of Founding.
	Name            string
	Founding        Founding
	ForceNewCluster bool
	// SegmentBytes is the size of one file of the log, and MemoryBytes the member's whole budget.
	SegmentBytes, MemoryBytes int64
	// StoreFiles is the store's share of the descriptors.
	StoreFiles int
}

// bootstrapper holds the storage while it is being opened.
type bootstrapper struct {
	config  Config
	node    *node.Node
	storage group.Storage
}

// Open opens the storage in a node's directory. If that is new, it founds or joins a cluster first.
func Open(ctx context.Context, n *node.Node, config Config) (*group.Storage, error) {
	b := &bootstrapper{config: config, node: n}
	if err := b.open(ctx); err != nil {
		n.Stop()
		return nil, errors.Join(err, b.storage.Close())
	}
	return &b.storage, nil
}

func (b *bootstrapper) open(ctx context.Context) (err error) {
	dir := b.node.Dir()
	if dir.HalfRestored {
		return setting.Wrong(fmt.Errorf("data directory %s: a restore into it did not finish; run the restore again", b.node.Config().DataDir))
	}
	if dir.Identity == nil {
		if err := b.create(ctx); err != nil {
			return err
		}
	}
	if !raftlog.Exists(b.logOptions()) {
		return setting.Wrong(fmt.Errorf("the data directory has data, but %s holds no log; check --wal-dir", dir.LogDir))
	}
	if b.storage.Log, err = raftlog.Open(b.logOptions()); err != nil {
		return err
	}
	if b.storage.Store == nil {
		if err := b.openStore(b.node.ID(), b.storage.Log.Snapshot()); err != nil {
			return err
		}
	}
	switch {
	case b.config.ForceNewCluster:
		return b.forceNewCluster()
	case b.foundedByMistake(ctx):
		return b.recreate(ctx)
	}
	return nil
}

func (b *bootstrapper) logOptions() raftlog.Options {
	return raftlog.Options{
		FS: b.node.Config().FS, Dir: b.node.Dir().LogDir, Logger: b.node.Logger(),
		SegmentBytes: b.config.SegmentBytes, CacheBytes: int(min(b.config.MemoryBytes/16, 32<<20)),
	}
}

func (b *bootstrapper) openStore(member, snapshot uint64) (err error) {
	s := &b.storage
	s.StoreDisk = disk.NewMonitor(b.node.Config().FS)
	options := mvcc.Options{FS: s.StoreDisk, Dir: b.node.Dir().StoreDir, MemoryBytes: b.config.MemoryBytes, Logger: b.node.Logger(), Fault: b.node.Fail}
	options.MaxFiles = b.config.StoreFiles
	options.MayCompact = b.node.Space().MayCompact
	if s.Store, err = mvcc.Open(options, snapshot); err != nil {
		return err
	}
	b.node.Memory().AttachCaches(s.Store.LimitCaches)
	s.Machine, err = state.Open(s.Store, member)
	return err
}

// create gives a new directory its identity, its store and its log.
func (b *bootstrapper) create(ctx context.Context) error {
	identity, founders, err := b.identify(ctx)
	if err != nil {
		return err
	}
	return b.node.Dir().Make(identity, func() error {
		if err := b.openStore(identity.Member, 0); err != nil {
			return err
		}
		if err := disk.SyncDir(b.node.Config().FS, b.node.Dir().StoreDir); err != nil {
			return err
		}
		if founders != nil {
			if err := b.setMembers(founders); err != nil {
				return err
			}
		}
		return b.createLog()
	})
}

// createLog makes an empty log that starts where the store ends.
func (b *bootstrapper) createLog() error {
	applied := b.storage.Machine.Summary()
	return raftlog.Create(b.logOptions(), raftlog.Position{Index: applied.Index, Term: applied.Term})
}

// recreate starts again in the directory of an idle founder.
func (b *bootstrapper) recreate(ctx context.Context) error {
	b.node.Logger().Info("this member never took part as a founder, and joins instead")
	err := b.storage.Close()
	b.storage = group.Storage{}
	if err == nil {
		err = b.create(ctx)
	}
	if err == nil {
		b.storage.Log, err = raftlog.Open(b.logOptions())
	}
	return err
}

// setMembers changes the members outside the log, durably.
func (b *bootstrapper) setMembers(cluster *state.Cluster) error {
	if err := b.storage.Machine.Reconfigure(cluster); err != nil {
		return err
	}
	return b.storage.Flush(b.node)
}

// forceNewCluster applies the whole log, since any entry of it may have been acknowledged, and then
// drops every other member.
func (b *bootstrapper) forceNewCluster() error {
	const stepBytes = 8 << 20
	log, machine := b.storage.Log, b.storage.Machine
	for last := log.Last().Index; machine.Summary().Index < last; {
		entries, err := log.Entries(machine.Summary().Index+1, last+1, stepBytes)
		if err != nil {
			return err
		}
		if err := machine.Apply(entries, func(*state.Effects) {}); err != nil {
			return err
		}
	}
	cluster := machine.Cluster()
	self, ok := cluster.Member(b.node.ID())
	if !ok {
		return setting.Wrong(errors.New("--force-new-cluster: this member has not yet received the cluster's data"))
	}
	for _, member := range cluster.Members {
		if member.ID != self.ID {
			cluster = cluster.Without(member.ID)
		}
	}
	self.Learner = false
	self.PeerURLs = b.node.Config().PeerURLs
	b.node.Logger().Warn("forcing a new cluster of this member alone")
	return b.setMembers(cluster.With(self))
}

// isIdleFounder reports whether this member made its directory as a founder of an empty cluster, and
// has never since voted or taken an entry. Then the directory holds nothing that anyone relies on.
func isIdleFounder(s *group.Storage) bool {
	return s.Log.Last().Index == 1 && s.Log.HardState().Vote == 0 && s.Machine.Revision() == mvcc.FirstRevision
}

// ExplainRemoval returns the error for a member that its peers refuse as removed. An idle founder
// has most likely been started in place of a removed member, with that one's settings.
func ExplainRemoval(s *group.Storage) error {
	if isIdleFounder(s) {
		return errClusterIsRunning
	}
	return state.ErrRemoved
}
