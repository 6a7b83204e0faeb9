package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/definition"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// ResolveCallee picks the scalar function that a name means for arguments of the given types, which
// it must take as they are. It also returns the form in which the choice is stored: a call without arguments.
func ResolveCallee(env *Env, name syntax.Name, args []*types.Type) (_ syntax.Expr, _ *builtin.Call, err error) {
	defer sqlerr.Catch(&err)
	written := &syntax.Call{Name: name}
	call := sqlerr.Must(Callee(env, written, args))
	record := newRecorder(env.Catalog)
	record.call(written, call)
	return record.apply(written).(syntax.Expr), call, nil
}

// Callee binds what [ResolveCallee] has stored.
func Callee(env *Env, stored syntax.Expr, args []*types.Type) (*builtin.Call, error) {
	b := newBinder(env)
	if invalid, ok := stored.(*syntax.Invalid); ok {
		return nil, b.invalid(invalid).Err
	}
	call, err := b.findFunction(stored.(*syntax.Call), args)
	if err != nil {
		return nil, err
	}
	f := call.Func
	if slices.Equal(f.Args, args) { // If they are polymorphic, they stand for no types yet.
		call.Args = args
		call.Result = f.Result
	}
	if f.Aggregate != nil || f.Set != nil || f.Window != 0 || !slices.EqualFunc(call.Args, args, (*types.Type).Is) {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "function %s is not a plain function of exactly these types", f.Name)
	}
	return call, nil
}

// findFunction picks the function that a call means, for arguments of the given types.
func (b *binder) findFunction(e *syntax.Call, args []*types.Type) (*builtin.Call, error) {
	name := e.Name
	if name.Schema == syntax.SystemSchema {
		name.Schema = ""
	}
	options := builtin.CallOptions{Names: e.ArgNames, Variadic: e.Variadic}
	var err error
	if e.Callee.Declared != nil {
		options.Only, err = definition.BuiltIn(e)
	} else {
		options.Extra, err = b.overloads(e.Name)
	}
	if err != nil {
		return nil, err
	}
	if len(options.Extra) > 0 {
		options.Preferred, err = b.env.Catalog.Names.BeforeBuiltIns(e.Name, options.Extra)
		if err != nil {
			return nil, err
		}
	}
	call, err := builtin.ResolveFunction(name.String(), args, options)
	if err != nil {
		return nil, err
	}
	return call, b.checkCallInThePast(call.Func)
}

// overloads returns the functions of users and of extensions that a name reaches.
func (b *binder) overloads(name syntax.Name) (all []*builtin.Function, err error) {
	if b.env.Routines != nil {
		if all, err = b.routines().Overloads(name); err != nil {
			return nil, err
		}
	}
	if b.env.Catalog == nil {
		return all, nil
	}
	extended, err := b.env.Catalog.Names.ExtensionFunctions(name)
	return append(all, extended...), err
}
