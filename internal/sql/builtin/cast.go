package builtin

import (
	"cmp"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/types"
)

// CastContext is how plainly a conversion must be asked for.
type CastContext uint8

// The contexts. Each allows the casts of those before it.
const (
	Implicit CastContext = iota
	Assignment
	Explicit
)

// Cast converts values from one type to another.
type Cast struct {
	// Convert is nil if the value stays as it is. It is given NULL only if ChecksNull is set.
	Convert    func(env Env, v Value) (Value, error)
	Volatility Volatility
	// ChecksNull is set for a cast to a domain, whose constraints may refuse NULL.
	ChecksNull bool
}

// CastEntry is a declared cast between two built-in types.
type CastEntry struct {
	From, To *types.Type
	Context  CastContext
	Cast
}

var (
	casts       []CastEntry
	castsByType = map[[2]types.OID]CastEntry{}
)

// Casts returns the declared casts.
func Casts() []CastEntry { return casts }

// defineCast declares a cast from each of some types to each of others. impl is
// nil, a function of the value, or a stable function of the Env and the value.
func defineCast(sources, targets string, ctx CastContext, impl any) {
	var cast Cast
	switch impl := impl.(type) {
	case nil:
	case unaryFunc:
		cast.Convert = func(_ Env, v Value) (Value, error) { return impl(v) }
	case pollingUnaryFunc:
		cast.Convert = func(env Env, v Value) (Value, error) { return impl(env.Task(), v) }
	default:
		cast = Cast{Convert: impl.(func(Env, Value) (Value, error)), Volatility: Stable}
	}
	for from := range strings.FieldsSeq(sources) {
		for to := range strings.FieldsSeq(targets) {
			entry := CastEntry{typeNamed(from), typeNamed(to), ctx, cast}
			if cast.Convert != nil && entry.From.Len < 0 {
				entry.Convert = entry.reserving()
			}
			casts = append(casts, entry)
			castsByType[[2]types.OID{entry.From.OID, entry.To.OID}] = entry
		}
	}
}

// reserving returns the conversion of an entry, made to reserve its working memory first.
func (e CastEntry) reserving() func(Env, Value) (Value, error) {
	return func(env Env, v Value) (Value, error) {
		if !v.IsSmall() {
			if err := env.Reserve(conversionMemory(e.From, e.To, v)); err != nil {
				return types.Null, err
			}
		}
		return e.Convert(env, v)
	}
}

// coercible reports whether there is an implicit cast.
func coercible(from, to *types.Type) bool {
	if from.IsUnknown() {
		return true
	}
	_, ok := findBareCast(from.Base(), to.Base(), Implicit)
	return ok
}

// FindCast returns the conversion between two types. It ends by fitting the value to the modifier
// of the target, and by checking the target's constraints.
func FindCast(from, to *types.Type, ctx CastContext) (Cast, bool) {
	cast, ok := findFittingCast(from.Base(), to.Base(), ctx)
	if !ok || !to.HasConstraints() || from.Is(to) {
		return cast, ok
	}
	checked := cast.then(to.Constrain)
	checked.ChecksNull = true
	return checked, true
}

func findFittingCast(from, to *types.Type, ctx CastContext) (Cast, bool) {
	cast, ok := findBareCast(from, to, ctx)
	if !ok || to.Mod == types.NoMod || from.Is(to) && from.Mod == to.Mod {
		return cast, ok
	}
	return cast.then(func(env types.Env, v Value) (Value, error) { return to.Fit(env, v, ctx == Explicit) }), true
}

// then returns c followed by a step that is no more volatile.
func (c Cast) then(step func(types.Env, Value) (Value, error)) Cast {
	convert := func(env Env, v Value) (Value, error) {
		v, err := c.Apply(env, v)
		if err != nil {
			return types.Null, err
		}
		return step(env, v)
	}
	return Cast{Convert: convert, Volatility: c.Volatility}
}

// Apply converts a value, which may be NULL.
func (c Cast) Apply(env Env, v Value) (Value, error) {
	if c.Convert == nil || v.IsNull() && !c.ChecksNull {
		return v, nil
	}
	return c.Convert(env, v)
}

func findBareCast(from, to *types.Type, ctx CastContext) (Cast, bool) {
	if from.Is(to) || IsPolymorphic(to) || from.Kind() == types.KindRow && to.Is(types.Record) {
		return Cast{}, true
	}
	if entry, ok := castsByType[[2]types.OID{from.OID, to.OID}]; ok {
		if to.Is(types.Bit) && from.Category == types.CategoryNumeric {
			entry.Convert = intToBits(to)
		}
		return entry.Cast, entry.Context <= ctx
	}
	switch {
	case from.IsUnknown():
		return castThroughText(from, to), true
	case from.IsArray() && to.IsArray() && to.ArrayOID == 0:
		return castElements(from.Elem, to.Elem, ctx)
	case from.Is(types.Record) && to.Category == types.CategoryComposite:
		return castFields(from, to, ctx)
	case to.Category == types.CategoryString && ctx >= Assignment, from.Category == types.CategoryString && ctx == Explicit:
		return castThroughText(from, to), true
	}
	return Cast{}, false
}

func castThroughText(from, to *types.Type) Cast {
	if !to.Is(types.Interval) { // whose fields say what a bare number means
		to = to.Bare()
	}
	return Cast{
		Convert:    func(env Env, v Value) (Value, error) { return to.Parse(env, from.Text(env, v)) },
		Volatility: max(textVolatility(from), textVolatility(to)),
	}
}

// textVolatility says whether the text form of t can change: with the session's settings, or with a
// rename. As in PostgreSQL, that of any container counts as able to.
func textVolatility(t *types.Type) Volatility {
	t = t.Base()
	isContainer := t.IsArray() || t.Subtype != nil || t.Kind() == types.KindRow
	isName := t.Category == types.CategoryEnum || t.Schema == "" && strings.HasPrefix(t.Name, "reg")
	if isContainer || isName || t.Category == types.CategoryDateTime || t.Is(types.Interval) {
		return Stable
	}
	return Immutable
}

func castElements(from, to *types.Type, ctx CastContext) (Cast, bool) {
	if to.Domain == nil {
		to = to.Bare() // the whole array is fitted afterwards
	}
	elem, ok := FindCast(from, to, ctx)
	if elem.Convert == nil {
		return elem, ok
	}
	convert := func(env Env, v Value) (_ Value, err error) {
		if err := env.Reserve(v.Extent()); err != nil {
			return types.Null, err
		}
		var tally types.Tally
		converted := types.Array{Dims: v.Array().Dims, Elems: make([]Value, len(v.Array().Elems))}
		for i, element := range v.Array().Elems {
			if converted.Elems[i], err = elem.Apply(env, element); err != nil {
				return types.Null, err
			}
			if err := tally.Add(env, converted.Elems[i]); err != nil {
				return types.Null, err
			}
		}
		return types.NewArray(&converted), nil
	}
	return Cast{Convert: convert, Volatility: elem.Volatility}, ok
}

func castFields(from, to *types.Type, ctx CastContext) (Cast, bool) {
	if len(from.Fields) != len(to.Fields) {
		return Cast{}, false
	}
	fields := make([]Cast, len(to.Fields))
	volatility := Immutable
	for i := range fields {
		var ok bool
		if fields[i], ok = FindCast(from.Fields[i].Type, to.Fields[i].Type, ctx); !ok {
			return Cast{}, false
		}
		volatility = max(volatility, fields[i].Volatility)
	}
	convert := func(env Env, v Value) (_ Value, err error) {
		out := make([]Value, len(fields))
		var tally types.Tally
		for i, field := range v.Row().Fields {
			out[i], err = fields[i].Apply(env, field)
			if err := cmp.Or(err, tally.Add(env, out[i])); err != nil {
				return types.Null, err
			}
		}
		return types.NewRow(to, out), nil
	}
	return Cast{Convert: convert, Volatility: volatility}, true
}
