package sql

import (
	"io"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Client is where a session's results go. Only the methods that can send much
// report that the connection has failed.
type Client interface {
	// Describe comes before the rows of a command in the simple protocol.
	Describe(columns []Column, formats Formats)
	Row(columns []Column, formats Formats, row []types.Value) error
	Complete(Tag)
	// Suspended says that a portal has reached its limit of rows.
	Suspended()
	// Empty stands in for Complete when the query held no statement.
	Empty()
	// Notice is sent at once, with all output before it.
	Notice(*sqlerr.Error)

	// CopyIn asks for the data of a COPY, which must be read to its end.
	CopyIn(binary bool, columns int) (io.Reader, error)
	// CopyOut starts the data of a COPY. Each Write is one row.
	CopyOut(binary bool, columns int) io.WriteCloser

	// Mark notes how much has been output. Retract takes back what came after
	// a mark, unless some of that has been sent.
	Mark() int64
	Retract(mark int64) bool
}

// Column describes a column of a result.
type Column = bind.Output

// Formats tells which values travel in binary. It has no entry if all are text,
// one entry that holds for all, or an entry for each.
type Formats []bool

// Binary reports whether value i travels in binary.
func (f Formats) Binary(i int) bool { return len(f) > 0 && f[min(i, len(f)-1)] }

// Tag says what a command did.
type Tag struct {
	Command string
	Counted bool // whether the tag ends in Rows
	Rows    int64
}

// verb is the command without the zero that follows INSERT.
func (t Tag) verb() string { return strings.TrimSuffix(t.Command, " 0") }

// Status is the state of a session's transaction, as ReadyForQuery has it.
type Status byte

// The statuses.
const (
	Idle          Status = 'I'
	InTransaction Status = 'T'
	Failed        Status = 'E'
)
