package catalog

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Parameters are the storage parameters that one kind of relation takes in WITH (...), by name.
// They tune PostgreSQL's storage, so Quorate only checks and records them.
type Parameters map[string]Parameter

// A Parameter refuses the values that a storage parameter cannot have.
type Parameter func(name, value string) error

// Check refuses an unknown or repeated parameter, and a bad value.
func (p Parameters) Check(options []syntax.Option) error {
	for i, o := range options {
		check := p[o.Name]
		namespace, _, qualified := strings.Cut(o.Name, ".")
		switch {
		case check == nil && qualified:
			return invalidParameter(`unrecognized parameter namespace "%s"`, namespace)
		case check == nil:
			return invalidParameter(`unrecognized parameter "%s"`, o.Name)
		case slices.ContainsFunc(options[:i], func(earlier syntax.Option) bool { return earlier.Name == o.Name }):
			return invalidParameter(`parameter "%s" specified more than once`, o.Name)
		}
		value := "true"
		if o.HasValue {
			value = o.Value
		}
		if err := check(o.Name, value); err != nil {
			return err
		}
	}
	return nil
}

// BoolParameter takes any spelling of true and false.
func BoolParameter(name, value string) error {
	if _, ok := types.ParseBool(value); !ok {
		return invalidParameter(`invalid value for boolean option "%s": %s`, name, value)
	}
	return nil
}

// IntParameter takes a number that rounds to one from least to most.
func IntParameter(least, most int) Parameter {
	return func(name, value string) error {
		n, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		n = math.RoundToEven(n)
		if err != nil || math.IsNaN(n) || math.Abs(n) > math.MaxInt32 {
			return invalidParameter(`invalid value for integer option "%s": %s`, name, value)
		}
		if int(n) < least || int(n) > most {
			return outOfBounds(name, value).WithDetail(`Valid values are between "%d" and "%d".`, least, most)
		}
		return nil
	}
}

// RealParameter takes a number from least to most.
func RealParameter(least, most float64) Parameter {
	return func(name, value string) error {
		n, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		if err != nil || math.IsNaN(n) {
			return invalidParameter(`invalid value for floating point option "%s": %s`, name, value)
		}
		if n < least || n > most {
			return outOfBounds(name, value).WithDetail(`Valid values are between "%f" and "%f".`, least, most)
		}
		return nil
	}
}

// EnumParameter takes one of some words, in any letter case.
func EnumParameter(words ...string) Parameter {
	return func(name, value string) error {
		if slices.Contains(words, strings.ToLower(value)) {
			return nil
		}
		last := len(words) - 1
		return invalidParameter(`invalid value for enum option "%s": %s`, name, value).
			WithDetail(`Valid values are "%s", and "%s".`, strings.Join(words[:last], `", "`), words[last])
	}
}

func outOfBounds(name, value string) *sqlerr.Error {
	return invalidParameter(`value %s out of bounds for option "%s"`, value, name)
}

func invalidParameter(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}
