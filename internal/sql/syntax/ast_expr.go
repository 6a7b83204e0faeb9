package syntax

// Expr is a value expression.
type Expr interface {
	Node
	expr()
}

// LiteralKind tells how a literal was spelled.
type LiteralKind uint8

// The kinds of literal.
const (
	NullLiteral    LiteralKind = iota
	BoolLiteral                // Text is "true" or "false"
	IntegerLiteral             // Text is decimal digits of any length, perhaps after a minus
	NumericLiteral             // Text has a point or an exponent
	StringLiteral              // Text is the value, with its escapes undone
	BitLiteral                 // Text is "b0101" or "x1f"
)

// Literal is a constant.
type Literal struct {
	Position
	Kind LiteralKind
	Text string
	// Ordinal counts from 1 among the literals that [Fingerprint] takes out of
	// the same text. It is 0 for any other.
	Ordinal int
}

// Param is $1, $2 and so on.
type Param struct {
	Position
	Number int
}

// ColumnRef is c, t.c or s.t.c; with Star, it is *, t.* or s.t.*, and Names
// holds only what precedes the star.
type ColumnRef struct {
	Position
	Names []string
	Star  bool
}

// Default is the word DEFAULT in VALUES or SET.
type Default struct{ Position }

// CurrentOf is CURRENT OF, as all of the WHERE clause of an UPDATE or a DELETE.
type CurrentOf struct {
	Position
	Cursor string
}

// Operator applies a named operator, and is positioned at it. Left is nil for
// a prefix operator. A comparison of rows is an Operator on two [Row] nodes.
type Operator struct {
	Position
	Name        string
	Left, Right Expr
	Schema      string   // that of an extension, in OPERATOR(schema.name)
	Extension   ObjectID // resolved: that it belongs to, if any
}

// And is the conjunction of two or more terms.
type And struct {
	Position
	Terms []Expr
}

// Or is the disjunction of two or more terms.
type Or struct {
	Position
	Terms []Expr
}

// Not negates a condition.
type Not struct {
	Position
	Expr Expr
}

// IsTest is what follows IS.
type IsTest uint8

// The tests of an [Is].
const (
	IsNull IsTest = iota
	IsTrue
	IsFalse
	IsUnknown
)

// Is is x IS [NOT] NULL, TRUE, FALSE or UNKNOWN.
type Is struct {
	Position
	Expr Expr
	Test IsTest
	Not  bool
}

// IsDistinct is x IS [NOT] DISTINCT FROM y.
type IsDistinct struct {
	Position
	Left, Right Expr
	Not         bool
}

// Between is x [NOT] BETWEEN [SYMMETRIC] low AND high.
type Between struct {
	Position
	Expr, Low, High Expr
	Not, Symmetric  bool
}

// In is x [NOT] IN (list) or (query). Exactly one of the two is set.
type In struct {
	Position
	Expr  Expr
	List  []Expr
	Query *Query
	Not   bool
}

// Quantified is x op ANY or ALL of (array) or (query). Exactly one of the two
// is set.
type Quantified struct {
	Position
	Left      Expr
	Operator  string
	Schema    string   // as in an Operator
	Extension ObjectID // likewise
	All       bool
	Array     Expr
	Query     *Query
}

// Subquery is a query in parentheses that stands for its one row.
type Subquery struct {
	Position
	Query *Query
}

// Exists is EXISTS (query).
type Exists struct {
	Position
	Query *Query
}

// Array is ARRAY[elements] or ARRAY(query). An inner [...] is an Array too.
type Array struct {
	Position
	Elements []Expr
	Query    *Query
}

// Row is ROW(a, b) or (a, b).
type Row struct {
	Position
	Fields []Expr
	// Resolved, if it is cast to a composite type: that type, and the slot in it of each field.
	Type  ObjectID
	Slots []int
}

// Case is CASE [operand] WHEN ... [ELSE ...] END.
type Case struct {
	Position
	Operand Expr
	Whens   []When
	Else    Expr
}

// When is one arm of a [Case].
type When struct{ Condition, Result Expr }

// Cast is x::type, CAST(x AS type) or type 'string'.
type Cast struct {
	Position
	Expr Expr
	Type *TypeName
}

// Collate is x COLLATE name.
type Collate struct {
	Position
	Expr      Expr
	Collation Name
}

// Subscript is x[i] or x[a:b], with all adjacent brackets in one node.
type Subscript struct {
	Position
	Expr    Expr
	Indexes []Index
}

// Index is one pair of brackets. A plain index is in Upper; a slice may lack
// either bound.
type Index struct {
	Lower, Upper Expr
	Slice        bool
}

// Field is (x).name, or (x).* when Star is set.
type Field struct {
	Position
	Expr Expr
	Name string
	Star bool
	// Resolved, unless x is an anonymous record: the composite type, and the slot in it.
	Type ObjectID
	Slot int
}

// Call calls a function, an aggregate or a window function.
type Call struct {
	Position
	Name Name
	Args []Expr
	// ArgNames is nil, or holds for each argument the name in name => value,
	// which is empty for a positional one.
	ArgNames    []string
	Keywords    bool // it was written in a grammar of its own, as in TRIM(BOTH FROM x)
	Star        bool // count(*)
	Distinct    bool
	Variadic    bool // the last argument was marked VARIADIC
	OrderBy     []OrderItem
	WithinGroup bool // OrderBy came from WITHIN GROUP
	Filter      Expr
	Over        *Window
	Label       string // the name that it was written with, if that is another
	Callee      Callee // resolved
}

// Conditional is "coalesce", "nullif", "greatest", "least" or "merge_action",
// which look like functions and have rules of their own.
type Conditional struct {
	Position
	Name string
	Args []Expr
}

// Grouping is GROUPING(a, b).
type Grouping struct {
	Position
	Args []Expr
}

// GroupingKind tells the forms of a [GroupingSet] apart.
type GroupingKind uint8

// The forms of grouping set.
const (
	EmptyGroup GroupingKind = iota // ()
	Rollup
	Cube
	GroupingSets
)

// GroupingSet stands only in GROUP BY. An item of several columns is a [Row].
type GroupingSet struct {
	Position
	Kind  GroupingKind
	Items []Expr
}

// SessionValue is a keyword that yields a value: "current_date",
// "current_time", "current_timestamp", "localtime", "localtimestamp",
// "current_user", "current_role", "session_user", "system_user", "user",
// "current_catalog" or "current_schema".
type SessionValue struct {
	Position
	Name      string
	Precision int32 // -1 unless written
}

// Window is what follows OVER, or an entry of the WINDOW clause.
type Window struct {
	Position
	Name        string // the name that a WINDOW clause gives it
	Base        string // the window that it builds on
	Bare        bool   // OVER w, without parentheses: Base itself, frame and all
	PartitionBy []Expr
	OrderBy     []OrderItem
	Frame       *Frame // nil for the default
}

// FrameUnit is what a frame's offsets count.
type FrameUnit uint8

// The units of a frame.
const (
	FrameRange FrameUnit = iota
	FrameRows
	FrameGroups
)

// BoundKind says where a frame starts or ends. The kinds are in frame order.
type BoundKind uint8

// The kinds of frame bound.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// Exclusion is a frame's EXCLUDE clause.
type Exclusion uint8

// What a frame can exclude.
const (
	ExcludeNothing Exclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Frame is a window's frame. The parser has refused impossible pairs of bounds.
type Frame struct {
	Unit       FrameUnit
	Start, End FrameBound
	Exclude    Exclusion
}

// FrameBound is one end of a frame.
type FrameBound struct {
	Kind   BoundKind
	Offset Expr // for Preceding and Following
}

// OrderItem is one key of an ORDER BY.
type OrderItem struct {
	Expr       Expr
	Descending bool
	NullsFirst bool // with the default filled in: nulls sort as the largest value
}

func (*Literal) expr()      {}
func (*Param) expr()        {}
func (*ColumnRef) expr()    {}
func (*Default) expr()      {}
func (*CurrentOf) expr()    {}
func (*Operator) expr()     {}
func (*And) expr()          {}
func (*Or) expr()           {}
func (*Not) expr()          {}
func (*Is) expr()           {}
func (*IsDistinct) expr()   {}
func (*Between) expr()      {}
func (*In) expr()           {}
func (*Quantified) expr()   {}
func (*Subquery) expr()     {}
func (*Exists) expr()       {}
func (*Array) expr()        {}
func (*Row) expr()          {}
func (*Case) expr()         {}
func (*Cast) expr()         {}
func (*Collate) expr()      {}
func (*Subscript) expr()    {}
func (*Field) expr()        {}
func (*Call) expr()         {}
func (*Conditional) expr()  {}
func (*Grouping) expr()     {}
func (*GroupingSet) expr()  {}
func (*SessionValue) expr() {}
