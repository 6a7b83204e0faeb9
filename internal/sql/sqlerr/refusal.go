package sqlerr

// Refusal carries an error up through a deep recursion, as a panic. The entry points of the package that
// raised it defer [Catch]. Only a cancel, which any poll can raise, may get as far as the session.
type Refusal struct{ Err error }

// Catch ends the panic of a [Refusal] and stores its error. Any other panic goes on.
func Catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case Refusal:
		*err = r.Err
	default:
		panic(r)
	}
}

// Check raises err, unless it is nil.
func Check(err error) {
	if err != nil {
		panic(Refusal{err})
	}
}

// Must returns value, or raises err.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Refuse raises a new error.
func Refuse(code Code, format string, args ...any) { panic(Refusal{New(code, format, args...)}) }
