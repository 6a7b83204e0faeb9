package routine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
)

// A routine's cursor belongs to the session, so that it can be returned. Its
// query runs to the end when it is opened.

// boundCursor is the query that a cursor was declared with.
type boundCursor struct {
	params []*variable
	query  *statement
}

func (f *frame) host() Host { return f.session().(Host) }

// scrolling passes over [NO] SCROLL: every cursor of a routine can move backward.
func (p *parser) scrolling() { _ = p.accept("scroll") || p.accept("no", "scroll") }

func (p *parser) cursorQuery() *statement {
	s := p.sql(p.source())
	s.forCursor = true
	return s
}

func (p *parser) cursorDeclaration(name string) step {
	v := p.scope.declare(name, types.RefCursor)
	v.cursor = new(boundCursor)
	defer p.enter(name)()
	if p.accept("(") {
		for more := true; more; more = p.accept(",") {
			v.cursor.params = append(v.cursor.params, p.scope.declare(p.name(), p.declaredType(",", ")")))
		}
		p.expect(")")
	}
	if !p.accept("is") {
		p.expect("for")
	}
	v.cursor.query = p.cursorQuery()
	p.expect(";")
	return assign(target{variable: v}, p.exprFrom("NULL"))
}

func (p *parser) cursor() *variable {
	v := p.variable()
	if !v.typ.Is(types.RefCursor) {
		sqlerr.Refuse(sqlerr.DatatypeMismatch, `variable "%s" must be of type cursor or refcursor`, v.name)
	}
	return v
}

// cursorArguments parses the values for a bound cursor's parameters.
func (p *parser) cursorArguments(v *variable) step {
	var steps []step
	params := v.cursor.params
	if p.accept("(") {
		for more := true; more; more = p.accept(",") {
			i := len(steps)
			if p.peek(1).Is(":=") || p.peek(1).Is("=>") {
				i = slices.IndexFunc(params, func(param *variable) bool { return param.name == p.peek(0).Text })
				p.tokens = p.tokens[2:]
			}
			if i < 0 || i >= len(params) {
				sqlerr.Refuse(sqlerr.SyntaxError, `cursor "%s" has no such argument`, v.name)
			}
			steps = append(steps, assign(target{variable: params[i]}, p.expr(",", ")")))
		}
		p.expect(")")
	}
	if len(steps) != len(params) {
		sqlerr.Refuse(sqlerr.SyntaxError, `not enough arguments for cursor "%s"`, v.name)
	}
	return sequence(steps)
}

// open parses what follows OPEN and a cursor.
func (p *parser) open(v *variable) step {
	if v.cursor != nil {
		return sequence([]step{p.cursorArguments(v), openCursor(v, false, v.cursor.query.rows)})
	}
	p.scrolling()
	p.expect("for")
	if p.seesAny("execute") {
		return openCursor(v, false, p.rowSource())
	}
	return openCursor(v, false, p.cursorQuery().rows)
}

// gathered are all the rows of a query, with their positions if it is a cursor's.
type gathered struct {
	rows      [][]types.Value
	positions []types.Value
}

func (source rowSource) gather(f *frame) (all gathered, o outcome, err error) {
	bytes := 0
	o, err = source(f, func(row typed) error {
		all.rows, all.positions, bytes = append(all.rows, row.Row().Fields), append(all.positions, f.position), bytes+row.Size()
		return types.CheckSize(int64(bytes))
	})
	return all, o, err
}

func openCursor(v *variable, held bool, source rowSource) step {
	return func(f *frame) error {
		all, o, err := source.gather(f)
		if err != nil || o.rowType == nil {
			return cmp.Or[error](err, sqlerr.New(sqlerr.InvalidCursorDefinition, "cannot open a statement that returns no rows as cursor"))
		}
		name, err := f.host().OpenCursor(f.values[v.slot].Text(), held, o.rowType.Fields, all.rows, all.positions)
		if err == nil {
			f.values[v.slot] = types.NewText(name)
		}
		return err
	}
}

func (f *frame) cursorName(v *variable) (string, error) {
	if f.values[v.slot].IsNull() {
		return "", sqlerr.New(sqlerr.NullValueNotAllowed, `cursor variable "%s" is null`, v.name)
	}
	return f.values[v.slot].Text(), nil
}

func closeCursor(v *variable) step {
	return func(f *frame) error {
		name, err := f.cursorName(v)
		if err != nil {
			return err
		}
		return f.host().CloseCursor(name)
	}
}

// fetchInto moves a cursor, and gives the row that it comes to, or NULLs, to any targets.
func (f *frame) fetchInto(targets []target, v *variable, fetch syntax.Fetch) (count int64, err error) {
	if fetch.Cursor, err = f.cursorName(v); err != nil {
		return 0, err
	}
	count, row, err := f.host().FetchCursor(&fetch)
	if err != nil || targets == nil {
		return count, err
	}
	return count, f.storeRow(targets, typed{row, row.Row().Type})
}

func (p *parser) fetch() step {
	moves := p.name() == "move"
	direction, count := p.direction()
	v, found := p.cursor(), p.found
	var targets []target
	if !moves {
		p.expect("into")
		targets = p.targets()
	}
	return func(f *frame) error {
		n, err := count.as(f, types.Int8)
		if n.IsNull() {
			return cmp.Or[error](err, sqlerr.New(sqlerr.NullValueNotAllowed, "relative or absolute cursor position is null"))
		}
		if !moves && n.Int() != 1 && direction != syntax.FetchAbsolute && direction != syntax.FetchRelative {
			return sqlerr.New(sqlerr.FeatureNotSupported, "FETCH statement cannot return multiple rows")
		}
		rows, err := f.fetchInto(targets, v, syntax.Fetch{Direction: direction, Count: n.Int()})
		f.note(found, outcome{count: rows})
		return err
	}
}

func (p *parser) direction() (direction syntax.FetchDirection, count expression) {
	direction, text := syntax.FetchForward, "1"
	switch {
	case p.peek(1).Is("into") || p.peek(1).Is(";"), p.accept("next"):
	case p.accept("prior"):
		direction = syntax.FetchBackward
	case p.seesAny("first", "last"):
		direction, text = syntax.FetchAbsolute, terse.If(p.name() == "first", "1", "-1")
	case p.seesAny("absolute", "relative"):
		direction, text = terse.If(p.name() == "absolute", syntax.FetchAbsolute, syntax.FetchRelative), p.source("from", "in")
	default:
		if !p.accept("forward") && p.accept("backward") {
			direction = syntax.FetchBackward
		}
		if p.accept("all") {
			text = fmt.Sprint(syntax.FetchAll)
		} else if !p.seesAny("from", "in") {
			text = p.source("from", "in")
		}
	}
	_ = p.accept("from") || p.accept("in")
	return direction, p.exprFrom(text)
}

// cursorLoop parses FOR over a bound cursor, which declares its own record.
func (p *parser) cursorLoop() iteration {
	name := p.name()
	p.expect("in")
	v := p.cursor()
	open := sequence([]step{p.cursorArguments(v), openCursor(v, true, v.cursor.query.rows)})
	record := []target{{variable: p.scope.declare(name, types.Record)}}
	return func(f *frame, round func() error) (err error) {
		defer func(name types.Value) { f.values[v.slot] = name }(f.values[v.slot])
		if err := open(f); err != nil {
			return err
		}
		for count := int64(1); count > 0 && err == nil; {
			if count, err = f.fetchInto(record, v, syntax.Fetch{Direction: syntax.FetchForward, Count: 1}); count > 0 && err == nil {
				err = round()
			}
		}
		return cmp.Or(closeCursor(v)(f), err)
	}
}
