package builtin

import (
	"hash/crc32"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/fulltext"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
)

// An Inverter is an operator class of an inverted index. It breaks a value into
// terms, and a condition into a query over terms that finds at least the values
// that meet it. The terms are stored, so they must not change.
type Inverter struct {
	Terms func(task *cpu.Task, v Value) []string
	// Queries holds, for each strategy that it serves, what makes a query of the
	// operator's right operand.
	Queries map[Strategy]TermQuerier
}

// TermQuerier makes the query for an operand that is not NULL.
type TermQuerier func(env Env, operand Value) TermQuery

// TermQuery is one term, or else a combination of Parts. The zero TermQuery
// needs all of no parts, and so finds everything.
type TermQuery struct {
	Kind  TermQueryKind
	Term  string
	Parts []TermQuery
}

// TermQueryKind tells what a value must have to be found.
type TermQueryKind uint8

// The kinds of query.
const (
	AllParts TermQueryKind = iota
	AnyPart
	WholeTerm
	TermPrefix
)

// TermsMemory returns what it takes to break a value into terms, and to make a query of those.
func TermsMemory(v Value) int {
	const termBytes = 160
	switch v.Kind() {
	case types.KindArray:
		return 2*v.Size() + termBytes*len(v.Array().Elems)
	case types.KindJSONB:
		return 2*v.Size() + termBytes*v.JSONB().Count()
	}
	return types.PartsCopies * v.Size()
}

func queryOfTerms(kind TermQueryKind, terms []string) TermQuery {
	q := TermQuery{Kind: kind}
	for _, term := range terms {
		q.Parts = append(q.Parts, TermQuery{Kind: WholeTerm, Term: term})
	}
	return q
}

func byTerms(kind TermQueryKind, terms func(*cpu.Task, Value) []string) TermQuerier {
	return func(env Env, operand Value) TermQuery { return queryOfTerms(kind, terms(env.Task(), operand)) }
}

// InverterFor returns the operator class of a name, or the default one for "",
// or nil if there is none for the type.
func InverterFor(t *types.Type, class string) *Inverter {
	switch t = t.Base(); {
	case class == "gin_trgm_ops" || class == "gist_trgm_ops":
		if t.Category == types.CategoryString {
			return trigramInverter
		}
	case class == "jsonb_path_ops":
		if t.Is(types.JSONB) {
			return pathInverter
		}
	case t.Kind() == types.KindJSONB:
		return documentInverter
	case t.Is(types.TSVector):
		return lexemeInverter
	case t.IsArray() && t.Ordered():
		return elementInverter
	case t.Ordered():
		return scalarInverter
	}
	return nil
}

func keyTerm(v Value) string { return string(types.AppendKey(nil, v, types.Order{})) }

func scalarTerms(_ *cpu.Task, v Value) []string { return []string{keyTerm(v)} }

var scalarInverter = &Inverter{scalarTerms, map[Strategy]TermQuerier{Equals: byTerms(AllParts, scalarTerms)}}

// emptyArrayTerm lets <@ find the arrays that have no element to be found by.
const emptyArrayTerm = ""

func elementTerms(task *cpu.Task, v Value) (terms []string) {
	for _, elem := range v.Array().Elems {
		task.Poll()
		terms = append(terms, keyTerm(elem))
	}
	return terms
}

func arrayTerms(task *cpu.Task, v Value) []string {
	if len(v.Array().Elems) == 0 {
		return []string{emptyArrayTerm}
	}
	return elementTerms(task, v)
}

var elementInverter = &Inverter{arrayTerms, map[Strategy]TermQuerier{
	Contains:    byTerms(AllParts, elementTerms),
	Overlaps:    byTerms(AnyPart, elementTerms),
	Equals:      byTerms(AllParts, arrayTerms),
	ContainedBy: byTerms(AnyPart, func(task *cpu.Task, v Value) []string { return append(elementTerms(task, v), emptyArrayTerm) }),
}}

// appendLeaves appends a term for each scalar: a hash of the keys that lead to
// it, and its value. Arrays leave no trace, since containment looks through them.
func appendLeaves(task *cpu.Task, terms []string, path uint32, d document) []string {
	task.Poll()
	for elem := range d.Elements() {
		terms = appendLeaves(task, terms, path, elem)
	}
	for m := range d.Members() {
		terms = appendLeaves(task, terms, crc32.Update(path, crc32.IEEETable, []byte(m.Key+"\x00")), m.Value)
	}
	if d.IsScalar() {
		terms = append(terms, string(d.AppendKey([]byte{'v', byte(path >> 24), byte(path >> 16), byte(path >> 8), byte(path)})))
	}
	return terms
}

func leafTerms(task *cpu.Task, v Value) []string { return appendLeaves(task, nil, 0, v.JSONB()) }

func documentTerms(task *cpu.Task, v Value) []string {
	terms := leafTerms(task, v)
	for m := range v.JSONB().Members() {
		terms = append(terms, "k"+m.Key)
	}
	return terms
}

// keyQuery finds the objects with a key, and the arrays that hold it as a string.
func keyQuery(env Env, key Value) TermQuery {
	return queryOfTerms(AnyPart, appendLeaves(env.Task(), []string{"k" + key.Text()}, 0, jsonb.NewString(key.Text())))
}

func keysQuery(kind TermQueryKind) TermQuerier {
	return func(env Env, keys Value) TermQuery {
		q := TermQuery{Kind: kind}
		for _, key := range keys.Array().Elems {
			if !key.IsNull() {
				q.Parts = append(q.Parts, keyQuery(env, key))
			}
		}
		return q
	}
}

var (
	pathInverter     = &Inverter{leafTerms, map[Strategy]TermQuerier{Contains: byTerms(AllParts, leafTerms)}}
	documentInverter = &Inverter{documentTerms, map[Strategy]TermQuerier{
		Contains: byTerms(AllParts, func(task *cpu.Task, v Value) []string {
			if leaves := leafTerms(task, v); leaves != nil {
				return leaves
			}
			return documentTerms(task, v)
		}),
		HasKey: keyQuery, HasAnyKey: keysQuery(AnyPart), HasAllKeys: keysQuery(AllParts),
	}}
)

var lexemeInverter = &Inverter{
	func(_ *cpu.Task, v Value) []string { return vectorOf(v).Lexemes() },
	map[Strategy]TermQuerier{MatchesQuery: func(_ Env, operand Value) TermQuery { return lexemeQuery(queryOf(operand)) }},
}

func lexemeQuery(q *fulltext.Query) TermQuery {
	switch {
	case q == nil:
		return TermQuery{Kind: AnyPart}
	case q.Operator == fulltext.Not:
		return TermQuery{}
	case q.Operator == fulltext.Term && q.Prefix:
		return TermQuery{Kind: TermPrefix, Term: q.Lexeme}
	case q.Operator == fulltext.Term:
		return TermQuery{Kind: WholeTerm, Term: q.Lexeme}
	}
	both := TermQuery{Parts: []TermQuery{lexemeQuery(q.Left), lexemeQuery(q.Right)}}
	if q.Operator == fulltext.Or {
		both.Kind = AnyPart
	}
	return both
}

func trigramTerms(task *cpu.Task, v Value) []string { return trigramSet(task, v.Text()) }

func patternTerms(task *cpu.Task, v Value) []string { return likeTrigrams(task, v.Text()) }

// similarQuery finds what has enough of the operand's n trigrams. A text that has
// k of them has one among any n-k+1.
func (t threshold) similarQuery(env Env, operand Value) TermQuery {
	limit, err := t.get(env)
	if err != nil || limit == 0 {
		return TermQuery{}
	}
	terms := trigramTerms(env.Task(), operand)
	needed := max(int(limit*float64(len(terms))), 1)
	// Those that start a word sort first, and are the commonest.
	return queryOfTerms(AnyPart, terms[min(needed-1, len(terms)):])
}

var trigramInverter = &Inverter{trigramTerms, map[Strategy]TermQuerier{
	MatchesPattern: byTerms(AllParts, patternTerms), Equals: byTerms(AllParts, trigramTerms),
	Similar: similarityThreshold.similarQuery, WordSimilar: wordThreshold.similarQuery, StrictWordSimilar: strictWordThreshold.similarQuery,
}}
