package builtin

import (
	"context"
	"math"
	"runtime"
	"time"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
)

// ServerVersion is the PostgreSQL release whose behaviour Quorate follows.
const ServerVersion = "18.0"

func init() {
	Define("version() text", ofEnv(func(Env) string {
		return "PostgreSQL " + ServerVersion + " (Quorate) on " + runtime.GOARCH + "-" + runtime.GOOS + ", compiled by " + runtime.Version()
	}), Stable)
	Define("current_user|current_role|user() name", ofEnv(Env.User), Stable)
	Define("session_user() name", ofEnv(func(env Env) string {
		name, _ := env.Setting("session_authorization")
		return name
	}), Stable)
	Define("current_database|current_catalog() name", ofEnv(Env.Database), Stable)
	Define("pg_backend_pid() int4", ofEnv(func(env Env) int { return int(env.BackendPID()) }), Stable)
	Define("pg_is_in_recovery() bool", ofEnv(func(Env) bool { return false }), Volatile) // every member takes writes
	Define("current_schema() name", ofEnv(func(env Env) Value {
		return append(texts(env.SearchPath(false)), types.Null)[0]
	}), Stable)
	Define("current_schemas(bool) name[]", withEnv(func(env Env, args []Value) (Value, error) {
		return types.NewList(texts(env.SearchPath(args[0].Bool()))), nil
	}), Stable)
	Define("getdatabaseencoding() name", ofEnv(func(Env) string { return "UTF8" }), Stable)
	Define("pg_client_encoding() name", ofEnv(func(env Env) string {
		encoding, _ := env.Setting("client_encoding")
		return encoding
	}), Stable)
	Define("pg_column_size(any) int4", unary(func(v Value) int { return len(types.AppendValue(nil, v)) }), Stable, takes(func(args []Value) int { return types.BufferCopies * args[0].Size() }))
	Define("pg_typeof(any) regtype", func(_ Env, c *Call, _ []Value) (Value, error) {
		return types.NewInt(int64(c.Args[0].OID)), nil
	}, Stable, CalledOnNull)

	Define("current_setting(text, missing_ok bool=false) text", withEnv(func(env Env, args []Value) (Value, error) {
		value, ok := env.Setting(args[0].Text())
		if !ok && !args[1].Bool() {
			return types.Null, sqlerr.New(sqlerr.UndefinedObject, `unrecognized configuration parameter "%s"`, args[0].Text())
		}
		return optional(types.NewText(value), ok), nil
	}), Stable)
	Define("set_config(text, text, bool) text", withEnv(func(env Env, args []Value) (string, error) {
		return env.Session().SetSetting(args[0].Text(), args[1].Text(), args[2].Bool())
	}), Volatile, CalledOnNull)

	Define("nextval(regclass) int8", withEnv(func(env Env, args []Value) (int64, error) {
		return env.Session().NextVal(types.OID(args[0].Int()))
	}), Volatile)
	Define("currval(regclass) int8", withEnv(func(env Env, args []Value) (int64, error) {
		return env.Session().CurrVal(types.OID(args[0].Int()))
	}), Volatile)
	Define("lastval() int8", withEnv(func(env Env, _ []Value) (int64, error) { return env.Session().LastVal() }), Volatile)
	Define("setval(regclass, int8, is_called bool=true) int8", withEnv(func(env Env, args []Value) (Value, error) {
		return args[1], env.Session().SetVal(types.OID(args[0].Int()), args[1].Int(), args[2].Bool())
	}), Volatile)

	Define("pg_sleep(float8) void", withEnv(func(env Env, args []Value) (string, error) {
		return "", sleep(env.Context(), args[0].Float())
	}), Volatile)
	Define("pg_sleep_for(interval) void", withEnv(func(env Env, args []Value) (string, error) {
		days, micros := args[0].Interval().Span()
		return "", sleep(env.Context(), (float64(days)*datetime.MicrosPerDay+float64(micros))/datetime.MicrosPerSecond)
	}), Volatile)
}

func texts(ss []string) []Value {
	values := make([]Value, len(ss))
	for i, s := range ss {
		values[i] = types.NewText(s)
	}
	return values
}

func sleep(ctx context.Context, seconds float64) error {
	select {
	case <-time.After(time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
