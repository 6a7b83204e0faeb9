// Package maintenance is the background work that keeps a member's storage bounded and correct.
//
//   - [Compactor] moves the history horizons, on the leader and through the log.
//   - [Cleaner] runs on each member. It truncates the Raft log, garbage-collects history below the
//     horizons, folds in large commits, and returns free space to the file system.
//   - [SpaceGuard] has a member step aside, or refuses writes, before the disk or the quota is full.
//   - [SizeLimiter] holds databases to their limits on size.
//   - The scrubber compares the members' state hashes, and raises the CORRUPT alarm.
//
// Invariants:
//
//   - Work that one member does on its own changes nothing that a read above the horizons can see.
//   - The log is truncated only up to what the store has flushed.
//   - History is never compacted before its retention has passed, whatever the clocks say. The one
//     exception is that of tables, which gives way when the cluster is short of space.
package maintenance
