package indexam

import (
	"math"
	"slices"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Kind is what CREATE INDEX names after USING: one of PostgreSQL's access methods, as pg_am lists
// them. It accepts the definitions that PostgreSQL does, whichever [Method] then keeps the index.
type Kind struct {
	Name string
	OID  catalog.ID
	// These are the properties that pg_indexam_has_property reports.
	CanOrder, CanUnique, CanMultiColumn, CanExclude, CanInclude bool
	// CanCluster is set if CLUSTER ON takes it.
	CanCluster bool
	// Digests is set if a new index of this kind is [catalog.Index.Digested].
	Digests bool

	Parameters catalog.Parameters
	Classes    []*Class

	inverted bool
	// keeps reports whether Quorate can keep a key of this kind of index. Nil stands for never.
	keeps func(catalog.IndexKey) bool
}

var fillFactor = catalog.IntParameter(10, 100)

// The kinds that other packages name.
var (
	Btree = &Kind{
		Name: "btree", OID: 403, CanOrder: true, CanUnique: true, CanMultiColumn: true, CanExclude: true, CanInclude: true,
		Parameters: catalog.Parameters{
			"fillfactor": fillFactor, "deduplicate_items": catalog.BoolParameter,
			"vacuum_cleanup_index_scale_factor": catalog.RealParameter(0, 1e10),
		},
		Classes: btreeClasses, CanCluster: true, keeps: canSort,
	}
	Hash = &Kind{
		Name: "hash", OID: 405, CanExclude: true,
		Parameters: catalog.Parameters{"fillfactor": fillFactor},
		Classes:    hashClasses, Digests: true, keeps: canSort,
	}
	Gin = &Kind{
		Name: "gin", OID: 2742, CanMultiColumn: true,
		Parameters: catalog.Parameters{"fastupdate": catalog.BoolParameter, "gin_pending_list_limit": catalog.IntParameter(64, math.MaxInt32)},
		Classes:    ginClasses, inverted: true, keeps: canInvert,
	}
)

// Kinds lists all kinds of index.
var Kinds = []*Kind{
	Btree, Hash, Gin,
	{
		Name: "gist", OID: 783, CanMultiColumn: true, CanExclude: true, CanInclude: true,
		Parameters: catalog.Parameters{"fillfactor": fillFactor, "buffering": catalog.EnumParameter("on", "off", "auto")},
		Classes:    gistClasses, CanCluster: true, inverted: true, keeps: hasTerms,
	},
	{
		Name: "brin", OID: 3580, CanMultiColumn: true,
		Parameters: catalog.Parameters{"pages_per_range": catalog.IntParameter(1, 131072), "autosummarize": catalog.BoolParameter},
		Classes:    brinClasses,
	},
	{
		Name: "spgist", OID: 4000, CanExclude: true, CanInclude: true,
		Parameters: catalog.Parameters{"fillfactor": fillFactor},
		Classes:    spgistClasses,
	},
}

func canSort(k catalog.IndexKey) bool { return k.Type.Ordered() }

func canInvert(k catalog.IndexKey) bool { return inverterOf(k) != nil }

// hasTerms picks the keys of a gist index that a gin index would serve as well.
func hasTerms(k catalog.IndexKey) bool {
	return k.OperatorClass == "gist_trgm_ops" || k.Type.Base().Is(types.TSVector) || k.Type.Base().Is(types.Hstore)
}

// FindKind returns the kind of a name.
func FindKind(name string) (*Kind, error) {
	for _, k := range Kinds {
		if k.Name == name {
			return k, nil
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, `access method "%s" does not exist`, name)
}

// KindOf returns the kind of an index that exists.
func KindOf(x *catalog.Index) *Kind {
	k, err := FindKind(x.Method)
	if err != nil {
		assert.Failf("index %q: %v", x.Name, err)
	}
	return k
}

// CheckDefinition refuses an index that asks for what its kind cannot do.
func (k *Kind) CheckDefinition(x *catalog.Index) error {
	var feature string
	switch {
	case x.Unique && !k.CanUnique:
		feature = "unique indexes"
	case len(x.Include) > 0 && !k.CanInclude:
		feature = "included columns"
	case len(x.Keys) > 1 && !k.CanMultiColumn:
		feature = "multicolumn indexes"
	case x.Exclusion != nil && !k.CanExclude:
		feature = "exclusion constraints"
	case !k.CanOrder && slices.ContainsFunc(x.Keys, func(key catalog.IndexKey) bool { return key.Descending }):
		feature = "ASC/DESC options"
	case !k.CanOrder && slices.ContainsFunc(x.Keys, func(key catalog.IndexKey) bool { return key.NullsFirst }):
		feature = "NULLS FIRST/LAST options"
	default:
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, `access method "%s" does not support %s`, k.Name, feature)
}

// Keeps reports whether Quorate stores entries for an index of this kind. Otherwise it only records it.
func (k *Kind) Keeps(x *catalog.Index) bool {
	keeps := k.keeps
	if x.Exclusion != nil { // which is always an ordered index
		keeps = canSort
	}
	return keeps != nil && !slices.ContainsFunc(x.Keys, func(key catalog.IndexKey) bool { return !keeps(key) })
}
