package auth

import (
	"cmp"
	"iter"

	"github.com/tidwall/btree"
)

// A table is an ordered map that the next State shares all but the changed parts of.
type table[K cmp.Ordered, V any] struct{ tree btree.Map[K, *V] }

// clone returns a table to change, while t must not change again. Copy marks the tree that it is called
// on, and the receiver is passed by value to keep that from the concurrent readers of t.
func (t table[K, V]) clone() table[K, V] { return table[K, V]{*t.tree.Copy()} }

// get returns nil for a key that t lacks.
func (t *table[K, V]) get(key K) *V {
	value, _ := t.tree.Get(key)
	return value
}

func (t *table[K, V]) set(key K, value *V)   { t.tree.Set(key, value) }
func (t *table[K, V]) remove(key K)          { t.tree.Delete(key) }
func (t *table[K, V]) keys() []K             { return t.tree.Keys() }
func (t *table[K, V]) values() []*V          { return t.tree.Values() }
func (t *table[K, V]) all() iter.Seq2[K, *V] { return t.tree.Scan }
