// Package clients_test runs real drivers, ORMs and applications, unmodified.
//
// Each scenario runs first on PostgreSQL and then on three members of Quorate. It must succeed on
// both, and print the same. The scenarios in other languages are in testdata, as are those whose
// Go dependencies this module should not have.
package clients_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// A scenario is given three URLs of one empty database, and returns its transcript.
type scenario func(t *testing.T, urls []string) string

func compare(t *testing.T, play scenario) {
	var want string
	if !t.Run("PostgreSQL", func(t *testing.T) {
		url := postgres.New(t).URL
		want = play(t, []string{url, url, url})
	}) {
		return
	}
	t.Run("Quorate", func(t *testing.T) {
		var urls []string
		for _, m := range harness.New(t, harness.Options{Size: 3}).Members {
			urls = append(urls, m.SQLURL)
		}
		if diff := cmp.Diff(strings.Split(want, "\n"), strings.Split(play(t, urls), "\n")); diff != "" {
			t.Errorf("the transcripts differ (-PostgreSQL +Quorate):\n%s", diff)
		}
	})
}

// long skips a test that must install or compile its client.
func long(t *testing.T) {
	if testing.Short() {
		t.Skip("installs a client")
	}
}

// run runs a program in a directory of testdata, and returns what it prints.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	var problems strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = filepath.Join("testdata", dir), &problems
	cmd.Env = append(append(os.Environ(), "TZ=UTC", "LC_ALL=C.UTF-8"), env...)
	output, err := cmd.Output()
	if err != nil {
		t.Errorf("%s: %v\n%s", cmd, err, &problems)
	}
	return string(output)
}

func python(t *testing.T, env []string, args ...string) string {
	t.Helper()
	bin := harness.Must(harness.Conda("python", "python=3.13", "django=6.0", "sqlalchemy=2.1", "alembic=1.18", "psycopg=3.2"))(t)
	return run(t, "python", env, bin+"/python", append([]string{"-B"}, args...)...)
}

var installModules = sync.OnceValues(func() (string, error) { return harness.Run("npm", "ci", "--prefix=testdata/node", "--ignore-scripts") })

func node(script string) scenario {
	return func(t *testing.T, urls []string) string {
		harness.Must(installModules())(t)
		return run(t, "node", nil, "node", append([]string{script}, urls...)...)
	}
}

func goProgram(name string) scenario {
	return func(t *testing.T, urls []string) string {
		return run(t, "go", nil, harness.Must(harness.GoProgram(name, "testdata/go", "./"+name))(t), urls...)
	}
}

func TestPsycopg(t *testing.T) {
	long(t)
	compare(t, func(t *testing.T, urls []string) string { return python(t, nil, "driver.py", urls[0]) })
}

func TestJDBC(t *testing.T) {
	long(t)
	java := harness.Must(harness.Conda("java", "openjdk=21"))(t) + "/java"
	jar := harness.Must(harness.Debian("jdbc", "libpostgresql-jdbc-java"))(t) + "/usr/share/java/postgresql.jar"
	compare(t, func(t *testing.T, urls []string) string {
		return run(t, ".", nil, java, "-XX:TieredStopAtLevel=1", "-cp", jar, "Driver.java", urls[0])
	})
}

func TestNodePostgres(t *testing.T) {
	long(t)
	compare(t, node("driver.js"))
}

func TestDjango(t *testing.T) {
	long(t)
	compare(t, func(t *testing.T, urls []string) string {
		manage := func(member int, args ...string) string {
			return python(t, []string{"DATABASE_URL=" + urls[member]}, append([]string{"manage.py"}, args...)...)
		}
		return manage(0, "migrate", "--run-syncdb") + manage(1, "inspectdb", "--include-views") + manage(2, "test", "--noinput") +
			manage(1, "migrate", "auth", "zero")
	})
}

func TestSQLAlchemy(t *testing.T) {
	long(t)
	compare(t, func(t *testing.T, urls []string) string { return python(t, nil, "alchemy.py", urls[0]) })
}

func TestGORM(t *testing.T) {
	long(t)
	compare(t, goProgram("gorm"))
}

func TestKnex(t *testing.T) {
	long(t)
	compare(t, node("knex.js"))
}

func TestRiver(t *testing.T) {
	long(t)
	compare(t, goProgram("river"))
}

func TestPgBoss(t *testing.T) {
	long(t)
	compare(t, node("boss.js"))
}

func TestSysbench(t *testing.T) {
	long(t)
	compare(t, func(t *testing.T, urls []string) (transcript string) {
		sysbench := func(url, script string, args ...string) {
			harness.Must(postgres.Sysbench(url, script, append([]string{"--tables=2", "--table-size=2000"}, args...)...))(t)
		}
		sysbench(urls[0], "oltp_read_write", "prepare")
		for i, script := range []string{
			"oltp_point_select", "oltp_read_only", "select_random_points", "select_random_ranges", "oltp_update_index",
			"oltp_update_non_index", "oltp_write_only", "oltp_read_write", "oltp_insert",
		} {
			sysbench(urls[i%len(urls)], script, "--threads=4", "--events=200", "--time=0", "--rand-type=uniform", "run")
		}
		const total = "SELECT (SELECT count(*) FROM sbtest1) + (SELECT count(*) FROM sbtest2)"
		transcript = string(harness.Must(postgres.Connect(t, urls[1]).Exec(t.Context(), total).ReadAll())(t)[0].Rows[0][0])
		sysbench(urls[1], "oltp_delete", "--events=200", "run")
		sysbench(urls[2], "oltp_read_write", "cleanup")
		return transcript
	})
}
