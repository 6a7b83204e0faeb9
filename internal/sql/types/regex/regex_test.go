package regex

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

func FuzzMatch(f *testing.F) {
	for _, pattern := range []string{`(a|ab)(c|bcd)(d*)`, `^(\w+?)\1{1,2}$`, `(?<=a)(b{0,3})*(?!c)`, `(?ix) [^[:punct:]\S] \y #`, `((a)|b)*\2`} {
		f.Add(pattern, "ababcd é")
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		re, err := Compile(pattern, "")
		if err != nil || !utf8.ValidString(text) {
			return
		}
		found := false
		for m, err := range re.All(nil, text, 0) {
			found = true
			if err != nil {
				return
			}
			for group := range slices.Chunk(m, 2) {
				if group[0] > group[1] || group[0] >= 0 && (group[0] < m[0] || group[1] > m[1]) {
					t.Fatalf("a group lies outside its match: %v", m)
				}
			}
		}
		if matches, err := re.Matches(nil, text); err == nil && matches != found {
			t.Fatalf("Matches is %v, and All finds %v", matches, found)
		}
	})
}

func TestBackReferencesHaveABudget(t *testing.T) {
	re, err := Compile(`^(a*)(a*)(a*)\1\2\3b\1$`, "")
	if err == nil {
		_, err = re.Matches(nil, strings.Repeat("a", 1001)+"b")
	}
	if sqlerr.CodeOf(err) != sqlerr.InvalidRegularExpression {
		t.Fatalf("got %v", err)
	}
}
