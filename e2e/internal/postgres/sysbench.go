package postgres

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// Sysbench runs one of sysbench's scripts, such as oltp_read_write, on the database at a URL, and
// returns its report. sysbench is unpacked from Debian's packages on first use.
func Sysbench(database, script string, args ...string) (string, error) {
	root, err := harness.Debian("sysbench", "sysbench", "libaio1", "libluajit2-5.1-2", "libmariadb3", "libpq5")
	if err != nil {
		return "", err
	}
	server, err := url.Parse(database)
	if err != nil {
		return "", err
	}
	libraries, _ := filepath.Glob(root + "/usr/lib/*-linux-gnu") // the pattern is well formed
	cmd := exec.Command(root+"/usr/bin/sysbench", append([]string{
		script, "--db-driver=pgsql", "--pgsql-host=" + server.Hostname(), "--pgsql-port=" + server.Port(),
		"--pgsql-user=" + server.User.Username(), "--pgsql-db=" + server.Path[1:],
	}, args...)...)
	cmd.Dir = root + "/usr/share/sysbench"
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+strings.Join(libraries, ":"))
	output, err := cmd.CombinedOutput()
	if err != nil || strings.Contains(string(output), "FATAL") { // a thread's failure leaves the status 0
		return "", fmt.Errorf("%s failed, with %s:\n%s", cmd, cmd.ProcessState, output)
	}
	return string(output), nil
}
