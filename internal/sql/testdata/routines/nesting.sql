CREATE FUNCTION run(command text) RETURNS int LANGUAGE plpgsql AS $$ BEGIN EXECUTE command; RETURN 1; END $$;
> CREATE FUNCTION
-- A table cannot be changed while a statement writes it as a partition, or by a cascade.
CREATE TABLE p (a int) PARTITION BY LIST (a);
> CREATE TABLE
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
> CREATE TABLE
INSERT INTO p VALUES (1), (run('CREATE INDEX ON p1 (a)'));
> ERROR 55006: cannot CREATE INDEX "p1" because it is being used by active queries in this session
CREATE TABLE parent (a int PRIMARY KEY);
> CREATE TABLE
CREATE TABLE child (a int REFERENCES parent ON UPDATE CASCADE);
> CREATE TABLE
INSERT INTO parent VALUES (1);
> INSERT 0 1
INSERT INTO child VALUES (1);
> INSERT 0 1
CREATE FUNCTION indexes() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN CREATE INDEX ON child (a); RETURN new; END $$;
> CREATE FUNCTION
CREATE TRIGGER indexes BEFORE UPDATE ON child FOR EACH ROW EXECUTE FUNCTION indexes();
> CREATE TRIGGER
UPDATE parent SET a = 2;
> ERROR 55006: cannot CREATE INDEX "child" because it is being used by active queries in this session
DROP TRIGGER indexes ON child;
> DROP TRIGGER
CREATE INDEX ci ON child (a);
> CREATE INDEX
INSERT INTO child VALUES (run('DROP INDEX ci'));
> INSERT 0 1
INSERT INTO child VALUES (run('REINDEX TABLE child'));
> INSERT 0 1
CREATE TABLE src (a int);
> CREATE TABLE
INSERT INTO src VALUES (1), (2);
> INSERT 0 2
CREATE FUNCTION grows(x int) RETURNS int LANGUAGE sql AS 'INSERT INTO src VALUES (9) RETURNING a';
> CREATE FUNCTION
CREATE TEMP TABLE tmp (a int);
> CREATE TABLE
INSERT INTO tmp VALUES (run('DISCARD TEMP'));
> ERROR 55006: cannot DROP TABLE "tmp" because it is being used by active queries in this session
INSERT INTO child VALUES (run('CREATE TRIGGER late BEFORE INSERT ON child FOR EACH ROW EXECUTE FUNCTION indexes()')), (1);
> INSERT 0 2
SELECT count(*) FROM child;
> count:int8
> 5
INSERT INTO parent VALUES (10), (10 + run('CREATE TABLE refers (a int REFERENCES parent)'));
> INSERT 0 2
-- INTO and a function in SQL compute no more rows than they need.
DO $$ DECLARE a int := 1; r record; BEGIN FOR r IN EXPLAIN (COSTS OFF) SELECT a LOOP NULL; END LOOP; END $$;
> DO
DO $$ DECLARE n int; BEGIN SELECT a INTO n FROM src ORDER BY a; GET DIAGNOSTICS n = row_count; RAISE INFO '%', n; END $$;
> INFO: 1
> DO
CREATE SEQUENCE q;
> CREATE SEQUENCE
DO $$ DECLARE n int; BEGIN SELECT nextval('q') INTO n FROM generate_series(1, 5); RAISE INFO '%', currval('q'); END $$;
> INFO: 1
> DO
CREATE FUNCTION first_only() RETURNS bigint LANGUAGE sql AS $$ SELECT nextval('q') FROM generate_series(1, 5) $$;
> CREATE FUNCTION
SELECT first_only(), currval('q');
> first_only:int8 | currval:int8
> 2 | 2
-- A routine goes on after a failure deep inside, and after its own DDL.
CREATE FUNCTION deep(n int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN deep(n + 1); EXCEPTION WHEN statement_too_complex THEN RETURN -1; END $$;
> CREATE FUNCTION
SELECT deep(0);
> deep:int4
> -1
CREATE FUNCTION replaces() RETURNS int LANGUAGE plpgsql AS $$ BEGIN CREATE OR REPLACE FUNCTION inner_one() RETURNS int LANGUAGE sql AS 'SELECT 2'; RETURN inner_one(); END $$;
> CREATE FUNCTION
CREATE FUNCTION inner_one() RETURNS int LANGUAGE sql AS 'SELECT 1';
> CREATE FUNCTION
SELECT replaces();
> replaces:int4
> 2
DO $$ BEGIN FOR i IN 1..3 LOOP CREATE TEMP TABLE again AS SELECT i AS v; RAISE INFO '%', (SELECT v FROM again); DROP TABLE again; END LOOP; END $$;
> INFO: 1
> INFO: 2
> INFO: 3
> DO
DO $$ DECLARE r record; BEGIN FOR i IN 1..2 LOOP EXECUTE format('CREATE TEMP TABLE shape AS SELECT 1::%s AS v', (ARRAY['int','text'])[i]); SELECT * INTO r FROM shape; RAISE INFO '%', r; DROP TABLE shape; END LOOP; END $$;
> INFO: (1)
> INFO: (1)
> DO
CREATE FUNCTION zone() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN now()::timetz::text ~ '09$'; END $$;
> CREATE FUNCTION
SET timezone = 'UTC';
> SET
SELECT zone(), set_config('timezone', 'Asia/Tokyo', true), zone();
> zone:text | set_config:text | zone:text
> false | Asia/Tokyo | true
-- The snapshots of STABLE functions in other kinds of statement.
BEGIN ISOLATION LEVEL REPEATABLE READ;
> BEGIN
CREATE FUNCTION cnt() RETURNS bigint STABLE LANGUAGE sql AS 'SELECT count(*) FROM src';
> CREATE FUNCTION
SELECT grows(1), cnt();
> grows:int4 | cnt:int8
> 9 | 2
SELECT cnt();
> cnt:int8
> 3
COMMIT;
> COMMIT
CREATE TABLE ctas AS SELECT grows(g), cnt() FROM generate_series(1, 2) g;
> SELECT 2
SELECT * FROM ctas;
> grows:int4 | cnt:int8
> 9 | 3
> 9 | 3
CREATE PROCEDURE show_two(a bigint, b bigint) LANGUAGE plpgsql AS $$ BEGIN RAISE INFO '% % %', a, b, cnt(); END $$;
> CREATE PROCEDURE
CALL show_two(grows(1), cnt());
> INFO: 9 5 6
> CALL
PREPARE two(bigint, bigint) AS SELECT $1, $2, (SELECT count(*) FROM src);
> PREPARE
EXECUTE two(grows(1), cnt());
> ?column?:int8 | ?column?:int8 | count:int8
> 9 | 6 | 6
