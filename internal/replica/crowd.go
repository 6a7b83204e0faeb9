package replica

import "time"

const (
	minCrowd    = 4
	maxExpected = 128
)

// crowd holds a round back for a moment after one that served many, until most of them have come
// again. Their next requests are on the way, and a round costs more than a request does. Up to three
// clients never wait. Its owner's lock guards it.
type crowd struct {
	patience time.Duration
	// giveUp is called, with no lock held, when patience has run out.
	giveUp func()

	expected int
	timer    *time.Timer
}

// expect takes the number of those that the last round served, and of those who wait already.
func (c *crowd) expect(served, waiting int) {
	if c.expected = min((served+waiting)*3/4, maxExpected); served+waiting < minCrowd || waiting >= c.expected {
		c.expected = 0
	} else if c.timer == nil {
		c.timer = time.AfterFunc(c.patience, c.giveUp)
	} else {
		c.timer.Reset(c.patience)
	}
}

// gathered reports whether enough are waiting for the next round to start.
func (c *crowd) gathered(waiting int) bool { return waiting >= c.expected }

// disperse ends the wait.
func (c *crowd) disperse() {
	if c.expected > 0 {
		c.expected = 0
		c.timer.Stop()
	}
}
