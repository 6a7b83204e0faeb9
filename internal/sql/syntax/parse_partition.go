package syntax

// Partitioning is PARTITION BY.
type Partitioning struct {
	List    bool // else by range
	Columns []Ident
}

// PartitionBound is FOR VALUES, or DEFAULT if it has no values. MINVALUE and
// MAXVALUE are column references.
type PartitionBound struct {
	Position
	In, From, To []Expr
}

func (p *parser) partitioning() *Partitioning {
	if !p.accept("partition", "by") {
		return nil
	}
	p.lacks("PARTITION BY ", "hash")
	return &Partitioning{p.either("list", "range"), enclosed(p, func(p *parser) Ident {
		if !p.peek(1).is(",") && !p.peek(1).is(")") {
			p.unsupported("a partition key other than a plain column")
		}
		return p.placedIdent()
	})}
}

func (p *parser) partitionBound() *PartitionBound {
	b := &PartitionBound{Position: p.pos()}
	if p.accept("default") {
		return b
	}
	p.expect("for", "values")
	if p.lacks("FOR VALUES ", "with"); p.accept("in") {
		b.In = enclosed(p, (*parser).expr)
		return b
	}
	p.expect("from")
	b.From = enclosed(p, (*parser).expr)
	p.expect("to")
	b.To = enclosed(p, (*parser).expr)
	return b
}

// partitionOf parses the rest of CREATE TABLE ... PARTITION OF.
func (p *parser) partitionOf(s *CreateTable) *CreateTable {
	s.Parent = new(p.name())
	s.Elements = optional(p, func(p *parser) TableElement {
		if !p.seesTableConstraint() {
			p.unsupported("a column's options in PARTITION OF")
		}
		return p.tableConstraint()
	})
	s.Bound, s.Partitioning = p.partitionBound(), p.partitioning()
	p.tableOptions(s)
	return s
}
