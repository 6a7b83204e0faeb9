package types

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// Whatever ParsePlain accepts, the codec reads as the very same value.
func TestPlainFormsAgreeWithCodecs(t *testing.T) {
	with := func(base *Type, args ...int) *Type {
		modified, err := base.WithModifiers(args)
		if err != nil {
			t.Fatal(err)
		}
		return modified
	}
	numbers := []string{"0", "-0", "32767", "-32768", "2147483647", "-2147483648", "999999999999999999", "0.05", "-99.995", "1000.10"}
	texts := []string{"", "a", "abc", "abc  ", "sixteen bytes...", "é", strings.Repeat("x", maxNameBytes)}
	moments := []string{
		"2024-02-29", "0001-01-01", "1900-02-28", "9999-12-31", "2000-03-01 23:59:59", "1999-12-31 00:00:00.123456",
		"2021-10-31 01:30:00.5+02", "0001-01-01 00:00:00+15", "9999-12-31 23:59:59-07",
	}
	samples := map[*Type][]string{
		Int2: numbers, Int4: numbers, Int8: numbers, Numeric: numbers, with(Numeric, 4, 2): numbers, with(Numeric, 5, -1): numbers,
		Text: texts, Name: texts, Bpchar: texts, with(Bpchar, 1): texts, with(Bpchar, 4): texts, with(Varchar, 3): texts,
		Date: moments, Timestamp: moments, TimestampTZ: moments,
	}
	const alphabet = "00112345678999-+.: e_\x00\x80"
	for typ, valid := range samples {
		random := rand.New(rand.NewPCG(1, 2))
		texts := new(TextArena)
		accepted := 0
		for range 10_000 {
			text := []byte(valid[random.IntN(len(valid))])
			for range random.IntN(3) {
				from := random.IntN(len(text) + 1)
				to := min(from+random.IntN(2), len(text))
				text = []byte(string(text[:from]) + alphabet[random.IntN(len(alphabet)):][:random.IntN(2)] + string(text[to:]))
			}
			got, ok := typ.ParsePlain(string(text), texts)
			if !ok {
				continue
			}
			accepted++
			want, err := typ.parse(DefaultEnv, string(text))
			if err != nil || CheckText(string(text)) != nil || got.Kind() != want.Kind() || !Identical(got, want) {
				t.Fatalf("%s %q is read as %s, but its codec gives %v, %v", typ.Format(), text, typ.Text(DefaultEnv, got), want, err)
			}
		}
		if accepted < 500 {
			t.Errorf("only %d texts are plain values of %s", accepted, typ.Format())
		}
	}
}
