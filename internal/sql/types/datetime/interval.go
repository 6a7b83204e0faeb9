package datetime

import (
	"cmp"
	"math"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// Interval is a span in three measures that do not convert exactly: months
// differ in their days, and days in their hours.
type Interval struct {
	Months int32
	Days   int32
	Micros int64
}

// The infinite intervals.
var (
	IntervalInfinity    = Interval{math.MaxInt32, math.MaxInt32, math.MaxInt64}
	IntervalNegInfinity = Interval{math.MinInt32, math.MinInt32, math.MinInt64}
)

// NewInterval returns a finite interval, or an error if a part is too large.
func NewInterval(months, days, micros int64) (Interval, error) {
	i := Interval{int32(months), int32(days), micros}
	if int64(i.Months) != months || int64(i.Days) != days || !i.IsFinite() {
		return Interval{}, intervalOutOfRange()
	}
	return i, nil
}

// IsFinite reports whether i is not an infinity.
func (i Interval) IsFinite() bool { return i != IntervalInfinity && i != IntervalNegInfinity }

// Span returns the length by which intervals are compared: whole days, at 30
// to the month, and the microseconds beyond them.
func (i Interval) Span() (days, micros int64) {
	days, micros = floorDiv(i.Micros, MicrosPerDay)
	return days + int64(i.Days) + int64(i.Months)*DaysPerMonth, micros
}

// Compare orders intervals by their Span.
func (i Interval) Compare(j Interval) int {
	iDays, iMicros := i.Span()
	jDays, jMicros := j.Span()
	return cmp.Or(cmp.Compare(iDays, jDays), cmp.Compare(iMicros, jMicros))
}

// Neg returns -i.
func (i Interval) Neg() (Interval, error) {
	switch {
	case i == IntervalInfinity:
		return IntervalNegInfinity, nil
	case i == IntervalNegInfinity:
		return IntervalInfinity, nil
	case i.Micros == math.MinInt64:
		return Interval{}, intervalOutOfRange()
	}
	return NewInterval(-int64(i.Months), -int64(i.Days), -i.Micros)
}

// Add returns i + j.
func (i Interval) Add(j Interval) (Interval, error) {
	micros := i.Micros + j.Micros
	switch {
	case !i.IsFinite() && (j.IsFinite() || i == j):
		return i, nil
	case !j.IsFinite() && i.IsFinite():
		return j, nil
	case !i.IsFinite() || (micros > i.Micros) != (j.Micros > 0):
		return Interval{}, intervalOutOfRange()
	}
	return NewInterval(int64(i.Months)+int64(j.Months), int64(i.Days)+int64(j.Days), micros)
}

// Scale multiplies or divides i by passing each part through f. Fractions of a
// month become days, and fractions of a day become time.
func (i Interval) Scale(f func(float64) float64) (Interval, error) {
	if factor := f(1); !i.IsFinite() || math.IsInf(factor, 0) {
		switch sign := f(float64(i.Compare(Interval{}))); {
		case sign > 0:
			return IntervalInfinity, nil
		case sign < 0:
			return IntervalNegInfinity, nil
		}
		return Interval{}, intervalOutOfRange()
	}
	toMicro := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, monthFraction := math.Modf(f(float64(i.Months)))
	days, dayFraction := math.Modf(f(float64(i.Days)))
	moreDays, moreFraction := math.Modf(toMicro(monthFraction * DaysPerMonth))
	seconds := toMicro((dayFraction + moreFraction) * secondsPerDay)
	carry := math.Trunc(seconds / secondsPerDay)
	micros := math.RoundToEven(f(float64(i.Micros)) + (seconds-carry*secondsPerDay)*MicrosPerSecond)
	if !(math.Abs(months)+math.Abs(days)+math.Abs(micros) < math.MaxInt64) {
		return Interval{}, intervalOutOfRange()
	}
	return NewInterval(int64(months), int64(days+moreDays+carry), int64(micros))
}

// Truncate drops everything smaller than the unit, which must not be Week.
func (i Interval) Truncate(unit Unit) (Interval, error) {
	switch length := units[unit].length; {
	case !i.IsFinite():
		return i, nil
	case unit == Week:
		return i, sqlerr.New(sqlerr.FeatureNotSupported, `unit "week" not supported for type interval`)
	case length.Months != 0:
		return Interval{Months: i.Months - i.Months%length.Months}, nil
	case length.Days != 0:
		i.Micros = 0
	default:
		i.Micros -= i.Micros % length.Micros
	}
	return i, nil
}

// Justify carries whole days out of the time, whole months out of the days, or
// both, and gives the parts concerned one sign.
func (i Interval) Justify(hours, days bool) (Interval, error) {
	if !i.IsFinite() {
		return i, nil
	}
	m := int64(i.Months)
	d := int64(i.Days)
	t := i.Micros
	if hours {
		d, t = carry(d, t, MicrosPerDay)
	}
	if days {
		m, d = carry(m, d, DaysPerMonth)
	}
	if hours && days {
		d, t = carry(m*DaysPerMonth+d, t, MicrosPerDay)
		m, d = carry(0, d, DaysPerMonth)
	}
	return NewInterval(m, d, t)
}

// carry moves multiples of per from low to high, and makes their signs agree.
func carry(high, low, per int64) (int64, int64) {
	high, low = high+low/per, low%per
	switch {
	case high > 0 && low < 0:
		return high - 1, low + per
	case high < 0 && low > 0:
		return high + 1, low - per
	}
	return high, low
}

func intervalOutOfRange() error {
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
}
