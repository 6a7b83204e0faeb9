package ddl

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
	"github.com/quoratedb/quorate/internal/txn"
)

func (r *runner) drop(s *syntax.Drop) {
	if s.Concurrently || s.Kind == syntax.DatabaseObject {
		r.refuseInBlock(s.Tag() + terse.If(s.Concurrently, " CONCURRENTLY", ""))
	}
	var parts []part
	for _, name := range s.Objects {
		if s.Kind.IsRelation() && must(r.Find(catalog.Relations, name.Name)).ID == 0 {
			r.absentRelation(s, name.Name)
			continue
		}
		if s.Force { // before the lock, which one of its sessions may hold
			if db, _ := r.FindDatabase(name.Name.Name); db != nil && db.ID != r.Database.ID && r.Owns(db) && !db.Template {
				check(r.env.Vacate(db, true))
			}
		}
		l := r.asking(r.mayDrop).locate(s.Kind, name, txn.AccessExclusive, s.IfExists)
		if db, ok := l.holder.(*catalog.Database); ok {
			if db.ID == r.Database.ID {
				sqlerr.Refuse(sqlerr.ObjectInUse, "cannot drop the currently open database")
			}
			if db.Template {
				sqlerr.Refuse(sqlerr.WrongObjectType, "cannot drop a template database")
			}
			check(r.env.Vacate(db, s.Force))
			check(r.Remove(db))
		} else if l.holder != nil {
			parts = append(parts, r.namedParts(s, name, l)...)
		}
	}
	r.dropParts(parts, s.Cascade)
}

func (r *runner) absentRelation(s *syntax.Drop, name syntax.Name) {
	code := terse.If(s.Kind == syntax.IndexObject, sqlerr.UndefinedObject, sqlerr.UndefinedTable)
	err := sqlerr.New(code, `%s "%s" does not exist`, strings.ToLower(string(s.Kind)), name.Name)
	if name.Schema != "" && must(r.FindSchema(name.Schema)) == nil {
		err = sqlerr.New(sqlerr.InvalidSchemaName, `schema "%s" does not exist`, name.Schema)
	}
	r.absent(s.IfExists, err)
}

// namedParts returns the part that DROP means by a name, unless it is missing.
func (r *runner) namedParts(s *syntax.Drop, name syntax.ObjectName, l located) []part {
	p, t := part{holder: l.holder.Common().ID}, l.table()
	var owner *part // whose it is, and without which it may not go
	switch {
	case s.Kind == syntax.TriggerObject:
		g := findTrigger(t, name.Member)
		if g == nil {
			r.absent(s.IfExists, noTrigger(t, name.Member))
			return nil
		}
		p.kind, p.id = triggerPart, g.ID
		if g.Parent != 0 {
			owner = &part{t.Partition.Parent, triggerPart, g.Parent}
		}
	case s.Kind == syntax.IndexObject:
		p.kind, p.id = indexPart, l.id
		if l.index().Constraint != 0 {
			owner = &p
		} else if parent := l.index().Parent; parent != 0 {
			owner = &part{t.Partition.Parent, indexPart, parent}
		}
	case s.Kind.IsRelation():
		l.expect(s.Kind)
		if r.identityOwner(t) != nil {
			owner = &part{t.Sequence.OwnerTable, columnPart, catalog.ID(t.Sequence.OwnerColumn)}
		}
	}
	if owner != nil {
		what := terse.If(p.kind == triggerPart, r.describe(p), strings.ToLower(string(s.Kind))+" "+name.Name.Name)
		check(sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because %s requires it", what, r.describe(*owner)).
			WithHint("You can drop %s instead.", r.describe(*owner)))
	}
	return []part{p}
}

// dropPlan is all that goes when some parts are dropped.
type dropPlan struct {
	parts   []part
	has     map[part]bool
	cascade []dependent // those that go only because they depend on others
}

// covers reports whether a part goes as a piece of something larger.
func (plan *dropPlan) covers(p part) bool {
	return p.kind != whole && plan.has[part{holder: p.holder}] ||
		p.kind == defaultPart && plan.has[part{p.holder, columnPart, p.id}]
}

// planDrop locks all that depends on the parts, directly or not.
func (r *runner) planDrop(parts []part) *dropPlan {
	plan := &dropPlan{has: make(map[part]bool)}
	wanted := make(map[part]bool)
	var visit func(d dependent)
	visit = func(d dependent) {
		wanted[d.part] = wanted[d.part] || d.automatic
		if plan.has[d.part] {
			return
		}
		check(r.Lock(r.ctx, d.holder, txn.AccessExclusive, txn.Block))
		if must(r.Object(d.holder)) == nil {
			return
		}
		plan.has[d.part], plan.parts, plan.cascade = true, append(plan.parts, d.part), append(plan.cascade, d)
		for _, next := range r.dependents(d.part) {
			visit(next)
		}
	}
	for _, p := range parts {
		visit(dependent{part: p, automatic: true})
	}
	plan.parts = slices.DeleteFunc(plan.parts, plan.covers)
	plan.cascade = slices.DeleteFunc(plan.cascade, func(d dependent) bool { return wanted[d.part] || plan.covers(d.part) })
	return plan
}

func (r *runner) dropParts(parts []part, cascade bool) {
	plan := r.planDrop(parts)
	var lines []string
	for _, d := range plan.cascade {
		if cascade {
			lines = append(lines, "drop cascades to "+r.describe(d.part))
		} else {
			lines = append(lines, r.describe(d.part)+" depends on "+r.describe(d.on))
		}
	}
	switch detail := strings.Join(lines, "\n"); {
	case lines == nil:
	case !cascade:
		what := terse.If(len(parts) == 1, r.describe(parts[0]), "desired object(s)")
		check(sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because other objects depend on %s",
			what, terse.If(len(parts) == 1, "it", "them")).
			WithDetail("%s", detail).WithHint("Use DROP ... CASCADE to drop the dependent objects too."))
	case len(lines) == 1:
		r.notice(sqlerr.SuccessfulCompletion, "%s", detail)
	default:
		r.bind.Values.Notice(sqlerr.Notice(sqlerr.SuccessfulCompletion, "drop cascades to %d other objects", len(lines)).
			WithDetail("%s", detail))
	}
	r.carryOut(plan)
}

// carryOut cuts pieces first and removes whole objects last, all at once, since
// no descriptor can be read while it refers to one that is gone.
func (r *runner) carryOut(plan *dropPlan) {
	var wholes []catalog.Descriptor
	pieces := make(map[catalog.ID][]part)
	for _, p := range plan.parts {
		if p.kind == whole {
			wholes = append(wholes, must(r.Object(p.holder)))
		} else {
			pieces[p.holder] = append(pieces[p.holder], p)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(pieces)) {
		r.cut(id, pieces[id])
	}
	if wholes == nil {
		return
	}
	for _, d := range wholes {
		if t, ok := d.(*catalog.Table); ok && t.Partition != nil && !plan.has[part{holder: t.Partition.Parent}] {
			r.release(t.Partition.Parent, t.ID)
		}
	}
	check(r.Remove(wholes...))
	for _, d := range wholes {
		if t, ok := d.(*catalog.Table); ok && t.Stored() {
			r.refuseDeferred(t, "DROP TABLE")
			r.tables.DropRows(t)
			r.linkParents(t.ID, t.ForeignKeys)
		} else if ok {
			r.dropCounter(t.Sequence)
		}
	}
}

// cut removes pieces from a table or a domain.
func (r *runner) cut(holder catalog.ID, pieces []part) {
	goes := func(kind partKind, id catalog.ID) bool { return slices.Contains(pieces, part{holder, kind, id}) }
	checkGoes := func(c *catalog.Check) bool { return goes(constraintPart, c.ID) }
	if domain := must(catalog.Draft[*catalog.Type](r.Editor, holder)); domain != nil {
		domain.Checks = slices.DeleteFunc(domain.Checks, checkGoes)
		r.save(domain)
		return
	}
	a := r.alter(holder)
	t := a.t
	t.Checks = slices.DeleteFunc(t.Checks, checkGoes)
	t.ForeignKeys = slices.DeleteFunc(t.ForeignKeys, func(fk *catalog.ForeignKey) bool { return goes(constraintPart, fk.ID) })
	t.Triggers = slices.DeleteFunc(t.Triggers, func(g *catalog.Trigger) bool { return goes(triggerPart, g.ID) })
	t.Indexes = slices.DeleteFunc(t.Indexes, func(x *catalog.Index) bool { return goes(indexPart, x.ID) })
	for _, x := range a.old.Indexes {
		if goes(indexPart, x.ID) {
			r.tables.DropEntries(t, x)
		}
	}
	for slot, c := range t.Columns {
		if goes(columnPart, catalog.ID(slot)) {
			a.dropColumn(slot)
		} else if goes(defaultPart, catalog.ID(slot)) {
			c.Default, c.Identity = nil, catalog.NoIdentity
		}
	}
	a.finish()
}

func (a *alteration) dropColumn(slot int) {
	// Views that give the columns other names do so by position.
	position := slices.Index(a.t.LiveSlots(), slot)
	a.editViews(a.t, func(from *syntax.Table) {
		if names := &from.Alias.Columns; position < len(*names) {
			*names = terse.If(len(*names) == 1, nil, slices.Delete(*names, position, position+1))
		}
	})
	c := &catalog.Column{Name: fmt.Sprintf("........pg.dropped.%d........", slot+1), Dropped: true}
	c.SetType(types.Int4) // its values are skipped, and its own type may go
	a.t.Columns[slot] = c
}
