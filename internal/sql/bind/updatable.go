package bind

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// WritableColumns returns the columns of a relation that a command can write to, by slot, and
// whether the command can be run on it at all.
func WritableColumns(env *Env, t *catalog.Table, command Command) (slots []int, ok bool) {
	err := func() (err error) {
		defer sqlerr.Catch(&err)
		w := newBinder(env).startWriting(command, t, "", nil)
		for _, f := range w.target.fields {
			if _, stored := w.node.Old.Slot(f.column); stored {
				slots = append(slots, t.Slot(f.name))
			}
		}
		return nil
	}()
	return slots, err == nil && (slots != nil || command == Delete)
}
