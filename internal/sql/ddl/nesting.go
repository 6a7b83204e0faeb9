package ddl

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// typeOf returns the type that a descriptor defines, or nil. The descriptor may be nil too.
func typeOf(cmd *command, d catalog.Descriptor) *types.Type {
	switch d.(type) {
	case *catalog.Table, *catalog.Type:
		return must(cmd.TypeOf(d))
	}
	return nil
}

func nestingOf(cmd *command, d catalog.Descriptor) types.Nesting {
	if t := typeOf(cmd, d); t != nil {
		return t.Nesting()
	}
	return types.Nesting{}
}

// checkNesting refuses a type that has grown too deep or too large, or has made one so that holds it.
func checkNesting(cmd *command, grown catalog.Descriptor, seen map[catalog.ID]bool) {
	cmd.poll(1)
	t := typeOf(cmd, grown)
	check(t.CheckNesting())
	for _, d := range must(cmd.Dependents(grown.Common().ID)) {
		holder := typeOf(cmd, d)
		if id := d.Common().ID; !seen[id] && holder != nil && holdsType(holder, catalog.ID(t.OID)) {
			seen[id] = true
			checkNesting(cmd, d, seen)
		}
	}
}
