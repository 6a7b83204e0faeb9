package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate/internal/backup"
	"github.com/quoratedb/quorate/internal/bootstrap"
	"github.com/quoratedb/quorate/internal/config"
	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/state"
)

func runBackup(args []string) int {
	t := newTool("backup FILE [FLAGS]", "Saves a snapshot of keys, users and tables from Quorate or etcd, and verifies it.")
	cluster := t.connectionFlags()
	allowStale := t.Bool("allow-stale", false, "take what a member has, even if it cannot show that this is current")
	return t.run(args, 1, func(ctx context.Context) error {
		client, current, err := connectToCurrent(ctx, cluster, *allowStale)
		if err != nil {
			return err
		}
		defer client.Close()
		// An earlier backup of the same name stays until this one has proved good.
		path := t.Arg(0)
		partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".part")
		if err != nil {
			return err
		}
		defer os.Remove(partial.Name())
		if err := cmp.Or(download(ctx, client, partial), partial.Sync(), partial.Close()); err != nil {
			return err
		}
		file, err := openSnapshot(partial.Name(), false)
		if err != nil {
			return err
		}
		summary := summarize(file)
		file.Close()
		// One URL may stand for several members, as behind a load balancer.
		if file.Revision < current && !*allowStale {
			return fmt.Errorf("the snapshot has revision %d, and the cluster had reached %d; nothing was saved", file.Revision, current)
		}
		if err := cmp.Or(os.Rename(partial.Name(), path), disk.SyncDir(vfs.Default, filepath.Dir(path))); err != nil {
			return err
		}
		fmt.Printf("Saved %s in %s.\n", summary, path)
		return nil
	})
}

// connectToCurrent returns a client of one member that has applied all that was committed before the
// call, and the revision that this comes to. If no member can show that, a stale one may do.
func connectToCurrent(ctx context.Context, cluster *connection, allowStale bool) (*clientv3.Client, mvcc.Revision, error) {
	var failures error
	var stale *clientv3.Client
	for _, url := range cluster.urls() {
		client, err := cluster.connect(ctx, url)
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		readCtx, cancel := context.WithTimeout(ctx, cluster.timeout)
		read, err := pb.NewKVClient(client.ActiveConnection()).Range(readCtx, &pb.RangeRequest{Key: []byte{0}, CountOnly: true})
		cancel()
		if err == nil {
			return client, mvcc.Revision(read.Header.Revision), nil
		}
		failures = errors.Join(failures, fmt.Errorf("%s cannot show that it is current: %w", url, err))
		if stale == nil {
			stale = client // It ends with ctx, if it is not used.
		} else {
			client.Close()
		}
	}
	switch {
	case stale == nil:
		return nil, 0, failures
	case !allowStale:
		return nil, 0, fmt.Errorf("%w\nNothing was saved. If the quorum is lost, --allow-stale saves what a member has", failures)
	}
	fmt.Fprintln(os.Stderr, "quorate: the backup may be stale:", failures)
	return stale, 0, nil
}

func download(ctx context.Context, client *clientv3.Client, w io.Writer) error {
	stream, err := clientv3.RetryMaintenanceClient(client, client.ActiveConnection()).Snapshot(ctx, &pb.SnapshotRequest{})
	if err != nil {
		return err
	}
	progress := newProgressLine("saving")
	received := 0.0
	defer progress.Clear()
	for progress.Show(0); ; {
		piece, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			_, err = w.Write(piece.Blob)
		}
		if err != nil {
			return err
		}
		received += float64(len(piece.Blob))
		progress.Show(received / (received + float64(piece.RemainingBytes)))
	}
}

// openSnapshot may let a file without a checksum pass, but never a wrong one.
func openSnapshot(path string, allowBare bool) (*backup.File, error) {
	if err := backup.Verify(path); err != nil && (!allowBare || !errors.Is(err, backup.ErrNoChecksum)) {
		return nil, err
	}
	return backup.Open(path)
}

func summarize(file *backup.File) string {
	tables := "no tables"
	if file.HasTables() {
		tables = "its tables"
	}
	return fmt.Sprintf("revision %d (leases: %d, users: %d) with %s", file.Revision, len(file.Leases), len(file.Auth.Users), tables)
}

func runRestore(args []string) int {
	t := newTool("restore FILE --data-dir DIR [FLAGS]",
		"Makes one member's data directory from a snapshot of Quorate, or of etcd 3.4 to 3.7.\nRestore every member of the new cluster from the same file.")
	cfg := config.Config{Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))}
	t.StringVar(&cfg.DataDir, "data-dir", "", "the `directory` to make (default NAME.etcd)")
	t.StringVar(&cfg.WALDir, "wal-dir", "", "the `directory` for the Raft log, if not in the data directory")
	t.StringVar(&cfg.Name, "name", "default", "the member's `name`")
	t.StringVar(&cfg.InitialCluster, "initial-cluster", "", "the new cluster's `members`, as NAME=URL,... (default this one alone)")
	t.StringVar(&cfg.InitialClusterToken, "initial-cluster-token", "etcd-cluster", "the new cluster's `token`")
	peerURLs := t.String("initial-advertise-peer-urls", "http://localhost:2380", "the member's peer `URLs`")
	bare := t.Bool("skip-hash-check", false, "take a database that was copied from a data directory, and has no checksum")
	bump := t.Uint64("bump-revision", 0, "raise the revision by this `much`, so that clients never see it go back")
	compacted := t.Bool("mark-compacted", false, "give up the history, so that watchers start afresh; goes with --bump-revision")
	return t.run(args, 1, func(ctx context.Context) (err error) {
		if (*bump > 0) != *compacted || *bump > math.MaxInt64/2 {
			return usageError{errors.New("--bump-revision, up to 2^62, and --mark-compacted must be given together")}
		}
		cfg.AdvertisePeerURLs = strings.Split(*peerURLs, ",")
		if cfg, err = cfg.Resolve(); err != nil {
			return usageError{err}
		}
		file, err := openSnapshot(t.Arg(0), *bare)
		if err != nil {
			return err
		}
		defer file.Close()
		if *compacted {
			file.Revision += mvcc.Revision(*bump)
			file.Horizon = file.Revision
		}
		progress := newProgressLine("restoring")
		file.Progress = progress.Show
		err = file.Restore(ctx, restoreOptions(cfg))
		progress.Clear()
		if err == nil {
			fmt.Printf("Restored %s into %s.\n", summarize(file), cfg.DataDir)
		}
		return err
	})
}

func restoreOptions(cfg config.Config) replica.Options {
	return replica.Options{
		FS: vfs.Default, DataDir: cfg.DataDir, WALDir: cfg.WALDir, MemoryBytes: cfg.MemoryBudget, Logger: cfg.Logger, Name: cfg.Name,
		Founding: bootstrap.Founding{Token: cfg.InitialClusterToken, Members: func(ctx context.Context) (members []state.Member, _ error) {
			initial, err := cfg.InitialMembers(ctx)
			for _, m := range initial {
				members = append(members, state.Member{Name: m.Name, PeerURLs: m.PeerURLs})
			}
			return members, err
		}},
	}
}
