package sql

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// metrics counts what the sessions of a member do.
type metrics struct {
	seconds                         prometheus.Histogram
	errors                          *prometheus.CounterVec
	connects, retries, plans, slows prometheus.Counter
	// lastSlow is when a slow statement was last logged, in Unix seconds.
	lastSlow atomic.Int64
}

func newMetrics() *metrics {
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &metrics{
		seconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "quorate_sql_query_duration_seconds", Help: "Time that a query takes, with the sending of its rows.",
			Buckets: prometheus.ExponentialBuckets(0.0001, 4, 10),
		}),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "quorate_sql_errors_total", Help: "Errors sent to clients. 40P01 is a deadlock, and 55P03 a lock that was not had.",
		}, []string{"sqlstate"}),
		connects: counter("quorate_sql_connections_total", "Sessions started."),
		retries:  counter("quorate_sql_retries_total", "Statements run again, unseen by their clients."),
		plans:    counter("quorate_sql_plan_cache_misses_total", "Statements that had to be bound and planned."),
		slows:    counter("quorate_sql_slow_queries_total", "Queries that took longer than --sql-slow-query-duration."),
	}
}

// Collectors returns the engine's metrics, for the caller to register.
func (e *Engine) Collectors() []prometheus.Collector {
	gauge := func(name, help string, read func() int) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	m := e.metrics
	return []prometheus.Collector{
		m.seconds, m.errors, m.connects, m.retries, m.plans, m.slows,
		gauge("quorate_sql_connections", "Open sessions.", func() int {
			e.mu.Lock()
			defer e.mu.Unlock()
			return len(e.sessions)
		}),
		gauge("quorate_sql_connections_limit", "The most sessions that may be open.", func() int { return e.options.MaxConnections }),
		gauge("quorate_sql_heavy_statements_running", "Heavy statements that have a turn on the CPU.", func() int {
			running, _ := e.scheduler.Load()
			return running
		}),
		gauge("quorate_sql_heavy_statements_queued", "Heavy statements that wait for a turn on the CPU.", func() int {
			_, waiting := e.scheduler.Load()
			return waiting
		}),
		gauge("quorate_sql_locks", "Rows, tables and advisory keys that are locked. Only the leader has any.", func() int { return e.member.Locks.Counts().Locked }),
		gauge("quorate_sql_lock_waiters", "Sessions that wait for a lock. Only the leader has any.", func() int { return e.member.Locks.Counts().Waiting }),
	}
}

// observe counts the query that has just ended, and logs at most one slow query a second, since
// what slows one mostly slows many.
func (s *Session) observe(query string) {
	s.took = time.Since(s.startedAt)
	e, took := s.engine, s.took
	e.metrics.seconds.Observe(took.Seconds())
	if e.options.SlowQuery <= 0 || took < e.options.SlowQuery {
		return
	}
	e.metrics.slows.Inc()
	if now := time.Now().Unix(); e.metrics.lastSlow.Swap(now) != now {
		e.options.Logger.Warn("a SQL query was slow", "took", took, "pid", s.BackendPID(), "database", s.env.Database(), "user", s.env.User(),
			"query", syntax.Redact(query, maxShownQueryBytes))
	}
}
