-- A routine can run what a client can.
CREATE TABLE t (a int PRIMARY KEY, b text);
> CREATE TABLE
INSERT INTO t VALUES (1, 'one'), (2, 'two'), (3, 'three');
> INSERT 0 3
CREATE FUNCTION run(command text) RETURNS bigint LANGUAGE plpgsql AS $$ DECLARE n bigint; BEGIN EXECUTE command; GET DIAGNOSTICS n = row_count; RETURN n; END $$;
> CREATE FUNCTION
CREATE FUNCTION rows_of(command text) RETURNS SETOF text LANGUAGE plpgsql AS $$ DECLARE r record; BEGIN FOR r IN EXECUTE command LOOP RETURN NEXT r::text; END LOOP; END $$;
> CREATE FUNCTION
SELECT run('PREPARE p(int) AS SELECT b FROM t WHERE a = $1');
> run:int8
> 0
SELECT rows_of('EXECUTE p(2)');
> rows_of:text
> (two)
EXECUTE p(1);
> b:text
> one
SELECT count(*) > 0 FROM rows_of('EXPLAIN EXECUTE p(2)');
> ?column?:bool
> t
SELECT run('DEALLOCATE p');
> run:int8
> 0
EXECUTE p(1);
> ERROR 26000: prepared statement "p" does not exist
SELECT rows_of('SHOW standard_conforming_strings');
> rows_of:text
> (on)
SELECT count(*) > 10 FROM rows_of('SHOW ALL');
> ?column?:bool
> t
BEGIN;
> BEGIN
SELECT run('DECLARE c SCROLL CURSOR FOR SELECT * FROM t ORDER BY a');
> run:int8
> 0
SELECT rows_of('FETCH 2 FROM c');
> rows_of:text
> (1,one)
> (2,two)
SELECT run('MOVE BACKWARD 1 IN c') IS NOT NULL;
> ?column?:bool
> t
FETCH c;
> a:int4 | b:text
> 2 | two
> FETCH 1
SELECT run('CLOSE c');
> run:int8
> 0
FETCH c;
> ERROR 34000: cursor "c" does not exist
ROLLBACK;
> ROLLBACK
SELECT run('DECLARE c CURSOR FOR SELECT 1');
> run:int8
> 0
SELECT run('DECLARE held CURSOR WITH HOLD FOR SELECT a FROM t ORDER BY a');
> run:int8
> 0
FETCH 2 FROM held;
> a:int4
> 1
> 2
> FETCH 2
SELECT run('CLOSE ALL');
> run:int8
> 0
FETCH held;
> ERROR 34000: cursor "held" does not exist
SELECT run('LOCK t'), run('ANALYZE t'), run('NOTIFY somewhere'), run('SET LOCAL work_mem = ''1MB'''), run('SET CONSTRAINTS ALL DEFERRED');
> run:int8 | run:int8 | run:int8 | run:int8 | run:int8
> 0 | 0 | 0 | 0 | 0
SELECT run('DISCARD PLANS'), run('DISCARD SEQUENCES'), run('DISCARD TEMP'), run('REINDEX TABLE t');
> run:int8 | run:int8 | run:int8 | run:int8
> 0 | 0 | 0 | 0
SELECT run('SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE'), run('DO $$ BEGIN NULL; END $$'), run(''), run('SELECT 1; SELECT * FROM t');
> run:int8 | run:int8 | run:int8 | run:int8
> 0 | 0 | 0 | 3
SELECT run('CREATE TABLE copied AS SELECT * FROM t'), run('TRUNCATE copied'), run('DROP TABLE copied');
> run:int8 | run:int8 | run:int8
> 3 | 0 | 0
SELECT run('MERGE INTO t USING (VALUES (1), (2)) v (a) ON t.a = v.a WHEN MATCHED THEN UPDATE SET b = t.b');
> run:int8
> 2
-- What it cannot.
CREATE FUNCTION state_of(command text) RETURNS text LANGUAGE plpgsql AS $$ BEGIN EXECUTE command; RETURN 'ran'; EXCEPTION WHEN others THEN RETURN sqlstate; END $$;
> CREATE FUNCTION
SELECT state_of('VACUUM t');
> state_of:text
> 25001
SELECT state_of('DISCARD ALL');
> state_of:text
> 25001
SELECT state_of('CREATE DATABASE nested');
> state_of:text
> 25001
SELECT state_of('CREATE INDEX CONCURRENTLY ON t (b)');
> state_of:text
> 25001
SELECT state_of('COPY t TO STDOUT');
> state_of:text
> 0A000
SELECT state_of('BEGIN');
> state_of:text
> 0A000
SELECT state_of('COMMIT');
> state_of:text
> 0A000
SELECT state_of('SAVEPOINT s');
> state_of:text
> 0A000
SELECT run('SET TRANSACTION ISOLATION LEVEL SERIALIZABLE');
> ERROR 25001: SET TRANSACTION ISOLATION LEVEL must be called before any query
SELECT rows_of('UPDATE t SET b = b');
> ERROR 42P11: cannot open UPDATE query as cursor
-- The same, written out.
DO $$ DECLARE x text; n int := 2; BEGIN SHOW standard_conforming_strings INTO x; RAISE INFO '% %', x, found; CREATE TEMP TABLE part AS SELECT * FROM t WHERE a <= n; GET DIAGNOSTICS n = row_count; RAISE INFO '% %', n, found; PERFORM 1; NOTIFY somewhere; SET LOCAL work_mem = '1MB'; RAISE INFO '%', found; END $$;
> INFO: on f
> INFO: 2 f
> INFO: t
> DO
DO $$ BEGIN SHOW work_mem; END $$;
> ERROR 42601: query has no destination for result data
CREATE FUNCTION in_sql() RETURNS text LANGUAGE sql AS $$ SET LOCAL app.x = 'set'; NOTIFY somewhere; LOCK t; PREPARE made AS SELECT 5; DECLARE made CURSOR FOR SELECT 6; SELECT current_setting('app.x') $$;
> CREATE FUNCTION
BEGIN;
> BEGIN
SELECT in_sql();
> in_sql:text
> set
EXECUTE made;
> ?column?:int4
> 5
FETCH made;
> ?column?:int4
> 6
> FETCH 1
COMMIT;
> COMMIT
-- A routine that is not volatile may only query.
CREATE FUNCTION stable_run(command text) RETURNS int STABLE LANGUAGE plpgsql AS $$ BEGIN EXECUTE command; RETURN 1; END $$;
> CREATE FUNCTION
SELECT stable_run('SELECT * FROM t');
> stable_run:int4
> 1
SELECT stable_run('SELECT * FROM t FOR UPDATE');
> ERROR 0A000: SELECT FOR UPDATE is not allowed in a non-volatile function
SELECT stable_run('WITH d AS (DELETE FROM t RETURNING 1) SELECT * FROM d');
> ERROR 0A000: SELECT is not allowed in a non-volatile function
SELECT stable_run('SET work_mem = ''1MB''');
> ERROR 0A000: SET is not allowed in a non-volatile function
SELECT stable_run('NOTIFY somewhere');
> ERROR 0A000: NOTIFY is not allowed in a non-volatile function
SELECT stable_run('SHOW work_mem');
> ERROR 0A000: SHOW is not allowed in a non-volatile function
SELECT stable_run('CREATE TABLE u ()');
> ERROR 0A000: CREATE TABLE is not allowed in a non-volatile function
SELECT stable_run('SET CONSTRAINTS ALL IMMEDIATE');
> ERROR 0A000: SET CONSTRAINTS is not allowed in a non-volatile function
SELECT stable_run('SELECT run(''UPDATE t SET b = b'')');
> stable_run:int4
> 1
-- A read-only transaction has the same rules inside a routine as outside.
BEGIN READ ONLY;
> BEGIN
SELECT run('INSERT INTO part VALUES (7)'), run('LOCK t IN ACCESS SHARE MODE'), run('SELECT * FROM part FOR UPDATE');
> run:int8 | run:int8 | run:int8
> 1 | 0 | 3
SELECT count(*) > 0 FROM rows_of('EXPLAIN DELETE FROM t');
> ?column?:bool
> t
SELECT run('DELETE FROM t');
> ERROR 25006: cannot execute DELETE in a read-only transaction
ROLLBACK;
> ROLLBACK
