package bind

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Scalar is an expression that stands alone, over the row of at most one table.
type Scalar struct {
	Expr    *Expr
	Row     Row
	Slots   []int // those that it reads
	Columns []Column
	Bytes   int // as in a Query
}

// Expression binds an expression over the columns of a table, which may be nil,
// and casts it as an assignment to want would, unless that is nil. The clause
// names the place in errors, such as "DEFAULT expressions".
func Expression(env *Env, e syntax.Expr, over *catalog.Table, want *types.Type, clause string) (*Scalar, error) {
	return newBinder(env).expression(e, over, want, clause)
}

func (b *binder) expression(e syntax.Expr, over *catalog.Table, want *types.Type, clause string) (_ *Scalar, err error) {
	defer sqlerr.Catch(&err)
	s := &scope{standalone: true}
	var row Row
	if over != nil {
		row = b.newRow(over, over.Name)
		s.add(b.ownRow(over, over.Name, row))
	}
	bound := b.exprIn(s, clause, e)
	switch {
	case want == nil:
		bound = b.unknownAsText(bound)
	case want.Is(types.Bool):
		bound = b.require(bound, want, clause)
	default:
		bound = b.assign(bound, want, "")
	}
	return b.scalar(bound, row), nil
}

func (b *binder) scalar(e *Expr, row Row) *Scalar {
	return &Scalar{Expr: e, Row: row, Slots: row.Slots(e.Columns()), Columns: b.query.Columns, Bytes: b.query.Bytes}
}

// TriggerCondition binds the WHEN clause of a trigger. The row of the result is OLD followed by NEW.
func TriggerCondition(env *Env, e syntax.Expr, t *catalog.Table) (*Scalar, error) {
	return newBinder(env).triggerCondition(e, t)
}

func (b *binder) triggerCondition(e syntax.Expr, t *catalog.Table) (_ *Scalar, err error) {
	defer sqlerr.Catch(&err)
	oldRow := b.newRow(t, "old")
	newRow := b.newRow(t, "new")
	s := &scope{standalone: true}
	s.add(b.ownRow(t, "old", oldRow).asVersion(syntax.OldRow), b.ownRow(t, "new", newRow).asVersion(syntax.NewRow))
	condition := b.require(b.exprIn(s, "trigger WHEN condition", e), types.Bool, "WHEN")
	return b.scalar(condition, Row{First: oldRow.First, Len: oldRow.Len + newRow.Len}), nil
}

// DomainCheck binds one check of a domain. The row of the result has one column, which is VALUE.
func DomainCheck(env *Env, domain *types.Domain, check types.Check) (*Scalar, error) {
	return Expression(env, check.Expr.(*catalog.Expr).Tree, catalog.ValueTable(domain.Base), types.Bool, "check constraints")
}
