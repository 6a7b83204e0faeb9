package ddl

import (
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func (r *runner) createExtension(s *syntax.CreateExtension) {
	if s.Name == "plpgsql" {
		r.present(s.IfNotExists, catalog.Taken(catalog.Extensions, s.Name))
		return
	}
	if builtin.FindExtension(s.Name) == nil {
		check(sqlerr.Unsupported(`the extension "%s"`, s.Name))
	}
	if !r.reserve(0, catalog.Extensions, s.Name, s.IfNotExists) {
		return
	}
	if err := r.CheckDatabase("CREATE"); err != nil {
		check(sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to create extension "%s"`, s.Name).
			WithHint("Must have CREATE privilege on current database to create this extension."))
	}
	home := catalog.SystemSchema
	if s.Schema != syntax.SystemSchema {
		home = r.homeOf(syntax.Name{Schema: s.Schema, Name: s.Name}, false).ID
	}
	if t := types.ByName(s.Name); t != nil {
		r.reserve(home, catalog.Types, t.Name, false)
	}
	object := catalog.Object{ID: r.newID(), Name: s.Name, Owner: r.User, Uses: []catalog.Use{{ID: home}}}
	r.save(&catalog.Extension{Object: object, Home: home})
}

// schemaOf returns the name of the schema that has an object, or what an extension brings.
func (r *runner) schemaOf(d catalog.Descriptor) string {
	if e, ok := d.(*catalog.Extension); ok {
		return must(r.SchemaName(e.Home))
	}
	return r.fullName(d.Common()).Schema
}
