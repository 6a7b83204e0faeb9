package sql

import (
	"context"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/ddl"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// dropTemporarySchema is a statement that only the session itself issues. It is DISCARD TEMP for the schema
// of any session that has ended.
type dropTemporarySchema struct {
	syntax.Discard
	id catalog.ID
}

// dropTemporarySchema does nothing if id is 0.
func (st *Statement) dropTemporarySchema(id catalog.ID) error {
	if id == 0 {
		return nil
	}
	if err := st.takeSnapshot(); err != nil {
		return err
	}
	return ddl.DropTemporary(st.session.ctx, st.ddlEnv(), id)
}

// dropInBackground drops a temporary schema. If that fails, the schema is left to a later session.
func (s *Session) dropInBackground(id catalog.ID) {
	if err := s.runInBackground(&dropTemporarySchema{id: id}); err != nil {
		s.engine.options.Logger.Warn("could not drop a session's temporary tables", "error", err)
	}
}

// runInBackground runs a statement that returns no rows in a transaction of its own. No client waits for
// it, so it goes on even if the session has been terminated.
func (s *Session) runInBackground(tree syntax.Statement) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.life), backgroundTimeout)
	defer cancel()
	return s.runAlone(ctx, tree)
}

// runAlone runs a statement that returns no rows, outside any request.
func (s *Session) runAlone(ctx context.Context, tree syntax.Statement) error {
	s.ctx = ctx
	defer s.tx.rollback()
	return s.engine.Contain(func() error {
		st := new(Statement)
		s.push(st)
		defer st.pop()
		s.tx.begin()
		if _, err := st.Execute(&Prepared{tree: tree}, nil, nil); err != nil {
			return err
		}
		return s.tx.commit()
	})
}

// abandonedSchemas lists the temporary schemas whose sessions are known to have ended: this
// member's, as after a crash, and those of members that the cluster no longer has.
func (e *Engine) abandonedSchemas(c *catalog.Catalog) (ids []catalog.ID, err error) {
	schemas, err := c.TemporarySchemas()
	cluster := e.member.Group.State().Cluster()
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, schema := range schemas {
		if _, member := cluster.Member(schema.Member); !member || schema.Member == e.member.Node.ID() && e.sessions[schema.PID] == nil {
			ids = append(ids, schema.ID)
		}
	}
	return ids, err
}
