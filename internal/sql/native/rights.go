package native

import (
	"bytes"
	"slices"

	"github.com/quoratedb/quorate/internal/mvcc"
)

// rights are the keys that a user may read or write: spans in order, without overlaps.
type rights []mvcc.Span

func readable(s Session) rights { return rightsOf(s, false) }
func writable(s Session) rights { return rightsOf(s, true) }

func rightsOf(s Session, write bool) (spans rights) {
	user, _ := s.Catalog().Access.KeyUser()
	for _, keys := range s.Catalog().Access.Users().KeyRanges(user, write) {
		spans = append(spans, mvcc.Span(keys))
	}
	return spans
}

func (r rights) cover(key []byte) bool {
	return slices.ContainsFunc(r, func(span mvcc.Span) bool { return span.Contains(key) })
}

// within returns the parts of a span that the rights cover.
func (r rights) within(span mvcc.Span) (parts []mvcc.Span) {
	for _, part := range r {
		if bytes.Compare(span.Start, part.Start) > 0 {
			part.Start = span.Start
		}
		if part.End == nil || span.End != nil && bytes.Compare(span.End, part.End) < 0 {
			part.End = span.End
		}
		if !part.Empty() {
			parts = append(parts, part)
		}
	}
	return parts
}
