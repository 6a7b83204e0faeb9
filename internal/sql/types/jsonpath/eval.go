package jsonpath

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

// The SQLSTATEs of paths.
const (
	badDatetime       sqlerr.Code = "22031"
	badSubscript      sqlerr.Code = "22033"
	nonNumeric        sqlerr.Code = "22036"
	SingletonRequired sqlerr.Code = "22038"
	arrayNotFound     sqlerr.Code = "22039"
	memberNotFound    sqlerr.Code = "2203A"
	numberNotFound    sqlerr.Code = "2203B"
	objectNotFound    sqlerr.Code = "2203C"
)

// IsDataError reports whether a path failed over the document. A filter takes
// that for unknown, and callers may keep silent about it.
func IsDataError(err error) bool {
	return err != nil && strings.HasPrefix(string(sqlerr.CodeOf(err)), "22")
}

// Input is what a path is applied to.
type Input struct {
	Document  jsonb.Doc
	Variables jsonb.Doc // an object
	// Location, unless nil, lets times with and without a zone be compared.
	Location *time.Location
	// Reserve, unless it is nil, is told how much memory the evaluation is about to hold.
	Reserve func(bytes int) error
}

// item is a JSON value. One that a method has read as a time is a string that knows it.
type item struct {
	jsonb.Doc
	moment *moment
}

// place is where in the evaluation a node stands.
type place struct {
	current   item
	lastIndex int
	// forgiving is set where what does not fit the path is passed over: in lax mode, and under .**.
	forgiving bool
}

type evaluation struct {
	Input
	ctx       context.Context
	lax       bool
	objects   int // that keyvalue has numbered
	heldBytes int // of the path, and of the lists that are in use
}

// hold counts memory until it is released, also if it fails.
func (e *evaluation) hold(bytes int) error {
	e.heldBytes += bytes
	if e.Reserve == nil {
		return nil
	}
	return e.Reserve(e.heldBytes)
}

func (e *evaluation) release(bytes int) { e.heldBytes -= bytes }

type sink func(item) error

// errEnough ends an evaluation early.
var errEnough = errors.New("no more items are wanted")

// Each calls visit for the items that the path yields, until that returns false.
func (p *Path) Each(ctx context.Context, in Input, visit func(jsonb.Doc) bool) error {
	return p.start(ctx, in).each(p.root, place{forgiving: !p.strict}, func(it item) bool { return visit(it.Doc) })
}

// Exists reports whether the path yields any item.
func (p *Path) Exists(ctx context.Context, in Input) (bool, error) {
	return p.start(ctx, in).exists(p.root, place{forgiving: !p.strict})
}

func (p *Path) start(ctx context.Context, in Input) *evaluation {
	return &evaluation{Input: in, ctx: ctx, lax: !p.strict, heldBytes: p.bytes}
}

func (e *evaluation) each(n *node, at place, visit func(item) bool) error {
	err := e.eval(n, at, func(it item) error {
		if !visit(it) {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// exists stops at the first item only in lax mode, where later errors do not count.
func (e *evaluation) exists(n *node, at place) (found bool, err error) {
	err = e.each(n, at, func(item) bool {
		found = true
		return !e.lax
	})
	return found, err
}

// unwrapping passes on, in lax mode, the elements of an array in its place.
func (e *evaluation) unwrapping(emit sink) sink {
	return func(it item) error {
		if e.lax && it.Kind() == jsonb.Array {
			return emitAll(children(it.Doc), emit)
		}
		return emit(it)
	}
}

// children yields the elements of an array, or the values of an object.
func children(d jsonb.Doc) iter.Seq[jsonb.Doc] {
	if d.Kind() == jsonb.Array {
		return d.Elements()
	}
	return func(yield func(jsonb.Doc) bool) {
		for m := range d.Members() {
			if !yield(m.Value) {
				return
			}
		}
	}
}

func emitAll(docs iter.Seq[jsonb.Doc], emit sink) error {
	for d := range docs {
		if err := emit(item{Doc: d}); err != nil {
			return err
		}
	}
	return nil
}

// slotBytes is what a place takes in a list that grows.
const slotBytes = 64

// operands returns the items of an operand, unwrapped. They are held until the caller releases them.
func (e *evaluation) operands(n *node, at place) (all []item, err error) {
	err = e.eval(n, at, e.unwrapping(func(it item) error {
		all = append(all, it)
		return e.hold(it.listedBytes())
	}))
	return all, err
}

func (it item) listedBytes() int { return slotBytes + len(it.Doc) }

func (e *evaluation) releaseOperands(all []item) {
	for _, it := range all {
		e.release(it.listedBytes())
	}
}

// singleNumber returns the one item of an operand, and whether that is a number.
func (e *evaluation) singleNumber(n *node, at place) (_ numeric.Decimal, ok bool, _ error) {
	var last item
	count := 0
	err := e.eval(n, at, e.unwrapping(func(it item) error {
		last = it
		count++
		return nil
	}))
	if err != nil || count != 1 || last.Kind() != jsonb.Number {
		return numeric.Decimal{}, false, err
	}
	return last.Number(), true, nil
}

func number(d numeric.Decimal) item { return item{Doc: jsonb.NewNumber(d)} }

func integer(n int) item { return number(numeric.FromInt(int64(n))) }

func (e *evaluation) eval(n *node, at place, emit sink) error {
	if n.isPredicate() {
		t, err := e.test(n, at)
		if err != nil {
			return err
		}
		return emit(item{Doc: jsonb.Literal(jsonb.Kind(t))})
	}
	switch n.kind {
	case literal:
		return emit(item{Doc: n.value})
	case whole:
		return emit(item{Doc: e.Document})
	case current:
		return emit(at.current)
	case last:
		return emit(integer(at.lastIndex))
	case variable:
		if value, ok := e.Variables.Get(n.text); ok {
			return emit(item{Doc: value})
		}
		return sqlerr.New(sqlerr.UndefinedObject, `could not find jsonpath variable "%s"`, n.text)
	case sum, product:
		return e.arithmetic(n, at, emit)
	case sign:
		return e.eval(n.left, at, e.unwrapping(func(it item) error {
			if it.Kind() != jsonb.Number {
				return sqlerr.New(numberNotFound, "operand of unary jsonpath operator %s is not a numeric value", n.text)
			} else if n.text == "-" {
				it = number(it.Number().Neg())
			}
			return emit(it)
		}))
	}
	inner := at
	for base := n.left; base.kind >= key; base = base.left {
		inner.forgiving = inner.forgiving || base.kind == descendants
	}
	apply := sink(func(it item) error {
		if err := cpu.Check(e.ctx); err != nil {
			return err
		}
		return e.access(n, inner, it, emit)
	})
	if n.kind == key || n.kind == anyKey || n.kind == filter || n.kind == method && n.text != "type" && n.text != "size" {
		apply = e.unwrapping(apply)
	}
	return e.eval(n.left, at, apply)
}

func (at place) misfit(code sqlerr.Code, format string, args ...any) error {
	if at.forgiving {
		return nil
	}
	return sqlerr.New(code, format, args...)
}

// access applies an accessor to one item.
func (e *evaluation) access(n *node, at place, it item, emit sink) error {
	switch n.kind {
	case key:
		if value, ok := it.Get(n.text); ok {
			return emit(item{Doc: value})
		} else if it.Kind() == jsonb.Object {
			return at.misfit(memberNotFound, `JSON object does not contain key "%s"`, n.text)
		}
		return at.misfit(memberNotFound, "jsonpath member accessor can only be applied to an object")
	case anyKey:
		if it.Kind() != jsonb.Object {
			return at.misfit(objectNotFound, "jsonpath wildcard member accessor can only be applied to an object")
		}
		return emitAll(children(it.Doc), emit)
	case anyElement:
		if it.Kind() == jsonb.Array {
			return emitAll(children(it.Doc), emit)
		} else if e.lax {
			return emit(it)
		}
		return at.misfit(arrayNotFound, "jsonpath wildcard array accessor can only be applied to an array")
	case subscripts:
		return e.subscripts(n, at, it, emit)
	case descendants:
		return descend(it, 0, n.levels, emit)
	case filter:
		at.current = it
		if t, err := e.test(n.right, at); t != yes {
			return err
		}
		return emit(it)
	}
	return e.call(n, at, it, emit)
}

func descend(it item, level int, levels [2]int, emit sink) error {
	if level >= levels[0] || levels[0] == lastLevel && level > 0 && it.IsScalar() {
		if err := emit(it); err != nil {
			return err
		}
	}
	if level >= levels[1] {
		return nil
	}
	return emitAll(children(it.Doc), func(child item) error { return descend(child, level+1, levels, emit) })
}

func (e *evaluation) subscripts(n *node, at place, it item, emit sink) error {
	elements := []jsonb.Doc{it.Doc}
	if it.Kind() == jsonb.Array {
		bytes := slotBytes * it.Len()
		defer e.release(bytes)
		if err := e.hold(bytes); err != nil {
			return err
		}
		elements = slices.Collect(it.Elements())
	} else if !e.lax {
		return at.misfit(arrayNotFound, "jsonpath array accessor can only be applied to an array")
	}
	at.lastIndex = len(elements) - 1
	for _, r := range n.ranges {
		var bounds [2]int
		for i := range bounds {
			found, ok, err := e.singleNumber(cmp.Or(r[i], r[0]), at)
			if !ok {
				return cmp.Or[error](err, sqlerr.New(badSubscript, "jsonpath array subscript is not a single numeric value"))
			}
			index, ok := found.Truncate(0).Int64()
			bounds[i] = int(index)
			if !ok || index != int64(int32(index)) {
				return sqlerr.New(badSubscript, "jsonpath array subscript is out of integer range")
			}
		}
		from := max(bounds[0], 0)
		to := min(bounds[1], at.lastIndex)
		if !at.forgiving && (from > to || bounds != [2]int{from, to}) {
			return sqlerr.New(badSubscript, "jsonpath array subscript is out of bounds")
		}
		if from <= to {
			if err := emitAll(slices.Values(elements[from:to+1]), emit); err != nil {
				return err
			}
		}
	}
	return nil
}

var arithmetic = map[string]func(a, b numeric.Decimal) (numeric.Decimal, error){
	"+": numeric.Add, "-": numeric.Sub, "*": numeric.Mul, "/": numeric.Div, "%": numeric.Mod,
}

func (e *evaluation) arithmetic(n *node, at place, emit sink) error {
	var values [2]numeric.Decimal
	for i, operand := range [...]*node{n.left, n.right} {
		found, ok, err := e.singleNumber(operand, at)
		if !ok {
			return cmp.Or[error](err, sqlerr.New(SingletonRequired, "%s operand of jsonpath operator %s is not a single numeric value",
				[...]string{"left", "right"}[i], n.text))
		}
		values[i] = found
	}
	result, err := arithmetic[n.text](values[0], values[1])
	if err != nil {
		return err
	}
	return emit(number(result))
}
