-- A view means what it meant when it was made.
CREATE TYPE e AS ENUM ('a', 'b');
> CREATE TYPE
CREATE TABLE t (x e, at timestamptz DEFAULT timestamptz '2020-01-01');
> CREATE TABLE
INSERT INTO t VALUES ('a'), ('b');
> INSERT 0 2
CREATE VIEW labels AS SELECT x, x = 'a' AS plain, x IN ('a') AS listed, x = ANY ('{a}') AS among, x = 'a'::e AS typed FROM t;
> CREATE VIEW
CREATE VIEW branches AS SELECT * FROM (SELECT 'a' UNION SELECT x FROM t) s;
> CREATE VIEW
ALTER TYPE e RENAME VALUE 'a' TO 'old one';
> ALTER TYPE
ALTER TYPE e ADD VALUE 'a';
> ALTER TYPE
SELECT * FROM labels ORDER BY 1;
> x:user-defined | plain:bool | listed:bool | among:bool | typed:bool
> old one | t | t | t | t
> b | f | f | f | f
SELECT * FROM branches ORDER BY 1;
> ?column?:user-defined
> old one
> b
CREATE VIEW times AS SELECT timestamptz '2020-01-01' AS z, date '01/02/2020' AS d, '{2020-01-01}'::timestamptz[] AS list, (SELECT count(*) FROM t WHERE at = '2020-01-01') AS n;
> CREATE VIEW
SET timezone = 'Asia/Tokyo';
> SET
SET datestyle = 'ISO, DMY';
> SET
INSERT INTO t VALUES ('b');
> INSERT 0 1
SELECT * FROM times;
> z:timestamptz | d:date | list:_timestamptz | n:int8
> 2020-01-01 09:00:00+09 | 2020-01-02 | {"2020-01-01 09:00:00+09"} | 3
CREATE SEQUENCE sq;
> CREATE SEQUENCE
CREATE VIEW counter AS SELECT nextval('sq');
> CREATE VIEW
ALTER SEQUENCE sq RENAME TO sq2;
> ALTER SEQUENCE
SELECT * FROM counter;
> nextval:int8
> 1
CREATE TABLE a AS SELECT 1 AS x, 2 AS y;
> SELECT 1
CREATE TABLE b AS SELECT 1 AS x, 3 AS z;
> SELECT 1
CREATE TABLE c AS SELECT 4 AS q;
> SELECT 1
CREATE VIEW matched AS SELECT * FROM a NATURAL JOIN b NATURAL LEFT JOIN c;
> CREATE VIEW
CREATE VIEW grouped AS SELECT y + 1 AS w FROM a GROUP BY w;
> CREATE VIEW
ALTER TABLE b ADD y int;
> ALTER TABLE
ALTER TABLE c ADD z int;
> ALTER TABLE
ALTER TABLE a ADD w int DEFAULT 5;
> ALTER TABLE
SELECT * FROM matched;
> x:int4 | y:int4 | z:int4 | q:int4
> 1 | 2 | 3 | 4
SELECT * FROM grouped;
> w:int4
> 3
