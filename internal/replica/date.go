package replica

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/peer"
)

// Each entry carries a date, and a revision gets the latest that any entry has carried. So a single
// wrong clock would misdate all that follows. Two rules prevent that:
//
//   - A member asks the voters for their dates, and uses its own clock only while a majority agrees
//     with it. Otherwise it uses theirs. A minority of wrong clocks thus misdates nothing.
//   - If a majority was ahead and has been put right, the leader sets the cluster's date back.
//
// Dates serve only to find a revision by a time. No history is collected by them: see historyAges.

const (
	// maxClockSkew is how far a member's clock may be from the majority's, and still be used.
	maxClockSkew = time.Second
	// maxDateLead is how far the cluster's date may be ahead before it is set back. Up to that, it
	// stands still until the clocks have caught up.
	maxDateLead = 5 * time.Second
)

// clockReading is a date that some clock showed, and when that was by this member's monotonic clock.
type clockReading struct {
	micros int64
	at     time.Time
}

// advancedTo returns what the clock shows at another moment, in microseconds since 1970.
func (c clockReading) advancedTo(now time.Time) int64 {
	return c.micros + now.Sub(c.at).Microseconds()
}

// majorityClock is the date that most voters agree on, as this member last heard it.
type majorityClock struct {
	agreed atomic.Pointer[clockReading]
}

// date returns the date for an entry, in microseconds since 1970. A member that has yet to check its
// clock gives 0, which leaves the cluster's date as it is.
func (r *Replica) date() int64 {
	own := r.options.Clock.Now().UnixMicro()
	agreed := r.majorityClock.agreed.Load()
	switch {
	case agreed == nil && !r.IsReady():
		return 0
	case agreed == nil || r.clockError(agreed).Abs() <= maxClockSkew:
		return own
	}
	return agreed.advancedTo(time.Now())
}

// DateOf returns the date that revisions got at a moment which was read from the system's clock.
func (r *Replica) DateOf(moment time.Time) time.Time {
	agreed := r.majorityClock.agreed.Load()
	if agreed == nil {
		return moment
	}
	date := time.UnixMicro(agreed.advancedTo(moment))
	if moment.Sub(date).Abs() <= maxClockSkew {
		return moment
	}
	return date
}

func (r *Replica) clockError(agreed *clockReading) time.Duration {
	return r.options.Clock.Now().Sub(time.UnixMicro(agreed.advancedTo(time.Now())))
}

// keepDate follows the voters' clocks. On the leader it also sets back a date that is ahead of them.
func (r *Replica) keepDate() {
	wasWrong := false
	for sleep(r.ctx, r.options.ElectionTimeout) {
		// Read this before the clocks, so that no delay in between can make it look ahead of them.
		clusterDate := r.machine.Summary().Date
		latest, ok := r.pollClocks()
		if !ok {
			continue
		}
		offBy := r.clockError(r.majorityClock.agreed.Load())
		wrong := offBy.Abs() > maxClockSkew
		if wrong && !wasWrong {
			r.logger.Warn("this member's clock differs from the majority's, which it goes by", "ahead-by", offBy.Round(time.Millisecond))
		}
		wasWrong = wrong
		if clusterDate > latest+maxDateLead.Microseconds() {
			r.setDateBack(clusterDate)
		}
	}
}

func (r *Replica) setDateBack(from int64) {
	reign := r.reign.Load()
	if reign == nil {
		return
	}
	to := r.date()
	// It fails if the leadership has ended, or until all members are upgraded. The next poll tries again.
	if _, err := r.Decide(reign, &command.SetDateBack{Date: to}); err == nil {
		r.logger.Warn("set the cluster's date back, since a clock had been ahead", "from", time.UnixMicro(from), "to", time.UnixMicro(to))
	}
}

// pollClocks updates the majority's clock, if a majority answers. It returns the latest date that
// they allow: most voters say that it is no later.
func (r *Replica) pollClocks() (latest int64, ok bool) {
	applied := r.machine.Summary()
	readings := r.readClocks(applied.Voters)
	quorum := len(applied.Voters)/2 + 1
	if len(readings) < quorum {
		return 0, false
	}
	now := time.Now()
	dates := make([]int64, len(readings))
	for i, reading := range readings {
		dates[i] = reading.advancedTo(now)
	}
	slices.Sort(dates)
	earliest, latest := dates[len(dates)-quorum], dates[quorum-1]

	// With all of an odd number of voters answering, both bounds are the median. With fewer, the
	// bounds may be a right clock and a wrong one, and what was known before decides between them.
	known := applied.Date
	if agreed := r.majorityClock.agreed.Load(); agreed != nil {
		known = agreed.advancedTo(now)
	}
	r.majorityClock.agreed.Store(&clockReading{min(max(known, earliest), latest), now})
	return latest, true
}

// readClocks asks members for their dates, and waits one election timeout at most.
func (r *Replica) readClocks(members []uint64) (readings []clockReading) {
	askedAt := time.Now()
	r.askEach(r.ctx, members, methodDate, nil, func(_ uint64, reply []byte) {
		if dates, err := decodeInts(reply); err == nil && len(dates) == 1 {
			halfway := askedAt.Add(time.Since(askedAt) / 2)
			readings = append(readings, clockReading{dates[0], halfway})
		}
	})
	return readings
}

func (r *Replica) answerDate(context.Context, peer.Caller, []byte) ([]byte, error) {
	return encodeInts([]int64{r.options.Clock.Now().UnixMicro()}), nil
}
