-- Only the arm that is chosen is computed.
SELECT n, CASE WHEN n = 0 THEN NULL ELSE 10 / n END, CASE n WHEN 0 THEN 'none' WHEN 2 THEN 'two' END AS word, coalesce(n, 1 / n) FROM (VALUES (0), (2), (NULL)) v (n) ORDER BY 1;
> n:int4 | case:int4 | word:text | coalesce:int4
> 0 | NULL | none | 0
> 2 | 5 | two | 2
> NULL | NULL | NULL | NULL
SELECT nullif(1, 1), nullif(1, 2.5), greatest(1, 2.5, NULL), least('b', 'a'), coalesce(NULL, NULL);
> nullif:int4 | nullif:numeric | greatest:numeric | least:text | coalesce:text
> NULL | 1 | 2.5 | a | NULL
SELECT CASE WHEN true THEN 1 ELSE false END;
> ERROR 42804: CASE types boolean and integer cannot be matched
SELECT CASE WHEN 1 THEN 1 END;
> ERROR 42804: argument of CASE/WHEN must be type boolean, not type integer
SELECT a, b, a AND b AS "and", a OR b AS "or", NOT a AS "not", a IS NOT TRUE AS untrue, a IS DISTINCT FROM b AS differ FROM (VALUES (true), (false), (NULL)) x (a), (VALUES (false), (NULL::bool)) y (b) ORDER BY 1, 2;
> a:bool | b:bool | and:bool | or:bool | not:bool | untrue:bool | differ:bool
> f | f | f | f | t | t | f
> f | NULL | f | NULL | t | t | t
> t | f | f | t | f | f | t
> t | NULL | NULL | t | f | f | t
> NULL | f | f | NULL | NULL | t | t
> NULL | NULL | NULL | NULL | NULL | t | f
SELECT 2 BETWEEN 3 AND 1 AS a, 2 BETWEEN SYMMETRIC 3 AND 1 AS b, 2 NOT BETWEEN 3 AND NULL AS c;
> a:bool | b:bool | c:bool
> f | t | t

-- Arrays.
SELECT a[2], a[9] AS outside, a[2:] AS rest, a[NULL] AS unknown, (ARRAY[a, a])[2][1] AS nested FROM (SELECT ARRAY[1, 2, 3] AS a) s;
> a:int4 | outside:int4 | rest:_int4 | unknown:int4 | nested:int4
> 2 | NULL | {2,3} | NULL | 1
SELECT ARRAY[1, 2.5], ARRAY[]::text[], ARRAY[['1', '2']]::int[];
> array:_numeric | array:_text | array:_int4
> {1,2.5} | {} | {{1,2}}
SELECT ARRAY[];
> ERROR 42P18: cannot determine type of empty array
SELECT (1)[1];
> ERROR 42804: cannot subscript type integer because it does not support subscripting

-- Rows.
CREATE TYPE point2 AS (x int, y int);
> CREATE TYPE
SELECT (ROW(1, '2')::point2).y, ('(3,4)'::point2).*, (ROW(5, 6)).f2, ROW(1, 'a b', NULL);
> y:int4 | x:int4 | y:int4 | f2:int4 | row:record
> 2 | 3 | 4 | 6 | (1,"a b",)
SELECT ROW(1)::point2;
> ERROR 42846: cannot cast type record to point2
SELECT ('(3,4)'::point2).z;
> ERROR 42703: column "z" not found in data type point2
SELECT ROW(s.*, 3), s FROM (SELECT 1 AS a, 2 AS b) s;
> row:record | s:record
> (1,2,3) | (1,2)

-- A domain checks each value that becomes one.
CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
> CREATE DOMAIN
SELECT 1::positive + 1, '2'::positive;
> ?column?:int4 | positive:int4
> 2 | 2
SELECT 0::positive;
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT NULL::positive;
> ERROR 23502: domain positive does not allow null values
SELECT '{1,2}'::positive[], ARRAY[3]::positive[];
> positive:user-defined | array:user-defined
> {1,2} | {3}
SELECT '{1,-2}'::positive[];
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT '{1,NULL}'::positive[];
> ERROR 23502: domain positive does not allow null values

-- Columns are named as in PostgreSQL.
SELECT 1, 1::int8, 'a'::varchar(3), abs(1)::text, (SELECT 1 AS inner_name), EXISTS (SELECT), text(1), true;
> ?column?:int4 | int8:int8 | varchar:varchar | abs:text | inner_name:int4 | exists:bool | text:text | ?column?:bool
> 1 | 1 | a | 1 | 1 | t | 1 | t
SELECT nowhere;
> ERROR 42703: column "nowhere" does not exist
SELECT *;
> ERROR 42601: SELECT * with no tables specified is not valid
SELECT $1;
> ERROR 42P02: there is no parameter $1

-- Outputs with side effects are computed after the sort, and only for the rows that are read.
CREATE SEQUENCE numbering;
> CREATE SEQUENCE
SELECT nextval('numbering'), x FROM unnest('{c,a,b}'::text[]) x ORDER BY x;
> nextval:int8 | x:text
> 1 | a
> 2 | b
> 3 | c
SELECT nextval('numbering'), x FROM unnest('{c,a,b}'::text[]) x ORDER BY x DESC OFFSET 1 LIMIT 1;
> nextval:int8 | x:text
> 5 | b
SELECT nextval('numbering') n, x FROM unnest('{c,a,b}'::text[]) x ORDER BY n DESC LIMIT 1;
> n:int8 | x:text
> 8 | b

-- Parameters that turn conditions on and off.
PREPARE optional(int, bool, int, text) AS SELECT array_agg(n) FROM generate_series(1, 5) n
  WHERE ($1 IS NULL OR n > $1) AND CASE WHEN $2 THEN n % 2 = 0 ELSE true END AND n = coalesce($3, n) AND NOT ($4 = '' OR n < 0);
> PREPARE
EXECUTE optional(NULL, false, NULL, 'a');
> array_agg:_int4
> {1,2,3,4,5}
EXECUTE optional(2, false, NULL, 'a');
> array_agg:_int4
> {3,4,5}
EXECUTE optional(NULL, true, NULL, 'a');
> array_agg:_int4
> {2,4}
EXECUTE optional(NULL, NULL, 3, 'a');
> array_agg:_int4
> {3}
EXECUTE optional(NULL, false, NULL, NULL);
> array_agg:_int4
> NULL
EXECUTE optional(NULL, false, NULL, '');
> array_agg:_int4
> NULL
EXECUTE optional(NULL, false, NULL, 'a');
> array_agg:_int4
> {1,2,3,4,5}

-- A limit over a sorted union.
PREPARE page(int8, int8) AS SELECT generate_series(1, 3) UNION ALL SELECT generate_series(2, 6, 2) ORDER BY 1 DESC LIMIT $1 OFFSET $2;
> PREPARE
EXECUTE page(2, 2);
> generate_series:int4
> 3
> 2
EXECUTE page(2, NULL);
> generate_series:int4
> 6
> 4
EXECUTE page(9223372036854775807, 4);
> generate_series:int4
> 2
> 1
EXECUTE page(1, -2);
> ERROR 2201X: OFFSET must not be negative
