package table

import (
	"sync/atomic"

	"github.com/quoratedb/quorate/internal/sql/catalog"
)

// Progress shows other sessions how far a session's COPY or index build has got. Only that session changes it.
type Progress struct {
	task atomic.Pointer[Task] // or nil

	// These count for the task.
	Rows, ExcludedRows, SkippedRows, Bytes atomic.Int64
}

// Task describes long work. It travels between members as JSON.
type Task struct {
	Command      string // as the progress views name it
	Table, Index catalog.ID
	// Rows are those that an index is being built from.
	Rows KeySpan
	// AwaitedLock, unless nil, is the name of a table's lock that the task needs in the mode ShareRowExclusive.
	// The task asks for it only now and then, so the lock manager does not always know.
	AwaitedLock                []byte
	Partitions, PartitionsDone int
}

// Report is a task with its counts.
type Report struct {
	Task
	RowsDone, ExcludedRows, SkippedRows, Bytes int64
}

// Start shows a task until end is called. Then the one that it has interrupted, by way of a function or
// a trigger, is shown again.
func (p *Progress) Start(task Task) (end func()) {
	outer := p.Report()
	p.show(&Report{Task: task})
	return func() { p.show(outer) }
}

func (p *Progress) show(r *Report) {
	p.task.Store(nil)
	if r != nil {
		p.Rows.Store(r.RowsDone)
		p.ExcludedRows.Store(r.ExcludedRows)
		p.SkippedRows.Store(r.SkippedRows)
		p.Bytes.Store(r.Bytes)
		p.task.Store(&r.Task)
	}
}

// Report returns nil if there is no task. Any goroutine may call it.
func (p *Progress) Report() *Report {
	task := p.task.Load()
	if task == nil {
		return nil
	}
	return &Report{*task, p.Rows.Load(), p.ExcludedRows.Load(), p.SkippedRows.Load(), p.Bytes.Load()}
}
