package exec

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// maxVariants is how many plans a statement keeps, for unlike parameters.
const maxVariants = 4

// Program is a statement that is ready to run. Sessions may share it.
type Program struct {
	query   *bind.Query
	options plan.Options

	// variants are the plans, newest first. The list is replaced, and never changed. So planning takes
	// no lock, and no session waits for another's.
	variants atomic.Pointer[[]*variant]
}

// variant is one plan of a program, and the machines for it that are not running.
type variant struct {
	plan *plan.Plan
	idle *sync.Pool // of *Rows, which the collector takes once they go unused
}

// Prepare returns a program for a statement. It is planned when it first runs,
// and again whenever parameters or tables call for another plan.
func Prepare(q *bind.Query, options plan.Options) *Program {
	p := &Program{query: q, options: options}
	p.variants.Store(new([]*variant))
	return p
}

// Start begins a run, in a statement of the session's transaction. The error
// may be table.ErrStale. The caller must close the rows.
func (p *Program) Start(ctx context.Context, env *Env, params []types.Value) (*Rows, error) {
	p, err := p.authorizedForRun(env, params)
	if err != nil {
		return nil, err
	}
	size := env.Memory.Reserve(aPlan)
	defer size.Free()
	if err := p.reserve(ctx, env, &size); err != nil {
		return nil, err
	}
	r, err := p.take(ctx, env, plan.Arguments{Env: env.Values, Params: params})
	if err != nil {
		return nil, err
	}
	if err := p.reserveExtra(ctx, env, &size, r); err != nil {
		return nil, err
	}
	if err := r.start(ctx, env, params); err != nil {
		r.Close()
		return nil, err
	}
	r.size = env.Memory.Reserve(aPlan)
	r.size.TakeAll(&size)
	return r, nil
}

const aPlan = "the plan of a statement"

// reserve pays for a plan and its machine. If the statement has just been bound, the binder has begun to.
func (p *Program) reserve(ctx context.Context, env *Env, size *memory.Reservation) error {
	size.TakeAll(env.Working)
	return size.Resize(ctx, p.query.Bytes)
}

// reserveExtra pays for a plan and a machine that have turned out larger than the binder expected.
func (p *Program) reserveExtra(ctx context.Context, env *Env, size *memory.Reservation, r *Rows) error {
	if r.extraBytes == 0 {
		return nil
	}
	size.TakeAll(env.Working)
	return size.Resize(ctx, p.query.Bytes+r.extraBytes)
}

// Plan makes the plan that Start would use, for the sake of its errors. It leaves alone a program
// that the user may not run, which Start refuses.
func (p *Program) Plan(ctx context.Context, env *Env, params []types.Value) error {
	if p.query.Rebind != nil || p.query.Authorize(env.Catalog) != nil {
		return nil //nolint:nilerr // Start reports it.
	}
	if err := env.Values.Reserve(p.query.Bytes); err != nil {
		return err
	}
	_, err := p.variantFor(ctx, env, plan.Arguments{Env: env.Values, Params: params})
	return err
}

// authorizedForRun returns the program, or one for a single run if it has AS OF SYSTEM TIME. It refuses a
// user who may not run it.
func (p *Program) authorizedForRun(env *Env, params []types.Value) (*Program, error) {
	if p.query.Rebind != nil {
		q, err := p.query.Rebind(params)
		if err != nil {
			return nil, err
		}
		p = Prepare(q, p.options)
	}
	return p, p.query.Authorize(env.Catalog)
}

// Load runs a statement from [bind.Load], and returns how many rows it inserted.
func (p *Program) Load(ctx context.Context, env *Env, source RowSource) (int64, error) {
	r, err := p.Start(ctx, env, nil)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	r.feed = source
	_, err = r.Next(ctx)
	return r.Count(), err
}

// take returns an idle machine whose plan suits the arguments.
func (p *Program) take(ctx context.Context, env *Env, args plan.Arguments) (_ *Rows, err error) {
	defer sqlerr.Catch(&err)
	v, err := p.variantFor(ctx, env, args)
	if err != nil {
		return nil, err
	}
	if r, ok := v.idle.Get().(*Rows); ok {
		return r, nil
	}
	r := newCompiler(args.Env, v.plan, p.options).rows()
	r.variant = v
	return r, nil
}

func (p *Program) variantFor(ctx context.Context, env *Env, args plan.Arguments) (*variant, error) {
	known := *p.variants.Load()
	for _, v := range known {
		if v.plan.Suits(ctx, args) {
			return v, nil
		}
	}
	built, err := plan.Build(ctx, p.query, p.options, args)
	if err != nil {
		return nil, err
	}
	added := &variant{plan: built, idle: new(sync.Pool)}
	if !env.LargePlans.admit(built) {
		return added, nil
	}
	// If another session has added a plan meanwhile, that one is forgotten, and made again when it is needed.
	p.variants.Store(new(append([]*variant{added}, known[:min(len(known), maxVariants-1)]...)))
	return added, nil
}

// Rows is a run of a program. It can be left and resumed between rows.
type Rows struct {
	*machine
	variant *variant
	size    memory.Reservation // of the plan and the machine

	root    operator
	outputs layout
	row     []types.Value
	count   int64
	state   runState
	// returned holds the rows of a statement that writes, which does all its
	// work before it yields the first.
	returned *spool
	reader   cursor
}

type runState uint8

const (
	unopened runState = iota
	streaming
	replaying
	exhausted
)

func (c *compiler) rows() *Rows {
	columns := make([]bind.ColumnID, len(c.plan.Query.Outputs))
	for i, output := range c.plan.Query.Outputs {
		columns[i] = output.Column
	}
	r := &Rows{machine: c.machine, outputs: c.layout(columns), row: make([]types.Value, len(columns))}
	r.root = c.operator(c.plan.Root, bind.SetOf(columns...).With(c.plan.Query.Position))
	if c.plan.Query.Writes {
		r.returned = c.newSpool(r.outputs.types)
	}
	c.payer = nil // The machine may go on to serve other sessions.
	return r
}

func (r *Rows) start(ctx context.Context, env *Env, params []types.Value) (err error) {
	defer sqlerr.Catch(&err)
	r.runUnder(ctx)
	r.env = env
	r.snapshot = env.Tables.StartQuery()
	r.state = unopened
	r.count = 0
	r.readsAll = false
	r.held = false
	copy(r.params, params)
	r.dependOnHierarchies()
	for _, start := range r.starters {
		start()
	}
	return nil
}

// Open does all the work of a statement that writes, unless that has been done. Next does so too.
func (r *Rows) Open(ctx context.Context) (err error) {
	if r.state != unopened {
		return nil
	}
	defer sqlerr.Catch(&err)
	r.runUnder(ctx)
	r.state = exhausted
	defer r.task.Ascend(r.enterStack())
	r.root.Open()
	if r.plan.Query.Writes {
		r.write()
		r.state = replaying
	} else {
		r.state = streaming
	}
	return nil
}

// Writes reports whether the statement writes.
func (r *Rows) Writes() bool { return r.plan.Query.Writes }

// Next moves to the next row. After an error there are none.
func (r *Rows) Next(ctx context.Context) (more bool, err error) {
	if err := r.Open(ctx); err != nil {
		return false, err
	}
	defer sqlerr.Catch(&err)
	r.runUnder(ctx)
	if r.held {
		r.newEpoch()
	}
	state := r.state
	r.state = exhausted
	defer r.task.Ascend(r.enterStack())
	switch {
	case state == streaming && r.root.Next():
		r.outputs.save(r.row)
		r.count++
	case state == replaying && r.reader.more():
		copy(r.row, r.reader.next())
	default:
		return false, nil
	}
	r.state = state
	return true, nil
}

func (r *Rows) write() {
	for r.root.Next() {
		r.count++
		r.newEpoch()
		if r.plan.Query.ReturnsRows {
			r.outputs.save(r.row)
			r.returned.add(r.row)
		}
	}
	// As in PostgreSQL, the writes in WITH that nothing has read are done last to first.
	for _, finish := range slices.Backward(r.finishers) {
		finish()
	}
	check(r.env.Tables.FinishStatement(r.ctx))
	r.reader.open(r.returned)
}

// Row returns the current row, which is valid until the next call of Next.
func (r *Rows) Row() []types.Value { return r.row }

// Position returns the current value of the query's Position.
func (r *Rows) Position() types.Value { return r.registers[r.plan.Query.Position] }

// PositionType returns the type of Position, or nothing if the query has none.
func (r *Rows) PositionType() []*types.Type {
	if query := r.plan.Query; query.Position != 0 {
		return []*types.Type{query.Columns[query.Position].Type}
	}
	return nil
}

// Count returns the number of rows that were written, or else yielded so far.
func (r *Rows) Count() int64 { return r.count }

// ReadAll promises, before the first row, that all will be asked for.
func (r *Rows) ReadAll() { r.readsAll = true }

// Hold keeps the rows readable while later statements of the transaction run.
func (r *Rows) Hold() {
	if !r.held {
		r.held = true
		r.snapshot.Hold()
	}
}

// Close ends the run. It must be called exactly once, since r then serves another.
func (r *Rows) Close() {
	if r.held {
		defer r.snapshot.Release()
	}
	r.release()
	clear(r.row)
	r.reader.close()
	r.size.Free()
	r.size = memory.Reservation{}
	if !r.heavy {
		r.variant.idle.Put(r)
	}
}
