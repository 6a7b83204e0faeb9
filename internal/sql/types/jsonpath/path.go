// Package jsonpath is the SQL/JSON path language.
//
// A path is a tree in which each accessor has what it is applied to as its left
// operand, so that $.a[0] is (index (key $ "a") 0). Evaluating a node yields a
// sequence of items, one at a time, and a predicate has one of three truths.
// SQL values hold the canonical text of a path, which is what String returns.
package jsonpath

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
	"github.com/quoratedb/quorate/internal/sql/types/regex"
)

// Path is a parsed path.
type Path struct {
	strict bool
	root   *node
	bytes  int // see Memory
}

// bytesPerCharacter is what a tree takes for each character of its text.
const bytesPerCharacter = 48

// ParseMemory returns the most that Parse takes.
func ParseMemory(text string) int {
	bytes := bytesPerCharacter*len(text) + jsonb.ParseMemory(text) // Its numbers are written out like those of JSON.
	if !strings.Contains(strings.ToLower(text), "like_regex") {
		return bytes
	}
	// One pattern has a limit on its size, but there may be many.
	for rest := text; rest != ""; {
		part := rest[:min(len(rest), 1<<16)]
		bytes += regex.ParseMemory(part)
		rest = rest[len(part):]
	}
	return bytes
}

// Memory returns what the path takes with its patterns, once it has been used.
func (p *Path) Memory() int { return p.bytes }

type kind uint8

// The kinds of node. Those from or to sign are in the order of their precedence.
const (
	or kind = iota
	and
	comparison // text is the operator, which may be "starts with"
	sum        // text is the operator
	product    // text is the operator
	sign       // text is the operator
	likeRegex  // text is the pattern
	not
	isUnknown
	exists

	literal
	whole   // $
	current // @
	last
	variable

	key
	anyKey
	subscripts
	anyElement
	descendants
	filter // right is the predicate
	method
)

type node struct {
	kind        kind
	left, right *node
	text        string
	value       jsonb.Doc   // of a literal
	ranges      [][2]*node  // of subscripts; the second is nil for one element
	levels      [2]int      // of descendants
	args        []jsonb.Doc // of a method
	flags       string      // of likeRegex
	pattern     *regex.Regex
}

// lastLevel stands for the word last among the levels of .**.
const lastLevel = math.MaxInt

func (n *node) isPredicate() bool {
	return n.kind <= comparison || n.kind >= likeRegex && n.kind <= exists
}

func (p *Path) String() string {
	if p.strict {
		return string(p.root.append([]byte("strict "), true))
	}
	return string(p.root.append(nil, true))
}

// append writes a node. If it is an operation, wrap puts it in parentheses.
func (n *node) append(dst []byte, wrap bool) []byte {
	if wrap && n.kind <= likeRegex {
		return append(n.append(append(dst, '('), false), ')')
	}
	switch n.kind {
	case or, and, comparison, sum, product:
		return n.right.append(append(n.left.append(dst, n.left.kind <= n.kind), " "+n.text+" "...), n.right.kind <= n.kind)
	case sign:
		return n.left.append(append(dst, n.text...), n.left.kind <= sign)
	case likeRegex:
		dst = jsonb.AppendQuoted(append(n.left.append(dst, true), " like_regex "...), n.text)
		if n.flags != "" {
			dst = jsonb.AppendQuoted(append(dst, " flag "...), n.flags)
		}
		return dst
	case not:
		return append(n.left.append(append(dst, "!("...), false), ')')
	case isUnknown:
		return append(n.left.append(append(dst, '('), false), ") is unknown"...)
	case exists:
		return append(n.left.append(append(dst, "exists ("...), false), ')')
	case literal:
		return n.value.Append(dst)
	case whole, current, last:
		return append(dst, n.text...)
	case variable:
		return jsonb.AppendQuoted(append(dst, '$'), n.text)
	}
	if base := n.left; base.kind < literal || base.kind == literal && base.value.Kind() == jsonb.Number {
		return n.appendAccessor(append(base.append(append(dst, '('), false), ')'))
	}
	return n.appendAccessor(n.left.append(dst, false))
}

func (n *node) appendAccessor(dst []byte) []byte {
	switch n.kind {
	case key:
		return jsonb.AppendQuoted(append(dst, '.'), n.text)
	case anyKey:
		return append(dst, ".*"...)
	case anyElement:
		return append(dst, "[*]"...)
	case filter:
		return append(n.right.append(append(dst, "?("...), false), ')')
	case subscripts:
		for i, r := range n.ranges {
			dst = r[0].append(append(dst, "[,"[min(i, 1)]), false)
			if r[1] != nil {
				dst = r[1].append(append(dst, " to "...), false)
			}
		}
		return append(dst, ']')
	case descendants:
		levels := fmt.Sprintf("{%d to %d}", n.levels[0], n.levels[1])
		if n.levels == [2]int{0, lastLevel} {
			levels = ""
		} else if n.levels[0] == n.levels[1] {
			levels = fmt.Sprintf("{%d}", n.levels[0])
		}
		return append(dst, ".**"+strings.ReplaceAll(levels, strconv.Itoa(lastLevel), "last")...)
	}
	dst = append(dst, "."+n.text+"("...)
	for i, arg := range n.args {
		dst = arg.Append(append(dst, ","[:min(i, 1)]...))
	}
	return append(dst, ')')
}
