package builtin

import (
	"math"
	"regexp"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/fulltext"
)

func init() {
	for name, byCovers := range map[string]bool{"ts_rank": false, "ts_rank_cd": true} {
		const rest = "tsvector, tsquery, normalization int4=0) float4"
		Define(name+"("+rest, withEnv(func(env Env, args []Value) (float64, error) {
			return rank(env.Task(), byCovers, fulltext.DefaultWeights, args), nil
		}))
		Define(name+"(float4[], "+rest, withEnv(func(env Env, args []Value) (float64, error) {
			weights, err := rankWeights(args[0].Array())
			return rank(env.Task(), byCovers, weights, args[1:]), err
		}))
	}
	defineWithConfig("ts_headline", "text, tsquery, options text=''", "text", func(env Env, c fulltext.Config, args []Value) (Value, error) {
		working := types.PartsCopies * (args[0].Size() + args[1].Size() + args[2].Size())
		if err := env.Reserve(working); err != nil {
			return types.Null, err
		}
		options, err := headlineOptions(args[2].Text())
		if err != nil {
			return types.Null, err
		}
		// Every other byte could be a word to mark.
		marks := len(options.StartSel) + len(options.StopSel) + len(options.FragmentDelimiter)
		marksBytes := (len(args[0].Text())/2 + 1) * marks
		if err := types.CheckSize(int64(marksBytes)); err != nil {
			return types.Null, err
		}
		if err := env.Reserve(working + types.BufferCopies*marksBytes); err != nil {
			return types.Null, err
		}
		return sized(c.Headline(env.Task(), args[0].Text(), queryOf(args[1]), options))
	})
}

func rankWeights(given *array) (fulltext.Weights, error) {
	weights := fulltext.DefaultWeights
	if len(given.Elems) < len(weights) {
		return weights, sqlerr.New(sqlerr.ArraySubscriptError, "array of weight is too short")
	}
	for i := range weights {
		if w := given.Elems[i]; w.IsNull() || w.Float() > 1 {
			return weights, invalidParameter("weight out of range")
		} else if w.Float() >= 0 {
			weights[i] = float32(w.Float())
		}
	}
	return weights, nil
}

// rank takes a document, a query, and a bit for each way to normalize its score.
func rank(task *cpu.Task, byCovers bool, weights fulltext.Weights, args []Value) float64 {
	document := vectorOf(args[0])
	query := queryOf(args[1])
	var score, closeness, length float64
	for _, positions := range document {
		length += float64(max(len(positions), 1))
	}
	logOfLength := math.Log2(length + 1)
	round := func(x float64) float64 { return float64(float32(x)) }
	if byCovers {
		score, closeness = document.RankByCovers(task, query, weights)
		logOfLength = math.Log(length + 1)
		round = func(x float64) float64 { return x }
	} else {
		score = float64(document.Rank(task, query, weights))
	}
	distinct := float64(len(document))
	for bit, divisor := range []float64{logOfLength, length, closeness, distinct, math.Log2(distinct + 1)} {
		if args[2].Int()&(1<<bit) != 0 && divisor > 0 {
			score = round(score / divisor)
		}
	}
	if args[2].Int()&32 != 0 {
		score /= round(score + 1)
	}
	return float64(float32(score))
}

var headlineOption = regexp.MustCompile(`(\w+)\s*=\s*(?:"((?:[^"]|"")*)"|'((?:[^']|'')*)'|([^\s,]*))`)

func headlineOptions(text string) (o fulltext.HeadlineOptions, err error) {
	o = fulltext.HeadlineOptions{StartSel: "<b>", StopSel: "</b>", FragmentDelimiter: " ... ", MaxWords: 35, MinWords: 15, ShortWord: 3}
	words := map[string]*string{"startsel": &o.StartSel, "stopsel": &o.StopSel, "fragmentdelimiter": &o.FragmentDelimiter}
	numbers := map[string]*int{"maxwords": &o.MaxWords, "minwords": &o.MinWords, "shortword": &o.ShortWord, "maxfragments": &o.MaxFragments}
	for _, m := range headlineOption.FindAllStringSubmatch(text, -1) {
		name := strings.ToLower(m[1])
		value := strings.ReplaceAll(m[2], `""`, `"`) + strings.ReplaceAll(m[3], "''", "'") + m[4]
		switch {
		case words[name] != nil:
			*words[name] = value
		case numbers[name] != nil:
			n, err := types.Int4.Parse(types.DefaultEnv, value)
			*numbers[name] = int(n.Int())
			if err != nil {
				return o, err
			}
		case name == "highlightall":
			o.HighlightAll, _ = types.ParseBool(value)
		default:
			return o, invalidParameter(`unrecognized headline parameter: "%s"`, m[1])
		}
	}
	switch {
	case o.HighlightAll:
	case o.MinWords >= o.MaxWords:
		err = invalidParameter("MinWords must be less than MaxWords")
	case o.MinWords <= 0 || o.MaxFragments < 0:
		err = invalidParameter("MinWords must be positive, and MaxFragments not negative")
	}
	return o, err
}
