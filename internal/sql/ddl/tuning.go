package ddl

import (
	"slices"
	"strconv"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A tuning says how PostgreSQL should lay out, compress, sample or replicate rows. None changes a
// result here. Dumps and migrations have them, so each is checked as PostgreSQL checks it, and then ignored.

func checkColumnTuning(t *catalog.Table, change *syntax.Change) {
	c := t.Columns[slotOf(t, change.Name)]
	switch change.Tuning {
	case syntax.SetStatistics:
		if target, err := strconv.Atoi(change.Value); err == nil && target < -1 {
			sqlerr.Refuse(sqlerr.InvalidParameterValue, "statistics target %d is too low", target)
		} else if err != nil && change.Value != "default" {
			refuseAt(change, sqlerr.SyntaxError, "a statistics target is a number or DEFAULT")
		}
	case syntax.SetStorage:
		checkStorage(c.Type, change.Value)
	case syntax.SetCompression:
		checkCompression(c.Type, change.Value)
	case syntax.SetColumnOptions:
		check(columnParameters.Check(change.Options))
	case syntax.ResetColumnOptions:
		resetParameters(nil, change.Options)
	}
}

func hasVariableLength(t *types.Type) bool { return t.Base().Len == -1 }

func checkStorage(t *types.Type, storage string) {
	switch storage {
	case "", "default", "plain":
	case "external", "extended", "main":
		if !hasVariableLength(t) {
			sqlerr.Refuse(sqlerr.FeatureNotSupported, "column data type %s can only have storage PLAIN", t)
		}
	default:
		sqlerr.Refuse(sqlerr.InvalidParameterValue, `invalid storage type "%s"`, storage)
	}
}

func checkCompression(t *types.Type, method string) {
	switch {
	case method == "" || method == "default":
	case !hasVariableLength(t):
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "column data type %s does not support compression", t)
	case method != "pglz" && method != "lz4":
		sqlerr.Refuse(sqlerr.InvalidParameterValue, `invalid compression method "%s"`, method)
	}
}

func checkTableTuning(cmd *command, t *catalog.Table, change *syntax.Change) {
	if t.Partitioning != nil && (change.Tuning == syntax.ClusterOn || change.Tuning == syntax.SetWithoutCluster) {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "cannot mark index clustered in partitioned table")
	}
	if change.Name == "" {
		return
	}
	x := t.FindIndex(func(x *catalog.Index) bool { return x.Name == change.Name })
	switch {
	case x == nil && must(cmd.Named(t.Schema, catalog.Relations, change.Name)).ID == 0:
		sqlerr.Refuse(sqlerr.UndefinedObject, `index "%s" for table "%s" does not exist`, change.Name, t.Name)
	case x == nil:
		sqlerr.Refuse(sqlerr.WrongObjectType, `"%s" is not an index for table "%s"`, change.Name, t.Name)
	case change.Tuning == syntax.ReplicaIdentity:
		checkReplicaIdentity(t, x)
	case !indexam.KindOf(x).CanCluster:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot cluster on index "%s" because access method does not support clustering`, x.Name)
	case x.Where != nil:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot cluster on partial index "%s"`, x.Name)
	}
}

func checkReplicaIdentity(t *catalog.Table, x *catalog.Index) {
	const cannotUse = `cannot use %s index "%s" as replica identity`
	switch {
	case !x.Unique:
		sqlerr.Refuse(sqlerr.WrongObjectType, cannotUse, "non-unique", x.Name)
	case x.Deferrable:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, cannotUse, "non-immediate", x.Name)
	case slices.Contains(x.KeySlots(), -1):
		sqlerr.Refuse(sqlerr.FeatureNotSupported, cannotUse, "expression", x.Name)
	case x.Where != nil:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, cannotUse, "partial", x.Name)
	}
	for _, slot := range x.KeySlots() {
		if c := t.Columns[slot]; !c.NotNull {
			sqlerr.Refuse(sqlerr.WrongObjectType, `index "%s" cannot be used as replica identity because column "%s" is nullable`, x.Name, c.Name)
		}
	}
}

// setLogged records LOGGED or UNLOGGED. All tables are logged here, but a dump must restore into
// PostgreSQL, where a logged table cannot refer to an unlogged one.
func (a *alteration) setLogged(logged bool) {
	t := a.t
	switch {
	case t.Temporary:
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, `cannot change logged status of table "%s" because it is temporary`, t.Name)
	case t.Partitioning != nil:
		sqlerr.Refuse(sqlerr.WrongObjectType, `this ALTER action cannot be performed on partitioned table "%s"`, t.Name)
	}
	t.Unlogged = !logged
	for _, fk := range t.ForeignKeys {
		if parent := must(a.TableByID(fk.Parent)); logged && parent.ID != t.ID && parent.Unlogged {
			sqlerr.Refuse(sqlerr.InvalidTableDefinition,
				`could not change table "%s" to logged because it references unlogged table "%s"`, t.Name, parent.Name)
		}
	}
	for _, id := range t.ReferencedBy {
		if child := must(a.TableByID(id)); !logged && child.ID != t.ID && !child.Unlogged {
			sqlerr.Refuse(sqlerr.InvalidTableDefinition,
				`could not change table "%s" to unlogged because it references logged table "%s"`, t.Name, child.Name)
		}
	}
}
