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
	if !temporary && readsTemporary(q) {
		cmd.notice(sqlerr.SuccessfulCompletion, `view "%s" will be a temporary view`, s.Name.Name)
		temporary = true
	}
	var t *catalog.Table
	home := creationSchema(cmd, s.Name, temporary)
	if s.Replace && must(cmd.Reserve(cmd.ctx, home.ID, catalog.Relations, s.Name.Name)).ID != 0 {
		t = cmd.resolve(lockmgr.AccessExclusive).relation(syntax.Name{Schema: home.Name, Name: s.Name.Name}, catalog.View)
		refuseRecursion(cmd, t, s.Query)
	} else {
		t = newRelation(cmd, catalog.View, s.Name, temporary, false)
	}
	old := t.Columns
	setOutputs(t, q, s.Columns)
	keepColumns(t, old)
	if len(old) > 0 && len(t.Columns) > len(old) {
		refuseStoredRows(cmd, t)
	}
	t.Options = setParameters(viewParameters, nil, s.Options)
	t.Query = defined.Query
	t.Uses = defined.Uses
	cmd.save(t)
	checkCheckOption(cmd, t)
}

// refuseRecursion refuses to replace a view by a query that reads it, itself or through other views.
func refuseRecursion(cmd *command, view *catalog.Table, query *syntax.Query) {
	expanded := must(bind.CheckStatement(&cmd.bind, query, nil))
	if slices.ContainsFunc(expanded.Uses, func(u *bind.Use) bool { return u.Table.ID == view.ID }) {
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, `infinite recursion detected in rules for relation "%s"`, view.Name)
	}
}

func readsTemporary(q *bind.Query) bool {
	return slices.ContainsFunc(q.Uses, func(u *bind.Use) bool { return u.Table.Temporary })
}

func checkCheckOption(cmd *command, view *catalog.Table) {
	if view.CheckOption() != "" && !bind.TakesCheckOption(&cmd.bind, view) {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "WITH CHECK OPTION is supported only on automatically updatable views")
	}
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
			fillFrom(cmd, a.t, bindAtSnapshot(cmd, a.t.Query.Tree, Arguments{}))
		})
	}
}
