package pgcatalog

import (
	"fmt"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// boundText returns a partition's FOR VALUES clause, with today's labels and in the session's formats.
func (l *lookup) boundText(t *catalog.Table) string {
	p := t.Partition
	list := func(values []catalog.BoundValue) string {
		texts := make([]string, len(values))
		for i, value := range values {
			// The values of a list are all for its one key.
			texts[i] = l.boundValueText(value, t.Columns[p.Keys[i%len(p.Keys)]].Type)
		}
		return strings.Join(texts, ", ")
	}
	switch {
	case p.Default:
		return "DEFAULT"
	case p.Modulus > 0:
		return fmt.Sprintf("FOR VALUES WITH (modulus %d, remainder %d)", p.Modulus, p.Remainder)
	case p.In != nil:
		return "FOR VALUES IN (" + list(p.In) + ")"
	case p.From != nil:
		return "FOR VALUES FROM (" + list(p.From) + ") TO (" + list(p.To) + ")"
	}
	return p.Format1Text
}

func (l *lookup) boundValueText(value catalog.BoundValue, t *types.Type) string {
	if value.Unbounded != "" {
		return value.Unbounded
	}
	v, _, err := types.DecodeValue(t, value.Stored)
	l.note(err)
	if err != nil || v.IsNull() {
		return "NULL"
	}
	text := t.Text(l.session, v)
	switch {
	case t.Is(types.Bool):
		return fmt.Sprint(v.Bool())
	case t.Is(types.Int4) && v.Int() >= 0, t.Is(types.Numeric) && strings.Contains(text, ".") && text[0] != '-':
		return text
	}
	return syntax.QuoteString(text)
}
