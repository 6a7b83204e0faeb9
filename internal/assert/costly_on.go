//go:build invariants

package assert

// Costly is set by the build tag "invariants", and turns on the checks that are too slow for a release.
const Costly = true
