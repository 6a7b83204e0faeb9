package ddl

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
)

// pin gives the names in a tree their schemas, so that it means the same under any search path,
// and returns the objects that they stand for. The tree has been bound, which has given the calls
// of users' functions their schemas already. chosen is from its Resolution.
func (cmd *command) pin(tree syntax.Node, chosen []catalog.ID) []catalog.ID {
	uses := slices.Clone(chosen)
	catalog.EditNames(tree, func(space catalog.Space, name *syntax.Name) {
		d, found := cmd.meaningOf(space, *name)
		switch {
		case !found:
		case d == nil:
			name.Schema = syntax.SystemSchema
		default:
			name.Database, name.Schema = "", schemaOf(cmd, d)
			if !slices.Contains(uses, d.Common().ID) {
				uses = append(uses, d.Common().ID)
			}
		}
	})
	return uses
}

// meaningOf returns the descriptor that a name stands for, which is nil for a built-in type.
// Of functions it finds only those of extensions.
func (cmd *command) meaningOf(space catalog.Space, name syntax.Name) (_ catalog.Descriptor, found bool) {
	if space == catalog.Functions {
		if name.Schema == "" && builtin.Lookup(name.Name) != nil {
			return nil, false
		}
		_, extension, err := cmd.ExtensionFunctions(name)
		check(err)
		return extension, extension != nil
	}
	e := must(cmd.Find(space, must(cmd.PinnedName(space, name))))
	element, isArray := strings.CutPrefix(name.Name, "_")
	switch {
	case e.ID != 0:
		return must(cmd.Object(e.Holder)), true
	case space == catalog.Types && isArray:
		return cmd.meaningOf(space, syntax.Name{Schema: name.Schema, Name: element})
	}
	return nil, false
}

// pinCopies notes that the statement may store the expressions of t again, as LIKE does. They
// must then mean what they do now.
func (cmd *command) pinCopies(t *catalog.Table) {
	for _, e := range catalog.Exprs(t) {
		cmd.copied[e.Tree] = e.Pin()
	}
}

// store checks an expression over the columns of a table, which may be nil, and
// returns it in the form that descriptors hold.
func (cmd *command) store(e syntax.Expr, over *catalog.Table, want *types.Type, clause string) (*catalog.Expr, *bind.Scalar) {
	defer cmd.Pin(cmd.copied[e])()
	env := cmd.recordingEnv()
	bound := must(bind.Expression(env, e, over, want, clause))
	format := syntax.Format{Replace: make(map[syntax.Expr][]syntax.Expr)}
	var slots []int // in the order of their first mention, as PostgreSQL lists them
	syntax.Walk(e, func(n syntax.Node) bool {
		if ref, ok := n.(*syntax.ColumnRef); ok && !ref.Star {
			name := ref.Names[len(ref.Names)-1]
			format.Replace[ref] = []syntax.Expr{columnRef(name)}
			if slot := over.Slot(name); slot >= 0 {
				slots = append(slots, slot)
			}
		}
		return true
	})
	cmd.spell(e, env.Resolution, format.Replace)
	stored := &catalog.Expr{Tree: must(syntax.ParseExpr(format.Expr(e)))}
	for _, slot := range append(slots, bound.Slots...) {
		if !slices.Contains(stored.Columns, slot) {
			stored.Columns = append(stored.Columns, slot)
		}
	}
	stored.Uses = cmd.pin(stored.Tree, env.Resolution.Chosen)
	stored.Text = syntax.FormatExpr(stored.Tree)
	return stored, bound
}

// recordingEnv returns an environment for one tree, which notes how it was resolved.
func (cmd *command) recordingEnv() *bind.Env {
	env := cmd.bind
	env.Resolution = bind.NewResolution()
	return &env
}

// typeName returns the name of a type, without its modifier.
func (cmd *command) typeName(t *types.Type) *syntax.TypeName {
	array := t.IsArray() && t.ArrayOID == 0
	if array {
		t = t.Elem
	}
	name := syntax.Name{Schema: cmp.Or(must(cmd.TypeSchema(t)), syntax.SystemSchema), Name: t.Name}
	return &syntax.TypeName{Name: name, Array: array}
}

// storeImmutable is store for an expression whose result is kept.
func (cmd *command) storeImmutable(e syntax.Expr, over *catalog.Table, want *types.Type, clause, problem string) (*catalog.Expr, *types.Type) {
	stored, bound := cmd.store(e, over, want, clause)
	if bound.Expr.Volatility() != builtin.Immutable {
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "%s", problem)
	}
	return stored, bound.Expr.Type
}

// storeQuery checks the query of a view, and gives it to t in the form that
// descriptors hold. Each column is spelled out with its relation, so that
// columns that are added later change nothing.
func (cmd *command) storeQuery(t *catalog.Table, q *syntax.Query) *bind.Query {
	env := cmd.recordingEnv()
	bound := must(bind.Statement(env, q, nil))
	if bound.Writes {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "views must not contain data-modifying statements in WITH")
	}
	if len(bound.Params) > 0 {
		sqlerr.Refuse(sqlerr.UndefinedParameter, "there is no parameter $1")
	}
	resolved := env.Resolution
	format := syntax.Format{Replace: make(map[syntax.Expr][]syntax.Expr), Common: resolved.Common}
	for e, n := range resolved.Outputs {
		format.Replace[e] = []syntax.Expr{&syntax.Literal{Kind: syntax.IntegerLiteral, Text: strconv.Itoa(n)}}
	}
	for e, columns := range resolved.Columns {
		for _, c := range columns {
			names := terse.If(c.Relation == "", []string{c.Column}, []string{c.Relation, c.Column})
			if ref, ok := e.(*syntax.ColumnRef); ok && c.Relation == "" && len(ref.Names) == terse.If(ref.Star, 1, 2) {
				names = []string{ref.Names[0], c.Column} // the alias of a USING clause
			}
			format.Replace[e] = append(format.Replace[e], &syntax.ColumnRef{Names: names})
		}
	}
	cmd.spell(q, resolved, format.Replace)
	tree := must(syntax.ParseQuery(format.Query(q)))
	t.Uses = nil
	for _, id := range slices.Concat(cmd.pin(tree, resolved.Chosen), bound.Objects) {
		use := catalog.Use{ID: id}
		for _, u := range bound.Uses {
			if u.Table.ID == id && u.Through == nil {
				use.Columns = append(use.Columns, u.Slots...)
			}
		}
		t.Uses = append(t.Uses, use)
	}
	t.Query = &catalog.Query{Text: syntax.Format{}.Query(tree)}
	for _, output := range bound.Outputs {
		t.Query.Origins = append(t.Query.Origins, catalog.Origin{Table: output.Table, Attnum: output.Attnum})
	}
	return bound
}

// A treeEdit changes a stored tree, whose pin it is given too.
type treeEdit func(tree syntax.Node, pin *catalog.Pin)

// editTrees lets edit change the stored expressions and the query of a draft,
// and reports whether it did.
func editTrees(d catalog.Descriptor, edit treeEdit) (changed bool) {
	set := func(text *string, to string) { *text, changed = to, changed || *text != to }
	for _, e := range catalog.Exprs(d) {
		edit(e.Tree, e.Pin())
		set(&e.Text, syntax.FormatExpr(e.Tree))
	}
	if t, ok := d.(*catalog.Table); ok && t.Query != nil {
		edit(t.Query.Tree, t.QueryPin())
		set(&t.Query.Text, syntax.Format{}.Query(t.Query.Tree))
	}
	return changed
}

// editEach applies editTrees to other objects, and saves those that change.
func editEach(cmd *command, objects []catalog.Descriptor, edit treeEdit) {
	for _, d := range objects {
		id := d.Common().ID
		if trial := draft[catalog.Descriptor](cmd, id); trial == nil || !editTrees(trial, edit) {
			continue
		}
		if draft := lock[catalog.Descriptor](cmd, id, editMode); draft != nil && editTrees(draft, edit) {
			cmd.save(draft)
		}
	}
}

// editViews lets edit change each mention of t in the views that read it.
func editViews(cmd *command, t *catalog.Table, edit func(*syntax.Table)) {
	editEach(cmd, must(cmd.Dependents(t.ID)), func(tree syntax.Node, _ *catalog.Pin) {
		syntax.Walk(tree, func(n syntax.Node) bool {
			if from, ok := n.(*syntax.Table); ok && from.Schema == t.SchemaName && from.Name.Name == t.Name {
				edit(from)
			}
			return true
		})
	})
}

func (cmd *command) compile(over *catalog.Table, e *catalog.Expr, want *types.Type) table.Eval {
	return must(cmd.tables.Compiler.Compile(over, e, want))
}

// bindStored binds a stored expression.
func (cmd *command) bindStored(e *catalog.Expr, over *catalog.Table, want *types.Type) (*bind.Scalar, error) {
	defer cmd.Pin(e.Pin())()
	return bind.Expression(&cmd.bind, e.Tree, over, want, "stored expressions")
}
