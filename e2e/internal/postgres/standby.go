package postgres

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// StartStandby starts a streaming standby of the server at a URL.
func StartStandby(url string) (*Server, error) {
	dir, err := os.MkdirTemp("", "postgres")
	if err != nil {
		return nil, err
	}
	standby := &Server{dir: dir}
	err = standby.run("pg_basebackup", "--dbname="+url, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	if err == nil {
		err = standby.serve("ready to accept read-only connections", nil)
	}
	if err != nil {
		return nil, errors.Join(err, standby.Close())
	}
	return standby, nil
}

// clockTick is the unit of the times in /proc.
const clockTick = 10 * time.Millisecond

// Usage sums the CPU time of the server's processes, those that have ended too, and the memory that
// they have now, counting what they share once.
func (s *Server) Usage() (cpu time.Duration, bytes int64, err error) {
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", s.PID()))
	if err != nil {
		return 0, 0, err
	}
	// The parent comes last, so that it has been charged for any child that ends meanwhile.
	for _, pid := range append(strings.Fields(string(children)), strconv.Itoa(s.PID())) {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		if err != nil {
			continue
		}
		_, afterName, _ := strings.Cut(string(stat), ") ")
		for _, field := range strings.Fields(afterName)[11:15] { // its own and its children's, user and system
			ticks, _ := strconv.Atoi(field)
			cpu += time.Duration(ticks) * clockTick
		}
		memory, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
		_, field, _ := strings.Cut(string(memory), "\nPss:")
		var kibibytes int64
		_, _ = fmt.Sscan(field, &kibibytes) // A process that has just ended has none.
		bytes += kibibytes << 10
	}
	return cpu, bytes, nil
}
