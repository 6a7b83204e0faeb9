package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

func createView(cmd *command, s *syntax.CreateView) {
	defined := new(catalog.Table)
	q := cmd.storeQuery(defined, s.Query)
	temporary := s.Temporary
	if !temporary && slices.ContainsFunc(q.Uses, func(u *bind.Use) bool { return u.Table.Temporary }) {
		cmd.notice(sqlerr.SuccessfulCompletion, `view "%s" will be a temporary view`, s.Name.Name)
		temporary = true
	}
	var t *catalog.Table
	home := creationSchema(cmd, s.Name, temporary)
	if s.Replace && must(cmd.Reserve(cmd.ctx, home.ID, catalog.Relations, s.Name.Name)).ID != 0 {
		t = cmd.resolve(lockmgr.AccessExclusive).relation(syntax.Name{Schema: home.Name, Name: s.Name.Name}, catalog.View)
	} else {
		t = newRelation(cmd, catalog.View, s.Name, temporary, false)
	}
	if slices.ContainsFunc(q.Uses, func(u *bind.Use) bool { return u.Table.ID == t.ID }) {
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, `infinite recursion detected in rules for relation "%s"`, t.Name)
	}
	old, verifyViews := t.Columns, watchViews(cmd, t)
	setOutputs(t, q, s.Columns)
	keepColumns(t, old)
	t.Options = setParameters(viewParameters, nil, s.Options)
	t.Query = defined.Query
	t.Uses = defined.Uses
	cmd.save(t)
	verifyViews()
}

// watchViews returns a function to call once t has gained or lost columns. It
// refuses the change if a name in a view would no longer mean the same column,
// as under a join's column aliases, which go by position.
func watchViews(cmd *command, t *catalog.Table) (verify func()) {
	users := must(cmd.Dependents(t.ID))
	for _, m := range lockDescendants(cmd, t, lockmgr.AccessExclusive, lockmgr.Wait) {
		users = slices.Concat(users, must(cmd.Dependents(m.ID)))
	}
	var views []*catalog.Table
	var before [][]bind.Origin
	for _, user := range users {
		if view, ok := user.(*catalog.Table); ok && view.Query != nil {
			// One that reads an unpopulated materialized view cannot be bound.
			if origins, err := columnsNamed(cmd, view); err == nil {
				views, before = append(views, view), append(before, origins)
			}
		}
	}
	return func() {
		for i, was := range views {
			view := must(cmd.TableByID(was.ID))
			if view == nil {
				continue
			}
			if after, err := columnsNamed(cmd, view); err != nil || !slices.Equal(after, before[i]) {
				check(sqlerr.New(sqlerr.FeatureNotSupported, `changing the columns of "%s" would change the meaning of %s`,
					t.Name, objectOf(view).describe(cmd)).WithHint("Drop the view, make the change, and create the view again."))
			}
		}
	}
}

// columnsNamed returns what the names in a view's query stand for, in order.
func columnsNamed(cmd *command, view *catalog.Table) (origins []bind.Origin, err error) {
	defer cmd.Pin(view.QueryPin())()
	env := cmd.recordingEnv()
	_, err = bind.Statement(env, view.Query.Tree, nil)
	syntax.Walk(view.Query.Tree, func(n syntax.Node) bool {
		if ref, ok := n.(*syntax.ColumnRef); ok && !ref.Star {
			origins = append(origins, env.Resolution.Columns[ref]...)
		}
		return true
	})
	return origins, err
}

// keepColumns checks that a replaced view only adds columns.
func keepColumns(t *catalog.Table, old []*catalog.Column) {
	if len(t.Columns) < len(old) {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, was := range old {
		switch c := t.Columns[i]; {
		case c.Name != was.Name:
			check(sqlerr.New(sqlerr.InvalidTableDefinition, `cannot change name of view column "%s" to "%s"`, was.Name, c.Name).
				WithHint("Use ALTER VIEW ... RENAME COLUMN ... to change name of view column instead."))
		case c.TypeID != was.TypeID || c.Typmod != was.Typmod:
			sqlerr.Refuse(sqlerr.InvalidTableDefinition, `cannot change data type of view column "%s" from %s to %s`,
				c.Name, was.Type.Format(), c.Type.Format())
		}
		t.Columns[i] = was
	}
}

func refreshView(cmd *command, s *syntax.Refresh) {
	a := cmd.alter(cmd.resolve(lockmgr.AccessExclusive).withPrivilege("MAINTAIN").relation(s.Name, catalog.MaterializedView).ID)
	if s.Concurrently && a.t.Unpopulated {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "CONCURRENTLY cannot be used when the materialized view is not populated")
	}
	if s.Concurrently && s.NoData {
		sqlerr.Refuse(sqlerr.SyntaxError, "CONCURRENTLY and WITH NO DATA options cannot be used together")
	}
	if s.Concurrently && !slices.ContainsFunc(a.t.Indexes, func(x *catalog.Index) bool { return x.Unique && x.Readable() && x.Exprs() == nil }) {
		check(sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `cannot refresh materialized view "%s" concurrently`, cmd.fullName(&a.t.Object)).
			WithHint("Create a unique index with no WHERE clause on one or more columns of the materialized view."))
	}
	a.t.Unpopulated = s.NoData
	a.discardRows("REFRESH MATERIALIZED VIEW")
	if !s.NoData {
		cmd.rows.add(func() {
			defer cmd.maintainAsOwner(a.t)()
			fillFrom(cmd, a.t, bindStoredQuery(cmd, a.t))
		})
	}
}

func bindStoredQuery(cmd *command, view *catalog.Table) *bind.Query {
	defer cmd.Pin(view.QueryPin())()
	return bindAtSnapshot(cmd, view.Query.Tree, Lent{})
}
