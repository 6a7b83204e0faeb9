package txn

import (
	"errors"

	"github.com/quoratedb/quorate/internal/auth"
)

// userChanges is what a transaction has done to users, which are not stored as rows.
type userChanges struct {
	changes []auth.Change
	// draft is base with the changes made.
	base, draft *auth.State
}

// Users returns the users as this member has them now.
func (m *Manager) Users() *auth.State { return m.group.State().Auth() }

// Users returns the newest users, at any isolation level, with the transaction's own changes.
func (r *Reader) Users() (*auth.State, error) {
	own := &r.txn.users
	newest := r.txn.manager.Users()
	if own.changes == nil {
		return newest, nil
	}
	if own.base != newest {
		draft, err := newest.Commit(own.changes, nil)
		if err != nil {
			return nil, ErrConflict
		}
		own.base = newest
		own.draft = draft
	}
	return own.draft, nil
}

// Present returns a reader of the newest state, for checks that must not use an older snapshot.
func (r *Reader) Present() *Reader { return r.txn.Latest() }

// Fresh reports whether r shows all that was committed before its statement began.
func (r *Reader) Fresh() bool { return !r.Past() && (r.live || r.txn.isolation == ReadCommitted) }

// ChangeUser replaces a user when the transaction commits. Either may be nil.
func (t *Txn) ChangeUser(before, after *auth.User) error {
	users, err := t.Latest().Users()
	if err != nil {
		return err
	}
	own := &t.users
	change := auth.NewChange(before, after)
	size := len(change.Before) + len(change.After)
	if t.messageBytes+size > MaxRowBytes { // both travel in the commit's own entry
		return ErrTooLarge
	}
	if added := len(change.After) - len(change.Before); added > 0 {
		if err := users.CheckRoom(added, t.manager.node.Memory().Budget()); err != nil {
			return err
		}
	}
	if err := t.chargeOthers(entryCopies * size); err != nil {
		return err
	}
	draft, err := users.Commit([]auth.Change{change}, nil)
	if errors.Is(err, auth.ErrChanged) {
		return ErrConflict
	} else if err != nil {
		return err
	}
	if own.changes == nil {
		own.base = users
	}
	// Appending in place is safe, though savepoints share the slice. One that reaches past this index was
	// made later than the savepoint that has been rolled back to, and so is gone.
	own.changes = append(own.changes, change)
	own.draft = draft
	t.messageBytes += size
	return nil
}
