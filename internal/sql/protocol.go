package sql

import (
	"fmt"
	"slices"
	"time"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Query runs the statements of a simple query. Those outside a transaction
// block share one transaction.
func (s *Session) Query(text string) error {
	defer s.observe(text)
	return s.serve(text, func() error {
		s.CloseStatement("")
		s.ClosePortal("")
		if err := types.CheckText(text); err != nil {
			return err
		}
		if !s.tx.failed && s.planner.fingerprint(text) {
			return s.runSimple(nil, text, true)
		}
		var parsed *memory.Shared
		var statements []syntax.Parsed
		defer func() { parsed.Release() }()
		err := s.underTimeout(func() (err error) {
			parsed, err = s.reserveText(text)
			if err == nil {
				statements, err = syntax.ParseIn(s.task, text)
			}
			return err
		})
		if err != nil {
			return err
		}
		if len(statements) == 0 {
			s.client.Empty()
			return s.tx.commitImplicit()
		}
		for i, statement := range statements {
			if i > 0 { // As in PostgreSQL, the first statement's time includes the parsing of all.
				s.timedFrom = time.Now()
			}
			s.tx.begin()
			s.tx.compound = s.tx.compound || len(statements) > 1
			last := i == len(statements)-1
			if err := s.runSimple(&Prepared{tree: statement.Statement, memory: parsed}, "", last); err != nil {
				return err
			}
		}
		return nil
	})
}

// runSimple runs one statement of a simple query, or if that is nil, the text whose fingerprint the
// planner has just taken. It uses the unnamed portal, and closes it afterwards.
func (s *Session) runSimple(prepared *Prepared, text string, last bool) error {
	p := s.portals.resetUnnamed()
	p.prepared = prepared
	p.text = text
	p.simple = true
	err := p.run(0, last)
	s.portals.close(p)
	return err
}

// Parse prepares a statement. A parameter's type is inferred if its OID is 0 or missing.
func (s *Session) Parse(name, text string, paramTypes []types.OID) error {
	return s.serve(text, func() error {
		if name == "" {
			s.CloseStatement("")
		}
		if err := types.CheckText(text); err != nil {
			return err
		}
		parsed, err := s.reserveText(text)
		if err != nil {
			return err
		}
		defer parsed.Release()
		statements, err := syntax.ParseIn(s.task, text)
		prepared := &Prepared{text: text, Params: make([]*types.Type, len(paramTypes)), memory: parsed}
		switch {
		case err != nil:
			return err
		case len(statements) > 1:
			return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
		case len(statements) == 1:
			prepared.tree = statements[0].Statement
			if err := s.tx.checkRunnable(prepared.tree); err != nil {
				return err
			}
		}
		if err := parsed.Grow(s.ctx, len(name)+len(paramTypes)*types.ValueBytes); err != nil {
			return err
		}
		defer s.tx.distrustCatalog()()
		for i, oid := range paramTypes {
			prepared.Params[i], err = s.planner.typeByOID(oid)
			if err != nil {
				return err
			}
		}
		return s.underTimeout(func() error { return s.base.prepareAs(name, prepared) })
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
func (s *Session) Bind(portalName string, prepared *Prepared, b *Binding) error {
	return s.serve(prepared.text, func() error {
		if err := b.check(prepared); err != nil {
			return err
		}
		if err := s.tx.checkRunnable(prepared.tree); err != nil {
			return err
		}
		s.tx.begin()
		defer s.tx.distrustCatalog()()
		// An enum may have gained a label since the statement was prepared.
		if slices.ContainsFunc(prepared.Params, func(t *types.Type) bool { return t.Schema != "" }) {
			if _, err := s.base.plan(prepared); err != nil {
				return err
			}
		}
		p, err := s.portals.create(portalName)
		if err != nil {
			return err
		}
		if err := s.fillPortal(p, prepared, b); err != nil {
			// PostgreSQL leaves the portal behind in the failed block, without columns. It also has no
			// statement, unless the error came after planning, as these two do.
			p.progress = progress{started: true, failed: true}
			if code := sqlerr.CodeOf(err); code != sqlerr.ReadOnlySQLTransaction && code != sqlerr.InsufficientPrivilege {
				p.prepared = new(Prepared)
			}
			return err
		}
		if len(b.ResultFormats) > 1 && prepared.Columns != nil && len(b.ResultFormats) != len(prepared.Columns) {
			return sqlerr.New(sqlerr.ProtocolViolation, "bind message has %d result formats but query has %d columns", len(b.ResultFormats), len(prepared.Columns))
		}
		return nil
	})
}

// fillPortal gives a new portal its statement and parameters, and starts it if it is a query.
func (s *Session) fillPortal(p *portal, prepared *Prepared, b *Binding) error {
	p.use(prepared)
	p.formats = append(p.formats, b.ResultFormats...)
	if err := p.pay(); err != nil {
		return err
	}
	for i, raw := range b.Params {
		v, err := decodeValue(&s.env, prepared.Params[i], raw, b.ParamFormats.Binary(i))
		if err != nil {
			refusal := s.engine.clientError(s.ctx, err)
			refusal.Where = fmt.Sprintf("parameter $%d", i+1)
			refusal.Position = 0
			return refusal
		}
		p.params = append(p.params, v)
		if err := s.keep(&p.memory, v); err != nil {
			return err
		}
	}
	if !prepared.isQuery() {
		return nil
	}
	return p.startAtBind(b.ExecuteFollows)
}

func (b *Binding) check(prepared *Prepared) error {
	switch {
	case len(b.Params) != len(prepared.Params):
		return sqlerr.New(sqlerr.ProtocolViolation, "bind message supplies %d parameters, but prepared statement requires %d", len(b.Params), len(prepared.Params))
	case len(b.ParamFormats) > 1 && len(b.ParamFormats) != len(b.Params):
		return sqlerr.New(sqlerr.ProtocolViolation, "bind message has %d parameter formats but %d parameters", len(b.ParamFormats), len(b.Params))
	}
	return nil
}

// decodeValue reads a value that the client has sent. It is NULL if raw is nil.
func decodeValue(env types.Env, t *types.Type, raw []byte, binary bool) (types.Value, error) {
	switch {
	case raw == nil:
		return t.Constrain(env, types.Null)
	case binary:
		return t.ParseBinary(env, raw)
	}
	return t.ParseBytes(env, raw)
}

// DescribePortal returns the columns of a portal, or nil if it returns no rows.
func (s *Session) DescribePortal(name string) ([]Column, Formats, error) {
	p, err := s.portals.find(name, "portal")
	if err != nil {
		return nil, nil, err
	}
	return p.columns(), p.formats, s.checkDescribable(p.columns())
}

// DescribeStatement returns a prepared statement, to be described.
func (s *Session) DescribeStatement(name string) (*Prepared, error) {
	prepared, err := s.prepared.find(name)
	if err != nil {
		return nil, err
	}
	return prepared, s.checkDescribable(prepared.Columns)
}

// checkDescribable refuses to describe rows in a transaction block that has failed.
func (s *Session) checkDescribable(columns []Column) error {
	if columns == nil {
		return nil
	}
	return s.tx.checkRunnable(nil)
}

// Execute runs a portal until it has sent maxRows rows, or to its end if that is
// 0. If a Sync is known to come next, it is done before the result is sent,
// which lets a lone statement that meets a conflict be run again.
func (s *Session) Execute(name string, maxRows int64, thenSync bool) error {
	p, err := s.portals.find(name, "portal")
	if err != nil {
		return err
	}
	defer s.observe(p.prepared.text)
	return s.serve(p.prepared.text, func() error {
		if p.prepared.tree == nil {
			s.client.Empty()
			return nil
		}
		if p.earlyStart != nil {
			s.startedAt = p.earlyStart.since
		}
		// A Sync that comes during COPY FROM does not count, and the pipeline goes on.
		stmt, isCopy := p.prepared.tree.(*syntax.Copy)
		return p.run(maxRows, thenSync && (!isCopy || !stmt.From))
	})
}

// Sync commits what has been done outside a transaction block.
func (s *Session) Sync() error {
	if !s.tx.isOpen() || s.tx.explicit {
		return nil
	}
	return s.serve("", s.tx.commitImplicit)
}

// Prepared returns the prepared statement of that name. It does not keep the name.
func (s *Session) Prepared(name string) (*Prepared, error) { return s.prepared.find(name) }

// CloseStatement forgets a prepared statement, if there is one of that name.
func (s *Session) CloseStatement(name string) { s.prepared.close(name) }

// ClosePortal closes a portal, if there is one of that name.
func (s *Session) ClosePortal(name string) {
	p := &s.portals.unnamed
	if name != "" {
		p = s.portals.named[name]
	}
	if p != nil {
		s.portals.close(p)
	}
}
