package builtin

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func init() {
	Define("format(text) text", format, Stable, CalledOnNull)
	Define("format(text, variadic any) text", format, Stable, CalledOnNull)
	Define("pg_size_pretty(int8) text", unary(prettySize))
	Define("pg_size_pretty(numeric) text", unaryErr(func(d decimal) (string, error) {
		n, err := int8.fromNumeric(d)
		return prettySize(n.Int()), err
	}))
}

// formatSpecifier matches what follows a %: a position, a flag, a width and a type.
var formatSpecifier = regexp.MustCompile(`(?s)^(?:(\d{1,9})\$)?(-*)(\d{1,9}|\*(?:\d{1,9}\$)?)?(.?)`)

func format(env Env, c *Call, args []Value) (Value, error) {
	var out []byte
	last := 0 // the argument that was used last
	take := func(position string) (text string, null bool, err error) {
		last++
		if position != "" {
			last, _ = strconv.Atoi(position)
		}
		switch {
		case last == 0:
			return "", false, invalidParameter("format specifies argument 0, but arguments are numbered from 1")
		case last >= len(args):
			return "", false, invalidParameter("too few arguments for format()")
		case args[last].IsNull():
			return "", true, nil
		}
		return c.Args[last].Text(env, args[last]), false, nil
	}
	for rest := args[0].Text(); ; {
		literal, after, found := strings.Cut(rest, "%")
		out = append(out, literal...)
		if !found {
			return optional(types.NewBytes(out), !args[0].IsNull()), nil
		}
		if strings.HasPrefix(after, "%") {
			out = append(out, '%')
			rest = after[1:]
			continue
		}
		m := cpu.FindSubmatch(env.Task(), formatSpecifier, after)
		widthText := m[3]
		if strings.HasPrefix(widthText, "*") {
			var err error
			if widthText, _, err = take(strings.Trim(widthText, "*$")); err != nil {
				return types.Null, err
			}
		}
		if m[4] == "" {
			return types.Null, invalidParameter("unterminated format() type specifier")
		} else if !strings.Contains("sIL", m[4]) {
			return types.Null, invalidParameter(`unrecognized format() type specifier "%s"`, m[4])
		}
		text, null, err := take(m[1])
		switch {
		case err != nil:
			return types.Null, err
		case m[4] == "I" && null:
			return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
		case m[4] == "I":
			text = types.QuoteIdentifier(text)
		case m[4] == "L" && null:
			text = "NULL"
		case m[4] == "L":
			text = types.QuoteLiteral(text)
		}
		width, _ := strconv.Atoi(widthText)
		if err := env.Reserve(types.BufferCopies * (len(out) + len(text) + refusedBySize(int64(max(width, -width))))); err != nil {
			return types.Null, err
		}
		fill, err := repeat(" ", max(width, -width)-characters.length(text))
		if err != nil {
			return types.Null, err
		}
		if m[2] != "" || width < 0 {
			text, fill = fill, text
		}
		out = append(append(out, fill...), text...)
		rest = after[len(m[0]):]
		if err := types.CheckSize(int64(len(out))); err != nil {
			return types.Null, err
		}
	}
}

func prettySize(bytes int64) string {
	if bytes > -10<<10 && bytes < 10<<10 {
		return fmt.Sprint(bytes, " bytes")
	}
	halves := bytes / 512
	units := []string{"kB", "MB", "GB", "TB", "PB"}
	for max(halves, -halves) >= 20<<10-1 && len(units) > 1 {
		halves, units = halves/1024, units[1:]
	}
	return fmt.Sprint((halves+(halves>>63|1))/2, " ", units[0])
}
