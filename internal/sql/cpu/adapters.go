package cpu

import (
	"io"
	"regexp"
	"slices"
	"unicode/utf8"
)

// These make loops poll that belong to the standard library.

// Sort is slices.SortFunc with a poll at each comparison.
func Sort[T any](t *Task, items []T, compare func(a, b T) int) {
	slices.SortFunc(items, Polling(t, compare))
}

// Polling returns a comparison that also polls.
func Polling[T any](t *Task, compare func(a, b T) int) func(a, b T) int {
	return func(a, b T) int {
		t.Poll()
		return compare(a, b)
	}
}

// RuneReader is an io.RuneReader of a text, for package regexp.
type RuneReader struct {
	Task *Task
	Text string
	// Offset is how far it has been read.
	Offset int
}

// ReadRune polls, and returns the next character.
func (r *RuneReader) ReadRune() (char rune, width int, err error) {
	r.Task.Poll()
	char, width = utf8.DecodeRuneInString(r.Text[r.Offset:])
	if width == 0 {
		return 0, 0, io.EOF
	}
	r.Offset += width
	return char, width, nil
}

// FindSubmatch is re.FindStringSubmatch with a poll at each character.
func FindSubmatch(t *Task, re *regexp.Regexp, text string) (groups []string) {
	for bounds := range slices.Chunk(re.FindReaderSubmatchIndex(&RuneReader{Task: t, Text: text}), 2) {
		groups = append(groups, text[max(bounds[0], 0):max(bounds[1], 0)])
	}
	return groups
}
