package native

import (
	"math"
	"time"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
)

func init() {
	builtin.Define("quorate.history_retention() interval", historyRetention, builtin.Volatile)
	builtin.Define("quorate.set_history_retention(retention interval) interval", setHistoryRetention, builtin.Volatile, builtin.CalledOnNull)
}

const day = 24 * time.Hour

func historyRetention(env builtin.Env, _ *builtin.Call, _ []types.Value) (types.Value, error) {
	retention, err := env.Session().(Session).Member().Compactor.TableRetention()
	return types.NewInterval(datetime.Interval{Micros: retention.Microseconds()}), err
}

// setHistoryRetention overrides --sql-history-retention on all members, or with NULL ends that. Like
// setval, it takes effect at once, and no rollback undoes it.
func setHistoryRetention(env builtin.Env, call *builtin.Call, args []types.Value) (types.Value, error) {
	s := env.Session().(Session)
	if !s.Catalog().Access.IsSuperuser() {
		return types.Null, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for function set_history_retention")
	}
	var retention *time.Duration
	if !args[0].IsNull() {
		days, micros := args[0].Interval().Span()
		if days < 0 || days >= int64(math.MaxInt64/day) {
			return types.Null, sqlerr.New(sqlerr.InvalidParameterValue, "the retention must lie between 0 and 292 years")
		}
		retention = new(time.Duration(days)*day + time.Duration(micros)*time.Microsecond)
	}
	if err := s.Member().Compactor.SetTableRetention(env.Context(), retention); err != nil {
		return types.Null, err
	}
	return historyRetention(env, call, nil)
}
