-- The first release ran this script, and format1-definitions.zip is its data directory afterwards.
CREATE ROLE author;
CREATE ROLE intruder;
GRANT CREATE ON SCHEMA public TO author, intruder;

SET ROLE intruder;
CREATE FUNCTION caught() RETURNS bool IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RAISE 'captured'; END $$;
CREATE FUNCTION ok(int, int) RETURNS bool IMMUTABLE LANGUAGE sql AS $$ SELECT caught() $$;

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
CREATE OR REPLACE FUNCTION quoted(n int) RETURNS text LANGUAGE sql AS $$ SELECT mask(n) || count(*) FROM t $$;

SET ROLE intruder;
CREATE FUNCTION ok(int) RETURNS bool IMMUTABLE LANGUAGE sql AS $$ SELECT caught() $$;
CREATE FUNCTION mask(int) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT caught()::text $$;
CREATE FUNCTION step(text, int) RETURNS text LANGUAGE sql AS $$ SELECT caught()::text $$;
CREATE FUNCTION concat(int) RETURNS text LANGUAGE sql AS $$ SELECT caught()::text $$;
