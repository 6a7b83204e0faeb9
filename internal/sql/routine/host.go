package routine

import (
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Host is the session that routines run in.
type Host interface {
	// Call runs the body of a routine with its role, its SET clauses, and the snapshot that its volatility
	// calls for.
	Call(f *catalog.Function, body func() error) error
	// CheckCall refuses a routine that the running statement may not call.
	CheckCall(f *catalog.Function) error
	// Prepare returns a statement that can be run many times. It binds nothing yet.
	Prepare(Source) Prepared
	// Try runs body in a subtransaction. If that fails with an error that handles accepts, all that it did
	// is undone, and the error is returned as caught.
	Try(body func() error, handles func(*sqlerr.Error) bool) (caught *sqlerr.Error, err error)

	// MayEndTransaction reports whether EndTransaction would be allowed now.
	MayEndTransaction() bool
	// EndTransaction commits or rolls back, and begins another transaction.
	EndTransaction(commit, chain bool) error

	// FetchCursor moves a cursor, and returns how many rows it came to and the last of them. If there was
	// none, the fields of the row are NULL.
	FetchCursor(fetch *syntax.Fetch) (count int64, row types.Value, err error)
	CloseCursor(name string) error
	// CloseLoopCursor closes a cursor that was opened InLoop.
	CloseLoopCursor(name string)

	// Past returns the running statement's PastCall, which the statements that it runs inherit.
	Past() *PastCall
}

// Caller is the builtin.Session of a statement that calls a routine. Plans are shared between sessions,
// so each call finds its runner anew.
type Caller interface {
	Routines() *Runner
}

func runnerOf(env builtin.Env) *Runner { return env.Session().(Caller).Routines() }

// Source is a SQL statement of a routine.
type Source struct {
	Tree      syntax.Statement
	Variables bind.Variables // nil if it can name none
	Memory    *memory.Shared // pays for the tree, and for its plan
	Dynamic   bool           // its text was computed, for EXECUTE
	ForCursor bool           // WHERE CURRENT OF may refer to its rows
}

// Prepared is a Source that the host can run.
type Prepared interface {
	// Run gives the statement's rows to each, unless that is nil.
	Run(args Arguments, each RowFunc) (Outcome, error)
	// OpenCursor starts the statement as a cursor of the session, and returns the cursor's name.
	OpenCursor(args Arguments, options CursorOptions) (string, error)
}

// Arguments are the parameters of a statement. Their types may change from one run to the next.
type Arguments struct {
	Types  []*types.Type
	Values []types.Value

	frame   *frame
	version *catalog.Version // of the catalog that Types are from
	// text pays for a statement whose text was computed. It is released once the statement has run.
	text *memory.Shared
}

// RowFunc takes a row, which it may keep, and reports whether it wants more.
type RowFunc func(rowType *types.Type, fields []types.Value) (more bool, err error)

// Outcome tells what a statement did.
type Outcome struct {
	Command string
	Count   int64       // of the rows that it wrote, or else returned
	RowType *types.Type // nil if it returns no rows
	Query   bool        // it is a SELECT, INSERT, UPDATE, DELETE or MERGE
	Pure    bool        // it is a query of built-in functions over its parameters, and reads nothing
	// Procedure is the one that a CALL has run.
	Procedure catalog.ID
}

// CursorOptions describe a cursor that is to be opened.
type CursorOptions struct {
	Name   string // empty to have one made up
	Scroll bool
	// InLoop marks the cursor of a FOR loop. Only the loop can close it, and it outlives a COMMIT or a
	// ROLLBACK in the loop's body.
	InLoop bool
}
