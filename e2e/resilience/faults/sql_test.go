package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

var (
	jobs = flag.Int("jobs", 3000, "how many jobs go through the queue")
	rows = flag.Int("rows", 100_000, "how many rows the large transactions write")
)

func connect(t *testing.T, url string) *pgx.Conn {
	conn := harness.Must(pgx.Connect(t.Context(), url))(t)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func pgbench(t *testing.T, url string, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), harness.Must(postgres.Tool("pgbench"))(t), append(args, url)...)
}

func runToEnd(t *testing.T, cmd *exec.Cmd) string {
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// TestHandingOverFailsNoTransaction runs tpcb-like at scale 1, where all transactions want one row,
// on each member in turn, while the other two lose the lead and are restarted.
func TestHandingOverFailsNoTransaction(t *testing.T) {
	c := harness.New(t, harness.Options{Size: 3})
	runToEnd(t, pgbench(t, c.Members[0].SQLURL, "--initialize"))
	client := harness.Must(c.Client())(t)
	lead := func(m *harness.Member) {
		id := harness.Must(client.Status(t.Context(), m.ClientURL))(t).Header.MemberId
		harness.Must(harness.Must(c.Client(harness.Must(c.Leader())(t)))(t).MoveLeader(t.Context(), id))(t)
		time.Sleep(200 * time.Millisecond)
	}
	for i, busy := range c.Members {
		var load sync.WaitGroup
		var restarted atomic.Bool
		load.Go(func() {
			for !restarted.Load() && !t.Failed() {
				output := runToEnd(t, pgbench(t, busy.SQLURL, "--no-vacuum", "--client=8", "--time=3"))
				if !strings.Contains(output, "failed transactions: 0 ") {
					t.Error(output)
				}
			}
		})
		for _, other := range []*harness.Member{c.Members[(i+1)%3], c.Members[(i+2)%3]} {
			lead(busy)
			lead(other)
			harness.Must(other.Stop())(t)
			harness.Check(t, other.Start())
		}
		restarted.Store(true)
		load.Wait()
		if testing.Short() {
			break
		}
	}
	harness.Check(t, postgres.CheckPgbench(t.Context(), connect(t, c.Members[0].SQLURL)))
}

// TestClientsWithThreeHostsCarryOn takes away the member that they would choose first.
func TestClientsWithThreeHostsCarryOn(t *testing.T) {
	c, network := startBehindProxies(t, harness.Options{Size: 3, Args: []string{"--election-timeout=500"}})
	var hosts []string
	for _, m := range c.Members {
		config := harness.Must(pgconn.ParseConfig(m.SQLURL))(t)
		hosts = append(hosts, fmt.Sprintf("%s:%d", config.Host, config.Port))
	}
	url := "postgres://postgres@" + strings.Join(hosts, ",") + "/postgres?target_session_attrs=read-write"
	const insert = "INSERT INTO visits DEFAULT VALUES"
	visit := func() {
		runToEnd(t, exec.Command(harness.Must(postgres.Tool("psql"))(t), url, "-c", insert))
		harness.Must(connect(t, url).Exec(t.Context(), insert))(t)
	}
	harness.Must(connect(t, url).Exec(t.Context(), "CREATE TABLE visits (id serial PRIMARY KEY)"))(t)

	c.Members[0].Kill()
	visit()
	harness.Check(t, c.Members[0].Start())

	stranded := connect(t, url)
	network.isolate(c.Members[0], false)
	_, err := stranded.Exec(t.Context(), insert)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "57P03" {
		t.Errorf("a member that was cut off answered %v", err)
	}
	visit()

	var visits int
	err = connect(t, c.Members[1].SQLURL).QueryRow(t.Context(), "SELECT count(*) FROM visits").Scan(&visits)
	if visits != 4 {
		t.Errorf("there are %d visits, want 4: %v", visits, err)
	}
}

// TestJobQueue logs the rate of each tenth of the jobs, which should not fall.
func TestJobQueue(t *testing.T) {
	const workers, perTransaction = 16, 10
	c := harness.New(t, harness.Options{Size: 3})
	db, ctx := connect(t, harness.Must(c.Leader())(t).SQLURL), t.Context()
	harness.Must(db.Exec(ctx, "CREATE TABLE jobs (id bigint PRIMARY KEY, state text); CREATE INDEX ON jobs (state, id)"))(t)
	harness.Must(db.Exec(ctx, "INSERT INTO jobs SELECT n, 'ready' FROM generate_series(0, $1::int - 1) n", *jobs))(t)

	handedOut := make([]atomic.Int32, *jobs)
	var done sync.WaitGroup
	var mu sync.Mutex
	var rates []string
	finished, since := 0, time.Now()
	for worker := range workers {
		conn := connect(t, c.Members[worker%3].SQLURL)
		done.Go(func() {
			for {
				taken, _ := conn.Query(ctx, `DELETE FROM jobs WHERE id IN (
					SELECT id FROM jobs WHERE state = 'ready' ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED) RETURNING id`, perTransaction)
				ids, err := pgx.CollectRows(taken, pgx.RowTo[int])
				if err != nil {
					t.Error(err)
				}
				if len(ids) == 0 {
					return
				}
				mu.Lock()
				for _, id := range ids {
					handedOut[id].Add(1)
					if finished++; finished%(*jobs/10) == 0 {
						rates, since = append(rates, fmt.Sprintf("%.0f", float64(*jobs/10)/time.Since(since).Seconds())), time.Now()
					}
				}
				mu.Unlock()
			}
		})
	}
	done.Wait()
	t.Log("jobs a second:", rates)
	for id := range handedOut {
		if times := handedOut[id].Load(); times != 1 {
			t.Fatalf("job %d was handed out %d times", id, times)
		}
	}
}

// TestLargeTransactionsDisturbNobody logs the longest pause of the other writers.
func TestLargeTransactionsDisturbNobody(t *testing.T) {
	c := harness.New(t, harness.Options{Size: 3})
	ctx, client := t.Context(), harness.Must(c.Client())(t)
	db, other := connect(t, c.Members[0].SQLURL), connect(t, c.Members[1].SQLURL)
	harness.Must(db.Exec(ctx, "CREATE TABLE big (id int PRIMARY KEY, n int, pad text); CREATE TABLE small (id serial PRIMARY KEY)"))(t)
	term := harness.Must(client.Status(ctx, c.Members[0].ClientURL))(t).RaftTerm
	lease := harness.Must(client.Grant(ctx, 3))(t).ID
	harness.Must(client.KeepAlive(ctx, lease))(t)

	var writers sync.WaitGroup
	var over atomic.Bool
	for name, write := range map[string]func() error{
		"keys": func() error { _, err := client.Put(ctx, "key", "", clientv3.WithLease(lease)); return err },
		"rows": func() error { _, err := other.Exec(ctx, "INSERT INTO small DEFAULT VALUES"); return err },
	} {
		writers.Go(func() {
			var longest time.Duration
			for !over.Load() && !t.Failed() {
				start := time.Now()
				if err := write(); err != nil {
					t.Errorf("a writer of %s: %v", name, err)
				}
				longest = max(longest, time.Since(start))
				time.Sleep(5 * time.Millisecond)
			}
			t.Logf("a writer of %s paused for %v at most", name, longest)
		})
	}
	for _, statement := range []string{
		fmt.Sprintf("INSERT INTO big SELECT n, n * 7919::bigint %% 1000003, repeat('x', 40) FROM generate_series(1, %d) n", *rows),
		"CREATE INDEX ON big (n)",
		"UPDATE big SET pad = 'y' WHERE id % 5 = 0",
	} {
		start := time.Now()
		if _, err := db.Exec(ctx, statement); err != nil {
			t.Error(err)
		}
		t.Logf("%.20s took %v", statement, time.Since(start))
	}
	over.Store(true)
	writers.Wait()
	if after := harness.Must(client.Status(ctx, c.Members[0].ClientURL))(t).RaftTerm; after != term {
		t.Errorf("the term went from %d to %d", term, after)
	}
}
