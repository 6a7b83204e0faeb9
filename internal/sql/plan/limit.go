package plan

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// limitBranches takes only its first rows from each branch of a UNION ALL that
// is sorted and then limited. An index can often find those.
func limitBranches(r bind.Rel) bind.Rel {
	r = r.Map(bind.Mapper{Input: limitBranches})
	limit, ok := r.(*bind.Limit)
	if !ok || limit.Count == nil || limit.Ties != nil || bind.ShapeOf(limit).Volatile {
		return r
	}
	sort, ok := limit.Input.(*bind.Sort)
	if !ok {
		return r
	}
	union, ok := sort.Input.(*bind.Append)
	count := rowsRead(limit)
	if !ok || count.HasSubquery() || !bind.ColumnsOf(bind.KeyExprs(sort.Keys)).SubsetOf(bind.SetOf(union.Columns...)) {
		return r
	}
	limited := &bind.Append{Columns: union.Columns}
	for _, branch := range union.Branches {
		first := (&bind.Sort{Input: branch.Rel, Keys: sort.Keys}).Map(bind.Mapper{Expr: inBranch(union, branch)})
		limited.Branches = append(limited.Branches, bind.Branch{Rel: &bind.Limit{Input: first, Count: count}, Columns: branch.Columns})
	}
	return &bind.Limit{Input: &bind.Sort{Input: limited, Keys: sort.Keys}, Count: limit.Count, Offset: limit.Offset}
}

// countAndOffset adds the two numbers of a limit. A sum that is no count is NULL, which does not limit.
var countAndOffset = &builtin.Call{Result: types.Int8, Func: &builtin.Function{
	Name: "rows_read", Strict: true,
	Binary: func(count, offset types.Value) (types.Value, error) {
		if sum := count.Int() + offset.Int(); sum >= 0 {
			return types.NewInt(sum), nil
		}
		return types.Null, nil
	},
}}

func rowsRead(limit *bind.Limit) *bind.Expr {
	if limit.Offset == nil {
		return limit.Count
	}
	return &bind.Expr{Kind: bind.Call, Type: types.Int8, Call: countAndOffset, Args: []*bind.Expr{limit.Count, limit.Offset}}
}
