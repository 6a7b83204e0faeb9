package builtin

import (
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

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
			escaped = false
			if len(separators) == 0 {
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
