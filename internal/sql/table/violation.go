package table

import (
	"cmp"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// violation returns an error about a constraint of the table.
func (w *Writer) violation(code sqlerr.Code, constraint, format string, args ...any) *sqlerr.Error {
	return sqlerr.New(code, format, args...).WithTable(w.table.SchemaName, w.table.Name).WithConstraint(constraint)
}

func (w *Writer) text(t *types.Type, v types.Value) string {
	if v.IsNull() {
		return "null"
	}
	return t.Text(w.session.Env, v)
}

// discloses reports whether an error may show the values of some slots to the current user.
func (w *Writer) discloses(slots []int) bool {
	c := w.session.Catalog
	return c.Access.AllowsColumns(cmp.Or(w.session.instigator, c.Access.User), w.table, "SELECT", slots)
}

// withKey adds a detail about a key of w's table, if the user may read that.
func (w *Writer) withKey(e *sqlerr.Error, keys []catalog.IndexKey, values []types.Value, rest string) error {
	if !w.discloses((&catalog.Index{Keys: keys}).KeySlots()) {
		return e
	}
	return e.WithDetail("Key %s %s.", w.describeKey(keys, values), rest)
}

func (w *Writer) failingRow(row []types.Value) string {
	if !w.discloses(w.table.LiveSlots()) {
		return ""
	}
	const maxValueBytes = 64
	var values []string
	for _, slot := range w.table.LiveSlots() {
		text := "..." // The violation matters more than a large value that cannot be loaded.
		if w.load(w.session.Txn.Latest(), []int{slot}, row, nil) == nil {
			text = w.text(w.table.Columns[slot].Type, row[slot])
		}
		if len(text) > maxValueBytes {
			text = syntax.Clip(text, maxValueBytes) + "..."
		}
		values = append(values, text)
	}
	return "Failing row contains (" + strings.Join(values, ", ") + ")."
}

// describeKey returns a key as in "(a, b)=(1, 2)".
func (w *Writer) describeKey(keys []catalog.IndexKey, values []types.Value) string {
	names := make([]string, len(keys))
	texts := make([]string, len(keys))
	for i, k := range keys {
		texts[i] = w.text(k.Type, values[i])
		if k.Expr != nil {
			names[i] = w.describeExpr(k.Expr)
		} else {
			names[i] = syntax.QuoteIdent(w.table.Columns[k.Column].Name)
		}
	}
	return "(" + strings.Join(names, ", ") + ")=(" + strings.Join(texts, ", ") + ")"
}

func (w *Writer) keysOf(slots []int) []catalog.IndexKey {
	keys := make([]catalog.IndexKey, len(slots))
	for i, slot := range slots {
		keys[i] = catalog.IndexKey{Column: slot, Type: w.table.Columns[slot].Type}
	}
	return keys
}

func (w *Writer) nullViolation(c *catalog.Column, row []types.Value) error {
	return w.violation(sqlerr.NotNullViolation, "", `null value in column "%s" of relation "%s" violates not-null constraint`,
		c.Name, w.table.Name).WithColumn(c.Name).WithDetail("%s", w.failingRow(row))
}

func (w *Writer) checkViolation(name string, row []types.Value) error {
	return w.violation(sqlerr.CheckViolation, name, `new row for relation "%s" violates check constraint "%s"`,
		w.table.Name, name).WithDetail("%s", w.failingRow(row))
}

func (w *Writer) uniqueViolation(x *catalog.Index, values []types.Value) error {
	e := w.violation(sqlerr.UniqueViolation, x.Name, `duplicate key value violates unique constraint "%s"`, x.Name)
	return w.withKey(e, x.Keys, values, "already exists")
}

func (w *Writer) partitionViolation(row []types.Value) error {
	return w.violation(sqlerr.CheckViolation, "", `new row for relation "%s" violates partition constraint`, w.table.Name).
		WithDetail("%s", w.failingRow(row))
}

func (w *Writer) describeExpr(e *catalog.Expr) string {
	tree, err := w.session.Catalog.Names.Deparse(w.session.Env, e.Tree, w.table)
	if err != nil { // The violation matters more than its detail.
		return "expression"
	}
	return syntax.Format{Bare: true}.Expr(tree)
}
