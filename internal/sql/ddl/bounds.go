package ddl

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// partitionBounds computes which rows of parent go to the table of a name. It leaves Keys unset.
func partitionBounds(cmd *command, parent *catalog.Table, name string, def *syntax.PartitionBound) *catalog.Partition {
	p := &catalog.Partition{Parent: parent.ID, Default: def.Strategy() == "", Text: "DEFAULT"}
	switch strategy := parent.Partitioning.Strategy; {
	case p.Default && strategy == syntax.ByHash:
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "a hash-partitioned table may not have a default partition")
	case p.Default:
	case strategy != def.Strategy():
		refuseAt(def, sqlerr.InvalidTableDefinition, "invalid bound specification for a %s partition", strategy)
	case strategy == syntax.ByHash:
		p.Modulus = def.Modulus
		p.Remainder = def.Remainder
		p.Text = fmt.Sprintf("FOR VALUES WITH (modulus %d, remainder %d)", p.Modulus, p.Remainder)
	case strategy == syntax.ByList:
		p.Bounds, p.Text = listBounds(cmd, parent, def.In)
	default:
		from, fromText := rangeEnd(cmd, parent, def.From, "FROM")
		to, toText := rangeEnd(cmd, parent, def.To, "TO")
		if bytes.Compare(from, to) >= 0 {
			sqlerr.Refuse(sqlerr.InvalidObjectDefinition, `empty range bound specified for partition "%s"`, name)
		}
		p.Bounds = []catalog.Bound{{From: from, To: to}}
		p.Text = fmt.Sprintf("FOR VALUES FROM (%s) TO (%s)", fromText, toText)
	}
	return p
}

func listBounds(cmd *command, parent *catalog.Table, values []syntax.Expr) (bounds []catalog.Bound, text string) {
	var texts []string
	seen := map[string]bool{}
	for _, e := range values {
		key, text := boundValue(cmd, e, parent.Columns[parent.Partitioning.Keys[0]].Type)
		if !seen[string(key)] {
			seen[string(key)] = true
			bounds = append(bounds, catalog.Bound{From: key})
			texts = append(texts, text)
		}
	}
	return bounds, "FOR VALUES IN (" + strings.Join(texts, ", ") + ")"
}

// maxBoundBytes limits one value of a bound, which becomes part of a key in the catalog.
const maxBoundBytes = 8 << 10

func boundValue(cmd *command, e syntax.Expr, t *types.Type) (key []byte, text string) {
	v := must(exec.Evaluate(cmd.ctx, cmd.env.Exec, must(bind.Expression(&cmd.bind, e, nil, t, "partition bound")), nil))
	key = types.AppendKey(nil, v, types.Order{})
	if len(key) > maxBoundBytes {
		sqlerr.Refuse(sqlerr.ProgramLimitExceeded, "a value of a partition bound can have at most %d bytes", maxBoundBytes)
	}
	if v.IsNull() {
		return key, "NULL"
	}
	text = t.Text(cmd.bind.Values, v)
	switch {
	case t.Is(types.Bool):
		return key, fmt.Sprint(v.Bool())
	case t.Is(types.Int4) && v.Int() >= 0, t.Is(types.Numeric) && strings.Contains(text, ".") && text[0] != '-':
		return key, text
	}
	return key, syntax.QuoteString(text)
}

// No value's key starts with the bytes that stand for MINVALUE and MAXVALUE.
var unboundedKeys = map[string]byte{"MINVALUE": types.KeyNullFirst, "MAXVALUE": types.KeyNullLast}

// rangeEnd encodes one end of a range.
func rangeEnd(cmd *command, parent *catalog.Table, values []syntax.Expr, which string) (key []byte, text string) {
	keys := parent.Partitioning.Keys
	if len(values) != len(keys) {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "%s must specify exactly one value per partitioning column", which)
	}
	texts := make([]string, len(values))
	unbounded := "" // the word that an earlier key had
	for i, e := range values {
		word := strings.ToUpper(syntax.FormatExpr(e))
		if unbounded != "" && word != unbounded {
			refuseAt(e, sqlerr.DatatypeMismatch, "every bound following %[1]s must also be %[1]s", unbounded)
		}
		if marker, ok := unboundedKeys[word]; ok {
			unbounded = word
			texts[i] = word
			key = append(key, marker)
			continue
		}
		var part []byte
		part, texts[i] = boundValue(cmd, e, parent.Columns[keys[i]].Type)
		key = append(key, part...)
	}
	if slices.Contains(texts, "NULL") {
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "cannot specify NULL in range bound")
	}
	return key, strings.Join(texts, ", ")
}
