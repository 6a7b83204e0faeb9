package exec

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func (c *compiler) construct(e *bind.Expr) expr {
	args := c.exprs(e.Args)
	nested := len(e.Args) > 0 && e.Args[0].Type.Base().IsArray()
	m := c.machine
	result := new(c.holding(aValue))
	return expr{result: result, compute: func() types.Value {
		members := make([]types.Value, len(args))
		getAll(args, members)
		var v types.Value
		if e.Kind == bind.MakeRow {
			v = types.NewRow(e.Type.Base(), members)
			check(types.CheckDepth(v))
		} else {
			v = m.newArray(members, nested)
		}
		result.replace(args, v)
		return v
	}}
}

// newArray makes an array of elements or, if they are nested, of smaller arrays.
func (m *machine) newArray(members []types.Value, nested bool) types.Value {
	if nested {
		return must(types.Stack(m.env.Values, members))
	}
	return types.NewList(members)
}

func (c *compiler) field(e *bind.Expr) func() types.Value {
	row := c.expr(e.Args[0])
	return func() types.Value {
		v := row.get()
		if v.IsNull() {
			return v
		}
		return v.Row().Fields[e.Index]
	}
}

// subscripts compiles a list of subscripts, whose result is nil if one is NULL.
func (c *compiler) subscripts(args []*bind.Expr) func() []int {
	exprs := c.exprs(args)
	numbers := make([]int, len(args))
	return func() []int {
		for i := range exprs {
			v := exprs[i].get()
			if v.IsNull() {
				return nil
			}
			numbers[i] = int(v.Int())
		}
		return numbers
	}
}

func (c *compiler) subscript(e *bind.Expr) func() types.Value {
	array := c.expr(e.Args[0])
	subscripts := c.subscripts(e.Args[1:])
	bounds := make([]types.Bounds, len(e.Args)/2)
	m := c.machine
	return func() types.Value {
		v := array.get()
		at := subscripts()
		switch {
		case v.IsNull() || at == nil:
			return types.Null
		case e.Kind == bind.Element:
			return v.Array().At(at)
		}
		for i := range bounds {
			bounds[i] = types.Bounds{Lower: at[2*i], Upper: at[2*i+1]}
		}
		check(m.env.Values.Reserve(types.BufferCopies * v.Extent()))
		return v.Array().Slice(bounds)
	}
}

func (c *compiler) setElement(e *bind.Expr) func() types.Value {
	array := c.expr(e.Args[0])
	element := c.expr(e.Args[1])
	subscripts := c.subscripts(e.Args[2:])
	m := c.machine
	return func() types.Value {
		v := array.get()
		at := subscripts()
		if at == nil {
			fail(sqlerr.New(sqlerr.NullValueNotAllowed, "array subscript in assignment must not be null"))
		}
		if v.IsNull() {
			v = types.NewList(nil)
		}
		return must(v.Array().With(m.env.Values, at, element.get()))
	}
}
