package ddl

import (
	"bytes"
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
	p := &catalog.Partition{Parent: parent.ID, Default: def.Strategy() == ""}
	switch strategy := parent.Partitioning.Strategy; {
	case p.Default && strategy == syntax.ByHash:
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "a hash-partitioned table may not have a default partition")
	case p.Default:
	case strategy != def.Strategy():
		refuseAt(def, sqlerr.InvalidTableDefinition, "invalid bound specification for a %s partition", strategy)
	case strategy == syntax.ByHash:
		p.Modulus = def.Modulus
		p.Remainder = def.Remainder
	case strategy == syntax.ByList:
		p.Bounds, p.In = listBounds(cmd, parent, def.In)
	default:
		from, fromValues := rangeEnd(cmd, parent, def.From, "FROM")
		to, toValues := rangeEnd(cmd, parent, def.To, "TO")
		if bytes.Compare(from, to) >= 0 {
			sqlerr.Refuse(sqlerr.InvalidObjectDefinition, `empty range bound specified for partition "%s"`, name)
		}
		p.Bounds = []catalog.Bound{{From: from, To: to}}
		p.From = fromValues
		p.To = toValues
	}
	return p
}

func listBounds(cmd *command, parent *catalog.Table, written []syntax.Expr) (bounds []catalog.Bound, values []catalog.BoundValue) {
	seen := map[string]bool{}
	for _, e := range written {
		v := evaluateBound(cmd, e, parent.Columns[parent.Partitioning.Keys[0]].Type)
		key := boundKey(v)
		if !seen[string(key)] {
			seen[string(key)] = true
			bounds = append(bounds, catalog.Bound{From: key})
			values = append(values, catalog.BoundValue{Stored: types.AppendValue(nil, v)})
		}
	}
	return bounds, values
}

func evaluateBound(cmd *command, e syntax.Expr, t *types.Type) types.Value {
	return must(exec.Evaluate(cmd.ctx, cmd.env.Exec, must(bind.Expression(&cmd.bind, e, nil, t, "partition bound")), nil))
}

// maxBoundBytes limits one value of a bound, which becomes part of a key in the catalog.
const maxBoundBytes = 8 << 10

func boundKey(v types.Value) []byte {
	key := types.AppendKey(nil, v, types.Order{})
	if len(key) > maxBoundBytes {
		sqlerr.Refuse(sqlerr.ProgramLimitExceeded, "a value of a partition bound can have at most %d bytes", maxBoundBytes)
	}
	return key
}

// No value's key starts with the bytes that stand for MINVALUE and MAXVALUE.
var unboundedKeys = map[string]byte{"MINVALUE": types.KeyNullFirst, "MAXVALUE": types.KeyNullLast}

// unboundedWord returns MINVALUE or MAXVALUE, or "" if e is neither.
func unboundedWord(e syntax.Expr) string {
	word := strings.ToUpper(syntax.FormatExpr(e))
	if _, ok := unboundedKeys[word]; !ok {
		return ""
	}
	return word
}

// rangeEnd encodes one end of a range.
func rangeEnd(cmd *command, parent *catalog.Table, written []syntax.Expr, which string) (key []byte, values []catalog.BoundValue) {
	keys := parent.Partitioning.Keys
	if len(written) != len(keys) {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "%s must specify exactly one value per partitioning column", which)
	}
	unbounded := "" // the word that an earlier key had
	for i, e := range written {
		word := unboundedWord(e)
		if unbounded != "" && word != unbounded {
			refuseAt(e, sqlerr.DatatypeMismatch, "every bound following %[1]s must also be %[1]s", unbounded)
		}
		if word != "" {
			unbounded = word
			key = append(key, unboundedKeys[word])
			values = append(values, catalog.BoundValue{Unbounded: word})
			continue
		}
		v := evaluateBound(cmd, e, parent.Columns[keys[i]].Type)
		if v.IsNull() {
			sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "cannot specify NULL in range bound")
		}
		key = append(key, boundKey(v)...)
		values = append(values, catalog.BoundValue{Stored: types.AppendValue(nil, v)})
	}
	return key, values
}
