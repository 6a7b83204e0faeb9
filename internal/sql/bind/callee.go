package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// ResolveFunction picks the scalar function that a name means for arguments of
// the given types, which it must take as they are.
func ResolveFunction(env *Env, name syntax.Name, args []*types.Type) (*builtin.Call, error) {
	call, err := newBinder(env).findFunction(name, args, builtin.CallOptions{})
	if err != nil {
		return nil, err
	}
	if slices.Equal(call.Func.Args, args) { // which, if polymorphic, stand for no types yet
		call.Args, call.Result = args, call.Func.Result
	}
	if call.Func.Aggregate != nil || call.Func.Set != nil || call.Func.Window != 0 || !slices.EqualFunc(call.Args, args, (*types.Type).Is) {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "function %s is not a plain function of exactly these types", name)
	}
	return call, nil
}
