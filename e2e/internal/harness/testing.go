package harness

import (
	"testing"
	"time"
)

// New is Start for a test.
func New(tb testing.TB, options Options) *Cluster {
	tb.Helper()
	c, err := Start(options)
	Check(tb, err)
	c.CloseAfter(tb)
	return c
}

// CloseAfter closes the cluster when a test ends, and shows the end of each
// member's log if the test failed.
func (c *Cluster) CloseAfter(tb testing.TB) {
	tb.Cleanup(func() {
		for _, m := range c.Members {
			if tb.Failed() && m.Process != nil && c.Kind == Quorate {
				tb.Logf("log of %s:\n%s", m.Name, m.Tail())
			}
		}
		c.Close()
	})
}

// Check ends the test on an error.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Must unwraps a result, or ends the test: Must(c.Leader())(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		Check(tb, err)
		return value
	}
}

// Eventually calls try until it succeeds, and ends the test with its last
// error if that takes longer than Patience.
func Eventually(tb testing.TB, try func() error) {
	tb.Helper()
	deadline := time.Now().Add(Patience)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			tb.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
