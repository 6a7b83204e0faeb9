package etcdtools

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

func connectSQL(t *testing.T, m *harness.Member) *pgx.Conn {
	t.Helper()
	conn := harness.Must(pgx.Connect(t.Context(), m.SQLURL))(t)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func count(t *testing.T, conn *pgx.Conn, query string) (n int64) {
	t.Helper()
	harness.Check(t, conn.QueryRow(t.Context(), query).Scan(&n))
	return n
}

func TestBackupUnderLoadIsOneRevision(t *testing.T) {
	c := start(t, 3)
	conn := connectSQL(t, c.Members[0])
	harness.Must(conn.Exec(t.Context(), `
		CREATE TABLE dropped (n int); INSERT INTO dropped VALUES (1); DROP TABLE dropped;
		CREATE TABLE accounts (id int PRIMARY KEY, balance int); INSERT INTO accounts VALUES (1, 0), (2, 0);
		CREATE TABLE transfers (id serial PRIMARY KEY, note text); CREATE INDEX ON transfers (note);
		CREATE ROLE auditors; CREATE USER ann PASSWORD 'word' IN ROLE auditors; GRANT SELECT ON transfers TO auditors`))(t)
	client := harness.Must(c.Client())(t)
	base := harness.Must(client.Get(t.Context(), "k"))(t).Header.Revision

	l := startLoad(t, client)
	done := make(chan struct{})
	var transfers sync.WaitGroup
	transfers.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
			}
			if _, err := conn.Exec(t.Context(), `UPDATE accounts SET balance = balance - 1 WHERE id = 1;
				INSERT INTO transfers (note) VALUES ('x'); UPDATE accounts SET balance = balance + 1 WHERE id = 2`); err != nil {
				t.Error(err)
				return
			}
		}
	})
	l.await(1000)
	snapshot := filepath.Join(t.TempDir(), "backup")
	var revision int64
	saved, err := run(quorate(t, "backup", snapshot, "--timeout=60s", "--endpoints="+c.Members[1].ClientURL), "")
	close(done)
	transfers.Wait()
	l.stop()
	harness.Check(t, err)
	harness.Must(fmt.Sscanf(saved, "Saved revision %d", &revision))(t)
	wantText(t, harness.Must(harness.Run(harness.Must(harness.Etcdutl())(t), "snapshot", "status", snapshot))(t), fmt.Sprintf(", %d, ", revision))

	for _, tool := range []harness.Kind{harness.Quorate, harness.Etcd} {
		harness.Check(t, c.Restore(snapshot, tool))
		keys := harness.Must(harness.Must(c.Client(c.Members[2]))(t).Get(t.Context(), "load/", clientv3.WithPrefix(), clientv3.WithCountOnly()))(t)
		conn := connectSQL(t, c.Members[2])
		rows := count(t, conn, "SELECT count(*) FROM transfers WHERE note = 'x'")
		ann := harness.Must(pgx.Connect(t.Context(), conn.Config().ConnString()+"?user=ann&password=word"))(t)
		_, denial := ann.Exec(t.Context(), "SELECT FROM accounts")
		if seen := count(t, ann, "SELECT count(*) FROM transfers"); seen != rows || denial == nil {
			t.Errorf("the restored user sees %d of %d transfers, and on the accounts gets %v", seen, rows, denial)
		}
		harness.Check(t, ann.Close(t.Context()))
		// Each key and each transfer took one revision, so none can be missing or extra.
		if keys.Header.Revision != revision || base+keys.Count+rows != revision || rows == 0 {
			t.Errorf("by %s: revision %d has %d keys and %d transfers after revision %d", tool, keys.Header.Revision, keys.Count, rows, base)
		}
		if sum, moved := count(t, conn, "SELECT sum(balance) FROM accounts"), count(t, conn, "SELECT max(balance) FROM accounts"); sum != 0 || moved != rows {
			t.Errorf("by %s: after %d transfers, %d has moved and the sum is %d", tool, rows, moved, sum)
		}
		if next := count(t, conn, "INSERT INTO transfers DEFAULT VALUES RETURNING id"); next <= rows {
			t.Errorf("by %s: the sequence went back to %d", tool, next)
		}
	}

	// SQL took the last revision. etcd must not use it again, and carries the tables back.
	revision = harness.Must(harness.Must(c.Client())(t).Get(t.Context(), "k"))(t).Header.Revision
	etcd := harness.New(t, harness.Options{Kind: harness.Etcd, Args: quick})
	harness.Check(t, etcd.Restore(harness.Must(c.Backup(c.Members[0]))(t), harness.Etcd))
	if put := harness.Must(harness.Must(etcd.Client())(t).Put(t.Context(), "k", "v"))(t); put.Header.Revision != revision+1 {
		t.Errorf("in etcd, revision %d follows %d", put.Header.Revision, revision)
	}
	harness.Check(t, c.Restore(harness.Must(etcd.Backup(etcd.Members[0]))(t), harness.Quorate, "--bump-revision=1000", "--mark-compacted"))
	count(t, connectSQL(t, c.Members[0]), "SELECT max(id) FROM transfers")
	wantText(t, ctl(t, c.Members[0], "get", "k", "-w=json"), fmt.Sprintf(`"revision":%d`, revision+1001), `"value":"dg=="`)
	wantError(t, failure(run(ctlCommand(t, c.Members[0], "get", "k", fmt.Sprint("--rev=", revision+1)), "")), "compacted")
}

func TestBadRestoresAreRefused(t *testing.T) {
	c := start(t, 1)
	m, client := c.Members[0], harness.Must(c.Client())(t)
	for range 30 {
		value := make([]byte, 1<<20)
		rand.Read(value)
		harness.Must(client.Put(t.Context(), rand.Text(), string(value)))(t)
	}
	snapshot := harness.Must(c.Backup(m))(t)
	good := harness.Must(os.ReadFile(snapshot))(t)
	altered := []byte(string(good))
	altered[len(altered)/2]++

	for _, test := range []struct {
		content    []byte
		flag, want string
	}{
		{good[:len(good)/2+1], "--name=x", "does not end in a checksum"},
		{good[:len(good)-4096], "--name=x", "checksum is wrong"},
		{altered, "--skip-hash-check", "checksum is wrong"},
		{[]byte(strings.Repeat("not a database\n", 5000)), "--skip-hash-check", "invalid database"},
		{good[:1<<20], "--skip-hash-check", "damaged"},
		{good, "--bump-revision=5", "must be given together"},
		{good, "--data-dir=" + m.DataDir, "it is locked"},
	} {
		file, dir := filepath.Join(t.TempDir(), "file"), filepath.Join(t.TempDir(), "data")
		harness.Check(t, os.WriteFile(file, test.content, 0o600))
		wantError(t, failure(run(quorate(t, "restore", file, "--data-dir="+dir, test.flag), "")), test.want)
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s: a directory was left", test.want)
		}
	}
	m.Kill()
	restore := func() *exec.Cmd {
		return quorate(t, "restore", snapshot, "--data-dir="+m.DataDir, "--name="+m.Name, "--initial-advertise-peer-urls="+m.PeerURL)
	}
	wantError(t, failure(run(restore(), "")), "holds a member's data")

	harness.Eventually(t, func() error {
		harness.Check(t, os.RemoveAll(m.DataDir))
		p := spawn(t, restore())
		for p.Running() {
			if _, err := os.Stat(filepath.Join(m.DataDir, "store")); err == nil {
				p.Kill()
			}
		}
		if harness.Must(p.Wait())(t) == 0 {
			return errors.New("the restore keeps finishing before it can be killed")
		}
		return nil
	})
	wantError(t, m.Start(), "a restore into it did not finish")
	harness.Must(run(restore(), ""))(t)
	harness.Check(t, m.Start())
	awaitCount(t, client, "", 30)
}

func TestAMemberThatWasNotRestoredCannotJoin(t *testing.T) {
	c := start(t, 3)
	ctl(t, c.Members[0], "put", "k", "v")
	harness.Check(t, c.Restore(harness.Must(c.Backup(c.Members[0]))(t), harness.Quorate))
	forgotten := c.Members[2]
	forgotten.Kill()
	harness.Check(t, os.RemoveAll(forgotten.DataDir))
	harness.Check(t, forgotten.Launch())
	harness.Check(t, forgotten.WaitFor("cluster ID mismatch"))
}

func TestSnapshotsOfOlderEtcd(t *testing.T) {
	if testing.Short() {
		t.Skip("builds two more releases of etcd")
	}
	for version, binary := range map[string]func() (string, error){
		"3.4": func() (string, error) { return exec.LookPath("etcd") },
		"3.5": func() (string, error) { return harness.OldEtcd("v3.5.37") },
		"3.6": func() (string, error) { return harness.OldEtcd("v3.6.18") },
	} {
		t.Run(version, func(t *testing.T) {
			path, err := binary()
			if errors.Is(err, exec.ErrNotFound) {
				t.Skip("needs Debian's etcd-server")
			}
			wantText(t, harness.Must(harness.Run(harness.Must(path, err)(t), "--version"))(t), "etcd Version: "+version)
			old := harness.New(t, harness.Options{Kind: harness.Etcd, Binary: path, Args: quick})
			client, ctx := harness.Must(old.Client())(t), t.Context()
			lease := harness.Must(client.Grant(ctx, 600))(t).ID
			for i := range 50 {
				harness.Must(client.Put(ctx, fmt.Sprint("a", i%7), fmt.Sprint(i), clientv3.WithLease(lease*clientv3.LeaseID(i%2))))(t)
				harness.Must(client.Delete(ctx, fmt.Sprint("a", i%11)))(t)
			}
			harness.Must(client.Compact(ctx, 20, clientv3.WithCompactPhysical()))(t)
			want := harness.Must(harness.History(ctx, client))(t)
			enableAuth(t, client)

			c := start(t, 1)
			harness.Check(t, c.Restore(harness.Must(old.Backup(old.Members[0], "--user=root:root"))(t), harness.Quorate))
			wantText(t, ctl(t, c.Members[0], "--user=reader:reader", "lease", "timetolive", "--keys", fmt.Sprintf("%x", lease)), "600s", "attached keys([a")
			wantError(t, failure(run(ctlCommand(t, c.Members[0], "--user=reader:reader", "put", "a", "b"), "")), "permission denied")
			ctl(t, c.Members[0], "--user=root:root", "auth", "disable")
			if diff := cmp.Diff(want, harness.Must(harness.History(ctx, harness.Must(c.Client())(t)))(t)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
