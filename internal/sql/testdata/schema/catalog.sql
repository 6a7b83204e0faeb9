CREATE TYPE mood AS ENUM ('sad', 'happy');
> CREATE TYPE
CREATE DOMAIN year AS int NOT NULL DEFAULT 2000 CHECK (VALUE > 1900);
> CREATE DOMAIN
CREATE TABLE parent (id serial PRIMARY KEY, code varchar(10) NOT NULL UNIQUE, price numeric(8,2) DEFAULT 0, at timestamptz(3) DEFAULT now(), m mood DEFAULT 'sad', y year);
> CREATE TABLE
CREATE TABLE "Child" (id bigint GENERATED ALWAYS AS IDENTITY, parent int REFERENCES parent ON DELETE CASCADE DEFERRABLE, note text DEFAULT '' CHECK (note <> 'x' AND parent > 0), tags text[], twice int GENERATED ALWAYS AS (parent * 2) STORED);
> CREATE TABLE
CREATE INDEX ON "Child" (lower(note), parent DESC) INCLUDE (id) WHERE parent IS NOT NULL;
> CREATE INDEX
CREATE VIEW cheap AS SELECT id, code AS label FROM parent WHERE id < 10 ORDER BY id;
> CREATE VIEW
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
> CREATE FUNCTION
CREATE FUNCTION pairs(a int, b text DEFAULT 'x') RETURNS TABLE (n int) LANGUAGE sql STABLE AS 'SELECT 1';
> CREATE FUNCTION
CREATE TRIGGER touching BEFORE INSERT OR UPDATE ON parent FOR EACH ROW EXECUTE FUNCTION touch();
> CREATE TRIGGER
SELECT relname, relkind, relnatts, relchecks, relhasindex FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY 1;
> relname:name | relkind:char | relnatts:int2 | relchecks:int2 | relhasindex:bool
> Child | r | 5 | 1 | t
> Child_id_seq | S | 3 | 0 | f
> Child_lower_parent_id_idx | i | 3 | 0 | f
> cheap | v | 2 | 0 | f
> parent | r | 6 | 0 | t
> parent_code_key | i | 1 | 0 | f
> parent_id_seq | S | 3 | 0 | f
> parent_pkey | i | 1 | 0 | f
SELECT attname, format_type(atttypid, atttypmod), attnotnull, attidentity, pg_get_expr(adbin, adrelid) FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE attrelid IN ('parent'::regclass, '"Child"'::regclass) AND attnum > 0 ORDER BY attrelid, attnum;
> attname:name | format_type:text | attnotnull:bool | attidentity:char | pg_get_expr:text
> id | integer | t |  | nextval('parent_id_seq'::regclass)
> code | character varying(10) | t |  | NULL
> price | numeric(8,2) | f |  | 0
> at | timestamp(3) with time zone | f |  | now()
> m | mood | f |  | 'sad'::mood
> y | year | f |  | NULL
> id | bigint | t | a | NULL
> parent | integer | f |  | NULL
> note | text | f |  | ''::text
> tags | text[] | f |  | NULL
> twice | integer | f |  | (parent * 2)
SELECT conname, contype, conkey, pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'public'::regnamespace ORDER BY 1;
> conname:name | contype:char | conkey:_int2 | pg_get_constraintdef:text
> Child_check | c | {3,2} | CHECK (((note <> 'x'::text) AND (parent > 0)))
> Child_id_not_null | n | {1} | NOT NULL id
> Child_parent_fkey | f | {2} | FOREIGN KEY (parent) REFERENCES parent(id) ON DELETE CASCADE DEFERRABLE
> parent_code_key | u | {2} | UNIQUE (code)
> parent_code_not_null | n | {2} | NOT NULL code
> parent_id_not_null | n | {1} | NOT NULL id
> parent_pkey | p | {1} | PRIMARY KEY (id)
> year_check | c | NULL | CHECK ((VALUE > 1900))
> year_not_null | n | NULL | NOT NULL
SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1;
> indexdef:text
> CREATE INDEX "Child_lower_parent_id_idx" ON public."Child" USING btree (lower(note), parent DESC) INCLUDE (id) WHERE (parent IS NOT NULL)
> CREATE UNIQUE INDEX parent_code_key ON public.parent USING btree (code)
> CREATE UNIQUE INDEX parent_pkey ON public.parent USING btree (id)
SELECT indkey, indoption, indkey[0] FROM pg_index WHERE indrelid = '"Child"'::regclass;
> indkey:int2vector | indoption:int2vector | indkey:int2
> 0 2 1 | 0 3 | 0
SELECT pg_get_viewdef('cheap'::regclass);
> pg_get_viewdef:text
>  SELECT id,
>     code AS label
>    FROM parent
>   WHERE (id < 10)
>   ORDER BY id;
SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal;
> pg_get_triggerdef:text
> CREATE TRIGGER touching BEFORE INSERT OR UPDATE ON public.parent FOR EACH ROW EXECUTE FUNCTION touch()
SELECT pg_get_functiondef('pairs(int, text)'::regprocedure);
> pg_get_functiondef:text
> CREATE OR REPLACE FUNCTION public.pairs(a integer, b text DEFAULT 'x'::text)
>  RETURNS TABLE(n integer)
>  LANGUAGE sql
>  STABLE
> AS $function$SELECT 1$function$
>
SELECT pg_get_serial_sequence('parent', 'id'), 'mood[]'::regtype, 'varchar'::regtype, to_regclass('missing');
> pg_get_serial_sequence:text | regtype:regtype | regtype:regtype | to_regclass:regclass
> public.parent_id_seq | mood[] | character varying | NULL
SELECT typname, typtype, typcategory, typbasetype FROM pg_type WHERE typnamespace = 'public'::regnamespace ORDER BY 1;
> typname:name | typtype:char | typcategory:char | typbasetype:oid
> Child | c | C | 0
> _Child | b | A | 0
> _cheap | b | A | 0
> _mood | b | A | 0
> _parent | b | A | 0
> _year | b | A | 0
> cheap | c | C | 0
> mood | e | E | 0
> parent | c | C | 0
> year | d | N | 23
SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = 'public' ORDER BY 1;
> table_name:name | table_type:varchar
> Child | BASE TABLE
> cheap | VIEW
> parent | BASE TABLE
SELECT column_name, data_type, udt_name, is_nullable, character_maximum_length, numeric_precision, numeric_scale, datetime_precision, column_default FROM information_schema.columns WHERE table_name = 'parent' ORDER BY ordinal_position;
> column_name:name | data_type:varchar | udt_name:name | is_nullable:varchar | character_maximum_length:int4 | numeric_precision:int4 | numeric_scale:int4 | datetime_precision:int4 | column_default:varchar
> id | integer | int4 | NO | NULL | 32 | 0 | NULL | nextval('parent_id_seq'::regclass)
> code | character varying | varchar | NO | 10 | NULL | NULL | NULL | NULL
> price | numeric | numeric | YES | NULL | 8 | 2 | NULL | 0
> at | timestamp with time zone | timestamptz | YES | NULL | NULL | NULL | 3 | now()
> m | USER-DEFINED | mood | YES | NULL | NULL | NULL | NULL | 'sad'::mood
> y | integer | int4 | NO | NULL | 32 | 0 | NULL | NULL
SELECT constraint_name, constraint_type, column_name FROM information_schema.table_constraints JOIN information_schema.key_column_usage k USING (constraint_name) WHERE k.table_schema = 'public' ORDER BY 1;
> constraint_name:name | constraint_type:varchar | column_name:name
> Child_parent_fkey | FOREIGN KEY | parent
> parent_code_key | UNIQUE | code
> parent_pkey | PRIMARY KEY | id
SELECT constraint_name, unique_constraint_name, delete_rule FROM information_schema.referential_constraints;
> constraint_name:name | unique_constraint_name:name | delete_rule:varchar
> Child_parent_fkey | parent_pkey | CASCADE
