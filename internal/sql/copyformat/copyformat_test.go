package copyformat

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// optionsOf takes options as name=value.
func optionsOf(t interface{ Fatal(...any) }, spec string) *Options {
	var list []syntax.Option
	for option := range strings.FieldsSeq(spec) {
		name, value, hasValue := strings.Cut(option, "=")
		list = append(list, syntax.Option{Name: name, Value: value, HasValue: hasValue})
	}
	o, err := ParseOptions(list, []string{"a", "b"}, true)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func show(row [][]byte) (text string) {
	for _, field := range row {
		if field == nil {
			text += "<NULL>"
		} else {
			text += "<" + string(field) + ">"
		}
	}
	return text
}

func readAll(o *Options, data string) (text string) {
	for r := NewReader(strings.NewReader(data), o); ; {
		row, err := r.Next()
		if errors.Is(err, io.EOF) {
			return text
		} else if err != nil {
			return fmt.Sprintf("line %d: %v", r.Line, err)
		}
		text += show(row)
	}
}

func TestFilesAsUsersSaveThem(t *testing.T) {
	long := strings.Repeat("x", 3*readBufferBytes)
	for _, c := range []struct{ options, data, want string }{
		{"format=csv", "1,x\r\n2,\r\n3,\"\"", "<1><x><2><NULL><3><>"},
		{"format=csv header=match", "\uFEFFa,b\r\n1,\"x\r\n\"\"y\"\"\"\r\n", "<1><x\r\n\"y\">"},
		{"format=csv delimiter=;", "1,5;2\n", "<1,5><2>"},
		{"format=csv", long + ",\"" + long + "\"\n", "<" + long + "><" + long + ">"},
		{"format=csv", "1;2\n", `line 1: missing data for column "b"`},
		{"format=csv", "1,2\n\n", `line 2: missing data for column "b"`},
		{"format=csv", "1,2\r3,4\r", "<1><2><3><4>"},
		{"format=csv", "1,2\n3\r,4\n", "line 2: unquoted carriage return found in data"},
		{"format=csv", "1,2\r3\n,4\r", "line 2: unquoted newline found in data"},
		{"format=csv", "1,2,3\n", "line 1: extra data after last expected column"},
		{"format=csv", "1,\"2\n", "line 2: unterminated CSV quoted field"},
		{"format=csv header=match", "b,a\n", `line 1: column name mismatch in header line field 1: got "b", expected "a"`},
		{"", "\\N\t\\\\N\r\n\\101\\x41\\n\t\\\t\n\\.\nignored", "<NULL><\\N><AA\n><\t>"},
		{"format=binary", "1,2\n" + long, "line 0: COPY file signature not recognized"},
	} {
		if got := readAll(optionsOf(t, c.options), c.data); got != c.want {
			t.Errorf("%s %.40q: got %.80q, want %.80q", c.options, c.data, got, c.want)
		}
	}
}

var formats = []string{"", "header delimiter=| null=", "format=csv", `format=csv header escape=\ null=N`, "format=binary"}

func TestRowsRoundTrip(t *testing.T) {
	field := rapid.OneOf(rapid.Just([]byte(nil)), rapid.Map(rapid.StringMatching(`[N.,|"\\\t\r\n]{0,4}`), func(s string) []byte { return []byte(s) }))
	rapid.Check(t, func(t *rapid.T) {
		o := optionsOf(t, rapid.SampledFrom(formats).Draw(t, "options"))
		var data bytes.Buffer
		w, err := NewWriter(&data, o)
		var want string
		for _, row := range rapid.SliceOf(rapid.SliceOfN(field, 2, 2)).Draw(t, "rows") {
			for i, f := range row {
				if !o.CSV && !o.Binary && o.null == "" && len(f) == 0 {
					row[i] = nil // the text format cannot tell these apart
				}
				if row[i] == nil {
					w.Null()
				} else {
					err = errors.Join(err, w.Field(f))
				}
			}
			want, err = want+show(row), errors.Join(err, w.EndRow())
		}
		if err = errors.Join(err, w.Close()); err != nil || readAll(o, data.String()) != want {
			t.Fatalf("%q reads as %q, want %q: %v", &data, readAll(o, data.String()), want, err)
		}
	})
}

func FuzzReader(f *testing.F) {
	f.Add("1,\"2\"\"\"\r\n\\x4\t\\N\n")
	f.Add(binarySignature + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\xff\xff\xff\xff\x00\x00\x00\x01a\xff\xff")
	f.Fuzz(func(t *testing.T, data string) {
		for _, spec := range formats {
			if row, err := NewReader(strings.NewReader(data), optionsOf(t, spec)).Next(); err == nil && len(row) != 2 {
				t.Errorf("%s: a row of %d fields", spec, len(row))
			}
		}
	})
}
