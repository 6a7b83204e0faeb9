package sql

import (
	"errors"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func init() {
	builtin.Define("pg_input_is_valid(text, text) bool", func(env builtin.Env, _ *builtin.Call, args []types.Value) (types.Value, error) {
		refusal, err := tryInput(sessionOf(env), args[0].Text(), args[1].Text())
		return types.NewBool(refusal == nil), err
	}, builtin.Stable)
	builtin.Define("pg_input_error_info(text, text) setof(message text, detail text, hint text, sql_error_code text)",
		func(env builtin.Env, _ *builtin.Call, args []types.Value) (builtin.Rows, error) {
			refusal, err := tryInput(sessionOf(env), args[0].Text(), args[1].Text())
			row := make([]types.Value, 4)
			if refusal != nil {
				for i, text := range []string{refusal.Message, refusal.Detail, refusal.Hint, string(refusal.Code)} {
					if text != "" {
						row[i] = types.NewText(text)
					}
				}
			}
			return builtin.RowsOf(row), err
		}, builtin.Stable)
}

// tryInput returns why a text is no value of a type, or nil if it is one.
func tryInput(s *Session, text, typeName string) (*sqlerr.Error, error) {
	name, err := syntax.ParseType(typeName)
	if err != nil {
		return nil, err
	}
	t, err := s.catalog.Names.Type(name)
	if err != nil {
		return nil, err
	}
	_, err = t.Parse(&s.env, text)
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok && s.ctx.Err() == nil && refusal.Code != sqlerr.FeatureNotSupported {
		return refusal, nil
	}
	return nil, err
}
