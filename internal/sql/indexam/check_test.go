package indexam_test

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
	"github.com/quoratedb/quorate/internal/testcluster"
	"github.com/quoratedb/quorate/internal/txn"
)

type stored struct{ key, value []byte }

// A damage changes the store behind SQL's back. It is given the keys of a table and of an index, in order.
type damage func(tx *txn.Txn, rows, entries []stored) error

func deleteEntry(tx *txn.Txn, _, entries []stored) error { return tx.Delete(entries[0].key) }
func deleteRow(tx *txn.Txn, rows, _ []stored) error      { return tx.Delete(rows[0].key) }
func replaceRow(tx *txn.Txn, rows, _ []stored) error     { return tx.Put(rows[0].key, rows[1].value) }
func misdirectEntry(tx *txn.Txn, _, entries []stored) error {
	return tx.Put(entries[0].key, entries[1].value)
}

// addWrongPosting gives the last row a term of the first. Both rows have keys of one length.
func addWrongPosting(tx *txn.Txn, rows, entries []stored) error {
	rowKey := rows[len(rows)-1].key[catalog.SpanPrefixBytes:]
	key := bytes.Clone(entries[0].key)
	copy(key[len(key)-len(rowKey):], rowKey)
	return tx.Put(key, entries[0].value)
}

func TestCheckFindsDamage(t *testing.T) {
	const (
		missing = "lacks an entry for a row"
		extra   = "has an entry for a row that does not exist"
		wrong   = "has an entry that does not match its row"
	)
	cases := []struct {
		name, index, check string
		damage             damage
		want               string // empty if the check is not meant to find it
	}{
		{"missing", "CREATE INDEX x ON t (word)", "bt_index_check('x', true)", deleteEntry, missing},
		{"missing, not asked for", "CREATE INDEX x ON t (word)", "bt_index_check('x')", deleteEntry, ""},
		{"extra", "CREATE INDEX x ON t (word)", "bt_index_check('x')", deleteRow, extra},
		{"extra, with all rows", "CREATE INDEX x ON t (upper(word)) WHERE id < 3", "bt_index_check('x', true)", deleteRow, extra},
		{"wrong key", "CREATE INDEX x ON t (word)", "bt_index_check('x')", replaceRow, wrong},
		{"wrong row", "CREATE UNIQUE INDEX x ON t (word)", "bt_index_parent_check('x', heapallindexed => true)", misdirectEntry, wrong},
		{"clustered", "ALTER INDEX t_pkey RENAME TO x", "bt_index_check('x')", replaceRow, "has a row under a key that is not its own"},
		{"hash", "CREATE INDEX x ON t USING hash (word)", "quorate.index_check('x')", deleteEntry, missing},
		{"missing posting", "CREATE INDEX x ON t USING gin (tags)", "gin_index_check('x')", deleteEntry, missing},
		{"extra posting", "CREATE INDEX x ON t USING gin (tags)", "gin_index_check('x')", deleteRow, extra},
		{"wrong posting", "CREATE INDEX x ON t USING gin (tags)", "gin_index_check('x')", addWrongPosting, wrong},
	}
	member := testcluster.Single(t)
	conn := sqltest.Connect(t, sqltest.Serve(t, member, pgwire.Options{}))
	mustRun := func(t *testing.T, query string) string {
		output := sqltest.Run(t.Context(), conn, query)
		if strings.Contains(output, "ERROR") {
			t.Fatalf("%s: %s", query, output)
		}
		return output
	}
	read := func(t *testing.T, tx *txn.Txn, relation string) (all []stored) {
		words := strings.Fields(mustRun(t, fmt.Sprintf("SELECT relfilenode FROM pg_class WHERE relname = '%s'", relation)))
		span, err := strconv.Atoi(words[len(words)-1])
		if err != nil {
			t.Fatal(err)
		}
		start := catalog.AppendSpan(nil, catalog.DefaultDatabase, catalog.ID(span))
		it := tx.Latest().Scan(start, catalog.PrefixEnd(bytes.Clone(start)), false)
		defer it.Close()
		for it.Next() {
			all = append(all, stored{bytes.Clone(it.Key()), bytes.Clone(it.Row().Value)})
		}
		return all
	}

	mustRun(t, "CREATE EXTENSION amcheck")
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			mustRun(t, `DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, word text, tags int[]);
				INSERT INTO t VALUES (1, 'a', '{1,2}'), (2, 'b', '{2,3}'), (3, 'c', '{4}');`+c.index)
			mustRun(t, "SELECT "+c.check)

			tx := member.Txns.Begin()
			defer tx.Rollback()
			if err := tx.StartStatement(t.Context()); err != nil {
				t.Fatal(err)
			}
			if err := c.damage(tx, read(t, tx, "t"), read(t, tx, "x")); err != nil {
				t.Fatal(err)
			}
			if err := tx.Commit(t.Context()); err != nil {
				t.Fatal(err)
			}

			if c.want == "" {
				mustRun(t, "SELECT "+c.check)
			} else if got := sqltest.Run(t.Context(), conn, "SELECT "+c.check); !strings.Contains(got, `XX002: index "x" `+c.want) {
				t.Errorf("got %s, want that the index %s", got, c.want)
			}
		})
	}
}
