package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// maxWaitMs is the longest that large work may hold up a small write.
const maxWaitMs = 250

var noStall = []target{
	atMost(longestWriteMs, maxWaitMs), atMost(failedWrites, 0), atMost(lostLeases, 0), atMost(elections, 0), shown(seconds),
}

var stalls = []workload{
	{name: "load-and-update", about: "small writes beside a load of 3 million rows and an UPDATE of 2,000", targets: noStall, run: loadAndUpdate},
	{name: "delete-range", about: "small writes beside a DeleteRange of 900 MB", peer: harness.Etcd, targets: noStall, run: deleteRange},
	{name: "large-row", about: "small writes beside the INSERT of a row of 60 MB", targets: noStall, run: insertLargeRow},
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// measureStalls is measure, beside a bystander that writes until the servers have done with the work.
// It puts a key and keeps a lease, or in PostgreSQL updates a row.
func (t *trial) measureStalls(work func() error) error {
	if err := t.AwaitIdle(idleness); err != nil {
		return err
	}
	if t.Cluster == nil {
		return t.Connected(func(ctx context.Context, conn *pgx.Conn) error {
			if _, err := conn.Exec(ctx, "CREATE TABLE bystander AS SELECT 0 AS n"); err != nil {
				return err
			}
			return t.beside(work, func(ctx context.Context) error {
				_, err := conn.Exec(ctx, "UPDATE bystander SET n = n + 1")
				return err
			})
		})
	}
	client, err := t.Cluster.Client()
	if err != nil {
		return err
	}
	release, err := harness.KeepLease(client)
	if err != nil {
		return err
	}
	termBefore, beforeErr := raftTerm(client)
	err = t.beside(work, harness.SmallPut(client))
	t.figures[lostLeases] = count(!release())
	termAfter, afterErr := raftTerm(client)
	t.figures[elections] = float64(termAfter - termBefore)
	return cmp.Or(err, beforeErr, afterErr)
}

func (t *trial) beside(work func() error, write func(context.Context) error) error {
	// The bystander keeps the servers from ever being idle, so it stays for a time after the work
	// instead: as long again, within these bounds.
	const minAftermath, maxAftermath = 2 * time.Second, 30 * time.Second
	stop := harness.Bystander(harness.Patience, write)
	err := t.profiled(func() error {
		start := time.Now()
		err := work()
		took := time.Since(start)
		t.figures[seconds] = took.Seconds()
		time.Sleep(min(max(took, minAftermath), maxAftermath))
		return err
	})
	waits, failure := stop()
	if failure != nil {
		log.Print(failure)
	}
	t.figures[failedWrites] = count(failure != nil)
	t.figures[longestWriteMs] = milliseconds(waits.Longest())
	t.figures[p99WriteMs] = milliseconds(waits.Percentile(99))
	return err
}

func count(happened bool) float64 {
	if happened {
		return 1
	}
	return 0
}

func raftTerm(client *clientv3.Client) (uint64, error) {
	resp, err := client.Get(context.Background(), "bystander")
	if err != nil {
		return 0, err
	}
	return resp.Header.RaftTerm, nil
}

func loadAndUpdate(t *trial) error {
	const bodyBytes, stride = 100, 1500
	updated := scaled(2000)
	if err := t.prepare("CREATE TABLE documents (id bigint PRIMARY KEY, owner int NOT NULL, body text)"); err != nil {
		return err
	}
	err := t.measureStalls(func() error {
		return inOrder(
			func() error { return t.copyDocuments(updated*stride, bodyBytes) },
			t.statements(fmt.Sprintf("UPDATE documents SET owner = -1 WHERE id %% %d = 0", stride)))
	})
	return cmp.Or(err,
		t.expect("SELECT count(*) FROM documents", updated*stride),
		t.expect("SELECT count(*) FROM documents WHERE owner = -1", updated))
}

func insertLargeRow(t *trial) error {
	body := string(randomText(rand.NewChaCha8([32]byte{}), scaled(60_000_000)))
	if err := t.prepare("CREATE TABLE documents (id int PRIMARY KEY, body text)"); err != nil {
		return err
	}
	return t.Connected(func(ctx context.Context, conn *pgx.Conn) error {
		err := t.measureStalls(func() error {
			_, err := conn.Exec(ctx, "INSERT INTO documents VALUES (1, $1)", body)
			return err
		})
		if err != nil {
			return err
		}
		var stored string
		err = conn.QueryRow(ctx, "SELECT body FROM documents").Scan(&stored)
		if err == nil && stored != body {
			err = errors.New("the row has changed")
		}
		return err
	})
}

const (
	keyPrefix  = "/data/"
	valueBytes = 4000
)

func key(i int) string { return fmt.Sprintf("%s%09d", keyPrefix, i) }

// putKeys stores so many keys, with values that do not compress.
func putKeys(client *clientv3.Client, keys int) error {
	const writers, keysPerTxn = 4, 100
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(writers)
	source := rand.NewChaCha8([32]byte{})
	value := make([]byte, valueBytes)
	for first := 0; first < keys && ctx.Err() == nil; first += keysPerTxn {
		var puts []clientv3.Op
		for i := first; i < min(first+keysPerTxn, keys); i++ {
			_, _ = source.Read(value) // It never fails.
			puts = append(puts, clientv3.OpPut(key(i), string(value)))
		}
		group.Go(func() error {
			_, err := client.Txn(ctx).Then(puts...).Commit()
			return err
		})
	}
	return group.Wait()
}

// expectKeys checks how many keys there are under keyPrefix.
func expectKeys(client *clientv3.Client, want int) error {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	resp, err := client.Get(ctx, keyPrefix, clientv3.WithPrefix(), clientv3.WithCountOnly())
	if err == nil && resp.Count != int64(want) {
		err = fmt.Errorf("there are %d keys, and not %d", resp.Count, want)
	}
	return err
}

func deleteRange(t *trial) error {
	keys := scaled(900_000_000 / valueBytes)
	client, err := t.Cluster.Client()
	if err != nil {
		return err
	}
	if err := putKeys(client, keys); err != nil {
		return err
	}
	err = t.measureStalls(func() error {
		resp, err := client.Delete(context.Background(), keyPrefix, clientv3.WithPrefix())
		if err == nil && resp.Deleted != int64(keys) {
			err = fmt.Errorf("it deleted %d keys of %d", resp.Deleted, keys)
		}
		return err
	})
	return cmp.Or(err, expectKeys(client, 0))
}
