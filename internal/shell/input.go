package shell

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/peterh/liner"
)

// Script returns the lines of a file, without its byte-order mark.
func Script(r io.Reader) Input { return &script{in: bufio.NewReader(r)} }

type script struct {
	in      *bufio.Reader
	started bool
}

func (*script) Remember(string) {}

func (s *script) Line(string) (string, error) {
	const byteOrderMark = "\uFEFF"
	line, err := s.in.ReadString('\n')
	if !s.started {
		s.started = true
		line = strings.TrimPrefix(line, byteOrderMark)
	}
	if line != "" && errors.Is(err, io.EOF) {
		err = nil
	}
	return line, err
}

// Terminal is a user at the keyboard, with line editing and a history.
type Terminal struct {
	*liner.State
	historyFile string
}

// OpenTerminal takes over the process's terminal until Close. The history file may be missing.
func OpenTerminal(historyFile string) *Terminal {
	t := &Terminal{liner.NewLiner(), historyFile}
	t.SetCtrlCAborts(true)
	t.SetMultiLineMode(true)
	if file, err := os.Open(historyFile); err == nil {
		defer file.Close()
		_, _ = t.ReadHistory(file) // A shell without its history is still a shell.
	}
	return t
}

// Close saves the history, and gives the terminal back.
func (t *Terminal) Close() {
	if file, err := os.OpenFile(t.historyFile, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err == nil {
		defer file.Close()
		_, _ = t.WriteHistory(file)
	}
	_ = t.State.Close()
}

func (t *Terminal) Line(prompt string) (string, error) {
	line, err := t.Prompt(prompt)
	if errors.Is(err, liner.ErrPromptAborted) {
		err = ErrAbandoned
	}
	return line + "\n", err
}

// Remember keeps a statement as one line. It leaves out one that may hold a password, and one that
// would mean something else that way: with a line break in a string, or after a comment.
func (t *Terminal) Remember(text string) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for _, line := range lines[:len(lines)-1] {
		if strings.Contains(line, "--") || strings.Count(line, "'")%2 == 1 {
			return
		}
	}
	if !strings.Contains(strings.ToLower(text), "password") {
		t.AppendHistory(strings.Join(lines, " "))
	}
}
