package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

const (
	million      = 1_000_000
	createOrders = `CREATE TABLE orders (id int PRIMARY KEY, customer int NOT NULL, product int NOT NULL,
		quantity int NOT NULL, status text NOT NULL, placed timestamptz NOT NULL, note text)`
)

// orders returns the rows of that table as CSV, and the sum of their quantities.
func orders(count int) (csv []byte, quantities int) {
	r := rand.New(rand.NewPCG(1, 2))
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	for id := range count {
		quantity := 1 + r.IntN(9)
		csv = fmt.Appendf(csv, "%d,%d,%d,%d,%s,%s,\"ref %x, by post\"\n", id, 1+r.IntN(50_000), 1+r.IntN(10_000), quantity,
			[]string{"new", "paid", "sent", "done"}[r.IntN(4)], start.Add(time.Duration(id)*time.Minute).Format(time.DateTime), r.Uint64())
		quantities += quantity
	}
	return csv, quantities
}

func (db *database) copyOrders(csv []byte) error {
	return db.Connected(func(ctx context.Context, conn *pgx.Conn) error {
		tag, err := conn.PgConn().CopyFrom(ctx, bytes.NewReader(csv), "COPY orders FROM STDIN CSV")
		if err == nil && int(tag.RowsAffected()) != bytes.Count(csv, []byte("\n")) {
			err = fmt.Errorf("the server answered %s", tag)
		}
		return err
	})
}

// application runs application.sql. An operation is one page, of four statements.
func application(protocol string) *sqlWorkload {
	return &sqlWorkload{
		load: func(db *database) error {
			csv, _ := orders(million / 2)
			return cmp.Or(db.Execute(createOrders), db.copyOrders(csv), db.Execute(
				`CREATE TABLE customers (id int PRIMARY KEY, email text NOT NULL UNIQUE, name text NOT NULL)`,
				`CREATE TABLE products (id int PRIMARY KEY, name text NOT NULL, price numeric(8,2) NOT NULL)`,
				`CREATE TABLE views (product int PRIMARY KEY REFERENCES products, count int NOT NULL, latest timestamptz NOT NULL)`,
				`INSERT INTO customers SELECT n, 'customer' || n || '@example.com', 'Customer ' || n FROM generate_series(1, 50000) n`,
				`INSERT INTO products SELECT n, 'Product ' || n, n * 7919 % 10000 / 100.0 FROM generate_series(1, 10000) n`,
				`CREATE INDEX ON orders (customer)`, `CREATE INDEX ON orders (product, placed)`, `VACUUM ANALYZE`))
		},
		drive: func(db *database, period time.Duration) (work, error) {
			const views = "SELECT coalesce(sum(count), 0) FROM views"
			before, beforeErr := db.Number(views)
			done, err := db.pgbench(period, "--file="+filepath.Join(harness.Root(), "bench/throughput/application.sql"), protocol)
			after, afterErr := db.Number(views)
			if err = cmp.Or(beforeErr, err, afterErr); err == nil && after-before != done.operations {
				err = fmt.Errorf("%.0f pages made %.0f views", done.operations, after-before)
			}
			return done, err
		},
	}
}

// repeat has one client take steps for a period, and at least one.
func repeat(period time.Duration, operationsPerStep float64, step func() error) (done work, err error) {
	start := time.Now()
	for before := start; err == nil && before.Sub(start) <= period; before = time.Now() {
		err = step()
		done.operations = done.operations + operationsPerStep
		done.latencies = append(done.latencies, time.Since(before).Seconds()*1000)
	}
	done.perSecond = done.operations / time.Since(start).Seconds()
	slices.Sort(done.latencies)
	return done, err
}

func bulkLoad() *sqlWorkload {
	var csv []byte
	return &sqlWorkload{
		load: func(db *database) error {
			csv, _ = orders(million)
			return db.Execute(createOrders)
		},
		drive: func(db *database, _ time.Duration) (work, error) {
			return repeat(0, million, func() error { return db.copyOrders(csv) })
		},
	}
}

func groupBy() *sqlWorkload {
	var want int
	return &sqlWorkload{
		load: func(db *database) error {
			var csv []byte
			csv, want = orders(million)
			return cmp.Or(db.Execute(createOrders), db.copyOrders(csv), db.Execute("VACUUM ANALYZE"))
		},
		drive: func(db *database, period time.Duration) (work, error) {
			return repeat(period, 1, func() error {
				got, err := db.Number(`SELECT sum(total) FROM (SELECT product, sum(quantity) AS total FROM orders GROUP BY product) s`)
				if err == nil && int(got) != want {
					err = fmt.Errorf("the quantities sum to %.0f, not %d", got, want)
				}
				return err
			})
		},
	}
}

// describe times sessions of psql, each of which describes 20 tables.
func describe() *sqlWorkload {
	const tables, perSession = 1000, 20
	return &sqlWorkload{
		load: func(db *database) error {
			var statements []string
			for n := range tables {
				statements = append(statements, fmt.Sprintf(`CREATE TABLE t%d (id serial PRIMARY KEY, name varchar(50) NOT NULL UNIQUE,
					price numeric(8,2) CHECK (price > 0), added timestamptz DEFAULT now(), parent int REFERENCES t%d)`, n, n/2))
			}
			return db.Execute(append(statements, "VACUUM ANALYZE")...)
		},
		drive: func(db *database, period time.Duration) (work, error) {
			return repeat(period, perSession, func() error {
				args := []string{"--no-psqlrc"}
				for range perSession {
					args = append(args, fmt.Sprint(`--command=\d t`, rand.IntN(tables)))
				}
				output, err := db.Tool("psql", args...)
				if err == nil && strings.Count(output, "Foreign-key constraints:") != perSession {
					err = fmt.Errorf("psql printed:\n%s", output)
				}
				return err
			})
		},
	}
}
