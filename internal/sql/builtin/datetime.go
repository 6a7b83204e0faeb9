package builtin

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

type (
	date      = datetime.Date
	timestamp = datetime.Timestamp
	interval  = datetime.Interval
)

var (
	addIntervals      = binaryErr(interval.Add)
	subtractIntervals = binaryErr(func(a, b interval) (interval, error) {
		b, err := b.Neg()
		if err != nil {
			return b, err
		}
		return a.Add(b)
	})
	multiplyInterval = binaryErr(func(i interval, factor float64) (interval, error) {
		return i.Scale(func(x float64) float64 { return x * factor })
	})
)

func init() {
	defineDateTimeCasts()
	defineClocks()
	defineDateTimeArithmetic()
	defineDateTimeConstructors()
	defineZoneConversions()

	Define("isfinite(date) bool", unary(date.IsFinite))
	defineEach("timestamp timestamptz", "isfinite(T) bool", unary(timestamp.IsFinite))
	Define("isfinite(interval) bool", unary(interval.IsFinite))
	Define("justify_hours(interval) interval", unaryErr(func(i interval) (interval, error) { return i.Justify(true, false) }))
	Define("justify_days(interval) interval", unaryErr(func(i interval) (interval, error) { return i.Justify(false, true) }))
	Define("justify_interval(interval) interval", unaryErr(func(i interval) (interval, error) { return i.Justify(true, true) }))
	defineEach("timestamp timestamptz", "date_bin(interval, T, T) T", variadic(dateBin))
	defineEach("time timetz timestamp timestamptz", "overlaps(T, T, T, T) bool", variadic(overlaps), CalledOnNull)
	for _, params := range []string{"T, interval, T, interval", "T, interval, T, T", "T, T, T, interval"} {
		defineEach("time timestamp timestamptz", "overlaps("+params+") bool", overlapsFor, CalledOnNull, Stable)
	}

	Define("age(timestamp, timestamp) interval", binaryErr(timestamp.Age))
	Define("age(timestamptz, timestamptz) interval", withEnv(func(env Env, args []Value) (interval, error) {
		return local(env, args[0]).Age(local(env, args[1]))
	}), Stable)
	defineEach("timestamp timestamptz", "age(T) interval", func(env Env, c *Call, args []Value) (Value, error) {
		today, _ := localNow(env).Truncate(datetime.Day)
		age, err := today.Age(args[0].Timestamp().Local(zoneOf(env, c.Args[0])))
		return types.NewInterval(age), err
	}, Stable)
}

// local returns what the session's clocks show at an instant.
func local(env Env, instant Value) timestamp { return instant.Timestamp().Local(env.Location()) }

func now(env Env) timestamp      { return datetime.FromTime(env.TransactionTime()) }
func localNow(env Env) timestamp { return now(env).Local(env.Location()) }

// zoneOf returns the zone in which calendar arithmetic on a type is done.
func zoneOf(env Env, t *types.Type) *time.Location {
	if t.Is(types.TimestampTZ) {
		return env.Location()
	}
	return time.UTC
}

func dateOf(t timestamp) date {
	d, _ := t.Split()
	return d
}

func clockOf(t timestamp) Value {
	_, clock := t.Split()
	return optional(types.NewInt(clock), t.IsFinite())
}

func timeTZOf(instant timestamp, loc *time.Location) Value {
	_, offset := instant.Zone(loc)
	_, clock := instant.Local(loc).Split()
	return optional(types.NewInt(int64(datetime.NewTimeTZ(clock, offset))), instant.IsFinite())
}

func midnight(d date) (timestamp, error) { return d.At(0) }

func defineDateTimeCasts() {
	defineCast("date", "timestamp", Implicit, unaryErr(midnight))
	defineCast("date", "timestamptz", Implicit, func(env Env, v Value) (Value, error) {
		t, err := midnight(v.Date())
		return types.IntResult(t.Instant(env.Location()), err)
	})
	defineCast("timestamp", "timestamptz", Implicit, func(env Env, v Value) (Value, error) {
		return types.IntResult(v.Timestamp().Instant(env.Location()).Checked())
	})
	defineCast("timestamp", "date", Assignment, unary(dateOf))
	defineCast("timestamp", "time", Assignment, unary(clockOf))
	defineCast("timestamptz", "timestamp", Assignment, func(env Env, v Value) (Value, error) {
		return types.IntResult(local(env, v).Checked())
	})
	defineCast("timestamptz", "date", Assignment, func(env Env, v Value) (Value, error) {
		return types.IntResult(dateOf(local(env, v)), nil)
	})
	defineCast("timestamptz", "time", Assignment, func(env Env, v Value) (Value, error) { return clockOf(local(env, v)), nil })
	defineCast("timestamptz", "timetz", Assignment, func(env Env, v Value) (Value, error) {
		return timeTZOf(v.Timestamp(), env.Location()), nil
	})
	defineCast("time", "interval", Implicit, unary(func(clock int64) interval { return interval{Micros: clock} }))
	defineCast("time", "timetz", Implicit, func(env Env, v Value) (Value, error) {
		_, offset := now(env).Zone(env.Location())
		return types.IntResult(datetime.NewTimeTZ(v.Int(), offset), nil)
	})
	defineCast("timetz", "time", Assignment, unary(func(t datetime.TimeTZ) int64 {
		clock, _ := t.Split()
		return clock
	}))
	defineCast("interval", "time", Assignment, unaryErr(func(i interval) (int64, error) { return addToClock(0, i) }))
}

func defineClocks() {
	Define("now|transaction_timestamp|current_timestamp() timestamptz", ofEnv(now), Stable)
	Define("statement_timestamp() timestamptz", ofEnv(func(env Env) timestamp { return datetime.FromTime(env.StatementTime()) }), Stable)
	Define("clock_timestamp() timestamptz", ofEnv(func(Env) timestamp { return datetime.FromTime(time.Now()) }), Volatile)
	Define("localtimestamp() timestamp", ofEnv(localNow), Stable)
	Define("localtime() time", ofEnv(func(env Env) Value { return clockOf(localNow(env)) }), Stable)
	Define("current_date() date", ofEnv(func(env Env) date { return dateOf(localNow(env)) }), Stable)
	Define("current_time() timetz", ofEnv(func(env Env) Value { return timeTZOf(now(env), env.Location()) }), Stable)
	Define("timeofday() text", ofEnv(func(env Env) string {
		return time.Now().In(env.Location()).Format("Mon Jan 02 15:04:05.000000 2006 MST")
	}), Volatile)
}

func defineDateTimeArithmetic() {
	// defineShift declares x + interval, interval + x and x - interval.
	defineShift := func(operand, result string, add binaryFunc) {
		Define("+("+operand+", interval) "+result, add)
		Define("+(interval, "+operand+") "+result, swapped(add))
		Define("-("+operand+", interval) "+result, binaryErr(func(x Value, i interval) (Value, error) {
			back, err := i.Neg()
			if err != nil {
				return types.Null, err
			}
			return add(x, types.NewInterval(back))
		}))
	}
	defineShift("timestamp", "timestamp", binaryErr(func(t timestamp, i interval) (timestamp, error) { return t.Add(i, time.UTC) }))
	defineShift("date", "timestamp", binaryErr(func(d date, i interval) (timestamp, error) {
		t, err := midnight(d)
		if err != nil {
			return 0, err
		}
		return t.Add(i, time.UTC)
	}))
	defineShift("time", "time", binaryErr(addToClock))
	defineShift("timetz", "timetz", binaryErr(func(t datetime.TimeTZ, i interval) (datetime.TimeTZ, error) {
		clock, offset := t.Split()
		clock, err := addToClock(clock, i)
		return datetime.NewTimeTZ(clock, offset), err
	}))
	forward := withEnv(shiftInstant)
	back := withEnv(func(env Env, args []Value) (timestamp, error) {
		i, err := args[1].Interval().Neg()
		if err != nil {
			return 0, err
		}
		return shiftInstant(env, append([]Value{args[0], types.NewInterval(i)}, args[2:]...))
	})
	Define("date_add|+(timestamptz, interval) timestamptz", forward, Stable)
	Define("date_add(timestamptz, interval, text) timestamptz", forward)
	Define("date_subtract|-(timestamptz, interval) timestamptz", back, Stable)
	Define("date_subtract(timestamptz, interval, text) timestamptz", back)
	Define("+(interval, timestamptz) timestamptz", withEnv(func(env Env, args []Value) (timestamp, error) {
		return shiftInstant(env, []Value{args[1], args[0]})
	}), Stable)

	Define("+(date, int4) date", binaryErr(addDays))
	Define("+(int4, date) date", swapped(binaryErr(addDays)))
	Define("-(date, int4) date", binaryErr(func(d, days date) (date, error) { return addDays(d, -days) }))
	Define("+(date, time) timestamp", binaryErr(date.At))
	Define("+(time, date) timestamp", swapped(binaryErr(date.At)))
	Define("+(date, timetz) timestamptz", binaryErr(func(d date, t datetime.TimeTZ) (timestamp, error) {
		clock, offset := t.Split()
		return d.At(clock - int64(offset)*datetime.MicrosPerSecond)
	}))
	Define("-(date, date) int4", binaryErr(func(a, b date) (date, error) {
		if !a.IsFinite() || !b.IsFinite() {
			return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot subtract infinite dates")
		}
		return a - b, nil
	}))
	Define("-(time, time) interval", binary(func(a, b int64) interval { return interval{Micros: a - b} }))
	defineEach("timestamp timestamptz", "-(T, T) interval", binaryErr(timestamp.Sub))

	Define("+(interval, interval) interval", addIntervals)
	Define("-(interval, interval) interval", subtractIntervals)
	Define("-(interval) interval", unaryErr(interval.Neg))
	Define("*(interval, float8) interval", multiplyInterval)
	Define("*(float8, interval) interval", swapped(multiplyInterval))
	Define("/(interval, float8) interval", binaryErr(divideInterval))
}

// shiftInstant takes an instant, an interval and optionally a zone.
func shiftInstant(env Env, args []Value) (timestamp, error) {
	zone, err := zoneArgument(env, args[2:])
	if err != nil {
		return 0, err
	}
	return args[0].Timestamp().Add(args[1].Interval(), zone.At(args[0].Timestamp()))
}

func addDays(d, days date) (date, error) {
	if !d.IsFinite() {
		return d, nil
	}
	return (d + days).Checked()
}

func addToClock(clock int64, i interval) (int64, error) {
	if !i.IsFinite() {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot add infinite interval to time")
	}
	return datetime.WrapClock(clock + i.Micros%datetime.MicrosPerDay), nil
}

func divideInterval(i interval, divisor float64) (interval, error) {
	if divisor == 0 {
		return i, numeric.DivisionByZero()
	}
	return i.Scale(func(x float64) float64 { return x / divisor })
}

func defineDateTimeConstructors() {
	const dateArgs, timeArgs = "year int4, month int4, day int4", "hour int4, min int4, sec float8"
	Define("make_date("+dateArgs+") date", variadic(makeDate))
	Define("make_time("+timeArgs+") time", variadic(makeClock))
	Define("make_timestamp("+dateArgs+", "+timeArgs+") timestamp", variadic(makeTimestamp))
	makeInstant := withEnv(func(env Env, args []Value) (timestamp, error) {
		zone, err := offsetOrZoneArgument(env, args[6:])
		if err != nil {
			return 0, err
		}
		t, err := makeTimestamp(args)
		return t.Instant(zone.AtLocal(t)), err
	})
	Define("make_timestamptz("+dateArgs+", "+timeArgs+") timestamptz", makeInstant, Stable)
	Define("make_timestamptz("+dateArgs+", "+timeArgs+", timezone text) timestamptz", makeInstant, Stable)
	Define("make_interval(years int4=0, months int4=0, weeks int4=0, days int4=0, hours int4=0, mins int4=0, secs float8=0) interval",
		variadic(func(args []Value) (interval, error) {
			whole, err := datetime.NewInterval(args[0].Int()*12+args[1].Int(), args[2].Int()*7+args[3].Int(),
				args[4].Int()*datetime.MicrosPerHour+args[5].Int()*datetime.MicrosPerMinute)
			if err != nil {
				return whole, err
			}
			if math.IsInf(args[6].Float(), 0) {
				return whole, sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
			}
			seconds, err := interval{Micros: datetime.MicrosPerSecond}.Scale(func(x float64) float64 { return x * args[6].Float() })
			if err != nil {
				return seconds, err
			}
			return whole.Add(seconds)
		}))
	Define("to_timestamp(float8) timestamptz", unaryErr(func(seconds float64) (timestamp, error) {
		micros := math.RoundToEven((seconds + float64(datetime.UnixEpoch/datetime.MicrosPerSecond)) * datetime.MicrosPerSecond)
		switch {
		case math.IsInf(seconds, 1):
			return datetime.Infinity, nil
		case math.IsInf(seconds, -1):
			return datetime.NegInfinity, nil
		case !(math.Abs(micros) < math.MaxInt64):
			return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range")
		}
		return timestamp(micros).Checked()
	}))
}

func makeDate(args []Value) (date, error) {
	year := int(args[0].Int())
	month := int(args[1].Int())
	day := int(args[2].Int())
	if year < 0 {
		year++
	}
	if args[0].Int() == 0 || !datetime.IsDate(year, month, day) {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date field value out of range: %d-%02d-%02d", args[0].Int(), month, day)
	}
	return datetime.DateOf(year, month, day).Checked()
}

func makeClock(args []Value) (int64, error) {
	hour := args[0].Int()
	minute := args[1].Int()
	second := args[2].Float()
	clock := hour*datetime.MicrosPerHour + minute*datetime.MicrosPerMinute + int64(math.RoundToEven(second*datetime.MicrosPerSecond))
	if hour < 0 || minute < 0 || minute > 59 || !(second >= 0 && second <= 60) || clock > datetime.MicrosPerDay {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time field value out of range: %d:%02d:%02g", hour, minute, second)
	}
	return clock, nil
}

func makeTimestamp(args []Value) (timestamp, error) {
	d, err := makeDate(args)
	if err != nil {
		return 0, err
	}
	clock, err := makeClock(args[3:])
	if err != nil {
		return 0, err
	}
	return d.At(clock)
}

// zoneArgument returns the zone that the first of args gives by its name or its
// offset, or the session's if args is empty.
func zoneArgument(env Env, args []Value) (datetime.Zone, error) {
	switch {
	case len(args) == 0:
		return datetime.ZoneOf(env.Location()), nil
	case args[0].Kind() != types.KindInterval:
		return datetime.FindZone(args[0].Text(), env.Location())
	}
	i := args[0].Interval()
	if i.Months != 0 || i.Days != 0 || max(i.Micros, -i.Micros) > datetime.MicrosPerDay {
		return datetime.Zone{}, invalidParameter(`interval time zone "%s" must not include months or days`, i.Append(nil))
	}
	return datetime.ZoneOf(time.FixedZone("", int(i.Micros/datetime.MicrosPerSecond))), nil
}

// offsetOrZoneArgument reads +2 as a literal does, east of UTC. To zoneArgument that is a POSIX
// zone, which lies west.
func offsetOrZoneArgument(env Env, args []Value) (datetime.Zone, error) {
	if len(args) == 0 || strings.IndexAny(args[0].Text(), "+-0123456789") != 0 {
		return zoneArgument(env, args)
	}
	text := args[0].Text()
	if text[0] != '+' && text[0] != '-' {
		return datetime.Zone{}, invalidParameter(`invalid input syntax for type numeric time zone: "%s"`, text)
	}
	location, err := datetime.ParseOffset(text)
	if err != nil {
		return datetime.Zone{}, invalidParameter(`numeric time zone "%s" out of range`, text)
	}
	return datetime.ZoneOf(location), nil
}

func defineZoneConversions() {
	define := func(from, to string, volatility Volatility, convert func(Env, Value, datetime.Zone) (Value, error)) {
		impl := withEnv(func(env Env, args []Value) (Value, error) {
			zone, err := zoneArgument(env, args[:len(args)-1])
			if err != nil {
				return types.Null, err
			}
			return convert(env, args[len(args)-1], zone)
		})
		defineEach("text interval", "timezone(T, "+from+") "+to, impl, volatility)
		Define("timezone("+from+") "+to, impl, Stable)
	}
	define("timestamptz", "timestamp", Immutable, func(_ Env, v Value, zone datetime.Zone) (Value, error) {
		return types.IntResult(v.Timestamp().Local(zone.At(v.Timestamp())).Checked())
	})
	define("timestamp", "timestamptz", Immutable, func(_ Env, v Value, zone datetime.Zone) (Value, error) {
		return types.IntResult(v.Timestamp().Instant(zone.AtLocal(v.Timestamp())).Checked())
	})
	define("timetz", "timetz", Stable, func(env Env, v Value, zone datetime.Zone) (Value, error) {
		clock, from := datetime.TimeTZ(v.Int()).Split()
		_, to := now(env).Zone(zone.At(now(env)))
		return types.IntResult(datetime.NewTimeTZ(datetime.WrapClock(clock+int64(to-from)*datetime.MicrosPerSecond), to), nil)
	})
}

func dateBin(args []Value) (timestamp, error) {
	stride := args[0].Interval()
	t := args[1].Timestamp()
	origin := args[2].Timestamp()
	width := int64(stride.Days)*datetime.MicrosPerDay + stride.Micros
	switch {
	case !t.IsFinite():
		return t, nil
	case !origin.IsFinite():
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "origin out of range")
	case stride.Months != 0:
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	case width <= 0:
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "stride must be greater than zero")
	}
	return t.AddMicros(-((int64(t-origin)%width + width) % width))
}

// overlaps compares two periods, each of which may lack one end.
func overlaps(args []Value) (Value, error) {
	sorted := func(a, b Value) (start, end Value) {
		if types.Compare(a, b) > 0 {
			return b, a
		}
		return a, b
	}
	firstStart, firstEnd := sorted(args[0], args[1])
	secondStart, secondEnd := sorted(args[2], args[3])
	order := types.Compare(firstStart, secondStart)
	if order > 0 {
		firstStart, firstEnd, secondStart, secondEnd = secondStart, secondEnd, firstStart, firstEnd
	}
	switch {
	case firstStart.IsNull() || secondStart.IsNull() || firstEnd.IsNull():
		return types.Null, nil
	case order != 0 && types.Compare(secondStart, firstEnd) < 0:
		return types.NewBool(true), nil
	}
	return optional(types.NewBool(order == 0), !secondEnd.IsNull()), nil
}

// overlapsFor is overlaps where a period may be given by its length.
func overlapsFor(env Env, c *Call, args []Value) (_ Value, err error) {
	ends := slices.Clone(args)
	for i := 0; i < len(ends) && err == nil; i += 2 {
		switch start, length := args[i], args[i+1]; {
		case length.Kind() != types.KindInterval:
		case start.IsNull():
			ends[i+1] = start
		case c.Args[i].Is(types.Time):
			ends[i+1] = types.NewInt(datetime.WrapClock(start.Int() + length.Interval().Micros))
		default:
			ends[i+1], err = types.IntResult(start.Timestamp().Add(length.Interval(), zoneOf(env, c.Args[i])))
		}
	}
	if err != nil {
		return types.Null, err
	}
	return overlaps(ends)
}
