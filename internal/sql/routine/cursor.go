package routine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A routine's cursor belongs to the session, so that it can be returned. A variable holds only its name.

// boundCursor is the query that a cursor was declared with.
type boundCursor struct {
	params []*variable
	query  *statement
	scroll bool
}

// scrolling parses [NO] SCROLL, and reports whether the cursor can move backward, as it can by default.
func (p *parser) scrolling() bool { return p.accept("scroll") || !p.accept("no", "scroll") }

func (p *parser) cursorQuery() *statement {
	s := p.sql(p.source())
	s.forCursor = true
	return s
}

func (p *parser) cursorDeclaration(name string, scroll bool) step {
	v := p.scope.declare(name, types.RefCursor)
	v.cursor = &boundCursor{scroll: scroll}
	defer p.enter(name)()
	if p.accept("(") {
		for more := true; more; more = p.accept(",") {
			param := p.name()
			t, _ := p.declaredType(",", ")")
			v.cursor.params = append(v.cursor.params, p.scope.declare(param, t))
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
		return sequence([]step{p.cursorArguments(v), openInto(v, v.cursor.query, CursorOptions{Scroll: v.cursor.scroll})})
	}
	options := CursorOptions{Scroll: p.scrolling()}
	p.expect("for")
	if !p.accept("execute") {
		return openInto(v, p.cursorQuery(), options)
	}
	d := &dynamic{text: p.expr("using"), forCursor: true}
	p.using(d)
	return openInto(v, d, options)
}

// openInto opens a cursor under the name that a variable holds, or else gives the variable a new name.
func openInto(v *variable, source rowSource, options CursorOptions) step {
	return func(f *frame) error {
		named := options
		named.Name = f.values[v.slot].Text()
		name, err := f.openCursor(source, named)
		if err == nil {
			f.values[v.slot] = types.NewText(name)
		}
		return err
	}
}

func (f *frame) openCursor(source rowSource, options CursorOptions) (name string, err error) {
	f.private.shareWith(source)
	statements, args, err := source.prepare(f)
	defer args.text.Release()
	if err != nil {
		return "", err
	}
	if len(statements) != 1 {
		return "", sqlerr.New(sqlerr.InvalidCursorDefinition, "cannot open multi-query plan as cursor")
	}
	return statements[0].OpenCursor(args, options)
}

// loopOverCursor gives each row of a cursor that was opened InLoop to each, and closes the cursor.
func (f *frame) loopOverCursor(name string, each func(typed) error) error {
	defer f.host.CloseLoopCursor(name)
	next := &syntax.Fetch{Cursor: name, Direction: syntax.FetchForward, Count: 1}
	for {
		count, row, err := f.host.FetchCursor(next)
		if count == 0 || err != nil {
			return err
		}
		if err := each(typed{row, row.Row().Type}); err != nil {
			return err
		}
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
		return f.host.CloseCursor(name)
	}
}

// fetchInto moves a cursor, and gives the row that it comes to, or NULLs, to any targets.
func (f *frame) fetchInto(targets []target, v *variable, fetch syntax.Fetch) (count int64, err error) {
	fetch.Cursor, err = f.cursorName(v)
	if err != nil {
		return 0, err
	}
	count, row, err := f.host.FetchCursor(&fetch)
	if err != nil || targets == nil {
		return count, err
	}
	return count, f.storeRow(targets, typed{row, row.Row().Type})
}

func (p *parser) fetch() step {
	moves := p.name() == "move"
	direction, count := p.direction()
	v := p.cursor()
	found := p.found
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
		f.note(found, Outcome{Count: rows})
		return err
	}
}

func (p *parser) direction() (direction syntax.FetchDirection, count expression) {
	direction, text := syntax.FetchForward, "1"
	switch {
	case p.peek(1).Is("into") || p.peek(1).Is(";"), p.accept("next"):
	case p.accept("prior"):
		direction = syntax.FetchBackward
	case p.accept("first"):
		direction = syntax.FetchAbsolute
	case p.accept("last"):
		direction, text = syntax.FetchAbsolute, "-1"
	case p.accept("absolute"):
		direction = syntax.FetchAbsolute
		text = p.source("from", "in")
	case p.accept("relative"):
		direction = syntax.FetchRelative
		text = p.source("from", "in")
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
	open := sequence([]step{p.cursorArguments(v), openInto(v, v.cursor.query, CursorOptions{InLoop: true})})
	record := []target{{variable: p.scope.declare(name, types.Record)}}
	return func(f *frame, round func() error) (err error) {
		defer func(name types.Value) { f.values[v.slot] = name }(f.values[v.slot])
		if err := open(f); err != nil {
			return err
		}
		return f.loopOverCursor(f.values[v.slot].Text(), func(row typed) error {
			if err := f.storeRow(record, row); err != nil {
				return err
			}
			return round()
		})
	}
}

// NotACursor is the error for a loop or a cursor over a command that returns no rows.
func NotACursor(command string) error {
	return sqlerr.New(sqlerr.InvalidCursorDefinition, "cannot open %s query as cursor", command)
}
