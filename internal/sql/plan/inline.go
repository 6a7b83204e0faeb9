package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
)

// inlineCommonTables puts a WITH query that is read once in the place where it
// is read, so that the other passes see through it.
func (p *planner) inlineCommonTables(r bind.Rel) bind.Rel {
	p.descend()
	defer p.ascend()
	switch r := r.(type) {
	case *bind.CommonScan:
		if !r.Table.Inline {
			return r
		}
		copies := make([]bind.Definition, len(r.Columns))
		for i, c := range r.Columns {
			copies[i] = bind.Definition{Column: c, Expr: bind.NewRef(r.Table.Columns[i], r.Table.Types[i])}
		}
		return bind.Projected(p.inlineCommonTables(r.Table.Rel), copies)
	case *bind.With:
		input := p.inlineCommonTables(r.Input)
		kept := slices.DeleteFunc(slices.Clone(r.Tables), func(t *bind.CommonTable) bool { return t.Inline })
		if len(kept) == 0 {
			return input
		}
		return &bind.With{Input: input, Tables: kept}
	}
	return r.Map(bind.Mapper{Input: p.inlineCommonTables})
}
