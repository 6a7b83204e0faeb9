package queries

import "strings"

// sqlType is what the generator knows of a type. In a template, {int} stands for
// an expression of the type named int, and {"int} for one of its literals.
type sqlType struct {
	name, column string // in templates, and in CREATE TABLE
	literals     []string
	// canonical, if not empty, makes equal values print alike, as 1.0 and 1.00 do
	// not. A query that keeps one of several equal values needs that. Types that
	// have no such form, or no order, say "none".
	canonical string
	// templates yield this type, and never fail.
	templates []string
}

func list(text string) (items []string) {
	for line := range strings.Lines(text) {
		for item := range strings.SplitSeq(line, " ; ") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}

var sqlTypes = []*sqlType{
	{"bool", "boolean", list(`t ; f`), "", list(`
		{bool} AND {bool} ; {bool} OR {bool} ; NOT {bool} ; {bool} IS TRUE ; {bool} IS NOT FALSE ; {bool} IS UNKNOWN
		{int} < {big} ; {small} = {int} ; {int} >= {num} ; {float} > {int} ; {real} <= {float} ; {char} = {text} ; {varchar} < {text} ; {char} = {varchar}
		{date} < {ts} ; {ts} >= {tstz} ; {date} = {tstz} ; {int} = ANY({ints}) ; {int} <> ALL({ints}) ; {text} = ANY({texts})
		({int}, {text}) < ({int}, {text}) ; ({int}, {bool}) = ({int}, {bool}) ; ({int}, {int}) IN ((1, 2), (3, 3), ({int}, 1))
		{text} LIKE 'a%' ; {text} LIKE '%b_%' ; {text} NOT ILIKE '%É%' ; {char} LIKE '%c' ; {varchar} LIKE 'ab!%%' ESCAPE '!' ; {text} SIMILAR TO '(a|b)+%'
		{text} ~ '^[a-c]+$' ; {text} ~* '\w\s\w' ; {text} !~ '\d{2,}' ; starts_with({text}, {text}) ; regexp_like({text}, 'B.', 'i')
		{jsonb} @> {jsonb} ; {jsonb} <@ {jsonb} ; {jsonb} ? {text} ; {jsonb} ?| {texts} ; {jsonb} ?& {texts}
		{ints} @> {ints} ; {ints} && {ints} ; {texts} <@ {texts} ; {inet} << {inet} ; {inet} >>= {inet} ; {inet} && {inet}
		({ts}, {ts}) OVERLAPS ({ts}, {ts}) ; {range} && {range} ; {range} @> coalesce({int}, 0) ; '(2,5]'::int4range @> {int} ; {int} <@ '(,0]'::int4range ; {range} <@ {range} ; {range} -|- {range} ; {jsonb} @? '$.a.b[*] ? (@ > 1)' ; {jsonb} @@ '$[*] == "a"'
{text} ~ '(\w)\1|[[:punct:]](?!\s)' ; {text} IS JSON ; isfinite({date}) ; {int}::boolean ; {pair} IS NOT NULL`)},
	{"small", "smallint", list(`0 ; 1 ; 2 ; -3 ; 7`), "", list(`{small} % 5::int2 ; -{small} ; {small} & {small} ; ({int} % 100)::int2`)},
	{"int", "integer", list(`0 ; 1 ; 2 ; 3 ; 5 ; -1 ; -7 ; 10 ; 42`), "", list(`
		{int} + {int} ; {int} - {small} ; {int} % 20 * ({int} % 20) ; {int} / 3 ; {int} % 4 ; -{int} ; abs({int}) ; {int} & {int} ; {int} | {int} ; {int} # {int} ; ~{int} ; {int} >> 1
		gcd({int}, {int}) ; length({text}) ; length({char}) ; octet_length({text}) ; position({text} IN {text}) ; ascii({text}) ; length({bytes}) ; regexp_count({text}, '[ab]')
		({date} - {date}) % 1000 ; cardinality({ints}) ; array_length({texts}, 1) ; {ints}[{int}] ; array_position({ints}, {int}) ; {bool}::int ; ({num} % 1000)::int
		{bits}::int ; masklen({inet}) ; family({inet}) ; {pair}.n ; num_nulls({int}, {text}) ; {positive} + 0 ; width_bucket({num}, -5, 20, 4)`)},
	{"big", "bigint", list(`0 ; 1 ; 3 ; -2 ; 5000000000 ; -4000000001`), "", list(`{big} + {int} ; {big} - {big} ; {big} / 7 ; {big} % 1000 * {int} ; {int}::bigint ; bit_count({bits}) ; crc32({bytes})`)},
	{"num", "numeric", list(`0 ; 1 ; 1.00 ; 2.5 ; -0.5 ; 3.14159 ; 100 ; 0.001 ; -12345.678 ; 99999999999999999999.5`), "round(%s, 3)", list(`
		{num} + {num} ; {num} - {int} ; {num} * {num} ; {num} / 7 ; {num} / 0.03 ; {int} / 3.0 ; {num} % 2.5 ; -{num} ; abs({num}) ; round({num}) ; round({num}, {small}) ; trunc({num}, 1)
		ceil({num}) ; floor({num}) ; sign({num}) ; sqrt(abs({num})) ; trim_scale({num}) ; div({num}, 1.5) ; {big}::numeric ; {float}::numeric ; ({num} % 100)::numeric(6,2) ; {price} * 1
		extract(year FROM {date}) ; extract(dow FROM {ts}) ; extract(epoch FROM {tstz}) ; extract(second FROM {time}) ; extract(epoch FROM {span}) ; extract(week FROM {date})`)},
	{"real", "real", list(`0 ; 1.5 ; -2.25 ; 100 ; 0.1`), "%s + 0::real", list(`{real} + {real} ; {real} * {real} ; {int}::real ; abs({real})`)},
	{"float", "double precision", list(`0 ; 1 ; 0.5 ; -2.5 ; 3.75 ; 0.1 ; 1e10 ; 1.5e-5`), "%s + 0::float8", list(`
		{float} + {float} ; {float} * {int} ; {float} / 3 ; {float} - {real} ; -{float} ; round({float}) ; ceil({float}) ; trunc({float}) ; sqrt(abs({float})) ; sign({float})
		{num}::float8 ; {num} + {float} ; date_part('hour', {ts}) ; date_part('epoch', {span})`)},
	{"text", "text", append(list(`a ; b ; ab ; abc ; Abc d ; héllo É ; 12 ; a,b,,c ; it's ; x%y_z ; "q" \ ; 日本`), "", " a "), "", list(`
		{text} || {text} ; {text} || {int} ; {char} || 'x' ; lower({text}) ; upper({text}) ; initcap({text}) ; reverse({text}) ; left({text}, {int}) ; right({text}, {int})
		substr({text}, {int}) ; substring({text} FROM {int} FOR 2) ; trim({text}) ; trim(LEADING 'a' FROM {text}) ; rtrim({text}, {text}) ; lpad({text}, {small}, {text}) ; rpad({text}, 5)
		replace({text}, {text}, {text}) ; translate({text}, 'abé', {text}) ; repeat({text}, {small}) ; split_part({text}, ',', 2) ; split_part({text}, {text}, -1) ; overlay({text} PLACING {text} FROM 2)
		concat({text}, {int}, {bool}) ; concat_ws({text}, {date}, {text}, {num}) ; format('%s|%L|%5s|%-4s|%1$s', {text}, {text}, {int}, {bool}) ; quote_literal({text}) ; quote_ident({text}) ; quote_nullable({int})
		md5({text}) ; encode({bytes}, 'hex') ; encode({bytes}, 'base64') ; encode({bytes}, 'escape') ; to_hex({int})
		regexp_replace({text}, '(.)(b|l)', '\2\1\&') ; regexp_replace({text}, '[aeé]', {text}, 'gi') ; substring({text} FROM '[a-z]+') ; regexp_substr({text}, '\w', 1, 2)
		to_char({ts}, 'YYYY-MM-DD HH24:MI:SS.MS Dy Mon') ; to_char({tstz}, 'FMDay, FMDDth FMMonth YY HH12 am TZ OF') ; to_char({date}, 'IYYY-IW-ID DDD Q WW J') ; to_char({num}, 'FM999,990.00') ; to_char({int}, 'S000')
		{jsonb} ->> {text} ; {jsonb} ->> {int} ; {jsonb} #>> {texts} ; {json} ->> 'a' ; jsonb_typeof({jsonb}) ; json_typeof({json}) ; jsonb_pretty({jsonb})
		array_to_string({ints}, {text}) ; array_to_string({texts}, '-', '?') ; {texts}[1] ; host({inet}) ; {pair}.label
		{bool}::text ; {num}::text ; {float}::text ; {char}::text ; {date}::text ; {tstz}::text ; {span}::text ; {uuid}::text ; {jsonb}::text ; {texts}::text ; {mood}::text ; {pair}::text ; {inet}::text ; {bits}::text ; {oid}::text`)},
	{"varchar", "varchar(6)", list(`a ; ab ; ab%c ; é`), "", list(`{text}::varchar(3) ; {char}::varchar ; {int}::varchar`)},
	{"char", "char(4)", list(`a ; ab ; abc ; é`), "%s::char(4)", list(`{text}::char(3) ; {varchar}::char(5)`)},
	{"bytes", "bytea", list(`\x ; \x00 ; \x00ff10 ; abc ; \x5c27`), "", list(`{bytes} || {bytes} ; substr({bytes}, {int}, 2) ; convert_to({text}, 'UTF8') ; sha256({bytes}) ; btrim({bytes}, {bytes}) ; decode(md5({text}), 'hex')`)},
	{"date", "date", list(`2024-02-29 ; 2024-01-31 ; 1999-12-31 ; 2024-03-10 ; 1969-07-20 ; 2021-01-03`), "", list(`{date} + {int} ; {date} - {small} ; {ts}::date ; {tstz}::date ; make_date(2020, 2, abs({int}) % 28 + 1)`)},
	{"time", "time", list(`00:00 ; 02:30 ; 12:34:56.789 ; 23:59:59.999999`), "", list(`{time} + {span} ; {time} - {span} ; {ts}::time ; {tstz}::time(2) ; {span}::time`)},
	{"ts", "timestamp", list(`2024-02-29 12:00 ; 2024-03-10 02:30 ; 2024-11-03 01:30 ; 1999-12-31 23:59:59.5 ; 1969-07-20 20:17:40.123456`), "", list(`
		{ts} + {span} ; {ts} - {span} ; {date} + {time} ; {date} + {span} ; {date}::timestamp ; {tstz}::timestamp ; {ts}::timestamp(0) ; date_trunc('month', {ts}) ; date_trunc('week', {ts})
		{tstz} AT TIME ZONE 'Asia/Kolkata' ; {tstz} AT TIME ZONE 'UTC' ; date_bin('15 minutes', {ts}, {ts})`)},
	{"tstz", "timestamptz", list(`2024-03-10 06:59:59+00 ; 2024-11-03 01:30-04 ; 2024-11-02 01:30 ; 2000-01-01 00:00+05:30 ; 1985-06-15 12:00:00.25Z`), "", list(`
		{tstz} + {span} ; {tstz} - {span} ; {ts}::timestamptz ; {date}::timestamptz ; {ts} AT TIME ZONE 'Europe/Paris' ; date_trunc('day', {tstz}) ; date_trunc('hour', {tstz})
		date_trunc('quarter', {tstz}, 'Australia/Sydney') ; to_timestamp({int} * 86400.5)`)},
	{"span", "interval", list(`0 ; 1 day ; 24 hours ; 1 mon ; -1 year 2 mons ; 90 minutes ; 3 days -04:05:06.7 ; 1.5 weeks`), "make_interval(secs => extract(epoch FROM justify_interval(%s)))", list(`
		{span} + {span} ; {span} - {span} ; -{span} ; {span} * 2.5 ; {span} / 7 ; {ts} - {ts} ; {tstz} - {tstz} ; {time} - {time} ; age({ts}, {ts}) ; age({tstz}, {tstz})
		justify_days({span}) ; justify_hours({span}) ; justify_interval({span}) ; date_trunc('hour', {span}) ; make_interval(days => {int}, mins => {int})`)},
	{"uuid", "uuid", list(`00000000-0000-0000-0000-000000000000 ; a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 ; FFFFFFFFFFFF4FFF8FFFFFFFFFFFFFFF`), "", list(`md5({text})::uuid`)},
	{"json", "json", list(`{"a": 1,  "a" : [2, null]} ; [1, "é", {"b":null}] ; "x\ny" ; null ; 1.50`), "none", list(`
		{json} -> 'a' ; {json} -> {int} ; {json} #> {texts} ; {jsonb}::json ; to_json({text}) ; to_json({tstz}) ; to_json({ints}) ; row_to_json({pair}) ; json_strip_nulls({json})
		json_build_object('k', {int}, 'l', {json}) ; json_build_array({float}, {date}, {bool}, {span})`)},
	{"jsonb", "jsonb", list(`{"a": 1} ; {"a": {"b": [1, 2]}, "ab": null} ; {"b": "a"} ; [1, "a", [2], {"a": 1}] ; ["a", "b"] ; "a" ; 1 ; true ; null ; {} ; []`), "to_jsonb(%s::text)", list(`
		{jsonb} -> {text} ; {jsonb} -> {int} ; {jsonb} #> {texts} ; {jsonb} || {jsonb} ; {json}::jsonb ; to_jsonb({num}) ; to_jsonb({texts}) ; to_jsonb({pair}) ; to_jsonb({ts}) ; jsonb_strip_nulls({jsonb})
jsonb_path_query_array({jsonb}, 'lax $.**.a') ; jsonb_path_query_first({jsonb}, '$[last].type()') ; JSON_QUERY({jsonb}, '$[*]' WITH CONDITIONAL WRAPPER)
		jsonb_build_object('a', {jsonb}, 'bb', {text}, 'c', {mood}) ; jsonb_build_array({int}, {jsonb}) - {int} ; jsonb_build_object('a', 1, 'b', {int}) - {text}
		jsonb_set(jsonb_build_object('a', {int}), '{b}', {jsonb}) ; jsonb_insert(jsonb_build_array({int}, 2), ARRAY[{"int}::text], {jsonb})`)},
	{"ints", "integer[]", list(`{} ; {1} ; {1,2,3} ; {3,NULL,1} ; {2,2} ; [0:1]={5,1}`), "", list(`
		ARRAY[{int}, {int}] ; {ints} || {ints} ; {ints} || {int} ; array_prepend({int}, {ints}) ; {ints}[{int}:{int}] ; {ints}[:2] ; array_remove({ints}, {int}) ; array_replace({ints}, {int}, {int})
		array_positions({ints}, {int}) ; array_sort({ints}) ; array_reverse({ints})`)},
	{"texts", "text[]", list(`{} ; {a} ; {a,b} ; {a,b,0} ; {"x y",NULL,"",null_} ; {1}`), "", list(`
		ARRAY[{text}, {varchar}] ; {texts} || {text} ; {ints}::text[] ; string_to_array({text}, ',') ; string_to_array({text}, {text}, 'b') ; regexp_split_to_array({text}, '\s*') ; regexp_match({text}, '(a)|(b)(c)?')`)},
	{"mood", "mood", list(`sad ; ok ; happy`), "", list(`enum_last({mood}) ; {mood}::text::mood`)},
	{"positive", "positive", list(`1 ; 2 ; 30`), "", list(`(abs({int}) + 1)::positive`)},
	{"price", "numeric(8,2)", list(`0 ; 19.99 ; 5 ; -0.005`), "round(%s, 2)", list(`({num} % 1000)::numeric(8,2)`)},
	{"pair", "pair", list(`(1,a) ; (1,) ; (,) ; (2,"x, ""y""") ; (0,"")`), "", list(`ROW({int}, {text})::pair`)},
	{"inet", "inet", list(`10.0.0.1 ; 10.0.0.0/8 ; 10.1.2.3/16 ; 192.168.1.5/24 ; ::1 ; 2001:db8::1/32`), "", list(`network({inet})::inet ; broadcast({inet}) ; netmask({inet}) ; set_masklen({inet}, 12)`)},
	{"bits", "bit(4)", list(`0000 ; 1010 ; 0111 ; 1111`), "", list(`{bits} & {bits} ; {bits} | {bits} ; {bits} # {bits} ; ~{bits} ; {bits} << {small} ; {int}::bit(4) ; ({bits} || {bits})::bit(4)`)},
	// No template asks whether a constant that is empty or unbounded holds NULL: see docs/sql.md.
	{"range", "int4range", list(`empty ; [1,3) ; (2,5] ; [3,) ; (,0] ; (,)`), "", list(`{range} * {range} ; range_merge({range}, {range}) ; int4range({int}, NULL, '(]')`)},
	{"oid", "oid", list(`0 ; 23 ; 4294967295`), "", list(`{int}::oid ; 'text'::regtype::oid ; pg_typeof({num})::oid`)},
}

// anyTypeTemplates yield the type T of their operands.
var anyTypeTemplates = list(`CASE WHEN {bool} THEN {T} ELSE {T} END ; CASE {int} WHEN 1 THEN {T} WHEN {int} THEN {T} END ; coalesce({T}, {T})`)

// orderedTemplates are like those, for a type with an order.
var orderedTemplates = list(`nullif({T}, {T}) ; greatest({T}, {T}) ; least({T}, {T}, {T})`)

// comparisons test values of any ordered type T.
var comparisons = list(`
	{T} = {T} ; {T} <> {T} ; {T} < {T} ; {T} >= {T} ; {T} = {"T} ; {T} > {"T} ; {T} <= {"T} ; {T} BETWEEN {"T} AND {"T}
	{T} IN ({"T}, {"T}, {T}) ; {T} NOT IN ({"T}, {"T}) ; {T} IS NULL ; {T} IS NOT NULL ; {T} IS DISTINCT FROM {T}`)

// fallible templates fail for some operands. Which parts of a query are evaluated
// depends on its plan, so they stand only at the top of a plain select list.
var fallible = list(`
	{int} / {int} ; {big} * {big} ; {int} * 100000000 ; {small} * 10000::int2 ; {big}::int ; {num}::bigint ; {float}::int ; {int} % {int} ; lcm({int}, {int}) ; {int} << {int}
	{num} / {num} ; {num} % {num} ; {num}::numeric(5,2) ; {num}::real ; sqrt({num}) ; ln({num}) ; log({num}) ; exp({num} % 30) ; ({num} % 1000) ^ {small} ; power({num} % 100, {price} % 10) ; log({price}, {num})
	{float} / {float} ; sqrt({float}) ; round(ln({float})::numeric, 9) ; round(sin({real})::numeric, 9) ; round(asin({float})::numeric, 9) ; ({float} ^ {small})::real ; exp({float})::real
	{text}::int ; {text}::numeric ; {text}::boolean ; {text}::date ; {text}::jsonb ; {text}::mood ; {text}::interval ; {text}::int[] ; {text}::uuid ; {text}::bytea ; {int}::positive
	substr({text}, {int}, {int}) ; chr({int}) ; split_part({text}, {text}, {int}) ; overlay({text} PLACING 'x' FROM {int} FOR {int}) ; format({text}, {text}) ; {text} LIKE {text} ; get_byte({bytes}, {int}) ; convert_from({bytes}, 'UTF8')
	make_date(2023, {int}, {int}) ; make_time({int}, {int}, {float}) ; {span} / {float} ; {span} * {real} ; {span}::interval day to minute ; to_char({span}, 'HH24:MI:SS DD MM')
	to_char({num}, '9G999D99') ; to_char({price}, 'FM90.99') ; to_char({price}, '999.9MI') ; to_char({int}, '99th') ; to_char({price}, '0999PR') ; to_date({date}::text, 'YYYY-MM-DD') ; to_timestamp({ts}::text, 'YYYY-MM-DD HH24:MI:SS.US')
	extract(century FROM {ts}) ; extract(isoyear FROM {tstz}) ; extract(timezone FROM {tstz}) ; extract(julian FROM {ts}) ; extract(month FROM {span}) ; extract(quarter FROM {span}) ; extract(hour FROM {date})
	{jsonb} - {text} ; {jsonb} - {int} ; {jsonb} #- {texts} ; jsonb_set({jsonb}, {texts}, {jsonb}) ; jsonb_insert({jsonb}, {texts}, {jsonb}, {bool}) ; jsonb_array_length({jsonb}) ; {jsonb}::int ; {jsonb}::boolean ; jsonb_object({texts})
	ARRAY[{ints}, {ints}] ; trim_array({ints}, {int}) ; array_fill({text}, ARRAY[{"small}, 2]) ; {inet} + {big} ; {inet} - {inet} ; get_bit({bits}, {int})`)

// aggregates are by the type that they yield. None depends on the order of its rows.
var aggregates = map[string][]string{
	"big":   list(`count(*) ; count({text}) ; count(DISTINCT {int}) ; count(DISTINCT {num}) ; count(DISTINCT {jsonb}) ; sum({int}) ; sum(DISTINCT {small}) ; max({big})`),
	"int":   list(`min({int}) ; max({int}) ; bit_or({int}) ; bit_xor({int})`),
	"num":   list(`sum({num}) ; sum({big}) ; avg({int}) ; avg({num}) ; stddev({int}) ; var_pop({price})`),
	"bool":  list(`bool_and({bool}) ; bool_or({bool})`),
	"text":  list(`min({text}) ; max({varchar})`),
	"date":  list(`min({date})`),
	"tstz":  list(`max({tstz})`),
	"span":  list(`sum({span}) ; avg({span})`),
	"ints":  list(`max({ints})`),
	"mood":  list(`max({mood})`),
	"float": list(`sum({int}::float8) ; avg({small}::real)`),
}

// sortedAggregates take one operand, %[1]s, of the type before the colon.
var sortedAggregates = list(`
	int:array_agg(%[1]s ORDER BY %[1]s DESC) ; text:string_agg(%[1]s, ',' ORDER BY %[1]s) ; text:array_agg(DISTINCT %[1]s ORDER BY %[1]s)
	date:jsonb_agg(%[1]s ORDER BY %[1]s NULLS FIRST) ; pair:json_agg(%[1]s ORDER BY %[1]s) ; int:mode() WITHIN GROUP (ORDER BY %[1]s)
int:rank(2) WITHIN GROUP (ORDER BY %[1]s DESC) ; text:cume_dist('ab') WITHIN GROUP (ORDER BY %[1]s NULLS FIRST)
	text:percentile_disc(0.3) WITHIN GROUP (ORDER BY %[1]s) ; int:percentile_cont(ARRAY[0.25, 0.5]) WITHIN GROUP (ORDER BY %[1]s)`)

var (
	rankings        = list(`rank() ; dense_rank() ; percent_rank() ; cume_dist()`)
	positionalCalls = list(`row_number() ; ntile(3) ; lag({int}) ; lead({text}, 2, 'none') ; first_value({date}) ; last_value({num}) ; nth_value({int}, 2)`)
	windowedCalls   = list(`count(*) ; count({int}) ; sum({int}) ; avg({big}) ; sum({price}) ; min({text}) ; max({ts}) ; bool_or({bool}) ; sum({int}) FILTER (WHERE {bool})`)
	frameBounds     = list(`UNBOUNDED PRECEDING AND CURRENT ROW ; 2 PRECEDING AND 1 FOLLOWING ; CURRENT ROW AND UNBOUNDED FOLLOWING ; 3 PRECEDING AND 1 PRECEDING ; 1 FOLLOWING AND 4 FOLLOWING`)
	frameExclusions = []string{"", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"}
)

// tableFunctions yield one column, of the type before the colon.
var tableFunctions = list(`
	int:generate_series({small}, 4) ; int:generate_series(5, {small}, -2) ; int:unnest({ints}) ; text:unnest({texts}) ; int:generate_subscripts({ints}, 1)
	text:regexp_split_to_table({text}, ',') ; texts:regexp_matches({text}, '[a-c]', 'g') ; jsonb:jsonb_array_elements('[]' || {jsonb})
	text:jsonb_object_keys(jsonb_build_object('a', 1, 'b', {int})) ; ts:generate_series({"ts}, '1969-09-01', '1 month')`)
