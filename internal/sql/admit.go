package sql

import (
	"context"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/txn"
)

// CatchUp waits until this member has all that has been acknowledged. It returns 57P03 if it
// cannot reach a quorum of its cluster.
func (e *Engine) CatchUp(ctx context.Context) error {
	t := e.manager.Begin()
	defer t.Rollback()
	if err := t.StartStatement(ctx); err != nil {
		return e.clientError(ctx, err)
	}
	return nil
}

// leaderPollInterval is how often a client that waits to connect looks whether there is a leader.
const leaderPollInterval = 50 * time.Millisecond

// CatchUpUnlessLeaderless is CatchUp for a client that can try another member. It returns 57P03 as
// soon as this member has been without a leader for a while, or if it has stepped aside.
func (e *Engine) CatchUpUnlessLeaderless(ctx context.Context) error {
	if e.member.Group.Attendance().Err() != nil {
		return sqlerr.New(sqlerr.CannotConnectNow, "the database system is not accepting connections").
			WithDetail("This member is low on disk space, and has stepped aside.")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for !e.member.Group.Leaderless() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(leaderPollInterval):
			}
		}
		cancel(sqlerr.New(sqlerr.CannotConnectNow, "the database system is not accepting connections").
			WithDetail("This member has no leader: it cannot reach a quorum of its cluster."))
	}()
	return e.CatchUp(ctx)
}

// checkPeerPorts comes before postgres gets its first password. A member with an open peer port
// would have to stop as soon as it has one.
func (e *Engine) checkPeerPorts(ctx context.Context) error {
	open := e.member.Passwords.OpenPeerPorts(ctx)
	if len(open) == 0 {
		return nil
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `cannot give role "%s" a password while a peer port asks for no credential`, auth.Postgres).
		WithDetail("The tables are open to anyone who reaches %s.", strings.Join(open, ", or ")).
		WithHint("Restart all members with the same --peer-secret-file, or with https peer URLs and --peer-trusted-ca-file.")
}

// admit returns the catalog of a database, if the user may connect to it.
func (e *Engine) admit(r *txn.Reader, user *auth.User, database string) (*catalog.Catalog, error) {
	if user.NoLogin {
		return nil, sqlerr.New(sqlerr.InvalidAuthorizationSpecification, `role "%s" is not permitted to log in`, user.Name)
	}
	db, err := e.catalogs.Database(r, database)
	if err != nil {
		return nil, err
	}
	if db.Closed {
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `database "%s" is not currently accepting connections`, db.Name)
	}
	c := e.catalogs.Open(db)
	err = c.Use(r)
	if err == nil && !c.Access.Allows(user.ID, db, "CONNECT") {
		err = sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied for database "%s"`, db.Name).
			WithDetail("User does not have CONNECT privilege.")
	}
	return c, err
}

// register counts s against the limits on connections.
func (e *Engine) register(s *Session, user *auth.User) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.sessions) >= e.options.MaxConnections {
		return sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already")
	}
	db := s.catalog.Database
	switch {
	case user.Superuser():
	case e.reached(user.ConnectionLimit, func(other *Session) bool { return other.login == user.ID }):
		return sqlerr.New(sqlerr.TooManyConnections, `too many connections for role "%s"`, user.Name)
	case e.reached(db.ConnectionLimit, func(other *Session) bool { return other.activity.DatabaseID == db.ID }):
		return sqlerr.New(sqlerr.TooManyConnections, `too many connections for database "%s"`, db.Name)
	}
	if e.sessions[s.activity.PID] != nil {
		return sqlerr.New(sqlerr.TooManyConnections, "the process id is still in use; connect again")
	}
	e.metrics.connects.Inc()
	e.sessions[s.activity.PID] = s
	return nil
}

// reached reports whether as many sessions match as a limit allows. It is called with e.mu held.
func (e *Engine) reached(limit *int, match func(*Session) bool) bool {
	if limit == nil {
		return false
	}
	count := 0
	for _, s := range e.sessions {
		if match(s) {
			count++
		}
	}
	return count >= *limit
}

func (e *Engine) unregister(s *Session) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.sessions, s.activity.PID)
}
