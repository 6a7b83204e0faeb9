package ddl

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
)

// A dependency says that an object cannot exist without another.
type dependency struct {
	on   object
	kind dependencyKind
}

// dependencyKind says what dropping either end does. The kinds are those of pg_depend.
type dependencyKind uint8

const (
	// The dependent object stops a DROP of the other, unless that has CASCADE.
	normal dependencyKind = iota
	// The dependent object goes silently with the other, as an index does with its column.
	automatic
	// As automatic, and the dependent object cannot be dropped on its own.
	internal
)

// dependencyList gathers an object's dependencies.
type dependencyList struct {
	cmd  *command
	list []dependency
}

func (l *dependencyList) add(on object, kind dependencyKind) {
	l.list = append(l.list, dependency{on, kind})
}

func (l *dependencyList) addColumns(table catalog.ID, slots []int, kind dependencyKind) {
	for _, slot := range slots {
		l.add(columnObject{part{table}, slot}, kind)
	}
}

// addID adds the object that has an ID, or that a type of that ID comes with, unless it is built in.
func (l *dependencyList) addID(id catalog.ID) {
	if extension := must(l.cmd.ExtensionOfType(id)); extension != nil {
		l.add(objectOf(extension), normal)
		return
	}
	if id < catalog.FirstUserID && id != catalog.PublicSchema {
		return
	}
	holder := must(l.cmd.Holder(id))
	if holder == nil {
		return
	}
	on := objectOf(holder)
	if t, ok := holder.(*catalog.Table); ok {
		for _, x := range t.Indexes {
			switch id {
			case x.ID:
				on = indexObject{part{t.ID}, id}
			case x.Constraint:
				on = constraintObject{part{t.ID}, id}
			}
		}
	}
	l.add(on, normal)
}

func (l *dependencyList) addUses(uses []catalog.Use) {
	for _, use := range uses {
		l.addID(use.ID)
		l.addColumns(use.ID, use.Columns, normal)
	}
}

// addExprs adds what stored expressions use, apart from their own table's columns. Any may be nil.
func (l *dependencyList) addExprs(exprs ...*catalog.Expr) {
	for _, e := range exprs {
		if e != nil {
			l.addUses(e.Uses)
		}
	}
}

// A dependent is an object, and its dependency on another.
type dependent struct {
	object object
	dependency
}

// dependents returns what depends directly on a locked object, or on any part of it.
func dependents(cmd *command, target object) (all []dependent) {
	targetIsWhole := target.isWhole()
	for _, d := range possibleDependents(cmd, target) {
		for _, candidate := range objectsIn(d) {
			cmd.poll(1)
			for _, need := range candidate.dependencies(cmd) {
				if need.on == target || targetIsWhole && need.on.holder() == target.holder() {
					all = append(all, dependent{candidate, dependency{target, need.kind}})
				}
			}
		}
	}
	return all
}

// possibleDependents returns the descriptors that may hold a dependent of an object. The catalog
// records which descriptors use which, but not by which of their parts.
func possibleDependents(cmd *command, target object) (all []catalog.Descriptor) {
	if target.holder() == 0 {
		return nil
	}
	holder := must(cmd.Object(target.holder()))
	if !target.isWhole() {
		all = append(all, holder)
	}
	if _, isSchema := holder.(*catalog.Schema); isSchema {
		all = append(all, must(cmd.ObjectsIn(target.holder()))...)
	}
	all = append(all, must(cmd.Dependents(target.holder()))...)
	if t, isTable := holder.(*catalog.Table); isTable {
		for _, partition := range must(cmd.PartitionsOf(t)) {
			all = append(all, partition)
		}
	}
	return all
}
