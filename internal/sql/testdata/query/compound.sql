CREATE TABLE dept (id int PRIMARY KEY, name text NOT NULL, budget numeric(8,2));
> CREATE TABLE
CREATE TABLE emp (id int PRIMARY KEY, name text, dept int, salary int, boss int);
> CREATE TABLE
INSERT INTO dept VALUES (1, 'eng', 1000), (2, 'ops', 500.5), (3, 'empty', NULL);
> INSERT 0 3
INSERT INTO emp VALUES (1, 'ann', 1, 100, NULL), (2, 'bob', 1, 80, 1), (3, 'cy', 2, 80, 1), (4, 'di', NULL, NULL, 3), (5, 'ed', 9, 60, 3), (6, 'flo', 1, 80, 2);
> INSERT 0 6
SELECT dept FROM emp UNION SELECT id FROM dept ORDER BY 1;
> dept:int4
> 1
> 2
> 3
> 9
> NULL
SELECT salary FROM emp INTERSECT ALL VALUES (80), (80), (NULL), (1) ORDER BY 1;
> salary:int4
> 80
> 80
> NULL
SELECT salary FROM emp EXCEPT ALL VALUES (80), (NULL) ORDER BY 1 DESC;
> salary:int4
> 100
> 80
> 80
> 60
SELECT dept FROM emp INTERSECT SELECT id FROM dept EXCEPT SELECT 2;
> dept:int4
> 1
SELECT 1 AS n UNION ALL SELECT 1 UNION SELECT 2.5 UNION ALL SELECT '1' ORDER BY n;
> n:numeric
> 1
> 1
> 2.5
(SELECT id FROM emp ORDER BY id DESC LIMIT 1) UNION ALL (SELECT id FROM dept ORDER BY id LIMIT 1) ORDER BY 1;
> id:int4
> 1
> 6
SELECT * FROM (SELECT id, name FROM emp UNION ALL SELECT id, name FROM dept) u WHERE id = 2 ORDER BY name;
> id:int4 | name:text
> 2 | bob
> 2 | ops
SELECT 1 UNION SELECT 1, 2;
> ERROR 42601: each UNION query must have the same number of columns
SELECT 1 UNION SELECT true;
> ERROR 42804: UNION types integer and boolean cannot be matched
SELECT 1 AS n UNION SELECT 2 ORDER BY n + 1;
> ERROR 0A000: invalid UNION/INTERSECT/EXCEPT ORDER BY clause
VALUES (1, 'a'), (2.5, NULL) ORDER BY column1 DESC;
> column1:numeric | column2:text
> 2.5 | NULL
> 1 | a
VALUES (1), (1, 2);
> ERROR 42601: VALUES lists must all be the same length

-- ORDER BY and LIMIT.
SELECT id, salary FROM emp ORDER BY salary DESC NULLS LAST, id DESC LIMIT 3 OFFSET 1;
> id:int4 | salary:int4
> 6 | 80
> 3 | 80
> 2 | 80
SELECT salary FROM emp ORDER BY salary FETCH FIRST 2 ROWS WITH TIES;
> salary:int4
> 60
> 80
> 80
> 80
SELECT -id AS id FROM dept ORDER BY id LIMIT NULL;
> id:int4
> -3
> -2
> -1
SELECT id FROM dept LIMIT 0;
> id:int4
SELECT id FROM dept LIMIT -1;
> ERROR 2201W: LIMIT must not be negative
SELECT id FROM dept LIMIT id;
> ERROR 42P10: argument of LIMIT must not contain variables
SELECT id AS x, name AS x FROM dept ORDER BY x;
> ERROR 42702: ORDER BY "x" is ambiguous

-- A common table may be read many times, and hides a table of its name.
WITH dept AS (SELECT id * 10 AS id FROM dept), pairs (a, b) AS (SELECT x.id, y.id FROM dept x, dept y WHERE x.id < y.id) SELECT * FROM pairs ORDER BY 1, 2;
> a:int4 | b:int4
> 10 | 20
> 10 | 30
> 20 | 30
WITH r AS (SELECT random() AS x) SELECT a.x = b.x AS same FROM r a, r b;
> same:bool
> t
SELECT id, (WITH mine AS MATERIALIZED (SELECT salary FROM emp WHERE dept = d.id) SELECT count(*) + (SELECT count(*) FROM mine) FROM mine) AS twice FROM dept d ORDER BY 1;
> id:int4 | twice:int8
> 1 | 6
> 2 | 2
> 3 | 0

-- Recursion goes on until a round adds nothing, or nothing more is read.
WITH RECURSIVE chain AS (SELECT id, name AS path FROM emp WHERE boss IS NULL UNION ALL SELECT e.id, path || '/' || e.name FROM chain c JOIN emp e ON e.boss = c.id) SELECT * FROM chain ORDER BY path;
> id:int4 | path:text
> 1 | ann
> 2 | ann/bob
> 6 | ann/bob/flo
> 3 | ann/cy
> 4 | ann/cy/di
> 5 | ann/cy/ed
WITH RECURSIVE ring (n) AS (SELECT 0 UNION SELECT (n + 2) % 6 FROM ring) SELECT n FROM ring ORDER BY 1;
> n:int4
> 0
> 2
> 4
WITH RECURSIVE forever (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM forever) SELECT n FROM forever LIMIT 3;
> n:int4
> 1
> 2
> 3
WITH RECURSIVE a AS (SELECT n + 1 AS n FROM b), b (n) AS (SELECT 1 UNION SELECT 2) SELECT sum(n) FROM a;
> sum:int8
> 5
SELECT id, (WITH RECURSIVE up AS (SELECT e.boss UNION ALL SELECT emp.boss FROM up JOIN emp ON emp.id = up.boss) SELECT count(boss) FROM up) AS depth FROM emp e ORDER BY 1;
> id:int4 | depth:int8
> 1 | 0
> 2 | 1
> 3 | 1
> 4 | 2
> 5 | 2
> 6 | 2
WITH RECURSIVE t (n) AS (SELECT n FROM t) SELECT * FROM t;
> ERROR 42P19: recursive query "t" does not have the form non-recursive-term UNION [ALL] recursive-term
WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT a.n FROM t a, t b) SELECT * FROM t;
> ERROR 42P19: recursive reference to query "t" must not appear more than once
WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT n + 0.5 FROM t) SELECT * FROM t;
> ERROR 42804: recursive query "t" column 1 has type integer in non-recursive term but type numeric overall

-- Functions that return sets.
SELECT * FROM unnest(ARRAY['a', 'b'], ARRAY[1, 2, 3]) WITH ORDINALITY AS u (letter, number);
> letter:text | number:int4 | ordinality:int8
> a | 1 | 1
> b | 2 | 2
> NULL | 3 | 3
SELECT generate_series(1, 3) AS a, generate_series(1, 2) * 10 AS b;
> a:int4 | b:int4
> 1 | 10
> 2 | 20
> 3 | NULL
SELECT id, generate_series(1, generate_series(1, id)) AS n FROM dept WHERE id < 3 ORDER BY 1, 2;
> id:int4 | n:int4
> 1 | 1
> 2 | 1
> 2 | 1
> 2 | 2
SELECT g, lower FROM generate_series(1, 2) g, lower('X');
> g:int4 | lower:text
> 1 | x
> 2 | x
SELECT * FROM ROWS FROM (generate_series(1, 2), upper('x')) AS r (n, s);
> n:int4 | s:text
> 1 | X
> 2 | NULL
SELECT 1 WHERE generate_series(1, 2) = 1;
> ERROR 0A000: set-returning functions are not allowed in WHERE
SELECT CASE WHEN true THEN generate_series(1, 2) END;
> ERROR 0A000: set-returning functions are not allowed in CASE
