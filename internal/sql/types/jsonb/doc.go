// Package jsonb is JSON in a binary form that can be navigated without parsing.
//
// A document is a Kind and then:
//
//	Null, False, True   nothing
//	String              its bytes
//	Number              its text as a numeric
//	Array               each element, after its length as a uvarint
//	Object              each key and value, after their lengths
//
// Keys are unique, and ordered by length and then by bytes, as in PostgreSQL.
// A part of a document is itself a document, and shares its memory. The form
// is stored, so it must not change.
package jsonb

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

// Kind is the first byte of a document. Kinds sort in this order.
type Kind byte

// The kinds.
const (
	Null Kind = iota + 1
	String
	Number
	False
	True
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"", "null", "string", "number", "boolean", "boolean", "array", "object"}[k]
}

// Doc is an immutable JSON value.
type Doc string

// Member is a key of an object with its value.
type Member struct {
	Key   string
	Value Doc
}

// Literal returns the document null, false or true, or an empty container.
func Literal(k Kind) Doc { return Doc(rune(k)) }

// NewString returns a JSON string.
func NewString(s string) Doc { return Literal(String) + Doc(s) }

// NewNumber returns a JSON number, which must be finite.
func NewNumber(d numeric.Decimal) Doc { return Doc(d.Append([]byte{byte(Number)})) }

// NewArray returns a JSON array.
func NewArray(elems []Doc) Doc {
	out := []byte{byte(Array)}
	for _, elem := range elems {
		out = appendPart(out, string(elem))
	}
	return Doc(out)
}

// NewObject returns a JSON object, in which the last of equal keys wins. It
// reorders members.
func NewObject(members []Member) Doc { return NewObjectIn(nil, members) }

// NewObjectIn is NewObject for members that may be many, and in no order.
func NewObjectIn(task *cpu.Task, members []Member) Doc {
	slices.SortStableFunc(members, func(a, b Member) int {
		task.Poll()
		return compareKeys(a.Key, b.Key)
	})
	out := []byte{byte(Object)}
	for i, m := range members {
		if i == len(members)-1 || members[i+1].Key != m.Key {
			out = appendPart(appendPart(out, m.Key), string(m.Value))
		}
	}
	return Doc(out)
}

func compareKeys(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) }

func appendPart(dst []byte, part string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(part))), part...)
}

func cutPart(s string) (part, rest string) {
	length, width := binary.Uvarint([]byte(s[:min(len(s), binary.MaxVarintLen32)]))
	return s[width:][:length], s[width:][length:]
}

// Kind returns what d is.
func (d Doc) Kind() Kind { return Kind(d[0]) }

// IsScalar reports whether d is neither an array nor an object.
func (d Doc) IsScalar() bool { return d.Kind() < Array }

// Content returns the characters of a string or the digits of a number.
func (d Doc) Content() string { return string(d[1:]) }

// Number returns the value of a number.
func (d Doc) Number() numeric.Decimal {
	n, _ := numeric.Parse(d.Content()) // we wrote it
	return n
}

// Elements yields the elements of an array, and nothing for anything else.
func (d Doc) Elements() iter.Seq[Doc] {
	return func(yield func(Doc) bool) {
		for rest := d.Content(); d.Kind() == Array && rest != ""; {
			var elem string
			if elem, rest = cutPart(rest); !yield(Doc(elem)) {
				return
			}
		}
	}
}

// Members yields the members of an object, and nothing for anything else.
func (d Doc) Members() iter.Seq[Member] {
	return func(yield func(Member) bool) {
		for rest := d.Content(); d.Kind() == Object && rest != ""; {
			var key, value string
			key, rest = cutPart(rest)
			if value, rest = cutPart(rest); !yield(Member{key, Doc(value)}) {
				return
			}
		}
	}
}

// Len returns the number of elements or members.
func (d Doc) Len() (n int) {
	for range d.Elements() {
		n++
	}
	for range d.Members() {
		n++
	}
	return n
}

// Depth returns how deeply arrays and objects nest in d.
func (d Doc) Depth() (depth int) {
	if d.IsScalar() {
		return 0
	}
	for elem := range d.Elements() {
		depth = max(depth, elem.Depth())
	}
	for m := range d.Members() {
		depth = max(depth, m.Value.Depth())
	}
	return depth + 1
}

// Get returns the value of a key of an object.
func (d Doc) Get(key string) (Doc, bool) {
	for m := range d.Members() {
		if m.Key == key {
			return m.Value, true
		}
	}
	return "", false
}

// Index returns an element of an array. A negative index counts from the end.
func (d Doc) Index(i int) (Doc, bool) {
	if i < 0 {
		i += d.Len()
	}
	for elem := range d.Elements() {
		if i == 0 {
			return elem, true
		}
		i--
	}
	return "", false
}

// Compare orders documents as their keys are ordered, without making those.
func Compare(a, b Doc) int {
	switch {
	case a == b:
		return 0
	case a == Literal(Array):
		return -1
	case b == Literal(Array):
		return 1
	}
	return compare(a, b)
}

func compare(a, b Doc) int {
	switch {
	case a.Kind() != b.Kind():
		return cmp.Compare(a.Kind(), b.Kind())
	case a.Kind() == Number:
		return numeric.Compare(a.Number(), b.Number())
	case a.IsScalar():
		return strings.Compare(a.Content(), b.Content())
	}
	order := cmp.Compare(a.Len(), b.Len())
	restA, restB := a.Content(), b.Content()
	for i := 0; order == 0 && restA != ""; i++ {
		var partA, partB string
		partA, restA = cutPart(restA)
		partB, restB = cutPart(restB)
		if isKey := a.Kind() == Object && i%2 == 0; isKey {
			order = strings.Compare(partA, partB)
		} else {
			order = compare(Doc(partA), Doc(partB))
		}
	}
	return order
}

// Hash adds d to a hash. Documents that are equal add the same.
func (d Doc) Hash(h *maphash.Hash) {
	_ = h.WriteByte(d[0]) // Writes to a hash cannot fail.
	switch d.Kind() {
	case String:
		_, _ = h.WriteString(d.Content())
	case Number:
		var buffer [32]byte
		_, _ = h.Write(d.Number().AppendKey(buffer[:0]))
	case Array:
		for elem := range d.Elements() {
			elem.Hash(h)
		}
	case Object:
		for m := range d.Members() {
			_, _ = h.WriteString(m.Key)
			m.Value.Hash(h)
		}
	}
	_ = h.WriteByte(0)
}

// AppendKey appends bytes that sort as documents do: by kind, then containers
// by their size, and then by content.
func (d Doc) AppendKey(dst []byte) []byte {
	if d == Literal(Array) {
		return append(dst, 0) // at the top, PostgreSQL sorts [] below null
	}
	return d.appendKey(dst)
}

func (d Doc) appendKey(dst []byte) []byte {
	dst = append(dst, d[0])
	switch d.Kind() {
	case String:
		return append(append(dst, d.Content()...), 0)
	case Number:
		return numeric.AppendKeyOfText(dst, d.Content())
	case Array, Object:
		dst = binary.BigEndian.AppendUint32(dst, uint32(d.Len()))
	}
	for elem := range d.Elements() {
		dst = elem.appendKey(dst)
	}
	for m := range d.Members() {
		dst = m.Value.appendKey(append(append(dst, m.Key...), 0))
	}
	return dst
}

// Contains reports whether all of part is found in d, as the operator @> does.
func (d Doc) Contains(task *cpu.Task, part Doc) bool {
	if d.Kind() == Array && part.IsScalar() {
		part = NewArray([]Doc{part})
	}
	return d.contains(task, part)
}

// significant returns a number without the zeros that end its fraction.
func (d Doc) significant() string {
	if !strings.Contains(d.Content(), ".") {
		return d.Content()
	}
	return strings.TrimSuffix(strings.TrimRight(d.Content(), "0"), ".")
}

func (d Doc) contains(task *cpu.Task, part Doc) bool {
	task.Poll()
	switch {
	case d.Kind() != part.Kind():
		return false
	case d.Kind() == Number:
		return d.significant() == part.significant()
	case d.IsScalar():
		return d == part
	}
	// Both have their keys in order, so each search goes on from the last.
	rest := d.Content()
	for m := range part.Members() {
		var key, value string
		for found := false; !found; found = key == m.Key {
			if rest == "" {
				return false
			}
			key, rest = cutPart(rest)
			value, rest = cutPart(rest)
		}
		if !Doc(value).contains(task, m.Value) {
			return false
		}
	}
wanted:
	for elem := range part.Elements() {
		for candidate := range d.Elements() {
			if candidate.contains(task, elem) {
				continue wanted
			}
		}
		return false
	}
	return true
}
