-- What frameworks ask of the catalog.
CREATE TYPE pair AS (a int, b varchar(3));
> CREATE TYPE
CREATE DOMAIN code AS varchar(5) NOT NULL DEFAULT 'x' CHECK (VALUE <> '');
> CREATE DOMAIN
CREATE TABLE parent (id int PRIMARY KEY, c code, tags text[], price numeric(8,2) DEFAULT 1);
> CREATE TABLE
CREATE TABLE child (parent int REFERENCES parent ON DELETE CASCADE);
> CREATE TABLE
CREATE INDEX by_price ON parent (price DESC);
> CREATE INDEX
CREATE VIEW dear AS SELECT id FROM parent WHERE price > 5;
> CREATE VIEW
CREATE FUNCTION f(a int, OUT b text, c int DEFAULT 2) LANGUAGE sql IMMUTABLE AS $$ SELECT 'b' $$;
> CREATE FUNCTION
SELECT typname FROM pg_type WHERE typinput = 'array_in(cstring,oid,integer)'::regprocedure AND typelem = 'int4'::regtype;
> typname:name
> _int4
SELECT relname FROM pg_statio_all_tables WHERE schemaname = 'public' ORDER BY 1;
> relname:name
> child
> parent
SELECT relname, indexrelname FROM pg_stat_user_indexes ORDER BY 2;
> relname:name | indexrelname:name
> parent | by_price
> parent | parent_pkey
SELECT count(*) FROM pg_policies;
> count:int8
> 0
SELECT name, installed_version IS NULL FROM pg_available_extensions WHERE name IN ('plpgsql', 'hstore') ORDER BY 1;
> name:name | ?column?:bool
> hstore | t
> plpgsql | f
SELECT datname FROM pg_database WHERE datistemplate ORDER BY 1;
> datname:name
> template0
> template1
SELECT domain_name, data_type, character_maximum_length, domain_default FROM information_schema.domains WHERE domain_schema = 'public';
> domain_name:name | data_type:varchar | character_maximum_length:int4 | domain_default:varchar
> code | character varying | 5 | 'x'::character varying
SELECT constraint_name FROM information_schema.domain_constraints WHERE domain_name = 'code' ORDER BY 1;
> constraint_name:name
> code_check
> code_not_null
SELECT attribute_name, data_type, character_maximum_length FROM information_schema.attributes WHERE udt_name = 'pair' ORDER BY 1;
> attribute_name:name | data_type:varchar | character_maximum_length:int4
> a | integer | NULL
> b | character varying | 3
SELECT c.column_name, e.data_type FROM information_schema.columns c JOIN information_schema.element_types e
  ON (c.table_name, c.dtd_identifier) = (e.object_name, e.collection_type_identifier) WHERE c.table_schema = 'public';
> column_name:name | data_type:varchar
> tags | text
SELECT r.is_deterministic, r.type_udt_name, p.parameter_name, p.parameter_mode, p.data_type, p.parameter_default
  FROM information_schema.routines r JOIN information_schema.parameters p USING (specific_name) WHERE routine_name = 'f' ORDER BY ordinal_position;
> is_deterministic:varchar | type_udt_name:name | parameter_name:name | parameter_mode:varchar | data_type:varchar | parameter_default:varchar
> YES | text | a | IN | integer | NULL
> YES | text | b | OUT | text | NULL
> YES | text | c | IN | integer | 2
SELECT table_name, column_name FROM information_schema.view_column_usage WHERE view_name = 'dear' ORDER BY 2;
> table_name:name | column_name:name
> parent | id
> parent | price
SELECT table_name, constraint_name FROM information_schema.constraint_table_usage WHERE table_schema = 'public' ORDER BY 2;
> table_name:name | constraint_name:name
> parent | child_parent_fkey
> parent | parent_pkey
SELECT attname, information_schema._pg_char_max_length(information_schema._pg_truetypid(a.*, t.*), information_schema._pg_truetypmod(a.*, t.*)),
  information_schema._pg_numeric_scale(atttypid, atttypmod)
  FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid WHERE attrelid = 'parent'::regclass AND attnum > 0 ORDER BY attnum;
> attname:name | _pg_char_max_length:int4 | _pg_numeric_scale:int4
> id | NULL | 0
> c | 5 | NULL
> tags | NULL | NULL
> price | NULL | 2
SELECT pg_describe_object(classid, objid, objsubid) FROM pg_depend WHERE refobjid = 'parent'::regclass AND refobjsubid = 4 ORDER BY 1;
> pg_describe_object:text
> default value for column price of table parent
> index by_price
> rule _RETURN on view dear
SELECT pg_index_column_has_property('by_price', 1, 'desc'), pg_get_function_arg_default('f'::regproc, 3), pg_basetype('code');
> pg_index_column_has_property:bool | pg_get_function_arg_default:text | pg_basetype:regtype
> t | 2 | character varying
BEGIN;
> BEGIN
DECLARE c CURSOR WITH HOLD FOR SELECT 1;
> DECLARE CURSOR
SELECT name, is_holdable FROM pg_cursors;
> name:text | is_holdable:bool
> c | t
SELECT txid_current() = pg_current_xact_id()::text::int8, pg_trigger_depth();
> ?column?:bool | pg_trigger_depth:int4
> t | 0
CREATE TEMP TABLE earlier AS SELECT txid_current() AS n;
> SELECT 1
COMMIT;
> COMMIT
SELECT txid_current() > n FROM earlier;
> ?column?:bool
> t
PREPARE p (int8) AS SELECT $1, $2::text;
> PREPARE
SELECT parameter_types, result_types FROM pg_prepared_statements;
> parameter_types:_regtype | result_types:_regtype
> {bigint,text} | {bigint,text}

-- Fixtures are loaded with foreign keys off, in one of two ways.
ALTER TABLE child DISABLE TRIGGER USER;
> ALTER TABLE
INSERT INTO child VALUES (1);
> ERROR 23503: insert or update on table "child" violates foreign key constraint "child_parent_fkey"
ALTER TABLE child DISABLE TRIGGER ALL;
> ALTER TABLE
INSERT INTO child VALUES (1);
> INSERT 0 1
ALTER TABLE child ENABLE TRIGGER ALL;
> ALTER TABLE
INSERT INTO child VALUES (2);
> ERROR 23503: insert or update on table "child" violates foreign key constraint "child_parent_fkey"
INSERT INTO parent VALUES (1);
> INSERT 0 1
SET session_replication_role = replica;
> SET
INSERT INTO child VALUES (2);
> INSERT 0 1
DELETE FROM parent;
> DELETE 1
RESET session_replication_role;
> RESET
SELECT * FROM child ORDER BY 1;
> parent:int4
> 1
> 2
INSERT INTO child VALUES (3);
> ERROR 23503: insert or update on table "child" violates foreign key constraint "child_parent_fkey"
DELETE FROM child;
> DELETE 2

-- Partitions.
CREATE TABLE r (a int, b date) PARTITION BY RANGE (a, b);
> CREATE TABLE
CREATE TABLE r1 PARTITION OF r FOR VALUES FROM (MINVALUE, MINVALUE) TO (1, MAXVALUE);
> CREATE TABLE
CREATE TABLE r2 PARTITION OF r FOR VALUES FROM (2, '2020-01-01') TO (3, '2021-01-01');
> CREATE TABLE
CREATE TABLE r3 PARTITION OF r DEFAULT;
> CREATE TABLE
CREATE TABLE l (a text) PARTITION BY LIST (a);
> CREATE TABLE
CREATE TABLE l1 PARTITION OF l FOR VALUES IN ('a', 'b');
> CREATE TABLE
CREATE TABLE l2 PARTITION OF l FOR VALUES IN (NULL, 'c');
> CREATE TABLE
CREATE TABLE l3 PARTITION OF l DEFAULT;
> CREATE TABLE
SELECT relname, pg_get_partition_constraintdef(oid), pg_partition_root(oid) FROM pg_class WHERE relispartition ORDER BY 1;
> relname:name | pg_get_partition_constraintdef:text | pg_partition_root:regclass
> l1 | ((a IS NOT NULL) AND (a = ANY (ARRAY['a'::text, 'b'::text]))) | l
> l2 | ((a IS NULL) OR (a = 'c'::text)) | l
> l3 | (NOT ((a IS NULL) OR (a = ANY (ARRAY['a'::text, 'b'::text, 'c'::text])))) | l
> r1 | ((a IS NOT NULL) AND (b IS NOT NULL) AND (a <= 1)) | r
> r2 | ((a IS NOT NULL) AND (b IS NOT NULL) AND ((a > 2) OR ((a = 2) AND (b >= '2020-01-01'::date))) AND ((a < 3) OR ((a = 3) AND (b < '2021-01-01'::date)))) | r
> r3 | (NOT ((a IS NOT NULL) AND (b IS NOT NULL) AND ((a <= 1) OR (((a > 2) OR ((a = 2) AND (b >= '2020-01-01'::date))) AND ((a < 3) OR ((a = 3) AND (b < '2021-01-01'::date))))))) | r
SELECT * FROM pg_partition_tree('l') ORDER BY relid::text;
> relid:regclass | parentrelid:regclass | isleaf:bool | level:int4
> l | NULL | f | 0
> l1 | l | t | 1
> l2 | l | t | 1
> l3 | l | t | 1

-- Which views can be written.
CREATE TABLE base (id int PRIMARY KEY, name varchar(5) DEFAULT NULL, n int DEFAULT NULL);
> CREATE TABLE
CREATE VIEW simple AS SELECT id, id + 1 AS next FROM base;
> CREATE VIEW
CREATE VIEW summed AS SELECT sum(id) FROM base;
> CREATE VIEW
SELECT relname, pg_relation_is_updatable(oid, true), pg_column_is_updatable(oid, 2::int2, true) FROM pg_class WHERE relname IN ('base', 'base_pkey', 'simple', 'summed') ORDER BY 1;
> relname:name | pg_relation_is_updatable:int4 | pg_column_is_updatable:bool
> base | 28 | t
> base_pkey | 0 | f
> simple | 28 | f
> summed | 0 | f
SELECT table_name, is_updatable, is_insertable_into, is_trigger_updatable FROM information_schema.views WHERE table_name IN ('simple', 'summed') ORDER BY 1;
> table_name:name | is_updatable:varchar | is_insertable_into:varchar | is_trigger_updatable:varchar
> simple | YES | YES | NO
> summed | NO | NO | NO
SELECT table_name, column_name, column_default, is_updatable FROM information_schema.columns WHERE table_name IN ('base', 'simple') ORDER BY 1, 2;
> table_name:name | column_name:name | column_default:varchar | is_updatable:varchar
> base | id | NULL | YES
> base | n | NULL | YES
> base | name | NULL::character varying | YES
> simple | id | NULL | YES
> simple | next | NULL | NO
SELECT regexp_matches(ev_action::text, ':resorigcol (\d+)', 'g') FROM pg_rewrite WHERE ev_class = 'simple'::regclass;
> regexp_matches:_text
> {1}
> {0}

-- What is remembered of a table follows its schema and its parents.
CREATE SCHEMA here;
> CREATE SCHEMA
CREATE TABLE here.base (id int REFERENCES base);
> CREATE TABLE
SELECT table_schema, constraint_name FROM information_schema.constraint_column_usage WHERE table_name = 'base' ORDER BY 2;
> table_schema:name | constraint_name:name
> public | base_id_fkey
> public | base_id_not_null
> public | base_pkey
SELECT schemaname FROM pg_tables WHERE tablename = 'base' ORDER BY 1;
> schemaname:name
> here
> public
ALTER SCHEMA here RENAME TO there;
> ALTER SCHEMA
ALTER TABLE base RENAME TO renamed;
> ALTER TABLE
SELECT schemaname FROM pg_tables WHERE tablename = 'base';
> schemaname:name
> there
SELECT table_schema, constraint_name FROM information_schema.constraint_column_usage WHERE table_name = 'renamed' ORDER BY 2;
> table_schema:name | constraint_name:name
> public | base_id_fkey
> public | base_id_not_null
> public | base_pkey
BEGIN;
> BEGIN
ALTER TABLE there.base ADD extra int;
> ALTER TABLE
SELECT relnatts FROM pg_class WHERE relname = 'base';
> relnatts:int2
> 2
ROLLBACK;
> ROLLBACK
SELECT relnatts FROM pg_class WHERE relname = 'base';
> relnatts:int2
> 1
