package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// triggerObject is a trigger.
type triggerObject struct {
	part
	id catalog.ID
}

func findTrigger(holder catalog.Descriptor, name string) (object, *sqlerr.Error) {
	t := holder.(*catalog.Table)
	g := triggerNamed(t, name)
	if g == nil {
		return nil, noTrigger(t, name)
	}
	return triggerObject{part{t.ID}, g.ID}, nil
}

func (o triggerObject) matches(g *catalog.Trigger) bool { return g.ID == o.id }

func (o triggerObject) trigger(cmd *command) *catalog.Trigger {
	return find(o.table(cmd).Triggers, o.matches)
}

func (o triggerObject) describe(cmd *command) string {
	return "trigger " + o.trigger(cmd).Name + " on " + o.describeHolder(cmd)
}

func (o triggerObject) dependencies(cmd *command) []dependency {
	t := o.table(cmd)
	g := o.trigger(cmd)
	needs := dependencyList{cmd: cmd}
	if g.Parent != 0 {
		needs.add(triggerObject{part{t.Partition.Parent}, g.Parent}, internal)
	}
	needs.addID(g.Function)
	needs.addColumns(t.ID, g.Columns, normal)
	if g.When != nil {
		needs.addColumns(t.ID, g.When.Columns, normal)
		needs.addExprs(g.When)
	}
	return needs.list
}

func (o triggerObject) rename(cmd *command, name string) {
	g := o.trigger(cmd)
	if g.Parent != 0 {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot rename trigger "%s" on table "%s"`, g.Name, o.table(cmd).Name)
	}
	copyIn := func(t *catalog.Table, source catalog.ID) catalog.ID {
		if own := triggerUnder(t, source); own != nil {
			return own.ID
		}
		return 0
	}
	updateWithCopies(cmd, o.holderID, o.id, copyIn, func(t *catalog.Table, id catalog.ID) {
		own := triggerByID(t, id)
		if own.Name != name {
			checkTriggerName(t, name)
		}
		own.Name = name
		sortTriggers(t)
	})
}

func (o triggerObject) setComment(cmd *command, text string) {
	update(cmd, o.holderID, func(t *catalog.Table) { find(t.Triggers, o.matches).Comment = text })
}

func (o triggerObject) drop(r *removal) {
	t := r.alter(o.holderID).t
	t.Triggers = slices.DeleteFunc(t.Triggers, o.matches)
}
