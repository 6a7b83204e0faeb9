package queries

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

func runTool(t *testing.T, input, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), harness.Must(postgres.Tool(name))(t), args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func psql(t *testing.T, url, script string) string {
	t.Helper()
	return runTool(t, script, "psql", "--no-psqlrc", url)
}

const tour = `
CREATE TABLE authors (id serial PRIMARY KEY, name text NOT NULL UNIQUE);
CREATE TABLE books (id int PRIMARY KEY, author int REFERENCES authors, title text, price numeric(6,2) DEFAULT 10);
INSERT INTO authors (name) VALUES ('Austen'), ('Borges'), ('Calvino');
COPY books FROM STDIN (FORMAT csv);
1,1,Emma,7.5
2,1,"Pride, and Prejudice",9
3,2,Ficciones,
\.
BEGIN;
DELETE FROM books;
ROLLBACK;
SELECT name, count(b.id), sum(price) FROM authors a LEFT JOIN books b ON b.author = a.id GROUP BY name ORDER BY name;
INSERT INTO books VALUES (4, 9, 'Nobody''s');
SELECT 'é', nonsense FROM books;
COPY books TO STDOUT;
`

func TestPsqlOnAFollower(t *testing.T) {
	follower := harness.Must(harness.New(t, harness.Options{Size: 3}).Follower())(t)
	if got, want := psql(t, follower.SQLURL, tour), psql(t, postgres.New(t).URL, tour); got != want {
		t.Errorf("psql printed:\n%s\nOn PostgreSQL it printed:\n%s", got, want)
	}
	if plan := psql(t, follower.SQLURL, "EXPLAIN SELECT * FROM books WHERE id = 1"); !strings.Contains(plan, "books_pkey") {
		t.Errorf("the plan does not use the primary key:\n%s", plan)
	}
}

// Accounts are updated in the order of their ids, so that no two transfers deadlock.
const transfer = `
\set a random(1, 19)
\set b random(:a + 1, 20)
\set amount random(-50, 50)
BEGIN;
UPDATE accounts SET balance = balance - :amount WHERE id = :a;
UPDATE accounts SET balance = balance + :amount WHERE id = :b;
INSERT INTO transfers VALUES (:a, :b, :amount);
COMMIT;
`

func TestBankTransfersKeepTheTotal(t *testing.T) {
	cluster := harness.New(t, harness.Options{Size: 3})
	psql(t, cluster.Members[0].SQLURL, `
		CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL);
		CREATE TABLE transfers (source int, target int, amount int);
		INSERT INTO accounts SELECT generate_series(1, 20), 1000;`)
	t.Run("pgbench", func(t *testing.T) {
		for i, protocol := range []string{"simple", "extended", "prepared"} {
			t.Run(protocol, func(t *testing.T) {
				t.Parallel()
				runTool(t, transfer, "pgbench", "-n", "-f-", "-c4", "-t50", "-M", protocol, cluster.Members[i].SQLURL)
			})
		}
	})
	for _, member := range cluster.Members {
		got := runTool(t, "", "psql", "-XAt", member.SQLURL, "-c", `
			SELECT sum(balance), (SELECT count(*) FROM transfers), bool_and(balance = 1000 + (
				SELECT sum(CASE WHEN target = id THEN amount WHEN source = id THEN -amount ELSE 0 END) FROM transfers))
			FROM accounts`)
		if want := "20000|600|t\n"; got != want {
			t.Errorf("total, transfers and whether they explain each balance: got %q, want %q", got, want)
		}
	}
}
