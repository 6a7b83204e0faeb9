package featuretest

import (
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

func TestBothAPIsHaveTheSameUsers(t *testing.T) {
	cfg := quorate.Config{
		ListenClientURLs: []string{"http://127.0.0.1:0"},
		ListenPeerURLs:   []string{"http://127.0.0.1:0"},
		ListenSQLURLs:    []string{"postgres://127.0.0.1:0"},
	}
	cfg.InMemory, cfg.BcryptCost = true, 4
	m := must(quorate.Start(cfg))
	defer m.Close()
	<-m.Ready()
	ctx, etcd := t.Context(), m.Client()
	signIn := func(user, password string) func(query, want string) {
		conn := sqltest.Connect(t, m.Config().ListenSQLURLs[0]+"/postgres?user="+user+"&password="+password)
		return func(query, want string) {
			t.Helper()
			if got := sqltest.Run(ctx, conn, query); !strings.HasSuffix(got, want) {
				t.Fatalf("%s as %s: got %q, want it to end in %q", query, user, got, want)
			}
		}
	}
	must(etcd.UserAdd(ctx, "root", "secret"))
	must(etcd.UserGrantRole(ctx, "root", "root"))
	must(etcd.Put(ctx, "/app/a", "1"))
	must(etcd.Put(ctx, "/secret", "2"))
	root := signIn("root", "secret")
	root("CREATE USER app PASSWORD 'word'; CREATE TABLE t (n int); INSERT INTO t VALUES (1); GRANT SELECT ON t TO app", "GRANT")

	// Key permissions hold in SQL even while the etcd API asks for none.
	app := signIn("app", "word")
	app("SELECT count(*) FROM etcd.kv", "\n0")
	must(etcd.RoleAdd(ctx, "apps"))
	must(etcd.RoleGrantPermission(ctx, "apps", "/app/", "/app0", clientv3.PermissionType(clientv3.PermReadWrite)))
	must(etcd.UserGrantRole(ctx, "app", "apps"))
	must(etcd.AuthEnable(ctx))
	app("INSERT INTO etcd.kv (key, value) VALUES ('/app/b', '3'); SELECT string_agg(key, ' ') FROM etcd.kv", "\n/app/a /app/b")
	root("DELETE FROM etcd.kv WHERE key = '/secret'", "DELETE 1")
	root("ALTER ROLE root NOSUPERUSER", "must stay a superuser who can log in")

	// A password that a client has hashed itself signs in in the etcd API too, and NOLOGIN holds there.
	root(`DO $$BEGIN EXECUTE format('CREATE USER twin PASSWORD %L', (SELECT rolpassword FROM pg_authid WHERE rolname = 'app')); END$$`, "DO")
	must(etcd.Authenticate(ctx, "twin", "word"))
	root("ALTER ROLE twin NOLOGIN", "ALTER ROLE")
	for user, password := range map[string]string{"twin": "word", "app": "guess"} {
		if _, err := etcd.Authenticate(ctx, user, password); err == nil {
			t.Errorf("%s signed in with %s", user, password)
		}
	}

	// The past is read with today's privileges.
	var then string
	check(t, m.DB().QueryRow("SELECT quorate.revision()").Scan(&then))
	app("SELECT n FROM t AS OF SYSTEM TIME "+then, "\n1")
	root("REVOKE SELECT ON t FROM app", "REVOKE")
	app("SELECT n FROM t AS OF SYSTEM TIME "+then, "permission denied for table t")
	app("SELECT * FROM quorate.changes('t', "+then+")", "permission denied for table t")
	app("BEGIN READ ONLY AS OF SYSTEM TIME "+then+"; SELECT n FROM t", "permission denied for table t")

	// Views and routines give nobody their owner's rights to the past.
	root(`CREATE VIEW v AS SELECT n FROM t; GRANT SELECT ON v TO app;
		CREATE FUNCTION f() RETURNS int LANGUAGE sql SECURITY DEFINER AS 'SELECT n FROM t'`, "CREATE FUNCTION")
	check(t, m.DB().QueryRow("SELECT quorate.revision()").Scan(&then))
	inThePast := "ROLLBACK; BEGIN READ ONLY AS OF SYSTEM TIME " + then
	app("ROLLBACK; SELECT n + f() FROM v", "\n2")
	app(inThePast+"; SELECT f()", "must be owner of function f")
	app(inThePast+"; SELECT n FROM v", "permission denied for table t")
	app("ROLLBACK; SELECT n FROM v AS OF SYSTEM TIME "+then, "permission denied for table t")

	// A transaction that loses a race with the etcd API changes nothing.
	root("BEGIN; CREATE ROLE both_; CREATE TABLE lost ()", "CREATE TABLE")
	must(etcd.UserAdd(ctx, "both_", "word"))
	root("COMMIT", "could not serialize access due to concurrent update")
	root("SELECT to_regclass('lost')", "NULL")

	// A new user inherits nothing from a deleted one of its name.
	root("ALTER TABLE t OWNER TO both_", "ALTER TABLE")
	must(etcd.UserDelete(ctx, "both_"))
	must(etcd.UserAdd(ctx, "both_", "word"))
	signIn("both_", "word")("SELECT n FROM t", "permission denied for table t")
	root("SELECT rolname FROM pg_class JOIN pg_roles r ON r.oid = relowner WHERE relname = 't'", "\ndeleted_2000000002")
	root("REASSIGN OWNED BY deleted_2000000002 TO both_; SELECT count(*) FROM pg_roles WHERE rolname LIKE 'deleted%'", "\n0")
}
