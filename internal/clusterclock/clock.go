// Package clusterclock dates log entries by the clocks of a majority of the voters.
//
// Each entry carries a date, and a revision gets the latest that any entry has carried. So a single
// wrong clock would misdate all that follows. Two rules prevent that:
//
//   - A member asks the voters for their dates, and uses its own clock only while a majority agrees
//     with it. Otherwise it uses theirs. A minority of wrong clocks thus misdates nothing.
//   - If a majority was ahead and has been corrected, the leader sets the cluster's date back.
//
// Dates serve only to find a revision by a time. Retention does not use them: see package maintenance.
package clusterclock

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

const (
	// maxSkew is how far a member's clock may be from the majority's, and still be used.
	maxSkew = time.Second
	// maxDateLead is how far the cluster's date may be ahead before it is set back. Up to that, it
	// stands still until the clocks have caught up.
	maxDateLead = 5 * time.Second
)

// Clock is one member's estimate of the date.
type Clock struct {
	node  *node.Node
	group *group.Group
	local node.Clock
	// majority is the date that most voters agree on, as last polled. It is nil until a quorum has answered.
	majority atomic.Pointer[reading]
	// term is the last that this member has led, or nil.
	term atomic.Pointer[group.LeaderTerm]
}

// reading is a date that some clock showed, and when that was by this member's monotonic clock.
type reading struct {
	micros int64
	at     time.Time
}

// advancedTo returns what the clock shows at another moment, in microseconds since 1970.
func (r reading) advancedTo(now time.Time) int64 { return r.micros + now.Sub(r.at).Microseconds() }

// New attaches a clock to a group that has not started yet.
func New(n *node.Node, g *group.Group) *Clock {
	c := &Clock{node: n, group: g, local: n.Config().Clock}
	g.Subscribe(group.Subscriber{Elected: func(term *group.LeaderTerm, _ *state.Effects) { c.term.Store(term) }})
	n.Handle(node.MethodDate, c.serveDate)
	return c
}

// Start polls the voters' clocks from now on, once in each election timeout.
func (c *Clock) Start() { c.node.Go(c.run) }

// EntryDate returns the date for an entry, in microseconds since 1970. A member that has yet to check
// its clock gives 0, which leaves the cluster's date as it is.
func (c *Clock) EntryDate() int64 {
	own := c.local.Now().UnixMicro()
	majority := c.majority.Load()
	switch {
	case majority == nil && !c.node.IsReady():
		return 0
	case majority == nil || c.aheadOf(majority).Abs() <= maxSkew:
		return own
	}
	return majority.advancedTo(time.Now())
}

// DateOf returns the date that revisions got at a moment which was read from the system's clock.
func (c *Clock) DateOf(moment time.Time) time.Time {
	majority := c.majority.Load()
	if majority == nil {
		return moment
	}
	date := time.UnixMicro(majority.advancedTo(moment))
	if moment.Sub(date).Abs() <= maxSkew {
		return moment
	}
	return date
}

// aheadOf returns how far this member's clock is ahead of another.
func (c *Clock) aheadOf(other *reading) time.Duration {
	return c.local.Now().Sub(time.UnixMicro(other.advancedTo(time.Now())))
}

func (c *Clock) run() {
	wasWrong := false
	for node.Sleep(c.node.Context(), c.node.ElectionTimeout()) {
		// Read the cluster's date before the clocks. In the other order, a pause between the two would
		// make a correct date look ahead of them.
		clusterDate := c.group.State().Summary().Date
		latest, ok := c.Poll()
		if !ok {
			continue
		}
		ahead := c.aheadOf(c.majority.Load())
		wrong := ahead.Abs() > maxSkew
		if wrong && !wasWrong {
			c.node.Logger().Warn("this member's clock differs from the majority's, which it goes by", "ahead-by", ahead.Round(time.Millisecond))
		}
		wasWrong = wrong
		if clusterDate > latest+maxDateLead.Microseconds() {
			c.setDateBack(clusterDate)
		}
	}
}

// setDateBack does nothing unless this member leads.
func (c *Clock) setDateBack(from int64) {
	term := c.term.Load()
	if term == nil || term.Context().Err() != nil {
		return
	}
	to := c.EntryDate()
	// This fails if the term ends, or until all members are upgraded. The next poll tries again.
	if _, err := term.Propose(&command.SetDateBack{Date: to}); err == nil {
		c.node.Logger().Warn("set the cluster's date back, since a clock had been ahead", "from", time.UnixMicro(from), "to", time.UnixMicro(to))
	}
}

// Poll updates the estimate, if a majority of the voters answers. It returns an upper bound on the
// date: a majority says that it is no later.
func (c *Clock) Poll() (latest int64, ok bool) {
	applied := c.group.State().Summary()
	readings := c.readClocks(applied.Voters)
	quorum := len(applied.Voters)/2 + 1
	if len(readings) < quorum {
		return 0, false
	}
	now := time.Now()
	dates := make([]int64, len(readings))
	for i, r := range readings {
		dates[i] = r.advancedTo(now)
	}
	slices.Sort(dates)
	earliest, latest := dates[len(dates)-quorum], dates[quorum-1]
	// If all of an odd number of voters answer, both bounds are the median. With fewer answers, one
	// bound may come from a wrong clock. So take the date within them that is closest to the last estimate.
	estimate := applied.Date
	if majority := c.majority.Load(); majority != nil {
		estimate = majority.advancedTo(now)
	}
	c.majority.Store(&reading{min(max(estimate, earliest), latest), now})
	return latest, true
}

// readClocks asks members for their dates, and waits one election timeout at most.
func (c *Clock) readClocks(members []uint64) (readings []reading) {
	askedAt := time.Now()
	for _, reply := range c.node.AskAll(c.node.Context(), members, node.MethodDate, nil) {
		if dates, err := wire.DecodeInts(reply.Body); err == nil && len(dates) == 1 {
			halfway := askedAt.Add(reply.ReceivedAt.Sub(askedAt) / 2)
			readings = append(readings, reading{dates[0], halfway})
		}
	}
	return readings
}

func (c *Clock) serveDate(context.Context, peer.Caller, []byte) ([]byte, error) {
	return wire.EncodeInts([]int64{c.local.Now().UnixMicro()}), nil
}
