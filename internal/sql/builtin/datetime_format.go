package builtin

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
)

func init() {
	defineEach("timestamp timestamptz", "to_char(T, text) text", func(env Env, c *Call, args []Value) (Value, error) {
		t := args[0].Timestamp()
		if !t.IsFinite() {
			return types.Null, nil
		}
		d, clock := t.Local(zoneOf(env, c.Args[0])).Split()
		day := d.Calendar()
		m := moment{date: d, year: day.Year(), month: int(day.Month()), day: day.Day(), clock: clock}
		if c.Args[0].Is(types.TimestampTZ) {
			m.zone, m.offset = t.Zone(env.Location())
		}
		return m.format(args[1].Text())
	}, Stable, withTemplate)
	Define("to_char(interval, text) text", binaryErr(func(i interval, template string) (Value, error) {
		if !i.IsFinite() {
			return types.Null, nil
		}
		return moment{isInterval: true, year: int(i.Months / 12), month: int(i.Months % 12), day: int(i.Days), clock: i.Micros}.format(template)
	}), Stable, withTemplate)
}

// datePatterns are the patterns of a template, each before any that it starts with.
var datePatterns = strings.Fields(`
	A.D. A.M. AD AM B.C. BC CC DAY DDD DD DY D FF1 FF2 FF3 FF4 FF5 FF6 FX HH24 HH12 HH
	IDDD ID IW IYYY IYY IY I J MI MM MONTH MON MS OF P.M. PM Q RM SSSSS SSSS SS
	TZH TZM TZ US WW W Y,YYY YYYY YYY YY Y`)

// templateItem is a pattern, or else one character of literal text.
type templateItem struct {
	pattern string // in upper case
	text    string // as written
	trimmed bool   // FM: without padding
	ordinal string // TH or th
	quoted  bool
}

// checkTemplate bounds the work of to_char and its inverses, which do not poll.
func checkTemplate(template string) error {
	const maxBytes = 32 << 10
	if len(template) > maxBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a format template can have at most %d bytes", maxBytes)
	}
	return nil
}

func parseDateTemplate(template string) (items []templateItem) {
	for quoted := false; template != ""; {
		if template[0] == '"' {
			quoted = !quoted
			template = template[1:]
			continue
		}
		item := templateItem{quoted: quoted}
		if !quoted {
			item, template = cutDatePattern(template)
		}
		if item.pattern == "" {
			if len(template) > 1 && template[0] == '\\' && (quoted || template[1] == '"') {
				template = template[1:]
			}
			item.text = left(template, 1)
			template = dropChar(template)
		}
		items = append(items, item)
	}
	return items
}

func cutDatePattern(template string) (item templateItem, rest string) {
	rest = template
	if prefix := rest[:min(len(rest), 2)]; prefix == "FM" || prefix == "fm" || prefix == "TM" || prefix == "tm" {
		item.trimmed = true
		rest = rest[2:]
	}
	for _, pattern := range datePatterns {
		text := rest[:min(len(rest), len(pattern))]
		isName := pattern == "DAY" || pattern == "DY" || strings.HasPrefix(pattern, "MON")
		if text != pattern && text != strings.ToLower(pattern) && (!isName || text != initcap(pattern)) {
			continue
		}
		item.pattern = pattern
		item.text = text
		rest = rest[len(text):]
		if strings.HasPrefix(rest, "TH") || strings.HasPrefix(rest, "th") {
			item.ordinal = rest[:2]
			rest = rest[2:]
		}
		return item, rest
	}
	return templateItem{}, template
}

// moment is a timestamp or an interval, taken apart for to_char.
type moment struct {
	isInterval       bool
	date             date
	year, month, day int
	clock            int64
	zone             string
	offset           int
}

func (m moment) format(template string) (Value, error) {
	if err := checkTemplate(template); err != nil {
		return types.Null, err
	}
	var out strings.Builder
	for _, item := range parseDateTemplate(template) {
		if item.pattern == "" {
			out.WriteString(item.text)
		} else if n, width, ok := m.number(item.pattern); ok {
			out.WriteString(item.formatNumber(n, width))
		} else if word, ok := m.word(item); ok {
			out.WriteString(item.inItsCase(word))
		} else {
			return types.Null, sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid format specification for an interval value")
		}
	}
	return optional(types.NewText(out.String()), template != ""), nil
}

func (item templateItem) formatNumber(n, width int) string {
	isFraction := item.pattern == "MS" || item.pattern == "US" || item.pattern[0] == 'F'
	if item.trimmed && !isFraction {
		width = 0
	}
	text := fmt.Sprintf("%.*d", max(width, 1), n)
	if item.pattern == "Y,YYY" {
		text = fmt.Sprintf("%d,%03d", n/1000, n%1000)
	}
	return text + ordinalSuffix(text, item.ordinal)
}

// ordinalSuffix returns st, nd, rd or th in the case of pattern, if there is one.
func ordinalSuffix(digits, pattern string) string {
	suffix := "th"
	last := len(digits) - 1
	if d := digits[last]; d >= '1' && d <= '3' && (last == 0 || digits[last-1] != '1') {
		suffix = [...]string{"st", "nd", "rd"}[d-'1']
	}
	if pattern == "TH" {
		return strings.ToUpper(suffix)
	}
	return suffix[:len(pattern)]
}

func (item templateItem) inItsCase(word string) string {
	switch item.text {
	case item.pattern:
		return strings.ToUpper(word)
	case strings.ToLower(item.pattern):
		return strings.ToLower(word)
	}
	return word
}

// number returns the value of a numeric pattern, and the width that it is padded to.
func (m moment) number(pattern string) (n, width int, ok bool) {
	hour := int(m.clock / datetime.MicrosPerHour)
	micros := int(m.clock % datetime.MicrosPerSecond)
	day := m.date.Calendar()
	isoYear, isoWeek := day.ISOWeek()
	switch pattern {
	case "HH24":
		return hour, 2, true
	case "HH", "HH12":
		if hour%12 == 0 {
			return 12, 2, true
		}
		return hour % 12, 2, true
	case "MI":
		return int(m.clock / datetime.MicrosPerMinute % 60), 2, true
	case "SS":
		return int(m.clock / datetime.MicrosPerSecond % 60), 2, true
	case "SSSS", "SSSSS":
		return int(m.clock / datetime.MicrosPerSecond), 0, true
	case "MS", "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		width = fractionDigits(pattern)
		return micros / int(math.Pow10(6-width)), width, true
	case "Y,YYY", "YYYY", "YYY", "YY", "Y":
		return m.yearDigits(m.year, len(pattern))
	case "MM":
		return m.month, 2, true
	case "DD":
		return m.day, 2, true
	case "Q":
		return (m.month + 2) / 3, 0, true
	case "W":
		return (m.day-1)/7 + 1, 0, true
	}
	ok = !m.isInterval
	switch pattern {
	case "IYYY", "IYY", "IY", "I":
		n, width, _ = m.yearDigits(isoYear, len(pattern))
		return n, width, ok
	case "CC":
		return era(m.year, 100), 2, ok
	case "DDD":
		return day.YearDay(), 3, ok
	case "IDDD":
		return (isoWeek-1)*7 + isoWeekday(day), 3, ok
	case "D":
		return int(day.Weekday()) + 1, 0, ok
	case "ID":
		return isoWeekday(day), 0, ok
	case "WW":
		return (day.YearDay()-1)/7 + 1, 2, ok
	case "IW":
		return isoWeek, 2, ok
	case "J":
		return int(m.date.Julian()), 0, ok
	}
	return 0, 0, false
}

func fractionDigits(pattern string) int {
	switch pattern {
	case "MS":
		return 3
	case "US":
		return 6
	}
	n, _ := strconv.Atoi(pattern[2:])
	return n
}

func (m moment) yearDigits(year, digits int) (n, width int, ok bool) {
	if year <= 0 && !m.isInterval {
		year = 1 - year
	}
	if digits < 4 {
		year %= int(math.Pow10(digits))
	}
	return year, digits, true
}

var romanMonths = strings.Fields("I II III IV V VI VII VIII IX X XI XII")

// word returns the value of a pattern that is not a plain number.
func (m moment) word(item templateItem) (word string, ok bool) {
	pad := func(s string, width int) string {
		if item.trimmed {
			return s
		}
		return fmt.Sprintf("%-*s", width, s)
	}
	either := func(first bool, a, b string) string {
		if !first {
			a = b
		}
		if strings.Contains(item.pattern, ".") {
			return a[:1] + "." + a[1:] + "."
		}
		return a
	}
	switch item.pattern {
	case "FX":
		return "", true
	case "AM", "PM", "A.M.", "P.M.":
		return either(m.clock/datetime.MicrosPerHour%24 < 12, "AM", "PM"), true
	}
	if m.isInterval {
		return "", false
	}
	offset := string(datetime.AppendOffset(nil, m.offset/60*60))
	switch item.pattern {
	case "AD", "BC", "A.D.", "B.C.":
		word = either(m.year > 0, "AD", "BC")
	case "MONTH":
		word = pad(time.Month(m.month).String(), len("September"))
	case "MON":
		word = time.Month(m.month).String()[:3]
	case "DAY":
		word = pad(m.date.Calendar().Weekday().String(), len("Wednesday"))
	case "DY":
		word = m.date.Calendar().Weekday().String()[:3]
	case "RM":
		word = pad(romanMonths[m.month-1], len("VIII"))
	case "TZ":
		word = m.zone
	case "TZH":
		word = offset[:3]
	case "TZM":
		word = (offset + ":00")[4:6]
	case "OF":
		word = offset
	}
	return word, true
}
