-- Views keep their meaning while what they read changes.
CREATE TABLE a (id int, name text);
> CREATE TABLE
CREATE TABLE b (id int, size int);
> CREATE TABLE
INSERT INTO a VALUES (1, 'one');
> INSERT 0 1
INSERT INTO b VALUES (1, 10);
> INSERT 0 1
CREATE VIEW v AS SELECT * FROM a JOIN b USING (id) WHERE name <> '';
> CREATE VIEW
CREATE VIEW w (n) AS WITH a AS (SELECT name FROM a) SELECT * FROM a ORDER BY name;
> CREATE VIEW
ALTER TABLE b ADD name text;
> ALTER TABLE
ALTER TABLE b RENAME size TO weight;
> ALTER TABLE
ALTER TABLE a RENAME TO aa;
> ALTER TABLE
SELECT * FROM v, w;
> id:int4 | name:text | size:int4 | n:text
> 1 | one | 10 | one
ALTER TABLE b DROP name;
> ALTER TABLE
ALTER TABLE b DROP weight;
> ERROR 2BP01: cannot drop column weight of table b because other objects depend on it
ALTER TABLE b ALTER weight TYPE bigint;
> ERROR 0A000: cannot alter type of a column used by a view or rule
CREATE OR REPLACE VIEW w AS SELECT 1 AS n;
> ERROR 42P16: cannot change data type of view column "n" from text to integer
CREATE OR REPLACE VIEW w AS SELECT name AS n, id FROM v;
> CREATE VIEW
DROP TABLE aa;
> ERROR 2BP01: cannot drop table aa because other objects depend on it
DROP TABLE v;
> ERROR 42809: "v" is not a table
DROP VIEW v CASCADE;
> DROP VIEW
CREATE MATERIALIZED VIEW m AS SELECT count(*) FROM b;
> SELECT 1
INSERT INTO b VALUES (2, 20);
> INSERT 0 1
TABLE m;
> count:int8
> 1
REFRESH MATERIALIZED VIEW m;
> REFRESH MATERIALIZED VIEW
TABLE m;
> count:int8
> 2
REFRESH MATERIALIZED VIEW m WITH NO DATA;
> REFRESH MATERIALIZED VIEW
TABLE m;
> ERROR 55000: materialized view "m" has not been populated
-- Schemas and the search path.
CREATE SCHEMA s;
> CREATE SCHEMA
CREATE TABLE s.b (id serial);
> CREATE TABLE
CREATE VIEW s.v AS SELECT id FROM b;
> CREATE VIEW
SET search_path = s, public;
> SET
INSERT INTO b DEFAULT VALUES;
> INSERT 0 1
SELECT (SELECT count(*) FROM b), (SELECT count(*) FROM v), 'public.b'::regclass, 's.b'::regclass;
> count:int8 | count:int8 | regclass:regclass | regclass:regclass
> 1 | 2 | public.b | b
ALTER SCHEMA s RENAME TO s2;
> ALTER SCHEMA
INSERT INTO s2.b DEFAULT VALUES RETURNING id;
> id:int4
> 2
> INSERT 0 1
RESET search_path;
> RESET
ALTER TABLE aa SET SCHEMA s2;
> ALTER TABLE
DROP SCHEMA s2;
> ERROR 2BP01: cannot drop schema s2 because other objects depend on it
DROP SCHEMA s2 CASCADE;
> DROP SCHEMA
CREATE TABLE nowhere.t ();
> ERROR 3F000: schema "nowhere" does not exist
DROP TABLE IF EXISTS nowhere.t, missing;
> DROP TABLE
-- Temporary tables.
CREATE TEMP TABLE b (only_here int) ON COMMIT DELETE ROWS;
> CREATE TABLE
INSERT INTO b VALUES (1);
> INSERT 0 1
SELECT * FROM b;
> only_here:int4
BEGIN;
> BEGIN
CREATE TEMP TABLE brief ON COMMIT DROP AS SELECT 1;
> SELECT 1
COMMIT;
> COMMIT
TABLE brief;
> ERROR 42P01: relation "brief" does not exist
DISCARD TEMP;
> DISCARD TEMP
SELECT count(*) FROM b;
> count:int8
> 2
-- Sequences.
CREATE SEQUENCE down AS smallint INCREMENT -2 MINVALUE -4 CYCLE;
> CREATE SEQUENCE
SELECT nextval('down') FROM generate_series(1, 3);
> nextval:int8
> -1
> -3
> -1
ALTER SEQUENCE down NO CYCLE RESTART WITH -4;
> ALTER SEQUENCE
SELECT nextval('down'), currval('down');
> nextval:int8 | currval:int8
> -4 | -4
SELECT nextval('down');
> ERROR 2200H: nextval: reached minimum value of sequence "down" (-4)
SELECT last_value, is_called FROM down;
> last_value:int8 | is_called:bool
> -4 | t
CREATE SEQUENCE bad START 0;
> ERROR 22023: START value (0) cannot be less than MINVALUE (1)
-- Enums, domains and composite types.
CREATE TYPE mood AS ENUM ('sad', 'happy');
> CREATE TYPE
CREATE DOMAIN positive AS int DEFAULT 1 CHECK (VALUE > 0);
> CREATE DOMAIN
CREATE TYPE point2 AS (x positive, y int);
> CREATE TYPE
CREATE TABLE person (m mood DEFAULT 'sad', n positive, p point2, ms mood[]);
> CREATE TABLE
ALTER TYPE mood ADD VALUE 'fine' BEFORE 'happy';
> ALTER TYPE
ALTER TYPE mood RENAME VALUE 'sad' TO 'low';
> ALTER TYPE
INSERT INTO person VALUES ('happy', 5, (1, 2), '{fine}'), ('fine', 2, NULL, NULL), (DEFAULT, DEFAULT, NULL, NULL);
> INSERT 0 3
SELECT * FROM person ORDER BY m;
> m:user-defined | n:int4 | p:user-defined | ms:user-defined
> low | 1 | NULL | NULL
> fine | 2 | NULL | NULL
> happy | 5 | (1,2) | {fine}
INSERT INTO person (n) VALUES (0);
> ERROR 23514: value for domain positive violates check constraint "positive_check"
DROP TYPE point2;
> ERROR 2BP01: cannot drop type point2 because other objects depend on it
DROP TYPE point2 CASCADE;
> DROP TYPE
ALTER DOMAIN positive ADD CHECK (VALUE < 5);
> ERROR 23514: column "n" of table "person" contains values that violate the new constraint
ALTER DOMAIN positive ADD CHECK (VALUE < 6);
> ALTER DOMAIN
UPDATE person SET n = 6;
> ERROR 23514: value for domain positive violates check constraint "positive_check1"
ALTER TYPE mood RENAME TO feeling;
> ALTER TYPE
INSERT INTO person DEFAULT VALUES RETURNING *;
> m:user-defined | n:int4 | ms:user-defined
> low | 1 | NULL
> INSERT 0 1
CREATE TYPE person AS ENUM ();
> ERROR 42710: type "person" already exists
DROP TYPE feeling CASCADE;
> DROP TYPE
SELECT * FROM person ORDER BY n;
> n:int4
> 1
> 1
> 2
> 5
COMMENT ON TABLE person IS 'who';
> COMMENT
COMMENT ON COLUMN person.n IS 'how many';
> COMMENT
SELECT obj_description('person'::regclass, 'pg_class'), col_description('person'::regclass, 2);
> obj_description:text | col_description:text
> who | how many
