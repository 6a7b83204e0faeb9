package datetime

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// ParseInterval reads an interval in PostgreSQL's, SQL's or ISO 8601's spelling.
// first and last are the range of fields that its type names. A number without
// a unit counts the last.
func ParseInterval(input string, first, last Unit) (Interval, error) {
	var sum intervalSum
	var err error
	switch s := strings.ToLower(strings.TrimSpace(input)); {
	case s == "infinity" || s == "+infinity":
		return IntervalInfinity, nil
	case s == "-infinity":
		return IntervalNegInfinity, nil
	case len(s) > maxLiteralBytes:
		err = errSyntax
	case strings.HasPrefix(s, "p"):
		err = sum.scanISO(s[1:])
	default:
		err = sum.scan(s, first, last)
	}
	if err == nil && sum.seen == 0 {
		err = errSyntax
	}
	if err != nil && !errors.Is(err, errSyntax) {
		return Interval{}, sqlerr.New(sqlerr.IntervalFieldOverflow, `interval field value out of range: "%s"`, input)
	}
	return sum.total, describe(err, "interval", input)
}

// intervalSum adds up the parts of a literal, in which no unit may come twice.
type intervalSum struct {
	total Interval
	seen  uint32 // a bit for each Unit
}

func (sum *intervalSum) scan(s string, first, last Unit) (err error) {
	s, ago := strings.CutSuffix(strings.TrimPrefix(s, "@"), " ago")
	for s = strings.TrimLeft(s, " ,"); s != "" && err == nil; s = strings.TrimLeft(s, " ,") {
		var negative bool
		var number, word string
		negative, number, s = cutNumber(s)
		switch {
		case strings.Count(number, ":") == 1 && first == Minute && last == Second:
			err = sum.addClock(negative, "0:"+number)
		case strings.Contains(number, ":"):
			err = sum.addClock(negative, number)
		case len(s) > 1 && s[0] == '-' && isDigit(s[1]):
			var months string
			if months, s = cutWhile(s[1:], isDigit); atoi(months) > 11 {
				return errField
			} else if strings.HasPrefix(s, "-") { // a date
				return errSyntax
			}
			err = errors.Join(sum.add(negative, number, Year), sum.add(negative, months, Month))
		default:
			word, s = cutWhile(strings.TrimLeft(s, " "), isLetter)
			unit := UnitNamed(word)
			if word == "" {
				unit = impliedUnit(s, last)
			}
			err = sum.add(negative, number, unit)
		}
	}
	if ago && err == nil {
		sum.total, err = sum.total.Neg()
	}
	return err
}

// impliedUnit returns the unit of a number that has none, by the text after it. At the end it counts
// the type's last field, and before hours it counts days. Anywhere else it has no meaning.
func impliedUnit(after string, last Unit) Unit {
	after = strings.Trim(after, " ,")
	if after == "" {
		return last
	}
	_, next, rest := cutNumber(after)
	word, _ := cutWhile(strings.TrimLeft(rest, " "), isLetter)
	if strings.Contains(next, ":") || UnitNamed(word) == Hour || rest == "" && last == Hour {
		return Day
	}
	return 0
}

func (sum *intervalSum) scanISO(s string) error {
	days, clock, _ := strings.Cut(s, "t")
	for i, rest := range [...]string{days, clock} {
		for rest != "" {
			var negative bool
			var number, word string
			negative, number, rest = cutNumber(rest)
			word, rest = cutWhile(rest, isLetter)
			unit := UnitNamed(word)
			if i == 0 && unit == Minute {
				unit = Month
			}
			if len(word) != 1 || (unit >= Day) != (i == 0) {
				return errSyntax
			}
			if err := sum.add(negative, number, unit); err != nil {
				return err
			}
		}
	}
	return nil
}

func cutNumber(s string) (negative bool, number, rest string) {
	if s, negative = strings.CutPrefix(s, "-"); !negative {
		s = strings.TrimPrefix(s, "+")
	}
	number, rest = cutWhile(strings.TrimLeft(s, " "), isClockByte)
	return negative, number, rest
}

func (sum *intervalSum) addClock(negative bool, text string) error {
	micros, err := parseClock(text)
	if err != nil {
		return err
	}
	return sum.accumulate(negative, 1<<Hour|1<<Minute|1<<Second, 0, 0, micros)
}

// add adds a number of units. A fraction of a year is rounded to months, and a
// fraction of anything else spills into the smaller measures.
func (sum *intervalSum) add(negative bool, number string, unit Unit) error {
	digits, fractionDigits, _ := strings.Cut(number, ".")
	fraction, err := strconv.ParseFloat("0."+fractionDigits, 64)
	if err != nil || unit == 0 || unit == Quarter || digits+fractionDigits == "" {
		return errSyntax
	}
	length := units[unit].length
	whole, err := strconv.ParseInt("0"+digits, 10, 64)
	if err != nil || whole > math.MaxInt64/(int64(length.Months+length.Days)+length.Micros)-1 {
		return errField
	}
	months := whole * int64(length.Months)
	days := whole * int64(length.Days)
	micros := whole * length.Micros
	switch {
	case unit > Month:
		months += int64(math.RoundToEven(fraction * float64(length.Months)))
	case unit >= Day:
		moreDays, dayFraction := math.Modf(fraction * float64(length.Days+length.Months*DaysPerMonth))
		days += int64(moreDays)
		micros += int64(math.RoundToEven(dayFraction * MicrosPerDay))
	default:
		micros += int64(math.RoundToEven(fraction * float64(length.Micros)))
	}
	return sum.accumulate(negative, 1<<unit, months, days, micros)
}

func (sum *intervalSum) accumulate(negative bool, unitBits uint32, months, days, micros int64) error {
	if sum.seen&unitBits != 0 {
		return errSyntax
	}
	sum.seen |= unitBits
	if negative {
		months = -months
		days = -days
		micros = -micros
	}
	part, err := NewInterval(months, days, micros)
	if err == nil {
		sum.total, err = sum.total.Add(part)
	}
	return err
}
