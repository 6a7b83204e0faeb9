package spill

import (
	"math"
	"sort"
)

// Version numbers the writes of a Map, from 1. As a snapshot, it shows the writes up to that one.
type Version uint64

// Newest is the snapshot that shows all writes, also those yet to be made.
const Newest Version = math.MaxUint64

// undone lists the versions that have been rolled back, in order.
type undone []interval

// interval is the versions above after, through last. No two touch.
type interval struct{ after, last Version }

const intervalBytes = 16

func (u undone) has(v Version) bool {
	i := sort.Search(len(u), func(i int) bool { return u[i].last >= v })
	return i < len(u) && u[i].after < v
}

// shows reports whether a snapshot sees a version.
func (u undone) shows(v, snapshot Version) bool { return v <= snapshot && (len(u) == 0 || !u.has(v)) }

// add undoes the newest count versions that are not undone yet. last is the newest of all.
func (u undone) add(last Version, count int) undone {
	after := last - Version(count)
	for len(u) > 0 && u[len(u)-1].last >= after {
		swallowed := u[len(u)-1]
		after -= swallowed.last - swallowed.after
		u = u[:len(u)-1]
	}
	return append(u, interval{after, last})
}
