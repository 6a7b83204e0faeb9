package exec

import (
	"context"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Explain describes the plan for the given parameters. With the option ANALYZE
// it runs the plan, writes and all, and adds what each step did.
func (p *Program) Explain(ctx context.Context, env *Env, params []types.Value, options []syntax.Option) (_ *plan.Explanation, err error) {
	defer sqlerr.Catch(&err)
	on, err := explainSwitches(env, options)
	if err != nil {
		return nil, err
	}
	p, err = p.authorizedForRun(env, params)
	if err != nil {
		return nil, err
	}
	size := env.Memory.Reserve(aPlan)
	defer size.Free()
	if err := p.reserve(ctx, env, &size); err != nil {
		return nil, err
	}
	start := time.Now()
	built, err := plan.Build(ctx, p.query, p.options, plan.Arguments{Env: env.Values, Params: params})
	if err != nil {
		return nil, err
	}
	c := newCompiler(env.Values, built, p.options)
	c.explaining = &plan.ExplainOptions{
		Costs: on["costs"], Timing: on["timing"], Verbose: on["verbose"], Needed: map[*plan.Node]bind.ColumnSet{},
	}
	if on["analyze"] {
		c.explaining.Actual = map[*plan.Node]*plan.Actual{}
	}
	rows := c.rows()
	check(p.reserveExtra(ctx, env, &size, rows))
	summary := []plan.Property{timeSince("Planning", start)}

	if on["analyze"] {
		defer rows.release()
		start = time.Now()
		err = rows.start(ctx, env, params)
		for more := err == nil; more; {
			more, err = rows.Next(ctx)
		}
		if err != nil {
			return nil, err
		}
		summary = append(summary, timeSince("Execution", start))
	}
	explanation := built.Explain(env.Values, *c.explaining)
	if on["summary"] {
		explanation.Milliseconds = summary
	}
	return explanation, env.Values.Reserve(explanation.Memory())
}

func timeSince(phase string, start time.Time) plan.Property {
	return plan.Property{Name: phase + " Time", Value: time.Since(start).Seconds() * 1000}
}

func explainSwitches(env *Env, options []syntax.Option) (map[string]bool, error) {
	on := map[string]bool{"costs": true, "timing": true}
	for _, o := range options {
		value := true
		if o.HasValue && o.Name != "format" {
			v, err := types.Bool.Parse(env.Values, o.Value)
			if err != nil {
				return nil, sqlerr.New(sqlerr.SyntaxError, "%s requires a Boolean value", o.Name).At(o.Pos())
			}
			value = v.Bool()
		}
		switch o.Name {
		case "analyze", "analyse":
			on["analyze"] = value
		case "costs", "timing", "verbose", "summary":
			on[o.Name] = value
		case "buffers", "wal", "settings", "memory": // there is nothing of the kind to report
		case "format":
			if !strings.EqualFold(o.Value, "text") && !strings.EqualFold(o.Value, "json") {
				return nil, sqlerr.Unsupported("EXPLAIN in the format %s", o.Value).At(o.Pos())
			}
		case "generic_plan", "serialize":
			return nil, sqlerr.Unsupported("the EXPLAIN option %s", o.Name).At(o.Pos())
		default:
			return nil, sqlerr.New(sqlerr.SyntaxError, `unrecognized EXPLAIN option "%s"`, o.Name).At(o.Pos())
		}
	}
	if _, given := on["summary"]; !given {
		on["summary"] = on["analyze"]
	}
	return on, nil
}

// measured counts and times an operator, for EXPLAIN ANALYZE.
type measured struct {
	m      *machine
	input  operator
	actual *plan.Actual
	timed  bool
}

func (o *measured) Open() {
	o.actual.Loops++
	o.measure(o.input.Open)
}

func (o *measured) Next() (more bool) {
	o.measure(func() { more = o.input.Next() })
	if more {
		o.actual.Rows++
	}
	return more
}

func (o *measured) measure(step func()) {
	var start time.Time
	if o.timed {
		start = time.Now()
	}
	// What is spilled counts only for the innermost operator that is running.
	outer := o.m.spilledEver
	step()
	o.actual.SpilledBytes += o.m.spilledEver - outer
	o.m.spilledEver = outer
	if o.timed {
		o.actual.Elapsed += time.Since(start)
	}
}
