package deployment

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// Connected calls use with a connection of its own.
func (d *Deployment) Connected(use func(context.Context, *pgx.Conn) error) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, d.URL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return use(ctx, conn)
}

// Execute sends statements one by one on a new connection, and stops at the first that fails.
func (d *Deployment) Execute(statements ...string) error {
	return d.Connected(func(ctx context.Context, conn *pgx.Conn) error {
		for _, statement := range statements {
			if _, err := conn.Exec(ctx, statement); err != nil {
				return fmt.Errorf("%.80s: %w", statement, err)
			}
		}
		return nil
	})
}

// Number returns the answer to a query for one number.
func (d *Deployment) Number(query string) (n float64, err error) {
	err = d.Connected(func(ctx context.Context, conn *pgx.Conn) error { return conn.QueryRow(ctx, query).Scan(&n) })
	return n, err
}

// Tool runs one of PostgreSQL's programs on the database, and returns what it prints.
func (d *Deployment) Tool(name string, args ...string) (string, error) {
	path, err := postgres.Tool(name)
	if err != nil {
		return "", err
	}
	return harness.Run(path, append(args, d.URL)...)
}
