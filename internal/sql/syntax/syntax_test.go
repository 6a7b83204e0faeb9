package syntax

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// TestScripts runs each input line of the scripts. "expr" and "query" print
// the tree as text; "parse" prints the kind of each statement.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			var out strings.Builder
			for line := range strings.SplitSeq(d.Input, "\n") {
				text, err := describe(d.Cmd, line)
				if e, ok := errors.AsType[*sqlerr.Error](err); ok {
					text = fmt.Sprintf("%s at %d: %s", e.Code, e.Position, e.Message)
				}
				fmt.Fprintln(&out, text)
				prefix := ""
				if d.Cmd == "expr" {
					prefix = "SELECT "
				}
				checkRoundTrip(t, prefix+line)
			}
			return out.String()
		})
	})
}

func describe(command, text string) (string, error) {
	if command == "expr" {
		e, err := ParseExpr(text)
		if err != nil {
			return "", err
		}
		return FormatExpr(e), nil
	}
	s, err := ParseOne(text)
	if err != nil {
		return "", err
	}
	if command == "query" {
		return strings.Join(strings.Fields(Format{}.Query(s.(*Query))), " "), nil
	}
	if d, ok := s.(Definition); ok {
		return d.Tag(), nil
	}
	return reflect.TypeOf(s).Elem().Name(), nil
}

// checkRoundTrip checks that a query means the same after being formatted in
// either style, and that its literals are those that Fingerprint finds.
func checkRoundTrip(t *testing.T, text string) {
	t.Helper()
	q, err := ParseQuery(text)
	if err != nil {
		return
	}
	_, literals, _ := Fingerprint(text, nil, nil)
	changesRows := false
	Walk(q, func(n Node) bool {
		if l, ok := n.(*Literal); ok && l.Ordinal > 0 && literals != nil && literals[l.Ordinal-1] != *l {
			t.Errorf("%q: the tree has %+v, the fingerprint %+v", text, *l, literals[l.Ordinal-1])
		}
		if c, ok := n.(*CommonTable); ok {
			_, isQuery := c.Statement.(*Query)
			changesRows = changesRows || !isQuery
		}
		return true
	})
	if changesRows {
		return
	}
	want := Format{}.Query(q)
	for _, formatted := range []string{want, Format{Bare: true}.Query(q)} {
		again, err := ParseQuery(formatted)
		if err != nil {
			t.Fatalf("%q was formatted as %q: %v", text, formatted, err)
		}
		if got := (Format{}).Query(again); got != want {
			t.Errorf("%q: want %q, got %q", text, want, got)
		}
	}
}

func TestDepthLimit(t *testing.T) {
	const n = 100_000
	for name, text := range map[string]string{
		"parentheses":  "SELECT " + strings.Repeat("(", n) + "1" + strings.Repeat(")", n),
		"sums":         "SELECT 1" + strings.Repeat("+1", n),
		"negations":    "SELECT " + strings.Repeat("NOT ", n) + "true",
		"casts":        "SELECT 1" + strings.Repeat("::int", n),
		"fields":       "SELECT (a)" + strings.Repeat(".b", n),
		"arrays":       "SELECT ARRAY" + strings.Repeat("[", n),
		"unions":       "SELECT 1" + strings.Repeat(" UNION SELECT 1", n),
		"joins":        "SELECT FROM t" + strings.Repeat(" CROSS JOIN t", n),
		"sums of sums": "SELECT " + strings.Repeat("(", 100) + "1" + strings.Repeat(strings.Repeat("+1", 100)+")", 100),
	} {
		if _, err := Parse(text); sqlerr.CodeOf(err) != sqlerr.StatementTooComplex {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := Parse("SELECT a = 0" + strings.Repeat(" OR a = 1", n)); err != nil {
		t.Errorf("a long disjunction: %v", err)
	}
}

func TestFingerprint(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"SELECT a FROM t WHERE b = 1", "select a /* c */ from t where b=-20;", true},
		{"SELECT 'x'", "SELECT $$y$$", true},
		{"SELECT 1", "SELECT 3000000000", false},
		{"SELECT 1", "SELECT 1.0", false},
		{`SELECT "a"`, `SELECT "A"`, false},
		{"SELECT a b", "SELECT ab", false},
	} {
		a, _, okA := Fingerprint(c.a, nil, nil)
		b, _, okB := Fingerprint(c.b, nil, nil)
		if !okA || !okB || (string(a) == string(b)) != c.same {
			t.Errorf("%q and %q: keys %q and %q", c.a, c.b, a, b)
		}
	}
	for _, text := range []string{"", "BEGIN", "SELECT 1 INTO t", "SELECT 1; SELECT 2", "SELECT 'open"} {
		if _, _, ok := Fingerprint(text, nil, nil); ok {
			t.Errorf("%q has a fingerprint", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"expressions", "queries", "statements"} {
		script, err := os.ReadFile("testdata/scripts/" + name)
		if err != nil {
			f.Fatal(err)
		}
		for line := range strings.SplitSeq(string(script), "\n") {
			prefix := ""
			if name == "expressions" {
				prefix = "SELECT "
			}
			f.Add(prefix + line)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse(text); err != nil && sqlerr.CodeOf(err) == "" {
			t.Errorf("%q: an error without a SQLSTATE: %v", text, err)
		}
	})
}

const benchmarkStatement = "UPDATE accounts SET balance = balance + -4321 WHERE id = 123456"

func BenchmarkParse(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Parse(benchmarkStatement); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkFingerprint(b *testing.B) {
	b.ReportAllocs()
	var key []byte
	var literals []Literal
	for b.Loop() {
		key, literals, _ = Fingerprint(benchmarkStatement, key[:0], literals[:0])
	}
}
