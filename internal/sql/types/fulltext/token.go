package fulltext

import (
	"regexp"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/cpu"
)

// A token is a word of a text, or what lies between words.
type token struct {
	text string
	kind tokenKind
}

type tokenKind uint8

const (
	gap tokenKind = iota
	markup
	word     // of letters only, and so stemmed
	verbatim // an address, a path, or a word with digits
	numeral
	compound // a URL or a word with hyphens, whose parts follow it
)

const (
	letters     = `[\pL\pM]`
	wordPart    = `[0-9]*\pL[\pL\pM0-9]*`
	hostPattern = `[a-zA-Z0-9]+(?:[-_.][a-zA-Z0-9]+)*\.[a-zA-Z]{2,}\b`
	pathPattern = `\w[\w-]*(?:[./]\w[\w-]*)*`
)

// tokenPatterns are tried in order at each place.
var tokenPatterns = []struct {
	kind    tokenKind
	pattern string
}{
	{markup, `</?[a-zA-Z!?][^<>]*>`},
	{gap, `&#?\w+;|[a-zA-Z]+://`},
	{verbatim, `[a-zA-Z0-9]+(?:[-_.][a-zA-Z0-9]+)*@` + hostPattern},
	{compound, hostPattern + `(?::\d+)?/[!#-;=?-\[\]_a-z~]+`},
	{verbatim, hostPattern + `(?::\d+)?`},
	{numeral, `\d+(?:\.\d+){2,}|[-+]?\d+(?:\.\d+)?[eE][-+]?\d+|[-+]?\d+\.\d+|[-+]\d+`},
	{compound, wordPart + `(?:-` + wordPart + `)+`},
	{verbatim, `(?:[a-zA-Z0-9]*/|[0-9]*[a-zA-Z][a-zA-Z0-9]*\.|~/?)` + pathPattern},
	{verbatim, letters + `*[0-9]` + `[\pL\pM0-9]*`},
	{word, `\pL` + letters + `*`},
}

var nextToken = func() *regexp.Regexp {
	var alternatives []string
	for _, t := range tokenPatterns {
		alternatives = append(alternatives, "("+t.pattern+")")
	}
	return regexp.MustCompile(strings.Join(alternatives, "|"))
}()

// plainWord returns the length of a word of ASCII letters that a space follows, as most are, or 0.
func plainWord(text string) int {
	n := strings.IndexFunc(text, func(r rune) bool { return r|0x20 < 'a' || r|0x20 > 'z' })
	if n < 0 {
		return len(text)
	} else if text[n] != ' ' {
		return 0
	}
	return n
}

// tokens cuts a text up. But for the compounds, they join to the whole of it.
func tokens(task *cpu.Task, text string) (all []token) {
	add := func(kind tokenKind, text string) {
		task.PollBytes(len(text))
		if kind == verbatim && strings.Trim(text, "0123456789") == "" {
			kind = numeral
		} else if kind == word && strings.ContainsAny(text, "0123456789") {
			kind = verbatim
		}
		if text != "" {
			all = append(all, token{text, kind})
		}
	}
	for text != "" {
		start := len(text) - len(strings.TrimLeft(text, " "))
		end := start + plainWord(text[start:])
		kind := word
		if end == start {
			m := nextToken.FindReaderSubmatchIndex(&cpu.RuneReader{Task: task, Text: text})
			if m == nil {
				break
			}
			start = m[0]
			end = m[1]
			kind = tokenPatterns[slices.IndexFunc(m[2:], func(at int) bool { return at >= 0 })/2].kind
		}
		add(gap, text[:start])
		found := text[start:end]
		add(kind, found)
		if kind == compound {
			if slash := strings.IndexByte(found, '/'); slash >= 0 {
				add(verbatim, found[:slash])
				add(verbatim, found[slash:])
			} else {
				for part := range strings.SplitAfterSeq(found, "-") {
					add(word, strings.TrimSuffix(part, "-"))
					add(gap, part[len(strings.TrimSuffix(part, "-")):])
				}
				// A number after the last hyphen has no sign.
				if strings.HasPrefix(text[end:], "-") {
					add(gap, "-")
					end++
				}
			}
		}
		text = text[end:]
	}
	add(gap, text)
	return all
}

// counts reports whether a token has a position in its document.
func (t token) counts() bool { return t.kind > markup && len(t.text) <= maxLexemeBytes }
