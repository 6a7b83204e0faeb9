-- ONLY never reaches the partitions.
CREATE TABLE q (id int, k int) PARTITION BY RANGE (id);
> CREATE TABLE
CREATE TABLE q1 PARTITION OF q FOR VALUES FROM (0) TO (10);
> CREATE TABLE
INSERT INTO q VALUES (1, 1);
> INSERT 0 1
TRUNCATE ONLY q;
> ERROR 42809: cannot truncate only a partitioned table
ALTER TABLE ONLY q DROP COLUMN k;
> ERROR 42P16: cannot drop column from only the partitioned table when partitions exist
ALTER TABLE ONLY q ADD COLUMN n int;
> ERROR 42P16: column must be added to child tables too
ALTER TABLE ONLY q ALTER k TYPE bigint;
> ERROR 42P16: type of inherited column "k" must be changed in child tables too
ALTER TABLE ONLY q ADD CHECK (k > 0);
> ERROR 42P16: constraint must be added to child tables too
ALTER TABLE ONLY q RENAME k TO n;
> ERROR 42P16: inherited column "k" must be renamed in child tables too
TABLE q;
> id:int4 | k:int4
> 1 | 1
-- A name is checked even where the statement changes nothing.
ALTER TABLE q1 DISABLE TRIGGER nope;
> ERROR 42704: trigger "nope" for table "q1" does not exist
ALTER TABLE q1 CLUSTER ON nope;
> ERROR 42704: index "nope" for table "q1" does not exist
ALTER TABLE q1 REPLICA IDENTITY USING INDEX nope;
> ERROR 42704: index "nope" for table "q1" does not exist
ANALYZE q1 (nope);
> ERROR 42703: column "nope" of relation "q1" does not exist
CREATE MATERIALIZED VIEW m AS SELECT 1 AS a;
> SELECT 1
REFRESH MATERIALIZED VIEW CONCURRENTLY m;
> ERROR 55000: cannot refresh materialized view "public.m" concurrently
CREATE UNIQUE INDEX m_a ON m (a);
> CREATE INDEX
REFRESH MATERIALIZED VIEW CONCURRENTLY m;
> REFRESH MATERIALIZED VIEW
REINDEX INDEX m_a;
> REINDEX
