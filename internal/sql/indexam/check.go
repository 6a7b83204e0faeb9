package indexam

import (
	"bytes"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/txn"
)

// RowDecoder turns a stored row into what an index sees of it, which is valid until the next call.
// It reports false for a row that the index's predicate leaves out.
type RowDecoder func(key, stored []byte) (row Row, indexed bool, err error)

// checker compares the entries of an index with those that the rows of its table should have.
type checker struct {
	target
	method Method
	ctx    context.Context
	reader *txn.Reader
	rows   RowDecoder

	entries Entries
}

// check compares in both directions if findMissing is set, and else from the entries to the rows.
// rowKeyOf returns the key of the row that an entry points at, less its span.
func (c *checker) check(findMissing bool, rowKeyOf func(key, value []byte) ([]byte, error)) error {
	if findMissing {
		expected, err := c.findMissing()
		if err != nil {
			return err
		}
		stored := 0
		err = c.eachKey(c.index.Storage, func(_, _ []byte) error {
			stored++
			return nil
		})
		// All the expected entries are there, and no two rows share one. So there can be no others.
		if err != nil || stored == expected {
			return err
		}
	}
	return c.eachKey(c.index.Storage, func(key, value []byte) error {
		suffix, err := rowKeyOf(key, value)
		if err != nil {
			return c.corrupted(key, "has a malformed entry")
		}
		return c.checkEntry(key, value, c.appendRowKey(nil, suffix))
	})
}

// findMissing looks up the entries of every row, and returns how many they are.
func (c *checker) findMissing() (count int, err error) {
	err = c.eachKey(c.table.Storage, func(rowKey, stored []byte) error {
		expected, err := c.entriesOf(rowKey, stored)
		if err != nil {
			return err
		}
		for _, e := range expected {
			actual, found, err := c.reader.Get(e.Key)
			switch {
			case err != nil:
				return err
			case !found:
				return c.corrupted(e.Key, "lacks an entry for a row")
			case !bytes.Equal(actual.Value, e.Value):
				return c.corrupted(e.Key, "has an entry that does not match its row")
			}
		}
		count += len(expected)
		return nil
	})
	return count, err
}

// checkEntry verifies that the row which an entry points at exists, and should have that entry.
func (c *checker) checkEntry(key, value, rowKey []byte) error {
	row, found, err := c.reader.Get(rowKey)
	if err != nil {
		return err
	}
	if !found {
		return c.corrupted(key, "has an entry for a row that does not exist")
	}
	expected, err := c.entriesOf(rowKey, row.Value)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(expected, func(e Entry) bool { return bytes.Equal(e.Key, key) && bytes.Equal(e.Value, value) }) {
		return c.corrupted(key, "has an entry that does not match its row")
	}
	return nil
}

// checkRowKeys verifies that each row of a clustered index is stored under its own keys.
func (c *checker) checkRowKeys() error {
	var expected []byte
	return c.eachKey(c.table.Storage, func(key, stored []byte) error {
		row, _, err := c.rows(key, stored)
		if err != nil {
			return err
		}
		expected = AppendKeys(expected[:0], c.table, c.index, row.Keys)
		if !bytes.Equal(key, expected) {
			return c.corrupted(key, "has a row under a key that is not its own")
		}
		return nil
	})
}

func (c *checker) entriesOf(rowKey, stored []byte) ([]Entry, error) {
	c.entries.Reset()
	row, indexed, err := c.rows(rowKey, stored)
	if indexed {
		c.method.AddEntries(&c.entries, row)
	}
	return c.entries.List, err
}

func (c *checker) eachKey(span catalog.ID, visit func(key, value []byte) error) error {
	it := c.reader.Scan(catalog.AppendSpan(nil, c.table.Database, span), catalog.AppendSpan(nil, c.table.Database, span+1), false)
	defer it.Close()
	for it.Next() {
		if c.ctx.Err() != nil {
			return context.Cause(c.ctx)
		}
		if err := visit(it.Key(), it.Row().Value); err != nil {
			return err
		}
	}
	return it.Err()
}

func (c *checker) corrupted(key []byte, problem string) error {
	const maxShownBytes = 200
	return sqlerr.New(sqlerr.IndexCorrupted, `index "%s" %s`, c.index.Name, problem).
		WithDetail("The stored key is %x.", key[:min(len(key), maxShownBytes)]).
		WithHint("REINDEX builds the index anew from the table.")
}
