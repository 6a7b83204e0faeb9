package sql_test

import (
	"strings"
	"testing"

	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

func TestForeignKeysAgainstAnOlderSnapshot(t *testing.T) {
	const (
		addChild     = "INSERT INTO child VALUES (2, 0)"
		deleteParent = "DELETE FROM parent WHERE id = 2"
		retry        = "ERROR 40001"
	)
	for _, c := range []struct{ name, action, meanwhile, statement, want string }{
		{"cascade to a new child", "ON DELETE CASCADE", addChild, deleteParent, retry},
		{"set null in a new child", "ON DELETE SET NULL", addChild, deleteParent, retry},
		{"update a new child", "ON UPDATE CASCADE", addChild, "UPDATE parent SET id = 3 WHERE id = 2", retry},
		{"cascade to a changed child", "ON DELETE CASCADE", "UPDATE child SET n = 1", "DELETE FROM parent", retry},
		{"cascade to a deleted child", "ON DELETE CASCADE", "DELETE FROM child", "DELETE FROM parent", "DELETE 2"},
		{"cascade beside a new child", "ON DELETE CASCADE", addChild, "DELETE FROM parent WHERE id = 1", "DELETE 1"},
		{"no action with a new child", "", addChild, deleteParent, "ERROR 23503"},
		{"deleted parent", "", deleteParent, addChild, retry},
		{"parent that never was", "", deleteParent, "INSERT INTO child VALUES (9, 0)", "ERROR 23503"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var url string
			if *postgres == "" {
				url = sqltest.Start(t)
			} else {
				url = sqltest.NewPostgresDatabase(t, *postgres)
			}
			early, other := sqltest.Connect(t, url), sqltest.Connect(t, url)
			succeeds := func(output string) {
				t.Helper()
				if strings.Contains(output, "ERROR") {
					t.Fatal(output)
				}
			}
			succeeds(sqltest.Run(t.Context(), other, `CREATE TABLE parent (id int PRIMARY KEY);
				CREATE TABLE child (id int REFERENCES parent `+c.action+`, n int);
				INSERT INTO parent VALUES (1), (2); INSERT INTO child VALUES (1, 0)`))
			succeeds(sqltest.Run(t.Context(), early, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT * FROM parent"))
			succeeds(sqltest.Run(t.Context(), other, c.meanwhile))
			if got := sqltest.Run(t.Context(), early, c.statement); !strings.HasPrefix(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
