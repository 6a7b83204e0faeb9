package ddl

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
)

func (a *alteration) partitionBy(def *syntax.Partitioning) {
	if def == nil {
		return
	}
	if def.Strategy == "list" && len(def.Columns) > 1 {
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, `cannot use "list" partition strategy with more than one column`)
	}
	keys := slotsOf(a.t, def.Columns, `column "%s" named in partition key does not exist`)
	for _, slot := range keys {
		if a.t.Columns[slot].Generated != nil {
			sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "cannot use generated column in partition key")
		}
		must(indexam.Btree.ResolveClass(a.Catalog, catalog.IndexKey{Type: a.t.Columns[slot].Type}))
		if typ := a.t.Columns[slot].Type; def.Strategy == "hash" && !typ.Hashable() {
			check(sqlerr.Unsupported("partitioning by the hash of type %s", typ))
		}
	}
	a.t.Partitioning = &catalog.Partitioning{Strategy: def.Strategy, Keys: keys}
}

// checkUniqueKeys refuses a unique index that partitions cannot keep each by itself.
func checkUniqueKeys(t *catalog.Table) {
	for _, x := range t.Indexes {
		for _, slot := range t.Partitioning.Keys {
			if x.Unique && !slices.Contains(x.KeySlots(), slot) {
				sqlerr.Refuse(sqlerr.FeatureNotSupported, "unique constraint on partitioned table must include all partitioning columns")
			}
		}
	}
}

// lockPartitioned locks a table that must be partitioned.
func lockPartitioned(cmd *command, name syntax.Name) *catalog.Table {
	t := cmd.resolve(lockmgr.AccessExclusive).relation(name, catalog.Ordinary)
	if t.Partitioning == nil {
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, `"%s" is not partitioned`, t.Name)
	}
	return t
}

// attach makes a locked table a partition.
func attach(cmd *command, parent *catalog.Table, id catalog.ID, def *syntax.PartitionBound) {
	a := cmd.alter(id)
	t := a.t
	switch {
	case t.Partition != nil:
		sqlerr.Refuse(sqlerr.WrongObjectType, `"%s" is already a partition`, t.Name)
	case id == parent.ID || slices.ContainsFunc(t.Descendants(), func(d *catalog.Table) bool { return d.ID == parent.ID }):
		sqlerr.Refuse(sqlerr.DuplicateTable, "circular inheritance not allowed")
	case levelsAbove(cmd, parent)+levelsBelow(t) >= maxPartitionLevels:
		sqlerr.Refuse(sqlerr.ProgramLimitExceeded, "partitions can have at most %d levels", maxPartitionLevels)
	case t.Temporary != parent.Temporary:
		sqlerr.Refuse(sqlerr.WrongObjectType, "a partition must be temporary exactly if its parent is")
	}
	checkSameColumns(parent, t)
	t.Partition = partitionBounds(cmd, parent, t, def)
	for _, m := range parent.Partitions() {
		other := m.Table.Partition
		if t.Partition.Default && other.Default {
			refuseAt(def, sqlerr.InvalidObjectDefinition, `partition "%s" conflicts with existing default partition "%s"`, t.Name, m.Table.Name)
		}
		if overlap(t.Partition, other) {
			sqlerr.Refuse(sqlerr.InvalidObjectDefinition, `partition "%s" would overlap partition "%s"`, t.Name, m.Table.Name)
		}
	}
	a.work.validate = true
	a.inherit(parent)
	a.finish()
	spread(cmd, id, false)
	recheckDescendants(cmd, id)
	parent.Partitioning.Members = append(parent.Partitioning.Members, &catalog.Member{ID: id})
	cmd.save(parent)
	fitDefault(cmd, parent)
}

const maxPartitionLevels = 16

func levelsAbove(cmd *command, t *catalog.Table) int {
	if t.Partition == nil {
		return 0
	}
	return 1 + levelsAbove(cmd, must(cmd.TableByID(t.Partition.Parent)))
}

func levelsBelow(t *catalog.Table) (levels int) {
	for _, m := range t.Partitions() {
		levels = max(levels, 1+levelsBelow(m.Table))
	}
	return levels
}

// overlap reports whether two partitions of one table would take the same row.
func overlap(a, b *catalog.Partition) bool {
	if small := min(a.Modulus, b.Modulus); small > 0 {
		if max(a.Modulus, b.Modulus)%small != 0 {
			sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "every hash partition modulus must be a factor of the next larger modulus")
		}
		return a.Remainder%small == b.Remainder%small
	}
	return !b.Default && slices.ContainsFunc(a.Bounds, func(bound catalog.Bound) bool { return slices.ContainsFunc(b.Bounds, bound.Overlaps) })
}

// recheckDescendants tests the rows below a partition whose bounds have narrowed.
func recheckDescendants(cmd *command, id catalog.ID) {
	for _, t := range must(cmd.TableByID(id)).Descendants() {
		a := alterMember(cmd, t.ID)
		a.work.validate = true
		a.finish()
	}
}

func checkSameColumns(parent, t *catalog.Table) {
	for _, slot := range t.LiveSlots() {
		if name := t.Columns[slot].Name; parent.Slot(name) < 0 {
			sqlerr.Refuse(sqlerr.DatatypeMismatch, `table "%s" contains column "%s" not found in parent "%s"`, t.Name, name, parent.Name)
		}
	}
	for _, slot := range parent.LiveSlots() {
		want := parent.Columns[slot]
		if t.Slot(want.Name) < 0 {
			sqlerr.Refuse(sqlerr.DatatypeMismatch, `child table is missing column "%s"`, want.Name)
		}
		if c := t.Columns[t.Slot(want.Name)]; c.TypeID != want.TypeID || c.Typmod != want.Typmod || (c.Generated == nil) != (want.Generated == nil) {
			sqlerr.Refuse(sqlerr.DatatypeMismatch, `child table "%s" has different type for column "%s"`, t.Name, c.Name)
		}
	}
}

// partitionBounds computes which rows of parent go to t.
func partitionBounds(cmd *command, parent, t *catalog.Table, def *syntax.PartitionBound) *catalog.Partition {
	keys := parent.Partitioning.Keys
	p := &catalog.Partition{Parent: parent.ID, Default: def.Strategy() == "", Text: "DEFAULT"}
	for _, name := range parent.ColumnNames(keys) {
		p.Keys = append(p.Keys, t.Slot(name))
	}
	switch strategy := parent.Partitioning.Strategy; {
	case p.Default && strategy == "hash":
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "a hash-partitioned table may not have a default partition")
	case p.Default:
	case strategy != def.Strategy():
		refuseAt(def, sqlerr.InvalidTableDefinition, "invalid bound specification for a %s partition", strategy)
	case strategy == "hash":
		p.Modulus, p.Remainder = def.Modulus, def.Remainder
		p.Text = fmt.Sprintf("FOR VALUES WITH (modulus %d, remainder %d)", p.Modulus, p.Remainder)
	case strategy == "list":
		var texts []string
		for _, e := range def.In {
			key, text := boundValue(cmd, e, parent.Columns[keys[0]].Type)
			p.Bounds, texts = append(p.Bounds, catalog.Bound{From: key}), append(texts, text)
		}
		p.Text = "FOR VALUES IN (" + strings.Join(texts, ", ") + ")"
	default:
		from, fromText := rangeEnd(cmd, parent, def.From, "FROM")
		to, toText := rangeEnd(cmd, parent, def.To, "TO")
		if bytes.Compare(from, to) >= 0 {
			sqlerr.Refuse(sqlerr.InvalidObjectDefinition, `empty range bound specified for partition "%s"`, t.Name)
		}
		p.Bounds, p.Text = []catalog.Bound{{From: from, To: to}}, fmt.Sprintf("FOR VALUES FROM (%s) TO (%s)", fromText, toText)
	}
	return p
}

func boundValue(cmd *command, e syntax.Expr, t *types.Type) (key []byte, text string) {
	v := must(exec.Evaluate(cmd.ctx, cmd.env.Exec, must(bind.Expression(&cmd.bind, e, nil, t, "partition bound")), nil))
	switch {
	case v.IsNull():
		text = "NULL"
	case t.Is(types.Int4) && v.Int() >= 0:
		text = t.Text(cmd.bind.Values, v)
	default:
		text = syntax.QuoteString(t.Text(cmd.bind.Values, v))
	}
	return types.AppendKey(nil, v, types.Order{}), text
}

// rangeEnd encodes one end of a range. No value's key starts with the bytes
// that stand for MINVALUE and MAXVALUE.
func rangeEnd(cmd *command, parent *catalog.Table, values []syntax.Expr, which string) (key []byte, text string) {
	keys := parent.Partitioning.Keys
	if len(values) != len(keys) {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "%s must specify exactly one value per partitioning column", which)
	}
	texts := make([]string, len(values))
	for i, e := range values {
		var part []byte
		switch word := syntax.FormatExpr(e); word {
		case "minvalue", "maxvalue":
			part, texts[i] = []byte{terse.If[byte](word == "minvalue", types.KeyNullFirst, types.KeyNullLast)}, strings.ToUpper(word)
		default:
			if part, texts[i] = boundValue(cmd, e, parent.Columns[keys[i]].Type); texts[i] == "NULL" {
				sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "cannot specify NULL in range bound")
			}
		}
		key = append(key, part...)
	}
	return key, strings.Join(texts, ", ")
}

// fitDefault tells the default partition, if there is one, what the others take.
func fitDefault(cmd *command, parent *catalog.Table) {
	var others []catalog.Bound
	var id catalog.ID
	for _, m := range parent.Partitions() {
		if p := m.Table.Partition; p.Default {
			id = m.ID
		} else {
			others = append(others, p.Bounds...)
		}
	}
	if id != 0 {
		a := alterMember(cmd, id)
		narrowed := len(others) > len(a.t.Partition.Bounds)
		a.work.validate = a.work.validate || narrowed
		a.t.Partition.Bounds = others
		a.finish()
		if narrowed {
			recheckDescendants(cmd, id)
		}
	}
}

func alterMember(cmd *command, id catalog.ID) *alteration {
	check(cmd.Lock(cmd.ctx, id, lockmgr.AccessExclusive, lockmgr.Wait))
	return cmd.alter(id)
}

// definition returns what tells whether two tables' indexes are alike.
func definition(t *catalog.Table, x *catalog.Index) string {
	def := likeness{Table: t}.index(x)
	text := fmt.Sprint(x.Primary, x.Constraint != 0, x.Deferral, x.Unique, x.NullsNotDistinct, x.Method, x.Exclusion, def.Include)
	for _, k := range def.Keys {
		text += "\n" + syntax.FormatExpr(k.Expr) + syntax.FormatDirection(k.Descending, k.NullsFirst) + " " + k.OperatorClass
	}
	if x.Where != nil {
		text += "\nWHERE " + x.Where.Text
	}
	return text
}

// inherit gives a partition those of its parent's constraints and indexes that
// it lacks, or links to its parent those that it has.
func (a *alteration) inherit(parent *catalog.Table) {
	t, source := a.t, likeness{Table: parent}
	a.pinCopies(parent)
	for _, k := range parent.Constraints() {
		if k.Index == nil && (k.Kind == syntax.NotNull || !hasConstraint(t, k.Name)) {
			def := source.constraint(k)
			if fk := k.ForeignKey; fk != nil {
				referred := must(a.TableByID(fk.Parent))
				def.Parent, def.ParentColumns = a.fullName(&referred.Object), likeness{Table: referred}.idents(fk.ParentColumns)
			}
			a.addConstraint(def)
		}
	}
	for _, x := range parent.Indexes {
		if t.IndexUnder(x.ID) != nil {
			continue
		}
		alike := func(own *catalog.Index) bool {
			return own.Parent == 0 && !own.Building && definition(t, own) == definition(parent, x)
		}
		if t.FindIndex(alike) == nil && x.Constraint != 0 {
			a.addConstraint(source.constraint(constraintOf(parent, x.Name)))
		} else if t.FindIndex(alike) == nil {
			a.addIndex(source.index(x))
		}
		cmp.Or(t.FindIndex(alike), t.Indexes[len(t.Indexes)-1]).Parent = x.ID
	}
	a.inheritTriggers(parent)
}

// inheritTriggers gives a partition a copy of each of its parent's row triggers, and no other copies.
func (a *alteration) inheritTriggers(parent *catalog.Table) {
	t := a.t
	t.Triggers = slices.DeleteFunc(t.Triggers, func(g *catalog.Trigger) bool {
		return g.Parent != 0 && find(parent.Triggers, func(source *catalog.Trigger) bool { return source.ID == g.Parent }) == nil
	})
	ownSlots := func(slots []int) []int {
		return slotsOf(t, likeness{Table: parent}.idents(slots), `column "%s" does not exist`)
	}
	for _, source := range parent.Triggers {
		if source.EachRow && triggerUnder(t, source.ID) == nil {
			checkTriggerName(t, source.Name)
			g := new(*source)
			g.ID, g.Parent, g.Columns, g.Comment = a.newID(), source.ID, ownSlots(source.Columns), ""
			if g.When != nil {
				g.When = &catalog.Expr{Text: g.When.Text, Columns: ownSlots(g.When.Columns), Uses: g.When.Uses}
			}
			t.Triggers = append(t.Triggers, g)
		}
	}
	sortTriggers(t)
}

func triggerUnder(t *catalog.Table, parent catalog.ID) *catalog.Trigger {
	return find(t.Triggers, func(g *catalog.Trigger) bool { return g.Parent == parent })
}

// spread makes a table's partitions inherit what it has been given. With only,
// its new indexes wait for those of the partitions to be attached.
func spread(cmd *command, id catalog.ID, only bool) {
	parent := must(cmd.TableByID(id))
	if parent.Partitioning == nil {
		return
	}
	for _, m := range terse.If(only, nil, parent.Partitions()) {
		a := alterMember(cmd, m.ID)
		a.inherit(parent)
		a.finish()
		spread(cmd, m.ID, false)
	}
	draft := draft[*catalog.Table](cmd, id)
	for _, x := range draft.Indexes {
		x.Building = slices.ContainsFunc(draft.Partitions(), func(m *catalog.Member) bool {
			part := m.Table.IndexUnder(x.ID)
			return part == nil || part.Building
		})
	}
	cmd.save(draft)
}

func attachIndex(cmd *command, parent indexObject, name syntax.Name) {
	own := cmd.resolve(lockmgr.AccessExclusive).object(syntax.IndexObject, syntax.ObjectName{Name: name}, false).(indexObject)
	t := draft[*catalog.Table](cmd, own.holderID)
	x := t.IndexByID(own.id)
	if other := t.IndexUnder(parent.id); t.Partition == nil || t.Partition.Parent != parent.table(cmd).ID || other != nil && other != x ||
		definition(t, x) != definition(parent.table(cmd), parent.index(cmd)) {
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, `cannot attach index "%s" as a partition of index "%s"`, x.Name, parent.index(cmd).Name)
	}
	x.Parent = parent.id
	cmd.save(t)
	for ; t.Partition != nil; t = must(cmd.TableByID(t.Partition.Parent)) {
		check(cmd.Lock(cmd.ctx, t.Partition.Parent, lockmgr.AccessExclusive, lockmgr.Wait))
		spread(cmd, t.Partition.Parent, true)
	}
}

// releasePartition takes a partition from its parent.
func releasePartition(cmd *command, parentID, id catalog.ID) {
	parent := lock[*catalog.Table](cmd, parentID, lockmgr.AccessExclusive)
	parent.Partitioning.Members = slices.DeleteFunc(parent.Partitioning.Members, func(m *catalog.Member) bool { return m.ID == id })
	cmd.save(parent)
	fitDefault(cmd, parent)
}

func changePartitions(cmd *command, target object, c *syntax.Change) {
	if index, ok := target.(indexObject); ok && c.Bound == nil && c.Kind == syntax.AttachPartition {
		attachIndex(cmd, index, c.Partition)
		return
	}
	parent := lockPartitioned(cmd, cmd.fullName(must(cmd.Object(target.holder())).Common()))
	t := cmd.resolve(lockmgr.AccessExclusive).relation(c.Partition, catalog.Ordinary)
	switch {
	case c.Kind == syntax.AttachPartition && c.Bound == nil:
		refuseAt(c, sqlerr.SyntaxError, "a partition needs FOR VALUES or DEFAULT")
	case c.Kind == syntax.AttachPartition:
		attach(cmd, parent, t.ID, c.Bound)
		return
	case t.Partition == nil || t.Partition.Parent != parent.ID:
		sqlerr.Refuse(sqlerr.UndefinedTable, `relation "%s" is not a partition of relation "%s"`, t.Name, parent.Name)
	}
	releasePartition(cmd, parent.ID, t.ID)
	t.Partition = nil
	for _, x := range t.Indexes {
		x.Parent = 0
	}
	t.Triggers = slices.DeleteFunc(t.Triggers, func(g *catalog.Trigger) bool { return g.Parent != 0 })
	cmd.save(t)
	spread(cmd, t.ID, false)
}

// checkPartitioned refuses a change that would make partitions differ from their parent.
func checkPartitioned(cmd *command, t *catalog.Table, c *syntax.Change) {
	reshapes := c.Kind == syntax.DropColumn || c.Kind == syntax.SetColumnType || c.Kind == syntax.SetExpression
	for _, t := range append(t.Descendants(), t) {
		if t.Partitioning != nil && reshapes && slices.Contains(t.Partitioning.Keys, t.Slot(c.Name)) {
			sqlerr.Refuse(sqlerr.InvalidTableDefinition, `cannot %s column "%s" because it is part of the partition key of relation "%s"`,
				terse.If(c.Kind == syntax.DropColumn, "drop", "alter"), c.Name, t.Name)
		}
	}
	if len(t.Partitions()) > 0 && c.Kind == syntax.AddColumn && (c.Column.Identity != nil || serialTypes[c.Column.Type.Name.Name] != nil) {
		check(sqlerr.Unsupported("adding a serial or identity column to a table with partitions"))
	}
	if t.Partition == nil {
		return
	}
	parent := must(cmd.TableByID(t.Partition.Parent))
	k, _ := t.Constraint(c.Name)
	if reshapes || c.Kind == syntax.AddColumn ||
		c.Kind == syntax.DropNotNull && parent.Columns[slotOf(parent, c.Name)].NotNull ||
		c.Kind == syntax.DropConstraint && (hasConstraint(parent, c.Name) || k.Index != nil && k.Index.Parent != 0) {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, `cannot change what partition "%s" inherits`, t.Name)
	}
}

// checkOnly refuses ONLY for a change that the partitions of a table must share.
func checkOnly(t *catalog.Table, c *syntax.Change) {
	var refusal string
	switch {
	case len(t.Partitions()) == 0:
	case c.Kind == syntax.AddColumn:
		refusal = "column must be added to child tables too"
	case c.Kind == syntax.DropColumn:
		refusal = "cannot drop column from only the partitioned table when partitions exist"
	case c.Kind == syntax.SetColumnType:
		refusal = `type of inherited column "` + c.Name + `" must be changed in child tables too`
	case c.Kind == syntax.AddConstraint && c.Constraint.Kind == syntax.Check:
		refusal = "constraint must be added to child tables too"
	}
	if refusal != "" {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "%s", refusal)
	}
}

// passDown makes a change that has been made to a table in its partitions too.
// What is dropped goes with its dependents, and needs none of this.
func passDown(cmd *command, t *catalog.Table, c *syntax.Change, only bool) {
	switch c.Kind {
	case syntax.AddColumn:
		column := *c.Column
		column.Constraints = nil // they are inherited
		c = &syntax.Change{Kind: c.Kind, Column: &column, Optional: c.Optional}
		fallthrough
	case syntax.SetColumnType, syntax.SetExpression, syntax.SetColumnDefault, syntax.DropNotNull, syntax.ValidateConstraint:
		for _, member := range terse.If(only && c.Kind == syntax.SetColumnDefault, nil, t.Descendants()) {
			alterMember(cmd, member.ID).apply(member.ID, c)
		}
	case syntax.SetTrigger:
		for _, member := range terse.If(only, nil, t.Descendants()) {
			if c.Name == "" || triggerOf(t, c.Name).EachRow {
				alterMember(cmd, member.ID).apply(member.ID, c)
			}
		}
	}
	spread(cmd, t.ID, only && c.Kind == syntax.AddConstraint && c.Constraint.Kind >= syntax.PrimaryKey && c.Constraint.Kind <= syntax.Unique)
}
