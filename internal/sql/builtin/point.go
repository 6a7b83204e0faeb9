package builtin

import (
	"math"
	"math/cmplx"

	"github.com/quoratedb/quorate/internal/sql/types"
)

func init() {
	// Coordinates that differ by no more than this count as equal.
	const epsilon = 1e-6
	same := binary(func(a, b complex128) bool { return a == b || max(math.Abs(real(a-b)), math.Abs(imag(a-b))) <= epsilon })
	Define("point(float8, float8) point", binary(func(x, y float64) complex128 { return complex(x, y) }))
	Define("<->(point, point) float8", binary(func(a, b complex128) float64 { return cmplx.Abs(a - b) }))
	Define("+(point, point) point", binary(func(a, b complex128) complex128 { return a + b }))
	Define("-(point, point) point", binary(func(a, b complex128) complex128 { return a - b }))
	Define("~=(point, point) bool", same, commutator("~="))
	Define("<>(point, point) bool", negated(same), commutator("<>"), negator("~="))
}

// Coordinate is the subscript of a point, which counts from zero.
var Coordinate = &Call{Result: types.Float8, Func: &Function{Name: "coordinate", Strict: true, Binary: binary(func(p complex128, i int) Value {
	return optional(types.NewFloat([...]float64{real(p), imag(p)}[i&1]), i == 0 || i == 1)
})}}
