package syntax

import "github.com/quoratedb/quorate/internal/sql/sqlerr"

func (p *parser) temporary() bool {
	return p.acceptPhrase("temp", "temporary", "local temp", "local temporary", "global temp", "global temporary") != ""
}

func (p *parser) ifExists() bool    { return p.accept("if", "exists") }
func (p *parser) ifNotExists() bool { return p.accept("if", "not", "exists") }
func (p *parser) cascade() bool     { return !p.accept("restrict") && p.accept("cascade") }

func (p *parser) createTable(s *CreateTable, materialized bool) Definition {
	s.IfNotExists = p.ifNotExists()
	s.Name = p.name()
	p.lacks("CREATE TABLE ... ", "of")
	if !materialized && p.accept("partition", "of") {
		return p.partitionOf(s)
	}
	if namesOnly := p.peek(2).is(",") || p.peek(2).is(")"); p.sees("(", ")") || p.sees("(") && !namesOnly && !materialized {
		s.Elements = possiblyEmpty(p, (*parser).tableElement)
		p.lacks("CREATE TABLE ... ", "inherits")
		s.Partitioning = p.partitioning()
		p.tableOptions(s)
		return s
	}
	columns := optional(p, (*parser).ident)
	p.tableOptions(s)
	p.expect("as")
	p.lacks("CREATE TABLE AS ", "execute")
	return &CreateTableAs{CreateTable: *s, Columns: columns, Materialized: materialized, Query: p.query(), NoData: p.noData()}
}

func (p *parser) noData() bool { return p.accept("with") && p.either("no data", "data") }

func (p *parser) tableOptions(s *CreateTable) {
	if !p.accept("using", "heap") && p.sees("using") {
		p.unsupported("a table access method")
	}
	p.accept("without", "oids")
	s.Options = p.storageOptions()
	if p.accept("on", "commit") {
		s.OnCommit = OnCommit(p.oneOf([]string{PreserveRows: "preserve rows", DeleteRows: "delete rows", DropTable: "drop"}))
	}
	p.tablespace()
}

func (p *parser) storageOptions() []Option {
	if p.accept("with") {
		return enclosed(p, (*parser).option)
	}
	return nil
}

func (p *parser) tablespace() {
	if p.accept("tablespace") && p.ident() != "pg_default" {
		p.index--
		p.unsupported("TABLESPACE")
	}
}

func (p *parser) seesTableConstraint() bool {
	return p.seesAny("constraint", "check", "unique", "primary", "foreign", "not") ||
		p.sees("exclude", "(") || p.sees("exclude", "using")
}

var likeOptions = []string{
	"comments", "compression", "constraints", "defaults", "generated", "identity", "indexes", "statistics", "storage",
}

func (p *parser) tableElement() TableElement {
	if p.seesTableConstraint() {
		return p.tableConstraint()
	}
	at := p.pos()
	if !p.accept("like") {
		return p.columnDef()
	}
	like := &Like{at, p.name(), make(map[string]bool)}
	for p.seesAny("including", "excluding") {
		including := p.take().text == "including"
		if !p.accept("all") {
			like.Including[p.expectPhrase(likeOptions...)] = including
			continue
		}
		for _, option := range likeOptions {
			like.Including[option] = including
		}
	}
	return like
}

func (p *parser) columnDef() *ColumnDef {
	c := &ColumnDef{Ident: p.placedIdent(), Type: p.typeName()}
	if p.accept("storage") {
		c.Storage = p.label()
	}
	if p.accept("compression") {
		c.Compression = p.label()
	}
	p.columnClauses(c)
	return c
}

// attributeDef parses an attribute of a composite type.
func (p *parser) attributeDef() *ColumnDef {
	c := &ColumnDef{Ident: p.placedIdent(), Type: p.typeName()}
	if p.accept("collate") {
		c.Collation = new(p.collation())
	}
	return c
}

// columnClauses parses what follows the type of a column or a domain.
func (p *parser) columnClauses(c *ColumnDef) {
	for {
		k := p.constraintName()
		k.Columns = []Ident{c.Ident}
		switch {
		case p.accept("null"):
			c.Nullable = true
		case p.accept("collate"):
			if c.Collation != nil {
				p.refuse(k.Position, sqlerr.SyntaxError, "multiple COLLATE clauses not allowed")
			}
			c.Collation = new(p.collation())
		case p.seesAny("default", "generated"):
			p.columnValue(c)
		case p.accept("not", "null"):
			c.Constraints = append(c.Constraints, p.columnConstraintProperties(k))
		case p.seesAny("check", "unique", "primary", "references"):
			p.constraintBody(k)
			c.Constraints = append(c.Constraints, p.columnConstraintProperties(k))
		case k.Name != "":
			p.unexpected()
		default:
			return
		}
	}
}

// columnValue parses a column's default, generation or identity clause.
func (p *parser) columnValue(c *ColumnDef) {
	if c.Default != nil || c.Generated != nil || c.Identity != nil {
		p.refuse(p.pos(), sqlerr.SyntaxError, `multiple default values specified for column "%s"`, c.Name)
	}
	switch {
	case p.accept("default"):
		c.Default = p.expr()
		if collated, ok := c.Default.(*Collate); ok { // the clause is the column's
			c.Default = collated.Expr
			c.Collation = &collated.Collation
		}
	case p.sees("generated", "always", "as", "("):
		p.expect("generated", "always", "as")
		c.Generated = p.parenthesized()
		c.Stored = !p.accept("virtual") && p.accept("stored")
	default:
		c.Identity = p.identity()
	}
}

func (p *parser) identity() *IdentityDef {
	p.expect("generated")
	d := &IdentityDef{Always: p.either("always", "by default")}
	p.expect("as", "identity")
	if p.accept("(") {
		for more := true; more; more = !p.accept(")") {
			p.sequenceOption(&d.Options)
		}
	}
	return d
}

func (p *parser) createIndex(at Position) Definition {
	s := &CreateIndex{Position: at, Unique: p.accept("unique"), Method: "btree"}
	p.expect("index")
	s.Concurrently = p.accept("concurrently")
	s.IfNotExists = p.ifNotExists()
	if s.IfNotExists || !p.sees("on") {
		s.Name = p.ident()
	}
	p.expect("on")
	on := p.relation()
	s.Table = on.Name
	s.Only = on.Only
	if p.accept("using") {
		s.Method = p.ident()
	}
	s.Keys = enclosed(p, (*parser).indexKey)
	s.Include = p.include()
	s.NullsNotDistinct = p.nullsNotDistinct()
	s.Options = p.storageOptions()
	p.tablespace()
	s.Where = p.clause("where")
	return s
}
