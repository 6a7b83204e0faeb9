-- The bounds of a default partition bind the tables below it at once. A session of PostgreSQL goes on
-- with those that it has cached, and lets the row in.
CREATE TABLE d (k int, j int) PARTITION BY RANGE (k);
> CREATE TABLE
CREATE TABLE rest PARTITION OF d DEFAULT PARTITION BY LIST (j);
> CREATE TABLE
CREATE TABLE rest_all PARTITION OF rest DEFAULT;
> CREATE TABLE
INSERT INTO rest_all VALUES (5);
> INSERT 0 1
CREATE TABLE d4 PARTITION OF d FOR VALUES FROM (40) TO (60);
> CREATE TABLE
INSERT INTO rest_all VALUES (45);
> ERROR 23514: new row for relation "rest_all" violates partition constraint
UPDATE rest SET k = 45;
> ERROR 23514: new row for relation "rest" violates partition constraint
