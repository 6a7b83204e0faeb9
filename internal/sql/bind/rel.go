package bind

import (
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// ColumnID names a value in a statement.
type ColumnID int32

// NoColumn is the zero ColumnID, which names nothing.
const NoColumn ColumnID = 0

// Column describes the value behind a [ColumnID].
type Column struct {
	Name     string
	Relation string // the alias of the FROM item that it comes from, if any
	Type     *types.Type
	Scan     *Scan // set for a column of a table
}

// Row is consecutive columns, one for each slot of a table, so that the
// executor can hand it to the storage layer as a slice.
type Row struct {
	First ColumnID
	Len   int
}

// Column returns the column for a slot.
func (r Row) Column(slot int) ColumnID { return r.First + ColumnID(slot) }

// Slot returns the slot of a column, and whether it is in the row at all.
func (r Row) Slot(c ColumnID) (int, bool) {
	slot := int(c - r.First)
	return slot, slot >= 0 && slot < r.Len
}

// Slots returns the slots of those of the columns that are in the row.
func (r Row) Slots(columns ColumnSet) []int {
	var slots []int
	for c := range columns.All() {
		if slot, ok := r.Slot(c); ok {
			slots = append(slots, slot)
		}
	}
	return slots
}

// Columns lists the columns of the row.
func (r Row) Columns() []ColumnID {
	columns := make([]ColumnID, r.Len)
	for slot := range columns {
		columns[slot] = r.Column(slot)
	}
	return columns
}

// Rel is a relational operator: a stream of rows, each of which sets columns.
type Rel interface {
	// Map returns a copy of the operator whose parts have passed through m.
	Map(m Mapper) Rel
	cache() *memo
}

// Definition gives a column the value of an expression.
type Definition struct {
	Column ColumnID
	Expr   *Expr
}

// SortKey is one key of an ordering.
type SortKey struct {
	Expr  *Expr
	Order types.Order
}

// Scan reads a table, a materialized view or a virtual relation.
type Scan struct {
	memo
	Table   *catalog.Table
	Alias   string
	Row     Row
	Key     ColumnID      // the row's storage key; NoColumn for a relation that has none
	Indexes []*Index      // those that can be searched
	Use     *Use          // tells which columns the statement names
	AsOf    mvcc.Revision // 0 for the statement's snapshot

	// Hierarchy is set if the rows come from the tables below Table. Leaves then has a scan of each
	// that stores rows, of which the planner makes an Append.
	Hierarchy *catalog.Hierarchy
	Leaves    []*Scan
	// Root and Leaf are set in such a scan. Its Row and its Key are those of the Root.
	Root *Scan
	Leaf *catalog.HierarchyNode
}

// Index is an index with its keys and predicate bound to the columns of a [Scan].
type Index struct {
	*catalog.Index
	Exprs     []*Expr
	Predicate []*Expr
}

// Values yields a row for each list of expressions.
type Values struct {
	memo
	Columns []ColumnID
	Rows    [][]*Expr
	// Constants is nil, or as long as Rows. Where it has a row, that stands for an empty one of Rows.
	Constants [][]types.Value
}

// Feed yields the rows that the caller supplies, as COPY does.
type Feed struct {
	memo
	Row Row
}

// ProjectSet calls set-returning functions for each input row, and yields their
// rows side by side until all are exhausted.
type ProjectSet struct {
	memo
	Input      Rel
	Calls      []SetCall
	Ordinality ColumnID
}

// SetCall is one call in a [ProjectSet]. Expr is a [Call] of a set-returning
// function, or else any expression, which yields one row.
type SetCall struct {
	Expr    *Expr
	Columns []ColumnID
}

// Filter keeps the rows for which all conditions are true.
type Filter struct {
	memo
	Input      Rel
	Conditions []*Expr
}

// Project adds computed columns. Each may read those before it.
type Project struct {
	memo
	Input       Rel
	Definitions []Definition
}

// JoinKind tells which rows a join yields.
type JoinKind uint8

// The kinds of join. A right join is bound as a left join.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	FullJoin
	SemiJoin // each left row that has a match
	AntiJoin // each left row that has none
)

// Join pairs rows. Right may read the columns of Left, except in a full join.
type Join struct {
	memo
	Kind        JoinKind
	Left, Right Rel
	Conditions  []*Expr
}

// Aggregate yields a row for each group. The grouping columns keep their IDs.
type Aggregate struct {
	memo
	Input   Rel
	GroupBy []ColumnID
	// Carried are columns that the grouping columns determine.
	Carried []ColumnID
	// Sets holds the grouping sets, and is nil when GroupBy is the only one.
	// SetNumber then tells which of them a row belongs to.
	Sets      []ColumnSet
	SetNumber ColumnID
	Calls     []AggregateCall
}

// AggregateCall is one aggregate function in an [Aggregate].
type AggregateCall struct {
	Column   ColumnID
	Call     *builtin.Call
	Args     []*Expr
	Distinct bool
	OrderBy  []SortKey
	Filter   *Expr // or nil
}

// Window adds the results of window functions to its input, which is sorted by
// PartitionBy and then by OrderBy.
type Window struct {
	memo
	Input       Rel
	PartitionBy []SortKey
	OrderBy     []SortKey
	Calls       []WindowCall
}

// WindowCall is one function in a [Window].
type WindowCall struct {
	Column ColumnID
	Call   *builtin.Call // of an aggregate or a window function
	Args   []*Expr
	Filter *Expr // or nil
	Frame  Frame
}

// Frame is the part of a partition that a window function sees.
type Frame struct {
	Unit       syntax.FrameUnit
	Start, End FrameBound
	Exclude    syntax.Exclusion
}

// FrameBound is one end of a [Frame].
type FrameBound struct {
	Kind   syntax.BoundKind
	Offset *Expr // for PRECEDING and FOLLOWING
	// In a RANGE frame, the bound lies where the Key of a row passes the Edge
	// of the current row.
	Key, Edge *Expr
}

// Sort orders its input.
type Sort struct {
	memo
	Input Rel
	Keys  []SortKey
}

// Unique keeps the first of each run of rows with equal keys.
type Unique struct {
	memo
	Input Rel
	Keys  []SortKey
}

// Limit skips Offset rows and then yields Count, either of which may be nil.
// It goes on while the keys in Ties stay the same.
type Limit struct {
	memo
	Input         Rel
	Count, Offset *Expr
	Ties          []SortKey
}

// Branch is an input whose columns are copied to those of its parent.
type Branch struct {
	Rel     Rel
	Columns []ColumnID
}

// Append yields the rows of each branch in turn.
type Append struct {
	memo
	Branches []Branch
	Columns  []ColumnID
}

// CommonTable is a query of a WITH clause.
type CommonTable struct {
	Branch
	Name  string
	Types []*types.Type
	// Inline is set when the one scan of it may run it in place.
	Inline bool
	// Writes is set for a statement that runs to its end even if nobody reads it.
	Writes bool
	// Round is set instead of Branch for the working table of a [Recursive]. It
	// is a column without a value, which the Recursive defines and the table's
	// scan reads, so that nothing above that scan is cached between rounds.
	Round ColumnID
}

// With marks where common tables come into scope. They are computed anew
// whenever it is.
type With struct {
	memo
	Input  Rel
	Tables []*CommonTable
}

// CommonScan reads a common table.
type CommonScan struct {
	memo
	Table   *CommonTable
	Columns []ColumnID
}

// Recursive yields the rows of Start, and then runs Step over the rows of the
// round before, which it reads from Working, until a round yields none.
type Recursive struct {
	memo
	Start, Step Branch
	Working     *CommonTable
	Distinct    bool
	Columns     []ColumnID
}

// Recheck is what must be worked out again when a row that was read from the
// snapshot turns out to have changed by the time that it is locked.
type Recheck struct {
	Definitions []Definition
	Conditions  []*Expr
}

// Lock locks the table rows behind each input row, as FOR UPDATE does.
type Lock struct {
	memo
	Input   Rel
	Targets []LockTarget
	Recheck Recheck
}

// LockTarget is one table of a [Lock].
type LockTarget struct {
	Scan     *Scan
	Strength syntax.LockStrength
	Wait     syntax.LockWait
}

// Modify writes to a table, taking for each input row the first action that
// applies. It yields the rows that it wrote. INSERT, UPDATE and DELETE are the
// cases of MERGE with a single action.
type Modify struct {
	memo
	Input   Rel
	Command Command
	Table   *catalog.Table
	// Hierarchy is set if Table is partitioned.
	Hierarchy *catalog.Hierarchy
	// Key and Old are the existing row, which Input reads unless it is an INSERT.
	Key ColumnID
	Old Row
	New Row
	// Result is New, or Old for a deleted row.
	Result Row
	// Remains, if the statement has RETURNING, is NULL for a deleted row.
	Remains  ColumnID
	Actions  []Action
	Conflict *Conflict
	Checks   []ViewCheck
	Recheck  Recheck
	// Repeats is set when Input can yield the same row of Table twice.
	Repeats bool
	// In a MERGE, Sourced is NULL for a row without a source, and ActionName
	// receives the name of the action that was taken.
	Sourced, ActionName ColumnID
}

// Action is one thing that a [Modify] can do.
type Action struct {
	Match     syntax.MergeMatch
	Condition *Expr // or nil
	Do        syntax.MergeAction
	Set       []Definition // of the columns of New that change
}

// Conflict says what an INSERT does about a row that is already there.
type Conflict struct {
	Arbiters []*catalog.Index // nil for all unique indexes
	Excluded Row              // the row that was to be inserted
	Action   Action
}

// OneRow returns a relation with one row and no columns.
func OneRow() *Values { return &Values{Rows: [][]*Expr{nil}} }

// Filtered returns the rows of r that meet the conditions.
func Filtered(r Rel, conditions []*Expr) Rel {
	if len(conditions) == 0 {
		return r
	}
	return &Filter{Input: r, Conditions: conditions}
}

// Projected returns r with the given columns added.
func Projected(r Rel, definitions []Definition) Rel {
	if len(definitions) == 0 {
		return r
	}
	return &Project{Input: r, Definitions: definitions}
}
