package types

import "github.com/quoratedb/quorate/internal/sql/sqlerr"

// Types and values are walked by recursions that have no task to count on, so both are bounded where they
// are made.
const (
	// maxNesting bounds how deeply rows, arrays and domains lie within one another.
	maxNesting = 256
	// maxTypeParts bounds a type once it is written out. Two fields of one type double that at each level.
	maxTypeParts = 1 << 17
)

// Nesting measures a type.
type Nesting struct {
	// Depth is 0 for a type that holds no other, and Parts counts all that it holds.
	Depth, Parts int32
}

func (n *Nesting) add(member *Type) {
	n.Depth = max(n.Depth, member.nesting.Depth+1)
	n.Parts = min(n.Parts+member.nesting.Parts+1, maxTypeParts+1)
}

func nestingOf(fields []Field) (n Nesting) {
	for _, f := range fields {
		if f.Type != nil {
			n.add(f.Type)
		}
	}
	return n
}

// Nesting returns the measures of t.
func (t *Type) Nesting() Nesting { return t.nesting }

// CheckNesting refuses a type that is too deep or too large.
func (t *Type) CheckNesting() error {
	switch {
	case t.nesting.Depth > maxNesting:
		return sqlerr.New(sqlerr.StatementTooComplex, "type %s is nested more than %d deep", t, maxNesting)
	case t.nesting.Parts > maxTypeParts:
		return sqlerr.New(sqlerr.StatementTooComplex, "type %s has more than %d parts once it is written out", t, maxTypeParts)
	}
	return nil
}

// CheckDepth refuses a row that is nested too deeply. A record can hold a record, so its type does not tell.
func CheckDepth(row Value) error {
	if row.deeperThan(maxNesting) {
		return sqlerr.New(sqlerr.StatementTooComplex, "a value is nested more than %d deep", maxNesting)
	}
	return nil
}

func (v Value) deeperThan(levels int) bool {
	if v.kind != KindRow && v.kind != KindArray {
		return false
	}
	for _, member := range v.members() {
		if member.deeperThan(levels - 1) {
			return true
		}
		if v.kind == KindArray && member.kind != KindRow && member.kind != KindArray && !member.IsNull() {
			break // The other elements are as plain.
		}
	}
	return levels <= 0
}
