package greedy

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the generated work")
	rounds = flag.Int("rounds", 60, "how many rounds of generated work to run; a tenth of that with -short")
)

// A generated statement is one of the consumers over one of the sources, whose column v is one of the values.
// In a value, {size} is about its length in bytes, and g differs from row to row.
var (
	values = []string{
		"repeat(md5(g::text), {size} / 32)",
		"lpad(g::text, {size}, 'ab ')",
		"array_fill(g, ARRAY[{size} / 4])",
		"string_to_array(repeat(g || ',', {size} / 4), ',')",
		"to_jsonb(string_to_array(repeat(g || ',', {size} / 4), ','))",
		"('[' || repeat('{\"k\": ' || g || '},', {size} / 10) || '0]')::jsonb",
		"convert_to(repeat(g::text, {size} / 4), 'UTF8')",
		"replace(repeat('a', {size} / 64), 'a', repeat(md5(g::text), 2))",
		"regexp_replace(repeat('a b', {size} / 3), 'b', g::text, 'g')",
		"format('%{size}s', g)",
		"to_tsvector(repeat('word' || g || ' other ', {size} / 16))",
		"(SELECT string_agg(md5((g + i)::text), '') FROM generate_series(1, {size} / 32) i)",
		"ROW(g, repeat('x', {size}))::text",
	}
	sources = []string{
		"SELECT g, {value} AS v FROM generate_series(1, {rows}) g",
		"SELECT g, {value} AS v FROM (SELECT generate_series(1, {rows}) g) i",
		"SELECT g, {value} AS v FROM unnest(ARRAY(SELECT generate_series(1, {rows}))) g",
		"WITH RECURSIVE r (g) AS (SELECT 1 UNION SELECT g + 1 FROM r WHERE g < {rows}) SELECT g, {value} AS v FROM r",
	}
	consumers = []string{
		"{source}",
		"SELECT * FROM ({source}) s ORDER BY v DESC",
		"SELECT * FROM ({source}) s ORDER BY g DESC LIMIT {rows} / 2",
		"SELECT count(*) FROM (SELECT DISTINCT v FROM ({source}) s) d",
		"SELECT count(DISTINCT v) FROM ({source}) s",
		"SELECT v, count(*) FROM ({source}) s GROUP BY ROLLUP (v, g)",
		"SELECT length(string_agg(v::text, ',' ORDER BY g DESC)) FROM ({source}) s GROUP BY g % 50",
		"SELECT cardinality(array_agg(v::text)) FROM ({source}) s",
		"SELECT jsonb_object_agg(g, v) IS NULL FROM ({source}) s",
		"SELECT max(v::text) FROM ({source}) s GROUP BY g",
		"SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY v) FROM ({source}) s",
		"SELECT lag(v, 1000) OVER (ORDER BY g DESC), count(*) OVER () FROM ({source}) s",
		"SELECT count(*) FROM ({source}) a JOIN ({source}) b USING (v)",
		"SELECT count(a.v), count(b.v) FROM ({source}) a FULL JOIN ({source}) b ON a.g % 2 = b.g % 2",
		"SELECT count(*) FROM ({source}) a WHERE v NOT IN (SELECT v FROM ({source}) b)",
		"SELECT v FROM ({source}) a INTERSECT ALL SELECT v FROM ({source}) b",
		"WITH m AS MATERIALIZED ({source}) SELECT count(a.v) FROM m a, m b WHERE a.g = b.g + 1",
		"DECLARE c SCROLL CURSOR WITH HOLD FOR {source}",
		"CREATE TEMP TABLE scratch AS {source}",
		"CREATE TABLE copy_{n} AS {source}",
		"INSERT INTO sink SELECT g, v::text FROM ({source}) s RETURNING *",
		"COPY ({source}) TO STDOUT",
		"SELECT pg_notify('channel', g || left(v::text, 7000)) FROM ({source}) s",
		"SELECT set_config('greedy.setting' || g, v::text, false) IS NULL FROM ({source}) s",
		"DO $$ DECLARE a text[]; r record; BEGIN FOR r IN {source} LOOP a := a || r.v::text; END LOOP; END $$",
		"DO $$ DECLARE r record; BEGIN FOR r IN {source} LOOP EXECUTE format('PREPARE p%s AS SELECT %L', r.g, r.v); END LOOP; END $$",
	}
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func generateStatement(random *rand.Rand) string {
	size := pick(random, 64, 1e3, 30e3, 1e6, 8e6, 40e6, 300e6)
	rows := min(max(pick(random, 50e6, 300e6, 4e9)/size, 1), 20e6)
	sql := strings.ReplaceAll(pick(random, consumers...), "{source}", pick(random, sources...))
	sql = strings.ReplaceAll(sql, "{value}", pick(random, values...))
	return strings.NewReplacer("{size}", strconv.Itoa(int(size)), "{rows}", strconv.Itoa(int(rows))).Replace(sql)
}

// generateRequest returns a request on the keys that TestGenerated has put.
func generateRequest(random *rand.Rand) (description string, request clientv3.Op) {
	prefix := pick(random, "large/", "small/", "")
	get := clientv3.OpGet(prefix, clientv3.WithPrefix(), clientv3.WithLimit(pick[int64](random, 0, 10, 5000)),
		clientv3.WithSort(pick(random, clientv3.SortByKey, clientv3.SortByValue, clientv3.SortByModRevision), pick(random, clientv3.SortAscend, clientv3.SortDescend)))
	put := clientv3.OpPut("large/00000000", strings.Repeat("w", 1e6), clientv3.WithPrevKV())
	gets := make([]clientv3.Op, pick(random, 2, 20, 120))
	for i := range gets {
		gets[i] = get
	}
	switch random.IntN(4) {
	case 0:
		return fmt.Sprintf("a range of %q", prefix), get
	case 1:
		return fmt.Sprintf("a Txn of %d ranges of %q", len(gets), prefix), clientv3.OpTxn(nil, gets, nil)
	case 2:
		return fmt.Sprintf("a Txn of a put and %d ranges of %q", len(gets), prefix), clientv3.OpTxn(nil, append(gets, put), nil)
	default:
		return "a large put", put
	}
}

// TestGenerated runs rounds of greedy statements and requests, many at once.
func TestGenerated(t *testing.T) {
	count := *rounds
	if testing.Short() {
		count /= 10
	}
	atEachBudget(t, func(t *testing.T, m *member) {
		clients := m.clients(t, 8)
		fill(t, clients[0], "large/", 40e6, 1e6)
		fill(t, clients[0], "small/", 2e6, 50)
		m.connect(t).mustExec(t, "CREATE TABLE sink (id int, body text)")
		for round := range count {
			t.Run(strconv.Itoa(round), func(t *testing.T) {
				runRound(t, m, clients, rand.New(rand.NewPCG(*seed, uint64(round))))
				m.checkPeak(t)
			})
			if t.Failed() {
				return
			}
		}
	})
}

func runRound(t *testing.T, m *member, clients []*clientv3.Client, random *rand.Rand) {
	timeout := pick(random, 500*time.Millisecond, 2*time.Second, 4*time.Second)
	workMem := pick(random, "64kB", "4MB", "10GB")
	var jobs []func()
	for range 1 + random.IntN(3) {
		statement := generateStatement(random)
		sessions := m.connectMany(t, pick(random, 1, 1, 4, 16))
		exec := pick(random, session.execWithTimeout, session.execWithCancel)
		t.Logf("%d sessions for %v, with work_mem %s: %s", len(sessions), timeout, workMem, statement)
		for _, s := range sessions {
			s.mustExec(t, "SET work_mem = '"+workMem+"'")
			sql := strings.ReplaceAll(statement, "{n}", strconv.FormatUint(random.Uint64(), 36))
			jobs = append(jobs, func() {
				if err := exec(s, sql, timeout); !isExpectedOfInterrupted(err) {
					t.Errorf("%s: %v", sql, err)
				}
			})
		}
	}
	description, request := generateRequest(random)
	clients = clients[:pick(random, 0, 1, len(clients))]
	t.Logf("%d clients: %s", len(clients), description)
	for _, client := range clients {
		jobs = append(jobs, func() {
			_, err := client.Do(context.Background(), request)
			expectSuccessOrExhaustion(t, err)
		})
	}
	atOnce(len(jobs), func(i int) { jobs[i]() })
}
