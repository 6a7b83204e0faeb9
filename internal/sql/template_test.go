package sql_test

import (
	"strings"
	"testing"

	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

func TestCopiedDatabaseGoesItsOwnWay(t *testing.T) {
	url := sqltest.Start(t)
	in := func(database string) func(query, want string) {
		conn := sqltest.Connect(t, strings.TrimSuffix(url, "postgres")+database)
		return func(query, want string) {
			t.Helper()
			if got := sqltest.Run(t.Context(), conn, query); !strings.HasSuffix(got, want) {
				t.Fatalf("in %s, %s gave\n%s\nwant it to end in %s", database, query, got, want)
			}
		}
	}
	original := in("postgres")
	original(`CREATE SCHEMA app; DROP SCHEMA public; CREATE TYPE app.mood AS ENUM ('sad'); CREATE TEMP TABLE scratch (n int);
		CREATE TABLE app.t (id serial PRIMARY KEY, m app.mood UNIQUE); INSERT INTO app.t (m) VALUES ('sad')`, "INSERT 0 1")
	original("CREATE DATABASE twin TEMPLATE postgres", "CREATE DATABASE")
	twin := in("twin")
	twin(`SELECT string_agg(nspname, ' ' ORDER BY nspname) FROM pg_namespace`, "\napp information_schema pg_catalog")
	twin("INSERT INTO app.t (m) VALUES (NULL) RETURNING id", "\n2\nINSERT 0 1")
	twin("INSERT INTO app.t (m) VALUES ('sad')", `unique constraint "t_m_key"`)
	twin("DROP TYPE app.mood", "other objects depend on it")
	original("SELECT count(*), nextval('app.t_id_seq') FROM app.t", "\n1 | 2")
	original("DROP SCHEMA app CASCADE", "DROP SCHEMA")
	twin("SELECT id FROM app.t WHERE m = 'sad'", "\n1")
}
