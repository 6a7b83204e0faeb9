-- Storage parameters and tunings change nothing here, but are checked as PostgreSQL checks them.
CREATE TABLE t (a int) WITH (bogus = 1);
> ERROR 22023: unrecognized parameter "bogus"
CREATE TABLE t (a int) WITH (fillfactor = zzz);
> ERROR 22023: invalid value for integer option "fillfactor": zzz
CREATE TABLE t (a int) WITH (fillfactor = 5);
> ERROR 22023: value 5 out of bounds for option "fillfactor"
CREATE TABLE t (a int) WITH (fillfactor = 50, fillfactor = 60);
> ERROR 22023: parameter "fillfactor" specified more than once
CREATE TABLE t (a int) WITH (heap.fillfactor = 50);
> ERROR 22023: unrecognized parameter namespace "heap"
CREATE TABLE t (a int) WITH (autovacuum_enabled = perhaps);
> ERROR 22023: invalid value for boolean option "autovacuum_enabled": perhaps
CREATE TABLE t (a int) WITH (oids = true);
> ERROR 0A000: tables declared WITH OIDS are not supported
CREATE TABLE t (a int) PARTITION BY LIST (a) WITH (fillfactor = 50);
> ERROR 42809: cannot specify storage parameters for a partitioned table
CREATE TABLE t (a int NOT NULL, b text, c int) WITH (oids = false, fillfactor = 70, autovacuum_enabled = off);
> CREATE TABLE
ALTER TABLE t SET (parallel_workers = 2, fillfactor = 80);
> ALTER TABLE
ALTER TABLE t SET (bogus = 2);
> ERROR 22023: unrecognized parameter "bogus"
ALTER TABLE t RESET (fillfactor = 3);
> ERROR 42601: RESET must not include values for parameters
ALTER TABLE t RESET (autovacuum_enabled, bogus);
> ALTER TABLE
SELECT reloptions FROM pg_class WHERE relname = 't';
> reloptions:_text
> {parallel_workers=2,fillfactor=80}
ALTER TABLE t SET (toast.autovacuum_enabled = off);
> ALTER TABLE
CREATE MATERIALIZED VIEW m WITH (bogus) AS SELECT 1 AS one;
> ERROR 22023: unrecognized parameter "bogus"
CREATE MATERIALIZED VIEW m WITH (fillfactor = 90) AS SELECT 1 AS one WITH NO DATA;
> CREATE MATERIALIZED VIEW
CREATE VIEW v WITH (fillfactor = 90) AS TABLE t;
> ERROR 22023: unrecognized parameter "fillfactor"
CREATE VIEW v WITH (check_option = sometimes) AS TABLE t;
> ERROR 22023: invalid value for enum option "check_option": sometimes
CREATE VIEW v WITH (check_option = 'LOCAL') AS SELECT * FROM t WHERE a > 0;
> CREATE VIEW
INSERT INTO v VALUES (0);
> ERROR 44000: new row violates check option for view "v"
CREATE INDEX t_a ON t (a);
> CREATE INDEX
ALTER INDEX t_a SET (fastupdate = on);
> ERROR 22023: unrecognized parameter "fastupdate"
ALTER INDEX t_a SET (fillfactor = 50);
> ALTER INDEX
ALTER INDEX t_a SET TABLESPACE pg_default;
> ALTER INDEX
CREATE INDEX ON t (a nosuch_ops);
> ERROR 42704: operator class "nosuch_ops" does not exist for access method "btree"

-- Columns.
CREATE TABLE u (a text STORAGE nonsense);
> ERROR 22023: invalid storage type "nonsense"
CREATE TABLE u (a int STORAGE external);
> ERROR 0A000: column data type integer can only have storage PLAIN
CREATE TABLE u (a text COMPRESSION nonsense);
> ERROR 22023: invalid compression method "nonsense"
CREATE TABLE u (a int COMPRESSION pglz);
> ERROR 0A000: column data type integer does not support compression
CREATE TABLE u (a text STORAGE external COMPRESSION pglz, b int STORAGE plain COMPRESSION default);
> CREATE TABLE
ALTER TABLE t ALTER a SET STORAGE main;
> ERROR 0A000: column data type integer can only have storage PLAIN
ALTER TABLE t ALTER b SET STORAGE main, ALTER b SET COMPRESSION pglz, ALTER b SET STATISTICS 500, ALTER a SET STATISTICS DEFAULT;
> ALTER TABLE
ALTER TABLE t ALTER b SET STATISTICS -5;
> ERROR 22023: statistics target -5 is too low
ALTER TABLE t ALTER b SET (n_distinct = -2);
> ERROR 22023: value -2 out of bounds for option "n_distinct"
ALTER TABLE t ALTER b SET (bogus = 1);
> ERROR 22023: unrecognized parameter "bogus"
ALTER TABLE t ALTER b SET (n_distinct = -0.5), ALTER b RESET (n_distinct_inherited);
> ALTER TABLE
ALTER MATERIALIZED VIEW m ALTER one SET STATISTICS 10;
> ALTER MATERIALIZED VIEW

-- Only strings have collations.
CREATE TABLE w (a int COLLATE "C");
> ERROR 42804: collations are not supported by type integer
CREATE TABLE w (a text COLLATE "C" COLLATE "C");
> ERROR 42601: multiple COLLATE clauses not allowed
CREATE TABLE w (a text[] COLLATE "C");
> CREATE TABLE
CREATE TYPE pair AS (n int COLLATE "C");
> ERROR 42804: collations are not supported by type integer
CREATE TYPE pair AS (n int, label text COLLATE "C");
> CREATE TYPE
CREATE DOMAIN d AS int COLLATE "C";
> ERROR 42804: collations are not supported by type integer
CREATE INDEX ON t (a COLLATE "C");
> ERROR 42804: collations are not supported by type integer
ALTER TABLE w ALTER a TYPE int COLLATE "C" USING 1;
> ERROR 42804: collations are not supported by type integer

-- CLUSTER ON and REPLICA IDENTITY need an index that could serve.
CREATE UNIQUE INDEX t_unique ON t (a);
> CREATE INDEX
CREATE UNIQUE INDEX t_nullable ON t (c);
> CREATE INDEX
CREATE UNIQUE INDEX t_partial ON t (a) WHERE c > 0;
> CREATE INDEX
CREATE INDEX t_hash ON t USING hash (a);
> CREATE INDEX
ALTER TABLE t REPLICA IDENTITY USING INDEX t_a;
> ERROR 42809: cannot use non-unique index "t_a" as replica identity
ALTER TABLE t REPLICA IDENTITY USING INDEX t_nullable;
> ERROR 42809: index "t_nullable" cannot be used as replica identity because column "c" is nullable
ALTER TABLE t REPLICA IDENTITY USING INDEX t_partial;
> ERROR 0A000: cannot use partial index "t_partial" as replica identity
ALTER TABLE u REPLICA IDENTITY USING INDEX t_unique;
> ERROR 42809: "t_unique" is not an index for table "u"
ALTER TABLE t REPLICA IDENTITY USING INDEX t_unique;
> ALTER TABLE
ALTER TABLE t CLUSTER ON t_hash;
> ERROR 0A000: cannot cluster on index "t_hash" because access method does not support clustering
ALTER TABLE t CLUSTER ON t_partial;
> ERROR 0A000: cannot cluster on partial index "t_partial"
ALTER TABLE t CLUSTER ON nosuch;
> ERROR 42704: index "nosuch" for table "t" does not exist
ALTER TABLE t CLUSTER ON t_a;
> ALTER TABLE

-- UNLOGGED.
CREATE TEMP UNLOGGED TABLE x (a int);
> ERROR 42601: syntax error at or near "UNLOGGED"
CREATE UNLOGGED TABLE pg_temp.x (a int);
> ERROR 42P16: only temporary relations may be created in temporary schemas
CREATE UNLOGGED VIEW x AS SELECT 1;
> ERROR 42601: views cannot be unlogged because they do not have storage
CREATE UNLOGGED MATERIALIZED VIEW x AS SELECT 1;
> ERROR 0A000: materialized views cannot be unlogged
CREATE UNLOGGED TABLE x (a int) PARTITION BY LIST (a);
> ERROR 0A000: partitioned tables cannot be unlogged
CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY);
> CREATE TABLE
CREATE TABLE lasting (id int REFERENCES scratch);
> ERROR 42P16: constraints on permanent tables may reference only permanent tables
CREATE UNLOGGED TABLE notes (id int REFERENCES scratch);
> CREATE TABLE
ALTER TABLE notes SET LOGGED;
> ERROR 42P16: could not change table "notes" to logged because it references unlogged table "scratch"
ALTER TABLE scratch SET LOGGED;
> ALTER TABLE
ALTER TABLE notes SET LOGGED;
> ALTER TABLE
ALTER TABLE scratch SET UNLOGGED;
> ERROR 42P16: could not change table "scratch" to unlogged because it references logged table "notes"
CREATE UNLOGGED SEQUENCE s;
> CREATE SEQUENCE
SELECT relpersistence FROM pg_class WHERE relname = 's';
> relpersistence:char
> u

-- Maintenance.
VACUUM (bogus) t;
> ERROR 42601: unrecognized VACUUM option "bogus"
VACUUM (full perhaps) t;
> ERROR 42601: full requires a Boolean value
VACUUM t (a);
> ERROR 0A000: ANALYZE option must be specified when a column list is provided
VACUUM (analyze false) t (a);
> ERROR 0A000: ANALYZE option must be specified when a column list is provided
ANALYZE (full) t;
> ERROR 42601: unrecognized ANALYZE option "full"
VACUUM FULL FREEZE ANALYZE t (a);
> VACUUM
REFRESH MATERIALIZED VIEW CONCURRENTLY m;
> ERROR 0A000: CONCURRENTLY cannot be used when the materialized view is not populated
REFRESH MATERIALIZED VIEW m;
> REFRESH MATERIALIZED VIEW
REFRESH MATERIALIZED VIEW CONCURRENTLY m WITH NO DATA;
> ERROR 42601: CONCURRENTLY and WITH NO DATA options cannot be used together
DROP INDEX CONCURRENTLY t_a, t_hash;
> ERROR 0A000: DROP INDEX CONCURRENTLY does not support dropping multiple objects
DROP INDEX CONCURRENTLY t_a CASCADE;
> ERROR 0A000: DROP INDEX CONCURRENTLY does not support CASCADE
CREATE EXTENSION citext VERSION '99';
> ERROR 22023: extension "citext" has no installation script nor update path for version "99"
CREATE EXTENSION citext VERSION '1.8' CASCADE;
> CREATE EXTENSION
