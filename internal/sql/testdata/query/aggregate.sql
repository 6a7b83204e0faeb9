CREATE TABLE dept (id int PRIMARY KEY, name text NOT NULL, budget numeric(8,2));
> CREATE TABLE
CREATE TABLE emp (id int PRIMARY KEY, name text, dept int, salary int, boss int);
> CREATE TABLE
INSERT INTO dept VALUES (1, 'eng', 1000), (2, 'ops', 500.5), (3, 'empty', NULL);
> INSERT 0 3
INSERT INTO emp VALUES (1, 'ann', 1, 100, NULL), (2, 'bob', 1, 80, 1), (3, 'cy', 2, 80, 1), (4, 'di', NULL, NULL, 3), (5, 'ed', 9, 60, 3), (6, 'flo', 1, 80, 2);
> INSERT 0 6
SELECT dept, count(*), count(salary), sum(salary), min(name), max(salary) FROM emp GROUP BY dept ORDER BY dept;
> dept:int4 | count:int8 | count:int8 | sum:int8 | min:text | max:int4
> 1 | 3 | 3 | 260 | ann | 100
> 2 | 1 | 1 | 80 | cy | 80
> 9 | 1 | 1 | 60 | ed | 60
> NULL | 1 | 0 | NULL | di | NULL
SELECT count(*), sum(salary), array_agg(id) FROM emp WHERE false;
> count:int8 | sum:int8 | array_agg:_int4
> 0 | NULL | NULL
SELECT dept, count(*) FROM emp WHERE false GROUP BY dept;
> dept:int4 | count:int8
SELECT 1 AS one FROM emp HAVING count(*) > 5;
> one:int4
> 1
SELECT min(id), max(id), max(id) - min(id) AS spread FROM emp;
> min:int4 | max:int4 | spread:int4
> 1 | 6 | 5
SELECT max(id) FROM emp WHERE id < 0;
> max:int4
> NULL

-- A key is an expression, an output's name or its number.
SELECT salary / 50 AS band, salary / 50 + count(*) AS mixed FROM emp GROUP BY band HAVING salary / 50 > 0 ORDER BY 1;
> band:int4 | mixed:int8
> 1 | 5
> 2 | 3
SELECT upper(name) FROM dept GROUP BY 1 ORDER BY count(*), 1;
> upper:text
> EMPTY
> ENG
> OPS
SELECT d.name, d.budget, count(e.id) FROM dept d LEFT JOIN emp e ON e.dept = d.id GROUP BY d.id ORDER BY 1;
> name:text | budget:numeric | count:int8
> empty | NULL | 0
> eng | 1000.00 | 3
> ops | 500.50 | 1
SELECT name FROM emp GROUP BY dept;
> ERROR 42803: column "emp.name" must appear in the GROUP BY clause or be used in an aggregate function
SELECT dept FROM emp GROUP BY 2;
> ERROR 42P10: GROUP BY position 2 is not in select list
SELECT count(*) FROM emp GROUP BY 1;
> ERROR 42803: aggregate functions are not allowed in GROUP BY
SELECT id FROM emp WHERE count(*) > 1;
> ERROR 42803: aggregate functions are not allowed in WHERE
SELECT sum(count(*)) FROM emp;
> ERROR 42803: aggregate function calls cannot be nested

-- DISTINCT, FILTER and ORDER BY apply to one aggregate.
SELECT count(DISTINCT salary), sum(DISTINCT salary), count(*) FILTER (WHERE salary = 80), string_agg(name, ',' ORDER BY salary DESC NULLS LAST, name) FROM emp;
> count:int8 | sum:int8 | count:int8 | string_agg:text
> 3 | 240 | 3 | ann,bob,cy,flo,ed,di
SELECT dept, array_agg(DISTINCT salary ORDER BY salary DESC), array_agg(name ORDER BY id DESC) FILTER (WHERE id > 1) FROM emp GROUP BY dept ORDER BY 1;
> dept:int4 | array_agg:_int4 | array_agg:_text
> 1 | {100,80} | {flo,bob}
> 2 | {80} | {cy}
> 9 | {60} | {ed}
> NULL | {NULL} | {di}
SELECT array_agg(DISTINCT name ORDER BY id) FROM emp;
> ERROR 42P10: in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY salary), mode() WITHIN GROUP (ORDER BY salary) FROM emp;
> percentile_cont:float8 | mode:int4
> 80 | 80
SELECT abs(DISTINCT id) FROM emp;
> ERROR 42809: DISTINCT specified, but abs is not an aggregate function

-- Grouping sets.
SELECT dept, salary, count(*), grouping(dept, salary) FROM emp WHERE dept < 9 GROUP BY ROLLUP (dept, salary) ORDER BY 4, 1, 2;
> dept:int4 | salary:int4 | count:int8 | grouping:int4
> 1 | 80 | 2 | 0
> 1 | 100 | 1 | 0
> 2 | 80 | 1 | 0
> 1 | NULL | 3 | 1
> 2 | NULL | 1 | 1
> NULL | NULL | 4 | 3
SELECT dept, boss, sum(salary), count(DISTINCT salary) FROM emp WHERE id < 4 GROUP BY CUBE (dept, boss) ORDER BY grouping(dept, boss), 1, 2;
> dept:int4 | boss:int4 | sum:int8 | count:int8
> 1 | 1 | 80 | 1
> 1 | NULL | 100 | 1
> 2 | 1 | 80 | 1
> 1 | NULL | 180 | 2
> 2 | NULL | 80 | 1
> NULL | 1 | 160 | 1
> NULL | NULL | 100 | 1
> NULL | NULL | 260 | 2
SELECT dept, sum(dept) FROM emp GROUP BY GROUPING SETS ((dept), (), ()) HAVING dept IS NULL ORDER BY 2;
> dept:int4 | sum:int8
> NULL | 14
> NULL | 14
> NULL | NULL
SELECT dept, count(*) FROM emp WHERE false GROUP BY ROLLUP (dept);
> dept:int4 | count:int8
> NULL | 0
SELECT dept, count(*) FROM emp WHERE dept = 2 GROUP BY DISTINCT ROLLUP (dept), ROLLUP (dept) ORDER BY 1;
> dept:int4 | count:int8
> 2 | 1
> NULL | 1
SELECT grouping(name) FROM emp GROUP BY dept;
> ERROR 42803: arguments to GROUPING must be grouping expressions of the associated query level

-- DISTINCT and DISTINCT ON.
SELECT DISTINCT dept, salary FROM emp ORDER BY 1 DESC, 2;
> dept:int4 | salary:int4
> NULL | NULL
> 9 | 60
> 2 | 80
> 1 | 80
> 1 | 100
SELECT DISTINCT ON (dept) dept, name FROM emp ORDER BY dept, salary, id DESC;
> dept:int4 | name:text
> 1 | flo
> 2 | cy
> 9 | ed
> NULL | di
SELECT DISTINCT dept FROM emp ORDER BY salary;
> ERROR 42P10: for SELECT DISTINCT, ORDER BY expressions must appear in select list
SELECT DISTINCT ON (dept) name FROM emp ORDER BY salary;
> ERROR 42P10: SELECT DISTINCT ON expressions must match initial ORDER BY expressions
SELECT DISTINCT '{}'::json;
> ERROR 42883: could not identify an equality operator for type json

-- An expression is the same wherever it is written again.
SELECT CASE (id + id + id + id + id + 1) % 2 WHEN 0 THEN 'odd' END AS parity, count(*) FROM emp GROUP BY CASE (id + id + id + id + id + 1) % 2 WHEN 0 THEN 'odd' END ORDER BY 1;
> parity:text | count:int8
> odd | 3
> NULL | 3
SELECT (SELECT name FROM dept WHERE id = e.dept AND id < 3), count(*) FROM emp e GROUP BY (SELECT name FROM dept WHERE id = e.dept AND id < 3) ORDER BY 1;
> name:text | count:int8
> eng | 3
> ops | 1
> NULL | 2
SELECT (SELECT name FROM dept WHERE id = e.dept AND id < 3), count(*) FROM emp e GROUP BY (SELECT name FROM dept WHERE id = e.dept AND id < 2) ORDER BY 1;
> ERROR 42803: subquery uses ungrouped column "e.dept" from outer query
SELECT DISTINCT dept IN (SELECT id FROM dept) AS known FROM emp ORDER BY dept IN (SELECT id FROM dept);
> known:bool
> f
> t
> NULL
SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY salary DESC) FROM emp;
> percentile_disc:int4
> 80
SELECT percentile_cont(salary / 100.0) WITHIN GROUP (ORDER BY salary) FROM emp;
> ERROR 42803: column "emp.salary" must appear in the GROUP BY clause or be used in an aggregate function

-- A set-returning function in a key runs before the grouping.
SELECT unnest(ARRAY[dept, boss]) AS n, count(*), generate_series(1, count(*) / 2) AS pair FROM emp GROUP BY 1 ORDER BY 1, 3;
> n:int4 | count:int8 | pair:int8
> 1 | 5 | 1
> 1 | 5 | 2
> 2 | 2 | 1
> 3 | 2 | 1
> NULL | 2 | 1
SELECT count(*) FROM emp GROUP BY unnest(ARRAY[1, 2, 2]) ORDER BY 1;
> count:int8
> 6
> 12

-- Two outputs of a subquery are two columns, though they hold the same one.
SELECT a, b, grouping(a, b) FROM (SELECT x, x FROM (VALUES (1)) v (x)) s (a, b) GROUP BY CUBE (a, b) ORDER BY 3;
> a:int4 | b:int4 | grouping:int4
> 1 | 1 | 0
> 1 | NULL | 1
> NULL | 1 | 2
> NULL | NULL | 3
SELECT b FROM (SELECT x, x FROM (VALUES (1)) v (x)) s (a, b) GROUP BY a;
> ERROR 42803: column "s.b" must appear in the GROUP BY clause or be used in an aggregate function

-- Aggregates made of operators, and of polymorphic functions.
CREATE AGGREGATE product(numeric) (sfunc = numeric_mul, stype = numeric, initcond = '1');
> CREATE AGGREGATE
CREATE FUNCTION keep_first(anyelement, anyelement) RETURNS anyelement LANGUAGE sql IMMUTABLE STRICT AS 'SELECT $1';
> CREATE FUNCTION
CREATE AGGREGATE first(anyelement) (sfunc = keep_first, stype = anyelement);
> CREATE AGGREGATE
CREATE AGGREGATE gather(anycompatible) (sfunc = array_append, stype = anycompatiblearray, initcond = '{}');
> CREATE AGGREGATE
CREATE AGGREGATE flatten(anycompatiblearray) (sfunc = array_cat, stype = anycompatiblearray);
> CREATE AGGREGATE
SELECT product(n), first(n ORDER BY n DESC), first(n::text ORDER BY n), gather(n ORDER BY n), flatten(ARRAY[n, 0] ORDER BY n), arrayoverlap(gather(n), '{2}'), textcat('a', 'b') FROM generate_series(2, 4) n;
> product:numeric | first:int4 | first:text | gather:_int4 | flatten:_int4 | arrayoverlap:bool | textcat:text
> 24 | 4 | 2 | {2,3,4} | {2,0,3,0,4,0} | t | ab
