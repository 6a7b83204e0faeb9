package routine

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/ddl"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
)

// statement is SQL inside a routine, with its plan once it has run.
type statement struct {
	tree  syntax.Statement
	scope *scope // nil if its parameters are not a frame's slots
	plan  *prepared
	// notifies marks a NOTIFY, which is run as a query of no rows.
	notifies  bool
	forCursor bool
}

// prepared is a statement as it was bound under certain conditions.
type prepared struct {
	version catalog.Version
	user    catalog.RoleID
	path    []string
	params  []*types.Type

	query   *bind.Query
	program *exec.Program
	rowType *types.Type
}

func newStatement(tree syntax.Statement, s *scope) *statement {
	if s != nil {
		expandStars(tree, s)
	}
	notify, notifies := tree.(*syntax.Notify)
	if notifies {
		text := func(s string) syntax.Expr { return &syntax.Literal{Kind: syntax.StringLiteral, Text: s} }
		call := &syntax.Call{Name: syntax.Name{Name: "pg_notify"}, Args: []syntax.Expr{text(notify.Channel), text(notify.Payload)}}
		tree = &syntax.Query{Body: &syntax.Select{Where: &syntax.Is{Expr: call}}}
	}
	return &statement{tree: tree, scope: s, notifies: notifies}
}

// expandStars makes NEW.* and the like stand for a variable's fields in VALUES
// and in rows.
func expandStars(tree syntax.Node, s *scope) {
	expand := func(e *syntax.Expr) {
		if ref, ok := (*e).(*syntax.ColumnRef); ok && ref.Star && len(ref.Names) > 0 {
			if v, _ := s.find(ref.Names); v != nil && v.mayBeRow() {
				*e = &syntax.Field{Expr: &syntax.ColumnRef{Names: ref.Names}, Star: true}
			}
		}
	}
	syntax.Walk(tree, func(n syntax.Node) bool {
		var lists [][]syntax.Expr
		switch n := n.(type) {
		case *syntax.Values:
			lists = n.Rows
		case *syntax.Row:
			lists = append(lists, n.Fields)
		}
		for _, list := range lists {
			for i := range list {
				expand(&list[i])
			}
		}
		return true
	})
}

func (f *frame) bindEnv(s *statement) *bind.Env {
	env := *f.env().Bind
	env.LiftLiterals, env.ForCursor = false, s.forCursor
	if s.scope != nil {
		env.Variables = s.scope
	}
	return &env
}

func sameType(a, b *types.Type) bool {
	return a == b || a.Is(b) && a.Mod == b.Mod &&
		slices.EqualFunc(a.Fields, b.Fields, func(x, y types.Field) bool { return x.Name == y.Name && sameType(x.Type, y.Type) })
}

func (f *frame) prepare(s *statement, params []*types.Type) (*prepared, error) {
	c := f.catalog()
	if p := s.plan; p != nil && p.version == c.Version() && p.user == c.User && slices.Equal(p.path, c.SearchPath) && slices.EqualFunc(p.params, params, sameType) {
		return p, nil
	}
	defer c.Pin(f.body.pin)()
	q, err := bind.Statement(f.bindEnv(s), s.tree, params)
	if err != nil {
		return nil, err
	}
	if len(q.Params) > len(params) {
		return nil, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", len(q.Params))
	}
	fields := make([]types.Field, len(q.Outputs))
	for i, output := range q.Outputs {
		fields[i] = types.Field{Name: output.Name, Type: output.Type}
	}
	s.plan = &prepared{c.Version(), c.User, slices.Clone(c.SearchPath), slices.Clone(params), q, exec.Prepare(q, f.env().Plan), types.NewRecord(fields)}
	return s.plan, nil
}

// outcome is what running a statement came to.
type outcome struct {
	count   int64
	rowType *types.Type // nil if it returns no rows
	writes  bool
}

// errEnough ends a statement early, from the function that is given its rows.
var errEnough = errors.New("no more rows are wanted")

// query runs a statement over the frame's variables.
func (f *frame) query(s *statement, each func(row typed) error) (outcome, error) {
	return f.execute(s, f.types, f.values, each)
}

// execute runs a statement, and gives its rows to each, unless that is nil.
func (f *frame) execute(s *statement, paramTypes []*types.Type, params []types.Value, each func(row typed) error) (o outcome, err error) {
	run := func() error {
		switch s.tree.(type) {
		case *syntax.Query, *syntax.Insert, *syntax.Update, *syntax.Delete, *syntax.Merge:
			o, err = f.stream(s, paramTypes, params, each)
		default:
			o, err = f.utility(s, paramTypes, params, each)
		}
		return err
	}
	if !f.volatile() {
		err = run()
		return o, err
	}
	// A volatile routine sees, at each statement, what has been committed by then.
	t := f.tables().Txn
	for again := true; again; again = errors.Is(err, table.ErrStale) && o.count == 0 && f.ctx.Err() == nil {
		err = t.Substatement(func() error {
			if err := f.catalog().Use(t.Snapshot()); err != nil {
				return err
			}
			return run()
		})
		err = cmp.Or(err, f.catalog().Use(t.Snapshot()))
	}
	return o, err
}

// permit refuses a change that the routine or the transaction may not make.
func (f *frame) permit(command string) error {
	if !f.volatile() {
		return sqlerr.New(sqlerr.FeatureNotSupported, "%s is not allowed in a non-volatile function", command)
	}
	if readOnly, _ := f.session().Setting("transaction_read_only"); readOnly == "on" {
		return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", command)
	}
	return nil
}

func (f *frame) stream(s *statement, paramTypes []*types.Type, params []types.Value, each func(typed) error) (o outcome, err error) {
	p, err := f.prepare(s, paramTypes)
	if err == nil && (p.query.Writes || p.query.Locks) {
		err = f.permit(p.query.Command.String())
		defer f.setBarred(barredCall{})() // A write is plainly about the present, and so are its checks and triggers.
	}
	if err == nil {
		err = f.checkNotBarred(p.query)
	}
	if err != nil {
		return o, err
	}
	rows, err := p.program.Start(f.ctx, f.exec, params)
	if err != nil {
		return o, err
	}
	defer rows.Close()
	for more := true; more && err == nil; {
		if more, err = rows.Next(f.ctx); more && each != nil {
			f.position = rows.Position()
			err = each(typed{types.NewRow(p.rowType, slices.Clone(rows.Row())), p.rowType})
		}
	}
	o = outcome{rows.Count(), terse.If(p.query.ReturnsRows, p.rowType, nil), p.query.Writes}
	return o, terse.If(errors.Is(err, errEnough), nil, err)
}

// utility runs a statement that is not planned.
func (f *frame) utility(s *statement, paramTypes []*types.Type, params []types.Value, each func(typed) error) (o outcome, err error) {
	switch tree := s.tree.(type) {
	case syntax.Definition:
		if err := f.permit(tree.Tag()); err != nil {
			return o, err
		}
		env := f.env()
		env.InBlock, env.Lent = true, ddl.Lent{Variables: f.bindEnv(s).Variables, Types: paramTypes, Values: params}
		_, err = ddl.Run(f.ctx, env, tree)
	case *syntax.CallProcedure:
		return f.callProcedure(s, tree, paramTypes, params, each)
	case *syntax.Do:
		if err = f.permit("DO"); err == nil {
			err = f.Do(f.ctx, tree)
		}
	case *syntax.SetConstraints:
		err = f.tables().SetConstraints(f.ctx, tree)
	case *syntax.Set, *syntax.Reset, *syntax.Listen, *syntax.Unlisten:
		err = f.host().RunCommand(tree)
	case *syntax.Show:
		name := &syntax.Literal{Kind: syntax.StringLiteral, Text: tree.Name}
		value := syntax.Target{Expr: &syntax.Call{Name: syntax.Name{Name: "current_setting"}, Args: []syntax.Expr{name}}, Alias: tree.Name}
		return f.stream(&statement{tree: &syntax.Query{Body: &syntax.Select{Targets: []syntax.Target{value}}}}, nil, nil, each)
	case *syntax.Explain:
		return f.explain(&statement{tree: tree.Statement, scope: s.scope}, tree, paramTypes, params, each)
	case *syntax.Commit, *syntax.Rollback, *syntax.Begin, *syntax.Savepoint, *syntax.RollbackTo, *syntax.Release:
		err = sqlerr.Unsupported("transaction control in a routine")
	default:
		err = sqlerr.Unsupported("%s in a routine", strings.ToUpper(reflect.TypeOf(tree).Elem().Name()))
	}
	return o, err
}

func (f *frame) explain(s *statement, tree *syntax.Explain, paramTypes []*types.Type, params []types.Value, each func(typed) error) (outcome, error) {
	p, err := f.prepare(s, paramTypes)
	if err == nil && (p.query.Writes || p.query.Locks) {
		err = f.permit("EXPLAIN")
	}
	if err != nil {
		return outcome{}, err
	}
	explanation, err := p.program.Explain(f.ctx, f.exec, params, tree.Options)
	if err != nil {
		return outcome{}, err
	}
	column := plan.ExplainColumn(tree)
	lines, err := explanation.Rows(column)
	t := types.NewRecord([]types.Field{{Name: column.Name, Type: column.Type}})
	for i := 0; i < len(lines) && err == nil && each != nil; i++ {
		err = each(typed{types.NewRow(t, []types.Value{types.NewText(lines[i])}), t})
	}
	return outcome{count: int64(len(lines)), rowType: t}, terse.If(errors.Is(err, errEnough), nil, err)
}

func (f *frame) callProcedure(s *statement, tree *syntax.CallProcedure, paramTypes []*types.Type, params []types.Value,
	each func(typed) error,
) (outcome, error) {
	p, err := f.BindCall(f.bindEnv(s), tree, paramTypes)
	if err != nil {
		return outcome{}, err
	}
	values, err := f.Call(f.ctx, p, params)
	if err != nil || p.Outputs == nil || each == nil {
		return outcome{}, err
	}
	t := types.NewRecord(p.Outputs)
	err = each(typed{types.NewRow(t, values), t})
	return outcome{count: 1, rowType: t}, terse.If(errors.Is(err, errEnough), nil, err)
}

// compileSQL compiles a body in SQL, whose result is that of its last statement.
func compileSQL(s *scope, text string) (step, error) {
	parsed, err := syntax.Parse(text)
	statements := make([]*statement, len(parsed))
	for i, p := range parsed {
		statements[i] = newStatement(p.Statement, s)
	}
	return func(f *frame) error {
		for i, stmt := range statements {
			if i == len(statements)-1 && !f.resultType.Is(types.Void) {
				return f.returnQuery(stmt)
			}
			if _, err := f.query(stmt, nil); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func (f *frame) returnQuery(s *statement) error {
	o, err := f.query(s, f.returnRow)
	if err == nil && o.rowType == nil {
		return sqlerr.New(sqlerr.InvalidFunctionDefinition, "return type mismatch in function declared to return %s", f.resultType).
			WithDetail("Function's final statement must be SELECT or INSERT/UPDATE/DELETE/MERGE RETURNING.")
	}
	return err
}

// returnRow makes a row of a query the result, or one more row of it.
func (f *frame) returnRow(row typed) (err error) {
	if f.result, err = f.asResult(row); err != nil {
		return err
	}
	if !f.body.function.ReturnsSet {
		return errEnough
	}
	return f.returnNext(f.result)
}
