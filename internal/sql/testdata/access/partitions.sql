-- A change to columns or checks needs the owner of each partition, with whose rights it would run.
CREATE ROLE q_parent;
> CREATE ROLE
CREATE ROLE q_child;
> CREATE ROLE
CREATE TABLE p (a int, b int CONSTRAINT positive CHECK (b > 0)) PARTITION BY LIST (a);
> CREATE TABLE
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
> CREATE TABLE
ALTER TABLE p OWNER TO q_parent;
> ALTER TABLE
ALTER TABLE p1 OWNER TO q_child;
> ALTER TABLE
SET ROLE q_parent;
> SET
ALTER TABLE p ADD c int;
> ERROR 42501: must be owner of table p1
ALTER TABLE p ALTER b TYPE bigint;
> ERROR 42501: must be owner of table p1
ALTER TABLE p ALTER b SET DEFAULT 1;
> ERROR 42501: must be owner of table p1
ALTER TABLE p ALTER b SET NOT NULL;
> ERROR 42501: must be owner of table p1
ALTER TABLE p ADD CHECK (b < 10);
> ERROR 42501: must be owner of table p1
ALTER TABLE p DROP CONSTRAINT positive;
> ERROR 42501: must be owner of table p1
ALTER TABLE p RENAME CONSTRAINT positive TO other;
> ERROR 42501: must be owner of table p1
ALTER TABLE p RENAME b TO c;
> ERROR 42501: must be owner of table p1
ALTER TABLE p DROP b;
> ERROR 42501: must be owner of table p1
ALTER TABLE ONLY p ALTER b SET DEFAULT 1;
> ALTER TABLE
-- The parent's owner decides which partitions it has.
ALTER TABLE p DETACH PARTITION p1;
> ALTER TABLE
ALTER TABLE p ATTACH PARTITION p1 FOR VALUES IN (1);
> ERROR 42501: must be owner of table p1
RESET ROLE;
> RESET
DROP TABLE p, p1;
> DROP TABLE
DROP ROLE q_parent, q_child;
> DROP ROLE
