package sql

import (
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Query runs the statements of a simple query. Those outside a transaction
// block share one transaction.
func (s *Session) Query(text string) error {
	defer s.observe(text)
	return s.guard(text, func() error {
		s.CloseStatement("")
		s.ClosePortal("")
		if err := types.CheckText(text); err != nil {
			return err
		}
		if !s.tx.failed && s.fingerprint(text) {
			return s.runSimple(nil, text, true)
		}
		statements, err := syntax.Parse(text)
		if err != nil {
			return err
		}
		if len(statements) == 0 {
			s.client.Empty()
			return s.finishImplicit()
		}
		for i, parsed := range statements {
			s.begin()
			s.tx.compound = s.tx.compound || len(statements) > 1
			last := i == len(statements)-1
			if err := s.runSimple(&Statement{tree: parsed.Statement}, "", last); err != nil {
				return err
			}
		}
		return nil
	})
}

// runSimple runs one statement of a simple query, or else a text that has a fingerprint. It takes
// the place of the unnamed portal, and leaves none.
func (s *Session) runSimple(st *Statement, text string, last bool) error {
	p := s.resetUnnamed()
	p.statement, p.text, p.describes = st, text, true
	err := s.run(p, 0, last)
	p.closeRows()
	p.bound = false
	return err
}

// Parse prepares a statement. A parameter's type is inferred if its OID is 0 or missing.
func (s *Session) Parse(name, text string, paramTypes []types.OID) error {
	return s.guard(text, func() error {
		if name == "" {
			s.CloseStatement("")
		}
		if err := types.CheckText(text); err != nil {
			return err
		}
		statements, err := syntax.Parse(text)
		st := &Statement{text: text, Params: make([]*types.Type, len(paramTypes))}
		switch {
		case err != nil:
			return err
		case len(statements) > 1:
			return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
		case len(statements) == 1:
			st.tree = statements[0].Statement
			if err := s.checkRunnable(st.tree); err != nil {
				return err
			}
		}
		defer s.renewCatalog()()
		for i, oid := range paramTypes {
			if st.Params[i], err = s.typeByOID(oid); err != nil {
				return err
			}
		}
		return s.addStatement(name, st)
	})
}

// Binding is the content of a Bind message. The session keeps none of its slices.
type Binding struct {
	Params        [][]byte // nil for NULL
	ParamFormats  Formats
	ResultFormats Formats
	// ExecuteFollows promises that nothing but a Describe comes before the portal's Execute, which
	// has already arrived.
	ExecuteFollows bool
}

// Bind makes a portal of a statement and its parameters.
func (s *Session) Bind(portalName string, st *Statement, b *Binding) error {
	return s.guard(st.text, func() error {
		if err := b.check(st); err != nil {
			return err
		}
		if err := s.checkRunnable(st.tree); err != nil {
			return err
		}
		s.begin()
		defer s.renewCatalog()()
		// An enum may have gained a label since the statement was prepared.
		if slices.ContainsFunc(st.Params, func(t *types.Type) bool { return t.Schema != "" }) {
			if _, err := s.currentPlan(st); err != nil {
				return err
			}
		}
		p, err := s.newPortal(portalName)
		if err != nil {
			return err
		}
		if err := s.fillPortal(p, st, b); err != nil {
			// In a failed block, PostgreSQL leaves a portal without columns. That is even empty,
			// unless it got as far as a plan.
			p.progress = progress{started: true, failed: true}
			if code := sqlerr.CodeOf(err); code != sqlerr.ReadOnlySQLTransaction && code != sqlerr.InsufficientPrivilege {
				p.statement = new(Statement)
			}
			return err
		}
		if len(b.ResultFormats) > 1 && st.Columns != nil && len(b.ResultFormats) != len(st.Columns) {
			return sqlerr.New(sqlerr.ProtocolViolation, "bind message has %d result formats but query has %d columns", len(b.ResultFormats), len(st.Columns))
		}
		return nil
	})
}

// fillPortal gives a new portal its statement and parameters, and starts it if it is a query.
func (s *Session) fillPortal(p *portal, st *Statement, b *Binding) error {
	p.statement, p.formats = st, append(p.formats, b.ResultFormats...)
	for i, raw := range b.Params {
		v, err := s.decodeParam(st.Params[i], raw, b.ParamFormats.Binary(i))
		if err != nil {
			refusal := s.engine.clientError(s.ctx, err)
			refusal.Where, refusal.Position = fmt.Sprintf("parameter $%d", i+1), 0
			return refusal
		}
		p.params = append(p.params, v)
	}
	if st.tree == nil || planned(st.tree) != st.tree {
		return nil
	}
	return s.startAtBind(p, b.ExecuteFollows)
}

func (b *Binding) check(st *Statement) error {
	switch {
	case len(b.Params) != len(st.Params):
		return sqlerr.New(sqlerr.ProtocolViolation, "bind message supplies %d parameters, but prepared statement requires %d", len(b.Params), len(st.Params))
	case len(b.ParamFormats) > 1 && len(b.ParamFormats) != len(b.Params):
		return sqlerr.New(sqlerr.ProtocolViolation, "bind message has %d parameter formats but %d parameters", len(b.ParamFormats), len(b.Params))
	}
	return nil
}

func (s *Session) decodeParam(t *types.Type, raw []byte, binary bool) (types.Value, error) {
	switch {
	case raw == nil:
		return t.Constrain(s, types.Null)
	case binary:
		return t.ParseBinary(s, raw)
	}
	return t.ParseBytes(s, raw)
}

// DescribePortal returns the columns of a portal, or nil if it returns no rows.
func (s *Session) DescribePortal(name string) ([]Column, Formats, error) {
	p, err := s.portal(name, "portal")
	if err != nil {
		return nil, nil, err
	}
	return p.columns(), p.formats, s.checkDescribable(p.columns())
}

// DescribeStatement returns a prepared statement, to be described.
func (s *Session) DescribeStatement(name string) (*Statement, error) {
	st, err := s.Statement(name)
	if err != nil {
		return nil, err
	}
	return st, s.checkDescribable(st.Columns)
}

// checkDescribable refuses to describe rows in a transaction block that has failed.
func (s *Session) checkDescribable(columns []Column) error {
	if columns == nil {
		return nil
	}
	return s.checkRunnable(nil)
}

// Execute runs a portal until it has sent maxRows rows, or to its end if that is
// 0. If a Sync is known to come next, it is done before the result is sent,
// which lets a lone statement that meets a conflict be run again.
func (s *Session) Execute(name string, maxRows int64, thenSync bool) error {
	p, err := s.portal(name, "portal")
	if err != nil {
		return err
	}
	defer s.observe(p.statement.text)
	return s.guard(p.statement.text, func() error {
		if p.statement.tree == nil {
			s.client.Empty()
			return nil
		}
		if p.headStart != nil {
			s.startedAt = p.headStart.since
		}
		// A Sync that comes during COPY FROM does not count, and the pipeline goes on.
		stmt, isCopy := p.statement.tree.(*syntax.Copy)
		return s.run(p, maxRows, thenSync && (!isCopy || !stmt.From))
	})
}

// Sync commits what has been done outside a transaction block.
func (s *Session) Sync() error {
	if s.tx.txn == nil || s.tx.explicit {
		return nil
	}
	return s.guard("", s.finishImplicit)
}

func (s *Session) finishImplicit() error {
	if s.tx.explicit {
		return nil
	}
	return s.commit()
}
