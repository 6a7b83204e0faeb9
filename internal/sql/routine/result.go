package routine

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// PL/pgSQL is stricter with a row that it returns than with one that it assigns. It neither pads nor
// cuts the row, and casts none of its fields.

// returnValue computes a result of the routine.
func (f *frame) returnValue(e expression) (types.Value, error) {
	v, err := e(f)
	want := f.resultType.Base()
	switch {
	case err != nil:
		return types.Null, err
	case v.IsNull() || want.Kind() != types.KindRow || sameNamedType(v.typ.Base(), want):
	case v.Kind() != types.KindRow:
		return types.Null, sqlerr.New(sqlerr.DatatypeMismatch, "cannot return non-composite value from function returning composite type")
	case want.Fields == nil || sameFieldTypes(v.fields(), want.Fields):
	case f.body.function.Returns == catalog.ID(types.Trigger.OID):
		return types.Null, sqlerr.New(sqlerr.DatatypeMismatch, "returned row structure does not match the structure of the triggering table")
	default:
		return types.Null, sqlerr.New(sqlerr.DatatypeMismatch, "returned record type does not match expected record type")
	}
	return f.convert(v, f.resultType)
}

// returnRowsOf runs RETURN QUERY.
func (f *frame) returnRowsOf(rows rowSource) (Outcome, error) {
	o, err := f.query(rows, func(row typed) error {
		if err := f.checkColumns(row.typ.Fields); err != nil {
			return err
		}
		return f.returnRow(row)
	})
	switch {
	case err != nil:
		return o, err
	case o.RowType == nil:
		return o, sqlerr.New(sqlerr.SyntaxError, "%s query does not return tuples", o.Command)
	}
	return o, f.checkColumns(o.RowType.Fields) // There may have been no row.
}

func (f *frame) checkColumns(columns []types.Field) error {
	want := f.resultType.Base().Fields
	if f.resultType.Base().Kind() != types.KindRow {
		want = []types.Field{{Type: f.resultType}}
	}
	if want != nil && !sameFieldTypes(columns, want) {
		return queryMismatch()
	}
	return nil
}

func queryMismatch() error {
	return sqlerr.New(sqlerr.DatatypeMismatch, "structure of query does not match function result type")
}

func sameFieldTypes(a, b []types.Field) bool {
	return slices.EqualFunc(a, b, func(x, y types.Field) bool { return x.Type.Is(y.Type) })
}

// returnNext adds a row to the result of a set-returning function, all of which is stored until it ends.
func (f *frame) returnNext(v types.Value) error {
	if f.rows == nil {
		f.rows = exec.NewRowStore(f.exec, []*types.Type{f.resultType})
	}
	return f.rows.Add([]types.Value{v})
}

// resultRows yields what a set-returning function has returned.
type resultRows struct {
	rows   *exec.RowStore // nil if it has returned none
	next   int
	spread bool // each is a row, whose fields are the columns
}

func (r *resultRows) Next(out []types.Value) (bool, error) {
	if r.rows == nil || r.next == r.rows.Len() {
		return false, nil
	}
	row, err := r.rows.At(r.next)
	if err != nil {
		return false, err
	}
	r.next++
	out[0] = row[0]
	if r.spread {
		copy(out, fieldsOf(out[0], len(out)))
	}
	return true, nil
}

func (r *resultRows) Close() { r.rows.Close() }
