package featuretest

import (
	"archive/zip"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.etcd.io/bbolt"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate"
	"github.com/quoratedb/quorate/internal/backup"
	"github.com/quoratedb/quorate/internal/bootstrap"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/state"
)

var rewriteExample = flag.Bool("rewrite-example", false, "store the example anew; once a format is released, add a new example instead")

// storedExample holds a data directory and a snapshot file of the same data.
const storedExample = "testdata/format1.zip"

// exampleValues has a value of each SQL type, in the form that it is shown in.
var exampleValues = [][2]string{
	{"boolean", "true"}, {"smallint", "-2"}, {"integer", "4"}, {"bigint", "8000000000"}, {"real", "1.5"},
	{"double precision", "-2.25"}, {"numeric(20,3)", "12345678901234.560"}, {"text", "héllo"}, {"varchar(5)", "abc"},
	{"char(2)", "xy"}, {"name", "n"}, {"oid", "7"}, {"bytea", `\x00ff`}, {"date", "2026-02-28"}, {"time", "12:34:56.789"},
	{"timetz", "12:00:00+02"}, {"timestamp", "1999-12-31 23:59:59"}, {"timestamptz", "2026-01-01 00:00:00+00"},
	{"interval", "1 year 2 days 03:00:00"}, {"uuid", "00112233-4455-6677-8899-aabbccddeeff"}, {"json", `{"b":1,  "a":2}`},
	{"jsonb", `{"a": [1, null]}`}, {"inet", "10.0.0.1/8"}, {"cidr", "10.0.0.0/8"}, {"bit(3)", "101"}, {"varbit", "1100"},
	{"integer[]", "{{1,2},{3,NULL}}"}, {"text[]", `{a,"b c"}`},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startIn(t *testing.T, dir string) *quorate.Member {
	t.Helper()
	m, err := quorate.Start(quorate.Config{DataDir: dir, NoListeners: true, BcryptCost: 4, SQLHistoryRetention: 100 * 365 * 24 * time.Hour})
	check(t, err)
	t.Cleanup(func() { check(t, m.Close()) })
	return m
}

func unzip(t *testing.T, path string) (dir string) {
	t.Helper()
	archive := must(zip.OpenReader(path))
	defer archive.Close()
	dir = t.TempDir()
	check(t, os.CopyFS(dir, archive))
	return dir
}

// restore returns a data directory made from a snapshot file.
func restore(t *testing.T, snapshot string) string {
	t.Helper()
	check(t, backup.Verify(snapshot))
	file, restored := must(backup.Open(snapshot)), t.TempDir()
	defer file.Close()
	check(t, file.Restore(t.Context(), replica.Options{
		FS: vfs.Default, DataDir: restored, MemoryBytes: 16 << 20, Logger: slog.New(slog.DiscardHandler), Name: "default",
		Founding: bootstrap.Founding{Members: func(context.Context) ([]state.Member, error) {
			return []state.Member{{Name: "default", PeerURLs: []string{"http://localhost:2380"}}}, nil
		}},
	}))
	return restored
}

func TestStoredExampleOpens(t *testing.T) {
	if *rewriteExample {
		writeExample(t)
	}
	dir := unzip(t, storedExample)
	t.Run("data directory", func(t *testing.T) { checkExample(t, startIn(t, filepath.Join(dir, "data"))) })

	snapshot := filepath.Join(dir, "snapshot")
	t.Run("snapshot", func(t *testing.T) { checkExample(t, startIn(t, restore(t, snapshot))) })

	t.Run("a newer snapshot is refused", func(t *testing.T) {
		db := must(bbolt.Open(snapshot, 0, nil))
		check(t, cmp.Or(db.Update(func(tx *bbolt.Tx) error {
			return tx.Bucket([]byte("quorate")).Put([]byte("format"), []byte{7: 99})
		}), db.Close()))
		if _, err := backup.Open(snapshot); err == nil || !strings.Contains(err.Error(), "it has format 99") {
			t.Errorf("got %v", err)
		}
	})
}

func writeExample(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	m := startIn(t, filepath.Join(dir, "data"))
	client := m.Client()
	for _, value := range []string{"compacted", "old", "new"} {
		must(client.Put(ctx, "key", value))
	}
	must(client.Compact(ctx, 3))
	must(client.Put(ctx, "leased", "", clientv3.WithLease(must(client.Grant(ctx, 1e9)).ID)))

	var columns, values []string
	for i, example := range exampleValues {
		columns, values = append(columns, fmt.Sprintf("c%d %s", i, example[0])), append(values, "'"+example[1]+"'")
	}
	must(m.DB().ExecContext(ctx, fmt.Sprintf(`CREATE TABLE example (%s, id serial PRIMARY KEY);
		CREATE UNIQUE INDEX ON example (c7, c6); INSERT INTO example VALUES (%s)`, strings.Join(columns, ","), strings.Join(values, ","))))

	must(m.DB().ExecContext(ctx, `CREATE ROLE readers; CREATE USER ann PASSWORD 'word' CREATEDB IN ROLE readers;
		GRANT SELECT (id) ON example TO readers; ALTER ROLE postgres SET work_mem = '5MB'`))
	must(client.UserAdd(ctx, "root", "secret"))
	must(client.UserGrantRole(ctx, "root", "root"))
	must(client.AuthEnable(ctx))
	snapshot := must(client.SnapshotWithVersion(ctx)).Snapshot
	check(t, cmp.Or(os.WriteFile(filepath.Join(dir, "snapshot"), must(io.ReadAll(snapshot)), 0o600), snapshot.Close(), m.Close()))

	check(t, os.MkdirAll(filepath.Dir(storedExample), 0o755))
	file := must(os.Create(storedExample))
	archive := zip.NewWriter(file)
	check(t, cmp.Or(archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close()))
}

func checkExample(t *testing.T, m *quorate.Member) {
	client, ctx := m.Client(), t.Context()
	for revision, want := range map[int64]string{3: "old", 0: "new"} {
		if got := must(client.Get(ctx, "key", clientv3.WithRev(revision))).Kvs[0].Value; string(got) != want {
			t.Errorf("at revision %d the key is %q", revision, got)
		}
	}
	lease := clientv3.LeaseID(must(client.Get(ctx, "leased")).Kvs[0].Lease)
	if keys := must(client.TimeToLive(ctx, lease, clientv3.WithAttachedKeys())).Keys; len(keys) != 1 {
		t.Errorf("the lease has the keys %q", keys)
	}
	must(client.Authenticate(ctx, "root", "secret"))
	must(client.Authenticate(ctx, "ann", "word"))
	var kept bool
	check(t, m.DB().QueryRowContext(ctx, `SELECT rolcreatedb AND rolpassword LIKE 'SCRAM%' AND current_setting('work_mem') = '5MB'
		AND has_column_privilege('ann', 'example', 'id', 'SELECT') AND NOT has_table_privilege('ann', 'example', 'SELECT')
		AND (SELECT rolsuper FROM pg_roles WHERE rolname = 'root') FROM pg_authid WHERE rolname = 'ann'`).Scan(&kept))
	if !kept {
		t.Error("the roles are not as they were")
	}

	for i, example := range exampleValues {
		var same bool
		query := fmt.Sprintf("SELECT c%d::text = $1::text::%s::text FROM example WHERE c7 = 'héllo'", i, example[0])
		if err := m.DB().QueryRowContext(ctx, query, example[1]).Scan(&same); err != nil || !same {
			t.Errorf("the %s is not %s: %v", example[0], example[1], err)
		}
	}
	var id int
	if err := m.DB().QueryRowContext(ctx, "INSERT INTO example DEFAULT VALUES RETURNING id").Scan(&id); err != nil || id < 2 {
		t.Errorf("the sequence gave %d, %v", id, err)
	}
}
