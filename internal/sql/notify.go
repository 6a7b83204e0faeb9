package sql

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
)

const (
	maxPayloadBytes = 7999
	// maxInboxBytes bounds what waits for one session, each notification counting
	// inboxOverhead more than its payload. A session that passes it is terminated.
	maxInboxBytes = 64 << 20
	inboxOverhead = 64
)

// A notification travels in its commit as these fields, separated by zero bytes:
// a version, the database, the channel, the sender's process id, a random number
// for its transaction, and the payload. So equal messages are repeats within one
// transaction, which are delivered once.
const (
	messageVersion = "1"
	messageFields  = 6
)

func init() {
	builtin.Define("pg_notify(text, text) void", func(env builtin.Env, _ *builtin.Call, args []types.Value) (types.Value, error) {
		return types.NewText(""), env.(*Session).notify(args[0].Text(), args[1].Text())
	}, builtin.Volatile, builtin.CalledOnNull)
	builtin.Define("pg_listening_channels() setof text", func(env builtin.Env, _ *builtin.Call, _ []types.Value) (builtin.Rows, error) {
		return builtin.TextRows(slices.Sorted(maps.Keys(env.(*Session).inbox.channels))), nil
	}, builtin.Stable)
}

// Notification is a message from NOTIFY.
type Notification struct {
	PID              int32 // of the sender, on its own member
	Channel, Payload string
}

type channel struct {
	database catalog.ID
	name     string
}

// subscription is a LISTEN, or an UNLISTEN, that awaits its commit.
type subscription struct {
	channel string // empty for all
	on      bool
}

// inbox holds a session's notifications until it is between transactions.
type inbox struct {
	channels map[string]bool // changed only by its session, and replaced whole
	arrived  chan struct{}

	// Guarded by the mutex of listeners.
	waiting []Notification
	bytes   int
}

// listeners are the sessions of one member, by the channels that they listen on.
type listeners struct {
	mu       sync.Mutex
	sessions map[channel]map[*Session]bool
}

func (s *Session) notify(name, payload string) error {
	switch {
	case name == "":
		return sqlerr.New(sqlerr.InvalidParameterValue, "channel name cannot be empty")
	case len(name) > syntax.MaxNameBytes:
		return sqlerr.New(sqlerr.InvalidParameterValue, "channel name too long")
	case len(payload) > maxPayloadBytes:
		return sqlerr.New(sqlerr.InvalidParameterValue, "payload string too long")
	}
	s.tx.id = cmp.Or(s.tx.id, rand.Uint64())
	return s.tx.txn.Notify(fmt.Appendf(nil, "%s\x00%d\x00%s\x00%d\x00%d\x00%s",
		messageVersion, s.catalog.Database.ID, name, s.BackendPID(), s.tx.id, payload))
}

// deliver runs on the applier. A listener never misses a notification unawares:
// where it would, its session ends.
func (l *listeners) deliver(messages [][]byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if messages == nil {
		for _, sessions := range l.sessions {
			for s := range sessions {
				s.terminate(lostNotifications("This member fell behind the cluster."))
			}
		}
	}
	if len(l.sessions) == 0 {
		return
	}
	seen := map[string]bool{}
	for _, raw := range messages {
		message := string(raw)
		fields := strings.SplitN(message, "\x00", messageFields)
		if seen[message] || len(fields) != messageFields || fields[0] != messageVersion {
			continue
		}
		seen[message] = true
		database, _ := strconv.Atoi(fields[1])
		pid, _ := strconv.Atoi(fields[3])
		for s := range l.sessions[channel{catalog.ID(database), fields[2]}] {
			s.receive(Notification{int32(pid), fields[2], fields[5]})
		}
	}
}

func lostNotifications(detail string) error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "terminating connection because it has missed notifications").
		WithDetail("%s", detail).WithSeverity(sqlerr.SeverityFatal)
}

func (s *Session) receive(n Notification) {
	if s.inbox.bytes += len(n.Payload) + inboxOverhead; s.inbox.bytes > maxInboxBytes {
		s.terminate(lostNotifications("The client did not read them in time."))
		return
	}
	s.inbox.waiting = append(s.inbox.waiting, n)
	terse.Signal(s.inbox.arrived)
}

// Notifications takes what has arrived, and returns a signal of more. Inside a
// transaction, and in a session that has never listened, both are nil.
func (s *Session) Notifications() ([]Notification, <-chan struct{}) {
	if s.inbox.arrived == nil || s.tx.txn != nil {
		return nil, nil
	}
	s.engine.listeners.mu.Lock()
	defer s.engine.listeners.mu.Unlock()
	waiting := s.inbox.waiting
	s.inbox.waiting, s.inbox.bytes = nil, 0
	return waiting, s.inbox.arrived
}

// subscribe runs LISTEN or UNLISTEN.
func (s *Session) subscribe(name string, on bool) {
	s.tx.subscriptions = append(s.tx.subscriptions, subscription{name, on})
}

// commitAndSubscribe commits the store's transaction. Its LISTENs count from
// just before, so that they miss nothing that follows the commit.
func (s *Session) commitAndSubscribe() error {
	if len(s.tx.subscriptions) == 0 {
		return s.tx.txn.Commit(s.ctx)
	}
	before, after := s.inbox.channels, map[string]bool{}
	maps.Copy(after, before)
	for _, change := range s.tx.subscriptions {
		switch {
		case change.on:
			after[change.channel] = true
		case change.channel == "":
			clear(after)
		default:
			delete(after, change.channel)
		}
	}
	if len(after) > maxNamed {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can listen on at most %d channels", maxNamed)
	}
	both := maps.Clone(after)
	maps.Copy(both, before)
	s.listenOn(both)
	err := s.tx.txn.Commit(s.ctx)
	if err != nil {
		after = before
	}
	s.listenOn(after)
	return err
}

// listenOn replaces the channels of s.
func (s *Session) listenOn(channels map[string]bool) {
	l := &s.engine.listeners
	l.mu.Lock()
	defer l.mu.Unlock()
	if s.inbox.arrived == nil && len(channels) > 0 {
		s.inbox.arrived = make(chan struct{}, 1)
	}
	for name := range s.inbox.channels {
		key := channel{s.catalog.Database.ID, name}
		delete(l.sessions[key], s)
		if len(l.sessions[key]) == 0 {
			delete(l.sessions, key)
		}
	}
	for name := range channels {
		key := channel{s.catalog.Database.ID, name}
		if l.sessions[key] == nil {
			l.sessions[key] = map[*Session]bool{}
		}
		l.sessions[key][s] = true
	}
	s.inbox.channels = channels
	s.inbox.waiting = slices.DeleteFunc(s.inbox.waiting, func(n Notification) bool { return !channels[n.Channel] })
}
