package ddl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/terse"
	"github.com/quoratedb/quorate/internal/txn"
)

// located is an object that a statement named.
type located struct {
	id     catalog.ID         // of the object itself
	holder catalog.Descriptor // a draft of it, or of the table that holds it
}

func (l located) table() *catalog.Table {
	t, _ := l.holder.(*catalog.Table)
	return t
}

// index returns the index that l is, or nil.
func (l located) index() *catalog.Index {
	if t := l.table(); t != nil {
		return t.IndexByID(l.id)
	}
	return nil
}

// settle locks what lookup finds. A name may come to stand for another object
// during the wait, so it looks again until the answer holds under the lock.
func (r *runner) settle(mode txn.Mode, wait txn.Wait, lookup func() catalog.Entry) located {
	for locked := catalog.ID(0); ; {
		switch e := lookup(); {
		case e.ID == 0:
			return located{}
		case e.ID < catalog.FirstUserID && e.ID != catalog.PublicSchema:
			sqlerr.Refuse(sqlerr.InsufficientPrivilege, "permission denied: system objects cannot be changed")
		case e.Holder == locked:
			l := located{e.ID, must(catalog.Draft[catalog.Descriptor](r.Editor, locked))}
			r.authorize(l.holder)
			return l
		default:
			locked = e.Holder
			if d := must(r.Object(locked)); d != nil {
				r.authorize(d)
			}
			check(r.Lock(r.ctx, locked, mode, wait))
		}
	}
}

func (r *runner) finder(space catalog.Space, name syntax.Name) func() catalog.Entry {
	if space == catalog.Schemas || space == catalog.Extensions {
		return func() catalog.Entry { return must(r.Named(0, space, name.Name)) }
	}
	return func() catalog.Entry { return must(r.Find(space, name)) }
}

// locate locks the object of a kind and a name. If there is none and it is
// optional, the result has no holder.
func (r *runner) locate(kind syntax.ObjectKind, name syntax.ObjectName, mode txn.Mode, optional bool) located {
	var l located
	noun := strings.ToLower(string(kind))
	missing := sqlerr.New(sqlerr.UndefinedObject, `%s "%s" does not exist`, noun, name.Name)
	switch {
	case kind == syntax.DatabaseObject:
		db, err := r.LockDatabase(r.ctx, name.Name.Name, mode, func(db *catalog.Database) { r.authorize(db) })
		if missing.Code = sqlerr.InvalidCatalogName; sqlerr.CodeOf(err) != missing.Code {
			l = located{must(db, err).ID, db}
		}
	case kind == syntax.SchemaObject:
		l, missing.Code = r.settle(mode, txn.Block, r.finder(catalog.Schemas, name.Name)), sqlerr.InvalidSchemaName
	case kind == syntax.ExtensionObject:
		l = r.settle(mode, txn.Block, r.finder(catalog.Extensions, name.Name))
	case kind == syntax.TypeObject || kind == syntax.DomainObject:
		l, missing.Message = r.locateType(kind, name.Name, mode), fmt.Sprintf(`type "%s" does not exist`, name.Name)
	case kind.IsRoutine():
		l = r.settle(mode, txn.Block, func() catalog.Entry { return r.findRoutine(kind, name) })
		missing = noRoutine(kind, name)
	case kind == syntax.RoleObject:
		check(sqlerr.Unsupported("this statement on a role"))
	default:
		l, missing = r.locateRelation(name.Name, mode, txn.Block), catalog.NoRelation(name.Name)
		missing.Position = 0
	}
	if l.holder == nil {
		r.absent(optional, missing)
	} else if kind.IsRelation() && kind != syntax.TableObject {
		l.expect(kind)
	}
	return l
}

func (r *runner) locateRelation(name syntax.Name, mode txn.Mode, wait txn.Wait) located {
	return r.settle(mode, wait, r.finder(catalog.Relations, name))
}

func (r *runner) locateType(kind syntax.ObjectKind, name syntax.Name, mode txn.Mode) located {
	l := r.settle(mode, txn.Block, r.finder(catalog.Types, name))
	if t := l.table(); t != nil && t.Kind != catalog.Composite {
		sqlerr.Refuse(sqlerr.WrongObjectType, "%s is a table's row type", name)
	}
	if t, _ := l.holder.(*catalog.Type); l.holder != nil && kind == syntax.DomainObject && (t == nil || t.Base == 0) {
		sqlerr.Refuse(sqlerr.WrongObjectType, `"%s" is not a domain`, name)
	}
	return l
}

var relationKinds = map[catalog.Kind]syntax.ObjectKind{
	catalog.Ordinary:         syntax.TableObject,
	catalog.View:             syntax.ViewObject,
	catalog.MaterializedView: syntax.MaterializedViewObject,
	catalog.SequenceKind:     syntax.SequenceObject,
	catalog.Composite:        syntax.TypeObject,
}

// relation returns the kind and the name of the relation or index that l is.
func (l located) relation() (syntax.ObjectKind, string) {
	if x := l.index(); x != nil {
		return syntax.IndexObject, x.Name
	}
	return relationKinds[l.table().Kind], l.table().Name
}

func (l located) expect(kind syntax.ObjectKind) {
	if actual, name := l.relation(); actual != kind {
		sqlerr.Refuse(sqlerr.WrongObjectType, `"%s" is not %s`, name, withArticle(kind))
	}
}

func withArticle(kind syntax.ObjectKind) string {
	return terse.If(kind == syntax.IndexObject, "an ", "a ") + strings.ToLower(string(kind))
}

// relation locks a relation of one of the kinds, and returns a draft of it.
func (r *runner) relation(name syntax.Name, mode txn.Mode, kinds ...catalog.Kind) *catalog.Table {
	l := r.locate(syntax.TableObject, syntax.ObjectName{Name: name}, mode, false)
	if l.index() != nil || !slices.Contains(kinds, l.table().Kind) {
		l.expect(relationKinds[kinds[0]])
	}
	if t := l.table(); t.Temporary && t.Schema != r.TempSchema {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "cannot access temporary tables of other sessions")
	}
	return l.table()
}

func slotOf(t *catalog.Table, column string) int {
	slot := t.Slot(column)
	if slot < 0 {
		check(catalog.NoColumn(t, column))
	}
	return slot
}

// slotsOf returns the slots of columns. The format is for the error about a
// name that no column has.
func slotsOf(t *catalog.Table, columns []syntax.Ident, format string) []int {
	var slots []int
	for _, c := range columns {
		slot := t.Slot(c.Name)
		if slot < 0 {
			sqlerr.Refuse(sqlerr.UndefinedColumn, format, c.Name)
		}
		slots = append(slots, slot)
	}
	return slots
}

func noConstraint(t *catalog.Table, name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, `constraint "%s" of relation "%s" does not exist`, name, t.Name)
}

func constraintOf(t *catalog.Table, name string) catalog.Constraint {
	k, ok := t.Constraint(name)
	if !ok {
		check(noConstraint(t, name))
	}
	return k
}

func constraintByID(t *catalog.Table, id catalog.ID) catalog.Constraint {
	all := t.Constraints()
	return all[slices.IndexFunc(all, func(k catalog.Constraint) bool { return k.ID == id })]
}

func findTrigger(t *catalog.Table, name string) *catalog.Trigger {
	return find(t.Triggers, func(g *catalog.Trigger) bool { return g.Name == name })
}

func noTrigger(t *catalog.Table, name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, `trigger "%s" for table "%s" does not exist`, name, t.Name)
}

func triggerOf(t *catalog.Table, name string) *catalog.Trigger {
	g := findTrigger(t, name)
	if g == nil {
		check(noTrigger(t, name))
	}
	return g
}
