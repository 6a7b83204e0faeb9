package types

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
)

// The types of extensions, whose OIDs are our own. An hstore is held as a JSON
// object of strings and nulls.
var (
	Citext = declare(12400, 12401, "citext", "", CategoryString, KindFolded, -1, &textCodec).from("citext")
	Hstore = declare(12402, 12403, "hstore", "", CategoryUser, KindJSONB, -1, &hstoreCodec).from("hstore")
)

func (t *Type) from(extension string) *Type {
	t.Extension = extension
	ByOID(t.ArrayOID).Extension = extension
	return t
}

var hstoreCodec codec

func init() { hstoreCodec = codec{parseHstore, appendHstore, parseHstoreBinary, appendHstoreBinary} }

// NewHstore returns an hstore of keys and values by turns. The first of equal keys wins.
func NewHstore(task *cpu.Task, pairs []Value) (Value, error) {
	members := make([]jsonb.Member, 0, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0].IsNull() {
			return Null, sqlerr.New(sqlerr.NullValueNotAllowed, "null value not allowed for hstore key")
		}
		value := jsonb.Literal(jsonb.Null)
		if !pair[1].IsNull() {
			value = jsonb.NewString(pair[1].Text())
		}
		members = append(members, jsonb.Member{Key: pair[0].Text(), Value: value})
	}
	slices.Reverse(members)
	doc := jsonb.NewObjectIn(task, members)
	return NewJSONB(doc), CheckSize(int64(len(doc)))
}

// HstorePairs is the inverse of NewHstore.
func (v Value) HstorePairs() (pairs []Value) {
	for m := range v.JSONB().Members() {
		pairs = append(pairs, NewText(m.Key), Null)
		if m.Value.Kind() == jsonb.String {
			pairs[len(pairs)-1] = NewText(m.Value.Content())
		}
	}
	return pairs
}

func parseHstore(_ *Type, env Env, input string) (Value, error) {
	var pairs []Value
	s := trimSpace(input)
	for s != "" {
		env.Task().Poll()
		var key, value string
		var quoted, ok bool
		if key, _, s, ok = scanHstoreWord(s, '='); ok {
			s, ok = strings.CutPrefix(s, "=>")
		}
		if ok {
			value, quoted, s, ok = scanHstoreWord(trimSpace(s), ',')
		}
		if ok && s != "" {
			s, ok = strings.CutPrefix(s, ",")
		}
		if !ok && s == "" {
			return Null, sqlerr.New(sqlerr.SyntaxError, "syntax error in hstore: unexpected end of string")
		} else if !ok {
			return Null, sqlerr.New(sqlerr.SyntaxError, `syntax error in hstore, near "%.1s" at position %d`, s, len(input)-len(s))
		}
		pairs = append(pairs, NewText(key), Null)
		s = trimSpace(s)
		if quoted || !strings.EqualFold(value, "null") {
			pairs[len(pairs)-1] = NewText(value)
		}
	}
	return NewHstore(env.Task(), pairs)
}

// scanHstoreWord reads a quoted string, or else a word up to a space or the stop.
func scanHstoreWord(s string, stop byte) (word string, quoted bool, rest string, ok bool) {
	var out []byte
	for s, quoted = strings.CutPrefix(s, `"`); s != ""; s = s[1:] {
		switch {
		case quoted && s[0] == '"':
			return string(out), true, trimSpace(s[1:]), true
		case !quoted && (s[0] == stop || isSpace(s[0])):
			return string(out), false, trimSpace(s), out != nil
		case s[0] == '\\' && len(s) > 1:
			s = s[1:]
		}
		out = append(out, s[0])
	}
	return string(out), quoted, "", !quoted && out != nil
}

var hstoreEscaper = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

func appendHstore(_ *Type, env Env, dst []byte, v Value) []byte {
	for i, part := range v.HstorePairs() {
		env.Task().Poll()
		if i > 0 {
			dst = append(dst, [...]string{", ", "=>"}[i%2]...)
		}
		if part.IsNull() {
			dst = append(dst, "NULL"...)
		} else {
			dst = append(dst, `"`+hstoreEscaper.Replace(part.Text())+`"`...)
		}
	}
	return dst
}

func parseHstoreBinary(t *Type, env Env, src []byte) (Value, error) {
	r := binaryReader{rest: src}
	count := r.word()
	if count < 0 || count > len(src)/8 {
		return Null, t.invalidBinary()
	}
	pairs := make([]Value, 2*count)
	for i := range pairs {
		var err error
		if pairs[i], err = r.value(Text, env); err != nil {
			return Null, err
		}
	}
	if !r.done() {
		return Null, t.invalidBinary()
	}
	return NewHstore(env.Task(), pairs)
}

func appendHstoreBinary(_ *Type, env Env, dst []byte, v Value) []byte {
	pairs := v.HstorePairs()
	dst = appendWords(dst, len(pairs)/2)
	for _, part := range pairs {
		dst = Text.AppendCounted(env, dst, part, true)
	}
	return dst
}
