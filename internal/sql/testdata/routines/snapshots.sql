-- A volatile function sees what its own statement has written so far. A STABLE one does not.
CREATE TABLE t (a int PRIMARY KEY, volatile bigint, stable bigint);
> CREATE TABLE
CREATE FUNCTION v() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM t';
> CREATE FUNCTION
CREATE FUNCTION s() RETURNS bigint STABLE LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM t); END';
> CREATE FUNCTION
CREATE FUNCTION s_of(int) RETURNS bigint STABLE LANGUAGE sql AS 'SELECT count(*) + 0 * $1 FROM t';
> CREATE FUNCTION
CREATE FUNCTION add(x int) RETURNS int LANGUAGE sql AS 'INSERT INTO t VALUES (x) RETURNING a';
> CREATE FUNCTION
INSERT INTO t SELECT g, v(), s_of(g) FROM generate_series(1, 3) g RETURNING *, v(), s_of(a);
> a:int4 | volatile:int8 | stable:int8 | v:int8 | s_of:int8
> 1 | 0 | 0 | 1 | 0
> 2 | 1 | 0 | 2 | 0
> 3 | 2 | 0 | 3 | 0
> INSERT 0 3
DELETE FROM t WHERE a > 1 RETURNING a, v(), s_of(a);
> a:int4 | v:int8 | s_of:int8
> 2 | 2 | 3
> 3 | 1 | 3
> DELETE 2
SELECT add(g), v(), s_of(g), s(), (SELECT count(*) FROM t) FROM generate_series(2, 3) g;
> add:int4 | v:int8 | s_of:int8 | s:int8 | count:int8
> 2 | 2 | 1 | 1 | 1
> 3 | 3 | 1 | 1 | 1
-- Through one another.
CREATE FUNCTION v_calls_s(int) RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN s_of($1); END';
> CREATE FUNCTION
CREATE FUNCTION s_calls_v(x int) RETURNS text STABLE LANGUAGE plpgsql AS $$ BEGIN PERFORM add(x); RETURN v() || ' ' || (SELECT count(*) FROM t); END $$;
> CREATE FUNCTION
SELECT add(g), v_calls_s(g), s_calls_v(g + 10) FROM generate_series(4, 5) g;
> add:int4 | v_calls_s:int8 | s_calls_v:text
> 4 | 4 | 5 3
> 5 | 6 | 7 3
WITH w AS (INSERT INTO t VALUES (6) RETURNING a) SELECT v(), s_of(a) FROM w;
> v:int8 | s_of:int8
> 8 | 7
DO $$ BEGIN PERFORM add(7); RAISE INFO '%', s(); RAISE INFO '%', add(8) || ' ' || s(); END $$;
> INFO: 9
> INFO: 8 9
> DO
CREATE FUNCTION s_cursor(x int) RETURNS bigint STABLE LANGUAGE plpgsql AS $$ DECLARE c CURSOR FOR SELECT count(*) FROM t; n bigint; BEGIN OPEN c; FETCH c INTO n; CLOSE c; RETURN n; END $$;
> CREATE FUNCTION
SELECT add(g), s_cursor(g) FROM generate_series(20, 21) g;
> add:int4 | s_cursor:int8
> 20 | 10
> 21 | 10
-- Triggers.
TRUNCATE t;
> TRUNCATE TABLE
CREATE FUNCTION v_trigger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE INFO '% %', tg_name, (SELECT count(*) FROM t); RETURN new; END $$;
> CREATE FUNCTION
CREATE FUNCTION s_trigger() RETURNS trigger STABLE LANGUAGE plpgsql AS $$ BEGIN RAISE INFO '% %', tg_name, (SELECT count(*) FROM t); RETURN new; END $$;
> CREATE FUNCTION
CREATE TRIGGER before_volatile BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION v_trigger();
> CREATE TRIGGER
CREATE TRIGGER before_stable BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION s_trigger();
> CREATE TRIGGER
CREATE TRIGGER after_volatile AFTER INSERT ON t FOR EACH ROW WHEN (s_of(new.a) = 0) EXECUTE FUNCTION v_trigger();
> CREATE TRIGGER
CREATE TRIGGER after_stable AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION s_trigger();
> CREATE TRIGGER
CREATE CONSTRAINT TRIGGER deferred_stable AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION s_trigger();
> CREATE TRIGGER
INSERT INTO t VALUES (1), (2);
> INFO: before_stable 0
> INFO: before_volatile 0
> INFO: before_stable 0
> INFO: before_volatile 1
> INFO: after_stable 0
> INFO: after_volatile 2
> INFO: after_stable 0
> INFO: after_volatile 2
> INFO: deferred_stable 2
> INFO: deferred_stable 2
> INSERT 0 2
DROP TABLE t;
> DROP TABLE
-- Defaults and checks.
CREATE TABLE t (a int PRIMARY KEY, volatile bigint DEFAULT v(), stable bigint DEFAULT s(), CHECK (s_of(a) < 2));
> CREATE TABLE
INSERT INTO t VALUES (1), (2), (3) RETURNING *;
> a:int4 | volatile:int8 | stable:int8
> 1 | 0 | 0
> 2 | 1 | 0
> 3 | 2 | 0
> INSERT 0 3
ALTER TABLE t DROP CONSTRAINT t_a_check;
> ALTER TABLE
-- A cursor reads as of its opening, and so do the STABLE functions that it calls. It computes a row when that is fetched.
BEGIN;
> BEGIN
DECLARE c CURSOR FOR SELECT a, v(), s_of(a) FROM t;
> DECLARE CURSOR
DECLARE back SCROLL CURSOR FOR SELECT a, v(), s_of(a) FROM t;
> DECLARE CURSOR
DECLARE held CURSOR WITH HOLD FOR SELECT a, v(), s_of(a) FROM t;
> DECLARE CURSOR
FETCH c;
> a:int4 | v:int8 | s_of:int8
> 1 | 3 | 3
> FETCH 1
FETCH back;
> a:int4 | v:int8 | s_of:int8
> 1 | 3 | 3
> FETCH 1
SELECT add(4);
> add:int4
> 4
FETCH c;
> a:int4 | v:int8 | s_of:int8
> 2 | 4 | 3
> FETCH 1
FETCH back;
> a:int4 | v:int8 | s_of:int8
> 2 | 4 | 3
> FETCH 1
SELECT add(5);
> add:int4
> 5
COMMIT;
> COMMIT
FETCH ALL held;
> a:int4 | v:int8 | s_of:int8
> 1 | 5 | 3
> 2 | 5 | 3
> 3 | 5 | 3
> FETCH 3
CLOSE held;
> CLOSE CURSOR
DO $$ DECLARE c CURSOR FOR SELECT add(a + 100) FROM t; x int; BEGIN OPEN c; RAISE INFO '%', v(); FETCH c INTO x; RAISE INFO '%', v(); END $$;
> INFO: 5
> INFO: 6
> DO
DO $$ DECLARE r record; BEGIN FOR r IN SELECT a FROM t LOOP PERFORM add(r.a + 200); END LOOP; RAISE INFO '%', v(); END $$;
> INFO: 12
> DO
BEGIN;
> BEGIN
DECLARE fails CURSOR WITH HOLD FOR SELECT 1 / (a - 2) FROM t;
> DECLARE CURSOR
SELECT add(999);
> add:int4
> 999
COMMIT;
> ERROR 22012: division by zero
SELECT v(), (SELECT count(*) FROM pg_cursors WHERE name = 'fails');
> v:int8 | count:int8
> 12 | 0
-- A cursor cannot fetch from or close itself.
CREATE FUNCTION run(command text) RETURNS int LANGUAGE plpgsql AS $$ BEGIN EXECUTE command; RETURN 1; END $$;
> CREATE FUNCTION
BEGIN;
> BEGIN
DECLARE c CURSOR FOR SELECT run('FETCH c');
> DECLARE CURSOR
FETCH c;
> ERROR 55000: portal "c" cannot be run
ROLLBACK;
> ROLLBACK
BEGIN;
> BEGIN
DECLARE c CURSOR FOR SELECT run('CLOSE c');
> DECLARE CURSOR
FETCH c;
> ERROR 24000: cannot drop active portal "c"
ROLLBACK;
> ROLLBACK
DO $$ DECLARE c CURSOR FOR SELECT 1; BEGIN c := 'looped'; FOR r IN c LOOP CLOSE c; END LOOP; END $$;
> ERROR 24000: cannot drop pinned portal "looped"
DO $$ DECLARE c CURSOR FOR SELECT a FROM t WHERE a < 3 FOR UPDATE; BEGIN FOR r IN c LOOP UPDATE t SET stable = -1 WHERE CURRENT OF c; END LOOP; END $$;
> DO
DO $$ DECLARE c refcursor; r record; BEGIN OPEN c FOR EXECUTE 'SELECT a FROM t WHERE a = $1 FOR UPDATE' USING 3; FETCH c INTO r; UPDATE t SET stable = -1 WHERE CURRENT OF c; END $$;
> DO
SELECT a FROM t WHERE stable = -1 ORDER BY a;
> a:int4
> 1
> 2
> 3
DO $$ DECLARE c NO SCROLL CURSOR FOR SELECT a FROM t; x int; BEGIN OPEN c; FETCH c INTO x; FETCH PRIOR FROM c INTO x; END $$;
> ERROR 55000: cursor can only scan forward
DO $$ DECLARE c SCROLL CURSOR FOR SELECT a FROM t ORDER BY a; x int; BEGIN OPEN c; FETCH LAST FROM c INTO x; FETCH PRIOR FROM c INTO x; RAISE INFO '%', x; MOVE FIRST FROM c; FETCH RELATIVE 2 FROM c INTO x; RAISE INFO '%', x; END $$;
> INFO: 205
> INFO: 3
> DO
DO $$ DECLARE c refcursor := 'twice'; x int; BEGIN OPEN c FOR DELETE FROM t WHERE a = 1 RETURNING a; FETCH c INTO x; RAISE INFO '%', x; OPEN c FOR SELECT 1; END $$;
> INFO: 1
> ERROR 42P03: cursor "twice" already in use
DO $$ DECLARE c refcursor; BEGIN OPEN c FOR DELETE FROM t; END $$;
> ERROR 42P11: cannot open DELETE query as cursor
