package ddl

import (
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// maxIndexColumns is PostgreSQL's limit.
const maxIndexColumns = 32

func createIndex(cmd *command, s *syntax.CreateIndex) {
	if s.Concurrently {
		cmd.refuseInBlock("CREATE INDEX CONCURRENTLY")
		createIndexConcurrently(cmd, s)
	} else if a, x := defineIndex(cmd, s); x != nil {
		a.finish()
		if s.Only {
			withhold(cmd, a.old)
		} else {
			passDown(cmd, a.old)
		}
	}
}

// defineIndex adds an index to a draft. It returns none if the name is taken.
func defineIndex(cmd *command, s *syntax.CreateIndex) (*alteration, *catalog.Index) {
	t := cmd.resolve(lockmgr.ShareRowExclusive).relation(s.Table, catalog.Ordinary, catalog.MaterializedView)
	cmd.checkMayCreateIn(must(catalog.Get[*catalog.Schema](cmd.Catalog, t.Schema)))
	if s.Concurrently && t.Partitioning != nil {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot create index on partitioned table "%s" concurrently`, t.Name)
	}
	if s.Name != "" && !cmd.reserve(t.Schema, catalog.Relations, s.Name, s.IfNotExists) {
		return nil, nil
	}
	refuseInUse(cmd, t, "CREATE INDEX")
	a := cmd.alter(t.ID)
	return a, a.addIndex(s)
}

// addIndex adds an index. One for an EXCLUDE constraint has an operator for each key.
func (a *alteration) addIndex(s *syntax.CreateIndex, exclusion ...string) *catalog.Index {
	const noColumn = `column "%s" does not exist`
	kind := must(indexam.FindKind(s.Method))
	if len(s.Keys)+len(s.Include) > maxIndexColumns {
		sqlerr.Refuse(sqlerr.TooManyColumns, "cannot use more than %d columns in an index", maxIndexColumns)
	}
	x := &catalog.Index{
		ID: a.newID(), Name: s.Name, Method: s.Method, Unique: s.Unique, NullsNotDistinct: s.NullsNotDistinct,
		Include: slotsOf(a.t, s.Include, noColumn), Options: setParameters(kind.Parameters, nil, s.Options), Exclusion: exclusion,
		ColumnNames: keyNames(a.command, s), Digested: kind.Digests,
	}
	if x.Name == "" {
		x.Name = freeRelationName(a.command, a.t, x.ColumnNames, "idx")
	} else if hasIndex(a.t, x.Name) || x.Name == a.t.Name {
		check(catalog.Taken(catalog.Relations, x.Name))
	}
	for _, key := range s.Keys {
		k := catalog.IndexKey{Descending: key.Descending, NullsFirst: key.NullsFirst, OperatorClass: key.OperatorClass, Collation: key.Collation}
		if column, ok := key.Expr.(*syntax.ColumnRef); ok && len(column.Names) == 1 {
			k.Column = slotsOf(a.t, []syntax.Ident{{Name: column.Names[0]}}, noColumn)[0]
			k.Type = a.t.Columns[k.Column].Type
		} else if isUntypedLiteral(key.Expr) {
			sqlerr.Refuse(sqlerr.UndefinedObject, `data type unknown has no default operator class for access method "%s"`, s.Method)
		} else {
			a.setKeyExpr(&k, key.Expr)
			if k.Type.Category == types.CategoryPseudo {
				sqlerr.Refuse(sqlerr.InvalidTableDefinition, `column "%s" has pseudo-type %s`, x.ColumnNames[len(x.Keys)], k.Type)
			}
		}
		if key.Collation != "" {
			checkCollatable(k.Type, key.Collation)
		}
		k.ClassOptions = a.classOptions(kind, k, key)
		x.Keys = append(x.Keys, k)
	}
	if s.Where != nil {
		a.setPredicate(x, s.Where)
	}
	check(kind.CheckDefinition(x))
	refuseVirtual(a.t, x.Slots(), "indexes")
	a.t.Indexes = append(a.t.Indexes, x)
	a.resolveClasses(x)
	return x
}

// resolveClasses checks the operator class of each key of a new or retyped index. Those decide
// whether the index has entries.
func (a *alteration) resolveClasses(x *catalog.Index) {
	kind := indexam.KindOf(x)
	for i, k := range x.Keys {
		x.Keys[i].OperatorClass = must(kind.ResolveClass(a.Catalog, k))
	}
	x.Uses = extensionsOfClasses(a.command, x)
	switch {
	case kind.Keeps(x):
		if x.Storage == 0 {
			x.Storage = a.newID()
			a.work.indexes = append(a.work.indexes, x.ID)
		}
	case x.Unique || x.Exclusion != nil:
		check(sqlerr.Unsupported(`a constraint on keys that cannot be sorted, as those of index "%s"`, x.Name))
	default:
		a.tables.DropEntries(a.t, x)
		x.Storage = 0
		a.notice(sqlerr.SuccessfulCompletion, `index "%s" is recorded, but queries do not use such %s indexes`, x.Name, x.Method)
	}
}

// extensionsOfClasses lists the extensions that an index's operator classes come with. An index of
// format 1 may have a class whose extension was never created.
func extensionsOfClasses(cmd *command, x *catalog.Index) (uses []catalog.Use) {
	for _, k := range x.Keys {
		class := indexam.KindOf(x).ClassOf(k)
		if class == nil || class.Extension == "" {
			continue
		}
		if extension := must(cmd.Extension(class.Extension)); extension != nil {
			uses = append(uses, catalog.Use{ID: extension.ID})
		}
	}
	return uses
}

func (a *alteration) setPredicate(x *catalog.Index, e syntax.Expr) {
	x.Where, _ = a.storeImmutable(e, a.t, types.Bool, "index predicates",
		"functions in index predicate must be marked IMMUTABLE")
}

func (a *alteration) setKeyExpr(k *catalog.IndexKey, e syntax.Expr) {
	k.Expr, k.Type = a.storeImmutable(e, a.t, nil, "index expressions", "functions in index expression must be marked IMMUTABLE")
	k.Column = -1
	k.TypeID = catalog.ID(k.Type.OID)
}

// keyNames returns the names of an index's columns, which a made-up name for it has too.
func keyNames(cmd *command, s *syntax.CreateIndex) (names []string) {
	if s.ColumnNames != nil {
		return s.ColumnNames
	}
	for _, k := range s.Keys {
		if copied, ok := k.Expr.(*copiedExpr); ok {
			k.Expr = cmd.deparse(copied.Expr, copied.from)
		}
		names = append(names, catalog.KeyName(k.Expr, names))
	}
	for _, c := range s.Include {
		names = append(names, catalog.KeyName(columnRef(c.Name), names))
	}
	return names
}

func renameIndex(cmd *command, t *catalog.Table, x *catalog.Index, to string) {
	cmd.reserve(t.Schema, catalog.Relations, to, false)
	x.Name = to
}
