// Package spill holds what grows with a transaction, in memory while it is small and then in a
// temporary file.
//
// A [Map] is an ordered map that never overwrites. Each write gets the next [Version], so a snapshot
// is a number, and holds on to no memory. A rollback only notes which versions are undone.
//
//	Put --> buffer ------ Spill ------> run  run  run ------ Merge ------> run
//	        an arena of bytes           in one [File], which only grows
//
// Work is put off until a reader needs it. Writes are only appended, are sorted once when they spill, and
// are merged only if they are searched. Keys that come in order are never sorted or searched at all.
//
// A run is a list of segments, of which memory holds only the first and the last key:
//
//	segment  block...  index of the blocks  Bloom filter
//	block    (key  version  kind  value)...
//
// Invariants:
//
//   - A run is in order of key, and then of falling version.
//   - Of two versions of a key, the newer lies in the buffer, or in the same run or a later one.
//   - Bytes that a read has returned never change, so they stay valid. Only [Map.Split] is an exception.
//   - The package decides nothing about memory. Its caller asks how much is held, and when to spill.
package spill
