package builtin

func init() {
	Define("row_number() int8", RowNumber, CalledOnNull)
	// Each of these is also an aggregate, which tells where a row would stand if it were in the group.
	for _, ranking := range []struct {
		name, result string
		function     WindowFunction
	}{
		{"rank", "int8", Rank},
		{"dense_rank", "int8", DenseRank},
		{"percent_rank", "float8", PercentRank},
		{"cume_dist", "float8", CumeDist},
	} {
		Define(ranking.name+"() "+ranking.result, ranking.function, CalledOnNull)
		Define(ranking.name+"(variadic any) "+ranking.result, ranking.function, CalledOnNull, orderedSet)
	}
	Define("ntile(int4) int4", Ntile)
	for _, arguments := range []string{
		"(anyelement) anyelement",
		"(anyelement, int4) anyelement",
		"(anycompatible, int4, anycompatible) anycompatible",
	} {
		Define("lag"+arguments, Lag)
		Define("lead"+arguments, Lead)
	}
	Define("first_value(anyelement) anyelement", FirstValue)
	Define("last_value(anyelement) anyelement", LastValue)
	Define("nth_value(anyelement, int4) anyelement", NthValue)
}
