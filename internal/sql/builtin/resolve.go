package builtin

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// CallOptions describes how the arguments of a call were written.
type CallOptions struct {
	Names    []string // of each argument, "" for a positional one; may be nil
	Variadic bool     // whether the last argument is marked VARIADIC
	// Extra are overloads to consider besides the built-in ones. Where one of each takes the same
	// types the built-in one is meant, unless the search path has the other first, as it has Preferred.
	Extra, Preferred []*Function
	// Only, unless it is nil, is the one overload to consider.
	Only *Function
}

// candidate is an overload, laid against the arguments as they were written.
type candidate struct {
	fn     *Function
	params []*types.Type // the declared type of each argument
	slots  []int         // where each goes, if they are named or some are left out
}

// ResolveFunction picks the overload of a function for arguments of these types.
func ResolveFunction(name string, args []*types.Type, opts CallOptions) (*Call, error) {
	var candidates []candidate
	groups := [][]*Function{{opts.Only}}
	if opts.Only == nil {
		groups = [][]*Function{opts.Preferred, slices.Concat(Lookup(name), OperatorNamed(name)), opts.Extra}
	}
	for _, overloads := range groups {
		earlier := candidates
		for _, f := range overloads {
			if c, ok := layOut(f, len(args), opts); ok && !slices.ContainsFunc(earlier, c.takesSameTypes) {
				candidates = append(candidates, c)
			}
		}
	}
	candidates = choose(candidates, args)
	if len(candidates) == 1 {
		return candidates[0].call(args, opts.Variadic)
	}
	if len(Lookup(name)) == 0 && len(opts.Extra) == 0 && lacks(name) {
		return nil, sqlerr.Unsupported("the function %s", name)
	}
	written := make([]string, len(args))
	for i, t := range args {
		written[i] = t.String()
		if i < len(opts.Names) && opts.Names[i] != "" {
			written[i] = opts.Names[i] + " => " + written[i]
		}
	}
	text := name + "(" + strings.Join(written, ", ") + ")"
	if len(candidates) == 0 {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", text).
			WithHint("No function matches the given name and argument types. %s", castHint)
	}
	return nil, sqlerr.New(sqlerr.AmbiguousFunction, "function %s is not unique", text).
		WithHint("Could not choose a best candidate function. %s", castHint)
}

// lackedFunctions names the functions that PostgreSQL's manual has and Quorate does not.
//
//go:embed lacked.txt
var lackedFunctions string

func lacks(function string) bool { return slices.Contains(strings.Fields(lackedFunctions), function) }

const castHint = "You might need to add explicit type casts."

// ResolveOperator picks the overload of an operator. left is nil for a prefix one.
func ResolveOperator(name string, left, right *types.Type) (*Call, error) {
	args := []*types.Type{left, right}
	if left == nil {
		args = args[1:]
	}
	// A literal is first tried as the type of the other operand.
	likely := slices.Clone(args)
	if known := slices.IndexFunc(args, isKnown); known >= 0 && slices.ContainsFunc(args, (*types.Type).IsUnknown) {
		likely[0] = args[known].Base()
		likely[1] = args[known].Base()
	}
	var candidates []candidate
	for _, f := range operators.byName[name] {
		if slices.EqualFunc(f.Args, likely, (*types.Type).Is) {
			return candidate{fn: f, params: f.Args}.call(args, false)
		}
	}
	for _, f := range operators.byName[name] {
		if len(f.Args) == len(args) {
			candidates = append(candidates, candidate{fn: f, params: f.Args})
		}
	}
	if candidates = choose(candidates, args); len(candidates) == 1 {
		return candidates[0].call(args, false)
	}
	text := name + " " + right.String()
	if left != nil {
		text = left.String() + " " + text
	}
	if len(candidates) == 0 {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "operator does not exist: %s", text).
			WithHint("No operator matches the given name and argument types. %s", castHint)
	}
	return nil, sqlerr.New(sqlerr.AmbiguousFunction, "operator is not unique: %s", text).
		WithHint("Could not choose a best candidate operator. %s", castHint)
}

func isKnown(t *types.Type) bool { return !t.IsUnknown() }

// layOut matches the written arguments to the parameters of f.
func layOut(f *Function, count int, opts CallOptions) (c candidate, ok bool) {
	c = candidate{fn: f, params: f.Args}
	named := slices.ContainsFunc(opts.Names, func(name string) bool { return name != "" })
	last := len(f.Args) - 1
	switch {
	case opts.Variadic:
		if !f.Variadic || count != len(f.Args) {
			return c, false
		}
		c.params = slices.Clone(f.Args)
		if c.params[last] = types.ArrayOf(f.Args[last]); c.params[last] == nil {
			c.params[last] = types.AnyArray
		}
		return c, true
	case f.Variadic && (count > last || !f.Gathers): // or else the default must serve
		c.params = slices.Concat(f.Args, slices.Repeat(f.Args[last:], max(count-len(f.Args), 0)))
		return c, count > last && !named
	case count > len(f.Args):
		return c, false
	case count == len(f.Args) && !named:
		return c, true
	}
	c.params = nil
	c.slots = []int{}
	for i := range count {
		slot := i
		if named && opts.Names[i] != "" {
			slot = slices.Index(f.ArgNames, opts.Names[i])
		}
		if slot < 0 || slices.Contains(c.slots, slot) || f.Variadic && slot == last {
			return c, false
		}
		c.params = append(c.params, f.Args[slot])
		c.slots = append(c.slots, slot)
	}
	for slot := range len(f.Args) - len(f.Defaults) {
		if !slices.Contains(c.slots, slot) {
			return c, false
		}
	}
	return c, true
}

// choose narrows the candidates by the steps in the chapter "Type Conversion"
// of PostgreSQL's manual. More than one is left if the call is ambiguous.
func choose(candidates []candidate, args []*types.Type) []candidate {
	for i, c := range candidates {
		if slices.EqualFunc(c.params, args, (*types.Type).Is) {
			return candidates[i : i+1]
		}
	}
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !c.accepts(args) })
	candidates = keepBest(candidates, args, func(param, arg *types.Type) bool { return param.Is(arg) })
	candidates = keepBest(candidates, args, func(param, arg *types.Type) bool {
		return param.Is(arg) || param.Preferred && param.Category == arg.Category
	})
	if len(candidates) <= 1 || !slices.ContainsFunc(args, (*types.Type).IsUnknown) {
		return candidates
	}
	if kept := keepLikelyCategories(candidates, args); len(kept) > 0 {
		candidates = kept
	}
	known := slices.DeleteFunc(slices.Clone(args), (*types.Type).IsUnknown)
	if len(candidates) > 1 && len(slices.CompactFunc(known, (*types.Type).Is)) == 1 {
		assumed := slices.Repeat(known[:1], len(args))
		if kept := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return !c.accepts(assumed) }); len(kept) == 1 {
			return kept
		}
	}
	return candidates
}

func (c candidate) takesSameTypes(other candidate) bool {
	return slices.EqualFunc(c.params, other.params, (*types.Type).Is)
}

func (c candidate) accepts(args []*types.Type) bool {
	for i, param := range c.params {
		if !IsPolymorphic(param) && !coercible(args[i], param) {
			return false
		}
	}
	_, ok := bindPolymorphic(c.params, args)
	return ok
}

// keepBest keeps the candidates in which the most typed arguments are good.
func keepBest(candidates []candidate, args []*types.Type, good func(param, arg *types.Type) bool) (best []candidate) {
	bestScore := 0
	for _, c := range candidates {
		score := 0
		for i, arg := range args {
			if isKnown(arg) && good(c.params[i], arg.Base()) {
				score++
			}
		}
		if score > bestScore {
			best, bestScore = best[:0], score
		}
		if score == bestScore {
			best = append(best, c)
		}
	}
	return best
}

// keepLikelyCategories chooses the category of each untyped argument: string if
// any candidate takes one, or else the one that all agree on. It keeps the
// candidates that take those categories, in their preferred type if any does.
func keepLikelyCategories(candidates []candidate, args []*types.Type) []candidate {
	kept := slices.Clone(candidates)
	for i, arg := range args {
		if isKnown(arg) {
			continue
		}
		category := candidates[0].params[i].Category
		if slices.ContainsFunc(candidates, func(c candidate) bool { return c.params[i].Category == types.CategoryString }) {
			category = types.CategoryString
		} else if slices.ContainsFunc(candidates, func(c candidate) bool { return c.params[i].Category != category }) {
			return nil
		}
		preferred := slices.ContainsFunc(candidates, func(c candidate) bool {
			return c.params[i].Category == category && c.params[i].Preferred
		})
		kept = slices.DeleteFunc(kept, func(c candidate) bool {
			return c.params[i].Category != category || preferred && !c.params[i].Preferred
		})
	}
	return kept
}

// call fixes the types of the chosen candidate.
func (c candidate) call(args []*types.Type, spread bool) (*Call, error) {
	defaulted, defaults := c.polymorphicDefaults()
	bound, alike := bindPolymorphic(slices.Concat(c.params, defaulted), slices.Concat(args, defaults))
	if !alike && defaults != nil {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, `arguments declared "%s" are not all alike`, defaulted[0])
	}
	call := &Call{Func: c.fn, Args: make([]*types.Type, len(args))}
	var err error
	for i, param := range c.params {
		if call.Args[i], err = bound.instantiate(param, args[i]); err != nil {
			return nil, err
		}
	}
	if call.Result, err = bound.instantiateResult(c.fn.Result); err != nil {
		return nil, err
	}
	switch {
	case c.fn.Comparison != 0:
		return call, checkComparable(call.Args[0])
	case spread && !c.fn.Gathers:
		return spreadLast(call), nil
	case c.slots != nil:
		return rearrange(call, c.slots, bound)
	case c.fn.Gathers && !spread:
		return gatherLast(call)
	}
	return call, nil
}

// polymorphicDefaults returns the polymorphic parameters that a call leaves out, and the types of
// their defaults. As in PostgreSQL, these play no part in choosing the candidate.
func (c candidate) polymorphicDefaults() (params, defaults []*types.Type) {
	first := len(c.fn.Args) - len(c.fn.DefaultTypes)
	for i, t := range c.fn.DefaultTypes {
		param := c.fn.Args[first+i]
		if c.slots == nil || slices.Contains(c.slots, first+i) || !IsPolymorphic(param) {
			continue
		}
		if c.fn.Variadic && i == len(c.fn.DefaultTypes)-1 { // Args has the type of its elements.
			t = cmp.Or(t.Base().Elem, t)
		}
		params = append(params, param)
		defaults = append(defaults, t)
	}
	return params, defaults
}

// checkComparable refuses arrays whose elements cannot be compared. The fields
// of rows are checked as they are compared.
func checkComparable(t *types.Type) error {
	t = t.Base()
	switch {
	case t.IsArray():
		return checkComparable(t.Elem)
	case t.Kind() != types.KindRow && !t.Ordered():
		return sqlerr.New(sqlerr.UndefinedFunction, "could not identify a comparison function for type %s", t)
	}
	return nil
}

// rearrange wraps a call so that it takes its arguments as they were written.
func rearrange(written *Call, slots []int, bound binding) (_ *Call, err error) {
	f := written.Func
	inner := &Call{Func: f, Args: slices.Clone(f.Args), Result: written.Result}
	for slot := len(f.Args) - len(f.DefaultTypes); slot < len(f.Args); slot++ {
		if inner.Args[slot], err = bound.instantiate(f.Args[slot], f.Args[slot]); err != nil {
			return nil, err
		}
	}
	for i, slot := range slots {
		inner.Args[slot] = written.Args[i]
	}
	return wrap(written, func(args []Value) (*Call, []Value) {
		full := make([]Value, len(f.Args))
		copy(full[len(full)-len(f.Defaults):], f.Defaults)
		for i, slot := range slots {
			full[slot] = args[i]
		}
		return inner, full
	}), nil
}

// spreadLast wraps a call so that the elements of its last argument, an array,
// become arguments of their own.
func spreadLast(written *Call) *Call {
	last := len(written.Args) - 1
	return wrap(written, func(args []Value) (*Call, []Value) {
		var elems []Value
		if !args[last].IsNull() {
			elems = args[last].Array().Elems
		}
		argTypes := slices.Concat(written.Args[:last], slices.Repeat([]*types.Type{written.Args[last].Elem}, len(elems)))
		return &Call{Func: written.Func, Args: argTypes, Result: written.Result}, slices.Concat(args[:last], elems)
	})
}

// gatherLast wraps a call so that its extra arguments become one array. They may be NULL even if the
// function is strict, since the array is not.
func gatherLast(written *Call) (*Call, error) {
	last := len(written.Func.Args) - 1
	array := types.ArrayOf(written.Args[last])
	if array == nil {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "could not find array type for data type %s", written.Args[last])
	}
	inner := &Call{Func: written.Func, Args: append(slices.Clone(written.Args[:last]), array), Result: written.Result}
	outer := wrap(written, func(args []Value) (*Call, []Value) {
		return inner, append(slices.Clone(args[:last]), types.NewList(slices.Clone(args[last:])))
	})
	outer.Func.Strict = false
	return outer, nil
}

func wrap(written *Call, translate func(args []Value) (*Call, []Value)) *Call {
	f := *written.Func
	f.Unary = nil
	f.Binary = nil
	f.Memory = NoMemory // The inner call reserves it.
	if set := f.Set; set != nil {
		f.Set = func(env Env, _ *Call, args []Value) (Rows, error) {
			inner, args := translate(args)
			if err := inner.Reserve(env, args); err != nil {
				return nil, err
			}
			return set(env, inner, args)
		}
	} else {
		f.General = func(env Env, _ *Call, args []Value) (Value, error) {
			inner, args := translate(args)
			return inner.Eval(env, args)
		}
	}
	return &Call{Func: &f, Args: written.Args, Result: written.Result}
}
