// Package routine runs what users write in SQL and PL/pgSQL: functions, procedures, triggers and DO
// blocks.
//
// A body is compiled to Go closures over a frame, which has a slot for each variable. This package has
// the control flow and the variables, and nothing else. It hands the SQL in a body, down to each
// expression, to its [Host], the session, which runs it as it runs a client's. The frame's slots are the
// parameters of that SQL. It is bound when it is first reached, so that it can use a table that the
// routine has just made.
//
// Routines run inside their caller's transaction. Only a procedure or a DO block can end it, and only if
// all that lies between it and the client is other procedures and DO blocks.
package routine

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Runner runs the routines of one session. It is the session's bind.Routines and table.TriggerRunner.
type Runner struct {
	host   Host
	names  *bind.Env
	exec   *exec.Env
	bodies map[bodyKey]*body
	// version is that of the catalog that the bodies were compiled in.
	version catalog.Version
}

// A body is compiled for each trigger that calls it.
type bodyKey struct{ routine, trigger catalog.ID }

// New returns the runner of a session.
func New(host Host, names *bind.Env, env *exec.Env) *Runner {
	return &Runner{host: host, names: names, exec: env}
}

func (r *Runner) catalog() *catalog.Catalog { return r.exec.Catalog }
func (r *Runner) session() builtin.Env      { return r.exec.Values }
func (r *Runner) tables() *table.Session    { return r.exec.Tables }

// body is a compiled routine.
type body struct {
	function  *catalog.Function
	variables []*variable // by slot
	inputs    []*variable
	outputs   []*variable
	tables    map[string]*variable // a trigger's transition tables
	conflicts conflictRule
	mayCommit bool // whether it has COMMIT, ROLLBACK, CALL or DO
	run       step
	memory    *memory.Shared // with the plans of its statements
	// resultVariable is $0, which a function in PL/pgSQL has if its result is polymorphic.
	resultVariable *variable
}

// A step is a compiled statement. It leaves a loop or the routine by returning a jump.
type step func(f *frame) error

func (r *Runner) body(key bodyKey, compile func() (*body, error)) (b *body, err error) {
	if v := r.catalog().Version(); r.bodies == nil || v != r.version {
		r.forgetBodies()
		r.version = v
	}
	b = r.bodies[key]
	if b == nil {
		if r.bodiesBytes() > maxBodiesBytes {
			r.forgetBodies()
		}
		b, err = compile()
		if err == nil {
			r.bodies[key] = b
		}
	}
	return b, err
}

// newScope declares the parameters of a routine, in a body that has no statements yet.
func (r *Runner) newScope(f *catalog.Function, trigger *firing) (*scope, error) {
	b := &body{function: f}
	s := &scope{body: b, label: f.Name}
	for _, p := range f.Params {
		if f.Language == "sql" && !p.Mode.IsInput() {
			continue
		}
		t, err := r.catalog().StoredType(p.TypeID, types.NoMod)
		if err != nil {
			return nil, err
		}
		v := s.declare(p.Name, t)
		s.alias("$"+strconv.Itoa(v.slot+1), v)
		if p.Mode.IsInput() {
			b.inputs = append(b.inputs, v)
		}
		if p.Mode.IsOutput() && f.Language != "sql" {
			b.outputs = append(b.outputs, v)
		}
	}
	if trigger != nil {
		trigger.declare(s)
	}
	return s, nil
}

// compile returns a body whose memory the caller must release.
func (r *Runner) compile(f *catalog.Function, trigger *firing) (*body, error) {
	s, err := r.newScope(f, trigger)
	if err != nil {
		return nil, err
	}
	b := s.body
	b.memory, err = r.reserveText(r.session().Context(), f.Body)
	if err != nil {
		return nil, err
	}
	if f.Language == "sql" {
		b.run, err = compileSQL(s, f)
	} else {
		b.run, err = compilePLpgSQL(r, s, f.Body)
	}
	if err != nil {
		b.memory.Release()
		return nil, unplaced(err)
	}
	return b, nil
}

// unplaced takes from an error its position, which is not in the client's text.
func unplaced(err error) error {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		e.Position = 0
	}
	return err
}

// Parameters returns the names by which the statements in a routine's body refer to its parameters.
func (r *Runner) Parameters(f *catalog.Function) (bind.Variables, error) { return r.newScope(f, nil) }

// Do runs a DO block.
func (r *Runner) Do(ctx context.Context, s *syntax.Do) error {
	if s.Language != "plpgsql" {
		return sqlerr.Unsupported(`a DO block in the language "%s"`, s.Language)
	}
	f := &catalog.Function{
		Object: catalog.Object{Name: "inline_code_block"}, Procedure: true,
		Returns: catalog.ID(types.Void.OID), Language: s.Language, Body: s.Body, Volatility: "volatile",
	}
	b, err := r.compile(f, nil)
	if err != nil {
		return err
	}
	defer b.memory.Release()
	return r.run(r.newFrame(ctx, b, types.Void))
}

// run runs a frame's body to its end. If it succeeds, the caller takes over the rows of the frame.
func (r *Runner) run(f *frame) error {
	succeeded := false
	f.body.memory.Retain()
	f.memory = r.exec.Memory.Reserve(aVariable)
	defer func() {
		f.body.memory.Release()
		f.memory.Free()
		if !succeeded {
			f.rows.Close()
		}
	}()
	if err := f.memory.Grow(f.ctx, len(f.values)*slotBytes); err != nil {
		return err
	}
	err := r.host.Call(f.body.function, func() error {
		if err := f.body.run(f); !errors.Is(err, errReturn) {
			return err
		}
		return nil
	})
	succeeded = err == nil
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && e.Where == "" {
		e.Where = f.body.context()
	}
	return unplaced(err)
}

// context names the routine in the CONTEXT of an error.
func (b *body) context() string {
	language := "PL/pgSQL"
	if b.function.Language == "sql" {
		language = "SQL"
	}
	return fmt.Sprintf(`%s function "%s"`, language, b.function.Name)
}
