package state

import "github.com/quoratedb/quorate/internal/auth"

// commitUsers makes a SQL transaction's changes to users. It is the last of the commit's checks
// and the first of its writes.
func (a *applier) commitUsers(changes []auth.Change) (err error) {
	if len(changes) == 0 {
		return nil
	}
	if a.auth, err = a.auth.Commit(changes, authWriter{a.batch}); err != nil {
		return ErrConflict
	}
	return nil
}
