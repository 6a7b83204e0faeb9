package builtin

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/types"
)

func init() {
	define := func(signature string, pick func(members, args []Value) Value) {
		Define(signature, func(_ Env, c *Call, args []Value) (Value, error) {
			var members []Value
			for _, label := range c.Args[0].Base().Labels {
				members = append(members, types.NewFloat(label.Order))
			}
			slices.SortFunc(members, types.Compare)
			return pick(members, args), nil
		}, Stable, CalledOnNull)
	}
	define("enum_first(anyenum) anyenum", func(members, _ []Value) Value { return append(members, types.Null)[0] })
	define("enum_last(anyenum) anyenum", func(members, _ []Value) Value { return slices.Insert(members, 0, types.Null)[len(members)] })
	define("enum_range(anyenum) anyarray", func(members, _ []Value) Value { return types.NewList(members) })
	define("enum_range(anyenum, anyenum) anyarray", func(members, args []Value) Value {
		return types.NewList(slices.DeleteFunc(members, func(member Value) bool {
			return !args[0].IsNull() && types.Compare(member, args[0]) < 0 || types.Compare(member, args[1]) > 0
		}))
	})
}
