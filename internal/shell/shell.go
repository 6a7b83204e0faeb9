// Package shell is a small SQL client, for machines without psql.
//
// It reads lines, cuts them into statements with the server's own lexer, and sends each by itself.
// A line that starts with a backslash, between statements, is a command to the shell.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// Input is where lines come from.
type Input interface {
	// Line returns the next one, with its line break if it has one, or io.EOF or ErrAbandoned.
	Line(prompt string) (string, error)
	// Remember is given each whole statement or command.
	Remember(text string)
}

// ErrAbandoned means that the user has given up the statement that was being typed.
var ErrAbandoned = errors.New("abandoned")

// Shell is one session.
type Shell struct {
	Config   *pgconn.Config
	Out, Err io.Writer
	// Stdin is the standard input of the process, which may also be the input that is run.
	Stdin Input
	// Interactive has it go on after an error.
	Interactive bool
	CSV, Timing bool
	// Interrupts cancels the statement that is running.
	Interrupts <-chan os.Signal

	conn        *pgconn.PgConn
	input       Input
	line        int   // how many have been read from input
	copyInput   Input // where COPY FROM STDIN reads
	expanded    bool
	restrictKey string // set between \restrict and \unrestrict
}

// Connect opens a connection in place of the present one, which stays if that fails.
func (s *Shell) Connect(ctx context.Context, config *pgconn.Config) error {
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { fmt.Fprintln(s.Err, describe((*pgconn.PgError)(n))) }
	config.OnNotification = func(_ *pgconn.PgConn, n *pgconn.Notification) {
		fmt.Fprintf(s.Err, "Notification on %q: %q\n", n.Channel, n.Payload)
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err == nil {
		s.Close()
		s.conn = conn
		s.Config = config
	}
	return err
}

// Close ends the session.
func (s *Shell) Close() {
	if s.conn != nil {
		_ = s.conn.Close(context.Background()) // The server rolls back either way.
	}
}

// Run runs the input to its end or, unless it is interactive, to its first error.
// The data of COPY FROM STDIN follows its statement.
func (s *Shell) Run(ctx context.Context, input Input) error { return s.run(ctx, input, input) }

// RunCommand runs a text from the command line, in which COPY FROM STDIN reads Stdin.
func (s *Shell) RunCommand(ctx context.Context, text string) error {
	return s.run(ctx, Script(strings.NewReader(text)), s.Stdin)
}

func (s *Shell) run(ctx context.Context, input, copyInput Input) error {
	s.input = input
	s.copyInput = copyInput
	s.line = 0
	var pending strings.Builder
	var splitter syntax.Splitter
	restart := func(rest string) {
		pending.Reset()
		pending.WriteString(rest)
		splitter = syntax.Splitter{}
	}
	for {
		line, err := s.readLine(input, s.prompt(splitter.Started))
		if err == nil && !s.Interactive {
			err = s.at(s.line, checkEncoding(line))
		}
		switch {
		case errors.Is(err, ErrAbandoned):
			restart("")
			continue
		case errors.Is(err, io.EOF) && splitter.Started && !s.Interactive:
			return s.reportOrReturn(ctx, s.statement(ctx, pending.String(), ""))
		case errors.Is(err, io.EOF), err == nil && !splitter.Started && isQuit(line):
			return nil
		case err != nil:
			return err
		case !splitter.Started && strings.HasPrefix(strings.TrimSpace(line), `\`):
			input.Remember(line)
			if err := s.reportOrReturn(ctx, s.at(s.line, s.command(ctx, strings.TrimSpace(line)))); err != nil {
				return err
			}
			continue
		}
		pending.WriteString(line)
		rest := pending.String()
		for end := splitter.End(rest); end > 0; end = splitter.End(rest) {
			input.Remember(rest[:end])
			if err := s.reportOrReturn(ctx, s.statement(ctx, rest[:end], rest[end:])); err != nil {
				return err
			}
			rest = rest[end:]
			splitter = syntax.Splitter{}
		}
		if !splitter.Started {
			restart("")
		} else if len(rest) < pending.Len() {
			pending.Reset()
			pending.WriteString(rest)
		}
	}
}

// checkEncoding refuses a line of a script that cannot be sent, since a NUL would end it.
func checkEncoding(line string) error {
	switch {
	case strings.HasPrefix(line, "\xff\xfe") || strings.HasPrefix(line, "\xfe\xff"):
		return errors.New("the script is in UTF-16; save it as UTF-8")
	case strings.Contains(line, "\x00"):
		return errors.New("the script holds a NUL byte; if it is in UTF-16, save it as UTF-8")
	}
	return nil
}

func isQuit(line string) bool {
	word := strings.TrimSpace(line)
	return word == `\q` || word == "quit" || word == "exit"
}

func (s *Shell) readLine(from Input, prompt string) (string, error) {
	line, err := from.Line(prompt)
	if err == nil && from == s.input {
		s.line++
	}
	return line, err
}

// prompt shows, as psql's does, an open transaction by * and a failed one by !.
func (s *Shell) prompt(continued bool) string {
	mark := "="
	if continued {
		mark = "-"
	}
	return printable(s.Config.Database) + mark + map[byte]string{'T': "*", 'E': "!"}[s.conn.TxStatus()] + "> "
}

// reportOrReturn reports an error that an interactive session outlives, and returns any other.
func (s *Shell) reportOrReturn(ctx context.Context, err error) error {
	if err == nil || !s.Interactive {
		return err
	}
	fmt.Fprintln(s.Err, err)
	if !s.conn.IsClosed() {
		return nil
	}
	fmt.Fprintln(s.Err, "The connection was lost, and any open transaction with it. Connecting again.")
	return s.Connect(ctx, s.Config)
}

// at names the line of a script in an error.
func (s *Shell) at(line int, err error) error {
	if err == nil || s.Interactive {
		return err
	}
	return fmt.Errorf("line %d: %w", line, err)
}

// statement runs one statement. rest is what has been read beyond it.
func (s *Shell) statement(ctx context.Context, text, rest string) error {
	text = strings.TrimSpace(text)
	started := time.Now()
	lastLine := s.line - strings.Count(strings.TrimSuffix(rest, "\n"), "\n")
	err := s.cancelable(ctx, func() error { return s.send(ctx, text) })
	if s.Timing {
		fmt.Fprintf(s.Err, "Time: %.3f ms\n", time.Since(started).Seconds()*1000)
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return s.at(lastLine, err)
	}
	message := describe(refusal)
	characters := []rune(text)
	if position := int(refusal.Position) - 1; position >= 0 && position <= len(characters) {
		before := string(characters[:position])
		after := string(characters[position:])
		lastLine -= strings.Count(after, "\n")
		message += "\n" + pointAt(before, after)
	}
	return s.at(lastLine, errors.New(message))
}

func (s *Shell) cancelable(ctx context.Context, work func() error) error {
	if len(s.Interrupts) > 0 { // It was meant for nothing.
		<-s.Interrupts
	}
	conn := s.conn
	done := make(chan struct{})
	defer close(done)
	go func() {
		for {
			select {
			case <-s.Interrupts:
				_ = conn.CancelRequest(ctx) // If it does not arrive, the user can try again.
			case <-done:
				return
			}
		}
	}()
	return work()
}

func (s *Shell) send(ctx context.Context, text string) (err error) {
	tree, _ := syntax.ParseOne(text) // The server reports what does not parse.
	if stmt, ok := tree.(*syntax.Copy); ok && stmt.From {
		return s.copyLines(ctx, text, stmt, s.copyInput)
	} else if ok {
		_, err = s.conn.CopyTo(ctx, s.Out, text)
		return err
	}
	results := s.conn.Exec(ctx, text)
	for err == nil && results.NextResult() {
		err = s.print(results.ResultReader())
	}
	return cmp.Or(results.Close(), err)
}
