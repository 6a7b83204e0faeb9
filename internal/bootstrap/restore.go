package bootstrap

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/datadir"
	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/membership"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/state"
)

// ErrHasData refuses to restore over a member's data.
var ErrHasData = errors.New("it holds a member's data; restore into a new directory")

// Restore makes a node's directory that of a founder whose first state is what fill loads, and leaves
// the storage closed. Those of the founding members that have an id keep it.
func Restore(ctx context.Context, n *node.Node, config Config, members []state.Member, fill func(*state.Machine) error) (err error) {
	if n.Dir().Identity != nil {
		return fmt.Errorf("data directory %s: %w", n.Config().DataDir, ErrHasData)
	}
	b := &bootstrapper{config: config, node: n}
	defer func() { err = errors.Join(err, b.storage.Close()) }()
	return n.Dir().Restore(func() (datadir.Identity, error) {
		identity, founders := b.newCluster(members)
		// The store will be in this release's format from the start.
		founders.Version = command.Version
		if err := b.openStore(identity.Member, 0); err != nil {
			return identity, err
		}
		if err := fill(b.storage.Machine); err != nil {
			return identity, err
		}
		if err := cmp.Or(disk.SyncDir(n.Config().FS, n.Dir().StoreDir), b.setMembers(founders)); err != nil {
			return identity, err
		}
		// Raft assumes that all founders have the same entry 1, and never compares it. So mix the state's
		// hash into the cluster id. A member that was restored from another backup, or not at all, is
		// then refused by the others.
		sum, err := hashStore(ctx, b.storage.Store)
		identity.Cluster = membership.HashID(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, identity.Cluster), sum))
		return identity, cmp.Or(err, b.createLog())
	})
}

func hashStore(ctx context.Context, store *mvcc.Store) (uint32, error) {
	view, err := store.View()
	if err != nil {
		return 0, err
	}
	defer view.Release()
	return state.Hash(view, ctx.Err)
}
