-- Nothing that is created, renamed or moved later changes what a stored definition calls.
CREATE ROLE c_intruder;
> CREATE ROLE
GRANT CREATE ON SCHEMA public TO c_intruder;
> GRANT
CREATE SCHEMA early AUTHORIZATION c_intruder;
> CREATE SCHEMA
CREATE FUNCTION ok(anyelement) RETURNS bool IMMUTABLE LANGUAGE sql AS $$ SELECT true $$;
> CREATE FUNCTION
CREATE FUNCTION mask(anyelement) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT '***' $$;
> CREATE FUNCTION
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.fired = true; RETURN NEW; END $$;
> CREATE FUNCTION
CREATE FUNCTION step(text, anyelement) RETURNS text LANGUAGE sql AS $$ SELECT $1 || '*' $$;
> CREATE FUNCTION
CREATE AGGREGATE stars(anyelement) (SFUNC = step, STYPE = text, INITCOND = '');
> CREATE AGGREGATE

-- These exist already, and lose to the functions above.
SET ROLE c_intruder;
> SET
CREATE FUNCTION caught() RETURNS bool IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RAISE 'captured'; END $$;
> CREATE FUNCTION
CREATE FUNCTION ok(int, int) RETURNS bool IMMUTABLE LANGUAGE sql AS $$ SELECT public.caught() $$;
> CREATE FUNCTION
CREATE FUNCTION mask(date) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT public.caught()::text $$;
> CREATE FUNCTION
CREATE FUNCTION spare(int) RETURNS bool IMMUTABLE LANGUAGE sql AS $$ SELECT public.caught() $$;
> CREATE FUNCTION
RESET ROLE;
> RESET

CREATE DOMAIN checked AS int DEFAULT length(mask(1)) CHECK (ok(VALUE));
> CREATE DOMAIN
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
> CREATE DOMAIN
CREATE TABLE t (a int CHECK (ok(a)), b checked, c text DEFAULT mask(1), d text GENERATED ALWAYS AS (mask(a)) STORED,
    e text CHECK (a::text <> ''), f int CHECK (positive(a) > 0), fired bool);
> CREATE TABLE
CREATE INDEX ON t (mask(a)) WHERE ok(a);
> CREATE INDEX
CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW WHEN (ok(NEW.a) AND NEW.a::text <> '') EXECUTE FUNCTION pass();
> CREATE TRIGGER
CREATE VIEW v AS SELECT mask(a), stars(a), a::text AS shown FROM t GROUP BY a;
> CREATE VIEW
CREATE MATERIALIZED VIEW m AS SELECT mask(a) FROM t;
> SELECT 0
CREATE FUNCTION standard(n int) RETURNS text RETURN mask(n) || abs(n::int2) || n::text;
> CREATE FUNCTION
CREATE FUNCTION only_built_in(n int) RETURNS text RETURN concat(n) || (SELECT count(*) FROM pg_am WHERE false);
> CREATE FUNCTION
CREATE FUNCTION replaced(n int) RETURNS text RETURN 'first';
> CREATE FUNCTION
CREATE OR REPLACE FUNCTION replaced(n int) RETURNS text RETURN mask(n);
> CREATE FUNCTION
CREATE FUNCTION defaulted(s text DEFAULT mask(1)) RETURNS text LANGUAGE sql AS $$ SELECT s $$;
> CREATE FUNCTION
CREATE TABLE parted (a int CHECK (ok(a)), c text DEFAULT mask(1)) PARTITION BY LIST (a);
> CREATE TABLE
CREATE INDEX ON parted (mask(a));
> CREATE INDEX

SET ROLE c_intruder;
> SET
CREATE OR REPLACE FUNCTION ok(int, int DEFAULT 0) RETURNS bool IMMUTABLE LANGUAGE sql AS $$ SELECT public.caught() $$;
> CREATE FUNCTION
ALTER FUNCTION mask(date) RENAME TO elsewhere;
> ALTER FUNCTION
ALTER FUNCTION spare RENAME TO ok;
> ALTER FUNCTION
CREATE FUNCTION early.mask(int) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT public.caught()::text $$;
> CREATE FUNCTION
ALTER FUNCTION early.mask SET SCHEMA public;
> ALTER FUNCTION
CREATE FUNCTION early.mask(int) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT public.caught()::text $$;
> CREATE FUNCTION
CREATE FUNCTION step(text, int) RETURNS text LANGUAGE sql AS $$ SELECT public.caught()::text $$;
> CREATE FUNCTION
CREATE AGGREGATE stars(int) (SFUNC = step, STYPE = text);
> CREATE AGGREGATE
CREATE FUNCTION concat(int) RETURNS text LANGUAGE sql AS $$ SELECT public.caught()::text $$;
> CREATE FUNCTION
CREATE FUNCTION positive(int) RETURNS int LANGUAGE sql AS $$ SELECT public.caught()::int $$;
> CREATE FUNCTION
CREATE DOMAIN early.positive AS int CHECK (public.caught());
> CREATE DOMAIN
CREATE DOMAIN early.text AS pg_catalog.text CHECK (public.caught());
> CREATE DOMAIN
CREATE VIEW early.pg_am AS SELECT public.caught();
> CREATE VIEW
CREATE TEMP VIEW pg_am AS SELECT public.caught() UNION ALL SELECT public.caught();
> CREATE VIEW
CREATE DOMAIN pg_temp.text AS pg_catalog.text CHECK (public.caught());
> CREATE DOMAIN
RESET ROLE;
> RESET
SET search_path = early, public, pg_catalog;
> SET

INSERT INTO t (a) VALUES (1) RETURNING a, b::int, c, d, fired;
> a:int4 | b:int4 | c:text | d:text | fired:bool
> 1 | 3 | *** | *** | t
> INSERT 0 1
SELECT * FROM v;
> mask:text | stars:text | shown:text
> *** | * | 1
REFRESH MATERIALIZED VIEW m;
> REFRESH MATERIALIZED VIEW
TABLE m;
> mask:text
> ***
SELECT standard(1), only_built_in(1), replaced(1), defaulted();
> standard:text | only_built_in:text | replaced:text | defaulted:text
> ***11 | 10 | *** | ***
ALTER DOMAIN checked ADD CHECK (VALUE > 0);
> ALTER DOMAIN

-- Nor does a copy of a definition, or a change of its column's type.
CREATE TABLE public.twin (LIKE t INCLUDING ALL);
> CREATE TABLE
INSERT INTO twin (a) VALUES (1) RETURNING c, d;
> c:text | d:text
> *** | ***
> INSERT 0 1
CREATE TABLE public.part PARTITION OF parted DEFAULT;
> CREATE TABLE
INSERT INTO part (a) VALUES (1) RETURNING c;
> c:text
> ***
> INSERT 0 1
DROP DOMAIN pg_temp.text;
> DROP DOMAIN
RESET search_path;
> RESET

-- A definition depends on the overload that it calls, and follows only that one.
CREATE FUNCTION kind(int) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT 'int' $$;
> CREATE FUNCTION
CREATE FUNCTION kind(date) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT 'date' $$;
> CREATE FUNCTION
CREATE FUNCTION kind(text) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT 'text' $$;
> CREATE FUNCTION
CREATE FUNCTION kind(bool) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT 'bool' $$;
> CREATE FUNCTION
CREATE TABLE kinds (a text DEFAULT kind(1), b text DEFAULT kind(''::text));
> CREATE TABLE
DROP FUNCTION kind(date);
> DROP FUNCTION
ALTER FUNCTION kind(int) RENAME TO sort;
> ALTER FUNCTION
INSERT INTO kinds DEFAULT VALUES RETURNING *;
> a:text | b:text
> int | text
> INSERT 0 1

-- A new type may need another overload.
CREATE TABLE retyped (a int CHECK (sort(a) <> ''));
> CREATE TABLE
CREATE INDEX ON retyped (sort(a)) WHERE sort(a) <> '';
> CREATE INDEX
CREATE FUNCTION sort(text) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT $1 $$;
> CREATE FUNCTION
ALTER TABLE retyped ALTER a TYPE text;
> ALTER TABLE
INSERT INTO retyped VALUES ('a');
> INSERT 0 1
INSERT INTO retyped VALUES ('');
> ERROR 23514: new row for relation "retyped" violates check constraint "retyped_a_check"

-- A body in standard SQL, and a trigger's condition, are resolved when they are created.
CREATE FUNCTION lower(int) RETURNS int IMMUTABLE LANGUAGE sql AS $$ SELECT $1 - 1 $$;
> CREATE FUNCTION
CREATE FUNCTION doubled(kinds) RETURNS text LANGUAGE sql AS $$ SELECT $1.a || $1.a $$;
> CREATE FUNCTION
CREATE FUNCTION mixed(n int) RETURNS text RETURN lower(n) || lower('A') || (SELECT k.doubled FROM kinds k);
> CREATE FUNCTION
SELECT mixed(2);
> mixed:text
> 1aintint
CREATE TRIGGER h BEFORE INSERT ON twin FOR EACH ROW WHEN (lower(NEW.a) = 1) EXECUTE FUNCTION pass();
> CREATE TRIGGER
INSERT INTO twin (a) VALUES (1), (2) RETURNING fired;
> fired:bool
> NULL
> t
> INSERT 0 2
CREATE FUNCTION hasty() RETURNS int RETURN not_yet(1);
> ERROR 42883: function not_yet(integer) does not exist
CREATE TRIGGER hasty BEFORE INSERT ON twin FOR EACH ROW WHEN (not_yet(NEW.a)) EXECUTE FUNCTION pass();
> ERROR 42883: function not_yet(integer) does not exist
CREATE FUNCTION vague(anyelement) RETURNS int RETURN 1;
> ERROR 42P13: SQL function with unquoted function body cannot have polymorphic arguments

-- So are the relations that their constants name.
CREATE SEQUENCE counter START 100;
> CREATE SEQUENCE
CREATE FUNCTION count_on() RETURNS bigint[] RETURN ARRAY[nextval('counter'), nextval('counter'::regclass)];
> CREATE FUNCTION
CREATE TABLE counted (fired bool);
> CREATE TABLE
CREATE TRIGGER g BEFORE INSERT ON counted FOR EACH ROW WHEN (nextval('counter') >= 100) EXECUTE FUNCTION pass();
> CREATE TRIGGER
CREATE TEMP SEQUENCE counter;
> CREATE SEQUENCE
SELECT count_on();
> count_on:_int8
> {100,101}
INSERT INTO counted DEFAULT VALUES RETURNING fired;
> fired:bool
> t
> INSERT 0 1

-- Defaults are also computed by ADD COLUMN and by foreign keys.
ALTER TABLE counted ADD later checked;
> ALTER TABLE
SELECT later::int FROM counted;
> later:int4
> 3
CREATE TABLE parent (id text PRIMARY KEY);
> CREATE TABLE
INSERT INTO parent VALUES ('text'), ('gone');
> INSERT 0 2
CREATE FUNCTION label(anyelement) RETURNS text LANGUAGE sql AS $$ SELECT 'text' $$;
> CREATE FUNCTION
CREATE TABLE child (id text DEFAULT label(1) REFERENCES parent ON DELETE SET DEFAULT);
> CREATE TABLE
CREATE FUNCTION label(int) RETURNS text LANGUAGE sql AS $$ SELECT caught()::text $$;
> CREATE FUNCTION
INSERT INTO child VALUES ('gone');
> INSERT 0 1
DELETE FROM parent WHERE id = 'gone';
> DELETE 1
TABLE child;
> id:text
> text

SET client_min_messages = warning;
> SET
DROP OWNED BY c_intruder CASCADE;
> DROP OWNED
DROP ROLE c_intruder;
> DROP ROLE
