package builtin

import (
	"math"

	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

func init() {
	for names, kind := range map[string]spread{
		"var_pop": {}, "var_samp|variance": {sample: 1}, "stddev_pop": {root: true}, "stddev_samp|stddev": {1, true},
	} {
		defineEach(integerTypes+" numeric", names+"(T) numeric", func(Env, *Call) Accumulator { return &exactSpread{spread: kind} })
		defineEach(floatTypes, names+"(T) float8", ofMoments(func(m *moments) (float64, bool) {
			variance := m.yy / (m.n - float64(kind.sample))
			if kind.root {
				variance = math.Sqrt(variance)
			}
			return variance, m.n > float64(kind.sample)
		}))
	}
	for name, result := range map[string]func(m *moments) (float64, bool){
		"covar_pop":      func(m *moments) (float64, bool) { return m.xy / m.n, true },
		"covar_samp":     func(m *moments) (float64, bool) { return m.xy / (m.n - 1), m.n > 1 },
		"corr":           func(m *moments) (float64, bool) { return m.xy / math.Sqrt(m.xx*m.yy), m.xx != 0 && m.yy != 0 },
		"regr_avgx":      func(m *moments) (float64, bool) { return m.x / m.n, true },
		"regr_avgy":      func(m *moments) (float64, bool) { return m.y / m.n, true },
		"regr_sxx":       func(m *moments) (float64, bool) { return m.xx, true },
		"regr_sxy":       func(m *moments) (float64, bool) { return m.xy, true },
		"regr_syy":       func(m *moments) (float64, bool) { return m.yy, true },
		"regr_slope":     func(m *moments) (float64, bool) { return m.xy / m.xx, m.xx != 0 },
		"regr_intercept": func(m *moments) (float64, bool) { return (m.y - m.x*m.xy/m.xx) / m.n, m.xx != 0 },
		"regr_r2": func(m *moments) (float64, bool) {
			if m.yy == 0 {
				return 1, m.xx != 0
			}
			return m.xy * m.xy / (m.xx * m.yy), m.xx != 0
		},
	} {
		Define(name+"(float8, float8) float8", ofMoments(result))
	}
	Define("regr_count(float8, float8) int8", func(Env, *Call) Accumulator { return new(counter) })
}

// spread picks among the variances and standard deviations.
type spread struct {
	sample int64 // 1 if the rows are a sample of the population
	root   bool
}

type exactSpread struct {
	spread
	calculation
	count        int64
	sum, squares decimal
}

func (s *exactSpread) Add(args []Value) error {
	x := numeric.FromInt(args[0].Int())
	if args[0].Kind() == types.KindNumeric {
		x = args[0].Numeric()
	}
	s.count++
	s.sum = s.do(numeric.Add, s.sum, x)
	s.squares = s.do(numeric.Add, s.squares, s.do(numeric.Mul, x, x))
	return s.err
}

func (s *exactSpread) Result() (Value, error) {
	if s.count <= s.sample {
		return types.Null, nil
	}
	n := numeric.FromInt(s.count)
	excess := s.do(numeric.Sub, s.do(numeric.Mul, n, s.squares), s.do(numeric.Mul, s.sum, s.sum))
	if excess.IsZero() {
		return wholeNumber(0)
	}
	result := s.do(numeric.Div, excess, s.do(numeric.Mul, n, numeric.FromInt(s.count-s.sample)))
	if s.root && result.IsFinite() {
		result = numeric.SqrtAt(result, result.Scale())
	}
	return types.NewNumeric(result), s.err
}

// moments keeps sums and sums of squared deviations, by the stable method of
// Youngs and Cramer. The first argument is y and the last is x.
type moments struct {
	n, x, y, xx, xy, yy float64
	result              func(*moments) (float64, bool)
}

func ofMoments(result func(*moments) (value float64, defined bool)) func(Env, *Call) Accumulator {
	return func(Env, *Call) Accumulator { return &moments{result: result} }
}

func (m *moments) Add(args []Value) error {
	y := args[0].Float()
	x := args[len(args)-1].Float()
	m.n = m.n + 1
	m.x = m.x + x
	m.y = m.y + y
	dx, dy := x*m.n-m.x, y*m.n-m.y
	pairs := max(m.n*(m.n-1), 1)
	if len(args) == 1 {
		m.yy += dy * dy / pairs
	} else {
		scale := 1 / pairs
		m.xx = m.xx + dx*dx*scale
		m.xy = m.xy + dx*dy*scale
		m.yy = m.yy + dy*dy*scale
	}
	return nil
}

func (m *moments) Result() (Value, error) {
	value, defined := m.result(m)
	return optional(types.NewFloat(value), defined && m.n > 0), nil
}
