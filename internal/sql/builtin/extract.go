package builtin

import (
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

// otherFields are what EXTRACT takes besides units of time.
var otherFields = []string{"epoch", "dow", "isodow", "doy", "isoyear", "julian", "timezone", "timezone_hour", "timezone_minute"}

// field is the first argument of EXTRACT or date_trunc.
type field struct {
	name string
	unit datetime.Unit // 0 for one of otherFields
	of   *types.Type
}

func init() {
	for typeName := range strings.FieldsSeq("date time timetz timestamp timestamptz interval") {
		volatility := Immutable
		if typeName == "timestamptz" {
			volatility = Stable
		}
		defineEach(typeName, "extract(text, T) numeric", extract, volatility)
		if typeName == "date" {
			continue // date_part takes a date as a timestamp
		}
		defineEach(typeName, "date_part(text, T) float8", datePart, volatility)
		if typeName != "time" && typeName != "timetz" {
			defineEach(typeName, "date_trunc(text, T) T", dateTrunc, volatility)
		}
	}
	Define("date_part(text, date) float8", func(env Env, _ *Call, args []Value) (Value, error) {
		t, err := types.IntResult(midnight(args[1].Date()))
		if err != nil {
			return types.Null, err
		}
		return datePart(env, &Call{Args: []*types.Type{types.Text, types.Timestamp}}, []Value{args[0], t})
	})
	Define("date_trunc(text, timestamptz, text) timestamptz", dateTrunc)
}

func fieldNamed(name string, of *types.Type) (field, error) {
	f := field{name: strings.ToLower(name), of: of}
	if f.unit = datetime.UnitNamed(f.name); f.unit == 0 && !slices.Contains(otherFields, f.name) {
		return f, f.unrecognized()
	}
	return f, nil
}

func (f field) unrecognized() error {
	return invalidParameter(`unit "%s" not recognized for type %s`, f.name, f.of)
}

func (f field) unsupported() (Value, error) {
	return types.Null, sqlerr.New(sqlerr.FeatureNotSupported, `unit "%s" not supported for type %s`, f.name, f.of)
}

func wholeNumber[T ~int | ~int32 | ~int64](n T) (Value, error) {
	return types.NewNumeric(numeric.FromInt(int64(n))), nil
}

func datePart(env Env, c *Call, args []Value) (Value, error) {
	v, err := extract(env, c, args)
	if err != nil || v.IsNull() {
		return v, err
	}
	return numericToFloat(v.Numeric())
}

func extract(env Env, c *Call, args []Value) (Value, error) {
	f, err := fieldNamed(args[0].Text(), c.Args[1])
	switch v := args[1]; {
	case err != nil:
		return types.Null, err
	case f.of.Is(types.Date):
		return f.ofDate(v.Date())
	case f.of.Is(types.Time):
		return f.ofClock(v.Int(), 0)
	case f.of.Is(types.TimeTZ):
		return f.ofClock(datetime.TimeTZ(v.Int()).Split())
	case f.of.Is(types.Interval):
		return f.ofInterval(v.Interval())
	}
	return f.ofTimestamp(args[1].Timestamp(), zoneOf(env, f.of))
}

// ofInfinity is infinite for a field that only grows, and NULL for one that cycles.
func (f field) ofInfinity(negative, grows bool) (Value, error) {
	d := numeric.Infinity
	if negative {
		d = d.Neg()
	}
	grows = grows || f.unit >= datetime.Year || f.name == "epoch" || f.name == "julian" || f.name == "isoyear"
	return optional(types.NewNumeric(d), grows), nil
}

func (f field) ofClock(clock int64, offset int) (Value, error) {
	seconds := clock % datetime.MicrosPerMinute
	switch f.unit {
	case datetime.Microsecond:
		return wholeNumber(seconds)
	case datetime.Millisecond:
		return types.NewNumeric(numeric.New(seconds, 3)), nil
	case datetime.Second:
		return types.NewNumeric(numeric.New(seconds, 6)), nil
	case datetime.Minute:
		return wholeNumber(clock % datetime.MicrosPerHour / datetime.MicrosPerMinute)
	case datetime.Hour:
		return wholeNumber(clock / datetime.MicrosPerHour)
	}
	switch zoned := f.of.Is(types.TimeTZ) || f.of.Is(types.TimestampTZ); {
	case f.name == "epoch":
		return types.NewNumeric(numeric.New(clock-int64(offset)*datetime.MicrosPerSecond, 6)), nil
	case zoned && f.name == "timezone":
		return wholeNumber(offset)
	case zoned && f.name == "timezone_hour":
		return wholeNumber(offset / 3600)
	case zoned && f.name == "timezone_minute":
		return wholeNumber(offset / 60 % 60)
	}
	return f.unsupported()
}

func (f field) isOfClock() bool {
	return f.unit != 0 && f.unit < datetime.Day || strings.HasPrefix(f.name, "timezone")
}

func (f field) ofDate(d date) (Value, error) {
	if f.isOfClock() {
		return f.unsupported()
	} else if !d.IsFinite() {
		return f.ofInfinity(d < 0, false)
	}
	day := d.Calendar()
	isoYear, isoWeek := day.ISOWeek()
	switch f.unit {
	case datetime.Day:
		return wholeNumber(day.Day())
	case datetime.Week:
		return wholeNumber(isoWeek)
	case datetime.Month:
		return wholeNumber(day.Month())
	case datetime.Quarter:
		return wholeNumber((day.Month() + 2) / 3)
	case datetime.Year:
		return wholeNumber(era(day.Year(), 1))
	case datetime.Decade:
		return wholeNumber((day.Year()+10_000)/10 - 1000)
	case datetime.Century:
		return wholeNumber(era(day.Year(), 100))
	case datetime.Millennium:
		return wholeNumber(era(day.Year(), 1000))
	}
	switch f.name {
	case "dow":
		return wholeNumber(day.Weekday())
	case "isodow":
		return wholeNumber(isoWeekday(day))
	case "doy":
		return wholeNumber(day.YearDay())
	case "isoyear":
		return wholeNumber(era(isoYear, 1))
	case "julian":
		return wholeNumber(d.Julian())
	}
	return wholeNumber(day.Unix())
}

// era numbers spans of so many years from 1 AD upwards and from 1 BC downwards.
func era(year, span int) int {
	if year > 0 {
		return (year + span - 1) / span
	}
	return year/span - 1
}

func isoWeekday(day time.Time) int { return (int(day.Weekday())+6)%7 + 1 }

func (f field) ofTimestamp(t timestamp, loc *time.Location) (Value, error) {
	d, clock := t.Local(loc).Split()
	switch _, offset := t.Zone(loc); {
	case !t.IsFinite():
		return f.ofInfinity(t < 0, false)
	case f.name == "epoch":
		return addNumerics(types.NewNumeric(numeric.New(int64(t), 6)), types.NewNumeric(numeric.New(-int64(datetime.UnixEpoch), 6)))
	case f.name == "julian":
		var c calculation
		fraction := c.do(numeric.Div, numeric.FromInt(clock), numeric.FromInt(datetime.MicrosPerDay))
		return types.NewNumeric(c.do(numeric.Add, numeric.FromInt(d.Julian()), fraction)), c.err
	case f.isOfClock():
		return f.ofClock(clock, offset)
	}
	return f.ofDate(d)
}

func (f field) ofInterval(i interval) (Value, error) {
	const secondsPerDay, secondsPerYear = 86400, 86400 * 36525 / 100
	switch {
	case f.unit == 0 && f.name != "epoch":
		return f.unsupported()
	case !i.IsFinite():
		return f.ofInfinity(i.Micros < 0, f.unit == datetime.Hour || f.unit == datetime.Day)
	case f.name == "epoch":
		seconds := int64(i.Months/12)*secondsPerYear + (int64(i.Months%12)*datetime.DaysPerMonth+int64(i.Days))*secondsPerDay
		micros := new(big.Int).Mul(big.NewInt(seconds), big.NewInt(datetime.MicrosPerSecond))
		return types.NewNumeric(numeric.FromBig(micros.Add(micros, big.NewInt(i.Micros)), 6)), nil
	}
	switch f.unit {
	case datetime.Day:
		return wholeNumber(i.Days)
	case datetime.Week:
		return wholeNumber(i.Days / 7)
	case datetime.Month:
		return wholeNumber(i.Months % 12)
	case datetime.Quarter:
		return wholeNumber(i.Months%12/3 + (i.Months>>31 | 1))
	case datetime.Year, datetime.Decade, datetime.Century, datetime.Millennium:
		return wholeNumber(i.Months / [...]int32{12, 120, 1200, 12000}[f.unit-datetime.Year])
	}
	return f.ofClock(i.Micros, 0)
}

func dateTrunc(env Env, c *Call, args []Value) (Value, error) {
	f, err := fieldNamed(args[0].Text(), c.Args[1])
	if err != nil || f.unit == 0 {
		return types.Null, f.unrecognized()
	}
	if f.of.Is(types.Interval) {
		i, err := args[1].Interval().Truncate(f.unit)
		return types.NewInterval(i), err
	}
	loc := zoneOf(env, f.of)
	if len(args) > 2 {
		zone, err := zoneArgument(env, args[2:])
		if err != nil {
			return types.Null, err
		}
		loc = zone.At(args[1].Timestamp())
	}
	t := args[1].Timestamp()
	start, err := t.Local(loc).Truncate(f.unit)
	if f.unit < datetime.Day { // the hour that comes twice keeps its offset
		return types.IntResult(t-(t.Local(loc)-start), err)
	}
	return types.IntResult(start.Instant(loc), err)
}
