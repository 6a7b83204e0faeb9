package syntax

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

// Format says how trees are turned into text that parses to the same trees.
// Like PostgreSQL, the zero Format puts each operator in parentheses.
//
// The resolved parts of a tree come out as numbers, which serve only to compare two trees. Package
// definition gives them their names.
type Format struct {
	// Bare leaves out the parentheses that PostgreSQL does when it is asked to be pretty.
	Bare bool
}

// Expr formats an expression.
func (format Format) Expr(e Expr) string {
	f := formatter{Format: format}
	f.expr(e)
	return f.String()
}

// FormatExpr formats an expression in the zero Format.
func FormatExpr(e Expr) string { return Format{}.Expr(e) }

// Quoted returns the name as SQL must spell it.
func (n Name) Quoted() string {
	if n.Name == "" && n.ID != 0 {
		return fmt.Sprint("#", n.ID)
	}
	if n.Schema == "" {
		return QuoteIdent(n.Name)
	}
	return QuoteIdent(n.Schema) + "." + QuoteIdent(n.Name)
}

type formatter struct {
	bytes.Buffer
	Format
	indent  int
	oneLine bool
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
			f.WriteString("(")
			f.statement(part)
			f.WriteString(")")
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

func not(negated bool) string {
	if negated {
		return "NOT "
	}
	return ""
}

func (f *formatter) operation(e Expr, level precedence) {
	loose := func(e Expr) { f.operand(e, level) }
	tight := func(e Expr) { f.operand(e, castLevel) }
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
		f.print(" ", not(e.Not), "BETWEEN ")
		f.printIf(e.Symmetric, "SYMMETRIC ")
		separated(f, []Expr{e.Low, e.High}, " AND ", tight)
	case *In:
		tight(e.Expr)
		f.print(" ", not(e.Not), "IN ")
		f.queryOrList(e.Query, e.List)
	case *Quantified:
		tight(e.Left)
		f.print(" ", operatorText(e.Schema, e.Operator))
		f.printIf(e.All, " ALL ")
		f.printIf(!e.All, " ANY ")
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
	if schema == "" {
		return symbol
	}
	return "OPERATOR(" + QuoteIdent(schema) + "." + symbol + ")"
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
		f.printIf(e.Star && len(e.Names) > 0, ".")
		f.printIf(e.Star, "*")
	case *Column:
		f.print(fmt.Sprint("#", e.ColumnKey))
	case *Constant:
		f.print(fmt.Sprintf("#%d:%x", e.Type, e.Value))
	case *Output:
		f.print(strconv.Itoa(e.Index + 1))
	case *Invalid:
		f.print(e.Text)
	case *CurrentOf:
		f.print("CURRENT OF ", QuoteIdent(e.Cursor))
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
			f.index(i)
		}
	case *Field:
		f.container(e.Expr, false)
		switch {
		case e.Star:
			f.print(".*")
		case e.Type != 0:
			f.print(".#", strconv.Itoa(e.Slot))
		default:
			f.print(".", QuoteIdent(e.Name))
		}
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

func (f *formatter) index(i Index) {
	f.print("[", i.Lower)
	f.printIf(i.Slice, ":")
	f.print(i.Upper, "]")
}

func (f *formatter) caseExpr(e *Case) {
	const armIndent = 4
	arm := func(parts ...any) {
		f.print(" ")
		f.newLine(0)
		f.print(parts...)
	}
	f.newLine(0)
	f.indent += armIndent
	f.print("CASE")
	f.printIf(e.Operand != nil, " ", e.Operand)
	for _, when := range e.Whens {
		arm("WHEN ", when.Condition, " THEN ", when.Result)
	}
	if e.Else != nil {
		arm("ELSE ", e.Else)
	}
	f.indent -= armIndent
	arm("END")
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
	switch e := e.(type) {
	case *Literal:
		number := e.Kind == IntegerLiteral || e.Kind == NumericLiteral
		wrap = number && (wrap || e.Text[0] == '-')
	case *Array:
		wrap = wrap && (e.Elements != nil || e.Query != nil)
	case *Row:
		wrap = false
	case *ColumnRef:
		wrap = wrap && !e.Star
	}
	f.printIf(wrap, "(")
	f.operand(e, castLevel)
	f.printIf(wrap, ")")
}

// container writes what a subscript or a field selection applies to.
func (f *formatter) container(e Expr, subscripted bool) {
	bare := false
	switch e := e.(type) {
	case *ColumnRef:
		bare = subscripted && !e.Star
	case *Field:
		bare = true
	case *Subscript:
		bare = !subscripted
	}
	f.enclose(!bare, e)
}

// enclose writes an expression, in parentheses if they are needed.
func (f *formatter) enclose(needed bool, e Expr) {
	f.printIf(needed, "(")
	f.expr(e)
	f.printIf(needed, ")")
}
