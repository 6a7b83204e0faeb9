-- Array literals.
SELECT '{ a , "b c" ,NULL,"null", \{ ,""}'::text[], '{{1,2},{3,4}}'::int[], '[0:1]={1,2}'::int[], '{}'::int[], '{{},{}}'::int[], '{1.234}'::numeric(3,1)[], '1 2'::int2vector;
> text:_text | int4:_int4 | int4:_int4 | int4:_int4 | int4:_int4 | numeric:_numeric | int2vector:int2vector
> {a,"b c",NULL,"null","{",""} | {{1,2},{3,4}} | [0:1]={1,2} | {} | {} | {1.2} | 1 2
SELECT '{1,{2}}'::int[];
> ERROR 22P02: malformed array literal: "{1,{2}}"
SELECT '{{1},{2,3}}'::int[];
> ERROR 22P02: malformed array literal: "{{1},{2,3}}"
SELECT '{1,}'::int[];
> ERROR 22P02: malformed array literal: "{1,}"
SELECT '{1} x'::int[];
> ERROR 22P02: malformed array literal: "{1} x"
SELECT '[1:3]={1}'::int[];
> ERROR 22P02: malformed array literal: "[1:3]={1}"
SELECT a[2][1], a[1:2][2:2], a[3][3], a[1], a[2:], array_dims(a), cardinality(a), array_length(a, 2), a || ARRAY[5, 6], a || a FROM (VALUES ('{{1,2},{3,4}}'::int[])) v (a);
> a:int4 | a:_int4 | a:int4 | a:int4 | a:_int4 | array_dims:text | cardinality:int4 | array_length:int4 | ?column?:_int4 | ?column?:_int4
> 3 | {{2},{4}} | NULL | NULL | {{3,4}} | [1:2][1:2] | 4 | 2 | {{1,2},{3,4},{5,6}} | {{1,2},{3,4},{1,2},{3,4}}
SELECT ARRAY[1] || 2.5, ARRAY[1] || '{2}', NULL::int[] || 1, ARRAY[1, NULL] @> ARRAY[NULL::int], ARRAY[1, 2] < ARRAY[1, 2, 0], array_fill(0, '{2,1}', '{3,4}'), array_to_string(ARRAY[1, NULL], ',', '*'), array_sort('{2,NULL,1}'::int[], true), ARRAY[1.5]::int[];
> ?column?:_numeric | ?column?:_int4 | ?column?:_int4 | ?column?:bool | ?column?:bool | array_fill:_int4 | array_to_string:text | array_sort:_int4 | array:_int4
> {1,2.5} | {1,2} | {1} | f | t | [3:4][4:4]={{0},{0}} | 1,* | {NULL,2,1} | {2}
SELECT ARRAY[[1, 2]] || ARRAY[3];
> ERROR 2202E: cannot concatenate incompatible arrays
SELECT array_length('{1}', 1);
> ERROR 42804: could not determine polymorphic type because input has type unknown
SELECT array_agg(ARRAY[n, n]) FROM generate_series(1, 2) n;
> array_agg:_int4
> {{1,1},{2,2}}

-- Enums, domains and rows.
CREATE TYPE mood AS ENUM ('sad', 'happy');
> CREATE TYPE
ALTER TYPE mood ADD VALUE 'ok' BEFORE 'happy';
> ALTER TYPE
SELECT enum_range(NULL::mood), enum_first(NULL::mood), enum_range('ok'::mood, NULL), 'ok'::mood < 'happy', '{happy}'::mood[];
> enum_range:user-defined | enum_first:user-defined | enum_range:user-defined | ?column?:bool | mood:user-defined
> {sad,ok,happy} | sad | {ok,happy} | t | {happy}
SELECT 'angry'::mood;
> ERROR 22P02: invalid input value for enum mood: "angry"
CREATE TYPE item AS (name text, tags text[], mood mood);
> CREATE TYPE
SELECT '("a ""b""","{x,y}",ok)'::item, '(,,)'::item, ROW('', NULL, 'a\b', ROW(1, 'x y')), ARRAY[ROW(1, 'a b')];
> item:user-defined | item:user-defined | row:record | array:_record
> ("a ""b""","{x,y}",ok) | (,,) | ("",,"a\\b","(1,""x y"")") | {"(1,\"a b\")"}
SELECT '(a,{})'::item;
> ERROR 22P02: malformed record literal: "(a,{})"
SELECT '(1)'::record;
> ERROR 0A000: input of anonymous composite types is not implemented
CREATE DOMAIN code AS varchar(3) CHECK (VALUE ~ '^[A-Z]+$');
> CREATE DOMAIN
SELECT 'ABCD'::code, 'AB'::code || 'c', pg_typeof('A'::code), pg_typeof(coalesce('A'::code, 'B'::text));
> code:varchar | ?column?:text | pg_typeof:regtype | pg_typeof:regtype
> ABC | ABc | code | character varying

-- json keeps its text, and jsonb does not.
SELECT '{"b": 1,  "aa": 1e2, "b": "\u00e9\ud83d\ude00"}'::json, '{"b": 1,  "aa": 1e2, "b": "\u00e9\ud83d\ude00"}'::jsonb, '1.0'::jsonb = '1', '"\t\u0001/"'::jsonb;
> json:json | jsonb:jsonb | ?column?:bool | jsonb:jsonb
> {"b": 1,  "aa": 1e2, "b": "\u00e9\ud83d\ude00"} | {"b": "é😀", "aa": 100} | t | "\t\u0001/"
SELECT '{"a": 1,}'::json;
> ERROR 22P02: invalid input syntax for type json
SELECT '01'::jsonb;
> ERROR 22P02: invalid input syntax for type json
SELECT '"\u0000"'::jsonb;
> ERROR 22P05: unsupported Unicode escape sequence
SELECT '1'::json = '1';
> ERROR 42883: operator does not exist: json = unknown
SELECT j FROM unnest('{null,true,false,1,"\"a\"",[],[1],"[0,0]","{}","{\"a\":1}"}'::jsonb[]) j ORDER BY j;
> j:jsonb
> []
> "a"
> 1
> false
> true
> [1]
> [0, 0]
> {}
> {"a": 1}
> NULL
SELECT j -> 'a' -> -1, j #>> '{a,1,b}', j -> 'x', j ->> 'n', j @> '{"a": [{}]}', j ? 'n', j - 'a', j #- '{a,0}', jsonb_extract_path_text(j, 'a', '0'), jsonb_strip_nulls(j) FROM (VALUES ('{"a": [1, {"b": "c"}], "n": null}'::jsonb)) v (j);
> ?column?:jsonb | ?column?:text | ?column?:jsonb | ?column?:text | ?column?:bool | ?column?:bool | ?column?:jsonb | ?column?:jsonb | jsonb_extract_path_text:text | jsonb_strip_nulls:jsonb
> {"b": "c"} | c | NULL | NULL | t | t | {"n": null} | {"a": [{"b": "c"}], "n": null} | 1 | {"a": [1, {"b": "c"}]}
SELECT jsonb_set('{"a": [1]}', '{a,5}', '2'), jsonb_set('{}', '{a,b}', '2'), jsonb_set('{}', '{a}', '2', false), jsonb_insert('[1]', '{0}', '2', true), '1'::jsonb || '{"a": 1}', '1.5'::jsonb::int, jsonb_pretty('{"a": [1, {}], "b": []}');
> jsonb_set:jsonb | jsonb_set:jsonb | jsonb_set:jsonb | jsonb_insert:jsonb | ?column?:jsonb | int4:int4 | jsonb_pretty:text
> {"a": [1, 2]} | {} | {} | [1, 2] | [1, {"a": 1}] | 2 | {
>     "a": [
>         1,
>         {
>         }
>     ],
>     "b": [
>     ]
> }
SELECT '"1"'::jsonb::int;
> ERROR 22023: cannot cast jsonb string to type integer
SELECT * FROM json_each('{"b": [1,  2], "a": "x"}');
> key:text | value:json
> b | [1,  2]
> a | "x"
SELECT * FROM jsonb_each_text('{"b": [1,  2], "a": "x", "c": null}');
> key:text | value:text
> a | x
> b | [1, 2]
> c | NULL
SELECT * FROM jsonb_array_elements_text('[1, "a"]') WITH ORDINALITY;
> value:text | ordinality:int8
> 1 | 1
> a | 2
SELECT json_build_object('a', 1, 2, ARRAY[[1], [2]]), json_build_array(), to_json('NaN'::float8), to_jsonb(timestamptz '2024-01-01 00:00+00'), row_to_json(ROW(1, 'a', NULL)), json_object('{a,1,b,2}');
> json_build_object:json | json_build_array:json | to_json:json | to_jsonb:jsonb | row_to_json:json | json_object:json
> {"a" : 1, "2" : [[1],[2]]} | [] | "NaN" | "2024-01-01T00:00:00+00:00" | {"f1":1,"f2":"a","f3":null} | {"a" : "1", "b" : "2"}
SELECT json_agg(v), jsonb_agg(n), json_object_agg(n, s), jsonb_object_agg(s, n) FROM (VALUES (1, 'a'), (2, 'b')) v (n, s);
> json_agg:json | jsonb_agg:jsonb | json_object_agg:json | jsonb_object_agg:jsonb
> [{"n":1,"s":"a"},
>  {"n":2,"s":"b"}] | [1, 2] | { "1" : "a", "2" : "b" } | {"a": 1, "b": 2}
SELECT * FROM jsonb_populate_record(NULL::item, '{"name": 1, "tags": ["a"], "other": 2}');
> name:text | tags:_text | mood:user-defined
> 1 | {a} | NULL
SELECT * FROM json_populate_recordset(NULL::item, '[{"mood": "ok"}, {"name": "b"}]');
> name:text | tags:_text | mood:user-defined
> NULL | NULL | ok
> b | NULL | NULL
SELECT * FROM jsonb_to_recordset('[{"a": 1, "b": "x"}, {"a": 2}]') AS r (a int, b text);
> a:int4 | b:text
> 1 | x
> 2 | NULL
SELECT * FROM json_to_record('{"a": [1, 2]}') AS r (a int[]);
> a:_int4
> {1,2}
SELECT ('{"a": [1, 2]}'::jsonb)['a'][1];
> jsonb:jsonb
> 2
