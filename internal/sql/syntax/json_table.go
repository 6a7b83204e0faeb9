package syntax

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// jsonTable parses JSON_TABLE as the lateral query that it amounts to: each path
// is a call of jsonb_path_query, and each column one of JSON_VALUE or its like.
func (p *parser) jsonTable() TableExpr {
	at := p.pos()
	p.expect("json_table", "(")
	document := p.jsonValue()
	p.expect(",")
	t := &jsonTable{}
	path := p.jsonTablePath()
	p.passing(&t.variables)
	query := t.rows(p, &Cast{at, document, &TypeName{Name: systemName(at, "jsonb")}}, path)
	if p.seesAny("error", "empty") {
		t.silent.Text = strconv.FormatBool(p.expectPhrase("error", "empty array", "empty") != "error")
		p.expect("on", "error")
	}
	p.expect(")")
	alias := p.alias()
	alias.Name = cmp.Or(alias.Name, "json_table")
	return &DerivedTable{at, query, true, alias}
}

type jsonTable struct {
	variables JSONCall
	silent    Literal // whether an error in a path only ends its rows
	paths     int
}

func (p *parser) jsonTablePath() Expr {
	path := p.stringLiteral()
	if p.accept("as") {
		p.ident()
	}
	return path
}

// rows parses a COLUMNS clause, and returns the query for a path and those nested in it.
func (t *jsonTable) rows(p *parser, document, path Expr) *Query {
	defer p.ascend(p.descend())
	at := p.pos()
	variables := systemCall(p.pos(), "jsonb_build_object")
	for i, name := range t.variables.Passing {
		variables.Args = append(variables.Args, &Literal{Kind: StringLiteral, Text: name}, t.variables.Args[i])
	}
	t.paths++
	t.silent = Literal{Kind: BoolLiteral, Text: "true"}
	alias := Alias{Name: fmt.Sprint("json path ", t.paths), Columns: []string{"json item", "json number"}}
	item := &ColumnRef{Names: []string{alias.Name, "json item"}}
	number := &ColumnRef{Names: []string{alias.Name, "json number"}}
	items := systemCall(at, "jsonb_path_query_tz", document, path, variables, &t.silent)
	var from TableExpr = &FunctionTable{Position: at, Functions: []TableFunction{{Call: items}}, Ordinality: true, Alias: alias}

	var own, ofNested []Target
	var nested TableExpr
	p.expect("columns", "(")
	for more := true; more; more = p.accept(",") {
		if !p.sees("nested", "path") && (!p.sees("nested") || p.peek(1).kind != stringToken) {
			own = append(own, t.column(p, item, number))
			continue
		}
		p.acceptPhrase("nested path", "nested")
		rows := &DerivedTable{Query: t.rows(p, item, p.jsonTablePath()), Lateral: true}
		t.paths++
		rows.Alias.Name = fmt.Sprint("json rows ", t.paths)
		ofNested = append(ofNested, Target{Expr: &ColumnRef{Names: []string{rows.Alias.Name}, Star: true}})
		if nested == nil {
			nested = rows
		} else { // the rows of one path, then those of the next
			nested = &Join{Kind: FullJoin, Left: nested, Right: rows, On: &Literal{Kind: BoolLiteral, Text: "false"}}
			p.deepen()
		}
	}
	p.expect(")")
	if nested != nil {
		from = &Join{Kind: LeftJoin, Left: from, Right: nested, On: &Literal{Kind: BoolLiteral, Text: "true"}}
	}
	return &Query{Position: at, Body: &Select{Position: at, Targets: append(own, ofNested...), From: []TableExpr{from}}}
}

func (t *jsonTable) column(p *parser, item, number Expr) Target {
	at := p.pos()
	name := p.ident()
	if p.accept("for", "ordinality") {
		return Target{&Cast{at, number, &TypeName{Name: systemName(at, "int4")}}, name}
	}
	c := &JSONCall{Position: at, Name: "json_value", Returning: p.typeName(), Passing: t.variables.Passing}
	exists := p.accept("exists")
	formatted := p.accept("format", "json")
	var path Expr = &Literal{Kind: StringLiteral, Text: "$." + strconv.Quote(name)}
	if p.accept("path") {
		path = p.stringLiteral()
	}
	c.Args = append([]Expr{item, path}, t.variables.Args...)
	switch typeName := c.Returning; {
	case exists:
		c.Name = "json_exists"
		c.Returning = nil
		p.jsonBehavior(c)
		return Target{&Cast{at, c, typeName}, name}
	case formatted || typeName.Array || strings.HasPrefix(typeName.Name.Name, "json") || p.seesAny("with", "without", "keep", "omit"):
		c.Name = "json_query"
	}
	p.jsonBehavior(c)
	return Target{c, name}
}
