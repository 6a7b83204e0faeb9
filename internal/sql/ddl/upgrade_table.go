package ddl

import (
	"bytes"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// upgradeTable gives a table what format 1 did not record of its indexes and its bounds.
func upgradeTable(cmd *command, id catalog.ID) {
	t := draft[*catalog.Table](cmd, id)
	changed := false
	for _, x := range t.Indexes {
		x.Uses = extensionsOfClasses(cmd, x)
		changed = changed || x.Uses != nil
	}
	if t.Partition != nil {
		upgradeBounds(cmd, t)
		changed = true
	}
	if changed {
		check(cmd.Save(cmd.ctx, t))
	}
}

// upgradeBounds finds the values of a partition's bounds, of which format 1 had the keys and a text.
// If one cannot be told from either, the text goes on being shown. Rows are routed by the keys alone.
func upgradeBounds(cmd *command, t *catalog.Table) {
	p := *t.Partition
	err := try(func() {
		written := must(syntax.ParsePartitionBound(p.Format1Text))
		seen := map[string]bool{}
		for i, e := range written.In {
			if key := p.Bounds[i].From; !seen[string(key)] {
				seen[string(key)] = true
				p.In = append(p.In, recoverBoundValues(cmd, t, key, []syntax.Expr{e})...)
			}
		}
		if written.From != nil {
			p.From = recoverBoundValues(cmd, t, p.Bounds[0].From, written.From)
			p.To = recoverBoundValues(cmd, t, p.Bounds[0].To, written.To)
		}
	})
	if problemIn(err) == nil {
		check(err)
		p.Format1Text = ""
		t.Partition = &p
	}
}

// recoverBoundValues trusts a key over the text, which may have a label that has since been renamed,
// or a float that was rounded. But a key does not tell 1.0 from 1.00, so other types need the text.
func recoverBoundValues(cmd *command, t *catalog.Table, key []byte, written []syntax.Expr) (values []catalog.BoundValue) {
	for i, e := range written {
		rest := must(types.SkipKey(key, types.Order{}))
		own := key[:len(key)-len(rest)]
		key = rest

		var v types.Value
		switch typ := t.Columns[t.Partition.Keys[i]].Type; {
		case unboundedWord(e) != "":
			values = append(values, catalog.BoundValue{Unbounded: unboundedWord(e)})
			continue
		case typ.KeyIsExact() || typ.Kind() == types.KindFloat:
			var err error
			v, _, err = types.DecodeKey(own, types.Order{})
			check(err)
		default:
			v = evaluateBound(cmd, e, typ)
		}
		if !bytes.Equal(types.AppendKey(nil, v, types.Order{}), own) {
			sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "the text of a bound no longer stands for its value")
		}
		values = append(values, catalog.BoundValue{Stored: types.AppendValue(nil, v)})
	}
	return values
}
