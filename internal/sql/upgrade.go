package sql

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/ddl"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// catalogVersion is the first protocol version whose members read today's descriptors.
const catalogVersion = 2

// upgrader brings the catalogs that an earlier release wrote to the current format. A member does
// that before its first session, so no session ever has to change or run a descriptor in an old one.
type upgrader struct {
	done atomic.Bool
	turn chan struct{} // a lock that a client can give up waiting for
}

// upgradeDatabase is a statement that only the upgrader issues.
type upgradeDatabase struct{ syntax.Discard }

// upgrade returns once all databases are in the current format. The member must have caught up.
func (e *Engine) upgrade(ctx context.Context, client Client) error {
	if e.upgrader.done.Load() {
		return nil
	}
	if err := e.checkNoOldMembers(); err != nil {
		return err
	}
	select {
	case e.upgrader.turn <- struct{}{}:
		defer func() { <-e.upgrader.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if e.upgrader.done.Load() {
		return nil
	}
	outdated, err := e.outdatedDatabases()
	if err != nil {
		return err
	}
	for _, db := range outdated {
		if err := e.upgradeDatabase(ctx, client, db); err != nil {
			e.options.Logger.Warn("could not upgrade a database", "database", db.Name, "error", err)
			return err
		}
	}
	e.upgrader.done.Store(true)
	return nil
}

// checkNoOldMembers refuses sessions while other members serve SQL from descriptors in the old
// format. The cluster's version would not tell: it is also low until all founding members have started.
func (e *Engine) checkNoOldMembers() error {
	var names []string
	for _, m := range e.member.Group.State().Cluster().Members {
		if m.ID != e.member.Node.ID() && m.Started() && m.Version < catalogVersion {
			names = append(names, m.Name)
		}
	}
	if names == nil {
		return nil
	}
	return sqlerr.New(sqlerr.CannotConnectNow, "this member serves SQL only once all members have been upgraded").
		WithDetail("These still have the earlier release: %s.", strings.Join(names, ", ")).
		WithHint("Connect to one of them for now, and upgrade or remove them.")
}

func (e *Engine) outdatedDatabases() ([]*catalog.Database, error) {
	t := e.manager.Begin()
	defer t.Rollback()
	return e.catalogs.Outdated(t.Latest())
}

func (e *Engine) upgradeDatabase(ctx context.Context, client Client, db *catalog.Database) error {
	started := time.Now()
	t := e.manager.Begin()
	defer t.Rollback()
	view := e.catalogs.Open(db)
	if err := view.Use(t.Latest()); err != nil {
		return err
	}
	// The database's own settings say how its users write dates, but must not get in the way.
	startup := Startup{Settings: map[string]string{
		"default_transaction_read_only": "off", "default_transaction_isolation": "read committed", "lock_timeout": "0", "role": "none",
	}}
	s, err := e.newSession(ctx, client, &auth.User{ID: catalog.Superuser, Name: auth.Postgres}, view, startup)
	if err != nil {
		return err
	}
	defer s.terminate(nil)
	defer s.memory.Close()
	if err := s.runAlone(s.life, &upgradeDatabase{}); err != nil {
		return err
	}
	e.options.Logger.Info("upgraded the format of a database", "database", db.Name, "took", time.Since(started))
	return nil
}

func (st *Statement) upgradeDatabase() error {
	if err := st.takeSnapshot(); err != nil {
		return err
	}
	s := st.session
	if err := ddl.Upgrade(s.ctx, st.ddlEnv()); err != nil {
		return err
	}
	broken, err := ddl.CheckDefinitions(&s.bindEnv)
	for _, b := range broken {
		s.engine.options.Logger.Warn("a definition has no meaning, and must be created again",
			"database", s.catalog.Database.Name, "object", b.Object, "part", b.Part, "error", b.Err)
	}
	return err
}
