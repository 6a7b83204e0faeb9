package pgcatalog

import (
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/definition"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// nodeTree returns expressions as a value of pg_node_tree, with one on each line. Any may be nil.
func nodeTree(exprs ...*catalog.Expr) string {
	var lines []string
	for _, e := range exprs {
		if e != nil {
			lines = append(lines, string(e.Encoded))
		}
	}
	return strings.Join(lines, "\n")
}

// showNodeTree is pg_get_expr. t is the table that the expressions belong to, or nil.
func (l *lookup) showNodeTree(text string, t *catalog.Table, pretty bool) string {
	var shown []string
	for line := range strings.Lines(text) {
		tree, err := definition.Decode[syntax.Expr]([]byte(line))
		if err != nil {
			l.note(sqlerr.New(sqlerr.InvalidParameterValue, "input is a query rather than an expression"))
			return ""
		}
		shown = append(shown, l.expr(&catalog.Expr{Tree: tree}, t, pretty))
	}
	return strings.Join(shown, ", ")
}

// deparse returns a stored expression of t, which may be nil, with today's names.
func (l *lookup) deparse(e *catalog.Expr, t *catalog.Table) syntax.Expr {
	tree, err := l.catalog.Names.Deparse(l.session, e.Tree, t)
	l.note(err)
	return tree
}

// expr is deparse as text, which is empty for nil.
func (l *lookup) expr(e *catalog.Expr, t *catalog.Table, pretty bool) string {
	if e == nil {
		return ""
	}
	return syntax.Format{Bare: pretty}.Expr(l.deparse(e, t))
}

// exprForAll is expr for a row that all sessions share. It goes by none of this one's settings.
func (l *lookup) exprForAll(e *catalog.Expr) string {
	if e == nil {
		return ""
	}
	neutral := l.catalog.Anonymous()
	tree, err := neutral.Names.Deparse(neutralEnv{types.DefaultEnv, neutral}, e.Tree, nil)
	l.note(err)
	return syntax.FormatExpr(tree)
}

type neutralEnv struct {
	types.Env
	catalog *catalog.Catalog
}

func (e neutralEnv) ObjectName(reg *types.Type, oid types.OID) (string, bool) {
	return ObjectName(e.catalog, reg, oid)
}

func (l *lookup) deparser() definition.Deparser {
	return definition.Deparser{Names: l.catalog.Names.DefinitionNames(), Values: l.session}
}

func (l *lookup) viewDefinition(view *catalog.Table, pretty bool) string {
	if view.Query == nil {
		return ""
	}
	q, err := l.deparser().Query(view.Query.Tree, view.ColumnNames(view.LiveSlots()))
	if err != nil {
		l.note(err)
		return ""
	}
	return syntax.Format{Bare: pretty}.Query(q) + ";"
}

// standardBody returns the body of a routine in standard SQL, and false for one that is shown quoted.
func (l *lookup) standardBody(f *catalog.Function) (string, bool) {
	if f.Standard == nil || f.Body != "" {
		return "", false
	}
	var params []string
	for _, p := range f.Params {
		if p.Mode.IsInput() {
			params = append(params, p.Name)
		}
	}
	body, err := l.deparser().Body(f.Standard.Tree, f.Name, params)
	if err != nil {
		l.note(err)
		return "", false
	}
	return syntax.Format{}.Body(body), true
}

// keyExpr returns a key of an index as an expression of names.
func (l *lookup) keyExpr(t *catalog.Table, k catalog.IndexKey) syntax.Expr {
	if k.Expr != nil {
		return l.deparse(k.Expr, t)
	}
	return &syntax.ColumnRef{Names: []string{t.Columns[k.Column].Name}}
}
