package bind

// What the parts of a statement take, in the bound tree, a plan and a machine together.
const (
	queryBytes   = 2 << 10
	partBytes    = 256 // one node of an expression
	columnBytes  = 256
	leafBytes    = 1 << 10 // the scan of one partition
	nestedBytes  = 1 << 10 // a query or a join
	paramBytes   = 48      // A statement of a routine has all its variables as parameters.
	useBytes     = 256
	pointerBytes = 8
)

// BytesBeyondShare returns by how much a plan or a machine of some size exceeds what q.Bytes allows for it.
func (q *Query) BytesBeyondShare(bytes int) int { return max(bytes-q.Bytes, 0) }

// countNested counts a query or a join that has been bound, and has added columns since there were so many.
// Each operator above a column has a few sets with a bit for it, in each pass of the planner.
func (b *binder) countNested(columnsBefore int) {
	b.grow(nestedBytes + len(b.query.Columns) - columnsBefore)
}

// grow counts more of the statement. Views and stars can make it far larger than its text.
func (b *binder) grow(bytes int) {
	b.query.Bytes += bytes
	b.check(nil, b.env.Values.Reserve(b.query.Bytes))
}

func (b *binder) addParts(count int) {
	b.parts += count
	b.grow(count * partBytes)
}
