// Package scale holds the long runs: a store many times the size of memory, and a steady load on
// which disk and memory must level off. Each runs only when its flag gives it a size.
package scale
