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

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

const maxPayloadBytes = 7999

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
		return types.NewText(""), sessionOf(env).tx.notify(args[0].Text(), args[1].Text())
	}, builtin.Volatile, builtin.CalledOnNull)
	builtin.Define("pg_listening_channels() setof text", func(env builtin.Env, _ *builtin.Call, _ []types.Value) (builtin.Rows, error) {
		return builtin.TextRows(sessionOf(env).listener.channelNames()), nil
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

// listener holds a session's channels, and its notifications until it is between transactions.
type listener struct {
	session  *Session
	channels map[string]bool // used only by its session
	arrived  chan struct{}

	// Guarded by the mutex of listeners.
	waiting []*delivery
	backlog int // their bytes
}

// listeners are the sessions of one member, by the channels that they listen on.
type listeners struct {
	mu       sync.Mutex
	sessions map[channel]map[*Session]bool
	// bytes is what all inboxes hold, and memory pays for it: see inbox.go.
	bytes, limit int
	memory       memory.Reservation
}

func (t *Transaction) notify(name, payload string) error {
	switch {
	case name == "":
		return sqlerr.New(sqlerr.InvalidParameterValue, "channel name cannot be empty")
	case len(name) > syntax.MaxNameBytes:
		return sqlerr.New(sqlerr.InvalidParameterValue, "channel name too long")
	case len(payload) > maxPayloadBytes:
		return sqlerr.New(sqlerr.InvalidParameterValue, "payload string too long")
	}
	t.notifyID = cmp.Or(t.notifyID, rand.Uint64())
	return t.txn.Notify(fmt.Appendf(nil, "%s\x00%d\x00%s\x00%d\x00%d\x00%s",
		messageVersion, t.session.catalog.Database.ID, name, t.session.BackendPID(), t.notifyID, payload))
}

// deliver runs on the applier. messages is nil if this member has skipped commits, by installing a
// snapshot. A listener must never miss a notification without knowing, so its session then ends.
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
		l.post(Notification{int32(pid), fields[2], fields[5]}, l.sessions[channel{catalog.ID(database), fields[2]}])
	}
}

func lostNotifications(detail string) error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "terminating connection because it has missed notifications").
		WithDetail("%s", detail).WithSeverity(sqlerr.SeverityFatal)
}

// subscribe runs LISTEN or UNLISTEN.
func (t *Transaction) subscribe(name string, on bool) error {
	t.subscriptions = append(t.subscriptions, subscription{strings.Clone(name), on})
	return t.session.payForState(t.session.settings.settingsState)
}

// commitWith commits a transaction of the store, together with its LISTENs and UNLISTENs. The LISTENs
// count from just before the commit, so that they miss nothing that follows it.
func (l *listener) commitWith(changes []subscription, t *txn.Txn) error {
	s := l.session
	if len(changes) == 0 {
		return t.Commit(s.ctx)
	}
	// A member that lags would give a new listener the notifications from before its LISTEN.
	if slices.ContainsFunc(changes, func(change subscription) bool { return change.on }) {
		if err := t.CatchUp(s.ctx); err != nil {
			return err
		}
	}
	added, removed := l.netEffect(changes)
	if len(l.channels)+len(added)-len(removed) > maxNamed {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can listen on at most %d channels", maxNamed)
	}
	l.listen(added)
	err := t.Commit(s.ctx)
	if err != nil {
		removed = added
	}
	l.unlisten(removed)
	return err
}

// netEffect returns the channels that some changes add to the session's, and those that they take away.
func (l *listener) netEffect(changes []subscription) (added, removed []string) {
	wanted := map[string]bool{}
	unlistensAll := false
	for _, change := range slices.Backward(changes) { // The last word on a channel counts.
		if change.channel == "" {
			unlistensAll = true
			break
		}
		if _, decided := wanted[change.channel]; !decided {
			wanted[change.channel] = change.on
		}
	}
	if unlistensAll {
		for name := range l.channels {
			if _, decided := wanted[name]; !decided {
				wanted[name] = false
			}
		}
	}
	for name, on := range wanted {
		if on && !l.channels[name] {
			added = append(added, name)
		} else if !on && l.channels[name] {
			removed = append(removed, name)
		}
	}
	return added, removed
}

// listen adds to the session's channels.
func (l *listener) listen(names []string) {
	if len(names) == 0 {
		return
	}
	s := l.session
	all := s.engine.listeners
	all.mu.Lock()
	defer all.mu.Unlock()
	if l.arrived == nil {
		l.arrived = make(chan struct{}, 1)
	}
	if l.channels == nil {
		l.channels = map[string]bool{}
	}
	for _, name := range names {
		key := channel{s.catalog.Database.ID, name}
		if all.sessions[key] == nil {
			all.sessions[key] = map[*Session]bool{}
		}
		all.sessions[key][s] = true
		l.channels[name] = true
	}
}

// unlisten takes channels from the session, and their notifications from its inbox.
func (l *listener) unlisten(names []string) {
	if len(names) == 0 {
		return
	}
	s := l.session
	all := s.engine.listeners
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, name := range names {
		key := channel{s.catalog.Database.ID, name}
		delete(all.sessions[key], s)
		if len(all.sessions[key]) == 0 {
			delete(all.sessions, key)
		}
		delete(l.channels, name)
	}
	if len(l.channels) == 0 {
		l.channels = nil // An empty map keeps its memory.
	}
	l.discardIf(func(d *delivery) bool { return !l.channels[d.Channel] })
}

// channelNames lists the session's channels, in order.
func (l *listener) channelNames() []string { return slices.Sorted(maps.Keys(l.channels)) }
