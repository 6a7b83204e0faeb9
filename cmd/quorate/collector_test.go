package main

import (
	"testing"
	"time"
)

func TestHeadroomFollowsTheWork(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		name                   string
		live, scanned, rate    float64 // in MiB, and MiB a second
		lasts                  time.Duration
		minRoomMiB, maxRoomMiB float64
	}{
		{"the burst of a start", 8, 4, 200, 50 * time.Millisecond, 1, 4},
		{"light traffic", 8, 4, 2, time.Minute, 1, 2},
		{"a steady load", 8, 4, 200, 10 * time.Second, 31, 33},
		{"some traffic beside many pointers", 200, 100, 10, time.Minute, 150, 200},
		{"large caches", 1600, 4, 200, time.Minute, 199, 201},
	} {
		const step = 10 * time.Millisecond
		p := heapPacer{maxRateRoom: maxRateRoomBytes}
		for range c.lasts / step {
			p.retarget(c.live*mib, c.scanned*mib, c.rate*mib*step.Seconds(), step)
		}
		if room := p.target/mib - c.live; room < c.minRoomMiB || room > c.maxRoomMiB {
			t.Errorf("%s gets %.1f MiB, want %v to %v", c.name, room, c.minRoomMiB, c.maxRoomMiB)
		}
	}
}
