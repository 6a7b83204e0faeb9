package replica_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/setting"
)

// novelty plays a command of the next release.
type novelty struct{}

func (novelty) Since() uint64 { return command.Version + 1 }

func TestRollingUpgrade(t *testing.T) {
	const old, next = command.Version, command.Version + 1
	simulate(t, nil, func(c *cluster) {
		restart := func(i int, version uint64) {
			c.check(c.members[i].Close())
			c.options[i].Version = version
			c.check(c.start(i))
			<-c.members[i].Node.Ready()
			time.Sleep(time.Second)
		}
		expect := func(version uint64) {
			c.Helper()
			for _, m := range c.members {
				_, err := m.Group.Propose(c.Context(), command.Command{Op: novelty{}})
				kind, _ := coreerr.KindOf(err)
				if got, held := m.Group.State().Cluster().VersionInUse(), kind == coreerr.WrongState; got != version || held != (version == old) {
					c.Fatalf("the cluster is at version %d, want %d; the new command got %v", got, version, err)
				}
			}
		}
		restart(0, next)
		restart(1, next)
		expect(old)
		restart(1, old) // There is a way back until the last member has been upgraded.
		restart(2, next)
		expect(old)

		c.check(c.members[1].Close())
		unaware := c.options[1].FS.(interface{ Unwrap() vfs.FS }).Unwrap().(*vfs.MemFS).CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(1, 1))})
		restart(1, next)
		expect(next)

		c.check(c.members[1].Close())
		c.options[1].Version = old
		if err := c.start(1); !setting.IsWrong(err) || !strings.Contains(err.Error(), "run a newer release") {
			c.Fatalf("an old release on an upgraded directory: %v", err)
		}
		c.options[1].FS = unaware
		c.check(c.start(1))
		<-c.members[1].Node.Done()
		if err := c.members[1].Node.Err(); !setting.IsWrong(err) || !strings.Contains(err.Error(), "too old for its cluster") {
			c.Fatalf("an old release that meets its upgraded peers: %v", err)
		}
	})
}
