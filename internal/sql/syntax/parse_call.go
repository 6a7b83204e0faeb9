package syntax

import "github.com/quoratedb/quorate/internal/sql/sqlerr"

func (p *parser) call() *Call {
	c := &Call{Position: p.pos(), Name: p.routineName()}
	p.expect("(")
	if c.Star = p.accept("*"); !c.Star && !p.sees(")") {
		c.Distinct = !p.accept("all") && p.accept("distinct")
		p.arguments(c)
		c.OrderBy = p.orderBy()
	}
	p.expect(")")
	at := p.pos()
	if p.accept("within", "group", "(") {
		if c.OrderBy != nil || c.Distinct {
			conflicting := "multiple ORDER BY clauses"
			if c.Distinct {
				conflicting = "DISTINCT"
			}
			p.refuse(at, sqlerr.SyntaxError, "cannot use %s with WITHIN GROUP",
				conflicting)
		}
		c.OrderBy, c.WithinGroup = p.orderBy(), true
		if c.OrderBy == nil {
			p.unexpected()
		}
		p.expect(")")
	}
	return p.aggregation(c)
}

// aggregation parses the FILTER and OVER that may follow a call.
func (p *parser) aggregation(c *Call) *Call {
	if p.accept("filter") {
		p.expect("(", "where")
		c.Filter = p.expr()
		p.expect(")")
	}
	if p.accept("over") {
		if p.sees("(") {
			c.Over = p.window()
		} else {
			c.Over = &Window{Position: p.pos(), Base: p.ident(), Bare: true}
		}
	}
	return c
}

func (p *parser) arguments(c *Call) {
	for more := true; more; more = !c.Variadic && p.accept(",") {
		c.Variadic = p.accept("variadic")
		if p.peek(1).is("=>") || p.peek(1).is(":=") {
			if c.ArgNames == nil {
				c.ArgNames = make([]string, len(c.Args))
			}
			c.ArgNames = append(c.ArgNames, p.label())
			p.take()
		} else if c.ArgNames != nil {
			p.refuse(p.pos(), sqlerr.SyntaxError, "positional argument cannot follow named argument")
		}
		c.Args = append(c.Args, p.expr())
	}
}

func (p *parser) namedWindow() *Window {
	at := p.pos()
	name := p.ident()
	p.expect("as")
	w := p.window()
	w.Position = at
	w.Name = name
	return w
}

var frameUnits = [...]string{FrameRange: "range", FrameRows: "rows", FrameGroups: "groups"}

var exclusions = [...]string{
	ExcludeNothing: "no others", ExcludeCurrentRow: "current row", ExcludeGroup: "group", ExcludeTies: "ties",
}

func (p *parser) window() *Window {
	w := &Window{Position: p.pos()}
	p.expect("(")
	if p.peek(0).isIdent() && !p.sees("partition") && !p.seesAny(frameUnits[:]...) {
		w.Base = p.ident()
	}
	if p.accept("partition") {
		p.expect("by")
		w.PartitionBy = list(p, (*parser).expr)
	}
	w.OrderBy = p.orderBy()
	if p.seesAny(frameUnits[:]...) {
		w.Frame = p.frame()
	}
	p.expect(")")
	return w
}

// oneOf takes one of the phrases, and returns its index.
func (p *parser) oneOf(phrases []string) int {
	for i, phrase := range phrases {
		if p.acceptPhrase(phrase) != "" {
			return i
		}
	}
	p.unexpected()
	return 0
}

func (p *parser) frame() *Frame {
	f := &Frame{Unit: FrameUnit(p.oneOf(frameUnits[:])), End: FrameBound{Kind: CurrentRow}}
	between := p.accept("between")
	at := p.pos()
	if f.Start = p.frameBound(); f.Start.Kind == UnboundedFollowing {
		p.refuse(at, sqlerr.WindowingError, "frame start cannot be UNBOUNDED FOLLOWING")
	}
	if between {
		p.expect("and")
		at = p.pos()
		f.End = p.frameBound()
	}
	switch {
	case f.End.Kind == UnboundedPreceding:
		p.refuse(at, sqlerr.WindowingError, "frame end cannot be UNBOUNDED PRECEDING")
	case f.End.Kind < f.Start.Kind:
		start := "following"
		if f.Start.Kind == CurrentRow {
			start = "current"
		}
		end := "end with current row"
		if between {
			end = "have preceding rows"
		}
		p.refuse(at, sqlerr.WindowingError, "frame starting from %s row cannot %s",
			start,
			end)
	}
	if p.accept("exclude") {
		f.Exclude = Exclusion(p.oneOf(exclusions[:]))
	}
	return f
}

func (p *parser) frameBound() FrameBound {
	switch {
	case p.accept("unbounded", "preceding"):
		return FrameBound{Kind: UnboundedPreceding}
	case p.accept("unbounded", "following"):
		return FrameBound{Kind: UnboundedFollowing}
	case p.accept("current", "row"):
		return FrameBound{Kind: CurrentRow}
	}
	offset := p.expr()
	kind := Following
	if p.either("preceding", "following") {
		kind = Preceding
	}
	return FrameBound{kind, offset}
}
