-- Values of some kilobytes are stored apart from their rows. Nothing that reads a row may notice.
CREATE FUNCTION long(tag text) RETURNS text LANGUAGE sql IMMUTABLE RETURN tag || repeat('.', 20000);
> CREATE FUNCTION
CREATE FUNCTION brief(v text) RETURNS text LANGUAGE sql IMMUTABLE RETURN rtrim(v, '.') || ':' || length(v);
> CREATE FUNCTION

-- Each kind of value that can be large.
CREATE TYPE pair AS (n int, body text);
> CREATE TYPE
CREATE TABLE kinds (id int PRIMARY KEY, n int, t text NOT NULL, c char(20000), b bytea, j jsonb, a int[], p pair, d numeric);
> CREATE TABLE
INSERT INTO kinds SELECT 1, 0, long('t'), 'c', convert_to(long('b'), 'UTF8'), jsonb_build_object('k', long('j')),
  ARRAY(SELECT generate_series(1, 9000)), ROW(1, long('p'))::pair, repeat('7', 50000)::numeric;
> INSERT 0 1
UPDATE kinds SET n = n + 1;
> UPDATE 1
UPDATE kinds SET id = 2, a[2] = -2, p.n = 5;
> UPDATE 1
SELECT id, n, brief(t), octet_length(c), length(b), brief(j->>'k'), a[1:3], (p).n, brief((p).body), d % 1000 FROM kinds;
> id:int4 | n:int4 | brief:text | octet_length:int4 | length:int4 | brief:text | a:_int4 | n:int4 | brief:text | ?column?:numeric
> 2 | 1 | t:20001 | 20000 | 20001 | j:20001 | {1,-2,3} | 5 | p:20001 | 777
UPDATE kinds SET n = 2 RETURNING brief(t), brief(old.j->>'k'), cardinality(new.a);
> brief:text | brief:text | cardinality:int4
> t:20001 | j:20001 | 9000
> UPDATE 1
UPDATE kinds k SET n = 3 RETURNING md5(k::text);
> md5:text
> 532bb594a9f6d8773f511890a3ed61ff
> UPDATE 1
SELECT brief(t) FROM kinds WHERE n = 3 FOR UPDATE;
> brief:text
> t:20001
SELECT id FROM kinds FOR KEY SHARE;
> id:int4
> 2
SELECT pg_relation_size('kinds') < pg_table_size('kinds'), pg_table_size('kinds') <= pg_total_relation_size('kinds');
> ?column?:bool | ?column?:bool
> t | t
DELETE FROM kinds RETURNING brief(t), brief((p).body);
> brief:text | brief:text
> t:20001 | p:20001
> DELETE 1

-- A join goes on reading its outer row after that has been locked.
CREATE TABLE docs (id int PRIMARY KEY, n int, body text);
> CREATE TABLE
CREATE TABLE tags (tag text, n int);
> CREATE TABLE
INSERT INTO docs VALUES (1, 0, long('a')), (2, 0, long('b'));
> INSERT 0 2
INSERT INTO tags VALUES ('a', 1), ('a', 1), ('b', 2), ('c', 3);
> INSERT 0 4
SELECT id, tags.n FROM docs JOIN tags ON starts_with(body, tag) ORDER BY 1 FOR UPDATE OF docs;
> id:int4 | n:int4
> 1 | 1
> 1 | 1
> 2 | 2
UPDATE docs SET n = tags.n FROM tags WHERE starts_with(body, tag);
> UPDATE 2
UPDATE docs SET n = n + (SELECT count(*) FROM tags WHERE starts_with(body, tag));
> UPDATE 2
SELECT id, n, brief(body) FROM docs ORDER BY id;
> id:int4 | n:int4 | brief:text
> 1 | 3 | a:20001
> 2 | 3 | b:20001

-- A view's check option, and rules that take the whole row.
CREATE VIEW short_docs AS SELECT id, n FROM docs WHERE length(body) > n WITH CHECK OPTION;
> CREATE VIEW
UPDATE short_docs SET n = 7;
> UPDATE 2
UPDATE short_docs SET n = 70000;
> ERROR 44000: new row violates check option for view "short_docs"
DROP VIEW short_docs;
> DROP VIEW
CREATE FUNCTION room(docs) RETURNS int LANGUAGE sql IMMUTABLE RETURN length($1.body) - $1.n;
> CREATE FUNCTION
ALTER TABLE docs ADD CONSTRAINT fits CHECK (room(docs) > 0);
> ALTER TABLE
CREATE INDEX by_room ON docs (room(docs));
> CREATE INDEX
UPDATE docs SET n = 8;
> UPDATE 2
UPDATE docs SET n = 80000;
> ERROR 23514: new row for relation "docs" violates check constraint "fits"
SET enable_seqscan = off;
> SET
SELECT id FROM docs WHERE room(docs) = 19993 ORDER BY id;
> id:int4
> 1
> 2
RESET enable_seqscan;
> RESET
DROP FUNCTION room CASCADE;
> DROP FUNCTION

-- An error shows the start of the value.
ALTER TABLE docs ALTER n SET NOT NULL;
> ALTER TABLE
DO $$
DECLARE detail text;
BEGIN
  UPDATE docs SET n = NULL WHERE id = 1;
EXCEPTION WHEN not_null_violation THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
  RAISE INFO '%', detail;
END $$;
> INFO: Failing row contains (1, null, a..................................................................).
> DO

-- A function takes the value away between the read of its row and the write.
CREATE FUNCTION overwrite(int) RETURNS int LANGUAGE sql AS $$ UPDATE docs SET body = long('x') WHERE id = $1 RETURNING 9 $$;
> CREATE FUNCTION
ALTER TABLE docs ADD CHECK (body <> '');
> ALTER TABLE
UPDATE docs SET n = overwrite(id) WHERE id = 1;
> ERROR 27000: tuple to be updated was already modified by an operation triggered by the current command

-- A cursor keeps the values of its snapshot.
BEGIN;
> BEGIN
UPDATE docs SET body = long('own') WHERE id = 2;
> UPDATE 1
DECLARE reading CURSOR FOR SELECT id, brief(body) FROM docs ORDER BY id;
> DECLARE CURSOR
UPDATE docs SET body = long('later') WHERE id = 2;
> UPDATE 1
DELETE FROM docs;
> DELETE 2
FETCH ALL reading;
> id:int4 | brief:text
> 1 | a:20001
> 2 | own:20003
> FETCH 2
ROLLBACK;
> ROLLBACK

-- Large keys.
CREATE TABLE parent (k text PRIMARY KEY, u text UNIQUE, n int);
> CREATE TABLE
CREATE TABLE child (id int, k text REFERENCES parent ON UPDATE CASCADE ON DELETE CASCADE,
  u text REFERENCES parent (u) DEFERRABLE INITIALLY DEFERRED, body text);
> CREATE TABLE
INSERT INTO parent VALUES (left(long('k'), 9000), left(long('u'), 9000), 0);
> INSERT 0 1
INSERT INTO child SELECT 1, k, u, long('c') FROM parent;
> INSERT 0 1
INSERT INTO parent SELECT 'other', u, 0 FROM parent;
> ERROR 23505: duplicate key value violates unique constraint "parent_u_key"
UPDATE parent SET n = 1;
> UPDATE 1
UPDATE child SET id = 2;
> UPDATE 1
UPDATE parent SET k = left(long('k2'), 9000);
> UPDATE 1
UPDATE parent SET u = 'gone';
> ERROR 23503: update or delete on table "parent" violates foreign key constraint "child_u_fkey" on table "child"
SELECT id, brief(k), brief(u), brief(body) FROM child;
> id:int4 | brief:text | brief:text | brief:text
> 2 | k2:9000 | u:9000 | c:20001
DELETE FROM parent;
> DELETE 1
SELECT count(*) FROM child;
> count:int8
> 0

-- A large partition key.
CREATE TABLE parted (n int, k text) PARTITION BY RANGE (k);
> CREATE TABLE
CREATE TABLE early PARTITION OF parted FOR VALUES FROM ('a') TO ('m');
> CREATE TABLE
CREATE TABLE late PARTITION OF parted DEFAULT;
> CREATE TABLE
INSERT INTO parted VALUES (0, long('b'));
> INSERT 0 1
UPDATE parted SET n = 1;
> UPDATE 1
UPDATE early SET n = 2;
> UPDATE 1
UPDATE parted SET k = 'x' || k;
> UPDATE 1
SELECT tableoid::regclass, n, brief(k) FROM parted;
> tableoid:regclass | n:int4 | brief:text
> late | 2 | xb:20002

-- A materialized view.
CREATE MATERIALIZED VIEW copied AS SELECT * FROM docs;
> SELECT 2
CREATE UNIQUE INDEX ON copied (id);
> CREATE INDEX
UPDATE docs SET body = long('new') WHERE id = 1;
> UPDATE 1
REFRESH MATERIALIZED VIEW CONCURRENTLY copied;
> REFRESH MATERIALIZED VIEW
SELECT id, brief(body) FROM copied ORDER BY id;
> id:int4 | brief:text
> 1 | new:20003
> 2 | b:20001
