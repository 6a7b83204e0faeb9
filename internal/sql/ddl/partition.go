package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

const (
	maxPartitionLevels = 16
	maxPartitionKeys   = 32 // as in PostgreSQL
)

// partitionBy makes a new table a partitioned one, unless def is nil.
func (a *alteration) partitionBy(def *syntax.Partitioning) {
	switch {
	case def == nil:
		return
	case len(def.Columns) > maxPartitionKeys:
		sqlerr.Refuse(sqlerr.TooManyColumns, "cannot partition using more than %d columns", maxPartitionKeys)
	case def.Strategy == syntax.ByList && len(def.Columns) > 1:
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, `cannot use "list" partition strategy with more than one column`)
	}
	keys := slotsOf(a.t, def.Columns, `column "%s" named in partition key does not exist`)
	for _, slot := range keys {
		c := a.t.Columns[slot]
		if c.Generated != nil {
			sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "cannot use generated column in partition key")
		}
		must(indexam.Btree.ResolveClass(a.Catalog, catalog.IndexKey{Type: c.Type}))
		if def.Strategy == syntax.ByHash && !c.Type.Hashable() {
			check(sqlerr.Unsupported("partitioning by the hash of type %s", c.Type))
		}
	}
	a.t.Partitioning = &catalog.Partitioning{Strategy: def.Strategy, Keys: keys}
}

// checkPartitioned refuses what a partitioned table cannot have, since it has no rows of its own.
func (a *alteration) checkPartitioned() {
	t := a.t
	for _, x := range t.Indexes {
		if a.old.IndexByID(x.ID) == nil {
			checkKeptByEachPartition(t, x)
		}
	}
	for _, k := range t.Constraints() {
		if k.NoInherit && k.Kind == syntax.Check {
			sqlerr.Refuse(sqlerr.InvalidTableDefinition, `cannot add NO INHERIT constraint to partitioned table "%s"`, t.Name)
		}
		if k.NoInherit {
			sqlerr.Refuse(sqlerr.FeatureNotSupported, "not-null constraints on partitioned tables cannot be NO INHERIT")
		}
	}
}

// checkKeptByEachPartition refuses a constraint under which rows of two partitions could conflict.
func checkKeptByEachPartition(t *catalog.Table, x *catalog.Index) {
	if !x.Unique && x.Exclusion == nil {
		return
	}
	for _, slot := range t.Partitioning.Keys {
		i := slices.Index(x.KeySlots(), slot)
		if i < 0 {
			sqlerr.Refuse(sqlerr.FeatureNotSupported, "unique constraint on partitioned table must include all partitioning columns")
		}
		if x.Exclusion != nil && x.Exclusion[i] != "=" {
			sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot match partition key to index on column "%s" using non-equal operator "%s"`,
				t.Columns[slot].Name, x.Exclusion[i])
		}
	}
}

// lockPartitioned locks a table that is to be the parent of a new one.
func lockPartitioned(cmd *command, name syntax.Name) *catalog.Table {
	t := cmd.resolve(lockmgr.AccessExclusive).relation(name, catalog.Ordinary)
	if t.Partitioning == nil {
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, `"%s" is not partitioned`, t.Name)
	}
	return t
}

// lockPartitions locks the partitions of a locked table, and returns them.
func lockPartitions(cmd *command, t *catalog.Table, mode lockmgr.Mode, wait lockmgr.WaitPolicy) []*catalog.Table {
	for _, partition := range must(cmd.PartitionsOf(t)) {
		check(cmd.Lock(cmd.ctx, partition.ID, mode, wait))
	}
	return must(cmd.PartitionsOf(t)) // as they are after the waits
}

// lockDescendants is lockPartitions for all levels. Each table comes before its own partitions.
func lockDescendants(cmd *command, t *catalog.Table, mode lockmgr.Mode, wait lockmgr.WaitPolicy) (all []*catalog.Table) {
	for _, partition := range lockPartitions(cmd, t, mode, wait) {
		all = append(all, partition)
		all = append(all, lockDescendants(cmd, partition, mode, wait)...)
	}
	return all
}

// eachPartition locks the partitions of a locked table, and starts an alteration of each in turn.
func eachPartition(cmd *command, t *catalog.Table, alter func(*alteration)) {
	for _, partition := range lockPartitions(cmd, t, lockmgr.AccessExclusive, lockmgr.Wait) {
		alter(cmd.alter(partition.ID))
	}
}

// invalidate locks a table and saves it unchanged. A writer that was bound to its partitions or its
// bounds as they were finds that out when it gets the lock, and starts again.
func invalidate(cmd *command, id catalog.ID) {
	cmd.save(lock[*catalog.Table](cmd, id, lockmgr.AccessExclusive))
}

// changePartitions is ATTACH PARTITION or DETACH PARTITION.
func changePartitions(cmd *command, target object, c *syntax.Change) {
	if index, ok := target.(indexObject); ok && c.Bound == nil {
		attachIndex(cmd, index, c.Partition)
		return
	}
	parent := must(cmd.TableByID(target.holder()))
	if _, isIndex := target.(indexObject); isIndex || parent.Partitioning == nil {
		_, name := kindOfRelation(cmd, target)
		refuseUnpartitioned(c.Kind, name)
	}
	if c.Concurrently {
		checkConcurrentDetach(cmd, parent)
	}
	r := cmd.resolve(lockmgr.AccessExclusive)
	if c.Kind == syntax.DetachPartition { // which is for the parent's owner to decide
		r = r.permitting(func(d catalog.Descriptor) error {
			if t, ok := d.(*catalog.Table); ok && t.Partition != nil && t.Partition.Parent == parent.ID {
				return nil
			}
			return cmd.Access.CheckOwner(d)
		})
	}
	a := cmd.alter(r.relation(c.Partition, catalog.Ordinary).ID)
	switch {
	case c.Kind == syntax.DetachPartition:
		a.detachFrom(parent)
	case c.Bound == nil:
		refuseAt(c, sqlerr.SyntaxError, "a partition needs FOR VALUES or DEFAULT")
	default:
		a.checkAttachable(parent)
		a.attachTo(parent, c.Bound)
	}
}

// checkConcurrentDetach has PostgreSQL's limits. Beyond them the clause changes nothing, since a
// detach holds up no reader here, and writers only until its commit.
func checkConcurrentDetach(cmd *command, parent *catalog.Table) {
	cmd.refuseInBlock("ALTER TABLE ... DETACH CONCURRENTLY")
	if slices.ContainsFunc(must(cmd.PartitionsOf(parent)), func(t *catalog.Table) bool { return t.Partition.Default }) {
		sqlerr.Refuse(sqlerr.ObjectNotInPrerequisiteState, "cannot detach partitions concurrently when a default partition exists")
	}
}

func refuseUnpartitioned(kind syntax.ChangeKind, relation string) {
	action := "ATTACH"
	if kind == syntax.DetachPartition {
		action = "DETACH"
	}
	sqlerr.Refuse(sqlerr.WrongObjectType, `ALTER action %s PARTITION cannot be performed on relation "%s"`, action, relation)
}

// checkAttachable refuses to attach a table that exists, unless it has all that the parent requires of its rows.
func (a *alteration) checkAttachable(parent *catalog.Table) {
	t := a.t
	if t.Partition != nil {
		sqlerr.Refuse(sqlerr.WrongObjectType, `"%s" is already a partition`, t.Name)
	}
	if slices.Contains(ancestry(a.command, parent), t.ID) {
		sqlerr.Refuse(sqlerr.DuplicateTable, "circular inheritance not allowed")
	}
	for _, slot := range t.LiveSlots() {
		c := t.Columns[slot]
		if c.Identity != catalog.NoIdentity {
			sqlerr.Refuse(sqlerr.ObjectNotInPrerequisiteState, `table "%s" being attached contains an identity column "%s"`, t.Name, c.Name)
		}
		if parent.Slot(c.Name) < 0 {
			sqlerr.Refuse(sqlerr.DatatypeMismatch, `table "%s" contains column "%s" not found in parent "%s"`, t.Name, c.Name, parent.Name)
		}
	}
	checkCanInherit(parent, t)
}

// ancestry returns a table and those above it.
func ancestry(cmd *command, t *catalog.Table) []catalog.ID {
	if t.Partition == nil {
		return []catalog.ID{t.ID}
	}
	return append(ancestry(cmd, must(cmd.TableByID(t.Partition.Parent))), t.ID)
}

func levelsBelow(cmd *command, t *catalog.Table) (levels int) {
	for _, partition := range must(cmd.PartitionsOf(t)) {
		levels = max(levels, 1+levelsBelow(cmd, partition))
	}
	return levels
}

// attachTo makes the table a partition of a locked parent, whose columns it has, and finishes the alteration.
func (a *alteration) attachTo(parent *catalog.Table, def *syntax.PartitionBound) {
	cmd, t := a.command, a.t
	if t.Temporary != parent.Temporary {
		sqlerr.Refuse(sqlerr.WrongObjectType, "a partition must be temporary exactly if its parent is")
	}
	for _, g := range t.Triggers {
		if g.EachRow && (g.OldTable != "" || g.NewTable != "") {
			check(sqlerr.New(sqlerr.FeatureNotSupported, `trigger "%s" prevents table "%s" from becoming a partition`, g.Name, t.Name).
				WithDetail("A partition's row triggers cannot have transition tables."))
		}
	}
	if fk := find(parent.ForeignKeys, func(fk *catalog.ForeignKey) bool { return fk.Parent == t.ID }); fk != nil {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot attach table "%s" as a partition because it is referenced by foreign key "%s"`, t.Name, fk.Name)
	}
	below := lockDescendants(cmd, t, lockmgr.AccessExclusive, lockmgr.Wait)
	if len(ancestry(cmd, parent))+levelsBelow(cmd, t) > maxPartitionLevels {
		sqlerr.Refuse(sqlerr.ProgramLimitExceeded, "partitions can have at most %d levels", maxPartitionLevels)
	}
	invalidate(cmd, parent.ID)
	p := partitionBounds(cmd, parent, t.Name, def)
	cmd.edit() // A function in a bound may have moved the catalog to its own snapshot.
	other := must(cmd.Overlapping(p))
	if other != nil && p.Default {
		refuseAt(def, sqlerr.InvalidObjectDefinition, `partition "%s" conflicts with existing default partition "%s"`, t.Name, other.Name)
	}
	if other != nil {
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, `partition "%s" would overlap partition "%s"`, t.Name, other.Name)
	}
	for _, name := range parent.ColumnNames(parent.Partitioning.Keys) {
		p.Keys = append(p.Keys, t.Slot(name))
	}
	t.Partition = p
	a.work.validate = true
	a.inherit(additions(&catalog.Table{}, parent))

	for _, descendant := range below { // whose rows must lie within the new bounds too
		cmd.rows.of(descendant).validate = true
		invalidate(cmd, descendant.ID)
	}
	if fallback := must(cmd.DefaultPartition(parent.ID)); fallback != nil && !p.Default {
		narrowDefault(cmd, parent, fallback.ID, t)
	}
}

// narrowDefault makes sure that the default partition has no rows that belong in a new one.
func narrowDefault(cmd *command, parent *catalog.Table, id catalog.ID, added *catalog.Table) {
	invalidate(cmd, id)
	for _, descendant := range lockDescendants(cmd, must(cmd.TableByID(id)), lockmgr.AccessExclusive, lockmgr.Wait) {
		invalidate(cmd, descendant.ID)
	}
	cmd.rows.add(func() {
		h := must(cmd.Hierarchy(id))
		for _, leaf := range h.Leaves {
			bounds := catalog.BoundsOf(parent, added, leaf.OwnSlots(h.Root.Table.Partition.Keys))
			check(cmd.tables.EachRow(cmd.ctx, leaf.Table, func(_ []byte, row []types.Value) error {
				if !bounds.Admits(row) {
					return nil
				}
				return sqlerr.New(sqlerr.CheckViolation,
					`updated partition constraint for default partition "%s" would be violated by some row`, h.Root.Table.Name)
			}))
		}
	})
}

// detachFrom makes a partition a table by itself. It keeps what it has inherited, but for triggers and identities.
func (a *alteration) detachFrom(parent *catalog.Table) {
	t := a.t
	if t.Partition == nil || t.Partition.Parent != parent.ID {
		sqlerr.Refuse(sqlerr.UndefinedTable, `relation "%s" is not a partition of relation "%s"`, t.Name, parent.Name)
	}
	refuseInUse(a.command, t, "ALTER TABLE")
	invalidate(a.command, parent.ID)
	t.Partition = nil
	for _, c := range t.Columns {
		c.InheritedFrom = nil
		if c.Identity != catalog.NoIdentity {
			c.Identity = catalog.NoIdentity
			c.Default = nil
		}
	}
	for _, k := range t.Constraints() {
		*k.Inheritance = catalog.Inheritance{NoInherit: k.NoInherit}
	}
	for _, x := range t.Indexes {
		x.Parent = 0
	}
	t.Triggers = slices.DeleteFunc(t.Triggers, func(g *catalog.Trigger) bool { return g.Parent != 0 })
	a.finish()
	passDown(a.command, a.old)
}

// attachIndex is ALTER INDEX ... ATTACH PARTITION. The parent becomes valid with the last of its parts.
func attachIndex(cmd *command, parent indexObject, name syntax.Name) {
	own := cmd.resolve(lockmgr.AccessExclusive).object(syntax.IndexObject, syntax.ObjectName{Name: name}, false).(indexObject)
	t := draft[*catalog.Table](cmd, own.holderID)
	x := t.IndexByID(own.id)
	whole := parent.index(cmd)
	if parent.table(cmd).Partitioning == nil {
		refuseUnpartitioned(syntax.AttachPartition, whole.Name)
	}
	refusal := sqlerr.InvalidObjectDefinition
	other := t.IndexUnder(whole.ID)
	if t.Partition == nil || t.Partition.Parent != parent.holderID || other != x && (other != nil || x.Parent != 0) {
		refusal = sqlerr.ObjectNotInPrerequisiteState
	} else if canBePartOf(t, x, parent.table(cmd), whole) {
		x.Parent = whole.ID
		cmd.save(t)
		validateUpwards(cmd, t, x)
		return
	}
	sqlerr.Refuse(refusal, `cannot attach index "%s" as a partition of index "%s"`, x.Name, whole.Name)
}

// validateUpwards marks the indexes above x as valid, as far as all their parts are.
func validateUpwards(cmd *command, t *catalog.Table, x *catalog.Index) {
	if x.Parent == 0 {
		return
	}
	parent := lock[*catalog.Table](cmd, t.Partition.Parent, lockmgr.AccessExclusive)
	whole := parent.IndexByID(x.Parent)
	for _, partition := range must(cmd.PartitionsOf(parent)) {
		if part := partition.IndexUnder(whole.ID); part == nil || part.Building {
			return
		}
	}
	whole.Building = false
	cmd.save(parent)
	validateUpwards(cmd, parent, whole)
}
