// Package routine runs what users write in SQL and PL/pgSQL: functions,
// procedures, triggers and DO blocks.
//
// A body is compiled to Go closures over a frame, which has a slot for each
// variable. The SQL in it, down to each expression, is run by the ordinary
// binder and executor: the frame's slots are its parameters, and it is bound
// when it is first reached, so that it can use a table that the routine has
// just made.
//
// Routines run inside their caller's transaction. Only a procedure or a DO block
// that the client has called outside a transaction block can end it.
package routine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/ddl"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
)

// maxDepth bounds how deeply routines may call one another.
const maxDepth = 500

// Host is a session that runs routines. The builtin.Env that functions are
// called with must be one.
type Host interface {
	Routines() *Runner
	// OpenCursor makes a cursor of rows and their positions, and returns its name, which it makes up if that is empty.
	// One that is held outlives the transaction.
	OpenCursor(name string, held bool, columns []types.Field, rows [][]types.Value, positions []types.Value) (string, error)
	// FetchCursor runs FETCH or MOVE, and returns how many rows it came to, and the last of them.
	FetchCursor(fetch *syntax.Fetch) (count int64, row types.Value, err error)
	CloseCursor(name string) error
	// EndTransaction commits or rolls back, and begins another.
	EndTransaction(commit, chain bool) error
	// RunCommand runs SET, RESET, LISTEN or UNLISTEN.
	RunCommand(syntax.Statement) error
}

// Runner runs the routines of one session. It is the session's bind.Routines
// and table.TriggerRunner.
type Runner struct {
	env   func() *ddl.Env
	exec  *exec.Env // env().Exec, which never changes
	depth int
	// barred is the running function that may not query the present, if any: see BesidePast.
	barred barredCall
	bodies map[bodyKey]*body
	// version is that of the catalog that the bodies were compiled in.
	version catalog.Version
}

// A body is compiled for each trigger that calls it, and each trigger's
// condition is a body too.
type bodyKey struct{ routine, trigger catalog.ID }

// New returns a runner that works in a session's environment, as it is at the time.
func New(exec *exec.Env, env func() *ddl.Env) *Runner { return &Runner{exec: exec, env: env} }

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
	commits   bool         // whether it has COMMIT or ROLLBACK
	pin       *catalog.Pin // set if its names were resolved when it was stored
	run       step
}

// A step is a compiled statement. It leaves a loop or the routine by returning a jump.
type step func(f *frame) error

func (r *Runner) body(key bodyKey, compile func() (*body, error)) (b *body, err error) {
	if v := r.catalog().Version(); r.bodies == nil || v != r.version {
		r.bodies, r.version = make(map[bodyKey]*body), v
	}
	if b = r.bodies[key]; b == nil {
		if b, err = compile(); err == nil {
			r.bodies[key] = b
		}
	}
	return b, err
}

// newScope declares the parameters of a routine, in a body that has no statements yet.
func (r *Runner) newScope(f *catalog.Function, trigger *firing) (*scope, error) {
	b := &body{function: f, pin: f.Pin()}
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

func (r *Runner) compile(f *catalog.Function, trigger *firing) (*body, error) {
	s, err := r.newScope(f, trigger)
	if err != nil {
		return nil, err
	}
	b := s.body
	if f.Language == "sql" {
		b.run, err = compileSQL(s, f.Body)
	} else {
		b.run, err = compilePLpgSQL(r, s, f.Body)
	}
	return b, unplaced(err)
}

// unplaced takes from an error its position, which is not in the client's text.
func unplaced(err error) error {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		e.Position = 0
	}
	return err
}

// Check refuses a routine whose body is not valid.
func (r *Runner) Check(_ context.Context, f *catalog.Function) error {
	trigger := f.Returns == catalog.ID(types.Trigger.OID)
	if trigger && f.Language == "sql" {
		return sqlerr.New(sqlerr.InvalidFunctionDefinition, "SQL functions cannot return type trigger")
	}
	if setting, _ := r.session().Setting("check_function_bodies"); setting == "off" {
		return nil
	}
	_, err := r.compile(f, terse.If(trigger, &firing{rowType: types.Record}, nil))
	return err
}

// Bind binds a statement as a part of f's body, for the sake of env's Resolution. If rowType is
// not nil, the statement also has a trigger's NEW and OLD of that type.
func (r *Runner) Bind(env *bind.Env, f *catalog.Function, rowType *types.Type, tree syntax.Statement) error {
	var trigger *firing
	if rowType != nil {
		trigger = &firing{rowType: rowType}
	}
	s, err := r.newScope(f, trigger)
	if err != nil {
		return err
	}
	params := make([]*types.Type, len(s.body.variables))
	for slot, v := range s.body.variables {
		params[slot] = v.typ
	}
	inBody := *env
	inBody.Variables = s
	_, err = bind.Statement(&inBody, newStatement(tree, s).tree, params)
	return unplaced(err)
}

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
	return r.run(r.newFrame(ctx, b, types.Void))
}

// run runs a frame's body to its end.
func (r *Runner) run(f *frame) error {
	function := f.body.function
	if r.depth++; r.depth > maxDepth {
		r.depth--
		return sqlerr.New(sqlerr.StatementTooComplex, "stack depth limit exceeded").
			WithDetail("Routines may call one another at most %d deep.", maxDepth)
	}
	defer func() { r.depth-- }()
	defer r.catalog().Pin(nil)() // The caller may be a stored definition.
	if function.SecurityDefiner {
		defer r.catalog().As(function.Owner)()
	}
	err := r.withSettings(function.Settings, func() error {
		if !f.volatile() {
			return f.body.run(f)
		}
		return r.tables().Nested(f.ctx, func() error { return f.body.run(f) })
	})
	if errors.Is(err, errReturn) {
		return nil
	}
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && e.Where == "" {
		e.Where = f.body.context()
	}
	return unplaced(err)
}

func (b *body) context() string {
	return fmt.Sprintf(`%s function "%s"`, terse.If(b.function.Language == "sql", "SQL", "PL/pgSQL"), b.function.Name)
}

// settingText returns a setting's values as one text.
func settingText(name string, values []string) string {
	if name == "search_path" {
		values = slices.Clone(values)
		for i, schema := range values {
			values[i] = syntax.QuoteIdent(schema)
		}
	}
	return strings.Join(values, ", ")
}

func (r *Runner) withSettings(settings []catalog.Setting, run func() error) error {
	if len(settings) == 0 {
		return run()
	}
	s := settings[0]
	old, _ := r.session().Setting(s.Name)
	if _, err := r.session().SetSetting(s.Name, settingText(s.Name, s.Values), true); err != nil {
		return err
	}
	err := r.withSettings(settings[1:], run)
	_, restoring := r.session().SetSetting(s.Name, old, true)
	return cmp.Or(err, restoring)
}
