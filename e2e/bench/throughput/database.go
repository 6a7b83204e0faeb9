package main

import (
	"cmp"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/deployment"
	"github.com/quoratedb/quorate/e2e/internal/harness"
)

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

// A database is Quorate or PostgreSQL, with the clients that the workloads need.
type database struct{ *deployment.Deployment }

func (s *subject) startSQL(w workload, kind harness.Kind, size int) error {
	if err := s.deploy(w.options(kind, size)); err != nil {
		return err
	}
	db := &database{s.Deployment}
	if w.sql.viaFollower && kind == harness.Quorate && size > 1 {
		follower, err := db.Cluster.Follower()
		if err != nil {
			return err
		}
		db.URL = follower.SQLURL
	}
	s.round = func() (result, error) { return db.measure(w) }
	// Neither server is charged for what the load left it to do, nor measured with cold caches.
	if err := cmp.Or(w.sql.load(db), db.AwaitIdle(idleness)); err != nil || w.once {
		return err
	}
	return cmp.Or(failure(w.sql.drive(db, *duration/2)), db.AwaitIdle(idleness))
}

func (db *database) measure(w workload) (result, error) {
	cpuBefore, _, err := db.Usage()
	if err != nil {
		return result{}, err
	}
	// PostgreSQL's processes, and their memory, go with their clients.
	memory := make(chan int64, 1)
	time.AfterFunc(*duration*3/4, func() { _, bytes, _ := db.Usage(); memory <- bytes })
	done, err := w.sql.drive(db, *duration)
	if err != nil {
		return result{}, err
	}
	err = db.AwaitIdle(idleness) // A round pays for the work that it leaves.
	cpuAfter, _, usageErr := db.Usage()
	return result{
		cpuMicros: float64((cpuAfter - cpuBefore).Microseconds()) / done.operations, throughput: done.perSecond,
		p50Millis: done.latencies[len(done.latencies)/2], p99Millis: done.latencies[len(done.latencies)*99/100],
		peakMiB: float64(<-memory) / (1 << 20),
	}, cmp.Or(err, usageErr)
}
