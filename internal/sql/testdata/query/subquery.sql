CREATE TABLE dept (id int PRIMARY KEY, name text NOT NULL, budget numeric(8,2));
> CREATE TABLE
CREATE TABLE emp (id int PRIMARY KEY, name text, dept int, salary int, boss int);
> CREATE TABLE
INSERT INTO dept VALUES (1, 'eng', 1000), (2, 'ops', 500.5), (3, 'empty', NULL);
> INSERT 0 3
INSERT INTO emp VALUES (1, 'ann', 1, 100, NULL), (2, 'bob', 1, 80, 1), (3, 'cy', 2, 80, 1), (4, 'di', NULL, NULL, 3), (5, 'ed', 9, 60, 3), (6, 'flo', 1, 80, 2);
> INSERT 0 6

-- A scalar subquery has at most one row and one column.
SELECT name, (SELECT name FROM dept WHERE id = e.dept), (SELECT max(salary) FROM emp) FROM emp e ORDER BY 1;
> name:text | name:text | max:int4
> ann | eng | 100
> bob | eng | 100
> cy | ops | 100
> di | NULL | 100
> ed | NULL | 100
> flo | eng | 100
SELECT (SELECT id FROM dept);
> ERROR 21000: more than one row returned by a subquery used as an expression
SELECT (SELECT id, name FROM dept);
> ERROR 42601: subquery must return only one column
SELECT name FROM emp e WHERE salary > (SELECT avg(salary) FROM emp WHERE dept = e.dept);
> name:text
> ann
SELECT d.id, (SELECT (SELECT count(*) FROM emp WHERE dept = d.id AND boss = e.id) FROM emp e WHERE id = 1) FROM dept d ORDER BY 1;
> id:int4 | count:int8
> 1 | 1
> 2 | 1
> 3 | 0

-- IN, ANY and ALL follow three-valued logic.
SELECT id, id IN (SELECT dept FROM emp) AS found, id NOT IN (SELECT dept FROM emp WHERE dept > 0) AS absent FROM dept ORDER BY 1;
> id:int4 | found:bool | absent:bool
> 1 | t | f
> 2 | t | f
> 3 | NULL | t
SELECT id FROM dept WHERE id NOT IN (SELECT dept FROM emp);
> id:int4
SELECT NULL::int IN (SELECT 1 WHERE false) AS a, NULL::int NOT IN (SELECT 1 WHERE false) AS b, NULL::int = ALL (SELECT 1) AS c;
> a:bool | b:bool | c:bool
> f | t | NULL
SELECT id, salary >= ALL (SELECT salary FROM emp WHERE dept = e.dept) AS top, salary < ANY (SELECT salary FROM emp) AS below FROM emp e ORDER BY 1;
> id:int4 | top:bool | below:bool
> 1 | t | NULL
> 2 | f | t
> 3 | t | t
> 4 | t | NULL
> 5 | t | t
> 6 | f | t
SELECT id, (dept, salary) IN (SELECT dept, salary FROM emp WHERE id IN (2, 4)) AS alike FROM emp ORDER BY 1;
> id:int4 | alike:bool
> 1 | NULL
> 2 | t
> 3 | NULL
> 4 | NULL
> 5 | NULL
> 6 | t
SELECT 1 IN (1, NULL) AS a, 2 IN (1, NULL) AS b, 2 NOT IN (1, 3) AS c, 1.5 IN (1, 1.5) AS d, 3 IN (1, 2, 4, 5, 6, 7, 8, 9, NULL) AS e;
> a:bool | b:bool | c:bool | d:bool | e:bool
> t | NULL | t | t | NULL
SELECT 1 = ANY ('{1,2}') AS a, 3 > ALL (ARRAY[1, NULL]) AS b, NULL = ANY ('{}'::int[]) AS c, 'ab' LIKE ANY (ARRAY['x%', 'a%']) AS d;
> a:bool | b:bool | c:bool | d:bool
> t | NULL | f | t
SELECT 1 IN (SELECT 1, 2);
> ERROR 42601: subquery has too many columns
SELECT 1 = ANY (1);
> ERROR 42809: op ANY/ALL (array) requires array on right side

-- EXISTS and IN never repeat an outer row.
SELECT name FROM dept d WHERE EXISTS (SELECT FROM emp WHERE dept = d.id) ORDER BY 1;
> name:text
> eng
> ops
SELECT name FROM dept d WHERE NOT EXISTS (SELECT 1 FROM emp WHERE dept = d.id AND salary > d.id * 50) ORDER BY 1;
> name:text
> empty
> ops
SELECT name FROM dept WHERE id IN (SELECT dept FROM emp) ORDER BY 1;
> name:text
> eng
> ops
SELECT name FROM dept d WHERE EXISTS (SELECT count(*) FROM emp WHERE dept = d.id) ORDER BY 1;
> name:text
> empty
> eng
> ops
SELECT name FROM dept d WHERE id = 3 OR EXISTS (SELECT FROM emp WHERE dept = d.id OFFSET 1) ORDER BY 1;
> name:text
> empty
> eng
SELECT name FROM emp WHERE id IN (SELECT boss FROM emp ORDER BY id DESC LIMIT 2) ORDER BY 1;
> name:text
> bob
> cy

-- An aggregate of an outer query's columns belongs to that query.
SELECT (SELECT sum(e.salary) + count(*) FROM dept) FROM emp e;
> ?column?:int8
> 403
SELECT dept, (SELECT name FROM dept WHERE id = e.dept) FROM emp e GROUP BY dept ORDER BY 1;
> dept:int4 | name:text
> 1 | eng
> 2 | ops
> 9 | NULL
> NULL | NULL
SELECT (SELECT e.name) FROM emp e GROUP BY dept;
> ERROR 42803: subquery uses ungrouped column "e.name" from outer query
SELECT id, ARRAY(SELECT name FROM emp WHERE dept = d.id ORDER BY name DESC) FROM dept d ORDER BY 1;
> id:int4 | array:_text
> 1 | {flo,bob,ann}
> 2 | {cy}
> 3 | {}

-- Rows compare field by field.
SELECT (1, 2) < (1, 3) AS a, (1, NULL) < (2, 0) AS b, (1, NULL) < (1, 2) AS c, (1, NULL) = (2, NULL) AS d, (1, NULL) IS DISTINCT FROM (1, NULL) AS e;
> a:bool | b:bool | c:bool | d:bool | e:bool
> t | t | NULL | f | f
SELECT (1, NULL) IS NULL AS a, (1, NULL) IS NOT NULL AS b, (NULL, NULL) IS NULL AS c, (1, 'eng') = (SELECT id, name FROM dept WHERE id = 1) AS d;
> a:bool | b:bool | c:bool | d:bool
> f | f | t | t
SELECT id FROM emp WHERE (salary, id) > (80, 2) ORDER BY salary, id;
> id:int4
> 3
> 6
> 1
SELECT (1, 2) = (1, 2, 3);
> ERROR 42601: unequal number of entries in row expressions

-- EXISTS is never unknown, though it is hashed like an IN.
CREATE TABLE sought AS SELECT nullif(n, 1) a, nullif(n, 2) b FROM generate_series(1, 500) n;
> SELECT 500
CREATE TABLE searched AS SELECT nullif(n, 3)::int8 a, nullif(n, 4) b FROM generate_series(1, 400) n;
> SELECT 400
SELECT EXISTS (SELECT FROM searched w WHERE w.a = v.a), NOT EXISTS (SELECT FROM searched w WHERE v.a = w.a AND w.b = v.b), count(*) FROM sought v GROUP BY 1, 2 ORDER BY 1, 2;
> exists:bool | ?column?:bool | count:int8
> f | t | 102
> t | f | 396
> t | t | 2
