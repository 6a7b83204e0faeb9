package group

import (
	"context"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/state"
)

// Proposal is a command on its way through the log.
type Proposal struct {
	// encoded lies in buffer until it has been copied into an entry.
	encoded []byte
	buffer  *[]byte
	// leaderTerm, changesMembers and standsAlone repeat the command's.
	leaderTerm                  uint64
	changesMembers, standsAlone bool
	deadline                    time.Time
	// abandoned is closed if the caller has given up. The command then goes into no further entry.
	abandoned <-chan struct{}

	done     chan struct{}
	finished bool // guarded by the proposer's lock
	result   state.Result
}

var commandBuffers = sync.Pool{New: func() any { return new([]byte) }}

func newProposal(ctx context.Context, c command.Command) *Proposal {
	return &Proposal{
		leaderTerm: c.LeaderTerm, changesMembers: c.ChangesMembers(), standsAlone: c.StandsAlone(),
		abandoned: ctx.Done(), done: make(chan struct{}),
	}
}

func (p *Proposal) encode(c command.Command) (err error) {
	p.buffer = commandBuffers.Get().(*[]byte)
	p.encoded, err = c.Append((*p.buffer)[:0])
	return err
}

// Wait returns the command's response or its refusal.
func (p *Proposal) Wait(ctx context.Context) (any, error) {
	select {
	case <-p.done:
		return p.result.Response, p.result.Refusal
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Finished reports whether Wait would return at once.
func (p *Proposal) Finished() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// finish sets the result, unless there is one already, such as a timeout.
func (p *Proposal) finish(result state.Result) {
	if p.finished {
		return
	}
	p.finished = true
	p.result = result
	close(p.done)
}

func (p *Proposal) fail(err error) { p.finish(state.Result{Refusal: err}) }

// boundToTerm reports whether the command comes from a LeaderTerm, and not from a client. Such a
// command is never refused for load, never times out, never overtakes another, and is never proposed
// in a second entry.
func (p *Proposal) boundToTerm() bool { return p.leaderTerm != 0 }

// isLarge is true of a command that waits for the slowest voter. A leader's own never does, since all its others
// would have to wait behind it.
func (p *Proposal) isLarge() bool { return len(p.encoded) > largeCommandBytes && !p.boundToTerm() }

// wanted reports whether the caller still waits for a result.
func (p *Proposal) wanted() bool {
	select {
	case <-p.abandoned:
		return false
	default:
		return !p.finished
	}
}

// checkSendable reports whether the command may go into an entry of the given term, and fails it if not.
func (p *Proposal) checkSendable(term uint64) bool {
	switch {
	case p.boundToTerm() && (p.leaderTerm != term || !p.wanted()):
		p.fail(coreerr.ErrLeaderChanged)
	case !p.wanted():
		p.fail(coreerr.ErrCanceled)
	}
	return !p.finished
}

// moveInto appends the command to an entry's data, and frees its buffer for another.
func (p *Proposal) moveInto(data []byte) []byte {
	start := len(data)
	data = append(data, p.encoded...)
	if p.buffer != nil && cap(p.encoded) < maxEntryBytes {
		*p.buffer = p.encoded
		commandBuffers.Put(p.buffer)
	}
	p.encoded = data[start:]
	p.buffer = nil
	return data
}
