package sql_test

import (
	"flag"
	"testing"

	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

var (
	rewrite  = flag.Bool("rewrite", false, "record the output of the scripts instead of checking it")
	postgres = flag.String("postgres", "", "run the scripts on the PostgreSQL at this URL instead")
)

func TestScripts(t *testing.T) {
	sqltest.Scripts(t, "testdata", func(t *testing.T, path string, quorateOnly bool) {
		var url string
		switch {
		case *postgres == "":
			url = sqltest.Start(t)
		case quorateOnly:
			t.Skip("not meant for PostgreSQL")
		default:
			url = sqltest.NewPostgresDatabase(t, *postgres)
		}
		sqltest.RunScript(t, sqltest.Connect(t, url), path, *rewrite)
	})
}
