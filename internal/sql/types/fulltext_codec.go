package types

import (
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/fulltext"
)

// The types of text search.
var (
	TSVector  = declare(3614, 3643, "tsvector", "", CategoryUser, KindText, -1, &tsvectorCodec)
	TSQuery   = declare(3615, 3645, "tsquery", "", CategoryUser, KindText, -1, &tsqueryCodec)
	RegConfig = declare(3734, 3735, "regconfig", "", CategoryNumeric, KindInt, 4, &regconfigCodec)
)

var tsvectorCodec, tsqueryCodec, regconfigCodec codec

func init() {
	appendHeld := func(_ *Type, _ Env, dst []byte, v Value) []byte { return append(dst, v.Text()...) }
	tsvectorCodec = codec{
		parse: func(_ *Type, env Env, s string) (Value, error) {
			v, err := fulltext.ParseVector(env.Task(), s)
			if err != nil {
				return Null, err
			}
			text, err := v.Canonical()
			return NewText(text), err
		},
		appendText: appendHeld,
		parseBinary: func(t *Type, env Env, src []byte) (Value, error) {
			if v, ok := fulltext.ParseBinaryVector(env.Task(), src); ok {
				text, err := v.Canonical()
				return NewText(text), err
			}
			return Null, t.invalidBinary()
		},
		appendBinary: func(_ *Type, _ Env, dst []byte, v Value) []byte {
			vector, _ := fulltext.ParseVector(nil, v.Text()) // it is canonical
			return vector.AppendBinary(dst)
		},
	}
	tsqueryCodec = codec{
		parse: func(_ *Type, _ Env, s string) (Value, error) {
			q, err := fulltext.ParseQuery(s)
			return NewText(q.String()), err
		},
		appendText: appendHeld,
		parseBinary: func(*Type, Env, []byte) (Value, error) {
			return Null, sqlerr.Unsupported("a tsquery in binary form")
		},
		appendBinary: func(_ *Type, _ Env, dst []byte, v Value) []byte {
			return fulltext.QueryOf(v.Text()).AppendBinary(dst)
		},
	}
	regconfigCodec = codec{
		parse: func(_ *Type, _ Env, s string) (Value, error) {
			c, err := fulltext.ParseConfig(s)
			return NewInt(int64(c)), err
		},
		appendText: func(_ *Type, _ Env, dst []byte, v Value) []byte {
			return append(dst, fulltext.Config(v.Int()).String()...)
		},
		parseBinary: func(t *Type, env Env, src []byte) (Value, error) {
			v, _ := parseUnsigned(t, env, src)
			if named, err := t.Parse(env, t.Text(env, v)); err != nil || !Equal(named, v) {
				return Null, t.invalidBinary()
			}
			return v, nil
		},
		appendBinary: appendFixed,
	}
}
