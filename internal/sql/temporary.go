package sql

import (
	"context"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/ddl"
)

// dropTemporary drops the session's temporary schema, in the open transaction.
func (s *Session) dropTemporary() error { return s.dropSchema(s.catalog.TempSchema) }

func (s *Session) dropSchema(id catalog.ID) error {
	if id == 0 {
		return nil
	}
	if err := s.takeSnapshot(); err != nil {
		return err
	}
	return ddl.DropTemporary(s.ctx, s.ddlEnv(), id)
}

// cleanUp drops a temporary schema in a transaction of its own, which no client waits to hear of.
// If that fails, the schema is left to a later session.
func (s *Session) cleanUp(id catalog.ID) {
	var cancel context.CancelFunc
	s.ctx, cancel = context.WithTimeout(context.WithoutCancel(s.life), cleanupTimeout)
	defer cancel()
	err := s.engine.Contain(func() error { return s.dropSchema(id) })
	if err == nil {
		err = s.engine.Contain(s.commit)
	}
	s.rollback()
	if err != nil {
		s.engine.options.Logger.Warn("could not drop a session's temporary tables", "error", err)
	}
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
