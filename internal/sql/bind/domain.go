package bind

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// DomainCheck binds one check of a domain. The row of the result has one column, which is VALUE.
func DomainCheck(env *Env, domain *types.Domain, check types.Check) (_ *Scalar, err error) {
	defer sqlerr.Catch(&err)
	b := newBinder(env)
	value := b.newField("value", domain.Base)
	stored, err := catalog.DomainExpr(check.Expr)
	if err != nil {
		return nil, err
	}
	defer b.inStoredTree(stored.Pin())()
	condition := b.condition(&scope{sources: []*source{{fields: []field{value}}}}, "check constraints", stored.Tree)
	return &Scalar{Expr: condition, Row: Row{First: value.column, Len: 1}, Slots: []int{0}, Columns: b.query.Columns}, nil
}
