package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// schema returns the statements that make a shop with the given number of
// orders. Values are scattered by multiplication, so both servers get the same.
func schema(rows int) []string {
	return []string{
		`CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL, region int NOT NULL)`,
		`CREATE TABLE orders (id int PRIMARY KEY, customer int NOT NULL, status text NOT NULL,
			quantity int NOT NULL, price numeric(10,2) NOT NULL, placed timestamp NOT NULL, note text)`,
		fmt.Sprintf(`INSERT INTO customers SELECT n, 'customer ' || n, n * 7 %% 25 FROM generate_series(1, %d) n`, rows/10),
		fmt.Sprintf(`INSERT INTO orders SELECT n, n * 7919 %% %d + 1, (ARRAY['new', 'paid', 'sent', 'done', 'done'])[n * 31 %% 5 + 1],
			n * 104729 %% 997, n * 15485863 %% 99991 / 100.0, timestamp '2020-01-01' + n * 611953 %% 10000019 * interval '1 second',
			'note ' || n * 32452843 %% 1000000007 FROM generate_series(1::int8, %d) n`, rows/10, rows),
		`CREATE INDEX ON orders (customer)`,
		`CREATE INDEX ON orders (placed)`,
		`VACUUM ANALYZE`,
	}
}

// A workload is a query, and how to draw the text or the parameters of one run.
// Its rows must come in one order, so that the servers' answers can be compared.
type workload struct {
	name string
	sql  string
	args func(r *rand.Rand, rows int) []any
	// text makes a new statement for each run, in place of a prepared one.
	text func(r *rand.Rand, rows int) string
}

func anyOrder(r *rand.Rand, rows int) []any    { return []any{1 + r.IntN(rows)} }
func anyCustomer(r *rand.Rand, rows int) []any { return []any{1 + r.IntN(rows/10)} }

var workloads = []workload{
	{name: "key-lookup", args: anyOrder, sql: `SELECT * FROM orders WHERE id = $1`},
	{name: "index-lookup", args: anyCustomer, sql: `SELECT id, price FROM orders WHERE customer = $1 ORDER BY id`},
	{name: "key-range", args: anyOrder, sql: `SELECT sum(quantity) FROM orders WHERE id BETWEEN $1 AND $1 + 999`},
	{name: "index-range", args: anyCustomer, sql: `SELECT sum(quantity) FROM orders WHERE customer BETWEEN $1 AND $1 + 49`},
	{name: "filter", sql: `SELECT count(*) FROM orders WHERE quantity < 100 AND note LIKE '%77%'`},
	{name: "top-n-index", sql: `SELECT id, placed FROM orders ORDER BY placed DESC LIMIT 20`},
	{name: "top-n", sql: `SELECT id, price FROM orders ORDER BY price DESC, id LIMIT 20`},
	{name: "sort", sql: `SELECT max(id) FROM (SELECT id FROM orders ORDER BY note OFFSET 1) s`},
	{name: "index-join", args: anyCustomer, sql: `SELECT c.name, o.id FROM customers c JOIN orders o ON o.customer = c.id
		WHERE c.id BETWEEN $1 AND $1 + 4 ORDER BY o.id`},
	{name: "hash-join", sql: `SELECT region, sum(price) FROM orders o JOIN customers c ON c.id = o.customer GROUP BY region ORDER BY region`},
	{name: "anti-join", sql: `SELECT count(*) FROM customers c WHERE NOT EXISTS (SELECT FROM orders WHERE customer = c.id AND quantity > 900)`},
	{name: "group-few", sql: `SELECT status, count(*), sum(price), avg(quantity) FROM orders GROUP BY status ORDER BY status`},
	{name: "group-many", sql: `SELECT max(total) FROM (SELECT sum(quantity) AS total FROM orders GROUP BY customer) s`},
	{name: "distinct", sql: `SELECT count(DISTINCT price) FROM orders`},
	{name: "correlated", sql: `SELECT sum((SELECT max(price) FROM orders WHERE customer = c.id)) FROM customers c WHERE region = 3`},
	{name: "window-rank", sql: `SELECT sum(id) FROM
		(SELECT id, rank() OVER (PARTITION BY customer ORDER BY price DESC) FROM orders) s WHERE rank = 1`},
	{name: "window-frame", sql: `SELECT max(moving) FROM (SELECT sum(quantity) OVER (ORDER BY id ROWS 99 PRECEDING) AS moving FROM orders) s`},
	{name: "in-list", text: func(r *rand.Rand, rows int) string {
		ids := make([]string, 10_000)
		for i := range ids {
			ids[i] = strconv.Itoa(1 + r.IntN(rows))
		}
		return `SELECT sum(quantity) FROM orders WHERE id IN (` + strings.Join(ids, ", ") + `)`
	}},
}
