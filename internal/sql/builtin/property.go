package builtin

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/types"
)

// Properties are what else may be assumed of a function without calling it, beside its strictness
// and its volatility. The zero value of each promises nothing.
type Properties struct {
	// Leakproof is set if it tells nothing of its arguments but its result, not even by an error.
	// Such a function may be shown rows that the user may not see.
	Leakproof bool
	// ReadsStore is set if it looks at the catalog or at rows by itself, at its session's snapshot.
	ReadsStore bool

	// ChecksDomain is set if it may check a domain that its result's type does not show.
	ChecksDomain bool

	// Memory returns the bytes that a call takes while it runs, its result included. If it is nil, that
	// follows from the arguments: see memory.go. Expands is set if it can be much for small arguments.
	Memory  func(args []Value) int
	Expands bool

	// Of an operator:
	Comparison Comparison
	// Commutator gives the same result for swapped operands, and Negator the opposite result.
	Commutator, Negator *Function
	Selectivity         Selectivity
	// Strategy says how an inverted index on the left operand can serve it.
	Strategy Strategy
	// Prefix returns the text that the left operand must start with to match the right one, and
	// whether only that very text matches. An ordered index can serve such an operator.
	Prefix func(pattern string) (prefix string, exact bool)
	// KeyBounds is given the types of the operands. It returns functions of the right one whose
	// results the left one must lie between, or nil if there are none for these types.
	KeyBounds func(left, right *types.Type) (lowest, highest *Call)

	// Of an aggregate:
	OrderedSet bool // it takes WITHIN GROUP
	// SortOperator is set if the result is the first value in the order of this comparison, which
	// is Lt for min and Gt for max. One end of an ordered index then has it.
	SortOperator Comparison

	// RowCount estimates how many rows a set-returning function yields. An argument whose value is
	// not known is NULL. It reports false if it cannot tell.
	RowCount func(args []Value) (rows float64, ok bool)

	// The symbols by which Define finds the Commutator and the Negator.
	commutatorSymbol, negatorSymbol string
}

// Volatility says for how long equal arguments give equal results.
type Volatility uint8

// The volatilities, from the least changeable.
const (
	Immutable Volatility = iota // forever
	Stable                      // until a volatile function or another statement runs
	Volatile                    // never
)

// Comparison marks an operator that compares as its operands' type is ordered.
type Comparison uint8

// The comparisons. The zero Comparison is none.
const (
	Eq Comparison = iota + 1
	Ne
	Lt
	Le
	Gt
	Ge
)

var comparisons = [...]struct {
	symbol               string
	commutator, negator  Comparison
	less, equal, greater bool // for which orders of the operands it holds
}{
	Eq: {symbol: "=", commutator: Eq, negator: Ne, equal: true},
	Ne: {symbol: "<>", commutator: Ne, negator: Eq, less: true, greater: true},
	Lt: {symbol: "<", commutator: Gt, negator: Ge, less: true},
	Le: {symbol: "<=", commutator: Ge, negator: Gt, less: true, equal: true},
	Gt: {symbol: ">", commutator: Lt, negator: Le, greater: true},
	Ge: {symbol: ">=", commutator: Le, negator: Lt, equal: true, greater: true},
}

// Commuted returns the comparison that says the same of swapped operands.
func (c Comparison) Commuted() Comparison { return comparisons[c].commutator }

// Holds reports whether the comparison is true of operands in the given order, which is negative if
// the first is less, and zero if they are equal.
func (c Comparison) Holds(order int) bool {
	switch {
	case order < 0:
		return comparisons[c].less
	case order > 0:
		return comparisons[c].greater
	}
	return comparisons[c].equal
}

// ComparisonCall returns the operator that makes a comparison between two types.
func ComparisonCall(c Comparison, left, right *types.Type) (*Call, error) {
	return ResolveOperator(comparisons[c].symbol, left, right)
}

// Commuted returns the call that gives the same result for swapped operands, or nil.
func (c *Call) Commuted() *Call {
	if c.Func.Commutator == nil {
		return nil
	}
	return &Call{Func: c.Func.Commutator, Args: []*types.Type{c.Args[1], c.Args[0]}, Result: c.Result}
}

// Negated returns the call that gives the opposite result, or nil.
func (c *Call) Negated() *Call {
	if c.Func.Negator == nil {
		return nil
	}
	return &Call{Func: c.Func.Negator, Args: c.Args, Result: c.Result}
}

// Selectivity is a guess at the fraction of rows for which an operator is true. The planner falls
// back on it when statistics say nothing.
type Selectivity float64

// rarelyTrue is the Selectivity of containment, text search and patterns.
const rarelyTrue Selectivity = 0.01

// Strategy is what an operator asks of its left operand, in the terms of inverted indexes. Each
// operator class serves some of them: see [Inverter].
type Strategy uint8

// The strategies. The zero Strategy is none.
const (
	Equals Strategy = iota + 1
	Contains
	ContainedBy
	Overlaps
	HasKey
	HasAnyKey
	HasAllKeys
	MatchesQuery   // of text search
	MatchesPattern // of LIKE, with or without regard to case
	Similar
	WordSimilar
	StrictWordSimilar
)

// WindowFunction is a function that reads the other rows of its partition. The executor computes it.
type WindowFunction uint8

// The window functions. The zero WindowFunction is none.
const (
	RowNumber WindowFunction = iota + 1
	Rank
	DenseRank
	PercentRank
	CumeDist
	Ntile
	Lag
	Lead
	FirstValue
	LastValue
	NthValue
)

// Option changes a function from the default, which is strict and immutable. A Volatility, a
// Selectivity and a Strategy are options.
type Option interface{ apply(*Function) }

type optionFunc func(*Function)

func (o optionFunc) apply(f *Function)  { o(f) }
func (v Volatility) apply(f *Function)  { f.Volatility = v }
func (s Selectivity) apply(f *Function) { f.Selectivity = s }
func (s Strategy) apply(f *Function)    { f.Strategy = s }

// optionList is several options under one name.
type optionList []Option

func (l optionList) apply(f *Function) {
	for _, option := range l {
		option.apply(f)
	}
}

// apply makes f the comparison c, with its commutator and its negator.
func (c Comparison) apply(f *Function) {
	f.Comparison = c
	f.commutatorSymbol = comparisons[c.Commuted()].symbol
	f.negatorSymbol = comparisons[comparisons[c].negator].symbol
	if c == Eq {
		f.Strategy = Equals
	}
}

var (
	// CalledOnNull is the Option of a function that is not strict.
	CalledOnNull Option = optionFunc(func(f *Function) { f.Strict = false })
	// ReadsStore is the Option that sets Properties.ReadsStore.
	ReadsStore Option = optionFunc(func(f *Function) { f.ReadsStore = true })

	leakproof  Option = optionFunc(func(f *Function) { f.Leakproof = true })
	orderedSet Option = optionFunc(func(f *Function) { f.OrderedSet = true })

	// The options of @>, <@ and &&, for any type.
	containing  Option = optionList{Contains, commutator("<@"), rarelyTrue}
	contained   Option = optionList{ContainedBy, commutator("@>"), rarelyTrue}
	overlapping Option = optionList{Overlaps, commutator("&&"), rarelyTrue}
)

// commutator names the operator that is the Commutator. It need not have been declared yet.
func commutator(symbol string) Option {
	return optionFunc(func(f *Function) { f.commutatorSymbol = symbol })
}

// negator names the operator that is the Negator. It need not have been declared yet.
func negator(symbol string) Option {
	return optionFunc(func(f *Function) { f.negatorSymbol = symbol })
}

func sortOperator(c Comparison) Option {
	return optionFunc(func(f *Function) { f.SortOperator = c })
}

func prefixSupport(prefix func(pattern string) (string, bool)) Option {
	return optionFunc(func(f *Function) { f.Prefix = prefix })
}

func boundsSupport(bounds func(left, right *types.Type) (lowest, highest *Call)) Option {
	return optionFunc(func(f *Function) { f.KeyBounds = bounds })
}

func rowCount(estimate func(args []Value) (float64, bool)) Option {
	return optionFunc(func(f *Function) { f.RowCount = estimate })
}

// link joins a new operator with its commutator and its negator, in both directions. Of two that
// name each other, the one that is declared second makes the link.
func link(f *Function) {
	find := func(symbol string, args ...*types.Type) *Function {
		for _, other := range operators.byName[symbol] {
			if slices.Equal(other.Args, args) {
				return other
			}
		}
		return nil
	}
	if len(f.Args) != 2 {
		return
	}
	if other := find(f.commutatorSymbol, f.Args[1], f.Args[0]); other != nil {
		f.Commutator = other
		other.Commutator = f
	}
	if other := find(f.negatorSymbol, f.Args...); other != nil {
		f.Negator = other
		other.Negator = f
	}
}
