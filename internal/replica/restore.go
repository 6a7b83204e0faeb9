package replica

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/consensus/raftlog"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/datadir"
	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/state"
)

// ErrHasData refuses to restore over a member's data.
var ErrHasData = errors.New("it holds a member's data; restore into a new directory")

// Restore makes the data directory of a founder whose first state is what fill loads. It uses the
// options for storage, Name and Founding. A member keeps its id if Founding gives it one.
func Restore(ctx context.Context, options Options, fill func(*state.Machine) error) (err error) {
	members, err := options.Founding.Members(ctx)
	if err != nil {
		return err
	}
	r := &Replica{options: options, logger: options.Logger}
	r.ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(coreerr.ErrStopped)
	if r.dir, err = datadir.Open(options.FS, options.DataDir, options.WALDir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.closeStorage()) }()
	if r.dir.Identity != nil {
		return fmt.Errorf("data directory %s: %w", options.DataDir, ErrHasData)
	}
	return r.dir.Restore(func() (datadir.Identity, error) {
		identity, founders := r.found(members)
		if err := r.openStore(identity.Member, 0); err != nil {
			return identity, err
		}
		if err := fill(r.machine); err != nil {
			return identity, err
		}
		if err := cmp.Or(disk.SyncDir(options.FS, r.dir.StoreDir), r.reconfigure(founders)); err != nil {
			return identity, err
		}
		// All founders take their state for entry 1. One that was restored from another backup, or
		// not at all, must not pass for one of them.
		sum, err := hashStore(ctx, r.store)
		identity.Cluster = idOf(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, identity.Cluster), sum))
		applied := r.machine.Summary()
		return identity, cmp.Or(err, raftlog.Create(r.logOptions(), raftlog.Position{Index: applied.Index, Term: applied.Term}))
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

// Scratch returns a directory for large temporary files, from which the next start removes any
// that are left, and how many bytes may still be written there.
func (r *Replica) Scratch() (dir string, room func() int64) {
	if r.options.FS != vfs.Default {
		return os.TempDir(), r.diskRoom
	}
	return r.dir.StoreDir, r.diskRoom
}
