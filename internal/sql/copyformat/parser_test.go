package copyformat

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// readLines lists the rows of some data with their lines, and then what has ended it.
func readLines(o *Options, in io.Reader) (lines []string) {
	for r := NewReader(in, o); ; {
		row, err := r.Next()
		if err != nil {
			return append(lines, fmt.Sprint(r.Line, err))
		}
		lines = append(lines, fmt.Sprint(r.Line, show(row), r.Defaulted))
	}
}

// parseLines is readLines by way of a Parser. It also counts the rows that were ready ahead of their turn.
func parseLines(ctx context.Context, o *Options, in io.Reader, turns int) (lines []string, aside int) {
	task := cpu.NewScheduler(turns, nil).NewTask()
	task.Begin(task.NewContext(ctx))
	defer task.End()
	columns := []*types.Type{types.Int4, types.Text}
	p := NewParser(NewReader(in, o), columns, task)
	p.TryReserve = func(int) bool { return true }
	p.Texts = new(types.TextArena)
	defer p.Close()
	for row := make([]types.Value, len(columns)); ; {
		raw, err := p.Next(row)
		if err != nil {
			return append(lines, fmt.Sprint(p.Line, err)), aside
		}
		if p.aside != nil {
			aside++
		}
		fields := make([][]byte, len(row))
		for i, v := range row {
			if !v.IsNull() {
				fields[i] = columns[i].AppendText(types.DefaultEnv, []byte{}, v)
			}
		}
		var defaulted []int
		for _, f := range raw {
			fields[f.Column] = f.Text
			if f.IsDefault {
				defaulted = append(defaulted, f.Column)
			}
		}
		lines = append(lines, fmt.Sprint(p.Line, show(fields), defaulted))
	}
}

func TestLongInputIsParsedAsItIsRead(t *testing.T) {
	const rows = 30_000
	long := strings.Repeat("x", longBufferBytes+1)
	for _, c := range []struct {
		options string
		unusual []string
		endings []string
	}{
		{"delimiter=, default=D", []string{`\N,\N`, `D,a\tb`, "x,é", ",", "1,a\\,b\r"}, []string{"", "1,last", "\\.\n1,ignored\n", "1\n", "1,a\\\n"}},
		{"format=csv header default=D", []string{`,""`, `D,"D"`, "1,\"two\nlines\"", `"1","a,""b"""`}, []string{"", "1,2,3\n", "1,\"open\n", "1,a\rb\n"}},
	} {
		for i, ending := range c.endings {
			random := rand.New(rand.NewPCG(uint64(i), 0))
			var data strings.Builder
			for n := range rows {
				switch {
				case n == rows/2:
					fmt.Fprintf(&data, "%d,%s\n", n, long)
				case random.IntN(200) == 0:
					fmt.Fprintln(&data, c.unusual[random.IntN(len(c.unusual))])
				default:
					fmt.Fprintf(&data, "%d,%*s\n", n, random.IntN(60), "a")
				}
			}
			data.WriteString(ending)
			o := optionsOf(t, c.options)
			want := readLines(o, strings.NewReader(data.String()))
			turns := 1 + (i+1)%2
			got, aside := parseLines(t.Context(), o, iotest.HalfReader(strings.NewReader(data.String())), turns)
			for n := range want {
				if got[n] != want[n] {
					t.Fatalf("%s, ending in %q: got %.80q, want %.80q", c.options, ending, got[n], want[n])
				}
			}
			if (aside > rows/2) != (turns > 1) {
				t.Errorf("%s, with %d turns: another goroutine worked during %d rows", c.options, turns, aside)
			}
		}
	}
}
