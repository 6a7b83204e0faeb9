-- Extensions, inverted indexes, exclusion constraints and what hangs on views.
CREATE SCHEMA ext;
CREATE EXTENSION pgcrypto WITH SCHEMA ext;
CREATE EXTENSION "uuid-ossp";
CREATE EXTENSION citext;
CREATE EXTENSION hstore;
CREATE EXTENSION pg_trgm;
CREATE EXTENSION btree_gin;
CREATE EXTENSION btree_gist;

CREATE TABLE people (
  id uuid PRIMARY KEY DEFAULT uuid_generate_v4(),
  email citext UNIQUE CHECK (email <> 'root' AND email LIKE '%@%'),
  secret bytea DEFAULT ext.digest('x', 'sha256'),
  traits hstore CHECK (NOT traits ? 'banned'),
  tags text[], body jsonb, name text, balance money, place point, card macaddr, path jsonpath
);
CREATE INDEX ON people USING gin (traits);
CREATE INDEX ON people USING gin (name, tags);
CREATE INDEX ON people USING gin (body jsonb_path_ops);
CREATE INDEX ON people USING gin (name gin_trgm_ops) WHERE name IS NOT NULL;
CREATE INDEX ON people USING gist (to_tsvector('english', name));
INSERT INTO people VALUES (uuid_nil(), 'Ann@Example.org', DEFAULT, 'a=>1,b=>NULL', '{x}', '{"k": [1]}', 'Ann', 12.5, '(1,2)', '08:00:2b:01:02:03', '$.k[*] ? (@ > 0)');

CREATE TABLE bookings (
  room int, during tstzrange, cancelled bool,
  EXCLUDE USING gist (room WITH =, during WITH &&) WHERE (NOT cancelled)
);
INSERT INTO bookings VALUES (1, '[2024-01-01,2024-01-02)', false), (1, 'empty', false);

CREATE VIEW named AS SELECT id, name FROM people WHERE email = 'ann@example.org' AND name % 'Ann' WITH LOCAL CHECK OPTION;
CREATE VIEW listed AS SELECT traits -> 'a' AS a, k FROM people, jsonb_path_query(body, '$.k[*]') k WHERE body @? '$.k';
CREATE FUNCTION ignore() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER ignored INSTEAD OF INSERT ON listed FOR EACH ROW EXECUTE FUNCTION ignore();
CREATE TRIGGER batch AFTER INSERT ON bookings REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION ignore();
CREATE CONSTRAINT TRIGGER late AFTER UPDATE ON bookings DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION ignore();
