package ddl

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// maxIndexColumns is PostgreSQL's limit.
const maxIndexColumns = 32

func (r *runner) createIndex(s *syntax.CreateIndex) {
	if s.Concurrently {
		r.refuseInBlock("CREATE INDEX CONCURRENTLY")
		r.createIndexConcurrently(s)
	} else if a, x := r.defineIndex(s); x != nil {
		a.finish()
		r.spread(a.t.ID, s.Only)
	}
}

// defineIndex adds an index to a draft. It returns none if the name is taken.
func (r *runner) defineIndex(s *syntax.CreateIndex) (*alteration, *catalog.Index) {
	t := r.relation(s.Table, txn.ShareRowExclusive, catalog.Ordinary, catalog.MaterializedView)
	r.checkMayCreateIn(must(catalog.Get[*catalog.Schema](r.Catalog, t.Schema)))
	if s.Concurrently && t.Partitioning != nil {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot create index on partitioned table "%s" concurrently`, t.Name)
	}
	if s.Name != "" && !r.reserve(t.Schema, catalog.Relations, s.Name, s.IfNotExists) {
		return nil, nil
	}
	a := r.alter(t.ID)
	return a, a.addIndex(s)
}

func (a *alteration) addIndex(s *syntax.CreateIndex) *catalog.Index {
	const noColumn = `column "%s" does not exist`
	x := &catalog.Index{
		ID: a.newID(), Name: s.Name, Method: s.Method, Unique: s.Unique, NullsNotDistinct: s.NullsNotDistinct,
		Include: slotsOf(a.t, s.Include, noColumn), Options: withOptions(nil, s.Options),
	}
	if x.Name == "" {
		x.Name = a.freeRelationName(a.t, keyNames(s), "idx")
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
		x.Storage, a.build = x.ID, append(a.build, x)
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

func (r *runner) renameIndex(t *catalog.Table, x *catalog.Index, to string) {
	r.reserve(t.Schema, catalog.Relations, to, false)
	x.Name = to
}

// createIndexConcurrently builds an index in many short transactions. The first
// publishes it for writers to keep up, and the last for readers to use.
func (r *runner) createIndexConcurrently(s *syntax.CreateIndex) {
	var tableID, indexID catalog.ID
	r.apart(func() {
		r.lockGently(s.Table, txn.ShareRowExclusive)
		if a, x := r.defineIndex(s); x != nil {
			if x.Building, a.build = x.Storage != 0, nil; x.Building {
				tableID, indexID = a.t.ID, x.ID
			}
			a.finish()
		}
	})
	if indexID == 0 {
		return
	}
	err := try(func() {
		r.backfill(tableID, indexID)
		r.apart(func() {
			t, x := r.lockIndex(tableID, indexID, editMode)
			x.Building = false
			r.save(t)
		})
	})
	if err != nil {
		// If this fails too, the index stays, marked as not valid.
		r.ctx = context.WithoutCancel(r.ctx)
		_ = try(func() { r.apart(func() { r.dropParts([]part{{tableID, indexPart, indexID}}, false) }) })
	}
	check(err)
}

var errYielded = errors.New("left the queue for a lock")

// lockGently locks a table without holding others up for long. They would queue
// behind this request, so it leaves the queue again and again, each time later.
func (r *runner) lockGently(name syntax.Name, mode txn.Mode) {
	for patience := 20 * time.Millisecond; ; patience += patience / 8 {
		attempt := *r
		ctx, cancel := context.WithTimeoutCause(r.ctx, patience, errYielded)
		attempt.ctx = ctx
		err := try(func() { attempt.locateRelation(name, mode, txn.Block) })
		cancel()
		if err == nil || !errors.Is(context.Cause(ctx), errYielded) {
			check(err)
			return
		}
		select {
		case <-time.After(patience):
		case <-r.ctx.Done():
			check(context.Cause(r.ctx))
		}
	}
}

func (r *runner) lockIndex(tableID, indexID catalog.ID, mode txn.Mode) (*catalog.Table, *catalog.Index) {
	t := lock[*catalog.Table](r, tableID, mode)
	if t == nil || t.IndexByID(indexID) == nil {
		sqlerr.Refuse(sqlerr.UndefinedObject, "the index was dropped while it was being built")
	}
	return t, t.IndexByID(indexID)
}

// backfill indexes the rows in batches, which shrink while they meet rows that
// others have locked.
func (r *runner) backfill(tableID, indexID catalog.ID) {
	const maxBatchRows = 2048
	var start []byte
	var storage catalog.ID
	for count := maxBatchRows; ; {
		var next []byte
		err := try(func() {
			r.apart(func() {
				t, x := r.lockIndex(tableID, indexID, txn.RowExclusive)
				if storage = cmp.Or(storage, t.Storage); storage == t.Storage { // else a rewrite has built it
					defer r.maintainAsOwner(t)()
					next = must(must(r.tables.Builder(t)).Backfill(r.ctx, x, start, count))
				}
			})
		})
		if errors.Is(err, txn.ErrLockNotAvailable) || errors.Is(err, txn.ErrDeadlock) || errors.Is(err, txn.ErrConflict) {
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

// apart runs work in a transaction of its own.
func (r *runner) apart(work func()) {
	outer := r.tables.Txn
	inner := outer.Manager().Begin()
	defer func() {
		inner.Rollback()
		r.tables.Reset(outer)
		r.edit()
	}()
	check(inner.StartStatement(r.ctx))
	r.tables.Reset(inner)
	r.edit()
	work()
	check(inner.Commit(r.ctx))
}
