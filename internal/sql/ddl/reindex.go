package ddl

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// reindex builds indexes anew from their rows, each in a new span. The primary key by which a table
// is stored has no entries besides the rows themselves, so there is nothing of it to rebuild.
//
// A plain REINDEX of one table or index is a part of its transaction. Any other commits index by
// index, so that it never locks more than one table.
func reindex(cmd *command, s *syntax.Reindex) {
	concurrently := isConcurrent(s)
	if concurrently {
		cmd.refuseInBlock("REINDEX CONCURRENTLY")
	}
	if !concurrently && !namesSeveralTables(cmd, s) {
		for _, index := range indexesToRebuild(cmd, s, lockmgr.ShareRowExclusive) {
			rebuild(cmd, index)
		}
		return
	}

	// The statement's own transaction must hold no lock. DDL would queue behind that lock, and the
	// next of our short transactions behind the DDL, in a deadlock that the lock manager cannot see.
	cmd.refuseInBlock("REINDEX " + cmp.Or(string(s.Kind), "SYSTEM"))
	var indexes []indexObject
	inOwnTransaction(cmd, func() { indexes = indexesToRebuild(cmd, s, lockmgr.AccessShare) })
	for _, index := range indexes {
		if concurrently {
			rebuildConcurrently(cmd, index)
		} else {
			inOwnTransaction(cmd, func() { rebuild(cmd, index) })
		}
	}
}

func namesSeveralTables(cmd *command, s *syntax.Reindex) bool {
	if !s.Kind.IsRelation() {
		return true
	}
	t := must(cmd.TableByID(must(cmd.Names.Find(catalog.Relations, s.Name)).Holder))
	return t != nil && t.Partitioning != nil
}

// isConcurrent checks the options.
func isConcurrent(s *syntax.Reindex) (concurrently bool) {
	for _, o := range s.Options {
		switch o.Name {
		case "concurrently":
			concurrently = isOn(o)
		case "verbose":
			isOn(o)
		case "tablespace":
			if o.Value != "pg_default" {
				check(sqlerr.Unsupported("TABLESPACE").At(o.Pos()))
			}
		default:
			refuseAt(o, sqlerr.SyntaxError, `unrecognized REINDEX option "%s"`, o.Name)
		}
	}
	return concurrently
}

// indexesToRebuild checks the user's rights, and lists the indexes that a statement names. It locks a
// table that is named, and its partitions, in the given mode.
func indexesToRebuild(cmd *command, s *syntax.Reindex, mode lockmgr.Mode) (indexes []indexObject) {
	if s.Kind.IsRelation() {
		if must(cmd.Names.Find(catalog.Relations, s.Name)).ID < catalog.FirstUserID {
			must(cmd.Names.RelationID(s.Name))
			return nil // The system catalogs are computed, and have no indexes.
		}
		return indexesOfRelation(cmd, s, mode)
	}

	var scope []catalog.Descriptor
	switch s.Kind {
	case syntax.SchemaObject:
		schema := must(cmd.Names.Schema(s.Name.Name))
		check(cmd.Access.CheckOwner(schema))
		scope = must(cmd.ObjectsIn(schema.ID))
	case syntax.DatabaseObject:
		checkOwnDatabase(cmd, s.Name.Name)
		scope = must(cmd.Everything())
	default:
		if isConcurrent(s) {
			sqlerr.Refuse(sqlerr.FeatureNotSupported, "cannot reindex system catalogs concurrently")
		}
		checkOwnDatabase(cmd, s.Name.Name)
	}
	for _, d := range scope {
		if t, ok := d.(*catalog.Table); ok && (!t.Temporary || t.Schema == cmd.Names.TempSchema) {
			indexes = append(indexes, indexesOf(t)...)
		}
	}
	return indexes
}

func checkOwnDatabase(cmd *command, name string) {
	if name != "" && name != cmd.Database.Name {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "can only reindex the currently open database")
	}
	check(cmd.Access.CheckOwner(must(cmd.FindDatabase(cmd.Database.Name))))
}

// indexesOfRelation lists those of REINDEX TABLE or REINDEX INDEX, with their parts in partitions.
func indexesOfRelation(cmd *command, s *syntax.Reindex, mode lockmgr.Mode) (indexes []indexObject) {
	r := cmd.resolve(mode).withPrivilege("MAINTAIN")
	var t *catalog.Table
	if s.Kind == syntax.IndexObject {
		index := r.object(s.Kind, syntax.ObjectName{Name: s.Name}, false).(indexObject)
		if isConcurrent(s) && index.index(cmd).Exclusion != nil {
			sqlerr.Refuse(sqlerr.FeatureNotSupported, "concurrent index creation for exclusion constraints is not supported")
		}
		t = index.table(cmd)
		indexes = []indexObject{index}
	} else {
		t = r.relation(s.Name, catalog.Ordinary, catalog.MaterializedView)
		indexes = indexesOf(t)
	}

	listed := map[catalog.ID]bool{}
	for _, index := range indexes {
		listed[index.id] = true
	}
	for _, partition := range lockDescendants(cmd, t, r.mode, r.wait) {
		for _, x := range partition.Indexes {
			if s.Kind == syntax.TableObject || listed[x.Parent] {
				listed[x.ID] = true
				indexes = append(indexes, indexObject{part{partition.ID}, x.ID})
			}
		}
	}
	return indexes
}

func indexesOf(t *catalog.Table) (indexes []indexObject) {
	for _, x := range t.Indexes {
		indexes = append(indexes, indexObject{part{t.ID}, x.ID})
	}
	return indexes
}

// alterForRebuild locks an index's table. It returns no index if that has gone, or has no entries.
func alterForRebuild(cmd *command, index indexObject) (*alteration, *catalog.Index) {
	t := lock[*catalog.Table](cmd, index.holderID, lockmgr.ShareRowExclusive)
	if t == nil {
		return nil, nil
	}
	refuseBeingRead(cmd, t, "REINDEX INDEX") // Deferred checks do not mind: they use the index that is there at the commit.
	a := cmd.alter(t.ID)
	x := a.t.IndexByID(index.id)
	if x == nil || x.Storage == 0 || x.Clustered || t.Partitioning != nil {
		return nil, nil
	}
	return a, x
}

func rebuild(cmd *command, index indexObject) {
	a, x := alterForRebuild(cmd, index)
	if x == nil {
		return
	}
	a.tables.DropEntries(a.t, x)
	x.Storage = a.newID()
	x.Digested = indexam.KindOf(x).Digests
	x.Building = false
	a.work.indexes = append(a.work.indexes, x.ID)
	a.finish()
}

// rebuildConcurrently builds a copy of an index while writers go on, and then gives the index the
// copy's entries. The checks of a deferrable or EXCLUDE constraint belong to one index and cannot be
// copied, so such an index is rebuilt under the lock.
func rebuildConcurrently(cmd *command, index indexObject) {
	lockTableGently := func() {
		if t := must(cmd.TableByID(index.holderID)); t != nil {
			rightsAreChecked := func(catalog.Descriptor) error { return nil }
			lockGently(cmd, cmd.fullName(&t.Object), rightsAreChecked)
		}
	}
	var building indexObject
	inOwnTransaction(cmd, func() {
		lockTableGently()
		a, x := alterForRebuild(cmd, index)
		switch {
		case x == nil:
		case x.Deferrable || x.Exclusion != nil:
			rebuild(cmd, index)
		default:
			building = indexObject{index.part, a.addCopyToBuild(x)}
			a.finish()
		}
	})
	if building.id == 0 {
		return
	}
	buildConcurrently(cmd, building, func() {
		lockTableGently()
		lockIndex(cmd, index, lockmgr.ShareRowExclusive)
		t, built := lockIndex(cmd, building, lockmgr.ShareRowExclusive)
		x := t.IndexByID(index.id)
		x.Storage, built.Storage = built.Storage, x.Storage
		x.Digested = built.Digested
		x.Building = false
		cmd.tables.DropEntries(t, built)
		t.Indexes = slices.DeleteFunc(t.Indexes, func(other *catalog.Index) bool { return other == built })
		cmd.save(t)
	})
}

// addCopyToBuild adds an empty index with the keys of another, and returns its ID.
func (a *alteration) addCopyToBuild(x *catalog.Index) catalog.ID {
	id := a.newID()
	name := freeName(x.Name, nil, "ccnew", func(name string) bool { return must(a.Named(a.t.Schema, catalog.Relations, name)).ID != 0 })
	a.t.Indexes = append(a.t.Indexes, &catalog.Index{
		ID: id, Name: name, Storage: id, Building: true, Digested: indexam.KindOf(x).Digests,
		Method: x.Method, Keys: x.Keys, Include: x.Include, Where: x.Where, Unique: x.Unique, NullsNotDistinct: x.NullsNotDistinct,
	})
	return id
}
