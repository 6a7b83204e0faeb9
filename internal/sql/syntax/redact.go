package syntax

import "strings"

// Redact returns about maxBytes of a text, without its comments and with ? for each string and
// number. It stops where the text no longer reads as SQL.
func Redact(text string, maxBytes int) string {
	var out strings.Builder
	source := lexer{src: text}
	for end := int32(0); out.Len() < maxBytes; {
		var t token
		source.next(&t)
		if t.kind == endToken || t.kind == badToken {
			break
		}
		if t.start > end && end > 0 {
			out.WriteByte(' ')
		}
		shown := t.isLabel() || t.kind == symbolToken || t.kind == paramToken
		token := "?"
		if shown {
			token = Clip(text[t.start:t.end], maxBytes)
		}
		out.WriteString(token)
		end = t.end
	}
	return out.String()
}
