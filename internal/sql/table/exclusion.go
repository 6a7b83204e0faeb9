package table

import (
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// An EXCLUDE constraint has an index on the keys that must not be equal, and
// then on any range that must not overlap. The ranges that it admits are in
// order and apart, so a new one can only meet its neighbours. Whoever looks
// locks the equal keys first.

// excludes reports whether a row with these keys can be in the way of another.
func excludes(x *catalog.Index, values []types.Value) bool {
	last := len(values) - 1
	return x.Exclusion != nil && !slices.ContainsFunc(values, types.Value.IsNull) && (x.Exclusion[last] == "=" || !values[last].Range().Empty())
}

func equalKeys(x *catalog.Index, values []types.Value) []types.Value {
	if last := len(values) - 1; x.Exclusion[last] != "=" {
		return values[:last]
	}
	return values
}

func (w *Writer) exclusionLock(x *catalog.Index, values []types.Value) lockmgr.Lock {
	return w.keyLockOn(w.keep(w.prefix(&index{Index: x, values: equalKeys(x, values)})))
}

// conflictingKeys returns the keys of a row that is in the way of one with the given keys,
// or nil. stored tells that the latter has its entry already.
func (w *Writer) conflictingKeys(ctx context.Context, x *index, values []types.Value, stored bool) ([]types.Value, error) {
	values = slices.Clone(values) // they may be those that x has loaded
	equal := equalKeys(x.Index, values)
	last := len(values) - 1
	scanner := w.session.newScanner(w.table, x.Index, x.reads)
	row := w.newRow()
	defer scanner.Close()
	next := func() (bool, error) {
		if more, err := scanner.Next(row); !more || err != nil {
			return false, err
		}
		return x.load(ctx, row)
	}
	from := catalog.Endpoint{Value: values[last], Set: len(equal) == last, Inclusive: true}
	scanner.Open(ctx, w.session.Txn.Latest(), &indexam.Search{Equal: equal, Range: catalog.Interval{Low: from}})
	found, err := next()
	if stored {
		if !found || !types.Equal(x.values[last], values[last]) {
			return nil, err // the row has changed again since
		}
		found, err = next()
	}
	if from.Set && err == nil && (!found || !x.values[last].Range().Overlaps(values[last].Range())) {
		from.Inclusive = false
		scanner.Open(ctx, w.session.Txn.Latest(), &indexam.Search{Equal: equal, Range: catalog.Interval{High: from}, Reverse: true})
		found, err = next()
		found = found && x.values[last].Range().Overlaps(values[last].Range())
	}
	if !found {
		return nil, err
	}
	return slices.Clone(x.values), err
}

func (w *Writer) compiledIndex(id catalog.ID) *index {
	return w.secondary[slices.IndexFunc(w.secondary, func(x *index) bool { return x.ID == id })]
}

func (w *Writer) checkExclusion(ctx context.Context, x *catalog.Index, keys [][]types.Value) error {
	for chunk := range slices.Chunk(keys, maxBatchLocks) {
		locks := make([]lockmgr.Lock, len(chunk))
		for i, values := range chunk {
			locks[i] = w.exclusionLock(x, values)
		}
		if err := w.session.Lock(ctx, lockmgr.Wait, locks...); err != nil {
			return err
		}
		for _, values := range chunk {
			if other, err := w.conflictingKeys(ctx, w.compiledIndex(x.ID), values, true); other != nil || err != nil {
				refusal := w.violation(sqlerr.ExclusionViolation, x.Name, `conflicting key value violates exclusion constraint "%s"`, x.Name)
				return cmp.Or(err, w.withKey(refusal, x.Keys, values, "conflicts with an existing key"))
			}
		}
	}
	return nil
}

// excluded reports whether one of the arbiters that are EXCLUDE constraints refuses a row. Nil stands for all.
func (w *Writer) excluded(ctx context.Context, row []types.Value, arbiters []*catalog.Index) (bool, error) {
	for _, x := range w.secondary {
		if x.Exclusion == nil || arbiters != nil && !slices.ContainsFunc(arbiters, func(a *catalog.Index) bool { return a.ID == x.ID }) {
			continue
		}
		if in, err := x.load(ctx, row); err != nil {
			return false, err
		} else if !in || !excludes(x.Index, x.values) {
			continue
		}
		if x.Deferrable {
			return false, deferrableArbiter()
		}
		if err := w.session.Lock(ctx, lockmgr.Wait, w.exclusionLock(x.Index, x.values)); err != nil {
			return false, err
		}
		if other, err := w.conflictingKeys(ctx, x, x.values, false); other != nil || err != nil {
			return true, err
		}
	}
	return false, nil
}

// checkExcluded refuses to build an index in which the row that x has loaded has a conflicting row.
func (b Builder) checkExcluded(ctx context.Context, x *index) error {
	if !excludes(x.Index, x.values) {
		return nil
	}
	other, err := b.w.conflictingKeys(ctx, x, x.values, false)
	if other == nil {
		return err
	}
	return b.w.violation(sqlerr.ExclusionViolation, x.Name, `could not create exclusion constraint "%s"`, x.Name).
		WithDetail("Key %s conflicts with another.", b.w.describeKey(x.Keys, other))
}
