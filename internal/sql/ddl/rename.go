package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/terse"
)

func sameName(a, b syntax.Name) bool { return a.Schema == b.Schema && a.Name == b.Name }

// moveObject gives an object in a schema another full name, also in the stored
// expressions and queries that mention it.
func moveObject(cmd *command, d catalog.Descriptor, schema catalog.ID, name string) {
	o := d.Common()
	refuseIfInBody(cmd, o.ID)
	from := cmd.fullName(o)
	o.Schema, o.Name = schema, name
	o.Recent = true
	to := cmd.fullName(o)
	f, function := d.(*catalog.Function)
	if function {
		before := must(catalog.Get[*catalog.Function](cmd.Catalog, f.ID))
		refuseIfOverloadedInUse(cmd, before, from)
		refuseIfOverloadedInUse(cmd, before, to)
	}
	edit := func(tree syntax.Node, pin *catalog.Pin) {
		if function && !slices.Contains(pin.Uses, o.ID) {
			return // It calls another overload.
		}
		catalog.EditNames(tree, func(space catalog.Space, n *syntax.Name) {
			if sameName(*n, from) && function == (space == catalog.Functions) {
				*n = to
			}
		})
	}
	editTrees(d, edit)
	cmd.save(d)
	editEach(cmd, must(cmd.Dependents(o.ID)), edit)
}

func renameSchema(cmd *command, s *catalog.Schema, to string) {
	checkSchemaName(to)
	from := s.Name
	s.Name = to
	cmd.save(s)
	var users []catalog.Descriptor
	for _, member := range must(cmd.Members(s.ID)) {
		refuseIfInBody(cmd, member.Common().ID)
		users = append(append(users, member), must(cmd.Dependents(member.Common().ID))...)
	}
	editEach(cmd, users, func(tree syntax.Node, _ *catalog.Pin) {
		catalog.EditNames(tree, func(_ catalog.Space, n *syntax.Name) { n.Schema = terse.If(n.Schema == from, to, n.Schema) })
	})
}
