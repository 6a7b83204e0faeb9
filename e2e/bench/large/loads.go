package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"

	"github.com/jackc/pgx/v5"

	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

const restoreBudgetMiB = 512

var loads = []workload{
	{
		name: "tpch-copy", about: "COPY of TPC-H at scale 1 into tables with primary keys", run: copyTPCH,
		targets: []target{timesPeer(seconds, 0.5), timesPeer(secondsUntilIdle, 0.5), timesPeer(cpuSeconds, 2.0/3), shown(writtenMiB)},
	},
	{
		name: "pgbench-init", about: "pgbench -i at scale 10", run: initPgbench,
		targets: []target{timesPeer(seconds, 1), shown(cpuSeconds)},
	},
	{
		name: "tpch-indexes", about: "two indexes on TPC-H's lineitem, and one on its orders", run: indexTPCH,
		targets: []target{timesPeer(seconds, 2.0/3), shown(cpuSeconds)},
	},
	{
		name: "tpcc-load", about: "go-tpc's load of 4 warehouses of TPC-C, by multi-row INSERTs", run: loadTPCC,
		targets: []target{timesPeer(seconds, 2.0/3), shown(cpuSeconds)},
	},
	{
		name: "large-table", about: "a table of 2.5 GiB as a dump makes it, then an index and a rewrite", run: restoreLargeTable,
		memoryBudgetMiB: restoreBudgetMiB,
		targets:         []target{atMost(peakMiB, restoreBudgetMiB*1.25), shown(seconds), shown(cpuSeconds)},
	},
}

// createTPCH makes the empty tables, and returns their files.
func createTPCH(t *trial) ([]tpchFile, error) {
	files, err := tpchFiles()
	for _, f := range files {
		err = cmp.Or(err, t.Execute("CREATE TABLE "+f.name+" ("+f.columns+")"))
	}
	return files, err
}

func loadTPCH(t *trial, files []tpchFile) error {
	return t.Connected(func(ctx context.Context, conn *pgx.Conn) error {
		for _, f := range files {
			if err := f.copyTo(ctx, conn); err != nil {
				return fmt.Errorf("COPY %s: %w", f.name, err)
			}
		}
		return nil
	})
}

func copyTPCH(t *trial) error {
	files, err := createTPCH(t)
	if err != nil {
		return err
	}
	if err := t.measure(func() error { return loadTPCH(t, files) }); err != nil {
		return err
	}
	for _, f := range files {
		err = cmp.Or(err, f.check(t))
	}
	return err
}

func indexTPCH(t *trial) error {
	files, err := createTPCH(t)
	if err != nil {
		return err
	}
	if err := cmp.Or(loadTPCH(t, files), t.prepare()); err != nil {
		return err
	}
	// The tables give these answers, and then the indexes must.
	queries := []string{
		"SELECT coalesce(sum(l_orderkey), 0) FROM lineitem WHERE l_partkey BETWEEN 1000 AND 1100",
		"SELECT coalesce(sum(l_orderkey), 0) FROM lineitem WHERE l_shipdate = '1995-06-17'",
		"SELECT coalesce(sum(o_orderkey), 0) FROM orders WHERE o_custkey BETWEEN 1000 AND 1100",
	}
	answers := make([]float64, len(queries))
	for i, query := range queries {
		if answers[i], err = t.Number(query); err != nil {
			return err
		}
	}
	err = t.measure(t.statements(
		"CREATE INDEX ON lineitem (l_partkey, l_suppkey)", "CREATE INDEX ON lineitem (l_shipdate)", "CREATE INDEX ON orders (o_custkey)"))
	for i, query := range queries {
		err = cmp.Or(err, t.expect(query, int(answers[i])))
	}
	return err
}

func initPgbench(t *trial) error {
	branches := scaled(10)
	err := t.measure(func() error {
		_, err := t.Tool("pgbench", "--initialize", "--quiet", fmt.Sprint("--scale=", branches))
		return err
	})
	return cmp.Or(err, t.expect("SELECT count(*) FROM pgbench_accounts", branches*100_000), t.Connected(postgres.CheckPgbench))
}

func loadTPCC(t *trial) error {
	warehouses := scaled(4)
	run := func(args ...string) error {
		_, err := goTPC(t.URL, append(args, fmt.Sprint("--warehouses=", warehouses), "--threads=4")...)
		return err
	}
	if _, err := goTPC(t.URL, "version"); err != nil { // This builds it.
		return err
	}
	if err := t.measure(func() error { return run("tpcc", "prepare", "--no-check", "--retry-count=0") }); err != nil {
		return err
	}
	// go-tpc prints some failures and goes on, so its status proves little.
	return cmp.Or(
		t.expect("SELECT count(*) FROM item", 100_000),
		t.expect("SELECT count(*) FROM stock", warehouses*100_000),
		t.expect("SELECT count(*) FROM customer", warehouses*30_000),
		t.expect("SELECT count(*) FROM history", warehouses*30_000),
		t.expect("SELECT count(*) FROM orders", warehouses*30_000),
		t.expect("SELECT count(*) FROM new_order", warehouses*9_000),
		t.expect("SELECT (SELECT sum(o_ol_cnt) FROM orders) - (SELECT count(*) FROM order_line)", 0))
}

func restoreLargeTable(t *trial) error {
	const bodyBytes = 1000
	rows := scaled(2560 << 20 / bodyBytes)
	err := t.measure(func() error {
		return inOrder(
			t.statements("CREATE TABLE documents (id bigint NOT NULL, owner int NOT NULL, body text)"),
			func() error { return t.copyDocuments(rows, bodyBytes) },
			t.statements(
				"ALTER TABLE ONLY documents ADD CONSTRAINT documents_pkey PRIMARY KEY (id)",
				"CREATE INDEX ON documents (owner)",
				"ALTER TABLE documents ALTER owner TYPE bigint"))
	})
	if err != nil {
		return err
	}
	return cmp.Or(
		t.recordPeakMemory(),
		t.expect("SELECT sum(length(body)) FROM documents", rows*bodyBytes),
		t.expect("SELECT count(*) FROM documents WHERE owner = 0", (rows+owners-1)/owners))
}

// owners is how many values the second column of the documents has.
const owners = 1000

// copyDocuments loads rows of an id, an owner and a random text.
func (t *trial) copyDocuments(rows, bodyBytes int) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		lines := bufio.NewWriterSize(writer, 64<<10)
		source := rand.NewChaCha8([32]byte{})
		for id := range rows {
			if _, err := fmt.Fprintf(lines, "%d\t%d\t%s\n", id, id%owners, randomText(source, bodyBytes)); err != nil {
				return // The reader has given up.
			}
		}
		writer.CloseWithError(lines.Flush())
	}()
	return t.Connected(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.PgConn().CopyFrom(ctx, reader, "COPY documents FROM STDIN")
		return err
	})
}

// randomText is letters and digits that hardly compress.
func randomText(source *rand.ChaCha8, size int) []byte {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/"
	text := make([]byte, size)
	_, _ = source.Read(text) // It never fails.
	for i, b := range text {
		text[i] = alphabet[int(b)%len(alphabet)]
	}
	return text
}

// recordPeakMemory records that of the member which has had the most. PostgreSQL's processes keep no such count.
func (t *trial) recordPeakMemory() error {
	if t.Cluster == nil {
		return nil
	}
	for _, m := range t.Cluster.Members {
		peak, err := m.PeakMemory()
		if err != nil {
			return err
		}
		t.figures[peakMiB] = max(t.figures[peakMiB], float64(peak>>20))
	}
	return nil
}
