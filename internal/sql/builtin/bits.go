package builtin

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func init() {
	defineCast("bit", "varbit", Implicit, nil)
	defineCast("varbit", "bit", Implicit, nil)
	defineCast("int4 int8", "bit", Explicit, nil) // by intToBits, once the length is known
	for _, w := range []integer{int4, int8} {
		defineCast("bit", w.typ.Name, Explicit, unaryErr(func(s string) (Value, error) {
			n, _ := strconv.ParseUint("0"+s, 2, 64)
			return w.result(w.wrap(int64(n)), len(s) <= 64-int(w.unused))
		}))
	}

	and := bitwise("AND", func(a, b byte) byte { return a & b })
	or := bitwise("OR", func(a, b byte) byte { return a | b })
	xor := bitwise("XOR", func(a, b byte) byte { return a ^ b | '0' })
	Define("&(bit, bit) bit", and)
	Define("|(bit, bit) bit", or)
	Define("#(bit, bit) bit", xor)
	Define("bit_and(bit) bit", folding(and))
	Define("bit_or(bit) bit", folding(or))
	Define("bit_xor(bit) bit", folding(xor))
	Define("~(bit) bit", unary(strings.NewReplacer("0", "1", "1", "0").Replace))
	Define("<<(bit, int4) bit", binary(shiftBits))
	Define(">>(bit, int4) bit", binary(func(s string, by int) string { return shiftBits(s, -by) }))
	Define("length|bit_length(bit) int4", unary(octets.length))
	Define("octet_length(bit) int4", unary(func(s string) int { return (len(s) + 7) / 8 }))
	Define("bit_count(bit) int8", unary(func(s string) int { return strings.Count(s, "1") }))
	Define("get_bit(bit, int4) int4", binaryErr(func(s string, i int) (int, error) {
		if err := checkIndex(i, len(s)); err != nil {
			return 0, err
		}
		return int(s[i] - '0'), nil
	}))
	Define("set_bit(bit, int4, int4) bit", variadic(func(args []Value) (string, error) {
		s := args[0].Text()
		i := int(args[1].Int())
		bit := args[2].Int()
		if err := checkIndex(i, len(s)); err != nil {
			return "", err
		} else if bit != 0 && bit != 1 {
			return "", invalidParameter("new bit must be 0 or 1")
		}
		return s[:i] + strconv.FormatInt(bit, 2) + s[i+1:], nil
	}))
}

func checkIndex(i, length int) error {
	if i < 0 || i >= length {
		return sqlerr.New(sqlerr.ArraySubscriptError, "index %d out of valid range, 0..%d", i, length-1)
	}
	return nil
}

// intToBits keeps as many of the low bits as the type is long.
func intToBits(to *types.Type) func(Env, Value) (Value, error) {
	length := max(int(to.Mod), 1)
	return func(_ Env, v Value) (Value, error) {
		s := fmt.Sprintf("%064b", uint64(v.Int()))
		s = strings.Repeat(s[:1], max(length-len(s), 0)) + s
		return types.NewText(s[len(s)-length:]), nil
	}
}

func bitwise(name string, op func(a, b byte) byte) binaryFunc {
	return binaryErr(func(a, b string) (string, error) {
		if len(a) != len(b) {
			return "", sqlerr.New(sqlerr.StringDataLengthMismatch, "cannot %s bit strings of different sizes", name)
		}
		out := []byte(a)
		for i := range out {
			out[i] = op(a[i], b[i])
		}
		return string(out), nil
	})
}

func shiftBits(s string, left int) string {
	n := min(max(left, -left), len(s))
	if left < 0 {
		return strings.Repeat("0", n) + s[:len(s)-n]
	}
	return s[n:] + strings.Repeat("0", n)
}
