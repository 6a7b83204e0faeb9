package syntax

// Definition is a statement that defines, removes or maintains objects.
type Definition interface {
	Statement
	// Tag returns the command tag, such as "CREATE TABLE".
	Tag() string
}

// OnCommit says what each commit does to a temporary table.
type OnCommit uint8

// The ON COMMIT clauses. The numbers are stored.
const (
	PreserveRows OnCommit = iota
	DeleteRows
	DropTable
)

// CreateTable is CREATE TABLE.
type CreateTable struct {
	Position
	Name                             Name
	Temporary, Unlogged, IfNotExists bool
	Elements                         []TableElement
	Options                          []Option
	OnCommit                         OnCommit
	Partitioning                     *Partitioning
	Parent                           *Name // PARTITION OF
	Bound                            *PartitionBound
}

// TableElement is a [*ColumnDef], a [*Constraint] or a [*Like].
type TableElement interface {
	Node
	tableElement()
}

// ColumnDef defines a column.
type ColumnDef struct {
	Ident
	Type *TypeName
	// Storage and Compression are empty unless written.
	Storage, Compression string
	Collation            *Name
	// Nullable is set by the clause NULL.
	Nullable  bool
	Default   Expr
	Generated Expr
	Stored    bool
	Identity  *IdentityDef
	// Constraints are as if written for the table: each names the column.
	Constraints []*Constraint
}

// IdentityDef is GENERATED ... AS IDENTITY.
type IdentityDef struct {
	Always  bool
	Options SequenceOptions
}

// Like is LIKE source in CREATE TABLE.
type Like struct {
	Position
	Source Name
	// Including tells for "defaults", "indexes" and so on whether they are copied.
	Including map[string]bool
}

// ConstraintKind tells the kinds of [Constraint] apart.
type ConstraintKind uint8

// The kinds of constraint.
const (
	NotNull ConstraintKind = iota
	Check
	PrimaryKey
	Unique
	ForeignKey
	Exclude
	// ConstraintTrigger is what CREATE CONSTRAINT TRIGGER makes beside its trigger.
	ConstraintTrigger
)

// Action is what a foreign key does when its parent goes or changes, as
// pg_constraint spells it.
type Action byte

// The actions of a foreign key.
const (
	NoAction   Action = 'a'
	Restrict   Action = 'r'
	Cascade    Action = 'c'
	SetNull    Action = 'n'
	SetDefault Action = 'd'
)

// Constraint defines a constraint.
type Constraint struct {
	Position
	Kind    ConstraintKind
	Name    string
	Columns []Ident
	Check   Expr

	Include          []Ident
	NullsNotDistinct bool
	UsingIndex       string
	Options          []Option

	// Index is that of an EXCLUDE constraint, which has one of Operators for each key. A key that
	// is a copy of another has one too.
	Index     *CreateIndex
	Operators []string

	Parent             Name
	ParentColumns      []Ident
	MatchFull          bool
	OnDelete, OnUpdate Action
	SetColumns         []Ident

	Deferrable, InitiallyDeferred, NotValid, NoInherit bool
	// HasDeferral and HasEnforcement tell whether those properties were written, either way.
	HasDeferral, HasEnforcement bool
}

// CreateTableAs is CREATE TABLE AS, SELECT INTO or CREATE MATERIALIZED VIEW.
type CreateTableAs struct {
	CreateTable
	Columns              []string
	Query                *Query
	Materialized, NoData bool
	SelectInto           bool // it was written as SELECT ... INTO
}

// CreateIndex is CREATE INDEX.
type CreateIndex struct {
	Position
	Name                                                string
	Table                                               Name
	Unique, Concurrently, IfNotExists, NullsNotDistinct bool
	Only                                                bool
	Method                                              string
	Keys                                                []IndexKey
	Include                                             []Ident
	Options                                             []Option
	Where                                               Expr
	// ColumnNames is set only for a copy of another index, to the names of that one's columns.
	ColumnNames []string
}

// AlterTable is ALTER TABLE, or ALTER of another kind of relation, with a list
// of changes.
type AlterTable struct {
	Position
	Kind     ObjectKind
	Name     Name
	IfExists bool
	Only     bool
	Changes  []*Change
}

// ChangeKind tells the kinds of [Change] apart.
type ChangeKind uint8

// The changes, each with the fields of [Change] that it sets. Those about a
// column, a constraint or a trigger also set Name.
const (
	AddColumn        ChangeKind = iota // Column, Optional
	DropColumn                         // Optional, Cascade
	SetColumnType                      // Type, Expr (USING)
	SetColumnDefault                   // Expr, nil to drop it
	SetNotNull
	DropNotNull
	SetExpression  // Expr, nil to drop it; Optional
	AddIdentity    // Identity
	SetIdentity    // Identity, SetGenerated
	DropIdentity   // Optional
	TuneColumn     // Tuning, and its Value or Options
	AddConstraint  // Constraint
	DropConstraint // Optional, Cascade
	ValidateConstraint
	AlterConstraint // Constraint, for its properties; Inherit
	SetOwner
	SetOptions      // Options
	ResetOptions    // Options
	SetLogged       // On
	SetTrigger      // On; Name is empty for all
	AttachPartition // Partition, and Bound unless that is an index
	DetachPartition // Partition
	TuneTable       // Tuning; Name is that of an index, or empty
)

// Tuning is a change to how PostgreSQL would store a relation, as ALTER TABLE spells it.
type Tuning string

// The tunings of a column.
const (
	SetStatistics      Tuning = "set statistics"
	SetStorage         Tuning = "set storage"
	SetCompression     Tuning = "set compression"
	SetColumnOptions   Tuning = "set"
	ResetColumnOptions Tuning = "reset"
)

// The tunings of a table.
const (
	ClusterOn         Tuning = "cluster on"
	SetWithoutCluster Tuning = "set without cluster"
	ReplicaIdentity   Tuning = "replica identity"
	SetTablespace     Tuning = "set tablespace"
	SetWithoutOIDs    Tuning = "set without oids"
	NoRowSecurity     Tuning = "disable row level security"
	NoForcedSecurity  Tuning = "no force row level security"
)

// Change is one change to a relation or a domain.
type Change struct {
	Position
	Kind         ChangeKind
	Name         string
	Column       *ColumnDef
	Constraint   *Constraint
	Type         *TypeName
	Expr         Expr
	Identity     *IdentityDef
	Partition    Name
	Bound        *PartitionBound
	Tuning       Tuning
	Value        string
	Options      []Option
	Inherit      *bool // of a constraint; nil unless written
	Optional     bool  // IF EXISTS or IF NOT EXISTS
	Cascade      bool
	Concurrently bool
	SetGenerated bool
	On           bool
	All          bool // of triggers: also those of foreign keys
	Replication  TriggerReplication
}

// TriggerReplication says how a trigger goes by the setting session_replication_role. The zero value
// fires unless that is replica. The others are stored, and are the letters of pg_trigger.tgenabled.
type TriggerReplication string

// The forms of ENABLE TRIGGER.
const (
	FireAlways    TriggerReplication = "A"
	FireInReplica TriggerReplication = "R"
)

// Truncate is TRUNCATE.
type Truncate struct {
	Position
	Tables                   []*Table
	RestartIdentity, Cascade bool
}

// LockTable is LOCK TABLE.
type LockTable struct {
	Position
	Tables []*Table
	Mode   string // such as "share row exclusive"
	NoWait bool
}

// Maintain is "VACUUM", "ANALYZE" or "CHECKPOINT".
type Maintain struct {
	Position
	Command string
	// Options holds those in parentheses, and those written as keywords.
	Options   []Option
	Relations []Maintained
}

// Reindex is REINDEX. The Kind of REINDEX SYSTEM is empty, and so is a Name that was left out.
type Reindex struct {
	Position
	Kind ObjectKind
	Name Name
	// Options holds those in parentheses, and CONCURRENTLY.
	Options []Option
}

// Maintained is a relation to maintain, and the columns that were listed after it.
type Maintained struct {
	Name    Name
	Columns []Ident
}

func (*ColumnDef) tableElement()  {}
func (*Constraint) tableElement() {}
func (*Like) tableElement()       {}

func (*CreateTable) Tag() string  { return "CREATE TABLE" }
func (*CreateIndex) Tag() string  { return "CREATE INDEX" }
func (s *AlterTable) Tag() string { return "ALTER " + string(s.Kind) }
func (*Truncate) Tag() string     { return "TRUNCATE TABLE" }
func (*Reindex) Tag() string      { return "REINDEX" }
func (*LockTable) Tag() string    { return "LOCK TABLE" }
func (s *Maintain) Tag() string   { return s.Command }

func (s *CreateTableAs) Tag() string {
	if s.Materialized {
		return "CREATE MATERIALIZED VIEW"
	}
	return "CREATE TABLE AS"
}

func (*CreateTable) statement() {}
func (*CreateIndex) statement() {}
func (*AlterTable) statement()  {}
func (*Truncate) statement()    {}
func (*LockTable) statement()   {}
func (*Reindex) statement()     {}
func (*Maintain) statement()    {}
