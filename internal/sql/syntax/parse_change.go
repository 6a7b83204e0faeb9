package syntax

import (
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

func startsChange(t *token) bool {
	return t.is("insert") || t.is("update") || t.is("delete") || t.is("merge")
}

// queryOrChange parses a statement that can follow WITH.
func (p *parser) queryOrChange() Statement {
	at := p.pos()
	with := p.with()
	if !startsChange(p.peek(0)) {
		return p.queryAfter(with)
	}
	p.intoAllowed = false
	switch p.take().text {
	case "insert":
		return p.insert(&Insert{Position: at, With: with})
	case "update":
		return p.update(&Update{Position: at, With: with})
	case "delete":
		return p.delete(&Delete{Position: at, With: with})
	default:
		return p.merge(&Merge{Position: at, With: with})
	}
}

func (p *parser) insert(s *Insert) *Insert {
	p.expect("into")
	s.Table = &Table{Name: p.name()}
	if p.accept("as") {
		s.Table.Alias.Name = p.ident()
	}
	if !p.seesSubquery() {
		s.Columns = optional(p, (*parser).columnTarget)
	}
	s.Overriding = p.overriding()
	if s.Columns != nil || !p.accept("default", "values") {
		s.Source = p.query()
	}
	if p.sees("on") {
		s.OnConflict = p.onConflict()
	}
	s.Returning = p.returning()
	return s
}

func (p *parser) overriding() Overriding {
	if !p.accept("overriding") {
		return OverridingNothing
	}
	if p.either("system value", "user value") {
		return OverridingSystemValue
	}
	return OverridingUserValue
}

func (p *parser) onConflict() *OnConflict {
	c := &OnConflict{Position: p.pos()}
	p.expect("on", "conflict")
	if p.accept("on", "constraint") {
		c.Constraint = p.ident()
	} else if c.Keys = optional(p, (*parser).conflictKey); c.Keys != nil {
		c.KeyWhere = p.clause("where")
	}
	p.expect("do")
	if p.accept("nothing") {
		return c
	}
	p.expect("update")
	c.Set = p.assignments()
	c.Where = p.clause("where")
	if c.Keys == nil && c.Constraint == "" {
		panic(sqlerr.Refusal{Err: sqlerr.New(sqlerr.SyntaxError,
			"ON CONFLICT DO UPDATE requires inference specification or constraint name").
			WithHint("For example, ON CONFLICT (column_name).").At(c.Pos())})
	}
	return c
}

func (p *parser) conflictKey() IndexKey {
	k := p.unorderedKey()
	if p.seesAny("asc", "desc") {
		p.refuse(p.pos(), sqlerr.InvalidColumnReference, "ASC/DESC is not allowed in ON CONFLICT clause")
	}
	if p.sees("nulls") {
		p.refuse(p.pos(), sqlerr.InvalidColumnReference, "NULLS FIRST/LAST is not allowed in ON CONFLICT clause")
	}
	return k
}

func (p *parser) indexKey() IndexKey {
	k := p.unorderedKey()
	k.OrderItem = p.direction(k.Expr)
	return k
}

// unorderedKey parses a key of an index, up to its direction.
func (p *parser) unorderedKey() (k IndexKey) {
	switch {
	case p.sees("("):
		k.Expr = p.parenthesized()
	case p.seesCall():
		k.Expr = p.primary()
	default:
		k.Expr = &ColumnRef{Position: p.pos(), Names: []string{p.ident()}}
	}
	if p.accept("collate") {
		k.Collation = p.collation().Name
	}
	if p.peek(0).isIdent() && !p.sees("nulls") {
		class := p.name()
		k.OperatorClass = class.Name
		k.ClassSchema = class.Schema
		k.ClassOptions = optional(p, (*parser).option)
	}
	return k
}

func (p *parser) columnTarget() ColumnTarget {
	t := ColumnTarget{Ident: p.placedIdent()}
	for p.seesAny(".", "[") {
		if len(t.Path) == MaxDepth {
			p.tooDeep()
		}
		if p.accept(".") {
			t.Path = append(t.Path, PathStep{Field: p.label()})
		} else {
			t.Path = append(t.Path, PathStep{Index: p.subscript()})
		}
	}
	return t
}

func (p *parser) assignments() []Assignment {
	p.expect("set")
	return list(p, (*parser).assignment)
}

func (p *parser) assignment() (a Assignment) {
	if a.Multiple = p.sees("("); a.Multiple {
		a.Targets = enclosed(p, (*parser).columnTarget)
	} else {
		a.Targets = []ColumnTarget{p.columnTarget()}
	}
	p.expect("=")
	a.Value = p.expr()
	switch a.Value.(type) {
	case *Row, *Subquery:
	default:
		if a.Multiple {
			p.refuse(Position(a.Value.Pos()+1), sqlerr.FeatureNotSupported,
				"source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression")
		}
	}
	return a
}

func (p *parser) returning() *Returning {
	if !p.accept("returning") {
		return nil
	}
	r := new(Returning)
	if p.accept("with", "(") {
		for more := true; more; more = p.accept(",") {
			side := p.expectPhrase("old", "new")
			alias := &r.NewAlias
			if side == "old" {
				alias = &r.OldAlias
			}
			if *alias != "" {
				p.refuse(p.pos(), sqlerr.SyntaxError, "%s cannot be specified multiple times", strings.ToUpper(side))
			}
			p.expect("as")
			*alias = p.ident()
		}
		p.expect(")")
	}
	r.Targets = list(p, (*parser).target)
	return r
}

// changedTable parses the table of UPDATE, DELETE or MERGE.
func (p *parser) changedTable() *Table {
	t := p.relation()
	if p.accept("as") || p.peek(0).isIdent() && !p.sees("set") {
		t.Alias.Name = p.ident()
	}
	return t
}

func (p *parser) changedRows() Expr {
	at := p.pos()
	if p.accept("where", "current", "of") {
		return &CurrentOf{at, p.ident()}
	}
	return p.clause("where")
}

func (p *parser) update(s *Update) *Update {
	s.Table = p.changedTable()
	s.Set = p.assignments()
	if p.accept("from") {
		s.From = list(p, (*parser).tableExpr)
	}
	s.Where = p.changedRows()
	s.Returning = p.returning()
	return s
}

func (p *parser) delete(s *Delete) *Delete {
	p.expect("from")
	s.Table = p.changedTable()
	if p.accept("using") {
		s.Using = list(p, (*parser).tableExpr)
	}
	s.Where = p.changedRows()
	s.Returning = p.returning()
	return s
}

func (p *parser) merge(s *Merge) *Merge {
	p.expect("into")
	s.Table = p.changedTable()
	p.expect("using")
	s.Source = p.tableExpr()
	p.expect("on")
	s.On = p.expr()
	for len(s.Whens) == 0 || p.sees("when") {
		s.Whens = append(s.Whens, p.mergeWhen())
	}
	s.Returning = p.returning()
	return s
}

func (p *parser) mergeWhen() *MergeWhen {
	w := &MergeWhen{Position: p.pos()}
	p.expect("when")
	if p.either("not matched", "matched") {
		w.Match = NotMatchedByTarget
		if p.accept("by") && p.either("source", "target") {
			w.Match = NotMatchedBySource
		}
	}
	w.Condition = p.clause("and")
	p.expect("then")
	switch {
	case p.accept("do", "nothing"):
	case w.Match == NotMatchedByTarget:
		p.expect("insert")
		w.Action = MergeInsert
		w.Columns = optional(p, (*parser).columnTarget)
		w.Overriding = p.overriding()
		if w.Columns != nil || !p.accept("default", "values") {
			p.expect("values")
			w.Values = enclosed(p, (*parser).expr)
		}
	case p.accept("delete"):
		w.Action = MergeDelete
	default:
		p.expect("update")
		w.Action = MergeUpdate
		w.Set = p.assignments()
	}
	return w
}
