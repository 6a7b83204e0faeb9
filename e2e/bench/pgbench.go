package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/quoratedb/quorate/e2e/harness"
	"github.com/quoratedb/quorate/e2e/postgres"
)

const postgreSQL harness.Kind = "postgres"

// A pgbenchRun is a workload that pgbench drives, at scale 10 with 16 clients.
type pgbenchRun struct {
	script, protocol string
	// viaFollower connects to a follower, if there is one. Otherwise clients connect to the leader,
	// as PostgreSQL's do to the primary.
	viaFollower bool
}

// A database is Quorate, or a PostgreSQL primary with its standbys.
type database struct {
	url   string
	usage func() (cpu time.Duration, bytes int64, err error)
	// members are those to profile.
	members []*harness.Member
	close   func()
}

func startQuorate(run *pgbenchRun, size int) (*database, error) {
	c, err := harness.Start(harness.Options{Size: size, Args: []string{"--enable-pprof"}})
	if err != nil {
		return nil, err
	}
	member, err := c.Leader()
	if run.viaFollower && size > 1 {
		member, err = c.Follower()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return &database{member.SQLURL, c.Usage, c.Members, c.Close}, nil
}

func startPostgres(_ *pgbenchRun, size int) (*database, error) {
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
	db.close = func() {
		for _, s := range servers {
			s.Close()
		}
	}
	db.usage = func() (cpu time.Duration, bytes int64, err error) {
		for _, s := range servers {
			used, held, usageErr := s.Usage()
			cpu, bytes, err = cpu+used, bytes+held, errors.Join(err, usageErr)
		}
		return cpu, bytes, err
	}
	for range size - 1 {
		standby, err := primary.StartStandby()
		if err != nil {
			db.close()
			return nil, err
		}
		servers = append(servers, standby)
	}
	return db, nil
}

func (db *database) pgbench(args ...string) (string, error) {
	path, err := postgres.Tool("pgbench")
	if err != nil {
		return "", err
	}
	output, err := exec.Command(path, append(args, db.url)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("pgbench: %w\n%s", err, output)
	}
	return string(output), nil
}

func measurePgbench(w workload, kind harness.Kind, size int) (result, error) {
	start := startQuorate
	if kind == postgreSQL {
		start = startPostgres
	}
	db, err := start(w.pgbench, size)
	if err != nil {
		return result{}, err
	}
	defer db.close()
	if _, err := db.pgbench("--initialize", "--scale=10"); err != nil {
		return result{}, err
	}
	// Neither server is charged for what the load left it to do, nor measured with cold caches.
	if err := awaitIdle(db.usage); err != nil {
		return result{}, err
	}
	if _, err := db.drive(w.pgbench, *duration); err != nil {
		return result{}, err
	}
	var profilers errgroup.Group
	if *profiles != "" {
		for _, m := range db.members {
			profilers.Go(func() error { return saveProfile(m, fmt.Sprintf("%s-%d-%s.prof", w.name, size, m.Name)) })
		}
	}
	res, err := db.drive(w.pgbench, *duration)
	return res, cmp.Or(err, profilers.Wait(), db.checkBalances())
}

func (db *database) drive(run *pgbenchRun, period time.Duration) (res result, err error) {
	logs, err := os.MkdirTemp("", "pgbench")
	if err != nil {
		return res, err
	}
	defer os.RemoveAll(logs)
	cpuBefore, _, err := db.usage()
	if err != nil {
		return res, err
	}
	// PostgreSQL's processes, and their memory, go with their clients.
	memory := make(chan int64, 1)
	time.AfterFunc(period*3/4, func() { _, bytes, _ := db.usage(); memory <- bytes })
	output, err := db.pgbench("--no-vacuum", "--client=16", "--jobs=2", "--builtin="+run.script, "--protocol="+run.protocol,
		fmt.Sprintf("--time=%.0f", max(period.Seconds(), 1)), "--log", "--sampling-rate=0.1", "--log-prefix="+filepath.Join(logs, "log"))
	if err != nil {
		return res, err
	}
	time.Sleep(100 * time.Millisecond) // for PostgreSQL to reap them
	cpuAfter, _, err := db.usage()
	latencies, logErr := readLatencies(logs)
	done := numberAfter(output, "actually processed: ")
	if err := cmp.Or(err, logErr); err != nil || done == 0 || numberAfter(output, "failed transactions: ") > 0 {
		return res, cmp.Or(err, errors.New(output))
	}
	return result{
		cpuMicros: float64((cpuAfter - cpuBefore).Microseconds()) / done, throughput: numberAfter(output, "tps = "),
		p50Millis: latencies[len(latencies)/2], p99Millis: latencies[len(latencies)*99/100], peakMiB: float64(<-memory) / (1 << 20),
	}, nil
}

func numberAfter(text, label string) float64 {
	_, rest, _ := strings.Cut(text, label)
	number, _ := strconv.ParseFloat(strings.Fields(rest + " 0")[0], 64)
	return number
}

// readLatencies returns those in pgbench's logs, in milliseconds and in order.
func readLatencies(dir string) (latencies []float64, err error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	for _, path := range paths {
		log, readErr := os.ReadFile(path)
		err = cmp.Or(err, readErr)
		for line := range strings.Lines(string(log)) {
			micros, parseErr := strconv.ParseFloat(strings.Fields(line)[2], 64)
			latencies, err = append(latencies, micros/1000), cmp.Or(err, parseErr)
		}
	}
	slices.Sort(latencies)
	return latencies, err
}

func (db *database) checkBalances() error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, db.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return postgres.CheckPgbench(ctx, conn)
}
