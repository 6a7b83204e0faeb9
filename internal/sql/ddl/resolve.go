package ddl

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// A resolver does a statement's first phase. It finds the object that a name stands for, checks the
// current user's right to it, and locks it.
type resolver struct {
	cmd  *command
	ctx  context.Context
	mode lockmgr.Mode
	wait lockmgr.WaitPolicy
	// permit refuses an object that the current user has no right to.
	permit func(catalog.Descriptor) error
}

// resolve returns a resolver that locks in the given mode, and that admits only an object's owner.
func (cmd *command) resolve(mode lockmgr.Mode) resolver {
	cmd.poll(1)
	return resolver{cmd: cmd, ctx: cmd.ctx, mode: mode, wait: lockmgr.Wait, permit: cmd.Access.CheckOwner}
}

// permitting returns a resolver that asks for another right than ownership.
func (r resolver) permitting(permit func(catalog.Descriptor) error) resolver {
	r.permit = permit
	return r
}

// withPrivilege asks for any one of some privileges on the whole object.
func (r resolver) withPrivilege(privileges ...string) resolver {
	return r.permitting(func(d catalog.Descriptor) error { return r.cmd.Access.Check(d, privileges...) })
}

// withAnyPrivilege is withPrivilege, but a privilege on a column will do. If none is listed, any will.
func (r resolver) withAnyPrivilege(privileges ...string) resolver {
	return r.permitting(func(d catalog.Descriptor) error {
		if r.cmd.Access.AllowsAny(d, privileges...) {
			return nil
		}
		return catalog.Denied(d)
	})
}

// lockEntry locks the descriptor that holds what lookup finds. The entry is zero if there is none.
//
// While we wait for the lock, its holder may drop the object, or give its name to another. So we
// look again after each wait, until the name stands for the descriptor that we have locked.
func (r resolver) lockEntry(lookup func() catalog.Entry) catalog.Entry {
	var locked catalog.ID
	for {
		entry := lookup()
		if entry.ID == 0 {
			return entry
		}
		if entry.ID < catalog.FirstUserID && entry.ID != catalog.PublicSchema {
			sqlerr.Refuse(sqlerr.InsufficientPrivilege, "permission denied: system objects cannot be changed")
		}
		check(r.permit(must(r.cmd.Object(entry.Holder))))
		if entry.Holder == locked {
			return entry
		}
		locked = entry.Holder
		check(r.cmd.Lock(r.ctx, locked, r.mode, r.wait))
	}
}

// lockInSchema is lockEntry for a name that has a schema, or else follows the search path.
func (r resolver) lockInSchema(space catalog.Space, name syntax.Name) catalog.Entry {
	return r.lockEntry(func() catalog.Entry { return must(r.cmd.Names.Find(space, name)) })
}

// lockInDatabase is lockEntry for the name of something that is in no schema.
func (r resolver) lockInDatabase(space catalog.Space, name string) catalog.Entry {
	return r.lockEntry(func() catalog.Entry { return must(r.cmd.Named(0, space, name)) })
}

// object locks the object of a kind and a name. If there is none and it is optional, the result is nil.
func (r resolver) object(kind syntax.ObjectKind, name syntax.ObjectName, optional bool) object {
	found, missing := objectKinds[kind].find(r, kind, name)
	if findPart := objectKinds[kind].findPart; found != nil && findPart != nil {
		found, missing = findPart(must(r.cmd.Object(found.holder())), name.Part)
	}
	if found == nil {
		r.cmd.absent(optional, missing)
	}
	return found
}

// descriptor locks an object that must exist, and returns a draft of the descriptor that holds it.
func (r resolver) descriptor(kind syntax.ObjectKind, name syntax.ObjectName) catalog.Descriptor {
	return draftOf(r.cmd, r.object(kind, name, false))
}

// relation locks a relation of one of the kinds, and returns a draft of it.
func (r resolver) relation(name syntax.Name, kinds ...catalog.Kind) *catalog.Table {
	found := r.object(syntax.TableObject, syntax.ObjectName{Name: name}, false)
	t := draft[*catalog.Table](r.cmd, found.holder())
	if _, isIndex := found.(indexObject); isIndex || !slices.Contains(kinds, t.Kind) {
		expectRelation(r.cmd, found, relationKinds[kinds[0]])
	}
	if t.Temporary && t.Schema != r.cmd.Names.TempSchema {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "cannot access temporary tables of other sessions")
	}
	return t
}
