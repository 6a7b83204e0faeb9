package pgcatalog

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Scanner returns the source of the rows of system relations, and of sequences
// that are read as tables.
func Scanner(s Session) exec.VirtualTables { return scanner{s} }

type scanner struct{ session Session }

func (s scanner) Scan(ctx context.Context, scan exec.VirtualScan) (exec.RowSource, error) {
	if sequence := scan.Table.Sequence; sequence != nil {
		last, called, err := s.session.Txn().Manager().Peek(ctx, sequence.Counter)
		return &rowList{{types.NewInt(last), types.NewInt(0), types.NewBool(called)}}, err
	}
	r := relations[scan.Table.ID]
	if scan.Index == nil {
		rows, err := s.all(r)
		return &rows, err
	}
	slot, key := scan.Index.Keys[0].Column, scan.Equal[0]
	if slices.Contains(r.byHolder, r.table.Columns[slot].Name) && key.Int() >= int64(catalog.FirstUserID) {
		b := &builder{lookup: newLookup(s.session), relation: r}
		if d := b.holder(catalog.ID(key.Int())); d != nil {
			r.describe(b, d)
		}
		return new(rowList(slices.DeleteFunc(b.rows, func(row []types.Value) bool { return !types.Equal(row[slot], key) }))), b.err
	}
	groups, err := remember(s, r, scan.Index.Name, func() (map[string]rowList, error) {
		rows, err := s.all(r)
		groups := make(map[string]rowList)
		for _, row := range rows {
			groups[hashKey(row[slot])] = append(groups[hashKey(row[slot])], row)
		}
		return groups, err
	})
	return new(groups[hashKey(key)]), err
}

func hashKey(v types.Value) string { return string(types.AppendKey(nil, v, types.Order{})) }

func remember[T any](s scanner, r *relation, topic string, build func() (T, error)) (T, error) {
	if r.personal {
		return build()
	}
	return catalog.Memo(s.session.Catalog(), topic, build)
}

func (s scanner) all(r *relation) (rowList, error) {
	return remember(s, r, r.name, func() (rowList, error) {
		b := &builder{lookup: newLookup(s.session), relation: r}
		if r.fixed != nil {
			r.fixed(b)
		}
		if r.describe != nil {
			all, err := b.catalog.Everything()
			b.note(err)
			for _, d := range all {
				r.describe(b, d)
			}
		}
		return b.rows, b.err
	})
}

type rowList = exec.RowList
