package ddl

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// An object is anything that a statement can name or drop. It is either a whole descriptor, or a part
// of one, such as a column. Objects are addresses: they hold IDs, and can be compared.
//
// The methods that change an object need its holder locked.
type object interface {
	// holder returns the ID of the descriptor that stores the object. It is zero for databases and
	// roles, which belong to the cluster.
	holder() catalog.ID
	// isWhole tells a descriptor from a part of one.
	isWhole() bool
	// describe names the object as messages do, such as "column a of table t".
	describe(cmd *command) string
	// dependencies lists what the object cannot exist without.
	dependencies(cmd *command) []dependency
	rename(cmd *command, name string)
	setSchema(cmd *command, schema *catalog.Schema)
	setOwner(cmd *command, owner catalog.RoleID)
	setComment(cmd *command, text string)
	// drop adds the object to a removal, which has all that depends on it too.
	drop(r *removal)
}

// An objectKind says how to find the objects that statements call by one keyword. Each function
// returns the object, or else nil and the error that says that there is none.
type objectKind struct {
	// find locks the object, or the one that it is a part of.
	find func(r resolver, kind syntax.ObjectKind, name syntax.ObjectName) (object, *sqlerr.Error)
	// findPart is set for the kinds that are named within another object.
	findPart func(holder catalog.Descriptor, name string) (object, *sqlerr.Error)
}

// objectKinds has each kind of object. A new kind needs a line here and a type that implements [object].
var objectKinds = map[syntax.ObjectKind]objectKind{
	syntax.DatabaseObject:         {find: findDatabase},
	syntax.RoleObject:             {find: findRole},
	syntax.SchemaObject:           {find: findSchema},
	syntax.ExtensionObject:        {find: findExtension},
	syntax.TableObject:            {find: findRelation},
	syntax.ViewObject:             {find: findRelationOfKind},
	syntax.MaterializedViewObject: {find: findRelationOfKind},
	syntax.SequenceObject:         {find: findRelationOfKind},
	syntax.IndexObject:            {find: findRelationOfKind},
	syntax.TypeObject:             {find: findType},
	syntax.DomainObject:           {find: findDomain},
	syntax.FunctionObject:         {find: findRoutine},
	syntax.ProcedureObject:        {find: findRoutine},
	syntax.AggregateObject:        {find: findRoutine},
	syntax.RoutineObject:          {find: findRoutine},
	syntax.ColumnObject:           {find: findRelation, findPart: findColumn},
	syntax.ConstraintObject:       {find: findRelation, findPart: findConstraint},
	syntax.DomainConstraintObject: {find: findDomain, findPart: findConstraint},
	syntax.TriggerObject:          {find: findRelation, findPart: findTrigger},
}

// objectOf returns the object that is a whole descriptor.
func objectOf(d catalog.Descriptor) object {
	self := whole{d.Common().ID}
	switch d := d.(type) {
	case *catalog.Database:
		return databaseObject{draft: d}
	case *catalog.Schema:
		return schemaObject{self}
	case *catalog.Extension:
		return extensionObject{self}
	case *catalog.Table:
		return relationObject{self}
	case *catalog.Type:
		return typeObject{self}
	}
	return routineObject{self}
}

// objectsIn lists the objects that a descriptor stores: first itself, and then its parts.
func objectsIn(d catalog.Descriptor) []object {
	objects := []object{objectOf(d)}
	owner := part{d.Common().ID}
	switch d := d.(type) {
	case *catalog.Type:
		for _, k := range d.Checks {
			objects = append(objects, domainConstraintObject{owner, k.ID})
		}
	case *catalog.Table:
		for _, slot := range d.LiveSlots() {
			objects = append(objects, columnObject{owner, slot})
			if d.Columns[slot].Default != nil {
				objects = append(objects, defaultObject{owner, slot})
			}
		}
		for _, k := range d.Constraints() {
			if k.Kind != syntax.NotNull && k.Trigger == nil { // These are stored in a column or a trigger, and go with it.
				objects = append(objects, constraintObject{owner, k.ID})
			}
		}
		for _, x := range d.Indexes {
			objects = append(objects, indexObject{owner, x.ID})
		}
		for _, g := range d.Triggers {
			objects = append(objects, triggerObject{owner, g.ID})
		}
	}
	return objects
}

// draftOf returns a draft of the descriptor that holds a locked object.
func draftOf(cmd *command, o object) catalog.Descriptor {
	if db, ok := o.(databaseObject); ok {
		return db.draft
	}
	return draft[catalog.Descriptor](cmd, o.holder())
}

// whole has what is alike for the objects that are a descriptor of a database's catalog.
type whole struct{ id catalog.ID }

func (w whole) holder() catalog.ID { return w.id }
func (w whole) isWhole() bool      { return true }

func (w whole) descriptor(cmd *command) catalog.Descriptor { return must(cmd.Object(w.id)) }

// visibleName returns the object's name, with its schema only if the search path would not find it.
func (w whole) visibleName(cmd *command, space catalog.Space) string {
	return must(cmd.Names.Shortest(space, cmd.fullName(w.descriptor(cmd).Common()))).Quoted()
}

// dependencies returns those that every descriptor can have.
func (w whole) dependencies(cmd *command) []dependency {
	common := w.descriptor(cmd).Common()
	needs := dependencyList{cmd: cmd}
	if common.Schema != 0 {
		needs.add(schemaObject{whole{common.Schema}}, normal)
	}
	needs.addUses(common.Uses)
	return needs.list
}

func (w whole) rename(cmd *command, name string) {
	d := draft[catalog.Descriptor](cmd, w.id)
	cmd.checkMayCreateIn(must(catalog.Get[*catalog.Schema](cmd.Catalog, d.Common().Schema)))
	switch d := d.(type) {
	case *catalog.Table:
		cmd.reserve(d.Schema, catalog.Relations, name, false)
	case *catalog.Type:
		cmd.reserve(d.Schema, catalog.Types, name, false)
	}
	d.Common().Name = name
	cmd.save(d)
}

func (w whole) setSchema(cmd *command, schema *catalog.Schema) {
	d := draft[catalog.Descriptor](cmd, w.id)
	common := d.Common()
	if common.Schema == 0 {
		refuseNewSchema(common.Name)
	}
	if schema.Temporary || common.Schema == cmd.Names.TempSchema {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
	}
	if _, isRelation := d.(*catalog.Table); isRelation && common.Schema != schema.ID {
		if must(cmd.Reserve(cmd.ctx, schema.ID, catalog.Relations, common.Name)).ID != 0 {
			sqlerr.Refuse(sqlerr.DuplicateTable, `relation "%s" already exists in schema "%s"`, common.Name, schema.Name)
		}
	}
	common.Schema = schema.ID
	cmd.save(d)
}

func (w whole) setOwner(cmd *command, owner catalog.RoleID) {
	update(cmd, w.id, func(d catalog.Descriptor) { changeOwner(cmd, d, owner) })
}

func (w whole) setComment(cmd *command, text string) {
	update(cmd, w.id, func(d catalog.Descriptor) { d.Common().Comment = text })
}

func (w whole) drop(r *removal) { r.descriptors = append(r.descriptors, w.id) }

// part has what is alike for the objects that are stored inside another's descriptor.
type part struct{ holderID catalog.ID }

func (p part) holder() catalog.ID { return p.holderID }
func (p part) isWhole() bool      { return false }

func (p part) table(cmd *command) *catalog.Table { return must(cmd.TableByID(p.holderID)) }

func (p part) describeHolder(cmd *command) string {
	return objectOf(must(cmd.Object(p.holderID))).describe(cmd)
}

func (p part) setSchema(cmd *command, _ *catalog.Schema) { refuseNewSchema(p.describeHolder(cmd)) }

func (p part) setOwner(cmd *command, _ catalog.RoleID) {
	sqlerr.Refuse(sqlerr.WrongObjectType, "cannot change owner of a part of %s", p.describeHolder(cmd))
}

// clusterWide has what is alike for databases and roles.
type clusterWide struct{}

func (clusterWide) holder() catalog.ID                 { return 0 }
func (clusterWide) isWhole() bool                      { return false }
func (clusterWide) dependencies(*command) []dependency { return nil }

func (clusterWide) setSchema(*command, *catalog.Schema) {
	sqlerr.Refuse(sqlerr.WrongObjectType, "databases and roles are in no schema")
}

func refuseNewSchema(name string) {
	sqlerr.Refuse(sqlerr.WrongObjectType, `cannot change schema of "%s"`, name)
}

func doesNotExist(code sqlerr.Code, noun string, name any) *sqlerr.Error {
	return sqlerr.New(code, `%s "%s" does not exist`, noun, name)
}
