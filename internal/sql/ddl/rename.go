package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/terse"
	"github.com/quoratedb/quorate/internal/txn"
)

func sameName(a, b syntax.Name) bool { return a.Schema == b.Schema && a.Name == b.Name }

func (r *runner) rename(s *syntax.Rename) {
	l := r.locate(s.Kind, s.Object, txn.AccessExclusive, s.IfExists)
	t := l.table()
	switch domain, _ := l.holder.(*catalog.Type); {
	case l.holder == nil:
		return
	case s.MemberKind == syntax.ConstraintObject && domain != nil && domainCheck(domain, s.Object.Member) != nil:
		domainCheck(domain, s.Object.Member).Name = s.To
	case s.MemberKind != "" && t == nil:
		sqlerr.Refuse(sqlerr.UndefinedObject, `%s "%s" does not exist`, strings.ToLower(string(s.MemberKind)), s.Object.Member)
	case s.Only && len(t.Partitions()) > 0 && s.MemberKind == syntax.ColumnObject:
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, `inherited column "%s" must be renamed in child tables too`, s.Object.Member)
	case s.MemberKind == syntax.ColumnObject:
		if t.Partition != nil {
			sqlerr.Refuse(sqlerr.InvalidTableDefinition, `cannot rename inherited column "%s"`, s.Object.Member)
		}
		r.inFamily(t, func(t *catalog.Table) { r.renameColumn(t, s.Object.Member, s.To) })
	case s.MemberKind == syntax.ConstraintObject:
		constraintOf(t, s.Object.Member)
		if t.Partition != nil && hasConstraint(must(r.TableByID(t.Partition.Parent)), s.Object.Member) {
			sqlerr.Refuse(sqlerr.InvalidTableDefinition, `cannot rename inherited constraint "%s"`, s.Object.Member)
		}
		r.inFamily(t, func(t *catalog.Table) {
			if k, ok := t.Constraint(s.Object.Member); ok {
				r.renameConstraint(t, k, constraintName(t, s.To, nil, ""))
			}
		})
	case s.MemberKind == syntax.TriggerObject:
		g := triggerOf(t, s.Object.Member)
		if g.Parent != 0 {
			sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot rename trigger "%s" on table "%s"`, g.Name, t.Name)
		}
		r.inFamily(t, func(member *catalog.Table) {
			if member == t || g.EachRow {
				checkTriggerName(member, s.To)
				triggerOf(member, s.Object.Member).Name = s.To
				sortTriggers(member)
			}
		})
	case l.index() != nil:
		r.renameIndex(t, l.index(), s.To)
	default:
		r.renameObject(l.holder, s.To)
		return
	}
	r.save(l.holder)
}

// inFamily changes a draft, and makes and saves the same change in its partitions.
func (r *runner) inFamily(t *catalog.Table, change func(*catalog.Table)) {
	change(t)
	for _, m := range t.Descendants() {
		member := lock[*catalog.Table](r, m.ID, txn.AccessExclusive)
		change(member)
		r.save(member)
	}
}

func (r *runner) renameObject(d catalog.Descriptor, to string) {
	switch d := d.(type) {
	case *catalog.Database:
		if d.ID == r.Database.ID {
			sqlerr.Refuse(sqlerr.FeatureNotSupported, "current database cannot be renamed")
		}
		r.checkNewDatabase(r.User)
		check(r.env.Vacate(d, false))
		d.Name = to
		r.save(d)
	case *catalog.Schema:
		check(r.CheckDatabase("CREATE"))
		r.renameSchema(d, to)
	default:
		r.checkMayCreateIn(must(catalog.Get[*catalog.Schema](r.Catalog, d.Common().Schema)))
		if t, ok := d.(*catalog.Table); ok {
			r.reserve(t.Schema, catalog.Relations, to, false)
		}
		r.move(d, d.Common().Schema, to)
	}
}

// move gives an object in a schema another full name, also in the stored
// expressions and queries that mention it.
func (r *runner) move(d catalog.Descriptor, schema catalog.ID, name string) {
	o := d.Common()
	r.refuseIfInBody(o.ID)
	from := r.fullName(o)
	o.Schema, o.Name = schema, name
	o.Recent = true
	to := r.fullName(o)
	f, function := d.(*catalog.Function)
	if function {
		before := must(catalog.Get[*catalog.Function](r.Catalog, f.ID))
		r.refuseIfOverloadedInUse(before, from)
		r.refuseIfOverloadedInUse(before, to)
	}
	edit := func(tree syntax.Node, pin *catalog.Pin) {
		if function && !slices.Contains(pin.Uses, o.ID) {
			return // It calls another overload.
		}
		catalog.EditNames(tree, func(space catalog.Space, n *syntax.Name) {
			if sameName(*n, from) && function == (space == catalog.Functions) {
				*n = to
			}
		})
	}
	editTrees(d, edit)
	r.save(d)
	r.editEach(must(r.Dependents(o.ID)), edit)
}

func (r *runner) renameSchema(s *catalog.Schema, to string) {
	checkSchemaName(to)
	from := s.Name
	s.Name = to
	r.save(s)
	var users []catalog.Descriptor
	for _, member := range must(r.Members(s.ID)) {
		r.refuseIfInBody(member.Common().ID)
		users = append(append(users, member), must(r.Dependents(member.Common().ID))...)
	}
	r.editEach(users, func(tree syntax.Node, _ *catalog.Pin) {
		catalog.EditNames(tree, func(_ catalog.Space, n *syntax.Name) { n.Schema = terse.If(n.Schema == from, to, n.Schema) })
	})
}

func (r *runner) setSchema(s *syntax.SetSchema) {
	l := r.locate(s.Kind, s.Object, txn.AccessExclusive, s.IfExists)
	if l.holder == nil {
		return
	}
	o, home := l.holder.Common(), r.homeOf(syntax.Name{Schema: s.To, Name: s.Object.Name.Name}, false)
	switch t := l.table(); {
	case l.index() != nil || o.Schema == 0:
		sqlerr.Refuse(sqlerr.WrongObjectType, `cannot change schema of "%s"`, s.Object.Name.Name)
	case home.Temporary || o.Schema == r.TempSchema:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
	case t != nil && t.Sequence != nil && t.Sequence.OwnerTable != 0:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "cannot move an owned sequence into another schema")
	}
	r.move(l.holder, home.ID, o.Name)
	for _, owned := range r.ownedSequences(o.ID) {
		r.move(lock[*catalog.Table](r, owned.ID, txn.AccessExclusive), home.ID, owned.Name)
	}
}

func (r *runner) renameColumn(t *catalog.Table, from, to string) {
	slot := slotsOf(t, []syntax.Ident{{Name: from}}, `column "%s" does not exist`)[0]
	checkColumnName(t, to)
	if t.Slot(to) >= 0 {
		sqlerr.Refuse(sqlerr.DuplicateColumn, `column "%s" of relation "%s" already exists`, to, t.Name)
	}
	r.refuseIfInBody(t.ID)
	// Views go on with the old name, as an alias.
	live := t.LiveSlots()
	names := t.ColumnNames(live[:slices.Index(live, slot)+1])
	r.editViews(t, func(mention *syntax.Table) {
		if alias := &mention.Alias; len(alias.Columns) < len(names) {
			alias.Name, alias.Columns = cmp.Or(alias.Name, t.Name), append(alias.Columns, names[len(alias.Columns):]...)
		}
	})
	t.Columns[slot].Name = to
	if t.Query != nil { // whose own columns only name its outputs
		return
	}
	editTrees(t, func(tree syntax.Node, _ *catalog.Pin) {
		syntax.Walk(tree, func(n syntax.Node) bool {
			if ref, ok := n.(*syntax.ColumnRef); ok && !ref.Star && ref.Names[len(ref.Names)-1] == from {
				ref.Names[len(ref.Names)-1] = to
			}
			return true
		})
	})
}

func (r *runner) renameConstraint(t *catalog.Table, k catalog.Constraint, to string) {
	switch {
	case k.Index != nil:
		r.renameIndex(t, k.Index, to)
	case k.Check != nil:
		k.Check.Name = to
	case k.ForeignKey != nil:
		k.ForeignKey.Name = to
	default:
		t.Columns[k.Columns[0]].NotNullName = to
	}
}

func (r *runner) comment(s *syntax.Comment) {
	if s.Kind == syntax.ExtensionObject && s.Object.Name.Name == builtin.PLpgSQL.Name { // as old dumps have it
		if s.Text != builtin.PLpgSQL.Comment {
			check(sqlerr.Unsupported("another comment on plpgsql"))
		}
		return
	}
	l := r.locate(s.Kind, s.Object, editMode, false)
	t, text := l.table(), &l.holder.Common().Comment
	switch s.Kind {
	case syntax.TableObject:
		l.expect(s.Kind)
	case syntax.IndexObject:
		text = &l.index().Comment
	case syntax.ColumnObject:
		text = &t.Columns[slotOf(t, s.Object.Member)].Comment
	case syntax.TriggerObject:
		text = &triggerOf(t, s.Object.Member).Comment
	case syntax.ConstraintObject:
		switch k := constraintOf(t, s.Object.Member); {
		case k.Index != nil:
			text = &k.Index.ConstraintComment
		case k.Check != nil:
			text = &k.Check.Comment
		case k.ForeignKey != nil:
			text = &k.ForeignKey.Comment
		default:
			check(sqlerr.Unsupported("a comment on a NOT NULL constraint"))
		}
	}
	*text = s.Text
	r.save(l.holder)
}
