package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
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
	// Names holds the names that outputs took from their expressions.
	Names map[syntax.Expr]string
	// Types holds the type of each expression, and Casts the one that the operator, function or
	// construct around it took it as, or nil if there were several.
	Types, Casts map[syntax.Expr]*types.Type
	// Lists holds the IN lists that became arrays.
	Lists map[*syntax.In]List
	// Chosen lists the objects that the tree's names do not tell by themselves: the functions that calls
	// stood for, the types that were called as casts, and the relations that strings named.
	Chosen []catalog.ID

	constants map[placedConstant]*Expr
	written   map[*Expr]syntax.Expr
}

// List gives the type of the array that an IN list made, and the type that it was compared as.
type List struct{ Made, Compared *types.Type }

// Origin is a column of a FROM item.
type Origin struct {
	Relation, Column string // Relation is empty if no name reaches it
	// Table, Attnum and Defined tell which column that is, under any alias.
	Table   catalog.ID
	Attnum  int
	Defined string
}

type placedConstant struct {
	position int
	text     string
}

// NewResolution returns an empty record, for [Env].
func NewResolution() *Resolution {
	return &Resolution{
		Columns: make(map[syntax.Expr][]Origin), Outputs: make(map[syntax.Expr]int),
		Common: make(map[*syntax.Join][]string), Names: make(map[syntax.Expr]string),
		Types: make(map[syntax.Expr]*types.Type), Casts: make(map[syntax.Expr]*types.Type), Lists: make(map[*syntax.In]List),
		constants: make(map[placedConstant]*Expr), written: make(map[*Expr]syntax.Expr),
	}
}

// Constant returns what a literal was read as, or nil unless it got just one type.
func (r *Resolution) Constant(l *syntax.Literal) *Expr {
	return r.constants[placedConstant{l.Pos(), l.Text}]
}

func (b *binder) recording() bool { return b.env.Resolution != nil && b.stored == 0 }

// report records which fields a reference stands for.
func (b *binder) report(ref *syntax.ColumnRef, fields ...field) {
	if b.recording() {
		b.env.Resolution.Columns[ref] = terse.Map(fields, func(f field) Origin {
			return Origin{f.owner, f.name, f.table, f.attnum, b.query.Columns[f.column].Name}
		})
	}
}

// reportChosen adds an object to Chosen, unless it is built in.
func (b *binder) reportChosen(id catalog.ID) {
	if b.recording() && id >= catalog.FirstUserID && !slices.Contains(b.env.Resolution.Chosen, id) {
		b.env.Resolution.Chosen = append(b.env.Resolution.Chosen, id)
	}
}

// reportRelation is reportChosen for a regclass constant, which may be any number.
func (b *binder) reportRelation(id catalog.ID) {
	if !b.recording() {
		return
	}
	t, err := b.env.Catalog.TableByID(id)
	b.check(nil, err)
	if t != nil {
		b.reportChosen(id)
	}
}

// reportExpr records what an expression was bound as.
func (b *binder) reportExpr(e syntax.Expr, bound *Expr) {
	if !b.recording() {
		return
	}
	r := b.env.Resolution
	r.written[bound], r.Types[e] = e, bound.Type
	if l, ok := e.(*syntax.Literal); ok && !bound.Type.IsUnknown() {
		r.constants[placedConstant{l.Pos(), l.Text}] = NewConst(bound.Type, bound.Value)
	}
}

// reportCast records that e was taken as a value of some type.
func (b *binder) reportCast(e *Expr, to *types.Type) {
	if !b.recording() || e.Type.IsUnknown() {
		return
	}
	r := b.env.Resolution
	written := r.written[e]
	if earlier, cast := r.Casts[written]; !cast && written != nil {
		r.Casts[written] = to
	} else if earlier != nil && !earlier.Is(to) {
		r.Casts[written] = nil
	}
}

// reportArgs records how a call took its arguments.
func (b *binder) reportArgs(call *builtin.Call, args []*Expr) {
	if !b.recording() {
		return
	}
	for i, arg := range args {
		switch declared := call.Func.Args; {
		case len(declared) > 0 && declared[min(i, len(declared)-1)].Is(types.Any):
			if arg.Type.IsUnknown() && arg.Kind == Const { // it has no type to spell
				b.env.Resolution.constants[placeOf(arg)] = nil
			}
		case call.Func.Comparison != 0 && arg.Type.Category == types.CategoryDateTime && arg.Type.Domain == nil:
			// PostgreSQL compares dates and timestamps with each other as they are.
		default:
			b.reportCast(arg, call.Args[i])
		}
	}
}

func placeOf(untyped *Expr) placedConstant {
	return placedConstant{untyped.Pos(), untyped.Value.Text()}
}

// reportString records the constant that a string, or NULL, was read as.
func (b *binder) reportString(untyped, typed *Expr) {
	if !b.recording() {
		return
	}
	constants, at := b.env.Resolution.constants, placeOf(untyped)
	if earlier, read := constants[at]; !read {
		constants[at] = NewConst(typed.Type, typed.Value)
	} else if earlier != nil && !earlier.Type.Is(typed.Type) {
		constants[at] = nil
	}
}
