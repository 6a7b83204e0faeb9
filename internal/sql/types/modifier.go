package types

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

// Modifiers are encoded as in PostgreSQL, because drivers decode them.
const (
	modOffset = 4 // added to the modifiers of character types and numeric

	maxCharLength       = 10 << 20
	maxNumericPrecision = 1000
	maxTimePrecision    = 6

	// An interval's modifier is a mask of fields above a 16-bit precision.
	intervalAnyPrecision = 0xFFFF
	intervalAllFields    = 0x7FFF
)

var intervalFields = []struct {
	mask int32
	unit datetime.Unit
}{
	{1 << 2, datetime.Year},
	{1 << 1, datetime.Month},
	{1 << 3, datetime.Day},
	{1 << 10, datetime.Hour},
	{1 << 11, datetime.Minute},
	{1 << 12, datetime.Second},
}

// WithMod returns t with an encoded modifier.
func (t *Type) WithMod(mod int32) *Type {
	if mod == t.Mod {
		return t
	}
	if t.IsArray() {
		return ArrayOf(t.Elem.WithMod(mod))
	}
	if mod == NoMod && t.Schema == "" {
		return ByOID(t.OID)
	}
	u := *t
	u.Mod = mod
	return &u
}

// Bare returns t without a modifier.
func (t *Type) Bare() *Type { return t.WithMod(NoMod) }

// WithModifiers returns t with the arguments that were written after its name.
func (t *Type) WithModifiers(args []int) (*Type, error) {
	invalid := func(format string, args ...any) (*Type, error) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
	}
	switch {
	case len(args) == 0:
		return t, nil
	case t.Is(Numeric):
		precision, scale := args[0], 0
		if len(args) > 1 {
			scale = args[1]
		}
		switch {
		case len(args) > 2:
			return invalid("invalid NUMERIC type modifier")
		case precision < 1 || precision > maxNumericPrecision:
			return invalid("NUMERIC precision %d must be between 1 and %d", precision, maxNumericPrecision)
		case max(scale, -scale) > maxNumericPrecision:
			return invalid("NUMERIC scale %d must be between -%d and %[2]d", scale, maxNumericPrecision)
		}
		return t.WithMod(int32(precision<<16|scale&0x7FF) + modOffset), nil
	case !t.hasLength() && !t.hasPrecision():
		return nil, sqlerr.New(sqlerr.SyntaxError, `type modifier is not allowed for type "%s"`, t.Name)
	case len(args) > 1 || t.hasPrecision() && args[0] < 0:
		return invalid("invalid type modifier")
	case t.Is(Interval):
		return t.WithIntervalFields("", args[0])
	case t.hasPrecision():
		return t.WithMod(int32(min(args[0], maxTimePrecision))), nil
	case args[0] < 1:
		return invalid("length for type %s must be at least 1", strings.TrimPrefix(t.Name, "bp"))
	case args[0] > maxCharLength:
		return invalid("length for type %s cannot exceed %d", strings.TrimPrefix(t.Name, "bp"), maxCharLength)
	case t.Category == CategoryBits:
		return t.WithMod(int32(args[0])), nil
	}
	return t.WithMod(int32(args[0] + modOffset)), nil
}

// WithIntervalFields returns the interval type t limited to fields, such as
// "day to second" or "" for all, and to a precision, or -1 for any.
func (t *Type) WithIntervalFields(fields string, precision int) (*Type, error) {
	if fields == "" && precision < 0 {
		return t, nil
	}
	mask := int32(intervalAllFields)
	if fields != "" {
		mask = 0
		first, last, _ := strings.Cut(strings.ToLower(fields), " to ")
		inside := false
		for _, f := range intervalFields {
			if inside || f.unit.String() == first {
				mask |= f.mask
				inside = last != "" && f.unit.String() != last
			}
		}
		if mask == 0 || inside {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid INTERVAL type modifier")
		}
	}
	return t.WithMod(mask<<16 | int32(min(precision, maxTimePrecision))&intervalAnyPrecision), nil
}

func (t *Type) hasLength() bool {
	return t.Is(Varchar) || t.Is(Bpchar) || t.Is(Bit) || t.Is(Varbit)
}

func (t *Type) hasPrecision() bool {
	return t.Is(Time) || t.Is(TimeTZ) || t.Is(Timestamp) || t.Is(TimestampTZ) || t.Is(Interval)
}

func (t *Type) numericMod() (precision, scale int) {
	mod := t.Mod - modOffset
	return int(mod >> 16), int(mod << 21 >> 21)
}

// intervalRange returns the largest and smallest field of an interval type.
// first is 0 if the type names no fields.
func (t *Type) intervalRange() (first, last datetime.Unit) {
	if t.Mod == NoMod || t.Mod>>16 == intervalAllFields {
		return 0, datetime.Second
	}
	for _, f := range intervalFields {
		if t.Mod>>16&f.mask != 0 {
			first = max(first, f.unit)
			last = f.unit
		}
	}
	return first, last
}

func (t *Type) modifierText() string {
	switch {
	case t.Mod == NoMod:
		return ""
	case t.Is(Numeric):
		precision, scale := t.numericMod()
		return fmt.Sprintf("(%d,%d)", precision, scale)
	case t.Category == CategoryString:
		return fmt.Sprintf("(%d)", t.Mod-modOffset)
	case !t.Is(Interval):
		return fmt.Sprintf("(%d)", t.Mod)
	}
	var text string
	if first, last := t.intervalRange(); first == last {
		text = " " + first.String()
	} else if first != 0 {
		text = " " + first.String() + " to " + last.String()
	}
	if precision := t.Mod & intervalAnyPrecision; precision != intervalAnyPrecision {
		text += fmt.Sprintf("(%d)", precision)
	}
	return text
}

// Fit makes v satisfy the modifier of t, by rounding or padding it. A string
// that is too long is cut by an explicit cast, and is otherwise an error.
func (t *Type) Fit(env Env, v Value, explicit bool) (Value, error) {
	if bytes := t.fitMemory(v); bytes >= LargeBytes {
		if err := env.Reserve(bytes); err != nil {
			return Null, err
		}
	}
	t = t.Base()
	switch {
	case t.Mod == NoMod || v.IsNull():
		return v, nil
	case t.IsArray():
		return v.Array().Map(func(elem Value) (Value, error) { return t.Elem.Fit(env, elem, explicit) })
	case t.Category == CategoryString:
		return t.fitString(v.Text(), explicit)
	case t.Category == CategoryBits:
		return t.fitBits(v.Text(), explicit)
	case t.Is(Numeric):
		return t.fitNumeric(v.Numeric())
	case t.Is(Interval):
		_, last := t.intervalRange()
		i := v.Interval()
		err := error(nil)
		if last != datetime.Second {
			i, err = i.Truncate(last)
		}
		i.Micros = datetime.RoundMicros(i.Micros, int(t.Mod&intervalAnyPrecision))
		return NewInterval(i), err
	case t.Is(TimeTZ):
		clock, offset := datetime.TimeTZ(v.bits).Split()
		return NewInt(int64(datetime.NewTimeTZ(datetime.RoundMicros(clock, int(t.Mod)), offset))), nil
	}
	return NewInt(datetime.RoundMicros(v.bits, int(t.Mod))), nil
}

func (t *Type) fitString(s string, explicit bool) (Value, error) {
	limit := int(t.Mod - modOffset)
	if len(s) <= limit && t.kind == KindText {
		return NewText(s), nil
	}
	switch length := utf8.RuneCountInString(s); {
	case length > limit:
		end := CharOffset(s, limit)
		if !explicit && strings.TrimRight(s[end:], " ") != "" {
			return Null, sqlerr.New(sqlerr.StringDataRightTruncation, "value too long for type %s", t.Format())
		}
		s = s[:end]
	case t.kind == KindPadded:
		s += strings.Repeat(" ", limit-length)
	}
	return newString(t.kind, s), nil
}

// CharOffset returns the length in bytes of the first n characters of s.
func CharOffset(s string, n int) int {
	for i := range s {
		if n <= 0 {
			return i
		}
		n--
	}
	return len(s)
}

func (t *Type) fitBits(s string, explicit bool) (Value, error) {
	limit := int(t.Mod)
	switch {
	case len(s) == limit || len(s) < limit && t.Is(Varbit):
		return NewText(s), nil
	case explicit:
		return NewText((s + strings.Repeat("0", max(limit-len(s), 0)))[:limit]), nil
	case t.Is(Varbit):
		return Null, sqlerr.New(sqlerr.StringDataRightTruncation, "bit string too long for type %s", t.Format())
	}
	return Null, sqlerr.New(sqlerr.StringDataLengthMismatch, "bit string length %d does not match type %s", len(s), t.Format())
}

func (t *Type) fitNumeric(d numeric.Decimal) (Value, error) {
	precision, scale := t.numericMod()
	d = d.Round(scale)
	if d.IsNaN() || d.IsZero() || d.IsFinite() && d.Magnitude() <= precision-scale {
		return NewNumeric(d), nil
	}
	problem := fmt.Sprintf("must round to an absolute value less than 10^%d", precision-scale)
	if !d.IsFinite() {
		problem = "cannot hold an infinite value"
	} else if precision == scale {
		problem = "must round to an absolute value less than 1"
	}
	return Null, sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow").
		WithDetail("A field with precision %d, scale %d %s.", precision, scale, problem)
}
