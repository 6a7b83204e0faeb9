package routine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// errReturn leaves the routine, and a jump leaves a block or a loop, or starts
// a loop's next round.
var errReturn = errors.New("RETURN outside a routine")

type jump struct {
	label string // empty for the innermost loop
	again bool
}

func (*jump) Error() string { return "EXIT or CONTINUE outside a loop" }

// statements parses up to a word that ends a list of them.
func (p *parser) statements() step {
	defer p.enter("")()
	var steps []step
	for !p.seesAny("end", "else", "elsif", "elseif", "when", "exception") {
		steps = append(steps, p.statement())
		p.expect(";")
	}
	run := sequence(steps)
	return func(f *frame) error {
		task := cpu.TaskOf(f.ctx)
		if err := task.TryDescend(blockStackBytes); err != nil {
			return err
		}
		defer task.Ascend(blockStackBytes)
		return run(f)
	}
}

// blockStackBytes is the stack that one list of statements within another takes.
const blockStackBytes = 1536

func (p *parser) statement() step {
	label := p.label()
	switch {
	case p.seesAssignment():
		t := p.assigned()
		if !p.assignmentSign() {
			p.unexpected()
		}
		return assign(t, p.expr())
	case p.seesAny("declare", "begin"):
		return p.block(label)
	case p.seesAny("loop", "while", "for", "foreach"):
		return p.loop(label)
	case p.accept("if"):
		return p.conditional()
	case p.accept("case"):
		return p.cases()
	case p.seesAny("exit", "continue"):
		return p.jump()
	case p.accept("return"):
		return p.returning()
	case p.accept("raise"):
		return p.raise()
	case p.accept("assert"):
		return p.assertion()
	case p.accept("get"):
		return p.diagnostics()
	case p.accept("null"):
		return sequence(nil)
	case p.seesAny("commit", "rollback") && (p.peek(1).Is(";") || p.peek(1).Is("and")):
		return p.endTransaction()
	case p.accept("open"):
		return p.open(p.cursor())
	case p.seesAny("fetch", "move"):
		return p.fetch()
	case p.accept("close"):
		return closeCursor(p.cursor())
	}
	return p.command()
}

func (p *parser) seesAssignment() bool {
	return p.peek(0).IsName() && slices.ContainsFunc([]string{":=", "=", ".", "["}, p.peek(1).Is)
}

type branch struct {
	condition expression
	body      step
}

func firstTrue(branches []branch, otherwise step) step {
	return func(f *frame) error {
		for _, b := range branches {
			if holds, err := b.condition.holds(f); err != nil {
				return err
			} else if holds {
				return b.body(f)
			}
		}
		return otherwise(f)
	}
}

func (p *parser) conditional() step {
	var branches []branch
	for more := true; more; more = p.accept("elsif") || p.accept("elseif") {
		condition := p.expr("then")
		p.expect("then")
		branches = append(branches, branch{condition, p.statements()})
	}
	otherwise := sequence(nil)
	if p.accept("else") {
		otherwise = p.statements()
	}
	p.expect("end", "if")
	return firstTrue(branches, otherwise)
}

func (p *parser) cases() step {
	defer p.enter("")()
	start := sequence(nil)
	pattern := "%s"
	if !p.seesAny("when") {
		operand := p.expr("when")
		subject := p.scope.declare("", types.Text)
		pattern = fmt.Sprintf("$%d IN (%%s)", subject.slot+1)
		start = func(f *frame) error {
			v, err := operand(f)
			if err != nil {
				return err
			}
			f.types[subject.slot] = v.typ
			return f.put(subject.slot, v.Value)
		}
	}
	var branches []branch
	for p.accept("when") {
		condition := p.exprFrom(fmt.Sprintf(pattern, p.source("then")))
		p.expect("then")
		branches = append(branches, branch{condition, p.statements()})
	}
	otherwise := step(func(*frame) error {
		return sqlerr.New(sqlerr.CaseNotFound, "case not found").WithHint("CASE statement is missing ELSE part.")
	})
	if p.accept("else") {
		otherwise = p.statements()
	}
	p.expect("end", "case")
	return sequence([]step{start, firstTrue(branches, otherwise)})
}

func (p *parser) jump() step {
	word := p.name()
	j := &jump{again: word == "continue"}
	if !p.seesAny(";", "when") {
		j.label = p.name()
	}
	s := p.scope
	for s.parent != nil && (j.label == "" && !s.loop || j.label != "" && s.label != j.label) {
		s = s.parent
	}
	if s.parent == nil || j.again && !s.loop {
		sqlerr.Refuse(sqlerr.SyntaxError, "%s is not inside a loop or a block that it can leave", strings.ToUpper(word))
	}
	leave := func(*frame) error { return j }
	if p.accept("when") {
		return firstTrue([]branch{{p.expr(), leave}}, sequence(nil))
	}
	return leave
}

// An iteration calls round for each round of a loop, until that returns an error.
type iteration func(f *frame, round func() error) error

func (p *parser) loop(label string) step {
	defer p.enter(label)()
	p.scope.loop = true
	iterate, setsFound := p.iteration()
	p.expect("loop")
	body := p.statements()
	found := p.found.slot
	p.expect("end", "loop")
	p.endLabel(label)
	return func(f *frame) error {
		ran := false
		err := iterate(f, func() error {
			ran = true
			err := body(f)
			j, jumps := errors.AsType[*jump](err)
			switch {
			case !jumps || j.label != "" && j.label != label:
				return err
			case j.again:
				return nil
			}
			return errEnough
		})
		if setsFound {
			f.values[found] = types.NewBool(ran)
		}
		return ignoreEnough(err)
	}
}

func (p *parser) iteration() (_ iteration, setsFound bool) {
	switch {
	case p.accept("for"):
		return p.forLoop(), true
	case p.accept("foreach"):
		return p.arrayLoop(), true
	}
	condition := expression(func(*frame) (typed, error) { return typed{types.NewBool(true), types.Bool}, nil })
	if p.accept("while") {
		condition = p.expr("loop")
	}
	return func(f *frame, round func() error) error {
		for {
			if holds, err := condition.holds(f); !holds {
				return err
			}
			if err := round(); err != nil {
				return err
			}
		}
	}, false
}

func (p *parser) forLoop() iteration {
	start := p.tokens
	p.until("..", "loop")
	counts := p.seesAny("..")
	p.tokens = start
	if counts {
		return p.countingLoop()
	}
	if v, _ := p.scope.find([]string{p.peek(2).Text}); v != nil && v.cursor != nil && p.peek(1).Is("in") {
		return p.cursorLoop()
	}
	targets := p.targets()
	p.expect("in")
	rows := p.rowSource("loop")
	return func(f *frame, round func() error) error {
		return f.loopOver(rows, func(row typed) error {
			if err := f.storeRow(targets, row); err != nil {
				return err
			}
			return round()
		})
	}
}

func (p *parser) countingLoop() iteration {
	name := p.name()
	p.expect("in")
	sign := int64(1)
	if p.accept("reverse") {
		sign = -1
	}
	inside := p.scope
	p.scope = inside.parent // the bounds cannot see the counter
	bounds := []expression{p.expr(".."), nil, p.exprFrom("1")}
	p.expect("..")
	bounds[1] = p.expr("by", "loop")
	if p.accept("by") {
		bounds[2] = p.expr("loop")
	}
	p.scope = inside
	counter := p.scope.declare(name, types.Int4)
	return func(f *frame, round func() error) error {
		var n [3]int64
		for i, what := range []string{"lower bound", "upper bound", "BY value"} {
			v, err := bounds[i].as(f, types.Int4)
			n[i] = v.Int()
			if v.IsNull() {
				return cmp.Or[error](err, sqlerr.New(sqlerr.NullValueNotAllowed, "%s of FOR loop cannot be null", what))
			}
		}
		if n[2] <= 0 {
			return sqlerr.New(sqlerr.InvalidParameterValue, "BY value of FOR loop must be greater than zero")
		}
		for i := n[0]; i*sign <= n[1]*sign; i += n[2] * sign {
			f.values[counter.slot] = types.NewInt(i)
			if err := round(); err != nil {
				return err
			}
		}
		return nil
	}
}

func (p *parser) arrayLoop() iteration {
	targets := p.targets()
	depth := 0
	if p.accept("slice") {
		depth = int(sqlerr.Must(types.Int4.Parse(types.DefaultEnv, p.source("in"))).Int())
	}
	p.expect("in", "array")
	source := p.expr("loop")
	return func(f *frame, round func() error) error {
		array, err := source(f)
		switch {
		case err != nil:
			return err
		case array.IsNull():
			return sqlerr.New(sqlerr.NullValueNotAllowed, "FOREACH expression must not be null")
		case !array.typ.Base().IsArray():
			return sqlerr.New(sqlerr.DatatypeMismatch, "FOREACH expression must yield an array, not type %s", array.typ)
		}
		held := f.exec.Memory.Reserve(aVariable)
		defer held.Free()
		if err := held.Grow(f.ctx, array.Size()); err != nil {
			return err
		}
		dims := array.Array().Dims
		size := 1
		if depth < 0 || depth > len(dims) {
			return sqlerr.New(sqlerr.ArraySubscriptError, "slice dimension (%d) is out of the valid range 0..%d", depth, len(dims))
		}
		for _, dim := range dims[len(dims)-depth:] {
			size *= dim.Len
		}
		for elems := range slices.Chunk(array.Array().Elems, size) {
			switch elem := (typed{elems[0], array.typ.Base().Elem}); {
			case depth > 0:
				err = f.store(targets[0], typed{types.NewArray(&types.Array{Dims: dims[len(dims)-depth:], Elems: elems}), array.typ})
			case len(targets) > 1 && elem.typ.Base().Kind() == types.KindRow:
				err = f.storeRow(targets, typed{elem.Value, elem.typ.Base()})
			default:
				err = f.store(targets[0], elem)
			}
			if err != nil {
				return err
			}
			if err := round(); err != nil {
				return err
			}
		}
		return nil
	}
}

func (p *parser) returning() step {
	if p.seesAny("next", "query") {
		return p.returningMore()
	}
	if !p.returnsValue() {
		if !p.seesAny(";") {
			sqlerr.Refuse(sqlerr.DatatypeMismatch, "RETURN cannot have a parameter in this function")
		}
		return func(*frame) error { return errReturn }
	}
	value := p.expr()
	return func(f *frame) (err error) {
		f.result, err = f.returnValue(value)
		return cmp.Or(err, errReturn)
	}
}

// returningMore parses RETURN NEXT or RETURN QUERY.
func (p *parser) returningMore() step {
	word := p.name()
	if !p.scope.body.function.ReturnsSet {
		sqlerr.Refuse(sqlerr.DatatypeMismatch, "cannot use RETURN %s in a non-SETOF function", strings.ToUpper(word))
	}
	if word == "query" {
		rows := p.rowSource()
		found := p.found
		return func(f *frame) error {
			o, err := f.returnRowsOf(rows)
			f.note(found, o)
			return err
		}
	}
	if p.scope.body.outputs != nil {
		return func(f *frame) error { return f.returnNext(f.outputValue()) }
	}
	value := p.expr()
	return func(f *frame) error {
		v, err := f.returnValue(value)
		if err != nil {
			return err
		}
		return f.returnNext(v)
	}
}
