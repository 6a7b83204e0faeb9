package ddl

import (
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/definition"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A site is a place in a descriptor that holds a stored expression, with what binding it there takes.
type site struct {
	name string // as an error shows it
	expr *catalog.Expr
	over *catalog.Table // whose row it reads, or nil
	want *types.Type    // or nil
	// isCondition marks a trigger's WHEN. calleeArgs is set for one of an aggregate's functions.
	isCondition bool
	calleeArgs  []*types.Type
	param       *catalog.Param // whose default it is, or nil
}

// sitesIn lists the stored expressions of a descriptor.
func sitesIn(c *catalog.Catalog, d catalog.Descriptor) (sites []site) {
	typeOf := func(id catalog.ID) *types.Type { return must(c.StoredType(id, types.NoMod)) }
	switch d := d.(type) {
	case *catalog.Table:
		sites = sitesInTable(d)
	case *catalog.Type:
		if d.Base == 0 {
			return nil
		}
		base := must(c.StoredType(d.Base, d.Typmod))
		sites = append(sites, site{name: "default", expr: d.Default, want: base.Base().Bare()})
		for _, k := range d.Checks {
			sites = append(sites, site{name: "constraint " + k.Name, expr: k.Expr, over: catalog.ValueTable(base), want: types.Bool})
		}
	case *catalog.Function:
		var inputs []*types.Type
		for i, p := range d.Params {
			t := typeOf(p.TypeID)
			inputs = append(inputs, t)
			sites = append(sites, site{name: fmt.Sprint("default of parameter ", i+1), expr: p.Default, want: defaultType(t), param: &d.Params[i]})
		}
		if a := d.Aggregate; a != nil {
			args := append([]*types.Type{typeOf(a.State)}, inputs...)
			sites = append(sites,
				site{name: "transition function", expr: a.Step, calleeArgs: args},
				site{name: "final function", expr: a.Final, calleeArgs: args[:1]})
		}
	}
	sites = slices.DeleteFunc(sites, func(s site) bool { return s.expr == nil })
	assert.That(len(sites) == len(catalog.Exprs(d)), "%s has a stored expression at no known site", d.Common().Name)
	return sites
}

func sitesInTable(t *catalog.Table) (sites []site) {
	for _, c := range t.Columns {
		sites = append(sites,
			site{name: "default of column " + c.Name, expr: c.Default, want: c.Type.Base().Bare()},
			site{name: "generated column " + c.Name, expr: c.Generated, over: t, want: c.Type})
	}
	for _, k := range t.Checks {
		sites = append(sites, site{name: "constraint " + k.Name, expr: k.Expr, over: t, want: types.Bool})
	}
	for _, x := range t.Indexes {
		sites = append(sites, site{name: "index " + x.Name, expr: x.Where, over: t, want: types.Bool})
		for _, k := range x.Keys {
			sites = append(sites, site{name: "index " + x.Name, expr: k.Expr, over: t})
		}
	}
	for _, g := range t.Triggers {
		sites = append(sites, site{name: "trigger " + g.Name, expr: g.When, over: t, isCondition: true})
	}
	return sites
}

// defaultType returns the type that the default of a parameter is stored as, or nil for its own.
func defaultType(param *types.Type) *types.Type {
	if param.Category == types.CategoryPseudo {
		return nil
	}
	return param.Bare()
}

const storedClause = "stored expressions"

func (s site) check(env *bind.Env) (err error) {
	switch {
	case s.calleeArgs != nil:
		_, err = bind.Callee(env, s.expr.Tree, s.calleeArgs)
		return err
	case s.isCondition:
		_, err = bind.TriggerCondition(env, s.expr.Tree, s.over)
	default:
		_, err = bind.Expression(env, s.expr.Tree, s.over, s.want, storedClause)
	}
	if err == nil {
		_, err = env.Catalog.Names.Deparse(env.Values, s.expr.Tree, s.over)
	}
	return err
}

// A BrokenDefinition is one that cannot be bound or shown.
type BrokenDefinition struct {
	Object string // as in "table public.t"
	Part   string // as in "constraint t_a_check"
	Err    error
}

// CheckDefinitions binds and deparses each stored definition of a database, and lists those that fail.
func CheckDefinitions(env *bind.Env) (broken []BrokenDefinition, err error) {
	defer sqlerr.Catch(&err)
	c := env.Catalog
	deparser := definition.Deparser{Names: c.Names.DefinitionNames(), Values: env.Values}
	for _, d := range must(c.Everything()) {
		schema := must(catalog.Get[*catalog.Schema](c, d.Common().Schema))
		if schema == nil || schema.Temporary && schema.ID != c.Names.TempSchema {
			continue
		}
		note := func(part string, err error) {
			if err != nil {
				name := syntax.Name{Schema: schema.Name, Name: d.Common().Name}
				broken = append(broken, BrokenDefinition{catalog.Noun(d) + " " + name.Quoted(), part, err})
			}
		}
		for _, s := range sitesIn(c, d) {
			note(s.name, s.check(env))
		}
		if view, ok := d.(*catalog.Table); ok && view.Query != nil {
			note("query", try(func() {
				must(bind.CheckStatement(env, view.Query.Tree, nil))
				must(deparser.Query(view.Query.Tree, view.ColumnNames(view.LiveSlots())))
			}))
		}
		if f, ok := d.(*catalog.Function); ok && f.Standard != nil {
			note("body", try(func() {
				for _, statement := range f.Standard.Tree.Statements() {
					must(bind.CheckStatement(env, statement, inputTypes(c, f)))
				}
				must(deparser.Body(f.Standard.Tree, f.Name, nil))
			}))
		}
	}
	return broken, nil
}
