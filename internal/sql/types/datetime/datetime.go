// Package datetime is PostgreSQL's dates, times and intervals.
//
// Instants count from 2000-01-01, as they do on the wire, in the proleptic
// Gregorian calendar. The extreme integers stand for the infinities. A
// Timestamp does not know whether it is an instant or a wall-clock reading:
// Local and Instant convert between the two.
package datetime

import (
	"math"
	"time"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// Lengths of time in microseconds.
const (
	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	MicrosPerDay    = 24 * MicrosPerHour
)

// DaysPerMonth is the length of a month where an interval needs one.
const DaysPerMonth = 30

const (
	secondsPerDay = 86400
	// UnixEpoch is 1970-01-01.
	UnixEpoch Timestamp = -946684800 * MicrosPerSecond
)

// Date is a number of days.
type Date int64

// Timestamp is a number of microseconds.
type Timestamp int64

// The infinities, and the range of finite values.
const (
	DateInfinity    Date      = math.MaxInt32
	DateNegInfinity Date      = math.MinInt32
	Infinity        Timestamp = math.MaxInt64
	NegInfinity     Timestamp = math.MinInt64

	minDate          Date = -2451545   // 4714-11-24 BC, Julian day 0
	maxDate          Date = 2145031948 // 5874897-12-31
	maxTimestampDate Date = 106751982  // 294276-12-31
)

// DateOf returns a day of the calendar, in which year 0 is 1 BC. A month or
// day out of range carries over.
func DateOf(year, month, day int) Date {
	if year >= 1 && month >= 1 && month <= 12 {
		// Years that begin in March end with their leap day, and their months repeat their lengths in fives.
		const daysTo2000 = 730426
		y, m := uint64(year), uint64(month)
		if m < 3 {
			y--
			m += 12
		}
		return Date(365*y+y/4-y/100+y/400+(153*(m-3)+2)/5) + Date(day) - daysTo2000
	}
	unix := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix()
	return Date((unix - int64(-UnixEpoch)/MicrosPerSecond) / secondsPerDay)
}

// DaysIn returns the length of a month.
func DaysIn(year, month int) int { return int(DateOf(year, month+1, 1) - DateOf(year, month, 1)) }

// IsDate reports whether the calendar has such a day.
func IsDate(year, month, day int) bool {
	return month >= 1 && month <= 12 && day >= 1 && (day <= 28 || day <= DaysIn(year, month))
}

// IsFinite reports whether d is not an infinity.
func (d Date) IsFinite() bool { return d != DateInfinity && d != DateNegInfinity }

// Calendar returns the start of d in UTC, from which its fields can be read.
func (d Date) Calendar() time.Time {
	return time.Unix(int64(d)*secondsPerDay+int64(-UnixEpoch)/MicrosPerSecond, 0).UTC()
}

// Julian returns the Julian day number.
func (d Date) Julian() int64 { return int64(d - minDate) }

// Checked returns d, or an error if it is not a finite date in range.
func (d Date) Checked() (Date, error) {
	if d < minDate || d > maxDate {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range")
	}
	return d, nil
}

// At returns the given number of microseconds into d.
func (d Date) At(clock int64) (Timestamp, error) {
	switch {
	case d == DateInfinity:
		return Infinity, nil
	case d == DateNegInfinity:
		return NegInfinity, nil
	case d < minDate || d > maxTimestampDate:
		return 0, timestampOutOfRange()
	}
	return Timestamp(d * MicrosPerDay).AddMicros(clock)
}

// FromTime converts an instant.
func FromTime(t time.Time) Timestamp { return Timestamp(t.UnixMicro()) + UnixEpoch }

// IsFinite reports whether t is not an infinity.
func (t Timestamp) IsFinite() bool { return t != Infinity && t != NegInfinity }

// Split returns the day of t and the microseconds since its start.
func (t Timestamp) Split() (d Date, clock int64) {
	switch t {
	case Infinity:
		return DateInfinity, 0
	case NegInfinity:
		return DateNegInfinity, 0
	}
	days, clock := floorDiv(int64(t), MicrosPerDay)
	return Date(days), clock
}

// Checked returns t, or an error if it is finite and out of range.
func (t Timestamp) Checked() (Timestamp, error) { return t.AddMicros(0) }

// AddMicros moves t, unless it is an infinity.
func (t Timestamp) AddMicros(n int64) (Timestamp, error) {
	if !t.IsFinite() {
		return t, nil
	}
	sum := t + Timestamp(n)
	if day, _ := sum.Split(); (sum > t) != (n > 0) || day < minDate || day > maxTimestampDate {
		return 0, timestampOutOfRange()
	}
	return sum, nil
}

// Add moves the instant t by i. Months and days move the wall clock of loc,
// and the rest is elapsed time.
func (t Timestamp) Add(i Interval, loc *time.Location) (Timestamp, error) {
	switch {
	case !i.IsFinite() && !t.IsFinite() && (t > 0) != (i.Micros > 0):
		return 0, timestampOutOfRange()
	case !i.IsFinite():
		return Timestamp(i.Micros), nil
	case !t.IsFinite():
		return t, nil
	}
	for _, step := range [...]Interval{{Months: i.Months}, {Days: i.Days}} {
		if step == (Interval{}) {
			continue
		}
		date, clock := t.Local(loc).Split()
		if step.Months != 0 {
			year, m, day := date.Calendar().Date()
			month := int(m) + int(step.Months)
			date = DateOf(year, month, min(day, DaysIn(year, month)))
		}
		local, err := (date + Date(step.Days)).At(clock)
		if err != nil {
			return 0, err
		}
		t = local.Instant(loc)
	}
	return t.AddMicros(i.Micros)
}

// Sub returns the time from u to t, in days and less.
func (t Timestamp) Sub(u Timestamp) (Interval, error) {
	switch diff := int64(t - u); {
	case t == u && !t.IsFinite():
		return Interval{}, intervalOutOfRange()
	case t == Infinity || u == NegInfinity:
		return IntervalInfinity, nil
	case t == NegInfinity || u == Infinity:
		return IntervalNegInfinity, nil
	case (diff > 0) != (t > u):
		return Interval{}, intervalOutOfRange()
	default:
		return Interval{Days: int32(diff / MicrosPerDay), Micros: diff % MicrosPerDay}, nil
	}
}

// Age returns the time from u to t in months, days and less, as one reads it
// off a calendar.
func (t Timestamp) Age(u Timestamp) (Interval, error) {
	if !t.IsFinite() || !u.IsFinite() {
		return t.Sub(u)
	}
	if t < u {
		age, _ := u.Age(t)
		return age.Neg()
	}
	lateDate, lateClock := t.Split()
	earlyDate, earlyClock := u.Split()
	late := lateDate.Calendar()
	early := earlyDate.Calendar()
	borrow, clock := floorDiv(lateClock-earlyClock, MicrosPerDay)
	days := late.Day() - early.Day() + int(borrow)
	months := (late.Year()-early.Year())*12 + int(late.Month()-early.Month())
	if days < 0 {
		days += DaysIn(early.Year(), int(early.Month()))
		months--
	}
	return Interval{int32(months), int32(days), clock}, nil
}

// TimeTZ is a time of day with a zone offset, packed so that integers sort as
// the values do: by the time in UTC, and then from east to west.
type TimeTZ int64

const zoneBits = 18

// NewTimeTZ packs a time of day and its offset in seconds east of UTC.
func NewTimeTZ(clock int64, offset int) TimeTZ {
	return TimeTZ((clock-int64(offset)*MicrosPerSecond)<<zoneBits | int64(1<<(zoneBits-1)-offset))
}

// Split is the inverse of NewTimeTZ.
func (t TimeTZ) Split() (clock int64, offset int) {
	offset = 1<<(zoneBits-1) - int(t&(1<<zoneBits-1))
	return int64(t>>zoneBits) + int64(offset)*MicrosPerSecond, offset
}

// WrapClock brings a time of day that ran past midnight back into the day.
func WrapClock(micros int64) int64 {
	_, clock := floorDiv(micros, MicrosPerDay)
	return clock
}

// RoundMicros rounds to so many digits of a second, half away from zero.
func RoundMicros(micros int64, digits int) int64 {
	if digits >= 6 || !Timestamp(micros).IsFinite() {
		return micros
	}
	unit := int64(math.Pow10(6 - digits))
	return (micros/unit + micros%unit*2/unit) * unit
}

func floorDiv(n, d int64) (quotient, remainder int64) {
	if n%d < 0 {
		return n/d - 1, n%d + d
	}
	return n / d, n % d
}

func timestampOutOfRange() error {
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range")
}
