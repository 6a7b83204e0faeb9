-- A change that would make a name in a view mean another column is refused.
CREATE TABLE a AS SELECT 1 AS x, 2 AS y;
> SELECT 1
CREATE TABLE b AS SELECT 3 AS z, 4 AS u;
> SELECT 1
CREATE VIEW v AS SELECT c3 FROM (a CROSS JOIN b) j (c1, c2, c3);
> CREATE VIEW
ALTER TABLE a ADD w int DEFAULT 5;
> ERROR 0A000: changing the columns of "a" would change the meaning of view v
ALTER TABLE a DROP y;
> ERROR 0A000: changing the columns of "a" would change the meaning of view v
ALTER TABLE b ADD w int;
> ALTER TABLE
SELECT * FROM v;
> c3:int4
> 3
CREATE VIEW narrow AS SELECT 1 AS x;
> CREATE VIEW
CREATE VIEW wide AS SELECT c2 FROM (narrow CROSS JOIN b) j (c1, c2);
> CREATE VIEW
CREATE OR REPLACE VIEW narrow AS SELECT 1 AS x, 2 AS y;
> ERROR 0A000: changing the columns of "narrow" would change the meaning of view wide
