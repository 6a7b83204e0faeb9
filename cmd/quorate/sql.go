package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/internal/shell"
)

func runSQL(args []string) int {
	t := newTool("sql [URL] [FLAGS]", "A SQL shell. Without a URL it goes by libpq's PG* variables, and else connects to\n"+
		"postgres://postgres@localhost:5479/postgres. A script stops at its first error.")
	s := &shell.Shell{Stdin: shell.Script(os.Stdin), Out: os.Stdout, Err: os.Stderr}
	commands := t.StringArrayP("command", "c", nil, "run this `SQL`, and exit; may be repeated")
	path := t.StringP("file", "f", "", "run this `file`, and exit")
	t.BoolVar(&s.CSV, "csv", false, "print results as CSV")
	t.BoolVar(&s.Timing, "timing", false, "print how long each statement takes")
	err := t.Parse(args)
	if err == nil && (t.NArg() > 1 || *commands != nil && *path != "") {
		err = errors.New("want at most one URL, and either --command or --file")
	}
	if err != nil {
		return usageFailure(err, t.writeUsage)
	}
	if err := runShell(s, t.Arg(0), *commands, *path); err != nil {
		fmt.Fprintln(os.Stderr, "quorate:", err)
		return exitFailure
	}
	return 0
}

func runShell(s *shell.Shell, url string, commands []string, path string) error {
	ctx := context.Background()
	if err := connectShell(ctx, s, url); err != nil {
		return err
	}
	defer s.Close()
	switch {
	case commands != nil:
		for _, command := range commands {
			if err := s.RunCommand(ctx, command); err != nil {
				return err
			}
		}
		return nil
	case path != "":
		return runFile(ctx, s, path)
	case !isTerminal(os.Stdin) || !isTerminal(os.Stdout):
		return s.Run(ctx, s.Stdin)
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	s.Interactive = true
	s.Interrupts = interrupts
	var history string
	if home, err := os.UserHomeDir(); err == nil {
		history = filepath.Join(home, ".quorate_history")
	}
	terminal := shell.OpenTerminal(history)
	defer terminal.Close()
	s.Stdin = terminal
	fmt.Println(`End a statement with a semicolon. \? lists the commands, and \q quits.`)
	return s.Run(ctx, terminal)
}

func connectShell(ctx context.Context, s *shell.Shell, url string) error {
	for variable, value := range map[string]string{
		"PGHOST": "localhost", "PGPORT": "5479", "PGUSER": "postgres", "PGDATABASE": "postgres", "PGAPPNAME": "quorate sql",
	} {
		if os.Getenv(variable) == "" {
			_ = os.Setenv(variable, value) // Both are valid.
		}
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return err
	}
	const wrongPassword = "28P01"
	err = s.Connect(ctx, config)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != wrongPassword || config.Password != "" || !isTerminal(os.Stdin) {
		return err
	}
	terminal := shell.OpenTerminal("")
	config.Password, err = terminal.PasswordPrompt("Password: ")
	terminal.Close()
	if err != nil {
		return err
	}
	return s.Connect(ctx, config)
}

// runFile shows how far it has read, unless the terminal is busy with the results.
func runFile(ctx context.Context, s *shell.Shell, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var in io.Reader = file
	if info, err := file.Stat(); err == nil && info.Size() > 0 && !isTerminal(os.Stdout) {
		progress := newProgressLine(path)
		defer progress.Clear()
		in = &progressReader{Reader: file, line: progress, size: info.Size()}
	}
	if err := s.Run(ctx, shell.Script(in)); err != nil {
		return fmt.Errorf("%s, %w", path, err)
	}
	return nil
}

type progressReader struct {
	io.Reader
	line       *progressLine
	read, size int64
}

func (p *progressReader) Read(buffer []byte) (int, error) {
	n, err := p.Reader.Read(buffer)
	p.read += int64(n)
	p.line.Show(float64(p.read) / float64(p.size))
	return n, err
}
