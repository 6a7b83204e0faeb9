package syntax

// TransactionModes are the options of BEGIN and SET TRANSACTION.
type TransactionModes struct {
	// Isolation is empty, "read uncommitted", "read committed",
	// "repeatable read" or "serializable".
	Isolation            string
	ReadOnly, Deferrable *bool
	AsOf                 Expr // AS OF SYSTEM TIME
}

// Begin is BEGIN, or START TRANSACTION when Start is set.
type Begin struct {
	Position
	Start bool
	Modes TransactionModes
}

// Commit is COMMIT or END.
type Commit struct {
	Position
	Chain bool
}

// Rollback is ROLLBACK or ABORT.
type Rollback struct {
	Position
	Chain bool
}

// Savepoint is SAVEPOINT.
type Savepoint struct {
	Position
	Name string
}

// Release is RELEASE SAVEPOINT.
type Release struct {
	Position
	Name string
}

// RollbackTo is ROLLBACK TO SAVEPOINT.
type RollbackTo struct {
	Position
	Name string
}

// SetTransaction is SET TRANSACTION, or SET SESSION CHARACTERISTICS AS
// TRANSACTION when Session is set.
type SetTransaction struct {
	Position
	Session bool
	Modes   TransactionModes
}

// SetConstraints is SET CONSTRAINTS. Names is nil for ALL.
type SetConstraints struct {
	Position
	Names    []Name
	Deferred bool
}

// Set changes a setting. The special spellings name the settings "timezone",
// "client_encoding", "search_path", "role" and "session_authorization".
type Set struct {
	Position
	Name        string
	Values      []string // nil for DEFAULT and FROM CURRENT
	FromCurrent bool
	Local       bool
}

// Resets reports whether the setting is to have its default.
func (s *Set) Resets() bool { return s.Values == nil && !s.FromCurrent }

// Reset is RESET. Name is "all" for RESET ALL.
type Reset struct {
	Position
	Name string
}

// Show is SHOW. Name is "all" for SHOW ALL.
type Show struct {
	Position
	Name string
}

// Discard is DISCARD "all", "plans", "sequences" or "temp".
type Discard struct {
	Position
	What string
}

// Explain is EXPLAIN. The bare words ANALYZE and VERBOSE are options too.
type Explain struct {
	Position
	Options   []Option
	Statement Statement
}

// Prepare is PREPARE.
type Prepare struct {
	Position
	Name      string
	Types     []*TypeName
	Statement Statement
}

// Execute is EXECUTE.
type Execute struct {
	Position
	Name string
	Args []Expr
}

// Deallocate is DEALLOCATE. Name is empty for ALL.
type Deallocate struct {
	Position
	Name string
}

// Declare is DECLARE CURSOR.
type Declare struct {
	Position
	Name                           string
	Binary, Scroll, NoScroll, Hold bool
	Query                          *Query
}

// FetchDirection says how a FETCH reads its count.
type FetchDirection uint8

// The directions of FETCH. FIRST and LAST are FetchAbsolute 1 and -1.
const (
	FetchForward FetchDirection = iota
	FetchBackward
	FetchAbsolute
	FetchRelative
)

// FetchAll is the count of FETCH ALL.
const FetchAll = 1<<63 - 1

// Fetch is FETCH, or MOVE when Move is set.
type Fetch struct {
	Position
	Cursor    string
	Direction FetchDirection
	Count     int64
	Move      bool
}

// Close is CLOSE. Cursor is empty for ALL.
type Close struct {
	Position
	Cursor string
}

// Copy is COPY FROM STDIN or TO STDOUT; the parser refuses files and programs.
// Options in the old spelling are given their modern names.
type Copy struct {
	Position
	Table   *Table // nil when Query is set
	Columns []Ident
	Query   Statement
	From    bool
	Options []Option
	Where   Expr
}

// Listen is LISTEN.
type Listen struct {
	Position
	Channel string
}

// Unlisten is UNLISTEN. Channel is empty for *.
type Unlisten struct {
	Position
	Channel string
}

// Notify is NOTIFY.
type Notify struct {
	Position
	Channel, Payload string
}

// Do is DO.
type Do struct {
	Position
	Language, Body string
}

// CallProcedure is CALL.
type CallProcedure struct {
	Position
	Call *Call
}

func (*Begin) statement()          {}
func (*Commit) statement()         {}
func (*Rollback) statement()       {}
func (*Savepoint) statement()      {}
func (*Release) statement()        {}
func (*RollbackTo) statement()     {}
func (*SetTransaction) statement() {}
func (*SetConstraints) statement() {}
func (*Set) statement()            {}
func (*Reset) statement()          {}
func (*Show) statement()           {}
func (*Discard) statement()        {}
func (*Explain) statement()        {}
func (*Prepare) statement()        {}
func (*Execute) statement()        {}
func (*Deallocate) statement()     {}
func (*Declare) statement()        {}
func (*Fetch) statement()          {}
func (*Close) statement()          {}
func (*Copy) statement()           {}
func (*Listen) statement()         {}
func (*Unlisten) statement()       {}
func (*Notify) statement()         {}
func (*Do) statement()             {}
func (*CallProcedure) statement()  {}
