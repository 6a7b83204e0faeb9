package routine

import (
	"errors"
	"sync"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// statement is SQL that is written in a routine. Its parameters are the slots of the routine's frame.
type statement struct {
	tree      syntax.Statement
	scope     *scope
	forCursor bool
	prepared  []Prepared // its only one, once it has been reached
	mentions  func() *mentions
}

func newStatement(tree syntax.Statement, s *scope) *statement {
	expandStars(tree, s)
	return &statement{tree: tree, scope: s, mentions: sync.OnceValue(func() *mentions { return findMentions(tree, s) })}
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

// errEnough ends a statement early, from the function that is given its rows.
var errEnough = errors.New("no more rows are wanted")

// A rowSource is a statement, or the dynamic SQL of EXECUTE.
type rowSource interface {
	// prepare returns the statements to run, of which only the last gives rows, and their parameters.
	prepare(f *frame) ([]Prepared, Arguments, error)
}

func (s *statement) prepare(f *frame) ([]Prepared, Arguments, error) {
	if s.prepared == nil {
		s.prepared = []Prepared{f.host.Prepare(Source{Tree: s.tree, Variables: s.scope, Memory: s.scope.body.memory, ForCursor: s.forCursor})}
	}
	return s.prepared, Arguments{Types: f.types, Values: f.values, frame: f, version: &f.typesVersion}, nil
}

// query runs SQL, and gives its rows to each, unless that is nil.
func (f *frame) query(source rowSource, each func(row typed) error) (Outcome, error) {
	f.private.shareWith(source)
	return f.execute(source, each)
}

// fetch is query for a caller whose each only takes note of rows, and assigns to no variable.
func (f *frame) fetch(source rowSource, each func(row typed) error) (Outcome, error) {
	o, err := f.execute(source, each)
	f.private.shareAfter(source, o)
	return o, err
}

func (f *frame) execute(source rowSource, each func(row typed) error) (o Outcome, err error) {
	statements, args, err := source.prepare(f)
	defer args.text.Release()
	if err != nil {
		return o, err
	}
	for i, s := range statements {
		var take RowFunc
		if each != nil && i == len(statements)-1 {
			take = func(rowType *types.Type, fields []types.Value) (bool, error) {
				err := each(typed{types.NewRow(rowType, fields), rowType})
				return err == nil, ignoreEnough(err)
			}
		}
		o, err = s.Run(args, take)
		if err != nil {
			break
		}
	}
	return o, err
}

func ignoreEnough(err error) error {
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// compileSQL compiles a body in SQL, whose result is that of its last statement.
func compileSQL(s *scope, function *catalog.Function) (step, error) {
	trees, err := function.Statements()
	statements := make([]*statement, len(trees))
	for i, tree := range trees {
		statements[i] = newStatement(tree, s)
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
	if err == nil && o.RowType == nil {
		return returnsNoRows(f.resultType)
	}
	return err
}

// returnRow makes a row of a query the result, or one more row of it.
func (f *frame) returnRow(row typed) (err error) {
	f.result, err = f.asResult(row)
	if err != nil {
		return err
	}
	if !f.body.function.ReturnsSet {
		return errEnough
	}
	return f.returnNext(f.result)
}
