package exec_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

// client is a connection that ends the test on an error that was not expected.
type client struct {
	testing.TB
	conn *pgconn.PgConn
}

func connect(tb testing.TB, url string) client { return client{tb, sqltest.Connect(tb, url)} }

// try returns what a query prints, error or not.
func (c client) try(query string) string { return sqltest.Run(c.Context(), c.conn, query) }

func (c client) run(query string) string {
	c.Helper()
	output := c.try(query)
	if strings.Contains(output, "ERROR ") {
		c.Fatalf("%s\n%s", query, output)
	}
	return output
}

// expect requires a query's output to end as given.
func (c client) expect(query, suffix string) {
	c.Helper()
	if output := c.try(query); !strings.HasSuffix(output, suffix) {
		c.Errorf("%.300s\ngot:  %.300s\nwant: ...%s", query, output, suffix)
	}
}
