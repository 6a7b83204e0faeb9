package plan

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/txn"
)

const (
	maxSampledTables = 4096
	// A table in use is sampled again after this many times what the last
	// sample took, and no sooner than minSampleAge. That is how a member
	// notices what the others wrote.
	sampleAgeFactor = 500
	minSampleAge    = 10 * time.Second
	// A table has outgrown its sample once it has twice the rows, and so many more.
	slackRows = 50
)

// Statistics holds one member's samples of the tables that its queries read.
//
// They are a cache: nothing is stored or replicated. A table's first use reads
// its first rows and a few from all over it, which takes about as long at any size.
// A longer table is then read whole in the background, as is one that has changed
// much or has not been read for a while.
type Statistics struct {
	manager *txn.Manager
	pool    *memory.Pool
	ledger  *sampleLedger
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	turn    chan struct{} // held by the one background sample that may run

	mu     sync.RWMutex
	tables map[span]*tableStatistics
}

type tableStatistics struct {
	current atomic.Pointer[datedSample]
	// changed and grown count this member's writes since the sample.
	changed, grown atomic.Int64
	refreshing     atomic.Bool
}

type datedSample struct {
	*tableSample
	bytes   int
	expires time.Time
	// version advances when a sample is so unlike the last that plans should be remade.
	version int
	// planned is the number of rows when the version began.
	planned float64
}

// sampledTable is a sample that a plan was made from.
type sampledTable struct {
	owner   *Statistics
	source  sampleSource
	stats   *tableStatistics
	sample  *tableSample
	version int
}

// NewStatistics returns an empty cache, which reads tables through m.
func NewStatistics(m *txn.Manager, pool *memory.Pool) *Statistics {
	ctx, stop := context.WithCancel(context.Background())
	return &Statistics{
		manager: m, pool: pool, ledger: newSampleLedger(pool), ctx: ctx, stop: stop,
		turn: make(chan struct{}, 1), tables: map[span]*tableStatistics{},
	}
}

// Close stops the background work and waits for it. No query may be running.
func (s *Statistics) Close() {
	s.stop()
	s.workers.Wait()
}

// Analyze samples a table now, as r sees it. The hierarchy is nil unless the table is partitioned.
func (s *Statistics) Analyze(ctx context.Context, r *txn.Reader, t *catalog.Table, h *catalog.Hierarchy) error {
	return s.resample(ctx, s.of(t), r, sampleSource{t, h}, 0, true)
}

// Wrote notes that a statement changed rows, and by how many the table grew.
func (s *Statistics) Wrote(t *catalog.Table, changed, grown int64) {
	if s != nil {
		stats := s.of(t)
		stats.changed.Add(changed)
		stats.grown.Add(grown)
	}
}

func (s *Statistics) of(t *catalog.Table) *tableStatistics {
	s.mu.RLock()
	stats := s.tables[spanOf(t)]
	s.mu.RUnlock()
	if stats != nil {
		return stats
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tables[spanOf(t)] == nil {
		for id := range s.tables {
			if len(s.tables) < maxSampledTables {
				break
			}
			delete(s.tables, id)
		}
		s.tables[spanOf(t)] = &tableStatistics{}
	}
	return s.tables[spanOf(t)]
}

func (s *Statistics) lookUp(ctx context.Context, t sampleSource) sampledTable {
	stats := s.of(t.table)
	if dated := stats.current.Load(); dated != nil && dated.rows == 0 {
		s.noticeLoad(ctx, t, stats, dated)
	}
	dated := s.freshen(ctx, t, stats)
	sample := dated.tableSample
	if sample.rows == 0 {
		sample = unsampled // an empty table seldom stays so
	}
	return sampledTable{s, t, stats, sample, dated.version}
}

func (t sampledTable) outdated(ctx context.Context) bool {
	return t.owner.freshen(ctx, t.source, t.stats).version != t.version
}

// freshen returns the latest sample, and sees to it that a stale one is replaced.
func (s *Statistics) freshen(ctx context.Context, t sampleSource, stats *tableStatistics) *datedSample {
	dated := stats.current.Load()
	if dated == nil || float64(stats.grown.Load()) > dated.rows+slackRows {
		// Planning cannot wait for the background. If this fails, so will the query.
		if s.sample(ctx, t, stats, sampleRows) != nil {
			return &datedSample{tableSample: unsampled}
		}
		dated = stats.current.Load()
	}
	stale := dated.partial || float64(stats.changed.Load()) > dated.rows/2+sampleRows || time.Now().After(dated.expires)
	if stale && stats.refreshing.CompareAndSwap(false, true) {
		s.noticeLoad(ctx, t, stats, dated)
		dated = stats.current.Load()
		s.workers.Go(func() {
			defer stats.refreshing.Store(false)
			s.turn <- struct{}{}
			defer func() { <-s.turn }()
			_ = s.sample(s.ctx, t, stats, 0) // the old sample stays, and the next use tries again
		})
	}
	return dated
}

// noticeLoad samples a table at once if it was short, and has outgrown its sample. Another member may
// have loaded it, and a plan for a few rows can take hours on many. Finding that out reads few keys.
func (s *Statistics) noticeLoad(ctx context.Context, t sampleSource, stats *tableStatistics, dated *datedSample) {
	if dated.rows >= sampleRows || t.hierarchy != nil {
		return
	}
	tx := s.manager.Begin()
	defer tx.Rollback()
	// If either read fails the old sample stays, and the query will fail too.
	if outgrown, _ := table.HasMoreRows(tx.Latest(), table.RowSpan(t.table), 2*int(dated.rows)+slackRows); outgrown {
		_ = s.resample(ctx, stats, tx.Latest(), t, sampleRows, true)
	}
}

// sample reads in a transaction of its own, so that no user's serializable
// transaction comes to depend on rows that it never asked for.
func (s *Statistics) sample(ctx context.Context, t sampleSource, stats *tableStatistics, limit int) error {
	tx := s.manager.Begin()
	defer tx.Rollback()
	// Latest takes no read barrier, which an estimate does not need. Nor may we wait for one: the program
	// is locked while it is planned, so other sessions that run it would wait too, and could not be canceled.
	return s.resample(ctx, stats, tx.Latest(), t, limit, limit > 0)
}

func (s *Statistics) resample(ctx context.Context, stats *tableStatistics, r *txn.Reader, t sampleSource, limit int, replan bool) error {
	start := time.Now()
	view, err := r.View()
	if err != nil {
		return err
	}
	defer view.BeginRareScan()()
	account := s.pool.Open(memory.SQL)
	defer account.Close()
	sample, err := takeSample(ctx, account, r, t, limit)
	if err != nil {
		return err
	}
	bytes := sample.measure()
	s.evictFor(stats, bytes)
	if !s.ledger.pay(sample, bytes) {
		sample.columns = nil
		bytes = 0
	}
	stats.changed.Store(0)
	grown := float64(stats.grown.Swap(0))
	if limit > 0 {
		// What was written may lie past the rows read, or not be committed yet.
		sample.rows = max(sample.rows, grown)
	}
	dated := &datedSample{tableSample: sample, bytes: bytes, planned: sample.rows}
	dated.expires = time.Now().Add(max(minSampleAge, time.Since(start)*sampleAgeFactor))
	if old := stats.current.Load(); old != nil {
		dated.version = old.version + 1
		if !replan && !old.partial && sample.rows <= 2*old.planned && old.planned <= 2*sample.rows {
			dated.version = old.version
			dated.planned = old.planned
		}
	}
	stats.current.Store(dated)
	return nil
}

// span names the stored rows of a table.
type span struct{ database, storage catalog.ID }

func spanOf(t *catalog.Table) span { return span{t.Database, t.Storage} }
