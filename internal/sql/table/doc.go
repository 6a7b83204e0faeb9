// Package table stores rows and index entries in a transaction, and keeps the
// constraints on them.
//
// A table's rows lie in one span of keys, ordered by primary key or else by a
// hidden row id. Each further index has a span of its own:
//
//	row     span, row key           ->  format, a value for each slot
//	entry   span, index keys        ->  row key, the values that it covers
//
// An entry's key ends with the row key too, unless the index keys alone are
// unique. A row that is older than a column simply ends early. Large values
// are stored out of line: see large.go.
//
// Constraints hold under concurrency because every check is made under a lock
// and against the newest state, never the statement's snapshot:
//
//   - Whoever adds or removes a unique key locks that key first.
//   - Whoever refers to a parent row holds KEY SHARE on it, and whoever deletes
//     the row or changes its key holds UPDATE, so one waits for the other.
//   - Writers hold a lock on the table, under which its descriptor is current.
//
// A statement writes through a [Target], which fires BEFORE triggers and has the table's [Writer] store
// each row. AFTER triggers and foreign keys follow from one queue in its [Statement]: see event.go.
//
// Locks cost a round trip to the leader, so inserts and the checks of foreign
// keys are queued and done in batches, at the latest when the statement ends.
package table
