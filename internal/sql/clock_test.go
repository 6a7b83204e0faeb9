package sql_test

import (
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/replica"
)

// shiftedClock plays the voters' clocks. A session reads the system's, which is then the wrong one.
type shiftedClock struct {
	node.SystemClock
	by time.Duration
}

func (c shiftedClock) Now() time.Time { return time.Now().Add(c.by) }

func TestTimeAgoIsCountedOnTheMajoritysClock(t *testing.T) {
	for _, shift := range []time.Duration{-time.Hour, 0, time.Hour} {
		t.Run(shift.String(), func(t *testing.T) {
			simulate(t, func(c *cluster) {
				s := c.connect(1)
				s.run("CREATE TABLE t (v text)")
				s.run("INSERT INTO t VALUES ('first')")
				time.Sleep(10 * time.Second)
				s.run("UPDATE t SET v = 'second'")
				s.expect("SELECT v FROM t AS OF SYSTEM TIME '-5 seconds'", "first")
			}, func(o *replica.Options) { o.Clock = shiftedClock{by: shift} })
		})
	}
}
