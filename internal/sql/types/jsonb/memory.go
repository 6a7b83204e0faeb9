package jsonb

// memberBytes is what one member or element takes in a list that grows by appending.
const memberBytes = 80

// ParseMemory returns the most memory that Parse takes for a text, valid or not.
func ParseMemory(text string) int {
	const copies = 5
	var (
		bytes                = len(text)
		members, mostMembers int   // of the objects that are open
		outer                []int // members, as each of those was opened
	)
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = endOfString(text, i)
		case '{':
			if len(outer) <= maxDepth {
				outer = append(outer, members)
			}
		case '}':
			if last := len(outer) - 1; last >= 0 {
				members = outer[last]
				outer = outer[:last]
			}
		case ':':
			members++
			mostMembers = max(mostMembers, members)
		case 'e', 'E': // A number is stored with all its digits.
			bytes += exponent(text[i+1:])
		}
	}
	return copies*bytes + memberBytes*mostMembers
}

// endOfString returns the offset of the quote that closes the one at start.
func endOfString(text string, start int) int {
	i := start + 1
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

// exponent returns the magnitude of the integer that a text starts with, up to more than any numeric has.
func exponent(text string) (n int) {
	const most = 1 << 18
	if text != "" && (text[0] == '+' || text[0] == '-') {
		text = text[1:]
	}
	for ; text != "" && text[0] >= '0' && text[0] <= '9'; text = text[1:] {
		n = min(10*n+int(text[0]-'0'), most)
	}
	return n
}

// EditMemory returns the most memory that it takes to make a changed copy of d.
func (d Doc) EditMemory() int { return 4*len(d) + memberBytes*d.mostOpenParts() }

// Count returns the number of values in d, at any depth, with d itself.
func (d Doc) Count() int {
	count := 1
	for part := range d.parts {
		count += part.Count()
	}
	return count
}

// mostOpenParts adds up the lengths of the containers on a path into d, for the path where that is largest.
func (d Doc) mostOpenParts() int {
	var own, inner int
	for part := range d.parts {
		own++
		inner = max(inner, part.mostOpenParts())
	}
	return own + inner
}

// parts yields the elements of an array, or the values of an object.
func (d Doc) parts(yield func(Doc) bool) {
	d.Elements()(yield)
	d.Members()(func(m Member) bool { return yield(m.Value) })
}

// TextBytes is about the length of String. Kinds and short lengths count as escapes, for the punctuation.
func (d Doc) TextBytes() int { return QuotedBytes(string(d)) }

// QuotedBytes is about what AppendQuoted appends, and never less than half of it.
func QuotedBytes(s string) int {
	bytes := len(s)
	for i := range len(s) {
		if s[i] < ' ' {
			bytes += 2
		}
	}
	return bytes
}

// IndentBytes is what Pretty adds to the length of String, for a document at the given depth.
func (d Doc) IndentBytes(depth int) int {
	bytes := 2 * len("\n    ") * depth
	for part := range d.parts {
		bytes += part.IndentBytes(depth + 1)
	}
	return bytes
}
