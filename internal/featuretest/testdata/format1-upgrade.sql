-- The first release ran this script through psql, and was killed. format1-upgrade.zip has its data
-- directory, whose log has not been applied to the store's files, and a backup from just before.
CREATE EXTENSION citext;
CREATE SCHEMA app;
CREATE TYPE app.mood AS ENUM ('sad', 'ok', 'happy');
CREATE TYPE app.pair AS (a int, b text);
CREATE FUNCTION app.twice(int) RETURNS int IMMUTABLE LANGUAGE sql AS $$ SELECT $1 * 2 $$;
CREATE FUNCTION app.twice(text) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT $1 || $1 $$;
CREATE DOMAIN app.small AS int DEFAULT app.twice(2) CHECK (app.twice(VALUE) < 100);
CREATE TABLE app.t (
  id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, gone int, n serial, x int CHECK (x BETWEEN 0 AND 50),
  s varchar(10) DEFAULT 'new' CHECK (s IN ('new', 'old', 'odd')), m app.mood DEFAULT 'ok', d app.small, p app.pair DEFAULT ROW(1, 'p'),
  g int GENERATED ALWAYS AS (app.twice(x)) STORED, day date DEFAULT '2020-03-04', mail citext, note text);
ALTER TABLE app.t DROP gone;
CREATE UNIQUE INDEX t_twice ON app.t (app.twice(x)) WHERE m <> 'sad';
CREATE INDEX t_words ON app.t USING gin (to_tsvector('english', note));
CREATE FUNCTION app.stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.note = 'stamped'; RETURN NEW; END $$;
CREATE TRIGGER stamp BEFORE UPDATE ON app.t FOR EACH ROW WHEN (OLD.x < NEW.x AND NEW.m = 'ok') EXECUTE FUNCTION app.stamp();
INSERT INTO app.t (x, mail, note) VALUES (1, 'A@b', 'running dogs'), (2, 'c@d', NULL);
CREATE TABLE u (id int REFERENCES app.t, y int);
INSERT INTO u VALUES (1, 10);

CREATE VIEW older AS SELECT 0 AS id;
CREATE VIEW joined AS SELECT * FROM app.t LEFT JOIN u USING (id);
CREATE OR REPLACE VIEW older AS SELECT id FROM joined WHERE mail = 'a@B';
CREATE VIEW grouped AS SELECT id, s, app.twice(s), (p).b, sum(x) OVER (ORDER BY id) FROM app.t GROUP BY id;
CREATE VIEW counted AS WITH RECURSIVE r (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT * FROM r, unnest(ARRAY['ok'::app.mood]) m;
CREATE VIEW checked AS SELECT id, y FROM u WHERE y > 0 WITH CHECK OPTION;
CREATE VIEW tables AS SELECT relname FROM pg_class WHERE oid = 'app.t'::regclass;
CREATE MATERIALIZED VIEW kept AS SELECT id, y FROM joined;
CREATE INDEX ON kept (abs(y));
CREATE MATERIALIZED VIEW unfilled AS SELECT id FROM kept WITH NO DATA;
ALTER TABLE u RENAME y TO why;

CREATE FUNCTION total(scale int DEFAULT app.twice(5)) RETURNS bigint RETURN (SELECT sum(x) * scale FROM app.t);
CREATE TABLE journal (entry text, n int DEFAULT 7);
CREATE PROCEDURE record(entry text) BEGIN ATOMIC INSERT INTO journal VALUES (app.twice(entry)); UPDATE journal SET n = n + 1; END;
CREATE FUNCTION quoted() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM public.spare';
CREATE TABLE spare ();
CREATE FUNCTION plus(int, int) RETURNS int LANGUAGE sql AS $$ SELECT $1 + $2 $$;
CREATE AGGREGATE doubled(int) (SFUNC = plus, STYPE = int, FINALFUNC = app.twice, INITCOND = '0');
CREATE AGGREGATE larger(int) (SFUNC = int4pl, STYPE = int);

CREATE TABLE events (k int CHECK (k >= 0), note text DEFAULT 'none') PARTITION BY RANGE (k);
CREATE INDEX ON events (lower(note));
CREATE TRIGGER stamp BEFORE INSERT ON events FOR EACH ROW WHEN (NEW.k = 15) EXECUTE FUNCTION app.stamp();
CREATE TABLE events_low PARTITION OF events FOR VALUES FROM (0) TO (10);
CREATE TABLE events_high (note text, k int CONSTRAINT events_k_check CHECK (k >= 0));
ALTER TABLE events ATTACH PARTITION events_high FOR VALUES FROM (10) TO (20);
CREATE TABLE events_rest PARTITION OF events DEFAULT;
INSERT INTO events (k) VALUES (1), (11), (21);

-- The release let a rename take away what this view names.
CREATE TYPE lost AS (was int);
CREATE VIEW broken AS SELECT (NULL::lost).was;
ALTER TYPE lost RENAME ATTRIBUTE was TO now;

-- What the release answered.
CREATE FUNCTION answer(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE result text;
BEGIN
  EXECUTE format('SELECT string_agg(q::text, '';'' ORDER BY q::text) FROM (%s) q', query) INTO result;
  RETURN result;
END $$;
CREATE TABLE answers AS SELECT query, answer(query) FROM unnest(ARRAY[
  'TABLE older', 'TABLE joined', 'TABLE grouped', 'TABLE counted', 'TABLE checked', 'TABLE tables', 'TABLE kept',
  'SELECT total(), total(1), quoted()', 'SELECT doubled(x), larger(x) FROM app.t', 'SELECT tableoid::regclass, * FROM events',
  'SELECT id FROM app.t WHERE app.twice(x) = 4 AND m <> ''sad''', 'SELECT id FROM app.t WHERE to_tsvector(''english'', note) @@ ''dog''',
  'SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = ''app''::regnamespace AND conname <> ''t_s_check''',
  'SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef', 'SELECT indexdef FROM pg_indexes WHERE schemaname = ''app''']) query;

CREATE DATABASE closed;
\connect closed
CREATE VIEW v AS SELECT 1 AS one;
\connect postgres
ALTER DATABASE closed ALLOW_CONNECTIONS false;
ALTER DATABASE closed SET default_transaction_read_only = on;
CREATE TABLE written AS SELECT quorate.revision() AS revision;
