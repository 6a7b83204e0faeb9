package datetime

import (
	"bytes"
	"fmt"
	"strconv"
	"time"
)

// Append appends d in ISO style.
func (d Date) Append(dst []byte) []byte {
	if !d.IsFinite() {
		return appendInfinity(dst, d < 0)
	}
	return d.appendEra(d.appendDay(dst))
}

func (d Date) appendDay(dst []byte) []byte {
	year, month, day := d.Calendar().Date()
	dst = appendPadded(dst, int64(max(year, 1-year)), 4)
	return appendPadded(append(appendPadded(append(dst, '-'), int64(month), 2), '-'), int64(day), 2)
}

func (d Date) appendEra(dst []byte) []byte {
	const firstDayAD = -730119
	if d < firstDayAD {
		return append(dst, " BC"...)
	}
	return dst
}

// Append appends t in ISO style: as an instant in loc, or as a plain reading
// if loc is nil.
func (t Timestamp) Append(dst []byte, loc *time.Location) []byte { return t.append(dst, loc, ' ') }

// AppendJSON is Append in the stricter spelling of ISO 8601 that JSON uses.
func (t Timestamp) AppendJSON(dst []byte, loc *time.Location) []byte { return t.append(dst, loc, 'T') }

func (t Timestamp) append(dst []byte, loc *time.Location, separator byte) []byte {
	if !t.IsFinite() {
		return appendInfinity(dst, t < 0)
	}
	var offset int
	if loc != nil {
		_, offset = t.Zone(loc)
	}
	date, clock := (t + Timestamp(offset)*MicrosPerSecond).Split()
	dst = AppendClock(append(date.appendDay(dst), separator), clock)
	if loc != nil {
		dst = AppendOffset(dst, offset)
		if separator == 'T' && offset%3600 == 0 {
			dst = append(dst, ":00"...)
		}
	}
	return date.appendEra(dst)
}

// AppendClock appends the size of micros as hours, minutes and seconds.
func AppendClock(dst []byte, micros int64) []byte {
	hours, rest := micros/MicrosPerHour, micros%MicrosPerHour
	hours = max(hours, -hours)
	rest = max(rest, -rest)
	dst = appendPadded(append(appendPadded(dst, hours, 2), ':'), rest/MicrosPerMinute, 2)
	return appendSeconds(append(dst, ':'), rest%MicrosPerMinute, 2)
}

func appendSeconds(dst []byte, micros int64, width int) []byte {
	dst = appendPadded(dst, micros/MicrosPerSecond, width)
	if fraction := micros % MicrosPerSecond; fraction != 0 {
		dst = bytes.TrimRight(appendPadded(append(dst, '.'), fraction, 6), "0")
	}
	return dst
}

// AppendOffset appends seconds east of UTC, as in +02 or -03:30.
func AppendOffset(dst []byte, offset int) []byte {
	sign := byte('+')
	size := int64(offset)
	if offset < 0 {
		sign, size = '-', -size
	}
	dst = appendPadded(append(dst, sign), size/3600, 2)
	if size%3600 != 0 {
		dst = appendPadded(append(dst, ':'), size/60%60, 2)
	}
	if size%60 != 0 {
		dst = appendPadded(append(dst, ':'), size%60, 2)
	}
	return dst
}

// Append appends i in the style "postgres": 1 year 2 mons -3 days +04:05:06.
func (i Interval) Append(dst []byte) []byte {
	if !i.IsFinite() {
		return appendInfinity(dst, i.Micros < 0)
	}
	start := len(dst)
	afterNegative := false
	beginPart := func(negative bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if negative {
			dst = append(dst, '-')
		} else if afterNegative {
			dst = append(dst, '+')
		}
		afterNegative = negative
	}
	for k, n := range [...]int64{int64(i.Months / 12), int64(i.Months % 12), int64(i.Days)} {
		if n == 0 {
			continue
		}
		beginPart(n < 0)
		dst = append(strconv.AppendInt(dst, max(n, -n), 10), [...]string{" year", " mon", " day"}[k]...)
		if n != 1 {
			dst = append(dst, 's')
		}
	}
	if i.Micros != 0 || len(dst) == start {
		beginPart(i.Micros < 0)
		dst = AppendClock(dst, i.Micros)
	}
	return dst
}

// AppendISO appends i in the style "iso_8601": P1Y2M-3DT4H5M6S.
func (i Interval) AppendISO(dst []byte) []byte {
	switch {
	case !i.IsFinite():
		return i.Append(dst)
	case i == Interval{}:
		return append(dst, "PT0S"...)
	}
	part := func(n int64, unit byte) {
		if n != 0 {
			dst = fmt.Appendf(dst, "%d%c", n, unit)
		}
	}
	dst = append(dst, 'P')
	part(int64(i.Months/12), 'Y')
	part(int64(i.Months%12), 'M')
	part(int64(i.Days), 'D')
	if i.Micros != 0 {
		dst = append(dst, 'T')
	}
	part(i.Micros/MicrosPerHour, 'H')
	part(i.Micros%MicrosPerHour/MicrosPerMinute, 'M')
	if micros := i.Micros % MicrosPerMinute; micros != 0 {
		if micros < 0 {
			dst = append(dst, '-')
		}
		dst = append(appendSeconds(dst, max(micros, -micros), 1), 'S')
	}
	return dst
}

func appendInfinity(dst []byte, negative bool) []byte {
	if negative {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

func appendPadded(dst []byte, n int64, width int) []byte {
	for limit := int64(10); width > 1; width, limit = width-1, limit*10 {
		if n < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, n, 10)
}
