package etcdtools

import (
	"strings"
	"testing"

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
	for _, upgraded := range c.Members {
		l.await(500)
		upgraded.Kill() // So that it must replay what the release wrote to its log.
		harness.Check(t, upgraded.Start())
		harness.Eventually(t, func() error {
			return failure(run(quorate(t, "status", "--endpoints="+upgraded.ClientURL), ""))
		})
		for _, m := range c.Members {
			harness.Must(connectSQL(t, m).Exec(t.Context(), "INSERT INTO children SELECT id, 1 FROM parents WHERE id = 7 FOR UPDATE"))(t)
		}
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
	expectData(9)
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
