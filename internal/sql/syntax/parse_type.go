package syntax

import "github.com/quoratedb/quorate/internal/sql/sqlerr"

// SystemSchema is the schema of built-in types, functions and relations.
const SystemSchema = "pg_catalog"

func systemName(at Position, name string) Name {
	return Name{Position: at, Schema: SystemSchema, Name: name}
}

func (p *parser) typeName() *TypeName {
	t := p.keywordType(true)
	if t == nil {
		t = &TypeName{Name: p.routineName()}
		t.Modifiers = optional(p, (*parser).int32)
	}
	// PostgreSQL ignores the number and the size of an array's dimensions.
	t.Array = p.accept("array")
	for p.accept("[") {
		t.Array = true
		if !p.sees("]") {
			p.int32()
		}
		p.expect("]")
	}
	return t
}

var plainKeywordTypes = map[string]string{
	"int": "int4", "integer": "int4", "smallint": "int2", "bigint": "int8",
	"real": "float4", "boolean": "bool", "json": "json",
}

// keywordType parses a type that SQL spells with keywords, or returns nil. In
// a cast, but not before a literal, a bare char or bit has length one.
func (p *parser) keywordType(defaultLength bool) *TypeName {
	if p.peek(0).class != columnOnly && !p.sees("double", "precision") {
		return nil
	}
	at := p.pos()
	word := p.peek(0).text
	name, plain := plainKeywordTypes[word]
	var modifiers []int32
	switch {
	case plain:
		p.take()
	case p.accept("double", "precision"):
		name = "float8"
	case p.accept("float"):
		name = p.floatType()
	case p.acceptAny("numeric", "decimal", "dec"):
		name = "numeric"
		modifiers = optional(p, (*parser).int32)
	case p.accept("varchar"):
		name = "varchar"
		modifiers = p.precision()
	case p.acceptPhrase("bit", "char", "character", "nchar", "national char", "national character") != "":
		varying := p.accept("varying")
		switch {
		case word == "bit" && varying:
			name = "varbit"
		case word == "bit":
			name = "bit"
		case varying:
			name = "varchar"
		default:
			name = "bpchar"
		}
		if modifiers = p.precision(); modifiers == nil && !varying && defaultLength {
			modifiers = []int32{1}
		}
	case p.acceptAny("time", "timestamp"):
		name = word
		modifiers = p.precision()
		if !p.accept("without", "time", "zone") && p.accept("with", "time", "zone") {
			name += "tz"
		}
	case p.accept("interval"):
		name, modifiers = "interval", p.precision()
		if modifiers != nil {
			modifiers = []int32{IntervalFieldAll, modifiers[0]}
		} else {
			modifiers = p.intervalFields()
		}
	default:
		return nil
	}
	return &TypeName{Name: systemName(at, name), Modifiers: modifiers}
}

// precision parses an optional number in parentheses.
func (p *parser) precision() []int32 {
	if !p.accept("(") {
		return nil
	}
	n := p.int32()
	p.expect(")")
	return []int32{n}
}

func (p *parser) floatType() string {
	at := p.pos()
	bits := p.precision()
	switch {
	case bits == nil:
	case bits[0] < 1:
		p.refuse(at, sqlerr.InvalidParameterValue, "precision for type float must be at least 1 bit")
	case bits[0] > 53:
		p.refuse(at, sqlerr.InvalidParameterValue, "precision for type float must be less than 54 bits")
	case bits[0] <= 24:
		return "float4"
	}
	return "float8"
}

// intervalRanges lists the field clauses of an interval, longest first.
var intervalRanges = []struct {
	phrase string
	mask   int32
}{
	{"year to month", IntervalFieldYear | IntervalFieldMonth},
	{"day to hour", IntervalFieldDay | IntervalFieldHour},
	{"day to minute", IntervalFieldDay | IntervalFieldHour | IntervalFieldMinute},
	{"day to second", IntervalFieldDay | IntervalFieldHour | IntervalFieldMinute | IntervalFieldSecond},
	{"hour to minute", IntervalFieldHour | IntervalFieldMinute},
	{"hour to second", IntervalFieldHour | IntervalFieldMinute | IntervalFieldSecond},
	{"minute to second", IntervalFieldMinute | IntervalFieldSecond},
	{"year", IntervalFieldYear},
	{"month", IntervalFieldMonth},
	{"day", IntervalFieldDay},
	{"hour", IntervalFieldHour},
	{"minute", IntervalFieldMinute},
	{"second", IntervalFieldSecond},
}

// IntervalFields spells a field mask, as in "day to second". It is empty for
// IntervalFieldAll.
func IntervalFields(mask int32) string {
	for _, r := range intervalRanges {
		if r.mask == mask {
			return r.phrase
		}
	}
	return ""
}

func (p *parser) intervalFields() []int32 {
	for _, r := range intervalRanges {
		if p.acceptPhrase(r.phrase) == "" {
			continue
		}
		if r.mask&IntervalFieldSecond != 0 {
			return append([]int32{r.mask}, p.precision()...)
		}
		return []int32{r.mask}
	}
	return nil
}

// zoneInterval parses the rest of SET TIME ZONE INTERVAL, and spells it as the setting's value.
func (p *parser) zoneInterval() string {
	value := "INTERVAL " + QuoteString(p.str())
	at := p.pos()
	switch fields := p.intervalFields(); {
	case fields == nil:
		return value
	case fields[0] == IntervalFieldHour:
		return value + " HOUR"
	case fields[0] != IntervalFieldHour|IntervalFieldMinute:
		p.refuse(at, sqlerr.SyntaxError, "time zone interval must be HOUR or HOUR TO MINUTE")
	}
	return value + " HOUR TO MINUTE"
}

// collation parses the name after COLLATE. All collations are built in.
func (p *parser) collation() Name {
	name := p.name()
	if name.Schema != "" && name.Schema != SystemSchema {
		p.refuse(name.Position, sqlerr.UndefinedObject, `collation "%s" for encoding "UTF8" does not exist`, name)
	}
	return name
}

func (p *parser) typedName() TypedName { return TypedName{p.placedIdent(), p.typeName()} }
