package routine

import (
	"cmp"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
)

// A rowSource runs SQL, and gives its rows to each, unless that is nil.
type rowSource func(f *frame, each func(row typed) error) (outcome, error)

func (s *statement) rows(f *frame, each func(typed) error) (outcome, error) { return f.query(s, each) }

// rowSource parses a query, or EXECUTE with its USING clause.
func (p *parser) rowSource(stops ...string) rowSource {
	if !p.accept("execute") {
		return p.sql(p.source(stops...)).rows
	}
	d := &dynamic{text: p.expr(append(stops, "using")...)}
	p.using(d, stops...)
	return d.rows
}

// dynamic is SQL whose text is computed.
type dynamic struct {
	text expression
	args []expression
}

func (p *parser) using(d *dynamic, stops ...string) {
	for more := p.accept("using"); more; more = p.accept(",") {
		d.args = append(d.args, p.expr(append(stops, ",")...))
	}
}

func (d *dynamic) rows(f *frame, each func(typed) error) (o outcome, err error) {
	text, err := d.text.as(f, types.Text)
	if text.IsNull() {
		return o, cmp.Or[error](err, sqlerr.New(sqlerr.NullValueNotAllowed, "query string argument of EXECUTE is null"))
	}
	var argTypes []*types.Type
	var args []types.Value
	for _, e := range d.args {
		v, err := e(f)
		if err != nil {
			return o, err
		}
		argTypes, args = append(argTypes, v.typ), append(args, v.Value)
	}
	parsed, err := syntax.Parse(text.Text())
	for i := 0; err == nil && i < len(parsed); i++ {
		o, err = f.execute(newStatement(parsed[i].Statement, nil), argTypes, args, terse.If(i == len(parsed)-1, each, nil))
	}
	return o, err
}

// into is an INTO clause.
type into struct {
	targets []target
	strict  bool
}

func (p *parser) into() *into {
	if !p.accept("into") {
		return nil
	}
	return &into{strict: p.accept("strict"), targets: p.targets()}
}

// run runs SQL, and stores its first row.
func (in *into) run(f *frame, rows rowSource) (outcome, error) {
	var first typed
	several := false
	o, err := rows(f, func(row typed) error {
		if several = first.typ != nil; several {
			return errEnough
		}
		first = row
		return nil
	})
	switch {
	case err != nil:
		return o, err
	case o.rowType == nil:
		return o, sqlerr.New(sqlerr.SyntaxError, "INTO used with a command that cannot return data")
	case several && (in.strict || o.writes):
		return o, sqlerr.New(tooManyRows, "query returned more than one row")
	case first.typ == nil && in.strict:
		return o, sqlerr.New(noDataFound, "query returned no rows")
	}
	o.count = min(o.count, 1)
	return o, f.storeRow(in.targets, typed{first.Value, o.rowType})
}

// note sets FOUND and ROW_COUNT.
func (f *frame) note(found *variable, o outcome) {
	f.values[found.slot], f.rowCount = types.NewBool(o.count > 0), o.count
}

// command parses PERFORM, EXECUTE or any SQL statement.
func (p *parser) command() step {
	if p.accept("execute") {
		return p.execute()
	}
	discards, found := p.accept("perform"), p.found
	text, in := p.commandText()
	s := p.sql(terse.If(discards, "SELECT ", "") + text)
	if call, ok := s.tree.(*syntax.CallProcedure); ok {
		return p.call(s, call.Call)
	}
	_, isDefinition := s.tree.(syntax.Definition)
	return func(f *frame) (err error) {
		var o outcome
		if in != nil {
			o, err = in.run(f, s.rows)
		} else if o, err = f.query(s, nil); err == nil && o.rowType != nil && !discards && !s.notifies {
			return sqlerr.New(sqlerr.SyntaxError, "query has no destination for result data").
				WithHint("If you want to discard the results of a SELECT, use PERFORM instead.")
		}
		if err == nil && !isDefinition {
			f.note(found, o)
		}
		return err
	}
}

// commandText returns a statement's text without its INTO clause.
func (p *parser) commandText() (text string, in *into) {
	var pieces []string
	for previous := ""; !p.seesAny(";"); {
		if p.seesAny("into") && (previous == "insert" || previous == "merge") {
			pieces = append(pieces, p.name())
		} else if p.seesAny("into") && in == nil {
			in = p.into()
		} else if p.seesAny("into") {
			p.unexpected()
		}
		if tokens := p.until("into"); len(tokens) > 0 {
			pieces, previous = append(pieces, p.textOf(tokens)), tokens[len(tokens)-1].Text
		}
	}
	return strings.Join(pieces, " "), in
}

func (p *parser) execute() step {
	d := &dynamic{text: p.expr("into", "using")}
	in := p.into()
	p.using(d, "into")
	if in == nil {
		in = p.into()
	}
	return func(f *frame) (err error) {
		var o outcome
		if in != nil {
			o, err = in.run(f, d.rows)
		} else {
			o, err = d.rows(f, nil)
		}
		f.rowCount = o.count
		return err
	}
}

// call gives the outputs of a procedure to the variables that were passed for them.
func (p *parser) call(s *statement, c *syntax.Call) step {
	passed := make([]*variable, len(c.Args))
	for i, arg := range c.Args {
		if ref, ok := arg.(*syntax.ColumnRef); ok && len(ref.Names) == 1 {
			passed[i], _ = p.scope.find(ref.Names)
		}
	}
	return func(f *frame) error {
		_, err := f.query(s, func(row typed) error {
			procedures, err := f.catalog().Functions(c.Name)
			if err != nil || len(procedures) != 1 || c.ArgNames != nil {
				return cmp.Or[error](err, sqlerr.Unsupported("an output of an overloaded procedure, or one passed by name,"))
			}
			var targets []target
			for i, param := range procedures[0].Params {
				if !param.Mode.IsOutput() {
					continue
				}
				if i >= len(passed) || passed[i] == nil || passed[i].constant {
					return sqlerr.New(sqlerr.SyntaxError,
						`procedure parameter "%s" is an output parameter but corresponding argument is not writable`, param.Name)
				}
				targets = append(targets, target{variable: passed[i]})
			}
			return f.storeRow(targets, row)
		})
		return err
	}
}
