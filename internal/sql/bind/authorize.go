package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Authorize refuses the statement unless each of its uses of a relation is allowed. It is asked
// each time that the statement runs, so no plan carries a permission with it.
func (q *Query) Authorize(c *catalog.Catalog) error {
	// A view comes after what it reads, and it is the view that an outsider should hear of.
	for _, direct := range []bool{true, false} {
		for _, use := range q.Uses {
			if (use.Through == nil) != direct {
				continue
			}
			if err := c.Access.CheckColumns(c.Access.RoleThrough(use.Through), use.Table, string(use.Privilege), use.Slots); err != nil {
				return err
			}
		}
	}
	return nil
}

// useThrough records a privilege on a scanned table, and on each view in between. It returns the
// uses from the outermost view inwards. Of an inner view, all columns are asked for.
func (b *binder) useThrough(scan *Scan, privilege Command) (uses []*Use) {
	var views []*catalog.Table
	if scan.Use != nil && len(scan.Use.views) > len(b.views) {
		views = scan.Use.views[len(b.views):]
	}
	for i, t := range append(slices.Clip(views), scan.Table) {
		use := b.use(t, privilege)
		if i > 0 {
			use.Through = views[i-1]
		}
		if i > 0 && i < len(views) {
			use.Slots = t.LiveSlots()
		}
		uses = append(uses, use)
	}
	return uses
}

// nextIdentity is nextval, but asks for no privilege: that on the table is enough.
var nextIdentity = &builtin.Call{Args: []*types.Type{types.RegClass}, Result: types.Int8, Func: &builtin.Function{
	Name: "nextval", Args: []*types.Type{types.RegClass}, Result: types.Int8, Strict: true, Volatility: builtin.Volatile,
	General: func(env builtin.Env, _ *builtin.Call, args []types.Value) (types.Value, error) {
		n, err := env.Session().NextIdentity(types.OID(args[0].Int()))
		return types.NewInt(n), err
	},
}}

func (b *binder) identityValue(c *catalog.Column) *Expr {
	sequence := NewConst(types.RegClass, types.NewInt(int64(c.IdentitySequence())))
	return b.assign(b.apply(nextIdentity, sequence), c.Type, c.Name)
}
