package group

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/state"
)

const (
	// maxEntryBytes is the size at which an entry takes no more commands.
	maxEntryBytes = 1 << 20
	// maxEntriesInFlight bounds this member's entries that are proposed and not yet applied. While
	// there is room, a command leaves at once. While there is none, commands gather for the next entry.
	maxEntriesInFlight = 8
	// Past maxQueuedCommands, clients' commands are refused at once. Past maxQueuedBytes, or a quarter
	// of the memory, only those over smallCommandBytes are, so that bulk writers cannot shut others out.
	maxQueuedCommands = 32 << 10
	maxQueuedBytes    = 64 << 20
	smallCommandBytes = 4 << 10
	// maxOvertakingBytes is what a full entry takes beyond that, of the small commands in the queue.
	maxOvertakingBytes = maxEntryBytes / 4
	// maxProposalIDBytes is room for the start of an entry.
	maxProposalIDBytes = 48
)

// proposer packs this member's commands into entries, and follows each entry to its outcome.
//
// Raft may drop or duplicate a proposed entry without saying so. The state machine accepts an entry
// only in the term that its command.ProposalID names, and only if its sequence number is above the
// last that it accepted from this member. That gives the proposer two safe moves:
//
//   - It can resend an entry that may have been dropped. At most one copy is accepted.
//   - Once it has applied a later entry of its own, or any entry of a later term, an entry still in
//     flight is superseded: it can never be accepted. Its commands can then go into a new entry.
//
// The proposer has no timer and no goroutine. Each method is given the time.
//
// Invariants:
//
//   - inFlight is in order of sequence number, and entries first reach Raft in that order.
//   - An unfinished proposal is in queue, or in exactly one entry of inFlight.
//   - queuedBytes is the size of the commands in queue.
type proposer struct {
	proposerConfig
	// full is set while all clients' commands are refused.
	full atomic.Bool
	// timedOut counts the commands that have timed out.
	timedOut atomic.Int64

	mu          sync.Mutex
	queue       []*Proposal
	queuedBytes int
	inFlight    []*entry
	credit      credit
	// sequence is that of the last entry made.
	sequence uint64
	stopped  bool
}

type proposerConfig struct {
	member, incarnation uint64
	raft                proposalSink
	date                func() int64
	// fail stops the member.
	fail func(error)
	// timeout is how long a client's command waits for its result.
	timeout time.Duration
	// resendAfter is how long an entry goes unapplied before it is taken to be dropped.
	resendAfter    time.Duration
	maxQueuedBytes int
	// maxBytesInFlight is the size of the entries in flight at which no other is sent.
	maxBytesInFlight int
	// paceBytes is the pacer's window, and askForCredit has it call grant soon.
	paceBytes    int
	askForCredit func()
}

// proposalSink is the part of consensus.Driver that a proposer uses.
type proposalSink interface {
	Leadership() *consensus.Leadership
	Propose(data []byte, changesMembers bool) error
}

// entry is proposals that travel together, under one id.
type entry struct {
	command.ProposalID
	data      []byte
	proposals []*Proposal
	sentAt    time.Time
	// inLeadersLog is set if the entry needs no resending. Only a leader can know that of its own entries.
	inLeadersLog bool
}

// enqueue takes a new proposal, and sends it if there is room.
func (q *proposer) enqueue(p *Proposal, now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.stopped:
		p.fail(coreerr.ErrStopped)
	case !p.boundToTerm() && !q.hasRoomLocked(len(p.encoded)):
		p.fail(coreerr.ErrOverloaded)
	default:
		p.deadline = now.Add(q.timeout)
		q.queue = append(q.queue, p)
		q.queuedBytes += len(p.encoded)
		q.sendQueuedLocked(now)
	}
}

func (q *proposer) hasRoomLocked(commandBytes int) bool {
	return len(q.queue) < maxQueuedCommands && (commandBytes <= smallCommandBytes || q.queuedBytes <= q.maxQueuedBytes)
}

func (q *proposer) bytesInFlightLocked() (bytes int) {
	for _, e := range q.inFlight {
		bytes += len(e.data)
	}
	return bytes
}

func (q *proposer) hasNoneInFlight() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.inFlight) == 0
}

func (q *proposer) maySendLocked() bool {
	return len(q.inFlight) < maxEntriesInFlight && q.bytesInFlightLocked() < q.maxBytesInFlight && q.credit.all > 0
}

// grant replaces the credit. What is in flight has yet to be applied anywhere, and so comes out of it.
func (q *proposer) grant(c credit, now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	inFlight := q.bytesInFlightLocked()
	q.credit = credit{c.large - inFlight, c.all - inFlight}
	q.sendQueuedLocked(now)
}

// sendQueuedLocked turns the queue into entries, while there is a leader, room in flight, and credit.
func (q *proposer) sendQueuedLocked(now time.Time) {
	for len(q.queue) > 0 && q.maySendLocked() {
		leadership := q.raft.Leadership()
		if leadership.Leader == 0 {
			break
		}
		proposals, size := q.dequeueLocked(leadership.Term)
		if len(proposals) == 0 {
			break
		}
		if size >= maxEntryBytes && !proposals[0].standsAlone {
			proposals, size = q.addOvertakersLocked(proposals, size, leadership.Term)
		}
		q.sequence++
		id := command.ProposalID{Member: q.member, Incarnation: q.incarnation, Sequence: q.sequence, Term: leadership.Term, Time: q.date()}
		e := &entry{ProposalID: id, proposals: proposals, data: id.Append(make([]byte, 0, maxProposalIDBytes+size))}
		for _, p := range proposals {
			e.data = p.moveInto(e.data)
		}
		q.inFlight = append(q.inFlight, e)
		q.credit = credit{q.credit.large - size, q.credit.all - size}
		q.send(e, leadership, now)
	}
	if q.credit.large < q.paceBytes/2 || q.credit.all < q.paceBytes {
		q.askForCredit()
	}
	q.full.Store(!q.hasRoomLocked(0))
	q.checkInvariantsLocked()
}

// dequeueLocked removes the next entry's worth of proposals from the queue, and fails those that must
// not be sent. Large commands stay while there is no credit for them.
func (q *proposer) dequeueLocked(term uint64) (taken []*Proposal, size int) {
	taken = make([]*Proposal, 0, len(q.queue))
	stay, seen := 0, 0
	for _, p := range q.queue {
		if len(taken) > 0 && (size >= maxEntryBytes || p.standsAlone || taken[0].standsAlone) {
			break
		}
		seen++
		if p.isLarge() && q.credit.large <= 0 {
			q.queue[stay] = p
			stay++
			continue
		}
		q.queuedBytes -= len(p.encoded)
		if p.checkSendable(term) {
			taken = append(taken, p)
			size += len(p.encoded)
		}
	}
	q.queue = slices.Delete(q.queue, stay, seen)
	return taken, size
}

// addOvertakersLocked adds to a full entry the queued commands that are under half the average size, so
// that a small write does not wait for the whole backlog of a bulk writer.
func (q *proposer) addOvertakersLocked(taken []*Proposal, size int, term uint64) ([]*Proposal, int) {
	smallBytes := q.queuedBytes / max(len(q.queue), 1) / 2
	maxBytes := size + maxOvertakingBytes
	orderedStays := false
	q.queue = slices.DeleteFunc(q.queue, func(p *Proposal) bool {
		fits := len(p.encoded) < smallBytes && size+len(p.encoded) <= maxBytes
		if !fits || p.standsAlone || p.boundToTerm() && orderedStays {
			orderedStays = orderedStays || p.boundToTerm()
			return false
		}
		q.queuedBytes -= len(p.encoded)
		if p.checkSendable(term) {
			taken = append(taken, p)
			size += len(p.encoded)
		}
		return true
	})
	return taken, size
}

func (q *proposer) send(e *entry, leadership *consensus.Leadership, now time.Time) {
	changesMembers := e.proposals[0].changesMembers
	err := q.raft.Propose(e.data, changesMembers)
	e.sentAt = now
	// If another membership change is pending, Raft logs an empty entry in place of this one, and
	// returns no error.
	e.inLeadersLog = err == nil && leadership.Leader == q.member && !changesMembers
}

var errOldDirectory = fmt.Errorf("%w: the cluster holds entries that it made later, so its data directory is an old copy", consensus.ErrLostEntries)

// applied takes the outcomes of this member's entries in a batch, and the term of the batch's last entry.
func (q *proposer) applied(outcomes []state.Outcome, term uint64, now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.stopped {
		return
	}
	var accepted uint64
	for _, outcome := range outcomes {
		if outcome.Incarnation < q.incarnation {
			continue // It was proposed before the last restart, and nobody waits for it.
		}
		i := slices.IndexFunc(q.inFlight, func(e *entry) bool { return e.ProposalID == outcome.ProposalID })
		if i < 0 {
			q.fail(errOldDirectory)
			return
		}
		proposals := q.inFlight[i].proposals
		if len(outcome.Results) != len(proposals) {
			assert.Failf("entry %+v had %d commands, and has %d results", outcome.ProposalID, len(proposals), len(outcome.Results))
		}
		for j, p := range proposals {
			p.finish(outcome.Results[j])
		}
		q.inFlight = slices.Delete(q.inFlight, i, i+1)
		accepted = outcome.Sequence
	}
	q.requeueLocked(func(e *entry) bool { return e.Sequence < accepted || e.Term < term })
	q.sendQueuedLocked(now)
}

// restored takes a snapshot in place of outcomes: the last entry of this member's that it had
// accepted, and its term. Each entry up to that one may have been accepted or not, so its commands
// fail with an unknown outcome.
func (q *proposer) restored(incarnation, accepted, term uint64, now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case incarnation < q.incarnation:
		accepted = 0
	case incarnation > q.incarnation || accepted > q.sequence:
		q.fail(errOldDirectory)
	}
	for _, e := range q.inFlight {
		if e.Sequence <= accepted {
			for _, p := range e.proposals {
				p.fail(coreerr.ErrTimeout)
			}
		}
	}
	q.requeueLocked(func(e *entry) bool { return e.Sequence <= accepted || e.Term < term })
	q.sendQueuedLocked(now)
}

// requeueLocked drops the superseded entries, and puts their clients' commands back at the head of the queue.
func (q *proposer) requeueLocked(superseded func(*entry) bool) {
	var again []*Proposal
	q.inFlight = slices.DeleteFunc(q.inFlight, func(e *entry) bool {
		if !superseded(e) {
			return false
		}
		for _, p := range e.proposals {
			if p.boundToTerm() {
				p.fail(coreerr.ErrLeaderChanged)
			} else if !p.finished {
				again = append(again, p)
				q.queuedBytes += len(p.encoded)
			}
		}
		return true
	})
	q.queue = slices.Insert(q.queue, 0, again...)
}

// tick times out clients' commands, and resends the entries that may have been dropped.
func (q *proposer) tick(leadership *consensus.Leadership, now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.queue = slices.DeleteFunc(q.queue, func(p *Proposal) bool {
		q.timeOutIfDue(p, now)
		if p.finished {
			q.queuedBytes -= len(p.encoded)
		}
		return p.finished
	})
	bytesAhead := 0
	for _, e := range q.inFlight {
		for _, p := range e.proposals {
			q.timeOutIfDue(p, now)
		}
		// A copy of an entry that is only slow would take up the link, and slow the others further.
		bytesAhead += len(e.data)
		overdue := now.Sub(e.sentAt) > q.resendAfter+2*consensus.TransferTime(bytesAhead)
		canBeAccepted := leadership.Leader != 0 && e.Term == leadership.Term
		if canBeAccepted && !e.inLeadersLog && overdue {
			q.send(e, leadership, now)
		}
	}
	q.sendQueuedLocked(now)
}

func (q *proposer) timeOutIfDue(p *Proposal, now time.Time) {
	if !p.boundToTerm() && !p.finished && now.After(p.deadline) {
		q.timedOut.Add(1)
		p.fail(coreerr.ErrTimeout)
	}
}

// stop fails all proposals, present and future.
func (q *proposer) stop() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, e := range q.inFlight {
		q.queue = append(q.queue, e.proposals...)
	}
	for _, p := range q.queue {
		p.fail(coreerr.ErrStopped)
	}
	q.queue = nil
	q.queuedBytes = 0
	q.inFlight = nil
	q.stopped = true
}

// pending counts the commands that are queued or in flight.
func (q *proposer) pending() (commands int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, e := range q.inFlight {
		commands += len(e.proposals)
	}
	return commands + len(q.queue)
}

func (q *proposer) checkInvariantsLocked() {
	if len(q.inFlight) > maxEntriesInFlight || len(q.queue) == 0 && q.queuedBytes != 0 {
		assert.Failf("%d entries are in flight, and %d queued commands count %d bytes", len(q.inFlight), len(q.queue), q.queuedBytes)
	}
	if !assert.Costly {
		return
	}
	bytes := 0
	for _, p := range q.queue {
		bytes += len(p.encoded)
	}
	assert.That(bytes == q.queuedBytes, "the queue holds %d bytes, and counts %d", bytes, q.queuedBytes)
	inOrder := slices.IsSortedFunc(q.inFlight, func(a, b *entry) int { return cmp.Compare(a.Sequence, b.Sequence) })
	assert.That(inOrder, "the entries in flight are out of order")
}
