package shell

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize/english"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/mattn/go-runewidth"
)

// pageRows is how many rows are aligned together, so that a large result is never held whole.
const pageRows = 1000

var numberTypes = []uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID}

func (s *Shell) print(result *pgconn.ResultReader) error {
	fields := slices.Clone(result.FieldDescriptions())
	t := table{out: bufio.NewWriter(s.Out), widths: make([]int, len(fields))}
	for _, f := range fields {
		t.names = append(t.names, f.Name)
		t.numeric = append(t.numeric, slices.Contains(numberTypes, f.DataTypeOID))
	}
	write := t.aligned
	if s.CSV {
		write = t.commaSeparated
	} else if s.expanded {
		write = t.records
	}
	var page [][]string
	for result.NextRow() {
		row := make([]string, len(fields))
		for i, value := range result.Values() {
			row[i] = string(value)
		}
		page = append(page, row)
		if len(page) == pageRows {
			write(page)
			page = page[:0]
			t.written = t.written + pageRows
		}
	}
	tag, err := result.Close()
	if err == nil && len(fields) > 0 {
		write(page)
		if !s.CSV {
			fmt.Fprintf(t.out, "(%s)\n", english.Plural(t.written+len(page), "row", ""))
		}
	}
	if err = cmp.Or(err, t.out.Flush()); err == nil && (!tag.Select() || len(fields) == 0) {
		s.printTag(tag)
	}
	return err
}

func (s *Shell) printTag(tag pgconn.CommandTag) {
	if text := tag.String(); !s.CSV && text != "" && text != "SHOW" && text != "EXPLAIN" {
		fmt.Fprintln(s.Out, text)
	}
}

// table writes the pages of one result. Its writer keeps the first error for Flush.
type table struct {
	out     *bufio.Writer
	names   []string
	numeric []bool
	widths  []int
	written int // rows
}

func (t *table) commaSeparated(page [][]string) {
	if t.written == 0 {
		page = append([][]string{t.names}, page...)
	}
	_ = csv.NewWriter(t.out).WriteAll(page)
}

func (t *table) records(page [][]string) {
	width := 0
	for _, name := range t.names {
		width = max(width, widthOf(name))
	}
	for n, row := range page {
		fmt.Fprintf(t.out, "-[ %d ]-\n", t.written+n+1)
		for i, value := range row {
			indented := strings.ReplaceAll(printable(value), "\n", "\n"+strings.Repeat(" ", width)+" | ")
			fmt.Fprintf(t.out, "%s | %s\n", runewidth.FillRight(printable(t.names[i]), width), indented)
		}
	}
}

func (t *table) aligned(page [][]string) {
	for _, row := range append([][]string{t.names}, page...) {
		for i, value := range row {
			t.widths[i] = max(t.widths[i], widthOf(value))
		}
	}
	if t.written == 0 {
		rules := make([]string, len(t.widths))
		for i, width := range t.widths {
			rules[i] = strings.Repeat("-", width+2)
		}
		t.row(t.names)
		fmt.Fprintln(t.out, strings.Join(rules, "+"))
	}
	for _, row := range page {
		t.row(row)
	}
}

// row writes as many lines as its tallest value has.
func (t *table) row(values []string) {
	rest := make([]string, len(values))
	cells := make([]string, len(values))
	for i, value := range values {
		rest[i] = printable(value)
	}
	for more := true; more; {
		more = false
		for i := range rest {
			var continues bool
			cells[i], rest[i], continues = strings.Cut(rest[i], "\n")
			more = more || continues
			if t.numeric[i] {
				cells[i] = runewidth.FillLeft(cells[i], t.widths[i])
			} else {
				cells[i] = runewidth.FillRight(cells[i], t.widths[i])
			}
		}
		fmt.Fprintln(t.out, strings.TrimRight(" "+strings.Join(cells, " | "), " "))
	}
}

func widthOf(value string) (width int) {
	for line := range strings.SplitSeq(printable(value), "\n") {
		width = max(width, runewidth.StringWidth(line))
	}
	return width
}

// printable spells out control characters but the line break, so that no value can steer the terminal.
func printable(text string) string {
	isControl := func(r rune) bool { return r != '\n' && unicode.IsControl(r) }
	if !strings.ContainsFunc(text, isControl) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if isControl(r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func describe(e *pgconn.PgError) string {
	text := e.Severity + ": " + e.Message
	if e.Severity == "ERROR" || e.Severity == "FATAL" {
		text += " (" + e.Code + ")"
	}
	for _, part := range [][2]string{{"DETAIL", e.Detail}, {"HINT", e.Hint}, {"CONTEXT", e.Where}} {
		if part[1] != "" {
			text += "\n" + part[0] + ": " + part[1]
		}
	}
	return printable(text)
}

// pointAt shows the line in which two texts meet, with a mark under that place.
func pointAt(before, after string) string {
	const shownWidth = 60
	after, _, _ = strings.Cut(after, "\n")
	before = printable(before[strings.LastIndexByte(before, '\n')+1:])
	before = runewidth.TruncateLeft(before, max(runewidth.StringWidth(before)-shownWidth, 0), "")
	after = runewidth.Truncate(printable(strings.TrimSuffix(after, "\r")), shownWidth, "...")
	return "  " + before + after + "\n  " + strings.Repeat(" ", runewidth.StringWidth(before)) + "^"
}
