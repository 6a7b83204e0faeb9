package pgcatalog

import (
	"context"
	"fmt"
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
	b, column := &builder{lookup: newLookup(s.session), relation: r}, r.table.Columns[slot].Name
	switch {
	case slices.Contains(r.byHolder, column) && key.Int() >= int64(catalog.FirstUserID):
		if d := b.holder(catalog.ID(key.Int())); d != nil {
			b.include(d)
		}
		return b.having(slot, key)
	case slices.Contains(r.byName, column):
		for _, d := range b.bearers(r.namesParents)[key.Text()] {
			b.include(d)
		}
		return b.having(slot, key)
	}
	groups, err := remember(s, r, scan.Index.Name, func() (map[string]rowList, error) {
		rows, err := s.all(r)
		groups := make(map[string]rowList)
		for _, row := range rows {
			key := hashKey(row[slot])
			groups[key] = append(groups[key], row)
		}
		return groups, err
	})
	return new(groups[hashKey(key)]), err
}

// include adds the rows of a descriptor.
func (b *builder) include(d catalog.Descriptor) {
	if b.relation.personal {
		b.relation.describe(b, d)
		return
	}
	rows, _ := catalog.Derive(b.catalog, d, b.relation.id, func() ([][]types.Value, error) {
		own := &builder{lookup: b.lookup, relation: b.relation}
		b.relation.describe(own, d)
		return own.rows, b.err
	})
	b.rows = append(b.rows, rows...)
}

// having returns those of the rows that have a value.
func (b *builder) having(slot int, value types.Value) (*rowList, error) {
	return new(rowList(slices.DeleteFunc(b.rows, func(row []types.Value) bool { return !types.Equal(row[slot], value) }))), b.err
}

// bearers lists the tables under their own names and those of their indexes and constraints, and if
// asked under those of the tables that they refer to.
func (l *lookup) bearers(withParents bool) map[string][]*catalog.Table {
	index, err := catalog.Memo(l.catalog, fmt.Sprint("bearers ", withParents), func() (map[string][]*catalog.Table, error) {
		all, err := l.catalog.Everything()
		index, tables := make(map[string][]*catalog.Table), make(map[catalog.ID]*catalog.Table)
		for _, d := range all {
			if t, ok := d.(*catalog.Table); ok {
				tables[t.ID] = t
			}
		}
		for _, d := range all {
			t := tables[d.Common().ID]
			if t == nil {
				continue
			}
			list := func(name string) {
				if others := index[name]; others == nil || others[len(others)-1] != t {
					index[name] = append(others, t)
				}
			}
			list(t.Name)
			for _, x := range t.Indexes {
				list(x.Name)
			}
			for _, k := range t.Constraints() {
				if list(k.Name); withParents && k.ForeignKey != nil && tables[k.ForeignKey.Parent] != nil {
					list(tables[k.ForeignKey.Parent].Name)
				}
			}
		}
		return index, err
	})
	l.note(err)
	return index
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
				b.include(d)
			}
		}
		return b.rows, b.err
	})
}

type rowList = exec.RowList
