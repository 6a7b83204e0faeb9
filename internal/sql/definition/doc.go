// Package definition encodes the SQL that descriptors hold, lists what it depends on, and deparses it.
//
// A definition is a view's query, a check, a default, a generated column, an index's key or
// predicate, a trigger's condition, an aggregate's function or a routine's body in standard SQL.
// It must go on meaning what it meant when it was created, whatever is renamed or created later and
// whoever runs it. So the binder resolves it once, and it is stored as a syntax tree without names:
//
//	CREATE VIEW v AS SELECT * FROM t WHERE ok(state, 'open')
//
//	SELECT item 2 slot 0 AS id, item 2 slot 1 AS state
//	  FROM relation 16390 as item 2
//	 WHERE function 16402 (item 2 slot 1, constant of type 16385)
//
// A relation, a type or a user's function is an ID. A column, or a field of a composite type, is a
// slot. A constant is its stored value, a star is its columns, and an implicit cast is written out.
// A built-in function is its name and the types of its parameters, and an operator is its symbol
// with operands of the types that it takes, so that adding built-in ones changes neither.
//
// The tree is not the binder's output, which would make the optimizer's input a format on disk. It
// is bound again at each use, which looks up no names.
//
// Invariants:
//
//   - Nothing edits a stored definition. A rename changes only what [Deparser] makes of it.
//   - All that a definition refers to is in its [Dependencies], and so cannot be dropped under it.
//   - What a release has encoded, each later one decodes to the same tree: see format.go.
package definition
