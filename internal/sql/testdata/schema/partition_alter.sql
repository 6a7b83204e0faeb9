-- Each action of ALTER TABLE on a partitioned table, on ONLY that, and on a partition.
CREATE TABLE r (id int PRIMARY KEY);
> CREATE TABLE
INSERT INTO r VALUES (1), (2), (3);
> INSERT 0 3
CREATE TABLE p (k int, a int, b text, g int GENERATED ALWAYS AS (a * 2) STORED) PARTITION BY RANGE (k);
> CREATE TABLE
CREATE TABLE low PARTITION OF p FOR VALUES FROM (0) TO (10);
> CREATE TABLE
CREATE TABLE mid (gone int, g int GENERATED ALWAYS AS (a * 2) STORED, b text, a int, k int) PARTITION BY LIST (b);
> CREATE TABLE
ALTER TABLE mid DROP gone;
> ALTER TABLE
CREATE TABLE deep PARTITION OF mid DEFAULT;
> CREATE TABLE
ALTER TABLE p ATTACH PARTITION mid FOR VALUES FROM (10) TO (20);
> ALTER TABLE
INSERT INTO p VALUES (1, 1, 'x'), (11, 2, 'y');
> INSERT 0 2
CREATE VIEW constraints AS SELECT conrelid::regclass::text AS t, conname, pg_get_constraintdef(oid) AS def, conislocal, coninhcount, conparentid <> 0 AS part FROM pg_constraint WHERE connamespace = 'public'::regnamespace AND conrelid <> 'r'::regclass ORDER BY 1, 2;
> CREATE VIEW
CREATE FUNCTION column_of(name) RETURNS TABLE (t text, type text, "not null" bool, identity "char", def text, local bool, parents int2) LANGUAGE sql AS $$ SELECT attrelid::regclass::text, format_type(atttypid, atttypmod), attnotnull, attidentity, pg_get_expr(adbin, adrelid), attislocal, attinhcount FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE attname = $1 AND attrelid::regclass::text IN ('p', 'low', 'mid', 'deep') ORDER BY 1 $$;
> CREATE FUNCTION

-- Columns are added, dropped, retyped and renamed only all together.
ALTER TABLE ONLY p ADD c int;
> ERROR 42P16: column must be added to child tables too
ALTER TABLE low ADD c int;
> ERROR 42809: cannot add column to a partition
ALTER TABLE mid ADD c int;
> ERROR 42809: cannot add column to a partition
ALTER TABLE p ADD c int NOT NULL;
> ERROR 23502: column "c" of relation "low" contains null values
ALTER TABLE p ADD c int NOT NULL DEFAULT 7 CHECK (c > 0), ADD d text COLLATE "C";
> ALTER TABLE
ALTER TABLE p ADD IF NOT EXISTS c int;
> ALTER TABLE
ALTER TABLE ONLY p ADD IF NOT EXISTS c int;
> ALTER TABLE
SELECT * FROM column_of('c');
> t:text | type:text | not null:bool | identity:char | def:text | local:bool | parents:int2
> deep | integer | t |  | 7 | f | 1
> low | integer | t |  | 7 | f | 1
> mid | integer | t |  | 7 | f | 1
> p | integer | t |  | 7 | t | 0
SELECT * FROM constraints;
> t:text | conname:name | def:text | conislocal:bool | coninhcount:int2 | part:bool
> deep | p_c_check | CHECK ((c > 0)) | f | 1 | f
> deep | p_c_not_null | NOT NULL c | f | 1 | f
> low | p_c_check | CHECK ((c > 0)) | f | 1 | f
> low | p_c_not_null | NOT NULL c | f | 1 | f
> mid | p_c_check | CHECK ((c > 0)) | f | 1 | f
> mid | p_c_not_null | NOT NULL c | f | 1 | f
> p | p_c_check | CHECK ((c > 0)) | t | 0 | f
> p | p_c_not_null | NOT NULL c | t | 0 | f
SELECT count(DISTINCT attcollation) FROM pg_attribute WHERE attname = 'd' AND attrelid IN ('p'::regclass, 'deep'::regclass);
> count:int8
> 1
ALTER TABLE ONLY p ALTER c TYPE bigint;
> ERROR 42P16: type of inherited column "c" must be changed in child tables too
ALTER TABLE low ALTER c TYPE bigint;
> ERROR 42P16: cannot alter inherited column "c"
ALTER TABLE p ALTER k TYPE bigint;
> ERROR 42P16: cannot alter column "k" because it is part of the partition key of relation "p"
ALTER TABLE p ALTER b TYPE varchar;
> ERROR 42P16: cannot alter column "b" because it is part of the partition key of relation "mid"
ALTER TABLE p ALTER c TYPE numeric USING c + k + 0.5;
> ALTER TABLE
ALTER TABLE ONLY p RENAME c TO e;
> ERROR 42P16: inherited column "c" must be renamed in child tables too
ALTER TABLE deep RENAME c TO e;
> ERROR 42P16: cannot rename inherited column "c"
ALTER TABLE p RENAME c TO e;
> ALTER TABLE
ALTER TABLE p RENAME k TO key;
> ALTER TABLE
INSERT INTO p (key, a, b) VALUES (12, 3, 'z');
> INSERT 0 1
SELECT tableoid::regclass, * FROM p ORDER BY key;
> tableoid:regclass | key:int4 | a:int4 | b:text | g:int4 | e:numeric | d:text
> low | 1 | 1 | x | 2 | 8.5 | NULL
> deep | 11 | 2 | y | 4 | 18.5 | NULL
> deep | 12 | 3 | z | 6 | 7 | NULL
SELECT * FROM deep ORDER BY key;
> g:int4 | b:text | a:int4 | key:int4 | e:numeric | d:text
> 4 | y | 2 | 11 | 18.5 | NULL
> 6 | z | 3 | 12 | 7 | NULL
ALTER TABLE ONLY p DROP e;
> ERROR 42P16: cannot drop column from only the partitioned table when partitions exist
ALTER TABLE low DROP e;
> ERROR 42P16: cannot drop inherited column "e"
ALTER TABLE p DROP key;
> ERROR 42P16: cannot drop column "key" because it is part of the partition key of relation "p"
ALTER TABLE p DROP b;
> ERROR 42P16: cannot drop column "b" because it is part of the partition key of relation "mid"
CREATE VIEW of_deep AS SELECT e FROM deep;
> CREATE VIEW
DO $$ BEGIN ALTER TABLE p DROP e; EXCEPTION WHEN dependent_objects_still_exist THEN RAISE NOTICE 'refused'; END $$;
> DO
ALTER TABLE p DROP e CASCADE, DROP d, DROP IF EXISTS missing;
> ALTER TABLE
SELECT * FROM deep ORDER BY key;
> g:int4 | b:text | a:int4 | key:int4
> 4 | y | 2 | 11
> 6 | z | 3 | 12
SELECT * FROM constraints;
> t:text | conname:name | def:text | conislocal:bool | coninhcount:int2 | part:bool

-- A default and a generation expression may differ.
ALTER TABLE p ALTER a SET DEFAULT 1;
> ALTER TABLE
ALTER TABLE ONLY p ALTER a SET DEFAULT 2;
> ALTER TABLE
ALTER TABLE mid ALTER a SET DEFAULT 3;
> ALTER TABLE
SELECT * FROM column_of('a');
> t:text | type:text | not null:bool | identity:char | def:text | local:bool | parents:int2
> deep | integer | f |  | 3 | f | 1
> low | integer | f |  | 1 | f | 1
> mid | integer | f |  | 3 | f | 1
> p | integer | f |  | 2 | t | 0
ALTER TABLE p ALTER a DROP DEFAULT;
> ALTER TABLE
SELECT * FROM column_of('a');
> t:text | type:text | not null:bool | identity:char | def:text | local:bool | parents:int2
> deep | integer | f |  | NULL | f | 1
> low | integer | f |  | NULL | f | 1
> mid | integer | f |  | NULL | f | 1
> p | integer | f |  | NULL | t | 0
ALTER TABLE p ALTER g SET EXPRESSION AS (a * 3);
> ALTER TABLE
ALTER TABLE low ALTER g SET EXPRESSION AS (a * 5);
> ALTER TABLE
ALTER TABLE ONLY p ALTER g SET EXPRESSION AS (a * 7);
> ALTER TABLE
INSERT INTO p VALUES (2, 3, 'x');
> INSERT 0 1
SELECT * FROM p ORDER BY key;
> key:int4 | a:int4 | b:text | g:int4
> 1 | 1 | x | 5
> 2 | 3 | x | 15
> 11 | 2 | y | 6
> 12 | 3 | z | 9
ALTER TABLE ONLY p ALTER g DROP EXPRESSION;
> ERROR 0A000: ALTER TABLE / DROP EXPRESSION must be applied to child tables too
ALTER TABLE low ALTER g DROP EXPRESSION;
> ERROR 42P16: cannot drop generation expression from inherited column
ALTER TABLE p ALTER g DROP EXPRESSION;
> ALTER TABLE
SELECT * FROM column_of('g');
> t:text | type:text | not null:bool | identity:char | def:text | local:bool | parents:int2
> deep | integer | f |  | NULL | f | 1
> low | integer | f |  | NULL | f | 1
> mid | integer | f |  | NULL | f | 1
> p | integer | f |  | NULL | t | 0

-- NOT NULL outlives the parent's only where the partition has declared it too.
ALTER TABLE ONLY p ALTER a SET NOT NULL;
> ERROR 42P16: constraint must be added to child tables too
ALTER TABLE ONLY p ADD NOT NULL a;
> ERROR 42P16: constraint must be added to child tables too
ALTER TABLE low ALTER a SET NOT NULL;
> ALTER TABLE
ALTER TABLE p ALTER a SET NOT NULL;
> ALTER TABLE
ALTER TABLE ONLY p ALTER a SET NOT NULL;
> ALTER TABLE
SELECT * FROM constraints;
> t:text | conname:name | def:text | conislocal:bool | coninhcount:int2 | part:bool
> deep | p_a_not_null | NOT NULL a | f | 1 | f
> low | low_a_not_null | NOT NULL a | t | 1 | f
> mid | p_a_not_null | NOT NULL a | f | 1 | f
> p | p_a_not_null | NOT NULL a | t | 0 | f
ALTER TABLE low ALTER a DROP NOT NULL;
> ERROR 42P16: column "a" is marked NOT NULL in parent table
ALTER TABLE deep DROP CONSTRAINT p_a_not_null;
> ERROR 42P16: cannot drop inherited constraint "p_a_not_null" of relation "deep"
ALTER TABLE deep RENAME CONSTRAINT p_a_not_null TO other;
> ERROR 42P16: cannot rename inherited constraint "p_a_not_null"
ALTER TABLE p ALTER a DROP NOT NULL;
> ALTER TABLE
SELECT * FROM constraints;
> t:text | conname:name | def:text | conislocal:bool | coninhcount:int2 | part:bool
> low | low_a_not_null | NOT NULL a | t | 0 | f
ALTER TABLE p ADD CONSTRAINT needed NOT NULL a;
> ALTER TABLE
ALTER TABLE ONLY p DROP CONSTRAINT needed;
> ALTER TABLE
SELECT * FROM constraints;
> t:text | conname:name | def:text | conislocal:bool | coninhcount:int2 | part:bool
> deep | needed | NOT NULL a | f | 1 | f
> low | low_a_not_null | NOT NULL a | t | 0 | f
> mid | needed | NOT NULL a | t | 0 | f
ALTER TABLE p ALTER a SET NOT NULL;
> ALTER TABLE
ALTER TABLE p ALTER a DROP NOT NULL;
> ALTER TABLE
ALTER TABLE deep ALTER a SET NOT NULL;
> ALTER TABLE
ALTER TABLE mid ALTER a DROP NOT NULL;
> ALTER TABLE
SELECT * FROM constraints;
> t:text | conname:name | def:text | conislocal:bool | coninhcount:int2 | part:bool
> deep | needed | NOT NULL a | t | 0 | f
> low | low_a_not_null | NOT NULL a | t | 0 | f
ALTER TABLE deep ALTER a DROP NOT NULL;
> ALTER TABLE
ALTER TABLE low ALTER a DROP NOT NULL;
> ALTER TABLE

-- CHECK.
ALTER TABLE ONLY p ADD CONSTRAINT small CHECK (a < 9);
> ERROR 42P16: constraint must be added to child tables too
ALTER TABLE p ADD CONSTRAINT small CHECK (a < 2);
> ERROR 23514: check constraint "small" of relation "low" is violated by some row
ALTER TABLE deep ADD CONSTRAINT small CHECK (a < 8);
> ALTER TABLE
ALTER TABLE p ADD CONSTRAINT small CHECK (a < 9);
> ERROR 42710: constraint "small" for relation "deep" already exists
ALTER TABLE deep DROP CONSTRAINT small, ADD CONSTRAINT small CHECK (a < 9) NOT VALID;
> ALTER TABLE
ALTER TABLE p ADD CONSTRAINT small CHECK (a < 9);
> ERROR 42P17: constraint "small" conflicts with NOT VALID constraint on relation "deep"
ALTER TABLE p ADD CONSTRAINT small CHECK (a < 9) NOT VALID;
> ALTER TABLE
SELECT * FROM constraints;
> t:text | conname:name | def:text | conislocal:bool | coninhcount:int2 | part:bool
> deep | small | CHECK ((a < 9)) NOT VALID | f | 1 | f
> low | small | CHECK ((a < 9)) NOT VALID | f | 1 | f
> mid | small | CHECK ((a < 9)) NOT VALID | f | 1 | f
> p | small | CHECK ((a < 9)) NOT VALID | t | 0 | f
ALTER TABLE ONLY p VALIDATE CONSTRAINT small;
> ERROR 42P16: constraint must be validated on child tables too
ALTER TABLE low VALIDATE CONSTRAINT small;
> ALTER TABLE
ALTER TABLE p VALIDATE CONSTRAINT small;
> ALTER TABLE
ALTER TABLE low ADD CONSTRAINT small CHECK (a < 9);
> ERROR 42710: constraint "small" for relation "low" already exists
ALTER TABLE low DROP CONSTRAINT small;
> ERROR 42P16: cannot drop inherited constraint "small" of relation "low"
ALTER TABLE low RENAME CONSTRAINT small TO tiny;
> ERROR 42P16: cannot rename inherited constraint "small"
ALTER TABLE ONLY p RENAME CONSTRAINT small TO tiny;
> ERROR 42P16: inherited constraint "small" must be renamed in child tables too
ALTER TABLE p RENAME CONSTRAINT small TO tiny;
> ALTER TABLE
INSERT INTO p VALUES (13, 9);
> ERROR 23514: new row for relation "deep" violates check constraint "tiny"
SELECT * FROM constraints;
> t:text | conname:name | def:text | conislocal:bool | coninhcount:int2 | part:bool
> deep | tiny | CHECK ((a < 9)) | f | 1 | f
> low | tiny | CHECK ((a < 9)) | f | 1 | f
> mid | tiny | CHECK ((a < 9)) | f | 1 | f
> p | tiny | CHECK ((a < 9)) | t | 0 | f
ALTER TABLE ONLY p DROP CONSTRAINT tiny;
> ALTER TABLE
SELECT * FROM constraints;
> t:text | conname:name | def:text | conislocal:bool | coninhcount:int2 | part:bool
> deep | tiny | CHECK ((a < 9)) | f | 1 | f
> low | tiny | CHECK ((a < 9)) | t | 0 | f
> mid | tiny | CHECK ((a < 9)) | t | 0 | f
ALTER TABLE mid DROP CONSTRAINT tiny;
> ALTER TABLE
ALTER TABLE low DROP CONSTRAINT tiny;
> ALTER TABLE
ALTER TABLE p ADD CONSTRAINT later CHECK (a <> 2) NOT VALID;
> ALTER TABLE
ALTER TABLE p VALIDATE CONSTRAINT later;
> ERROR 23514: check constraint "later" of relation "deep" is violated by some row
ALTER TABLE p DROP CONSTRAINT later;
> ALTER TABLE
SELECT * FROM constraints;
> t:text | conname:name | def:text | conislocal:bool | coninhcount:int2 | part:bool

-- A foreign key is paired by its definition, whatever its name.
ALTER TABLE ONLY p ADD FOREIGN KEY (a) REFERENCES r;
> ERROR 42809: cannot use ONLY for foreign key on partitioned table "p" referencing relation "r"
ALTER TABLE low ADD CONSTRAINT own FOREIGN KEY (a) REFERENCES r;
> ALTER TABLE
ALTER TABLE deep ADD CONSTRAINT fk CHECK (a > 0);
> ALTER TABLE
ALTER TABLE p ADD CONSTRAINT fk FOREIGN KEY (a) REFERENCES r;
> ALTER TABLE
SELECT t, def, conislocal, part FROM constraints ORDER BY 1, 2;
> t:text | def:text | conislocal:bool | part:bool
> deep | CHECK ((a > 0)) | t | f
> deep | FOREIGN KEY (a) REFERENCES r(id) | f | t
> low | FOREIGN KEY (a) REFERENCES r(id) | f | t
> mid | FOREIGN KEY (a) REFERENCES r(id) | f | t
> p | FOREIGN KEY (a) REFERENCES r(id) | t | f
INSERT INTO p VALUES (13, 4);
> ERROR 23503: insert or update on table "deep" violates foreign key constraint "fk_1"
ALTER TABLE low DROP CONSTRAINT own;
> ERROR 42P16: cannot drop inherited constraint "own" of relation "low"
ALTER TABLE low ALTER CONSTRAINT own DEFERRABLE;
> ERROR 55000: cannot alter constraint "own" on relation "low"
ALTER TABLE ONLY p ALTER CONSTRAINT fk DEFERRABLE;
> ERROR 42P16: constraint must be altered in child tables too
ALTER TABLE low RENAME CONSTRAINT own TO mine;
> ALTER TABLE
ALTER TABLE p RENAME CONSTRAINT fk TO referring;
> ALTER TABLE
ALTER TABLE p ALTER CONSTRAINT referring DEFERRABLE INITIALLY DEFERRED;
> ALTER TABLE
BEGIN;
> BEGIN
INSERT INTO p VALUES (3, 4), (13, 4);
> INSERT 0 2
INSERT INTO r VALUES (4);
> INSERT 0 1
COMMIT;
> COMMIT
SELECT t, conname, def FROM constraints WHERE t <> 'deep';
> t:text | conname:name | def:text
> low | mine | FOREIGN KEY (a) REFERENCES r(id) DEFERRABLE INITIALLY DEFERRED
> mid | fk | FOREIGN KEY (a) REFERENCES r(id) DEFERRABLE INITIALLY DEFERRED
> p | referring | FOREIGN KEY (a) REFERENCES r(id) DEFERRABLE INITIALLY DEFERRED
ALTER TABLE ONLY p DROP CONSTRAINT referring;
> ALTER TABLE
ALTER TABLE deep DROP CONSTRAINT fk;
> ALTER TABLE
SELECT * FROM constraints;
> t:text | conname:name | def:text | conislocal:bool | coninhcount:int2 | part:bool
INSERT INTO p VALUES (14, 5);
> INSERT 0 1
ALTER TABLE p ADD CONSTRAINT fk FOREIGN KEY (a) REFERENCES r NOT VALID;
> ALTER TABLE
ALTER TABLE p VALIDATE CONSTRAINT fk;
> ERROR 23503: insert or update on table "deep" violates foreign key constraint "fk"
DELETE FROM p WHERE a = 5;
> DELETE 1
ALTER TABLE p VALIDATE CONSTRAINT fk;
> ALTER TABLE
SELECT * FROM constraints;
> t:text | conname:name | def:text | conislocal:bool | coninhcount:int2 | part:bool
> deep | fk | FOREIGN KEY (a) REFERENCES r(id) | f | 1 | t
> low | fk | FOREIGN KEY (a) REFERENCES r(id) | f | 1 | t
> mid | fk | FOREIGN KEY (a) REFERENCES r(id) | f | 1 | t
> p | fk | FOREIGN KEY (a) REFERENCES r(id) | t | 0 | f
DROP TABLE r;
> ERROR 2BP01: cannot drop table r because other objects depend on it
ALTER TABLE p DROP CONSTRAINT fk;
> ALTER TABLE

-- Keys. Under ONLY, an index is invalid until each partition's is attached, whatever else is altered meanwhile.
DELETE FROM p WHERE b IS NULL;
> DELETE 2
ALTER TABLE p ADD UNIQUE (a);
> ERROR 0A000: unique constraint on partitioned table must include all partitioning columns
ALTER TABLE p ADD UNIQUE (key);
> ERROR 0A000: unique constraint on partitioned table must include all partitioning columns
DO $$ BEGIN ALTER TABLE ONLY p ADD PRIMARY KEY (key, b); EXCEPTION WHEN OTHERS THEN RAISE NOTICE 'refused'; END $$;
> DO
ALTER TABLE ONLY p ADD CONSTRAINT whole UNIQUE (key, b);
> ALTER TABLE
ALTER TABLE p ADD CHECK (a > 0);
> ALTER TABLE
CREATE VIEW indexes AS SELECT indexrelid::regclass::text AS index, indisvalid, inhparent::regclass FROM pg_index LEFT JOIN pg_inherits ON inhrelid = indexrelid WHERE indrelid::regclass::text IN ('p', 'low', 'mid', 'deep') ORDER BY 1;
> CREATE VIEW
SELECT * FROM indexes;
> index:text | indisvalid:bool | inhparent:regclass
> whole | f | NULL
CREATE UNIQUE INDEX bare ON low (key, b);
> CREATE INDEX
ALTER INDEX whole ATTACH PARTITION bare;
> ERROR 42P17: cannot attach index "bare" as a partition of index "whole"
ALTER TABLE low ADD CONSTRAINT low_part UNIQUE USING INDEX bare;
> ALTER TABLE
ALTER TABLE mid ADD CONSTRAINT backwards UNIQUE (b, key), ADD CONSTRAINT mid_part UNIQUE (key, b);
> ALTER TABLE
ALTER INDEX whole ATTACH PARTITION backwards;
> ERROR 42P17: cannot attach index "backwards" as a partition of index "whole"
ALTER INDEX whole ATTACH PARTITION deep_key_b_key;
> ERROR 55000: cannot attach index "deep_key_b_key" as a partition of index "whole"
ALTER INDEX low_part ATTACH PARTITION mid_part;
> ERROR 42809: ALTER action ATTACH PARTITION cannot be performed on relation "low_part"
ALTER INDEX whole ATTACH PARTITION low_part;
> ALTER INDEX
SELECT * FROM indexes;
> index:text | indisvalid:bool | inhparent:regclass
> backwards | t | NULL
> deep_b_key_key | t | backwards
> deep_key_b_key | t | mid_part
> low_part | t | whole
> mid_part | t | NULL
> whole | f | NULL
ALTER INDEX whole ATTACH PARTITION mid_part;
> ALTER INDEX
ALTER INDEX whole ATTACH PARTITION mid_part;
> ALTER INDEX
SELECT * FROM indexes;
> index:text | indisvalid:bool | inhparent:regclass
> backwards | t | NULL
> deep_b_key_key | t | backwards
> deep_key_b_key | t | mid_part
> low_part | t | whole
> mid_part | t | whole
> whole | t | NULL
ALTER TABLE low DROP CONSTRAINT low_part;
> ERROR 42P16: cannot drop inherited constraint "low_part" of relation "low"
DROP INDEX mid_part;
> ERROR 2BP01: cannot drop index mid_part because index whole requires it
ALTER TABLE low RENAME CONSTRAINT low_part TO low_key;
> ALTER TABLE
ALTER TABLE p RENAME CONSTRAINT whole TO entire;
> ALTER TABLE
ALTER TABLE p DROP CONSTRAINT entire, DROP CONSTRAINT p_a_check;
> ALTER TABLE
ALTER TABLE mid DROP CONSTRAINT backwards;
> ALTER TABLE
ALTER TABLE p ADD PRIMARY KEY (key, b);
> ALTER TABLE
SELECT * FROM constraints;
> t:text | conname:name | def:text | conislocal:bool | coninhcount:int2 | part:bool
> deep | deep_pkey | PRIMARY KEY (key, b) | f | 1 | t
> deep | p_b_not_null | NOT NULL b | f | 1 | f
> deep | p_key_not_null | NOT NULL key | f | 1 | f
> low | low_pkey | PRIMARY KEY (key, b) | f | 1 | t
> low | p_b_not_null | NOT NULL b | f | 1 | f
> low | p_key_not_null | NOT NULL key | f | 1 | f
> mid | mid_pkey | PRIMARY KEY (key, b) | f | 1 | t
> mid | p_b_not_null | NOT NULL b | f | 1 | f
> mid | p_key_not_null | NOT NULL key | f | 1 | f
> p | p_b_not_null | NOT NULL b | t | 0 | f
> p | p_key_not_null | NOT NULL key | t | 0 | f
> p | p_pkey | PRIMARY KEY (key, b) | t | 0 | f
INSERT INTO p VALUES (11, 1, 'y');
> ERROR 23505: duplicate key value violates unique constraint "deep_pkey"
ALTER TABLE low ALTER b DROP NOT NULL;
> ERROR 42P16: column "b" is marked NOT NULL in parent table
ALTER TABLE p DROP CONSTRAINT p_pkey;
> ALTER TABLE
SELECT * FROM indexes;
> index:text | indisvalid:bool | inhparent:regclass
SELECT * FROM p ORDER BY key;
> key:int4 | a:int4 | b:text | g:int4
> 1 | 1 | x | 5
> 2 | 3 | x | 15
> 11 | 2 | y | 6
> 12 | 3 | z | 9

-- All partitions count from one sequence.
ALTER TABLE p ADD s serial;
> ALTER TABLE
ALTER TABLE p ADD i int GENERATED ALWAYS AS IDENTITY (START 100);
> ALTER TABLE
INSERT INTO deep (key, b) VALUES (15, 'w');
> INSERT 0 1
INSERT INTO deep (key, b, i) VALUES (15, 'w', 1);
> ERROR 428C9: cannot insert a non-DEFAULT value into column "i"
SELECT count(DISTINCT s), max(s), count(DISTINCT i), max(i) FROM p;
> count:int8 | max:int4 | count:int8 | max:int4
> 5 | 5 | 5 | 104
ALTER TABLE ONLY p ALTER i SET GENERATED BY DEFAULT;
> ERROR 42P16: cannot change identity column of only the partitioned table
ALTER TABLE low ALTER i SET GENERATED BY DEFAULT;
> ERROR 42P16: cannot change identity column of a partition
ALTER TABLE p ALTER i SET GENERATED BY DEFAULT RESTART 500;
> ALTER TABLE
ALTER TABLE p ALTER i TYPE bigint;
> ALTER TABLE
INSERT INTO low (key, b) VALUES (5, 'w') RETURNING i;
> i:int8
> 500
> INSERT 0 1
SELECT * FROM column_of('i');
> t:text | type:text | not null:bool | identity:char | def:text | local:bool | parents:int2
> deep | bigint | t | d | NULL | f | 1
> low | bigint | t | d | NULL | f | 1
> mid | bigint | t | d | NULL | f | 1
> p | bigint | t | d | NULL | t | 0
ALTER TABLE ONLY p ALTER i DROP IDENTITY;
> ERROR 42P16: cannot drop identity from a column of only the partitioned table
ALTER TABLE low ALTER i DROP IDENTITY;
> ERROR 42P16: cannot drop identity from a column of a partition
ALTER TABLE p ALTER i DROP IDENTITY;
> ALTER TABLE
SELECT * FROM column_of('i');
> t:text | type:text | not null:bool | identity:char | def:text | local:bool | parents:int2
> deep | bigint | t |  | NULL | f | 1
> low | bigint | t |  | NULL | f | 1
> mid | bigint | t |  | NULL | f | 1
> p | bigint | t |  | NULL | t | 0
ALTER TABLE ONLY p ALTER i ADD GENERATED ALWAYS AS IDENTITY;
> ERROR 42P16: cannot add identity to a column of only the partitioned table
ALTER TABLE low ALTER i ADD GENERATED ALWAYS AS IDENTITY;
> ERROR 42P16: cannot add identity to a column of a partition
ALTER TABLE p ALTER i ADD GENERATED ALWAYS AS IDENTITY;
> ALTER TABLE
SELECT * FROM column_of('i');
> t:text | type:text | not null:bool | identity:char | def:text | local:bool | parents:int2
> deep | bigint | t | a | NULL | f | 1
> low | bigint | t | a | NULL | f | 1
> mid | bigint | t | a | NULL | f | 1
> p | bigint | t | a | NULL | t | 0
ALTER TABLE p DETACH PARTITION mid;
> ALTER TABLE
SELECT * FROM column_of('i');
> t:text | type:text | not null:bool | identity:char | def:text | local:bool | parents:int2
> deep | bigint | t |  | NULL | f | 1
> low | bigint | t | a | NULL | f | 1
> mid | bigint | t |  | NULL | t | 0
> p | bigint | t | a | NULL | t | 0
ALTER TABLE p ATTACH PARTITION mid FOR VALUES FROM (10) TO (20);
> ALTER TABLE
SELECT * FROM column_of('i') WHERE t <> 'deep';
> t:text | type:text | not null:bool | identity:char | def:text | local:bool | parents:int2
> low | bigint | t | a | NULL | f | 1
> mid | bigint | t | a | NULL | f | 1
> p | bigint | t | a | NULL | t | 0
ALTER TABLE p DROP i, DROP s;
> ALTER TABLE

-- Triggers.
CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
> CREATE FUNCTION
CREATE VIEW triggers AS SELECT tgrelid::regclass::text AS t, tgname, tgenabled, tgparentid <> 0 AS part FROM pg_trigger WHERE NOT tgisinternal ORDER BY 1, 2;
> CREATE VIEW
CREATE TRIGGER each_row AFTER UPDATE OF a ON p FOR EACH ROW WHEN (NEW.a <> 0) EXECUTE FUNCTION nothing();
> CREATE TRIGGER
CREATE TRIGGER once AFTER UPDATE ON p EXECUTE FUNCTION nothing();
> CREATE TRIGGER
CREATE TRIGGER once AFTER UPDATE ON low FOR EACH ROW EXECUTE FUNCTION nothing();
> CREATE TRIGGER
ALTER TABLE p DISABLE TRIGGER once;
> ALTER TABLE
ALTER TABLE ONLY mid DISABLE TRIGGER each_row;
> ALTER TABLE
ALTER TRIGGER once ON p RENAME TO single;
> ALTER TRIGGER
ALTER TRIGGER each_row ON low RENAME TO every_row;
> ERROR 0A000: cannot rename trigger "each_row" on table "low"
ALTER TRIGGER each_row ON p RENAME TO every_row;
> ALTER TRIGGER
SELECT * FROM triggers;
> t:text | tgname:name | tgenabled:char | part:bool
> deep | every_row | O | t
> low | every_row | O | t
> low | once | O | f
> mid | every_row | D | t
> p | every_row | O | f
> p | single | D | f
SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = 'deep'::regclass;
> pg_get_triggerdef:text
> CREATE TRIGGER every_row AFTER UPDATE OF a ON public.deep FOR EACH ROW WHEN ((new.a <> 0)) EXECUTE FUNCTION nothing()
ALTER TABLE p DISABLE TRIGGER USER;
> ALTER TABLE
SELECT * FROM triggers;
> t:text | tgname:name | tgenabled:char | part:bool
> deep | every_row | D | t
> low | every_row | D | t
> low | once | O | f
> mid | every_row | D | t
> p | every_row | D | f
> p | single | D | f
DROP TRIGGER every_row ON deep;
> ERROR 2BP01: cannot drop trigger every_row on table deep because trigger every_row on table mid requires it
CREATE OR REPLACE TRIGGER every_row AFTER DELETE ON p FOR EACH ROW EXECUTE FUNCTION nothing();
> CREATE TRIGGER
SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = 'deep'::regclass;
> pg_get_triggerdef:text
> CREATE TRIGGER every_row AFTER DELETE ON public.deep FOR EACH ROW EXECUTE FUNCTION nothing()
DROP TRIGGER every_row ON p;
> DROP TRIGGER
SELECT * FROM triggers;
> t:text | tgname:name | tgenabled:char | part:bool
> low | once | O | f
> p | single | D | f

-- What concerns storage is for the partitions alone, and names and owners are each table's own.
ALTER TABLE p SET (fillfactor = 50);
> ERROR 42809: cannot specify storage parameters for a partitioned table
DO $$ BEGIN ALTER TABLE p SET UNLOGGED; EXCEPTION WHEN wrong_object_type THEN RAISE NOTICE 'refused'; END $$;
> DO
ALTER TABLE low SET (fillfactor = 50), SET UNLOGGED;
> ALTER TABLE
ALTER TABLE p ALTER a SET STATISTICS 10, REPLICA IDENTITY FULL;
> ALTER TABLE
CREATE SCHEMA elsewhere;
> CREATE SCHEMA
ALTER TABLE mid SET SCHEMA elsewhere;
> ALTER TABLE
ALTER TABLE p RENAME TO q;
> ALTER TABLE
SELECT tableoid::regclass, key FROM q ORDER BY key;
> tableoid:regclass | key:int4
> low | 1
> low | 2
> low | 5
> deep | 11
> deep | 12
> deep | 15
