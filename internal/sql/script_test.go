package sql_test

import (
	"flag"
	"testing"

	"github.com/quoratedb/quorate/internal/sql/dbcheck"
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
		conn := sqltest.Connect(t, url)
		sqltest.RunScript(t, conn, path, *rewrite)
		if *postgres != "" {
			return
		}
		if err := dbcheck.Run(t.Context(), conn); err != nil {
			t.Errorf("after the script: %v", err)
		}
	})
}
