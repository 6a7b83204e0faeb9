package catalog

import (
	"cmp"
	"strconv"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// UseDefault stands for an argument that was left out, until the call computes it.
var UseDefault = types.NewRow(types.Record, nil)

// Passes reports whether a call of f has an argument for a parameter.
func (f *Function) Passes(p Param) bool { return p.Mode.IsInput() || f.Procedure }

// Declaration returns what choosing among overloads needs to know of a routine. It has no implementation.
func (f *Function) Declaration(c *Catalog) (*builtin.Function, error) {
	d := &builtin.Function{OID: types.OID(f.ID), Name: f.Name}
	var outputs []types.Field
	for _, p := range f.Params {
		t, err := c.StoredType(p.TypeID, types.NoMod)
		if err != nil {
			return nil, err
		}
		if p.Mode.IsOutput() {
			outputs = append(outputs, types.Field{Name: cmp.Or(p.Name, "column"+strconv.Itoa(len(outputs)+1)), Type: t})
		}
		if p.Mode == syntax.VariadicParam {
			d.Variadic = true
			t = cmp.Or(t.Elem, types.AnyElement)
		}
		if f.Passes(p) {
			d.Args = append(d.Args, t)
			d.ArgNames = append(d.ArgNames, p.Name)
		}
		if p.Default != nil {
			own := types.Unknown
			if p.DefaultType != 0 {
				if own, err = c.StoredType(p.DefaultType, types.NoMod); err != nil {
					return nil, err
				}
			}
			d.Defaults = append(d.Defaults, UseDefault)
			d.DefaultTypes = append(d.DefaultTypes, own)
		}
	}
	var err error
	if len(outputs) > 1 || len(outputs) > 0 && f.Procedure {
		d.Result = types.NewRecord(outputs)
	} else if d.Result, err = c.StoredType(f.Returns, types.NoMod); err != nil {
		return nil, err
	}
	namesItsOutput := len(outputs) == 1 && f.Outputs()[0].Name != "" && !d.Result.Is(types.Record) && !d.Result.Is(types.Void)
	if f.ReturnsSet && len(outputs) > 1 || namesItsOutput && !f.Procedure {
		d.Columns = outputs
	}
	return d, nil
}

// Statements returns the body of a routine in the language SQL. That of a standard body is shared.
func (f *Function) Statements() (statements []syntax.Statement, err error) {
	if f.Standard != nil {
		return f.Standard.Tree.Statements(), nil
	}
	parsed, err := syntax.Parse(f.Body)
	for _, p := range parsed {
		statements = append(statements, p.Statement)
	}
	return statements, err
}
