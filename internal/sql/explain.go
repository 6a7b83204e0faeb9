package sql

import (
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func (st *Statement) explain(stmt *syntax.Explain, plan *compiled, params []types.Value) (_ result, err error) {
	s := st.session
	if execute, ok := stmt.Statement.(*syntax.Execute); ok {
		plan, params, err = st.planOfExecute(execute)
		if err != nil {
			return result{}, err
		}
	}
	if analyzes(stmt) {
		if err := st.admit(plan.query); err != nil {
			return result{}, err
		}
	}
	explanation, err := plan.program.Explain(s.ctx, &s.execEnv, params, stmt.Options)
	if err != nil {
		return result{}, err
	}
	columns := explainColumns(stmt)
	lines, err := explanation.Rows(columns[0])
	if err != nil {
		return result{}, err
	}
	return s.withRows(result{tag: Tag{Command: "EXPLAIN"}, outputs: columns}, appendTexts(nil, lines...))
}

// analyzes reports whether an EXPLAIN runs its statement.
func analyzes(stmt *syntax.Explain) bool {
	for _, option := range stmt.Options {
		on, _ := types.ParseBool(option.Value)
		if option.Name == "analyze" && (on || !option.HasValue) {
			return true
		}
	}
	return false
}

func explainColumns(stmt *syntax.Explain) []Column { return []Column{plan.ExplainColumn(stmt)} }
