package sql

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/pgcatalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// activity is what a session is doing. Members send it to one another as JSON.
type activity struct {
	PID                                                 int32
	Locker                                              command.TxnID
	DatabaseID                                          catalog.ID
	User                                                catalog.RoleID
	Database, Application, State, Query, Address        string
	Started, TransactionStart, QueryStart, StateChanged time.Time     // zero if there is none
	Progress                                            *table.Report // or nil
}

// maxShownQueryBytes is how much of a query others see, as in PostgreSQL.
const maxShownQueryBytes = 1023

// sessionRequest is what one member asks of all: to signal some of their sessions, and to describe them.
type sessionRequest struct {
	PID    int32 // or zero for all
	Signal signal
	// Key, unless nil, must be the session's cancel key.
	Key []byte
}

type signal string

const (
	cancelSignal    signal = "cancel"
	terminateSignal signal = "terminate"
)

// askSessions sends a request to all members. It returns the sessions that matched on those that answer,
// in the order of their process ids.
func (e *Engine) askSessions(ctx context.Context, call sessionRequest) []activity {
	if call.PID != 0 {
		if found := e.answer(call); found != nil {
			return found
		}
	}
	var all []activity
	request, _ := json.Marshal(call) // It is plain data.
	for _, reply := range e.member.Node.AskAll(ctx, e.member.Group.State().Cluster().IDs(), node.MethodSQLSessions, request) {
		var found []activity
		if json.Unmarshal(reply.Body, &found) == nil {
			all = append(all, found...)
		}
	}
	slices.SortFunc(all, func(a, b activity) int { return cmp.Compare(a.PID, b.PID) })
	return all
}

func (e *Engine) answerMember(_ context.Context, _ peer.Caller, request []byte) ([]byte, error) {
	var call sessionRequest
	if err := json.Unmarshal(request, &call); err != nil {
		return nil, err
	}
	return json.Marshal(e.answer(call))
}

func (e *Engine) answer(call sessionRequest) (found []activity) {
	e.mu.Lock()
	sessions := []*Session{e.sessions[call.PID]}
	if call.PID == 0 {
		sessions = slices.Collect(maps.Values(e.sessions))
	}
	e.mu.Unlock()
	for _, s := range sessions {
		if s == nil || call.Key != nil && subtle.ConstantTimeCompare(call.Key, s.cancelKey) == 0 {
			continue
		}
		switch call.Signal {
		case cancelSignal:
			s.Cancel()
		case terminateSignal:
			s.Terminate()
		}
		s.mu.Lock()
		a := s.activity
		s.mu.Unlock()
		a.Query = syntax.Clip(a.Query, maxShownQueryBytes)
		a.Progress = s.tables.Progress.Report()
		found = append(found, a)
	}
	return found
}

// Cancel serves a client's cancel request, which a load balancer may have sent to any member.
func (e *Engine) Cancel(ctx context.Context, pid int32, key []byte) {
	if pid != 0 && len(key) > 0 {
		e.askSessions(ctx, sessionRequest{pid, cancelSignal, key})
	}
}

func init() {
	for side, address := range map[string]func(*Session) string{
		"client": func(s *Session) string { return s.activity.Address }, "server": func(s *Session) string { return s.serverAddress },
	} {
		for i, part := range []string{"addr() inet", "port() int4"} {
			builtin.Define("inet_"+side+"_"+part, func(env builtin.Env, _ *builtin.Call, _ []types.Value) (types.Value, error) {
				host, port := splitAddress(address(sessionOf(env)))
				return []types.Value{host, port}[i], nil
			}, builtin.Stable)
		}
	}
	builtin.Define("pg_cancel_backend(int4) bool", func(env builtin.Env, _ *builtin.Call, args []types.Value) (types.Value, error) {
		sent, err := sessionOf(env).monitor().signal(int32(args[0].Int()), cancelSignal)
		return types.NewBool(sent), err
	}, builtin.Volatile)
	builtin.Define("pg_terminate_backend(pid int4, timeout int8=0) bool", func(env builtin.Env, _ *builtin.Call, args []types.Value) (types.Value, error) {
		m := sessionOf(env).monitor()
		pid := int32(args[0].Int())
		timeout := time.Duration(args[1].Int()) * time.Millisecond
		ended, err := m.signal(pid, terminateSignal)
		if ended && timeout > 0 {
			ended = m.awaitEnd(timeout, func(a activity) bool { return a.PID == pid }) == 0
		}
		return types.NewBool(ended), err
	}, builtin.Volatile)
}

// monitor looks at and signals the sessions of the cluster, with the rights of one of them.
type monitor struct{ session *Session }

func (s *Session) monitor() monitor { return monitor{s} }

// signal sends a signal to a session, and reports whether there is one.
func (m monitor) signal(pid int32, what signal) (bool, error) {
	s := m.session
	var found []activity
	if pid != 0 {
		found = s.engine.askSessions(s.ctx, sessionRequest{PID: pid})
	}
	if found == nil {
		s.notice(sqlerr.Warning(sqlerr.GenericWarning, "PID %d is not a PostgreSQL backend process", pid))
		return false, nil
	}
	if err := m.checkSignal(found[0], what); err != nil {
		return false, err
	}
	return s.engine.askSessions(s.ctx, sessionRequest{PID: pid, Signal: what}) != nil, nil
}

func (m monitor) checkSignal(target activity, what signal) error {
	c := m.session.catalog
	if c.Access.IsSuperuser() || !c.Access.IsSuperuserRole(target.User) && (c.Access.HasRightsOf(c.Access.User, target.User) || c.Access.HasRightsOf(c.Access.User, catalog.SignalBackend)) {
		return nil
	}
	object := map[signal]string{cancelSignal: "query", terminateSignal: "process"}[what]
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to %s %s", what, object).
		WithDetail("It takes the privileges of the session's role or of pg_signal_backend, and a superuser for a superuser's session.")
}

// awaitEnd waits for the sessions that match to end, and returns how many have not.
func (m monitor) awaitEnd(timeout time.Duration, match func(activity) bool) int {
	deadline := time.Now().Add(timeout)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		left := len(m.otherSessions(match))
		if left == 0 || m.session.ctx.Err() != nil || time.Now().After(deadline) {
			return left
		}
		time.Sleep(pause)
	}
}

func (m monitor) otherSessions(match func(activity) bool) []activity {
	s := m.session
	return slices.DeleteFunc(s.engine.askSessions(s.ctx, sessionRequest{}), func(a activity) bool { return a.PID == s.BackendPID() || !match(a) })
}

// vacateTimeout is how long the sessions of a database get to leave it, as in PostgreSQL.
const vacateTimeout = 5 * time.Second

// vacate refuses a database that has other sessions, after ending them if it is forced to.
func (m monitor) vacate(db *catalog.Database, force bool) error {
	s := m.session
	connected := func(a activity) bool { return a.DatabaseID == db.ID }
	if force {
		occupants := m.otherSessions(connected)
		for _, a := range occupants {
			if err := m.checkSignal(a, terminateSignal); err != nil {
				return err
			}
		}
		for _, a := range occupants {
			s.engine.askSessions(s.ctx, sessionRequest{PID: a.PID, Signal: terminateSignal})
		}
	}
	if left := m.awaitEnd(vacateTimeout, connected); left > 0 && s.ctx.Err() == nil {
		return sqlerr.New(sqlerr.ObjectInUse, `database "%s" is being accessed by other users`, db.Name).
			WithDetail("Other sessions using the database: %d.", left)
	}
	return context.Cause(s.ctx)
}

// maySee reports whether the current user is shown what a session does. It must be able to act as that one's user.
func (m monitor) maySee(a activity) bool {
	access := &m.session.catalog.Access
	return access.HasRightsOf(access.User, a.User) || access.HasRightsOf(access.User, catalog.ReadAllStats)
}

// activityRows are those of pg_stat_activity.
func (m monitor) activityRows(add func(pgcatalog.Row)) error {
	s := m.session
	locks, err := m.locks()
	if err != nil {
		return err
	}
	waits := map[int32]string{}
	for _, l := range locks {
		if l.Blockers != nil {
			waits[l.pid] = l.describe()["locktype"].(string)
		}
	}
	for _, a := range s.engine.askSessions(s.ctx, sessionRequest{}) {
		row := pgcatalog.Row{
			"pid": a.PID, "datid": a.DatabaseID, "datname": a.Database, "usesysid": a.User, "usename": a.User,
			"application_name": types.NewText(a.Application), "query": "<insufficient privilege>", "backend_type": nil,
		}
		if !m.maySee(a) {
			add(row)
			continue
		}
		maps.Copy(row, pgcatalog.Row{
			"state": a.State, "query": types.NewText(a.Query), "backend_type": "client backend", "backend_start": instant(a.Started),
			"xact_start": instant(a.TransactionStart), "query_start": instant(a.QueryStart), "state_change": instant(a.StateChanged),
		})
		if wait, ok := waits[a.PID]; ok {
			row["wait_event_type"] = "Lock"
			row["wait_event"] = wait
		} else if a.State != "active" {
			row["wait_event_type"] = "Client"
			row["wait_event"] = "ClientRead"
		}
		row["client_addr"], row["client_port"] = splitAddress(a.Address)
		add(row)
	}
	return nil
}

// splitAddress returns an inet and a port, which are NULL for a connection from within the process.
func splitAddress(text string) (host, port types.Value) {
	address, err := netip.ParseAddrPort(text)
	if err != nil {
		return types.Null, types.Null
	}
	return must(types.Inet.Parse(types.DefaultEnv, address.Addr().WithZone("").String())), types.NewInt(int64(address.Port()))
}
