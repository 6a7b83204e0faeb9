package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

const postgreSQL harness.Kind = "postgres"

// An sqlWorkload is one whose peer is PostgreSQL.
type sqlWorkload struct {
	load func(*database) error
	// drive works for about a period, and checks the answers.
	drive func(db *database, period time.Duration) (work, error)
	// viaFollower connects to a follower, if there is one. Otherwise clients connect to the leader,
	// as PostgreSQL's do to the primary.
	viaFollower bool
}

// work is what a client reports.
type work struct {
	operations, perSecond float64
	latencies             []float64 // of a sample, in milliseconds and in order
}

// A database is Quorate, or a PostgreSQL primary with its standbys.
type database struct {
	url   string
	usage func() (cpu time.Duration, bytes int64, err error)
	// members are those to profile.
	members []*harness.Member
	close   func()
}

func startQuorate(w workload, size int) (*database, error) {
	c, err := harness.Start(w.options(harness.Quorate, size))
	if err != nil {
		return nil, err
	}
	member, err := c.Leader()
	if w.sql.viaFollower && size > 1 {
		member, err = c.Follower()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return &database{member.SQLURL, c.Usage, c.Members, c.Close}, nil
}

func startPostgres(w workload, size int) (*database, error) {
	var settings []string
	if size > 1 {
		settings = []string{fmt.Sprintf("synchronous_standby_names=ANY %d (*)", size/2)}
	}
	primary, err := postgres.Start(settings...)
	if err != nil {
		return nil, err
	}
	servers := []*postgres.Server{primary}
	db := &database{url: primary.URL}
	front, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, primary.Close())
	}
	source := primary.URL
	address := regexp.MustCompile(`127[.0-9]+:[0-9]+`).FindString(source)
	if w.roundTrip > 0 {
		go harness.Delay(front, address, w.roundTrip)
		source = strings.Replace(source, address, front.Addr().String(), 1)
	}
	db.close = func() {
		front.Close()
		for _, s := range servers {
			s.Close()
		}
	}
	db.usage = func() (cpu time.Duration, bytes int64, err error) {
		for _, s := range servers {
			used, held, usageErr := s.Usage()
			cpu = cpu + used
			bytes = bytes + held
			err = errors.Join(err, usageErr)
		}
		return cpu, bytes, err
	}
	for range size - 1 {
		standby, err := postgres.StartStandby(source)
		if err != nil {
			db.close()
			return nil, err
		}
		servers = append(servers, standby)
	}
	return db, nil
}

// connected calls use with a connection of its own.
func (db *database) connected(use func(context.Context, *pgx.Conn) error) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, db.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return use(ctx, conn)
}

// execute runs statements, each in a transaction of its own.
func (db *database) execute(statements ...string) error {
	return db.connected(func(ctx context.Context, conn *pgx.Conn) (err error) {
		for i := 0; i < len(statements) && err == nil; i++ {
			_, err = conn.Exec(ctx, statements[i])
		}
		return err
	})
}

func (db *database) number(query string) (n float64, err error) {
	err = db.connected(func(ctx context.Context, conn *pgx.Conn) error { return conn.QueryRow(ctx, query).Scan(&n) })
	return n, err
}

func (db *database) tool(name string, args ...string) (string, error) {
	path, err := postgres.Tool(name)
	if err != nil {
		return "", err
	}
	return harness.Run(path, append(args, db.url)...)
}

func (s *subject) startSQL(w workload, kind harness.Kind, size int) error {
	start := startQuorate
	if kind == postgreSQL {
		start = startPostgres
	}
	db, err := start(w, size)
	if err != nil {
		return err
	}
	s.members = db.members
	s.cleanups = append(s.cleanups, db.close)
	s.round = func() (result, error) { return db.measure(w) }
	// Neither server is charged for what the load left it to do, nor measured with cold caches.
	if err := cmp.Or(w.sql.load(db), awaitIdle(db.usage)); err != nil || w.once {
		return err
	}
	return cmp.Or(failure(w.sql.drive(db, *duration/2)), awaitIdle(db.usage))
}

func (db *database) measure(w workload) (result, error) {
	cpuBefore, _, err := db.usage()
	if err != nil {
		return result{}, err
	}
	// PostgreSQL's processes, and their memory, go with their clients.
	memory := make(chan int64, 1)
	time.AfterFunc(*duration*3/4, func() { _, bytes, _ := db.usage(); memory <- bytes })
	done, err := w.sql.drive(db, *duration)
	if err != nil {
		return result{}, err
	}
	err = awaitIdle(db.usage) // A round pays for the work that it leaves.
	cpuAfter, _, usageErr := db.usage()
	return result{
		cpuMicros: float64((cpuAfter - cpuBefore).Microseconds()) / done.operations, throughput: done.perSecond,
		p50Millis: done.latencies[len(done.latencies)/2], p99Millis: done.latencies[len(done.latencies)*99/100],
		peakMiB: float64(<-memory) / (1 << 20),
	}, cmp.Or(err, usageErr)
}
