package routine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// rowSource parses a query, or EXECUTE with its USING clause.
func (p *parser) rowSource(stops ...string) rowSource {
	if !p.accept("execute") {
		return p.sql(p.source(stops...))
	}
	d := &dynamic{text: p.expr(append(stops, "using")...)}
	p.using(d, stops...)
	return d
}

// dynamic is SQL whose text is computed.
type dynamic struct {
	text      expression
	args      []expression
	forCursor bool
}

func (p *parser) using(d *dynamic, stops ...string) {
	for more := p.accept("using"); more; more = p.accept(",") {
		d.args = append(d.args, p.expr(append(stops, ",")...))
	}
}

func (d *dynamic) prepare(f *frame) (statements []Prepared, args Arguments, err error) {
	text, err := d.text.as(f, types.Text)
	if text.IsNull() {
		return nil, args, cmp.Or[error](err, sqlerr.New(sqlerr.NullValueNotAllowed, "query string argument of EXECUTE is null"))
	}
	args = Arguments{frame: f, version: new(f.typesVersion)}
	args.text, err = f.reserveText(f.ctx, text.Text())
	if err != nil {
		return nil, args, err
	}
	for _, e := range d.args {
		v, err := e(f)
		if err == nil {
			err = args.text.Grow(f.ctx, v.Size())
		}
		if err != nil {
			return nil, args, err
		}
		args.Types = append(args.Types, v.typ)
		args.Values = append(args.Values, v.Value)
	}
	source := Source{Memory: args.text, Dynamic: true, ForCursor: d.forCursor}
	source.Variables = f.addTransitionTables(&args)
	parsed, err := syntax.ParseIn(cpu.TaskOf(f.ctx), text.Text())
	for _, p := range parsed {
		if create, ok := p.Statement.(*syntax.CreateTableAs); ok && create.SelectInto {
			return nil, args, sqlerr.New(sqlerr.FeatureNotSupported, "EXECUTE of SELECT ... INTO is not implemented").
				WithHint("Write EXECUTE ... INTO to set variables, or EXECUTE CREATE TABLE ... AS to make a table.")
		}
		source.Tree = p.Statement
		statements = append(statements, f.host.Prepare(source))
	}
	return statements, args, err
}

// transitionTables are all that dynamic SQL can name of a frame. Each stands for a parameter.
type transitionTables map[string]syntax.Expr

func (transitionTables) Resolve(*syntax.ColumnRef, bool) (syntax.Expr, error) { return nil, nil }
func (t transitionTables) Rows(name string) syntax.Expr                       { return t[name] }

// addTransitionTables adds those of a trigger to the arguments of dynamic SQL.
func (f *frame) addTransitionTables(args *Arguments) transitionTables {
	tables := transitionTables{}
	for name, v := range f.body.tables {
		if name == "" {
			continue
		}
		args.Types = append(args.Types, f.types[v.slot])
		args.Values = append(args.Values, f.values[v.slot])
		tables[name] = &syntax.Param{Number: len(args.Values)}
	}
	return tables
}

// into is an INTO clause.
type into struct {
	targets []target
	strict  bool
	// dynamic is set in EXECUTE, which runs its statement to the end and lets it return many rows.
	dynamic bool
}

func (p *parser) into() *into {
	if !p.accept("into") {
		return nil
	}
	return &into{strict: p.accept("strict"), targets: p.targets()}
}

// run runs SQL, and stores its first row. Without a clause it discards the rows.
func (in *into) run(f *frame, rows rowSource) (Outcome, error) {
	if in == nil {
		return f.fetch(rows, nil)
	}
	var first typed
	o, err := f.fetch(rows, func(row typed) error {
		isFirst := first.typ == nil
		if isFirst {
			first = row
		}
		if in.dynamic || in.strict && isFirst {
			return nil
		}
		return errEnough // Computing another row could fail, or have side effects.
	})
	switch {
	case err != nil:
		return o, err
	case o.RowType == nil:
		return o, sqlerr.New(sqlerr.SyntaxError, "INTO used with a command that cannot return data")
	case o.Count > 1 && (in.strict || !in.dynamic && o.Query && o.Command != "SELECT"):
		return o, sqlerr.New(tooManyRows, "query returned more than one row")
	case first.typ == nil && in.strict:
		return o, sqlerr.New(noDataFound, "query returned no rows")
	}
	if !in.dynamic {
		o.Count = min(o.Count, 1)
	}
	return o, f.storeRow(in.targets, typed{first.Value, o.RowType})
}

// note sets FOUND and ROW_COUNT.
func (f *frame) note(found *variable, o Outcome) {
	f.values[found.slot] = types.NewBool(o.Count > 0)
	f.rowCount = o.Count
}

// command parses PERFORM, EXECUTE or any SQL statement.
func (p *parser) command() step {
	if p.accept("execute") {
		return p.execute()
	}
	discards := p.accept("perform")
	text, in := p.commandText()
	if discards {
		text = "SELECT " + text
	}
	s := p.sql(text)
	found := p.found
	switch tree := s.tree.(type) {
	case *syntax.CallProcedure:
		p.scope.body.mayCommit = true
		return p.call(s, tree.Call)
	case *syntax.Do:
		p.scope.body.mayCommit = true
	}
	return func(f *frame) error {
		o, err := in.run(f, s)
		switch {
		case err != nil:
			return err
		case o.RowType != nil && in == nil && !discards:
			return sqlerr.New(sqlerr.SyntaxError, "query has no destination for result data").
				WithHint("If you want to discard the results of a SELECT, use PERFORM instead.")
		case o.Query:
			f.note(found, o)
		default:
			f.rowCount = o.Count
		}
		return nil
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
			pieces = append(pieces, p.textOf(tokens))
			previous = tokens[len(tokens)-1].Text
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
	if in != nil {
		in.dynamic = true
	}
	return func(f *frame) error {
		o, err := in.run(f, d)
		f.rowCount = o.Count
		return err
	}
}

// call gives the outputs of a procedure to the variables that were passed for them.
func (p *parser) call(s *statement, c *syntax.Call) step {
	passed := make([]*variable, len(c.Args))
	for i, arg := range c.Args {
		if ref, ok := arg.(*syntax.ColumnRef); ok {
			if v, fields := p.scope.find(ref.Names); len(fields) == 0 {
				passed[i] = v
			}
		}
	}
	return func(f *frame) error {
		var outputs typed
		o, err := f.query(s, func(row typed) error {
			outputs = row
			return nil
		})
		if err != nil || o.RowType == nil {
			return err
		}
		procedure, err := catalog.Get[*catalog.Function](f.catalog(), o.Procedure)
		if procedure == nil { // It may have dropped itself.
			return cmp.Or[error](err, sqlerr.New(sqlerr.UndefinedFunction, "procedure %s does not exist", c.Name))
		}
		return f.storeOutputs(procedure, c.ArgNames, passed, outputs)
	}
}

// storeOutputs finds the argument for each output parameter, by its name or else by its position.
func (f *frame) storeOutputs(procedure *catalog.Function, names []string, passed []*variable, outputs typed) error {
	column := 0
	for position, param := range procedure.Params {
		if !param.Mode.IsOutput() {
			continue
		}
		i := position
		if i >= len(passed) || names != nil && names[i] != "" {
			i = slices.Index(names, param.Name)
		}
		if i < 0 || passed[i] == nil || passed[i].constant {
			return sqlerr.New(sqlerr.SyntaxError,
				`procedure parameter "%s" is an output parameter but corresponding argument is not writable`, param.Name)
		}
		if err := f.set(passed[i], typed{outputs.Row().Fields[column], outputs.typ.Fields[column].Type}); err != nil {
			return err
		}
		column++
	}
	return nil
}
