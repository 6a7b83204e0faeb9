package ddl

import (
	"maps"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// pinBody makes a body in standard SQL mean the same from now on. Its names get their schemas, and the
// routine depends on what they stand for.
func pinBody(cmd *command, f *catalog.Function) {
	f.Standard = true
	for _, id := range f.InputTypes() {
		if t := must(cmd.StoredType(id, types.NoMod)); t.Category == types.CategoryPseudo && strings.HasPrefix(t.Name, "any") {
			sqlerr.Refuse(sqlerr.InvalidFunctionDefinition, "SQL function with unquoted function body cannot have polymorphic arguments")
		}
	}
	schemas := map[int]string{} // by the offset of the name that lacks one
	for _, parsed := range must(syntax.Parse(f.Body)) {
		var bare []*syntax.Name
		catalog.EditNames(parsed.Statement, func(_ catalog.Space, name *syntax.Name) {
			if name.Schema == "" && name.Pos() >= 0 {
				bare = append(bare, name)
			}
		})
		env := cmd.recordingEnv()
		check(cmd.env.BindInRoutine(env, f, nil, parsed.Statement))
		for _, id := range cmd.pin(parsed.Statement, env.Resolution.Chosen) {
			use := catalog.Use{ID: id}
			if t, ok := must(cmd.Object(id)).(*catalog.Table); ok {
				use.Columns = mentionedSlots(parsed.Statement, t)
			}
			if i := slices.IndexFunc(f.Uses, func(u catalog.Use) bool { return u.ID == id }); i >= 0 {
				f.Uses[i].Columns = append(f.Uses[i].Columns, use.Columns...)
			} else {
				f.Uses = append(f.Uses, use)
			}
		}
		for _, name := range bare {
			if name.Schema != "" && name.Schema != syntax.SystemSchema {
				schemas[name.Pos()] = name.Schema
			}
		}
	}
	for _, at := range slices.Backward(slices.Sorted(maps.Keys(schemas))) {
		f.Body = f.Body[:at] + types.QuoteIdentifier(schemas[at]) + "." + f.Body[at:]
	}
}

// mentionedSlots returns the columns of t that a statement may read, going by their names alone.
func mentionedSlots(statement syntax.Node, t *catalog.Table) (slots []int) {
	syntax.Walk(statement, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Insert, *syntax.Update, *syntax.Merge:
			slots = t.LiveSlots()
		case *syntax.ColumnRef:
			if n.Star {
				slots = t.LiveSlots()
			} else if slot := t.Slot(n.Names[len(n.Names)-1]); slot >= 0 {
				slots = append(slots, slot)
			}
		}
		return true
	})
	return slots
}

// refuseIfInBody refuses to rename an object, or a column of it, that a pinned body names.
func refuseIfInBody(cmd *command, id catalog.ID) {
	for _, user := range must(cmd.Dependents(id)) {
		if f, ok := user.(*catalog.Function); ok && slices.ContainsFunc(f.Uses, func(u catalog.Use) bool { return u.ID == id }) {
			check(sqlerr.Unsupported("renaming what the body of %s names", objectOf(f).describe(cmd)).
				WithHint("Drop the routine, and create it again afterwards."))
		}
	}
}
