package replica_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/state"
)

const year = 365 * 24 * time.Hour

// write is a put, and the true time at which it was acknowledged.
type write struct {
	revision mvcc.Revision
	at       time.Time
}

// writeEachSecond puts through the members in turn.
func (c *cluster) writeEachSecond(count int) (writes []write) {
	for i := range count {
		r := c.members[i%len(c.members)]
		c.check(c.put(r, "a", 0))
		writes = append(writes, write{r.Group.Applied().Revision, time.Now()})
		time.Sleep(time.Second)
	}
	return writes
}

func (c *cluster) setClocks(wrongBy time.Duration, members ...int) {
	for _, i := range members {
		c.machines[i].clockError.Store(int64(wrongBy))
	}
}

// expectDated demands that each write is found by the time at which it was made.
func (c *cluster) expectDated(writes []write) {
	c.Helper()
	view, err := c.members[0].Group.State().Store().View()
	c.check(err)
	defer view.Release()
	for _, w := range writes {
		found, err := state.RevisionAt(view, w.at.Add(100*time.Millisecond).UnixMicro())
		if found != w.revision || err != nil {
			c.Fatalf("at the time of revision %d, the store was at %d: %v", w.revision, found, err)
		}
	}
}

func (c *cluster) horizon() mvcc.Revision {
	status, err := c.members[0].Control.Status()
	c.check(err)
	return status.CompactRevision
}

func TestMinorityWithAWrongClockMisdatesNothing(t *testing.T) {
	for _, wrongBy := range []time.Duration{year, -year} {
		for member := range 2 {
			t.Run(fmt.Sprint(wrongBy, " on member ", member), func(t *testing.T) {
				simulate(t, nil, func(c *cluster) {
					c.setClocks(wrongBy, member)
					writes := c.writeEachSecond(6)
					c.restart(member)
					c.expectDated(append(writes, c.writeEachSecond(6)...))
				})
			})
		}
	}
}

func TestDatesRecoverOnceAllClocksAreRightAgain(t *testing.T) {
	for _, wrongBy := range []time.Duration{year, -year} {
		t.Run(wrongBy.String(), func(t *testing.T) {
			simulate(t, nil, func(c *cluster) {
				before := c.writeEachSecond(5)
				c.setClocks(wrongBy, 0, 1, 2)
				c.writeEachSecond(5)
				c.setClocks(0, 0, 1, 2)
				time.Sleep(3 * time.Second)
				c.expectDated(append(before, c.writeEachSecond(5)...))
			})
		})
	}
}

func TestRetentionGoesByNoClock(t *testing.T) {
	const retention = 10 * time.Second
	for _, wrongBy := range []time.Duration{year, -year} {
		t.Run(wrongBy.String(), func(t *testing.T) {
			simulateSize(t, 1, func(o *replica.Options) { o.AutoCompactionPeriod = retention }, func(c *cluster) {
				var writes []write
				for second := range 60 {
					c.setClocks(map[int]time.Duration{8: wrongBy, 9: wrongBy}[second%30], 0)
					writes = append(writes, c.writeEachSecond(1)...)
					horizon := c.horizon()
					for _, w := range writes {
						age := time.Since(w.at)
						if w.revision <= horizon && age < retention || w.revision > horizon && age > 2*retention+2*time.Second {
							c.Fatalf("revision %d is %v old, and the horizon is %d", w.revision, age, horizon)
						}
					}
				}
			})
		})
	}
}

func TestHistoryAgesThroughRestarts(t *testing.T) {
	simulateSize(t, 1, func(o *replica.Options) { o.AutoCompactionPeriod = 10 * time.Minute }, func(c *cluster) {
		written := c.writeEachSecond(2)[1]
		for range 3 {
			time.Sleep(3 * time.Minute)
			c.restart(0)
		}
		if horizon := c.horizon(); horizon > 0 {
			c.Errorf("after 9 minutes, the horizon is %d", horizon)
		}
		for range 4 {
			time.Sleep(3 * time.Minute)
			c.restart(0)
		}
		if horizon := c.horizon(); horizon != written.revision {
			c.Errorf("after 21 minutes, the horizon is %d, want %d", horizon, written.revision)
		}
	})
}
