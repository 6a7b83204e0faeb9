package builtin

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

// Random is a session's source of random numbers. Once it has a seed it is
// xoroshiro128**, so that random() then gives what it does in PostgreSQL.
type Random struct{ a, b uint64 }

// Uint64 returns the next number.
func (r *Random) Uint64() uint64 {
	if *r == (Random{}) {
		return rand.Uint64()
	}
	a, b := r.a, r.a^r.b
	r.a = bits.RotateLeft64(a, 24) ^ b ^ b<<16
	r.b = bits.RotateLeft64(b, 37)
	return bits.RotateLeft64(a*5, 7) * 9
}

// seed spreads a number over the state by SplitMix64.
func (r *Random) seed(n uint64) {
	for _, word := range []*uint64{&r.a, &r.b} {
		n += 0x9E3779B97F4A7C15
		x := (n ^ n>>30) * 0xBF58476D1CE4E5B9
		x = (x ^ x>>27) * 0x94D049BB133111EB
		*word = x ^ x>>31
	}
}

func init() {
	define := func(signature string, f func(r *rand.Rand, args []Value) (Value, error)) {
		Define(signature, withEnv(func(env Env, args []Value) (Value, error) { return f(rand.New(env.Session().Random()), args) }), Volatile)
	}
	Define("setseed(float8) void", withEnv(func(env Env, args []Value) (string, error) {
		if x := args[0].Float(); !(x >= -1 && x <= 1) {
			return "", invalidParameter("setseed parameter %g is out of allowed range [-1,1]", x)
		}
		env.Session().Random().seed(uint64(int64(args[0].Float() * (1<<52 - 1))))
		return "", nil
	}), Volatile)
	Define("random() float8", ofEnv(func(env Env) float64 { return float64(env.Session().Random().Uint64()>>12) / (1 << 52) }), Volatile)
	define("random_normal(mean float8=0, stddev float8=1) float8", func(r *rand.Rand, args []Value) (Value, error) {
		return types.NewFloat(args[0].Float() + r.NormFloat64()*args[1].Float()), nil
	})
	for _, t := range []string{"int4", "int8"} {
		define("random(min "+t+", max "+t+") "+t, func(r *rand.Rand, args []Value) (Value, error) {
			return types.IntResult(randomBetween(r, args[0].Int(), args[1].Int()))
		})
	}
	define("random(min numeric, max numeric) numeric", func(r *rand.Rand, args []Value) (Value, error) {
		scale := max(args[0].Numeric().Scale(), args[1].Numeric().Scale())
		low, lowFits, _ := args[0].Numeric().Round(scale).Parts()
		high, highFits, _ := args[1].Numeric().Round(scale).Parts()
		if lowFits != nil || highFits != nil || !args[0].Numeric().IsFinite() || !args[1].Numeric().IsFinite() {
			return types.Null, sqlerr.Unsupported("a bound of random with more than 18 digits")
		}
		n, err := randomBetween(r, low, high)
		return types.NewNumeric(numeric.New(n, scale)), err
	})
	define("array_shuffle(anyarray) anyarray", func(r *rand.Rand, args []Value) (Value, error) {
		return types.NewArray(shuffled(r, args[0].Array())), nil
	})
	define("array_sample(anyarray, int4) anyarray", func(r *rand.Rand, args []Value) (Value, error) {
		a := args[0].Array()
		n := int(args[1].Int())
		first := append(slices.Clip(a.Dims), types.Dim{})[0]
		if n < 0 || n > first.Len {
			return types.Null, invalidParameter("sample size must be between 0 and %d", first.Len)
		}
		return shuffled(r, a).Slice([]types.Bounds{{Lower: first.Lower, Upper: first.Lower + n - 1}}), nil
	})
}

func randomBetween(r *rand.Rand, low, high int64) (int64, error) {
	if low > high {
		return 0, invalidParameter("lower bound must be less than or equal to upper bound")
	} else if span := uint64(high-low) + 1; span != 0 {
		return low + int64(r.Uint64N(span)), nil
	}
	return int64(r.Uint64()), nil
}

func shuffled(r *rand.Rand, a *array) *array {
	return reordered(a, func(rows [][]Value) { r.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] }) })
}
