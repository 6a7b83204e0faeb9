package postgres

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// clockTick is the unit of the times in /proc.
const clockTick = 10 * time.Millisecond

// processes lists the server's. The parent comes last, so that it has been charged for any child
// that ends while the caller goes through them.
func (s *Server) processes() (pids []int, err error) {
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", s.PID()))
	if err != nil {
		return nil, err
	}
	for child := range strings.FieldsSeq(string(children)) {
		pid, err := strconv.Atoi(child)
		if err != nil {
			return nil, err
		}
		pids = append(pids, pid)
	}
	return append(pids, s.PID()), nil
}

// Usage sums the CPU time of the server's processes, those that have ended too, and the memory that
// they have now, counting what they share once.
func (s *Server) Usage() (cpu time.Duration, bytes int64, err error) {
	pids, err := s.processes()
	for _, pid := range pids {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if err != nil {
			continue
		}
		_, afterName, _ := strings.Cut(string(stat), ") ")
		for _, field := range strings.Fields(afterName)[11:15] { // its own and its children's, user and system
			ticks, _ := strconv.Atoi(field)
			cpu += time.Duration(ticks) * clockTick
		}
		kibibytes, _ := harness.ProcNumber(pid, "smaps_rollup", "Pss") // A process that has just ended has none.
		bytes += kibibytes << 10
	}
	return cpu, bytes, err
}

// AddWrites counts the server's processes in, those that have ended too.
func (s *Server) AddWrites(writes *harness.Writes) error {
	pids, err := s.processes()
	for _, pid := range pids {
		_ = writes.Add(pid) // The parent has the counts of one that has just ended.
	}
	return err
}
