package builtin

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
)

// templateFields holds what to_date or to_timestamp has read, and makes a date and a time of it.
type templateFields struct {
	// values has each field under its usual pattern. A field that is zero counts as not given.
	values map[string]int
	// yearDigits and fractionDigits are the widths of the patterns that read those fields.
	yearDigits, fractionDigits int
	twelveHours                bool
	// A date is given by the Gregorian calendar or by ISO weeks, but not by both.
	gregorian, isoWeeks bool
	// zone is set by an abbreviation. Otherwise TZH and TZM may give an offset, which is negative if west is set.
	zone *datetime.Zone
	west bool
}

// scannedTime is a reading of a zone's clocks.
type scannedTime struct {
	date  date
	clock int64
	zone  datetime.Zone
}

func (f *templateFields) set(item templateItem, field string, value int) {
	if earlier := f.values[field]; earlier != 0 && earlier != value {
		sqlerr.Refuse(sqlerr.InvalidDatetimeFormat, `conflicting values for "%s" field in formatting string`, item.text)
	}
	f.values[field] = value
}

func (f *templateFields) noteConvention(pattern string) {
	switch pattern {
	case "IYYY", "IYY", "IY", "I", "IW", "ID", "IDDD":
		f.isoWeeks = true
	case "Y,YYY", "YYYY", "YYY", "YY", "Y", "MONTH", "MON", "MM", "RM", "WW", "W", "DDD", "DD", "D":
		f.gregorian = true
	}
	if f.gregorian && f.isoWeeks {
		sqlerr.Refuse(sqlerr.InvalidDatetimeFormat, "invalid combination of date conventions")
	}
}

func (f *templateFields) resolve(text string, session *time.Location) scannedTime {
	clock, clockFits := f.clock()
	d, dateFits := f.date()
	if !dateFits || !clockFits {
		sqlerr.Refuse(sqlerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
	}
	scanned := scannedTime{sqlerr.Must(d.Checked()), clock, datetime.ZoneOf(session)}

	hours, hasHours := f.values["TZH"]
	minutes, hasMinutes := f.values["TZM"]
	offset := hours*3600 + minutes*60
	switch {
	case f.zone != nil:
		scanned.zone = *f.zone
	case hours < 0 || minutes < 0 || minutes > 59 || offset > datetime.MaxOffset:
		sqlerr.Refuse(sqlerr.InvalidTimeZoneDisplacementValue, `time zone displacement out of range: "%s"`, text)
	case f.west:
		scanned.zone = datetime.ZoneOf(time.FixedZone("", -offset))
	case hasHours || hasMinutes:
		scanned.zone = datetime.ZoneOf(time.FixedZone("", offset))
	}
	return scanned
}

// year returns the astronomical year, in which 1 BC is 0.
func (f *templateFields) year() int {
	year, century := f.values["YYYY"], f.values["CC"]
	if century != 0 && f.yearDigits <= 2 {
		inCentury := 1
		if year != 0 {
			inCentury = (year+99)%100 + 1
		}
		year = (max(century, -century)-1)*100 + inCentury
		if f.values["YYYY"] == 0 && (century < 0) != (f.values["BC"] == 1) {
			year += 99 // A century before Christ starts with its highest year.
		}
		if century < 0 {
			year = -year
		}
	}
	if f.values["BC"] == 1 {
		year = -year
	}
	if year < 0 {
		year++
	}
	return year
}

func (f *templateFields) date() (date, bool) {
	v := f.values
	year := f.year()
	month := cmp.Or(v["MM"], 1)
	day := cmp.Or(v["DD"], 1)
	if v["W"] != 0 {
		day = (v["W"]-1)*7 + 1
	}
	dayOfYear := v["DDD"]
	if v["WW"] != 0 && !f.isoWeeks {
		dayOfYear = (v["WW"]-1)*7 + 1
	}
	if dayOfYear != 0 && month == 1 && day == 1 && v["YYYY"] == 0 && v["CC"] == 0 && v["BC"] == 0 {
		sqlerr.Refuse(sqlerr.InvalidDatetimeFormat, "cannot calculate day of year without year information")
	}

	newYear := datetime.DateOf(year, 1, 1)
	fourth := newYear + 3 // always in the first ISO week
	firstMonday := fourth + date(1-isoWeekday(fourth.Calendar()))
	switch {
	case v["J"] != 0:
		return date(int64(v["J"]) - date(0).Julian()), true
	case f.isoWeeks && v["WW"] != 0:
		const monday = 2 // as the pattern D counts
		return firstMonday + date((v["WW"]-1)*7+(cmp.Or(v["D"], monday)-monday+7)%7), true
	case f.isoWeeks && dayOfYear != 0:
		return firstMonday + date(dayOfYear-1), true
	case dayOfYear != 0 && (month <= 1 || day <= 1):
		counted := (newYear + date(dayOfYear-1)).Calendar()
		if month <= 1 {
			month = int(counted.Month())
		}
		if day <= 1 {
			day = counted.Day()
		}
		return datetime.DateOf(year, month, day), counted.Year() == year && datetime.IsDate(year, month, day)
	}
	return datetime.DateOf(year, month, day), datetime.IsDate(year, month, day)
}

func (f *templateFields) clock() (int64, bool) {
	v := f.values
	sinceMidnight := v["SSSS"]
	hour := cmp.Or(v["HH24"], sinceMidnight/3600)
	minute := cmp.Or(v["MI"], sinceMidnight/60%60)
	second := cmp.Or(v["SS"], sinceMidnight%60)
	if _, hasMeridiem := v["PM"]; f.twelveHours || hasMeridiem {
		if hour < 1 || hour > 12 {
			sqlerr.Check(sqlerr.New(sqlerr.InvalidDatetimeFormat, `hour "%d" is invalid for the 12-hour clock`, hour).
				WithHint("Use the 24-hour clock, or give an hour between 1 and 12."))
		}
		hour = hour%12 + 12*v["PM"]
	}
	micros := v["MS"]*1000 + v["US"]
	fits := slices.Min([]int{hour, minute, second, micros}) >= 0 && hour < 24 && minute < 60 && second < 60 && micros < datetime.MicrosPerSecond
	if f.fractionDigits != 0 {
		unit := int(math.Pow10(6 - f.fractionDigits))
		micros = (micros + unit/2) / unit * unit
	}
	return int64(hour*3600+minute*60+second)*datetime.MicrosPerSecond + int64(micros), fits
}
