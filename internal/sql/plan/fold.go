package plan

import (
	"slices"
	"time"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// maxFoldedGrowth is by how much a folded constant may be larger than those that it was computed from.
// So the memory of a plan follows the size of its statement.
const maxFoldedGrowth = 512

// foldConstants computes what does not depend on any row or parameter, and
// brings conditions into the form that the planner looks for.
func (p *planner) foldConstants(r bind.Rel) bind.Rel {
	p.descend()
	defer p.ascend()
	return r.Map(bind.Mapper{Input: p.foldConstants, Expr: folder{p.args.Env, p.task}.fold})
}

type folder struct {
	env  builtin.Env
	task *cpu.Task
}

func (f folder) fold(e *bind.Expr) *bind.Expr {
	if len(e.Args) == 0 && e.Kind != bind.Call {
		return e
	}
	f.task.Descend(exprStackBytes)
	defer f.task.Ascend(exprStackBytes)
	e = e.MapArgs(f.fold)
	switch e.Kind {
	case bind.And, bind.Or:
		return f.simplifyConnective(e)
	case bind.Not:
		return f.negate(e.Args[0])
	case bind.Case:
		return simplifyCase(e)
	case bind.Call:
		if call := e.Call.Func; call.Strict && call.Set == nil && slices.ContainsFunc(e.Args, isNull) {
			return bind.NewConst(e.Type, types.Null)
		}
	}
	env := &settingsWatch{Env: f.env}
	if v, ok := evaluate(e, env, builtin.Immutable, constantValue); ok && !env.read && v.Size() <= constantBytes(e.Args)+maxFoldedGrowth {
		return bind.NewConst(e.Type, v)
	}
	return e
}

func constantBytes(constants []*bind.Expr) (bytes int) {
	for _, c := range constants {
		bytes += c.Value.Size()
	}
	return bytes
}

// settingsWatch notices if a function reads a setting. Some that count as immutable do, as the text
// of a float follows extra_float_digits. Plans are shared, so their results cannot become constants.
type settingsWatch struct {
	builtin.Env
	read bool
}

func (w *settingsWatch) Setting(name string) (string, bool) {
	w.read = true
	return w.Env.Setting(name)
}

func (w *settingsWatch) Location() *time.Location {
	w.read = true
	return w.Env.Location()
}

func isNull(e *bind.Expr) bool { return e.Kind == bind.Const && e.Value.IsNull() }

// evaluate computes the simpler kinds of expression from the values of their
// arguments. One that fails is left to fail when, and if, it is run.
func evaluate(e *bind.Expr, env builtin.Env, limit builtin.Volatility, valueOf func(*bind.Expr) (types.Value, bool)) (types.Value, bool) {
	v, ok, err := tryEvaluate(e, env, limit, valueOf)
	return v, ok && err == nil
}

func tryEvaluate(e *bind.Expr, env builtin.Env, limit builtin.Volatility, valueOf func(*bind.Expr) (types.Value, bool)) (_ types.Value, tried bool, _ error) {
	switch {
	case runsUserCode(e):
		return types.Null, false, nil
	case e.Kind == bind.Call && e.Call.Func.Set == nil && e.Call.Func.Volatility <= limit:
	case e.Kind == bind.Cast && e.Cast.Volatility <= limit:
	case (e.Kind == bind.IsNull || e.Kind == bind.IsNotNull) && e.Args[0].Type.Base().Kind() != types.KindRow, e.Kind == bind.Not:
	case e.Kind == bind.MakeArray && len(e.Args) > 0 && !e.Args[0].Type.Base().IsArray():
	default:
		return types.Null, false, nil
	}
	var args []types.Value
	for _, arg := range e.Args {
		v, ok := valueOf(arg)
		if !ok {
			return types.Null, false, nil
		}
		args = append(args, v)
	}
	var v types.Value
	var err error
	switch {
	case e.Kind == bind.MakeArray:
		v = types.NewList(args)
	case e.Kind == bind.Call:
		v, err = e.Call.Eval(env, args)
	case e.Kind == bind.IsNull || e.Kind == bind.IsNotNull:
		v = types.NewBool(args[0].IsNull() == (e.Kind == bind.IsNull))
	case args[0].IsNull():
	case e.Kind == bind.Not:
		v = types.NewBool(!args[0].Bool())
	default:
		v, err = e.Cast.Convert(env, args[0])
	}
	return v, true, err
}

func constantValue(e *bind.Expr) (types.Value, bool) { return e.Value, e.Kind == bind.Const }

// runsUserCode reports whether e itself calls a user's function, or may check a domain. The planner
// must do neither, since that code could run the very statement that is being planned.
func runsUserCode(e *bind.Expr) bool {
	if e.Kind == bind.Cast {
		return e.Cast.ChecksNull || e.Cast.To.Base().HoldsDomain()
	}
	return e.Kind == bind.Call && (catalog.ID(e.Call.Func.OID) >= catalog.FirstUserID || e.Call.Result.HoldsDomain() || e.Call.Func.ChecksDomain)
}

func simplifyCase(e *bind.Expr) *bind.Expr {
	args := e.Args
	for len(args) > 1 && args[0].Kind == bind.Const {
		if args[0].Value.Bool() {
			return args[1].As(e.Type)
		}
		args = args[2:]
	}
	if len(args) == 1 {
		return args[0].As(e.Type)
	}
	return e.WithArgs(args...)
}
