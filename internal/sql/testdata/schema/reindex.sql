-- REINDEX computes each entry anew. Here a function that was declared immutable changes under its index.
CREATE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RETURN $1; END $$;
> CREATE FUNCTION
CREATE PROCEDURE shift(by int) LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format('CREATE OR REPLACE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS %L', format('BEGIN RETURN $1 + %s; END', by));
END $$;
> CREATE PROCEDURE
CREATE TABLE t (id int PRIMARY KEY, a int, UNIQUE (a) DEFERRABLE);
> CREATE TABLE
INSERT INTO t SELECT n, n FROM generate_series(1, 1000) AS n;
> INSERT 0 1000
CREATE UNIQUE INDEX by_f ON t (f(a));
> CREATE INDEX
CREATE TABLE whole (a int) PARTITION BY HASH (a);
> CREATE TABLE
CREATE TABLE half0 PARTITION OF whole FOR VALUES WITH (MODULUS 2, REMAINDER 0);
> CREATE TABLE
CREATE TABLE half1 PARTITION OF whole FOR VALUES WITH (MODULUS 2, REMAINDER 1);
> CREATE TABLE
INSERT INTO whole SELECT generate_series(1, 1000);
> INSERT 0 1000
CREATE INDEX whole_by_f ON whole (f(a));
> CREATE INDEX
CALL shift(1);
> CALL
REINDEX INDEX by_f;
> REINDEX
SELECT id FROM t WHERE f(a) = 50;
> id:int4
> 49
CALL shift(2);
> CALL
REINDEX TABLE t;
> REINDEX
SELECT id FROM t WHERE f(a) = 50;
> id:int4
> 48
CALL shift(3);
> CALL
REINDEX TABLE CONCURRENTLY t;
> REINDEX
SELECT id FROM t WHERE f(a) = 50;
> id:int4
> 47
SELECT indexrelid::regclass::text, indisvalid FROM pg_index WHERE indrelid = 't'::regclass ORDER BY 1;
> indexrelid:text | indisvalid:bool
> by_f | t
> t_a_key | t
> t_pkey | t
REINDEX INDEX whole_by_f;
> REINDEX
SELECT a FROM whole WHERE f(a) = 50;
> a:int4
> 47
CALL shift(4);
> CALL
REINDEX (CONCURRENTLY) SCHEMA public;
> REINDEX
SELECT id FROM t WHERE f(a) = 50 UNION ALL SELECT a FROM whole WHERE f(a) = 50;
> id:int4
> 46
> 46

-- It is undone with its transaction.
BEGIN;
> BEGIN
CALL shift(5);
> CALL
REINDEX INDEX by_f;
> REINDEX
SELECT id FROM t WHERE f(a) = 50;
> id:int4
> 45
ROLLBACK;
> ROLLBACK
SELECT id FROM t WHERE f(a) = 50;
> id:int4
> 46

-- A unique index that no longer can be one stays as it was.
CREATE OR REPLACE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RETURN 0; END $$;
> CREATE FUNCTION
REINDEX INDEX by_f;
> ERROR 23505: could not create unique index "by_f"
CALL shift(6);
> CALL
REINDEX DATABASE;
> REINDEX
SELECT id FROM t WHERE f(a) = 50 UNION ALL SELECT a FROM whole WHERE f(a) = 50;
> id:int4
> 44
> 44

-- Refusals.
CREATE VIEW v AS TABLE t;
> CREATE VIEW
REINDEX INDEX t;
> ERROR 42809: "t" is not an index
REINDEX INDEX nosuch;
> ERROR 42P01: relation "nosuch" does not exist
REINDEX SCHEMA nosuch;
> ERROR 3F000: schema "nosuch" does not exist
REINDEX DATABASE another;
> ERROR 0A000: can only reindex the currently open database
REINDEX (bogus) TABLE t;
> ERROR 42601: unrecognized REINDEX option "bogus"
REINDEX SYSTEM CONCURRENTLY;
> ERROR 0A000: cannot reindex system catalogs concurrently
REINDEX SYSTEM;
> REINDEX
REINDEX TABLE pg_class;
> REINDEX
BEGIN;
> BEGIN
REINDEX SCHEMA public;
> ERROR 25001: REINDEX SCHEMA cannot run inside a transaction block
ROLLBACK;
> ROLLBACK
BEGIN;
> BEGIN
REINDEX TABLE whole;
> ERROR 25001: REINDEX TABLE cannot run inside a transaction block
ROLLBACK;
> ROLLBACK
BEGIN;
> BEGIN
REINDEX INDEX CONCURRENTLY by_f;
> ERROR 25001: REINDEX CONCURRENTLY cannot run inside a transaction block
ROLLBACK;
> ROLLBACK

-- Deferred checks may wait while it runs.
CREATE TABLE child (id int UNIQUE REFERENCES t DEFERRABLE INITIALLY DEFERRED);
> CREATE TABLE
BEGIN;
> BEGIN
INSERT INTO child VALUES (5000);
> INSERT 0 1
REINDEX TABLE child;
> REINDEX
COMMIT;
> ERROR 23503: insert or update on table "child" violates foreign key constraint "child_id_fkey"
