package txn

import (
	"bytes"
	"slices"

	"github.com/quoratedb/quorate/internal/state"
)

// Notify has a message delivered on every member if the transaction commits. The message belongs
// to the transaction from now on.
func (t *Txn) Notify(message []byte) error {
	if t.messageBytes += len(message) + itemOverheadBytes; t.messageBytes > MaxRowBytes {
		t.messageBytes -= len(message) + itemOverheadBytes
		return ErrTooLarge
	}
	t.messages = append(t.messages, message)
	return nil
}

// Listen sets the function that gets the messages of all commits, in commit order. It is called on
// the applier, before the committer hears of its commit: it must not wait, and must copy what it
// keeps. A member that catches up by snapshot misses the messages that this covers, and calls the
// function with nil in their place.
func (m *Manager) Listen(deliver func(messages [][]byte)) { m.listener.Store(&deliver) }

// observer is the manager as the replica sees it.
type observer struct{ *Manager }

func (o observer) Applied(e *state.Effects) {
	if len(e.Messages) > 0 {
		o.deliver(slices.Clip(e.Messages))
	}
	o.outcomes.applied(e.OwnCommits)
	isOwnEpoch := func(key []byte) bool { return bytes.Equal(key, epochKey(o.replica.ID())) }
	if slices.ContainsFunc(e.Counters, isOwnEpoch) || o.epoch.Load() == unknownEpoch {
		o.reloadEpoch()
	}
}

func (o observer) Skipped() {
	o.deliver(nil)
	o.outcomes.skipped()
	o.reloadEpoch()
}

func (o observer) deliver(messages [][]byte) {
	if deliver := o.listener.Load(); deliver != nil {
		(*deliver)(messages)
	}
}
