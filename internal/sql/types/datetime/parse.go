package datetime

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// maxLiteralBytes is far above the length of any real date or interval.
const maxLiteralBytes = 256

// The ways in which a literal can be wrong. The caller adds which literal.
var (
	errSyntax = errors.New("bad syntax")
	errField  = errors.New("field out of range")
	errOffset = errors.New("zone offset out of range")
)

// Parser reads dates and times as one session does.
type Parser struct {
	Location *time.Location
	Now      func() time.Time
	DayFirst func() bool // whether 1/2/2003 is in February
}

// Date reads a date, and ignores any time after it.
func (p Parser) Date(s string) (Date, error) {
	f, err := p.scan(s, false)
	if err == nil && f.date.IsFinite() {
		if _, err := f.date.Checked(); err != nil {
			return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, `date out of range: "%s"`, s)
		}
	}
	return f.date, describe(err, "date", s)
}

// Timestamp reads a wall-clock reading, and ignores any zone.
func (p Parser) Timestamp(s string) (Timestamp, error) {
	f, err := p.scan(s, false)
	if err != nil {
		return 0, describe(err, "timestamp", s)
	}
	return f.timestamp(time.UTC, s)
}

// Instant reads a timestamp in the zone that it names, or else in the session's.
func (p Parser) Instant(s string) (Timestamp, error) {
	f, err := p.scan(s, false)
	if err != nil {
		return 0, describe(err, "timestamp with time zone", s)
	}
	return f.timestamp(f.zone, s)
}

// Clock reads a time of day, and ignores any date and zone.
func (p Parser) Clock(s string) (int64, error) {
	f, err := p.scan(s, true)
	return f.clock, describe(err, "time", s)
}

// TimeTZ reads a time of day with a zone.
func (p Parser) TimeTZ(s string) (TimeTZ, error) {
	f, err := p.scan(s, true)
	if err != nil {
		return 0, describe(err, "time with time zone", s)
	}
	instant, err := f.timestamp(f.zone, s)
	_, offset := instant.Zone(f.zone)
	return NewTimeTZ(f.clock, offset), err
}

func describe(err error, typeName, input string) error {
	switch {
	case errors.Is(err, errSyntax):
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, typeName, input)
	case errors.Is(err, errField):
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, input)
	case errors.Is(err, errOffset):
		return sqlerr.New(sqlerr.InvalidTimeZoneDisplacementValue, `time zone displacement out of range: "%s"`, input)
	}
	return err
}

// fields collects the parts of a literal, which may come in many orders.
type fields struct {
	rest      string
	clockOnly bool // whether the literal is a time of day

	numbers  [3]string // of the date, in the order written
	count    int       // of numbers
	month    int       // if it was named
	meridiem string
	bc       bool
	hasDate  bool // date is set by a word such as "today"
	hasClock bool
	afterT   bool

	date  Date
	clock int64
	zone  *time.Location
}

func (f *fields) timestamp(zone *time.Location, input string) (Timestamp, error) {
	t, err := f.date.At(f.clock)
	if err == nil {
		t, err = t.Instant(zone).Checked()
	}
	if err != nil {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, `timestamp out of range: "%s"`, input)
	}
	return t, nil
}

func (p Parser) scan(s string, clockOnly bool) (f fields, err error) {
	f = fields{rest: strings.TrimSpace(s), clockOnly: clockOnly}
	if len(f.rest) > maxLiteralBytes {
		return f, errSyntax
	}
	for f.rest != "" && err == nil {
		switch c := f.rest[0]; {
		case isDigit(c):
			err = f.scanNumber()
		case isLetter(c):
			err = f.scanWord(p)
		case strings.EqualFold(f.rest[1:], "infinity") && (c == '-' || c == '+'):
			err = f.setDate(DateInfinity)
			f.rest = ""
			if c == '-' {
				f.date = DateNegInfinity
			}
		case c == '+' || c == '-' && (f.hasClock || f.dateIsComplete()):
			err = f.scanOffset()
		case strings.IndexByte(" \t\r\n,-/.", c) >= 0:
			f.rest = f.rest[1:]
		default:
			err = errSyntax
		}
	}
	if f.zone == nil {
		f.zone = p.Location
	}
	if err == nil {
		err = f.resolveClock()
	}
	if err == nil {
		err = f.resolveDate(p)
	}
	return f, err
}

func (f *fields) dateIsComplete() bool {
	return f.hasDate || f.count == 3 || f.count == 2 && f.month != 0
}

func (f *fields) take(keep func(byte) bool) (taken string) {
	taken, f.rest = cutWhile(f.rest, keep)
	return taken
}

func (f *fields) scanNumber() (err error) {
	digits, after := cutWhile(f.rest, isDigit)
	compact := len(digits) == 4 || len(digits) == 6
	switch {
	case strings.HasPrefix(after, ":"):
		return f.setClock(f.take(isClockByte))
	case compact && (f.afterT || f.dateIsComplete() || f.clockOnly && !strings.HasPrefix(after, "-")):
		text := f.take(isClockByte)
		if len(digits) == 4 {
			return f.setClock(text[:2] + ":" + text[2:])
		}
		return f.setClock(text[:2] + ":" + text[2:4] + ":" + text[4:])
	case f.dateIsComplete():
		return errSyntax
	case f.count == 0 && f.month == 0 && len(digits) >= 6 && !strings.HasPrefix(after, "-"):
		year := len(digits) - 4
		f.numbers, f.count = [3]string{digits[:year], digits[year : year+2], digits[year+2:]}, 3
		if year == 2 {
			f.numbers[0] = strconv.Itoa(ExpandYear(atoi(digits[:2]), 2))
		}
	default:
		f.numbers[f.count] = digits
		f.count++
	}
	f.rest = after
	return nil
}

func (f *fields) setClock(text string) error {
	if f.hasClock {
		return errSyntax
	}
	clock, err := parseClock(text)
	if err == nil && clock > MicrosPerDay {
		return errField
	}
	f.clock, f.hasClock = clock, true
	return err
}

func (f *fields) setDate(d Date) error {
	if f.hasDate || f.count > 0 {
		return errSyntax
	}
	f.date, f.hasDate = d, true
	return nil
}

func (f *fields) scanOffset() error {
	negative := f.rest[0] == '-'
	f.rest = strings.TrimLeft(f.rest[1:], " ")
	text := f.take(func(c byte) bool { return isDigit(c) || c == ':' })
	hours, rest, hasColon := strings.Cut(text, ":")
	minutes, seconds, _ := strings.Cut(rest, ":")
	if !hasColon && len(text) > 2 {
		hours, minutes = text[:len(text)-2], text[len(text)-2:]
	}
	if hours == "" || f.zone != nil {
		return errSyntax
	}
	offset := atoi(hours)*3600 + atoi(minutes)*60 + atoi(seconds)
	if offset > MaxOffset || atoi(minutes) > 59 || atoi(seconds) > 59 {
		return errOffset
	}
	if negative {
		offset = -offset
	}
	f.zone = time.UTC
	if offset != 0 {
		f.zone = time.FixedZone("", offset)
	}
	return nil
}

func (f *fields) scanWord(p Parser) (err error) {
	start := f.rest
	word := strings.ToLower(f.take(isLetter))
	switch word {
	case "t":
		f.afterT = true
	case "am", "pm":
		f.meridiem = word
	case "bc", "ad":
		f.bc = word == "bc"
	case "at", "on":
	case "allballs":
		f.zone = time.UTC
		return f.setClock("0:0")
	case "infinity":
		return f.setDate(DateInfinity)
	case "epoch":
		f.zone = time.UTC
		return f.setDate(DateOf(1970, 1, 1))
	case "now", "today", "tomorrow", "yesterday":
		now := FromTime(p.Now())
		today, clock := now.Local(p.Location).Split()
		if word == "now" {
			_, offset := now.Zone(p.Location)
			f.clock, f.hasClock, f.zone = clock, true, time.FixedZone("", offset)
		}
		return f.setDate(today + map[string]Date{"tomorrow": 1, "yesterday": -1}[word])
	default:
		if month := MonthNamed(word); month != 0 && f.month == 0 {
			f.month = month
		} else if !isWeekday(word) {
			f.rest = start
			return f.scanZoneName()
		}
	}
	return nil
}

func (f *fields) scanZoneName() (err error) {
	name := f.take(func(c byte) bool { return c != ' ' && c != ',' })
	if f.zone != nil {
		return errSyntax
	}
	if f.zone, err = FindZone(name); err != nil && !strings.Contains(name, "/") {
		return errSyntax
	}
	return err
}

func (f *fields) resolveClock() error {
	switch {
	case f.clockOnly && !f.hasClock:
		return errSyntax
	case f.meridiem == "":
		return nil
	case f.clock >= 13*MicrosPerHour:
		return errField
	}
	f.clock %= 12 * MicrosPerHour
	if f.meridiem == "pm" {
		f.clock += 12 * MicrosPerHour
	}
	return nil
}

func (f *fields) resolveDate(p Parser) error {
	n := f.numbers
	var year string
	var day int
	month := f.month
	switch yearFirst := len(n[0]) > 2; {
	case f.hasDate:
		return nil
	case f.clockOnly && f.count == 0:
		f.date, _ = FromTime(p.Now()).Local(f.zone).Split()
		return nil
	case !f.dateIsComplete() || f.count == 3 && month != 0:
		return errSyntax
	case month != 0 && yearFirst:
		year, day = n[0], atoi(n[1])
	case month != 0:
		day, year = atoi(n[0]), n[1]
	case yearFirst:
		year, month, day = n[0], atoi(n[1]), atoi(n[2])
	case p.DayFirst():
		day, month, year = atoi(n[0]), atoi(n[1]), n[2]
	default:
		month, day, year = atoi(n[0]), atoi(n[1]), n[2]
	}
	y := atoi(year)
	if !f.bc {
		y = ExpandYear(y, len(year))
	}
	if y == 0 || y == math.MaxInt32 {
		return errField
	}
	if f.bc {
		y = 1 - y
	}
	if !IsDate(y, month, day) {
		return errField
	}
	f.date = DateOf(y, month, day)
	return nil
}

// ExpandYear puts a year written with at most two digits between 1970 and 2069.
func ExpandYear(year, digits int) int {
	if digits > 2 {
		return year
	}
	return 1970 + (year+30)%100
}

// MonthNamed returns the number of the month with that lower-case name or
// abbreviation, or 0.
func MonthNamed(word string) int {
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); strings.EqualFold(word, name) || strings.EqualFold(word, name[:3]) || word == "sept" && month == time.September {
			return int(month)
		}
	}
	return 0
}

func isWeekday(word string) bool {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if name := day.String(); len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)]) {
			return true
		}
	}
	return false
}

// parseClock reads h:m, h:m:s with an optional fraction, or m:s with a fraction.
func parseClock(text string) (int64, error) {
	text, fraction, hasFraction := strings.Cut(text, ".")
	hours, rest, _ := strings.Cut(text, ":")
	minutes, seconds, hasSeconds := strings.Cut(rest, ":")
	if hasFraction && !hasSeconds {
		hours, minutes, seconds = "0", hours, minutes
	}
	if strings.Contains(seconds, ":") || strings.ContainsAny(fraction, ":.") {
		return 0, errSyntax
	}
	h, err := strconv.ParseInt("0"+hours, 10, 64)
	m, s := int64(atoi(minutes)), int64(atoi(seconds))
	if err != nil || h > math.MaxInt64/MicrosPerHour || m > 59 || s > 60 {
		return 0, errField
	}
	micros := h*MicrosPerHour + m*MicrosPerMinute + s*MicrosPerSecond
	if fraction != "" {
		f, _ := strconv.ParseFloat("0."+fraction, 64)
		micros += int64(math.RoundToEven(f * MicrosPerSecond))
	}
	if micros < 0 {
		return 0, errField
	}
	return micros, nil
}

// atoi reads digits, stopping at math.MaxInt32. It is 0 for no digits.
func atoi(digits string) (n int) {
	for i := range len(digits) {
		n = min(n*10+int(digits[i]-'0'), math.MaxInt32)
	}
	return n
}

func cutWhile(s string, keep func(byte) bool) (taken, rest string) {
	i := 0
	for i < len(s) && keep(s[i]) {
		i++
	}
	return s[:i], s[i:]
}

func isDigit(c byte) bool     { return c >= '0' && c <= '9' }
func isLetter(c byte) bool    { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isClockByte(c byte) bool { return isDigit(c) || c == ':' || c == '.' }
