package builtin

import "github.com/quoratedb/quorate/internal/sql/types"

func init() {
	// A subscript of a name, which counts bytes from zero.
	Define("name_byte(name, int4) char", func(name, index Value) (Value, error) {
		text := name.Text()
		i := index.Int()
		if i < 0 || i >= int64(types.Name.Len) {
			return types.Null, nil
		}
		return types.NewText(text[min(i, int64(len(text))):min(i+1, int64(len(text)))]), nil
	})
}
