// Package memo remembers what short texts compile to. A pattern or a path is
// usually a constant of its query, and comes again for each row.
package memo

import (
	"strings"
	"sync"
)

const (
	// maxBytes bounds all results together, except that one may be up to maxResultBytes.
	maxBytes       = 8 << 20
	maxResultBytes = 24 << 20
	maxTextBytes   = 1 << 10
	entryBytes     = 1 << 10
)

// Cache holds the results of a function, which must not change once it has returned them.
type Cache[T any] struct {
	compile func(string) (T, error)
	memory  func(string, T) int
	mu      sync.RWMutex
	known   map[string]T
	bytes   int
}

// New returns an empty cache of a function. memory tells how much the result for a text takes.
func New[T any](compile func(string) (T, error), memory func(string, T) int) *Cache[T] {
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
		c.keep(text, result)
	}
	return result, err
}

func (c *Cache[T]) keep(text string, result T) {
	bytes := c.memory(text, result) + entryBytes
	if bytes > maxResultBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes+bytes > maxBytes {
		clear(c.known)
		c.bytes = 0
	}
	c.bytes += bytes
	c.known[text] = result
}
