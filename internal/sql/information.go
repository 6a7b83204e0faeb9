package sql

import (
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A transaction gets a number only if it asks for one. Triggers that keep an audit trail do, to
// tell which changes belong together. The numbers rise across the cluster, and have nothing to do
// with xmin.
func init() {
	for _, signature := range []string{"txid_current() int8", "pg_current_xact_id() xid8"} {
		builtin.Define(signature, func(env builtin.Env, _ *builtin.Call, _ []types.Value) (_ types.Value, err error) {
			s := sessionOf(env)
			if s.tx.number == 0 {
				s.tx.number, err = s.catalog.NewTransactionNumber(s.ctx)
			}
			return types.NewInt(s.tx.number), err
		}, builtin.Volatile)
	}
}

func init() {
	builtin.Define("pg_trigger_depth() int4", func(env builtin.Env, _ *builtin.Call, _ []types.Value) (types.Value, error) {
		return types.NewInt(int64(sessionOf(env).tables.TriggerDepth())), nil
	}, builtin.Volatile)
}
