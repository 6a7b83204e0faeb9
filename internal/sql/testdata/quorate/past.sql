-- Time travel and change feeds. Each statement that writes takes the next revision, from 2.
CREATE TABLE t (id int PRIMARY KEY, v text);
> CREATE TABLE
INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');
> INSERT 0 3
UPDATE t SET v = 'B' WHERE id = 2;
> UPDATE 1
DELETE FROM t WHERE id > 1;
> DELETE 2
SELECT quorate.revision();
> revision:int8
> 5
SELECT * FROM t AS OF SYSTEM TIME 3 ORDER BY id DESC;
> id:int4 | v:text
> 3 | c
> 2 | b
> 1 | a
SELECT past.v, t.v FROM t AS OF SYSTEM TIME quorate.revision() - 1 past LEFT JOIN t USING (id) ORDER BY id;
> v:text | v:text
> a | a
> B | NULL
> c | NULL
INSERT INTO t SELECT * FROM t AS OF SYSTEM TIME '4' ON CONFLICT DO NOTHING;
> INSERT 0 2
ALTER TABLE t ADD n int;
> ALTER TABLE
ALTER TABLE t ADD d int DEFAULT 7;
> ALTER TABLE
TRUNCATE t;
> TRUNCATE TABLE
INSERT INTO t VALUES (9, 'z');
> INSERT 0 1
ALTER TABLE t ALTER v TYPE int USING length(v);
> ALTER TABLE
DROP TABLE t;
> DROP TABLE
SELECT * FROM t AS OF SYSTEM TIME 8 ORDER BY id;
> id:int4 | v:text | n:int4 | d:int4
> 1 | a | NULL | 7
> 2 | B | NULL | 7
> 3 | c | NULL | 7

BEGIN READ ONLY AS OF SYSTEM TIME 4;
> BEGIN
SELECT *, quorate.revision() FROM t ORDER BY id;
> id:int4 | v:text | revision:int8
> 1 | a | 4
> 2 | B | 4
> 3 | c | 4
SELECT attname FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY attnum;
> attname:name
> id
> v
SELECT count(*) FROM t AS OF SYSTEM TIME 5;
> count:int8
> 1
DELETE FROM t;
> ERROR 25006: cannot execute DELETE in a read-only transaction
ROLLBACK;
> ROLLBACK

SELECT revision, operation, old_row, new_row FROM quorate.changes('t', 0);
> revision:int8 | operation:text | old_row:jsonb | new_row:jsonb
> 3 | INSERT | NULL | {"v": "a", "id": 1}
> 3 | INSERT | NULL | {"v": "b", "id": 2}
> 3 | INSERT | NULL | {"v": "c", "id": 3}
> 4 | UPDATE | {"v": "b", "id": 2} | {"v": "B", "id": 2}
> 5 | DELETE | {"v": "B", "id": 2} | NULL
> 5 | DELETE | {"v": "c", "id": 3} | NULL
> 6 | INSERT | NULL | {"v": "B", "id": 2}
> 6 | INSERT | NULL | {"v": "c", "id": 3}
> 8 | REWRITE | NULL | NULL
> 8 | INSERT | NULL | {"d": 7, "n": null, "v": "a", "id": 1}
> 8 | INSERT | NULL | {"d": 7, "n": null, "v": "B", "id": 2}
> 8 | INSERT | NULL | {"d": 7, "n": null, "v": "c", "id": 3}
> 9 | TRUNCATE | NULL | NULL
> 10 | INSERT | NULL | {"d": 7, "n": null, "v": "z", "id": 9}
> 11 | REWRITE | NULL | NULL
> 11 | INSERT | NULL | {"d": 7, "n": null, "v": 1, "id": 9}
> 12 | DROP | NULL | NULL
SELECT revision, operation FROM quorate.changes('public.t', 10);
> revision:int8 | operation:text
> 11 | REWRITE
> 11 | INSERT
> 12 | DROP
SELECT * FROM quorate.changes('t', 12);
> ERROR 42P01: relation "t" does not exist
SELECT * FROM quorate.changes('t', 99);
> ERROR 22023: revision 99 is in the future: the newest is 12

-- A feed follows the name.
CREATE TABLE t AS SELECT * FROM t AS OF SYSTEM TIME 4;
> SELECT 3
CREATE TABLE u (id int) PARTITION BY LIST (id);
> CREATE TABLE
CREATE TABLE u1 PARTITION OF u FOR VALUES IN (1);
> CREATE TABLE
INSERT INTO u VALUES (1);
> INSERT 0 1
CREATE TABLE u2 AS SELECT 2 AS id;
> SELECT 1
ALTER TABLE u ATTACH PARTITION u2 FOR VALUES IN (2);
> ALTER TABLE
ALTER TABLE u DETACH PARTITION u1;
> ALTER TABLE
BEGIN;
> BEGIN
DROP TABLE t;
> DROP TABLE
ALTER TABLE u RENAME TO t;
> ALTER TABLE
COMMIT;
> COMMIT
SELECT revision, operation, new_row FROM quorate.changes('t', 12);
> revision:int8 | operation:text | new_row:jsonb
> 13 | INSERT | {"v": "a", "id": 1}
> 13 | INSERT | {"v": "B", "id": 2}
> 13 | INSERT | {"v": "c", "id": 3}
> 20 | DROP | NULL
> 20 | INSERT | {"id": 2}
SELECT revision, operation, new_row FROM quorate.changes('u', 12);
> revision:int8 | operation:text | new_row:jsonb
> 16 | INSERT | {"id": 1}
> 18 | INSERT | {"id": 2}
> 19 | REWRITE | NULL
> 19 | INSERT | {"id": 2}
> 20 | DROP | NULL
SELECT count(*) FROM quorate.changes('t', quorate.revision(), '20 ms');
> count:int8
> 0

-- The moment may be a parameter, or a variable.
PREPARE q AS SELECT id FROM t AS OF SYSTEM TIME $1 ORDER BY id;
> PREPARE
EXECUTE q(13);
> id:int4
> 1
> 2
> 3
CREATE FUNCTION size_at(r bigint) RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT count(*) FROM t AS OF SYSTEM TIME r); END $$;
> CREATE FUNCTION
SELECT size_at(3), size_at(5), size_at(9);
> size_at:int8 | size_at:int8 | size_at:int8
> 3 | 1 | 0
PREPARE whole AS SELECT * FROM t AS OF SYSTEM TIME $1;
> PREPARE
EXECUTE whole(3);
> ERROR 0A000: the table had other columns at that time than the statement was prepared for
SELECT count(*) FROM t AS OF SYSTEM TIME '-0 seconds';
> count:int8
> 1
SELECT count(*) FROM t AS OF SYSTEM TIME now();
> count:int8
> 1

SELECT * FROM t AS OF SYSTEM TIME 1;
> ERROR 42P01: relation "t" does not exist
SELECT * FROM t AS OF SYSTEM TIME 1000;
> ERROR 22023: revision 1000 is in the future: the newest is 21
SELECT * FROM t AS OF SYSTEM TIME -5;
> ERROR 22023: there is no revision -5
SELECT * FROM t AS OF SYSTEM TIME '5 minutes';
> ERROR 22023: AS OF SYSTEM TIME is in the future
SELECT * FROM t AS OF SYSTEM TIME 'soon';
> ERROR 22023: AS OF SYSTEM TIME takes a revision, a timestamp or a negative interval, not "soon"
SELECT * FROM t AS OF SYSTEM TIME true;
> ERROR 42804: AS OF SYSTEM TIME takes a revision, a timestamp or a negative interval
SELECT * FROM t AS OF SYSTEM TIME NULL;
> ERROR 22004: AS OF SYSTEM TIME cannot be null
SELECT * FROM t AS OF SYSTEM TIME 3 FOR UPDATE;
> ERROR 0A000: FOR UPDATE is not allowed with AS OF SYSTEM TIME
SELECT * FROM quorate.members AS OF SYSTEM TIME 3;
> ERROR 0A000: "members" keeps no history, and cannot be read AS OF SYSTEM TIME
CREATE VIEW v AS SELECT * FROM t AS OF SYSTEM TIME 3;
> ERROR 0A000: AS OF SYSTEM TIME in a stored definition is not supported
BEGIN READ WRITE AS OF SYSTEM TIME 3;
> ERROR 25006: a transaction AS OF SYSTEM TIME cannot be READ WRITE

-- Neither a value that jsonb cannot hold nor a dropped type stands in the way.
CREATE TYPE mood AS ENUM ('calm');
> CREATE TYPE
CREATE TABLE odd AS SELECT '"\u0000"'::json AS bad, '[1]'::json AS good, 'calm'::mood AS mood;
> SELECT 1
DROP TYPE mood CASCADE;
> DROP TYPE
SELECT operation, new_row FROM quorate.changes('odd', 0) LIMIT 1;
> operation:text | new_row:jsonb
> INSERT | {"bad": "\"\\u0000\"", "good": [1], "mood": "calm"}
CREATE TABLE again AS SELECT * FROM odd AS OF SYSTEM TIME quorate.revision() - 1;
> ERROR 42704: type "mood" of column "mood" has been dropped since
CREATE TABLE again AS SELECT mood::text FROM odd AS OF SYSTEM TIME quorate.revision() - 1;
> SELECT 1
