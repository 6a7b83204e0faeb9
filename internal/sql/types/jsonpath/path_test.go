package jsonpath

import (
	"testing"
	"unicode/utf8"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
)

// Values hold the canonical text of a path, so that must parse to the same path.
func FuzzCanonicalText(f *testing.F) {
	for _, text := range []string{
		`strict $.a[0, 1 to last - 1].**{2 to last}."b c" ? (@ > -$x && !(@ like_regex "^a" flag "i") || (exists (@.*)) is unknown)`,
		`(1 + 2).abs() * -(3).type().size() % $[*].decimal(4,2)`, `$ starts with "\x41\n"`,
	} {
		f.Add(text)
	}
	document, err := jsonb.Parse(`{"a": [1, "2024-01-01", {"b c": null}]}`)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path, err := Parse(text)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		if again, err := Parse(path.String()); err != nil || again.String() != path.String() {
			t.Fatalf("%s reads back as %v, %v", path, again, err)
		}
		if _, err := path.Exists(t.Context(), Input{Document: document, Variables: document}); err != nil && sqlerr.CodeOf(err) == sqlerr.InternalError {
			t.Fatal(err)
		}
	})
}
