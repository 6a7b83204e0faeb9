package shell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// copyPlace matches what follows FROM or TO in \copy: a word or a quoted name, and then the options.
var copyPlace = regexp.MustCompile(`(?s)^\s*('(?:[^']|'')*'|[^\s;']+)(.*)`)

// copyCommand runs \copy, which is COPY with a file of the client's in the place of STDIN or STDOUT.
func (s *Shell) copyCommand(ctx context.Context, arguments string) error {
	direction, end := syntax.FindKeyword(arguments, "from", "to")
	match := copyPlace.FindStringSubmatch(arguments[end:])
	if direction == "" || match == nil {
		return errors.New(`\copy needs a table or a (query), then FROM or TO, and then a file, STDIN or STDOUT`)
	}
	place, options := match[1], match[2]
	text := "COPY " + strings.TrimSpace(arguments[:end]) + " STDOUT" + options
	if direction == "from" {
		text = "COPY " + strings.TrimSpace(arguments[:end]) + " STDIN" + options
	}
	// No file is touched for a command that is not exactly one COPY.
	tree, err := syntax.ParseOne(text)
	switch word := strings.ToLower(place); {
	case word == "program":
		return errors.New(`\copy runs no programs; use a pipe, with PSTDIN or PSTDOUT`)
	case err != nil:
		return err
	case word == "pstdin" && direction == "from":
		return s.copyLines(ctx, text, tree.(*syntax.Copy), s.Stdin)
	case slices.Contains([]string{"stdin", "stdout", "pstdin", "pstdout"}, word):
		return s.send(ctx, text)
	}
	path, err := filePath(place)
	if err != nil {
		return err
	}
	if direction == "from" {
		return s.copyFromFile(ctx, text, path)
	}
	return s.copyToFile(ctx, text, path)
}

// filePath takes the quotes from a file's name, and expands ~/ at its start.
func filePath(written string) (string, error) {
	if written[0] == '\'' {
		written = strings.ReplaceAll(written[1:len(written)-1], "''", "'")
	}
	inHome, found := strings.CutPrefix(written, "~/")
	if !found {
		return written, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, inHome), err
}

func (s *Shell) copyFromFile(ctx context.Context, text, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	tag, err := s.conn.CopyFrom(ctx, file, text)
	if err == nil {
		s.printTag(tag)
	}
	return err
}

func (s *Shell) copyToFile(ctx context.Context, text, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, copyBufferBytes)
	tag, err := s.conn.CopyTo(ctx, buffered, text)
	err = cmp.Or(err, buffered.Flush(), file.Close())
	if err == nil {
		s.printTag(tag)
	}
	return err
}

const copyBufferBytes = 64 << 10

// copyLines runs COPY FROM STDIN. Data that shares its input with statements ends at a line that
// holds only \. unless it is binary. It is all read even if the server refuses, so that none is taken for SQL.
func (s *Shell) copyLines(ctx context.Context, text string, stmt *syntax.Copy, from Input) error {
	binary := slices.ContainsFunc(stmt.Options, func(o syntax.Option) bool { return o.Name == "format" && o.Value == "binary" })
	endsAtMarker := from == s.copyInput && !binary

	var tag pgconn.CommandTag
	var err error
	data, feed := io.Pipe()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		tag, err = s.conn.CopyFrom(ctx, data, text)
		_ = data.Close()
	}()
	buffered := bufio.NewWriterSize(feed, copyBufferBytes)
	for {
		line, readErr := s.readLine(from, ">> ")
		if errors.Is(readErr, io.EOF) || readErr == nil && endsAtMarker && strings.TrimRight(line, "\r\n") == `\.` {
			_ = feed.CloseWithError(buffered.Flush())
			break
		}
		if readErr != nil {
			_ = feed.CloseWithError(readErr)
			break
		}
		_, _ = buffered.WriteString(line) // A refusal comes from CopyFrom.
	}
	<-sent
	if err == nil {
		s.printTag(tag)
	}
	return err
}
