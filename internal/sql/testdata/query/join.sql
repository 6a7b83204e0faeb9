CREATE TABLE dept (id int PRIMARY KEY, name text NOT NULL, budget numeric(8,2));
> CREATE TABLE
CREATE TABLE emp (id int PRIMARY KEY, name text, dept int, salary int, boss int);
> CREATE TABLE
INSERT INTO dept VALUES (1, 'eng', 1000), (2, 'ops', 500.5), (3, 'empty', NULL);
> INSERT 0 3
INSERT INTO emp VALUES (1, 'ann', 1, 100, NULL), (2, 'bob', 1, 80, 1), (3, 'cy', 2, 80, 1), (4, 'di', NULL, NULL, 3), (5, 'ed', 9, 60, 3), (6, 'flo', 1, 80, 2);
> INSERT 0 6

-- Each kind of join keeps its own unmatched rows.
SELECT e.name, d.name FROM emp e JOIN dept d ON d.id = e.dept ORDER BY 1;
> name:text | name:text
> ann | eng
> bob | eng
> cy | ops
> flo | eng
SELECT e.name, d.name FROM emp e LEFT JOIN dept d ON d.id = e.dept ORDER BY 1;
> name:text | name:text
> ann | eng
> bob | eng
> cy | ops
> di | NULL
> ed | NULL
> flo | eng
SELECT e.name, d.name FROM emp e RIGHT JOIN dept d ON d.id = e.dept ORDER BY 1, 2;
> name:text | name:text
> ann | eng
> bob | eng
> cy | ops
> flo | eng
> NULL | empty
SELECT e.name, d.name FROM emp e FULL JOIN dept d ON d.id = e.dept AND e.salary > 80 ORDER BY 1, 2;
> name:text | name:text
> ann | eng
> bob | NULL
> cy | NULL
> di | NULL
> ed | NULL
> flo | NULL
> NULL | empty
> NULL | ops
SELECT count(*) FROM emp CROSS JOIN dept, dept d2;
> count:int8
> 54
SELECT * FROM (VALUES (1)) a (x) FULL JOIN (VALUES (2)) b (y) ON false ORDER BY 1;
> x:int4 | y:int4
> 1 | NULL
> NULL | 2

-- A condition in ON is not one in WHERE.
SELECT d.name, e.name FROM dept d LEFT JOIN emp e ON e.dept = d.id AND d.id = 2 ORDER BY 1, 2;
> name:text | name:text
> empty | NULL
> eng | NULL
> ops | cy
SELECT d.name, e.name FROM dept d LEFT JOIN emp e ON e.dept = d.id WHERE e.salary < 100 ORDER BY 1, 2;
> name:text | name:text
> eng | bob
> eng | flo
> ops | cy
SELECT d.name FROM dept d LEFT JOIN emp e ON e.dept = d.id WHERE coalesce(e.salary, 0) = 0;
> name:text
> empty

-- What a missing side computes is NULL too.
SELECT d.id, s.one, s FROM dept d LEFT JOIN (SELECT dept, 1 AS one FROM emp WHERE id = 3) s ON s.dept = d.id ORDER BY 1;
> id:int4 | one:int4 | s:record
> 1 | NULL | NULL
> 2 | 1 | (2,1)
> 3 | NULL | NULL
SELECT d.id, e, e IS NULL AS missing FROM dept d LEFT JOIN emp e ON e.id = d.id + 4 ORDER BY 1;
> id:int4 | e:user-defined | missing:bool
> 1 | (5,ed,9,60,3) | f
> 2 | (6,flo,1,80,2) | f
> 3 | NULL | t
SELECT d.id, l.x FROM dept d LEFT JOIN LATERAL (SELECT d.id AS x) l ON d.id = 2 ORDER BY 1;
> id:int4 | x:int4
> 1 | NULL
> 2 | 2
> 3 | NULL

-- USING and NATURAL merge columns.
SELECT * FROM dept JOIN emp USING (id) ORDER BY id;
> id:int4 | name:text | budget:numeric | name:text | dept:int4 | salary:int4 | boss:int4
> 1 | eng | 1000.00 | ann | 1 | 100 | NULL
> 2 | ops | 500.50 | bob | 1 | 80 | 1
> 3 | empty | NULL | cy | 2 | 80 | 1
SELECT id, dept.id, x.id FROM dept FULL JOIN (VALUES (3.0), (4.5)) x (id) USING (id) ORDER BY 1;
> id:numeric | id:int4 | id:numeric
> 1 | 1 | NULL
> 2 | 2 | NULL
> 3 | 3 | 3.0
> 4.5 | NULL | 4.5
SELECT * FROM dept NATURAL RIGHT JOIN (VALUES ('ops', 2), ('new', 7)) x (name, id) ORDER BY 1;
> id:int4 | name:text | budget:numeric
> 2 | ops | 500.50
> 7 | new | NULL
SELECT j.id, u.id FROM (dept JOIN emp USING (id)) j, dept a JOIN dept b USING (id) AS u WHERE j.id = u.id + 2;
> id:int4 | id:int4
> 3 | 1
SELECT name FROM dept JOIN emp USING (id);
> ERROR 42702: column reference "name" is ambiguous
SELECT * FROM dept JOIN emp USING (budget);
> ERROR 42703: column "budget" specified in USING clause does not exist in right table
SELECT * FROM dept, dept;
> ERROR 42712: table name "dept" specified more than once
SELECT dept.id FROM dept d;
> ERROR 42P01: invalid reference to FROM-clause entry for table "dept"
SELECT * FROM dept a, dept b JOIN emp ON a.id = emp.dept;
> ERROR 42P01: invalid reference to FROM-clause entry for table "a"

-- LATERAL reads the items to its left.
SELECT d.name, top.name FROM dept d, LATERAL (SELECT name FROM emp WHERE dept = d.id ORDER BY salary DESC, id LIMIT 2) top ORDER BY 1, 2;
> name:text | name:text
> eng | ann
> eng | bob
> ops | cy
SELECT d.id, n FROM dept d LEFT JOIN generate_series(2, d.id) n ON true ORDER BY 1, 2;
> id:int4 | n:int4
> 1 | NULL
> 2 | 2
> 3 | 2
> 3 | 3
SELECT * FROM dept d, (SELECT d.id) s;
> ERROR 42P01: invalid reference to FROM-clause entry for table "d"
SELECT * FROM dept d RIGHT JOIN LATERAL (SELECT d.id) s ON true;
> ERROR 42P10: invalid reference to FROM-clause entry for table "d"

-- Nested outer joins do not commute.
SELECT d.name, e.name, b.name FROM dept d LEFT JOIN (emp e JOIN emp b ON b.id = e.boss) ON e.dept = d.id ORDER BY 1, 2;
> name:text | name:text | name:text
> empty | NULL | NULL
> eng | bob | ann
> eng | flo | bob
> ops | cy | ann
SELECT d.name, e.name, b.name FROM dept d LEFT JOIN emp e ON e.dept = d.id LEFT JOIN emp b ON b.id = e.boss OR e.id IS NULL AND b.id = 1 ORDER BY 1, 2;
> name:text | name:text | name:text
> empty | NULL | ann
> eng | ann | NULL
> eng | bob | ann
> eng | flo | bob
> ops | cy | ann

-- A view is its query.
CREATE VIEW paid AS SELECT dept, sum(salary) AS total FROM emp GROUP BY dept;
> CREATE VIEW
SELECT d.name, p.total FROM dept d JOIN paid p ON p.dept = d.id WHERE d.id = 1;
> name:text | total:int8
> eng | 260
SELECT a.dept, b.dept FROM paid a JOIN paid b ON a.total > b.total ORDER BY 1, 2;
> dept:int4 | dept:int4
> 1 | 2
> 1 | 9
> 2 | 9
