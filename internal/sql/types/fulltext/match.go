package fulltext

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// occurrences returns where a term occurs, and whether it does at all: a lexeme
// without positions has any weight.
func (v Vector) occurrences(task *cpu.Task, term *Query) (all []Position, found bool) {
	task.Poll()
	add := func(positions []Position) {
		found = found || len(positions) == 0
		for _, p := range positions {
			if term.Weights == 0 || term.Weights&(1<<p.Weight) != 0 {
				all = append(all, p)
				found = true
			}
		}
	}
	if !term.Prefix {
		if positions, ok := v[term.Lexeme]; ok {
			add(positions)
		}
		return all, found
	}
	var lexemes []string
	for lexeme := range v {
		if strings.HasPrefix(lexeme, term.Lexeme) {
			lexemes = append(lexemes, lexeme)
		}
	}
	cpu.Sort(task, lexemes, strings.Compare)
	for _, lexeme := range lexemes {
		add(v[lexeme])
	}
	return all, found
}

// Matches reports whether the document meets a query.
func (v Vector) Matches(task *cpu.Task, q *Query) (bool, error) {
	switch {
	case q == nil:
		return false, nil
	case q.Operator == Term:
		_, found := v.occurrences(task, q)
		return found, nil
	case q.Operator == Phrase:
		spans, err := v.spans(task, q)
		return len(spans) > 0, err
	}
	right, err := v.Matches(task, q.Right)
	if q.Operator == Not || err != nil {
		return !right, err
	}
	if right == (q.Operator == Or) {
		return right, nil
	}
	return v.Matches(task, q.Left)
}

type span struct{ first, last int }

// spans returns where a part of a phrase matches.
func (v Vector) spans(task *cpu.Task, q *Query) (map[span]bool, error) {
	found := make(map[span]bool)
	switch q.Operator {
	case Term:
		positions, _ := v.occurrences(task, q)
		for _, p := range positions {
			found[span{p.At, p.At}] = true
		}
		return found, nil
	case Not, And:
		return nil, sqlerr.Unsupported("! or & inside a phrase of a tsquery")
	}
	left, leftErr := v.spans(task, q.Left)
	right, rightErr := v.spans(task, q.Right)
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return nil, err
	}
	if q.Operator == Or {
		maps.Copy(left, right)
		return left, nil
	}
	lasts := make(map[int][]int) // of the right side's spans, by their firsts
	for r := range right {
		lasts[r.first] = append(lasts[r.first], r.last)
	}
	for l := range left {
		task.Poll()
		for _, last := range lasts[l.last+q.Distance] {
			found[span{l.first, last}] = true
		}
	}
	return found, nil
}

// Weights says what an occurrence of each Weight counts for.
type Weights [4]float32

// DefaultWeights are PostgreSQL's.
var DefaultWeights = Weights{0.1, 0.2, 0.4, 1}

// Rank scores a document as ts_rank does: by how close together the terms of a
// conjunction stand, and otherwise by how often they occur.
func (v Vector) Rank(task *cpu.Task, q *Query, weights Weights) float32 {
	if q == nil || len(v) == 0 {
		return 0
	}
	terms := make(map[string]bool) // whether each is a prefix
	q.walk(func(n *Query) {
		if n.Operator == Term {
			terms[n.Lexeme] = n.Prefix
		}
	})
	var hits [][]Position
	for _, lexeme := range slices.Sorted(maps.Keys(terms)) {
		if positions, found := v.occurrences(task, &Query{Lexeme: lexeme, Prefix: terms[lexeme]}); len(positions) > 0 {
			hits = append(hits, positions)
		} else if found {
			hits = append(hits, []Position{{}})
		}
	}
	if len(terms) > 1 && (q.Operator == And || q.Operator == Phrase) {
		return weights.closeness(task, hits)
	}
	var rank float32
	for _, positions := range hits {
		rank = float32(float64(rank) + float64(weights.frequency(positions))/(math.Pi*math.Pi/6))
	}
	return rank / float32(len(terms))
}

// frequency counts the weightiest occurrence in full, and the nth at 1/n².
func (w Weights) frequency(positions []Position) float32 {
	var sum, best, bestShare float32
	for i, p := range positions {
		weight := w[p.Weight]
		share := weight / float32((i+1)*(i+1))
		sum += share
		if weight > best {
			best, bestShare = weight, share
		}
	}
	return best + sum - bestShare
}

// closeness takes each pair of occurrences of different terms as an independent
// chance of relevance, which falls with their distance.
func (w Weights) closeness(task *cpu.Task, hits [][]Position) float32 {
	const farthest, least = 100, 1e-20
	var rank float32
	for i, positions := range hits {
		for _, earlier := range hits[:i] {
			for _, a := range positions {
				task.Poll()
				for _, b := range earlier {
					if distance := max(a.At-b.At, b.At-a.At); distance > 0 && distance <= farthest {
						nearness := float32(1 / (1.005 + 0.05*math.Exp(float64(distance)/1.5-2)))
						chance := float32(math.Sqrt(float64(w[a.Weight] * w[b.Weight] * nearness)))
						rank = float32(1 - (1-float64(rank))*(1-float64(chance)))
					}
				}
			}
		}
	}
	return max(rank, least)
}
