package etcdtools

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// The release's own program writes the data, and runs beside this one.
func TestRollingUpgradeFromTheFirstRelease(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the first release")
	}
	released := harness.Must(harness.ReleasedQuorate("e678bac"))(t)
	c := harness.New(t, harness.Options{Size: 3, Binary: released, Args: append([]string{"--corrupt-check-time=1s"}, quick...)})
	harness.Must(connectSQL(t, c.Members[0]).Exec(t.Context(), `
		CREATE TABLE parents (id serial PRIMARY KEY, name text UNIQUE CHECK (length(name) > 0));
		CREATE TABLE children (parent int REFERENCES parents, n int);
		CREATE VIEW families AS SELECT name, count(n) FROM parents LEFT JOIN children ON parent = id GROUP BY name;
		INSERT INTO parents (name) SELECT 'parent ' || n FROM generate_series(1, 20000) n`))(t)
	client := harness.Must(c.Client())(t)
	lease := harness.Must(client.Grant(t.Context(), 600))(t).ID
	harness.Must(client.Put(t.Context(), "leased", "v", clientv3.WithLease(lease)))(t)
	backup := harness.Must(c.Backup(c.Members[0]))(t)
	l := startLoad(t, client)

	c.Binary = ""
	for i, upgraded := range c.Members {
		l.await(500)
		upgraded.Kill() // So that it must replay what the release wrote to its log.
		harness.Check(t, upgraded.Start())
		harness.Eventually(t, func() error {
			return failure(run(quorate(t, "status", "--endpoints="+upgraded.ClientURL), ""))
		})
		// The members of the release serve SQL until the last of them is gone.
		serving := c.Members[i+1:]
		if len(serving) == 0 {
			serving = c.Members
		} else {
			wantError(t, failure(pgx.Connect(t.Context(), upgraded.SQLURL)), "only once all members have been upgraded")
		}
		for _, m := range serving {
			harness.Must(connectSQL(t, m).Exec(t.Context(), "INSERT INTO children SELECT id, 1 FROM parents WHERE id = 7 FOR UPDATE"))(t)
		}
		// The release stages this, and the upgraded members must apply that as it does.
		harness.Must(connectSQL(t, serving[0]).Exec(t.Context(), "UPDATE parents SET name = name || '.'"))(t)
		l.await(5000) // The members compare their states meanwhile.
	}
	l.verify(c)
	expectData := func(children int64) {
		t.Helper()
		conn := connectSQL(t, c.Members[1])
		if families, born := count(t, conn, "SELECT count(*) FROM families"), count(t, conn, "SELECT sum(count) FROM families"); families != 20000 || born != children {
			t.Errorf("%d families have %d children", families, born)
		}
		wantError(t, failure(conn.Exec(t.Context(), "INSERT INTO parents (name) VALUES ('')")), "23514")
		wantText(t, ctl(t, c.Members[1], "get", "leased", "-w=fields"), `"Value" : "v"`)
	}
	expectData(2 + 1 + 3)
	for _, m := range c.Members {
		if output := m.Output(); !strings.Contains(output, "all members have been upgraded") || strings.Contains(output, "differ") {
			t.Errorf("%s logged:\n%s", m.Name, m.Tail())
		}
	}
	if alarms := ctl(t, c.Members[0], "alarm", "list"); alarms != "" {
		t.Error(alarms)
	}

	harness.Check(t, c.Restore(backup, harness.Quorate))
	expectData(0)
}

// The release is killed while it moves one large commit into place, and is sending the next.
func TestUpgradeFinishesLargeCommits(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the first release")
	}
	const rows = 600_000
	released := harness.Must(harness.ReleasedQuorate("e678bac"))(t)
	c := harness.New(t, harness.Options{Size: 1, Binary: released, Args: append([]string{"--memory-budget=256MiB"}, quick...)})
	m := c.Members[0]
	conn := connectSQL(t, m)
	harness.Must(conn.Exec(t.Context(), fmt.Sprintf(`CREATE TABLE t (id int PRIMARY KEY, n int, filler text); CREATE TABLE other (LIKE t);
		INSERT INTO t SELECT id, 0, repeat('x', 100) FROM generate_series(1, %d) id`, rows)))(t)
	loaded := count(t, conn, "SELECT quorate.revision()")
	next := connectSQL(t, m)
	harness.Must(next.Exec(t.Context(), "BEGIN; INSERT INTO other SELECT * FROM t"))(t)
	harness.Must(conn.Exec(t.Context(), "BEGIN; DELETE FROM t WHERE id % 3 = 0; UPDATE t SET n = 1; COMMIT"))(t)
	committed := make(chan error, 1)
	go func() { committed <- failure(next.Exec(t.Context(), "COMMIT")) }()
	time.Sleep(300 * time.Millisecond)
	m.Kill()
	commitErr := <-committed

	c.Binary = ""
	harness.Check(t, m.Start())
	conn = connectSQL(t, m)
	for query, want := range map[string]int64{
		"SELECT count(*) FROM t": rows * 2 / 3,
		"SELECT sum(n) FROM t":   rows * 2 / 3,
		fmt.Sprintf("SELECT count(*) FROM t AS OF SYSTEM TIME %d WHERE n = 0", loaded):                  rows,
		fmt.Sprintf("SELECT count(*) FROM quorate.changes('t', %d) WHERE operation = 'DELETE'", loaded): rows / 3,
		fmt.Sprintf("SELECT count(*) FROM quorate.changes('t', %d)", loaded):                            rows,
	} {
		if got := count(t, conn, query); got != want {
			t.Errorf("%s gives %d, want %d", query, got, want)
		}
	}
	if got := count(t, conn, "SELECT count(*) FROM other"); got != rows && (got != 0 || commitErr == nil) {
		t.Errorf("a commit that ended in %v has left %d rows", commitErr, got)
	}
}

// The member is killed ever later in the upgrade of its catalog, until one attempt gets through.
func TestUpgradeSurvivesKills(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the first release")
	}
	const views = 1500
	released := harness.Must(harness.ReleasedQuorate("e678bac"))(t)
	c := harness.New(t, harness.Options{Size: 1, Binary: released, Args: quick})
	m := c.Members[0]
	harness.Must(connectSQL(t, m).Exec(t.Context(), fmt.Sprintf(`
		CREATE TABLE t AS SELECT 1 AS n;
		DO $$ BEGIN FOR i IN 1..%d LOOP
			EXECUTE format('CREATE VIEW v%%s AS SELECT n + %%s AS n FROM t WHERE n IN (1, 2)', i, i);
		END LOOP; END $$`, views)))(t)
	m.Kill()

	c.Binary = ""
	interrupted := 0
	for patience := 20 * time.Millisecond; ; patience += patience / 2 {
		harness.Check(t, m.Start())
		connected := make(chan error, 1)
		go func() { connected <- failure(pgx.Connect(t.Context(), m.SQLURL)) }()
		time.Sleep(patience)
		m.Kill()
		if <-connected == nil {
			break
		}
		interrupted++
		if patience > time.Minute {
			t.Fatalf("the upgrade does not end:\n%s", m.Tail())
		}
	}
	if interrupted == 0 {
		t.Error("no kill came before the end of the upgrade")
	}
	t.Logf("the upgrade was interrupted %d times", interrupted)

	harness.Check(t, m.Start())
	conn := connectSQL(t, m)
	harness.Must(conn.Exec(t.Context(), "ALTER TABLE t RENAME n TO other"))(t)
	if n := count(t, conn, "SELECT count(*) FROM quorate.definition_check()"); n != 0 {
		t.Errorf("%d definitions are broken", n)
	}
	if n := count(t, conn, fmt.Sprintf("SELECT n FROM v%d", views)); n != views+1 {
		t.Errorf("the last view gives %d", n)
	}

	// The release takes neither the directory nor a backup of it any more.
	backup := harness.Must(c.Backup(m))(t)
	m.Kill()
	c.Binary = released
	if err := m.Start(); err == nil || !strings.Contains(m.Output(), "run a newer release") {
		t.Errorf("the release started with %v:\n%s", err, m.Tail())
	}
	output, err := exec.Command(released, "restore", "--data-dir="+filepath.Join(t.TempDir(), "data"), backup).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "it has format 2") {
		t.Errorf("the release restored a backup with %v: %s", err, output)
	}
}
