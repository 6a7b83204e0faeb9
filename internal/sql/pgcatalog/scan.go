package pgcatalog

import (
	"cmp"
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
		last, called, err := s.session.Txn().Manager().Sequences().Peek(ctx, sequence.Counter)
		return &exec.RowList{{types.NewInt(last), types.NewInt(0), types.NewBool(called)}}, err
	}
	r := relations[scan.Table.ID]
	if scan.Index == nil {
		rows, err := s.all(r)
		return &rows, err
	}
	slot, key := scan.Index.Keys[0].Column, scan.Equal[0]
	b := &builder{lookup: newLookup(s.session), relation: r}
	column := r.table.Columns[slot].Name
	switch {
	case slices.Contains(r.byHolder, column) && key.Int() >= int64(catalog.FirstUserID):
		if d := b.holder(catalog.ID(key.Int())); d != nil {
			b.include(d)
		}
		return b.having(slot, key)
	case slices.Contains(r.byName, column):
		for _, d := range b.bearers(r.namingOf(column))[key.Text()] {
			b.include(d)
		}
		return b.having(slot, key)
	}
	groups, err := remember(s, r, scan.Index.Name, func() (sized[map[hashKey]exec.RowList], error) {
		rows, err := s.all(r)
		groups := make(map[hashKey]exec.RowList, len(rows))
		for _, row := range rows {
			key := keyOf(row[slot])
			groups[key] = append(groups[key], row)
		}
		return sized[map[hashKey]exec.RowList]{groups, rowBytes*len(rows) + entryBytes*len(groups)}, err
	})
	return new(groups[keyOf(key)]), err
}

// include adds the rows of a descriptor.
func (b *builder) include(d catalog.Descriptor) {
	if b.relation.personal {
		b.relation.describe(b, d)
		return
	}
	rows, err := catalog.Derive(b.catalog.Snapshot, d, b.relation.id, func() (sized[exec.RowList], error) {
		own := &builder{lookup: b.lookup, relation: b.relation}
		b.relation.describe(own, d)
		return sized[exec.RowList]{own.rows, own.bytes}, b.err
	})
	b.note(err)
	b.rows = append(b.rows, rows.value...)
	b.borrowedBytes += rows.bytes
	b.grow(rowBytes * len(rows.value))
}

// having returns those of the rows that have a value.
func (b *builder) having(slot int, value types.Value) (*exec.RowList, error) {
	return new(exec.RowList(slices.DeleteFunc(b.rows, func(row []types.Value) bool { return !types.Equal(row[slot], value) }))), b.err
}

// A naming is a set of names under which a table can be found.
type naming string

const (
	ownName     naming = "tables"
	partNames   naming = "indexes and constraints"
	parentNames naming = "tables and their parents"
)

func (r *relation) namingOf(column string) naming {
	if column == "constraint_name" || column == "indexname" {
		return partNames
	}
	if r.namesParents {
		return parentNames
	}
	return ownName
}

func (l *lookup) names(t *catalog.Table, by naming) []string {
	if by == partNames {
		var names []string
		for _, x := range t.Indexes {
			names = append(names, x.Name)
		}
		for _, k := range t.Constraints() {
			names = append(names, k.Name)
		}
		return names
	}
	names := []string{t.Name}
	if by != parentNames {
		return names
	}
	for _, fk := range t.ForeignKeys {
		if parent := l.table(fk.Parent); parent != nil {
			names = append(names, parent.Name)
		}
	}
	return names
}

// bearers lists the tables by name.
func (l *lookup) bearers(by naming) map[string][]*catalog.Table {
	index, err := catalog.Memo(l.catalog.Snapshot, string(by), func() (sized[map[string][]*catalog.Table], error) {
		all, err := l.catalog.Everything()
		index := make(map[string][]*catalog.Table, len(all))
		for _, d := range all {
			if t, ok := d.(*catalog.Table); ok {
				for _, name := range l.names(t, by) {
					if others := index[name]; others == nil || others[len(others)-1] != t {
						index[name] = append(others, t)
					}
				}
			}
		}
		return sized[map[string][]*catalog.Table]{index, entryBytes * len(index)}, cmp.Or(err, l.err)
	})
	l.note(err)
	return index.value
}

// entryBytes is what an entry of a map of lists takes.
const entryBytes = 96

// hashKey is an OID or a name.
type hashKey struct {
	oid  int64
	name string
}

func keyOf(v types.Value) hashKey {
	if v.Kind() == types.KindInt {
		return hashKey{oid: v.Int()}
	}
	return hashKey{name: v.Text()}
}

func remember[T any](s scanner, r *relation, topic string, build func() (sized[T], error)) (T, error) {
	if r.personal {
		built, err := build()
		return built.value, err
	}
	built, err := catalog.Memo(s.session.Catalog().Snapshot, topic, build)
	return built.value, err
}

func (s scanner) all(r *relation) (exec.RowList, error) {
	return remember(s, r, r.name, func() (sized[exec.RowList], error) {
		b := &builder{lookup: newLookup(s.session), relation: r}
		if r.fixed != nil {
			r.fixed(b)
		}
		if r.describe != nil {
			all, err := b.catalog.Everything()
			b.note(err)
			for _, d := range all {
				if b.err != nil {
					break
				}
				b.include(d)
			}
		}
		return sized[exec.RowList]{b.rows, b.bytes}, b.err
	})
}
