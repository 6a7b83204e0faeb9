-- A table is attached only if it has what its parent requires.
CREATE TABLE p (k int NOT NULL, a int, s text, CONSTRAINT c CHECK (a > 0)) PARTITION BY LIST (k);
> CREATE TABLE
CREATE TABLE t (k int, a int, s text);
> CREATE TABLE
ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1);
> ERROR 42804: column "k" in child table "t" must be marked NOT NULL
ALTER TABLE t ALTER k SET NOT NULL;
> ALTER TABLE
ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1);
> ERROR 42804: child table is missing constraint "c"
ALTER TABLE t ADD CONSTRAINT other CHECK (a > 0);
> ALTER TABLE
ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1);
> ERROR 42804: child table is missing constraint "c"
ALTER TABLE t DROP CONSTRAINT other, ADD CONSTRAINT c CHECK (a < 100);
> ALTER TABLE
ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1);
> ERROR 42804: child table "t" has different definition for check constraint "c"
INSERT INTO p VALUES (1, -5);
> ERROR 23514: no partition of relation "p" found for row
ALTER TABLE t DROP CONSTRAINT c, ADD CONSTRAINT c CHECK (a > 0) NOT VALID;
> ALTER TABLE
ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1);
> ERROR 42P17: constraint "c" conflicts with NOT VALID constraint on child table "t"
ALTER TABLE t DROP CONSTRAINT c, ADD CONSTRAINT c CHECK (a > 0) NO INHERIT;
> ALTER TABLE
ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1);
> ERROR 42P17: constraint "c" conflicts with non-inherited constraint on child table "t"
ALTER TABLE t DROP CONSTRAINT c, ADD CONSTRAINT c CHECK ((t.a>0)), ALTER s TYPE text COLLATE "C";
> ALTER TABLE
ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1);
> ERROR 42P21: child table "t" has different collation for column "s"
ALTER TABLE t ALTER s TYPE varchar;
> ALTER TABLE
ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1);
> ERROR 42804: child table "t" has different type for column "s"
ALTER TABLE t DROP s, ADD s text GENERATED ALWAYS AS ('x') STORED;
> ALTER TABLE
ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1);
> ERROR 42804: column "s" in child table must not be a generated column
ALTER TABLE t DROP s;
> ALTER TABLE
ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1);
> ERROR 42804: child table is missing column "s"
ALTER TABLE t ADD s text, ADD extra int;
> ALTER TABLE
ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1);
> ERROR 42804: table "t" contains column "extra" not found in parent "p"
ALTER TABLE t DROP extra, ALTER k ADD GENERATED ALWAYS AS IDENTITY;
> ALTER TABLE
ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1);
> ERROR 55000: table "t" being attached contains an identity column "k"
ALTER TABLE t ALTER k DROP IDENTITY;
> ALTER TABLE
INSERT INTO t VALUES (1, 1, 'one'), (2, 2, 'two');
> INSERT 0 2
ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1);
> ERROR 23514: partition constraint of relation "t" is violated by some row
ALTER TABLE t ATTACH PARTITION p FOR VALUES IN (1);
> ERROR 42809: ALTER action ATTACH PARTITION cannot be performed on relation "t"
ALTER TABLE p ATTACH PARTITION p FOR VALUES IN (1);
> ERROR 42P07: circular inheritance not allowed
ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1, 2, 1);
> ALTER TABLE
ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (3);
> ERROR 42809: "t" is already a partition
SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE relname = 't';
> pg_get_expr:text
> FOR VALUES IN (1, 2)
SELECT * FROM p ORDER BY k;
> k:int4 | a:int4 | s:text
> 1 | 1 | one
> 2 | 2 | two
CREATE VIEW constraints AS SELECT conname, conislocal, coninhcount FROM pg_constraint WHERE conrelid = 't'::regclass ORDER BY 1;
> CREATE VIEW
SELECT * FROM constraints;
> conname:name | conislocal:bool | coninhcount:int2
> c | f | 1
> t_k_not_null | f | 1
CREATE TABLE same PARTITION OF p (CONSTRAINT c CHECK (a > 0)) FOR VALUES IN (3);
> CREATE TABLE
CREATE TABLE unlike PARTITION OF p (CONSTRAINT c CHECK (a > 1)) FOR VALUES IN (4);
> ERROR 42710: constraint "c" for relation "unlike" already exists

-- A detached table keeps its constraints and indexes, as its own.
ALTER TABLE p ADD PRIMARY KEY (k);
> ALTER TABLE
CREATE INDEX by_s ON p (lower(s)) WHERE a > 1;
> CREATE INDEX
ALTER TABLE p DETACH PARTITION t;
> ALTER TABLE
ALTER TABLE p DETACH PARTITION t;
> ERROR 42P01: relation "t" is not a partition of relation "p"
ALTER TABLE t DETACH PARTITION same;
> ERROR 42809: ALTER action DETACH PARTITION cannot be performed on relation "t"
SELECT * FROM constraints;
> conname:name | conislocal:bool | coninhcount:int2
> c | t | 0
> t_k_not_null | t | 0
> t_pkey | t | 0
SELECT count(*), bool_and(attislocal), max(attinhcount) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 AND NOT attisdropped;
> count:int8 | bool_and:bool | max:int2
> 3 | t | 0
INSERT INTO t VALUES (9, 0);
> ERROR 23514: new row for relation "t" violates check constraint "c"
INSERT INTO t VALUES (1, 1);
> ERROR 23505: duplicate key value violates unique constraint "t_pkey"
ALTER TABLE p ATTACH PARTITION t DEFAULT;
> ALTER TABLE
SELECT indexrelid::regclass, inhparent::regclass FROM pg_index LEFT JOIN pg_inherits ON inhrelid = indexrelid WHERE indrelid = 't'::regclass ORDER BY indexrelid::regclass::text;
> indexrelid:regclass | inhparent:regclass
> t_lower_idx | by_s
> t_pkey | p_pkey
ALTER TABLE p DETACH PARTITION t;
> ALTER TABLE
DROP TABLE p;
> DROP TABLE
ALTER TABLE t DROP CONSTRAINT c, DROP s, ALTER a TYPE bigint;
> ALTER TABLE
SELECT * FROM t ORDER BY k;
> k:int4 | a:int8
> 1 | 1
> 2 | 2

-- The default partition takes what the others leave, at each moment and at each level.
CREATE TABLE d (k int, j int) PARTITION BY RANGE (k);
> CREATE TABLE
CREATE TABLE rest (j int, k int) PARTITION BY LIST (j);
> CREATE TABLE
CREATE TABLE rest_all PARTITION OF rest DEFAULT;
> CREATE TABLE
ALTER TABLE d ATTACH PARTITION rest DEFAULT;
> ALTER TABLE
CREATE TABLE second PARTITION OF d DEFAULT;
> ERROR 42P17: partition "second" conflicts with existing default partition "rest"
INSERT INTO d VALUES (5, 50), (NULL, 1);
> INSERT 0 2
CREATE TABLE d0 PARTITION OF d FOR VALUES FROM (0) TO (10);
> ERROR 23514: updated partition constraint for default partition "rest" would be violated by some row
CREATE TABLE d4 PARTITION OF d FOR VALUES FROM (40) TO (60);
> CREATE TABLE
INSERT INTO rest (k) VALUES (45);
> ERROR 23514: new row for relation "rest" violates partition constraint
DROP TABLE d4;
> DROP TABLE
INSERT INTO rest_all (k) VALUES (45);
> INSERT 0 1
CREATE TABLE late (k int, j int);
> CREATE TABLE
INSERT INTO late VALUES (100, 1);
> INSERT 0 1
CREATE TABLE d10 PARTITION OF d FOR VALUES FROM (100) TO (110);
> CREATE TABLE
ALTER TABLE d DETACH PARTITION rest;
> ALTER TABLE
ALTER TABLE d ATTACH PARTITION late DEFAULT;
> ERROR 23514: partition constraint of relation "late" is violated by some row
ALTER TABLE d ATTACH PARTITION rest FOR VALUES FROM (0) TO (50);
> ERROR 23514: partition constraint of relation "rest_all" is violated by some row
DELETE FROM rest WHERE k IS NULL;
> DELETE 1
ALTER TABLE d ATTACH PARTITION rest FOR VALUES FROM (0) TO (50);
> ALTER TABLE
INSERT INTO rest_all (k) VALUES (50);
> ERROR 23514: new row for relation "rest_all" violates partition constraint

-- Bounds.
CREATE TABLE x PARTITION OF d FOR VALUES FROM (49) TO (51);
> ERROR 42P17: partition "x" would overlap partition "rest"
CREATE TABLE x PARTITION OF d FOR VALUES FROM (99) TO (101);
> ERROR 42P17: partition "x" would overlap partition "d10"
CREATE TABLE x PARTITION OF d FOR VALUES FROM (100) TO (101);
> ERROR 42P17: partition "x" would overlap partition "d10"
CREATE TABLE x PARTITION OF d FOR VALUES FROM (102) TO (103);
> ERROR 42P17: partition "x" would overlap partition "d10"
CREATE TABLE x PARTITION OF d FOR VALUES FROM (60) TO (MAXVALUE);
> ERROR 42P17: partition "x" would overlap partition "d10"
CREATE TABLE x PARTITION OF d FOR VALUES FROM (MINVALUE) TO (1);
> ERROR 42P17: partition "x" would overlap partition "rest"
CREATE TABLE x PARTITION OF d FOR VALUES FROM (60) TO (60);
> ERROR 42P17: empty range bound specified for partition "x"
CREATE TABLE x PARTITION OF d FOR VALUES FROM (NULL) TO (60);
> ERROR 42P17: cannot specify NULL in range bound
CREATE TABLE x PARTITION OF d FOR VALUES IN (60);
> ERROR 42P16: invalid bound specification for a range partition
CREATE TABLE x PARTITION OF d FOR VALUES FROM (50) TO (100);
> CREATE TABLE
CREATE TABLE two (a int, b int) PARTITION BY RANGE (a, b);
> CREATE TABLE
CREATE TABLE y PARTITION OF two FOR VALUES FROM (MINVALUE, 0) TO (1, 1);
> ERROR 42804: every bound following MINVALUE must also be MINVALUE
CREATE TABLE y PARTITION OF two FOR VALUES FROM (1, MINVALUE) TO (1, MAXVALUE);
> CREATE TABLE
CREATE TABLE z PARTITION OF two FOR VALUES FROM (0, 5) TO (1, 0);
> ERROR 42P17: partition "z" would overlap partition "y"
CREATE TABLE flags (f bool) PARTITION BY LIST (f);
> CREATE TABLE
CREATE TABLE yes PARTITION OF flags FOR VALUES IN (true, NULL);
> CREATE TABLE
CREATE TABLE no PARTITION OF flags FOR VALUES IN (false, NULL);
> ERROR 42P17: partition "no" would overlap partition "yes"
SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE relname = 'yes';
> pg_get_expr:text
> FOR VALUES IN (true, NULL)
CREATE TABLE h (k int) PARTITION BY HASH (k);
> CREATE TABLE
CREATE TABLE h5 PARTITION OF h FOR VALUES WITH (MODULUS 8, REMAINDER 5);
> CREATE TABLE
CREATE TABLE h2 PARTITION OF h FOR VALUES WITH (MODULUS 8, REMAINDER 2);
> CREATE TABLE
CREATE TABLE h1 PARTITION OF h FOR VALUES WITH (MODULUS 4, REMAINDER 1);
> ERROR 42P17: partition "h1" would overlap partition "h5"
CREATE TABLE h1 PARTITION OF h FOR VALUES WITH (MODULUS 16, REMAINDER 13);
> ERROR 42P17: partition "h1" would overlap partition "h5"
CREATE TABLE h1 PARTITION OF h FOR VALUES WITH (MODULUS 12, REMAINDER 0);
> ERROR 42P17: every hash partition modulus must be a factor of the next larger modulus
CREATE TABLE h1 PARTITION OF h FOR VALUES WITH (MODULUS 4, REMAINDER 3);
> CREATE TABLE

-- What a partitioned table cannot have.
CREATE TABLE bad (k int, j int UNIQUE) PARTITION BY LIST (k);
> ERROR 0A000: unique constraint on partitioned table must include all partitioning columns
CREATE TABLE bad (k int, j int, EXCLUDE (j WITH =)) PARTITION BY LIST (k);
> ERROR 0A000: unique constraint on partitioned table must include all partitioning columns
CREATE TABLE bad (r int4range, EXCLUDE USING gist (r WITH &&)) PARTITION BY LIST (r);
> ERROR 0A000: cannot match partition key to index on column "r" using non-equal operator "&&"
CREATE TABLE bad (k int) PARTITION BY LIST (k) WITH (fillfactor = 50);
> ERROR 42809: cannot specify storage parameters for a partitioned table
CREATE UNLOGGED TABLE bad (k int) PARTITION BY LIST (k);
> ERROR 0A000: partitioned tables cannot be unlogged
CREATE TABLE bad (k json) PARTITION BY LIST (k);
> ERROR 42704: data type json has no default operator class for access method "btree"

-- EXCLUDE holds across partitions if it compares the partition key for equality.
CREATE EXTENSION btree_gist;
> CREATE EXTENSION
CREATE TABLE booking (room int, during int4range, EXCLUDE USING gist (room WITH =, during WITH &&)) PARTITION BY LIST (room);
> CREATE TABLE
CREATE TABLE booking_all PARTITION OF booking DEFAULT;
> CREATE TABLE
INSERT INTO booking VALUES (1, '[1,5)'), (2, '[1,5)');
> INSERT 0 2
INSERT INTO booking VALUES (1, '[4,6)');
> ERROR 23P01: conflicting key value violates exclusion constraint "booking_all_room_during_excl"
INSERT INTO booking VALUES (1, '[4,6)') ON CONFLICT DO NOTHING;
> INSERT 0 0

-- A table goes with the type of its partition key.
CREATE TYPE mood AS ENUM ('sad', 'glad');
> CREATE TYPE
CREATE TABLE moods (m mood, n int) PARTITION BY LIST (m);
> CREATE TABLE
CREATE TABLE sad PARTITION OF moods FOR VALUES IN ('sad');
> CREATE TABLE
SET client_min_messages = warning;
> SET
DROP TYPE mood CASCADE;
> DROP TYPE
SELECT to_regclass('moods'), to_regclass('sad');
> to_regclass:regclass | to_regclass:regclass
> NULL | NULL


-- A new partition has no rows to validate, and an index stands for its parent's whichever way it sorts.
CREATE TABLE priced (price numeric, n int) PARTITION BY RANGE (price);
> CREATE TABLE
ALTER TABLE priced ADD CONSTRAINT positive CHECK (n > 0) NOT VALID;
> ALTER TABLE
CREATE TABLE cheap PARTITION OF priced FOR VALUES FROM (-1.5) TO (2.0);
> CREATE TABLE
CREATE TABLE dear PARTITION OF priced FOR VALUES FROM (2) TO (MAXVALUE);
> CREATE TABLE
SELECT relname, pg_get_expr(relpartbound, conrelid), convalidated FROM pg_constraint JOIN pg_class c ON c.oid = conrelid WHERE conname = 'positive' ORDER BY 1;
> relname:name | pg_get_expr:text | convalidated:bool
> cheap | FOR VALUES FROM ('-1.5') TO (2.0) | t
> dear | FOR VALUES FROM ('2') TO (MAXVALUE) | t
> priced | NULL | f
CREATE INDEX backwards ON cheap (n DESC);
> CREATE INDEX
CREATE INDEX forwards ON priced (n);
> CREATE INDEX
SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = 'forwards'::regclass ORDER BY 1;
> inhrelid:text
> backwards
> dear_n_idx
INSERT INTO priced VALUES (1, 1), (1, 4), (1, NULL), (3, 2), (3, 3);
> INSERT 0 5
SET enable_seqscan = off;
> SET
SELECT n FROM priced ORDER BY n;
> n:int4
> 1
> 2
> 3
> 4
> NULL
