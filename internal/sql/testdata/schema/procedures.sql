CREATE TABLE t (n int PRIMARY KEY);
> CREATE TABLE

-- A procedure or a DO block may end transactions, also in a loop over a query.
CREATE PROCEDURE fill() LANGUAGE plpgsql AS $$
DECLARE i int;
BEGIN
  FOR i IN SELECT generate_series(1, 4) LOOP
    INSERT INTO t VALUES (i);
    IF i = 2 THEN ROLLBACK; ELSE COMMIT; END IF;
  END LOOP;
  INSERT INTO t VALUES (9), (1);
END $$;
> CREATE PROCEDURE
BEGIN;
> BEGIN
CALL fill();
> ERROR 2D000: invalid transaction termination
ROLLBACK;
> ROLLBACK
CALL fill();
> ERROR 23505: duplicate key value violates unique constraint "t_pkey"
DO $$ DECLARE c CURSOR FOR TABLE t; BEGIN FOR r IN c LOOP INSERT INTO t VALUES (r.n + 10); COMMIT AND CHAIN; END LOOP; END $$;
> DO
SELECT array_agg(n ORDER BY n) FROM t;
> array_agg:_int4
> {1,3,4,11,13,14}
DO $$ BEGIN COMMIT; EXCEPTION WHEN invalid_escape_sequence THEN NULL; END $$;
> ERROR 2D000: cannot commit while a subtransaction is active
CREATE FUNCTION early() RETURNS void LANGUAGE plpgsql AS $$ BEGIN COMMIT; END $$;
> CREATE FUNCTION
SELECT early();
> ERROR 2D000: invalid transaction termination

-- Statements other than queries.
CREATE FUNCTION others(low int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE zone text; line text;
BEGIN
  CREATE TEMP TABLE picked AS SELECT n FROM t WHERE n > low;
  SET LOCAL TIME ZONE 'Asia/Tokyo';
  SHOW timezone INTO zone;
  RESET timezone;
  EXPLAIN (COSTS OFF) SELECT low INTO line;
  RETURN concat_ws(' ', zone, line, (SELECT count(*) FROM picked));
END $$;
> CREATE FUNCTION
SELECT others(10);
> others:text
> Asia/Tokyo Result 3

-- A constraint trigger waits for the commit.
CREATE FUNCTION balanced() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM t WHERE n = -NEW.n) THEN RAISE 'no % at depth %', -NEW.n, pg_trigger_depth(); END IF;
  RETURN NULL;
END $$;
> CREATE FUNCTION
CREATE CONSTRAINT TRIGGER balanced AFTER INSERT ON t DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION balanced();
> CREATE TRIGGER
SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgname = 'balanced';
> pg_get_triggerdef:text
> CREATE CONSTRAINT TRIGGER balanced AFTER INSERT ON public.t DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION balanced()
BEGIN;
> BEGIN
INSERT INTO t VALUES (20);
> INSERT 0 1
SAVEPOINT s;
> SAVEPOINT
INSERT INTO t VALUES (21);
> INSERT 0 1
ROLLBACK TO s;
> ROLLBACK
INSERT INTO t VALUES (-20);
> INSERT 0 1
COMMIT;
> COMMIT
BEGIN;
> BEGIN
INSERT INTO t VALUES (30);
> INSERT 0 1
COMMIT;
> ERROR P0001: no -30 at depth 1
BEGIN;
> BEGIN
INSERT INTO t VALUES (30);
> INSERT 0 1
SET CONSTRAINTS balanced IMMEDIATE;
> ERROR P0001: no -30 at depth 1
ROLLBACK;
> ROLLBACK

CREATE RECURSIVE VIEW counted (n) AS SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < 3;
> CREATE VIEW
TABLE counted;
> n:int4
> 1
> 2
> 3
