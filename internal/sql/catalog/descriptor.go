package catalog

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sequence"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// ID names an object, and is its OID. It also names a span of stored rows.
// No ID is handed out twice, but the objects of a copied database keep theirs.
type ID uint32

// Object is what all descriptors have in common.
type Object struct {
	ID      ID
	Name    string
	Schema  ID      `json:",omitempty"`
	Owner   RoleID  `json:",omitempty"`
	Comment string  `json:",omitempty"`
	Grants  []Grant `json:",omitzero"` // nil for the defaults of its kind
	// Uses lists the objects that this one cannot exist without.
	Uses []Use `json:",omitempty"`
}

// Use is a dependency on another object, or on an index or a key of a table.
type Use struct {
	ID      ID
	Columns []int `json:",omitempty"` // the slots in use, when that is a relation
}

// Database describes a database.
type Database struct {
	Object
	Defaults        []DefaultGrants `json:",omitempty"`
	Template        bool            `json:",omitempty"` // which anyone may copy, and nobody drop
	Closed          bool            `json:",omitempty"` // to new connections
	ConnectionLimit *int            `json:",omitempty"`
	Settings        []auth.Setting  `json:",omitempty"`
}

// SizeLimitSetting is the one of a database's Settings that belongs to it and not to its sessions.
const SizeLimitSetting = "quorate.size_limit"

// Schema describes a schema.
type Schema struct {
	Object
	// Member and PID name the session of a temporary schema.
	Member    uint64          `json:",omitempty"`
	PID       int32           `json:",omitempty"`
	Temporary bool            `json:",omitempty"`
	Defaults  []DefaultGrants `json:",omitempty"`
}

// Kind is the kind of a relation, as pg_class.relkind spells it.
type Kind byte

// The kinds of relation.
const (
	Ordinary         Kind = 'r'
	View             Kind = 'v'
	MaterializedView Kind = 'm'
	SequenceKind     Kind = 'S'
	Composite        Kind = 'c'
	Virtual          Kind = 'x' // a system relation, whose rows are computed
)

// Table describes a relation other than an index.
type Table struct {
	Object
	Kind Kind
	// Columns holds a column for each slot of a row. A dropped column keeps
	// its slot, so that stored rows stay readable.
	Columns     []*Column
	Indexes     []*Index      `json:",omitempty"`
	Checks      []*Check      `json:",omitempty"`
	ForeignKeys []*ForeignKey `json:",omitempty"`
	// ReferencedBy lists the tables with a foreign key to this one, but not the partitions that inherit it.
	ReferencedBy []ID       `json:",omitempty"`
	Triggers     []*Trigger `json:",omitempty"`
	// KeysDisabled is set while writes to the table neither check foreign keys nor carry out their
	// actions, which in PostgreSQL are triggers too.
	KeysDisabled bool `json:",omitempty"`

	// Storage is the span that holds the rows. TRUNCATE and rewrites replace it.
	Storage      ID              `json:",omitempty"`
	RowType      ID              `json:",omitempty"` // its array type is RowType+1
	Query        *Query          `json:",omitempty"` // of a view or materialized view
	Unpopulated  bool            `json:",omitempty"` // a materialized view WITH NO DATA
	Sequence     *Sequence       `json:",omitempty"`
	Partitioning *Partitioning   `json:",omitempty"`
	Partition    *Partition      `json:",omitempty"`
	Temporary    bool            `json:",omitempty"`
	Unlogged     bool            `json:",omitempty"` // only recorded: all tables are logged
	OnCommit     syntax.OnCommit `json:",omitempty"`
	Options      []string        `json:",omitempty"` // storage parameters, as name=value

	Database   ID            `json:"-"`
	SchemaName string        `json:"-"`
	revision   mvcc.Revision // of the descriptor's row
}

// Identity says whether a column is an identity column, as
// pg_attribute.attidentity spells it.
type Identity byte

// The kinds of identity column.
const (
	NoIdentity        Identity = 0
	IdentityAlways    Identity = 'a'
	IdentityByDefault Identity = 'd'
)

// Column describes a column.
type Column struct {
	Name    string
	Type    *types.Type `json:"-"`
	TypeID  ID
	Typmod  int32 // stored with TypeID; Type carries both
	NotNull bool  `json:",omitempty"`
	// NotNullID and NotNullName identify the constraint behind NotNull.
	NotNullID          ID          `json:",omitempty"`
	NotNullName        string      `json:",omitempty"`
	NotNullInheritance Inheritance `json:",omitzero"`
	// InheritedFrom has the column of each parent of which this one is a copy.
	InheritedFrom []Origin `json:",omitempty"`
	// Default is also set for serial and identity columns, to a call of nextval.
	Default   *Expr    `json:",omitempty"`
	Generated *Expr    `json:",omitempty"` // computed on each write, and stored
	Virtual   bool     `json:",omitempty"` // Generated was declared without STORED
	Identity  Identity `json:",omitempty"`
	// Missing is the encoded value of rows that are older than the column; nil
	// stands for NULL.
	Missing   []byte  `json:",omitempty"`
	Dropped   bool    `json:",omitempty"`
	Collation string  `json:",omitempty"`
	Grants    []Grant `json:",omitempty"`
	Comment   string  `json:",omitempty"`
}

// Deferral says when a constraint is checked.
type Deferral struct {
	Deferrable        bool `json:",omitempty"`
	InitiallyDeferred bool `json:",omitempty"`
}

// Index describes an index, and the constraint that it enforces, if any.
type Index struct {
	ID      ID
	Name    string
	Keys    []IndexKey
	Include []int `json:",omitempty"`
	Where   *Expr `json:",omitempty"`
	// ColumnNames are those that the keys and the included columns had at first. As in PostgreSQL, they
	// do not follow a rename. An index of format 1 has none.
	ColumnNames []string `json:",omitempty"`
	// Uses lists the extensions that the operator classes of its keys come with.
	Uses []Use `json:",omitempty"`
	// Covered lists the slots whose values each entry holds.
	Covered []int `json:",omitempty"`
	// Storage is the span that holds the entries. It is zero for an index that
	// is only recorded, of a method that Quorate cannot search.
	Storage ID     `json:",omitempty"`
	Method  string // the name of its indexam.Kind
	// Digested is set if long keys are stored as digests, so that the index finds only equal keys. That
	// goes for each hash index, but one that format 1 has built.
	Digested bool `json:",omitempty"`
	// Clustered marks the primary key by which the table's own rows are stored.
	Clustered        bool `json:",omitempty"`
	Primary          bool `json:",omitempty"`
	Unique           bool `json:",omitempty"`
	NullsNotDistinct bool `json:",omitempty"`
	// Constraint is the ID of the PRIMARY KEY or UNIQUE constraint of the same
	// name, or zero for a plain index.
	Constraint ID `json:",omitempty"`
	Deferral
	// Exclusion holds the operator for each key of an EXCLUDE constraint. All are
	// =, but that the last may be && on a range.
	Exclusion []string `json:",omitempty"`
	// Parent is the index of a partitioned table that this one is a part of.
	Parent ID `json:",omitempty"`
	// Building marks an index that writers keep up, and that readers must not use yet.
	Building          bool     `json:",omitempty"`
	Options           []string `json:",omitempty"`
	Comment           string   `json:",omitempty"`
	ConstraintComment string   `json:",omitempty"`

	newerThanRows bool // see forOlderRows
}

// IndexKey is one key of an index: a column, or else an expression.
type IndexKey struct {
	Column        int         // a slot, or -1 for an expression
	Expr          *Expr       `json:",omitempty"`
	Type          *types.Type `json:"-"`
	TypeID        ID          `json:",omitempty"` // of an expression
	Descending    bool        `json:",omitempty"`
	NullsFirst    bool        `json:",omitempty"`
	OperatorClass string      `json:",omitempty"`
	ClassOptions  []string    `json:",omitempty"` // only recorded
	Collation     string      `json:",omitempty"` // only recorded: all sort alike
}

// Check is a CHECK constraint of a table or a domain.
type Check struct {
	ID       ID
	Name     string
	Expr     *Expr
	NotValid bool   `json:",omitempty"`
	Comment  string `json:",omitempty"`
	Inheritance
}

// ForeignKey is a foreign key, kept with the table that refers.
type ForeignKey struct {
	ID            ID
	Name          string
	Columns       []int
	Parent        ID
	ParentColumns []int
	ParentIndex   ID
	MatchFull     bool `json:",omitempty"`
	OnDelete      syntax.Action
	OnUpdate      syntax.Action
	SetColumns    []int `json:",omitempty"` // those that ON DELETE SET ... sets, if not all
	Deferral
	NotValid bool   `json:",omitempty"`
	Comment  string `json:",omitempty"`
	Inheritance
}

// Trigger describes a trigger.
type Trigger struct {
	ID       ID
	Name     string
	Timing   syntax.TriggerTiming
	Events   syntax.TriggerEvents
	Columns  []int `json:",omitempty"` // UPDATE OF
	EachRow  bool  `json:",omitempty"`
	When     *Expr `json:",omitempty"`
	Function ID
	Args     []string `json:",omitempty"`
	// Constraint marks a CONSTRAINT TRIGGER, which may be deferred.
	Constraint bool `json:",omitempty"`
	// ConstraintName starts as Name, but each is renamed by itself.
	ConstraintName string `json:",omitempty"`
	Deferral
	// OldTable and NewTable name the transition tables, if it has them.
	OldTable    string                    `json:",omitempty"`
	NewTable    string                    `json:",omitempty"`
	Disabled    bool                      `json:",omitempty"`
	Replication syntax.TriggerReplication `json:",omitempty"`
	Parent      ID                        `json:",omitempty"` // the trigger of a partitioned table that this one is a copy of
	Comment     string                    `json:",omitempty"`
}

// The trigger functions that are built in, with PostgreSQL's OIDs.
const (
	SearchTrigger          ID = 3752 // keeps a tsvector column up
	RedundantUpdateTrigger ID = 1291 // skips an update that changes nothing
)

// BuiltInTriggers names them.
var BuiltInTriggers = map[ID]string{SearchTrigger: "tsvector_update_trigger", RedundantUpdateTrigger: "suppress_redundant_updates_trigger"}

// FiresIn reports whether the trigger fires in a session whose session_replication_role is, or is not, replica.
func (g *Trigger) FiresIn(replica bool) bool {
	return !g.Disabled && (g.Replication == syntax.FireAlways || replica == (g.Replication == syntax.FireInReplica))
}

// Sequence describes a sequence.
type Sequence struct {
	// Counter is what nextval advances. A restart gives it a new key, which is
	// how a rollback undoes one.
	Counter sequence.Definition
	Start   int64 // START WITH, to which RESTART returns
	Cache   int64
	TypeID  ID
	// OwnerTable and OwnerColumn name the column that it is dropped with.
	OwnerTable  ID  `json:",omitempty"`
	OwnerColumn int `json:",omitempty"`
}

// Type describes an enum or a domain. A composite type is a [Table]. The ID of
// its array type is one more than its own.
type Type struct {
	Object
	Labels []Label `json:",omitempty"` // of an enum, in order

	Base    ID    `json:",omitempty"` // of a domain; zero for an enum
	Typmod  int32 `json:",omitempty"`
	NotNull bool  `json:",omitempty"`
	// NotNullName names the constraint behind NotNull, which has the ID of the domain itself.
	NotNullName string   `json:",omitempty"`
	Default     *Expr    `json:",omitempty"`
	Checks      []*Check `json:",omitempty"` // over a column named "value"
}

// Label is one value of an enum.
type Label struct {
	ID    ID
	Name  string
	Order float64 // never changes, so that stored values keep their order
}

// Function describes a function or a procedure.
type Function struct {
	Object
	Procedure       bool       `json:",omitempty"`
	Aggregate       *Aggregate `json:",omitempty"`
	Params          []Param
	Returns         ID
	ReturnsSet      bool `json:",omitempty"`
	Language, Body  string
	Standard        *StandardBody `json:"StandardBody,omitempty"` // set for a body in standard SQL, which runs in place of Body
	Volatility      string        // "immutable", "stable" or "volatile"
	Strict          bool          `json:",omitempty"`
	SecurityDefiner bool          `json:",omitempty"`
	Settings        []Setting     `json:",omitempty"`
	// These are hints to PostgreSQL's planner, which are only recorded. Zero is the default.
	Parallel   string  `json:",omitempty"` // "safe" or "restricted"
	Cost, Rows float64 `json:",omitempty"`
	Leakproof  bool    `json:",omitempty"`
}

// Aggregate says how an aggregate is computed. Its functions are stored as
// calls without arguments.
type Aggregate struct {
	State   ID
	Initial *string `json:",omitempty"`
	Step    *Expr
	Final   *Expr `json:",omitempty"`
}

// Setting is a value that a setting has while a function runs.
type Setting struct {
	Name   string
	Values []string
}

// Extension records that an extension was created. What it offers is built in.
type Extension struct {
	Object
	Home ID // the schema that was named for it
}

// Param is a parameter of a function.
type Param struct {
	Name    string `json:",omitempty"`
	Mode    syntax.ParamMode
	TypeID  ID
	Default *Expr `json:",omitempty"`
	// DefaultType is the type of a polymorphic parameter's default, or zero if that is an untyped literal.
	DefaultType ID `json:",omitempty"`
}

// Slot returns the slot of the named column, or -1.
func (t *Table) Slot(name string) int {
	return slices.IndexFunc(t.Columns, func(c *Column) bool { return c.Name == name && !c.Dropped })
}

// AllSlots returns the slot of each column, dropped or not.
func (t *Table) AllSlots() []int {
	slots := make([]int, len(t.Columns))
	for i := range slots {
		slots[i] = i
	}
	return slots
}

// LiveSlots returns the slots of the columns that have not been dropped.
func (t *Table) LiveSlots() []int {
	slots := make([]int, 0, len(t.Columns))
	for slot, c := range t.Columns {
		if !c.Dropped {
			slots = append(slots, slot)
		}
	}
	return slots
}

// PrimaryKey returns the index of the primary key, or nil.
func (t *Table) PrimaryKey() *Index {
	return t.FindIndex(func(x *Index) bool { return x.Primary })
}

// ClusteredIndex returns the index by which the rows are stored, or nil if
// they are stored by a hidden row id.
func (t *Table) ClusteredIndex() *Index {
	return t.FindIndex(func(x *Index) bool { return x.Clustered })
}

// FindIndex returns the first index that matches, or nil.
func (t *Table) FindIndex(match func(*Index) bool) *Index {
	if i := slices.IndexFunc(t.Indexes, match); i >= 0 {
		return t.Indexes[i]
	}
	return nil
}

// Readable reports whether queries may search the index.
func (x *Index) Readable() bool {
	return x.Storage != 0 && !x.Building && !x.newerThanRows && !x.hasInvalidExpr()
}

// Covers reports whether the index alone yields the given slots.
func (x *Index) Covers(slots []int) bool {
	return x.Clustered || !slices.ContainsFunc(slots, func(s int) bool { return !slices.Contains(x.Covered, s) })
}

// KeySlots returns the slot of each key, which is -1 for an expression.
func (x *Index) KeySlots() []int {
	slots := make([]int, len(x.Keys))
	for i, k := range x.Keys {
		slots[i] = k.Column
	}
	return slots
}

// Order returns the order in which the key sorts.
func (k *IndexKey) Order() types.Order {
	return types.Order{Desc: k.Descending, NullsFirst: k.NullsFirst}
}

// SetType sets the column's type.
func (c *Column) SetType(t *types.Type) {
	c.Type = t
	c.TypeID = ID(t.OID)
	c.Typmod = t.Mod
}

// CheckOption returns "local" or "cascaded" for a view WITH CHECK OPTION, and else "".
func (t *Table) CheckOption() string {
	for _, option := range t.Options {
		if value, ok := strings.CutPrefix(option, "check_option="); ok {
			return value
		}
	}
	return ""
}

// Stored reports whether the relation keeps rows of its own.
func (t *Table) Stored() bool { return t.Storage != 0 }

// Noun returns what messages call a relation of the kind.
func (k Kind) Noun() string {
	switch k {
	case View:
		return "view"
	case MaterializedView:
		return "materialized view"
	case SequenceKind:
		return "sequence"
	case Composite:
		return "composite type"
	}
	return "table"
}
