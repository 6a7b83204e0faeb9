package builtin

import (
	"fmt"
	"math"
	"strconv"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

const (
	integerTypes = "int2 int4 int8"
	regTypes     = "regclass regtype regproc regprocedure regnamespace regrole"
)

// integer is the arithmetic of one width. All widths compute in 64 bits.
type integer struct {
	typ    *types.Type
	unused uint // the high bits that only repeat the sign
}

var (
	int2 = integer{types.Int2, 48}
	int4 = integer{types.Int4, 32}
	int8 = integer{types.Int8, 0}
)

func init() {
	widths := []integer{int2, int4, int8}
	for i, w := range widths {
		name := w.typ.Name
		for j, other := range widths {
			result := widths[max(i, j)]
			operands := fmt.Sprintf("(%s, %s) %s", name, other.typ.Name, result.typ.Name)
			Define("+"+operands, result.add)
			Define("-"+operands, result.subtract)
			Define("*"+operands, result.multiply)
			Define("/"+operands, result.divide)
			if j > i {
				defineCast(name, other.typ.Name, Implicit, nil)
			} else if j < i {
				defineCast(name, other.typ.Name, Assignment, unaryErr(other.fit))
			}
		}
		defineEach(name, "mod|%(T, T) T", modulo)
		defineEach(name, "+(T) T", identity)
		defineEach(name, "-(T) T", w.negate)
		defineEach(name, "abs|@(T) T", w.abs)
		defineEach(name, "&(T, T) T", bitAnd)
		defineEach(name, "|(T, T) T", bitOr)
		defineEach(name, "#(T, T) T", bitXor)
		defineEach(name, "~(T) T", unary(func(n int64) int64 { return ^n }))
		shiftMask := int64(max(63-w.unused, 31))
		defineEach(name, "<<(T, int4) T", binary(func(n, by int64) int64 { return w.wrap(n << (by & shiftMask)) }))
		defineEach(name, ">>(T, int4) T", binary(func(n, by int64) int64 { return n >> (by & shiftMask) }))
	}
	for _, w := range widths[1:] {
		defineEach(w.typ.Name, "gcd(T, T) T", w.gcd)
		defineEach(w.typ.Name, "lcm(T, T) T", w.lcm)
		for name, base := range map[string]int{"to_bin": 2, "to_oct": 8, "to_hex": 16} {
			defineEach(w.typ.Name, name+"(T) text", unary(func(n int64) string {
				return strconv.FormatUint(uint64(n)<<w.unused>>w.unused, base)
			}))
		}
	}

	defineCast("bool", "int4", Explicit, nil)
	defineCast("int4", "bool", Explicit, unary(func(n int64) bool { return n != 0 }))
	defineCast("int2 int4", "oid "+regTypes, Implicit, unary(func(n int64) int64 { return int64(uint32(n)) }))
	defineCast("int8", "oid "+regTypes, Implicit, unaryErr(func(n int64) (int64, error) {
		if n < 0 || n > math.MaxUint32 {
			return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "OID out of range")
		}
		return n, nil
	}))
	defineCast("oid "+regTypes, "int4", Assignment, unary(int4.wrap))
	defineCast("oid "+regTypes, "int8", Assignment, nil)
	defineCast("oid", regTypes, Implicit, nil)
	defineCast(regTypes, "oid", Implicit, nil)
	defineCast("regproc", "regprocedure", Implicit, nil)
	defineCast("regprocedure", "regproc", Implicit, nil)
	defineCast("text varchar", "regclass", Implicit, func(env Env, v Value) (Value, error) {
		return types.RegClass.Parse(env, v.Text())
	})
}

var (
	bitAnd = binary(func(a, b int64) int64 { return a & b })
	bitOr  = binary(func(a, b int64) int64 { return a | b })
	bitXor = binary(func(a, b int64) int64 { return a ^ b })
)

// wrap drops the bits of n that the width has no room for.
func (w integer) wrap(n int64) int64 { return n << (w.unused & 63) >> (w.unused & 63) }

// result returns n if it is exact, as far as 64 bits go, and fits the width.
func (w integer) result(n int64, exact bool) (Value, error) {
	if !exact || w.wrap(n) != n {
		return types.Null, w.outOfRange()
	}
	return types.NewInt(n), nil
}

func (w integer) fit(n int64) (Value, error) { return w.result(n, true) }

func (w integer) outOfRange() error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "%s out of range", w.typ)
}

func (w integer) add(a, b Value) (Value, error) {
	sum := a.Int() + b.Int()
	return w.result(sum, (sum > a.Int()) == (b.Int() > 0))
}

func (w integer) subtract(a, b Value) (Value, error) {
	difference := a.Int() - b.Int()
	return w.result(difference, (difference < a.Int()) == (b.Int() > 0))
}

func (w integer) multiply(a, b Value) (Value, error) {
	x := a.Int()
	y := b.Int()
	product := x * y
	small := int4.wrap(x) == x && int4.wrap(y) == y
	return w.result(product, small || x == 0 || product/x == y && (x != -1 || y != math.MinInt64))
}

func (w integer) divide(a, b Value) (Value, error) {
	switch b.Int() {
	case 0:
		return types.Null, numeric.DivisionByZero()
	case -1:
		return w.negate(a)
	}
	return types.NewInt(a.Int() / b.Int()), nil
}

func modulo(a, b Value) (Value, error) {
	if b.Int() == 0 {
		return types.Null, numeric.DivisionByZero()
	}
	return types.NewInt(a.Int() % b.Int()), nil
}

func (w integer) negate(a Value) (Value, error) { return w.subtract(types.NewInt(0), a) }

func (w integer) abs(a Value) (Value, error) {
	if a.Int() < 0 {
		return w.negate(a)
	}
	return a, nil
}

func (w integer) gcd(a, b Value) (Value, error) {
	x := a.Int()
	y := b.Int()
	for y != 0 {
		x, y = y, x%y
	}
	return w.abs(types.NewInt(x))
}

func (w integer) lcm(a, b Value) (Value, error) {
	divisor, err := w.gcd(a, b)
	if err != nil || divisor.Int() == 0 {
		return divisor, err
	}
	multiple, err := w.multiply(types.NewInt(a.Int()/divisor.Int()), b)
	if err != nil {
		return types.Null, err
	}
	return w.abs(multiple)
}
