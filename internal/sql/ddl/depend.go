package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/terse"
)

// A part is something that can be dropped: an object, or a piece of one.
type part struct {
	holder catalog.ID
	kind   partKind
	id     catalog.ID // a slot, for a column or its default
}

type partKind uint8

const (
	whole partKind = iota
	columnPart
	defaultPart
	indexPart      // with its constraint, if it has one
	constraintPart // a check or a foreign key
	triggerPart
)

// A dependent is a part that cannot outlive another.
type dependent struct {
	part
	on part
	// An automatic one belongs to the other, and goes without CASCADE.
	automatic bool
}

// dependents returns what depends directly on a part, whose holder is locked.
func (r *runner) dependents(p part) (all []dependent) {
	d := must(r.Object(p.holder))
	t, _ := d.(*catalog.Table)
	switch {
	case d == nil:
	case p.kind == whole:
		if _, ok := d.(*catalog.Schema); ok {
			for _, member := range must(r.Members(p.holder)) {
				if t, ok := member.(*catalog.Table); !ok || t.Sequence == nil || t.Sequence.OwnerTable == 0 {
					all = append(all, dependent{part: part{holder: member.Common().ID}})
				}
			}
		}
		for _, user := range must(r.Dependents(p.holder)) {
			all = append(all, r.partsUsing(user, p.holder)...)
		}
	case p.kind == columnPart:
		all = r.columnDependents(t, int(p.id))
	case p.kind == indexPart:
		for _, id := range t.ReferencedBy {
			for _, fk := range must(r.TableByID(id)).ForeignKeys {
				if fk.ParentIndex == p.id {
					all = append(all, dependent{part: part{id, constraintPart, fk.ID}})
				}
			}
		}
	}
	if t != nil {
		all = append(all, inheritedParts(t, p)...)
	}
	for i := range all {
		all[i].on = p
	}
	return all
}

// partsUsing returns the parts of an object that refer to another object.
func (r *runner) partsUsing(user catalog.Descriptor, used catalog.ID) (all []dependent) {
	is := func(id catalog.ID) bool {
		if e := must(r.ExtensionOfType(id)); e != nil {
			return e.ID == used
		}
		d := must(r.Holder(id))
		return d != nil && d.Common().ID == used
	}
	in := func(exprs ...*catalog.Expr) bool {
		return slices.ContainsFunc(exprs, func(e *catalog.Expr) bool { return e != nil && slices.ContainsFunc(e.Uses, is) })
	}
	add := func(condition bool, kind partKind, id catalog.ID) {
		if condition {
			all = append(all, dependent{part: part{user.Common().ID, kind, id}})
		}
	}
	t, isTable := user.(*catalog.Table)
	domain, isDomain := user.(*catalog.Type)
	var checks []*catalog.Check
	switch {
	case isTable && t.Sequence != nil:
		return []dependent{{part: part{holder: t.ID}, automatic: true}}
	case isTable && t.Query == nil:
		for slot, c := range t.Columns {
			add(is(c.TypeID) || in(c.Generated), columnPart, catalog.ID(slot))
			add(in(c.Default), defaultPart, catalog.ID(slot))
		}
		for _, x := range t.Indexes {
			add(in(x.Exprs()...), indexPart, x.ID)
		}
		for _, fk := range t.ForeignKeys {
			add(fk.Parent == used, constraintPart, fk.ID)
		}
		for _, g := range t.Triggers {
			add(g.Function == used || in(g.When), triggerPart, g.ID)
		}
		checks = t.Checks
	case isDomain && !is(domain.Base) && !in(domain.Default):
		checks = domain.Checks
	default:
		add(true, whole, 0)
	}
	for _, c := range checks {
		add(in(c.Expr), constraintPart, c.ID)
	}
	return all
}

func (r *runner) columnDependents(t *catalog.Table, slot int) (all []dependent) {
	add := func(slots []int, p part, automatic bool) {
		if slices.Contains(slots, slot) {
			all = append(all, dependent{part: p, automatic: automatic})
		}
	}
	for other, c := range t.Columns {
		if c.Generated != nil {
			add(c.Generated.Columns, part{t.ID, columnPart, catalog.ID(other)}, false)
		}
	}
	for _, x := range t.Indexes {
		add(x.Slots(), part{t.ID, indexPart, x.ID}, true)
	}
	for _, k := range t.Constraints() {
		if k.Check != nil || k.ForeignKey != nil {
			add(k.Columns, part{t.ID, constraintPart, k.ID}, true)
		}
	}
	for _, g := range t.Triggers {
		add(g.Columns, part{t.ID, triggerPart, g.ID}, false)
		if g.When != nil {
			add(g.When.Columns, part{t.ID, triggerPart, g.ID}, false)
		}
	}
	for _, user := range must(r.Dependents(t.ID)) {
		o := user.Common()
		if s, ok := user.(*catalog.Table); ok && s.Sequence != nil {
			add([]int{s.Sequence.OwnerColumn}, part{holder: o.ID}, true)
		}
		if i := slices.IndexFunc(o.Uses, func(u catalog.Use) bool { return u.ID == t.ID }); i >= 0 {
			add(o.Uses[i].Columns, part{holder: o.ID}, false)
		}
	}
	return all
}

// describe names a part as messages do.
func (r *runner) describe(p part) string {
	d := must(r.Object(p.holder))
	t, _ := d.(*catalog.Table)
	holder := r.describeObject(d)
	switch p.kind {
	case columnPart, defaultPart:
		return terse.If(p.kind == defaultPart, "default value for ", "") + "column " + t.Columns[p.id].Name + " of " + holder
	case indexPart:
		x := t.IndexByID(p.id)
		return terse.If(x.Constraint != 0, "constraint "+x.Name+" on "+holder, "index "+x.Name)
	case triggerPart:
		return "trigger " + find(t.Triggers, func(g *catalog.Trigger) bool { return g.ID == p.id }).Name + " on " + holder
	case constraintPart:
		if t == nil {
			return "constraint " + find(d.(*catalog.Type).Checks, func(c *catalog.Check) bool { return c.ID == p.id }).Name
		}
		return "constraint " + constraintByID(t, p.id).Name + " on " + holder
	}
	return holder
}

func (r *runner) describeObject(d catalog.Descriptor) string {
	name := func(space catalog.Space) string { return must(r.Shortest(space, r.fullName(d.Common()))).Quoted() }
	switch d := d.(type) {
	case *catalog.Table:
		return terse.If(d.Kind == catalog.Composite, "type", d.Kind.Noun()) + " " + name(catalog.Relations)
	case *catalog.Type:
		return "type " + name(catalog.Types)
	case *catalog.Function:
		return "function " + name(catalog.Functions) + "(" + r.typeList(d.InputTypes(), ",") + ")"
	case *catalog.Schema:
		return "schema " + d.Name
	}
	return "extension " + d.Common().Name
}
