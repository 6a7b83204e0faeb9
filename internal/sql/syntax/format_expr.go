package syntax

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/terse"
)

// Format says how trees are turned into text that parses to the same trees.
// Like PostgreSQL, the zero Format puts each operator in parentheses.
type Format struct {
	// Bare leaves out the parentheses that PostgreSQL does when it is asked to be pretty.
	Bare bool
	// Replace gives the expressions to write in place of some of the tree's.
	// Only a star may stand for other than one.
	Replace map[Expr][]Expr
	// Common gives NATURAL joins the columns to write in a USING clause instead.
	Common map[*Join][]string
}

// Expr formats an expression.
func (format Format) Expr(e Expr) string {
	f := formatter{Format: format}
	f.expr(e)
	return f.String()
}

// FormatExpr formats an expression in the zero Format.
func FormatExpr(e Expr) string { return Format{}.Expr(e) }

// FormatType returns the name of a type as SQL spells it.
func FormatType(t *TypeName) string {
	var f formatter
	f.typeName(t)
	return f.String()
}

// Quoted returns the name as SQL must spell it.
func (n Name) Quoted() string {
	if n.Schema == "" {
		return QuoteIdent(n.Name)
	}
	return QuoteIdent(n.Schema) + "." + QuoteIdent(n.Name)
}

type formatter struct {
	bytes.Buffer
	Format
	indent  int
	inQuery bool
}

// print writes strings as they are, and formats expressions, lists of them,
// queries and types.
func (f *formatter) print(parts ...any) {
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			f.WriteString(part)
		case Expr:
			f.expr(part)
		case []Expr:
			separated(f, part, ", ", f.expr)
		case *Query:
			f.nested(part)
		case *TypeName:
			f.typeName(part)
		}
	}
}

// printIf is print under a condition.
func (f *formatter) printIf(condition bool, parts ...any) {
	if condition {
		f.print(parts...)
	}
}

func separated[T any](f *formatter, items []T, separator string, format func(T)) {
	for i, item := range items {
		f.printIf(i > 0, separator)
		format(item)
	}
}

func (f *formatter) ident(name string) { f.WriteString(QuoteIdent(name)) }

// levelOf returns how tightly e holds together, or castLevel if no operator
// can split it.
func levelOf(e Expr) precedence {
	switch e := e.(type) {
	case *Or:
		return orLevel
	case *And:
		return andLevel
	case *Not:
		return notLevel
	case *Is, *IsDistinct:
		return isLevel
	case *Between, *In:
		return matchLevel
	case *Quantified:
		return min(symbolLevel(e.Operator), otherLevel)
	case *Operator:
		if e.Left == nil || e.Schema != "" {
			return otherLevel
		}
		return symbolLevel(e.Name)
	case *Collate:
		return collateLevel
	}
	return castLevel
}

func (f *formatter) expr(e Expr) { f.operand(e, notInfix) }

// operand writes e where only operators at floor or above may show.
func (f *formatter) operand(e Expr, floor precedence) {
	if others, ok := f.Replace[e]; ok {
		separated(f, others, ", ", func(e Expr) { f.operand(e, floor) })
		return
	}
	level := levelOf(e)
	if _, query := e.(*Subquery); query && f.Bare && floor > notLevel {
		f.print("(", e, ")")
		return
	} else if level == castLevel {
		f.atom(e)
		return
	}
	wrap := !f.Bare || level < floor || standsApart(e, floor)
	f.printIf(wrap, "(")
	f.operation(e, level)
	f.printIf(wrap, ")")
}

// standsApart reports whether an operation keeps parentheses that precedence does not need.
func standsApart(e Expr, floor precedence) bool {
	switch e := e.(type) {
	case *Collate:
		return true
	case *In:
		return e.Query != nil
	case *Quantified:
		return e.Query != nil || floor > notInfix
	case *Operator:
		return floor > notLevel && !isArithmetic(e)
	}
	return false
}

func isArithmetic(e *Operator) bool {
	return e.Left != nil && e.Schema == "" && (symbolLevel(e.Name) == addLevel || symbolLevel(e.Name) == multiplyLevel)
}

func (f *formatter) operation(e Expr, level precedence) {
	loose := func(e Expr) { f.operand(e, level) }
	tight := func(e Expr) { f.operand(e, castLevel) }
	not := func(negated bool) string { return terse.If(negated, "NOT ", "") }
	switch e := e.(type) {
	case *Or:
		separated(f, e.Terms, " OR ", loose)
	case *And:
		separated(f, e.Terms, " AND ", loose)
	case *Not:
		f.print("NOT ")
		loose(e.Expr)
	case *Is:
		tight(e.Expr)
		f.print(" IS ", not(e.Not), strings.ToUpper(isWords[e.Test]))
	case *IsDistinct:
		tight(e.Left)
		f.print(" IS ", not(e.Not), "DISTINCT FROM ")
		tight(e.Right)
	case *Between:
		tight(e.Expr)
		f.print(" ", not(e.Not), "BETWEEN ", terse.If(e.Symmetric, "SYMMETRIC ", ""))
		separated(f, []Expr{e.Low, e.High}, " AND ", tight)
	case *In:
		tight(e.Expr)
		f.print(" ", not(e.Not), "IN ")
		f.queryOrList(e.Query, e.List)
	case *Quantified:
		tight(e.Left)
		f.print(" ", operatorText(e.Schema, e.Operator), terse.If(e.All, " ALL ", " ANY "))
		f.queryOrList(e.Query, []Expr{e.Array})
	case *Operator:
		switch {
		case e.Left == nil:
			f.print(operatorText(e.Schema, e.Name), " ")
			tight(e.Right)
		case isArithmetic(e):
			loose(e.Left)
			f.print(" ", operatorText(e.Schema, e.Name), " ")
			f.operand(e.Right, level+1)
		default:
			separated(f, []Expr{e.Left, e.Right}, " "+operatorText(e.Schema, e.Name)+" ", tight)
		}
	case *Collate:
		tight(e.Expr)
		f.print(" COLLATE ", e.Collation.Quoted())
	}
}

func operatorText(schema, symbol string) string {
	return terse.If(schema == "", symbol, "OPERATOR("+QuoteIdent(schema)+"."+symbol+")")
}

func (f *formatter) queryOrList(q *Query, list []Expr) {
	if q != nil {
		f.print(q)
	} else {
		f.print("(", list, ")")
	}
}

func (f *formatter) atom(e Expr) {
	switch e := e.(type) {
	case *Literal:
		f.literal(e)
	case *Param:
		f.print("$", strconv.Itoa(e.Number))
	case *ColumnRef:
		separated(f, e.Names, ".", f.ident)
		f.printIf(e.Star, terse.If(len(e.Names) > 0, ".*", "*"))
	case *Default:
		f.print("DEFAULT")
	case *Subquery:
		f.print(e.Query)
	case *Exists:
		f.print("(EXISTS ", e.Query, ")")
	case *Array:
		if e.Query != nil {
			f.print("ARRAY", e.Query)
		} else {
			f.print("ARRAY[", e.Elements, "]")
		}
	case *Row:
		f.print("ROW(", e.Fields, ")")
	case *Case:
		f.caseExpr(e)
	case *Cast:
		f.castOperand(e.Expr)
		f.print("::", e.Type)
	case *Subscript:
		f.container(e.Expr, true)
		for _, i := range e.Indexes {
			f.print("[", i.Lower, terse.If(i.Slice, ":", ""), i.Upper, "]")
		}
	case *Field:
		f.container(e.Expr, false)
		f.print(".", terse.If(e.Star, "*", QuoteIdent(e.Name)))
	case *Call:
		if e.Keywords {
			f.keywordCall(e)
		} else {
			f.call(e)
		}
	case *JSONCall:
		f.jsonCall(e)
	case *Conditional:
		f.print(strings.ToUpper(e.Name), "(", e.Args, ")")
	case *Grouping:
		f.print("GROUPING(", e.Args, ")")
	case *GroupingSet:
		f.print([]string{Rollup: "ROLLUP", Cube: "CUBE", GroupingSets: "GROUPING SETS "}[e.Kind], "(")
		separated(f, e.Items, ", ", f.groupItem)
		f.print(")")
	case *SessionValue:
		f.print(strings.ToUpper(e.Name))
		f.printIf(e.Precision >= 0, "(", strconv.Itoa(int(e.Precision)), ")")
	}
}

func (f *formatter) caseExpr(e *Case) {
	startLine := func() {
		kept := bytes.TrimRight(f.Bytes(), " ")
		f.Truncate(len(bytes.TrimSuffix(kept, []byte("\n"))))
		f.print(f.line(terse.If(f.inQuery, 8, 0)))
	}
	startLine()
	f.indent += 4
	f.print("CASE")
	f.printIf(e.Operand != nil, " ", e.Operand)
	for _, when := range e.Whens {
		startLine()
		f.print("WHEN ", when.Condition, " THEN ", when.Result)
	}
	if e.Else != nil {
		startLine()
		f.print("ELSE ", e.Else)
	}
	f.indent -= 4
	startLine()
	f.print("END")
}

// replaced returns the expression that is written for e.
func (f *formatter) replaced(e Expr) Expr {
	for len(f.Replace[e]) == 1 {
		e = f.Replace[e][0]
	}
	return e
}

func (f *formatter) literal(l *Literal) {
	switch l.Kind {
	case NullLiteral:
		f.print("NULL")
	case StringLiteral:
		f.print(QuoteString(l.Text))
	case BitLiteral:
		f.print(strings.ToUpper(l.Text[:1]), QuoteString(l.Text[1:]))
	default:
		f.print(l.Text)
	}
}

func (f *formatter) castOperand(e Expr) {
	wrap := !f.Bare
	switch e := f.replaced(e).(type) {
	case *Literal:
		number := e.Kind == IntegerLiteral || e.Kind == NumericLiteral
		wrap = number && (wrap || e.Text[0] == '-')
	case *Array:
		wrap = wrap && (e.Elements != nil || e.Query != nil)
	case *Row:
		wrap = false
	}
	f.printIf(wrap, "(")
	f.operand(e, castLevel)
	f.printIf(wrap, ")")
}

// container writes what a subscript or a field selection applies to.
func (f *formatter) container(e Expr, subscripted bool) {
	if column, ok := f.replaced(e).(*ColumnRef); ok && subscripted && !column.Star {
		f.print(e)
	} else {
		f.print("(", e, ")")
	}
}

func (f *formatter) call(c *Call) {
	if c.Name.Schema == "" && keywords[c.Name.Name].class == functionOnly {
		f.print(`"`, c.Name.Name, `"`)
	} else {
		f.print(c.Name.Quoted())
	}
	f.print("(", terse.If(c.Star, "*", ""), terse.If(c.Distinct, "DISTINCT ", ""))
	for i, arg := range c.Args {
		f.printIf(i > 0, ", ")
		f.printIf(c.Variadic && i == len(c.Args)-1, "VARIADIC ")
		if c.ArgNames != nil && c.ArgNames[i] != "" {
			f.print(QuoteIdent(c.ArgNames[i]), " => ")
		}
		f.expr(arg)
	}
	f.orderBy(terse.If(c.WithinGroup, ") WITHIN GROUP (", " "), c.OrderBy)
	f.print(")")
	f.printIf(c.Filter != nil, " FILTER (WHERE ", c.Filter, ")")
	if c.Over != nil {
		f.print(" OVER ")
		f.window(c.Over)
	}
}

func (f *formatter) keywordCall(c *Call) {
	switch args := c.Args; c.Name.Name {
	case "extract":
		f.print("EXTRACT(", QuoteIdent(args[0].(*Literal).Text), " FROM ", args[1], ")")
	case "position":
		f.print("POSITION((", args[1], ") IN (", args[0], "))")
	case "timezone":
		f.print("(")
		f.operand(args[len(args)-1], castLevel)
		f.print(terse.If(len(args) == 1, " AT LOCAL", " AT TIME ZONE "))
		if len(args) > 1 {
			f.operand(args[0], castLevel)
		}
		f.print(")")
	case "substring", "overlay":
		words := terse.If(c.Name.Name == "overlay", []string{"OVERLAY(", " PLACING "}, []string{"SUBSTRING("})
		for i, word := range append(words, " FROM ", " FOR ")[:len(args)] {
			f.print(word, args[i])
		}
		f.print(")")
	default:
		f.print("TRIM(", map[string]string{"btrim": "BOTH", "ltrim": "LEADING", "rtrim": "TRAILING"}[c.Name.Name])
		f.printIf(len(args) > 1, " ", args[1:])
		f.print(" FROM ", args[0], ")")
	}
}

// key writes an expression that a query sorts or groups by.
func (f *formatter) key(e Expr) {
	wrap := false
	switch e.(type) {
	case *ColumnRef, *Literal, *Row, *GroupingSet:
	case *Call:
		wrap = true
	default:
		wrap = f.Bare
	}
	f.print(terse.If(wrap, "(", ""), e, terse.If(wrap, ")", ""))
}

func (f *formatter) orderBy(before string, items []OrderItem) {
	f.printIf(items != nil, before, "ORDER BY ")
	separated(f, items, ", ", func(item OrderItem) {
		f.key(item.Expr)
		f.print(FormatDirection(item.Descending, item.NullsFirst))
	})
}

// FormatDirection spells what follows a sort key, if it is not the default.
func FormatDirection(descending, nullsFirst bool) string {
	text := terse.If(descending, " DESC", "")
	if nullsFirst != descending {
		text += terse.If(nullsFirst, " NULLS FIRST", " NULLS LAST")
	}
	return text
}

func (f *formatter) window(w *Window) {
	if w.Bare {
		f.ident(w.Base)
		return
	}
	f.print("(")
	start := f.Len()
	space := func() string { return terse.If(f.Len() > start, " ", "") }
	f.printIf(w.Base != "", QuoteIdent(w.Base))
	f.printIf(w.PartitionBy != nil, space(), "PARTITION BY ", w.PartitionBy)
	f.orderBy(space(), w.OrderBy)
	if frame := w.Frame; frame != nil {
		f.print(space(), strings.ToUpper(frameUnits[frame.Unit]), " BETWEEN ")
		separated(f, []FrameBound{frame.Start, frame.End}, " AND ", func(b FrameBound) {
			words := []string{"UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW", " FOLLOWING", "UNBOUNDED FOLLOWING"}
			f.print(b.Offset, words[b.Kind])
		})
		f.printIf(frame.Exclude != ExcludeNothing, " EXCLUDE ", strings.ToUpper(exclusions[frame.Exclude]))
	}
	f.print(")")
}

// typeSpellings gives the words before and after the modifiers of the types
// that SQL has keywords for.
var typeSpellings = map[string][2]string{
	"bool": {"boolean"}, "int2": {"smallint"}, "int4": {"integer"}, "int8": {"bigint"}, "json": {"json"},
	"float4": {"real"}, "float8": {"double precision"}, "numeric": {"numeric"}, "interval": {"interval"},
	"varchar": {"character varying"}, "bpchar": {"character"}, "bit": {"bit"}, "varbit": {"bit varying"},
	"time": {"time", " without time zone"}, "timetz": {"time", " with time zone"},
	"timestamp": {"timestamp", " without time zone"}, "timestamptz": {"timestamp", " with time zone"},
}

// IsKeywordType reports whether a type is formatted as keywords.
func IsKeywordType(n Name) bool {
	_, ok := typeSpellings[n.Name]
	return ok && n.Schema == SystemSchema
}

func (f *formatter) typeName(t *TypeName) {
	name, modifiers := t.Name.Name, t.Modifiers
	spelling, ok := typeSpellings[name]
	// Without a length, the keywords character and bit would mean length one.
	if !ok || t.Schema != SystemSchema || modifiers == nil && (name == "bpchar" || name == "bit") {
		spelling = [2]string{terse.If(IsKeywordType(t.Name), QuoteIdent(name), t.Name.Quoted())}
	} else if name == "interval" && modifiers != nil {
		spelling[0] = strings.TrimSpace("interval " + IntervalFields(modifiers[0]))
		modifiers = modifiers[1:]
	}
	f.print(spelling[0])
	if len(modifiers) > 0 {
		f.print("(")
		separated(f, modifiers, ",", func(n int32) { f.print(strconv.Itoa(int(n))) })
		f.print(")")
	}
	f.print(spelling[1], terse.If(t.Array, "[]", ""))
}
