// Package setting marks the errors that come of a wrong setting. Starting again does not mend
// those, as it may a port that is in use or a peer that is away, and a supervisor needs to know.
package setting

import (
	"errors"
	"io/fs"
	"syscall"
)

type wrongError struct{ error }

func (e wrongError) Unwrap() error { return e.error }

// Wrong marks an error, and leaves its text as it is. It returns nil for nil.
func Wrong(err error) error {
	if err == nil {
		return nil
	}
	return wrongError{err}
}

// IsWrong reports whether an error has been marked, or tells of a path that cannot be used as it
// was given. All of a member's paths come from its settings.
func IsWrong(err error) bool {
	_, marked := errors.AsType[wrongError](err)
	pathErr, ofPath := errors.AsType[*fs.PathError](err)
	return marked || ofPath && (errors.Is(pathErr, fs.ErrPermission) || errors.Is(pathErr, syscall.ENOTDIR))
}
