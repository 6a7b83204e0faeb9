package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// changeOwner gives a draft to a role, if the current user could have created it as that role.
func changeOwner(cmd *command, d catalog.Descriptor, newOwner catalog.RoleID) {
	o := d.Common()
	if o.Owner == newOwner {
		return
	}
	cmd.checkCanBecome(newOwner)
	switch home := must(cmd.Object(o.Schema)); {
	case cmd.Access.IsSuperuser():
	case catalog.ClassOf(d) == catalog.DatabaseClass:
		cmd.checkNewDatabase(newOwner)
	case home == nil:
		check(cmd.Access.CheckDatabase("CREATE"))
	case !cmd.Access.Allows(newOwner, home, "CREATE"):
		check(catalog.Denied(home))
	}
	if t, ok := d.(*catalog.Table); ok && t.Sequence != nil && t.Sequence.OwnerTable != 0 {
		check(sqlerr.New(sqlerr.FeatureNotSupported, `cannot change owner of sequence "%s"`, t.Name).
			WithDetail(`Sequence "%s" is linked to table "%s".`, t.Name, must(cmd.TableByID(t.Sequence.OwnerTable)).Name))
	}
	handOver(d, newOwner)
	for _, owned := range ownedSequences(cmd, o.ID) {
		sequence := lock[*catalog.Table](cmd, owned.ID, editMode)
		handOver(sequence, newOwner)
		cmd.save(sequence)
	}
}

// handOver gives an object, and its old owner's privileges on it, to a role.
func handOver(d catalog.Descriptor, newOwner catalog.RoleID) {
	o := d.Common()
	lists := catalog.GrantLists(d)
	if catalog.DefaultsOf(d) != nil {
		lists = lists[:1] // the others are about other objects
	}
	for _, list := range lists {
		merged := (*list)[:0:0]
		for _, g := range *list {
			if g.Role == o.Owner {
				g.Role = newOwner
			}
			if g.Grantor == newOwner {
				g.Grantor = 0 // which stands for the owner
			}
			merged = catalog.WithGrant(merged, g)
		}
		*list = merged
	}
	o.Owner = newOwner
}

// disown runs REASSIGN OWNED or DROP OWNED, on this database's objects and on all databases.
func disown(cmd *command, s *syntax.Disown) {
	var newOwner catalog.RoleID
	verb, longVerb := "drop", "drop"
	if s.Heir != "" {
		verb, longVerb = "reassign", "reassign ownership of"
		newOwner = cmd.role(s.Heir)
	}
	var dropped []object
	for _, name := range s.Roles {
		role := cmd.roleOrOrphan(name)
		switch {
		case !cmd.Access.HasRightsOf(cmd.Access.User, role), newOwner != 0 && !cmd.Access.HasRightsOf(cmd.Access.User, newOwner):
			sqlerr.Refuse(sqlerr.InsufficientPrivilege, "permission denied to %s objects", verb)
		case role < catalog.RoleID(catalog.FirstUserID):
			sqlerr.Refuse(sqlerr.DependentObjectsStillExist, "cannot %s objects owned by role %s because they are required by the database system",
				longVerb, cmd.Access.RoleName(role))
		}
		for _, found := range must(cmd.Mentioning(role)) {
			d := lockAgain(cmd, found)
			switch db, _ := d.(*catalog.Database); {
			case d == nil, newOwner != 0 && d.Common().Owner != role:
			case newOwner != 0:
				handOver(d, newOwner)
				cmd.save(d)
			case db == nil && d.Common().Owner == role:
				dropped = append(dropped, objectOf(d))
			default:
				revokeEverything(cmd, d, role)
			}
		}
	}
	dropObjects(cmd, dropped, s.Cascade)
}

// lockAgain locks an object that was found by no name, and returns a draft unless it is gone.
func lockAgain(cmd *command, d catalog.Descriptor) catalog.Descriptor {
	if catalog.ClassOf(d) != catalog.DatabaseClass {
		return lock[catalog.Descriptor](cmd, d.Common().ID, lockmgr.ShareUpdateExclusive)
	}
	return must(cmd.LockDatabase(cmd.ctx, d.Common().Name, editMode, func(*catalog.Database) {}))
}

func revokeEverything(cmd *command, d catalog.Descriptor, role catalog.RoleID) {
	lists := catalog.GrantLists(d)
	defaults := catalog.DefaultsOf(d)
	if db, ok := d.(*catalog.Database); ok && db.ID != cmd.Database.ID {
		lists, defaults = lists[:1], nil // Another database's default grants change only from within it.
	}
	if d.Common().Owner == role {
		lists = lists[1:] // An owner keeps its privileges on the object itself.
	}
	for _, list := range lists {
		*list = slices.DeleteFunc(*list, func(g catalog.Grant) bool { return g.Role == role })
	}
	if defaults != nil {
		*defaults = slices.DeleteFunc(*defaults, func(entry catalog.DefaultGrants) bool { return entry.Role == role })
		tidyDefaults(d)
	}
	dropAbandoned(d)
	cmd.save(d)
}
