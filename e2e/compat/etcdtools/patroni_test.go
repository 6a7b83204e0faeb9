package etcdtools

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

const patroniConfig = `
scope: demo
name: %[1]s
restapi: {listen: "%[2]s", connect_address: "%[2]s"}
etcd3: {hosts: "%[3]s"}
bootstrap:
  dcs: {ttl: 20, loop_wait: 2, retry_timeout: 5}
  pg_hba: ["host all all 127.0.0.1/32 trust", "host replication all 127.0.0.1/32 trust"]
postgresql:
  listen: "%[4]s"
  connect_address: "%[4]s"
  data_dir: %[5]s/%[1]s
  pgpass: %[5]s/%[1]s.pgpass
  bin_dir: %[6]s
  parameters: {unix_socket_directories: %[5]s}
  authentication:
    superuser: {username: postgres}
    replication: {username: replicator, password: secret}
watchdog: {mode: "off"}
`

// A postgres is one server and the Patroni that runs it.
type postgres struct {
	*harness.Process
	dataDir, url, bin string
}

func (p postgres) query(sql, want string) error {
	got, err := run(exec.Command(filepath.Join(p.bin, "psql"), "-XAtq", p.url, "-c", sql), "")
	if err == nil && strings.TrimSpace(got) != want {
		err = fmt.Errorf("%s: got %q, want %q", sql, got, want)
	}
	return err
}

// crash kills Patroni first, so that it neither restarts PostgreSQL nor gives up its lease.
func (p postgres) crash() {
	p.Kill()
	if text, err := os.ReadFile(filepath.Join(p.dataDir, "postmaster.pid")); err == nil {
		var pid int
		if _, err := fmt.Sscan(string(text), &pid); err == nil {
			_ = syscall.Kill(pid, syscall.SIGQUIT) // PostgreSQL's immediate shutdown; it may be gone
		}
	}
}

func TestPatroniFailsPostgreSQLOver(t *testing.T) {
	bins, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	patroni, err := exec.LookPath("patroni")
	if err != nil || len(bins) == 0 || testing.Short() {
		t.Skip("needs Debian's patroni, python3-etcd and postgresql, and no -short")
	}
	c := start(t, 3)
	hosts := strings.ReplaceAll(strings.Join(c.ClientConfig().Endpoints, ","), "http://", "")
	dir := harness.Must(os.MkdirTemp("", "patroni-"))(t)
	t.Cleanup(func() { os.RemoveAll(dir) })
	var credential *syscall.Credential
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		account := harness.Must(user.Lookup("postgres"))(t)
		uid, gid := harness.Must(strconv.Atoi(account.Uid))(t), harness.Must(strconv.Atoi(account.Gid))(t)
		harness.Check(t, os.Chown(dir, uid, gid))
		credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	launch := func(name string) postgres {
		address, config := harness.FreeAddress(), filepath.Join(dir, name+".yaml")
		harness.Check(t, os.WriteFile(config, fmt.Appendf(nil, patroniConfig, name, harness.FreeAddress(), hosts, address, dir, bins[0]), 0o644))
		cmd := exec.Command(patroni, config)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"PATH=/usr/bin:/bin", "HOME=" + dir}, &syscall.SysProcAttr{Credential: credential}
		p := postgres{harness.Must(harness.Spawn(cmd))(t), filepath.Join(dir, name), "postgres://postgres@" + address, bins[0]}
		t.Cleanup(func() {
			p.crash()
			if t.Failed() {
				t.Logf("Patroni %s:\n%s", name, p.Tail())
			}
		})
		return p
	}

	primary := launch("one")
	harness.Check(t, primary.WaitFor("the leader with the lock"))
	harness.Check(t, primary.query("CREATE TABLE t AS SELECT 1 AS n", ""))
	standby := launch("two")
	harness.Eventually(t, func() error { return standby.query("SELECT n, pg_is_in_recovery() FROM t", "1|t") })

	// Losing our own leader is no reason for PostgreSQL to fail over.
	harness.Must(c.Leader())(t).Kill()
	rounds := strings.Count(primary.Output(), "the leader with the lock")
	harness.Eventually(t, func() error {
		if strings.Count(primary.Output(), "the leader with the lock") < rounds+3 {
			return errors.New(primary.Tail())
		}
		return nil
	})
	harness.Check(t, standby.query("SELECT pg_is_in_recovery()", "t"))

	primary.crash()
	harness.Eventually(t, func() error { return standby.query("INSERT INTO t VALUES (2); SELECT sum(n) FROM t", "3") })
	wantText(t, ctl(t, harness.Must(c.Leader())(t), "get", "/service/demo/leader"), "two")
}
