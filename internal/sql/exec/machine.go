// Package exec runs plans.
//
// A plan is compiled into a machine: a file of registers, one for each column
// of the statement, and a tree of operators over it. Operators pass no rows to
// one another. Next leaves a row in the registers of its columns, where
// expressions, which are closures over pointers to registers, find it. So a
// join copies nothing, and a correlated subquery simply reads the registers of
// the query around it. A machine is used again for later runs of its plan,
// which then allocate nothing of their own.
//
// Invariants:
//
//   - An operator that overwrites the registers of its input puts them back
//     before it asks that input for another row.
//   - An operator that keeps rows keeps as many as the session's account grants, up to
//     Env.WorkMem, and moves the rest to a temporary file. See memory.go.
//   - Every loop that can run long calls tick, and every call on a value of no fixed size polls too.
//   - Errors travel as panics of a private type, so that the path of each row
//     has no checks for them. None leaves the package.
package exec

import (
	"context"

	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

const (
	defaultWorkMem   = 32 << 20
	defaultTempLimit = 16 << 30
)

// Env is what statements run in. A session has one.
type Env struct {
	Tables  *table.Session
	Catalog *catalog.Catalog
	Values  builtin.Env
	Memory  *memory.Account
	// Working is what the Reserve of Values adds to.
	Working    *memory.Reservation
	LargePlans *LargePlans
	Virtual    VirtualTables
	Keys       KeyTable
	// WorkMem is the most bytes of rows that one operator holds, and TempLimit
	// how many a statement may spill to files in Scratch. Zero means the default.
	WorkMem, TempLimit int64
	Scratch            *disk.Scratch

	openScans int
}

// RowSource yields rows that come from outside the stored tables. If it has a
// Close method, that is called when no more are wanted. That of a writable
// relation has a Key method, which names the current row.
type RowSource interface {
	Next(row []types.Value) (bool, error)
}

// VirtualTables computes the rows of relations that are not stored.
type VirtualTables interface {
	Scan(ctx context.Context, scan VirtualScan) (RowSource, error)
}

// VirtualScan asks for the rows of a virtual relation, with values for at least
// the Needed slots. The search is a hint, and more rows do no harm; but those of
// an index that can order must come in its order.
type VirtualScan struct {
	Table *catalog.Table
	Index *catalog.Index // nil for all rows
	indexam.Search
	Needed []int
	Reader *txn.Reader
}

// RowList is a RowSource of rows that have been built.
type RowList [][]types.Value

// Next takes the first row off the list.
func (l *RowList) Next(row []types.Value) (bool, error) {
	if len(*l) == 0 {
		return false, nil
	}
	copy(row, (*l)[0])
	*l = (*l)[1:]
	return true, nil
}

// Close does nothing.
func (*RowList) Close() {}

// operator is a stream of rows. Open starts it, also over again. What it holds
// is let go by a function that it has given to the machine's atEnd.
type operator interface {
	Open()
	Next() bool
}

// machine is one compiled copy of a plan. It serves one run at a time.
type machine struct {
	// stackBytes is the most stack that a run takes, without the routines that it calls.
	stackBytes int
	// extraBytes is the memory that it and its plan take beyond the query's Bytes.
	extraBytes int
	readsAll   bool // see Rows.ReadAll
	plan       *plan.Plan
	columns    []bind.Column
	registers  []types.Value
	params     []types.Value
	// starters run before the first row, and finishers after the last of a
	// statement that writes. releasers run however a run ends.
	starters, finishers, releasers []func()
	workLimit                      int  // in the place of Env.WorkMem, unless it is zero
	heavy                          bool // see heavyBytes

	// The state of the current run.
	ctx      context.Context
	task     *cpu.Task // that of ctx
	env      *Env
	snapshot *txn.Reader
	feed     RowSource
	// written holds the keys of the rows that have been changed, where a
	// statement could otherwise change one twice.
	written      *keySet
	holdings     []*holding // that have grown
	spilledBytes int64      // now on disk
	spilledEver  int64
	epoch        uint64 // see memoize.go
	held         bool   // set if other statements may run between its rows
}

func (m *machine) atEnd(release func()) { m.releasers = append(m.releasers, release) }

func (m *machine) release() {
	for _, release := range m.releasers {
		release()
	}
	m.written.reset()
	m.written = nil
	m.freeHoldings()
	clear(m.registers)
	clear(m.params)
	m.ctx = nil
	m.task = nil
	m.env = nil
	m.snapshot = nil
	m.feed = nil
}

func (m *machine) runUnder(ctx context.Context) {
	m.ctx = ctx
	m.task = cpu.TaskOf(ctx)
}

// enterStack counts the stack that a run may take, and returns that for the caller to ascend by.
func (m *machine) enterStack() (bytes int) {
	m.task.Descend(m.stackBytes)
	return m.stackBytes
}

func (m *machine) tick() { m.task.Poll() }

func (m *machine) row(r bind.Row) []types.Value { return m.registers[r.First:][:r.Len:r.Len] }

// layout is a list of registers that an operator saves and restores.
type layout struct {
	registers []*types.Value
	types     []*types.Type
}

func (m *machine) layout(columns []bind.ColumnID) layout {
	var l layout
	for _, c := range columns {
		l.registers = append(l.registers, &m.registers[c])
		l.types = append(l.types, m.columns[c].Type)
	}
	return l
}

func (l layout) width() int { return len(l.registers) }

func (l layout) save(row []types.Value) {
	for i, register := range l.registers {
		row[i] = *register
	}
}

func (l layout) restore(row []types.Value) {
	for i, register := range l.registers {
		*register = row[i]
	}
}

func (l layout) setNull() {
	for _, register := range l.registers {
		*register = types.Null
	}
}

func fail(err error) { panic(sqlerr.Refusal{Err: err}) }

// Nearly every step here can fail, so these two have short names.

func check(err error)                  { sqlerr.Check(err) }
func must[T any](value T, err error) T { return sqlerr.Must(value, err) }
