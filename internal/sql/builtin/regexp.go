package builtin

import (
	"cmp"
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Patterns are translated for Go's parser. They match without backtracking, and
// so have no back references or lookaround.

const (
	maxCachedPatterns     = 256
	maxCachedPatternBytes = 1 << 10
)

// patternKey is a pattern with its flags, other than g.
type patternKey struct{ pattern, flags string }

var patterns = struct {
	sync.RWMutex
	compiled map[patternKey]*regex
}{compiled: map[patternKey]*regex{}}

func compilePattern(pattern, flags string) (*regex, error) {
	key := patternKey{pattern, strings.ReplaceAll(flags, "g", "")}
	patterns.RLock()
	re := patterns.compiled[key]
	patterns.RUnlock()
	if re != nil {
		return re, nil
	}
	re, err := key.compile()
	if err == nil && len(pattern)+len(flags) <= maxCachedPatternBytes {
		patterns.Lock()
		defer patterns.Unlock()
		if len(patterns.compiled) == maxCachedPatterns {
			clear(patterns.compiled)
		}
		patterns.compiled[patternKey{strings.Clone(pattern), strings.Clone(key.flags)}] = re
	}
	return re, err
}

// leadingFlags matches options at the start of a pattern.
var leadingFlags = regexp.MustCompile(`^\(\?([a-z]+)\)`)

func (k patternKey) compile() (*regex, error) {
	pattern, flags := k.pattern, k.flags
	if m := leadingFlags.FindStringSubmatch(pattern); m != nil {
		pattern, flags = pattern[len(m[0]):], flags+m[1]
	}
	caseMode, lineMode, expanded, literal := "", "(?s)", false, false
	for _, flag := range flags {
		switch flag {
		case 'i':
			caseMode = "(?i)"
		case 'c':
			caseMode = ""
		case 'n', 'm', 'p', 'w', 's':
			lineMode = map[rune]string{'n': "(?m)", 'm': "(?m)", 'w': "(?ms)", 's': "(?s)"}[flag]
		case 'x', 't':
			expanded = flag == 'x'
		case 'q':
			literal = true
		default:
			return nil, invalidParameter(`invalid regular expression option: "%c"`, flag)
		}
	}
	if literal {
		pattern, expanded = regexp.QuoteMeta(pattern), false
	}
	plain, marked, err := translatePattern(pattern, expanded)
	if err != nil {
		return nil, err
	}
	quick, err := regexp.Compile(caseMode + lineMode + plain)
	var tree *syntax.Regexp
	if err == nil {
		tree, err = syntax.Parse(caseMode+lineMode+marked, syntax.Perl)
	}
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", fault.Code)
	} else if err != nil {
		return nil, err
	}
	quick.Longest()
	return newRegex(quick, tree), nil
}

// markedSpellings are the tokens that an automaton needs as named groups.
var markedSpellings = map[string]string{
	`\m`: "(?P<" + markWordStart + ">)", `\M`: "(?P<" + markWordEnd + ">)",
	`\y`: "(?P<" + markWordEdge + ">)", `\Y`: "(?P<" + markNoEdge + ">)",
	"|": "|(?P<" + markStructure + ">)", "(?:": "(?P<" + markStructure + ">",
}

// unicodeClasses widens the classes that Go keeps to ASCII.
var unicodeClasses = map[string]string{
	"[:alpha:]": `\pL`, "[:alnum:]": `\pL0-9`, "[:upper:]": `\p{Lu}`, "[:lower:]": `\p{Ll}`, `\w`: `\pL0-9_`,
}

var escapeSpellings = map[string]string{
	`\w`: `[\pL0-9_]`, `\W`: `[^\pL0-9_]`, `\y`: `\b`, `\m`: `\b`, `\M`: `\b`, `\Y`: `\B`, `\Z`: `\z`,
	`\b`: `\x08`, `\B`: `\\`, `\e`: `\x1B`,
}

// patternToken matches the pieces of a pattern that are longer than a character.
var patternToken = regexp.MustCompile(`(?s)^(?:\\u[[:xdigit:]]{4}|\\.|\[:[a-z]+:\]|\[\^?\]|\(\?<?[=!]|\(\?[:<P]|.)`)

// translatePattern spells a pattern for Go's engine, and with marks for an automaton.
func translatePattern(pattern string, expanded bool) (plain, marked string, err error) {
	var out, outMarked strings.Builder
	for inBrackets := false; pattern != ""; {
		token := patternToken.FindString(pattern)
		pattern = pattern[len(token):]
		var mark string
		if !inBrackets {
			mark = markedSpellings[token]
		}
		switch {
		case len(token) == len(`\u0000`) && token[0] == '\\':
			token = `\x{` + token[2:] + "}"
		case inBrackets && unicodeClasses[token] != "":
			token = unicodeClasses[token]
		case escapeSpellings[token] != "":
			token = escapeSpellings[token]
		case inBrackets:
			inBrackets = token != "]" && token != "[]"
		case token[0] == '[':
			inBrackets = !strings.HasSuffix(token, ":]")
		case token == "(?<" || token == "(?P":
			return "", "", sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: quantifier operand invalid")
		case token[0] == '(' && len(token) > 1 && token != "(?:":
			return "", "", sqlerr.Unsupported("lookahead or lookbehind in a regular expression")
		case token >= `\1` && token <= `\9`:
			return "", "", sqlerr.Unsupported("a back reference in a regular expression")
		case expanded && token == "#":
			_, pattern, _ = strings.Cut(pattern, "\n")
			continue
		case expanded && strings.TrimSpace(token) == "":
			continue
		}
		out.WriteString(token)
		outMarked.WriteString(cmp.Or(mark, token))
	}
	return out.String(), outMarked.String(), nil
}

// similarToPattern rewrites a pattern of SIMILAR TO as a regular expression, in
// which the part between escaped quotes is the only group.
func similarToPattern(pattern, escape string) (string, error) {
	if err := checkEscape(escape); err != nil {
		return "", err
	}
	separators := []string{"){1,1}?(", "){1,1}(?:"}
	var out strings.Builder
	escaped, inBrackets := false, false
	for _, r := range pattern {
		text := string(r)
		switch wasEscaped := escaped; {
		case wasEscaped && r == '"' && !inBrackets:
			if escaped = false; len(separators) == 0 {
				return "", sqlerr.New(sqlerr.InvalidUseOfEscapeCharacter, "SQL regular expression may not contain more than two escape-double-quote separators")
			}
			text, separators = separators[0], separators[1:]
		case wasEscaped:
			text, escaped = `\`+text, false
		case text == escape:
			text, escaped = "", true
		case r == '\\' || !inBrackets && strings.ContainsRune(".^$", r):
			text = `\` + text
		case inBrackets || r == '[':
			inBrackets = r != ']'
		case r == '%' && len(separators) == 2 && escape != "" && strings.Contains(pattern, escape+`"`):
			text = ".*?"
		case r == '%':
			text = ".*"
		case r == '_':
			text = "."
		case r == '(':
			text = "(?:"
		}
		out.WriteString(text)
	}
	return "^(?:" + out.String() + ")$", types.CheckSize(int64(out.Len()))
}
