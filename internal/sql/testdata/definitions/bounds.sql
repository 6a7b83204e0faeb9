-- A partition's bound is a value, which is shown with today's labels and in the reader's formats.
CREATE TYPE state AS ENUM ('new', 'open', 'done');
> CREATE TYPE
CREATE TABLE listed (s state) PARTITION BY LIST (s);
> CREATE TABLE
CREATE TABLE listed_1 PARTITION OF listed FOR VALUES IN ('new', NULL, 'new');
> CREATE TABLE
CREATE TABLE listed_rest PARTITION OF listed DEFAULT;
> CREATE TABLE
CREATE TABLE arrays (s state[]) PARTITION BY LIST (s);
> CREATE TABLE
CREATE TABLE arrays_1 PARTITION OF arrays FOR VALUES IN ('{new,open}');
> CREATE TABLE
CREATE TABLE ranged (s state, n numeric) PARTITION BY RANGE (s, n);
> CREATE TABLE
CREATE TABLE ranged_1 PARTITION OF ranged FOR VALUES FROM ('new', 1.50) TO ('done', MAXVALUE);
> CREATE TABLE
ALTER TYPE state RENAME VALUE 'new' TO 'fresh';
> ALTER TYPE
ALTER TYPE state RENAME VALUE 'open' TO 'new';
> ALTER TYPE
SET timezone = 'Asia/Tokyo';
> SET
SET extra_float_digits = -10;
> SET
CREATE TABLE measured (t timestamptz, f float8) PARTITION BY RANGE (t, f);
> CREATE TABLE
CREATE TABLE measured_1 PARTITION OF measured FOR VALUES FROM ('2020-01-02', 1.23456789012) TO (MAXVALUE, MAXVALUE);
> CREATE TABLE
RESET extra_float_digits;
> RESET
SET timezone = 'UTC';
> SET
SELECT relname, pg_get_expr(relpartbound, oid) FROM pg_class WHERE relispartition AND relkind = 'r' ORDER BY 1;
> relname:name | pg_get_expr:text
> arrays_1 | FOR VALUES IN ('{fresh,new}')
> listed_1 | FOR VALUES IN ('fresh', NULL)
> listed_rest | DEFAULT
> measured_1 | FOR VALUES FROM ('2020-01-01 15:00:00+00', '1.23456789012') TO (MAXVALUE, MAXVALUE)
> ranged_1 | FOR VALUES FROM ('fresh', 1.50) TO ('done', MAXVALUE)
SELECT pg_get_partition_constraintdef('listed_1'::regclass);
> pg_get_partition_constraintdef:text
> ((s IS NULL) OR (s = 'fresh'::state))
SELECT pg_get_partition_constraintdef('listed_rest'::regclass);
> pg_get_partition_constraintdef:text
> (NOT ((s IS NULL) OR (s = 'fresh'::state)))
