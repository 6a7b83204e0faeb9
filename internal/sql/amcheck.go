package sql

import (
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/ddl"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// These functions compare an index with the rows of its table. The extension amcheck has
// PostgreSQL's, for two kinds of index. Its further arguments ask for checks that ours always make.
// quorate.index_check takes an index of any kind, and needs no extension.
func init() {
	amcheck := builtin.InExtension("amcheck")
	defineIndexCheck("bt_index_check(index regclass, heapallindexed bool=false, checkunique bool=false)", indexam.Btree, amcheck)
	defineIndexCheck("bt_index_parent_check(index regclass, heapallindexed bool=false, rootdescend bool=false, checkunique bool=false)",
		indexam.Btree, amcheck)
	defineIndexCheck("gin_index_check(index regclass)", indexam.Gin, amcheck)
	defineIndexCheck("quorate.index_check(index regclass)", nil)
}

// quorate.definition_check lists the stored definitions of the database that cannot be bound or shown.
func init() {
	check := func(env builtin.Env, call *builtin.Call, _ []types.Value) (builtin.Rows, error) {
		s, err := checkingSession(env, call)
		if err != nil {
			return nil, err
		}
		broken, err := ddl.CheckDefinitions(&s.bindEnv)
		var rows exec.RowList
		for _, b := range broken {
			rows = append(rows, []types.Value{types.NewText(b.Object), types.NewText(b.Part), types.NewText(b.Err.Error())})
		}
		return &rows, err
	}
	builtin.Define("quorate.definition_check() setof(object text, part text, problem text)", check, builtin.Volatile, builtin.ReadsStore)
}

// quorate.table_check compares the rows of a table with the large values that it stores out of line.
func init() {
	check := func(env builtin.Env, call *builtin.Call, args []types.Value) (types.Value, error) {
		s, err := checkingSession(env, call)
		if err != nil {
			return types.Null, err
		}
		id := catalog.ID(args[0].Int())
		t, err := s.catalog.TableByID(id)
		if err != nil {
			return types.Null, err
		}
		if t == nil || !t.Stored() {
			return types.Null, sqlerr.New(sqlerr.WrongObjectType, "the relation with OID %d is not a table that stores rows", id)
		}
		return types.NewText(""), s.tables.CheckLargeValues(env.Context(), t)
	}
	builtin.Define("quorate.table_check(relation regclass) void", check, builtin.Volatile, builtin.ReadsStore)
}

// checkingSession returns the session that calls a check, which must be a superuser's.
func checkingSession(env builtin.Env, call *builtin.Call) (*Session, error) {
	s := sessionOf(env)
	if err := s.tx.needCatalog(); err != nil {
		return nil, err
	}
	if !s.catalog.Access.IsSuperuser() {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for function %s", call.Func.Name)
	}
	return s, nil
}

// defineIndexCheck declares a check of one kind of index, or of all if kind is nil.
func defineIndexCheck(signature string, kind *indexam.Kind, options ...builtin.Option) {
	check := func(env builtin.Env, call *builtin.Call, args []types.Value) (types.Value, error) {
		s, err := checkingSession(env, call)
		if err != nil {
			return types.Null, err
		}
		t, x, err := indexToCheck(s.catalog, catalog.ID(args[0].Int()), kind)
		if err != nil {
			return types.Null, err
		}
		findMissing := kind != indexam.Btree || args[1].Bool()

		// The functions in an index's expressions are its owner's choice, so they get no more than its rights.
		defer s.settings.keep()()
		defer s.catalog.Access.As(t.Owner)()
		defer func(outer bool) { s.catalog.Access.Restricted = outer }(s.catalog.Access.Restricted)
		s.catalog.Access.Restricted = true
		return types.NewText(""), s.tables.CheckIndex(env.Context(), t, x, findMissing)
	}
	builtin.Define(signature+" void", check, append(options, builtin.Volatile, builtin.ReadsStore)...)
}

// indexToCheck finds a valid index, which must be of the given kind unless that is nil.
func indexToCheck(c *catalog.Catalog, id catalog.ID, kind *indexam.Kind) (*catalog.Table, *catalog.Index, error) {
	holder, err := c.Holder(id)
	if err != nil {
		return nil, nil, err
	}
	t, ok := holder.(*catalog.Table)
	if !ok {
		return nil, nil, sqlerr.New(sqlerr.UndefinedTable, "could not open relation with OID %d", id)
	}
	x := t.IndexByID(id)
	switch {
	case x == nil:
		return nil, nil, sqlerr.New(sqlerr.WrongObjectType, `"%s" is not an index`, t.Name)
	case kind != nil && (indexam.KindOf(x) != kind || t.Partitioning != nil):
		return nil, nil, sqlerr.New(sqlerr.FeatureNotSupported, `expected "%s" index as targets for verification`, kind.Name).
			WithDetail(`Relation "%s" is a %s index.`, x.Name, x.Method)
	case x.Building:
		return nil, nil, sqlerr.New(sqlerr.FeatureNotSupported, `cannot check index "%s"`, x.Name).WithDetail("Index is not valid.")
	}
	return t, x, nil
}
