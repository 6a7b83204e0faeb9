package sql

import (
	"context"
	"time"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/native"
	"github.com/quoratedb/quorate/internal/sql/pgcatalog"
	"github.com/quoratedb/quorate/internal/sql/routine"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

func init() {
	builtin.Define("pg_postmaster_start_time() timestamptz", func(env builtin.Env, _ *builtin.Call, _ []types.Value) (types.Value, error) {
		return instant(sessionOf(env).engine.started), nil
	}, builtin.Stable)
	builtin.Define("current_query() text", func(env builtin.Env, _ *builtin.Call, _ []types.Value) (types.Value, error) {
		return types.NewText(sessionOf(env).activity.Query), nil
	}, builtin.Volatile)
}

// functionEnv is the builtin.Env of a session's statements: what any function may read.
type functionEnv struct{ session *Session }

func (e *functionEnv) Context() context.Context           { return e.session.ctx }
func (e *functionEnv) Task() *cpu.Task                    { return e.session.task }
func (e *functionEnv) Location() *time.Location           { return e.session.settings.current.location }
func (e *functionEnv) Setting(name string) (string, bool) { return e.session.settings.get(name) }
func (e *functionEnv) StatementTime() time.Time           { return e.session.startedAt }
func (e *functionEnv) TransactionTime() time.Time         { return e.session.tx.startedAt }
func (e *functionEnv) User() string {
	return e.session.catalog.Access.RoleName(e.session.catalog.Access.User)
}
func (e *functionEnv) Memory() *memory.Account     { return e.session.memory }
func (e *functionEnv) Database() string            { return e.session.catalog.Database.Name }
func (e *functionEnv) BackendPID() int32           { return e.session.BackendPID() }
func (e *functionEnv) Notice(notice *sqlerr.Error) { e.session.notice(notice) }
func (e *functionEnv) Session() builtin.Session    { return sessionEnv{e} }

func (e *functionEnv) SearchPath(implicit bool) (names []string) {
	list := e.session.catalog.Names.Path
	if implicit {
		list = e.session.catalog.Names.FullPath
	}
	for _, schema := range must(list()) {
		names = append(names, schema.Name)
	}
	return names
}

func (e *functionEnv) LookupObject(reg *types.Type, name string) (types.OID, error) {
	if err := e.session.tx.needCatalog(); err != nil {
		return 0, err
	}
	return pgcatalog.LookupObject(e.session.catalog, reg, name)
}

func (e *functionEnv) ObjectName(reg *types.Type, oid types.OID) (string, bool) {
	if e.session.tx.needCatalog() != nil {
		return "", false
	}
	return pgcatalog.ObjectName(e.session.catalog, reg, oid)
}

func (e *functionEnv) CheckDomain(domain *types.Type, v types.Value) error {
	s := e.session
	if err := s.tx.needCatalog(); err != nil {
		return err
	}
	return s.domains.Check(s.ctx, domain, v)
}

// must is for the methods of builtin.Env that cannot report a failure of the store. Session.serve turns
// the panic into the statement's error.
func must[T any](v T, err error) T {
	if err != nil {
		panic(sqlerr.New(sqlerr.IOError, "could not read the catalog: %v", err))
	}
	return v
}

// sessionEnv is the builtin.Session of a session's statements: what the few functions get that change
// the session, or use its transaction.
type sessionEnv struct{ *functionEnv }

var (
	_ native.Session    = sessionEnv{}
	_ pgcatalog.Session = sessionEnv{}
	_ routine.Caller    = sessionEnv{}
)

// sessionOf returns the session that has called a function.
func sessionOf(env builtin.Env) *Session { return env.Session().(sessionEnv).session }

func (e sessionEnv) Catalog() *catalog.Catalog { return e.session.catalog }
func (e sessionEnv) Txn() *txn.Txn             { return e.session.tx.txn }
func (e sessionEnv) Member() *replica.Replica  { return e.session.engine.member }
func (e sessionEnv) Tables() *table.Session    { return &e.session.tables }
func (e sessionEnv) Routines() *routine.Runner { return e.session.routines }
func (e sessionEnv) Random() *builtin.Random   { return &e.session.random }

func (e sessionEnv) SetSetting(name, value string, local bool) (string, error) {
	return e.session.settings.assign(name, value, local)
}

func (e sessionEnv) NextVal(oid types.OID) (int64, error) {
	return e.session.sequences.advance(oid, "USAGE", "UPDATE")
}

func (e sessionEnv) SetVal(oid types.OID, value int64, called bool) error {
	return e.session.sequences.setVal(oid, value, called)
}

func (e sessionEnv) NextIdentity(oid types.OID) (int64, error) {
	return e.session.sequences.advance(oid)
}
func (e sessionEnv) CurrVal(oid types.OID) (int64, error) { return e.session.sequences.currVal(oid) }
func (e sessionEnv) LastVal() (int64, error)              { return e.session.sequences.lastVal() }

func (e sessionEnv) CursorPosition(name string) (types.Value, error) {
	return e.session.portals.currentRow(name)
}

func (e sessionEnv) WritableColumns(t *catalog.Table, command bind.Command) (slots []int, ok bool) {
	return bind.WritableColumns(&e.session.bindEnv, t, command)
}
