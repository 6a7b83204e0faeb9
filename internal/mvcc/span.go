package mvcc

import (
	"bytes"
	"slices"
	"sort"
)

// Span is the keys from Start up to, but not including, End. A nil End has no limit.
type Span struct{ Start, End []byte }

// Point is the span that holds key alone.
func Point(key []byte) Span { return Span{key, append(key[:len(key):len(key)], 0)} }

// Prefix is the span of the keys that start with prefix.
func Prefix(prefix []byte) Span {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return Span{prefix, append(prefix[:i:i], prefix[i]+1)}
		}
	}
	return Span{Start: prefix}
}

// EtcdSpan reads a key and a range end by etcd's rules.
func EtcdSpan(key, rangeEnd []byte) Span {
	switch {
	case len(rangeEnd) == 0:
		return Point(key)
	case len(rangeEnd) == 1 && rangeEnd[0] == 0:
		return Span{Start: key}
	}
	return Span{key, rangeEnd}
}

// Contains reports whether key lies in the span.
func (s Span) Contains(key []byte) bool {
	return bytes.Compare(key, s.Start) >= 0 && (s.End == nil || bytes.Compare(key, s.End) < 0)
}

// Empty reports whether no key can lie in the span.
func (s Span) Empty() bool { return s.End != nil && bytes.Compare(s.Start, s.End) >= 0 }

// Disjoint sorts spans and joins those that meet, in place.
func Disjoint(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return bytes.Compare(a.Start, b.Start) })
	joined := spans[:min(len(spans), 1)]
	for _, span := range spans[len(joined):] {
		switch last := &joined[len(joined)-1]; {
		case last.End == nil:
		case bytes.Compare(span.Start, last.End) > 0:
			joined = append(joined, span)
		case span.End == nil || bytes.Compare(span.End, last.End) > 0:
			last.End = span.End
		}
	}
	return joined
}

// Covers reports whether key lies in any of some spans, which are sorted and do not overlap.
func Covers(spans []Span, key []byte) bool {
	next := sort.Search(len(spans), func(i int) bool { return bytes.Compare(spans[i].Start, key) > 0 })
	return next > 0 && spans[next-1].Contains(key)
}

// intersect returns the keys that lie in both spans.
func (s Span) intersect(other Span) Span {
	if bytes.Compare(other.Start, s.Start) > 0 {
		s.Start = other.Start
	}
	if s.End == nil || other.End != nil && bytes.Compare(other.End, s.End) < 0 {
		s.End = other.End
	}
	return s
}
