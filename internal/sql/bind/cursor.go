package bind

import (
	"bytes"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// addPosition has a cursor's query tell which stored rows each of its own stands for.
func (b *binder) addPosition() {
	keys := &Expr{Kind: MakeArray, Type: types.ArrayOf(types.Bytea)}
	var visit func(r Rel)
	visit = func(r Rel) {
		switch r := r.(type) {
		case *Scan:
			if !r.Computed() {
				keys.Args = append(keys.Args, b.ref(r.Key))
			}
		case *Lock:
			for _, target := range r.Targets {
				visit(target.Scan)
			}
		case *Project, *Filter, *Sort, *Limit, *With:
			visit(Inputs(r)[0])
		}
	}
	visit(b.query.Rel)
	b.query.Position = b.newColumn("position", keys.Type)
	b.query.Rel = Projected(b.query.Rel, []Definition{{b.query.Position, keys}})
}

// currentOf binds WHERE CURRENT OF as a condition on the target's ctid.
func (w *writing) currentOf(e *syntax.CurrentOf) *Expr {
	t := w.target.table
	if t.Kind != catalog.Ordinary {
		panic(w.refuse(e, sqlerr.Unsupported("WHERE CURRENT OF on a view")))
	}
	span := catalog.AppendSpan(nil, t.Database, t.Storage)
	h := w.node.Hierarchy
	inTable := func(key []byte) bool { return bytes.HasPrefix(key, span) || h != nil && h.LeafAt(key) != nil }
	find := func(env builtin.Env, _ *builtin.Call, args []types.Value) (types.Value, error) {
		position, err := env.Session().CursorPosition(args[0].Text())
		if err != nil {
			return types.Null, err
		}
		for i := 0; !position.IsNull() && i < len(position.Array().Elems); i++ {
			if key := position.Array().Elems[i]; inTable([]byte(key.Text())) {
				return key, nil
			}
		}
		return types.Null, sqlerr.New(sqlerr.InvalidCursorState, `cursor "%s" is not a simply updatable scan of table "%s"`, args[0].Text(), t.Name)
	}
	name := w.variable(&scope{}, &syntax.ColumnRef{Names: []string{e.Cursor}}, w.env.Variables)
	if name == nil {
		name = NewConst(types.Text, types.NewText(e.Cursor))
	}
	call := &builtin.Call{Func: &builtin.Function{Name: "current_of", Volatility: builtin.Stable, General: find}, Result: types.Bytea}
	return w.operator(e, "=", w.address(w.target), addressOf(t, newCall(call, w.explicit(e, name, types.Text))))
}
