package sql

import (
	"strings"
	"unsafe"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// All that a session holds is paid for from its account, by whatever lasts as long as it does:
//
//	the message that is being served   Session.message, until a statement takes it over with its text
//	a text, its tree and its plan      Prepared.memory, which statements and portals share
//	parameters                         portal.memory
//	a run of a plan                    the executor: see exec/memory.go
//	a row that is being written        its statement: see table/memory.go
//	a value that is being made         Session.working, until whatever keeps the value takes it over
//	settings, savepoints and the like  Session.state
//
// Cached plans and undelivered notifications belong to no one session, and have accounts of their own.

const (
	sessionState = "the settings, savepoints, channels and advisory locks of a session"

	// entryBytes is what an entry of a map takes, without the strings that it points to.
	entryBytes = 64
	// savepointBytes allows for the growth of their list.
	savepointBytes = 2*int(unsafe.Sizeof(savepoint{})) + syntax.MaxNameBytes
	// channelBytes counts a channel in the session's map, and in the member's.
	channelBytes = 512

	// maxIdleQueryBytes is how much of its last query an idle session keeps, for pg_stat_activity.
	maxIdleQueryBytes = 4 << 10
	// maxScratchItems is the longest list that an idle session keeps for reuse.
	maxScratchItems = 128
)

// ReserveMessage sets the memory for the client's current message. Its error is a *sqlerr.Error.
func (s *Session) ReserveMessage(bytes int) error {
	if err := s.message.Resize(s.life, bytes); err != nil {
		return s.engine.clientError(s.life, err)
	}
	return nil
}

// Memory returns the session's account.
func (s *Session) Memory() *memory.Account { return s.memory }

// Memory returns the pool of the engine's member.
func (e *Engine) Memory() *memory.Pool { return e.member.Node.Memory() }

// Reserve makes the session's working memory at least so large.
func (e *functionEnv) Reserve(bytes int) error {
	s := e.session
	if err := s.task.TryPoll(); err != nil {
		return err
	}
	if bytes <= s.working.Bytes() {
		return nil
	}
	return s.working.Resize(s.ctx, bytes)
}

// reserveText returns the memory for the text of the current message, which is about to be parsed.
func (s *Session) reserveText(text string) (*memory.Shared, error) {
	shared := s.memory.Share("the text of a statement")
	shared.TakeAll(&s.message)
	if err := syntax.Reserve(s.ctx, &shared.Reservation, text); err != nil {
		shared.Release()
		return nil, err
	}
	return shared, nil
}

// keep adds a value that has just been made to a reservation.
func (s *Session) keep(r *memory.Reservation, v types.Value) error {
	bytes := r.Bytes() + v.Size()
	r.TakeAll(&s.working)
	return r.Resize(s.ctx, bytes)
}

func (state settingsState) bytes() int {
	if state.committed == state.current {
		return state.current.bytes
	}
	return state.current.bytes + state.committed.bytes
}

func (s *Session) stateBytes(settings settingsState) int {
	channels := len(s.tx.subscriptions) + len(s.listener.channels)
	return settings.bytes() + len(s.settings.custom)*maxSettingNameBytes + s.tx.savepointsBytes() +
		channels*channelBytes + len(s.advisory.held)*heldLockBytes
}

// payForState is called as the state grows, with the settings that the session is about to have.
func (s *Session) payForState(settings settingsState) error {
	return s.state.Resize(s.ctx, s.stateBytes(settings))
}

// tidy lets go of what the last requests have left, before the session waits for its client.
func (s *Session) tidy() {
	s.working.Free()
	s.tables.Tidy()
	s.domains.Tidy()
	if surplus := s.state.Bytes() - s.stateBytes(s.settings.settingsState); surplus > 0 {
		s.state.Shrink(surplus)
	}
	if p := &s.portals.unnamed; !p.exists {
		p.freeMemory()
		*p = portal{params: scratch(p.params), formats: scratch(p.formats)}
	}
	s.planner.literals = scratch(s.planner.literals)
	if len(s.tx.savepoints) == 0 {
		s.tx.savepoints = scratch(s.tx.savepoints)
	}
	if len(s.spare) > maxScratchItems {
		s.spare = nil
	}
}

// scratch empties a list, and drops it if it is too long to keep.
func scratch[S ~[]E, E any](list S) S {
	if cap(list) > maxScratchItems {
		return nil
	}
	clear(list)
	return list[:0]
}

// idleQuery returns what an idle session keeps of a query.
func idleQuery(query string) string {
	if len(query) <= maxIdleQueryBytes {
		return query
	}
	return strings.Clone(strings.ToValidUTF8(query[:maxIdleQueryBytes], ""))
}
