package syntax

import (
	"context"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

const (
	// tokenBytes is what one token takes, in the parser's list and then in the tree.
	tokenBytes = 112
	// literalBytes is what an item of a rowToken takes.
	literalBytes = 60
	// A text up to shortTextBytes is taken to have a token in every bytesPerToken, which spares it a scan.
	shortTextBytes = 4 << 10
	bytesPerToken  = 4
)

// Reserve makes a reservation large enough for a text and its tree, before that is parsed.
func Reserve(ctx context.Context, r *memory.Reservation, text string) (err error) {
	if len(text) <= shortTextBytes {
		return r.Resize(ctx, len(text)+(len(text)/bytesPerToken+2)*tokenBytes)
	}
	// The lexer copies what has escapes or capitals.
	if err := r.Resize(ctx, 2*len(text)); err != nil {
		return err
	}
	defer sqlerr.Catch(&err)
	task := cpu.TaskOf(ctx)
	l := rowLexer{lexer: lexer{src: text}}
	bytes := len(text)
	var t token
	for l.next(&t); t.kind != endToken && t.kind != badToken; l.next(&t) {
		task.Poll()
		bytes += tokenBytes
		if t.kind == rowToken {
			task.PollSteps(len(l.row))
			bytes += len(l.row)*literalBytes + l.copiedBytes
		} else if !l.spells(&t) {
			bytes += len(t.text)
		}
	}
	return r.Resize(ctx, bytes)
}

// parseName is parse for a name, which may be any value and has no reservation. So it must be short.
func parseName[T any](text string, rule func(*parser) T) (result T, _ error) {
	const maxTokens = 1024
	if len(text) > maxTokens {
		l := lexer{src: text}
		var t token
		count := 0
		for l.next(&t); t.kind != endToken && t.kind != badToken; l.next(&t) {
			count++
			if count > maxTokens {
				return result, sqlerr.New(sqlerr.SyntaxError, "a name may have at most %d parts", maxTokens)
			}
		}
	}
	return parse(nil, text, rule)
}

// spells reports whether a token's text is as it is written, apart from any quotes. Then it is no copy.
func (l *lexer) spells(t *token) bool {
	written := l.src[t.start:t.end]
	if t.kind == stringToken {
		return written[0] == '\'' && len(written) == len(t.text)+len("''")
	}
	return written == t.text
}
