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
-- A table that a running statement or an open cursor uses cannot be changed under it.
SELECT run('DROP TABLE t') FROM t;
> ERROR 55006: cannot DROP TABLE "t" because it is being used by active queries in this session
SELECT run('TRUNCATE t') FROM t;
> ERROR 55006: cannot TRUNCATE "t" because it is being used by active queries in this session
UPDATE t SET b = run('ALTER TABLE t ADD c int');
> ERROR 55006: cannot ALTER TABLE "t" because it is being used by active queries in this session
INSERT INTO t VALUES (10 + run('CREATE INDEX ON t (b)'));
> ERROR 55006: cannot CREATE INDEX "t" because it is being used by active queries in this session
DO $$ DECLARE r record; BEGIN FOR r IN SELECT * FROM t LOOP ALTER TABLE t DROP b; END LOOP; END $$;
> ERROR 55006: cannot ALTER TABLE "t" because it is being used by active queries in this session
BEGIN;
> BEGIN
DECLARE c CURSOR FOR SELECT * FROM t;
> DECLARE CURSOR
DROP TABLE t;
> ERROR 55006: cannot DROP TABLE "t" because it is being used by active queries in this session
ROLLBACK;
> ROLLBACK
BEGIN;
> BEGIN
DECLARE c CURSOR FOR SELECT * FROM t;
> DECLARE CURSOR
CLOSE c;
> CLOSE CURSOR
DROP TABLE t;
> DROP TABLE
ROLLBACK;
> ROLLBACK
CREATE FUNCTION alters() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ALTER TABLE t ADD d int; RETURN NULL; END $$;
> CREATE FUNCTION
CREATE TRIGGER alters AFTER INSERT ON t EXECUTE FUNCTION alters();
> CREATE TRIGGER
INSERT INTO t VALUES (11);
> ERROR 55006: cannot ALTER TABLE "t" because it is being used by active queries in this session
SELECT * FROM t ORDER BY a;
> a:int4 | b:text
> 1 | one
> 2 | two
> 3 | three
-- Arguments that a VARIADIC parameter gathers may be NULL, even if the function is STRICT.
CREATE FUNCTION how_many(first int, VARIADIC a int[]) RETURNS int STRICT LANGUAGE sql AS $$ SELECT cardinality(a) $$;
> CREATE FUNCTION
SELECT how_many(0, 1, NULL, 3), how_many(0, NULL), how_many(NULL, 1), how_many(0, VARIADIC NULL), how_many(0, VARIADIC '{}'), how_many(0, VARIADIC '{{1,2},{3,4}}');
> how_many:int4 | how_many:int4 | how_many:int4 | how_many:int4 | how_many:int4 | how_many:int4
> 3 | 1 | NULL | NULL | 0 | 4
CREATE FUNCTION lowest(VARIADIC a int[] DEFAULT '{7}') RETURNS SETOF int STRICT LANGUAGE sql AS $$ SELECT array_lower(a, 1) UNION ALL SELECT a[1] $$;
> CREATE FUNCTION
SELECT lowest(), lowest(NULL), lowest(VARIADIC '[3:4]={1,2}');
> lowest:int4 | lowest:int4 | lowest:int4
> 1 | 1 | 3
> 7 | NULL | NULL
CREATE FUNCTION adds(a int, b int DEFAULT NULL) RETURNS int STRICT LANGUAGE sql AS $$ SELECT a $$;
> CREATE FUNCTION
SELECT adds(1);
> adds:int4
> NULL
CREATE VIEW gathered AS SELECT how_many(0, a, NULL), how_many(0, VARIADIC ARRAY[a]) AS whole FROM t WHERE a = 1;
> CREATE VIEW
SELECT * FROM gathered;
> how_many:int4 | whole:int4
> 2 | 1
CREATE FUNCTION last_of(VARIADIC a anyarray) RETURNS anyelement LANGUAGE plpgsql AS $$ BEGIN RETURN a[cardinality(a)]; END $$;
> CREATE FUNCTION
SELECT last_of(1, 2.5), last_of('a'::text, 'b'), last_of(VARIADIC ARRAY[true]);
> ERROR 42883: function last_of(integer, numeric) does not exist
