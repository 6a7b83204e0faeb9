// Package sqlerr is the error that SQL clients see: a SQLSTATE, a message and
// PostgreSQL's optional fields. Notices have the same shape.
//
// The With methods change and return their receiver, so an Error must never be
// kept in a package variable.
package sqlerr

import (
	"errors"
	"fmt"
	"strings"
)

// Severity tells an error from the kinds of notice.
type Severity string

// The severities. An Error with none is an ordinary error.
const (
	SeverityError   Severity = "ERROR"
	SeverityFatal   Severity = "FATAL"
	SeverityWarning Severity = "WARNING"
	SeverityNotice  Severity = "NOTICE"
	SeverityInfo    Severity = "INFO"
)

// Error is a refusal, or a notice, that is sent to the client.
type Error struct {
	Severity Severity
	Code     Code
	Message  string
	Detail   string
	Hint     string
	Where    string // what was being done, such as a line of COPY
	// Position is one more than the byte offset in the query text, or 0 for
	// none. The session turns it into a count of characters.
	Position   int
	Schema     string
	Table      string
	Column     string
	DataType   string
	Constraint string
}

// New returns an error with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: sprintf(format, args...)}
}

// maxQuotedBytes is the most of one argument that a message has. Errors quote clients' values, and
// nothing reserves memory for them.
const maxQuotedBytes = 64 << 10

func sprintf(format string, args ...any) string {
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			args[i] = Clip(arg)
		case []byte:
			args[i] = arg[:min(len(arg), maxQuotedBytes)]
		}
	}
	return fmt.Sprintf(format, args...)
}

// Clip cuts short a text that is too long to quote.
func Clip(text string) string {
	if len(text) <= maxQuotedBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxQuotedBytes], "") + "..."
}

// Unsupported reports valid PostgreSQL that Quorate lacks, naming the feature.
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, "%s is not supported", sprintf(format, args...))
}

// Notice returns a message of severity NOTICE.
func Notice(code Code, format string, args ...any) *Error {
	return New(code, format, args...).WithSeverity(SeverityNotice)
}

// Warning returns a message of severity WARNING.
func Warning(code Code, format string, args ...any) *Error {
	return New(code, format, args...).WithSeverity(SeverityWarning)
}

func (e *Error) Error() string { return e.Message }

// WithSeverity sets the severity.
func (e *Error) WithSeverity(s Severity) *Error {
	e.Severity = s
	return e
}

// WithDetail sets the detail.
func (e *Error) WithDetail(format string, args ...any) *Error {
	e.Detail = sprintf(format, args...)
	return e
}

// WithHint sets the hint.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = sprintf(format, args...)
	return e
}

// WithTable names the table concerned.
func (e *Error) WithTable(schema, table string) *Error {
	e.Schema = schema
	e.Table = table
	return e
}

// WithColumn names the column concerned.
func (e *Error) WithColumn(column string) *Error {
	e.Column = column
	return e
}

// WithConstraint names the constraint that was violated.
func (e *Error) WithConstraint(name string) *Error {
	e.Constraint = name
	return e
}

// At points the error at a zero-based byte offset in the query text, unless it
// already points somewhere or the offset is negative.
func (e *Error) At(offset int) *Error {
	if e.Position == 0 && offset >= 0 {
		e.Position = offset + 1
	}
	return e
}

// At is Error.At for any error. Errors of other types, and nil, pass through.
func At(err error, offset int) error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.At(offset)
	}
	return err
}

// CodeOf returns the SQLSTATE of err, or "" if it has none.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}
