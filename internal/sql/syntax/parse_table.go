package syntax

import "github.com/quoratedb/quorate/internal/sql/sqlerr"

func (p *parser) temporary() bool {
	return p.acceptPhrase("temp", "temporary", "local temp", "local temporary", "global temp", "global temporary") != ""
}

func (p *parser) ifExists() bool    { return p.accept("if", "exists") }
func (p *parser) ifNotExists() bool { return p.accept("if", "not", "exists") }
func (p *parser) cascade() bool     { return !p.accept("restrict") && p.accept("cascade") }

func (p *parser) createTable(s *CreateTable, materialized bool) Definition {
	s.IfNotExists, s.Name = p.ifNotExists(), p.name()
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
	for p.acceptAny("storage", "compression") {
		p.label()
	}
	p.columnClauses(c)
	return c
}

// columnClauses parses what follows the type of a column or a domain.
func (p *parser) columnClauses(c *ColumnDef) {
	nullable, notNull := false, false
	for {
		k := p.constraintName()
		k.Columns = []Ident{c.Ident}
		switch {
		case p.accept("null"):
			nullable = true
		case p.accept("collate"):
			c.Collation = new(p.name())
		case p.seesAny("default", "generated"):
			p.columnValue(c)
		case p.accept("not", "null"):
			notNull = true
			c.Constraints = append(c.Constraints, p.constraintAttributes(k))
		case p.seesAny("check", "unique", "primary", "references"):
			c.Constraints = append(c.Constraints, p.constraintBody(k))
		case k.Name != "":
			p.unexpected()
		default:
			return
		}
		if nullable && notNull {
			p.refuse(k.Position, sqlerr.SyntaxError, `conflicting NULL/NOT NULL declarations for column "%s"`, c.Name)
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
			c.Default, c.Collation = collated.Expr, &collated.Collation
		}
	case p.sees("generated", "always", "as", "("):
		p.expect("generated", "always", "as")
		c.Generated, c.Stored = p.parenthesized(), !p.accept("virtual") && p.accept("stored")
	default:
		c.Identity = p.identity()
	}
}

func (p *parser) identity() *IdentityDef {
	p.expect("generated")
	d := &IdentityDef{Always: p.either("always", "by default")}
	p.expect("as", "identity")
	if p.accept("(") {
		for !p.accept(")") {
			p.sequenceOption(&d.Options)
		}
	}
	return d
}

func (p *parser) constraintName() *Constraint {
	k := &Constraint{Position: p.pos()}
	if p.accept("constraint") {
		k.Name = p.ident()
	}
	return k
}

func (p *parser) tableConstraint() *Constraint {
	k := p.constraintName()
	switch {
	case p.accept("exclude"):
		return p.exclusion(k)
	case p.accept("not", "null"):
		k.Columns = []Ident{p.placedIdent()}
		return p.constraintAttributes(k)
	case p.accept("foreign", "key"):
		k.Columns = enclosed(p, (*parser).placedIdent)
		if !p.sees("references") {
			p.unexpected()
		}
	case p.sees("references"):
		p.unexpected()
	}
	return p.constraintBody(k)
}

func (p *parser) exclusion(k *Constraint) *Constraint {
	k.Kind, k.Index = Exclude, &CreateIndex{Method: "btree"}
	if p.accept("using") {
		k.Index.Method = p.ident()
	}
	k.Index.Keys = enclosed(p, func(p *parser) IndexKey {
		key := p.indexKey()
		p.expect("with")
		k.Operators = append(k.Operators, p.operatorName().Name)
		return key
	})
	if p.accept("include") {
		k.Index.Include = enclosed(p, (*parser).placedIdent)
	}
	k.Index.Options = p.storageOptions()
	if p.accept("where") {
		k.Index.Where = p.parenthesized()
	}
	return p.constraintAttributes(k)
}

// constraintBody parses what constraints of columns and of tables share. The
// former come with their Columns set.
func (p *parser) constraintBody(k *Constraint) *Constraint {
	switch p.expectPhrase("check", "unique", "primary key", "references") {
	case "check":
		k.Kind, k.Check = Check, p.parenthesized()
	case "unique":
		k.Kind, k.NullsNotDistinct = Unique, p.nullsNotDistinct()
		p.keyColumns(k)
	case "primary key":
		k.Kind = PrimaryKey
		p.keyColumns(k)
	default:
		p.references(k)
	}
	return p.constraintAttributes(k)
}

func (p *parser) nullsNotDistinct() bool {
	return p.accept("nulls") && p.either("not distinct", "distinct")
}

func (p *parser) keyColumns(k *Constraint) {
	if k.Columns == nil {
		if p.accept("using", "index") {
			k.UsingIndex = p.ident()
			return
		}
		k.Columns = enclosed(p, func(p *parser) Ident {
			column := p.placedIdent()
			p.lacks("", "without overlaps")
			return column
		})
		k.Include = p.include()
	}
	k.Options = p.storageOptions()
	if p.accept("using", "index") {
		p.tablespace()
	}
}

func (p *parser) include() []Ident {
	if p.accept("include") {
		return enclosed(p, (*parser).placedIdent)
	}
	return nil
}

var actions = []Action{NoAction, Restrict, Cascade, SetNull, SetDefault}

// String spells the action in lower case.
func (a Action) String() string {
	return map[Action]string{
		NoAction: "no action", Restrict: "restrict", Cascade: "cascade", SetNull: "set null", SetDefault: "set default",
	}[a]
}

func (p *parser) references(k *Constraint) {
	k.Kind, k.OnDelete, k.OnUpdate = ForeignKey, NoAction, NoAction
	k.Parent, k.ParentColumns = p.name(), optional(p, (*parser).placedIdent)
	p.lacks("", "match partial")
	k.MatchFull = p.accept("match") && p.either("full", "simple")
	for p.accept("on") {
		if !p.either("delete", "update") {
			k.OnUpdate = p.action()
		} else if k.OnDelete = p.action(); k.OnDelete == SetNull || k.OnDelete == SetDefault {
			k.SetColumns = optional(p, (*parser).placedIdent)
		}
	}
}

func (p *parser) action() Action {
	phrases := make([]string, len(actions))
	for i, a := range actions {
		phrases[i] = a.String()
	}
	return actions[p.oneOf(phrases)]
}

func (p *parser) constraintAttributes(k *Constraint) *Constraint {
	for refused := false; ; {
		p.lacks("", "not enforced")
		at := p.pos()
		switch p.acceptPhrase("deferrable", "not deferrable", "initially deferred", "initially immediate",
			"not valid", "no inherit", "enforced") {
		case "":
			return k
		case "deferrable":
			k.Deferrable = true
		case "not deferrable":
			refused = true
		case "initially deferred":
			k.Deferrable, k.InitiallyDeferred = true, true
		case "not valid":
			k.NotValid = true
		case "no inherit":
			k.NoInherit = true
			if k.Kind > Check {
				p.refuse(at, sqlerr.FeatureNotSupported, "only CHECK and NOT NULL constraints can be marked NO INHERIT")
			}
		}
		if k.Deferrable && refused {
			p.refuse(at, sqlerr.SyntaxError, "constraint declared INITIALLY DEFERRED must be DEFERRABLE")
		}
		if k.Deferrable && k.Kind <= Check {
			kind := "NOT NULL"
			if k.Kind == Check {
				kind = "CHECK"
			}
			p.refuse(at, sqlerr.FeatureNotSupported, "%s constraints cannot be marked DEFERRABLE",
				kind)
		}
	}
}

func (p *parser) createIndex(at Position) Definition {
	s := &CreateIndex{Position: at, Unique: p.accept("unique"), Method: "btree"}
	p.expect("index")
	s.Concurrently, s.IfNotExists = p.accept("concurrently"), p.ifNotExists()
	if s.IfNotExists || !p.sees("on") {
		s.Name = p.ident()
	}
	p.expect("on")
	on := p.relation()
	s.Table, s.Only = on.Name, on.Only
	if p.accept("using") {
		s.Method = p.ident()
	}
	s.Keys, s.Include = enclosed(p, (*parser).indexKey), p.include()
	s.NullsNotDistinct, s.Options = p.nullsNotDistinct(), p.storageOptions()
	p.tablespace()
	s.Where = p.clause("where")
	return s
}

var sequenceWords = []string{
	"as", "increment", "minvalue", "maxvalue", "start", "restart", "cache", "cycle",
	"no minvalue", "no maxvalue", "no cycle", "owned by", "sequence name",
}

func (p *parser) sequenceOptions() (o SequenceOptions) {
	for !p.atStatementEnd() {
		p.sequenceOption(&o)
	}
	return o
}

func (p *parser) sequenceOption(o *SequenceOptions) {
	at := p.pos()
	number := func(field **int64) {
		if *field != nil {
			p.refuse(at, sqlerr.SyntaxError, "conflicting or redundant options")
		}
		p.acceptAny("by", "with")
		*field = new(p.integer(64))
	}
	switch word := p.expectPhrase(sequenceWords...); word {
	case "as":
		o.Type = p.typeName()
	case "increment":
		number(&o.Increment)
	case "minvalue":
		number(&o.Min)
	case "maxvalue":
		number(&o.Max)
	case "start":
		number(&o.Start)
	case "cache":
		number(&o.Cache)
	case "restart":
		o.Restart = true
		if p.sees("with") || p.seesNumber() {
			number(&o.RestartWith)
		}
	case "no minvalue":
		o.NoMin = true
	case "no maxvalue":
		o.NoMax = true
	case "cycle", "no cycle":
		o.Cycle = new(word == "cycle")
	case "owned by":
		o.OwnedBy = new(ObjectName)
		if !p.accept("none") {
			*o.OwnedBy = p.objectName(ColumnObject)
		}
	case "sequence name":
		o.Name = new(p.name())
	}
}
