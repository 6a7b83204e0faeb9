// Package ddl runs the statements that define, change and remove objects.
//
// DDL is an ordinary part of its transaction. Nobody else sees any of it before the commit, and
// readers are never held up: they go on with the descriptors and the rows of their snapshot.
//
// A statement is a [command], and has three phases:
//
//  1. Resolve. A [resolver] looks up each name, checks the user's right to the object, and locks it.
//  2. Edit. The statement changes drafts, which are private copies of the newest descriptors, and
//     saves them. What a change means for stored rows is only noted, in a table's [rowWork].
//  3. Work on rows. Once all drafts are saved, [rowPhase] rewrites tables, builds indexes and
//     validates constraints. So a statement with many changes rewrites a table once, and its rows
//     need only fit the final definition.
//
// Take ALTER TABLE t ALTER a TYPE text, ADD UNIQUE (a). [alterTable] locks t. It applies each change
// through an [alteration]: the first notes that a's values must be computed anew, and the second
// adds an index. The last phase reads the old rows once, and writes new rows and index entries.
//
// DROP, RENAME, SET SCHEMA, OWNER TO and COMMENT work alike on all kinds of object. They find the
// kind in [objectKinds], and know only the interface [object].
//
// Invariants:
//
//   - A descriptor is saved only under a lock that conflicts with itself.
//   - The user's right to an object is checked before its lock is asked for, so that nobody can
//     hold up an object that they may not touch.
//   - Rows are never changed in place. A new index is built in a new span, and TRUNCATE or a rewrite
//     gives the table new spans and discards the old.
//   - The last phase saves no descriptor.
//   - Each clause is used, refused, or checked and then ignored by code that says why it may be.
//
// Nearly each step here can fail, and any failure ends the statement. So steps report errors by a
// panic, through check, must and sqlerr.Refuse, that never leaves the package.
package ddl
