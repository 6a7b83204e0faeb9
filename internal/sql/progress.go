package sql

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/pgcatalog"
	"github.com/quoratedb/quorate/internal/sql/table"
)

// progressRows adds a row for each session with a task of one of two kinds: a COPY, or else an index build.
func (m monitor) progressRows(copies bool, add func(pgcatalog.Row)) error {
	s := m.session
	for _, a := range s.engine.askSessions(s.ctx, sessionRequest{}) {
		if a.Progress == nil || strings.HasPrefix(a.Progress.Command, "COPY") != copies {
			continue
		}
		row := pgcatalog.Row{"pid": a.PID, "datid": a.DatabaseID, "datname": a.Database}
		switch {
		case !m.maySee(a):
		case copies:
			maps.Copy(row, copyProgress(a.Progress))
		default:
			details, err := m.indexProgress(a)
			if err != nil {
				return err
			}
			maps.Copy(row, details)
		}
		add(row)
	}
	return nil
}

func copyProgress(p *table.Report) pgcatalog.Row {
	return pgcatalog.Row{
		"relid": p.Table, "command": p.Command, "type": "PIPE", "bytes_processed": p.Bytes, "bytes_total": 0,
		"tuples_processed": p.RowsDone, "tuples_excluded": p.ExcludedRows, "tuples_skipped": p.SkippedRows,
	}
}

func (m monitor) indexProgress(a activity) (pgcatalog.Row, error) {
	s, p := m.session, a.Progress
	blockers, err := m.blockingPIDs(a.PID)
	if err != nil {
		return nil, err
	}
	row := pgcatalog.Row{
		"relid": p.Table, "index_relid": p.Index, "command": p.Command, "phase": "waiting for writers before build",
		"lockers_total": len(blockers), "lockers_done": 0, "current_locker_pid": 0, "blocks_total": 0, "blocks_done": 0,
		"tuples_total": 0, "tuples_done": p.RowsDone, "partitions_total": p.Partitions, "partitions_done": p.PartitionsDone,
	}
	if len(blockers) > 0 {
		row["current_locker_pid"] = blockers[0]
	}
	if p.AwaitedLock != nil {
		return row, nil
	}
	// Whoever looks pays for the total, so that a build which nobody watches does not.
	tx := s.engine.manager.Begin()
	defer tx.Rollback()
	estimate, err := table.EstimateRows(s.ctx, tx.Latest(), p.Rows)
	row["phase"] = "building index: scanning table"
	row["tuples_total"] = max(int64(estimate.Rows), p.RowsDone)
	return row, err
}

// withAwaitedLocks adds the waits of tasks that have left the lock manager's queue for a moment.
func withAwaitedLocks(states []lockmgr.LockState, sessions []activity) []lockmgr.LockState {
	for _, a := range sessions {
		queued := func(l lockmgr.LockState) bool { return l.Session == a.Locker && l.Blockers != nil }
		if a.Progress == nil || a.Progress.AwaitedLock == nil || slices.ContainsFunc(states, queued) {
			continue
		}
		wait := lockmgr.LockState{Session: a.Locker, Key: a.Progress.AwaitedLock, Mode: lockmgr.ShareRowExclusive}
		blockers := map[command.TxnID]bool{}
		for _, held := range states {
			if held.Blockers == nil && held.Session != a.Locker && bytes.Equal(held.Key, wait.Key) && held.Mode.Conflicts(wait.Mode) {
				blockers[held.Session] = true
			}
		}
		if len(blockers) > 0 {
			wait.Blockers = slices.Collect(maps.Keys(blockers))
			states = append(states, wait)
		}
	}
	return states
}

// countedReader adds the bytes that it reads to a count.
type countedReader struct {
	io.Reader
	count *atomic.Int64
}

func (r countedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count.Add(int64(n))
	return n, err
}

// countedWriter adds the bytes that it writes to a count.
type countedWriter struct {
	io.Writer
	count *atomic.Int64
}

func (w countedWriter) Write(p []byte) (int, error) {
	w.count.Add(int64(len(p)))
	return w.Writer.Write(p)
}
