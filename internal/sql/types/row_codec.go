package types

import (
	"cmp"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

var rowCodec codec

func init() { rowCodec = codec{parseRow, appendRow, parseRowBinary, appendRowBinary} }

func anonymousInput() error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "input of anonymous composite types is not implemented")
}

func parseRow(t *Type, env Env, input string) (Value, error) {
	if t.Is(Record) {
		return Null, anonymousInput()
	}
	malformed := func(detail string) (Value, error) {
		return Null, sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed record literal: "%s"`, input).WithDetail("%s", detail)
	}
	s, ok := strings.CutPrefix(trimSpace(input), "(")
	if !ok {
		return malformed("Missing left parenthesis.")
	}
	fields := make([]Value, len(t.Fields))
	var tally Tally
	for i, field := range t.Fields {
		if i > 0 {
			if s, ok = strings.CutPrefix(s, ","); !ok {
				return malformed("Too few columns.")
			}
		}
		text, rest := scanField(s)
		if rest == "" {
			return malformed("Unexpected end of input.")
		}
		var err error
		if len(rest) < len(s) {
			fields[i], err = field.Type.Parse(env, text)
		} else {
			fields[i], err = field.Type.Constrain(env, Null)
		}
		if err := cmp.Or(err, tally.Add(env, fields[i])); err != nil {
			return Null, err
		}
		s = rest
	}
	switch {
	case s == ")":
		return NewRow(t, fields), nil
	case strings.HasPrefix(s, ")"):
		return malformed("Junk after right parenthesis.")
	}
	return malformed("Too many columns.")
}

// scanField unquotes s up to the first bare comma or closing parenthesis.
func scanField(s string) (text, rest string) {
	var out []byte
	for quoted := false; s != "" && (quoted || s[0] != ',' && s[0] != ')'); s = s[1:] {
		switch {
		case len(s) > 1 && (s[0] == '\\' || quoted && s[:2] == `""`):
			s = s[1:]
			out = append(out, s[0])
		case s[0] == '"':
			quoted = !quoted
		default:
			out = append(out, s[0])
		}
	}
	return string(out), s
}

var rowEscaper = strings.NewReplacer(`"`, `""`, `\`, `\\`)

func appendRow(_ *Type, env Env, dst []byte, v Value) []byte {
	row := v.Row()
	dst = append(dst, '(')
	for i, field := range row.Fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		if field.IsNull() {
			continue
		}
		s := row.Type.memberType(i).Text(env, field)
		if s == "" || strings.ContainsAny(s, `(),"\`+whitespace) {
			s = `"` + rowEscaper.Replace(s) + `"`
		}
		dst = Bounded(env, append(dst, s...))
	}
	return append(dst, ')')
}

func parseRowBinary(t *Type, env Env, src []byte) (Value, error) {
	if t.Is(Record) {
		return Null, anonymousInput()
	}
	r := binaryReader{rest: src}
	if r.word() != len(t.Fields) {
		return Null, t.invalidBinary()
	}
	fields := make([]Value, len(t.Fields))
	var tally Tally
	for i, field := range t.Fields {
		if oid := OID(r.word()); oid != field.Type.OID && field.Type.Schema == "" {
			return Null, t.invalidBinary()
		}
		var err error
		fields[i], err = r.value(field.Type, env)
		if err := cmp.Or(err, tally.Add(env, fields[i])); err != nil {
			return Null, err
		}
	}
	if !r.done() {
		return Null, t.invalidBinary()
	}
	return NewRow(t, fields), nil
}

func appendRowBinary(_ *Type, env Env, dst []byte, v Value) []byte {
	row := v.Row()
	dst = appendWords(dst, len(row.Fields))
	for i, field := range row.Fields {
		t := row.Type.memberType(i)
		dst = Bounded(env, t.AppendCounted(env, appendWords(dst, int(t.OID)), field, true))
	}
	return dst
}
