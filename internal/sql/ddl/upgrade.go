package ddl

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/definition"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Upgrade brings a database that an earlier release wrote to the current format. It runs as the
// superuser, in one transaction, so a crash leaves the database as it was.
//
// Format 1 stored definitions as text. Each is resolved here, for the last time by name. One that no
// longer has a meaning, and so failed in that release too, is kept as text that fails at each use.
func Upgrade(ctx context.Context, env *Env) error {
	cmd := newCommand(ctx, env)
	return cmd.run(func() {
		defer cmd.Access.As(catalog.Superuser)()
		if !must(cmd.Rewrite(ctx)) {
			return
		}
		var pending []catalog.ID
		for _, d := range must(cmd.Everything()) {
			if d.Common().ID >= catalog.FirstUserID {
				pending = append(pending, d.Common().ID)
			}
		}
		// A view cannot be resolved before the views that it reads, which may be younger. So go
		// round until a round gets no further.
		for progress := true; progress; {
			progress = false
			pending = slices.DeleteFunc(pending, func(id catalog.ID) bool {
				u := upgrade(cmd, id, false)
				progress = progress || u.resolved > 0
				return u.failed == 0
			})
		}
		for _, id := range pending {
			upgrade(cmd, id, true)
		}
		for _, d := range must(cmd.Everything()) {
			if t, ok := d.(*catalog.Table); ok && t.ID >= catalog.FirstUserID {
				upgradeTable(cmd, t.ID)
			}
		}
	})
}

// An upgrader resolves the definitions in one descriptor.
type upgrader struct {
	*command
	draft catalog.Descriptor
	// lastTry has a definition that cannot be resolved marked as broken.
	lastTry          bool
	resolved, failed int
}

func upgrade(cmd *command, id catalog.ID, lastTry bool) *upgrader {
	u := &upgrader{command: cmd, draft: draft[catalog.Descriptor](cmd, id), lastTry: lastTry}
	for _, s := range sitesIn(cmd.Catalog, u.draft) {
		if text, ok := s.expr.Tree.(*syntax.Invalid); ok {
			u.upgradeExpr(s, text)
		}
	}
	switch d := u.draft.(type) {
	case *catalog.Table:
		if d.Query != nil {
			u.upgradeQuery(d)
		}
	case *catalog.Function:
		u.upgradeBody(d)
	}
	if u.resolved > 0 || lastTry {
		check(cmd.Save(cmd.ctx, u.draft))
	}
	return u
}

func (u *upgrader) upgradeExpr(s site, text *syntax.Invalid) {
	problem := u.resolve(s.expr.Uses, func() {
		written := must(syntax.ParseExpr(text.Text))
		var stored *catalog.Expr
		switch {
		case s.calleeArgs != nil:
			stored, _ = u.storeCallee(written.(*syntax.Call).Name, s.calleeArgs)
		case s.param != nil:
			u.storeParamDefault(s.param, u.defaultAsWritten(s.param, written))
			return
		case s.isCondition:
			stored = u.storeCondition(s.over, written)
		default:
			stored, _ = u.store(written, s.over, s.want, storedClause)
		}
		*s.expr = *stored
	})
	if problem != nil && u.lastTry {
		text.Reason = problem.Message
		s.expr.Encoded = definition.Encode(text)
	}
}

// defaultAsWritten undoes the cast to text that format 1 gave to an untyped default of a polymorphic
// parameter. It takes the cast for the author's if no other parameter could tell the type of a call.
func (u *upgrader) defaultAsWritten(p *catalog.Param, stored syntax.Expr) syntax.Expr {
	cast, ok := stored.(*syntax.Cast)
	if !ok || !isUntypedLiteral(cast.Expr) || cast.Type.Name.Name != types.Text.Name || cast.Type.Array {
		return stored
	}
	others := slices.ContainsFunc(u.draft.(*catalog.Function).Params, func(other catalog.Param) bool {
		return other.Mode.IsInput() && other.Default == nil && isPolymorphic(must(u.StoredType(other.TypeID, types.NoMod)))
	})
	if others && isPolymorphic(must(u.StoredType(p.TypeID, types.NoMod))) {
		return cast.Expr
	}
	return stored
}

func (u *upgrader) upgradeQuery(view *catalog.Table) {
	text, ok := view.Query.Tree.Body.(*syntax.Invalid)
	if !ok {
		return
	}
	problem := u.resolve(view.Uses, func() { u.storeQuery(view, must(syntax.ParseQuery(text.Text))) })
	if problem != nil && u.lastTry {
		text.Reason = problem.Message
		view.Query.Encoded = definition.Encode(view.Query.Tree)
	}
}

// resolve calls store so that names mean what they did when the definition was created, as far as
// format 1 tells. It gave most names their schemas, and listed in uses what they stood for. If that
// fails, it tries all that a session could have reached then. It returns why there is no meaning, or nil.
func (u *upgrader) resolve(uses []catalog.Use, store func()) *sqlerr.Error {
	path, routines := u.Names.SearchPath, u.bind.Routines
	defer func() {
		u.Names.SearchPath = path
		u.bind.Routines = routines
	}()

	u.Names.SearchPath = slices.Concat(u.likelyPath(uses), path, []string{"public"})
	u.bind.Routines = originalOverloads{format1Results{routines}, u, uses}
	err := try(store)
	if problemIn(err) != nil {
		u.Names.SearchPath = append(u.Names.SearchPath, u.allSchemas()...)
		u.bind.Routines = format1Results{routines}
		err = try(store)
	}
	if problem := problemIn(err); problem != nil {
		u.failed++
		return problem
	}
	check(err)
	u.resolved++
	return nil
}

// problemIn returns an error if it is about the definition. Any other, such as a lost leader, must
// end the upgrade, or a valid definition would be marked as broken.
func problemIn(err error) *sqlerr.Error {
	e, ok := errors.AsType[*sqlerr.Error](err)
	if ok && slices.Contains([]string{"0A", "22", "23", "3F", "42", "54"}, string(e.Code[:2])) {
		return e
	}
	return nil
}

func (u *upgrader) likelyPath(uses []catalog.Use) (path []string) {
	if f, ok := u.draft.(*catalog.Function); ok {
		for _, setting := range f.Settings {
			if setting.Name == "search_path" {
				path = slices.Clone(setting.Values)
			}
		}
	}
	for _, use := range uses {
		switch d := must(u.Holder(use.ID)).(type) {
		case nil:
		case *catalog.Extension:
			path = append(path, must(u.SchemaName(d.Home)))
		default:
			path = append(path, must(u.SchemaName(cmp.Or(d.Common().Schema, d.Common().ID))))
		}
	}
	return append(path, must(u.SchemaName(u.draft.Common().Schema)))
}

func (u *upgrader) allSchemas() (names []string) {
	for _, d := range must(u.Everything()) {
		if schema, ok := d.(*catalog.Schema); ok && !schema.Temporary && (schema.ID >= catalog.FirstUserID || schema.ID == catalog.PublicSchema) {
			names = append(names, schema.Name)
		}
	}
	return names
}

// format1Results names the column of a function in FROM as the first release did. Unless the function
// returned a set, that was by its alias or its own name, and never by its one output parameter.
type format1Results struct{ bind.Routines }

func (r format1Results) Overloads(name syntax.Name) ([]*builtin.Function, error) {
	all, err := r.Routines.Overloads(name)
	for _, f := range all {
		if f.Set == nil {
			f.Columns = nil
		}
	}
	return all, err
}

// originalOverloads hides the functions that have been added since a definition was created.
type originalOverloads struct {
	bind.Routines
	u    *upgrader
	uses []catalog.Use
}

func (o originalOverloads) Overloads(name syntax.Name) ([]*builtin.Function, error) {
	all, err := o.Routines.Overloads(name)
	if err != nil || name.ID != 0 {
		return all, err
	}
	only := func(keep func(id catalog.ID) bool) []*builtin.Function {
		return slices.DeleteFunc(slices.Clone(all), func(f *builtin.Function) bool { return !keep(catalog.ID(f.OID)) })
	}
	listed := only(func(id catalog.ID) bool {
		return slices.ContainsFunc(o.uses, func(use catalog.Use) bool { return use.ID == id })
	})
	routine, inRoutine := o.u.draft.(*catalog.Function)
	if len(listed) > 0 || !inRoutine {
		return listed, nil
	}
	// A body lists neither its overloads of built-in functions, nor anything if it replaced another
	// body. It may mean what is older than it is, or what a role that it trusts has made.
	return only(func(id catalog.ID) bool {
		owner := must(o.u.Object(id)).Common().Owner
		return id < routine.ID || owner == routine.Owner || o.u.Access.IsSuperuserRole(owner)
	}), nil
}

// upgradeBody resolves a body that was written in standard SQL. Format 1 stored one as it did a
// quoted body, whose names must go on following the search path, so that has to be inferred.
func (u *upgrader) upgradeBody(f *catalog.Function) {
	written := asStandardBody(f)
	if written == nil {
		return
	}
	resolved := *f
	problem := u.resolve(f.Uses, func() {
		defer u.Access.As(f.Owner)() // who may have written a quoted body that names what they cannot reach
		u.storeBody(&resolved, written)
	})
	switch {
	case problem != nil: // It stays quoted, and does what it did.
	case len(f.Uses) == 0 && u.mayDifferFromQuoted(&resolved):
		u.resolved--
	default:
		if len(resolved.Uses) > 0 { // Otherwise no rename can outdate its text, so it is shown as before.
			resolved.Body = ""
		}
		*f = resolved
	}
}

// asStandardBody returns nil for a body that cannot have been in standard SQL. Such a body was
// stored without space around it or a last semicolon, and with a schema before each user's object.
func asStandardBody(f *catalog.Function) *syntax.StandardBody {
	if f.Language != "sql" || f.Standard != nil || f.Body == "" || strings.Trim(f.Body, " \t\r\n;") != f.Body {
		return nil
	}
	statements, err := f.Statements()
	if err != nil {
		return nil
	}
	body := &syntax.StandardBody{Atomic: true}
	for _, statement := range statements {
		switch statement.(type) {
		case *syntax.Query, *syntax.Insert, *syntax.Update, *syntax.Delete, *syntax.Merge:
		default:
			return nil
		}
		if !isQualified(statement) {
			return nil
		}
		body.Steps = append(body.Steps, statement)
	}
	return body
}

// isQualified reports whether each name without a schema is built in, or that of a common table.
func isQualified(statement syntax.Statement) bool {
	qualified := true
	var common, tables []string
	syntax.Walk(statement, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.CommonTable:
			common = append(common, n.Name)
		case *syntax.Table:
			if n.Schema == "" {
				tables = append(tables, n.Name.Name)
			}
		case *syntax.TypeName:
			qualified = qualified && (n.Schema != "" || types.ByName(n.Name.Name) != nil)
		case *syntax.Call:
			name := n.Name.Name
			qualified = qualified && (n.Name.Schema != "" || builtin.Lookup(name) != nil || types.ByName(name) != nil)
		}
		return true
	})
	return qualified && !slices.ContainsFunc(tables, func(name string) bool { return !slices.Contains(common, name) })
}

// mayDifferFromQuoted reports whether resolving a body would be noticed, were it a quoted one. Its
// tables could no longer be dropped and made anew, a time such as 'now' would stand still, and a
// sequence that several schemas have would no longer follow the search path.
func (u *upgrader) mayDifferFromQuoted(f *catalog.Function) bool {
	for _, use := range f.Uses {
		if t := must(u.TableByID(use.ID)); t != nil && (t.Sequence == nil || u.hasNamesake(t)) {
			return true
		}
	}
	body := must(definition.Decode[*syntax.StandardBody](f.Standard.Encoded))
	dependencies, _ := definition.Dependencies(body)
	return slices.ContainsFunc(dependencies, func(d definition.Dependency) bool {
		t := types.ByOID(types.OID(d.ID))
		return t != nil && t.Category == types.CategoryDateTime
	})
}

func (u *upgrader) hasNamesake(t *catalog.Table) bool {
	return slices.ContainsFunc(u.allSchemas(), func(schema string) bool {
		other := must(u.Names.Find(catalog.Relations, syntax.Name{Schema: schema, Name: t.Name}))
		return other.ID != 0 && other.ID != t.ID
	})
}
