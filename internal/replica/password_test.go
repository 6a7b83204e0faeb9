package replica_test

import (
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/replica"
)

func TestPeerSecretComesInWithARollingUpgrade(t *testing.T) {
	firstRelease := func(o *replica.Options) { o.Version = 1 }
	simulate(t, firstRelease, func(c *cluster) {
		upgrade := func(i int, secret string) {
			c.options[i].Version, c.options[i].PeerSecret = command.Version, secret
			c.check(c.members[i].Close())
			c.check(c.start(i))
			time.Sleep(5 * time.Second)
		}
		strangerGetsIn := func() bool {
			_, err := peer.Describe(c.Context(), c.options[2].Dial, c.options[0].Name, "", time.Second)
			return err == nil
		}
		const secret = "correct horse battery staple"
		for i := range 2 {
			upgrade(i, secret)
			for _, m := range c.members {
				c.check(c.put(m, "key", 0))
			}
		}
		if !strangerGetsIn() {
			c.Fatal("the secret is asked for while a member cannot know it")
		}

		// This member gets in without the secret, and by that ends the upgrade. It must not stay.
		upgrade(2, "")
		last := c.members[2].Node.ID()
		if strangerGetsIn() || c.members[0].Node.Reachable(last) || c.members[1].Node.Reachable(last) || c.put(c.members[2], "key", 0) == nil {
			c.Fatal("a peer without the secret has outlasted the upgrade")
		}
		upgrade(2, secret)
		c.check(c.put(c.members[2], "key", 0))
	})
}
