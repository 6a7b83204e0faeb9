package ddl

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// maxIndexColumns is PostgreSQL's limit.
const maxIndexColumns = 32

func createIndex(cmd *command, s *syntax.CreateIndex) {
	if s.Concurrently {
		cmd.refuseInBlock("CREATE INDEX CONCURRENTLY")
		createIndexConcurrently(cmd, s)
	} else if a, x := defineIndex(cmd, s); x != nil {
		a.finish()
		spread(cmd, a.t.ID, s.Only)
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
	a := cmd.alter(t.ID)
	return a, a.addIndex(s)
}

func (a *alteration) addIndex(s *syntax.CreateIndex) *catalog.Index {
	const noColumn = `column "%s" does not exist`
	x := &catalog.Index{
		ID: a.newID(), Name: s.Name, Method: s.Method, Unique: s.Unique, NullsNotDistinct: s.NullsNotDistinct,
		Include: slotsOf(a.t, s.Include, noColumn), Options: withOptions(nil, s.Options),
	}
	if x.Name == "" {
		x.Name = freeRelationName(a.command, a.t, keyNames(s), "idx")
	} else if hasIndex(a.t, x.Name) || x.Name == a.t.Name {
		check(catalog.Taken(catalog.Relations, x.Name))
	}
	if len(s.Keys)+len(s.Include) > maxIndexColumns {
		sqlerr.Refuse(sqlerr.TooManyColumns, "cannot use more than %d columns in an index", maxIndexColumns)
	}
	checkMethod(x)
	for _, key := range s.Keys {
		checkCollation(key.Collation)
		k := catalog.IndexKey{Descending: key.Descending, NullsFirst: key.NullsFirst, OperatorClass: key.OperatorClass, Collation: key.Collation}
		a.checkOperatorClass(x, k.OperatorClass)
		if column, ok := key.Expr.(*syntax.ColumnRef); ok && len(column.Names) == 1 {
			k.Column = slotsOf(a.t, []syntax.Ident{{Name: column.Names[0]}}, noColumn)[0]
			k.Type = a.t.Columns[k.Column].Type
			checkKeyType(x, k)
		} else {
			a.setKeyExpr(x, &k, key.Expr)
		}
		x.Keys = append(x.Keys, k)
	}
	if s.Where != nil {
		a.setPredicate(x, s.Where)
	}
	a.t.Indexes = append(a.t.Indexes, x)
	if searchable(x) {
		x.Storage = x.ID
		a.work.indexes = append(a.work.indexes, x.ID)
	} else {
		a.notice(sqlerr.SuccessfulCompletion, `index "%s" is recorded, but queries do not use such %s indexes`, x.Name, x.Method)
	}
	return x
}

func checkMethod(x *catalog.Index) {
	if !slices.Contains([]string{"btree", "hash", "gin", "gist", "spgist", "brin"}, x.Method) {
		sqlerr.Refuse(sqlerr.UndefinedObject, `access method "%s" does not exist`, x.Method)
	}
	if x.Unique && x.Method != "btree" {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `access method "%s" does not support unique indexes`, x.Method)
	}
}

func (a *alteration) checkOperatorClass(x *catalog.Index, class string) {
	known := class == "" || strings.HasSuffix(class, "_ops")
	if method, ok := strings.CutSuffix(class, "_trgm_ops"); ok {
		known = method == x.Method && must(a.Extension("pg_trgm")) != nil
	}
	if !known {
		sqlerr.Refuse(sqlerr.UndefinedObject, `operator class "%s" does not exist for access method "%s"`, class, x.Method)
	}
}

// searchable reports whether an ordered or an inverted index can stand in for x.
func searchable(x *catalog.Index) bool {
	if x.Method == "gist" {
		return !slices.ContainsFunc(x.Keys, func(k catalog.IndexKey) bool {
			return k.OperatorClass != "gist_trgm_ops" && !k.Type.Base().Is(types.TSVector) && !k.Type.Base().Is(types.Hstore)
		})
	}
	return x.Method != "spgist" && x.Method != "brin"
}

func (a *alteration) setPredicate(x *catalog.Index, e syntax.Expr) {
	x.Where, _ = a.storeImmutable(e, a.t, types.Bool, "index predicates",
		"functions in index predicate must be marked IMMUTABLE")
}

func (a *alteration) setKeyExpr(x *catalog.Index, k *catalog.IndexKey, e syntax.Expr) {
	k.Expr, k.Type = a.storeImmutable(e, a.t, nil, "index expressions", "functions in index expression must be marked IMMUTABLE")
	k.Column, k.TypeID = -1, catalog.ID(k.Type.OID)
	checkKeyType(x, *k)
}

func checkKeyType(x *catalog.Index, k catalog.IndexKey) {
	switch t := k.Type; {
	case (x.Method == "gin" || x.Method == "gist") && k.OperatorClass != "" && k.Inverter() == nil:
		sqlerr.Refuse(sqlerr.DatatypeMismatch, `operator class "%s" does not accept data type %s`, k.OperatorClass, t)
	case !t.Ordered():
		check(sqlerr.New(sqlerr.UndefinedObject, `data type %s has no default operator class for access method "%s"`, t, x.Method).
			WithHint("You must specify an operator class for the index or define a default operator class for the data type."))
	}
}

// keyNames returns the words that an index's made-up name has for its columns.
func keyNames(s *syntax.CreateIndex) (names []string) {
	for _, k := range s.Keys {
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

// createIndexConcurrently builds an index in many short transactions. The first
// publishes it for writers to keep up, and the last for readers to use.
func createIndexConcurrently(cmd *command, s *syntax.CreateIndex) {
	var tableID, indexID catalog.ID
	inOwnTransaction(cmd, func() {
		lockGently(cmd, s.Table, lockmgr.ShareRowExclusive)
		if a, x := defineIndex(cmd, s); x != nil {
			x.Building = x.Storage != 0
			a.work.indexes = nil
			if x.Building {
				tableID, indexID = a.t.ID, x.ID
			}
			a.finish()
		}
	})
	if indexID == 0 {
		return
	}
	err := try(func() {
		backfill(cmd, tableID, indexID)
		inOwnTransaction(cmd, func() {
			t, x := lockIndex(cmd, tableID, indexID, editMode)
			x.Building = false
			cmd.save(t)
		})
	})
	if err != nil {
		// If this fails too, the index stays, marked as not valid.
		cmd.ctx = context.WithoutCancel(cmd.ctx)
		_ = try(func() {
			inOwnTransaction(cmd, func() { dropObjects(cmd, []object{indexObject{part{tableID}, indexID}}, false) })
		})
	}
	check(err)
}

var errYielded = errors.New("left the queue for a lock")

// lockGently locks a table without holding others up for long. They would queue
// behind this request, so it leaves the queue again and again, each time later.
func lockGently(cmd *command, name syntax.Name, mode lockmgr.Mode) {
	for patience := 20 * time.Millisecond; ; patience += patience / 8 {
		attempt := cmd.resolve(mode)
		ctx, cancel := context.WithTimeoutCause(cmd.ctx, patience, errYielded)
		attempt.ctx = ctx
		err := try(func() { attempt.lockInSchema(catalog.Relations, name) })
		cancel()
		if err == nil || !errors.Is(context.Cause(ctx), errYielded) {
			check(err)
			return
		}
		select {
		case <-time.After(patience):
		case <-cmd.ctx.Done():
			check(context.Cause(cmd.ctx))
		}
	}
}

func lockIndex(cmd *command, tableID, indexID catalog.ID, mode lockmgr.Mode) (*catalog.Table, *catalog.Index) {
	t := lock[*catalog.Table](cmd, tableID, mode)
	if t == nil || t.IndexByID(indexID) == nil {
		sqlerr.Refuse(sqlerr.UndefinedObject, "the index was dropped while it was being built")
	}
	return t, t.IndexByID(indexID)
}

// backfill indexes the rows in batches, which shrink while they meet rows that
// others have locked.
func backfill(cmd *command, tableID, indexID catalog.ID) {
	const maxBatchRows = 2048
	var start []byte
	var storage catalog.ID
	for count := maxBatchRows; ; {
		var next []byte
		err := try(func() {
			inOwnTransaction(cmd, func() {
				t, x := lockIndex(cmd, tableID, indexID, lockmgr.RowExclusive)
				if storage = cmp.Or(storage, t.Storage); storage == t.Storage { // else a rewrite has built it
					defer cmd.maintainAsOwner(t)()
					next = must(must(cmd.tables.Builder(t)).Backfill(cmd.ctx, x, start, count))
				}
			})
		})
		if errors.Is(err, lockmgr.ErrLockNotAvailable) || errors.Is(err, lockmgr.ErrDeadlock) || errors.Is(err, txn.ErrConflict) {
			count = max(count/4, 1)
			continue
		}
		check(err)
		if next == nil {
			return
		}
		start, count = next, min(2*count, maxBatchRows)
	}
}

// inOwnTransaction runs work in a transaction of its own.
func inOwnTransaction(cmd *command, work func()) {
	outer := cmd.tables.Txn
	inner := outer.Manager().Begin()
	defer func() {
		cmd.rows = rowPhase{}
		inner.Rollback()
		cmd.tables.Reset(outer)
		cmd.edit()
	}()
	check(inner.StartStatement(cmd.ctx))
	cmd.tables.Reset(inner)
	cmd.edit()
	work()
	cmd.rows.run(cmd)
	check(inner.Commit(cmd.ctx))
}
