package datetime

import "strings"

// Unit is a unit of time, from the smallest up.
type Unit uint8

// The units. The zero Unit is none.
const (
	Microsecond Unit = iota + 1
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
)

// units gives the spellings of each unit and its length, in one of three measures.
var units = [...]struct {
	names  string
	length Interval
}{
	Microsecond: {"microsecond microseconds us usec usecs usecond useconds", Interval{Micros: 1}},
	Millisecond: {"millisecond milliseconds ms msec msecs msecond mseconds", Interval{Micros: 1000}},
	Second:      {"second seconds s sec secs", Interval{Micros: MicrosPerSecond}},
	Minute:      {"minute minutes m min mins", Interval{Micros: MicrosPerMinute}},
	Hour:        {"hour hours h hr hrs", Interval{Micros: MicrosPerHour}},
	Day:         {"day days d", Interval{Days: 1}},
	Week:        {"week weeks w", Interval{Days: 7}},
	Month:       {"month months mon mons", Interval{Months: 1}},
	Quarter:     {"quarter qtr", Interval{Months: 3}},
	Year:        {"year years y yr yrs", Interval{Months: 12}},
	Decade:      {"decade decades dec decs", Interval{Months: 120}},
	Century:     {"century centuries c cent", Interval{Months: 1200}},
	Millennium:  {"millennium millennia mil mils", Interval{Months: 12000}},
}

var unitsByName = func() map[string]Unit {
	byName := map[string]Unit{}
	for unit, u := range units {
		for name := range strings.FieldsSeq(u.names) {
			byName[name] = Unit(unit)
		}
	}
	return byName
}()

func (u Unit) String() string {
	name, _, _ := strings.Cut(units[u].names, " ")
	return name
}

// UnitNamed returns the unit with that lower-case name, or 0.
func UnitNamed(name string) Unit { return unitsByName[name] }

// Truncate returns the start of the unit that the wall-clock reading t lies in.
func (t Timestamp) Truncate(unit Unit) (Timestamp, error) {
	date, clock := t.Split()
	if !t.IsFinite() || unit < Day {
		return date.At(clock - clock%max(units[unit].length.Micros, 1))
	}
	year, month, _ := date.Calendar().Date()
	switch unit {
	case Day:
	case Week:
		date -= Date(date.Calendar().Weekday()+6) % 7
	default:
		months := int64(year)*12 + int64(month) - 1
		origin := int64(0)
		if unit > Decade {
			origin = 12 // centuries start in a year that ends in 1
		}
		_, past := floorDiv(months-origin, int64(units[unit].length.Months))
		date = DateOf(0, int(months-past)+1, 1)
	}
	return date.At(0)
}
