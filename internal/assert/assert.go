// Package assert checks invariants. A broken one is a fault of ours, never of a client, so it
// panics: going on could store or serve wrong data.
//
// Cheap checks always run. Those that cost more than the code around them stand behind [Costly]:
//
//	if assert.Costly {
//		assert.That(slices.IsSorted(keys), "the keys of a batch are not sorted")
//	}
//
// The arguments of [That] are evaluated, and may be allocated, even if the condition holds. On a
// path that each row or key takes, test the condition with an if statement and call [Failf].
package assert

import "fmt"

// That panics unless the condition holds. The message says what is wrong, with the values.
func That(condition bool, format string, args ...any) {
	if !condition {
		Failf(format, args...)
	}
}

// Failf panics because an invariant is broken.
func Failf(format string, args ...any) {
	panic(fmt.Sprintf("invariant broken: "+format, args...))
}
