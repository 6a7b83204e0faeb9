package sql

import (
	"time"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/pgcatalog"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
)

// LookupObject reads a value of one of the reg types.
func (s *Session) LookupObject(reg *types.Type, name string) (types.OID, error) {
	if err := s.needCatalog(); err != nil {
		return 0, err
	}
	return pgcatalog.LookupObject(s.catalog, reg, name)
}

// ObjectName writes a value of one of the reg types.
func (s *Session) ObjectName(reg *types.Type, oid types.OID) (string, bool) {
	if s.needCatalog() != nil {
		return "", false
	}
	return pgcatalog.ObjectName(s.catalog, reg, oid)
}

// SystemRows returns the rows of the system views that show sessions.
func (s *Session) SystemRows(relation string) (rows []pgcatalog.Row, err error) {
	switch relation {
	case "pg_settings":
		for _, def := range definitionList {
			value, _ := s.Setting(def.name)
			context := "user"
			if def.parse == nil {
				context = "internal"
			}
			rows = append(rows, pgcatalog.Row{
				"name": def.name, "setting": value, "boot_val": def.value, "short_desc": def.description, "context": context,
			})
		}
	case "pg_cursors":
		for name, p := range s.portals {
			_, scrolls := p.rows.(*storedRows)
			rows = append(rows, pgcatalog.Row{"name": name, "is_holdable": p.holdable, "is_binary": p.formats.Binary(0), "is_scrollable": scrolls})
		}
	case "pg_prepared_statements":
		for name, st := range s.statements {
			if name != "" {
				params, results := []types.OID{}, []types.OID(nil)
				for _, t := range st.Params {
					params = append(params, t.OID)
				}
				for _, c := range st.Columns {
					results = append(results, c.Type.OID)
				}
				rows = append(rows, pgcatalog.Row{
					"name": name, "statement": st.text, "from_sql": st.text == "", "parameter_types": params, "result_types": results,
				})
			}
		}
	case "pg_stat_activity":
		return s.activityRows()
	case "pg_locks":
		return s.lockRows()
	}
	return rows, nil
}

func instant(t time.Time) types.Value {
	if t.IsZero() {
		return types.Null
	}
	return types.NewInt(int64(datetime.FromTime(t)))
}

// WritableColumns tells what a command can write of a table or a view.
func (s *Session) WritableColumns(t *catalog.Table, command bind.Command) (slots []int, ok bool) {
	return bind.WritableColumns(&s.bindEnv, t, command)
}
