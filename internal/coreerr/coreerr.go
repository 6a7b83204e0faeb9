// Package coreerr defines the errors that the core returns to its callers.
//
// An [Error] answers a request: a refusal such as "lease not found", or "timed out". Any other
// error from the core is a fault of this member, such as a failed read from disk. The core knows no
// client protocol. The etcd API maps a [Kind] to a gRPC code, and SQL maps errors to SQLSTATEs.
//
// Invariant: an Error is identified by its kind and its message, which is how it travels between
// members. So both are part of the peer protocol, and a release must not change them.
package coreerr

import (
	"errors"
	"fmt"
)

// Kind is a class of errors that callers handle alike.
type Kind uint8

// The kinds, with their numbers in the peer protocol. There, 0 stands for success.
const (
	Canceled        Kind = 1 // the caller gave up
	Unknown         Kind = 2 // an error that was not an Error, such as a fault on another member
	Invalid         Kind = 3 // the request is wrong in any state
	NotFound        Kind = 5
	Denied          Kind = 7  // the user lacks a permission
	Exhausted       Kind = 8  // a limit on space or load was reached
	WrongState      Kind = 9  // the request does not fit the present state
	Conflict        Kind = 10 // another transaction is in the way
	OutOfRange      Kind = 11
	Unsupported     Kind = 12
	Internal        Kind = 13 // a caller broke the core's contract
	Unavailable     Kind = 14 // another member, or a later attempt, may succeed
	Corrupt         Kind = 15 // this member's data cannot be relied on
	Unauthenticated Kind = 16
)

// Error is the core's answer to a request that it did not carry out, or whose outcome it cannot tell.
type Error struct {
	Kind    Kind
	Message string
}

// New returns an error of the given kind.
func New(kind Kind, message string) error { return &Error{kind, message} }

// Newf is New with a formatted message.
func Newf(kind Kind, format string, args ...any) error {
	return New(kind, fmt.Sprintf(format, args...))
}

func (e *Error) Error() string { return e.Message }

// Is compares by value, so that an error from another member matches the variable that it came from.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && *e == *other
}

// KindOf returns the kind of the Error in err's chain. If there is none, it returns Unknown and false.
func KindOf(err error) (kind Kind, ok bool) {
	if e, found := errors.AsType[*Error](err); found {
		return e.Kind, true
	}
	return Unknown, false
}

// From turns any non-nil error into an Error with the same text.
func From(err error) *Error {
	kind, _ := KindOf(err)
	return &Error{kind, err.Error()}
}
