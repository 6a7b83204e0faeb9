// Package terse holds the few expressions that Go can only write as several statements.
// It knows nothing of the product, so every layer may use it.
package terse

// If returns yes if the condition holds, and else no. Both are evaluated.
func If[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// Map returns what f makes of each item, or nil if there is none.
func Map[T, U any](items []T, f func(T) U) []U {
	if len(items) == 0 {
		return nil
	}
	result := make([]U, len(items))
	for i, item := range items {
		result[i] = f(item)
	}
	return result
}
