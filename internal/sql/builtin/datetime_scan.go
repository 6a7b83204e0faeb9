package builtin

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
)

func init() {
	Define("to_date(text, text) date", withEnv(func(env Env, args []Value) (date, error) {
		scanned, err := scanByTemplate(env, args[0].Text(), args[1].Text())
		return scanned.date, err
	}), Stable, withTemplate)
	Define("to_timestamp(text, text) timestamptz", withEnv(func(env Env, args []Value) (timestamp, error) {
		scanned, err := scanByTemplate(env, args[0].Text(), args[1].Text())
		if err != nil {
			return 0, err
		}
		reading, err := scanned.date.At(scanned.clock)
		return reading.Instant(scanned.zone.AtLocal(reading)), err
	}), Stable, withTemplate)
}

// templateScanner reads text by the patterns of to_char. Its methods refuse by a panic.
//
// Unless the template starts with FX, the text may have more blanks than the template, and any
// separator stands for any other.
type templateScanner struct {
	templateFields
	env  Env
	rest string
	// exact is set by FX.
	exact bool
	// surplus counts the characters that were skipped since the last field, beyond those that the
	// template has. last is the most recent of them.
	surplus int
	last    byte
}

func scanByTemplate(env Env, text, template string) (scanned scannedTime, err error) {
	defer sqlerr.Catch(&err)
	s := templateScanner{env: env, rest: text, templateFields: templateFields{values: map[string]int{}}}
	sqlerr.Check(checkTemplate(template))
	items := parseDateTemplate(template)
	for i, item := range items {
		if s.rest == "" {
			break
		}
		if item.pattern == "FX" {
			s.exact = true
			continue
		}
		if i == 0 || item.pattern != "" {
			s.skipBlanks()
		}
		if item.pattern == "" {
			s.skipLiteral(item)
			continue
		}
		s.scan(item, i+1 < len(items) && startsWithDigit(items[i+1]))
		s.surplus = 0
		s.skipBlanks()
	}
	return s.resolve(text, env.Location()), nil
}

func startsWithDigit(item templateItem) bool {
	if item.pattern == "" {
		return item.text[0] >= '0' && item.text[0] <= '9'
	}
	_, _, isNumber := moment{}.number(item.pattern)
	return isNumber || item.pattern == "TZM"
}

func isSeparator(c byte) bool {
	return c < unicode.MaxASCII && !unicode.IsLetter(rune(c)) && !unicode.IsDigit(rune(c))
}

func (s *templateScanner) skip() {
	s.last = s.rest[0]
	s.rest = dropChar(s.rest)
}

func (s *templateScanner) skipBlanks() {
	for !s.exact && s.rest != "" && unicode.IsSpace(rune(s.rest[0])) {
		s.skip()
		s.surplus++
	}
}

// skipLiteral passes over what one character of the template stands for.
func (s *templateScanner) skipLiteral(item templateItem) {
	switch {
	case s.rest == "":
	case s.exact:
		s.skip()
	case !item.quoted && isSeparator(item.text[0]):
		if isSeparator(s.rest[0]) {
			s.skip()
		} else {
			s.surplus--
		}
	case s.surplus > 0:
		s.surplus--
	default:
		s.skip()
	}
}

func refuseTemplateValue(value string, item templateItem) {
	sqlerr.Refuse(sqlerr.InvalidDatetimeFormat, `invalid value "%s" for "%s"`, value, item.text)
}

// scan reads one pattern. If a digit follows it at once, a number has a fixed width.
func (s *templateScanner) scan(item templateItem, digitFollows bool) {
	s.noteConvention(item.pattern)
	switch item.pattern {
	case "AM", "PM":
		s.set(item, "PM", s.scanWord(item, []string{"AM", "PM"}))
	case "A.M.", "P.M.":
		s.set(item, "PM", s.scanWord(item, []string{"A.M.", "P.M."}))
	case "AD", "BC":
		s.set(item, "BC", s.scanWord(item, []string{"AD", "BC"}))
	case "A.D.", "B.C.":
		s.set(item, "BC", s.scanWord(item, []string{"A.D.", "B.C."}))
	case "MONTH", "MON":
		s.set(item, "MM", 1+s.scanWord(item, calendarNames[time.Month](1, 12, item.pattern == "MON")))
	case "DAY", "DY":
		s.set(item, "D", 1+s.scanWord(item, calendarNames[time.Weekday](0, 6, item.pattern == "DY")))
	case "RM":
		s.set(item, "MM", 1+s.scanWord(item, romanMonths))
	case "TZ":
		s.scanAbbreviation(item, digitFollows)
	case "OF":
		s.scanOffset(item, digitFollows)
	case "TZH":
		s.scanOffsetHours(item, digitFollows)
	case "Y,YYY":
		s.scanYearWithComma(item)
	default:
		s.scanField(item, digitFollows)
	}
	s.rest = s.rest[min(len(item.ordinal), len(s.rest)):]
}

func calendarNames[T interface {
	~int
	String() string
}](first, last T, short bool) (names []string) {
	for i := first; i <= last; i++ {
		if short {
			names = append(names, i.String()[:3])
		} else {
			names = append(names, i.String())
		}
	}
	return names
}

// fieldOfPattern lists the patterns that are another way to write a field.
var fieldOfPattern = map[string]string{"HH": "HH24", "HH12": "HH24", "SSSSS": "SSSS", "IDDD": "DDD", "IW": "WW"}

func (s *templateScanner) scanField(item templateItem, digitFollows bool) {
	_, width, _ := moment{}.number(item.pattern)
	width = cmp.Or(width, map[string]int{"TZM": 2, "SSSS": 4, "SSSSS": 5}[item.pattern], 1)
	n, digits := s.scanNumber(item, width, digitFollows)
	switch pattern := item.pattern; pattern {
	case "Q": // A quarter is too vague to add anything.
	case "MS":
		s.set(item, "MS", n*int(math.Pow10(max(3-digits, 0))))
	case "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		s.set(item, "US", n*int(math.Pow10(max(6-digits, 0))))
		s.fractionDigits = width
	case "YYYY", "IYYY":
		s.set(item, "YYYY", n)
		s.yearDigits = width
	case "YYY", "YY", "Y", "IYY", "IY", "I":
		if digits < 4 {
			n = yearNear2020(n)
		}
		s.set(item, "YYYY", n)
		s.yearDigits = width
	case "ID":
		s.set(item, "D", n%7+1)
	default:
		s.set(item, cmp.Or(fieldOfPattern[pattern], pattern), n)
		s.twelveHours = s.twelveHours || pattern == "HH" || pattern == "HH12"
	}
}

// yearNear2020 completes a year of up to three digits.
func yearNear2020(year int) int {
	switch {
	case year < 100:
		return datetime.ExpandYear(year, 2)
	case year < 520:
		return year + 2000
	case year < 1000:
		return year + 1000
	}
	return year
}

// scanNumber reads a number with an optional sign, and returns how many characters it had.
func (s *templateScanner) scanNumber(item templateItem, width int, digitFollows bool) (n, length int) {
	s.rest = strings.TrimLeftFunc(s.rest, unicode.IsSpace)
	text := s.rest
	hasFixedWidth := digitFollows && !item.trimmed && item.ordinal == ""
	if hasFixedWidth {
		if len(text) < width {
			sqlerr.Refuse(sqlerr.InvalidDatetimeFormat, `source string too short for "%s" formatting field`, item.text)
		}
		text = text[:width]
	}
	unsigned := text
	if strings.IndexAny(text, "+-") == 0 {
		unsigned = text[1:]
	}
	length = len(text) - len(strings.TrimLeft(unsigned, "0123456789"))
	parsed, err := strconv.ParseInt(text[:length], 10, 32)
	if errors.Is(err, strconv.ErrRange) {
		sqlerr.Refuse(sqlerr.DatetimeFieldOverflow, `value for "%s" in source string is out of range`, item.text)
	}
	if err != nil || hasFixedWidth && length < width {
		refuseTemplateValue(left(s.rest, width), item)
	}
	s.rest = s.rest[length:]
	return int(parsed), length
}

func (s *templateScanner) scanYearWithComma(item templateItem) {
	thousands, _ := s.scanNumber(item, 1, false)
	var hasComma bool
	s.rest, hasComma = strings.CutPrefix(s.rest, ",")
	if !hasComma {
		refuseTemplateValue(s.rest, item)
	}
	years, _ := s.scanNumber(item, 3, true)
	s.set(item, "YYYY", thousands*1000+years)
	s.yearDigits = 4
}

// scanWord reads the longest of the words, and returns its index.
func (s *templateScanner) scanWord(item templateItem, words []string) (index int) {
	length := 0
	for i, word := range words {
		if len(word) > length && strings.EqualFold(left(s.rest, len(word)), word) {
			length = len(word)
			index = i
		}
	}
	if length == 0 {
		word, _, _ := strings.Cut(s.rest, " ")
		refuseTemplateValue(word, item)
	}
	s.rest = s.rest[length:]
	return index
}

// scanAbbreviation reads the longest abbreviation that the text starts with, or else an offset.
func (s *templateScanner) scanAbbreviation(item templateItem, digitFollows bool) {
	const longest = 10
	letters := len(s.rest) - len(strings.TrimLeftFunc(s.rest, unicode.IsLetter))
	for length := min(letters, longest); length > 0; length-- {
		if zone, ok := datetime.FindAbbreviation(s.rest[:length], s.env.Location()); ok {
			s.zone = &zone
			s.rest = s.rest[length:]
			return
		}
	}
	if letters > 0 {
		refuseTemplateValue(s.rest, item)
	}
	s.scanOffset(item, digitFollows)
}

func (s *templateScanner) scanOffset(item templateItem, digitFollows bool) {
	s.scanOffsetHours(item, digitFollows)
	if rest, ok := strings.CutPrefix(s.rest, ":"); ok {
		s.rest = rest
		minutes, _ := s.scanNumber(item, 2, digitFollows)
		s.set(item, "TZM", minutes)
	}
}

func (s *templateScanner) scanOffsetHours(item templateItem, digitFollows bool) {
	if strings.IndexAny(s.rest, "+- ") == 0 {
		s.skip()
		s.west = s.last == '-'
	} else {
		// A minus was the sign, not a separator, if the template did not need it as one.
		s.west = s.surplus > 0 && s.last == '-'
	}
	hours, _ := s.scanNumber(item, 2, digitFollows)
	s.set(item, "TZH", hours)
}
