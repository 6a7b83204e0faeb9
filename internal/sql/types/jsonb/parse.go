package jsonb

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

// maxDepth bounds nesting, so that documents can be walked by recursion.
const maxDepth = 1000

// CheckDepth refuses a document that is nested too deeply.
func CheckDepth(depth int) error {
	if depth > maxDepth {
		return sqlerr.New(sqlerr.StatementTooComplex, "JSON is nested more than %d levels deep", maxDepth)
	}
	return nil
}

// Parse reads JSON text.
func Parse(text string) (Doc, error) { return ParseIn(nil, text) }

// ParseIn is Parse for a text that may be long.
func ParseIn(task *cpu.Task, text string) (Doc, error) {
	p := parser{task: task, rest: text, build: true}
	return p.document()
}

// Validate checks that text is JSON.
func Validate(task *cpu.Task, text string) error {
	p := parser{task: task, rest: text}
	_, err := p.document()
	return err
}

// RawPart is an element or member of JSON text, spelled as it was written.
type RawPart struct {
	Key  string // of a member
	Text string
}

// RawKind returns the kind of valid JSON text.
func RawKind(text string) Kind {
	if i := strings.IndexByte(`n"ft[{`, strings.TrimLeft(text, space)[0]); i >= 0 {
		return [...]Kind{Null, String, False, True, Array, Object}[i]
	}
	return Number
}

// errEnough stops the parser once no more parts are wanted.
var errEnough = errors.New("no more parts are wanted")

// EachRawPart visits the elements or members of valid JSON text, in order.
func EachRawPart(text string, visit func(RawPart) (more bool)) error {
	p := parser{rest: text, topLevel: visit}
	if _, err := p.document(); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}

const space = " \t\r\n"

type parser struct {
	task     *cpu.Task
	rest     string
	build    bool               // whether to make a Doc, or only check
	topLevel func(RawPart) bool // if set, visits the parts of the outermost container
}

func syntaxError(detail string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json").WithDetail(detail, args...)
}

func (p *parser) expected(what string) error {
	if p.rest == "" {
		return syntaxError("The input string ended unexpectedly.")
	}
	r, _ := utf8.DecodeRuneInString(p.rest)
	return syntaxError(`Expected %s, but found "%c".`, what, r)
}

func (p *parser) skipSpace() {
	for p.rest != "" && p.rest[0] <= ' ' && strings.IndexByte(space, p.rest[0]) >= 0 {
		p.rest = p.rest[1:]
	}
}

func (p *parser) accept(token string) (ok bool) {
	p.skipSpace()
	p.rest, ok = strings.CutPrefix(p.rest, token)
	return ok
}

func (p *parser) document() (Doc, error) {
	d, err := p.value(0)
	p.skipSpace()
	if err == nil && p.rest != "" {
		return "", p.expected("end of input")
	}
	return d, err
}

func (p *parser) value(depth int) (Doc, error) {
	switch {
	case p.accept(`"`):
		s, err := p.string()
		return NewString(s), err
	case p.accept("{"):
		return p.container(Object, "}", depth)
	case p.accept("["):
		return p.container(Array, "]", depth)
	case p.accept("null"):
		return Literal(Null), nil
	case p.accept("true"):
		return Literal(True), nil
	case p.accept("false"):
		return Literal(False), nil
	}
	return p.number()
}

func (p *parser) container(kind Kind, closer string, depth int) (_ Doc, err error) {
	if err := CheckDepth(depth + 1); err != nil {
		return "", err
	}
	var members []Member
	elements := []byte{byte(Array)}
	for first := true; !p.accept(closer); first = false {
		if !first && !p.accept(",") {
			return "", p.expected(`"," or "` + closer + `"`)
		}
		var m Member
		if kind == Object {
			if m.Key, err = p.key(); err != nil {
				return "", err
			}
		}
		p.skipSpace()
		start := p.rest
		if m.Value, err = p.value(depth + 1); err != nil {
			return "", err
		}
		p.task.PollBytes(len(m.Value))
		switch {
		case p.topLevel != nil && depth == 0:
			if !p.topLevel(RawPart{m.Key, start[:len(start)-len(p.rest)]}) {
				return "", errEnough
			}
		case p.build && kind == Object:
			members = append(members, m)
		case p.build:
			elements = appendPart(elements, string(m.Value))
		}
	}
	if kind == Object {
		return NewObjectIn(p.task, members), nil
	}
	return Doc(elements), nil
}

func (p *parser) key() (string, error) {
	if !p.accept(`"`) {
		return "", p.expected("string")
	}
	key, err := p.string()
	if err == nil && !p.accept(":") {
		err = p.expected(`":"`)
	}
	return key, err
}

func (p *parser) number() (Doc, error) {
	s := strings.TrimPrefix(p.rest, "-")
	digits := func() bool {
		before := len(s)
		for s != "" && s[0] >= '0' && s[0] <= '9' {
			s = s[1:]
		}
		return len(s) < before
	}
	skip := func(chars string) bool {
		if s == "" || strings.IndexByte(chars, s[0]) < 0 {
			return false
		}
		s = s[1:]
		return true
	}
	ok := (skip("0") || digits()) && (!skip(".") || digits())
	if ok && skip("eE") {
		skip("+-")
		ok = digits()
	}
	if !ok {
		return "", p.expected("JSON value")
	}
	text := p.rest[:len(p.rest)-len(s)]
	p.rest = s
	if !p.build {
		return "", nil
	}
	n, err := numeric.Parse(text)
	return NewNumber(n), err
}

// string reads up to and past the closing quote.
func (p *parser) string() (string, error) {
	var out []byte
	for i := 0; i < len(p.rest); i++ {
		switch c := p.rest[i]; {
		case c == '"':
			s := p.rest[:i]
			p.rest = p.rest[i+1:]
			if out != nil {
				s = string(out) + s
			}
			return s, nil
		case c < ' ':
			return "", syntaxError("Character with value 0x%02x must be escaped.", c)
		case c == '\\' && i+1 < len(p.rest):
			out = append(out, p.rest[:i]...)
			p.rest = p.rest[i:]
			r, err := p.escape()
			if err != nil {
				return "", err
			}
			out = utf8.AppendRune(out, r)
			i = -1
		}
	}
	return "", syntaxError("The input string ended unexpectedly.")
}

func (p *parser) escape() (rune, error) {
	if i := strings.IndexByte(escapeLetters, p.rest[1]); i >= 0 {
		p.rest = p.rest[2:]
		return rune(escapedChars[i]), nil
	}
	r, ok := p.codeUnit()
	switch {
	case !ok:
		return 0, syntaxError("Escape sequence is invalid.")
	case r == 0 && p.build:
		return 0, sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`)
	case utf16.IsSurrogate(r):
		low, _ := p.codeUnit()
		if r = utf16.DecodeRune(r, low); r == utf8.RuneError && p.build {
			return 0, syntaxError("Unicode low surrogate must follow a high surrogate.")
		}
	}
	return r, nil
}

func (p *parser) codeUnit() (rune, bool) {
	if len(p.rest) < 6 || p.rest[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(p.rest[2:6], 16, 16)
	p.rest = p.rest[6:]
	return rune(n), err == nil
}
