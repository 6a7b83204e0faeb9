-- NOT NULL, CHECK and unique keys.
CREATE TABLE t (id int PRIMARY KEY, name text NOT NULL DEFAULT 'x', n int CHECK (n > 0), a int, b int, UNIQUE (a, b));
> CREATE TABLE
INSERT INTO t VALUES (1, 'a', 1, 1, 1), (2, 'b', NULL, 1, NULL), (3, 'c', 3, 1, NULL);
> INSERT 0 3
INSERT INTO t VALUES (1, 'again');
> ERROR 23505: duplicate key value violates unique constraint "t_pkey"
INSERT INTO t VALUES (4, 'd'), (4, 'e');
> ERROR 23505: duplicate key value violates unique constraint "t_pkey"
INSERT INTO t VALUES (4, NULL);
> ERROR 23502: null value in column "name" of relation "t" violates not-null constraint
INSERT INTO t VALUES (4, 'd', 0);
> ERROR 23514: new row for relation "t" violates check constraint "t_n_check"
INSERT INTO t VALUES (4, 'd', 1, 1, 1);
> ERROR 23505: duplicate key value violates unique constraint "t_a_b_key"
UPDATE t SET b = 1 WHERE id = 2;
> ERROR 23505: duplicate key value violates unique constraint "t_a_b_key"
UPDATE t SET id = id + 1;
> ERROR 23505: duplicate key value violates unique constraint "t_pkey"
UPDATE t SET id = id - 1;
> UPDATE 3
SELECT * FROM t ORDER BY id;
> id:int4 | name:text | n:int4 | a:int4 | b:int4
> 0 | a | 1 | 1 | 1
> 1 | b | NULL | 1 | NULL
> 2 | c | 3 | 1 | NULL
SELECT id FROM t WHERE a = 1 AND b = 1;
> id:int4
> 0
-- Unique indexes that are partial, on expressions, or that count NULL as a value.
CREATE TABLE u (email text, active bool, code int UNIQUE NULLS NOT DISTINCT);
> CREATE TABLE
CREATE UNIQUE INDEX ON u (lower(email)) WHERE active;
> CREATE INDEX
INSERT INTO u VALUES ('A', true, NULL), ('a', false, 1);
> INSERT 0 2
INSERT INTO u VALUES ('a', true, 2);
> ERROR 23505: duplicate key value violates unique constraint "u_lower_idx"
INSERT INTO u VALUES ('b', true, NULL);
> ERROR 23505: duplicate key value violates unique constraint "u_code_key"
UPDATE u SET active = true;
> ERROR 23505: duplicate key value violates unique constraint "u_lower_idx"
INSERT INTO u VALUES ('a', true, 3) ON CONFLICT (lower(email)) WHERE active DO UPDATE SET code = excluded.code RETURNING *;
> email:text | active:bool | code:int4
> A | t | 3
> INSERT 0 1
INSERT INTO u VALUES ('z', true, 1) ON CONFLICT DO NOTHING RETURNING *;
> email:text | active:bool | code:int4
> INSERT 0 0
-- A deferrable key is checked when the statement ends, or at commit.
CREATE TABLE d (id int PRIMARY KEY DEFERRABLE, n int UNIQUE INITIALLY DEFERRED);
> CREATE TABLE
INSERT INTO d VALUES (1, 1), (2, 2);
> INSERT 0 2
UPDATE d SET id = id + 1;
> UPDATE 2
UPDATE d SET id = 5;
> ERROR 23505: duplicate key value violates unique constraint "d_pkey"
BEGIN;
> BEGIN
UPDATE d SET n = 2 WHERE id = 2;
> UPDATE 1
SELECT * FROM d WHERE n = 2 ORDER BY id;
> id:int4 | n:int4
> 2 | 2
> 3 | 2
UPDATE d SET n = 1 WHERE id = 3;
> UPDATE 1
COMMIT;
> COMMIT
BEGIN;
> BEGIN
UPDATE d SET n = 7;
> UPDATE 2
COMMIT;
> ERROR 23505: duplicate key value violates unique constraint "d_n_key"
BEGIN;
> BEGIN
UPDATE d SET n = 7;
> UPDATE 2
SET CONSTRAINTS d_n_key IMMEDIATE;
> ERROR 23505: duplicate key value violates unique constraint "d_n_key"
ROLLBACK;
> ROLLBACK
SELECT * FROM d ORDER BY id;
> id:int4 | n:int4
> 2 | 2
> 3 | 1
-- Generated and identity columns.
CREATE TABLE g (id int GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY 5), s serial, a int, twice int GENERATED ALWAYS AS (a * 2) STORED);
> CREATE TABLE
INSERT INTO g (a) VALUES (1), (2) RETURNING *;
> id:int4 | s:int4 | a:int4 | twice:int4
> 10 | 1 | 1 | 2
> 15 | 2 | 2 | 4
> INSERT 0 2
INSERT INTO g (id) VALUES (1);
> ERROR 428C9: cannot insert a non-DEFAULT value into column "id"
UPDATE g SET a = 10 WHERE s = 1 RETURNING *;
> id:int4 | s:int4 | a:int4 | twice:int4
> 10 | 1 | 10 | 20
> UPDATE 1
CREATE TABLE bad (a int, b float8 GENERATED ALWAYS AS (random()) STORED);
> ERROR 42P17: generation expression is not immutable
CREATE TABLE bad (a int DEFAULT 'x');
> ERROR 22P02: invalid input syntax for type integer: "x"
CREATE TABLE bad (a int DEFAULT now());
> ERROR 42804: column "a" is of type integer but default expression is of type timestamp with time zone
CREATE TABLE bad (a int, a int);
> ERROR 42701: column "a" specified more than once
CREATE TABLE bad (a int PRIMARY KEY, b int PRIMARY KEY);
> ERROR 42P16: multiple primary keys for table "bad" are not allowed
CREATE TABLE bad (a json PRIMARY KEY);
> ERROR 42704: data type json has no default operator class for access method "btree"
CREATE TABLE bad (a nothing);
> ERROR 42704: type "nothing" does not exist
CREATE TABLE bad (a int, UNIQUE (b));
> ERROR 42703: column "b" named in key does not exist
CREATE TABLE t ();
> ERROR 42P07: relation "t" already exists
CREATE TABLE IF NOT EXISTS t ();
> CREATE TABLE
-- A string in a default is read once, as the column's type.
SET TIME ZONE 'Asia/Tokyo';
> SET
CREATE TABLE defaults (b bool DEFAULT 'f', at timestamptz DEFAULT '2020-01-01 09:00', padded text DEFAULT N'a ');
> CREATE TABLE
SET TIME ZONE 'UTC';
> SET
INSERT INTO defaults DEFAULT VALUES RETURNING b, at, length(padded);
> b:bool | at:timestamptz | length:int4
> f | 2020-01-01 00:00:00+00 | 1
> INSERT 0 1
SELECT * INTO copied FROM defaults;
> SELECT 1
