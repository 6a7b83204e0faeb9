package bind

// What the parts of a statement take, in the bound tree, a plan and a machine together.
const (
	queryBytes  = 2 << 10
	partBytes   = 256 // one node of an expression
	columnBytes = 256
	leafBytes   = 1 << 10 // the scan of one partition
)

// grow counts more of the statement. Views and stars can make it far larger than its text.
func (b *binder) grow(bytes int) {
	b.query.Bytes += bytes
	b.check(nil, b.env.Values.Reserve(b.query.Bytes))
}

func (b *binder) addParts(count int) {
	b.parts += count
	b.grow(count * partBytes)
}
