package jsonpath

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
	"github.com/quoratedb/quorate/internal/sql/types/regex"
)

// maxNodes bounds a path, and so the depth of all recursion over one.
const maxNodes = 10_000

var token = regexp.MustCompile(`^(?s:\s|/\*.*?\*/)*(\$?"(?s:[^"\\]|\\.)*"|(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|` +
	`\$?[^][?%$.{}()|&!=<>@#,*:+/\\"\s-]+|&&|\|\||\*\*|[<>=!]=|<>|.|$)`)

// parser reports an error by panicking with a refusal, which Parse recovers.
type parser struct {
	token, rest         string
	nodes, patternBytes int
	filters, subscripts int // how many it is inside of
}

// Parse reads a path.
func Parse(text string) (path *Path, err error) {
	defer sqlerr.Catch(&err)
	p := &parser{rest: text}
	p.take()
	if p.token == "" {
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type jsonpath: "%s"`, text)
	}
	path = &Path{strict: !p.accept("lax") && p.accept("strict")}
	path.root = p.operation(or)
	p.require(p.token == "")
	path.bytes = bytesPerCharacter*len(text) + p.patternBytes
	return path, nil
}

func (p *parser) take() string {
	taken := p.token
	m := token.FindStringSubmatch(p.rest)
	p.token = m[1]
	p.rest = p.rest[len(m[0]):]
	p.nodes++
	if p.nodes > maxNodes {
		sqlerr.Refuse(sqlerr.StatementTooComplex, "a jsonpath may have at most %d parts", maxNodes)
	}
	return taken
}

func (p *parser) accept(word string) bool { return strings.EqualFold(p.token, word) && p.take() != "" }

func (p *parser) require(ok bool) {
	if !ok && p.token == "" {
		sqlerr.Refuse(sqlerr.SyntaxError, "syntax error at end of jsonpath input")
	} else if !ok {
		sqlerr.Refuse(sqlerr.SyntaxError, `syntax error at or near "%s" of jsonpath input`, p.token)
	}
}

func (p *parser) expect(word string) { p.require(p.accept(word)) }

func (p *parser) seesString() bool { return len(p.token) > 1 && p.token[0] == '"' }

func (p *parser) seesNumber() bool {
	return strings.IndexAny(strings.TrimPrefix(p.token, "."), "0123456789") == 0
}

func (p *parser) str() string {
	p.require(p.seesString())
	return unquote(p.take())
}

var escape = regexp.MustCompile(`(?s)\\(x[[:xdigit:]]{2}|.)|[\x00-\x1f]`)

// unquote reads a string, whose escapes are JSON's and a few more.
func unquote(quoted string) string {
	return sqlerr.Must(jsonb.Parse(escape.ReplaceAllStringFunc(quoted, func(s string) string {
		switch {
		case len(s) == 1:
			return fmt.Sprintf(`\u%04x`, s[0])
		case len(s) == len(`\x00`) && s[1] == 'x':
			return `\u00` + s[2:]
		case s[1] == 'v':
			return `\u000b`
		case strings.Contains(`"\bfnrtu`, s[1:]):
			return s
		}
		return s[1:]
	}))).Content()
}

var operators = [...][]string{or: {"||"}, and: {"&&"}, comparison: {"==", "!=", "<>", "<", "<=", ">", ">="}, sum: {"+", "-"}, product: {"*", "/", "%"}}

// operand parses an operation, which must be a predicate or must not.
func (p *parser) operand(level kind, predicate bool) *node {
	n := p.operation(level)
	p.require(n.isPredicate() == predicate)
	return n
}

// operation parses operators of one level of precedence, and those that bind tighter.
func (p *parser) operation(level kind) *node {
	if level == sign {
		return p.signed()
	}
	n := p.operation(level + 1)
	for slices.Contains(operators[level], p.token) {
		p.require(n.isPredicate() == (level < comparison))
		n = &node{kind: level, left: n, text: strings.Replace(p.take(), "<>", "!=", 1), right: p.operand(level+1, level < comparison)}
	}
	switch {
	case level != comparison || n.isPredicate():
	case p.accept("starts"):
		p.expect("with")
		p.require(p.seesString() || len(p.token) > 1 && p.token[0] == '$')
		return &node{kind: comparison, left: n, text: "starts with", right: p.primary()}
	case p.accept("like_regex"):
		return p.likeRegex(n)
	}
	return n
}

func (p *parser) likeRegex(left *node) *node {
	n := &node{kind: likeRegex, left: left, text: p.str()}
	var written string
	if p.accept("flag") {
		written = p.str()
	}
	if unknown := strings.Trim(written, "ismq"); strings.HasPrefix(unknown, "x") {
		panic(sqlerr.Refusal{Err: sqlerr.Unsupported(`the flag "x" of like_regex`)})
	} else if unknown != "" {
		sqlerr.Refuse(sqlerr.SyntaxError, "invalid input syntax for type jsonpath")
	}
	for _, flag := range []string{"i", "s", "m", "q"} {
		if strings.Contains(written, flag) {
			n.flags += flag
		}
	}
	// Here s lets a dot match a line break, and m lets an anchor.
	n.pattern = sqlerr.Must(regex.Compile(n.text, "p"+strings.NewReplacer("sm", "w", "m", "n").Replace(n.flags)))
	p.patternBytes += n.pattern.Memory(0)
	return n
}

func (p *parser) signed() *node {
	if p.token != "+" && p.token != "-" {
		return p.accessors(p.primary())
	}
	n := &node{kind: sign, text: p.take(), left: p.operand(sign, false)}
	if n.left.kind != literal || n.left.value.Kind() != jsonb.Number {
		return n
	}
	if n.text == "-" {
		n.left.value = jsonb.NewNumber(n.left.value.Number().Neg())
	}
	return n.left
}

func (p *parser) enclosed(predicate bool) *node {
	p.expect("(")
	n := p.operand(or, predicate)
	p.expect(")")
	return n
}

func (p *parser) primary() *node {
	switch {
	case p.accept("("):
		n := p.operation(or)
		p.expect(")")
		if n.isPredicate() && p.accept("is") {
			p.expect("unknown")
			return &node{kind: isUnknown, left: n}
		}
		return n
	case p.accept("!"):
		n := &node{kind: not, left: p.primary()}
		p.require(n.left.isPredicate())
		return n
	case p.accept("exists"):
		return &node{kind: exists, left: p.enclosed(false)}
	case p.accept("$"):
		return &node{kind: whole, text: "$"}
	case p.accept("@"):
		if p.filters == 0 {
			sqlerr.Refuse(sqlerr.SyntaxError, "@ is not allowed in root expressions")
		}
		return &node{kind: current, text: "@"}
	case p.accept("last"):
		if p.subscripts == 0 {
			sqlerr.Refuse(sqlerr.SyntaxError, "LAST is allowed only in array subscripts")
		}
		return &node{kind: last, text: "last"}
	case strings.HasPrefix(p.token, `$"`):
		return &node{kind: variable, text: unquote(p.take()[1:])}
	case strings.HasPrefix(p.token, "$"):
		return &node{kind: variable, text: p.take()[1:]}
	}
	return &node{kind: literal, value: p.literal()}
}

func (p *parser) literal() jsonb.Doc {
	switch {
	case p.seesString():
		return jsonb.NewString(p.str())
	case p.seesNumber():
		return jsonb.NewNumber(sqlerr.Must(numeric.Parse(p.take())))
	}
	p.require(p.token == "null" || p.token == "true" || p.token == "false")
	return sqlerr.Must(jsonb.Parse(p.take()))
}

func (p *parser) accessors(n *node) *node {
	for {
		switch next := (&node{left: n}); {
		case p.accept("?"):
			p.filters++
			next.kind, next.right, n = filter, p.enclosed(true), next
			p.filters--
		case p.accept("["):
			n = p.elements(next)
		case p.accept("."):
			n = p.member(next)
		default:
			return n
		}
	}
}

func (p *parser) elements(n *node) *node {
	n.kind = anyElement
	p.subscripts++
	for more := !p.accept("*"); more; more = p.accept(",") {
		r := [2]*node{p.operand(sum, false)}
		if p.accept("to") {
			r[1] = p.operand(sum, false)
		}
		n.kind = subscripts
		n.ranges = append(n.ranges, r)
	}
	p.subscripts--
	p.expect("]")
	return n
}

func (p *parser) member(n *node) *node {
	switch {
	case p.accept("*"):
		n.kind = anyKey
	case p.accept("**"):
		n.kind = descendants
		n.levels = [2]int{0, lastLevel}
		if p.accept("{") {
			level := p.level()
			n.levels = [2]int{level, level}
			if p.accept("to") {
				n.levels[1] = p.level()
			}
			p.expect("}")
		}
	case p.seesString():
		n.kind = key
		n.text = p.str()
	default:
		first, _ := utf8.DecodeRuneInString(p.token)
		p.require(p.token != "" && (first == '_' || first >= utf8.RuneSelf || unicode.IsLetter(first)))
		n.kind = key
		n.text = p.take()
		if p.token == "(" {
			p.method(n)
		}
	}
	return n
}

func (p *parser) level() int {
	if p.accept("last") {
		return lastLevel
	}
	level, err := strconv.Atoi(p.token)
	p.require(err == nil)
	p.take()
	return level
}

func (p *parser) method(n *node) {
	n.kind = method
	n.text = strings.ToLower(n.text)
	if n.text == "time" || n.text == "time_tz" {
		panic(sqlerr.Refusal{Err: sqlerr.Unsupported("the jsonpath method .%s()", n.text)})
	}
	p.require(methods[n.text] != nil || n.text == "keyvalue" || n.text == "size")
	p.expect("(")
	for n.text == "decimal" && len(n.args) < 2 && p.token != ")" && (n.args == nil || p.accept(",")) {
		p.require(p.seesNumber())
		n.args = append(n.args, p.literal())
	}
	if p.seesString() || p.seesNumber() {
		panic(sqlerr.Refusal{Err: sqlerr.Unsupported("an argument of the jsonpath method .%s()", n.text)})
	}
	p.expect(")")
}
