package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// addExclusion adds an EXCLUDE constraint of a form that an ordered index can keep.
func (a *alteration) addExclusion(def *syntax.Constraint) {
	index := *def.Index
	operators := slices.Clone(def.Operators)
	index.Name = def.Name
	if def.Name == "" {
		index.Name = freeRelationName(a.command, a.t, keyNames(a.command, &index), "excl")
	} else if !hasIndex(a.t, def.Name) {
		checkConstraintName(a.t, def.Name)
	}
	index.Keys = slices.Clone(index.Keys)
	last := len(operators) - 1
	if i := slices.Index(operators, "&&"); i >= 0 {
		index.Keys[i], index.Keys[last] = index.Keys[last], index.Keys[i]
		operators[i], operators[last] = operators[last], operators[i]
	}
	x := a.addIndex(&index, operators...)
	x.Constraint = a.newID()
	x.Deferral = deferral(def)
	for i, k := range x.Keys {
		checkExclusionKey(x, k, i)
	}
}

// checkExclusionKey refuses the operator of a key, if the constraint could not be kept with it.
func checkExclusionKey(x *catalog.Index, k catalog.IndexKey, i int) {
	if operator := x.Exclusion[i]; operator != "=" && (operator != "&&" || i < len(x.Exclusion)-1 || !k.Type.Base().IsRange()) {
		check(sqlerr.Unsupported("EXCLUDE with the operator %s on %s", operator, k.Type).
			WithHint("A constraint may use = on any number of keys, and && on one range."))
	}
}
