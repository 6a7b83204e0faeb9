package sql

import (
	"time"

	"github.com/quoratedb/quorate/internal/sql/pgcatalog"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
)

// SystemRows adds the rows of the system views that show sessions.
func (e sessionEnv) SystemRows(relation string, add func(pgcatalog.Row)) error {
	s := e.session
	switch relation {
	case "pg_settings":
		for _, def := range definitionList {
			value, _ := s.settings.get(def.name)
			context := "user"
			if def.parse == nil {
				context = "internal"
			}
			add(pgcatalog.Row{
				"name": def.name, "setting": value, "boot_val": def.value, "short_desc": def.description, "context": context,
			})
		}
	case "pg_cursors":
		for name, p := range s.portals.named {
			_, scrolls := p.rows.(*storedRows)
			add(pgcatalog.Row{"name": name, "is_holdable": p.holdable, "is_binary": p.formats.Binary(0), "is_scrollable": scrolls})
		}
	case "pg_prepared_statements":
		for name, prepared := range s.prepared {
			if name != "" {
				params := []types.OID{}
				results := []types.OID(nil)
				for _, t := range prepared.Params {
					params = append(params, t.OID)
				}
				for _, c := range prepared.Columns {
					results = append(results, c.Type.OID)
				}
				add(pgcatalog.Row{
					"name": name, "statement": prepared.text, "from_sql": prepared.text == "", "parameter_types": params, "result_types": results,
				})
			}
		}
	case "pg_stat_activity":
		return s.monitor().activityRows(add)
	case "pg_stat_progress_copy", "pg_stat_progress_create_index":
		return s.monitor().progressRows(relation == "pg_stat_progress_copy", add)
	case "pg_locks":
		return s.monitor().lockRows(add)
	}
	return nil
}

func instant(t time.Time) types.Value {
	if t.IsZero() {
		return types.Null
	}
	return types.NewInt(int64(datetime.FromTime(t)))
}
