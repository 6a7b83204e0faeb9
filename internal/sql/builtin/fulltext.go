package builtin

import (
	"fmt"

	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/fulltext"
)

func init() {
	defineReducer("to_tsvector", "tsvector", func(c fulltext.Config, text string) (fmt.Stringer, error) { return c.Vector(text), nil })
	defineReducer("to_tsquery", "tsquery", func(c fulltext.Config, text string) (fmt.Stringer, error) { return c.Query(text) })
	defineReducer("websearch_to_tsquery", "tsquery", func(c fulltext.Config, text string) (fmt.Stringer, error) { return c.WebSearch(text) })
	defineReducer("plainto_tsquery", "tsquery", func(c fulltext.Config, text string) (fmt.Stringer, error) { return c.AllWords(fulltext.And, text) })
	defineReducer("phraseto_tsquery", "tsquery", func(c fulltext.Config, text string) (fmt.Stringer, error) { return c.AllWords(fulltext.Phrase, text) })

	matches := func(document, query Value) (Value, error) {
		found, err := vectorOf(document).Matches(queryOf(query))
		return types.NewBool(found), err
	}
	Define("@@(tsvector, tsquery) bool", matches)
	Define("@@(tsquery, tsvector) bool", func(query, document Value) (Value, error) { return matches(document, query) })
	Define("ts_rank(tsvector, tsquery) float4", func(document, query Value) (Value, error) {
		return types.NewFloat(float64(vectorOf(document).Rank(queryOf(query)))), nil
	})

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
			// Parsing it again keeps it within the limit on size.
			return types.TSQuery.Parse(types.DefaultEnv, fulltext.Join(fulltext.Operator(op), queryOf(a), queryOf(b), 1).String())
		})
	}
}

// defineReducer defines a function of a configuration and a text, and one of
// the text alone, which uses the session's.
func defineReducer(name, result string, reduce func(fulltext.Config, string) (fmt.Stringer, error)) {
	with := func(config, text Value) (Value, error) {
		reduced, err := reduce(fulltext.Config(config.Int()), text.Text())
		if err != nil {
			return types.Null, err
		}
		return canonical(reduced)
	}
	Define(name+"(regconfig, text) "+result, with)
	Define(name+"(text) "+result, func(env Env, _ *Call, args []Value) (Value, error) {
		setting, _ := env.Setting("default_text_search_config")
		config, err := types.RegConfig.Parse(env, setting)
		if err != nil {
			return types.Null, err
		}
		return with(config, args[0])
	}, Stable)
}

func canonical(v fmt.Stringer) (Value, error) {
	text := v.String()
	return types.NewText(text), types.CheckSize(int64(len(text)))
}

// Values hold canonical text, which parses.
func vectorOf(v Value) fulltext.Vector {
	vector, _ := fulltext.ParseVector(v.Text())
	return vector
}

func queryOf(v Value) *fulltext.Query {
	query, _ := fulltext.ParseQuery(v.Text())
	return query
}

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
