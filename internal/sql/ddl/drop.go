package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

func drop(cmd *command, s *syntax.Drop) {
	if s.Concurrently {
		cmd.refuseInBlock(s.Tag() + " CONCURRENTLY")
		checkConcurrentDrop(s)
	}
	if s.Kind == syntax.DatabaseObject {
		cmd.refuseInBlock(s.Tag())
	}
	var targets []object
	for _, name := range s.Objects {
		if target := resolveForDrop(cmd, s, name); target != nil {
			targets = append(targets, target)
		}
	}
	for _, target := range targets {
		checkNotInternal(cmd, target, targets)
	}
	plan := planDrop(cmd, targets)
	plan.reportCascade(s.Cascade)
	plan.execute(s.Force)
}

// checkConcurrentDrop has PostgreSQL's limits. Beyond them the clause changes nothing, since a drop
// holds up no reader here, and writers only until its commit.
func checkConcurrentDrop(s *syntax.Drop) {
	if len(s.Objects) > 1 {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "DROP INDEX CONCURRENTLY does not support dropping multiple objects")
	}
	if s.Cascade {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "DROP INDEX CONCURRENTLY does not support CASCADE")
	}
}

// resolveForDrop locks an object that DROP names. The result is nil if it is missing, and may be.
func resolveForDrop(cmd *command, s *syntax.Drop, name syntax.ObjectName) object {
	if s.Kind.IsRelation() && must(cmd.Names.Find(catalog.Relations, name.Name)).ID == 0 {
		cmd.absent(s.IfExists, noRelationToDrop(cmd, s.Kind, name.Name))
		return nil
	}
	if s.Force { // End the database's sessions first, since one of them may hold the lock that we need.
		db, _ := cmd.FindDatabase(name.Name.Name)
		if db != nil && db.ID != cmd.Database.ID && cmd.Access.Owns(db) && !db.Template {
			check(cmd.env.Vacate(db, true))
		}
	}
	// The owner of a schema may drop all that is in it.
	mayDrop := func(d catalog.Descriptor) error {
		if schema := must(cmd.Object(d.Common().Schema)); schema != nil && cmd.Access.Owns(schema) {
			return nil
		}
		return cmd.Access.CheckOwner(d)
	}
	target := cmd.resolve(lockmgr.AccessExclusive).permitting(mayDrop).object(s.Kind, name, s.IfExists)
	if target != nil && s.Kind == syntax.TableObject {
		expectRelation(cmd, target, s.Kind)
	}
	return target
}

func noRelationToDrop(cmd *command, kind syntax.ObjectKind, name syntax.Name) *sqlerr.Error {
	switch {
	case name.Schema != "" && must(cmd.Names.FindSchema(name.Schema)) == nil:
		return doesNotExist(sqlerr.InvalidSchemaName, "schema", name.Schema)
	case kind == syntax.IndexObject:
		return doesNotExist(sqlerr.UndefinedObject, kind.Noun(), name.Name)
	}
	return doesNotExist(sqlerr.UndefinedTable, kind.Noun(), name.Name)
}

// checkNotInternal refuses to drop an object that another requires, unless that one goes too.
func checkNotInternal(cmd *command, target object, targets []object) {
	for _, need := range target.dependencies(cmd) {
		if need.kind == internal && !slices.Contains(targets, need.on) {
			owner := need.on.describe(cmd)
			check(sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because %s requires it", target.describe(cmd), owner).
				WithHint("You can drop %s instead.", owner))
		}
	}
}

// dropObjects drops locked objects, and what depends on them.
func dropObjects(cmd *command, targets []object, cascade bool) {
	plan := planDrop(cmd, targets)
	plan.reportCascade(cascade)
	plan.execute(false)
}

// dependentStackBytes is the stack that each link takes in a chain of dependents.
const dependentStackBytes = 512

// dropPlan is all that goes when some objects are dropped.
type dropPlan struct {
	cmd     *command
	targets []object
	// found has each object once, with the dependency by which it was first reached.
	found []dependent
	// silent has an entry for each object. It is true if the object goes without CASCADE.
	silent map[object]bool
	// wholes has the descriptors that go with all their parts.
	wholes map[catalog.ID]bool
	// path has the objects whose dependents are being added.
	path map[object]bool
}

// planDrop locks all that depends on the targets, directly or not.
func planDrop(cmd *command, targets []object) *dropPlan {
	plan := &dropPlan{cmd: cmd, targets: targets, silent: map[object]bool{}, wholes: map[catalog.ID]bool{}, path: map[object]bool{}}
	for _, target := range targets {
		plan.add(dependent{target, dependency{kind: automatic}})
	}
	plan.found = slices.DeleteFunc(plan.found, func(d dependent) bool { return plan.goesWithHolder(d.object) })
	return plan
}

func (plan *dropPlan) goesWithHolder(o object) bool { return !o.isWhole() && plan.wholes[o.holder()] }

func (plan *dropPlan) add(d dependent) {
	// An index and its constraint each go silently with the other. If the index is reached first, by
	// a function that it calls, the way back from the constraint must not excuse it from CASCADE.
	if plan.path[d.object] {
		return
	}
	silent, known := plan.silent[d.object]
	plan.silent[d.object] = silent || d.kind != normal
	if known || plan.goesWithHolder(d.object) || !plan.lock(d.object) {
		return
	}
	plan.found = append(plan.found, d)
	if d.object.isWhole() {
		plan.wholes[d.object.holder()] = true
	}
	task := cpu.TaskOf(plan.cmd.ctx)
	task.Descend(dependentStackBytes)
	defer task.Ascend(dependentStackBytes)
	plan.path[d.object] = true
	for _, next := range dependents(plan.cmd, d.object) {
		plan.add(next)
	}
	delete(plan.path, d.object)
}

// lock reports whether the object is still there once its holder is locked.
func (plan *dropPlan) lock(o object) bool {
	if o.holder() == 0 {
		return true
	}
	cmd := plan.cmd
	check(cmd.Lock(cmd.ctx, o.holder(), lockmgr.AccessExclusive, lockmgr.Wait))
	holder := must(cmd.Object(o.holder()))
	return holder != nil && (o.isWhole() || slices.Contains(objectsIn(holder), o))
}

// reportCascade tells of the objects that go only because they depend on others. Without CASCADE
// it refuses to drop them.
func (plan *dropPlan) reportCascade(cascade bool) {
	cmd := plan.cmd
	var lines []string
	for _, d := range plan.found {
		switch {
		case plan.silent[d.object]:
		case cascade:
			lines = append(lines, "drop cascades to "+d.object.describe(cmd))
		default:
			lines = append(lines, d.object.describe(cmd)+" depends on "+d.on.describe(cmd))
		}
	}
	detail := strings.Join(lines, "\n")
	switch {
	case lines == nil:
	case !cascade:
		message := "cannot drop desired object(s) because other objects depend on them"
		if len(plan.targets) == 1 {
			message = "cannot drop " + plan.targets[0].describe(cmd) + " because other objects depend on it"
		}
		check(sqlerr.New(sqlerr.DependentObjectsStillExist, "%s", message).
			WithDetail("%s", detail).WithHint("Use DROP ... CASCADE to drop the dependent objects too."))
	case len(lines) == 1:
		cmd.notice(sqlerr.SuccessfulCompletion, "%s", detail)
	default:
		cmd.bind.Values.Notice(sqlerr.Notice(sqlerr.SuccessfulCompletion, "drop cascades to %d other objects", len(lines)).
			WithDetail("%s", detail))
	}
}

// execute removes the objects. With force, it ends the sessions of a database among them.
//
// No descriptor can be read while it refers to one that is gone. So the parts go first, one holder
// at a time, and the whole descriptors last, all at once.
func (plan *dropPlan) execute(force bool) {
	r := &removal{cmd: plan.cmd, force: force}
	slices.SortStableFunc(plan.found, func(a, b dependent) int { return cmp.Compare(a.object.holder(), b.object.holder()) })
	for i, d := range plan.found {
		plan.cmd.poll(1)
		d.object.drop(r)
		if last := i+1 == len(plan.found); last || plan.found[i+1].object.holder() != d.object.holder() {
			r.saveHolder()
		}
	}
	r.removeDescriptors(plan.wholes)
}

// A removal is what objects drop themselves from.
type removal struct {
	cmd         *command
	force       bool
	descriptors []catalog.ID
	// At most one of these is set, to the draft that is losing parts.
	tableDraft  *alteration
	domainDraft *catalog.Type
}

func (r *removal) alter(table catalog.ID) *alteration {
	if r.tableDraft == nil {
		r.tableDraft = r.cmd.alter(table)
	}
	return r.tableDraft
}

func (r *removal) domain(id catalog.ID) *catalog.Type {
	if r.domainDraft == nil {
		r.domainDraft = draft[*catalog.Type](r.cmd, id)
	}
	return r.domainDraft
}

func (r *removal) saveHolder() {
	if r.tableDraft != nil {
		r.tableDraft.finish()
	}
	if r.domainDraft != nil {
		r.cmd.save(r.domainDraft)
	}
	r.tableDraft = nil
	r.domainDraft = nil
}

func (r *removal) removeDescriptors(going map[catalog.ID]bool) {
	cmd := r.cmd
	var descriptors []catalog.Descriptor
	var relations []*catalog.Table
	for _, id := range r.descriptors {
		d := must(cmd.Object(id))
		descriptors = append(descriptors, d)
		if t, ok := d.(*catalog.Table); ok {
			relations = append(relations, t)
		}
	}
	for _, t := range relations {
		if t.Partition != nil && !going[t.Partition.Parent] {
			invalidate(cmd, t.Partition.Parent)
		}
	}
	check(cmd.Remove(descriptors...))
	for _, t := range relations {
		dropCounter(cmd, t.Sequence)
		if t.Stored() {
			refuseInUse(cmd, t, "DROP TABLE")
			cmd.tables.DropRows(t)
			linkParents(cmd, t.ID, t.ForeignKeys)
		}
	}
}
