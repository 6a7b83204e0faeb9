package builtin

import (
	"math"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// The aggregates of an ordered set get their rows from a sort, which can spill. They keep only the few that they need.

func init() {
	Define("mode(anyelement) anyelement", func(Env, *Call) Accumulator { return new(mode) }, orderedSet)
	definePercentile("percentile_disc", "anyelement", "anyarray", nearestRank, nil)
	definePercentile("percentile_cont", "float8", "float8[]", exactRank, interpolating(subtractFloats, multiplyFloats, addFloats))
	definePercentile("percentile_cont", "interval", "interval[]", exactRank, interpolating(subtractIntervals, multiplyInterval, addIntervals))
}

// mode finds the first of the longest runs of equal values.
type mode struct {
	best, current   Value
	longest, length int
}

func (m *mode) Add(args []Value) error {
	if m.length == 0 || !types.Equal(args[0], m.current) {
		m.current = args[0]
		m.length = 0
	}
	m.length++
	if m.length > m.longest {
		m.best = m.current
		m.longest = m.length
	}
	return nil
}

func (m *mode) Result() (Value, error) { return m.best, nil }
func (m *mode) Bytes() int             { return m.best.Size() + m.current.Size() }

// A ranking gives the position of a percentile among so many rows. That may lie between two of them.
type ranking func(fraction float64, rows int) float64

func nearestRank(fraction float64, rows int) float64 {
	return max(math.Ceil(fraction*float64(rows))-1, 0)
}
func exactRank(fraction float64, rows int) float64 { return fraction * float64(rows-1) }

// An interpolation returns the value that lies a part of the way from low to high.
type interpolation func(low, high Value, part float64) (Value, error)

func interpolating(subtract, multiply, add binaryFunc) interpolation {
	return func(low, high Value, part float64) (Value, error) {
		step, err := subtract(high, low)
		if err == nil {
			step, err = multiply(step, types.NewFloat(part))
		}
		if err != nil {
			return types.Null, err
		}
		return add(low, step)
	}
}

func definePercentile(name, element, list string, rank ranking, between interpolation) {
	start := func(env Env, _ *Call) Accumulator { return &percentiles{env: env, rank: rank, between: between} }
	Define(name+"(float8, "+element+") "+element, start, orderedSet)
	Define(name+"(float8[], "+element+") "+list, start, orderedSet)
}

// percentiles takes a fraction or an array of them, which is the same in each row, and a value.
type percentiles struct {
	env     Env
	rank    ranking
	between interpolation

	fractions  Value
	rows, seen int
	// positions are those of the rows that the result is made of, in order. values has the ones that have come.
	positions []int
	values    []Value
	bytes     int
}

func (p *percentiles) Expect(rows int) { p.rows = rows }
func (p *percentiles) Bytes() int      { return p.bytes }

func (p *percentiles) Add(args []Value) error {
	if p.seen == 0 {
		if err := p.choosePositions(args[0]); err != nil {
			return err
		}
	}
	if len(p.values) < len(p.positions) && p.positions[len(p.values)] == p.seen {
		p.values = append(p.values, args[1])
		p.bytes += args[1].Size()
	}
	p.seen++
	return nil
}

func (p *percentiles) choosePositions(fractions Value) error {
	p.fractions = fractions
	list := []Value{fractions}
	if fractions.Kind() == types.KindArray {
		list = fractions.Array().Elems
	}
	p.bytes = 3 * fractions.Size() // The fractions, their positions, and the result.
	if err := p.env.Reserve(p.bytes); err != nil {
		return err
	}
	for _, fraction := range list {
		if fraction.IsNull() {
			continue
		}
		f := fraction.Float()
		if !(f >= 0 && f <= 1) {
			return sqlerr.New(sqlerr.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", f)
		}
		rank := p.rank(f, p.rows)
		p.positions = append(p.positions, int(rank), int(math.Ceil(rank)))
	}
	cpu.Sort(p.env.Task(), p.positions, func(a, b int) int { return a - b })
	p.positions = slices.Compact(p.positions)
	return nil
}

func (p *percentiles) Result() (Value, error) {
	switch {
	case p.seen == 0:
		return types.Null, nil
	case p.fractions.Kind() == types.KindArray:
		return p.fractions.Array().Map(p.at)
	}
	return p.at(p.fractions)
}

func (p *percentiles) at(fraction Value) (Value, error) {
	whole, part := math.Modf(p.rank(fraction.Float(), p.rows))
	i, _ := slices.BinarySearch(p.positions, int(whole))
	if part == 0 {
		return p.values[i], nil
	}
	return p.between(p.values[i], p.values[i+1], part)
}
