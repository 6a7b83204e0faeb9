-- Each access method takes the definitions that it takes in PostgreSQL.
CREATE TABLE t (n int, s text, j jsonb, r int4range, a int[], p point, v varchar(9));
> CREATE TABLE
CREATE INDEX ON t USING other (n);
> ERROR 42704: access method "other" does not exist
CREATE UNIQUE INDEX ON t USING hash (n);
> ERROR 0A000: access method "hash" does not support unique indexes
CREATE INDEX ON t USING hash (n, s);
> ERROR 0A000: access method "hash" does not support multicolumn indexes
CREATE INDEX ON t USING hash (n DESC);
> ERROR 0A000: access method "hash" does not support ASC/DESC options
CREATE INDEX ON t USING gin (j) INCLUDE (n);
> ERROR 0A000: access method "gin" does not support included columns
CREATE INDEX ON t USING gin (n);
> ERROR 42704: data type integer has no default operator class for access method "gin"
CREATE INDEX ON t USING gist (s);
> ERROR 42704: data type text has no default operator class for access method "gist"
CREATE INDEX ON t (p);
> ERROR 42704: data type point has no default operator class for access method "btree"
CREATE INDEX ON t (n no_such_ops);
> ERROR 42704: operator class "no_such_ops" does not exist for access method "btree"
CREATE INDEX ON t (n text_pattern_ops);
> ERROR 42804: operator class "text_pattern_ops" does not accept data type integer
CREATE INDEX ON t (j jsonb_path_ops);
> ERROR 42704: operator class "jsonb_path_ops" does not exist for access method "btree"
CREATE INDEX ON t USING gin (s gin_trgm_ops);
> ERROR 42704: operator class "gin_trgm_ops" does not exist for access method "gin"
CREATE INDEX ON t (n) WITH (fastupdate = off);
> ERROR 22023: unrecognized parameter "fastupdate"
CREATE INDEX ON t (n) WITH (fillfactor = 5);
> ERROR 22023: value 5 out of bounds for option "fillfactor"
ALTER TABLE t ADD EXCLUDE USING gin (a WITH =);
> ERROR 0A000: access method "gin" does not support exclusion constraints
ALTER TABLE t ADD EXCLUDE USING gist (n WITH =, r WITH &&);
> ERROR 42704: data type integer has no default operator class for access method "gist"
CREATE EXTENSION btree_gist;
> CREATE EXTENSION
ALTER TABLE t ADD EXCLUDE USING gist (n WITH =, r WITH &&);
> ALTER TABLE
CREATE INDEX by_default ON t (n int4_ops);
> CREATE INDEX
CREATE INDEX by_pattern ON t (v varchar_pattern_ops) WITH (fillfactor = 50);
> CREATE INDEX
CREATE INDEX by_path ON t USING gin (j jsonb_path_ops);
> CREATE INDEX
CREATE INDEX by_element ON t USING gin (a);
> CREATE INDEX
SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indexrelid::regclass::text LIKE 'by%' ORDER BY 1;
> pg_get_indexdef:text
> CREATE INDEX by_default ON public.t USING btree (n)
> CREATE INDEX by_element ON public.t USING gin (a)
> CREATE INDEX by_path ON public.t USING gin (j jsonb_path_ops)
> CREATE INDEX by_pattern ON public.t USING btree (v varchar_pattern_ops) WITH (fillfactor='50')

-- A new type must suit the classes of the column's indexes.
ALTER TABLE t ALTER v TYPE int USING 1;
> ERROR 42804: operator class "varchar_pattern_ops" does not accept data type integer
ALTER TABLE t ALTER j TYPE text;
> ERROR 42804: operator class "jsonb_path_ops" does not accept data type text
ALTER TABLE t ALTER a TYPE text;
> ERROR 42704: data type text has no default operator class for access method "gin"
ALTER TABLE t ALTER a TYPE bigint[];
> ALTER TABLE

SELECT amname, pg_indexam_has_property(oid, 'can_order'), pg_indexam_has_property(oid, 'can_exclude'), pg_indexam_has_property(oid, 'can_include') FROM pg_am ORDER BY 1;
> amname:name | pg_indexam_has_property:bool | pg_indexam_has_property:bool | pg_indexam_has_property:bool
> brin | f | f | f
> btree | t | t | t
> gin | f | f | f
> gist | f | t | t
> hash | f | t | f
> heap | NULL | NULL | NULL
> spgist | f | t | t
