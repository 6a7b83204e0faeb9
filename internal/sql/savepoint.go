package sql

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/txn"
)

// One mechanism undoes a part of a transaction, for three users: a client's SAVEPOINT, a routine's block
// with an EXCEPTION clause, and a statement that has to be retried.

// maxSavepoints bounds the savepoints that are open at once.
const maxSavepoints = 1 << 20

// savepoint is everything that a partial rollback restores. Making one copies no data. Cursors are not
// in it: each knows how many savepoints were open when it was made.
type savepoint struct {
	name          string        // empty unless the client made it
	txn           txn.Savepoint // writes, locks and notifications
	tables        table.Savepoint
	settings      settingsState
	readOnly      bool
	subscriptions int
	bytes         int // that it takes if it is open, together with those before it
}

func (t *Transaction) savepoint() savepoint {
	s := t.session
	return savepoint{
		txn:           t.txn.Savepoint(),
		tables:        s.tables.Savepoint(),
		settings:      s.settings.settingsState,
		readOnly:      t.readOnly,
		subscriptions: len(t.subscriptions),
	}
}

func (t *Transaction) restore(point *savepoint) {
	s := t.session
	t.txn.RollbackTo(point.txn)
	s.tables.RollbackTo(point.tables)
	s.settings.use(point.settings)
	t.readOnly = point.readOnly
	t.subscriptions = t.subscriptions[:point.subscriptions]
}

// openSavepoint adds a savepoint to the open ones, and returns its index.
func (t *Transaction) openSavepoint(name string) (int, error) {
	if len(t.savepoints) == maxSavepoints {
		return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "a transaction can hold at most %d savepoints", maxSavepoints)
	}
	point := t.savepoint()
	point.name = strings.Clone(name)
	point.bytes = t.savepointsBytes() + savepointBytes
	if last := len(t.savepoints) - 1; last < 0 || t.savepoints[last].settings.current != point.settings.current {
		point.bytes += point.settings.bytes()
	}
	t.savepoints = append(t.savepoints, point)
	if err := t.session.payForState(point.settings); err != nil {
		t.release(len(t.savepoints) - 1)
		return 0, err
	}
	return len(t.savepoints) - 1, nil
}

func (t *Transaction) savepointsBytes() int {
	if len(t.savepoints) == 0 {
		return 0
	}
	return t.savepoints[len(t.savepoints)-1].bytes
}

// release closes savepoint i and all later ones, and keeps what has been done since. As in PostgreSQL,
// that does not include having become read-only.
func (t *Transaction) release(i int) {
	t.readOnly = t.savepoints[i].readOnly
	t.savepoints = slices.Delete(t.savepoints, i, len(t.savepoints))
	t.session.portals.lowerLevels(i)
}

// rollbackTo undoes all that has been done since savepoint i, which stays open.
func (t *Transaction) rollbackTo(i int) {
	t.session.portals.closeIf(func(p *portal) bool { return p.level > i })
	t.restore(&t.savepoints[i])
	t.savepoints = slices.Delete(t.savepoints, i+1, len(t.savepoints))
	t.failed = false
}

// addNamedSavepoint runs SAVEPOINT.
func (t *Transaction) addNamedSavepoint(name string) error {
	if !t.explicit {
		return needsBlock("SAVEPOINT")
	}
	_, err := t.openSavepoint(name)
	return err
}

// withNamedSavepoint calls act with the index of the newest savepoint of that name.
func (t *Transaction) withNamedSavepoint(command, name string, act func(int)) error {
	if !t.explicit {
		return needsBlock(command)
	}
	for i := len(t.savepoints) - 1; i >= 0; i-- {
		if t.savepoints[i].name == name {
			act(i)
			return nil
		}
	}
	return sqlerr.New(sqlerr.InvalidSavepointSpecification, `savepoint "%s" does not exist`, name)
}

// try runs body in a subtransaction. If body fails with an error that handles accepts, try undoes its
// work and returns the error as caught. Any other error is left to whoever rolls back further out.
func (t *Transaction) try(body func() error, handles func(*sqlerr.Error) bool) (caught *sqlerr.Error, err error) {
	i, err := t.openSavepoint("")
	if err != nil {
		return nil, err
	}
	defer t.release(i)
	err = body()
	if err == nil {
		return nil, nil
	}
	caught = t.catchable(err)
	if caught == nil || !handles(caught) {
		return nil, err
	}
	t.rollbackTo(i)
	return caught, t.refreshCatalog()
}
