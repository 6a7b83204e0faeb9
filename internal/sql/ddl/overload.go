package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// A stored definition lists the functions that it calls, but not which call means which. That is
// worked out again from their names and parameters. So a change to one of those functions is
// refused if it could move a call from another function on the list to it, or back.

// refuseIfOverloadedInUse refuses a change to f while one definition uses both f and another
// function of the given name.
func refuseIfOverloadedInUse(cmd *command, f *catalog.Function, name syntax.Name) {
	var rivals []catalog.ID
	for _, other := range must(cmd.Functions(name)) {
		if other.ID != f.ID {
			rivals = append(rivals, other.ID)
		}
	}
	_, extension, err := cmd.ExtensionFunctions(name)
	check(err)
	if extension != nil {
		rivals = append(rivals, extension.ID)
	}
	isRival := func(id catalog.ID) bool { return slices.Contains(rivals, id) }
	for _, user := range must(cmd.Dependents(f.ID)) {
		for _, pin := range pinsOf(user) {
			if slices.Contains(pin.Uses, f.ID) && slices.ContainsFunc(pin.Uses, isRival) {
				check(sqlerr.New(sqlerr.FeatureNotSupported, "changing %s could change which function %s %s calls",
					objectOf(f).describe(cmd), name.Name, objectOf(user).describe(cmd)).
					WithHint("Drop the definition that uses both, make the change, and create it again."))
			}
		}
	}
}

// pinsOf returns the pin of each definition in a descriptor.
func pinsOf(d catalog.Descriptor) (pins []*catalog.Pin) {
	for _, e := range catalog.Exprs(d) {
		pins = append(pins, e.Pin())
	}
	switch d := d.(type) {
	case *catalog.Table:
		pins = append(pins, d.QueryPin())
	case *catalog.Function:
		if pin := d.Pin(); pin != nil {
			pins = append(pins, pin)
		}
	}
	return pins
}

// takeSameCalls reports whether two versions of a function fit the same lists of arguments.
func takeSameCalls(a, b *catalog.Function) bool {
	return slices.EqualFunc(a.Params, b.Params, func(p, q catalog.Param) bool {
		return p.Name == q.Name && p.Mode == q.Mode && (p.Default == nil) == (q.Default == nil)
	})
}
