package datetime

// These read only the forms that are written under DateStyle ISO, which mean the same in every session. They
// report false for all else, valid or not.

const (
	isoDateBytes      = len("2001-02-03")
	isoTimestampBytes = len("2001-02-03 04:05:06")
)

// twoDigits returns the number at a place in s. If it is none, the result is negative, even with 99 hundreds added.
func twoDigits(s string, at int) int {
	tens, ones := s[at]-'0', s[at+1]-'0'
	if tens > 9 || ones > 9 {
		return -10000
	}
	return int(10*tens + ones)
}

// ParseISODate reads a date such as 2001-02-03.
func ParseISODate(s string) (Date, bool) {
	if len(s) != isoDateBytes || s[4] != '-' || s[7] != '-' {
		return 0, false
	}
	year := 100*twoDigits(s, 0) + twoDigits(s, 2)
	month := twoDigits(s, 5)
	day := twoDigits(s, 8)
	if year < 1 || !IsDate(year, month, day) {
		return 0, false
	}
	return DateOf(year, month, day), true
}

// ParseISOTimestamp reads a timestamp such as 2001-02-03 04:05:06.789. With zoned, an offset in whole hours
// must follow, as in 04:05:06-07.
func ParseISOTimestamp(s string, zoned bool) (_ Timestamp, ok bool) {
	var offset int64
	if zoned {
		if s, offset, ok = cutISOOffset(s); !ok {
			return 0, false
		}
	}
	if len(s) < isoTimestampBytes || s[isoDateBytes] != ' ' {
		return 0, false
	}
	date, dateOK := ParseISODate(s[:isoDateBytes])
	clock, clockOK := parseISOClock(s[isoDateBytes+1:])
	return Timestamp(int64(date)*MicrosPerDay + clock - offset), dateOK && clockOK
}

func cutISOOffset(s string) (before string, micros int64, ok bool) {
	sign := len(s) - len("+07")
	if sign < 0 || s[sign] != '+' && s[sign] != '-' {
		return "", 0, false
	}
	hours := twoDigits(s, sign+1)
	micros = int64(hours) * MicrosPerHour
	if s[sign] == '-' {
		micros = -micros
	}
	return s[:sign], micros, hours >= 0 && hours*3600 <= MaxOffset
}

func parseISOClock(s string) (micros int64, ok bool) {
	hour, minute, second := twoDigits(s, 0), twoDigits(s, 3), twoDigits(s, 6)
	if s[2] != ':' || s[5] != ':' || uint(hour) > 23 || uint(minute) > 59 || uint(second) > 59 {
		return 0, false
	}
	micros = int64(hour*3600+minute*60+second) * MicrosPerSecond
	fraction := s[len("04:05:06"):]
	if fraction == "" {
		return micros, true
	}
	if fraction[0] != '.' || len(fraction) == 1 || len(fraction) > len(".000001") {
		return 0, false
	}
	unit := int64(MicrosPerSecond)
	for _, c := range []byte(fraction[1:]) {
		if !isDigit(c) {
			return 0, false
		}
		unit /= 10
		micros += int64(c-'0') * unit
	}
	return micros, true
}
