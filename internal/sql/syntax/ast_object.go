package syntax

import "strings"

// ObjectKind is a kind of object, as statements spell it.
type ObjectKind string

// The kinds of object.
const (
	DatabaseObject         ObjectKind = "DATABASE"
	SchemaObject           ObjectKind = "SCHEMA"
	TableObject            ObjectKind = "TABLE"
	ViewObject             ObjectKind = "VIEW"
	MaterializedViewObject ObjectKind = "MATERIALIZED VIEW"
	SequenceObject         ObjectKind = "SEQUENCE"
	IndexObject            ObjectKind = "INDEX"
	TypeObject             ObjectKind = "TYPE"
	DomainObject           ObjectKind = "DOMAIN"
	FunctionObject         ObjectKind = "FUNCTION"
	ProcedureObject        ObjectKind = "PROCEDURE"
	AggregateObject        ObjectKind = "AGGREGATE"
	RoutineObject          ObjectKind = "ROUTINE"
	ExtensionObject        ObjectKind = "EXTENSION"
	RoleObject             ObjectKind = "ROLE"
	ColumnObject           ObjectKind = "COLUMN"
	ConstraintObject       ObjectKind = "CONSTRAINT"
	DomainConstraintObject ObjectKind = "DOMAIN CONSTRAINT"
	TriggerObject          ObjectKind = "TRIGGER"
)

// Noun returns what messages call an object of the kind.
func (k ObjectKind) Noun() string { return strings.ToLower(string(k)) }

// ObjectName names an object of any kind. For a column, a constraint or a
// trigger, Name is its table and Part its own name.
type ObjectName struct {
	Name
	Part    string
	Args    []*TypeName // a function's input types
	HasArgs bool
}

// Drop is DROP.
type Drop struct {
	Position
	Kind                            ObjectKind
	Objects                         []ObjectName
	IfExists, Cascade, Concurrently bool
	Force                           bool // DROP DATABASE ends its sessions
}

// Rename is ALTER ... RENAME. It renames the object itself, or else its column or
// constraint, as PartKind says.
type Rename struct {
	Position
	Kind, PartKind ObjectKind
	Object         ObjectName
	IfExists, Only bool
	To             string
}

// SetSchema is ALTER ... SET SCHEMA.
type SetSchema struct {
	Position
	Kind     ObjectKind
	Object   ObjectName
	IfExists bool
	To       string
}

// AlterOwner is ALTER ... OWNER TO, for an object other than a relation.
type AlterOwner struct {
	Position
	Kind   ObjectKind
	Object ObjectName
	To     string
}

// Comment is COMMENT ON. An empty text removes the comment.
type Comment struct {
	Position
	Kind   ObjectKind
	Object ObjectName
	Text   string
}

// CreateDatabase is CREATE DATABASE.
type CreateDatabase struct {
	Position
	Name    string
	Options []Option
}

// CreateSchema is CREATE SCHEMA.
type CreateSchema struct {
	Position
	Name, Owner string
	IfNotExists bool
}

// CreateExtension is CREATE EXTENSION.
type CreateExtension struct {
	Position
	Name, Schema, Version string
	IfNotExists           bool
}

// CreateView is CREATE VIEW.
type CreateView struct {
	Position
	Name               Name
	Replace, Temporary bool
	Columns            []string
	Options            []Option
	Query              *Query
}

// Refresh is REFRESH MATERIALIZED VIEW.
type Refresh struct {
	Position
	Concurrently bool
	Name         Name
	NoData       bool
}

// SequenceOptions are the options of a sequence. A nil field was not written.
type SequenceOptions struct {
	Type                                           *TypeName
	Increment, Min, Max, Start, Cache, RestartWith *int64
	NoMin, NoMax, Restart                          bool
	Cycle                                          *bool
	OwnedBy                                        *ObjectName // with no Part for NONE
	Name                                           *Name       // SEQUENCE NAME, of an identity
}

// CreateSequence is CREATE SEQUENCE.
type CreateSequence struct {
	Position
	Name                             Name
	Temporary, Unlogged, IfNotExists bool
	Options                          SequenceOptions
}

// AlterSequence is ALTER SEQUENCE with options.
type AlterSequence struct {
	Position
	Name     Name
	IfExists bool
	Options  SequenceOptions
}

// CreateEnum is CREATE TYPE AS ENUM.
type CreateEnum struct {
	Position
	Name   Name
	Labels []string
}

// AlterEnum is ALTER TYPE ADD VALUE, or RENAME VALUE when Rename is set.
type AlterEnum struct {
	Position
	Name                Name
	Label               string
	Other               *string // the neighbour, or the label that is renamed
	Before              bool
	Rename, IfNotExists bool
}

// CreateComposite is CREATE TYPE AS (fields).
type CreateComposite struct {
	Position
	Name   Name
	Fields []*ColumnDef
}

// CreateDomain is CREATE DOMAIN. It is written like a column.
type CreateDomain struct {
	Position
	Name   Name
	Column *ColumnDef
}

// AlterDomain is ALTER DOMAIN with a change to its default or constraints.
type AlterDomain struct {
	Position
	Name   Name
	Change *Change
}

// ParamMode is the mode of a function's parameter, as pg_proc spells it.
type ParamMode byte

// The modes of parameter.
const (
	InParam       ParamMode = 'i'
	OutParam      ParamMode = 'o'
	InOutParam    ParamMode = 'b'
	VariadicParam ParamMode = 'v'
	TableParam    ParamMode = 't' // a column of RETURNS TABLE
)

// IsInput reports whether callers pass the parameter.
func (m ParamMode) IsInput() bool { return m != OutParam && m != TableParam }

// IsOutput reports whether the parameter is part of the result.
func (m ParamMode) IsOutput() bool { return m != InParam && m != VariadicParam }

// FunctionParam is a parameter in CREATE FUNCTION.
type FunctionParam struct {
	Name    string
	Mode    ParamMode
	Type    *TypeName
	Default Expr
}

// CreateFunction is CREATE FUNCTION or CREATE PROCEDURE.
type CreateFunction struct {
	Position
	Name               Name
	Replace, Procedure bool
	Params             []FunctionParam
	Returns            *TypeName // nil when the output parameters say
	ReturnsSet         bool
	Language, Body     string
	Standard           *StandardBody // in place of Body
	RoutineTraits
}

// RoutineTraits are the options that both CREATE and ALTER give a routine. Each is zero unless written.
type RoutineTraits struct {
	Volatility                         string // "immutable", "stable" or "volatile"
	Parallel                           string // "safe", "restricted" or "unsafe"
	Strict, SecurityDefiner, Leakproof *bool
	Cost, Rows                         float64
	// Settings are in order. One without values is a RESET, of all if its name is "all".
	Settings []*Set
}

// AlterRoutine is ALTER FUNCTION, PROCEDURE or ROUTINE with options.
type AlterRoutine struct {
	Position
	Kind   ObjectKind
	Object ObjectName
	RoutineTraits
}

// CreateAggregate is CREATE AGGREGATE.
type CreateAggregate struct {
	Position
	Name     Name
	Replace  bool
	Params   []FunctionParam
	State    *TypeName
	Step     Name
	Final    *Name
	Initial  *string
	Parallel string
}

// TriggerTiming says when a trigger fires. The numbers are pg_trigger.tgtype's.
type TriggerTiming uint8

// The timings of a trigger.
const (
	After     TriggerTiming = 0
	Before    TriggerTiming = 2
	InsteadOf TriggerTiming = 64
)

// TriggerEvents is a set of events. The bits are pg_trigger.tgtype's.
type TriggerEvents uint8

// The events that fire a trigger.
const (
	OnInsert   TriggerEvents = 4
	OnDelete   TriggerEvents = 8
	OnUpdate   TriggerEvents = 16
	OnTruncate TriggerEvents = 32
)

// String returns the keyword of a single event.
func (e TriggerEvents) String() string {
	return map[TriggerEvents]string{OnInsert: "INSERT", OnDelete: "DELETE", OnUpdate: "UPDATE", OnTruncate: "TRUNCATE"}[e]
}

// CreateTrigger is CREATE TRIGGER.
type CreateTrigger struct {
	Position
	Name                                      string
	Table                                     Name
	Replace, EachRow                          bool
	Timing                                    TriggerTiming
	Events                                    TriggerEvents
	Columns                                   []Ident
	OldTable, NewTable                        string
	Constraint, Deferrable, InitiallyDeferred bool
	When                                      Expr
	Function                                  Name
	Args                                      []string
}

func (s *Drop) Tag() string          { return "DROP " + string(s.Kind) }
func (s *Rename) Tag() string        { return "ALTER " + string(s.Kind) }
func (s *AlterRoutine) Tag() string  { return "ALTER " + string(s.Kind) }
func (s *SetSchema) Tag() string     { return "ALTER " + string(s.Kind) }
func (s *AlterOwner) Tag() string    { return "ALTER " + string(s.Kind) }
func (*Comment) Tag() string         { return "COMMENT" }
func (*CreateDatabase) Tag() string  { return "CREATE DATABASE" }
func (*CreateSchema) Tag() string    { return "CREATE SCHEMA" }
func (*CreateExtension) Tag() string { return "CREATE EXTENSION" }
func (*CreateView) Tag() string      { return "CREATE VIEW" }
func (*Refresh) Tag() string         { return "REFRESH MATERIALIZED VIEW" }
func (*CreateSequence) Tag() string  { return "CREATE SEQUENCE" }
func (*AlterSequence) Tag() string   { return "ALTER SEQUENCE" }
func (*CreateEnum) Tag() string      { return "CREATE TYPE" }
func (*AlterEnum) Tag() string       { return "ALTER TYPE" }
func (*CreateComposite) Tag() string { return "CREATE TYPE" }
func (*CreateDomain) Tag() string    { return "CREATE DOMAIN" }
func (*AlterDomain) Tag() string     { return "ALTER DOMAIN" }
func (*CreateAggregate) Tag() string { return "CREATE AGGREGATE" }
func (*CreateTrigger) Tag() string   { return "CREATE TRIGGER" }
func (s *CreateFunction) Tag() string {
	if s.Procedure {
		return "CREATE PROCEDURE"
	}
	return "CREATE FUNCTION"
}

func (*Drop) statement()            {}
func (*Rename) statement()          {}
func (*AlterRoutine) statement()    {}
func (*SetSchema) statement()       {}
func (*AlterOwner) statement()      {}
func (*Comment) statement()         {}
func (*CreateDatabase) statement()  {}
func (*CreateSchema) statement()    {}
func (*CreateExtension) statement() {}
func (*CreateView) statement()      {}
func (*Refresh) statement()         {}
func (*CreateSequence) statement()  {}
func (*AlterSequence) statement()   {}
func (*CreateEnum) statement()      {}
func (*AlterEnum) statement()       {}
func (*CreateComposite) statement() {}
func (*CreateDomain) statement()    {}
func (*AlterDomain) statement()     {}
func (*CreateFunction) statement()  {}
func (*CreateAggregate) statement() {}
func (*CreateTrigger) statement()   {}

func (t TriggerTiming) String() string {
	return map[TriggerTiming]string{Before: "BEFORE", After: "AFTER", InsteadOf: "INSTEAD OF"}[t]
}
