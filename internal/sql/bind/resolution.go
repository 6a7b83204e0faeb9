package bind

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// Resolution records what the binder made of the parts of a tree whose meaning
// depends on the session or on the catalog. Those who store the tree spell it out.
type Resolution struct {
	// Columns holds what each * and each name stood for.
	Columns map[syntax.Expr][]Origin
	// Outputs holds the numbers of the outputs that GROUP BY named.
	Outputs map[syntax.Expr]int
	// Common holds the columns that each NATURAL join matched.
	Common map[*syntax.Join][]string

	strings map[placedString]*Expr
}

// Origin is a column of a FROM item.
type Origin struct {
	Relation, Column string // Relation is empty if no name reaches it
	// Table, Attnum and Defined tell which column that is, under any alias.
	Table   catalog.ID
	Attnum  int
	Defined string
}

type placedString struct {
	position int
	text     string
}

// NewResolution returns an empty record, for [Env].
func NewResolution() *Resolution {
	return &Resolution{
		Columns: make(map[syntax.Expr][]Origin), Outputs: make(map[syntax.Expr]int),
		Common: make(map[*syntax.Join][]string), strings: make(map[placedString]*Expr),
	}
}

// Constant returns what a string was read as, or nil unless it got just one type.
func (r *Resolution) Constant(l *syntax.Literal) *Expr {
	return r.strings[placedString{l.Pos(), l.Text}]
}

func (b *binder) recording() bool { return b.env.Resolution != nil && b.stored == 0 }

// report records which fields a reference stands for.
func (b *binder) report(ref *syntax.ColumnRef, fields ...field) {
	if b.recording() {
		b.env.Resolution.Columns[ref] = mapSlice(fields, func(f field) Origin {
			return Origin{f.owner, f.name, f.table, f.attnum, b.query.Columns[f.column].Name}
		})
	}
}

// reportString records the constant that a string was read as.
func (b *binder) reportString(written, typed *Expr) {
	if !b.recording() {
		return
	}
	strings, at := b.env.Resolution.strings, placedString{written.Pos(), written.Value.Text()}
	if earlier, read := strings[at]; !read {
		strings[at] = NewConst(typed.Type, typed.Value)
	} else if earlier != nil && !earlier.Type.Is(typed.Type) {
		strings[at] = nil
	}
}
