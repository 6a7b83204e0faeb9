package native

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
	"github.com/quoratedb/quorate/internal/txn"
)

func init() {
	builtin.Define("quorate.changes(relation text, after_revision int8, wait interval='0') "+
		"setof(revision int8, commit_time timestamptz, operation text, old_row jsonb, new_row jsonb)",
		openFeed, builtin.Volatile, builtin.CalledOnNull, builtin.ReadsStore)
}

// feed yields the changes to whichever table has a name. It follows the name and not the table, so
// that a consumer needs to remember nothing but a revision.
//
// It reads the changes of all tables in order. Within a revision those to the catalog come first,
// so by the time that it meets a row, it knows what the table then looked like.
type feed struct {
	session Session
	name    syntax.Name
	// reader has all changes through the revision that changes ends at.
	reader  *txn.Reader
	changes *mvcc.Changes
	through mvcc.Revision
	// waitUntil is zero once there has been something to yield.
	waitUntil time.Time

	layout layout
	// existed is set once the name has been a table's.
	existed bool
	// now is the revision whose changes are being yielded. If DDL has replaced the table's rows in it, a
	// marker such as TRUNCATE comes first, and then all rows of the parts in toResend, as inserts.
	now      mvcc.Moment
	marker   string
	toResend []*part
}

func openFeed(env builtin.Env, _ *builtin.Call, args []types.Value) (builtin.Rows, error) {
	if args[0].IsNull() || args[1].IsNull() || args[2].IsNull() {
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "the arguments of quorate.changes cannot be null")
	}
	f := &feed{session: env.Session().(Session), through: mvcc.Revision(max(args[1].Int(), 0))}
	var err error
	f.name, err = syntax.ParseName(args[0].Text())
	if err != nil {
		return nil, err
	}
	start := datetime.FromTime(time.Now())
	end, err := start.Add(args[2].Interval(), time.UTC)
	if err != nil {
		return nil, err
	}
	end = min(end, start+datetime.Timestamp(maxWait.Microseconds()))
	if end > start {
		f.waitUntil = time.Now().Add(time.Duration(end-start) * time.Microsecond)
	}
	after := f.through
	snapshot := f.session.Tables().Snapshot()
	if err := f.advance(env.Context(), snapshot.Revision(), snapshot.Revision()); err != nil {
		return nil, err
	}
	f.layout, err = f.layoutAt(after)
	return f, err
}

// maxWait keeps an infinite wait within what a time.Duration holds.
const maxWait = 100 * 365 * 24 * time.Hour

// advance waits until this member has a revision. It then opens the changes after those that have been
// read, up to the limit or to the newest revision that the member has, whichever is lower.
func (f *feed) advance(ctx context.Context, revision, limit mvcc.Revision) error {
	next, err := f.session.Txn().Await(ctx, revision)
	if err != nil {
		return err
	}
	if f.reader != nil {
		f.reader.Release()
	}
	f.reader = next
	if err := checkHorizon(next, mvcc.Tables, f.through); err != nil {
		return err
	}
	view, err := next.View()
	after := f.through
	f.through = max(after, min(next.Revision(), limit))
	f.changes = view.Changes(mvcc.Tables, after+1, f.through, false)
	return err
}

func (f *feed) Next(out []types.Value) (bool, error) {
	for ctx := f.session.Context(); ctx.Err() == nil; {
		operation, old, row, err := f.step()
		switch {
		case errors.Is(err, errCaughtUp):
			if more, err := f.wait(ctx); !more {
				return false, err
			}
		case err != nil:
			return false, err
		case operation != "":
			f.waitUntil = time.Time{}
			copy(out, []types.Value{types.NewInt(int64(f.now.Revision)), commitTime(f.now.Time), types.NewText(operation), old, row})
			return true, nil
		}
	}
	return false, context.Cause(f.session.Context())
}

func (f *feed) Close() { f.reader.Release() }

// wait reports whether there are more changes to look at.
func (f *feed) wait(ctx context.Context) (bool, error) {
	if !f.existed {
		return false, sqlerr.New(sqlerr.UndefinedTable, `relation "%s" does not exist`, f.name)
	}
	if f.waitUntil.IsZero() {
		return false, nil
	}
	waiting, cancel := context.WithDeadlineCause(ctx, f.waitUntil, errCaughtUp)
	defer cancel()
	err := f.advance(waiting, f.through+1, mvcc.Latest)
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		return false, nil
	}
	if err == nil && f.layout.table != nil {
		err = f.checkSelect(f.layout.table)
	}
	return err == nil, err
}

// checkSelect goes by the newest privileges, which may have changed while the feed waited.
func (f *feed) checkSelect(t *catalog.Table) error {
	caughtUp, err := f.session.Catalog().At(f.reader)
	if err != nil {
		return err
	}
	return caughtUp.Access.CheckSelect(t)
}

var errCaughtUp = errors.New("the feed has no more changes yet")

// step handles one change or one resent row. The operation is empty if that yields nothing.
func (f *feed) step() (operation string, old, row types.Value, err error) {
	if f.marker != "" {
		operation = f.marker
		f.marker = ""
		return operation, old, row, nil
	}
	if len(f.toResend) > 0 {
		p := f.toResend[0]
		stored, err := p.nextStored(f.reader.At(f.now.Revision))
		if stored == nil {
			f.toResend = f.toResend[1:]
			return "", old, row, err
		}
		row, err = p.json(f.session, f.reader.At(f.now.Revision), stored)
		return "INSERT", old, row, err
	}

	c, err := f.changes.Next()
	if c == nil {
		return "", old, row, cmp.Or(err, errCaughtUp)
	}
	f.now = mvcc.Moment{Revision: c.Revision, Time: c.Time}
	if bytes.Equal(c.Key, f.session.Catalog().VersionKey()) {
		return "", old, row, f.redefine()
	}
	if p := f.layout.partOf(c.Key); p != nil && p.resentAt != c.Revision {
		return f.rowChange(p, c)
	}
	return "", old, row, nil
}

func (f *feed) rowChange(p *part, c *mvcc.Change) (operation string, old, row types.Value, err error) {
	view, err := f.reader.View()
	if err != nil {
		return "", old, row, err
	}
	e, err := view.Event(mvcc.Tables, c, true)
	if err == nil && e.Previous.Exists() {
		operation = "DELETE"
		old, err = p.json(f.session, f.reader.At(c.Revision-1), e.Previous.Value)
	}
	if err == nil && !e.Deleted {
		operation = "INSERT"
		if e.Previous.Exists() {
			operation = "UPDATE"
		}
		row, err = p.json(f.session, f.reader.At(c.Revision), e.Record.Value)
	}
	return operation, old, row, err
}

// redefine follows a change to the catalog. If that has replaced or added storage, all rows in it are resent.
func (f *feed) redefine() error {
	before := f.layout
	var err error
	f.layout, err = f.layoutAt(f.now.Revision)
	if err != nil {
		return err
	}
	f.marker = before.markerFor(f.layout)
	for _, p := range f.layout.parts {
		if f.marker != "" || before.partOf(p.span.Start) == nil {
			p.resentAt = f.now.Revision
			f.toResend = append(f.toResend, p)
		}
	}
	if before.table != nil || f.layout.table == nil {
		return nil
	}
	// A table that was renamed brings rows, which a consumer may know under its old name.
	earlier, err := f.session.Catalog().At(f.reader.At(f.now.Revision - 1))
	if err != nil {
		return err
	}
	known, err := earlier.TableByID(f.layout.table.ID)
	if known != nil {
		f.marker = rewriteMarker
	}
	return err
}

// layoutAt returns the table that has the name at a revision, if the user may read it today.
func (f *feed) layoutAt(revision mvcc.Revision) (layout, error) {
	then, err := f.session.Catalog().At(f.reader.At(revision))
	if err != nil {
		return layout{}, err
	}
	t, err := then.Names.Relation(f.name)
	switch {
	case sqlerr.CodeOf(err) == sqlerr.UndefinedTable:
		return layout{}, nil
	case err != nil:
		return layout{}, err
	case !t.Stored():
		return layout{}, sqlerr.New(sqlerr.WrongObjectType, `"%s" is not a table, and has no change feed`, t.Name)
	}
	if err := f.checkSelect(t); err != nil {
		return layout{}, err
	}
	f.existed = true
	return layoutOf(then, t)
}
