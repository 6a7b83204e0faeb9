package fulltext

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// maxQueryNodes bounds a query, and so the depth of all recursion over one.
const maxQueryNodes = 1 << 15

// maxQueryDepth bounds the parentheses in the text of one.
const maxQueryDepth = 1000

// Operator is the kind of a node of a query. Those that bind tighter come later.
type Operator uint8

// The operators.
const (
	Or Operator = iota
	And
	Phrase
	Not
	Term
)

// Query is a condition on a Vector. The nil Query is empty, and matches nothing.
type Query struct {
	Operator    Operator
	Left, Right *Query // Not has only Right
	Distance    int    // of a Phrase

	Lexeme  string
	Prefix  bool
	Weights uint8 // a bit for each Weight that counts; none for all
}

// Join combines two queries, either of which may be empty.
func Join(op Operator, left, right *Query, distance int) *Query {
	if left == nil || right == nil {
		return cmp.Or(left, right)
	}
	return &Query{Operator: op, Left: left, Right: right, Distance: distance}
}

// Negate returns the opposite of a query, unless that is empty.
func Negate(q *Query) *Query {
	if q == nil {
		return nil
	}
	return &Query{Operator: Not, Right: q}
}

// Canonical returns the text that a SQL value holds, unless the query is too large for one.
func (q *Query) Canonical() (string, error) {
	if q.Nodes() > 2*maxQueryNodes {
		return "", tooLarge()
	}
	return q.String(), nil
}

func (q *Query) String() string {
	var text strings.Builder
	if q != nil {
		q.format(&text, Or)
	}
	return text.String()
}

func (q *Query) format(text *strings.Builder, floor Operator) {
	if q.Operator < floor {
		text.WriteString("( ")
		defer text.WriteString(" )")
	}
	switch q.Operator {
	case Term:
		text.WriteString(quote(q.Lexeme) + q.suffix())
	case Not:
		text.WriteString("!")
		q.Right.format(text, Not)
	case Phrase:
		q.Left.format(text, Phrase)
		text.WriteString(strings.Replace(fmt.Sprintf(" <%d> ", q.Distance), "<1>", "<->", 1))
		q.Right.format(text, Not)
	default:
		q.Left.format(text, q.Operator)
		text.WriteString([]string{Or: " | ", And: " & "}[q.Operator])
		q.Right.format(text, q.Operator)
	}
}

func (q *Query) suffix() string {
	suffix := []byte{':'}
	if q.Prefix {
		suffix = append(suffix, '*')
	}
	for _, w := range []Weight{3, 2, 1, 0} {
		if q.Weights&(1<<w) != 0 {
			suffix = append(suffix, w.letter())
		}
	}
	return strings.TrimSuffix(string(suffix), ":")
}

// AppendBinary appends PostgreSQL's binary form.
func (q *Query) AppendBinary(dst []byte) []byte {
	start := len(dst)
	count := uint32(0)
	dst = append(dst, 0, 0, 0, 0)
	q.walk(func(n *Query) {
		count++
		if n.Operator == Term {
			prefix := byte(strings.Count(n.suffix(), "*"))
			dst = append(append(append(dst, 1, n.Weights, prefix), n.Lexeme...), 0)
		} else {
			dst = append(dst, 2, []byte{Not: 1, And: 2, Or: 3, Phrase: 4}[n.Operator])
			if n.Operator == Phrase {
				dst = binary.BigEndian.AppendUint16(dst, uint16(n.Distance))
			}
		}
	})
	binary.BigEndian.PutUint32(dst[start:], count)
	return dst
}

// Nodes counts the terms and operators.
func (q *Query) Nodes() (count int) {
	q.walk(func(*Query) { count++ })
	return count
}

// walk visits each node, then its right side, then its left.
func (q *Query) walk(visit func(*Query)) {
	if q != nil {
		visit(q)
		q.Right.walk(visit)
		q.Left.walk(visit)
	}
}

// ParseQuery reads the text form of a tsquery.
func ParseQuery(text string) (*Query, error) {
	return parseQuery(text, maxQueryDepth, func(term Query) *Query { return &term })
}

// QueryOf reads the text that a SQL value holds. That may have been stored before there was a maxQueryDepth.
func QueryOf(canonical string) *Query {
	q, _ := parseQuery(canonical, maxQueryNodes, func(term Query) *Query { return &term })
	return q
}

// parseQuery is ParseQuery with each term replaced by what normalize makes of
// it, which may be nothing.
func parseQuery(text string, maxDepth int, normalize func(term Query) *Query) (*Query, error) {
	p := queryParser{reader: reader{text}, normalize: normalize, levelsLeft: maxDepth}
	p.skipSpace()
	if p.rest == "" {
		return nil, nil
	}
	q := p.operation(Or)
	switch {
	case p.nodes > maxQueryNodes || p.levelsLeft < 0:
		return nil, tooLarge()
	case p.failed || p.rest != "":
		return nil, sqlerr.New(sqlerr.SyntaxError, `syntax error in tsquery: "%s"`, text)
	}
	return q, nil
}

func tooLarge() error { return sqlerr.New(sqlerr.ProgramLimitExceeded, "tsquery is too large") }

type queryParser struct {
	reader
	normalize  func(Query) *Query
	nodes      int
	levelsLeft int
	failed     bool
}

func (p *queryParser) operation(op Operator) *Query {
	if op == Not {
		return p.operand()
	}
	q := p.operation(op + 1)
	skipped := 0
	for !p.failed {
		distance, ok := p.operator(op)
		if !ok {
			break
		}
		// A stop word leaves a gap in its phrase.
		if right := p.operation(op + 1); right == nil {
			skipped += distance
		} else {
			q = Join(op, q, right, distance+skipped)
			skipped = 0
		}
	}
	return q
}

func (p *queryParser) operator(op Operator) (distance int, ok bool) {
	switch p.skipSpace(); {
	case op != Phrase:
		return 0, p.accept([]string{Or: "|", And: "&"}[op])
	case p.accept("<->"):
		return 1, true
	case !p.accept("<"):
		return 0, false
	}
	distance, ok = p.number()
	p.failed = p.failed || !ok || distance > maxPosition+1 || !p.accept(">")
	return distance, true
}

func (p *queryParser) operand() *Query {
	p.skipSpace()
	switch p.nodes++; {
	case p.nodes > maxQueryNodes || p.levelsLeft < 0:
		p.failed = true
		return nil
	case p.accept("!"):
		return Negate(p.operand())
	case p.accept("("):
		p.levelsLeft--
		q := p.operation(Or)
		p.failed = p.failed || !p.accept(")")
		if !p.failed {
			p.levelsLeft++
		}
		return q
	}
	lexeme, ok := p.lexeme(":&|!()<")
	term := Query{Operator: Term, Lexeme: lexeme}
	for more := p.accept(":"); more; {
		if w, isWeight := p.weight(); isWeight {
			term.Weights |= 1 << w
		} else if more = p.accept("*"); more {
			term.Prefix = true
		}
	}
	p.failed = p.failed || !ok
	return p.normalize(term)
}
