package syntax

import "strconv"

// Fingerprint appends to key a form of the statement that lacks its spacing,
// comments and the values of its numbers and strings, and appends those values
// to literals. It does not parse. Statements with equal keys have trees that
// differ only in the literals, whose types are the same.
//
// The literal at index i is the tree's [*Literal] with Ordinal i+1. One that
// the parser swallows, such as the length in varchar(10), has no node.
//
// The result is false unless the text is a single query or change of rows.
func Fingerprint(text string, key []byte, literals []Literal) ([]byte, []Literal, bool) {
	if len(text) > MaxTextBytes {
		return key, literals, false
	}
	l := lexer{src: text}
	var t token
	l.next(&t)
	if !startsQuery(&t) && !startsChange(&t) {
		return key, literals, false
	}
	for changes := false; t.kind != endToken && !t.is(";"); l.next(&t) {
		if t.class == reserved && t.text == "into" && !changes { // SELECT INTO
			return key, literals, false
		}
		changes = t.is("insert") || t.is("merge")
		kind := byte(t.kind)
		if t.national {
			kind = 'N'
		}
		key = append(key, kind)
		switch t.kind {
		case badToken:
			return key, literals, false
		case integerToken:
			key = append(key, integerBytes(t.text))
			fallthrough
		case numericToken, stringToken:
			literals = append(literals, t.literal())
		default:
			key = append(append(key, t.text...), 0)
		}
	}
	for t.is(";") {
		l.next(&t)
	}
	return key, literals, t.kind == endToken
}

// integerBytes returns the width of the type that an integer literal takes, or
// zero for numeric.
func integerBytes(digits string) byte {
	if len(digits) < 10 {
		return 4
	}
	switch n, err := strconv.ParseInt(digits, 10, 64); {
	case err != nil:
		return 0
	case n == int64(int32(n)):
		return 4
	}
	return 8
}
