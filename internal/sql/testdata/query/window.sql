CREATE TABLE dept (id int PRIMARY KEY, name text NOT NULL, budget numeric(8,2));
> CREATE TABLE
CREATE TABLE emp (id int PRIMARY KEY, name text, dept int, salary int, boss int);
> CREATE TABLE
INSERT INTO dept VALUES (1, 'eng', 1000), (2, 'ops', 500.5), (3, 'empty', NULL);
> INSERT 0 3
INSERT INTO emp VALUES (1, 'ann', 1, 100, NULL), (2, 'bob', 1, 80, 1), (3, 'cy', 2, 80, 1), (4, 'di', NULL, NULL, 3), (5, 'ed', 9, 60, 3), (6, 'flo', 1, 80, 2);
> INSERT 0 6
SELECT id, row_number() OVER (ORDER BY salary, id), rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, round(cume_dist() OVER w * 6) AS cume, ntile(4) OVER (ORDER BY id) FROM emp WINDOW w AS (ORDER BY salary) ORDER BY id;
> id:int4 | row_number:int8 | rank:int8 | dense_rank:int8 | percent_rank:float8 | cume:float8 | ntile:int4
> 1 | 5 | 5 | 3 | 0.8 | 5 | 1
> 2 | 2 | 2 | 2 | 0.2 | 4 | 1
> 3 | 3 | 2 | 2 | 0.2 | 4 | 2
> 4 | 6 | 6 | 4 | 1 | 6 | 2
> 5 | 1 | 1 | 1 | 0 | 1 | 3
> 6 | 4 | 2 | 2 | 0.2 | 4 | 4
SELECT id, lag(name) OVER w, lead(name, 2, '-') OVER w, lag(id, -1) OVER w AS after FROM emp WINDOW w AS (PARTITION BY dept ORDER BY id) ORDER BY id;
> id:int4 | lag:text | lead:text | after:int4
> 1 | NULL | flo | 2
> 2 | ann | - | 6
> 3 | NULL | - | NULL
> 4 | NULL | - | NULL
> 5 | NULL | - | NULL
> 6 | bob | - | NULL

-- The default frame ends with the current row's peers.
SELECT id, sum(salary) OVER (ORDER BY salary) AS running, sum(salary) OVER () AS total, count(*) FILTER (WHERE salary = 80) OVER (PARTITION BY dept) FROM emp ORDER BY id;
> id:int4 | running:int8 | total:int8 | count:int8
> 1 | 400 | 400 | 2
> 2 | 300 | 400 | 2
> 3 | 300 | 400 | 1
> 4 | 400 | 400 | 0
> 5 | 60 | 400 | 0
> 6 | 300 | 400 | 2
SELECT id, first_value(id) OVER w, last_value(id) OVER w, nth_value(id, 3) OVER w FROM emp WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) ORDER BY id;
> id:int4 | first_value:int4 | last_value:int4 | nth_value:int4
> 1 | 1 | 2 | NULL
> 2 | 1 | 3 | 3
> 3 | 2 | 4 | 4
> 4 | 3 | 5 | 5
> 5 | 4 | 6 | 6
> 6 | 5 | 6 | NULL
SELECT id, sum(salary) OVER (w ROWS 2 PRECEDING) AS behind, avg(salary) OVER (w ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) AS ahead, count(*) OVER (w ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING) AS apart, min(salary) OVER (w ROWS 1 PRECEDING) FROM emp WINDOW w AS (ORDER BY id) ORDER BY id;
> id:int4 | behind:int8 | ahead:numeric | apart:int8 | min:int4
> 1 | 100 | 75.0000000000000000 | 0 | 100
> 2 | 180 | 73.3333333333333333 | 0 | 80
> 3 | 260 | 70.0000000000000000 | 1 | 80
> 4 | 160 | 70.0000000000000000 | 2 | 80
> 5 | 140 | 80.0000000000000000 | 2 | 60
> 6 | 140 | NULL | 2 | 60
SELECT id, salary, count(*) OVER (ORDER BY salary RANGE BETWEEN 20 PRECEDING AND 0 FOLLOWING) AS up, count(*) OVER (ORDER BY salary DESC RANGE BETWEEN 1 FOLLOWING AND 20 FOLLOWING) AS down FROM emp ORDER BY id;
> id:int4 | salary:int4 | up:int8 | down:int8
> 1 | 100 | 4 | 3
> 2 | 80 | 4 | 1
> 3 | 80 | 4 | 1
> 4 | NULL | 1 | 1
> 5 | 60 | 1 | 0
> 6 | 80 | 4 | 1
SELECT id, sum(id) OVER (w GROUPS BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE TIES) AS ties, sum(id) OVER (w GROUPS BETWEEN CURRENT ROW AND 1 FOLLOWING EXCLUDE GROUP) AS grp, sum(id) OVER (w RANGE UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) AS cur FROM emp WINDOW w AS (ORDER BY salary) ORDER BY id;
> id:int4 | ties:int8 | grp:int8 | cur:int8
> 1 | 12 | 4 | 16
> 2 | 7 | 1 | 14
> 3 | 8 | 1 | 13
> 4 | 5 | NULL | 17
> 5 | 5 | 11 | NULL
> 6 | 11 | 1 | 10
SELECT d, count(*) OVER (ORDER BY d RANGE '2 days' PRECEDING) FROM (VALUES (date '2024-02-27'), ('2024-02-29'), ('2024-03-03')) v (d) ORDER BY d;
> d:date | count:int8
> 2024-02-27 | 1
> 2024-02-29 | 2
> 2024-03-03 | 1

-- Windows come after groups, and before DISTINCT and an outer WHERE.
SELECT dept, sum(salary), rank() OVER (ORDER BY sum(salary) DESC NULLS LAST), sum(count(*)) OVER () AS everyone FROM emp GROUP BY dept ORDER BY 3;
> dept:int4 | sum:int8 | rank:int8 | everyone:numeric
> 1 | 260 | 1 | 6
> 2 | 80 | 2 | 6
> 9 | 60 | 3 | 6
> NULL | NULL | 4 | 6
SELECT DISTINCT dept, count(*) OVER (PARTITION BY dept) FROM emp ORDER BY 1;
> dept:int4 | count:int8
> 1 | 3
> 2 | 1
> 9 | 1
> NULL | 1
SELECT * FROM (SELECT id, dept, row_number() OVER (PARTITION BY dept ORDER BY id) AS n FROM emp) s WHERE dept = 1 AND id > 1 ORDER BY id;
> id:int4 | dept:int4 | n:int8
> 2 | 1 | 2
> 6 | 1 | 3
SELECT id FROM emp WHERE rank() OVER () = 1;
> ERROR 42P20: window functions are not allowed in WHERE
SELECT rank() FROM emp;
> ERROR 42809: window function rank requires an OVER clause
SELECT abs(id) OVER () FROM emp;
> ERROR 42809: OVER specified, but abs is not a window function nor an aggregate function
SELECT sum(rank() OVER ()) OVER () FROM emp;
> ERROR 42P20: window function calls cannot be nested
SELECT rank() OVER nowhere FROM emp;
> ERROR 42704: window "nowhere" does not exist
SELECT count(*) OVER (ROWS -1 PRECEDING) FROM emp;
> ERROR 22013: frame starting offset must not be negative
SELECT count(*) OVER (ORDER BY name RANGE 1 PRECEDING) FROM emp;
> ERROR 0A000: RANGE with offset PRECEDING/FOLLOWING is not supported for column type text
SELECT ntile(0) OVER () FROM emp;
> ERROR 22014: argument of ntile must be greater than zero
