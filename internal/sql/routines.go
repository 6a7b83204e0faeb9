package sql

import (
	"time"

	"github.com/quoratedb/quorate/internal/sql/routine"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Routines returns what runs the session's functions and triggers.
func (s *Session) Routines() *routine.Runner { return s.routines }

// RunCommand runs a routine's statement that only changes the session.
func (s *Session) RunCommand(stmt syntax.Statement) error {
	_, err := s.command(stmt)
	return err
}

// EndTransaction runs a procedure's COMMIT or ROLLBACK.
func (s *Session) EndTransaction(commit, chain bool) error {
	ended := s.tx
	if ended.inBlock() {
		return sqlerr.New(sqlerr.InvalidTransactionTermination, "invalid transaction termination")
	}
	s.endedByRoutines++
	if !commit {
		s.rollback()
	} else if err := s.commit(); err != nil {
		return err
	}
	s.begin()
	if chain {
		s.tx.isolation, s.tx.readOnly = ended.isolation, ended.readOnly
	}
	s.tx.startedAt = time.Now()
	return s.takeSnapshot()
}

func (s *Session) do(stmt *syntax.Do) error {
	if err := s.takeSnapshot(); err != nil {
		return err
	}
	return s.routines.Do(s.ctx, stmt)
}

// bindCall binds a CALL, and settles its statement's parameters and columns.
func (s *Session) bindCall(stmt *syntax.CallProcedure, st *Statement) (*routine.Procedure, error) {
	if err := s.takeSnapshot(); err != nil {
		return nil, err
	}
	procedure, err := s.routines.BindCall(&s.bindEnv, stmt, st.Params)
	if err != nil {
		return nil, err
	}
	st.Params, st.Columns = procedure.Params, nil
	for _, output := range procedure.Outputs {
		st.Columns = append(st.Columns, Column{Name: output.Name, Type: output.Type})
	}
	return procedure, nil
}

func (s *Session) call(stmt *syntax.CallProcedure, p *portal) (result, error) {
	procedure, err := s.bindCall(stmt, p.statement)
	if err != nil {
		return result{}, err
	}
	done := result{tag: Tag{Command: "CALL"}, outputs: p.statement.Columns}
	row, err := s.routines.Call(s.ctx, procedure, p.params)
	if row != nil {
		done.rows = &storedRows{rows: [][]types.Value{row}}
	}
	return done, err
}
