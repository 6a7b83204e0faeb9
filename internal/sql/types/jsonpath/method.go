package jsonpath

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

// call applies an item method.
func (e *evaluation) call(n *node, at place, it item, emit sink) error {
	switch {
	case n.text == "size" && it.Kind() == jsonb.Array:
		return emit(integer(it.Len()))
	case n.text == "size" && e.lax:
		return emit(integer(1))
	case n.text == "size":
		return at.misfit(arrayNotFound, "jsonpath item method .size() can only be applied to an array")
	case n.text == "keyvalue":
		return e.keyValues(it, emit)
	}
	result, err := methods[n.text](e, n, it)
	if err != nil {
		return err
	}
	return emit(result)
}

func (e *evaluation) keyValues(it item, emit sink) error {
	if it.Kind() != jsonb.Object {
		return sqlerr.New(objectNotFound, "jsonpath item method .keyvalue() can only be applied to an object")
	}
	// A pair is a copy, and is alive while the rest of the path is applied to it.
	bytes := 2 * len(it.Doc)
	defer e.release(bytes)
	if err := e.hold(bytes); err != nil {
		return err
	}
	id := integer(e.objects).Doc
	e.objects++
	for m := range it.Members() {
		pair := jsonb.NewObject([]jsonb.Member{{Key: "key", Value: jsonb.NewString(m.Key)}, {Key: "value", Value: m.Value}, {Key: "id", Value: id}})
		if err := emit(item{Doc: pair}); err != nil {
			return err
		}
	}
	return nil
}

func (it item) typeName() string {
	if it.moment != nil {
		return it.moment.typeName
	}
	return it.Kind().String()
}

// A converter is a method that makes one item of one.
type converter func(e *evaluation, n *node, it item) (item, error)

var methods = map[string]converter{
	"type": func(_ *evaluation, _ *node, it item) (item, error) {
		return item{Doc: jsonb.NewString(it.typeName())}, nil
	},
	"abs":     ofNumber(func(d numeric.Decimal) (numeric.Decimal, error) { return d.Abs(), nil }),
	"floor":   ofNumber(numeric.Decimal.Floor),
	"ceiling": ofNumber(numeric.Decimal.Ceil),
	"double": toNumber("double precision", func(_ *node, it item, d numeric.Decimal) (numeric.Decimal, bool) {
		if it.Kind() == jsonb.Number {
			return d, !math.IsInf(d.Float64(), 0)
		}
		d, err := numeric.FromFloat(d.Float64(), 15)
		return d, err == nil
	}),
	"number": toNumber("numeric", toDecimal), "decimal": toNumber("numeric", toDecimal),
	"integer": toNumber("integer", toInteger(math.MaxInt32)), "bigint": toNumber("bigint", toInteger(math.MaxInt64)),
	"string": toString, "boolean": toBoolean,
	"datetime": toMoment(""), "date": toMoment(dateType), "timestamp": toMoment(localType), "timestamp_tz": toMoment(zonedType),
}

func notApplicable(code sqlerr.Code, n *node, to string) (item, error) {
	return item{}, sqlerr.New(code, "jsonpath item method .%s() can only be applied to a %s", n.text, to)
}

func invalidArgument(n *node, it item, typeName string) (item, error) {
	return item{}, sqlerr.New(nonNumeric, `argument "%s" of jsonpath item method .%s() is invalid for type %s`, it.Content(), n.text, typeName)
}

func ofNumber(f func(numeric.Decimal) (numeric.Decimal, error)) converter {
	return func(_ *evaluation, n *node, it item) (item, error) {
		if it.Kind() != jsonb.Number {
			return notApplicable(nonNumeric, n, "numeric value")
		}
		d, err := f(it.Number())
		return number(d), err
	}
}

// A narrowing fits the value of an item to a numeric type, if it can.
type narrowing func(n *node, it item, d numeric.Decimal) (numeric.Decimal, bool)

func toNumber(typeName string, narrow narrowing) converter {
	return func(_ *evaluation, n *node, it item) (item, error) {
		if it.typeName() != "number" && it.typeName() != "string" {
			return notApplicable(nonNumeric, n, "string or numeric value")
		}
		if d, err := numeric.Parse(it.Content()); err == nil && d.IsFinite() {
			if d, ok := narrow(n, it, d); ok && d.IsFinite() {
				return number(d), nil
			}
		}
		return invalidArgument(n, it, typeName)
	}
}

func toDecimal(n *node, _ item, d numeric.Decimal) (numeric.Decimal, bool) {
	const maxDigits = 1000
	var limits [2]int64 // the precision and the scale
	for i, arg := range n.args {
		limits[i], _ = arg.Number().Int64()
	}
	if n.args == nil || max(limits[0], limits[1]) > maxDigits {
		return d, n.args == nil
	}
	d = d.Round(int(limits[1]))
	return d, d.IsZero() || numeric.Compare(d.Truncate(int(limits[1]-limits[0])), numeric.FromInt(0)) == 0
}

func toInteger(most int64) narrowing {
	return func(_ *node, it item, d numeric.Decimal) (numeric.Decimal, bool) {
		n, ok := d.Round(0).Int64()
		return numeric.FromInt(n), ok && n <= most && n >= -most-1 && (it.Kind() == jsonb.Number || !strings.ContainsAny(it.Content(), ".eE"))
	}
}

func toString(_ *evaluation, n *node, it item) (item, error) {
	switch it.Kind() {
	case jsonb.String:
		return item{Doc: it.Doc}, nil
	case jsonb.Number, jsonb.False, jsonb.True:
		return item{Doc: jsonb.NewString(it.String())}, nil
	}
	return notApplicable(nonNumeric, n, "boolean, string, numeric, or datetime value")
}

func toBoolean(_ *evaluation, n *node, it item) (item, error) {
	text := strings.ToLower(it.Content())
	value := unknown
	switch it.typeName() {
	case "boolean":
		return it, nil
	case "number":
		if n, err := strconv.ParseInt(text, 10, 32); err == nil {
			value = truthOf(n != 0)
		}
	case "string":
		if i := slices.Index(strings.Fields("t f true false y n yes no on off 1 0"), text); i >= 0 {
			value = truthOf(i%2 == 0)
		}
	default:
		return notApplicable(nonNumeric, n, "boolean, string, or numeric value")
	}
	if value == unknown {
		return invalidArgument(n, it, "boolean")
	}
	return item{Doc: jsonb.Literal(jsonb.Kind(value))}, nil
}

const (
	dateType  = "date"
	localType = "timestamp without time zone"
	zonedType = "timestamp with time zone"
)

// moment is a date or a timestamp.
type moment struct {
	typeName string
	at       datetime.Timestamp
	zone     *time.Location // in which one with a time zone was written
}

var (
	isoMoment = regexp.MustCompile(`^\d{4}-\d\d?-\d\d?([ T]\d\d?:\d\d:\d\d(?:\.\d+)? ?(Z|[-+]\d\d?(?::\d\d)?)?)?$`)
	isoClock  = regexp.MustCompile(`^\d\d?:\d\d:\d\d`)
)

// toMoment reads a string in ISO form, as a type or else as the type that it looks like.
func toMoment(typeName string) converter {
	return func(e *evaluation, n *node, it item) (item, error) {
		if it.typeName() != "string" {
			return notApplicable(badDatetime, n, "string")
		}
		parts := isoMoment.FindStringSubmatch(it.Content())
		parser := datetime.Parser{Location: time.UTC, Now: time.Now, DayFirst: func() bool { return false }}
		if isoClock.MatchString(it.Content()) {
			return item{}, sqlerr.Unsupported("a time of day in a jsonpath")
		}
		m := moment{typeName: dateType}
		local, err := parser.Timestamp(it.Content())
		if parts == nil || err != nil {
			return item{}, sqlerr.New(badDatetime, `%s format is not recognized: "%s"`, n.text, it.Content())
		}
		m.at, err = parser.Instant(it.Content())
		if parts[2] != "" {
			m.typeName = zonedType
			m.zone = time.FixedZone("", int((local-m.at)/datetime.MicrosPerSecond))
		} else if parts[1] != "" {
			m.typeName = localType
		}
		if err == nil {
			m, err = e.convert(m, cmp.Or(typeName, m.typeName))
		}
		text := m.at.AppendJSON(nil, m.zone)
		if m.typeName == dateType {
			text, _, _ = bytes.Cut(text, []byte("T"))
		}
		return item{jsonb.NewString(string(text)), &m}, err
	}
}

func (e *evaluation) convert(m moment, to string) (moment, error) {
	switch {
	case (m.typeName == zonedType) == (to == zonedType):
	case e.Location == nil:
		names := strings.NewReplacer(localType, "timestamp", zonedType, "timestamptz")
		return m, sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert value from %s to %s without time zone usage",
			names.Replace(m.typeName), names.Replace(to)).WithHint("Use *_tz() function for time zone support.")
	case to == zonedType:
		m.at = m.at.Instant(e.Location)
		m.zone = e.Location
	default:
		m.at = m.at.Local(e.Location)
		m.zone = nil
	}
	m.typeName = to
	if to == dateType {
		_, clock := m.at.Split()
		m.at -= datetime.Timestamp(clock)
	}
	return m, nil
}

func (e *evaluation) compareMoments(a, b *moment) (int, error) {
	common := localType
	if a.typeName == zonedType || b.typeName == zonedType {
		common = zonedType
	}
	x, xErr := e.convert(*a, common)
	y, yErr := e.convert(*b, common)
	return cmp.Compare(x.at, y.at), cmp.Or(xErr, yErr)
}
