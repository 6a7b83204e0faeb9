// Package postgres runs real PostgreSQL 18 on loopback, as the referee of tests
// and the peer of benchmarks. It is installed from conda-forge on first use.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// nobody is the user that runs the server in the place of root, which it refuses.
const nobody = 65534

// Tool returns the path of one of PostgreSQL's programs, such as psql.
func Tool(name string) (string, error) {
	bin, err := harness.Conda("postgres", "postgresql=18")
	return filepath.Join(bin, name), err
}

// Server is a running PostgreSQL with an empty database, in the locale that
// Quorate follows.
type Server struct {
	*harness.Process
	URL string
	dir string
}

// Start makes a cluster and starts it. Each setting is a name=value.
func Start(settings ...string) (*Server, error) {
	dir, err := os.MkdirTemp("", "postgres")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir}
	if err := s.start(settings); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) start(settings []string) error {
	if err := s.run("initdb", "--username=postgres", "--auth=trust", "--no-sync", "--encoding=UTF8",
		"--locale=C", "--lc-collate=C.UTF-8", "--lc-ctype=C.UTF-8", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"); err != nil {
		return err
	}
	return s.serve("ready to accept connections", settings)
}

// run runs one of PostgreSQL's programs on the server's directory.
func (s *Server) run(name string, args ...string) error {
	cmd, err := s.command(name, args...)
	if err != nil {
		return err
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

func (s *Server) serve(readyLine string, settings []string) error {
	address := harness.FreeAddress()
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	args := []string{"-h", host, "-p", port, "-k", "", "--timezone=UTC", "--log_min_messages=log"}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	server, err := s.command("postgres", args...)
	if err != nil {
		return err
	}
	if s.Process, err = harness.Spawn(server); err != nil {
		return err
	}
	s.URL = "postgres://postgres@" + address + "/postgres"
	return s.WaitFor(readyLine)
}

func (s *Server) command(name string, args ...string) (*exec.Cmd, error) {
	path, err := Tool(name)
	cmd := exec.Command(path, append(args, "-D", s.dir)...)
	cmd.Dir = s.dir
	if err == nil && os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		err = os.Chown(s.dir, nobody, nobody)
	}
	return cmd, err
}

// Close stops the server at once, and removes its data.
func (s *Server) Close() (err error) {
	if s.Process != nil {
		s.Signal(syscall.SIGQUIT)
		_, err = s.Wait()
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}

// New starts a server that lasts as long as the test, and does not sync.
func New(tb testing.TB, settings ...string) *Server {
	tb.Helper()
	s := harness.Must(Start(append([]string{"fsync=off"}, settings...)...))(tb)
	tb.Cleanup(func() { harness.Check(tb, s.Close()) })
	return s
}

// Connect opens a connection, to PostgreSQL or to Quorate, that lasts as long as the test.
func Connect(tb testing.TB, url string) *pgconn.PgConn {
	tb.Helper()
	conn := harness.Must(pgconn.Connect(tb.Context(), url))(tb)
	tb.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}
