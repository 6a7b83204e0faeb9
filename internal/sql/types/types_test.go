package types_test

import (
	"bytes"
	"cmp"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

var env = types.DefaultEnv

// sample is a type and a source of its values, chosen so that near misses and
// equal values with different spellings are common.
type sample struct {
	typ    *types.Type
	values *rapid.Generator[types.Value]
}

func spelled(t *types.Type, pattern string) sample {
	return sample{t, rapid.Custom(func(rt *rapid.T) types.Value {
		v, err := t.Parse(env, rapid.StringMatching(pattern).Draw(rt, "text"))
		if err != nil {
			rt.Fatal(err)
		}
		return v
	})}
}

func (s sample) orNull() *rapid.Generator[types.Value] {
	return rapid.OneOf(s.values, s.values, s.values, rapid.Just(types.Null))
}

func samples() []sample {
	const jsonScalar = `(null|true|false|"[ab]{0,2}"|-?[012](\.[01])?)`
	all := []sample{
		{types.Int8, rapid.Map(rapid.Int64(), types.NewInt)},
		{types.Float8, rapid.Map(rapid.Float64(), types.NewFloat)},
		{types.Bytea, rapid.Map(rapid.SliceOf(rapid.SampledFrom([]byte{0, 1, 'a', 0xFE, 0xFF})), types.NewBytes)},
		{types.Timestamp, rapid.Map(rapid.Int64Range(-2e17, 9e18), types.NewInt)},
		{types.Interval, rapid.Custom(func(t *rapid.T) types.Value {
			part := rapid.Int32Range(-31, 31)
			return types.NewInterval(datetime.Interval{Months: part.Draw(t, "m"), Days: part.Draw(t, "d"), Micros: int64(part.Draw(t, "h")) * 12 * datetime.MicrosPerHour})
		})},
		spelled(types.Float4, `NaN|-?Infinity|-?0|-?[0-9]\.[0-9]{1,3}`),
		spelled(types.Numeric, `NaN|-?Infinity|-?[019]{1,25}(\.[019]{0,6})?`),
		spelled(types.Text, `[a"\\,{é ]{0,3}|NULL`),
		spelled(types.Bpchar, `[a\t ]{0,3}`),
		spelled(types.TimeTZ, `1[012]:00[+-]0[012]`),
		spelled(types.Varbit, `[01]{0,11}`),
		spelled(types.Inet, `10\.[01]\.0\.[01]/(8|16|32)|::[12]`),
		spelled(types.JSONB, jsonScalar+`|\[(`+jsonScalar+`,)?`+jsonScalar+`\]|\{"[ab]{1,2}":`+jsonScalar+`\}|\[\]|\[\[\]\]`),
	}
	for _, s := range all {
		row := types.NewComposite(types.Identity{OID: 20000, Schema: "public", Name: "r"}, []types.Field{{Name: "a", Type: s.typ}, {Name: "b", Type: s.typ}})
		all = append(all,
			sample{types.ArrayOf(s.typ), rapid.Map(rapid.SliceOfN(s.orNull(), 0, 3), types.NewList)},
			sample{row, rapid.Map(rapid.SliceOfN(s.orNull(), 2, 2), func(fields []types.Value) types.Value { return types.NewRow(row, fields) })})
	}
	return all
}

func forEachSample(t *testing.T, property func(*rapid.T, sample)) {
	for _, s := range samples() {
		t.Run(s.typ.Name, rapid.MakeCheck(func(t *rapid.T) { property(t, s) }))
	}
}

func TestKeysAndHashesAgreeWithCompare(t *testing.T) {
	forEachSample(t, func(t *rapid.T, s sample) {
		a, b := s.orNull().Draw(t, "a"), s.orNull().Draw(t, "b")
		order := types.Order{Desc: rapid.Bool().Draw(t, "desc"), NullsFirst: rapid.Bool().Draw(t, "nulls first")}
		want := cmp.Compare(types.Compare(a, b), 0)
		if eitherNull := a.IsNull() || b.IsNull(); eitherNull && order.NullsFirst || !eitherNull && order.Desc {
			want = -want
		}
		keyA, keyB := types.AppendKey(nil, a, order), types.AppendKey(nil, b, order)
		if got := bytes.Compare(keyA, keyB); got != want {
			t.Fatalf("keys %x and %x compare as %d, want %d", keyA, keyB, got, want)
		}
		if want == 0 && types.Hash(1, a) != types.Hash(1, b) {
			t.Fatal("equal values hash differently")
		}
		v, rest, err := types.DecodeKey(append(keyA, keyB...), order)
		if err != nil || !bytes.Equal(rest, keyB) || s.typ.KeyIsExact() && !types.Equal(v, a) {
			t.Fatalf("key %x decodes to %v, leaving %x: %v", keyA, v, rest, err)
		}
	})
}

func TestEveryFormRoundTrips(t *testing.T) {
	forEachSample(t, func(t *rapid.T, s sample) {
		v := s.values.Draw(t, "v")
		want := s.typ.Text(env, v)
		check := func(form string, got types.Value, err error) {
			if err != nil || !types.Equal(got, v) || s.typ.Text(env, got) != want {
				t.Fatalf("%s does not survive its %s form: %v", want, form, err)
			}
		}
		got, err := s.typ.Parse(env, want)
		check("text", got, err)
		got, err = s.typ.ParseBinary(env, s.typ.AppendBinary(env, nil, v))
		check("binary", got, err)
		got, rest, err := types.DecodeValue(s.typ, append(types.AppendValue(nil, v), 7))
		check("stored", got, err)
		if !bytes.Equal(rest, []byte{7}) {
			t.Fatalf("decoding %s leaves %x", want, rest)
		}
	})
}

func TestNumericAgreesWithRationals(t *testing.T) {
	number := rapid.StringMatching(`-?(922337203685477580[78]|[0-9]{1,21})(\.[0-9]{1,19})?`)
	exact := func(d numeric.Decimal) *big.Rat {
		r, _ := new(big.Rat).SetString(d.String())
		return r
	}
	rapid.Check(t, func(t *rapid.T) {
		a, _ := numeric.Parse(number.Draw(t, "a"))
		b, _ := numeric.Parse(number.Draw(t, "b"))
		check := func(op func(a, b numeric.Decimal) (numeric.Decimal, error), want *big.Rat) {
			got, err := op(a, b)
			if rounded, _ := new(big.Rat).SetString(want.FloatString(got.Scale())); err != nil || exact(got).Cmp(rounded) != 0 {
				t.Fatalf("got %s, %v; want %s", got, err, want.FloatString(got.Scale()))
			}
		}
		check(numeric.Add, new(big.Rat).Add(exact(a), exact(b)))
		check(numeric.Sub, new(big.Rat).Sub(exact(a), exact(b)))
		check(numeric.Mul, new(big.Rat).Mul(exact(a), exact(b)))
		if !b.IsZero() {
			check(numeric.Div, new(big.Rat).Quo(exact(a), exact(b)))
		}
	})
}

// FuzzInput checks that no input panics, and that what is accepted can be
// written and read again.
func FuzzInput(f *testing.F) {
	for _, seed := range []string{
		"-1.5e3", "2024-01-05 10:20:30.5 PM +05:30", "1 year -2 days 03:04", "P1Y2MT3S", `{"a": [1, "\u00e9"]}`,
		`[0:1]={"a\"",NULL}`, `\x00ff`, "10.1/16", "x000000000000000", "0000",
		"\x00\x01\x00\x00\x00\x00\x00\x02\x00\x01",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, typ := range types.Builtins() {
			for _, parse := range []func(types.Env, []byte) (types.Value, error){typ.ParseBytes, typ.ParseBinary} {
				v, err := parse(env, input)
				if err != nil {
					continue
				}
				if again, err := typ.Parse(env, typ.Text(env, v)); err != nil || !types.Equal(again, v) {
					t.Errorf("%s reads %q as %s, which it does not read back: %v", typ, input, typ.Text(env, v), err)
				}
			}
		}
	})
}
