package native

import (
	"bytes"
	"context"
	"strconv"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/txn"
)

func init() {
	builtin.Define("quorate.fence(key text, create_revision int8) void", fence, builtin.Volatile, builtin.CalledOnNull)
}

// fence fails unless a key exists now, and makes the commit fail if the key has been deleted by then.
// SELECT FOR SHARE would guard the commit too, but if the key is gone already it just returns no row.
func fence(env builtin.Env, _ *builtin.Call, args []types.Value) (types.Value, error) {
	if args[0].IsNull() || args[1].IsNull() {
		return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "a fence needs a key and its create_revision, and neither may be null")
	}
	k := keyTable{session: env.Session().(Session)}
	key := []byte(args[0].Text())
	if !readable(k.session).cover(key) {
		return types.Null, denied("read", key)
	}
	record, err := k.lock(env.Context(), key, lockmgr.ForKeyShare, lockmgr.Wait)
	if err != nil {
		return types.Null, err
	}
	if !record.Exists() || int64(record.Create) != args[1].Int() {
		return types.Null, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the fence is down: there is no key %s with create_revision %d", quoteKey(key), args[1].Int())
	}
	return types.NewText(""), k.session.Txn().GuardKey(key, lockmgr.ForKeyShare)
}

// KeyTable returns what locks and changes the rows of etcd.kv. One key and its value may take up
// to maxBytes.
func KeyTable(s Session, maxBytes int) exec.KeyTable { return keyTable{s, maxBytes} }

type keyTable struct {
	session  Session
	maxBytes int
}

func quoteKey(key []byte) string { return strconv.Quote(string(key[:min(len(key), 200)])) }

func denied(verb string, key []byte) error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to %s the key %s", verb, quoteKey(key))
}

// lock waits for the transactions that hold a key, and returns its newest record. A user who may not
// write the key takes no lock, since that would let them block those who may.
func (k keyTable) lock(ctx context.Context, key []byte, mode lockmgr.Mode, wait lockmgr.WaitPolicy) (mvcc.Record, error) {
	if !writable(k.session).cover(key) {
		wait = lockmgr.Peek
	}
	if err := k.session.Tables().Lock(ctx, wait, txn.KeyLock(key, mode)); err != nil {
		return mvcc.Record{}, err
	}
	return k.session.Txn().Latest().GetKey(key)
}

// LockTable has nothing to do, since the definition never changes.
func (keyTable) LockTable(context.Context, *catalog.Table, lockmgr.Mode, lockmgr.WaitPolicy) error {
	return nil
}

// Begin has nothing to do, since there are no triggers.
func (keyTable) Begin(context.Context) error { return nil }

// End has nothing to do either.
func (keyTable) End(context.Context) error { return nil }

// CheckUnmodified lets a statement write a key that one of its functions has written: no index can go wrong.
func (keyTable) CheckUnmodified([]byte) error { return nil }

func (k keyTable) LockRows(ctx context.Context, _ *catalog.Table, keys [][]byte, mode lockmgr.Mode) error {
	var locks []lockmgr.Lock
	allowed := writable(k.session)
	for _, key := range keys {
		if allowed.cover(key) {
			locks = append(locks, txn.KeyLock(key, mode))
		}
	}
	return k.session.Tables().Lock(ctx, lockmgr.Wait, locks...)
}

func (k keyTable) LockRow(ctx context.Context, _ *catalog.Table, snapshot *txn.Reader, key []byte,
	mode lockmgr.Mode, wait lockmgr.WaitPolicy, _ []int, row []types.Value,
) ([]byte, table.RowState, error) {
	t := k.session.Txn()
	record, err := k.lock(ctx, key, mode, wait)
	if err != nil {
		return nil, table.Gone, err
	}
	changed := !record.Exists() || txn.CommittedAfter(record.Mod, snapshot.Revision())
	if changed && t.Isolation() != txn.ReadCommitted {
		return nil, table.Gone, txn.ErrConflict
	} else if !record.Exists() {
		return nil, table.Gone, nil
	}
	fillKV(row, allKVSlots, key, record)
	if wait != lockmgr.Peek {
		err = t.GuardKey(key, mode)
	}
	if changed {
		return key, table.Changed, err
	}
	return key, table.Unchanged, err
}

func (k keyTable) Insert(ctx context.Context, row []types.Value) (bool, error) {
	w, err := k.writeOf(make([]types.Value, len(row)), row)
	if err != nil {
		return false, err
	}
	return true, k.create(ctx, w, row)
}

func (k keyTable) create(ctx context.Context, w command.KeyWrite, row []types.Value) error {
	existing, err := k.lock(ctx, w.Key, lockmgr.ForUpdate, lockmgr.Wait)
	if err != nil {
		return err
	}
	if existing.Exists() {
		return sqlerr.New(sqlerr.UniqueViolation, `duplicate key value violates unique constraint "kv_key"`).
			WithDetail("The key %s already exists.", quoteKey(w.Key))
	}
	return k.write(w, row)
}

func (k keyTable) InsertOrFind(ctx context.Context, row []types.Value, _ []*catalog.Index, lock bool,
	existing []types.Value,
) ([]byte, table.Upsert, error) {
	t := k.session.Txn()
	w, err := k.writeOf(make([]types.Value, len(row)), row)
	if err != nil {
		return nil, 0, err
	}
	if lock && !readable(k.session).cover(w.Key) {
		return nil, 0, denied("read", w.Key)
	}
	record, err := k.lock(ctx, w.Key, lockmgr.ForNoKeyUpdate, lockmgr.Wait)
	switch {
	case err != nil:
		return nil, 0, err
	case !record.Exists():
		return w.Key, table.Inserted, k.write(w, row)
	case t.Isolation() != txn.ReadCommitted && txn.CommittedAfter(record.Mod, t.Snapshot().Revision()):
		return nil, 0, txn.ErrConflict
	case lock:
		fillKV(existing, allKVSlots, w.Key, record)
		fillKV(row, []int{kvKey, kvValue, kvKeyBytes, kvValueBytes, kvLease}, w.Key, mvcc.Record{Value: w.Value, Lease: w.Lease})
		err = t.GuardKey(w.Key, lockmgr.ForUpdate)
	}
	return w.Key, table.Found, err
}

func (k keyTable) Update(ctx context.Context, key []byte, old, row []types.Value) (bool, error) {
	w, err := k.writeOf(old, row)
	if err != nil {
		return false, err
	}
	if bytes.Equal(key, w.Key) {
		return true, k.write(w, row)
	}
	if _, err := k.Delete(ctx, key, old); err != nil {
		return false, err
	}
	return true, k.create(ctx, w, row)
}

func (k keyTable) Delete(_ context.Context, key []byte, _ []types.Value) (bool, error) {
	if !writable(k.session).cover(key) {
		return false, denied("write", key)
	}
	return true, k.write(command.KeyWrite{Write: mvcc.Write{Key: key, Delete: true}}, nil)
}

// write stores a change, and leaves its outcome in row.
func (k keyTable) write(w command.KeyWrite, row []types.Value) error {
	t := k.session.Txn()
	if user, unrestricted := k.session.Catalog().Access.KeyUser(); !unrestricted {
		w.User = user
	}
	if err := t.WriteKey(w); err != nil || w.Delete {
		return err
	}
	record, err := t.Latest().GetKey(w.Key)
	fillKV(row, allKVSlots, w.Key, record)
	return err
}

// writeOf returns the write that turns one row into another, if the user may make it.
func (k keyTable) writeOf(old, row []types.Value) (w command.KeyWrite, err error) {
	for _, slot := range []int{kvCreateRevision, kvModRevision, kvVersion} {
		if !types.Equal(old[slot], row[slot]) {
			return w, sqlerr.New(sqlerr.GeneratedAlways, `column "%s" of etcd.kv is set by the store`, kvTable.Columns[slot].Name).
				WithHint("Name the columns to write, out of key, value, key_bytes, value_bytes and lease.")
		}
	}
	w.Key, err = eitherForm(old, row, kvKey, kvKeyBytes)
	if err != nil {
		return w, err
	}
	w.Value, err = eitherForm(old, row, kvValue, kvValueBytes)
	if err != nil {
		return w, err
	}
	if err := command.CheckKey(w.Key); err != nil {
		return w, sqlerr.New(sqlerr.ProgramLimitExceeded, "%v", err)
	}
	allowed := writable(k.session)
	switch size := len(w.Key) + len(w.Value); {
	case len(w.Key) == 0:
		return w, sqlerr.New(sqlerr.CheckViolation, "a key cannot be empty")
	case !allowed.cover(w.Key):
		return w, denied("write", w.Key)
	case size > k.maxBytes:
		return w, sqlerr.New(sqlerr.ProgramLimitExceeded, "the key and its value take %d bytes, and --max-request-bytes is %d", size, k.maxBytes)
	case row[kvLease].IsNull() || row[kvLease].Int() == 0:
		return w, nil
	}
	w.Lease = row[kvLease].Int()
	return w, k.checkLease(w.Lease, allowed)
}

// eitherForm reads a pair of columns, for text and for bytes, of which a statement sets one.
func eitherForm(old, row []types.Value, textSlot, bytesSlot int) ([]byte, error) {
	text, exact := row[textSlot], row[bytesSlot]
	name := kvTable.Columns[textSlot].Name
	switch setsText, setsBytes := !types.Equal(old[textSlot], text), !types.Equal(old[bytesSlot], exact); {
	case setsText && !setsBytes, setsText && exact.IsNull():
		exact = text
	case setsText && !types.Equal(text, textOrNull([]byte(exact.Text()))):
		return nil, sqlerr.New(sqlerr.CheckViolation, "%s and %s_bytes are both given, and differ", name, name)
	}
	if exact.IsNull() {
		return nil, sqlerr.New(sqlerr.NotNullViolation, `null value in column "%s" of relation "kv" violates not-null constraint`, name).WithColumn(name)
	}
	return []byte(exact.Text()), nil
}

// checkLease has etcd's rule: whoever adds a key to a lease must be able to write all its keys.
func (k keyTable) checkLease(id int64, allowed rights) error {
	view, err := k.session.Txn().Latest().View()
	if err != nil {
		return err
	}
	if found, err := state.HasLease(&view.Reader, id); err != nil {
		return err
	} else if !found {
		return sqlerr.New(sqlerr.ForeignKeyViolation, "lease %d does not exist", id)
	}
	if _, unrestricted := k.session.Catalog().Access.KeyUser(); unrestricted {
		return nil
	}
	if _, covered, err := state.CountAttached(&view.Reader, id, allowed.cover); covered || err != nil {
		return err
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for lease %d", id)
}
