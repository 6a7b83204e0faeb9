package syntax

import (
	"strconv"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// PartitionStrategy is how a table divides its rows among its partitions. The values are stored.
type PartitionStrategy string

// The strategies.
const (
	ByRange PartitionStrategy = "range"
	ByList  PartitionStrategy = "list"
	ByHash  PartitionStrategy = "hash"
)

// Partitioning is PARTITION BY.
type Partitioning struct {
	Strategy PartitionStrategy
	Columns  []Ident
}

// PartitionBound is FOR VALUES, or DEFAULT if it has no values. MINVALUE and
// MAXVALUE are column references.
type PartitionBound struct {
	Position
	In, From, To       []Expr
	Modulus, Remainder uint64
}

func (p *parser) partitioning() *Partitioning {
	if !p.accept("partition", "by") {
		return nil
	}
	return &Partitioning{PartitionStrategy(p.expectPhrase("range", "list", "hash")), enclosed(p, func(p *parser) Ident {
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
	if p.accept("with") {
		p.hashBound(b)
		return b
	} else if p.accept("in") {
		b.In = enclosed(p, (*parser).expr)
		return b
	}
	p.expect("from")
	b.From = enclosed(p, (*parser).expr)
	p.expect("to")
	b.To = enclosed(p, (*parser).expr)
	return b
}

func (p *parser) hashBound(b *PartitionBound) {
	numbers := map[string]uint64{}
	for _, o := range enclosed(p, (*parser).option) {
		if _, repeated := numbers[o.Name]; repeated {
			p.refuse(o.Position, sqlerr.DuplicateObject, "%s for hash partition provided more than once", o.Name)
		}
		if n, err := strconv.ParseUint(o.Value, 10, 31); err == nil {
			numbers[o.Name] = n
		} else {
			p.refuse(o.Position, sqlerr.SyntaxError, "%s for hash partition must be a whole number", o.Name)
		}
	}
	_, hasRemainder := numbers["remainder"]
	switch b.Modulus, b.Remainder = numbers["modulus"], numbers["remainder"]; {
	case len(numbers) != 2 || !hasRemainder:
		p.refuse(b.Position, sqlerr.SyntaxError, "a hash partition needs a modulus and a remainder")
	case b.Modulus == 0:
		p.refuse(b.Position, sqlerr.InvalidTableDefinition, "modulus for hash partition must be an integer value greater than zero")
	case b.Remainder >= b.Modulus:
		p.refuse(b.Position, sqlerr.InvalidTableDefinition, "remainder for hash partition must be less than modulus")
	}
}

// Strategy returns the kind of partitioning that the bound is for, or nothing for DEFAULT.
func (b *PartitionBound) Strategy() PartitionStrategy {
	if b.In != nil {
		return ByList
	}
	if b.From != nil {
		return ByRange
	}
	if b.Modulus > 0 {
		return ByHash
	}
	return ""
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
	s.Bound = p.partitionBound()
	s.Partitioning = p.partitioning()
	p.tableOptions(s)
	return s
}
