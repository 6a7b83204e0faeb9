package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// expandedView is a view, and the operator that stands for it in the statement.
type expandedView struct {
	*catalog.Table
	rel Rel
}

// ViewCheck is a condition of a view that a row written through it must meet.
// It reads the columns of the existing row.
type ViewCheck struct {
	View string
	Recheck
}

var eventOfCommand = map[Command]syntax.TriggerEvents{Insert: syntax.OnInsert, Update: syntax.OnUpdate, Delete: syntax.OnDelete}

// HasInsteadTrigger reports whether any of the commands on a view runs a trigger in its place.
func HasInsteadTrigger(view *catalog.Table, commands ...Command) bool {
	var events syntax.TriggerEvents
	for _, command := range commands {
		events |= eventOfCommand[command]
	}
	return slices.ContainsFunc(view.Triggers, func(g *catalog.Trigger) bool {
		return g.Timing == syntax.InsteadOf && g.Events&events != 0
	})
}

// throughTriggers makes a view's rows look like a table's, for its triggers to write.
func (b *binder) throughTriggers(view *source) *Scan {
	scan := &Scan{Table: view.table, Row: b.newRow(view.table, view.name), Key: b.newColumn("row key", types.Bytea)}
	copies := []Definition{{scan.Key, NewConst(types.Bytea, types.NewText(""))}}
	for slot, f := range view.fields {
		copies = append(copies, Definition{scan.Row.Column(slot), f.ref()})
		view.fields[slot].column = scan.Row.Column(slot)
	}
	view.rel = Projected(view.rel, copies)
	return scan
}

// viewChecks returns what WITH CHECK OPTION asks in the views between r and its
// table, innermost first. view is the one that r is part of.
func (b *binder) viewChecks(r Rel, view *catalog.Table, cascaded bool) (checks []ViewCheck) {
	for _, v := range slices.Backward(b.expanded) {
		if v.rel == r {
			view = v.Table
			cascaded = cascaded || v.CheckOption() == "cascaded"
		}
	}
	for _, input := range Inputs(r) {
		checks = b.viewChecks(input, view, cascaded)
	}
	if filter, ok := r.(*Filter); ok && (cascaded || view.CheckOption() != "") {
		var below Recheck
		below.gather(filter.Input, new(ShapeOf(filter.Input).Defined))
		checks = append(checks, ViewCheck{view.Name, Recheck{below.Definitions, filter.Conditions}})
	}
	return checks
}
