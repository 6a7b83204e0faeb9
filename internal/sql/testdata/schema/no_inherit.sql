-- NO INHERIT is kept, shown and copied.
CREATE TABLE t (a int, CONSTRAINT c CHECK (a > 0) NO INHERIT, b int NOT NULL NO INHERIT, d int CHECK (d > 0) NO INHERIT, e int);
> CREATE TABLE
ALTER TABLE t ADD CONSTRAINT later CHECK (e > 0) NO INHERIT NOT VALID, ADD CONSTRAINT needed NOT NULL e NO INHERIT;
> ALTER TABLE
CREATE TABLE copied (LIKE t INCLUDING CONSTRAINTS);
> CREATE TABLE
SELECT conname, pg_get_constraintdef(oid), connoinherit FROM pg_constraint WHERE conrelid = 't'::regclass ORDER BY 1;
> conname:name | pg_get_constraintdef:text | connoinherit:bool
> c | CHECK ((a > 0)) NO INHERIT | t
> later | CHECK ((e > 0)) NO INHERIT NOT VALID | t
> needed | NOT NULL e NO INHERIT | t
> t_b_not_null | NOT NULL b NO INHERIT | t
> t_d_check | CHECK ((d > 0)) NO INHERIT | t
SELECT conname, connoinherit FROM pg_constraint WHERE conrelid = 'copied'::regclass ORDER BY 1;
> conname:name | connoinherit:bool
> c | t
> later | t
> needed | t
> t_b_not_null | t
> t_d_check | t
INSERT INTO t VALUES (0, 1, 1, 1);
> ERROR 23514: new row for relation "t" violates check constraint "c"
INSERT INTO t VALUES (1, NULL, 1, 1);
> ERROR 23502: null value in column "b" of relation "t" violates not-null constraint

-- One column has one NOT NULL.
ALTER TABLE t ALTER b SET NOT NULL;
> ERROR 0A000: cannot change NO INHERIT status of NOT NULL constraint "t_b_not_null" on relation "t"
ALTER TABLE t ADD NOT NULL b;
> ERROR 55000: cannot change NO INHERIT status of NOT NULL constraint "t_b_not_null" on relation "t"
ALTER TABLE t ADD PRIMARY KEY (b);
> ERROR 55000: cannot create primary key on column "b"
ALTER TABLE t ALTER CONSTRAINT needed INHERIT;
> ALTER TABLE
ALTER TABLE t ADD NOT NULL e NO INHERIT;
> ERROR 55000: cannot change NO INHERIT status of NOT NULL constraint "needed" on relation "t"
ALTER TABLE t ALTER CONSTRAINT t_b_not_null INHERIT, ALTER CONSTRAINT needed NO INHERIT;
> ALTER TABLE
ALTER TABLE t ALTER CONSTRAINT c INHERIT;
> ERROR 42809: constraint "c" of relation "t" is not a not-null constraint
SELECT conname, connoinherit FROM pg_constraint WHERE conrelid = 't'::regclass AND contype = 'n' ORDER BY 1;
> conname:name | connoinherit:bool
> needed | t
> t_b_not_null | f
CREATE TABLE bad (a int NOT NULL NOT NULL NO INHERIT);
> ERROR 42601: conflicting NO INHERIT declarations for not-null constraints on column "a"
CREATE TABLE bad (a int PRIMARY KEY NOT NULL NO INHERIT);
> ERROR 42601: conflicting NO INHERIT declarations for not-null constraints on column "a"
CREATE TABLE bad (a serial NOT NULL NO INHERIT);
> ERROR 42601: conflicting NO INHERIT declarations for not-null constraints on column "a"

-- Other constraints, domains and partitioned tables cannot have it.
CREATE TABLE bad (a int, UNIQUE (a) NO INHERIT);
> ERROR 0A000: UNIQUE constraints cannot be marked NO INHERIT
CREATE DOMAIN bad AS int CHECK (VALUE > 0) NO INHERIT;
> ERROR 42P17: check constraints for domains cannot be marked NO INHERIT
CREATE TABLE p (k int, CHECK (k > 0) NO INHERIT) PARTITION BY LIST (k);
> ERROR 42P16: cannot add NO INHERIT constraint to partitioned table "p"
CREATE TABLE p (k int NOT NULL NO INHERIT) PARTITION BY LIST (k);
> ERROR 0A000: not-null constraints on partitioned tables cannot be NO INHERIT
CREATE TABLE p (k int, a int NOT NULL) PARTITION BY LIST (k);
> CREATE TABLE
ALTER TABLE p ADD CHECK (k > 0) NO INHERIT;
> ERROR 42P16: cannot add NO INHERIT constraint to partitioned table "p"
ALTER TABLE p ADD NOT NULL k NO INHERIT;
> ERROR 0A000: not-null constraints on partitioned tables cannot be NO INHERIT
ALTER TABLE p ALTER CONSTRAINT p_a_not_null NO INHERIT;
> ERROR 0A000: not-null constraint "p_a_not_null" on partitioned table "p" cannot be NO INHERIT

-- A partition can, but such a constraint does not stand for its parent's.
CREATE TABLE p1 PARTITION OF p (CONSTRAINT own CHECK (k > 0) NO INHERIT) FOR VALUES IN (1);
> CREATE TABLE
ALTER TABLE p ADD CONSTRAINT own CHECK (k > 0);
> ERROR 42P17: constraint "own" conflicts with non-inherited constraint on relation "p1"
CREATE TABLE p2 (k int, a int NOT NULL NO INHERIT);
> CREATE TABLE
ALTER TABLE p ATTACH PARTITION p2 FOR VALUES IN (2);
> ERROR 42P17: constraint "p2_a_not_null" conflicts with non-inherited constraint on child table "p2"
