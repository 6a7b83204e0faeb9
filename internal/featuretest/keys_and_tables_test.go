package featuretest

import (
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"go.etcd.io/etcd/api/v3/authpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/quoratedb/quorate"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

// session is one SQL connection to a member, beside its etcd client.
type session struct {
	*testing.T
	member *quorate.Member
	keys   *clientv3.Client
	conn   *sql.Conn
}

func startSession(t *testing.T, cfg quorate.Config) session {
	t.Helper()
	cfg.InMemory, cfg.NoListeners, cfg.BcryptCost = true, true, 4
	cfg.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	member, err := quorate.Start(cfg)
	check(t, err)
	t.Cleanup(func() { check(t, member.Close()) })
	return session{T: t, member: member, keys: member.Client()}.another()
}

func (s session) another() session {
	var err error
	s.conn, err = s.member.DB().Conn(s.Context())
	check(s.T, err)
	s.Cleanup(func() { _ = s.conn.Close() }) // The member may have ended it.
	return s
}

func (s session) run(statement string, args ...any) {
	s.Helper()
	_, err := s.conn.ExecContext(s.Context(), statement, args...)
	check(s.T, err)
}

// rows returns a line for each row of a query.
func (s session) rows(query string, args ...any) string {
	s.Helper()
	rows, err := s.conn.QueryContext(s.Context(), query, args...)
	check(s.T, err)
	defer rows.Close()
	columns, err := rows.Columns()
	check(s.T, err)
	var lines []string
	for rows.Next() {
		values, texts := make([]any, len(columns)), make([]string, len(columns))
		for i := range values {
			values[i] = new(sql.NullString)
		}
		check(s.T, rows.Scan(values...))
		for i, v := range values {
			texts[i] = v.(*sql.NullString).String
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	check(s.T, rows.Err())
	return strings.Join(lines, "\n")
}

func (s session) expect(want, query string, args ...any) {
	s.Helper()
	if got := s.rows(query, args...); got != want {
		s.Errorf("%s\n got: %s\nwant: %s", query, got, want)
	}
}

// refuses runs a statement that must fail with a SQLSTATE, and returns its message.
func (s session) refuses(code, statement string, args ...any) string {
	s.Helper()
	_, err := s.conn.ExecContext(s.Context(), statement, args...)
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refusal.Code != code {
		s.Fatalf("%s: got %v, want %s", statement, err, code)
	}
	return refusal.Message
}

func (s session) revision() (revision int64) {
	s.Helper()
	check(s.T, s.conn.QueryRowContext(s.Context(), "SELECT quorate.revision()").Scan(&revision))
	return revision
}

func (s session) put(key, value string, options ...clientv3.OpOption) int64 {
	s.Helper()
	response, err := s.keys.Put(s.Context(), key, value, options...)
	check(s.T, err)
	return response.Header.Revision
}

func (s session) compactKeys() {
	s.Helper()
	_, err := s.keys.Compact(s.Context(), s.put("/elsewhere", ""), clientv3.WithCompactPhysical())
	check(s.T, err)
}

// startRecipes makes the table of the manual's page on keys and tables, and returns its recipes.
func startRecipes(t *testing.T) (session, map[string][]string) {
	t.Helper()
	s, recipes := startSession(t, quorate.Config{}), sqltest.Examples(t, "../../docs/keys-and-tables.md")
	s.run(recipes["Keys and tables together"][0])
	return s, recipes
}

func TestRecipes(t *testing.T) {
	s, recipes := startRecipes(t)
	for _, key := range []string{"pods/web/a", "pods/web/b", "pods/web/b", "minions/node", "example.com/widgets/shop/w"} {
		s.put("/registry/"+key, key)
	}
	s.expect("widgets|shop|1|26\npods|web|2|20\nminions||1|12", recipes["What takes the space in Kubernetes"][0])
	s.expect("/registry/pods/web/b|2", "SELECT * FROM ("+recipes["Which keys change most often"][0]+") top LIMIT 1")

	before := s.revision()
	s.expect(fmt.Sprint(before, "|[]"), recipes["Follow a table"][0])
	events, followed := s.keys.Watch(t.Context(), "/outbox/", clientv3.WithPrefix(), clientv3.WithRev(before)), make(chan string)
	go func(s session) {
		defer close(followed)
		followed <- s.rows(recipes["Follow a table"][1], before)
	}(s.another())
	s.run(recipes["An outbox without a broker"][0])
	if kv := (<-events).Events[0].Kv; string(kv.Value) != "tea" || kv.ModRevision != before+1 {
		t.Errorf("the watcher got %v", kv)
	}
	if got, want := <-followed, fmt.Sprint("|", before+1, `|INSERT||{"id": 1, "item": "tea"}`); !strings.HasSuffix(got, want) {
		t.Errorf("the consumer got %s, want %s", got, want)
	}

	time.Sleep(100 * time.Millisecond)
	s.run(recipes["Read the past"][0])
	s.run("DELETE FROM orders")
	s.run(recipes["Undo a DELETE"][0], before+1)
	s.expect("1|tea", "TABLE orders")
}

func TestAHolderWhoLostItsLockCannotCommit(t *testing.T) {
	s, recipes := startRecipes(t)
	fenced := recipes["Fence a write with an etcd lock"][0]
	lock := func() (key string, created int64, revoke func()) {
		lease, err := concurrency.NewSession(s.keys)
		check(t, err)
		mutex := concurrency.NewMutex(lease, "/lock")
		check(t, mutex.Lock(t.Context()))
		return mutex.Key(), mutex.Header().Revision, func() { check(t, lease.Close()) }
	}

	key, created, revoke := lock()
	s.run(fenced, key, created)
	s.run("DELETE FROM orders")
	revoke()
	s.refuses("55000", fenced, key, created)
	s.put(key, "the same name, taken again")
	s.refuses("55000", fenced, key, created)
	replaced := s.put("/taken/over", "")
	s.run("BEGIN; DELETE FROM etcd.kv; INSERT INTO etcd.kv (key, value) VALUES ('/taken/over', ''); COMMIT")
	s.refuses("55000", fenced, "/taken/over", replaced)
	s.expect("DELETE\nPUT", "SELECT event_type FROM etcd.history WHERE key = '/taken/over' AND revision > $1", replaced)

	for _, fence := range []string{fenced, "SELECT quorate.fence($1, $2)", "SELECT FROM etcd.kv WHERE key = $1 AND create_revision = $2 FOR SHARE"} {
		key, created, revoke = lock()
		s.run("BEGIN")
		s.run(fence, key, created)
		s.run("INSERT INTO orders VALUES (3, 'too late')")
		revoke()
		s.refuses("40001", "COMMIT")
	}
	s.expect("", "TABLE orders")
}

func TestSQLAndEtcdClientsLoseNoUpdateOfOneKey(t *testing.T) {
	s := startSession(t, quorate.Config{})
	s.put("n", "0")
	const each = 50
	var clients sync.WaitGroup
	for range 2 {
		sqlClient := s.another()
		clients.Go(func() {
			for range each {
				sqlClient.run("UPDATE etcd.kv SET value = value::int + 1 WHERE key = 'n'")
			}
		})
	}
	clients.Go(func() {
		for range each {
			_, err := concurrency.NewSTM(s.keys, func(stm concurrency.STM) error {
				var n int
				_, err := fmt.Sscan(stm.Get("n"), &n)
				stm.Put("n", fmt.Sprint(n+1))
				return err
			})
			check(t, err)
		}
	})
	clients.Wait()
	s.expect(fmt.Sprint(3*each), "SELECT value FROM etcd.kv WHERE key = 'n'")

	// An etcd client does not wait for the lock, and wins.
	s.run("BEGIN; UPDATE etcd.kv SET value = 'sql' WHERE key = 'n'; INSERT INTO etcd.kv (key, value) VALUES ('other', '')")
	s.put("n", "etcd")
	s.refuses("40001", "COMMIT")
	s.expect("n|etcd", "SELECT key, value FROM etcd.kv")
}

func TestKeysOfALargeCommitHaveItsRevision(t *testing.T) {
	s, _ := startRecipes(t)
	lease, err := s.keys.Grant(t.Context(), 60)
	check(t, err)
	before := s.revision()
	s.run(fmt.Sprintf(`BEGIN; INSERT INTO orders SELECT n, 'item ' || n FROM generate_series(1, 20000) n;
		INSERT INTO etcd.kv (key, value, lease) VALUES ('loaded', '', %d); COMMIT`, lease.ID))
	// It has taken one revision for its beginning, in which nothing changed.
	s.expect(fmt.Sprint(before+2, "|20000"), "SELECT revision, count(*) FROM quorate.changes('orders', $1) GROUP BY 1", before)
	s.expect(fmt.Sprint(before+2, "|60|1|true"), "SELECT mod_revision, granted_ttl, keys, ttl > 0 FROM etcd.kv JOIN etcd.leases ON id = lease")
	_, err = s.keys.Revoke(t.Context(), lease.ID)
	check(t, err)
	s.expect("", "TABLE etcd.kv")
}

func TestSerializableReadsOfKeysHoldThroughACompaction(t *testing.T) {
	s, _ := startRecipes(t)
	s.put("/read/a", "")
	for id, change := range []func(){
		func() {},
		func() { s.put("/read/b", "") },
		func() { s.another().run("DELETE FROM etcd.kv WHERE key = '/read/a'") },
	} {
		for _, compacts := range []bool{false, true} {
			s.put("/read/a", "")
			s.run("BEGIN ISOLATION LEVEL SERIALIZABLE")
			s.run("INSERT INTO orders SELECT $1, count(*) FROM etcd.kv WHERE key LIKE '/read/%' ON CONFLICT (id) DO UPDATE SET item = ''", id)
			change()
			if compacts {
				s.compactKeys()
			}
			if id == 0 {
				s.run("COMMIT")
			} else {
				s.refuses("40001", "COMMIT")
			}
		}
	}
}

// BenchmarkPrefixAmongAMillionKeys reads the same thousand keys through each API.
func BenchmarkPrefixAmongAMillionKeys(b *testing.B) {
	member := startOnDisk(b)
	for thousand := 0; thousand < 1000; thousand += 50 {
		if _, err := member.DB().Exec(`INSERT INTO etcd.kv (key, value) SELECT '/k/' || a || '/' || n, repeat(md5(n::text), 8)
			FROM generate_series($1::int, $1 + 49) a, generate_series(1, 1000) n`, thousand); err != nil {
			b.Fatal(err)
		}
	}
	b.Run("Range", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			if got, err := member.Client().Get(b.Context(), fmt.Sprintf("/k/%d/", i*37%1000), clientv3.WithPrefix()); err != nil || len(got.Kvs) != 1000 {
				b.Fatal(got, err)
			}
		}
	})
	b.Run("SQL", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			const query = "SELECT key, value, create_revision, mod_revision, version, lease FROM etcd.kv WHERE key LIKE $1"
			expectRows(b, member, 1000, query, fmt.Sprintf("/k/%d/%%", i*37%1000))
		}
	})
}

func startOnDisk(b *testing.B) *quorate.Member {
	member, err := quorate.Start(quorate.Config{DataDir: b.TempDir(), NoListeners: true, MemoryBudget: 2 << 30})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = member.Close() })
	return member
}

func expectRows(b *testing.B, member *quorate.Member, want int64, query string, args ...any) {
	result, err := member.DB().Exec(query, args...)
	if err != nil {
		b.Fatal(err)
	}
	if got, err := result.RowsAffected(); got != want {
		b.Fatal(got, err)
	}
}

func TestAUserHasOnlyTheKeysOfTheirRoles(t *testing.T) {
	s, _ := startRecipes(t)
	s.run("CREATE USER app; GRANT SELECT ON orders TO app; INSERT INTO orders VALUES (1, 'tea')")
	ctx, before := t.Context(), s.revision()
	_, roleErr := s.keys.RoleAdd(ctx, "app")
	_, userErr := s.keys.UserGrantRole(ctx, "app", "app")
	lease, leaseErr := s.keys.Grant(ctx, 60)
	check(t, roleErr, userErr, leaseErr)
	for prefix, access := range map[string]authpb.Permission_Type{"/both/": clientv3.PermReadWrite, "/read/": clientv3.PermRead, "/write/": clientv3.PermWrite} {
		_, err := s.keys.RoleGrantPermission(ctx, "app", prefix, clientv3.GetPrefixRangeEnd(prefix), clientv3.PermissionType(access))
		check(t, err)
		s.put(prefix+"k", "1")
	}
	s.put("/secret", "not a number", clientv3.WithLease(lease.ID))

	app := s.another()
	app.run("SET ROLE app")
	app.expect("/read/k\n/both/k", "SELECT key FROM etcd.kv WHERE value::int = 1 ORDER BY key DESC")
	app.expect("2|0", "SELECT count(*), (SELECT count(*) FROM etcd.leases) FROM etcd.history WHERE value::int = 1")
	app.expect("", "DELETE FROM etcd.kv WHERE key IN ('/secret', '/write/k') RETURNING key")
	app.run("UPDATE etcd.kv SET value = '2' WHERE key = '/both/k'; INSERT INTO etcd.kv (key, value) VALUES ('/write/new', '')")
	for _, statement := range []string{
		"UPDATE etcd.kv SET value = '' WHERE key = '/read/k'", "DELETE FROM etcd.kv",
		"UPDATE etcd.kv SET key = '/both/moved' WHERE key = '/read/k'", "UPDATE etcd.kv SET key = '/moved' WHERE key = '/both/k'",
		"INSERT INTO etcd.kv (key, value) VALUES ('/secret', '')", "INSERT INTO etcd.kv (key, value) VALUES ('/absent', '')",
		"INSERT INTO etcd.kv (key, value) VALUES ('/write/k', '') ON CONFLICT (key) DO UPDATE SET value = kv.value RETURNING value",
		fmt.Sprintf("UPDATE etcd.kv SET lease = %d WHERE key = '/both/k'", lease.ID), "SELECT quorate.fence('/secret', 1)",
	} {
		app.refuses("42501", statement)
	}

	// A right that is taken away is gone for a write under way, and for the past.
	app.run("BEGIN; UPDATE etcd.kv SET value = '3' WHERE key = '/both/k'")
	_, err := s.keys.UserRevokeRole(ctx, "app", "app")
	check(t, err)
	app.refuses("40001", "COMMIT")
	app.expect("", "SELECT key FROM etcd.kv AS OF SYSTEM TIME $1", s.revision()-1)
	const revokeMeanwhile = `DO $$ BEGIN
		WHILE NOT EXISTS (SELECT FROM pg_stat_activity WHERE query LIKE '%1 minute%' AND state = 'active' AND pid <> pg_backend_pid())
		LOOP PERFORM pg_sleep(0.01); END LOOP;
		REVOKE SELECT ON orders FROM app; INSERT INTO orders VALUES (2, 'hidden'); END $$`
	var revoking sync.WaitGroup
	since := s.revision()
	revoking.Go(func() { s.run(revokeMeanwhile) })
	app.refuses("42501", fmt.Sprintf("SELECT FROM quorate.changes('orders', %d, '1 minute')", since))
	revoking.Wait()
	s.run("GRANT SELECT ON orders TO app")
	s.run("BEGIN; ALTER TABLE orders RENAME TO kept; CREATE TABLE orders (); GRANT SELECT ON orders TO app; COMMIT; DROP TABLE orders")
	app.expect("INSERT\nDROP\nDROP", "SELECT operation FROM quorate.changes('orders', $1)", before)
	s.run("REVOKE SELECT ON kept FROM app")
	for _, change := range []string{"SELECT", "DROP TABLE kept"} {
		s.run(change)
		app.refuses("42501", "SELECT FROM quorate.changes('orders', $1)", before)
		app.refuses("42501", fmt.Sprint("SELECT FROM orders AS OF SYSTEM TIME ", before))
		app.run(fmt.Sprint("BEGIN AS OF SYSTEM TIME ", before))
		app.refuses("42501", "SELECT FROM orders")
		app.run("ROLLBACK")
	}
}
