package ddl

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// maintain has little to do: the store collects its own garbage, and indexes
// do not decay.
func maintain(cmd *command, s *syntax.Maintain) {
	if s.Command == "VACUUM" {
		cmd.refuseInBlock(s.Command)
	}
	snapshot := cmd.tables.Txn.Snapshot()
	check(cmd.Use(snapshot))
	var objects []catalog.Descriptor
	if s.Command == "CHECKPOINT" && !cmd.IsSuperuser() {
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, "permission denied to execute CHECKPOINT command")
	}
	for _, named := range s.Relations {
		d := must(cmd.Holder(must(cmd.RelationID(named.Name))))
		if t, ok := d.(*catalog.Table); ok {
			for _, column := range named.Columns {
				slotOf(t, column.Name)
			}
			if s.Command == "REINDEX" {
				check(cmd.Check(t, "MAINTAIN"))
			}
		}
		objects = append(objects, d)
	}
	if !s.Analyze || cmd.env.Plan.Statistics == nil {
		return
	}
	if s.Relations == nil {
		objects = must(cmd.Everything())
	}
	for _, d := range objects {
		if t, ok := d.(*catalog.Table); ok && t.Stored() && (cmd.Allows(cmd.User, t, "MAINTAIN") || cmd.HasRightsOf(cmd.User, catalog.DatabaseOwner)) {
			var h *catalog.Hierarchy
			if t.Partitioning != nil {
				h = must(cmd.Hierarchy(t.ID))
			}
			check(cmd.env.Plan.Statistics.Analyze(cmd.ctx, snapshot, t, h))
		}
	}
}
