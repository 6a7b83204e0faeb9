package fulltext

import (
	"iter"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/cpu"
)

// An occurrence is a place in a document that has a term of a query.
type occurrence struct {
	Position
	lexemes []string
}

func (q *Query) mentions(lexeme string, w Weight) (found bool) {
	q.walk(func(n *Query) {
		found = found || n.Operator == Term && (n.Weights == 0 || n.Weights&(1<<w) != 0) &&
			(lexeme == n.Lexeme || n.Prefix && strings.HasPrefix(lexeme, n.Lexeme))
	})
	return found
}

func (v Vector) hits(task *cpu.Task, q *Query) (all []occurrence) {
	places := map[int]int{}
	for lexeme, positions := range v {
		for _, p := range positions {
			task.Poll()
			if !q.mentions(lexeme, p.Weight) {
				continue
			}
			if _, known := places[p.At]; !known {
				places[p.At] = len(all)
				all = append(all, occurrence{Position: p})
			}
			all[places[p.At]].lexemes = append(all[places[p.At]].lexemes, lexeme)
		}
	}
	slices.SortFunc(all, func(a, b occurrence) int { return a.At - b.At })
	return all
}

// covers returns the shortest runs of occurrences that meet a query by themselves.
func (v Vector) covers(task *cpu.Task, q *Query) (all [][]occurrence) {
	// meets counts the occurrences that it takes, or returns 0.
	meets := func(run iter.Seq2[int, occurrence]) int {
		part := make(Vector)
		count := 0
		for _, o := range run {
			for _, lexeme := range o.lexemes {
				part.Add(lexeme, o.Position)
			}
			count++
			if met, _ := part.Matches(task, q); met { // a query that cannot be matched has no cover
				return count
			}
		}
		return 0
	}
	for hits := v.hits(task, q); ; {
		end := meets(slices.All(hits))
		if end == 0 {
			return all
		}
		start := end - meets(slices.Backward(hits[:end]))
		all = append(all, hits[start:end])
		hits = hits[start+1:]
	}
}

// RankByCovers scores a document as ts_rank_cd does: each cover counts by its
// weights, and less for each other word in it. closeness is the number of covers
// over the sum of the inverse distances between them, or 0.
func (v Vector) RankByCovers(task *cpu.Task, q *Query, weights Weights) (rank, closeness float64) {
	covers := v.covers(task, q)
	var middle, nearness float64
	for i, cover := range covers {
		var inverses float64
		for _, o := range cover {
			inverses += 1 / float64(weights[o.Weight])
		}
		first := cover[0].At
		last := cover[len(cover)-1].At
		rank += float64(len(cover)) / inverses / float64(2+last-first-len(cover))
		if next := float64(first+last) / 2; i > 0 && next > middle {
			nearness += 1 / (next - middle)
		}
		middle = float64(first+last) / 2
	}
	if nearness > 0 {
		closeness = float64(len(covers)) / nearness
	}
	return rank, closeness
}
