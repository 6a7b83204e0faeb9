package types

import (
	"encoding/binary"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/types/datetime"
)

var dateCodec, timeCodec, timeTZCodec, timestampCodec, timestampTZCodec, intervalCodec codec

func init() {
	dateCodec = codec{
		parse:      func(_ *Type, env Env, s string) (Value, error) { return IntResult(timeParser(env).Date(s)) },
		appendText: func(_ *Type, _ Env, dst []byte, v Value) []byte { return v.Date().Append(dst) },
		parseBinary: func(t *Type, env Env, src []byte) (Value, error) {
			v, err := parseSigned(t, env, src)
			if !v.Date().IsFinite() {
				return v, err
			}
			return IntResult(v.Date().Checked())
		},
		appendBinary: appendFixed,
	}
	timeCodec = codec{
		parse:        func(_ *Type, env Env, s string) (Value, error) { return IntResult(timeParser(env).Clock(s)) },
		appendText:   func(_ *Type, _ Env, dst []byte, v Value) []byte { return datetime.AppendClock(dst, v.bits) },
		parseBinary:  parseClockBinary,
		appendBinary: appendFixed,
	}
	timeTZCodec = codec{
		parse: func(_ *Type, env Env, s string) (Value, error) { return IntResult(timeParser(env).TimeTZ(s)) },
		appendText: func(_ *Type, _ Env, dst []byte, v Value) []byte {
			clock, offset := datetime.TimeTZ(v.bits).Split()
			return datetime.AppendOffset(datetime.AppendClock(dst, clock), offset)
		},
		parseBinary: func(t *Type, env Env, src []byte) (Value, error) {
			clock, err := parseClockBinary(t, env, src)
			west := int(int32(binary.BigEndian.Uint32(src[8:])))
			if max(west, -west) > datetime.MaxOffset {
				return Null, t.invalidBinary()
			}
			return IntResult(datetime.NewTimeTZ(clock.bits, -west), err)
		},
		appendBinary: func(_ *Type, _ Env, dst []byte, v Value) []byte {
			clock, offset := datetime.TimeTZ(v.bits).Split()
			return appendWords(binary.BigEndian.AppendUint64(dst, uint64(clock)), -offset)
		},
	}
	timestampCodec = codec{
		parse:        func(_ *Type, env Env, s string) (Value, error) { return IntResult(timeParser(env).Timestamp(s)) },
		appendText:   func(_ *Type, _ Env, dst []byte, v Value) []byte { return v.Timestamp().Append(dst, nil) },
		parseBinary:  parseTimestampBinary,
		appendBinary: appendFixed,
	}
	timestampTZCodec = codec{
		parse:        func(_ *Type, env Env, s string) (Value, error) { return IntResult(timeParser(env).Instant(s)) },
		appendText:   func(_ *Type, env Env, dst []byte, v Value) []byte { return v.Timestamp().Append(dst, env.Location()) },
		parseBinary:  parseTimestampBinary,
		appendBinary: appendFixed,
	}
	intervalCodec = codec{
		parse: func(t *Type, _ Env, s string) (Value, error) {
			first, last := t.intervalRange()
			i, err := datetime.ParseInterval(s, first, last)
			return NewInterval(i), err
		},
		appendText: func(_ *Type, env Env, dst []byte, v Value) []byte {
			if style, _ := env.Setting("intervalstyle"); style == "iso_8601" {
				return v.Interval().AppendISO(dst)
			}
			return v.Interval().Append(dst)
		},
		parseBinary: func(_ *Type, _ Env, src []byte) (Value, error) {
			r := binaryReader{rest: src[8:]}
			micros := int64(binary.BigEndian.Uint64(src))
			return NewInterval(datetime.Interval{Micros: micros, Days: int32(r.word()), Months: int32(r.word())}), nil
		},
		appendBinary: func(_ *Type, _ Env, dst []byte, v Value) []byte {
			i := v.Interval()
			return appendWords(binary.BigEndian.AppendUint64(dst, uint64(i.Micros)), int(i.Days), int(i.Months))
		},
	}
}

// Date returns a date.
func (v Value) Date() datetime.Date { return datetime.Date(v.bits) }

// Timestamp returns a timestamp, with or without time zone.
func (v Value) Timestamp() datetime.Timestamp { return datetime.Timestamp(v.bits) }

// IntResult turns the results of a call that yields a date, a time or another
// integer into a Value and an error.
func IntResult[T ~int64](n T, err error) (Value, error) { return NewInt(int64(n)), err }

func timeParser(env Env) datetime.Parser {
	return datetime.Parser{
		Location: env.Location(),
		Now:      env.TransactionTime,
		DayFirst: func() bool {
			style, _ := env.Setting("datestyle")
			return strings.HasSuffix(style, "DMY")
		},
	}
}

func parseClockBinary(t *Type, _ Env, src []byte) (Value, error) {
	clock := binary.BigEndian.Uint64(src)
	if clock > datetime.MicrosPerDay {
		return Null, t.invalidBinary()
	}
	return NewInt(int64(clock)), nil
}

func parseTimestampBinary(_ *Type, _ Env, src []byte) (Value, error) {
	return IntResult(datetime.Timestamp(binary.BigEndian.Uint64(src)).Checked())
}
