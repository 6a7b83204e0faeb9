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
	return f.timestamp(ZoneOf(time.UTC), s)
}

// Instant reads a timestamp in the zone that it names, or else in the session's.
func (p Parser) Instant(s string) (Timestamp, error) {
	f, err := p.scan(s, false)
	if err != nil {
		return 0, describe(err, "timestamp with time zone", s)
	}
	return f.timestamp(*f.zone, s)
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
	instant, err := f.timestamp(*f.zone, s)
	_, offset := instant.Zone(f.zone.At(instant))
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
	compact  bool      // whether they were written as one, with the year first
	joiner   byte      // the - or / that followed the last of them, if any
	meridiem string
	era      string
	hasDate  bool // date is set by a word such as "today"
	hasClock bool
	afterT   bool
	daylight bool // the word DST, which puts the zone an hour ahead

	date  Date
	clock int64
	zone  *Zone
}

func (f *fields) timestamp(zone Zone, input string) (Timestamp, error) {
	t, err := f.date.At(f.clock)
	if err == nil {
		t, err = t.Instant(zone.AtLocal(t)).Checked()
	}
	if err != nil {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, `timestamp out of range: "%s"`, input)
	}
	return t, nil
}

// specialDates are literals by themselves, to which nothing may be added.
var specialDates = map[string]Date{
	"infinity": DateInfinity, "+infinity": DateInfinity, "-infinity": DateNegInfinity, "epoch": DateOf(1970, 1, 1),
}

func (p Parser) scan(s string, clockOnly bool) (f fields, err error) {
	f = fields{rest: strings.TrimSpace(s), clockOnly: clockOnly}
	if len(f.rest) > maxLiteralBytes {
		return f, errSyntax
	}
	if d, ok := specialDates[strings.ToLower(f.rest)]; ok && !clockOnly {
		return fields{date: d, zone: new(ZoneOf(time.UTC))}, nil
	}
	for f.rest != "" && err == nil {
		switch c := f.rest[0]; {
		case isDigit(c):
			err = f.scanNumber()
		case isLetter(c):
			err = f.scanWord(p)
		case c == '+' || c == '-' && (f.hasClock || f.dateIsComplete()):
			err = f.scanOffset()
		case strings.IndexByte(" \t\r\n,-/.()", c) >= 0:
			f.rest = f.rest[1:]
		default:
			err = errSyntax
		}
	}
	if err == nil {
		err = f.resolveZone(p)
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
	return f.hasDate || f.count == 3 || f.count == 2 && f.month != 0 || f.hasDayOfYear()
}

// hasDayOfYear reports whether the date is written as in 1999.008.
func (f *fields) hasDayOfYear() bool {
	return f.count == 2 && f.month == 0 && len(f.numbers[0]) > 2 && len(f.numbers[1]) == 3
}

func (f *fields) take(keep func(byte) bool) (taken string) {
	taken, f.rest = cutWhile(f.rest, keep)
	return taken
}

func (f *fields) scanNumber() (err error) {
	digits, after := cutWhile(f.rest, isDigit)
	mayBeClock := len(digits) == 4 || len(digits) == 6
	beforeYear := len(digits) == 6 && f.month != 0 && f.count == 1 && f.joiner == 0 && !f.hasClock // Mar 5 103015 2024
	switch {
	case strings.HasPrefix(after, ":"):
		return f.setClock(f.take(isClockByte))
	case mayBeClock && (f.afterT || beforeYear || f.dateIsComplete() || f.clockOnly && !strings.HasPrefix(after, "-")):
		text := f.take(isClockByte)
		if len(digits) == 4 {
			return f.setClock(text[:2] + ":" + text[2:4] + ":00" + text[4:])
		}
		return f.setClock(text[:2] + ":" + text[2:4] + ":" + text[4:])
	case f.dateIsComplete():
		return errSyntax
	case f.count == 0 && f.month == 0 && len(digits) >= 6 && !strings.HasPrefix(after, "-"):
		year := len(digits) - 4
		f.numbers = [3]string{digits[:year], digits[year : year+2], digits[year+2:]}
		f.count = 3
		f.compact = true
	default:
		f.numbers[f.count] = digits
		f.count++
	}
	f.rest = after
	return f.checkJoiner()
}

// checkJoiner looks at what follows a number of the date. A date whose parts are joined is whole in
// itself: 2024-03 10 is not in March, and the 10 of 2024-03-05-10 is no offset.
func (f *fields) checkJoiner() error {
	previous := f.joiner
	f.joiner = 0
	if strings.IndexAny(f.rest, "-/") == 0 {
		f.joiner = f.rest[0]
	}
	endsEarly := previous != 0 && strings.HasPrefix(f.rest, " ") && !f.dateIsComplete()
	runsOn := previous != 0 && f.joiner == previous && f.dateIsComplete() && !f.hasDayOfYear()
	if endsEarly || runsOn {
		return errSyntax
	}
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
	f.clock = clock
	f.hasClock = true
	return err
}

func (f *fields) setDate(d Date) error {
	if f.hasDate || f.count > 0 {
		return errSyntax
	}
	f.date = d
	f.hasDate = true
	return nil
}

// scanJulianDay reads the number after J. Its fraction counts from midnight.
func (f *fields) scanJulianDay() error {
	days := f.take(isDigit)
	if days == "" {
		return errSyntax
	}
	if strings.HasPrefix(f.rest, ".") {
		fraction, err := strconv.ParseFloat("0"+f.take(isClockByte), 64)
		if err != nil || f.hasClock {
			return errSyntax
		}
		f.clock = int64(fraction * MicrosPerDay)
		f.hasClock = true
	}
	return f.setDate(Date(int64(atoi(days)) - Date(0).Julian()))
}

func (f *fields) scanOffset() error {
	sign := f.rest[:1]
	f.rest = strings.TrimLeft(f.rest[1:], " ")
	location, err := ParseOffset(sign + f.take(func(c byte) bool { return isDigit(c) || c == ':' }))
	if err != nil {
		return err
	}
	return f.setZone(ZoneOf(location))
}

func (f *fields) setZone(zone Zone) error {
	if f.zone != nil {
		return errSyntax
	}
	f.zone = &zone
	return nil
}

// ParseOffset reads a sign, and then hours east of UTC as in 5, 0530 or 05:30:15.
func ParseOffset(text string) (*time.Location, error) {
	sign, digits := text[0], text[1:]
	hours, rest, hasColon := strings.Cut(digits, ":")
	minutes, seconds, _ := strings.Cut(rest, ":")
	if !hasColon && len(digits) > 2 {
		hours = digits[:len(digits)-2]
		minutes = digits[len(digits)-2:]
	}
	if hours == "" || strings.Trim(hours+minutes+seconds, "0123456789") != "" {
		return nil, errSyntax
	}
	offset := atoi(hours)*3600 + atoi(minutes)*60 + atoi(seconds)
	if offset > MaxOffset || atoi(minutes) > 59 || atoi(seconds) > 59 {
		return nil, errOffset
	}
	if sign == '-' {
		offset = -offset
	}
	return fixedZone(offset), nil
}

func (f *fields) scanWord(p Parser) (err error) {
	start := f.rest
	word := strings.ToLower(f.take(isLetter))
	switch word {
	case "t":
		f.afterT = true
		afterDate := f.dateIsComplete() || f.clockOnly && f.count == 0
		if !afterDate || f.rest == "" {
			return errSyntax
		}
	case "am", "pm":
		return setOnce(&f.meridiem, word)
	case "bc", "ad":
		return setOnce(&f.era, word)
	case "at", "on":
	case "allballs":
		f.zone = new(ZoneOf(time.UTC))
		return f.setClock("0:0")
	case "j", "jd", "julian":
		return f.scanJulianDay()
	case "dst":
		f.daylight = true
	case "now", "today", "tomorrow", "yesterday":
		now := FromTime(p.Now())
		today, clock := now.Local(p.Location).Split()
		if word == "now" {
			_, offset := now.Zone(p.Location)
			f.clock = clock
			f.hasClock = true
			f.zone = new(ZoneOf(fixedZone(offset)))
		}
		return f.setDate(today + map[string]Date{"tomorrow": 1, "yesterday": -1}[word])
	default:
		if month := MonthNamed(word); month != 0 && f.month == 0 {
			f.month = month
		} else if !isWeekday(word) {
			f.rest = start
			return f.scanZoneName(p)
		}
	}
	return nil
}

func setOnce(field *string, word string) error {
	if *field != "" {
		return errSyntax
	}
	*field = word
	return nil
}

func (f *fields) scanZoneName(p Parser) error {
	name := f.take(func(c byte) bool { return c != ' ' && c != ',' && c != ')' })
	zone, err := FindZone(name, p.Location)
	switch {
	case err == nil:
		return f.setZone(zone)
	case strings.Contains(name, "/"):
		return sqlerr.New(sqlerr.InvalidParameterValue, `time zone "%s" not recognized`, strings.ToLower(name))
	}
	return errSyntax
}

func (f *fields) resolveZone(p Parser) error {
	if f.zone == nil {
		f.zone = new(ZoneOf(p.Location))
		if f.daylight {
			return errSyntax
		}
		return nil
	}
	// Without a date, a place that has had several offsets does not say which is meant.
	lacksDate := f.clockOnly && !f.dateIsComplete()
	if (f.daylight || lacksDate) && !f.zone.isFixed() {
		return errSyntax
	}
	if f.daylight {
		_, offset := UnixEpoch.Zone(f.zone.At(UnixEpoch))
		f.zone = new(ZoneOf(fixedZone(offset + 3600)))
	}
	return nil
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
	switch yearFirst := len(n[0]) > 2 || f.compact; {
	case f.hasDate:
		return nil
	case f.clockOnly && f.count == 0:
		now := FromTime(p.Now())
		f.date, _ = now.Local(f.zone.At(now)).Split()
		return nil
	case !f.dateIsComplete() || f.count == 3 && month != 0:
		return errSyntax
	case f.hasDayOfYear():
		year = n[0]
		month = 1
		day = 1
	case month != 0 && yearFirst:
		year = n[0]
		day = atoi(n[1])
	case month != 0:
		day = atoi(n[0])
		year = n[1]
	case yearFirst:
		year = n[0]
		month = atoi(n[1])
		day = atoi(n[2])
	case p.DayFirst():
		day = atoi(n[0])
		month = atoi(n[1])
		year = n[2]
	default:
		month = atoi(n[0])
		day = atoi(n[1])
		year = n[2]
	}
	y := atoi(year)
	if f.era != "bc" {
		y = ExpandYear(y, len(year))
	}
	if y == 0 || y == math.MaxInt32 {
		return errField
	}
	if f.era == "bc" {
		y = 1 - y
	}
	if !IsDate(y, month, day) {
		return errField
	}
	f.date = DateOf(y, month, day)
	if f.hasDayOfYear() {
		dayOfYear := atoi(n[1])
		if dayOfYear < 1 || dayOfYear > 366 {
			return errField
		}
		f.date += Date(dayOfYear - 1)
	}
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
	m := int64(atoi(minutes))
	s := int64(atoi(seconds))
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
