package builtin

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
)

func init() {
	Define("to_date(text, text) date", binaryErr(func(text, template string) (date, error) {
		d, _, _, err := scanByTemplate(text, template)
		return d, err
	}), Stable)
	Define("to_timestamp(text, text) timestamptz", withEnv(func(env Env, args []Value) (timestamp, error) {
		d, clock, zone, err := scanByTemplate(args[0].Text(), args[1].Text())
		if err != nil {
			return 0, err
		} else if zone == nil {
			zone = env.Location()
		}
		t, err := d.At(clock)
		return t.Instant(zone), err
	}), Stable)
}

// templateScanner reads text by the patterns of to_char.
type templateScanner struct {
	rest string
	// fields holds what has been read, under the usual pattern for each.
	fields map[string]int
	zone   *time.Location
}

func scanByTemplate(text, template string) (d date, clock int64, zone *time.Location, err error) {
	s := templateScanner{rest: text, fields: map[string]int{}}
	items := append(parseDateTemplate(template), templateItem{})
	for i, item := range items[:len(items)-1] {
		if item.pattern == "" {
			s.skip(item.text, items[i+1].pattern)
		} else if s.rest = strings.TrimLeft(s.rest, " "); s.rest != "" {
			if err := s.scan(item, items[i+1].pattern != ""); err != nil {
				return 0, 0, nil, err
			}
		}
	}
	d, dateOK := s.date()
	clock, clockOK := s.clock()
	if !dateOK || !clockOK {
		return 0, 0, nil, sqlerr.New(sqlerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
	}
	if hours, ok := s.fields["TZH"]; ok {
		s.zone = time.FixedZone("", (hours*3600+s.fields["TZM"]*60)*s.fields["sign"])
	}
	d, err = d.Checked()
	return d, clock, s.zone, err
}

func isAlphanumeric(s string) bool {
	return strings.ContainsFunc(left(s, 1), func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

// skip passes over one character for a literal. A separator stands only for a
// separator, and not for the sign of an offset.
func (s *templateScanner) skip(literal, nextPattern string) {
	isSign := (nextPattern == "TZH" || nextPattern == "OF") && strings.ContainsAny(left(s.rest, 1), "+-")
	if literal != " " {
		s.rest = strings.TrimLeft(s.rest, " ")
	}
	if isAlphanumeric(literal) || !isAlphanumeric(s.rest) && !isSign {
		s.rest = dropChar(s.rest)
	}
}

func (s *templateScanner) invalid(item templateItem, width int) error {
	return sqlerr.New(sqlerr.InvalidDatetimeFormat, `invalid value "%s" for "%s"`, left(s.rest, width), item.text)
}

// scan reads one pattern. If another follows at once, a number has a fixed width.
func (s *templateScanner) scan(item templateItem, adjacent bool) (err error) {
	names := func(first, count int, name func(int) string) (list []string) {
		for i := range count {
			word := name(first + i)
			if len(item.pattern) > 3 || item.pattern == "DAY" {
				list = append(list, word)
			} else {
				list = append(list, word[:3])
			}
		}
		return list
	}
	switch pattern := item.pattern; pattern {
	case "FX":
		return nil
	case "AM", "PM", "A.M.", "P.M.":
		return s.scanWord(item, "AM", []string{"AM", "PM", "A.M.", "P.M."})
	case "AD", "BC", "A.D.", "B.C.":
		return s.scanWord(item, "AD", []string{"AD", "BC", "A.D.", "B.C."})
	case "MONTH", "MON":
		return s.scanWord(item, "MM", names(1, 12, func(i int) string { return time.Month(i).String() }))
	case "DAY", "DY":
		return s.scanWord(item, "D", names(0, 7, func(i int) string { return time.Weekday(i).String() }))
	case "RM":
		return s.scanWord(item, "MM", romanMonths)
	case "TZ", "OF", "TZH":
		return s.scanZone(item)
	case "CC", "Y,YYY", "WW", "W", "IDDD":
		return sqlerr.Unsupported("the pattern %s in input", item.text)
	}
	_, width, _ := moment{}.number(item.pattern)
	limit := len(s.rest)
	if adjacent && !item.trimmed {
		limit = max(width, 1)
	}
	n, digits, ok := s.scanNumber(limit)
	if !ok {
		return s.invalid(item, max(width, 1))
	}
	s.rest = s.rest[min(len(item.ordinal), len(s.rest)):]
	switch pattern := item.pattern; pattern {
	case "MS", "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		s.fields["US"] = int(math.Round(float64(n) * math.Pow10(6-digits)))
	case "YYYY", "YYY", "YY", "Y", "IYYY", "IYY", "IY", "I":
		if len(pattern) < 4 {
			n = datetime.ExpandYear(n, digits)
		}
		s.fields["YYYY"] = n
	case "HH", "HH12":
		s.fields["HH24"], s.fields["HH12"] = n, n
	default:
		s.fields[pattern[:min(len(pattern), 4)]] = n
	}
	return nil
}

func (s *templateScanner) scanNumber(limit int) (n, digits int, ok bool) {
	digits = min(len(s.rest)-len(strings.TrimLeft(s.rest, "0123456789")), limit)
	parsed, err := strconv.ParseInt(s.rest[:digits], 10, 32)
	if err == nil {
		s.rest = s.rest[digits:]
	}
	return int(parsed), digits, err == nil
}

// scanWord reads the longest of the words, and notes its place, from 1.
func (s *templateScanner) scanWord(item templateItem, field string, words []string) error {
	length := 0
	for i, word := range words {
		if len(word) > length && strings.EqualFold(left(s.rest, len(word)), word) {
			length, s.fields[field] = len(word), i+1
		}
	}
	if length == 0 {
		word, _, _ := strings.Cut(s.rest, " ")
		return s.invalid(item, len(word))
	}
	s.rest = s.rest[length:]
	return nil
}

func (s *templateScanner) scanZone(item templateItem) (err error) {
	if rest := strings.TrimLeftFunc(s.rest, unicode.IsLetter); item.pattern == "TZ" && rest != s.rest {
		if s.zone, err = datetime.FindZone(strings.TrimSuffix(s.rest, rest)); err != nil {
			return s.invalid(item, len(s.rest))
		}
		s.rest = rest
		return nil
	}
	s.fields["sign"] = 1
	if s.rest[0] == '-' {
		s.fields["sign"] = -1
	}
	var ok bool
	s.rest = strings.TrimLeft(s.rest, "+-")
	if s.fields["TZH"], _, ok = s.scanNumber(2); !ok {
		return s.invalid(item, 2)
	}
	if rest, ok := strings.CutPrefix(s.rest, ":"); ok && item.pattern != "TZH" {
		s.rest = rest
		s.fields["TZM"], _, _ = s.scanNumber(2)
	}
	return nil
}

func (s *templateScanner) date() (date, bool) {
	f := s.fields
	year, month, day := f["YYYY"], max(f["MM"], 1), max(f["DD"], 1)
	if f["AD"] == 2 || f["AD"] == 4 {
		year = 1 - year
	}
	newYear := datetime.DateOf(year, 1, 1)
	switch {
	case f["J"] != 0:
		return date(int64(f["J"]) - date(0).Julian()), true
	case f["IW"] != 0:
		fourth := newYear + 3 // always in the first ISO week
		return fourth + date((f["IW"]-1)*7+max(f["ID"], 1)-isoWeekday(fourth.Calendar())), true
	case f["DDD"] != 0:
		d := newYear + date(f["DDD"]-1)
		return d, d.Calendar().Year() == year
	}
	return datetime.DateOf(year, month, day), datetime.IsDate(year, month, day)
}

func (s *templateScanner) clock() (int64, bool) {
	f := s.fields
	hour := f["HH24"]
	if _, twelve := f["HH12"]; twelve || f["AM"] != 0 {
		if hour > 12 {
			return 0, false
		}
		hour %= 12
		if f["AM"] == 2 || f["AM"] == 4 {
			hour += 12
		}
	}
	seconds := int64(hour*3600 + f["MI"]*60 + f["SS"] + f["SSSS"])
	return seconds*datetime.MicrosPerSecond + int64(f["US"]), f["MI"] < 60 && f["SS"] < 60 && seconds < 86400
}
