package builtin

import (
	"cmp"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/fulltext"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
)

func init() {
	defineReducer("to_tsvector", "tsvector", func(task *cpu.Task, c fulltext.Config, text string) (searchValue, error) {
		return c.Vector(task, text), nil
	})
	defineReducer("to_tsquery", "tsquery", func(task *cpu.Task, c fulltext.Config, text string) (searchValue, error) {
		return c.Query(task, text)
	})
	defineReducer("websearch_to_tsquery", "tsquery", func(task *cpu.Task, c fulltext.Config, text string) (searchValue, error) {
		return c.WebSearch(task, text)
	})
	defineReducer("plainto_tsquery", "tsquery", func(task *cpu.Task, c fulltext.Config, text string) (searchValue, error) {
		return c.AllWords(task, fulltext.And, text)
	})
	defineReducer("phraseto_tsquery", "tsquery", func(task *cpu.Task, c fulltext.Config, text string) (searchValue, error) {
		return c.AllWords(task, fulltext.Phrase, text)
	})

	matches := func(task *cpu.Task, document, query Value) (bool, error) {
		return vectorOf(document).Matches(task, queryOf(query))
	}
	Define("@@(tsvector, tsquery) bool", polling(matches), MatchesQuery, rarelyTrue)
	Define("@@(tsquery, tsvector) bool", polling(func(task *cpu.Task, query, document Value) (bool, error) {
		return matches(task, document, query)
	}), commutator("@@"), rarelyTrue)
	for _, query := range []string{"text", "tsquery"} {
		Define("@@(text, "+query+") bool", withEnv(func(env Env, args []Value) (_ bool, err error) {
			c, err := sessionConfig(env)
			var q *fulltext.Query
			if query == "tsquery" {
				q = queryOf(args[1])
			} else if err == nil {
				q, err = c.AllWords(env.Task(), fulltext.And, args[1].Text())
			}
			if err != nil {
				return false, err
			}
			return c.Vector(env.Task(), args[0].Text()).Matches(env.Task(), q)
		}), Stable, byWords)
	}
	for _, t := range []string{"json", "jsonb"} {
		defineWithConfig("to_tsvector", t, "tsvector", func(env Env, c fulltext.Config, args []Value) (Value, error) {
			return jsonVector(env.Task(), c, args[0], `"string"`)
		})
		defineWithConfig(t+"_to_tsvector", t+", jsonb", "tsvector", func(env Env, c fulltext.Config, args []Value) (Value, error) {
			return jsonVector(env.Task(), c, args[0], strings.ToLower(args[1].JSONB().String()))
		})
	}
	Define("get_current_ts_config() regconfig", withEnv(func(env Env, _ []Value) (int, error) {
		c, err := sessionConfig(env)
		return int(c), err
	}), Stable)
	Define("numnode(tsquery) int4", unary(func(query Value) int { return queryOf(query).Nodes() }))
	Define("!!(tsquery) tsquery", func(query Value) (Value, error) { return checkedQuery(fulltext.Negate(queryOf(query))) })
	Define("tsquery_phrase(tsquery, tsquery, distance int4=1) tsquery", variadic(func(args []Value) (Value, error) {
		return checkedQuery(fulltext.Join(fulltext.Phrase, queryOf(args[0]), queryOf(args[1]), int(args[2].Int())))
	}))
	Define("array_to_tsvector(text[]) tsvector", withEnv(func(env Env, args []Value) (Value, error) {
		v := make(fulltext.Vector)
		for _, lexeme := range args[0].Array().Elems {
			env.Task().Poll()
			v[lexeme.Text()] = nil
			if lexeme.Text() == "" {
				return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "lexeme array may not contain nulls or empty strings")
			}
		}
		return canonical(v)
	}))
	defineEach("text text[]", "ts_delete(tsvector, T) tsvector", func(document, gone Value) (Value, error) {
		v := vectorOf(document)
		lexemes := []Value{gone}
		if gone.Kind() == types.KindArray {
			lexemes = gone.Array().Elems
		}
		for _, lexeme := range lexemes {
			delete(v, lexeme.Text())
		}
		return canonical(v)
	})
	Define("unnest(tsvector) setof(lexeme text, positions int2[], weights text[])", listing(lexemeRows))

	Define("||(tsvector, tsvector) tsvector", func(a, b Value) (Value, error) {
		v := vectorOf(a)
		v.Append(vectorOf(b))
		return canonical(v)
	})
	Define("setweight(tsvector, char) tsvector", setWeight)
	Define("strip(tsvector) tsvector", func(document Value) (Value, error) {
		v := vectorOf(document)
		for lexeme := range v {
			v[lexeme] = nil
		}
		return canonical(v)
	})
	Define("length(tsvector) int4", func(document Value) (Value, error) { return types.NewInt(int64(len(vectorOf(document)))), nil })
	Define("tsvector_to_array(tsvector) text[]", func(document Value) (Value, error) {
		return types.NewList(texts(vectorOf(document).Lexemes())), nil
	})

	for op, name := range []string{fulltext.Or: "||", fulltext.And: "&&", fulltext.Phrase: "<->"} {
		Define(name+"(tsquery, tsquery) tsquery", func(a, b Value) (Value, error) {
			return checkedQuery(fulltext.Join(fulltext.Operator(op), queryOf(a), queryOf(b), 1))
		})
	}
}

// checkedQuery parses a query again, which keeps it within the limits.
func checkedQuery(q *fulltext.Query) (Value, error) {
	return types.TSQuery.Parse(types.DefaultEnv, q.String())
}

func sessionConfig(env Env) (fulltext.Config, error) {
	setting, _ := env.Setting("default_text_search_config")
	return fulltext.ParseConfig(setting)
}

// defineWithConfig defines a function that takes a configuration first, and one that uses the session's.
func defineWithConfig(name, params, result string, f func(env Env, c fulltext.Config, args []Value) (Value, error)) {
	Define(name+"(regconfig, "+params+") "+result, withEnv(func(env Env, args []Value) (Value, error) {
		return f(env, fulltext.Config(args[0].Int()), args[1:])
	}))
	Define(name+"("+params+") "+result, withEnv(func(env Env, args []Value) (Value, error) {
		c, err := sessionConfig(env)
		if err != nil {
			return types.Null, err
		}
		return f(env, c, args)
	}), Stable)
}

func defineReducer(name, result string, reduce func(*cpu.Task, fulltext.Config, string) (searchValue, error)) {
	defineWithConfig(name, "text", result, func(env Env, c fulltext.Config, args []Value) (Value, error) {
		reduced, err := reduce(env.Task(), c, args[0].Text())
		if err != nil {
			return types.Null, err
		}
		return canonical(reduced)
	})
}

// jsonVector reduces those parts of a document whose kinds are named in a JSON text.
func jsonVector(task *cpu.Task, c fulltext.Config, whole Value, kinds string) (Value, error) {
	v := make(fulltext.Vector)
	words := 0
	add := func(kind, text string) {
		if strings.Contains(kinds, `"`+kind+`"`) || strings.Contains(kinds, `"all"`) {
			words = c.AddTo(task, v, text, words)
		}
	}
	var visit func(part Value) error
	visit = func(part Value) error {
		task.Poll()
		kind := jsonKind(part)
		if kind < jsonb.Array {
			text, err := jsonAsText(part)
			add(strings.Replace(kind.String(), "number", "numeric", 1), text.Text())
			return err
		}
		members, err := jsonParts(part)
		for i := 0; i < len(members) && err == nil; i++ {
			add("key", members[i].key)
			err = visit(members[i].value)
		}
		return err
	}
	if err := visit(whole); err != nil {
		return types.Null, err
	}
	return canonical(v)
}

func lexemeRows(_ Env, args []Value) (rows []Value, _ error) {
	v := vectorOf(args[0])
	for _, lexeme := range v.Lexemes() {
		var places, weights []Value
		for _, p := range v[lexeme] {
			places = append(places, types.NewInt(int64(p.At)))
			weights = append(weights, types.NewText("DCBA"[p.Weight:][:1]))
		}
		rows = append(rows, types.NewText(lexeme), optional(types.NewList(places), places != nil), optional(types.NewList(weights), places != nil))
	}
	return rows, nil
}

// searchValue is a vector or a query.
type searchValue interface{ Canonical() (string, error) }

func canonical(v searchValue) (Value, error) {
	text, err := v.Canonical()
	return types.NewText(text), cmp.Or(err, types.CheckSize(int64(len(text))))
}

// Values hold canonical text, which parses.
func vectorOf(v Value) fulltext.Vector {
	vector, _ := fulltext.ParseVector(nil, v.Text())
	return vector
}

func queryOf(v Value) *fulltext.Query { return fulltext.QueryOf(v.Text()) }

func setWeight(document, letter Value) (Value, error) {
	weight, ok := fulltext.ParseWeight((letter.Text() + "\x00")[0])
	if !ok {
		return types.Null, invalidParameter(`unrecognized weight: "%s"`, letter.Text())
	}
	v := vectorOf(document)
	for _, positions := range v {
		for i := range positions {
			positions[i].Weight = weight
		}
	}
	return canonical(v)
}
