package syntax

// A resolved tree is one that a descriptor stores: see package definition. It refers to objects by
// their IDs and to columns by their slots, so that no later change of a name can change what it
// means. It is made of the parser's nodes, with the fields that are marked "resolved" set in place
// of names, and of the nodes in this file, which no text parses to.

// ObjectID is the ID of an object in the catalog, or the OID of a built-in type.
type ObjectID uint32

// Column is a resolved reference to a column, or to a whole row.
type Column struct {
	Position
	ColumnKey
}

// ColumnKey identifies a column of a FROM item.
type ColumnKey struct {
	// Item is the number in the item's [Alias], or OwnRow.
	Item int
	// Part tells apart the rows of an item that has several. It is OldRow, NewRow or ExcludedRow
	// for those versions of a row, and UsingRow for the alias of a USING clause. In ROWS FROM it
	// counts the functions, and then the ordinality.
	Part int
	// Slot is the column's slot in a relation or a composite type, its position in any other row,
	// or WholeRow.
	Slot int
	// Name takes the place of Slot for a system column, and for the columns of a system relation,
	// which a later release may put in another order.
	Name string
}

// The special values in a [ColumnKey].
const (
	// OwnRow is the Item of the table that a check, an index or a trigger belongs to, and of a
	// domain's VALUE. The items of queries have higher numbers.
	OwnRow = 1

	OldRow      = 1
	NewRow      = 2
	ExcludedRow = 3
	UsingRow    = 1

	WholeRow = -1
)

// ColumnAlias is the name that a resolved alias gives to one column.
type ColumnAlias struct {
	Column ColumnKey
	Name   string
}

// UsingPair is the columns that a resolved USING clause matches under one name.
type UsingPair struct {
	Left, Right ColumnKey
	// Merged is the column that the join shows for them: one of the two if it shows that unchanged,
	// and else a column of the join itself.
	Merged ColumnKey
}

// Callee is what a resolved call knows of its function, besides its [Name]. A user's function is
// identified by the ID in that. A built-in one keeps its name, and is identified by that and Declared.
type Callee struct {
	Declared  []ObjectID // the types of a built-in function's parameters
	Extension ObjectID   // that the built-in function belongs to, if any
	// Passed has the types of the arguments. It tells whether the name alone would find the function.
	Passed []ObjectID
}

// Constant is a resolved literal.
type Constant struct {
	Position
	Type  ObjectID
	Value []byte // in the form that rows store it in
}

// Output is a resolved key of ORDER BY, GROUP BY or DISTINCT ON that names an item of the select list.
type Output struct {
	Position
	Index int // from 0
}

// Invalid stands for a whole expression or query that an earlier release stored as text. Binding it
// fails. Reason tells why the migration could not resolve it, and is empty in the history before that.
type Invalid struct {
	Position
	Text, Reason string
	// Uses and Slots keep the objects, and the columns of its own table, that it depended on.
	Uses  []ObjectID
	Slots []int
}

func (*Column) expr()       {}
func (*Constant) expr()     {}
func (*Output) expr()       {}
func (*Invalid) expr()      {}
func (*Invalid) queryBody() {}

// StandardBody is the body of a routine in standard SQL: RETURN expression, or BEGIN ATOMIC ... END.
type StandardBody struct {
	Position
	Atomic bool
	// Steps are statements, and the expressions of RETURN.
	Steps []Node
}

// Statements returns the steps of a body, with a SELECT for each RETURN.
func (b *StandardBody) Statements() []Statement {
	statements := make([]Statement, len(b.Steps))
	for i, step := range b.Steps {
		if result, ok := step.(Expr); ok {
			step = &Query{Body: &Select{Targets: []Target{{Expr: result}}}}
		}
		statements[i] = step.(Statement)
	}
	return statements
}
