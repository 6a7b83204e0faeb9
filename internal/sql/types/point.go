package types

import (
	"encoding/binary"
	"math"
	"strings"
)

// Point holds the binary form of its two coordinates.
var Point = declare(600, 1017, "point", "", 'G', KindText, 16, &pointCodec).withoutOrder()

var pointCodec codec

func init() { pointCodec = codec{parsePoint, appendPoint, parseRaw, appendRaw} }

// NewPoint returns a point, given as x + yi.
func NewPoint(p complex128) Value {
	return NewBytes(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, math.Float64bits(real(p))), math.Float64bits(imag(p))))
}

// Point returns a point as x + yi.
func (v Value) Point() complex128 {
	b := []byte(v.Text())
	return complex(math.Float64frombits(binary.BigEndian.Uint64(b)), math.Float64frombits(binary.BigEndian.Uint64(b[8:])))
}

func parsePoint(t *Type, env Env, input string) (Value, error) {
	s, opened := strings.CutPrefix(trimSpace(input), "(")
	s, closed := strings.CutSuffix(s, ")")
	first, second, _ := strings.Cut(s, ",")
	x, xErr := Float8.Parse(env, first)
	y, yErr := Float8.Parse(env, second)
	if opened != closed || xErr != nil || yErr != nil {
		return Null, t.invalidText(input)
	}
	return NewPoint(complex(x.Float(), y.Float())), nil
}

func appendPoint(_ *Type, env Env, dst []byte, v Value) []byte {
	dst = Float8.AppendText(env, append(dst, '('), NewFloat(real(v.Point())))
	return append(Float8.AppendText(env, append(dst, ','), NewFloat(imag(v.Point()))), ')')
}
