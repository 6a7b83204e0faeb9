package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// relationObject is a table, a view, a materialized view, a sequence or a composite type.
type relationObject struct{ whole }

// findRelation finds a relation of any kind, or an index.
func findRelation(r resolver, _ syntax.ObjectKind, name syntax.ObjectName) (object, *sqlerr.Error) {
	entry := r.lockInSchema(catalog.Relations, name.Name)
	switch entry.ID {
	case 0:
		return nil, doesNotExist(sqlerr.UndefinedTable, "relation", name.Name)
	case entry.Holder:
		return relationObject{whole{entry.ID}}, nil
	}
	return indexObject{part{entry.Holder}, entry.ID}, nil
}

func findRelationOfKind(r resolver, kind syntax.ObjectKind, name syntax.ObjectName) (object, *sqlerr.Error) {
	found, missing := findRelation(r, kind, name)
	if found != nil {
		expectRelation(r.cmd, found, kind)
	}
	return found, missing
}

var relationKinds = map[catalog.Kind]syntax.ObjectKind{
	catalog.Ordinary:         syntax.TableObject,
	catalog.View:             syntax.ViewObject,
	catalog.MaterializedView: syntax.MaterializedViewObject,
	catalog.SequenceKind:     syntax.SequenceObject,
	catalog.Composite:        syntax.TypeObject,
}

// kindOfRelation returns the kind and the name of a relation or an index.
func kindOfRelation(cmd *command, o object) (syntax.ObjectKind, string) {
	if index, ok := o.(indexObject); ok {
		return syntax.IndexObject, index.index(cmd).Name
	}
	t := must(cmd.TableByID(o.holder()))
	return relationKinds[t.Kind], t.Name
}

func expectRelation(cmd *command, o object, kind syntax.ObjectKind) {
	if actual, name := kindOfRelation(cmd, o); actual != kind {
		sqlerr.Refuse(sqlerr.WrongObjectType, `"%s" is not %s`, name, withArticle(kind))
	}
}

func withArticle(kind syntax.ObjectKind) string {
	if kind == syntax.IndexObject {
		return "an " + kind.Noun()
	}
	return "a " + kind.Noun()
}

func (o relationObject) describe(cmd *command) string {
	kind, _ := kindOfRelation(cmd, o)
	return kind.Noun() + " " + o.visibleName(cmd, catalog.Relations)
}

func (o relationObject) dependencies(cmd *command) []dependency {
	t := must(cmd.TableByID(o.id))
	needs := dependencyList{cmd, o.whole.dependencies(cmd)}
	if t.Query != nil { // A view cannot lose one of its columns.
		for _, c := range t.Columns {
			needs.addID(c.TypeID)
		}
	}
	if t.Partitioning != nil { // A table cannot lose a column that decides where its rows are.
		needs.addColumns(t.ID, t.Partitioning.Keys, normal)
	}
	if t.Partition != nil {
		needs.add(relationObject{whole{t.Partition.Parent}}, automatic)
	}
	if s := t.Sequence; s != nil && s.OwnerTable != 0 {
		kind := automatic
		if identityOwner(cmd, t) != nil {
			kind = internal
		}
		needs.add(columnObject{part{s.OwnerTable}, s.OwnerColumn}, kind)
	}
	return needs.list
}

// setSchema moves a table together with the sequences that it owns.
func (o relationObject) setSchema(cmd *command, schema *catalog.Schema) {
	if s := must(cmd.TableByID(o.id)).Sequence; s != nil && s.OwnerTable != 0 {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "cannot move an owned sequence into another schema")
	}
	o.whole.setSchema(cmd, schema)
	for _, owned := range ownedSequences(cmd, o.id) {
		sequence := lock[*catalog.Table](cmd, owned.ID, lockmgr.AccessExclusive)
		sequence.Schema = schema.ID
		cmd.save(sequence)
	}
}

// indexObject is an index.
type indexObject struct {
	part
	id catalog.ID
}

func (o indexObject) index(cmd *command) *catalog.Index { return o.table(cmd).IndexByID(o.id) }

func (o indexObject) describe(cmd *command) string {
	name := syntax.Name{Schema: o.table(cmd).SchemaName, Name: o.index(cmd).Name}
	return "index " + must(cmd.Names.Shortest(catalog.Relations, name)).Quoted()
}

func (o indexObject) dependencies(cmd *command) []dependency {
	t := o.table(cmd)
	x := o.index(cmd)
	needs := dependencyList{cmd: cmd}
	if x.Parent != 0 {
		needs.add(indexObject{part{t.Partition.Parent}, x.Parent}, internal)
	}
	if x.Constraint != 0 {
		needs.add(constraintObject{o.part, x.Constraint}, internal)
	}
	needs.addColumns(t.ID, x.Slots(), automatic)
	needs.addExprs(x.Exprs()...)
	needs.addUses(x.Uses)
	return needs.list
}

func (o indexObject) rename(cmd *command, name string) {
	update(cmd, o.holderID, func(t *catalog.Table) { renameIndex(cmd, t, t.IndexByID(o.id), name) })
}

func (o indexObject) setSchema(cmd *command, _ *catalog.Schema) {
	sqlerr.Refuse(sqlerr.WrongObjectType, `cannot change schema of index "%s"`, o.index(cmd).Name)
}

// setOwner only warns, as PostgreSQL does, since old dumps try it. An index belongs to its table's owner.
func (o indexObject) setOwner(cmd *command, owner catalog.RoleID) {
	if owner != o.table(cmd).Owner {
		cmd.warn(sqlerr.WrongObjectType, `cannot change owner of index "%s"`, o.index(cmd).Name)
	}
}

func (o indexObject) setComment(cmd *command, text string) {
	update(cmd, o.holderID, func(t *catalog.Table) { t.IndexByID(o.id).Comment = text })
}

func (o indexObject) drop(r *removal) {
	a := r.alter(o.holderID)
	a.tables.DropEntries(a.t, a.t.IndexByID(o.id))
	a.t.Indexes = slices.DeleteFunc(a.t.Indexes, func(x *catalog.Index) bool { return x.ID == o.id })
}
