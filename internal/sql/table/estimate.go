package table

import (
	"bytes"
	"context"
	"math/bits"
	"math/rand/v2"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/txn"
)

// An estimate looks at a whole table in a few thousand seeks, however long that is.
//
// The keys of a span form a binary trie: the first bit in which the span's first and last keys differ cuts
// it in two. We walk down that trie level by level. Whenever a level has too many spans we drop a random one
// of each pair, and let each that is left count double. A span with few rows is counted, and goes no further.
// This is Knuth's estimate of the size of a tree, with many paths at once ("stochastic enumeration"). It has no
// bias. It is exact for a small table and close for most others, but can miss a crowd of keys under one prefix.

const (
	maxSpansPerLevel = 256
	// maxCountedRows is the most rows that a span can have to be counted, and not cut.
	maxCountedRows = 32
	// maxLevels ends the walk through keys that each differ from all the rest in a later bit.
	maxLevels = 200
)

// KeySpan is the keys from Start up to, but not including, End.
type KeySpan struct{ Start, End []byte }

// Estimate describes the rows in some spans.
type Estimate struct {
	Rows float64
	// Picks are about a uniform sample of a hundred rows or more, no two of which are close.
	Picks []Pick
}

// Pick is a row of the span with an index.
type Pick struct {
	Span int
	Key  []byte
	// standsFor is how many rows of the estimate are on its account.
	standsFor float64
}

// A branch is a part of the span with an index.
type branch struct {
	KeySpan
	span int
}

// EstimateRows gives equal spans equal estimates.
func EstimateRows(ctx context.Context, r *txn.Reader, spans ...KeySpan) (Estimate, error) {
	e := estimator{reader: r, random: rand.New(rand.NewPCG(1, 2)), weight: 1}
	var level []branch
	for i, span := range spans {
		level = append(level, branch{span, i})
	}
	for depth := 1; len(level) > 0; depth++ {
		var next []branch
		for _, b := range e.thin(level) {
			if ctx.Err() != nil {
				return Estimate{}, context.Cause(ctx)
			}
			halves, err := e.countOrCut(b, depth == maxLevels)
			if err != nil {
				return Estimate{}, err
			}
			next = append(next, halves...)
		}
		level = next
	}
	return e.result(), nil
}

type estimator struct {
	reader *txn.Reader
	random *rand.Rand
	weight float64 // how many branches each of the current level stands for
	picks  []Pick  // one of each branch that was counted
}

// thin halves a level until it is within the limit.
func (e *estimator) thin(level []branch) []branch {
	for len(level) > maxSpansPerLevel {
		kept := level[:0]
		for pair := 0; pair < len(level); pair += 2 {
			if i := pair + e.random.IntN(2); i < len(level) {
				kept = append(kept, level[i])
			}
		}
		level = kept
		e.weight *= 2
	}
	return level
}

// countOrCut returns the halves of a branch, unless it has few rows or lies on the last level.
func (e *estimator) countOrCut(b branch, lastLevel bool) ([]branch, error) {
	var first, picked []byte
	count := 0
	it := e.reader.Scan(b.Start, b.End, false)
	for count <= maxCountedRows && it.Next() {
		count++
		if count == 1 {
			first = bytes.Clone(it.Key())
		}
		if e.random.IntN(count) == 0 {
			picked = append(picked[:0], it.Key()...)
		}
	}
	it.Close()
	if count == 0 || it.Err() != nil {
		return nil, it.Err()
	}
	if count <= maxCountedRows || lastLevel {
		e.picks = append(e.picks, Pick{b.span, picked, e.weight * float64(count)})
		return nil, nil
	}

	it = e.reader.Scan(first, b.End, true)
	defer it.Close()
	if !it.Next() || bytes.Equal(it.Key(), first) { // The rows have just been deleted.
		return nil, it.Err()
	}
	middle := firstWithHighBit(first, it.Key())
	return []branch{{KeySpan{first, middle}, b.span}, {KeySpan{middle, b.End}, b.span}}, nil
}

// firstWithHighBit returns the least key that is like high up to and including its first bit that low lacks.
func firstWithHighBit(low, high []byte) []byte {
	i := 0
	for i < len(low) && low[i] == high[i] {
		i++
	}
	key := bytes.Clone(high[:i+1])
	if i < len(low) {
		lowerBits := bits.Len8(low[i]^high[i]) - 1
		key[i] = key[i] >> lowerBits << lowerBits
	}
	return key
}

// result keeps each pick with a chance in proportion to the rows that it stands for.
func (e *estimator) result() (result Estimate) {
	for _, p := range e.picks {
		result.Rows += p.standsFor
	}
	for _, p := range e.picks {
		if e.random.Float64()*result.Rows < p.standsFor*maxSpansPerLevel {
			result.Picks = append(result.Picks, p)
		}
	}
	return result
}

// HasMoreRows reports whether a span has more than so many rows. It reads no further than that.
func HasMoreRows(r *txn.Reader, span KeySpan, count int) (bool, error) {
	it := r.Scan(span.Start, span.End, false)
	defer it.Close()
	for range count + 1 {
		if !it.Next() {
			return false, it.Err()
		}
	}
	return true, nil
}

// RowSpan returns the keys of the rows that a table stores itself.
func RowSpan(t *catalog.Table) KeySpan {
	start, end := Span(t, t.Storage)
	return KeySpan{start, end}
}
