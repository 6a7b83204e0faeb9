-- A function that DDL calls cannot redefine the tables that the DDL is working on.
CREATE FUNCTION run(command text) RETURNS int LANGUAGE plpgsql AS $$ BEGIN EXECUTE command; RETURN 1; END $$;
> CREATE FUNCTION
CREATE TABLE t (a int);
> CREATE TABLE
INSERT INTO t VALUES (1);
> INSERT 0 1
CREATE TABLE copied AS SELECT run('ALTER TABLE t ADD z int') FROM t;
> ERROR 55006: cannot ALTER TABLE "t" because it is being used by active queries in this session
ALTER TABLE t ADD b int DEFAULT run('ALTER TABLE t ADD z int');
> ERROR 55006: cannot ALTER TABLE "t" because it is being used by active queries in this session
ALTER TABLE t ADD CHECK (run('TRUNCATE t') > 0);
> ERROR 55006: cannot TRUNCATE "t" because it is being used by active queries in this session
ALTER TABLE t ALTER a TYPE bigint USING run('DROP TABLE t');
> ERROR 55006: cannot DROP TABLE "t" because it is being used by active queries in this session
CREATE FUNCTION empties(int) RETURNS int IMMUTABLE LANGUAGE sql AS $$ SELECT public.run('TRUNCATE public.t') $$;
> CREATE FUNCTION
CREATE INDEX ON t (empties(a));
> ERROR 55006: cannot TRUNCATE "t" because it is being used by active queries in this session
CREATE FUNCTION alters() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ALTER TABLE t ADD q int; RETURN NULL; END $$;
> CREATE FUNCTION
CREATE TRIGGER alters BEFORE TRUNCATE ON t EXECUTE FUNCTION alters();
> CREATE TRIGGER
TRUNCATE t;
> ERROR 55006: cannot ALTER TABLE "t" because it is being used by active queries in this session
SELECT * FROM t;
> a:int4
> 1
-- Other tables are free.
CREATE TABLE other (a int);
> CREATE TABLE
ALTER TABLE t ADD b int DEFAULT run('ALTER TABLE other ADD z int');
> ALTER TABLE
SELECT * FROM t, (SELECT count(z) FROM other) o;
> a:int4 | b:int4 | count:int8
> 1 | 1 | 0
