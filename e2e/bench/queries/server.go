package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// server is a running database, and the one connection to it.
type server struct {
	name string
	conn *pgx.Conn
	cpu  func() (time.Duration, error)
	stop func()
}

func startQuorate(ctx context.Context) (*server, error) {
	cluster, err := harness.Start(harness.Options{Size: 1, Binary: *binary, Args: []string{"--enable-pprof"}})
	if err != nil {
		return nil, err
	}
	member := cluster.Members[0]
	log.Printf("Quorate's profiles are at %s/debug/pprof/", member.ClientURL)
	s := &server{name: "Quorate", cpu: member.CPU, stop: cluster.Close}
	return s, s.connect(ctx, member.SQLURL)
}

func startPostgres(ctx context.Context) (*server, error) {
	// Its buffers hold all the data, as they would on a tuned server. Dropping 10,000 partitions takes the locks.
	pg, err := postgres.Start("max_parallel_workers_per_gather=0", "max_parallel_maintenance_workers=0", "jit=off",
		"work_mem=32MB", "shared_buffers=512MB", "max_locks_per_transaction=2048")
	if err != nil {
		return nil, err
	}
	s := &server{name: "PostgreSQL", stop: func() {
		if err := pg.Close(); err != nil {
			log.Print(err)
		}
	}}
	// Only the backend is counted, where Quorate is counted whole.
	s.cpu = func() (used time.Duration, err error) {
		stats, err := os.ReadFile(fmt.Sprintf("/proc/%d/schedstat", s.conn.PgConn().PID()))
		if err == nil {
			_, err = fmt.Sscan(string(stats), &used)
		}
		return used, err
	}
	return s, s.connect(ctx, pg.URL)
}

func (s *server) connect(ctx context.Context, url string) (err error) {
	if s.conn, err = pgx.Connect(ctx, url); err != nil {
		s.stop()
	}
	return err
}
