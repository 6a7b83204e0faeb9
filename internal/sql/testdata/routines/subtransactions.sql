-- An exception undoes all that ROLLBACK TO does.
CREATE TABLE t (a int PRIMARY KEY);
> CREATE TABLE
SELECT set_config('app.tenant', '1', false);
> set_config:text
> 1
DO $$ BEGIN BEGIN PERFORM set_config('app.tenant', '2', false); SET work_mem = '1MB'; SET LOCAL search_path = nowhere; RAISE 'x'; EXCEPTION WHEN others THEN RAISE INFO '% %', current_setting('app.tenant'), current_setting('search_path'); END; END $$;
> INFO: 1 "$user", public
> DO
SELECT current_setting('app.tenant'), current_setting('work_mem') = '1MB';
> current_setting:text | ?column?:bool
> 1 | f
DO $$ BEGIN BEGIN SET ROLE pg_monitor; RAISE 'x'; EXCEPTION WHEN others THEN RAISE INFO '%', current_user; END; END $$;
> INFO: postgres
> DO
DO $$ BEGIN BEGIN SET SESSION AUTHORIZATION pg_monitor; RAISE 'x'; EXCEPTION WHEN others THEN RAISE INFO '%', session_user; END; END $$;
> INFO: postgres
> DO
-- A block that ends well keeps them, until one around it fails.
DO $$ BEGIN BEGIN BEGIN SET app.tenant = 3; EXCEPTION WHEN others THEN NULL; END; RAISE INFO '%', current_setting('app.tenant'); RAISE 'x'; EXCEPTION WHEN others THEN NULL; END; END $$;
> INFO: 3
> DO
SHOW app.tenant;
> app.tenant:text
> 1
> SHOW
DO $$ BEGIN BEGIN RESET ALL; RAISE 'x'; EXCEPTION WHEN others THEN NULL; END; END $$;
> DO
SHOW app.tenant;
> app.tenant:text
> 1
> SHOW
DO $$ BEGIN LISTEN kept; BEGIN LISTEN lost; UNLISTEN kept; RAISE 'x'; EXCEPTION WHEN others THEN NULL; END; END $$;
> DO
SELECT pg_listening_channels();
> pg_listening_channels:text
> kept
UNLISTEN *;
> UNLISTEN
DO $$ BEGIN BEGIN CREATE TEMP TABLE scratch (a int); INSERT INTO scratch VALUES (1); RAISE 'x'; EXCEPTION WHEN others THEN RAISE INFO '%', to_regclass('scratch'); END; CREATE TEMP TABLE scratch (b text); INSERT INTO scratch VALUES ('b'); END $$;
> INFO: <NULL>
> DO
SELECT * FROM scratch;
> b:text
> b
DO $$ BEGIN BEGIN DISCARD TEMP; RAISE 'x'; EXCEPTION WHEN others THEN NULL; END; END $$;
> DO
SELECT * FROM scratch;
> b:text
> b
DO $$ BEGIN BEGIN SET TRANSACTION READ ONLY; RAISE 'x'; EXCEPTION WHEN others THEN NULL; END; INSERT INTO t VALUES (1); END $$;
> DO
DO $$ BEGIN BEGIN SET TRANSACTION READ ONLY; EXCEPTION WHEN others THEN NULL; END; INSERT INTO t VALUES (2); END $$;
> DO
BEGIN;
> BEGIN
SAVEPOINT s;
> SAVEPOINT
SET TRANSACTION READ ONLY;
> SET
RELEASE s;
> RELEASE
SHOW transaction_read_only;
> transaction_read_only:text
> off
> SHOW
ROLLBACK;
> ROLLBACK
BEGIN READ ONLY;
> BEGIN
SAVEPOINT s;
> SAVEPOINT
SET TRANSACTION READ WRITE;
> ERROR 25001: cannot set transaction read-write mode inside a read-only transaction
ROLLBACK;
> ROLLBACK
-- Cursors that were opened in the block are closed. Older ones keep their new position.
DO $$ DECLARE c refcursor := 'inner'; BEGIN BEGIN OPEN c FOR SELECT 1; RAISE 'x'; EXCEPTION WHEN others THEN NULL; END; RAISE INFO '%', (SELECT count(*) FROM pg_cursors WHERE name = 'inner'); OPEN c FOR SELECT 2; END $$;
> INFO: 0
> DO
DO $$ DECLARE c CURSOR FOR SELECT a FROM t ORDER BY a; x int; BEGIN OPEN c; BEGIN FETCH c INTO x; RAISE 'x'; EXCEPTION WHEN others THEN NULL; END; FETCH c INTO x; RAISE INFO '%', x; END $$;
> INFO: 2
> DO
DO $$ DECLARE c CURSOR FOR SELECT 1 / (a - 2) FROM t; x int; BEGIN OPEN c; FETCH c INTO x; RAISE INFO '%', x; BEGIN FETCH c INTO x; EXCEPTION WHEN division_by_zero THEN RAISE INFO 'caught'; END; FETCH c INTO x; END $$;
> INFO: -1
> INFO: caught
> ERROR 55000: portal "<unnamed portal 2>" cannot be run
DO $$ DECLARE c refcursor; x int; BEGIN BEGIN OPEN c FOR SELECT 7; EXCEPTION WHEN others THEN NULL; END; BEGIN RAISE 'x'; EXCEPTION WHEN others THEN NULL; END; FETCH c INTO x; RAISE INFO '%', x; END $$;
> INFO: 7
> DO
DO $$ BEGIN BEGIN EXECUTE 'DECLARE held CURSOR WITH HOLD FOR SELECT 1'; RAISE 'x'; EXCEPTION WHEN others THEN NULL; END; END $$;
> DO
FETCH held;
> ERROR 34000: cursor "held" does not exist
-- Prepared statements, sequences and a session's advisory locks are not undone. A transaction's locks are.
CREATE SEQUENCE q;
> CREATE SEQUENCE
DO $$ BEGIN BEGIN PREPARE stays AS SELECT 1; PERFORM nextval('q'), pg_advisory_lock(17001), pg_advisory_xact_lock(17002); RAISE 'x'; EXCEPTION WHEN others THEN RAISE INFO '%', (SELECT array_agg(objid) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()); END; END $$;
> INFO: {17001}
> DO
EXECUTE stays;
> ?column?:int4
> 1
SELECT currval('q'), pg_advisory_unlock(17001);
> currval:int8 | pg_advisory_unlock:bool
> 1 | t
-- Deferred checks, and their modes.
CREATE TABLE child (a int CONSTRAINT fk REFERENCES t DEFERRABLE);
> CREATE TABLE
DO $$ BEGIN BEGIN SET CONSTRAINTS ALL DEFERRED; RAISE 'x'; EXCEPTION WHEN others THEN NULL; END; BEGIN INSERT INTO child VALUES (9); EXCEPTION WHEN foreign_key_violation THEN RAISE INFO 'at once'; END; END $$;
> INFO: at once
> DO
DO $$ BEGIN SET CONSTRAINTS fk DEFERRED; BEGIN INSERT INTO child VALUES (9); RAISE 'x'; EXCEPTION WHEN raise_exception THEN NULL; END; END $$;
> DO
DO $$ BEGIN SET CONSTRAINTS fk DEFERRED; INSERT INTO child VALUES (9); BEGIN SET CONSTRAINTS fk IMMEDIATE; EXCEPTION WHEN foreign_key_violation THEN RAISE INFO 'still pending'; END; END $$;
> INFO: still pending
> ERROR 23503: insert or update on table "child" violates foreign key constraint "fk"
DO $$ BEGIN SET CONSTRAINTS fk DEFERRED; INSERT INTO child VALUES (9); BEGIN INSERT INTO t VALUES (9); SET CONSTRAINTS fk IMMEDIATE; RAISE 'x'; EXCEPTION WHEN raise_exception THEN NULL; END; END $$;
> ERROR 23503: insert or update on table "child" violates foreign key constraint "fk"
SELECT count(*) FROM child;
> count:int8
> 0
-- A STABLE function undoes the writes of a volatile one that it called, and not those of its own caller.
CREATE TABLE side (a int);
> CREATE TABLE
CREATE FUNCTION writes() RETURNS int LANGUAGE sql AS $$ INSERT INTO side VALUES (1) RETURNING a $$;
> CREATE FUNCTION
CREATE FUNCTION undoes(x int) RETURNS int STABLE LANGUAGE plpgsql AS $$ BEGIN PERFORM writes(); RAISE 'x'; EXCEPTION WHEN others THEN RETURN x; END $$;
> CREATE FUNCTION
SELECT undoes(0);
> undoes:int4
> 0
INSERT INTO t SELECT undoes(g) FROM generate_series(10, 14) g;
> INSERT 0 5
INSERT INTO t SELECT undoes(g) FROM (VALUES (20), (1), (21), (22)) v (g);
> ERROR 23505: duplicate key value violates unique constraint "t_pkey"
INSERT INTO child SELECT undoes(g) FROM (VALUES (99), (1)) v (g);
> ERROR 23503: insert or update on table "child" violates foreign key constraint "fk"
SELECT (SELECT count(*) FROM side), array_agg(a ORDER BY a) FROM t;
> count:int8 | array_agg:_int4
> 0 | {1,2,10,11,12,13,14}
-- A handler in a trigger keeps the events that the outer statement has queued.
CREATE FUNCTION swallow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN BEGIN INSERT INTO side VALUES (2); RAISE 'x'; EXCEPTION WHEN others THEN NULL; END; RAISE INFO '% %', tg_when, new.a; RETURN new; END $$;
> CREATE FUNCTION
CREATE TRIGGER b BEFORE INSERT ON child FOR EACH ROW EXECUTE FUNCTION swallow();
> CREATE TRIGGER
CREATE TRIGGER c AFTER INSERT ON child FOR EACH ROW EXECUTE FUNCTION swallow();
> CREATE TRIGGER
INSERT INTO child VALUES (1), (2);
> INFO: BEFORE 1
> INFO: BEFORE 2
> INFO: AFTER 1
> INFO: AFTER 2
> INSERT 0 2
INSERT INTO child VALUES (99), (2);
> INFO: BEFORE 99
> INFO: BEFORE 2
> ERROR 23503: insert or update on table "child" violates foreign key constraint "fk"
-- RETURN, EXIT and CONTINUE leave a block without undoing it.
DO $$ BEGIN FOR i IN 1..3 LOOP BEGIN INSERT INTO side VALUES (i); CONTINUE WHEN i = 1; EXIT; EXCEPTION WHEN others THEN NULL; END; END LOOP; BEGIN INSERT INTO side VALUES (9); RETURN; EXCEPTION WHEN others THEN NULL; END; END $$;
> DO
SELECT array_agg(a ORDER BY a) FROM side;
> array_agg:_int4
> {1,2,9}
DO $$ BEGIN RAISE query_canceled; EXCEPTION WHEN others THEN NULL; END $$;
> ERROR 57014: query_canceled
-- A routine's savepoints leave the client's alone.
BEGIN;
> BEGIN
SAVEPOINT outside;
> SAVEPOINT
DO $$ BEGIN DELETE FROM side; BEGIN RAISE 'x'; EXCEPTION WHEN division_by_zero THEN NULL; END; END $$;
> ERROR P0001: x
ROLLBACK TO outside;
> ROLLBACK
SELECT count(*) FROM side;
> count:int8
> 3
COMMIT;
> COMMIT
-- The role of a SECURITY DEFINER function ends with its error.
CREATE FUNCTION fails() RETURNS int SECURITY DEFINER SET app.tenant = 'in' LANGUAGE plpgsql AS $$ BEGIN RAISE 'x'; END $$;
> CREATE FUNCTION
SET ROLE pg_monitor;
> SET
DO $$ BEGIN PERFORM fails(); EXCEPTION WHEN others THEN RAISE INFO '% %', current_user, current_setting('app.tenant'); END $$;
> INFO: pg_monitor 1
> DO
RESET ROLE;
> RESET
