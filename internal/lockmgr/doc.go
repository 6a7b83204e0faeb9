// Package lockmgr is the lock manager of SQL transactions: one lock table for the whole cluster.
//
// The leader is the server, and every member, the leader too, is a [Client]. A transaction keeps its
// own list of the locks that it holds, a [Set].
//
//	client                             server
//	  Acquire -----------------------> wait for the lock; grant it, with the applied index
//	  wait until applied that far,
//	  read the newest row, write
//	  Commit ------------------------> still holds its locks? propose the commit in this term,
//	                                   and release the locks once it is applied
//
// Locks are released only after their commit is applied, so the next holder sees that commit.
//
// Locks are not replicated. After a change of leader each client reacquires its transactions' locks,
// before the new server grants any others, and the transactions go on (reacquire.go). A client that
// is cut off loses its locks instead, and learns that from its lock epoch (epoch.go).
//
// Neither side keeps all the locks of a large transaction in memory (table_bulk.go, held.go).
//
// Invariants:
//
//   - A transaction commits only if it has held each of its locks without a break, whether or not it
//     has written anything.
//   - A commit takes effect only in the term in which its locks were last granted.
//   - Timeouts decide when locks are taken from a client, never whether its commit is safe.
package lockmgr
