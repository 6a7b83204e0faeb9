// Package mvcc keeps revisions of keys on Pebble.
//
// There are two key spaces, one for etcd's keys and one for tables, under one revision counter. Each
// space has three ranges of Pebble keys:
//
//	latest   key            -> record                    nearly every read; scans meet no old versions
//	past     key, revision  -> the record it replaced    reads at an older revision
//	changes  revision       -> the keys that changed     watch catch-up, and garbage collection of past
//
// After "put a 1" at revision 2, "put a 2" at 5 and "delete a" at 7, latest holds nothing, past
// holds (a,5) -> 1 and (a,7) -> 2, and changes names a at 2, 5 and 7. A read at revision 6 takes the
// first past record replaced after 6, and so finds 2. A past record of 192 bytes or more lies in a
// fourth range, the archive, in the order of revisions. A large value of one of etcd's keys lies apart
// from its record for all its life (values.go).
//
// History is kept back to each space's horizon, which etcd calls the compact revision. Beside the
// two spaces, the writer may keep unversioned records of its own, the meta records.
//
// One writer at a time fills a [Batch] and commits it. Readers pin a [View], which never changes. A
// write takes this way to disk:
//
//	Batch.Put --> Batch.Commit --> memtable ------> table files --> Pebble
//	batch.go      a new View       sorted runs      flush.go, ingest.go
//	                               run.go
//
// The memtable is ours, and Pebble ingests it as finished files. A large commit to tables bypasses
// it: that is a load, which arrives as finished files itself (load.go). A large deletion of keys is noted
// at once, and carried out over time (deletion.go).
//
// Invariants:
//
//   - A batch is atomic, and carries the writer's marker, which says how much of the Raft log it has
//     applied. Pebble's write-ahead log is off, so a crash rewinds the store to the end of some
//     earlier batch.
//   - The revision and the horizons never fall.
//   - Nothing reads below a space's horizon. When the bytes below it go, how changes are cut into
//     changesets, and how far a deletion has been swept are all local: two stores that took the same
//     writes agree on every read, not on every byte.
//   - Memory is bounded whatever the number of keys, the size of a revision (spill.go) or the number
//     and age of views (pager.go).
package mvcc
