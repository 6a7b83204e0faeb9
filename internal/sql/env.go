package sql

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/sequence"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// A Session is the environment of the functions that its statements call.
var _ builtin.Env = (*Session)(nil)

func init() {
	builtin.Define("pg_postmaster_start_time() timestamptz", func(env builtin.Env, _ *builtin.Call, _ []types.Value) (types.Value, error) {
		return instant(env.(*Session).engine.started), nil
	}, builtin.Stable)
	builtin.Define("current_query() text", func(env builtin.Env, _ *builtin.Call, _ []types.Value) (types.Value, error) {
		return types.NewText(env.(*Session).activity.Query), nil
	}, builtin.Volatile)
}

// Catalog returns the catalog at the statement's snapshot.
func (s *Session) Catalog() *catalog.Catalog { return s.catalog }

// Txn returns the open transaction.
func (s *Session) Txn() *txn.Txn { return s.tx.txn }

// Member is the member that the session runs on.
func (s *Session) Member() *replica.Replica { return s.engine.member }

// Context ends when the statement is canceled.
func (s *Session) Context() context.Context { return s.ctx }

// Location returns the time zone.
func (s *Session) Location() *time.Location { return s.settings.current.location }

// StatementTime returns when the client's latest request arrived.
func (s *Session) StatementTime() time.Time { return s.startedAt }

// TransactionTime returns when the transaction began.
func (s *Session) TransactionTime() time.Time {
	return s.tx.startedAt
}

// User returns the current user.
func (s *Session) User() string { return s.catalog.RoleName(s.catalog.User) }

// Database returns the name of the session's database.
func (s *Session) Database() string { return s.catalog.Database.Name }

// BackendPID identifies the session in the cluster.
func (s *Session) BackendPID() int32 { return s.activity.PID }

// Notice sends a notice, unless client_min_messages hides it.
func (s *Session) Notice(notice *sqlerr.Error) {
	switch level, _ := s.Setting("client_min_messages"); {
	case level == "error" && notice.Severity != sqlerr.SeverityInfo:
	case level == "warning" && notice.Severity == sqlerr.SeverityNotice:
	default:
		s.sendNotice(locate(notice, ""))
	}
}

// SearchPath lists the schemas on the path that exist.
func (s *Session) SearchPath(implicit bool) (names []string) {
	list := s.catalog.Path
	if implicit {
		list = s.catalog.FullPath
	}
	for _, schema := range must(list()) {
		names = append(names, schema.Name)
	}
	return names
}

// must is for the methods of builtin.Env that cannot report a failure of the
// store. guard turns the panic into the statement's error.
func must[T any](v T, err error) T {
	if err != nil {
		panic(sqlerr.New(sqlerr.IOError, "could not read the catalog: %v", err))
	}
	return v
}

// sequenceValues is what currval and lastval return.
type sequenceValues struct {
	current map[types.OID]int64
	last    types.OID
}

func (v *sequenceValues) note(sequence types.OID, value int64) {
	if v.current == nil {
		v.current = map[types.OID]int64{}
	}
	v.current[sequence] = value
}

// sequence finds a sequence. If writer names a function, that is about to change it.
// Any one of the privileges is enough, if there are any.
func (s *Session) sequence(oid types.OID, writer string, privileges ...string) (*catalog.Table, error) {
	t, err := s.catalog.TableByID(catalog.ID(oid))
	if t == nil && err == nil { // DDL calls nextval on sequences that it has just made
		latest := s.catalog.Fork()
		if err = latest.Use(s.tx.txn.Latest()); err == nil {
			t, err = latest.TableByID(catalog.ID(oid))
		}
	}
	switch {
	case err != nil:
		return nil, err
	case t == nil:
		return nil, sqlerr.New(sqlerr.UndefinedTable, "relation with OID %d does not exist", oid)
	case t.Sequence == nil:
		return nil, sqlerr.New(sqlerr.WrongObjectType, `"%s" is not a sequence`, t.Name)
	case privileges != nil && !slices.ContainsFunc(privileges, func(p string) bool { return s.catalog.CheckColumns(s.catalog.User, t, p, nil) == nil }):
		return nil, catalog.Denied(t)
	case writer != "" && !t.Temporary:
		return t, s.checkWritable(writer)
	}
	return t, nil
}

// NextVal advances a sequence.
func (s *Session) NextVal(oid types.OID) (int64, error) { return s.advance(oid, "USAGE", "UPDATE") }

// NextIdentity advances the sequence of an identity column.
func (s *Session) NextIdentity(oid types.OID) (int64, error) { return s.advance(oid) }

func (s *Session) advance(oid types.OID, privileges ...string) (int64, error) {
	t, err := s.sequence(oid, "nextval()", privileges...)
	if err != nil {
		return 0, err
	}
	counter := t.Sequence.Counter
	n, err := s.engine.manager.Sequences().Next(s.ctx, counter, 1)
	switch {
	case err == nil:
		s.sequences.note(oid, n)
		s.sequences.last = oid
	case errors.Is(err, sequence.ErrExhausted) && counter.Increment > 0:
		err = sqlerr.New(sqlerr.SequenceGeneratorLimitExceeded, `nextval: reached maximum value of sequence "%s" (%d)`, t.Name, counter.Max)
	case errors.Is(err, sequence.ErrExhausted):
		err = sqlerr.New(sqlerr.SequenceGeneratorLimitExceeded, `nextval: reached minimum value of sequence "%s" (%d)`, t.Name, counter.Min)
	}
	return n, err
}

// CurrVal returns the value that a sequence last gave this session.
func (s *Session) CurrVal(oid types.OID) (int64, error) {
	t, err := s.sequence(oid, "", "SELECT", "USAGE")
	n, ok := s.sequences.current[oid]
	if err == nil && !ok {
		err = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `currval of sequence "%s" is not yet defined in this session`, t.Name)
	}
	return n, err
}

// LastVal returns the value that any sequence last gave this session.
func (s *Session) LastVal() (int64, error) {
	if s.sequences.last == 0 {
		return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
	}
	return s.CurrVal(s.sequences.last)
}

// SetVal moves a sequence.
func (s *Session) SetVal(oid types.OID, value int64, called bool) error {
	t, err := s.sequence(oid, "setval()", "UPDATE")
	if err != nil {
		return err
	}
	counter := t.Sequence.Counter
	if value < counter.Min || value > counter.Max {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, `setval: value %d is out of bounds for sequence "%s" (%d..%d)`, value, t.Name, counter.Min, counter.Max)
	}
	if err = s.engine.manager.Sequences().Set(s.ctx, counter, value, called); err == nil && called {
		s.sequences.note(oid, value)
	}
	return err
}

// Random returns the source of random().
func (s *Session) Random() *builtin.Random { return &s.random }
