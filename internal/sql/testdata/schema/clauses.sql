-- No clause is accepted and then ignored: one that means nothing where it stands is refused.
CREATE TABLE p (id int PRIMARY KEY);
> CREATE TABLE
CREATE TABLE t (a int, UNIQUE (a) NOT VALID);
> ERROR 0A000: UNIQUE constraints cannot be marked NOT VALID
CREATE TABLE t (a int, PRIMARY KEY (a) NO INHERIT);
> ERROR 0A000: PRIMARY KEY constraints cannot be marked NO INHERIT
CREATE TABLE t (a int, UNIQUE (a) ENFORCED);
> ERROR 0A000: UNIQUE constraints cannot be marked ENFORCED
CREATE TABLE t (a int, CHECK (a > 0) INITIALLY DEFERRED);
> ERROR 0A000: CHECK constraints cannot be marked DEFERRABLE
CREATE TABLE t (a int, UNIQUE (a) DEFERRABLE NOT DEFERRABLE);
> ERROR 42601: conflicting constraint properties
CREATE TABLE t (a int, UNIQUE (a) NOT DEFERRABLE INITIALLY DEFERRED);
> ERROR 42601: constraint declared INITIALLY DEFERRED must be DEFERRABLE
CREATE TABLE t (a int CHECK (a > 0) DEFERRABLE);
> ERROR 42601: misplaced DEFERRABLE clause
CREATE TABLE t (a int UNIQUE ENFORCED);
> ERROR 42601: misplaced ENFORCED clause
CREATE TABLE t (a int REFERENCES p ON DELETE CASCADE ON DELETE SET NULL);
> ERROR 42601: syntax error at or near "DELETE"
CREATE TABLE t (a int REFERENCES p ON UPDATE SET NULL (a));
> ERROR 0A000: a column list with SET NULL is only supported for ON DELETE actions
CREATE TABLE t (a int NULL NOT NULL);
> ERROR 42601: conflicting NULL/NOT NULL declarations for column "a" of table "t"
CREATE TABLE t (a int NULL PRIMARY KEY);
> ERROR 42601: conflicting NULL/NOT NULL declarations for column "a" of table "t"
CREATE TABLE t (a serial NULL);
> ERROR 42601: conflicting NULL/NOT NULL declarations for column "a" of table "t"
CREATE TABLE t (a int NULL GENERATED ALWAYS AS IDENTITY);
> ERROR 42601: conflicting NULL/NOT NULL declarations for column "a" of table "t"
CREATE DOMAIN d AS int NULL NOT NULL;
> ERROR 42601: conflicting NULL/NOT NULL constraints
ALTER TYPE IF EXISTS nosuch RENAME TO other;
> ERROR 42601: syntax error at or near "EXISTS"
DROP ROLE nobody_at_all CASCADE;
> ERROR 42601: syntax error at or near "CASCADE"

-- ALTER CONSTRAINT changes only what it names.
CREATE TABLE c (id int CONSTRAINT fk REFERENCES p DEFERRABLE INITIALLY DEFERRED, CONSTRAINT positive CHECK (id > 0));
> CREATE TABLE
ALTER TABLE c ALTER CONSTRAINT fk ENFORCED;
> ALTER TABLE
SELECT condeferrable, condeferred FROM pg_constraint WHERE conname = 'fk';
> condeferrable:bool | condeferred:bool
> t | t
ALTER TABLE c ALTER CONSTRAINT fk NOT VALID;
> ERROR 0A000: constraints cannot be altered to be NOT VALID
ALTER TABLE c ALTER CONSTRAINT fk NO INHERIT;
> ERROR 42809: constraint "fk" of relation "c" is not a not-null constraint
ALTER TABLE c ALTER CONSTRAINT positive ENFORCED;
> ERROR 42809: cannot alter enforceability of constraint "positive" of relation "c"
ALTER TABLE c ALTER CONSTRAINT positive DEFERRABLE;
> ERROR 42809: constraint "positive" of relation "c" is not a foreign key constraint

-- A table cannot change while its deferred checks wait.
BEGIN;
> BEGIN
INSERT INTO c VALUES (1);
> INSERT 0 1
SAVEPOINT s;
> SAVEPOINT
ALTER TABLE c ADD note text;
> ERROR 55006: cannot ALTER TABLE "c" because it has pending trigger events
ROLLBACK TO s;
> ROLLBACK
CREATE INDEX ON c (id);
> ERROR 55006: cannot CREATE INDEX "c" because it has pending trigger events
ROLLBACK;
> ROLLBACK

-- Generated columns.
CREATE TABLE g (a int, b int GENERATED ALWAYS AS (a) STORED REFERENCES p ON UPDATE CASCADE);
> ERROR 42601: invalid ON UPDATE action for foreign key constraint containing generated column
CREATE TABLE g (a int, b int GENERATED ALWAYS AS (a) STORED REFERENCES p ON DELETE SET NULL);
> ERROR 42601: invalid ON DELETE action for foreign key constraint containing generated column
CREATE TABLE g (a int, b int GENERATED ALWAYS AS (a) VIRTUAL REFERENCES p);
> ERROR 0A000: foreign key constraints on virtual generated columns are not supported
CREATE FUNCTION twice(int) RETURNS int IMMUTABLE RETURN 2 * $1;
> CREATE FUNCTION
CREATE TABLE g (a int, b int GENERATED ALWAYS AS (twice(a)) VIRTUAL);
> ERROR 0A000: generation expression uses user-defined function
CREATE DOMAIN d AS int;
> CREATE DOMAIN
CREATE TABLE g (a int, b d GENERATED ALWAYS AS (a) VIRTUAL);
> ERROR 0A000: virtual generated column "b" cannot have a domain type
CREATE TABLE g (a int, b int GENERATED ALWAYS AS (a) VIRTUAL, s int GENERATED ALWAYS AS (a) STORED);
> CREATE TABLE
CREATE INDEX ON g (b);
> ERROR 0A000: indexes on virtual generated columns are not supported
ALTER TABLE g ALTER b DROP EXPRESSION;
> ERROR 0A000: ALTER TABLE / DROP EXPRESSION is not supported for virtual generated columns
ALTER TABLE g ALTER s TYPE bigint USING 1;
> ERROR 42611: cannot specify USING when altering type of generated column

-- Sequences.
CREATE SEQUENCE s CYCLE NO CYCLE;
> ERROR 42601: conflicting or redundant options
CREATE SEQUENCE s MINVALUE 1 NO MINVALUE;
> ERROR 42601: conflicting or redundant options
CREATE SEQUENCE s AS int AS bigint;
> ERROR 42601: conflicting or redundant options
CREATE SEQUENCE s CACHE BY 3;
> ERROR 42601: syntax error at or near "BY"
CREATE SEQUENCE s SEQUENCE NAME other;
> ERROR 42601: invalid sequence option SEQUENCE NAME
CREATE TABLE i (a int GENERATED ALWAYS AS IDENTITY (AS bigint));
> ERROR 42601: conflicting or redundant options
CREATE TABLE i (a int GENERATED ALWAYS AS IDENTITY (OWNED BY NONE));
> CREATE TABLE
INSERT INTO i DEFAULT VALUES RETURNING a;
> a:int4
> 1
> INSERT 0 1
ALTER TABLE i ALTER a SET AS bigint;
> ERROR 42601: sequence option "as" not supported here
ALTER TABLE i ALTER a SET OWNED BY NONE;
> ERROR 42601: sequence option "owned_by" not supported here

-- Routines.
CREATE FUNCTION f() RETURNS int LANGUAGE sql IMMUTABLE VOLATILE AS 'SELECT 1';
> ERROR 42601: conflicting or redundant options
CREATE FUNCTION f() RETURNS int LANGUAGE sql STRICT CALLED ON NULL INPUT AS 'SELECT 1';
> ERROR 42601: conflicting or redundant options
CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1' AS 'SELECT 2';
> ERROR 42601: conflicting or redundant options
CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1' RETURN 2;
> ERROR 42P13: duplicate function body specified
CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql RETURN 2;
> ERROR 42P13: inline SQL function body only valid for language SQL
CREATE FUNCTION f() RETURNS int ROWS 10 RETURN 2;
> ERROR 22023: ROWS is not applicable when function does not return a set
CREATE FUNCTION f() RETURNS int PARALLEL sometimes RETURN 2;
> ERROR 42601: parameter "parallel" must be SAFE, RESTRICTED, or UNSAFE
CREATE FUNCTION f(OUT a int DEFAULT 1) RETURN 2;
> ERROR 42P13: only input parameters can have default values
CREATE FUNCTION f(a int) RETURNS anyelement LANGUAGE sql AS 'SELECT 1';
> ERROR 42P13: cannot determine result data type
CREATE FUNCTION f(a anyelement, OUT b anycompatible) LANGUAGE sql AS 'SELECT 1';
> ERROR 42P13: cannot determine result data type
CREATE PROCEDURE f() STRICT LANGUAGE sql AS 'SELECT 1';
> ERROR 42P13: invalid attribute in procedure definition
CREATE FUNCTION f(a int, b int DEFAULT 1) RETURNS int RETURN a;
> CREATE FUNCTION
CREATE OR REPLACE FUNCTION f(x int, b int DEFAULT 1) RETURNS int RETURN x;
> ERROR 42P13: cannot change name of input parameter "a"
CREATE OR REPLACE FUNCTION f(a int, b int) RETURNS int RETURN a;
> ERROR 42P13: cannot remove parameter defaults from existing function
ALTER FUNCTION f RENAME TO f;
> ERROR 42723: function f(integer, integer) already exists in schema "public"
CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int, parallel = safe);
> CREATE AGGREGATE
SELECT proparallel FROM pg_proc WHERE proname = 'total';
> proparallel:char
> s

-- Triggers.
CREATE FUNCTION noop() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NEW; END $$;
> CREATE FUNCTION
CREATE TRIGGER x AFTER INSERT OR INSERT ON g EXECUTE FUNCTION noop();
> ERROR 42601: duplicate trigger events specified at or near "INSERT"
CREATE TRIGGER x AFTER UPDATE OF a, a ON g EXECUTE FUNCTION noop();
> ERROR 42701: column "a" specified more than once
CREATE TRIGGER x AFTER UPDATE ON g WHEN (NEW.a > 0) EXECUTE FUNCTION noop();
> ERROR 42P17: statement trigger's WHEN condition cannot reference column values
CREATE TRIGGER x AFTER INSERT ON g FOR EACH ROW WHEN (OLD.a > 0) EXECUTE FUNCTION noop();
> ERROR 42P17: INSERT trigger's WHEN condition cannot reference OLD values
CREATE TRIGGER x AFTER DELETE ON g FOR EACH ROW WHEN (NEW.a > 0) EXECUTE FUNCTION noop();
> ERROR 42P17: DELETE trigger's WHEN condition cannot reference NEW values
CREATE TRIGGER x BEFORE UPDATE ON g FOR EACH ROW WHEN (NEW.s > 0) EXECUTE FUNCTION noop();
> ERROR 42P17: BEFORE trigger's WHEN condition cannot reference NEW generated columns
CREATE TRIGGER x AFTER UPDATE ON g REFERENCING OLD TABLE AS r NEW TABLE AS r EXECUTE FUNCTION noop();
> ERROR 42P17: OLD TABLE name and NEW TABLE name cannot be the same
CREATE TRIGGER x AFTER UPDATE ON g REFERENCING OLD TABLE AS q OLD TABLE AS r EXECUTE FUNCTION noop();
> ERROR 42P17: OLD TABLE cannot be specified multiple times
CREATE OR REPLACE CONSTRAINT TRIGGER x AFTER UPDATE ON g FOR EACH ROW EXECUTE FUNCTION noop();
> ERROR 0A000: CREATE OR REPLACE CONSTRAINT TRIGGER is not supported
CREATE CONSTRAINT TRIGGER x AFTER UPDATE ON g NOT DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION noop();
> ERROR 42601: constraint declared INITIALLY DEFERRED must be DEFERRABLE
CREATE CONSTRAINT TRIGGER x AFTER UPDATE ON g INITIALLY DEFERRED DEFERRABLE FOR EACH ROW EXECUTE FUNCTION noop();
> CREATE TRIGGER
CREATE OR REPLACE TRIGGER x AFTER UPDATE ON g FOR EACH ROW EXECUTE FUNCTION noop();
> ERROR 42710: trigger "x" for relation "g" is a constraint trigger

-- LOCK reaches the tables under a view, and ONLY spares partitions.
CREATE VIEW over_p AS TABLE p;
> CREATE VIEW
CREATE TABLE whole (id int) PARTITION BY LIST (id);
> CREATE TABLE
CREATE TABLE piece PARTITION OF whole DEFAULT;
> CREATE TABLE
BEGIN;
> BEGIN
LOCK over_p, ONLY whole IN EXCLUSIVE MODE;
> LOCK TABLE
SELECT relation::regclass::text FROM pg_locks WHERE mode = 'ExclusiveLock' AND relation IS NOT NULL AND pid = pg_backend_pid() ORDER BY 1;
> relation:text
> over_p
> p
> whole
ROLLBACK;
> ROLLBACK

-- A name that is made up is free in the whole schema. A copy of an index is named after the columns that it first had.
CREATE TABLE first (a int NOT NULL CHECK (a > 0), UNIQUE (a));
> CREATE TABLE
ALTER TABLE first RENAME a TO b;
> ALTER TABLE
ALTER TABLE first RENAME TO second;
> ALTER TABLE
CREATE TABLE first (a int NOT NULL CHECK (a > 0));
> CREATE TABLE
CREATE TABLE third (LIKE second INCLUDING INDEXES);
> CREATE TABLE
CREATE INDEX ON third ((CASE WHEN b > 0 THEN 0 ELSE b END));
> CREATE INDEX
SELECT conname::text FROM pg_constraint WHERE conrelid = 'first'::regclass ORDER BY 1;
> conname:text
> first_a_check1
> first_a_not_null1
SELECT indexname::text FROM pg_indexes WHERE tablename = 'third' ORDER BY 1;
> indexname:text
> third_a_key
> third_b_idx

-- A constraint trigger and a domain's NOT NULL are constraints, with names of their own.
ALTER TRIGGER x ON g RENAME TO y;
> ALTER TRIGGER
SELECT conname::text, contype, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'g'::regclass;
> conname:text | contype:char | pg_get_constraintdef:text
> x | t | TRIGGER DEFERRABLE INITIALLY DEFERRED
ALTER TABLE g DROP CONSTRAINT x;
> ERROR 2BP01: cannot drop constraint x on table g because trigger y on table g requires it
CREATE DOMAIN required AS int CONSTRAINT given NOT NULL DEFAULT 1;
> CREATE DOMAIN
CREATE DOMAIN also_required AS required;
> CREATE DOMAIN
ALTER DOMAIN required SET DEFAULT 2;
> ALTER DOMAIN
ALTER DOMAIN required RENAME CONSTRAINT given TO present;
> ALTER DOMAIN
ALTER DOMAIN required DROP CONSTRAINT present;
> ALTER DOMAIN
CREATE TABLE keyed (k also_required, v required) PARTITION BY LIST (k);
> CREATE TABLE
CREATE TABLE keyed_all PARTITION OF keyed DEFAULT;
> CREATE TABLE
INSERT INTO keyed VALUES (DEFAULT, NULL) RETURNING k::int, v::int;
> k:int4 | v:int4
> 1 | NULL
> INSERT 0 1
DROP DOMAIN also_required;
> ERROR 2BP01: cannot drop type also_required because other objects depend on it

-- A trigger sees no virtual column.
CREATE FUNCTION show() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE INFO '%', NEW; RETURN NEW; END $$;
> CREATE FUNCTION
CREATE TRIGGER shown AFTER INSERT ON g FOR EACH ROW EXECUTE FUNCTION show();
> CREATE TRIGGER
INSERT INTO g VALUES (1) RETURNING *;
> INFO: (1,,1)
> a:int4 | b:int4 | s:int4
> 1 | 1 | 1
> INSERT 0 1

-- An enum's text changes with a rename, so nothing may keep it. A generated column takes no default from its domain.
CREATE TYPE size AS ENUM ('small');
> CREATE TYPE
CREATE DOMAIN positive AS int DEFAULT 0 CHECK (VALUE > 0);
> CREATE DOMAIN
CREATE TABLE sized AS SELECT 'small'::size AS size;
> SELECT 1
CREATE INDEX ON sized ((size::text));
> ERROR 42P17: functions in index expression must be marked IMMUTABLE
ALTER TABLE sized ADD one positive GENERATED ALWAYS AS (1) STORED;
> ALTER TABLE

-- A deferred key keeps DDL from its table only while it has a conflict.
CREATE TABLE seat (n int UNIQUE DEFERRABLE INITIALLY DEFERRED);
> CREATE TABLE
BEGIN;
> BEGIN
INSERT INTO seat VALUES (1), (2);
> INSERT 0 2
ALTER TABLE seat ADD taken bool;
> ALTER TABLE
INSERT INTO seat VALUES (2);
> INSERT 0 1
SAVEPOINT s;
> SAVEPOINT
CREATE INDEX ON seat (taken);
> ERROR 55006: cannot CREATE INDEX "seat" because it has pending trigger events
ROLLBACK TO s;
> ROLLBACK
COMMIT;
> ERROR 23505: duplicate key value violates unique constraint "seat_n_key"

-- A new key of a partitioned table takes over a partition's key on the same columns, of either kind.
CREATE TABLE hall (id int, note text) PARTITION BY RANGE (id);
> CREATE TABLE
CREATE TABLE wing0 PARTITION OF hall FOR VALUES FROM (0) TO (10);
> CREATE TABLE
CREATE TABLE wing1 PARTITION OF hall FOR VALUES FROM (10) TO (20);
> CREATE TABLE
ALTER TABLE wing0 ADD PRIMARY KEY (id);
> ALTER TABLE
ALTER TABLE wing1 ADD UNIQUE (id);
> ALTER TABLE
ALTER TABLE hall ADD PRIMARY KEY (id);
> ALTER TABLE
INSERT INTO hall VALUES (1), (11);
> INSERT 0 2
INSERT INTO hall VALUES (1), (11) ON CONFLICT (id) DO UPDATE SET note = 'again';
> INSERT 0 2
SELECT * FROM hall WHERE id IN (1, 11) ORDER BY id;
> id:int4 | note:text
> 1 | again
> 11 | again
SELECT indexname::text FROM pg_indexes WHERE tablename LIKE 'wing_' ORDER BY 1;
> indexname:text
> wing0_pkey
> wing1_id_key

-- An inherited trigger may not move a row out of its partition, also in an insert into the partition itself.
CREATE FUNCTION far() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.id := 15; RETURN NEW; END $$;
> CREATE FUNCTION
CREATE TRIGGER far BEFORE INSERT ON hall FOR EACH ROW EXECUTE FUNCTION far();
> CREATE TRIGGER
INSERT INTO wing0 VALUES (2);
> ERROR 0A000: moving row to another partition during a BEFORE FOR EACH ROW trigger is not supported

-- Under MATCH FULL, any update of a row whose key is partly NULL fails.
CREATE TABLE pair (a int, b int, PRIMARY KEY (a, b));
> CREATE TABLE
CREATE TABLE half AS SELECT 1 AS a, NULL::int AS b, 0 AS n;
> SELECT 1
ALTER TABLE half ADD FOREIGN KEY (a, b) REFERENCES pair MATCH FULL NOT VALID;
> ALTER TABLE
UPDATE half SET n = 1;
> ERROR 23503: insert or update on table "half" violates foreign key constraint "half_a_b_fkey"
