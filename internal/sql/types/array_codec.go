package types

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

var arrayCodec, vectorCodec codec

func init() {
	arrayCodec = codec{parseArray, appendArray, parseArrayBinary, appendArrayBinary}
	vectorCodec = codec{parseVector, appendVector, parseArrayBinary, appendArrayBinary}
}

// arrayParser reads an array literal, such as [0:1]={a,"b c"}.
type arrayParser struct {
	elem  *Type
	env   Env
	input string
	rest  string
	lens  []int // of each dimension; 0 until its first list has closed
	elems []Value
	tally Tally
}

func parseArray(t *Type, env Env, s string) (Value, error) {
	p := arrayParser{elem: t.Elem, env: env, input: s, rest: s}
	stated, err := p.statedDims()
	if err != nil {
		return Null, err
	}
	if !p.accept('{') {
		return Null, p.malformed(`Array value must start with "{" or dimension information.`)
	}
	if err := p.list(0); err != nil {
		return Null, err
	}
	if trimSpace(p.rest) != "" {
		return Null, p.malformed("Junk after closing right brace.")
	}
	if stated != nil && !slices.EqualFunc(stated, p.lens, func(d Dim, n int) bool { return d.Len == n }) {
		return Null, p.malformed("Specified array dimensions do not match array contents.")
	}
	a := &Array{Dims: stated, Elems: p.elems}
	if stated == nil && len(p.elems) > 0 {
		for _, n := range p.lens {
			a.Dims = append(a.Dims, Dim{1, n})
		}
	}
	return NewArray(a), nil
}

func (p *arrayParser) malformed(detail string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed array literal: "%s"`, p.input).WithDetail("%s", detail)
}

func (p *arrayParser) accept(c byte) bool {
	p.rest = strings.TrimLeft(p.rest, whitespace)
	if p.rest == "" || p.rest[0] != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *arrayParser) statedDims() (dims []Dim, err error) {
	for p.accept('[') {
		var bounds string
		bounds, p.rest, _ = strings.Cut(p.rest, "]")
		first, last, hasLower := strings.Cut(bounds, ":")
		if !hasLower {
			first, last = "1", first
		}
		lower, errLower := strconv.ParseInt(first, 10, 32)
		upper, errUpper := strconv.ParseInt(last, 10, 32)
		if errLower != nil || errUpper != nil {
			return nil, p.malformed(`"[" must introduce explicitly-specified array dimensions.`)
		}
		if upper < lower {
			return nil, sqlerr.New(sqlerr.ArraySubscriptError, "upper bound cannot be less than lower bound")
		}
		dims = append(dims, Dim{int(lower), int(upper - lower + 1)})
	}
	if dims != nil && !p.accept('=') {
		return nil, p.malformed(`Missing "=" after array dimensions.`)
	}
	return dims, nil
}

// list reads up to the brace that closes a list at the given depth.
func (p *arrayParser) list(depth int) error {
	const ragged = "Multidimensional arrays must have sub-arrays with matching dimensions."
	if depth == len(p.lens) {
		if depth == MaxArrayDims {
			return tooManyDims()
		}
		if len(p.elems) > 0 {
			return p.malformed(ragged)
		}
		p.lens = append(p.lens, 0)
	}
	count := 0
	for ; !p.accept('}'); count++ {
		if count > 0 && !p.accept(',') {
			return p.unexpected()
		}
		var err error
		switch {
		case p.accept('{'):
			err = p.list(depth + 1)
		case depth != len(p.lens)-1:
			err = p.malformed(ragged)
		default:
			err = p.element()
		}
		if err != nil {
			return err
		}
	}
	if p.lens[depth] != 0 && p.lens[depth] != count || count == 0 && len(p.elems) > 0 {
		return p.malformed(ragged)
	}
	p.lens[depth] = count
	return nil
}

func (p *arrayParser) unexpected() error {
	if p.rest == "" {
		return p.malformed("Unexpected end of input.")
	}
	return p.malformed(fmt.Sprintf(`Unexpected "%c" character.`, []rune(p.rest[:CharOffset(p.rest, 1)])[0]))
}

func (p *arrayParser) element() error {
	quoted := p.accept('"')
	ends := `,{}"`
	if quoted {
		ends = `"`
	}
	var text []byte
	literal := 0 // the length of text up to the last escaped byte
	for p.rest != "" && strings.IndexByte(ends, p.rest[0]) < 0 {
		if p.rest[0] == '\\' && len(p.rest) > 1 {
			p.rest = p.rest[1:]
			literal = len(text) + 1
		}
		text = append(text, p.rest[0])
		p.rest = p.rest[1:]
	}
	for !quoted && len(text) > literal && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	if quoted && !p.accept('"') || !quoted && len(text) == 0 {
		return p.unexpected()
	}
	var v Value
	var err error
	if s := string(text); quoted || literal > 0 || !strings.EqualFold(s, "null") {
		v, err = p.elem.Parse(p.env, s)
	} else {
		v, err = p.elem.Constrain(p.env, Null)
	}
	if err != nil {
		return err
	}
	p.elems = append(p.elems, v)
	return cmp.Or(CheckArraySize(len(p.elems)), p.tally.Add(p.env, v))
}

func appendArray(t *Type, env Env, dst []byte, v Value) []byte {
	a := v.Array()
	if len(a.Elems) == 0 {
		return append(dst, "{}"...)
	}
	if slices.ContainsFunc(a.Dims, func(d Dim) bool { return d.Lower != 1 }) {
		dst = append(a.AppendDims(dst), '=')
	}
	return appendSubarray(t.Elem, env, dst, a.Dims, a.Elems)
}

// AppendDims appends the bounds of a, as in [1:2][1:3].
func (a *Array) AppendDims(dst []byte) []byte {
	for _, dim := range a.Dims {
		dst = fmt.Appendf(dst, "[%d:%d]", dim.Lower, dim.Upper())
	}
	return dst
}

func appendSubarray(elem *Type, env Env, dst []byte, dims []Dim, elems []Value) []byte {
	separator := byte('{')
	for part := range slices.Chunk(elems, len(elems)/dims[0].Len) {
		dst = append(dst, separator)
		separator = ','
		switch {
		case len(dims) > 1:
			dst = appendSubarray(elem, env, dst, dims[1:], part)
		case part[0].IsNull():
			dst = append(dst, "NULL"...)
		default:
			s := elem.Text(env, part[0])
			if s == "" || strings.ContainsAny(s, `{},"\`+whitespace) || strings.EqualFold(s, "null") {
				s = `"` + arrayEscaper.Replace(s) + `"`
			}
			dst = Bounded(env, append(dst, s...))
		}
	}
	return append(dst, '}')
}

var arrayEscaper = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

func parseVector(t *Type, env Env, s string) (Value, error) {
	var elems []Value
	var tally Tally
	for field := range strings.FieldsSeq(s) {
		v, err := t.Elem.Parse(env, field)
		if err != nil {
			return Null, err
		}
		elems = append(elems, v)
		if err := tally.Add(env, v); err != nil {
			return Null, err
		}
	}
	return NewListFrom(0, elems), nil
}

func appendVector(t *Type, env Env, dst []byte, v Value) []byte {
	for i, elem := range v.Array().Elems {
		if i > 0 {
			dst = append(dst, ' ')
		}
		dst = t.Elem.AppendText(env, dst, elem)
	}
	return dst
}

// binaryReader reads the words and counted values that arrays and rows are made of.
type binaryReader struct {
	rest  []byte
	short bool // whether a read ran past the end
}

func (r *binaryReader) word() int {
	if len(r.rest) < 4 {
		r.short = true
		return 0
	}
	n := int32(binary.BigEndian.Uint32(r.rest))
	r.rest = r.rest[4:]
	return int(n)
}

func (r *binaryReader) value(t *Type, env Env) (Value, error) {
	n := r.word()
	switch {
	case r.short || n < -1 || n > len(r.rest):
		return Null, t.invalidBinary()
	case n == -1:
		return t.Constrain(env, Null)
	}
	src := r.rest[:n]
	r.rest = r.rest[n:]
	return t.ParseBinary(env, src)
}

func (r *binaryReader) done() bool { return !r.short && len(r.rest) == 0 }

func parseArrayBinary(t *Type, env Env, src []byte) (Value, error) {
	r := binaryReader{rest: src}
	dims, _, elemOID := r.word(), r.word(), OID(r.word())
	if dims < 0 || dims > MaxArrayDims {
		return Null, t.invalidBinary()
	}
	if elemOID != t.Elem.OID && ByOID(elemOID) != nil && t.Elem.Schema == "" {
		return Null, sqlerr.New(sqlerr.DatatypeMismatch, "binary data has array element type %d (%s) instead of expected %d (%s)",
			elemOID, ByOID(elemOID), t.Elem.OID, t.Elem)
	}
	a := &Array{}
	count := min(dims, 1)
	for range dims {
		dim := Dim{Len: r.word(), Lower: r.word()}
		if count *= dim.Len; dim.Len < 0 || count > len(r.rest)/4 {
			return Null, t.invalidBinary()
		}
		a.Dims = append(a.Dims, dim)
	}
	if err := CheckArraySize(count); err != nil {
		return Null, err
	}
	if err := env.Reserve(count * ValueBytes); err != nil {
		return Null, err
	}
	a.Elems = make([]Value, count)
	var tally Tally
	for i := range a.Elems {
		var err error
		if a.Elems[i], err = r.value(t.Elem, env); err != nil {
			return Null, err
		}
		if err := tally.Add(env, a.Elems[i]); err != nil {
			return Null, err
		}
	}
	if !r.done() {
		return Null, t.invalidBinary()
	}
	if count == 0 {
		a.Dims = nil
	}
	return NewArray(a), nil
}

func appendArrayBinary(t *Type, env Env, dst []byte, v Value) []byte {
	a := v.Array()
	hasNull := NewBool(slices.ContainsFunc(a.Elems, Value.IsNull))
	dst = appendWords(dst, len(a.Dims), int(hasNull.bits), int(t.Elem.OID))
	for _, dim := range a.Dims {
		dst = appendWords(dst, dim.Len, dim.Lower)
	}
	for _, elem := range a.Elems {
		dst = Bounded(env, t.Elem.AppendCounted(env, dst, elem, true))
	}
	return dst
}

func appendWords(dst []byte, words ...int) []byte {
	for _, word := range words {
		dst = binary.BigEndian.AppendUint32(dst, uint32(word))
	}
	return dst
}

// AppendCounted appends v as the protocol frames a value: a 32-bit length,
// which is -1 for NULL, and then its binary or text form.
func (t *Type) AppendCounted(env Env, dst []byte, v Value, inBinary bool) []byte {
	dst = append(dst, 0xFF, 0xFF, 0xFF, 0xFF)
	start := len(dst)
	switch {
	case v.IsNull():
		return dst
	case inBinary:
		dst = t.AppendBinary(env, dst, v)
	default:
		dst = t.AppendText(env, dst, v)
	}
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}
