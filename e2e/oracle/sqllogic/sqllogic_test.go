package sqllogic

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

var (
	corpus = flag.String("corpus", filepath.Join(harness.Root(), "../../shared/sqllogictest"), "the `directory` of the corpus")
	server = flag.String("server", "", "the `URL` of a running server to test, instead of a fresh Quorate")
)

// quickFiles are the prefixes of the files that run under -short.
var quickFiles = []string{"select1", "select2", "evidence/", "random/aggregates/slt_good_129", "index/random/1000/slt_good_0"}

const reportedFailuresPerFile = 10

// TestCorpus requires every record that PostgreSQL passes to pass.
func TestCorpus(t *testing.T) {
	files := corpusFiles(t)
	excused := postgresFailures(t)
	url := *server
	if url == "" {
		url = harness.New(t, harness.Options{Size: 1}).Members[0].SQLURL
	}
	var passed, counted int
	for _, file := range files {
		t.Run(file, func(t *testing.T) {
			records := harness.Must(Parse(string(harness.Must(os.ReadFile(filepath.Join(*corpus, file)))(t))))(t)
			conn := freshDatabase(t, url)
			failures := 0
			for _, r := range records {
				place := fmt.Sprintf("%s:%d", file, r.Line)
				err := r.Run(t.Context(), conn)
				if excused[place] {
					continue
				}
				counted++
				if err == nil {
					passed++
				} else if failures++; failures <= reportedFailuresPerFile {
					t.Errorf("%s: %v\n%s", place, err, r.SQL)
				}
			}
			if failures > reportedFailuresPerFile {
				t.Errorf("and %d more", failures-reportedFailuresPerFile)
			}
		})
	}
	t.Logf("passed %d of the %d records that PostgreSQL passes", passed, counted)
}

func corpusFiles(t *testing.T) (files []string) {
	err := fs.WalkDir(os.DirFS(*corpus), ".", func(path string, _ fs.DirEntry, err error) error {
		quick := slices.ContainsFunc(quickFiles, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
		if strings.HasSuffix(path, ".test") && (quick || !testing.Short()) {
			files = append(files, path)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("there is no sqllogictest corpus in %s: name one with -corpus", *corpus)
	}
	harness.Check(t, err)
	return files
}

// postgresFailures returns the records, as path:line, that PostgreSQL itself fails.
func postgresFailures(t *testing.T) map[string]bool {
	list, err := os.ReadFile(filepath.Join(*corpus, "postgres-fails.txt"))
	if !errors.Is(err, fs.ErrNotExist) {
		harness.Check(t, err)
	}
	failures := map[string]bool{}
	for place := range strings.FieldsSeq(string(list)) {
		failures[place] = true
	}
	return failures
}

// freshDatabase connects to an empty database, in place of that of the file before.
func freshDatabase(t *testing.T, url string) *pgconn.PgConn {
	config := harness.Must(pgconn.ParseConfig(url))(t)
	admin := harness.Must(pgconn.ConnectConfig(t.Context(), config))(t)
	for _, statement := range []string{"DROP DATABASE IF EXISTS sqllogic", "CREATE DATABASE sqllogic"} {
		harness.Check(t, admin.Exec(t.Context(), statement).Close())
	}
	harness.Check(t, admin.Close(t.Context()))
	config.Database = "sqllogic"
	conn := harness.Must(pgconn.ConnectConfig(t.Context(), config))(t)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	return conn
}
