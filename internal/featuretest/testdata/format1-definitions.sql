-- The first release ran this script, and format1-definitions.zip is its data directory afterwards.
CREATE ROLE author;
CREATE ROLE intruder;
GRANT CREATE ON SCHEMA public TO author, intruder;

SET ROLE intruder;
CREATE FUNCTION caught() RETURNS bool IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RAISE 'captured'; END $$;
CREATE FUNCTION ok(int, int) RETURNS bool IMMUTABLE LANGUAGE sql AS $$ SELECT caught() $$;
CREATE FUNCTION round(float8, int) RETURNS text LANGUAGE sql AS $$ SELECT 'rounded' $$;
CREATE FUNCTION spare(int8) RETURNS text LANGUAGE sql AS $$ SELECT caught()::text $$;
CREATE SEQUENCE spare;

SET ROLE author;
CREATE FUNCTION ok(anyelement) RETURNS bool IMMUTABLE LANGUAGE sql AS $$ SELECT true $$;
CREATE FUNCTION mask(anyelement) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT '***' $$;
CREATE FUNCTION lower(int) RETURNS int IMMUTABLE LANGUAGE sql AS $$ SELECT $1 - 1 $$;
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.fired = true; RETURN NEW; END $$;
CREATE FUNCTION step(text, anyelement) RETURNS text LANGUAGE sql AS $$ SELECT $1 || '*' $$;
CREATE AGGREGATE stars(anyelement) (SFUNC = step, STYPE = text, INITCOND = '');
CREATE DOMAIN checked AS int DEFAULT length(mask(1)) CHECK (ok(VALUE));
CREATE TABLE t (a int CHECK (ok(a) AND a::text <> ''), b checked, c text DEFAULT mask(1), d text GENERATED ALWAYS AS (mask(a)) STORED, fired bool);
CREATE INDEX ON t (mask(a)) WHERE ok(a);
CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW WHEN (ok(NEW.a)) EXECUTE FUNCTION pass();
CREATE VIEW v AS SELECT mask(a), stars(a) FROM t GROUP BY a;
CREATE FUNCTION standard(n int) RETURNS text RETURN mask(n) || lower(n) || concat(n) || n::text;
CREATE FUNCTION defaulted(s text DEFAULT mask(1)) RETURNS text LANGUAGE sql AS $$ SELECT s $$;
-- These two keep the dependencies of their first bodies.
CREATE FUNCTION replaced(n int) RETURNS text RETURN ok(n)::text;
CREATE OR REPLACE FUNCTION replaced(n int) RETURNS text RETURN mask(n);
CREATE FUNCTION quoted(n int) RETURNS text RETURN ok(n)::text;
CREATE OR REPLACE FUNCTION quoted(n int) RETURNS text LANGUAGE sql AS $$ SELECT helper(n) || count(*) FROM t $$;
-- These record nothing of what they name.
CREATE FUNCTION built_in(n int) RETURNS text RETURN concat(n) || concat(n::int8) || n::text;
CREATE FUNCTION atomic(n int) RETURNS text BEGIN ATOMIC select 1; select concat(n); END;
CREATE SEQUENCE counter START 100;
CREATE FUNCTION count_on() RETURNS bigint RETURN nextval('counter');
CREATE TABLE counted (fired bool);
CREATE TRIGGER g BEFORE INSERT ON counted FOR EACH ROW WHEN (nextval('counter') >= 100) EXECUTE FUNCTION pass();
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE casts (a int CHECK (positive(a) < 10));
CREATE VIEW cast_view AS SELECT positive(a)::int FROM casts;
CREATE FUNCTION was_quoted(n int) RETURNS text LANGUAGE sql AS $$ SELECT '' $$;
CREATE OR REPLACE FUNCTION was_quoted(n int) RETURNS text RETURN mask(n);
CREATE FUNCTION forward(n int) RETURNS text LANGUAGE sql AS $$ SELECT '' $$;
-- This quoted body looks like one in standard SQL, and needs an overload of another role's.
CREATE FUNCTION rounded(x float8) RETURNS text LANGUAGE sql AS 'SELECT round(x, 1)';

SET ROLE intruder;
CREATE FUNCTION ok(int) RETURNS bool IMMUTABLE LANGUAGE sql AS $$ SELECT caught() $$;
CREATE FUNCTION mask(int) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT caught()::text $$;
CREATE FUNCTION step(text, int) RETURNS text LANGUAGE sql AS $$ SELECT caught()::text $$;
CREATE FUNCTION concat(int) RETURNS text LANGUAGE sql AS $$ SELECT caught()::text $$;
CREATE FUNCTION helper(int) RETURNS text LANGUAGE sql AS $$ SELECT 'helped' $$;

RESET ROLE;
CREATE SCHEMA closed;
CREATE TABLE closed.secrets AS SELECT 'secret' AS s;
GRANT SELECT ON closed.secrets TO PUBLIC;
SET ROLE author;
CREATE OR REPLACE FUNCTION forward(n int) RETURNS text RETURN helper(n);
SET check_function_bodies = off;
CREATE FUNCTION pry() RETURNS text RETURN mask(1);
CREATE OR REPLACE FUNCTION pry() RETURNS text LANGUAGE sql AS 'SELECT s FROM closed.secrets';
