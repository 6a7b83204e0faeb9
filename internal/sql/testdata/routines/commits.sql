-- A procedure can end the transaction if only procedures and DO blocks lie between it and the client.
CREATE TABLE t (a int);
> CREATE TABLE
CREATE PROCEDURE keep_even(x int) LANGUAGE plpgsql AS $$ BEGIN INSERT INTO t VALUES (x); IF x % 2 = 0 THEN COMMIT; ELSE ROLLBACK; END IF; END $$;
> CREATE PROCEDURE
CREATE PROCEDURE each_of(n int, INOUT total int) LANGUAGE plpgsql AS $$ DECLARE r record; BEGIN FOR r IN SELECT g FROM generate_series(1, n) g LOOP CALL keep_even(r.g); total := total + r.g; END LOOP; END $$;
> CREATE PROCEDURE
CALL each_of(4, 0);
> total:int4
> 10
> CALL
DO $$ DECLARE sum int := 0; BEGIN CALL each_of(2, sum); DO 'BEGIN CALL keep_even(6); END'; INSERT INTO t VALUES (7); RAISE 'after %', sum; END $$;
> ERROR P0001: after 3
SELECT array_agg(a ORDER BY a) FROM t;
> array_agg:_int4
> {2,2,4,6}
DO $$ DECLARE c CURSOR FOR SELECT a FROM t ORDER BY a; BEGIN FOR r IN c LOOP CALL keep_even(r.a * 10 + r.a / 2); END LOOP; END $$;
> DO
SELECT array_agg(a ORDER BY a), (SELECT count(*) FROM pg_cursors WHERE name <> '') FROM t;
> array_agg:_int4 | count:int8
> {2,2,4,6,42} | 0
CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql AS $$ BEGIN CALL keep_even(2); RETURN 1; END $$;
> CREATE FUNCTION
SELECT f();
> ERROR 2D000: invalid transaction termination
CALL keep_even(f());
> ERROR 2D000: invalid transaction termination
DO $$ BEGIN PERFORM f(); END $$;
> ERROR 2D000: invalid transaction termination
DO $$ BEGIN EXECUTE 'CALL keep_even(2)'; END $$;
> ERROR 2D000: invalid transaction termination
DO $$ BEGIN CALL keep_even(2); EXCEPTION WHEN division_by_zero THEN NULL; END $$;
> ERROR 2D000: invalid transaction termination
DO $$ BEGIN RAISE 'x'; EXCEPTION WHEN others THEN CALL keep_even(8); END $$;
> DO
CREATE PROCEDURE in_sql() LANGUAGE sql AS 'CALL keep_even(2)';
> CREATE PROCEDURE
CALL in_sql();
> ERROR 2D000: invalid transaction termination
CREATE PROCEDURE as_owner() SECURITY DEFINER LANGUAGE plpgsql AS $$ BEGIN CALL keep_even(2); END $$;
> CREATE PROCEDURE
CALL as_owner();
> ERROR 2D000: invalid transaction termination
CREATE PROCEDURE with_clause() SET work_mem = '1MB' LANGUAGE plpgsql AS $$ BEGIN CALL keep_even(2); END $$;
> CREATE PROCEDURE
CALL with_clause();
> ERROR 2D000: invalid transaction termination
BEGIN;
> BEGIN
CALL each_of(2, 0);
> ERROR 2D000: invalid transaction termination
ROLLBACK;
> ROLLBACK
CREATE TABLE fires (a int);
> CREATE TABLE
CREATE FUNCTION commits() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN CALL keep_even(2); RETURN NULL; END $$;
> CREATE FUNCTION
CREATE CONSTRAINT TRIGGER commits AFTER INSERT ON fires INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION commits();
> CREATE TRIGGER
DO $$ BEGIN INSERT INTO fires VALUES (1); COMMIT; END $$;
> ERROR 2D000: invalid transaction termination
DO $$ DECLARE r record; BEGIN FOR r IN DELETE FROM t RETURNING a LOOP COMMIT; END LOOP; END $$;
> ERROR 55000: cannot perform transaction commands inside a cursor loop that is not read-only
-- What ends with the transaction.
DO $$ BEGIN SET app.x = 'kept'; SET LOCAL app.x = 'local'; COMMIT; RAISE INFO '%', current_setting('app.x'); SET app.x = 'lost'; ROLLBACK; RAISE INFO '%', current_setting('app.x'); END $$;
> INFO: kept
> INFO: kept
> DO
DO $$ DECLARE c CURSOR FOR SELECT 1; x int; BEGIN c := 'short'; OPEN c; COMMIT; FETCH c INTO x; END $$;
> ERROR 34000: cursor "short" does not exist
DO $$ BEGIN CREATE TEMP TABLE gone (a int) ON COMMIT DROP; COMMIT; RAISE INFO '%', to_regclass('gone'); END $$;
> INFO: <NULL>
> DO
DO $$ BEGIN COMMIT; SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; RAISE INFO '%', current_setting('transaction_isolation'); COMMIT AND CHAIN; RAISE INFO '%', current_setting('transaction_isolation'); COMMIT; RAISE INFO '%', current_setting('transaction_isolation'); END $$;
> INFO: repeatable read
> INFO: repeatable read
> INFO: read committed
> DO
DO $$ BEGIN COMMIT; BEGIN CREATE TABLE undone (a int); RAISE 'x'; EXCEPTION WHEN others THEN NULL; END; COMMIT; LOCK t; INSERT INTO t VALUES (100); COMMIT; END $$;
> DO
SELECT array_agg(a ORDER BY a), to_regclass('undone') FROM t;
> array_agg:_int4 | to_regclass:regclass
> {2,2,4,6,8,42,100} | NULL
-- Outputs of a procedure that is overloaded, or that is called by name.
CREATE PROCEDURE twice(a int, OUT b int) LANGUAGE plpgsql AS $$ BEGIN b := 2 * a; END $$;
> CREATE PROCEDURE
CREATE PROCEDURE twice(a text, OUT b text) LANGUAGE plpgsql AS $$ BEGIN b := a || a; END $$;
> CREATE PROCEDURE
DO $$ DECLARE n int; s text; BEGIN CALL twice(2, n); CALL twice(b => s, a => 'x'::text); RAISE INFO '% %', n, s; END $$;
> INFO: 4 xx
> DO
DO $$ BEGIN CALL twice(2, 3); END $$;
> ERROR 42601: procedure parameter "b" is an output parameter but corresponding argument is not writable
