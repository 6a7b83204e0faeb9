package limits

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

func restart(t *testing.T, m *harness.Member) *pgconn.PgConn {
	harness.Must(m.Stop())(t)
	harness.Check(t, m.Start())
	return postgres.Connect(t, m.SQLURL)
}

func TestShorterRetentionFreesSpace(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the store's slow measurements")
	}
	const history, historyBytes = `quorate_store_history_bytes{space="tables"}`, 48 << 20
	c := prepare(t, 1)
	harness.Check(t, c.StartAll())
	m := c.Members[0]
	conn := postgres.Connect(t, m.SQLURL)
	run(t, conn, createBlobs)
	insertBlobs(t, conn, historyBytes)
	run(t, conn, "DELETE FROM blobs")
	harness.Must(harness.Must(c.Client())(t).Defragment(t.Context(), m.ClientURL))(t)
	awaitMetricWithin(t, m, history, historyBytes*0.9, historyBytes*1.1)

	run(t, conn, "SELECT quorate.set_history_retention('1 second')")
	awaitMetricWithin(t, m, "etcd_mvcc_db_total_size_in_bytes", 0, historyBytes/8)
	result := restart(t, m).ExecParams(t.Context(), "SELECT quorate.history_retention()", nil, nil, nil, nil).Read()
	harness.Check(t, result.Err)
	if got := string(result.Rows[0][0]); got != "00:00:01" {
		t.Errorf("after a restart the retention is %s", got)
	}
}

func TestSizeLimitHoldsOnlyItsDatabase(t *testing.T) {
	const limitBytes = 16 << 20
	c := prepare(t, 1)
	harness.Check(t, c.StartAll())
	m := c.Members[0]
	conn := postgres.Connect(t, m.SQLURL)
	run(t, conn, createBlobs)
	run(t, postgres.Connect(t, m.SQLURL), fmt.Sprintf("ALTER DATABASE postgres SET quorate.size_limit = '%dB'", limitBytes))
	stop := c.StandBy(t)
	if bytes := fillTable(t, conn); bytes > limitBytes || bytes < limitBytes*7/8 {
		t.Errorf("a limit of %d bytes let in %d", limitBytes, bytes)
	}
	run(t, conn, "CREATE DATABASE other")
	config := harness.Must(pgconn.ParseConfig(m.SQLURL))(t)
	config.Database = "other"
	other := harness.Must(pgconn.ConnectConfig(t.Context(), config))(t)
	defer other.Close(t.Context())
	run(t, other, createBlobs)
	insertBlobs(t, other, limitBytes)
	stop()

	conn = restart(t, m)
	expectDiskFull(t, insertBlob(t.Context(), conn))
	run(t, conn, "ALTER DATABASE postgres RESET quorate.size_limit")
	insertBlobs(t, conn, 1<<20)
}

func TestGaugesFollowDiskAndMemory(t *testing.T) {
	const sqlMemory, etcdMemory = `quorate_memory_bytes{account="sql"}`, `quorate_memory_bytes{account="etcd"}`
	c, m := startOnSmallDisk(t, 1)
	awaitMetric(t, m, "quorate_disk_size_bytes", diskBytes)
	awaitMetric(t, m, "quorate_disk_reserve_bytes", reserveBytes)
	fillDisk(t, m, diskBytes/2)
	awaitMetricWithin(t, m, "quorate_disk_free_bytes", diskBytes/2-4<<20, diskBytes/2)

	conn := postgres.Connect(t, m.SQLURL)
	run(t, conn, "BEGIN; DECLARE sorted CURSOR FOR SELECT md5(n::text) FROM generate_series(1, 20000) n ORDER BY 1; FETCH sorted")
	awaitMetricWithin(t, m, sqlMemory, 20_000*32, math.Inf(1))
	harness.Check(t, conn.Close(t.Context()))
	awaitMetric(t, m, sqlMemory, 0)

	before := metric(t, m, etcdMemory)
	client := harness.Must(c.Client())(t)
	for i := range 1000 {
		client.Watch(t.Context(), fmt.Sprint(i))
	}
	awaitMetricWithin(t, m, etcdMemory, before+1000*100, math.Inf(1))
}

func TestBudgetBeyondTheMachineIsWarnedOf(t *testing.T) {
	for budget, want := range map[string]bool{"64MiB": false, "65536GiB": true} {
		m := harness.New(t, harness.Options{Binary: *binary, Args: []string{"--memory-budget=" + budget}}).Members[0]
		if got := strings.Contains(m.Output(), "--memory-budget is too large"); got != want {
			t.Errorf("a budget of %s was warned of: %v", budget, got)
		}
	}
}
