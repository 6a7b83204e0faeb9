package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A value is where an option's text goes.
type value struct {
	kind string // what the manual calls the argument; "" for a switch
	set  func(text string) error
}

const durationKind = "DURATION"

func parsed[T any](kind string, field *T, parse func(string) (T, error)) value {
	return value{kind, func(text string) (err error) {
		*field, err = parse(text)
		return err
	}}
}

func text(kind string, field *string) value {
	return parsed(kind, field, func(s string) (string, error) { return s, nil })
}

func list(kind string, field *[]string) value {
	return parsed(kind, field, func(s string) ([]string, error) { return splitList(s), nil })
}

func splitList(s string) []string {
	var items []string
	for item := range strings.SplitSeq(s, ",") {
		item = strings.TrimSpace(item)
		if item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

func parseBool(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "t", "1", "yes", "on":
		return true, nil
	case "false", "f", "0", "no", "off":
		return false, nil
	}
	return false, errors.New("want true or false")
}

func boolean(field *bool) value { return parsed("", field, parseBool) }

// inverted is a switch that is on by default, for a field that is off by default.
func inverted(field *bool) value {
	return parsed("", field, func(s string) (bool, error) {
		on, err := parseBool(s)
		return !on, err
	})
}

func parseCount(s string) (int, error) {
	n, err := strconv.Atoi(s)
	if err != nil || n < 0 {
		return 0, errors.New("want a whole number that is not negative")
	}
	return n, nil
}

func count(field *int) value { return parsed("N", field, parseCount) }

// zeroIsOff is for options where 0 means off or unbounded. In a Config that is
// a negative number, since 0 is the default.
func zeroIsOff[T int | int64 | time.Duration](option func(*T) value, field *T) value {
	inner := option(field)
	return value{inner.kind, func(text string) error {
		err := inner.set(text)
		if *field == 0 {
			*field = -1
		}
		return err
	}}
}

func duration(field *time.Duration) value { return parsed(durationKind, field, time.ParseDuration) }

// countOf is a duration that etcd takes as a bare number of some unit.
func countOf(unit time.Duration, kind string, field *time.Duration) value {
	return parsed(kind, field, func(s string) (time.Duration, error) {
		n, err := strconv.ParseUint(s, 10, 32)
		if err != nil || n == 0 {
			return 0, fmt.Errorf("want a positive number of %s", strings.ToLower(kind))
		}
		return time.Duration(n) * unit, nil
	})
}

func size(field *int64) value {
	return parsed("BYTES", field, func(s string) (int64, error) {
		if n, err := strconv.ParseInt(s, 10, 64); err == nil {
			return n, nil
		}
		n, err := humanize.ParseBytes(s)
		if err != nil || n > math.MaxInt64 {
			return 0, errors.New("want a size such as 1048576, 512MiB or 2GB")
		}
		return int64(n), nil
	})
}

func choice(field *string, choices ...string) value {
	return parsed(strings.Join(choices, "|"), field, func(s string) (string, error) {
		if !slices.Contains(choices, s) {
			return "", fmt.Errorf("want one of %s", strings.Join(choices, ", "))
		}
		return s, nil
	})
}

// either is a choice of two words, of which the second sets the field.
func either(field *bool, off, on string) value {
	var word string
	inner := choice(&word, off, on)
	return parsed(inner.kind, field, func(s string) (bool, error) { return s == on, inner.set(s) })
}

// The values of options that have no effect still have their form checked.
func anySwitch() value   { return boolean(new(bool)) }
func anyCount() value    { return count(new(int)) }
func anyDuration() value { return duration(new(time.Duration)) }
func anyText() value     { return text("TEXT", new(string)) }

// refused fails for every text but the harmless ones.
func refused(reason string, harmless ...string) value {
	return value{"TEXT", func(text string) error {
		if text == "" || slices.Contains(harmless, text) {
			return nil
		}
		return errors.New(reason)
	}}
}
