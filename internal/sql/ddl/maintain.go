package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// maintenanceOptions lists the options of each command. Only ANALYZE changes anything here.
var maintenanceOptions = map[string][]string{
	"ANALYZE": {"verbose", "skip_locked", "buffer_usage_limit"},
	"VACUUM": {
		"verbose", "skip_locked", "buffer_usage_limit", "analyze", "analyse", "full", "freeze", "disable_page_skipping",
		"index_cleanup", "process_main", "process_toast", "truncate", "parallel", "skip_database_stats", "only_database_stats",
	},
}

// wantsAnalysis checks a command's options, and reports whether it should gather statistics.
func wantsAnalysis(s *syntax.Maintain) bool {
	analyze := s.Command == "ANALYZE"
	for _, o := range s.Options {
		if !slices.Contains(maintenanceOptions[s.Command], o.Name) {
			refuseAt(o, sqlerr.SyntaxError, `unrecognized %s option "%s"`, s.Command, o.Name)
		}
		switch o.Name {
		case "analyze", "analyse":
			analyze = isOn(o)
		case "buffer_usage_limit", "index_cleanup", "parallel": // These are not Boolean.
		default:
			isOn(o)
		}
	}
	return analyze
}

// maintain has little to do but ANALYZE: the store collects its own garbage, and each commit is
// durable without a checkpoint.
func maintain(cmd *command, s *syntax.Maintain) {
	analyze := wantsAnalysis(s)
	if s.Command == "VACUUM" {
		cmd.refuseInBlock(s.Command)
	}
	snapshot := cmd.tables.Txn.Snapshot()
	check(cmd.Use(snapshot))
	if s.Command == "CHECKPOINT" && !cmd.Access.IsSuperuser() {
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, "permission denied to execute CHECKPOINT command")
	}
	var objects []catalog.Descriptor
	for _, named := range s.Relations {
		if named.Columns != nil && !analyze {
			sqlerr.Refuse(sqlerr.FeatureNotSupported, "ANALYZE option must be specified when a column list is provided")
		}
		d := must(cmd.Holder(must(cmd.Names.RelationID(named.Name))))
		if t, ok := d.(*catalog.Table); ok {
			for _, column := range named.Columns {
				slotOf(t, column.Name)
			}
		}
		objects = append(objects, d)
	}
	if !analyze || cmd.env.Plan.Statistics == nil {
		return
	}
	if s.Relations == nil {
		objects = must(cmd.Everything())
	}
	for _, d := range objects {
		if t, ok := d.(*catalog.Table); ok && t.Stored() && mayMaintain(cmd, t) {
			var h *catalog.Hierarchy
			if t.Partitioning != nil {
				h = must(cmd.Hierarchy(t.ID))
			}
			check(cmd.env.Plan.Statistics.Analyze(cmd.ctx, snapshot, t, h))
		}
	}
}

func mayMaintain(cmd *command, t *catalog.Table) bool {
	return cmd.Access.Allows(cmd.Access.User, t, "MAINTAIN") || cmd.Access.HasRightsOf(cmd.Access.User, catalog.DatabaseOwner)
}
