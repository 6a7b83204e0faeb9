// Package fulltext is text search: documents reduced to lexemes (tsvector),
// conditions on them (tsquery), and the configurations that make both from text.
//
// SQL values of both types hold their canonical text, which is what String
// returns and the Parse functions read.
package fulltext

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

const (
	maxPosition  = 1<<14 - 1
	maxPositions = 256 // of one lexeme
	// maxVectorBytes bounds the lexemes and positions of a new vector, as in PostgreSQL. So a pass over one needs no poll.
	maxVectorBytes = 1<<20 - 1
)

// Weight ranks an occurrence, from 0 for D to 3 for A.
type Weight uint8

// ParseWeight reads one of the letters A to D.
func ParseWeight(letter byte) (Weight, bool) {
	i := strings.IndexByte("dcba", letter|0x20)
	return Weight(i), i >= 0
}

func (w Weight) letter() byte { return "DCBA"[w] }

// Position is a place in a document, counted in words from 1.
type Position struct {
	At     int
	Weight Weight
}

// Vector gives the positions of each lexeme of a document, in order. A lexeme
// may have none.
type Vector map[string][]Position

// Add adds an occurrence. Of two in one place, the weightier stays.
func (v Vector) Add(lexeme string, p Position) {
	p.At = min(p.At, maxPosition)
	all := v[lexeme]
	switch i, found := slices.BinarySearchFunc(all, p, func(a, b Position) int { return a.At - b.At }); {
	case found:
		all[i].Weight = max(all[i].Weight, p.Weight)
	case len(all) < maxPositions:
		v[lexeme] = slices.Insert(all, i, p)
	}
}

// Append adds another document after this one.
func (v Vector) Append(other Vector) {
	last := 0
	for _, positions := range v {
		if len(positions) > 0 {
			last = max(last, positions[len(positions)-1].At)
		}
	}
	for lexeme, positions := range other {
		v[lexeme] = slices.Clip(v[lexeme])
		for _, p := range positions {
			v.Add(lexeme, Position{p.At + last, p.Weight})
		}
	}
}

// Canonical returns the text that a SQL value holds, unless the vector is too large for one.
func (v Vector) Canonical() (string, error) {
	size := 0
	for lexeme, positions := range v {
		size += len(lexeme) + 2*len(positions)
		if size > maxVectorBytes {
			return "", sqlerr.New(sqlerr.ProgramLimitExceeded, "string is too long for tsvector (max %d bytes)", maxVectorBytes)
		}
	}
	return v.String(), nil
}

// Lexemes returns the lexemes in order.
func (v Vector) Lexemes() []string { return slices.Sorted(maps.Keys(v)) }

var quoter = strings.NewReplacer(`'`, `''`, `\`, `\\`)

func quote(lexeme string) string { return "'" + quoter.Replace(lexeme) + "'" }

func (v Vector) String() string {
	var text []byte
	for _, lexeme := range v.Lexemes() {
		text = append(append(text, ' '), quote(lexeme)...)
		for i, p := range v[lexeme] {
			text = strconv.AppendInt(append(text, ":,"[min(i, 1)]), int64(p.At), 10)
			if p.Weight > 0 {
				text = append(text, p.Weight.letter())
			}
		}
	}
	return strings.TrimPrefix(string(text), " ")
}

// reader is what is left of a text that is being parsed.
type reader struct{ rest string }

func (r *reader) skipSpace() { r.rest = strings.TrimLeftFunc(r.rest, unicode.IsSpace) }

func (r *reader) accept(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

// lexeme reads a lexeme in quotes, or up to a space or one of the stops.
func (r *reader) lexeme(stops string) (lexeme string, ok bool) {
	var text []byte
	quoted := r.accept("'")
	for r.rest != "" && (quoted || !strings.ContainsRune(stops+" \t\n\r", rune(r.rest[0]))) {
		switch {
		case quoted && r.accept("''"):
			text = append(text, '\'')
		case quoted && r.accept("'"):
			return string(text), len(text) > 0
		case r.accept(`\`) && r.rest == "":
			return "", false
		default:
			text = append(text, r.rest[0])
			r.rest = r.rest[1:]
		}
	}
	return string(text), !quoted && len(text) > 0
}

func (r *reader) number() (int, bool) {
	rest := strings.TrimLeft(r.rest, "0123456789")
	n, err := strconv.Atoi(r.rest[:len(r.rest)-len(rest)])
	r.rest = rest
	return n, err == nil
}

func (r *reader) weight() (Weight, bool) {
	if r.rest == "" {
		return 0, false
	}
	w, ok := ParseWeight(r.rest[0])
	if !ok {
		return 0, false
	}
	r.rest = r.rest[1:]
	return w, true
}

// ParseVector reads the text form of a tsvector.
func ParseVector(task *cpu.Task, text string) (Vector, error) {
	v := make(Vector)
	r := reader{text}
	for r.skipSpace(); r.rest != ""; r.skipSpace() {
		task.Poll()
		lexeme, ok := r.lexeme(":")
		v[lexeme] = slices.Clip(v[lexeme])
		for more := ok && r.accept(":"); more; more = ok && r.accept(",") {
			task.Poll()
			var p Position
			p.At, ok = r.number()
			p.Weight, _ = r.weight()
			ok = ok && p.At > 0
			v.Add(lexeme, p)
		}
		if !ok {
			return nil, sqlerr.New(sqlerr.SyntaxError, `syntax error in tsvector: "%s"`, text)
		}
	}
	return v, nil
}

// AppendBinary appends PostgreSQL's binary form.
func (v Vector) AppendBinary(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(v)))
	for _, lexeme := range v.Lexemes() {
		dst = binary.BigEndian.AppendUint16(append(append(dst, lexeme...), 0), uint16(len(v[lexeme])))
		for _, p := range v[lexeme] {
			dst = binary.BigEndian.AppendUint16(dst, uint16(p.Weight)<<14|uint16(p.At))
		}
	}
	return dst
}

// ParseBinaryVector is the inverse of AppendBinary.
func ParseBinaryVector(task *cpu.Task, src []byte) (v Vector, ok bool) {
	if len(src) < 4 {
		return nil, false
	}
	v, count := make(Vector), binary.BigEndian.Uint32(src)
	for src = src[4:]; count > 0; count-- {
		task.Poll()
		lexeme, rest, _ := bytes.Cut(src, []byte{0})
		if len(lexeme) == 0 || !utf8.Valid(lexeme) || len(rest) < 2 || len(rest) < 2+2*int(binary.BigEndian.Uint16(rest)) {
			return nil, false
		}
		end := 2 + 2*int(binary.BigEndian.Uint16(rest))
		v[string(lexeme)] = nil
		src = rest[end:]
		for pair := range slices.Chunk(rest[2:end], 2) {
			p := binary.BigEndian.Uint16(pair)
			v.Add(string(lexeme), Position{max(int(p&maxPosition), 1), Weight(p >> 14)})
		}
	}
	return v, len(src) == 0
}
