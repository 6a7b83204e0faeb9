// Package copyformat reads and writes the rows of COPY as text, CSV or binary.
//
// It deals in fields of bytes. Turning those into values is the caller's job.
package copyformat

import (
	"strconv"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"

	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// binarySignature starts the binary format. Flags and an extension area follow.
const binarySignature = "PGCOPY\n\xff\r\n\x00"

// Options are the options of one COPY.
type Options struct {
	Binary, CSV  bool
	Columns      []string
	Header       bool
	MatchHeader  bool  // whether the header must name the Columns
	IgnoreErrors bool  // whether a row with a bad value is skipped
	RejectLimit  int64 // how many may be, if not any number

	delimiter, quote, escape byte
	null                     string
	defaultMark              *string           // what stands for a column's default
	charset                  encoding.Encoding // nil for UTF-8
	// By column.
	forceQuote, forceNotNull, forceNull []bool
}

// charsets are those that spreadsheets save in, by PostgreSQL's names without punctuation.
var charsets = map[string]encoding.Encoding{
	"utf8": nil, "unicode": nil, "latin1": charmap.ISO8859_1, "iso88591": charmap.ISO8859_1, "latin2": charmap.ISO8859_2,
	"latin9": charmap.ISO8859_15, "win1250": charmap.Windows1250, "win1251": charmap.Windows1251, "win1252": charmap.Windows1252,
}

// ParseOptions checks the options of a COPY of the named columns.
func ParseOptions(list []syntax.Option, columns []string, reading bool) (*Options, error) {
	none := make([]bool, len(columns))
	o := &Options{Columns: columns, delimiter: '\t', quote: '"', null: `\N`, forceQuote: none, forceNotNull: none, forceNull: none}
	given := map[string]bool{}
	for _, option := range list {
		if given[option.Name] {
			return nil, sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(option.Pos())
		}
		given[option.Name] = true
		if option.Name != "format" {
			continue
		}
		switch strings.ToLower(option.Value) {
		case "text":
		case "csv":
			o.CSV = true
			o.delimiter = ','
			o.null = ""
		case "binary":
			o.Binary = true
		default:
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, `COPY format "%s" not recognized`, option.Value).At(option.Pos())
		}
	}
	for _, option := range list {
		if err := o.set(option, reading); err != nil {
			return nil, err
		}
	}
	if !given["escape"] {
		o.escape = o.quote
	}
	switch {
	case o.RejectLimit > 0 && !o.IgnoreErrors:
		return nil, invalid("COPY REJECT_LIMIT requires ON_ERROR to be set to IGNORE")
	case o.defaultMark != nil && *o.defaultMark == o.null:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "NULL specification and DEFAULT specification cannot be the same")
	case o.charset != nil && (o.Binary || !reading):
		return nil, sqlerr.Unsupported("an encoding other than UTF8, except to read text or CSV,")
	case strings.ContainsAny(string(o.delimiter)+o.null, "\r\n"):
		return nil, invalid("COPY delimiter and null representation cannot use newline or carriage return")
	case !o.CSV && strings.IndexByte(`\.abcdefghijklmnopqrstuvwxyz0123456789`, o.delimiter) >= 0:
		return nil, invalid(`COPY delimiter cannot be "%c"`, o.delimiter)
	case o.CSV && o.delimiter == o.quote:
		return nil, invalid("COPY delimiter and quote must be different")
	case strings.IndexByte(o.null, o.delimiter) >= 0 || o.CSV && strings.IndexByte(o.null, o.quote) >= 0:
		return nil, invalid("COPY delimiter and quote must not appear in the NULL specification")
	}
	return o, nil
}

func invalid(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

func (o *Options) set(option syntax.Option, reading bool) (err error) {
	name := option.Name
	value := strings.ToLower(option.Value)
	label := strings.ToUpper(option.Name)
	isForce := strings.HasPrefix(name, "force_")
	switch {
	case o.Binary && (name == "delimiter" || name == "null" || name == "default" || name == "header" || name == "on_error"):
		return sqlerr.New(sqlerr.SyntaxError, "cannot specify %s in BINARY mode", label)
	case !o.CSV && (name == "quote" || name == "escape" || isForce):
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s requires CSV mode", label)
	case isForce && reading == (name == "force_quote"), !reading && (name == "on_error" || name == "default" || name == "header" && value == "match"):
		return invalid("COPY %s cannot be used in this direction", label)
	}
	switch name {
	case "format", "freeze", "log_verbosity":
	case "delimiter":
		o.delimiter, err = singleByte(option)
	case "quote":
		o.quote, err = singleByte(option)
	case "escape":
		o.escape, err = singleByte(option)
	case "null":
		o.null = option.Value
	case "header":
		on, ok := types.ParseBool(value)
		o.MatchHeader = value == "match"
		if o.Header = on || o.MatchHeader || !option.HasValue; !o.Header && !ok {
			return sqlerr.New(sqlerr.SyntaxError, `header requires a Boolean value or "match"`)
		}
	case "force_quote":
		o.forceQuote, err = o.columnSet(option)
	case "force_not_null":
		o.forceNotNull, err = o.columnSet(option)
	case "force_null":
		o.forceNull, err = o.columnSet(option)
	case "on_error":
		if o.IgnoreErrors = value == "ignore"; !o.IgnoreErrors && value != "stop" {
			return invalid(`COPY ON_ERROR "%s" not recognized`, option.Value)
		}
	case "encoding":
		var known bool
		if o.charset, known = charsets[strings.NewReplacer("-", "", "_", "", "windows", "win").Replace(value)]; !known {
			return sqlerr.Unsupported("COPY in the encoding %s", option.Value)
		}
	case "default":
		o.defaultMark = &option.Value
	case "reject_limit":
		if o.RejectLimit, err = strconv.ParseInt(value, 10, 64); err != nil || o.RejectLimit <= 0 {
			return invalid("REJECT_LIMIT (%s) must be greater than zero", value)
		}
	default:
		return sqlerr.New(sqlerr.SyntaxError, `option "%s" not recognized`, name).At(option.Pos())
	}
	return err
}

func singleByte(option syntax.Option) (byte, error) {
	if len(option.Value) != 1 {
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s must be a single one-byte character", option.Name)
	}
	return option.Value[0], nil
}

func (o *Options) columnSet(option syntax.Option) ([]bool, error) {
	set := slices.Repeat([]bool{option.Value == "*"}, len(o.Columns))
	for _, name := range option.List {
		i := slices.Index(o.Columns, name)
		if i < 0 {
			return nil, sqlerr.New(sqlerr.InvalidColumnReference, `%s column "%s" not referenced by COPY`, strings.ToUpper(option.Name), name)
		}
		set[i] = true
	}
	return set, nil
}
