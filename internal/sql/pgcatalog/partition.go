package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func init() {
	define(relation{
		id: 2611, name: "pg_inherits", byHolder: []string{"inhrelid"}, byValue: []string{"inhparent"},
		columns: `inhrelid oid, inhparent oid, inhseqno int4=1, inhdetachpending bool`,
		describe: each(func(b *builder, t *catalog.Table) {
			if t.Partition != nil {
				b.add(Row{"inhrelid": t.ID, "inhparent": t.Partition.Parent})
			}
			for _, x := range t.Indexes {
				if x.Parent != 0 {
					b.add(Row{"inhrelid": x.ID, "inhparent": x.Parent})
				}
			}
		}),
	})
	define(relation{
		id: 3350, name: "pg_partitioned_table", byHolder: []string{"partrelid"},
		columns: `partrelid oid, partstrat char, partnatts int2, partdefid oid, partattrs int2vector, partclass oidvector,
			partcollation oidvector, partexprs pg_node_tree`,
		describe: each(func(b *builder, t *catalog.Table) {
			if p := t.Partitioning; p != nil {
				row := Row{"partrelid": t.ID, "partstrat": string(p.Strategy[:1]), "partnatts": len(p.Keys), "partattrs": attnums(p.Keys)}
				if all := b.partitionsOf(t); len(all) > 0 && all[len(all)-1].Partition.Default {
					row["partdefid"] = all[len(all)-1].ID
				}
				b.add(row)
			}
		}),
	})
	defineText("pg_get_partkeydef(oid)", func(l *lookup, args []types.Value) (string, bool) {
		t := l.table(idOf(args[0]))
		if t == nil || t.Partitioning == nil {
			return "", false
		}
		return strings.ToUpper(string(t.Partitioning.Strategy)) + " (" + columnList(t, t.Partitioning.Keys) + ")", true
	})
	defineSet("pg_partition_ancestors(regclass) setof(relid regclass)", func(l *lookup, args []types.Value) exec.RowList {
		var rows exec.RowList
		for _, id := range l.ancestors(idOf(args[0])) {
			rows = append(rows, []types.Value{valueOf(types.RegClass, id)})
		}
		return rows
	})
	defineValue("pg_partition_root(regclass) regclass", func(l *lookup, args []types.Value) any {
		if line := l.ancestors(idOf(args[0])); line != nil {
			return line[len(line)-1]
		}
		return nil
	})
	defineSet("pg_partition_tree(regclass) setof(relid regclass, parentrelid regclass, isleaf bool, level int4)", listPartitions)
}

func (l *lookup) partitionsOf(t *catalog.Table) []*catalog.Table {
	partitions, err := l.catalog.PartitionsOf(t)
	l.note(err)
	return partitions
}

// ancestors returns a table or an index and those that it is a part of, or nil if it is in no such tree.
func (l *lookup) ancestors(id catalog.ID) (line []catalog.ID) {
	for t := l.table(id); t != nil && (t.Partition != nil || t.Partitioning != nil); t = l.table(id) {
		line = append(line, id)
		if x := t.IndexByID(id); x != nil {
			id = x.Parent
		} else {
			id = 0
			if t.Partition != nil {
				id = t.Partition.Parent
			}
		}
	}
	return line
}

func listPartitions(l *lookup, args []types.Value) (rows exec.RowList) {
	top := len(l.ancestors(idOf(args[0])))
	for queue := []catalog.ID{idOf(args[0])}; top > 0 && len(queue) > 0 && l.err == nil; queue = queue[1:] {
		t := l.table(queue[0])
		line := l.ancestors(queue[0])
		parent := types.Null
		if len(line) > 1 {
			parent = valueOf(types.RegClass, line[1])
		}
		rows = append(rows, []types.Value{valueOf(types.RegClass, queue[0]), parent, types.NewBool(t.Partitioning == nil), types.NewInt(int64(len(line) - top))})
		oldestFirst := func(a, b *catalog.Table) int { return cmp.Compare(a.ID, b.ID) }
		for _, partition := range slices.SortedFunc(slices.Values(l.partitionsOf(t)), oldestFirst) {
			if queue[0] == t.ID {
				queue = append(queue, partition.ID)
			} else if x := partition.IndexUnder(queue[0]); x != nil {
				queue = append(queue, x.ID)
			}
		}
	}
	return rows
}

// boundMark starts a pg_node_tree that is a partition's bound, not an expression. The partition's ID follows.
const boundMark = "PARTITION "

func (l *lookup) partitionRow(t *catalog.Table) Row {
	row := Row{}
	if t.Partitioning != nil {
		row = Row{"relkind": "p", "relam": 0, "relfilenode": 0, "relhassubclass": len(l.partitionsOf(t)) > 0}
	}
	if t.Partition != nil {
		row["relispartition"] = true
		row["relpartbound"] = fmt.Sprint(boundMark, t.ID)
	}
	return row
}

// inheritedRow returns what pg_constraint says of where a constraint comes from.
func (b *builder) inheritedRow(k catalog.Constraint) Row {
	row := Row{"conislocal": k.Local || !k.Inherited(), "coninhcount": len(k.InheritedFrom)}
	switch {
	case k.Kind <= syntax.Check:
		row["connoinherit"] = k.NoInherit
	case !k.Inherited():
	case k.Index == nil:
		row["conparentid"] = k.InheritedFrom[0]
		row["connoinherit"] = false
	default:
		if parent := b.table(k.Index.Parent); parent != nil && parent.IndexByID(k.Index.Parent).Constraint != 0 {
			row["conparentid"] = parent.IndexByID(k.Index.Parent).Constraint
			row["connoinherit"] = false
		} else { // The parent's index has no constraint.
			row["conislocal"] = true
			row["coninhcount"] = 0
		}
	}
	return row
}
