-- Canonical text.
SELECT '$.a[*] ? (@.b>1&&@."c d"<>"x"||!(@ starts with $p)).size()'::jsonpath, 'STRICT $.**{1 to last}[0,1 to last-1].*'::jsonpath, '1+2*-$.a'::jsonpath, '(1+2).abs()'::jsonpath;
> jsonpath:jsonpath | jsonpath:jsonpath | jsonpath:jsonpath | jsonpath:jsonpath
> $."a"[*]?(@."b" > 1 && @."c d" != "x" || !(@ starts with $"p")).size() | strict $.**{1 to last}[0,1 to last - 1].* | (1 + 2 * -$."a") | (1 + 2).abs()
SELECT '$ ? ((@ like_regex "^a" flag "i") is unknown && exists(@.a))'::jsonpath, '$.a == .5e1'::jsonpath, '-(-1)'::jsonpath, '$.last.type.decimal(3,1)'::jsonpath;
> jsonpath:jsonpath | jsonpath:jsonpath | jsonpath:jsonpath | jsonpath:jsonpath
> $?((@ like_regex "^a" flag "i") is unknown && exists (@."a")) | ($."a" == 5) | 1 | $."last"."type".decimal(3,1)
SELECT '$.a +'::jsonpath;
> ERROR 42601: syntax error at end of jsonpath input
SELECT '@.a'::jsonpath;
> ERROR 42601: @ is not allowed in root expressions
SELECT '$ ? (@.a)'::jsonpath;
> ERROR 42601: syntax error at or near ")" of jsonpath input

CREATE TABLE t AS SELECT '{"n": 5, "s": "Abc", "l": [{"p": 1.5, "q": [1, 2]}, {"p": 20, "q": 3}, {"r": null}], "d": ["2024-01-05", "2024-03-01 10:00:00+02"]}'::jsonb AS j;
> SELECT 1
SELECT p, jsonb_path_query_array(j, p::jsonpath, '{"min": 2}', true) FROM t, unnest(ARRAY['$.l.p', '$.l[*].q[*]', '$.l[last].r', '$.l[0 to 1, 7].p * 2', '$.l[1].p / 3', '-$.l.p', '$.l ? (@.p > $min).q',
  '$.l.q ? (@ >= 2)', 'strict $.l[*].p', 'strict $.**.p', '$.**{2}.size()', '$.*.type()', '$.l[0].keyvalue().key', '$.l ? (@.r == null || !exists(@.q))', '$.l ? ((@.p > "a") is unknown).p.floor()', '$.s like_regex "^a" flag "i"',
  '$.s starts with "A"', '$.n == "5"', '$.l.p != 20', '$.n.string().double()', '$.l.p.integer()', '$.l.p.decimal(2,1)', '$.n.boolean()', '$.d.datetime().type()', '$.d[0] ? (@.date() < "2024-02-01 00:00:00".datetime())', '$.d[1].timestamp_tz()', '$.n[0]']) p;
> p:text | jsonb_path_query_array:jsonb
> $.l.p | [1.5, 20]
> $.l[*].q[*] | [1, 2, 3]
> $.l[last].r | [null]
> $.l[0 to 1, 7].p * 2 | []
> $.l[1].p / 3 | [6.6666666666666667]
> -$.l.p | [-1.5, -20]
> $.l ? (@.p > $min).q | [3]
> $.l.q ? (@ >= 2) | [2, 3]
> strict $.l[*].p | [1.5, 20]
> strict $.**.p | [1.5, 20]
> $.**{2}.size() | [1, 1, 1, 1, 1]
> $.*.type() | ["array", "array", "number", "string"]
> $.l[0].keyvalue().key | ["p", "q"]
> $.l ? (@.r == null || !exists(@.q)) | [{"r": null}]
> $.l ? ((@.p > "a") is unknown).p.floor() | [1, 20]
> $.s like_regex "^a" flag "i" | [true]
> $.s starts with "A" | [true]
> $.n == "5" | [null]
> $.l.p != 20 | [true]
> $.n.string().double() | [5]
> $.l.p.integer() | [2, 20]
> $.l.p.decimal(2,1) | [1.5]
> $.n.boolean() | [true]
> $.d.datetime().type() | ["date", "timestamp with time zone"]
> $.d[0] ? (@.date() < "2024-02-01 00:00:00".datetime()) | ["2024-01-05"]
> $.d[1].timestamp_tz() | ["2024-03-01T10:00:00+02:00"]
> $.n[0] | [5]
SELECT j @? '$.l.q ? (@ > 2)', j @? 'strict $.x', j @@ '$.n > 4', j @@ '$.n', jsonb_path_query_first(j, '$.l.p'), jsonb_path_exists(j, '$.x'), jsonb_path_match(j, '$.n < $m', '{"m": 9}') FROM t;
> ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | jsonb_path_query_first:jsonb | jsonb_path_exists:bool | jsonb_path_match:bool
> t | NULL | t | NULL | 1.5 | f | t
SELECT jsonb_path_query(j, '$.l[*].p') FROM t;
> jsonb_path_query:jsonb
> 1.5
> 20
SELECT jsonb_path_query(j, 'strict $.x') FROM t;
> ERROR 2203A: JSON object does not contain key "x"
SELECT jsonb_path_query(j, 'strict $.l[3]') FROM t;
> ERROR 22033: jsonpath array subscript is out of bounds
SELECT jsonb_path_query(j, '$.s.abs()') FROM t;
> ERROR 22036: jsonpath item method .abs() can only be applied to a numeric value
SELECT jsonb_path_query(j, '$.s + 1') FROM t;
> ERROR 22038: left operand of jsonpath operator + is not a single numeric value
SELECT jsonb_path_query(j, '$x') FROM t;
> ERROR 42704: could not find jsonpath variable "x"
SELECT jsonb_path_query(j, '$.d ? (@.datetime() > "2024-02-01".datetime())') FROM t;
> ERROR 0A000: cannot convert value from date to timestamptz without time zone usage
SELECT jsonb_path_query_tz(j, '$.d ? (@.datetime() > "2024-02-01".datetime())') FROM t;
> jsonb_path_query_tz:jsonb
> "2024-03-01 10:00:00+02"

-- The standard's functions, through a view so that they are also written out and read again.
CREATE VIEW v AS SELECT JSON_VALUE(j, '$.n' RETURNING int) AS a, JSON_VALUE(j, '$.x' DEFAULT 'none' ON EMPTY) AS b, JSON_VALUE(j, '$.s' RETURNING int DEFAULT -1 ON ERROR) AS c,
  JSON_QUERY(j, '$.l[*] ? (@.p > $m).p' PASSING 1 AS m WITH WRAPPER) AS d, JSON_QUERY(j, '$.s' RETURNING text OMIT QUOTES) AS e, JSON_QUERY(j, '$.l[0].q' RETURNING int[]) AS f,
  JSON_QUERY(j, '$.l.p' EMPTY OBJECT ON ERROR) AS g, JSON_EXISTS(j, 'strict $.x') AS h, JSON_OBJECT('a': 1, 'b' VALUE NULL ABSENT ON NULL) AS i, JSON_ARRAY(1, NULL, j -> 's') AS k,
  JSON_ARRAY(NULL NULL ON NULL RETURNING text) AS l, j::text IS JSON OBJECT AS m, '{' IS NOT JSON AS n FROM t;
> CREATE VIEW
TABLE v;
> a:int4 | b:text | c:int4 | d:jsonb | e:text | f:_int4 | g:jsonb | h:bool | i:json | k:jsonb | l:text | m:bool | n:bool
> 5 | none | -1 | [1.5, 20] | Abc | {1,2} | {} | f | {"a" : 1} | [1, "Abc"] | [null] | t | t
SELECT JSON_OBJECT(), json_object('{a,1}'), JSON_OBJECT('a': '[1]' FORMAT JSON RETURNING jsonb), JSON('{"a":1}'), JSON_SCALAR('x'), JSON_SERIALIZE('[1]'), JSON_VALUE('true', '$');
> json_object:json | json_object:json | json_object:jsonb | json:json | json_scalar:json | json_serialize:text | json_value:text
> {} | {"a" : "1"} | {"a": [1]} | {"a":1} | "x" | [1] | t
SELECT JSON_ARRAYAGG(n ORDER BY n DESC), JSON_OBJECTAGG(k: n ABSENT ON NULL RETURNING jsonb) FILTER (WHERE k < 'c') FROM (VALUES ('a', 1), ('b', NULL), ('c', 3)) t (k, n);
> json_arrayagg:json | json_objectagg:jsonb
> [3, 1] | {"a": 1}
SELECT JSON_VALUE(j, '$.l' ERROR ON ERROR) FROM t;
> ERROR 2203F: JSON path expression in JSON_VALUE must return single scalar item
SELECT JSON_VALUE(j, '$.x' ERROR ON EMPTY) FROM t;
> ERROR 22035: no SQL/JSON item found for specified path
SELECT row_to_json(ROW(1, 2), true), jsonb_set_lax('{"a": 1}', '{a}', NULL, true, 'delete_key'), t.to_jsonb -> 'j' -> 'n' FROM t;
> row_to_json:json | jsonb_set_lax:jsonb | ?column?:jsonb
> {"f1":1,
>  "f2":2} | {} | 5
SELECT json_object_agg_unique(1, n) FROM generate_series(1, 2) n;
> ERROR 22030: duplicate JSON object key value: "1"

CREATE VIEW flat AS SELECT x.* FROM t, JSON_TABLE(j, '$.l[*] ? (exists(@.p) || $all == true)' PASSING true AS "all" COLUMNS (n FOR ORDINALITY, p numeric, has bool EXISTS PATH '$.r', whole jsonb PATH '$.q',
  NESTED '$.q[*]' COLUMNS (q int PATH '$'), NESTED PATH '$.p' COLUMNS (big text PATH '$ ? (@ > 10)' DEFAULT 'no' ON EMPTY))) x;
> CREATE VIEW
SELECT * FROM flat ORDER BY n, q;
> n:int4 | p:numeric | has:bool | whole:jsonb | q:int4 | big:text
> 1 | 1.5 | f | [1, 2] | 1 | NULL
> 1 | 1.5 | f | [1, 2] | 2 | NULL
> 1 | 1.5 | f | [1, 2] | NULL | no
> 2 | 20 | f | 3 | 3 | NULL
> 2 | 20 | f | 3 | NULL | 20
> 3 | NULL | t | NULL | NULL | NULL
SELECT * FROM JSON_TABLE('{}', 'strict $.a' COLUMNS (a int) ERROR ON ERROR);
> ERROR 2203A: JSON object does not contain key "a"

SELECT json_query('null', '$'), json_query('null', '$' RETURNING text), json_query('null', '$' RETURNING int), json_query('null', '$' RETURNING int[]), json_query('null', '$[*]' WITH CONDITIONAL WRAPPER);
> json_query:jsonb | json_query:text | json_query:int4 | json_query:_int4 | json_query:jsonb
> null | null | NULL | NULL | null

-- Empty and large values, whose memory is reserved before the call.
SELECT '' IS JSON, repeat('1', 100000) IS JSON, JSON_EXISTS(to_jsonb(repeat('a', 100000)), '$'), length(JSON_VALUE(to_jsonb(repeat('a', 100000)), '$'));
> ?column?:bool | ?column?:bool | json_exists:bool | length:int4
> f | t | t | 100000
