package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// maxExplainedBytes is where the text of a long list or constant is cut off.
const maxExplainedBytes = 400

func abridge(s string) string {
	if len(s) <= maxExplainedBytes {
		return s
	}
	return strings.ToValidUTF8(s[:maxExplainedBytes], "") + "..."
}

func (x *explainer) list(exprs []*bind.Expr) string { return x.joined(exprs, ", ") }

func (x *explainer) joined(exprs []*bind.Expr, separator string) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = x.expr(e)
	}
	return strings.Join(texts, separator)
}

func (x *explainer) column(id bind.ColumnID) string {
	c := x.Query.Columns[id]
	if e := x.computed[id]; e != nil && !e.HasSubquery() {
		return abridge(x.expr(e))
	}
	name := cmp.Or(c.Name, "value")
	if c.Relation != "" && x.qualify {
		return syntax.QuoteIdent(c.Relation) + "." + syntax.QuoteIdent(name)
	}
	return name
}

func (x *explainer) subplanName(i int) string {
	if x.Subplans[x.subplans[i]].Free.Empty() {
		return fmt.Sprintf("InitPlan %d", i+1)
	}
	return fmt.Sprintf("SubPlan %d", i+1)
}

func (x *explainer) subplan(q *bind.Subquery) string {
	if !slices.Contains(x.subplans, q) {
		x.subplans = append(x.subplans, q)
	}
	return "(" + x.subplanName(slices.Index(x.subplans, q)) + ")"
}

// expr spells an expression for people to read, not for a parser.
func (x *explainer) expr(e *bind.Expr) string {
	arg := func(i int) string { return x.expr(e.Args[i]) }
	switch e.Kind {
	case bind.Const:
		return x.constant(e)
	case bind.Param:
		return fmt.Sprintf("$%d", e.Index+1)
	case bind.ColumnRef:
		return x.column(e.Column)
	case bind.Call:
		switch name := e.Call.Func.Name; {
		case strings.ContainsFunc(name, unicode.IsLetter):
			return name + "(" + x.list(e.Args) + ")"
		case len(e.Args) == 1:
			return "(" + name + " " + arg(0) + ")"
		default:
			return "(" + x.joined(e.Args, " "+name+" ") + ")"
		}
	case bind.Cast:
		return arg(0) + "::" + e.Cast.To.Format()
	case bind.And:
		return "(" + x.joined(e.Args, " AND ") + ")"
	case bind.Or:
		return "(" + x.joined(e.Args, " OR ") + ")"
	case bind.Not:
		return "(NOT " + arg(0) + ")"
	case bind.IsNull:
		return "(" + arg(0) + " IS NULL)"
	case bind.IsNotNull:
		return "(" + arg(0) + " IS NOT NULL)"
	case bind.IsDistinct:
		return "(" + x.joined(e.Args, " IS DISTINCT FROM ") + ")"
	case bind.Case:
		text := "CASE"
		for i := 0; i+1 < len(e.Args); i += 2 {
			text += " WHEN " + arg(i) + " THEN " + arg(i+1)
		}
		return text + " ELSE " + arg(len(e.Args)-1) + " END"
	case bind.Let:
		return "(" + arg(1) + " WITH value = " + arg(0) + ")"
	case bind.AnyElement:
		return "(" + arg(0) + " " + e.Call.Func.Name + " ANY (" + arg(1) + "))"
	case bind.AllElements:
		return "(" + arg(0) + " " + e.Call.Func.Name + " ALL (" + arg(1) + "))"
	case bind.MakeArray:
		return "ARRAY[" + abridge(x.list(e.Args)) + "]"
	case bind.Field:
		return "(" + arg(0) + ")." + e.Name
	case bind.Element:
		return arg(0) + "[" + x.joined(e.Args[1:], "][") + "]"
	case bind.Slice:
		return arg(0) + "[" + x.joined(e.Args[1:], ":") + "]"
	case bind.ScalarQuery:
		return x.subplan(e.Query)
	case bind.Exists:
		return "EXISTS" + x.subplan(e.Query)
	case bind.ArrayQuery:
		return "ARRAY" + x.subplan(e.Query)
	case bind.AnyQuery:
		return "(ANY " + arg(0) + " OF " + x.subplan(e.Query) + ")"
	}
	names := map[bind.Kind]string{
		bind.Coalesce: "COALESCE", bind.Greatest: "GREATEST", bind.Least: "LEAST", bind.MakeRow: "ROW", bind.SetElement: "set_element",
	}
	return names[e.Kind] + "(" + x.list(e.Args) + ")"
}

func (x *explainer) constant(e *bind.Expr) string {
	switch {
	case e.Value.IsNull():
		return "NULL"
	case e.Type.Is(types.Bool):
		return fmt.Sprint(e.Value.Bool())
	}
	text := abridge(e.Type.Text(x.env, e.Value))
	if e.Type.Category == types.Int4.Category {
		return text
	}
	return syntax.QuoteString(text)
}
