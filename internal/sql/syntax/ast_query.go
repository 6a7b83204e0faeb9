package syntax

// Statement is a whole SQL statement.
type Statement interface {
	Node
	statement()
}

// Query is a SELECT, a VALUES or a set operation, with the clauses that can
// surround any of them.
type Query struct {
	Position
	With     *With
	Body     QueryBody
	OrderBy  []OrderItem
	Limit    Expr // nil for none and for LIMIT ALL
	Offset   Expr
	WithTies bool
	Locking  []Locking
}

// QueryBody is a [*Select], a [*Values] or a [*SetOperation].
type QueryBody interface {
	Node
	queryBody()
}

// Select is one SELECT ... FROM ... block.
type Select struct {
	Position
	Distinct      bool // also set with DistinctOn
	DistinctOn    []Expr
	Targets       []Target
	From          []TableExpr
	Where         Expr
	GroupBy       []Expr
	GroupDistinct bool
	Having        Expr
	Windows       []*Window
	// Resolved: the primary keys on which columns depend that are used without being grouped.
	Keys []ObjectID
}

// Target is one item of a select list or of RETURNING.
type Target struct {
	Expr  Expr
	Alias string
}

// Values is VALUES (...), (...).
type Values struct {
	Position
	Rows [][]Expr
}

// SetOperator joins two queries.
type SetOperator uint8

// The set operators.
const (
	Union SetOperator = iota
	Intersect
	Except
)

// SetOperation is UNION, INTERSECT or EXCEPT.
type SetOperation struct {
	Position
	Operator    SetOperator
	All         bool
	Left, Right *Query
}

// With is a WITH clause.
type With struct {
	Position
	Recursive bool
	Tables    []*CommonTable
}

// CommonTable is one query of a WITH clause.
type CommonTable struct {
	Position
	Name                          string
	Columns                       []string
	Materialized, NotMaterialized bool
	Statement                     Statement // *Query, *Insert, *Update, *Delete or *Merge
	Search                        *Search
	Cycle                         *Cycle
}

// Search is SEARCH ... FIRST BY columns SET sequence.
type Search struct {
	BreadthFirst bool
	Columns      []string
	Sequence     string
}

// Cycle is CYCLE columns SET mark TO marked DEFAULT unmarked USING path.
type Cycle struct {
	Columns          []string
	Mark, Path       string
	Marked, Unmarked Expr
}

// LockStrength is the strength of a FOR ... clause, weakest first.
type LockStrength uint8

// The strengths of row lock.
const (
	ForKeyShare LockStrength = iota
	ForShare
	ForNoKeyUpdate
	ForUpdate
)

// LockWait says what to do about a row that another transaction has locked.
type LockWait uint8

// The ways to meet a lock.
const (
	Wait LockWait = iota
	SkipLocked
	NoWait
)

// Locking is one FOR UPDATE or similar clause.
type Locking struct {
	Position
	Strength LockStrength
	Of       []Name
	Items    []int // resolved: the numbers of those in Of
	Wait     LockWait
}

// TableExpr is an item of FROM: a [*Table], [*DerivedTable], [*FunctionTable]
// or [*Join].
type TableExpr interface {
	Node
	tableExpr()
}

// Alias renames a FROM item, and perhaps its columns. Name is empty for none.
type Alias struct {
	Name    string
	Columns []string

	// Resolved: the number by which a [ColumnKey] refers to the item. The items of a query count on
	// from those of the queries around it, so that equal subqueries have equal numbers.
	Number int
	// Resolved: Columns, for an item whose columns can be added to or dropped.
	Renamed []ColumnAlias
}

// Table names a relation or a common table.
type Table struct {
	Name
	Only   bool
	Alias  Alias
	AsOf   Expr // AS OF SYSTEM TIME
	Sample *Sample
}

// Sample is TABLESAMPLE.
type Sample struct {
	Position
	Method        string
	Percent, Seed Expr
}

// DerivedTable is a query in FROM.
type DerivedTable struct {
	Position
	Query   *Query
	Lateral bool
	Alias   Alias
}

// FunctionTable is a function in FROM, or several in ROWS FROM (...).
type FunctionTable struct {
	Position
	Functions  []TableFunction
	Ordinality bool
	Lateral    bool // only ever set for display, since a function needs no LATERAL
	Alias      Alias
}

// TableFunction is one call in FROM, with the columns of AS (a int, b text).
type TableFunction struct {
	Call    Expr
	Columns []TypedName
	// Resolved: the composite type whose fields are its columns, or else their names.
	RowType ObjectID
	Names   []string
}

// TypedName is a name with its type.
type TypedName struct {
	Ident
	Type *TypeName
}

// JoinKind tells which unmatched rows a join keeps.
type JoinKind uint8

// The kinds of join.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	RightJoin
	FullJoin
	CrossJoin
)

// Join joins two FROM items.
type Join struct {
	Position
	Kind        JoinKind
	Left, Right TableExpr
	Natural     bool
	On          Expr
	Using       []string
	Pairs       []UsingPair // resolved: the columns behind each name in Using
	UsingAlias  string
	Alias       Alias // of (a JOIN b) AS j
}

// ColumnTarget is a column that is written, or a part of one such as a[1].f.
type ColumnTarget struct {
	Ident
	Path   []PathStep
	Attnum int // resolved: one more than its slot
}

// PathStep selects a field by name, or else elements by index.
type PathStep struct {
	Field string
	Index Index
	// Resolved: the composite type, and the field's slot in it.
	Type ObjectID
	Slot int
}

// Assignment is c = value, or (a, b) = value when Multiple is set. The value
// is then a [*Row] or a [*Subquery].
type Assignment struct {
	Targets  []ColumnTarget
	Multiple bool
	Value    Expr
}

// Overriding is the OVERRIDING clause of an INSERT.
type Overriding uint8

// Whose value an identity column ignores.
const (
	OverridingNothing Overriding = iota
	OverridingSystemValue
	OverridingUserValue
)

// Returning is a RETURNING clause, with the names that WITH (OLD AS ...) gives.
type Returning struct {
	Targets            []Target
	OldAlias, NewAlias string
}

// Insert is INSERT.
type Insert struct {
	Position
	With       *With
	Table      *Table
	Columns    []ColumnTarget
	Overriding Overriding
	Source     *Query // nil for DEFAULT VALUES
	OnConflict *OnConflict
	Returning  *Returning
}

// OnConflict is ON CONFLICT. Set is nil for DO NOTHING.
type OnConflict struct {
	Position
	Keys         []IndexKey
	KeyWhere     Expr
	Constraint   string
	ConstraintID ObjectID // resolved
	Set          []Assignment
	Where        Expr
}

// Update is UPDATE.
type Update struct {
	Position
	With      *With
	Table     *Table
	Set       []Assignment
	From      []TableExpr
	Where     Expr
	Returning *Returning
}

// Delete is DELETE.
type Delete struct {
	Position
	With      *With
	Table     *Table
	Using     []TableExpr
	Where     Expr
	Returning *Returning
}

// Merge is MERGE.
type Merge struct {
	Position
	With      *With
	Table     *Table
	Source    TableExpr
	On        Expr
	Whens     []*MergeWhen
	Returning *Returning
}

// MergeMatch says which rows an arm of MERGE is for.
type MergeMatch uint8

// The rows that an arm can be for.
const (
	Matched MergeMatch = iota
	NotMatchedByTarget
	NotMatchedBySource
)

// MergeAction is what an arm of MERGE does.
type MergeAction uint8

// The actions of MERGE.
const (
	MergeNothing MergeAction = iota
	MergeInsert
	MergeUpdate
	MergeDelete
)

// MergeWhen is one WHEN arm of MERGE.
type MergeWhen struct {
	Position
	Match      MergeMatch
	Condition  Expr
	Action     MergeAction
	Set        []Assignment
	Columns    []ColumnTarget
	Overriding Overriding
	Values     []Expr // nil for DEFAULT VALUES
}

// IndexKey is one key of an index, of ON CONFLICT or of PARTITION BY. A plain
// column is a [*ColumnRef] of one name.
type IndexKey struct {
	OrderItem
	Collation     string
	OperatorClass string
	ClassSchema   string
	ClassOptions  []Option
}

func (*Select) queryBody()       {}
func (*Values) queryBody()       {}
func (*SetOperation) queryBody() {}

func (*Table) tableExpr()         {}
func (*DerivedTable) tableExpr()  {}
func (*FunctionTable) tableExpr() {}
func (*Join) tableExpr()          {}

func (*Query) statement()  {}
func (*Insert) statement() {}
func (*Update) statement() {}
func (*Delete) statement() {}
func (*Merge) statement()  {}
