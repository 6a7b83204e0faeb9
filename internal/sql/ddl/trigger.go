package ddl

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func createTrigger(cmd *command, s *syntax.CreateTrigger) {
	if s.EachRow && s.Events&syntax.OnTruncate != 0 {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "TRUNCATE FOR EACH ROW triggers are not supported")
	}
	t := cmd.resolve(lockmgr.ShareRowExclusive).withPrivilege("TRIGGER").relation(s.Table, catalog.Ordinary, catalog.View)
	checkTriggerForm(t, s)
	if old := triggerNamed(t, s.Name); s.Replace && old != nil && old.Parent != 0 {
		sqlerr.Refuse(sqlerr.DuplicateObject, `trigger "%s" for relation "%s" is an internal or a child trigger`, s.Name, t.Name)
	}
	if old := triggerNamed(t, s.Name); s.Replace && old != nil && old.Constraint {
		sqlerr.Refuse(sqlerr.DuplicateObject, `trigger "%s" for relation "%s" is a constraint trigger`, s.Name, t.Name)
	}
	function := triggerFunction(cmd, s.Function)
	if s.Replace {
		t.Triggers = slices.DeleteFunc(t.Triggers, func(g *catalog.Trigger) bool { return g.Name == s.Name })
	}
	checkTriggerName(t, s.Name)
	g := &catalog.Trigger{
		ID: cmd.newID(), Name: s.Name, Timing: s.Timing, Events: s.Events, EachRow: s.EachRow,
		Function: function, Args: s.Args, OldTable: s.OldTable, NewTable: s.NewTable,
		Constraint: s.Constraint, Deferral: catalog.Deferral{Deferrable: s.Deferrable, InitiallyDeferred: s.InitiallyDeferred},
	}
	if g.Constraint {
		g.ConstraintName = checkConstraintName(t, g.Name)
	}
	for _, c := range s.Columns {
		slot := slotOf(t, c.Name)
		if slices.Contains(g.Columns, slot) {
			sqlerr.Refuse(sqlerr.DuplicateColumn, `column "%s" specified more than once`, c.Name)
		}
		g.Columns = append(g.Columns, slot)
	}
	if s.When != nil {
		checkConditionRows(t, s)
		g.When = cmd.storeCondition(t, s.When)
	}
	t.Triggers = append(t.Triggers, g)
	sortTriggers(t)
	old := must(cmd.TableByID(t.ID))
	cmd.save(t)
	passDown(cmd, old)
}

func checkTriggerName(t *catalog.Table, name string) {
	if triggerNamed(t, name) != nil {
		sqlerr.Refuse(sqlerr.DuplicateObject, `trigger "%s" for relation "%s" already exists`, name, t.Name)
	}
}

// sortTriggers puts triggers in the order in which they fire.
func sortTriggers(t *catalog.Table) {
	slices.SortFunc(t.Triggers, func(a, b *catalog.Trigger) int { return strings.Compare(a.Name, b.Name) })
}

func checkTriggerForm(t *catalog.Table, s *syntax.CreateTrigger) {
	instead, transitions := s.Timing == syntax.InsteadOf, s.OldTable != "" || s.NewTable != ""
	switch {
	case t.Kind != catalog.View && instead:
		check(sqlerr.New(sqlerr.WrongObjectType, `"%s" is a table`, t.Name).WithDetail("Tables cannot have INSTEAD OF triggers."))
	case t.Kind == catalog.View && (!instead && s.EachRow || transitions || s.Events&syntax.OnTruncate != 0):
		check(sqlerr.New(sqlerr.WrongObjectType, `"%s" is a view`, t.Name).
			WithDetail("Views cannot have row-level BEFORE or AFTER triggers, TRUNCATE triggers or transition tables."))
	case instead && !s.EachRow:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "INSTEAD OF triggers must be FOR EACH ROW")
	case instead && s.When != nil:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "INSTEAD OF triggers cannot have WHEN conditions")
	case instead && s.Columns != nil:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "INSTEAD OF triggers cannot have column lists")
	case !transitions:
	case s.Timing != syntax.After:
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "transition table name can only be specified for an AFTER trigger")
	case s.Events&syntax.OnTruncate != 0:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "TRUNCATE triggers with transition tables are not supported")
	case bits.OnesCount(uint(s.Events)) > 1:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "transition tables cannot be specified for triggers with more than one event")
	case s.Columns != nil:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "transition tables cannot be specified for triggers with column lists")
	case s.NewTable != "" && s.Events&(syntax.OnInsert|syntax.OnUpdate) == 0:
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "NEW TABLE can only be specified for an INSERT or UPDATE trigger")
	case s.OldTable != "" && s.Events&(syntax.OnDelete|syntax.OnUpdate) == 0:
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "OLD TABLE can only be specified for a DELETE or UPDATE trigger")
	case s.OldTable == s.NewTable:
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "OLD TABLE name and NEW TABLE name cannot be the same")
	case s.EachRow && t.Partitioning != nil:
		check(sqlerr.New(sqlerr.FeatureNotSupported, `"%s" is a partitioned table`, t.Name).
			WithDetail("Only its statement triggers can have transition tables."))
	case s.EachRow && t.Partition != nil:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "ROW triggers with transition tables are not supported on partitions")
	}
}

// checkConditionRows refuses a WHEN clause that reads a row which the trigger will not have.
func checkConditionRows(t *catalog.Table, s *syntax.CreateTrigger) {
	isGenerated := func(c *catalog.Column) bool { return c != nil && c.Generated != nil }
	syntax.Walk(s.When, func(n syntax.Node) bool {
		ref, ok := n.(*syntax.ColumnRef)
		if !ok || len(ref.Names) == 0 || ref.Names[0] != "old" && ref.Names[0] != "new" {
			return true
		}
		isNew := ref.Names[0] == "new"
		readsGenerated := slices.ContainsFunc(t.Columns, isGenerated)
		if len(ref.Names) > 1 {
			readsGenerated = isGenerated(find(t.Columns, func(c *catalog.Column) bool { return c.Name == ref.Names[1] }))
		}
		switch {
		case !s.EachRow:
			refuseAt(ref, sqlerr.InvalidObjectDefinition, "statement trigger's WHEN condition cannot reference column values")
		case !isNew && s.Events&syntax.OnInsert != 0:
			refuseAt(ref, sqlerr.InvalidObjectDefinition, "INSERT trigger's WHEN condition cannot reference OLD values")
		case isNew && s.Events&syntax.OnDelete != 0:
			refuseAt(ref, sqlerr.InvalidObjectDefinition, "DELETE trigger's WHEN condition cannot reference NEW values")
		case isNew && s.Timing == syntax.Before && readsGenerated:
			refuseAt(ref, sqlerr.InvalidObjectDefinition, "BEFORE trigger's WHEN condition cannot reference NEW generated columns")
		}
		return true
	})
}

func triggerFunction(cmd *command, name syntax.Name) catalog.ID {
	for id, builtIn := range catalog.BuiltInTriggers {
		if name.Name == builtIn && (name.Schema == "" || name.Schema == syntax.SystemSchema) {
			return id
		}
	}
	f := cmd.resolve(lockmgr.AccessShare).withPrivilege("EXECUTE").descriptor(syntax.FunctionObject, syntax.ObjectName{Name: name, HasArgs: true}).(*catalog.Function)
	if f.Returns != catalog.ID(types.Trigger.OID) {
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "function %s must return type trigger", name)
	}
	return f.ID
}
