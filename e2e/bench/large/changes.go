package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/e2e/internal/deployment"
)

const documentMiB = 10

var withinVacuum = []target{timesPeer(cpuSeconds, 1), shown(seconds), shown(writtenMiB)}

var rowChanges = []workload{
	{name: "update", about: "UPDATE of a million rows; PostgreSQL then vacuums", targets: withinVacuum, run: updateAll},
	{name: "delete", about: "DELETE of 600,000 rows of a million; PostgreSQL then vacuums", targets: withinVacuum, run: deleteMost},
	{name: "cascade", about: "a DELETE that cascades to 100,000 rows; PostgreSQL then vacuums", targets: withinVacuum, run: cascade},
	{
		name: "beside-jsonb", about: "50 updates of an integer beside 10 MB of jsonb", run: updateBesideDocument,
		targets: []target{atMost(writtenMiB, documentMiB/2), shown(cpuSeconds)},
	},
	{
		name: "open-insert", about: "an INSERT beside an open transaction that has inserted 17,000 rows", run: insertBesideOpenInsert,
		targets: []target{atMost(longestWriteMs, maxWaitMs)},
	},
}

// createOrders makes a table with a primary key and one more index. Each customer has ten orders, far apart.
func createOrders(rows int) []string {
	return []string{
		"CREATE TABLE orders (id int PRIMARY KEY, customer int NOT NULL, quantity int NOT NULL, note text)",
		fmt.Sprintf("INSERT INTO orders SELECT n, n %% %d, 1, md5(n::text) FROM generate_series(0, %d) n", max(1, rows/10), rows-1),
		"CREATE INDEX ON orders (customer)",
	}
}

// measureWithVacuum measures a statement, and the vacuum that PostgreSQL owes after it.
func (t *trial) measureWithVacuum(statement string) error {
	if t.kind == deployment.PostgreSQL {
		return t.measure(t.statements(statement, "VACUUM"))
	}
	return t.measure(t.statements(statement))
}

func updateAll(t *trial) error {
	rows := scaled(1_000_000)
	if err := t.prepare(createOrders(rows)...); err != nil {
		return err
	}
	return cmp.Or(
		t.measureWithVacuum("UPDATE orders SET quantity = quantity + 1"),
		t.expect("SELECT sum(quantity) FROM orders", 2*rows))
}

func deleteMost(t *trial) error {
	rows := 5 * scaled(200_000)
	if err := t.prepare(createOrders(rows)...); err != nil {
		return err
	}
	return cmp.Or(
		t.measureWithVacuum("DELETE FROM orders WHERE id % 5 < 3"),
		t.expect("SELECT count(*) FROM orders", rows/5*2))
}

func cascade(t *trial) error {
	customers := 2 * scaled(10_000)
	err := t.prepare(append(createOrders(10*customers),
		"CREATE TABLE customers (id int PRIMARY KEY)",
		fmt.Sprintf("INSERT INTO customers SELECT generate_series(0, %d)", customers-1),
		"ALTER TABLE orders ADD FOREIGN KEY (customer) REFERENCES customers ON DELETE CASCADE")...)
	if err != nil {
		return err
	}
	return cmp.Or(
		t.measureWithVacuum("DELETE FROM customers WHERE id % 2 = 0"),
		t.expect("SELECT count(*) FROM orders", 5*customers))
}

// updateBesideDocument ignores -scale, since its target is half of the document's size.
func updateBesideDocument(t *trial) error {
	const updates, fieldBytes, fields = 50, 1 << 10, documentMiB << 10
	source := rand.NewChaCha8([32]byte{})
	texts := make([]string, fields)
	for i := range texts {
		texts[i] = fmt.Sprintf("%q", randomText(source, fieldBytes))
	}
	err := t.prepare("CREATE TABLE pages (id int PRIMARY KEY, views int NOT NULL, document jsonb)",
		"INSERT INTO pages VALUES (1, 0, '["+strings.Join(texts, ",")+"]')")
	if err != nil {
		return err
	}
	return cmp.Or(
		t.measure(t.statements(slices.Repeat([]string{"UPDATE pages SET views = views + 1 WHERE id = 1"}, updates)...)),
		t.expect("SELECT views FROM pages", updates),
		t.expect("SELECT jsonb_array_length(document) FROM pages", fields))
}

// insertBesideOpenInsert ignores -scale, since a small transaction shows nothing.
func insertBesideOpenInsert(t *trial) error {
	const rows, lockNotAvailable = 17_000, "55P03"
	if err := t.prepare("CREATE TABLE events (id int PRIMARY KEY, note text)", "INSERT INTO events VALUES (0, 'first')"); err != nil {
		return err
	}
	// insert reports whether it got the key without running into the timeout.
	insert := func(id int) (bool, error) {
		err := t.Execute("SET lock_timeout = '1s'", fmt.Sprintf("INSERT INTO events VALUES (%d, 'rival')", id))
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == lockNotAvailable {
			return false, nil
		}
		return err == nil, err
	}
	return t.Connected(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, fmt.Sprintf("BEGIN; INSERT INTO events SELECT 2 * n, md5(n::text) FROM generate_series(1, %d) n", rows))
		if err != nil {
			return err
		}
		// The rivals take free keys amid the transaction's, and one beyond them.
		want := 1 + rows
		for _, id := range []int{1, rows + 1, 2*rows - 1, 4 * rows} {
			start := time.Now()
			inserted, err := insert(id)
			if err != nil {
				return err
			}
			if inserted {
				want++
			}
			t.figures[longestWriteMs] = max(t.figures[longestWriteMs], milliseconds(time.Since(start)))
		}
		if inserted, err := insert(rows); inserted || err != nil {
			return cmp.Or(err, errors.New("a rival inserted one of the open transaction's keys"))
		}
		_, err = conn.Exec(ctx, "COMMIT")
		return cmp.Or(err, t.expect("SELECT count(*) FROM events", want))
	})
}
