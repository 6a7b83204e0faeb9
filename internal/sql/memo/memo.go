// Package memo remembers what short texts compile to. A pattern or a path is
// usually a constant of its query, and comes again for each row.
package memo

import (
	"strings"
	"sync"
)

const (
	maxBytes     = 4 << 20 // of all results
	maxTextBytes = 1 << 10
	entryBytes   = 1 << 10
)

// Cache holds the results of a function, which must not change once it has returned them.
type Cache[T any] struct {
	compile func(string) (T, error)
	memory  func(string) int
	mu      sync.RWMutex
	known   map[string]T
	bytes   int
}

// New returns an empty cache of a function. memory tells how much the result for a text takes.
func New[T any](compile func(string) (T, error), memory func(string) int) *Cache[T] {
	return &Cache[T]{compile: compile, memory: memory, known: map[string]T{}}
}

// Get returns the result for a text.
func (c *Cache[T]) Get(text string) (T, error) {
	c.mu.RLock()
	result, known := c.known[text]
	c.mu.RUnlock()
	if known {
		return result, nil
	}
	text = strings.Clone(text) // which may be a part of something large
	result, err := c.compile(text)
	if err == nil && len(text) <= maxTextBytes {
		c.mu.Lock()
		defer c.mu.Unlock()
		bytes := c.memory(text) + entryBytes
		if c.bytes+bytes > maxBytes {
			clear(c.known)
			c.bytes = 0
		}
		c.bytes += bytes
		c.known[text] = result
	}
	return result, err
}
