-- An operator class's options are checked and kept.
CREATE EXTENSION pg_trgm;
> CREATE EXTENSION
CREATE TABLE t (a int UNIQUE, b text UNIQUE, c tsvector, d int[]);
> CREATE TABLE
CREATE INDEX ON t (a int4_ops (x = 1));
> ERROR 22023: operator class int4_ops has no options
CREATE INDEX ON t USING gist (b gist_trgm_ops (siglen = 0));
> ERROR 22023: value 0 out of bounds for option "siglen"
CREATE INDEX ON t USING gist (b gist_trgm_ops (length = 8));
> ERROR 22023: unrecognized parameter "length"
CREATE INDEX i1 ON t USING gist (b public.gist_trgm_ops (siglen = 32));
> CREATE INDEX
CREATE INDEX i2 ON t USING gist (c tsvector_ops (siglen = 64));
> CREATE INDEX
CREATE INDEX i3 ON t USING brin (a int4_bloom_ops (false_positive_rate = 0.1), a int4_minmax_multi_ops (values_per_range = 16));
> CREATE INDEX
CREATE TABLE copied (LIKE t INCLUDING INDEXES);
> CREATE TABLE
SELECT indexdef FROM pg_indexes WHERE indexdef ~ 'gist|brin' AND schemaname = 'public' ORDER BY indexname COLLATE "C";
> indexdef:text
> CREATE INDEX copied_a_a1_idx ON public.copied USING brin (a int4_bloom_ops (false_positive_rate='0.1'), a int4_minmax_multi_ops (values_per_range='16'))
> CREATE INDEX copied_b_idx ON public.copied USING gist (b gist_trgm_ops (siglen='32'))
> CREATE INDEX copied_c_idx ON public.copied USING gist (c tsvector_ops (siglen='64'))
> CREATE INDEX i1 ON public.t USING gist (b gist_trgm_ops (siglen='32'))
> CREATE INDEX i2 ON public.t USING gist (c tsvector_ops (siglen='64'))
> CREATE INDEX i3 ON public.t USING brin (a int4_bloom_ops (false_positive_rate='0.1'), a int4_minmax_multi_ops (values_per_range='16'))
-- A qualifier is not dropped.
CREATE INDEX ON t (a nowhere.int4_ops);
> ERROR 3F000: schema "nowhere" does not exist
CREATE INDEX ON t (b COLLATE public."C");
> ERROR 42704: collation "public.C" for encoding "UTF8" does not exist
SELECT 'a' COLLATE public."C";
> ERROR 42704: collation "public.C" for encoding "UTF8" does not exist
CREATE SCHEMA kept;
> CREATE SCHEMA
DROP SCHEMA other.kept;
> ERROR 42601: syntax error at or near "."
DROP EXTENSION other.pg_trgm;
> ERROR 42601: syntax error at or near "."
DROP DATABASE IF EXISTS other.missing;
> ERROR 42601: syntax error at or near "."
-- ON CONFLICT infers an index by all that it says of a key.
INSERT INTO t VALUES (1) ON CONFLICT (a DESC) DO NOTHING;
> ERROR 42P10: ASC/DESC is not allowed in ON CONFLICT clause
INSERT INTO t VALUES (1) ON CONFLICT (a text_ops) DO NOTHING;
> ERROR 42P10: there is no unique or exclusion constraint matching the ON CONFLICT specification
INSERT INTO t VALUES (1) ON CONFLICT (b COLLATE "POSIX") DO NOTHING;
> ERROR 42P10: there is no unique or exclusion constraint matching the ON CONFLICT specification
INSERT INTO t VALUES (1) ON CONFLICT (a int4_ops) DO NOTHING;
> INSERT 0 1
INSERT INTO t VALUES (2) ON CONFLICT (b COLLATE "default" text_ops) DO NOTHING;
> INSERT 0 1
-- A constraint adopts only an index that its definition can describe.
CREATE UNIQUE INDEX backward ON t (a DESC);
> CREATE INDEX
ALTER TABLE t ADD UNIQUE USING INDEX backward;
> ERROR 42809: index "backward" column number 1 does not have default sorting behavior
CREATE UNIQUE INDEX by_pattern ON t (b text_pattern_ops);
> CREATE INDEX
ALTER TABLE t ADD UNIQUE USING INDEX by_pattern;
> ERROR 42809: index "by_pattern" column number 1 does not have default sorting behavior
CREATE UNIQUE INDEX one_null ON t (a) NULLS NOT DISTINCT;
> CREATE INDEX
ALTER TABLE t ADD PRIMARY KEY USING INDEX one_null;
> ERROR 42P16: primary keys cannot use NULLS NOT DISTINCT indexes
ALTER TABLE t ADD UNIQUE NULLS NOT DISTINCT USING INDEX one_null;
> ERROR 42601: syntax error at or near "USING"
CREATE TABLE u (a int UNIQUE USING INDEX);
> ERROR 42601: syntax error at or near ")"
-- The fields of a zone's interval.
SET TIME ZONE INTERVAL '5:30' HOUR;
> SET
SHOW timezone;
> TimeZone:text
> <+05>-05
> SHOW
SET TIME ZONE INTERVAL '-5:30:20' HOUR TO MINUTE;
> SET
SHOW timezone;
> TimeZone:text
> <-05:30>+05:30
> SHOW
SET TIME ZONE INTERVAL '1' DAY;
> ERROR 42601: time zone interval must be HOUR or HOUR TO MINUTE
RESET timezone;
> RESET
-- Clauses that contradict each other.
INSERT INTO t VALUES (7) RETURNING WITH (OLD AS o, OLD AS p) p.a;
> ERROR 42601: OLD cannot be specified multiple times
INSERT INTO t (d[1], d[2]) VALUES (1, DEFAULT);
> ERROR 0A000: cannot set an array element to DEFAULT
DECLARE c SCROLL NO SCROLL CURSOR WITH HOLD FOR SELECT 1;
> ERROR 42P11: cannot specify both SCROLL and NO SCROLL
SELECT json_query('"a"', '$' WITH WRAPPER OMIT QUOTES);
> ERROR 42601: SQL/JSON QUOTES behavior must not be specified when WITH WRAPPER is used
CREATE RECURSIVE VIEW v AS SELECT 1;
> ERROR 42601: syntax error at or near "AS"
ALTER TABLE t RENAME ATTRIBUTE a TO z;
> ERROR 42601: syntax error at or near "a"
-- Partitions.
CREATE TABLE h (a int) PARTITION BY HASH (a);
> CREATE TABLE
CREATE TABLE h1 PARTITION OF h FOR VALUES WITH (MODULUS 2, MODULUS 4, REMAINDER 1);
> ERROR 42710: modulus for hash partition provided more than once
CREATE TABLE p (a int) PARTITION BY LIST (a);
> CREATE TABLE
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
> CREATE TABLE
CREATE TABLE p_other PARTITION OF p DEFAULT;
> CREATE TABLE
COPY p TO STDOUT;
> ERROR 42809: cannot copy from partitioned table "p"
ALTER TABLE p DETACH PARTITION p1 CONCURRENTLY;
> ERROR 55000: cannot detach partitions concurrently when a default partition exists
DROP TABLE p_other;
> DROP TABLE
BEGIN;
> BEGIN
ALTER TABLE p DETACH PARTITION p1 CONCURRENTLY;
> ERROR 25001: ALTER TABLE ... DETACH CONCURRENTLY cannot run inside a transaction block
ROLLBACK;
> ROLLBACK
ALTER TABLE p DETACH PARTITION p1 CONCURRENTLY;
> ALTER TABLE

-- A key that is a row needs a declared type.
CREATE INDEX ON t ((ROW(a, b)));
> ERROR 42P16: column "row" has pseudo-type record
