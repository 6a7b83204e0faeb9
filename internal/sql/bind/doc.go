// Package bind gives meaning to a syntax tree: it resolves names, picks
// operators, functions and casts, infers the types of parameters, and raises
// the errors that PostgreSQL raises before it runs a statement.
//
// The result is a tree of relational operators ([Rel]) over typed expressions
// ([Expr]). Every value that flows through it has a [ColumnID] that is unique
// in the statement:
//
//	SELECT a + 1 FROM t WHERE b > 0 ORDER BY 1
//
//	Sort #4
//	  Project #4 = #1 + 1
//	    Filter #2 > 0
//	      Scan t (a = #1, b = #2, row key = #3)
//
// An operator adds columns and never renumbers them. So a view or a subquery in
// FROM leaves no trace but its operators, a condition means the same wherever
// the optimizer moves it, and a correlated or LATERAL reference is just a column
// that is defined further out. Constructs that are mere shorthand (BETWEEN,
// NULLIF, USING, row comparisons, INTERSECT) are expanded here, so that
// later stages have fewer cases.
//
// The binder also resolves the definitions that descriptors store, by recording
// what it makes of each name (resolve.go), and binds them at each use (resolved.go).
//
// Bound trees are immutable: a rewrite copies what it changes.
package bind
