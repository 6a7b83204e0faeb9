package native

import (
	"fmt"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/txn"
)

func init() {
	builtin.Define("quorate.revision() int8", func(env builtin.Env, _ *builtin.Call, _ []types.Value) (types.Value, error) {
		return types.NewInt(int64(env.Session().(Session).Tables().Snapshot().Revision())), nil
	}, builtin.Stable, builtin.ReadsStore)
	builtin.Define("pg_export_snapshot() text", func(env builtin.Env, _ *builtin.Call, _ []types.Value) (types.Value, error) {
		return types.NewText(fmt.Sprint(env.Session().(Session).Tables().Snapshot().Revision())), nil
	}, builtin.Volatile, builtin.ReadsStore)
}

// RevisionOf returns the revision that AS OF SYSTEM TIME means by a value: a bigint, a timestamptz,
// an interval, or the text of one of them.
func RevisionOf(s Session, t *types.Type, v types.Value) (mvcc.Revision, error) {
	now := datetime.FromTime(s.Member().Clock.DateOf(s.StatementTime()))
	switch {
	case v.IsNull():
		return 0, sqlerr.New(sqlerr.NullValueNotAllowed, "AS OF SYSTEM TIME cannot be null")
	case t.Is(types.Int8):
		revision := mvcc.Revision(v.Int())
		if revision < mvcc.FirstRevision {
			return 0, sqlerr.New(sqlerr.InvalidParameterValue, "there is no revision %d", revision).
				WithHint("Revisions count from 1. For a time ago, write an interval such as '-10 seconds'.")
		}
		return revision, checkHorizon(s.Txn().Snapshot(), mvcc.Tables, revision)
	case t.Is(types.TimestampTZ):
		return revisionAt(s, datetime.Timestamp(v.Int()), now)
	case t.Is(types.Interval):
		then, err := now.Add(v.Interval(), s.Location())
		if err != nil {
			return 0, err
		}
		return revisionAt(s, then, now)
	}
	for _, candidate := range []*types.Type{types.Int8, types.TimestampTZ, types.Interval} {
		if parsed, err := candidate.Parse(s, v.Text()); err == nil {
			return RevisionOf(s, candidate, parsed)
		}
	}
	return 0, sqlerr.New(sqlerr.InvalidParameterValue, `AS OF SYSTEM TIME takes a revision, a timestamp or a negative interval, not "%s"`, v.Text())
}

func revisionAt(s Session, then, now datetime.Timestamp) (mvcc.Revision, error) {
	if then > now {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "AS OF SYSTEM TIME is in the future").WithHint("A time ago is a negative interval.")
	}
	view, err := s.Txn().Snapshot().View()
	if err != nil {
		return 0, err
	}
	micros := int64(max(then, datetime.UnixEpoch) - datetime.UnixEpoch)
	revision, err := state.RevisionAt(view, micros)
	if err != nil || revision != 0 {
		return revision, err
	}
	return 0, tooOld(view, mvcc.Tables, string(then.Append(nil, s.Location())))
}

// checkHorizon refuses a revision that a reader's view does not have.
func checkHorizon(r *txn.Reader, space mvcc.Space, revision mvcc.Revision) error {
	view, err := r.View()
	switch {
	case err != nil:
		return err
	case revision > view.Revision():
		return sqlerr.New(sqlerr.InvalidParameterValue, "revision %d is in the future: the newest is %d", revision, view.Revision())
	case revision < view.Horizon(space):
		return tooOld(view, space, fmt.Sprint("revision ", revision))
	}
	return nil
}

func tooOld(view *mvcc.View, space mvcc.Space, asked string) error {
	oldest := max(view.Horizon(space), mvcc.FirstRevision)
	var first mvcc.Moment
	for _, space := range []mvcc.Space{mvcc.Keys, mvcc.Tables} {
		next, err := view.FirstChange(space, oldest)
		if err != nil {
			return err
		}
		if first.Revision == 0 || next.Revision != 0 && next.Revision < first.Revision {
			first = next
		}
	}
	when := ""
	if first.Revision != 0 {
		when = ", and the oldest time " + types.TimestampTZ.Text(types.DefaultEnv, commitTime(first.Time))
	}
	what, hint := "tables", "--sql-history-retention sets how long it is kept."
	if space == mvcc.Keys {
		what, hint = "keys", "etcd's compaction sets how long it is kept."
	}
	return sqlerr.New(sqlerr.SnapshotTooOld, "%s is beyond the history of %s: the oldest revision is %d%s", asked, what, oldest, when).WithHint("%s", hint)
}
