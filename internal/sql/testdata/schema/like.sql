-- LIKE copies all that its options name.
CREATE TABLE a (
    id bigint GENERATED ALWAYS AS IDENTITY (START 1000 INCREMENT 10) PRIMARY KEY WITH (fillfactor = 60),
    x int, label text COLLATE "C");
> CREATE TABLE
ALTER TABLE a ADD CONSTRAINT positive CHECK (x > 0) NOT VALID;
> ALTER TABLE
CREATE INDEX a_x ON a (x) WITH (fillfactor = 70);
> CREATE INDEX
COMMENT ON COLUMN a.x IS 'of the column';
> COMMENT
COMMENT ON CONSTRAINT positive ON a IS 'of the check';
> COMMENT
COMMENT ON INDEX a_x IS 'of the index';
> COMMENT
CREATE TABLE b (LIKE a INCLUDING ALL);
> CREATE TABLE
INSERT INTO b (x) VALUES (1), (2) RETURNING id;
> id:int8
> 1000
> 1010
> INSERT 0 2
SELECT col_description('b'::regclass, 2), obj_description('b_x_idx'::regclass);
> col_description:text | obj_description:text
> of the column | of the index
SELECT convalidated, obj_description(oid, 'pg_constraint') FROM pg_constraint WHERE conrelid = 'b'::regclass AND contype = 'c';
> convalidated:bool | obj_description:text
> t | of the check
SELECT indexdef FROM pg_indexes WHERE tablename = 'b' ORDER BY 1;
> indexdef:text
> CREATE INDEX b_x_idx ON public.b USING btree (x) WITH (fillfactor='70')
> CREATE UNIQUE INDEX b_pkey ON public.b USING btree (id) WITH (fillfactor='60')

-- Without options it copies types, collations and NOT NULL.
CREATE TABLE c (LIKE a);
> CREATE TABLE
SELECT column_name::text, is_nullable::text, is_identity::text, collation_name::text, col_description('c'::regclass, ordinal_position)
FROM information_schema.columns WHERE table_name = 'c' ORDER BY ordinal_position;
> column_name:text | is_nullable:text | is_identity:text | collation_name:text | col_description:text
> id | NO | NO | NULL | NULL
> x | YES | NO | NULL | NULL
> label | YES | NO | C | NULL
CREATE TABLE d (LIKE a_id_seq);
> ERROR 42809: relation "a_id_seq" is invalid in LIKE clause
