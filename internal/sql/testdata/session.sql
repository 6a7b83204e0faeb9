CREATE TABLE t (id int PRIMARY KEY, name text);
> CREATE TABLE
INSERT INTO t VALUES (1, 'one'), (2, 'two'), (3, 'three');
> INSERT 0 3

-- Statements that differ only in literals share a plan, but not a result.
SELECT name FROM t WHERE id = 1;
> name:text
> one
SELECT name FROM t WHERE id = 2;
> name:text
> two
SELECT name, 7 AS n FROM t WHERE id = 2;
> name:text | n:int4
> two | 7
SELECT name, 8 AS n FROM t WHERE id = 2;
> name:text | n:int4
> two | 8
SELECT id, name FROM t ORDER BY 1 DESC LIMIT 1;
> id:int4 | name:text
> 3 | three
SELECT id, name FROM t ORDER BY 2 DESC LIMIT 1;
> id:int4 | name:text
> 2 | two
SELECT name FROM t WHERE id = '3';
> name:text
> three
SELECT name FROM t WHERE id = 'x';
> ERROR 22P02: invalid input syntax for type integer: "x"

-- The statements of one query share a transaction.
INSERT INTO t VALUES (4, 'four'); SELECT 1 / 0;
> INSERT 0 1
> ERROR 22012: division by zero
SELECT count(*) FROM t;
> count:int8
> 3
INSERT INTO t VALUES (4, 'four'); COMMIT; INSERT INTO t VALUES (5, 'five'); SELECT 1 / 0;
> INSERT 0 1
> COMMIT
> INSERT 0 1
> ERROR 22012: division by zero
SELECT count(*) FROM t;
> count:int8
> 4

-- A failed block takes nothing but its end.
BEGIN;
> BEGIN
DELETE FROM t;
> DELETE 4
SELECT 1 / 0;
> ERROR 22012: division by zero
SELECT 1;
> ERROR 25P02: current transaction is aborted, commands ignored until end of transaction block
SET work_mem = '1MB';
> ERROR 25P02: current transaction is aborted, commands ignored until end of transaction block
COMMIT;
> ROLLBACK
SELECT count(*) FROM t;
> count:int8
> 4

-- A setting's unit may be smaller than the one that it is kept in.
BEGIN;
> BEGIN
SET LOCAL work_mem = '16777216B';
> SET
SHOW work_mem;
> work_mem:text
> 16MB
> SHOW
SET LOCAL lock_timeout = '1500600us';
> SET
SHOW lock_timeout;
> lock_timeout:text
> 1501ms
> SHOW
ROLLBACK;
> ROLLBACK

-- Savepoints undo rows, tables and settings.
SAVEPOINT outside;
> ERROR 25P01: SAVEPOINT can only be used in transaction blocks
BEGIN;
> BEGIN
INSERT INTO t VALUES (5, 'five');
> INSERT 0 1
SAVEPOINT a;
> SAVEPOINT
CREATE TABLE u (n int);
> CREATE TABLE
SET application_name = 'inner';
> SET
INSERT INTO t VALUES (5, 'again');
> ERROR 23505: duplicate key value violates unique constraint "t_pkey"
ROLLBACK TO nowhere;
> ERROR 3B001: savepoint "nowhere" does not exist
ROLLBACK TO a;
> ROLLBACK
SHOW application_name;
> application_name:text
>
> SHOW
SELECT to_regclass('u');
> to_regclass:regclass
> NULL
RELEASE a;
> RELEASE
COMMIT AND CHAIN;
> COMMIT
DELETE FROM t;
> DELETE 5
ROLLBACK;
> ROLLBACK
SELECT count(*) FROM t;
> count:int8
> 5

-- Transaction modes.
BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
> BEGIN
SHOW transaction_isolation;
> transaction_isolation:text
> repeatable read
> SHOW
DELETE FROM t;
> ERROR 25006: cannot execute DELETE in a read-only transaction
ROLLBACK;
> ROLLBACK
BEGIN;
> BEGIN
SELECT 1 AS one;
> one:int4
> 1
SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;
> ERROR 25001: SET TRANSACTION ISOLATION LEVEL must be called before any query
ROLLBACK;
> ROLLBACK
SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY;
> SET
CREATE TABLE u (n int);
> ERROR 25006: cannot execute CREATE TABLE in a read-only transaction
RESET ALL;
> RESET

-- Settings.
BEGIN;
> BEGIN
SET LOCAL statement_timeout = 120000;
> SET
SET lock_timeout = '1500ms';
> SET
SHOW statement_timeout;
> statement_timeout:text
> 2min
> SHOW
COMMIT;
> COMMIT
SELECT current_setting('statement_timeout'), current_setting('lock_timeout');
> current_setting:text | current_setting:text
> 0 | 1500ms
SELECT set_config('app.tenant', '42', false), current_setting('app.tenant'), current_setting('app.other', true);
> set_config:text | current_setting:text | current_setting:text
> 42 | 42 | NULL
SET nonsense = 1;
> ERROR 42704: unrecognized configuration parameter "nonsense"
SET server_version = 1;
> ERROR 55P02: parameter "server_version" cannot be changed
SET TIME ZONE 'Mars/Olympus';
> ERROR 22023: invalid value for parameter "TimeZone": "Mars/Olympus"
SET TIME ZONE 'europe/paris';
> SET
SHOW timezone;
> TimeZone:text
> Europe/Paris
> SHOW
SELECT '2024-07-01 12:00+00'::timestamptz;
> timestamptz:timestamptz
> 2024-07-01 14:00:00+02
SET TIME ZONE -7;
> SET
SHOW timezone;
> TimeZone:text
> <-07>+07
> SHOW
SELECT '2024-07-01 12:00+00'::timestamptz;
> timestamptz:timestamptz
> 2024-07-01 05:00:00-07
SET search_path = "My Schema", public;
> SET
SHOW search_path;
> search_path:text
> "My Schema", public
> SHOW
SELECT current_schemas(true);
> current_schemas:_name
> {pg_catalog,public}
SET statement_timeout = 20;
> SET
SELECT pg_sleep(60);
> ERROR 57014: canceling statement due to statement timeout
DISCARD ALL;
> DISCARD ALL

-- Prepared statements follow changes of their tables.
PREPARE byid (int) AS SELECT * FROM t WHERE id = $1;
> PREPARE
PREPARE byid AS SELECT 1;
> ERROR 42P05: prepared statement "byid" already exists
EXECUTE byid(1 + 1);
> id:int4 | name:text
> 2 | two
EXECUTE byid;
> ERROR 42601: wrong number of parameters for prepared statement "byid"
CREATE INDEX ON t (name);
> CREATE INDEX
EXECUTE byid(3);
> id:int4 | name:text
> 3 | three
ALTER TABLE t ADD COLUMN extra int;
> ALTER TABLE
EXECUTE byid(3);
> ERROR 0A000: cached plan must not change result type
DEALLOCATE byid;
> DEALLOCATE
EXECUTE byid(3);
> ERROR 26000: prepared statement "byid" does not exist

-- Cursors see the rows as they were.
DECLARE c CURSOR FOR SELECT 1;
> ERROR 25P01: DECLARE CURSOR can only be used in transaction blocks
BEGIN;
> BEGIN
DECLARE c NO SCROLL CURSOR FOR SELECT id FROM t ORDER BY id;
> DECLARE CURSOR
DECLARE s SCROLL CURSOR WITH HOLD FOR SELECT id FROM t ORDER BY id;
> DECLARE CURSOR
FETCH 2 FROM c;
> id:int4
> 1
> 2
> FETCH 2
DELETE FROM t;
> DELETE 5
MOVE c;
> MOVE 1
FETCH ALL FROM c;
> id:int4
> 4
> 5
> FETCH 2
FETCH c;
> id:int4
> FETCH 0
COMMIT;
> COMMIT
FETCH c;
> ERROR 34000: cursor "c" does not exist
FETCH LAST FROM s;
> id:int4
> 5
> FETCH 1
FETCH BACKWARD 2 FROM s;
> id:int4
> 4
> 3
> FETCH 2
FETCH RELATIVE -1 FROM s;
> id:int4
> 2
> FETCH 1
FETCH ABSOLUTE 9 FROM s;
> id:int4
> FETCH 0
FETCH PRIOR FROM s;
> id:int4
> 5
> FETCH 1
CLOSE s;
> CLOSE CURSOR

-- Sequences and advisory locks.
CREATE SEQUENCE q MAXVALUE 3;
> CREATE SEQUENCE
SELECT currval('q');
> ERROR 55000: currval of sequence "q" is not yet defined in this session
SELECT nextval('q'), currval('q'), lastval();
> nextval:int8 | currval:int8 | lastval:int8
> 1 | 1 | 1
SELECT setval('q', 3);
> setval:int8
> 3
SELECT nextval('q');
> ERROR 2200H: nextval: reached maximum value of sequence "q" (3)
SELECT pg_try_advisory_lock(1), pg_try_advisory_lock(1), pg_try_advisory_xact_lock(1, 2);
> pg_try_advisory_lock:bool | pg_try_advisory_lock:bool | pg_try_advisory_xact_lock:bool
> t | t | t
SELECT pg_advisory_unlock(1), pg_advisory_unlock(1), pg_advisory_unlock(1);
> pg_advisory_unlock:bool | pg_advisory_unlock:bool | pg_advisory_unlock:bool
> t | t | f
-- A setting of one's own stays known after its transaction.
BEGIN;
> BEGIN
SET LOCAL app.tenant_of_one = '1';
> SET
COMMIT;
> COMMIT
SELECT current_setting('app.tenant_of_one') = '';
> ?column?:bool
> t
